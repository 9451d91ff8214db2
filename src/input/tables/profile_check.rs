//! Compares a column of new data with the profile of its training data.
//!
//! A different coding is an error. A different distribution may be real, so it is a warning.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::cells::is_boolean_word;
use crate::diagnostics::{Diagnostic, Result, format_truncated_list};
use crate::logic::{ColumnProfile, format_cell};
use crate::store::{Cell, Column, Number};

/// In fewer rows, all values may be unusual by chance.
const MIN_ROWS: usize = 20;
/// A column with many categories needs more rows for each to occur.
const MIN_ROWS_FOR_MANY_CATEGORIES: usize = 200;
/// Magnitudes that differ by this factor are nearer to a ratio of 100 than of 1.
const MIN_SCALE_RATIO: f64 = 10.0;
/// The ISO 4217 codes of the currencies that each sign denotes.
const CURRENCY_CODES: [(&str, &[&str]); 5] = [
    ("$", &["USD", "AUD", "CAD", "HKD", "MXN", "NZD", "SGD"]),
    ("€", &["EUR"]),
    ("£", &["GBP"]),
    ("¥", &["JPY", "CNY"]),
    ("₹", &["INR"]),
];

pub struct ProfileCheck<'a> {
    /// `table.column`.
    pub name: String,
    pub column: &'a Column,
    pub profile: &'a ColumnProfile,
    /// The constants with which the rules compare the column.
    pub constants: &'a [Cell],
}

impl ProfileCheck<'_> {
    /// The warning, if there is one.
    pub fn check_column(&self) -> Result<Option<Diagnostic>> {
        let is_listed = self.column.distinct_count() == self.column.values.len();
        if self.column.column_type.is_categorical() && is_listed {
            self.check_booleans()?;
            return Ok(self.warn_about_categories());
        }
        let new_range = ColumnProfile::from_column(self.column).range;
        let Some((range, new_range)) = self.profile.range.as_ref().zip(new_range) else {
            return Ok(None);
        };
        self.check_unit(range, &new_range)?;
        Ok(self.warn_about_scale(range, &new_range))
    }

    fn report_coding(&self, found: &str, expected: &str) -> Diagnostic {
        Diagnostic::error(self.describe_difference(found, expected)).with_hint(format!(
            "recode the column, or pass --column '{}={}' to use it as it is",
            self.name,
            self.column.column_type.name()
        ))
    }

    fn warn_about_coding(&self, found: &str, expected: &str) -> Diagnostic {
        Diagnostic::warning(self.describe_difference(found, expected))
            .with_hint("check that the column is coded as it was for learning")
    }

    fn describe_difference(&self, found: &str, expected: &str) -> String {
        format!(
            "{} has {found}, but the theory was learned from {expected}",
            self.name
        )
    }

    /// The codes of the values that are not among the recorded categories.
    fn list_unknown_codes(&self) -> Vec<usize> {
        let categories = self.profile.categories.iter();
        let known_codes = categories
            .flat_map(|category| self.column.find_code_range(&Cell::Text(category.clone())))
            .collect_vec();
        (1..=self.column.values.len())
            .filter(|code| !known_codes.contains(code))
            .collect()
    }

    fn format_value(&self, code: usize) -> String {
        format_cell(&self.column.values[code - 1], self.column.column_type)
    }

    fn check_booleans(&self) -> Result<()> {
        let categories = &self.profile.categories;
        if categories.len() != 2 || !categories.iter().all(|text| is_boolean_word(text)) {
            return Ok(());
        }
        let codes = self.list_unknown_codes().into_iter();
        let values = codes.map(|code| self.format_value(code));
        let found = values.filter(|text| is_boolean_word(text)).collect_vec();
        if found.is_empty() {
            return Ok(());
        }
        let error = self.report_coding(&format_values(&found), &format_values(categories));
        Err(error.into())
    }

    fn warn_about_categories(&self) -> Option<Diagnostic> {
        let code_counts = self.column.count_codes();
        let row_count: usize = code_counts[1..].iter().sum();
        let categories = &self.profile.categories;
        if categories.is_empty() {
            let mut constants = self.constants.iter();
            let is_absent = row_count >= MIN_ROWS_FOR_MANY_CATEGORIES
                && !self.constants.is_empty()
                && constants.all(|cell| self.column.find_code_range(cell).is_empty());
            let expected = self.constants.iter().filter_map(Cell::as_text).unique();
            return is_absent.then(|| {
                let expected = format_values(&expected.collect_vec());
                self.warn_about_coding("no value that the rules test", &expected)
            });
        }
        let unknown_codes = self.list_unknown_codes();
        let unknown_count: usize = unknown_codes.iter().map(|&code| code_counts[code]).sum();
        let is_complete = categories.len() < ColumnProfile::MAX_CATEGORIES;
        // If a tested category was renamed, its rows need not be the majority.
        let is_renamed = is_complete
            && unknown_count > 0
            && row_count >= MIN_ROWS
            && self
                .constants
                .iter()
                .any(|cell| self.column.find_code_range(cell).is_empty());
        let is_mostly_unknown =
            2 * unknown_count > row_count && (is_complete || row_count >= MIN_ROWS);
        (is_renamed || is_mostly_unknown).then(|| {
            let found = unknown_codes.iter().map(|&code| self.format_value(code));
            self.warn_about_coding(
                &format_values(&found.collect_vec()),
                &format_values(categories),
            )
        })
    }

    /// Numbers without a unit may have the recorded one, except for fractions against percentages.
    fn check_unit(
        &self,
        range: &RangeInclusive<Number>,
        new_range: &RangeInclusive<Number>,
    ) -> Result<()> {
        let unit = self.profile.coding.unit.as_deref();
        let new_unit = self.column.coding.unit.as_deref();
        let is_different = match (unit, new_unit) {
            (Some(unit), Some(new_unit)) => !is_same_unit(unit, new_unit),
            (Some("%"), None) => is_fraction_range(new_range, range),
            (None, Some("%")) => is_fraction_range(range, new_range),
            _ => false,
        };
        if !is_different {
            return Ok(());
        }
        let found = format_range(new_range, new_unit);
        Err(self
            .report_coding(&found, &format_range(range, unit))
            .into())
    }

    /// Most values are far outside `range`, or all are far below every threshold.
    fn warn_about_scale(
        &self,
        range: &RangeInclusive<Number>,
        new_range: &RangeInclusive<Number>,
    ) -> Option<Diagnostic> {
        let min = range.start().to_f64();
        let max = range.end().to_f64();
        let plausible_range = min - (max - min)..=max + (max - min);
        let code_counts = self.column.count_codes();
        let row_count: usize = code_counts[1..].iter().sum();
        // The counts of a column that was not listed are not those of its values.
        let is_listed = self.column.distinct_count() == self.column.values.len();
        let outlier_count: usize = std::iter::zip(self.column.floats(), &code_counts)
            .skip(1)
            .filter(|(value, _)| !plausible_range.contains(value))
            .map(|(_, count)| count)
            .sum();
        let is_outside = 2 * outlier_count > row_count && is_listed || outlier_count == row_count;
        let new_magnitude = compute_magnitude(new_range);
        let mut thresholds = self.constants.iter().filter_map(Cell::as_number);
        let is_too_small = row_count >= MIN_ROWS
            && !self.constants.is_empty()
            && new_magnitude > 0.0
            && new_magnitude * MIN_SCALE_RATIO < compute_magnitude(range)
            && thresholds.all(|threshold| threshold.to_f64().abs() > new_magnitude);
        (is_outside || is_too_small).then(|| {
            self.warn_about_coding(&format_range(new_range, None), &format_range(range, None))
        })
    }
}

