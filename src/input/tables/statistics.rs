//! Summarizes a table's columns inside its database, so that types and keys can be inferred without
//! loading any row.
//!
//! A column with at most `MAX_LISTED_VALUES` distinct values is listed with their row counts. Any
//! other column is represented by the minimum and the maximum of its numbers and dates.

use itertools::Itertools;

use super::names::is_key_name;
use super::raw_table::{RawColumn, RawTable};
use crate::backend::sql::drivers::{Connection, Dialect, ResultRow};
use crate::backend::sql::{
    CellConverter, format_case, format_stored_cell, format_table_name, format_values_table,
    quote_identifier,
};
use crate::diagnostics::Result;
use crate::relational::{MAX_LISTED_VALUES, is_same_name};
use crate::store::{
    Cell, Column, ColumnStatistics, ColumnType, DictionaryColumn, Name, Number, StorageType,
    Timestamp, TimestampError,
};

const COLUMNS_PER_STATEMENT: usize = 200;
/// Represents all text values of an unlisted column that do not start with a digit.
const TEXT_PLACEHOLDER: &str = "(text)";

/// The classes of cell, as the SQL statement numbers them.
const MISSING_CLASS: usize = 0;
const INTEGER_CLASS: usize = 1;
const FRACTIONAL_CLASS: usize = 2;
const DIGIT_TEXT_CLASS: usize = 3;
const OTHER_TEXT_CLASS: usize = 4;

