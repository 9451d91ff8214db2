//! Runs an export's conversion of a column on the input's cells, and compares the results with
//! what the readers made of them. A difference would make the export disagree with `predict`.

use std::path::Path;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cells::CellConverter;
use super::dates::is_native_date;
use super::drivers::{Connection, Dialect};
use super::syntax::quote_identifier;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::logic::format_cell;
use crate::store::{
    Cell, Column, ColumnId, ColumnType, DictionaryColumn, Number, format_date_digits,
    normalize_category,
};

/// The cells of each column as the input stores them.
pub type StoredColumns = FxHashMap<ColumnId, DictionaryColumn>;

const CELLS_PER_STATEMENT: usize = 5000;

/// A distinct cell of the input.
struct ConvertedCell<'a> {
    stored: &'a Cell,
    /// The value that `predict` uses.
    expected: Option<&'a Cell>,
}

pub struct CellCheck<'a> {
    pub converter: CellConverter,
    /// `table.column`, for the error message.
    pub name: String,
    pub column: &'a Column,
    pub stored: &'a DictionaryColumn,
    /// What the statement compares the column with.
    pub constants: &'a [Cell],
}

impl CellCheck<'_> {
    pub fn check_cells(&self, watch: &Watch) -> Result<()> {
        let column = self.column;
        let mut converter = self.converter;
        if !converter.is_sqlite_export() {
            if column.column_type == ColumnType::Key
                || column.storage.is_numeric()
                || is_native_date(column.storage)
            {
                return Ok(());
            }
            // A server converts the same formats as SQLite does for counting.
            converter = CellConverter::for_snapshot(Dialect::Sqlite);
        }
        let value = converter.format_compared_value("t", column, self.constants)?;
        let connection = Connection::open(Path::new(":memory:"), watch)?;
        for cells in self.list_cells().chunks(CELLS_PER_STATEMENT) {
            let literals = cells.iter().map(|cell| format_literal(cell.stored));
            let statement = format!(
                "WITH t({}) AS (VALUES ({})) SELECT {value} FROM t",
                quote_identifier(&column.name),
                literals.format("), (")
            );
            let results = connection.query_rows(&statement, |row| row.get_cell(0))?;
            for (cell, actual) in cells.iter().zip(results) {
                let is_correct = match (cell.expected, &actual) {
                    (Some(expected), Some(actual)) => self.is_equivalent(expected, actual),
                    (expected, actual) => expected.is_none() && actual.is_none(),
                };
                if !is_correct {
                    return Err(self.create_mismatch_error(cell.stored));
                }
            }
        }
        Ok(())
    }

    /// The distinct cells, except for keys and numbers that need no conversion.
    fn list_cells(&self) -> Vec<ConvertedCell<'_>> {
        let column_type = self.column.column_type;
        let is_verbatim_type = column_type == ColumnType::Key || column_type.is_numeric();
        let mut is_listed = vec![false; self.stored.values.len()];
        let mut cells = Vec::new();
        for (&stored_code, &code) in self.stored.codes.iter().zip(&self.column.codes) {
            if let Some(index) = (stored_code as usize).checked_sub(1)
                && !std::mem::replace(&mut is_listed[index], true)
            {
                let stored = &self.stored.values[index];
                let expected = self.column.decode_value(code);
                if !is_verbatim_type || !is_verbatim(stored, expected) {
                    cells.push(ConvertedCell { stored, expected });
                }
            }
        }
        cells
    }

    fn is_equivalent(&self, expected: &Cell, actual: &Cell) -> bool {
        let column_type = self.column.column_type;
        match (expected, actual) {
            (Cell::Number(date), _) if column_type.is_date() => {
                *actual == Cell::Text(format_date_digits(*date).into())
            }
            (Cell::Text(text), Cell::Text(actual)) if column_type.is_categorical() => {
                // `fold_case` in `join_keys` completes the normalization of a canonicalized key.
                self.column.coding.ignores_key_case
                    || *actual == normalize_category(text, column_type)
                    || !self
                        .constants
                        .iter()
                        .any(|constant| column_type.compare_cells(constant, expected).is_eq())
            }
            (Cell::Text(_), Cell::Text(_)) if self.column.coding.ignores_key_case => {
                ColumnType::Text.compare_cells(expected, actual).is_eq()
            }
            // SQLite's parser may round the last bit differently, as it does for a constant.
            (Cell::Number(expected), Cell::Number(actual)) => {
                (expected.to_f64() - actual.to_f64()).abs()
                    <= expected.to_f64().abs() * 2.0 * f64::EPSILON
            }
            _ => format_cell(expected, column_type) == format_cell(actual, column_type),
        }
    }

    fn create_mismatch_error(&self, stored: &Cell) -> Error {
        let error = Diagnostic::error(format!(
            "cannot export to SQL: it would read the cell {} of {} differently from `ilp predict`",
            format_literal(stored),
            self.name
        ));
        let hint = "store plain numbers and ISO 8601 dates, or use --to prolog";
        error.with_hint(hint).into()
    }
}

/// Whether `stored` is `expected`, or is its plain decimal notation.
fn is_verbatim(stored: &Cell, expected: Option<&Cell>) -> bool {
    match (stored, expected) {
        (Cell::Text(text), Some(Cell::Number(number))) => {
            Number::parse_decimal(text) == Some(*number) && !text.starts_with(['0', '+'])
        }
        _ => Some(stored) == expected,
    }
}

fn format_literal(cell: &Cell) -> String {
    match cell {
        Cell::Number(_) => format_cell(cell, ColumnType::Number),
        Cell::Text(text) => Dialect::Sqlite.quote_string(text),
    }
}
