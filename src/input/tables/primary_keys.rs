//! Infers primary keys, and the other columns that only identify rows.

use itertools::Itertools;

use super::names::{is_key_name, is_plain_id, is_possible_key_name, matches_table_name};
use crate::backend::TableBackend;
use crate::diagnostics::Result;
use crate::store::{Cell, Column, Number, Table};

/// In fewer rows, values may be unique or consecutive by chance.
const MIN_UNIQUE_ROWS: usize = 5;
/// The row count from which a column may be a row number although it is unsorted or has gaps.
const MIN_IRREGULAR_SEQUENCE_ROWS: usize = 50;
/// The row count from which a column other than the first may be a row number with any start.
const MIN_OFFSET_SEQUENCE_ROWS: usize = 200;
/// The fraction of distinct values from which a column with duplicates is an approximate key.
const MIN_APPROXIMATE_KEY_FRACTION: f64 = 0.9;
const MAX_KEY_COLUMNS: usize = 3;
/// A numeric column with more distinct values is a measurement, unless it is named like a key.
const MAX_UNNAMED_KEY_PART_VALUES: usize = 50;

/// The minimum and the maximum of an integer column.
#[derive(Clone, Copy)]
pub struct IntegerRange {
    pub min: f64,
    pub max: f64,
}

impl IntegerRange {
    pub fn from_column(column: &Column) -> Option<IntegerRange> {
        match (column.values.first()?, column.values.last()?) {
            (&Cell::Number(Number::Int(min)), &Cell::Number(Number::Int(max))) => {
                Some(IntegerRange {
                    min: min as f64,
                    max: max as f64,
                })
            }
            _ => None,
        }
    }

    /// The number of integers in the range, including both bounds.
    pub fn width(self) -> f64 {
        self.max - self.min + 1.0
    }
}

/// Whether the values are of a type that can identify rows: text or integers.
pub fn has_key_values(column: &Column) -> bool {
    !column.values.is_empty()
        && !column.column_type.is_date()
        && (!column.column_type.is_numeric() || column.is_integral())
}

/// Whether the values are integers, possibly zero-padded, of which over a third follow their
/// predecessor by the same step. Unrelated counters share values.
pub fn is_counter(column: &Column) -> bool {
    let integers = column.values.iter().filter_map(|cell| match cell {
        Cell::Number(Number::Int(integer)) => Some(*integer),
        Cell::Number(_) => None,
        Cell::Text(text) => text.parse().ok(),
    });
    let steps = integers
        .sorted()
        .dedup()
        .tuple_windows()
        .map(|(a, b)| b.abs_diff(a));
    let mut step_counts = steps.sorted_unstable().dedup_with_count();
    step_counts.any(|(count, _)| 3 * count > column.values.len())
}

/// Whether the column is a row number. Less evidence is required of a table's first column.
fn is_row_number(column: &Column, is_first_column: bool) -> bool {
    let row_count = column.row_count();
    let Some(range) = IntegerRange::from_column(column) else {
        return false;
    };
    if row_count < MIN_UNIQUE_ROWS || !column.is_unique() || !column.is_integral() {
        return false;
    }
    let is_dense = range.width() == row_count as f64;
    let is_sorted = column.codes.is_sorted();
    let may_be_irregular = row_count >= MIN_IRREGULAR_SEQUENCE_ROWS;
    if is_first_column {
        let is_half_dense = range.max - range.min < 2.0 * row_count as f64;
        return is_dense || may_be_irregular && (is_sorted || is_half_dense);
    }
    let starts_at_origin = range.min == 0.0 || range.min == 1.0;
    is_dense
        && (starts_at_origin && (is_sorted || may_be_irregular)
            || is_sorted && row_count >= MIN_OFFSET_SEQUENCE_ROWS)
}

/// Whether a test on the column would only memorize rows.
pub fn is_identifier_column(table: &Table, column_index: usize) -> bool {
    let column = &table.columns[column_index];
    let is_unique_possible_key = is_possible_key_name(&column.name)
        && column.is_unique()
        && table.row_count >= MIN_UNIQUE_ROWS;
    has_key_values(column)
        && (is_key_name(&column.name)
            || is_unique_possible_key
            || is_row_number(column, column_index == 0))
}

/// Why a unique column may be the primary key, the strongest evidence first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum PrimaryKeyEvidence {
    NamedAfterTable,
    NamedId,
    FirstIdentifier,
    Referenced,
    Identifier,
    FirstCategorical,
}

