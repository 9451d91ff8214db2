//! Reads a database's tables: their rows, or only column statistics if the rows stay there.

use std::borrow::Cow;

use itertools::Itertools;

use super::catalog::read_catalog;
use super::cell_defects::DefectCounter;
use super::raw_table::{ColumnSelection, RawColumn, RawTable};
use super::statistics::load_statistics;
use crate::backend::sql::drivers::{Connection, Dialect, ResultRow, SqlValue};
use crate::backend::sql::{format_stored_cell, format_table_name, quote_identifier};
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::logic::{ColumnName, Theory};
use crate::relational::{find_name, is_same_name};
use crate::settings::{Method, Settings};
use crate::store::{ColumnType, DictionaryColumn, Number, StorageType};

const DEFAULT_MAX_CELLS: usize = 50_000_000;
/// Numbers are added to a column's dictionary in batches, so that their cache misses overlap.
const NUMBER_BATCH_SIZE: usize = 256;

pub struct DatabaseContents {
    pub tables: Vec<RawTable>,
    /// Whether the rows stay in the database, and the columns have only statistics.
    pub is_in_database: bool,
    pub warnings: Vec<Diagnostic>,
}

/// If a server has more than `max_cells` cells, its rows stay there when a `theory` is applied, and
/// it is an error otherwise.
pub fn read_database(
    connection: &Connection,
    selection: &ColumnSelection,
    theory: Option<&Theory>,
    settings: &Settings,
) -> Result<DatabaseContents> {
    let mut warnings = Vec::new();
    let text_columns = select_text_columns(theory, settings);
    let ignored_names = settings.ignore.iter().flat_map(|list| list.split(','));
    let ignored_columns = select_named_columns(ignored_names);
    let mut tables = read_catalog(
        connection,
        selection,
        &text_columns,
        &ignored_columns,
        &mut warnings,
    )?;
    remove_unused_columns(&mut tables, selection, &settings.ignore);
    let mut tables = remove_unreadable_tables(connection, tables, theory, settings, &mut warnings)?;
    if tables.is_empty() {
        let text = format!("{} has no tables that may be read", connection.name);
        warnings.insert(0, Diagnostic::error(text));
        return Err(Error::Failed(warnings));
    }
    warnings.extend(mark_unresolved_keys(&mut tables));
    let is_in_database =
        should_keep_rows_in_database(connection, &tables, theory.is_some(), settings)?;
    for table in tables.iter_mut().filter(|table| !table.columns.is_empty()) {
        let defects = if is_in_database {
            load_statistics(connection, table, settings.target.as_deref())?;
            scan_for_defects(connection, table)?
        } else {
            load_rows(connection, table)?
        };
        warnings.extend(defects.report_defects(table, |column| {
            ignored_columns.contains(&table.name, column)
        })?);
    }
    Ok(DatabaseContents {
        tables,
        is_in_database,
        warnings,
    })
}

/// Each of `names` is `column` or `table.column`, as in a flag.
fn select_named_columns<'n>(names: impl IntoIterator<Item = &'n str>) -> ColumnSelection {
    let names = names.into_iter().map(|name| {
        let (table, column) = name.rsplit_once('.').unwrap_or(("", name));
        ColumnName {
            table: table.into(),
            column: column.into(),
        }
    });
    ColumnSelection::Only(names.collect())
}

/// The target, and the columns to which `--column` or `theory` gives a categorical type.
fn select_text_columns(theory: Option<&Theory>, settings: &Settings) -> ColumnSelection {
    let given_names = settings.column.iter().filter_map(|assignment| {
        let (name, type_name) = assignment.rsplit_once('=')?;
        [ColumnType::Text, ColumnType::Code]
            .iter()
            .any(|column_type| is_same_name(column_type.name(), type_name.trim()))
            .then_some(name.trim())
    });
    let recorded_names = theory
        .and_then(|theory| theory.classification.as_ref())
        .into_iter()
        .flat_map(|classification| &classification.column_types)
        .filter(|(_, column_type)| column_type.is_categorical())
        .map(|(name, _)| format!("{}.{}", name.table, name.column))
        .collect_vec();
    select_named_columns(
        given_names
            .chain(settings.target.as_deref())
            .chain(recorded_names.iter().map(String::as_str)),
    )
}

