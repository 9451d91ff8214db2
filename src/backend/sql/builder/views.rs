//! The views of converted values that an exported statement reads, which keep its conditions
//! readable. A view defines only the columns that the statement refers to.

use std::cell::{Cell as MutableCell, RefCell};

use indexmap::IndexMap;
use itertools::Itertools;

use crate::backend::TableColumn;
use crate::backend::sql::cell_check::{CellCheck, StoredColumns};
use crate::backend::sql::cells::CellConverter;
use crate::backend::sql::drivers::Dialect;
use crate::backend::sql::join_keys::ExportedJoinKey;
use crate::backend::sql::syntax::{format_column_reference, format_table_name, quote_identifier};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::relational::Tables;
use crate::store::{Cell, ColumnId, Table, strip_zero_fraction};

const ROW_NUMBER_COLUMN: &str = "\"row #\"";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ViewColumn {
    pub column: ColumnId,
    pub conversion: ViewConversion,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ViewConversion {
    Value,
    /// The text of a category, without normalization.
    Spelling,
    /// The key of a join with this other column.
    JoinKey(ColumnId),
}

pub struct ExportViews<'a> {
    pub tables: &'a Tables,
    pub root: usize,
    pub converter: CellConverter,
    stored_columns: &'a StoredColumns,
    /// The referenced columns, each with the constants that it is compared with.
    columns: RefCell<IndexMap<ViewColumn, Vec<Cell>>>,
    has_row_number: MutableCell<bool>,
}

impl<'a> ExportViews<'a> {
    /// `tables` must have a target.
    pub fn new(
        tables: &'a Tables,
        converter: CellConverter,
        stored_columns: &'a StoredColumns,
    ) -> ExportViews<'a> {
        ExportViews {
            tables,
            root: tables.get_target_column().table,
            converter,
            stored_columns,
            columns: RefCell::default(),
            has_row_number: MutableCell::new(false),
        }
    }

    /// A reference to `column` in the row `alias`.
    pub fn format_reference(&self, alias: &str, column: ViewColumn) -> String {
        let mut columns = self.columns.borrow_mut();
        let entry = columns.entry(column);
        let name = self.format_column_name(column, entry.index());
        entry.or_default();
        format!("{alias}.{name}")
    }

    /// A reference to the value of `column` in the row `alias`, for a comparison with `constants`.
    pub fn format_value(&self, alias: &str, column: ColumnId, constants: &[Cell]) -> String {
        let conversion = ViewConversion::Value;
        let column = ViewColumn { column, conversion };
        let reference = self.format_reference(alias, column);
        self.columns.borrow_mut()[&column].extend_from_slice(constants);
        reference
    }

    /// A reference to the 1-based number of the row `alias` of the root table.
    pub fn format_row_number(&self, alias: &str) -> String {
        self.has_row_number.set(true);
        format!("{alias}.{ROW_NUMBER_COLUMN}")
    }

    /// The index comes first, since PostgreSQL truncates a long name.
    fn format_column_name(&self, column: ViewColumn, index: usize) -> String {
        let name = &self.tables.database[column.column].name;
        match column.conversion {
            ViewConversion::Value => quote_identifier(name),
            _ => quote_identifier(&format!("#{index} {name}")),
        }
    }

    /// The `WITH` items for the root table and for each other table referenced so far.
    pub fn format_definitions(&self) -> Result<Vec<String>> {
        let columns = self.columns.borrow();
        std::iter::once(self.root)
            .chain(columns.keys().map(|column| column.column.table))
            .unique()
            .map(|table| self.format_definition(table))
            .collect()
    }

    fn format_definition(&self, table_index: usize) -> Result<String> {
        let table = &self.tables.database.tables[table_index];
        let mut select_list = Vec::new();
        for (index, (&column, constants)) in self.columns.borrow().iter().enumerate() {
            if column.column.table == table_index {
                let value = self.format_conversion(column, constants)?;
                select_list.push(format!(
                    "{value} AS {}",
                    self.format_column_name(column, index)
                ));
            }
        }
        if table_index == self.root && self.has_row_number.get() {
            let order = format_row_order(table)?;
            select_list.push(format!(
                "ROW_NUMBER() OVER ({order}) AS {ROW_NUMBER_COLUMN}"
            ));
        }
        let hint = match self.converter.dialect() {
            // SQLite then converts each cell once, and builds an index on the converted keys.
            Dialect::Sqlite => "MATERIALIZED ",
            // PostgreSQL then uses the indexes of the base table.
            Dialect::Postgres => "NOT MATERIALIZED ",
            Dialect::Trino => "",
        };
        Ok(format!(
            "  {} AS {hint}(SELECT\n    {}\n    FROM {} AS t)",
            format_view_name(table),
            select_list.join(",\n    "),
            format_table_name(table.schema.as_ref(), &table.name)
        ))
    }

    fn format_conversion(&self, view_column: ViewColumn, constants: &[Cell]) -> Result<String> {
        let database = &self.tables.database;
        let converter = self.converter;
        let column = &database[view_column.column];
        match view_column.conversion {
            ViewConversion::Value => converter.format_compared_value("t", column, constants),
            ViewConversion::Spelling => {
                Ok(converter.trim_cell(&format_column_reference("t", column)))
            }
            ViewConversion::JoinKey(other) => ExportedJoinKey {
                converter,
                column,
                other: TableColumn {
                    table: &database.tables[other.table],
                    column: &database[other],
                },
                is_padded: self.is_padded(view_column.column),
            }
            .format_key("t"),
        }
    }

    fn is_padded(&self, column: ColumnId) -> bool {
        self.stored_columns.get(&column).is_some_and(|stored| {
            let mut texts = stored.values.iter().filter_map(Cell::as_text);
            stored
                .statistics
                .as_ref()
                .is_some_and(|statistics| statistics.is_padded)
                || texts.any(|text| {
                    text.is_empty() || strip_zero_fraction(text.trim_matches(' ')) != text
                })
        })
    }

    /// Fails if the views would convert a cell of the input differently from the readers.
    pub fn check_cells(&self, watch: &Watch) -> Result<()> {
        let database = &self.tables.database;
        for (view_column, constants) in self.columns.borrow().iter() {
            let id = view_column.column;
            if let Some(stored) = self.stored_columns.get(&id)
                && stored.statistics.is_none()
            {
                let check = CellCheck {
                    converter: self.converter,
                    name: database.format_column_name(id).to_string(),
                    column: &database[id],
                    stored,
                    constants,
                };
                check.check_cells(watch)?;
            }
        }
        Ok(())
    }
}

pub fn format_view_name(table: &Table) -> String {
    quote_identifier(&format!("{} (read)", table.name))
}

/// The window for the row number of `table`. With a primary key, the number only has to be unique.
fn format_row_order(table: &Table) -> Result<String> {
    if !table.primary_key.is_empty() {
        return Ok(String::new());
    }
    let Some(row_id) = table.row_id_column else {
        let error = Diagnostic::error(format!(
            "cannot export to SQL: table `{}` has no primary key",
            table.name
        ));
        return Err(error
            .with_hint("specify one with --key when learning")
            .into());
    };
    Ok(format!("ORDER BY t.{row_id}"))
}
