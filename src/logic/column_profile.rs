//! What a theory records about a column's training data, besides its type.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::store::{Cell, Column, ColumnCoding, Name, Number};

/// The recorded categories must cover this fraction of the column's non-missing cells.
const MIN_CATEGORY_COVERAGE: f64 = 0.8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ColumnProfile {
    pub coding: ColumnCoding,
    /// The minimum and the maximum of a numeric column.
    pub range: Option<RangeInclusive<Number>>,
    /// The most frequent categories. Empty if they would not represent the column.
    pub categories: Vec<Name>,
}

impl ColumnProfile {
    /// A shorter list of `categories` is complete.
    pub const MAX_CATEGORIES: usize = 12;

    /// The profile of a column that no rule tests.
    pub fn from_coding(column: &Column) -> ColumnProfile {
        ColumnProfile {
            coding: column.coding.clone(),
            ..ColumnProfile::default()
        }
    }

    pub fn from_column(column: &Column) -> ColumnProfile {
        let mut profile = ColumnProfile::from_coding(column);
        if column.column_type.is_categorical() {
            profile.categories = list_frequent_categories(column);
        } else if column.column_type.is_numeric()
            && let Some(Cell::Number(min)) = column.values.first()
            && let Some(Cell::Number(max)) = column.values.last()
        {
            profile.range = Some(*min..=*max);
        }
        profile
    }
}

fn list_frequent_categories(column: &Column) -> Vec<Name> {
    // The dictionary of a column that was not listed has only placeholders.
    if column.distinct_count() != column.values.len() {
        return Vec::new();
    }
    let row_counts = &column.count_codes()[1..];
    let indexes = (0..row_counts.len())
        .k_smallest_by_key(ColumnProfile::MAX_CATEGORIES, |&index| {
            (Reverse(row_counts[index]), index)
        })
        .sorted()
        .collect_vec();
    let covered_count: usize = indexes.iter().map(|&index| row_counts[index]).sum();
    let total_count: usize = row_counts.iter().sum();
    if (covered_count as f64) < MIN_CATEGORY_COVERAGE * total_count as f64 {
        return Vec::new();
    }
    let cells = indexes.iter().map(|&index| &column.values[index]);
    cells.filter_map(Cell::as_text).cloned().collect()
}