/// A table that the database refuses to read, such as an unpopulated materialized view, is an error
/// only if it has the target or if a theory reads it.
fn remove_unreadable_tables(
    connection: &Connection,
    tables: Vec<RawTable>,
    theory: Option<&Theory>,
    settings: &Settings,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<RawTable>> {
    let target = select_named_columns(settings.target.as_deref());
    let is_only_table = tables.len() == 1;
    let mut readable_tables = Vec::new();
    for table in tables {
        let statement = format_unordered_select(connection.dialect, &table) + " LIMIT 1";
        let cause = if table.columns.is_empty() || is_only_table || theory.is_some() {
            None
        } else {
            connection.probe_statement(&statement)?
        };
        let Some(cause) = cause else {
            readable_tables.push(table);
            continue;
        };
        let text = format!(
            "cannot read table `{}` of {}: {cause}",
            table.name, connection.name
        );
        let mut columns = table.columns.iter();
        if columns.any(|column| target.contains(&table.name, &column.name)) {
            return Err(Diagnostic::error(text).into());
        }
        warnings.push(Diagnostic::warning(text).with_hint("the table is skipped"));
    }
    Ok(readable_tables)
}

/// Reports each foreign key to a table that is not read. Its numeric columns become keys, since a
/// threshold on them would memorize identifiers.
fn mark_unresolved_keys(tables: &mut [RawTable]) -> Vec<Diagnostic> {
    let table_names = tables.iter().map(|table| table.name.clone()).collect_vec();
    let mut warnings = Vec::new();
    for table in tables {
        for key in &table.foreign_keys {
            let Some(column_indexes) = table.find_columns(&key.columns) else {
                continue;
            };
            if find_name(&key.parent_table, &table_names).is_some() {
                continue;
            }
            for index in column_indexes {
                let declared_type = &mut table.columns[index].declared_type;
                if *declared_type == Some(ColumnType::Number) {
                    *declared_type = Some(ColumnType::Key);
                }
            }
            warnings.push(Diagnostic::warning(format!(
                "no rule follows the foreign key {}.{}, since table `{}` is not read",
                table.name,
                key.columns.iter().format(","),
                key.parent_table
            )));
        }
    }
    warnings
}

/// Removes the columns outside `selection`, and all columns of the tables that `--ignore` names.
fn remove_unused_columns(
    tables: &mut [RawTable],
    selection: &ColumnSelection,
    ignored_names: &[String],
) {
    // A name that matches both a column and a table denotes the column.
    let ignored_tables = ignored_names
        .iter()
        .filter(|name| {
            let mut columns = tables.iter().flat_map(|table| &table.columns);
            !columns.any(|column| is_same_name(&column.name, name))
        })
        .collect_vec();
    for table in tables {
        let is_ignored = ignored_tables
            .iter()
            .any(|name| is_same_name(name, &table.name));
        table
            .columns
            .retain(|column| !is_ignored && selection.contains(&table.name, &column.name));
    }
}

fn should_keep_rows_in_database(
    connection: &Connection,
    tables: &[RawTable],
    is_applying_theory: bool,
    settings: &Settings,
) -> Result<bool> {
    let is_server = connection.dialect != Dialect::Sqlite;
    let is_default = is_server && settings.method == Some(Method::Rila);
    let is_requested = settings.in_database.unwrap_or(is_default);
    if is_requested || !is_server {
        return Ok(is_requested);
    }
    let cell_count = count_cells(connection, tables)?;
    let max_cells = settings.max_cells.unwrap_or(DEFAULT_MAX_CELLS);
    if cell_count <= max_cells {
        return Ok(false);
    }
    if is_applying_theory && settings.in_database.is_none() {
        return Ok(true);
    }
    let text = format!(
        "{} has {cell_count} cells, and at most {max_cells} are loaded",
        connection.name
    );
    let hint = "`--method rila` counts inside the database; \
        or exclude tables with --ignore, or raise --max-cells";
    Err(Diagnostic::error(text).with_hint(hint).into())
}

fn count_cells(connection: &Connection, tables: &[RawTable]) -> Result<usize> {
    let mut cell_count = 0;
    for table in tables.iter().filter(|table| !table.columns.is_empty()) {
        let quoted_table = format_table_name(table.schema.as_ref(), &table.name);
        let statement = format!("SELECT COUNT(*) FROM {quoted_table}");
        let [row_count] = connection.query_counts(&statement)?;
        cell_count += row_count * table.columns.len();
    }
    Ok(cell_count)
}

/// Only SQLite stores cells that contradict their column's type.
fn scan_for_defects(connection: &Connection, table: &RawTable) -> Result<DefectCounter> {
    let mut defects = DefectCounter::new(table);
    if connection.dialect == Dialect::Sqlite {
        let mut row_index = 0;
        connection.for_each_row(&format_select_statement(Dialect::Sqlite, table), |row| {
            for column_index in 0..table.columns.len() {
                defects.check_cell(row, row_index, column_index);
            }
            row_index += 1;
        })?;
    }
    Ok(defects)
}

fn load_rows(connection: &Connection, table: &mut RawTable) -> Result<DefectCounter> {
    let mut defects = DefectCounter::new(table);
    let statement = format_select_statement(connection.dialect, table);
    let mut pending_numbers = vec![Vec::new(); table.columns.len()];
    connection.for_each_row(&statement, |row| {
        let columns = table.columns.iter_mut().zip(&mut pending_numbers);
        for (index, (RawColumn { dictionary, .. }, pending)) in columns.enumerate() {
            let value = read_value(row, index, dictionary.storage);
            if matches!(value, SqlValue::Null | SqlValue::Text(Cow::Owned(_))) {
                defects.check_cell(row, table.row_count, index);
            }
            if pending.len() == NUMBER_BATCH_SIZE || !matches!(value, SqlValue::Number(_)) {
                flush_numbers(pending, dictionary);
            }
            match value {
                SqlValue::Number(number) => pending.push(number),
                SqlValue::Text(text) => dictionary.push_text(&text),
                SqlValue::Null => dictionary.push_missing(),
            }
        }
        table.row_count += 1;
    })?;
    for (column, pending) in table.columns.iter_mut().zip(&mut pending_numbers) {
        flush_numbers(pending, &mut column.dictionary);
        column.dictionary.release_lookup_table();
    }
    Ok(defects)
}

fn format_unordered_select(dialect: Dialect, table: &RawTable) -> String {
    let columns = table.columns.iter().map(|column| {
        let storage = column.dictionary.storage;
        let cell = format_stored_cell("t", &column.name, storage);
        if storage.is_numeric() || matches!(storage, StorageType::Any | StorageType::Text) {
            cell
        } else {
            dialect.cast_to_text(&cell)
        }
    });
    format!(
        "SELECT {} FROM {} AS t",
        columns.format(", "),
        format_table_name(table.schema.as_ref(), &table.name)
    )
}

fn format_select_statement(dialect: Dialect, table: &RawTable) -> String {
    // Without ORDER BY, the row order would depend on an index or on a cluster's scheduling.
    let has_key = !table.primary_key.is_empty();
    let order = match table.row_id_column {
        Some(row_id) if dialect == Dialect::Sqlite || !has_key => format!("t.{row_id}"),
        _ if has_key => {
            let names = table.primary_key.iter();
            names
                .map(|name| format!("t.{}", quote_identifier(name)))
                .join(", ")
        }
        _ => (1..=table.columns.len()).join(", "),
    };
    format!(
        "{} ORDER BY {order}",
        format_unordered_select(dialect, table)
    )
}

#[inline]
fn read_value(row: &dyn ResultRow, index: usize, storage: StorageType) -> SqlValue<'_> {
    let number = match storage {
        StorageType::Integer => row.get_number(index),
        _ if storage.is_float() => row
            .get_number(index)
            .map(|number| Number::Float(number.to_f64())),
        _ => return row.get(index),
    };
    number.map_or(SqlValue::Null, SqlValue::Number)
}

#[inline]
fn flush_numbers(pending: &mut Vec<Number>, dictionary: &mut DictionaryColumn) {
    for &number in pending.iter() {
        dictionary.push_number(number);
    }
    pending.clear();
}
