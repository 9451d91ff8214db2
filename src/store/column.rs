//! A typed, dictionary-encoded table column.
//!
//! The dictionary is sorted, so the order of codes is the order of values, and a comparison with a
//! constant is a range of codes.

use std::iter::once;
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cell::{Cell, ColumnType, StorageType, normalize_category};
use super::coding::ColumnCoding;
use super::number::Number;
use super::timestamp::convert_to_seconds;
use super::value::Name;

/// The code of a missing value. The code of any other value is its dictionary index plus one.
pub const MISSING: u32 = 0;

/// The summary of a column whose rows remain in the source database.
#[derive(Clone, Debug)]
pub struct ColumnStatistics {
    /// The number of rows with each code.
    pub code_counts: Vec<usize>,
    /// The number of distinct values, if there are too many to fetch. The dictionary then holds
    /// only a few representatives.
    pub unlisted_distinct_count: Option<usize>,
    /// Whether every stored value equals its parsed value, so that SQL needs no conversion.
    pub is_canonical: bool,
    /// Whether some stored text has leading or trailing spaces, or a zero fraction as in `12.0`.
    pub is_padded: bool,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: Name,
    pub column_type: ColumnType,
    /// The code of each row's value.
    pub codes: Vec<u32>,
    /// The dictionary: distinct and ascending by [`ColumnType::compare_cells`].
    pub values: Vec<Cell>,
    pub storage: StorageType,
    pub coding: ColumnCoding,
    /// Replaces `codes` if the rows remain in the source database.
    pub statistics: Option<ColumnStatistics>,
    floats: OnceLock<Vec<f64>>,
    seconds: OnceLock<Vec<f64>>,
}

impl Column {
    /// A column without rows.
    pub fn new(name: Name, column_type: ColumnType) -> Column {
        Column {
            name,
            column_type,
            codes: Vec::new(),
            values: Vec::new(),
            storage: StorageType::Any,
            coding: ColumnCoding::default(),
            statistics: None,
            floats: OnceLock::new(),
            seconds: OnceLock::new(),
        }
    }

    /// `None` for [`MISSING`].
    pub fn decode_value(&self, code: u32) -> Option<&Cell> {
        self.values.get((code as usize).checked_sub(1)?)
    }

    /// `None` if the value is missing.
    pub fn get_cell(&self, row_index: usize) -> Option<&Cell> {
        self.decode_value(self.codes[row_index])
    }

    /// The numeric value of each code: NaN for [`MISSING`] and for a text.
    pub fn floats(&self) -> &[f64] {
        self.floats.get_or_init(|| {
            let floats = self
                .values
                .iter()
                .map(|cell| cell.as_number().map_or(f64::NAN, Number::to_f64));
            once(f64::NAN).chain(floats).collect()
        })
    }

    /// Like [`Column::floats`], but a date is in seconds, so that differences are durations.
    pub fn linear_floats(&self) -> &[f64] {
        if !self.column_type.is_date() {
            return self.floats();
        }
        self.seconds.get_or_init(|| {
            self.floats()
                .iter()
                .copied()
                .map(convert_to_seconds)
                .collect()
        })
    }

    /// The range that holds the code of `cell`, or the empty range at its insertion point.
    pub fn find_code_range(&self, cell: &Cell) -> Range<usize> {
        let search_result = self
            .values
            .binary_search_by(|value| self.column_type.compare_cells(value, cell));
        match search_result {
            Ok(index) => index + 1..index + 2,
            Err(index) => index + 1..index + 1,
        }
    }

    /// The number of rows with each code.
    pub fn count_codes(&self) -> Vec<usize> {
        compute_code_counts(&self.codes, self.values.len(), self.statistics.as_ref())
    }

    pub fn row_count(&self) -> usize {
        match &self.statistics {
            Some(statistics) => statistics.code_counts.iter().sum(),
            None => self.codes.len(),
        }
    }

    /// The number of distinct values that are not missing.
    pub fn distinct_count(&self) -> usize {
        self.statistics
            .as_ref()
            .and_then(|statistics| statistics.unlisted_distinct_count)
            .unwrap_or(self.values.len())
    }

    pub fn has_missing_values(&self) -> bool {
        match &self.statistics {
            Some(statistics) => statistics.code_counts[MISSING as usize] > 0,
            None => self.codes.contains(&MISSING),
        }
    }

    /// Whether no value is missing or repeated.
    pub fn is_unique(&self) -> bool {
        self.distinct_count() == self.row_count()
    }

    /// Whether every value is an integer.
    pub fn is_integral(&self) -> bool {
        self.values
            .iter()
            .all(|cell| matches!(cell, Cell::Number(Number::Int(_))))
    }