/// The cells of one class in one column.
struct CellClassSummary {
    column_index: usize,
    class: usize,
    distinct_count: usize,
    row_count: usize,
    /// The minimum and the maximum, or nothing for NULL and for `OTHER_TEXT_CLASS`. Numbers stored
    /// as text have both their lexicographic and their numeric bounds.
    bounds: Vec<Cell>,
    /// Whether some text has leading or trailing spaces, or a zero fraction.
    is_padded: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ValueFrequency {
    value: Cell,
    row_count: usize,
}

/// Sets `table.row_count`, and the values and statistics of each column. `target` is the value of
/// `--target`.
pub fn load_statistics(
    connection: &Connection,
    table: &mut RawTable,
    target: Option<&str>,
) -> Result<()> {
    let key_names = list_key_columns(table, target);
    let quoted_table = format_table_name(table.schema.as_ref(), &table.name);
    for columns in table.columns.chunks_mut(COLUMNS_PER_STATEMENT) {
        let summaries = query_class_summaries(connection, &quoted_table, columns)?;
        let listed_indexes = (0..columns.len())
            .filter(|&index| count_distinct_values(&summaries[index]) <= MAX_LISTED_VALUES)
            .filter(|&index| !key_names.contains(&columns[index].name))
            .collect_vec();
        let listings = query_frequencies(connection, &quoted_table, columns, &listed_indexes)?;
        table.row_count = summaries[0].iter().map(|summary| summary.row_count).sum();
        for (index, mut frequencies) in listings.into_iter().enumerate() {
            let column = &mut columns[index];
            let summaries = &summaries[index];
            let is_listed = listed_indexes.contains(&index);
            if !is_listed {
                frequencies = summaries.iter().flat_map(list_representatives).collect();
                add_nonexistent_date(connection, &quoted_table, column, &mut frequencies)?;
            }
            fill_dictionary(
                &mut column.dictionary,
                frequencies,
                summaries,
                table.row_count,
                is_listed,
            );
        }
    }
    Ok(())
}

/// The columns that are declared or named as keys, other than the target. They are never listed.
fn list_key_columns(table: &RawTable, target: Option<&str>) -> Vec<Name> {
    let declared_keys = table
        .foreign_keys
        .iter()
        .map(|key| &key.columns)
        .chain([&table.primary_key]);
    let single_column_keys = declared_keys
        .filter(|key| key.len() == 1)
        .flatten()
        .collect_vec();
    let target_column = target.and_then(|target| target.rsplit('.').next());
    let names = table.columns.iter().map(|column| &column.name);
    names
        .filter(|name| single_column_keys.contains(name) || is_key_name(name))
        .filter(|name| !target_column.is_some_and(|target| is_same_name(target, name)))
        .cloned()
        .collect()
}

fn count_distinct_values(summaries: &[CellClassSummary]) -> usize {
    let present = summaries
        .iter()
        .filter(|summary| summary.class != MISSING_CLASS);
    present.map(|summary| summary.distinct_count).sum()
}

/// The values that represent a class of an unlisted column. Their row counts add up to the class's.
fn list_representatives(summary: &CellClassSummary) -> Vec<ValueFrequency> {
    let values = match summary.class {
        MISSING_CLASS => Vec::new(),
        OTHER_TEXT_CLASS => vec![Cell::Text(TEXT_PLACEHOLDER.into())],
        _ => summary.bounds.iter().sorted().dedup().cloned().collect(),
    };
    let row_counts = [summary.row_count + 1 - values.len(), 1, 1, 1];
    let frequencies = values.into_iter().zip(row_counts);
    frequencies
        .map(|(value, row_count)| ValueFrequency { value, row_count })
        .collect()
}

/// If the `representatives` of an unlisted column are dates, adds a date such as `2024-02-31` that
/// the column contains, so that type inference reports it as it would for loaded rows.
fn add_nonexistent_date(
    connection: &Connection,
    quoted_table: &str,
    column: &RawColumn,
    representatives: &mut Vec<ValueFrequency>,
) -> Result<()> {
    // A server validates the values of its own date types.
    let is_validated = matches!(
        column.dictionary.storage,
        StorageType::Date | StorageType::Timestamp | StorageType::Instant | StorageType::Other
    );
    let most_frequent_date = representatives
        .iter_mut()
        .filter(|frequency| frequency.row_count > 1 && parse_iso_date(&frequency.value).is_ok())
        .max_by_key(|frequency| frequency.row_count);
    let Some(most_frequent_date) = most_frequent_date.filter(|_| !is_validated) else {
        return Ok(());
    };
    let text = connection
        .dialect
        .trim_text(&format!("t.{}", quote_identifier(&column.name)));
    let digits = format!("REPLACE({text}, '-', '')");
    // The filter only limits the result to a few rows per year. `Timestamp` decides.
    let statement = format!(
        "SELECT MIN({text}) FROM {} AS t \
        WHERE SUBSTR({digits}, 5, 4) IN ('0229', '0230', '0231', '0431', '0631', '0931', '1131') \
        GROUP BY SUBSTR({digits}, 1, 8)",
        quoted_table
    );
    let candidates = connection.query_rows(&statement, |row| match most_frequent_date.value {
        Cell::Number(_) => row.get_number(0).map(Cell::Number),
        Cell::Text(_) => row.get_cell(0),
    })?;
    let nonexistent_dates = candidates.into_iter().flatten().filter(|value| {
        matches!(
            parse_iso_date(value),
            Err(TimestampError::NonexistentDay { .. })
        )
    });
    if let Some(value) = nonexistent_dates.min() {
        most_frequent_date.row_count -= 1;
        representatives.push(ValueFrequency {
            value,
            row_count: 1,
        });
    }
    Ok(())
}

fn parse_iso_date(value: &Cell) -> std::result::Result<Timestamp, TimestampError> {
    match value {
        Cell::Number(number) => Timestamp::parse(&number.normalize().to_string(), ColumnType::Date),
        Cell::Text(text) => Timestamp::parse(text.trim(), ColumnType::Date),
    }
}

fn fill_dictionary(
    dictionary: &mut DictionaryColumn,
    mut frequencies: Vec<ValueFrequency>,
    summaries: &[CellClassSummary],
    row_count: usize,
    is_listed: bool,
) {
    frequencies.sort();
    let value_counts = frequencies
        .iter()
        .map(|frequency| frequency.row_count)
        .collect_vec();
    let missing_count = row_count - value_counts.iter().sum::<usize>();
    dictionary.values = frequencies
        .into_iter()
        .map(|frequency| frequency.value)
        .collect();
    dictionary.statistics = Some(ColumnStatistics {
        code_counts: [vec![missing_count], value_counts].concat(),
        unlisted_distinct_count: (!is_listed).then(|| count_distinct_values(summaries)),
        is_canonical: false,
        is_padded: summaries.iter().any(|summary| summary.is_padded),
    });
    // SQL can use a SQLite column without a cast if it has no text, not even a missing-value marker.
    let has_only_numbers = dictionary
        .values
        .iter()
        .all(|cell| cell.as_number().is_some())
        && summaries.iter().all(|summary| match summary.class {
            MISSING_CLASS => summary.bounds.is_empty(),
            class => class < DIGIT_TEXT_CLASS,
        });
    if dictionary.storage == StorageType::Any && has_only_numbers {
        dictionary.storage = StorageType::Float;
    }
}

/// The type of one of the three value columns of `"ilp cells"`.
#[derive(Clone, Copy, PartialEq)]
enum ValueSlot {
    Integer,
    Float,
    Text,
}

/// A `WITH` clause that defines `"ilp cells"`. For each column at `column_indexes` and each of its
/// distinct values, that table has the column's index `probe`, the value as an integer `i`, a float
/// `f` or text `s`, and its row count `n`.
fn format_distinct_cells(
    dialect: Dialect,
    quoted_table: &str,
    columns: &[RawColumn],
    column_indexes: &[usize],
) -> String {
    let [integer, float, text] = [
        (ValueSlot::Integer, "BIGINT"),
        (ValueSlot::Float, "DOUBLE PRECISION"),
        (ValueSlot::Text, "VARCHAR"),
    ]
    .map(|(slot, sql_type)| {
        let arms = column_indexes.iter().filter_map(|&index| {
            Some((
                index.to_string(),
                format_slot_value(dialect, &columns[index], slot)?,
            ))
        });
        format_case("p.probe", arms, sql_type)
    });
    format!(
        "WITH {},\n\"ilp cells\" AS (SELECT p.probe, {integer} AS i, {float} AS f, {text} AS s, \
        COUNT(*) AS n\nFROM {} AS t CROSS JOIN \"ilp probes\" AS p GROUP BY 1, 2, 3, 4)",
        format_values_table("ilp probes", "probe", column_indexes),
        quoted_table
    )
}

/// The expression for `column` in `slot`, or `None` if its storage type belongs in another slot.
fn format_slot_value(dialect: Dialect, column: &RawColumn, slot: ValueSlot) -> Option<String> {
    let cell = format_stored_cell("t", &column.name, column.dictionary.storage);
    let value = match slot {
        ValueSlot::Integer => cell.clone(),
        ValueSlot::Float => dialect.nullify_non_finite(&cell),
        ValueSlot::Text => dialect.cast_to_text(&cell),
    };
    match column.dictionary.storage {
        StorageType::Any => Some(match slot {
            ValueSlot::Integer => format!("CASE WHEN typeof({cell}) = 'integer' THEN {value} END"),
            ValueSlot::Float => format!("CASE WHEN typeof({cell}) = 'real' THEN {value} END"),
            // A short blob is read as hexadecimal digits, as it is in a loaded row.
            ValueSlot::Text => format!(
                "CASE WHEN typeof({cell}) = 'text' THEN {value} \
                WHEN typeof({cell}) = 'blob' AND LENGTH({cell}) <= 32 THEN hex({cell}) END"
            ),
        }),
        StorageType::Integer => (slot == ValueSlot::Integer).then_some(value),
        storage if storage.is_float() => (slot == ValueSlot::Float).then_some(value),
        _ => (slot == ValueSlot::Text).then_some(value),
    }
}

/// The value in the integer, float and text slots that start at `first_index`.
fn read_slots(row: &dyn ResultRow, first_index: usize) -> Option<Cell> {
    if let Some(integer) = row.get_number(first_index) {
        return Some(Cell::Number(integer));
    }
    if let Some(float) = row.get_number(first_index + 1) {
        return Some(Cell::Number(Number::Float(float.to_f64())));
    }
    row.get_cell(first_index + 2)
}

/// The bounds in a row of `query_class_summaries`.
fn read_bounds(row: &dyn ResultRow) -> Vec<Cell> {
    let mut bounds = [4, 7]
        .into_iter()
        .filter_map(|index| read_slots(row, index))
        .collect_vec();
    let numbers = bounds.iter().map(|cell| {
        let text = cell.as_text()?.trim().replace(',', ".");
        Some(Number::parse_decimal(&text)?.to_f64())
    });
    if let Some((Some(first), Some(last))) = numbers.collect_tuple() {
        let range = first.min(last)..=first.max(last);
        let numeric_bounds = [11, 12]
            .into_iter()
            .filter_map(|index| row.get_number(index));
        bounds.extend(
            numeric_bounds
                .filter(|number| !range.contains(&number.to_f64()))
                .map(|number| Cell::Text(number.normalize().to_string().into())),
        );
    }
    bounds
}

/// For each of `columns`, the summaries of its classes in ascending order.
fn query_class_summaries(
    connection: &Connection,
    quoted_table: &str,
    columns: &[RawColumn],
) -> Result<Vec<Vec<CellClassSummary>>> {
    let dialect = connection.dialect;
    let trimmed = dialect.trim_text("s");
    let class = format!(
        "CASE WHEN i IS NOT NULL OR f = ROUND(f) THEN {INTEGER_CLASS} \
        WHEN f IS NOT NULL THEN {FRACTIONAL_CLASS} WHEN s IS NULL OR {} THEN {MISSING_CLASS} \
        WHEN {} THEN {DIGIT_TEXT_CLASS} ELSE {OTHER_TEXT_CLASS} END",
        dialect.format_missing_test(&trimmed),
        dialect.format_digit_prefix_test(&trimmed)
    );
    let text_column = Column::new("s".into(), ColumnType::CommaNumber);
    let number = CellConverter::for_snapshot(dialect).format_value("sorted", &text_column)?;
    let bounds = ["MIN", "MAX"].map(|function| {
        format!("{function}(i), {function}(f), {function}(CASE WHEN sort <> {OTHER_TEXT_CLASS} THEN s END)")
    });
    let statement = format!(
        "{}\nSELECT probe, sort, COUNT(*), SUM(n), {}, \
        COUNT(CASE WHEN LENGTH(s) > LENGTH({trimmed}) OR s LIKE '%.0' OR s LIKE '%.00' THEN 1 END), \
        MIN({number}), MAX({number}) \
        FROM (SELECT probe, i, f, s, n, {class} AS sort FROM \"ilp cells\") AS sorted GROUP BY 1, 2",
        format_distinct_cells(
            dialect,
            quoted_table,
            columns,
            &(0..columns.len()).collect_vec()
        ),
        bounds.join(", ")
    );
    let summaries = connection.query_rows(&statement, |row| CellClassSummary {
        column_index: row.get_count(0),
        class: row.get_count(1),
        distinct_count: row.get_count(2),
        row_count: row.get_count(3),
        bounds: read_bounds(row),
        is_padded: row.get_count(10) > 0,
    })?;
    let mut summaries_by_column = columns.iter().map(|_| Vec::new()).collect_vec();
    for summary in summaries.into_iter().sorted_by_key(|summary| summary.class) {
        summaries_by_column[summary.column_index].push(summary);
    }
    Ok(summaries_by_column)
}

/// For each of `columns`, its non-null values if it is at one of `listed_indexes`.
fn query_frequencies(
    connection: &Connection,
    quoted_table: &str,
    columns: &[RawColumn],
    listed_indexes: &[usize],
) -> Result<Vec<Vec<ValueFrequency>>> {
    let mut frequencies = columns.iter().map(|_| Vec::new()).collect_vec();
    if listed_indexes.is_empty() {
        return Ok(frequencies);
    }
    let statement = format!(
        "{}\nSELECT probe, n, i, f, s FROM \"ilp cells\"",
        format_distinct_cells(connection.dialect, quoted_table, columns, listed_indexes)
    );
    connection.for_each_row(&statement, |row| {
        if let Some(value) = read_slots(row, 2) {
            let row_count = row.get_count(1);
            frequencies[row.get_count(0)].push(ValueFrequency { value, row_count });
        }
    })?;
    Ok(frequencies)
}
