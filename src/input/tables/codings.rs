//! Decides what a column's type leaves open: whether `NA` is a category, and the century of a
//! two-digit year.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::cells::{CellParser, ParsedColumn, is_boolean_word, is_missing_marker};
use super::raw_table::{RawColumn, RawTable};
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::format_cell;
use crate::store::{Cell, ColumnType, Number};

/// Two-digit years in this range are as likely to be birth dates of the previous century.
const AMBIGUOUS_YEARS: RangeInclusive<i64> = 2040..=2068;
/// One year in a date's number `yyyymmdd.hhmmss`.
const YEAR_SCALE: i64 = 10_000;
/// The length of an abbreviation such as `EU` or `LATAM`.
const ABBREVIATION_LENGTHS: RangeInclusive<usize> = 2..=5;

/// The parts of a `ColumnCoding` that a flag or a theory specifies. `None` is inferred.
#[derive(Clone, Copy, Default)]
pub struct GivenCoding {
    pub has_na_value: Option<bool>,
    pub first_year: Option<i16>,
}

impl GivenCoding {
    pub const OPTION_NAMES: &str = "na_value, na_missing, years_from_1930";

    /// Applies an option of `--column`. `None` if `option` is not one.
    pub fn apply_option(&mut self, option: &str) -> Option<()> {
        match option {
            "na_value" => self.has_na_value = Some(true),
            "na_missing" => self.has_na_value = Some(false),
            _ => {
                let year = option.strip_prefix("years_from_")?.parse().ok();
                self.first_year = Some(year.filter(|year| (1000..=9900).contains(year))?);
            }
        }
        Some(())
    }
}

fn is_na(text: &str) -> bool {
    text.eq_ignore_ascii_case("na")
}

/// Whether `NA` is a category of `column`, or the index of an `NA` for which that is ambiguous.
/// There are two kinds of evidence: the column has another missing-value marker, and its other
/// values are abbreviations too.
fn infer_na_value(parser: CellParser, column: &RawColumn) -> std::result::Result<bool, usize> {
    let values = &column.dictionary.values;
    let texts = values.iter().map(|cell| parser.get_trimmed_text(cell));
    let Some(na_index) = texts.clone().position(|text| text.is_some_and(is_na)) else {
        return Ok(false);
    };
    let has_nulls = column.dictionary.count_codes()[0] > 0;
    let other_marker_count = texts
        .flatten()
        .chain(has_nulls.then_some(""))
        .filter(|text| is_missing_marker(text) && !is_na(text))
        .unique()
        .count();
    let has_words = parser
        .iter_texts(column)
        .any(|text| text.contains(char::is_alphabetic) && !is_boolean_word(text));
    // A column with several markers was not written by one convention.
    if !has_words || other_marker_count > 1 {
        return Ok(false);
    }
    let has_other_marker = other_marker_count == 1;
    let has_abbreviations = parser.iter_texts(column).all(|text| {
        ABBREVIATION_LENGTHS.contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_uppercase())
    });
    // A database or a data frame has NULL, and needs no marker.
    if has_abbreviations && (has_other_marker || !parser.is_csv) {
        Ok(true)
    } else if has_abbreviations || has_other_marker {
        Err(na_index)
    } else {
        Ok(false)
    }
}

/// Applies a column's coding to its parsed values.
pub struct CodingResolver<'t> {
    pub table: &'t RawTable,
    pub column: &'t RawColumn,
    pub parser: CellParser,
    pub given: GivenCoding,
    pub is_target: bool,
}

impl CodingResolver<'_> {
    pub fn apply_coding(&self, parsed: &mut ParsedColumn) -> Result<()> {
        if parsed.column_type.is_categorical() && self.has_na_value()? {
            parsed.coding.has_na_value = true;
            for (cell, raw_cell) in parsed.cells.iter_mut().zip(&self.column.dictionary.values) {
                if let Some(text) = self.parser.get_trimmed_text(raw_cell)
                    && is_na(text)
                {
                    *cell = Some(Cell::Text(text.into()));
                }
            }
        } else if parsed.column_type.is_date() {
            self.resolve_centuries(parsed)?;
        }
        Ok(())
    }

    /// Ambiguity is an error only in the target, where it decides which rows have a label. In
    /// another column a rule can test for the missing value.
    fn has_na_value(&self) -> Result<bool> {
        if let Some(has_na_value) = self.given.has_na_value {
            return Ok(has_na_value);
        }
        match infer_na_value(self.parser, self.column) {
            Err(index) if self.is_target => {
                let name = &self.column.name;
                let value = self.table.describe_value(self.column, index);
                let text = format!("{value} could be a class or a missing label");
                let hint =
                    format!("specify --column '{name}=na_value' or --column '{name}=na_missing'");
                Err(Diagnostic::error(text).with_hint(hint).into())
            }
            result => Ok(result.unwrap_or(false)),
        }
    }

    fn resolve_centuries(&self, parsed: &mut ParsedColumn) -> Result<()> {
        parsed.coding.first_year = self.given.first_year;
        for (index, cell) in parsed.cells.iter_mut().enumerate() {
            let Some(Cell::Number(date)) = cell else {
                continue;
            };
            let year = date.to_f64() as i64 / YEAR_SCALE;
            let resolved_year = match self.given.first_year.map(i64::from) {
                Some(first_year) => first_year + (year - first_year).rem_euclid(100),
                None if AMBIGUOUS_YEARS.contains(&year) => year - 100,
                None => year,
            };
            if resolved_year == year || !has_two_digit_year(&self.column.dictionary.values[index]) {
                continue;
            }
            if self.given.first_year.is_none() {
                return Err(self.report_ambiguous_year(index, year).into());
            }
            *date = add_years(*date, resolved_year - year);
        }
        Ok(())
    }

    fn report_ambiguous_year(&self, index: usize, year: i64) -> Diagnostic {
        let value = self.table.describe_value(self.column, index);
        Diagnostic::error(format!("{value} could be in {} or {year}", year - 100)).with_hint(
            format!(
                "specify the earliest year, as in --column '{}=years_from_1930'",
                self.column.name
            ),
        )
    }
}

/// `cell` must be a valid date.
pub fn has_two_digit_year(cell: &Cell) -> bool {
    let text = format_cell(cell, ColumnType::Number);
    let date = text.split(':').next().unwrap_or_default();
    let mut digit_runs = date.split(|character: char| !character.is_ascii_digit());
    digit_runs.all(|run| !matches!(run.len(), 4 | 8))
}

/// Rounds to the six digits of the time, so that the result equals the parsed date.
fn add_years(date: Number, year_count: i64) -> Number {
    let digits = (date.to_f64() * 1e6).round() + (year_count * YEAR_SCALE) as f64 * 1e6;
    Number::from_f64(digits / 1e6)
}