    /// For each code of this column, the code of the same value in `other`, or [`MISSING`].
    pub fn translate_codes(&self, other: &Column) -> Vec<u32> {
        if self.has_only_numbers() != other.has_only_numbers() {
            return self.translate_codes_as_numbers(other);
        }
        let column_type = other.column_type;
        let has_same_order = self.column_type == column_type
            || !self.column_type.is_categorical() && !column_type.is_categorical();
        let mut translated = Vec::with_capacity(self.values.len() + 1);
        translated.push(MISSING);
        let mut other_index = 0;
        for cell in &self.values {
            if has_same_order {
                other_index += other.values[other_index..]
                    .iter()
                    .take_while(|value| column_type.compare_cells(value, cell).is_lt())
                    .count();
            } else {
                other_index = other.find_code_range(cell).start - 1;
            }
            let candidate = other.values.get(other_index);
            if candidate.is_some_and(|value| column_type.compare_cells(value, cell).is_eq()) {
                translated.push(other_index as u32 + 1);
            } else {
                translated.push(MISSING);
            }
        }
        translated
    }

    /// The number of texts of `other` that this column has in another case or Unicode composition.
    pub fn count_spelling_variants(&self, other: &Column) -> usize {
        if self.has_only_numbers() || other.has_only_numbers() {
            return 0;
        }
        let unmatched: FxHashSet<String> =
            std::iter::zip(&self.values, &self.translate_codes(other)[1..])
                .filter(|(_, code)| **code == MISSING)
                .filter_map(|(cell, _)| cell.as_text())
                .map(|text| normalize_category(text, ColumnType::Text))
                .collect();
        if unmatched.is_empty() {
            return 0;
        }
        let texts = other.values.iter().filter_map(Cell::as_text);
        texts
            .filter(|text| unmatched.contains(&normalize_category(text, ColumnType::Text)))
            .count()
    }

    /// Numbers sort before texts, so the last value decides.
    pub fn has_only_numbers(&self) -> bool {
        matches!(self.values.last(), Some(Cell::Number(_)))
    }

    /// As in SQL, a key stored as the text `007` matches the number 7.
    fn translate_codes_as_numbers(&self, other: &Column) -> Vec<u32> {
        let code_by_number: FxHashMap<Number, u32> = std::iter::zip(&other.values, 1..)
            .filter_map(|(cell, code)| Some((coerce_to_number(cell)?, code)))
            .collect();
        let translated = self.values.iter().map(|cell| {
            coerce_to_number(cell)
                .and_then(|number| code_by_number.get(&number).copied())
                .unwrap_or(MISSING)
        });
        once(MISSING).chain(translated).collect()
    }
}

fn coerce_to_number(cell: &Cell) -> Option<Number> {
    match cell {
        Cell::Number(number) => Some(*number),
        Cell::Text(text) => Number::parse_decimal(text),
    }
}

/// The number of rows with each code, in `codes` and in `statistics` together.
pub(super) fn compute_code_counts(
    codes: &[u32],
    value_count: usize,
    statistics: Option<&ColumnStatistics>,
) -> Vec<usize> {
    let mut counts = match statistics {
        Some(statistics) => statistics.code_counts.clone(),
        None => vec![0; value_count + 1],
    };
    for &code in codes {
        counts[code as usize] += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_integer_column(integers: &[i64]) -> Column {
        let mut column = Column::new("id".into(), ColumnType::Key);
        column.values = integers
            .iter()
            .map(|&int| Cell::Number(Number::Int(int)))
            .collect();
        column
    }

    fn create_text_column(column_type: ColumnType, texts: &[&str]) -> Column {
        let mut column = Column::new("id".into(), column_type);
        column.values = texts.iter().map(|&text| Cell::Text(text.into())).collect();
        column
    }

    #[test]
    fn code_range_is_empty_for_absent_value() {
        let column = create_integer_column(&[10, 20]);
        assert_eq!(column.find_code_range(&Cell::Number(Number::Int(20))), 2..3);
        assert_eq!(column.find_code_range(&Cell::Number(Number::Int(15))), 2..2);
    }

    #[test]
    fn translation_maps_absent_values_to_missing() {
        let source = create_integer_column(&[1, 3, 5, 9]);
        let target = create_integer_column(&[2, 3, 4, 5]);
        let expected = [MISSING, MISSING, 2, 4, MISSING];
        assert_eq!(source.translate_codes(&target), expected);
    }

    #[test]
    fn translation_handles_case_insensitive_order() {
        let source = create_text_column(ColumnType::Text, &["a", "B"]);
        let target = create_text_column(ColumnType::Key, &["B", "a"]);
        assert_eq!(source.translate_codes(&target), [MISSING, 2, 1]);
    }

    #[test]
    fn translation_coerces_text_to_numbers() {
        let source = create_text_column(ColumnType::Key, &["007", "x"]);
        let target = create_integer_column(&[1, 7]);
        assert_eq!(source.translate_codes(&target), [MISSING, 2, MISSING]);
    }
}
