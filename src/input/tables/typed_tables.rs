//! Converts raw tables to a `Database`: first the names, so that flags can be resolved, and then
//! the cells.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::codings::GivenCoding;
use super::column_types::TypeInferrer;
use super::raw_table::{RawColumn, RawTable};
use crate::diagnostics::{Diagnostic, Result};
use crate::relational::Tables;
use crate::store::{Cell, Column, ColumnCoding, ColumnId, ColumnType, Database, Table};

/// The column types that flags or a theory specify.
pub type GivenTypes = FxHashMap<ColumnId, ColumnType>;
pub type GivenCodings = FxHashMap<ColumnId, GivenCoding>;

/// Tables with the names, row counts and declared primary keys of `raw_tables`, and empty columns.
pub fn create_empty_tables(raw_tables: &[RawTable]) -> Tables {
    Tables {
        database: Database::new(raw_tables.iter().map(create_empty_table).collect()),
        ..Tables::default()
    }
}

fn create_empty_table(raw_table: &RawTable) -> Table {
    let columns = raw_table.columns.iter();
    Table {
        name: raw_table.name.clone(),
        schema: raw_table.schema.clone(),
        row_count: raw_table.row_count,
        columns: columns
            .map(|column| Arc::new(Column::new(column.name.clone(), ColumnType::Text)))
            .collect(),
        primary_key: raw_table
            .find_columns(&raw_table.primary_key)
            .unwrap_or_default(),
        row_id_column: raw_table.row_id_column,
    }
}

/// Fills each column of `tables` with its cells, as its type in `given_types` or else as the
/// inferred type. Returns the warnings of type inference.
pub fn convert_columns(
    raw_tables: &[RawTable],
    tables: &mut Tables,
    given_types: &GivenTypes,
    given_codings: &GivenCodings,
) -> Result<Vec<Diagnostic>> {
    let inferrers = raw_tables.iter().map(TypeInferrer::new).collect_vec();
    let column_ids = tables.database.all_column_ids().collect_vec();
    let results: Vec<Result<ConvertedColumn>> = column_ids
        .par_iter()
        .map(|&id| {
            let raw_column = &raw_tables[id.table].columns[id.column];
            let given_type = given_types.get(&id).copied();
            let given_coding = given_codings.get(&id).copied().unwrap_or_default();
            let inferrer = inferrers[id.table].with_coding(given_coding, tables.target == Some(id));
            convert_column(&inferrer, raw_column, given_type, tables, id)
        })
        .collect();
    let mut warnings = Vec::new();
    for (id, result) in column_ids.into_iter().zip(results) {
        let converted = result?;
        warnings.extend(converted.warnings);
        tables.database.tables[id.table].columns[id.column] = Arc::new(converted.column);
    }
    Ok(warnings)
}

struct ConvertedColumn {
    column: Column,
    warnings: Vec<Diagnostic>,
}

fn convert_column(
    inferrer: &TypeInferrer,
    raw_column: &RawColumn,
    given_type: Option<ColumnType>,
    tables: &Tables,
    id: ColumnId,
) -> Result<ConvertedColumn> {
    let mut warnings = Vec::new();
    let column = if let Some(column_type) = given_type {
        inferrer.convert_column(raw_column, column_type)?
    } else if tables.target == Some(id) {
        let column_type = inferrer.choose_categorical_type(raw_column);
        let column = inferrer.convert_column(raw_column, column_type)?;
        warnings.extend(note_missing_labels(raw_column, &column));
        column
    } else {
        match inferrer.infer_column(raw_column, &mut warnings) {
            // The format of a column that no rule may test need not be unambiguous.
            Err(_) if tables.ignored_columns.contains(&id) => {
                inferrer.convert_column(raw_column, ColumnType::Text)?
            }
            result => result?,
        }
    };
    Ok(ConvertedColumn { column, warnings })
}

/// A note if a word that could name a class marks rows of the target `column` as unlabelled.
fn note_missing_labels(raw_column: &RawColumn, column: &Column) -> Option<Diagnostic> {
    let mut texts = raw_column
        .dictionary
        .values
        .iter()
        .filter_map(Cell::as_text);
    let marker = texts.find(|text| {
        let text = text.trim();
        text.eq_ignore_ascii_case("null")
            || text.eq_ignore_ascii_case("na") && !column.coding.has_na_value
    })?;
    let name = &column.name;
    let text = format!("`{marker}` in the target `{name}` is read as a missing label");
    let hint =
        format!("if it is a class, rename it; for `NA`, --column '{name}=na_value' does too");
    Some(Diagnostic::note(text).with_hint(hint))
}

/// The column `id` of `database` as `column_type`, which is `Key` or `Code`.
pub fn reconvert_column(
    raw_tables: &[RawTable],
    database: &Database,
    id: ColumnId,
    column_type: ColumnType,
) -> Column {
    let column = &database[id];
    if column_type == ColumnType::Key && column.column_type.is_numeric() && column.is_integral() {
        let mut key = column.clone();
        key.column_type = column_type;
        key.coding = ColumnCoding::default();
        return key;
    }
    let raw_table = &raw_tables[id.table];
    let given_coding = GivenCoding {
        has_na_value: Some(column.coding.has_na_value),
        first_year: None,
    };
    TypeInferrer::new(raw_table)
        .with_coding(given_coding, false)
        .convert_column(&raw_table.columns[id.column], column_type)
        .expect("every cell is a valid key and a valid code")
}