/// The primary key among the columns at `candidates`, or no columns if there is none.
/// `is_referenced` tells whether a column of another table seems to reference a column.
pub fn infer_primary_key(
    table: &Table,
    candidates: &[usize],
    is_referenced: impl Fn(&Column) -> bool,
    backend: &dyn TableBackend,
) -> Result<Vec<usize>> {
    let best_single = candidates
        .iter()
        .filter(|&&index| table.columns[index].is_unique() && has_key_values(&table.columns[index]))
        .filter_map(|&index| Some((find_evidence(table, index, &is_referenced)?, index)))
        .min();
    if let Some((_, index)) = best_single {
        return Ok(vec![index]);
    }
    // A composite key is a prefix of the columns that starts with an identifier.
    let mut key = Vec::new();
    for (index, column) in table.columns.iter().enumerate().take(MAX_KEY_COLUMNS) {
        let has_valid_values = (has_key_values(column) || column.column_type.is_date())
            && !column.has_missing_values();
        if !candidates.contains(&index) || !has_valid_values {
            break;
        }
        let is_measurement = column.column_type.is_numeric()
            && column.distinct_count() > MAX_UNNAMED_KEY_PART_VALUES;
        let is_named_key = is_possible_key_name(&column.name) || is_referenced(column);
        if !is_named_key && (index == 0 || is_measurement) {
            break;
        }
        key.push(index);
        if key.len() > 1 && backend.is_unique(table, &key)? {
            return Ok(key);
        }
    }
    Ok(Vec::new())
}

fn find_evidence(
    table: &Table,
    column_index: usize,
    is_referenced: impl Fn(&Column) -> bool,
) -> Option<PrimaryKeyEvidence> {
    let column = &table.columns[column_index];
    let is_first = column_index == 0;
    let is_identifier = is_identifier_column(table, column_index);
    if is_named_after_table(column, table) {
        Some(PrimaryKeyEvidence::NamedAfterTable)
    } else if is_plain_id(&column.name) {
        Some(PrimaryKeyEvidence::NamedId)
    } else if is_first && is_identifier {
        Some(PrimaryKeyEvidence::FirstIdentifier)
    } else if is_referenced(column) {
        Some(PrimaryKeyEvidence::Referenced)
    } else if is_identifier {
        Some(PrimaryKeyEvidence::Identifier)
    } else if is_first && column.column_type.is_categorical() && table.row_count >= MIN_UNIQUE_ROWS
    {
        Some(PrimaryKeyEvidence::FirstCategorical)
    } else {
        None
    }
}

/// A column that is named like the primary key, but has a few duplicate or missing values.
pub fn find_approximate_key(table: &Table) -> Option<usize> {
    table.columns.iter().position(|column| {
        (is_named_after_table(column, table) || is_plain_id(&column.name))
            && has_key_values(column)
            && !column.is_unique()
            && column.distinct_count() as f64
                >= MIN_APPROXIMATE_KEY_FRACTION * table.row_count as f64
    })
}

/// The columns that a single-column foreign key may reference.
pub fn list_referable_columns(table: &Table) -> Vec<usize> {
    let primary_key = table.primary_key.iter().copied().exactly_one();
    primary_key
        .into_iter()
        .chain(find_approximate_key(table))
        .collect()
}

fn is_named_after_table(column: &Column, table: &Table) -> bool {
    matches_table_name(&column.name, &table.name) && is_possible_key_name(&column.name)
}

/// Whether a part of a composite key also describes its row: a date, or a category such as `north`.
pub fn is_descriptive(column: &Column) -> bool {
    column.column_type.is_date()
        || column.column_type.is_categorical() && !is_key_name(&column.name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{ColumnType, DictionaryColumn};

    fn create_column(integers: [i64; 5]) -> Column {
        let mut dictionary = DictionaryColumn::default();
        for integer in integers {
            dictionary.push_number(Number::Int(integer));
        }
        let cells = dictionary.values.iter().cloned().map(Some).collect();
        dictionary.to_typed_column("x".into(), ColumnType::Number, cells)
    }

    #[test]
    fn counters_may_have_gaps_and_any_step() {
        assert!(is_counter(&create_column([1, 2, 3, 7, 9999])));
        assert!(is_counter(&create_column([10, 20, 30, 40, 50])));
        assert!(!is_counter(&create_column([3, 17, 18, 240, 977])));
    }

    #[test]
    fn later_columns_need_more_evidence_to_be_row_numbers() {
        assert!(is_row_number(&create_column([1, 2, 3, 4, 5]), false));
        for integers in [[2, 1, 3, 4, 5], [11, 12, 13, 14, 15]] {
            assert!(is_row_number(&create_column(integers), true));
            assert!(!is_row_number(&create_column(integers), false));
        }
        assert!(!is_row_number(&create_column([1, 2, 3, 4, 6]), true));
    }
}