/// A currency sign equals the code of a currency that is written with it.
fn is_same_unit(left: &str, right: &str) -> bool {
    let is_code_of = |sign: &str, code: &str| {
        let mut currencies = CURRENCY_CODES.iter();
        currencies.any(|(other, codes)| *other == sign && codes.contains(&&*code.to_uppercase()))
    };
    // `mW` and `MW` differ by their prefixes.
    let has_other_prefix = left.len() > 1
        && left.get(..1) != right.get(..1)
        && left.starts_with(['m', 'M'])
        && left.get(1..) == right.get(1..);
    left.eq_ignore_ascii_case(right) && !has_other_prefix
        || is_code_of(left, right)
        || is_code_of(right, left)
}

fn compute_magnitude(range: &RangeInclusive<Number>) -> f64 {
    f64::max(range.start().to_f64().abs(), range.end().to_f64().abs())
}

/// Whether `plain` looks like fractions, for a quantity that has `percentages`. Zero is both.
fn is_fraction_range(plain: &RangeInclusive<Number>, percentages: &RangeInclusive<Number>) -> bool {
    let plain = compute_magnitude(plain);
    let percentage = compute_magnitude(percentages);
    plain > 0.0 && percentage > 0.0 && (plain <= 1.0 || plain * MIN_SCALE_RATIO < percentage)
}

fn format_range(range: &RangeInclusive<Number>, unit: Option<&str>) -> String {
    let unit = unit.map(|unit| format!(" in `{unit}`")).unwrap_or_default();
    format!("values from {} to {}{unit}", range.start(), range.end())
}

fn format_values(values: &[impl AsRef<str>]) -> String {
    format_truncated_list(values.iter().map(|value| format!("`{}`", value.as_ref())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_differ_by_currency_and_by_prefix() {
        for (left, right) in [("$", "usd"), ("JPY", "¥"), ("kg", "KG"), ("ml", "mL")] {
            assert!(is_same_unit(left, right), "{left} {right}");
        }
        for (left, right) in [("$", "JPY"), ("USD", "¥"), ("mW", "MW"), ("$", "kg")] {
            assert!(!is_same_unit(left, right), "{left} {right}");
        }
    }
}
