//! A column of raw input values, dictionary-encoded before its type is known.
//!
//! Each distinct raw value is stored once, so it is also parsed once.

use rayon::prelude::*;

use super::cell::{Cell, ColumnType, StorageType};
use super::coding::KeyCollation;
use super::column::{Column, ColumnStatistics, MISSING, compute_code_counts};
use super::fingerprint::{FingerprintTable, compute_fingerprint, compute_hash_fingerprint};
use super::normalize::strip_zero_fraction;
use super::number::Number;
use super::value::Name;

/// The fields are as in [`Column`], but `values` is in order of first occurrence.
#[derive(Clone, Default)]
pub struct DictionaryColumn {
    pub codes: Vec<u32>,
    pub values: Vec<Cell>,
    pub storage: StorageType,
    pub statistics: Option<ColumnStatistics>,
    /// Set if the column is part of a unique key whose collation the database reports.
    pub key_collation: Option<KeyCollation>,
    /// Maps a value to its code. It stays empty while `values` is an ascending sequence of numbers.
    lookup_table: FingerprintTable,
}

/// A parsed value with the code of its raw value. The derived order breaks ties in sorting.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CodedCell {
    cell: Cell,
    raw_code: u32,
}

impl DictionaryColumn {
    pub fn push_missing(&mut self) {
        self.codes.push(MISSING);
    }

    #[inline]
    pub fn push_text(&mut self, text: &str) {
        self.push_cell(
            compute_fingerprint(text),
            |cell| matches!(cell, Cell::Text(stored) if stored == text),
            || Cell::Text(text.into()),
        );
    }

    #[inline]
    pub fn push_number(&mut self, number: Number) {
        // Keys usually ascend, and a number greater than all earlier ones needs no lookup.
        let is_new_maximum = self.lookup_table.is_empty()
            && self
                .values
                .last()
                .is_none_or(|last| matches!(last, Cell::Number(last) if *last < number));
        if is_new_maximum {
            self.values.push(Cell::Number(number));
            self.codes.push(self.values.len() as u32);
        } else {
            self.push_cell(
                compute_hash_fingerprint(number),
                |cell| cell.as_number() == Some(number),
                || Cell::Number(number),
            );
        }
    }

    #[inline(always)]
    fn push_cell(
        &mut self,
        fingerprint: u64,
        is_match: impl Fn(&Cell) -> bool,
        create_cell: impl FnOnce() -> Cell,
    ) {
        if self.lookup_table.is_empty() {
            self.index_ascending_numbers();
        }
        let existing_code = self.lookup_table.find_index(fingerprint, |code| {
            is_match(&self.values[code as usize - 1])
        });
        let code = existing_code.unwrap_or_else(|| {
            self.values.push(create_cell());
            let code = self.values.len() as u32;
            self.lookup_table.insert(fingerprint, code);
            code
        });
        self.codes.push(code);
    }

    /// Adds the numbers that `push_number` appended without a lookup to `lookup_table`.
    fn index_ascending_numbers(&mut self) {
        for (number, code) in self.values.iter().filter_map(Cell::as_number).zip(1..) {
            self.lookup_table
                .insert(compute_hash_fingerprint(number), code);
        }
    }

    /// Frees the memory that only insertion needs. No value may be pushed afterwards.
    pub fn release_lookup_table(&mut self) {
        self.lookup_table = FingerprintTable::default();
    }

    /// The number of rows with each code.
    pub fn count_codes(&self) -> Vec<usize> {
        compute_code_counts(&self.codes, self.values.len(), self.statistics.as_ref())
    }

