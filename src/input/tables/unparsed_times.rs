//! Finds the columns that seem to hold times in a format that is not read as a date. The as-of
//! filter cannot hide their rows, so a rule could read the future through them.

use std::ops::RangeInclusive;

use super::names::{has_any_word, is_date_name};
use super::time_names::{is_audit_name, is_birth_name};
use crate::diagnostics::Diagnostic;
use crate::relational::Tables;
use crate::store::{Cell, Column, ColumnId};

/// The Unix times from 1990 to 2100, in seconds.
const PLAUSIBLE_UNIX_SECONDS: RangeInclusive<f64> = 6.3e8..=4.1e9;
/// The units of a Unix time in one second.
const UNIX_TIME_SCALES: [f64; 4] = [1.0, 1e3, 1e6, 1e9];

/// The first such column of `table`, unless the table has a date that is read.
pub fn find_unparsed_time(tables: &Tables, table: usize) -> Option<ColumnId> {
    let database = &tables.database;
    let mut ids = database.column_ids(table).filter(|&id| {
        let name = &database[id].name;
        !is_birth_name(name) && !is_audit_name(name) && tables.target != Some(id)
    });
    let mut dates = database.column_ids(table).map(|id| &database[id]);
    if tables.is_table_ignored(table)
        || dates.any(|column| column.column_type.is_date() && !is_birth_name(&column.name))
    {
        return None;
    }
    ids.find(|&id| is_unparsed_time(&database[id]))
}

/// `remedy` has the `--as-of` value that shows all rows of the column's table.
pub fn report_unparsed_time(tables: &Tables, id: ColumnId, remedy: &str) -> Diagnostic {
    let name = tables.database.format_column_name(id);
    let text = format!("{name} seems to hold times, but its format is not read as a date");
    Diagnostic::error(text).with_hint(format!(
        "write it as `2024-01-31 09:30:00`, or name a numeric time of each table in `--as-of`. \
         If later rows are known at prediction time, pass `--as-of {remedy}`"
    ))
}

fn is_unparsed_time(column: &Column) -> bool {
    let has_time_name = is_date_name(&column.name)
        || has_any_word(
            &column.name,
            &["month", "period", "time", "timestamp", "ts"],
        );
    has_time_name && column.values.len() > 1 && column.values.iter().all(is_time_value)
}

fn is_time_value(cell: &Cell) -> bool {
    if let Some(number) = cell.as_number() {
        let mut scales = UNIX_TIME_SCALES.iter();
        return scales.any(|scale| PLAUSIBLE_UNIX_SECONDS.contains(&(number.to_f64() / scale)));
    }
    cell.as_text().is_some_and(|text| {
        text.split(|character: char| !character.is_ascii_digit())
            .any(|digits| digits.len() == 4 && matches!(&digits[..2], "19" | "20"))
    })
}
