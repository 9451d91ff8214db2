//! Formats the column types, primary keys and foreign keys of a table input.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Definition, align_definitions};
use crate::diagnostics::{escape_control_characters, format_count, format_truncated_list};
use crate::logic::format_cell;
use crate::relational::Tables;
use crate::store::{Column, ColumnId, Database, JoinCondition, MISSING, Table};

/// The number of most frequent values that are shown for a categorical column.
const SAMPLE_SIZE: usize = 3;
/// Each of those values is truncated to this many characters.
const MAX_VALUE_LENGTH: usize = 30;

/// Orphaned rows are counted only if `is_in_memory`, since that needs the join indexes.
pub fn format_table_schema(tables: &Tables, is_in_memory: bool) -> String {
    let database = &tables.database;
    let mut lines = Vec::new();
    for (table_index, table) in database.tables.iter().enumerate() {
        lines.push(format_table_heading(table));
        lines.extend(align_definitions(database.column_ids(table_index).map(
            |column_id| Definition {
                name: escape_control_characters(&database[column_id].name),
                description: describe_column(tables, column_id),
            },
        )));
    }
    if database.tables.len() > 1 || !tables.foreign_keys.is_empty() {
        lines.push("foreign keys".into());
    }
    lines.extend(align_definitions(tables.foreign_keys.iter().map(
        |foreign_key| {
            let orphan_count = if is_in_memory {
                database.count_orphans(foreign_key)
            } else {
                0
            };
            let mut properties = Vec::new();
            if orphan_count > 0 {
                properties.push(format_count(orphan_count, "orphan"));
            }
            if tables.timestamp_links.contains(foreign_key) {
                properties.push("inherits the timestamp".into());
            }
            Definition {
                name: format_foreign_key(database, foreign_key),
                description: properties.join("; "),
            }
        },
    )));
    lines.extend(
        tables
            .notes
            .iter()
            .map(|note| escape_control_characters(note)),
    );
    lines
        .iter()
        .map(|line| format!("{}\n", line.trim_end()))
        .collect()
}

fn format_table_heading(table: &Table) -> String {
    let key_columns = table
        .primary_key
        .iter()
        .map(|&index| escape_control_characters(&table.columns[index].name))
        .join(", ");
    let key = if key_columns.is_empty() {
        "no key".into()
    } else {
        format!("key {key_columns}")
    };
    format!(
        "table {}: {}, {key}",
        escape_control_characters(&table.name),
        format_count(table.row_count, "row")
    )
}

fn describe_column(tables: &Tables, column_id: ColumnId) -> String {
    let column = &tables.database[column_id];
    let code_counts = column.count_codes();
    let mut properties = vec![describe_values(
        column,
        &code_counts,
        tables.target == Some(column_id),
    )];
    let missing_count = code_counts[MISSING as usize];
    if missing_count > 0 {
        properties.push(format!("{missing_count} missing"));
    }
    if tables.timestamp_columns.contains(&column_id) {
        properties.push("row timestamp".into());
    }
    if tables.ignored_columns.contains(&column_id) {
        properties.push("ignored".into());
    }
    format!(
        "{:<8}  {}",
        column.column_type.name(),
        properties.join("; ")
    )
}

/// `code_counts` is the number of rows by dictionary code. Codes from 1 are in ascending value
/// order.
fn describe_values(column: &Column, code_counts: &[usize], is_target: bool) -> String {
    let value_count = column.values.len();
    if value_count == 0 {
        return "no values".into();
    }
    let codes_by_frequency =
        (1..code_counts.len()).sorted_by_key(|&code| Reverse(code_counts[code]));
    if is_target {
        let classes = codes_by_frequency
            .map(|code| format!("{} ({})", format_code(column, code), code_counts[code]));
        format!("the target: {}", format_truncated_list(classes))
    } else if column.column_type.is_numeric() || column.column_type.is_date() {
        format!(
            "{} to {}",
            format_code(column, 1),
            format_code(column, value_count)
        )
    } else if value_count < column.distinct_count() {
        // The database listed only some of the values, so their frequencies are unknown.
        format_count(column.distinct_count(), "value")
    } else {
        let sample = codes_by_frequency
            .take(SAMPLE_SIZE)
            .map(|code| {
                format_code(column, code)
                    .chars()
                    .take(MAX_VALUE_LENGTH)
                    .collect::<String>()
            })
            .join(", ");
        format!("{}, such as {sample}", format_count(value_count, "value"))
    }
}

fn format_code(column: &Column, code: usize) -> String {
    match column.decode_value(code as u32) {
        Some(cell) => escape_control_characters(&format_cell(cell, column.column_type)),
        None => String::new(),
    }
}

fn format_foreign_key(database: &Database, foreign_key: &JoinCondition) -> String {
    let (child_columns, parent_columns): (Vec<_>, Vec<_>) = foreign_key
        .column_id_pairs()
        .map(|(child, parent)| {
            (
                database.format_column_name(child),
                database.format_column_name(parent),
            )
        })
        .unzip();
    escape_control_characters(&format!(
        "{} -> {}",
        child_columns.join(","),
        parent_columns.join(",")
    ))
}