    /// Builds the column in which `values[i]` is replaced with `parsed_values[i]`, where `None` is
    /// a missing value. Values that are equal under `column_type` are merged into the most
    /// frequent.
    pub fn to_typed_column(
        &self,
        name: Name,
        column_type: ColumnType,
        parsed_values: Vec<Option<Cell>>,
    ) -> Column {
        let mut column = Column::new(name, column_type);
        column.storage = self.storage;

        // A key column is usually sorted already, and has by far the largest dictionary.
        if self.statistics.is_none() && is_strictly_ascending(&parsed_values, column_type) {
            column.codes = self.codes.clone();
            // Unlike `flatten`, `map` reuses the allocation.
            column.values = parsed_values
                .into_iter()
                .map(|cell| cell.expect("an ascending sequence has no missing value"))
                .collect();
            return column;
        }

        let raw_counts = self.count_codes();
        let is_parsing_identity = self.statistics.is_some()
            && itertools::equal(
                parsed_values.iter().map(Option::as_ref),
                self.values.iter().map(Some),
            );
        let sorted_values = sort_parsed_values(parsed_values, column_type, &raw_counts);
        let mut code_by_raw_code = vec![MISSING; raw_counts.len()];
        column.values.reserve_exact(sorted_values.len());
        for CodedCell { cell, raw_code } in sorted_values {
            let previous = column.values.last();
            if previous.is_none_or(|previous| column_type.compare_cells(previous, &cell).is_ne()) {
                column.values.push(cell);
            }
            code_by_raw_code[raw_code as usize] = column.values.len() as u32;
        }
        column.codes = self
            .codes
            .iter()
            .map(|&raw_code| code_by_raw_code[raw_code as usize])
            .collect();

        if let Some(statistics) = &self.statistics {
            let mut code_counts = vec![0; column.values.len() + 1];
            for (&code, count) in code_by_raw_code.iter().zip(&raw_counts) {
                code_counts[code as usize] += count;
            }
            let is_canonical = is_parsing_identity
                && statistics.unlisted_distinct_count.is_none()
                && code_counts.len() == raw_counts.len();
            column.statistics = Some(ColumnStatistics {
                code_counts,
                is_canonical,
                ..*statistics
            });
        }
        column
    }
}

/// Whether there are at least two values, none is missing, and each is less than the next.
fn is_strictly_ascending(values: &[Option<Cell>], column_type: ColumnType) -> bool {
    values.len() > 1
        && values.windows(2).all(|pair| match pair {
            [Some(left), Some(right)] => column_type.compare_cells(left, right).is_lt(),
            _ => false,
        })
}

/// The values that are not missing, in ascending order. Equal values are ordered by descending
/// frequency, but `1` precedes `1.0`.
fn sort_parsed_values(
    parsed_values: Vec<Option<Cell>>,
    column_type: ColumnType,
    raw_counts: &[usize],
) -> Vec<CodedCell> {
    let mut sorted = Vec::with_capacity(parsed_values.len());
    for (cell, raw_code) in parsed_values.into_iter().zip(1..) {
        if let Some(cell) = cell {
            sorted.push(CodedCell { cell, raw_code });
        }
    }
    sorted.par_sort_unstable_by(|left, right| {
        column_type
            .compare_cells(&left.cell, &right.cell)
            .then_with(|| has_zero_fraction(&left.cell).cmp(&has_zero_fraction(&right.cell)))
            .then_with(|| {
                raw_counts[right.raw_code as usize].cmp(&raw_counts[left.raw_code as usize])
            })
            .then_with(|| left.cmp(right))
    });
    sorted
}

fn has_zero_fraction(cell: &Cell) -> bool {
    cell.as_text()
        .is_some_and(|text| strip_zero_fraction(text) != text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_number_is_found_after_ascending_prefix() {
        let mut column = DictionaryColumn::default();
        for int in [10, 20, 10, 30, 20] {
            column.push_number(Number::Int(int));
        }
        column.push_missing();
        assert_eq!(column.codes, [1, 2, 1, 3, 2, MISSING]);
        assert_eq!(column.count_codes(), [1, 2, 2, 1]);
    }

    #[test]
    fn equal_values_are_merged_into_most_frequent() {
        let mut raw_column = DictionaryColumn::default();
        for text in ["RED", "red", "blue", "red", "?"] {
            raw_column.push_text(text);
        }
        let parsed_values = [Some("RED"), Some("red"), Some("blue"), None]
            .map(|text| text.map(|text| Cell::Text(text.into())));
        let column =
            raw_column.to_typed_column("colour".into(), ColumnType::Text, parsed_values.into());
        let expected = [Cell::Text("blue".into()), Cell::Text("red".into())];
        assert_eq!(column.values, expected);
        assert_eq!(column.codes, [2, 2, 1, 2, MISSING]);
    }
}
