//! Infers the type of each column, and chooses between the formats of numbers and of dates.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::cells::{CellParser, InvalidValueIndex, ParsedColumn, has_digit, is_missing_marker};
use super::codings::{CodingResolver, GivenCoding, has_two_digit_year};
use super::names::{is_date_name, is_key_name};
use super::numbers::{are_versions, is_censored, is_digit_code, parse_number};
use super::raw_table::{RawColumn, RawTable, SourceFormat};
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::format_cell;
use crate::store::{Cell, Column, ColumnType, Timestamp, TimestampError, normalize_category};

/// A column is numeric, or has dates, if this fraction of its non-missing cells parses and the
/// others have no digit.
const MIN_PARSED_FRACTION: f64 = 0.5;
/// If this fraction of a text column parses as numbers or dates, the rest are probably typos.
const MIXED_TYPE_WARNING_FRACTION: f64 = 0.95;
/// With this many distinct values a column is no use as text, so `MIN_PARSED_FRACTION` is enough.
const MANY_DISTINCT_VALUES: usize = 20;
/// The fraction is computed only if one of this many first values parses.
const MIXED_TYPE_SAMPLE_SIZE: usize = 20;
/// Unless its name or its database says so, a column has dates only if all are in 1900 to 2099.
const PLAUSIBLE_DATES: Range<f64> = 19e6..21e6;
/// Values up to this length may be codes in which case is significant, such as `Aa` and `AA`.
const MAX_CODE_CHARACTERS: usize = 2;

const NUMBER_FORMATS: [ColumnType; 2] = [ColumnType::Number, ColumnType::CommaNumber];
const DATE_FORMATS: [ColumnType; 4] = [
    ColumnType::Date,
    ColumnType::DateDmy,
    ColumnType::DateMdy,
    ColumnType::DateYmd,
];

/// Converts the raw columns of one table to typed columns.
#[derive(Clone)]
pub struct TypeInferrer<'t> {
    table: &'t RawTable,
    parser: CellParser,
    /// The formats that are the only valid one for some column. They disambiguate the others.
    unambiguous_formats: Arc<OnceLock<Vec<ColumnType>>>,
    given_coding: GivenCoding,
    is_target: bool,
}

impl<'t> TypeInferrer<'t> {
    pub fn new(table: &'t RawTable) -> TypeInferrer<'t> {
        TypeInferrer {
            table,
            parser: CellParser {
                is_csv: table.is_csv(),
            },
            unambiguous_formats: Arc::default(),
            given_coding: GivenCoding::default(),
            is_target: false,
        }
    }

    /// A copy for one column of the table.
    pub fn with_coding(&self, given_coding: GivenCoding, is_target: bool) -> TypeInferrer<'t> {
        TypeInferrer {
            given_coding,
            is_target,
            ..self.clone()
        }
    }

    /// Converts a column whose type is not given.
    pub fn infer_column(
        &self,
        column: &RawColumn,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Column> {
        if column.declared_type == Some(ColumnType::Key) {
            return self.convert_column(column, ColumnType::Key);
        }
        let mut candidates = self.find_date_candidates(column);
        let nonexistent_date_index = candidates
            .first()
            .filter(|parsed| parsed.nonexistent_date_index.is_some())
            .filter(|parsed| self.is_mostly_parsed(column, parsed.column_type))
            .and_then(|parsed| parsed.nonexistent_date_index);
        if let Some(index) = nonexistent_date_index {
            return Err(self
                .report_invalid_value(column, index, ColumnType::Date)
                .into());
        }
        if candidates.is_empty() && !self.has_digit_codes(column) && !self.has_bands(column) {
            candidates = self.find_candidates(column, &NUMBER_FORMATS);
        }
        let is_ordered = candidates
            .first()
            .is_some_and(|parsed| self.is_mostly_parsed(column, parsed.column_type));
        if !is_ordered {
            warnings.extend(self.check_mixed_types(column)?);
            return self.convert_column(column, self.choose_categorical_type(column));
        }
        let is_named_version = column.name.to_lowercase().contains("version");
        if are_versions(self.parser.iter_texts(column), is_named_version) {
            let name = format!("{}.{}", self.table.name, column.name);
            let text = format!("{name} seems to hold versions such as 1.10, and is read as text");
            let hint = format!("if they are decimals, pass --column '{name}=number'");
            warnings.push(Diagnostic::note(text).with_hint(hint));
            return self.convert_column(column, ColumnType::Text);
        }
        if let Some((index, word)) = self.find_first_word(column) {
            let location = self.table.format_location(column, index);
            let text = format!("{location}: `{word}` has no digit, and counts as missing");
            warnings.push(Diagnostic::warning(text));
        }
        self.build_column(column, candidates, None)
    }

    /// Converts a column whose type a flag or a theory gives. Its numbers or dates may be in
    /// another format than `column_type`.
    pub fn convert_column(&self, column: &RawColumn, column_type: ColumnType) -> Result<Column> {
        let formats: &[ColumnType] = match column_type {
            ColumnType::Number | ColumnType::CommaNumber => &NUMBER_FORMATS,
            ColumnType::DateYmd => &[ColumnType::Date, ColumnType::DateYmd],
            _ if column_type.is_date() => &DATE_FORMATS,
            _ => &[column_type],
        };
        let mut candidates = self.find_candidates(column, formats);
        if candidates.is_empty() && column_type.is_date() {
            candidates = self.find_candidates(column, &DATE_FORMATS);
        }
        if let Some(index) = self.find_invalid_value(column, column_type, &candidates) {
            let text = self.describe_invalid_value(column, index, column_type);
            return Err(Diagnostic::error(text).into());
        }
        // A theory that was learned from `12.5` does not determine what `1,250` means in a file
        // whose other columns have decimal commas.
        let is_overruled = column_type == ColumnType::Number
            && candidates.len() > 1
            && self
                .get_unambiguous_formats()
                .contains(&ColumnType::CommaNumber)
            && !self.get_unambiguous_formats().contains(&ColumnType::Number);
        self.build_column(column, candidates, (!is_overruled).then_some(column_type))
    }

    /// `Code` if the values are short and some differ only in case; otherwise `Text`, in which
    /// `Yes` and `yes` are one value.
    pub fn choose_categorical_type(&self, column: &RawColumn) -> ColumnType {
        let texts = self.parser.iter_texts(column);
        let codes = texts.map(|text| {
            let is_short = text.chars().nth(MAX_CODE_CHARACTERS).is_none();
            is_short.then(|| normalize_category(text, ColumnType::Code))
        });
        let codes: Vec<String> = codes.collect::<Option<_>>().unwrap_or_default();
        let mut folded_codes = codes
            .iter()
            .unique()
            .map(|code| normalize_category(code, ColumnType::Text));
        if !folded_codes.all_unique() {
            ColumnType::Code
        } else {
            ColumnType::Text
        }
    }

    /// The distinct interpretations of `column` in those of `formats` that parse all its values.
    fn find_candidates(&self, column: &RawColumn, formats: &[ColumnType]) -> Vec<ParsedColumn> {
        let mut candidates: Vec<ParsedColumn> = Vec::new();
        for &format in formats {
            let is_redundant = match format {
                ColumnType::CommaNumber => !self.parser.contains_any(column, &[',', '.']),
                ColumnType::DateYmd if !candidates.is_empty() => {
                    candidates[0].column_type == ColumnType::Date
                        || !self.iter_values_with_digits(column).all(has_two_digit_year)
                }
                _ => candidates
                    .first()
                    .is_some_and(|first| first.column_type == ColumnType::Date),
            };
            if !is_redundant
                && let Ok(parsed) = self.parser.parse_column(column, format)
                && candidates.iter().all(|other| other.cells != parsed.cells)
                // Many dates such as 15/01/23 are valid year-first too. That order is considered
                // only if it spreads them over fewer years than the others do.
                && (format != ColumnType::DateYmd
                    || candidates.iter().all(|other| {
                        parsed.nonexistent_date_index.is_none()
                            && compute_year_span(&parsed) < compute_year_span(other)
                    }))
            {
                candidates.push(parsed);
            }
        }
        candidates
    }

    /// Integers of six or eight digits often parse as dates by chance, so more evidence is needed.
    fn find_date_candidates(&self, column: &RawColumn) -> Vec<ParsedColumn> {
        let mut candidates = self.find_candidates(column, &DATE_FORMATS);
        let is_named_date =
            column.declared_type == Some(ColumnType::Date) || is_date_name(&column.name);
        candidates.retain(|parsed| is_named_date || self.are_plausible_dates(column, parsed));
        candidates
    }

    fn are_plausible_dates(&self, column: &RawColumn, parsed: &ParsedColumn) -> bool {
        let are_six_digits = self
            .iter_values_with_digits(column)
            .all(|cell| format_cell(cell, ColumnType::Number).trim().len() == 6);
        let mut dates = parsed.cells.iter().flatten().filter_map(Cell::as_number);
        !are_six_digits
            && dates.all(|date| PLAUSIBLE_DATES.contains(&date.to_f64()))
            && !is_key_name(&column.name)
    }

    fn iter_values_with_digits<'c>(&self, column: &'c RawColumn) -> impl Iterator<Item = &'c Cell> {
        let values = column.dictionary.values.iter();
        values.filter(|cell| self.parser.get_trimmed_text(cell).is_none_or(has_digit))
    }

    /// The first non-missing text value without a digit, and its index.
    fn find_first_word<'c>(&self, column: &'c RawColumn) -> Option<(usize, &'c str)> {
        self.parser
            .enumerate_texts(column)
            .find(|(_, text)| !has_digit(text))
    }

    /// `format` must be that of a candidate, so that every value with a digit parses.
    fn is_mostly_parsed(&self, column: &RawColumn, format: ColumnType) -> bool {
        self.iter_values_with_digits(column).next().is_some()
            && (self.find_first_word(column).is_none()
                || self.parser.compute_parsed_fraction(column, format) >= MIN_PARSED_FRACTION)
    }

    /// Whether the digits are codes rather than numbers: they have leading zeros, or are declared
    /// as text in a table that also declares numeric columns.
    fn has_digit_codes(&self, column: &RawColumn) -> bool {
        if self.parser.iter_texts(column).any(is_digit_code) {
            return true;
        }
        let mut siblings = self.table.columns.iter();
        column.declared_type == Some(ColumnType::Text)
            && siblings.any(|other| other.declared_type == Some(ColumnType::Number))
            && column.dictionary.values.iter().all(|cell| {
                cell.as_text().is_some_and(|text| {
                    text.parse::<u64>().is_ok() || !has_digit(text) && !is_missing_marker(text)
                })
            })
    }

    /// Whether most distinct values are like `<30`, and so name classes rather than measurements.
    fn has_bands(&self, column: &RawColumn) -> bool {
        let texts = self.parser.iter_texts(column);
        let censored_count = texts.filter(|text| is_censored(text)).count();
        censored_count > 0 && 2 * censored_count >= self.iter_values_with_digits(column).count()
    }

    /// The index of a value that prevents reading the column as `column_type`.
    fn find_invalid_value(
        &self,
        column: &RawColumn,
        column_type: ColumnType,
        candidates: &[ParsedColumn],
    ) -> Option<usize> {
        let Some(parsed) = candidates.first() else {
            let InvalidValueIndex(index) = self.parser.parse_column(column, column_type).err()?;
            return Some(index);
        };
        // Words count as missing numbers or dates, but a column of only words has the wrong type.
        let has_only_words = parsed.cells.iter().all(Option::is_none)
            && self.parser.compute_parsed_fraction(column, column_type) == 0.0
            && self
                .parser
                .iter_texts(column)
                .any(|text| text.contains(char::is_alphabetic));
        if has_only_words {
            return self
                .parser
                .enumerate_texts(column)
                .next()
                .map(|(index, _)| index);
        }
        parsed.nonexistent_date_index
    }

    fn get_unambiguous_formats(&self) -> &[ColumnType] {
        self.unambiguous_formats.get_or_init(|| {
            let mut formats = Vec::new();
            for column in &self.table.columns {
                if self.parser.contains_any(column, &[',', '.', '/', '-']) {
                    formats.extend(self.find_only_format(column, &NUMBER_FORMATS));
                    formats.extend(self.find_only_format(column, &DATE_FORMATS));
                }
            }
            formats.into_iter().unique().collect()
        })
    }

    /// The only one of `formats` that parses `column`. `DateYmd` counts only against others.
    fn find_only_format(&self, column: &RawColumn, formats: &[ColumnType]) -> Option<ColumnType> {
        if find_format(&self.find_candidates(column, formats), ColumnType::DateYmd).is_some() {
            return None;
        }
        let valid_formats = formats.iter().copied().filter(|&format| {
            format != ColumnType::DateYmd && self.parser.parse_column(column, format).is_ok()
        });
        valid_formats.exactly_one().ok()
    }

    /// Chooses by `preferred_format`, then by the table's other columns, then by convention.
    fn choose_candidate(
        &self,
        column: &RawColumn,
        candidates: &[ParsedColumn],
        preferred_format: Option<ColumnType>,
    ) -> Option<usize> {
        if candidates.len() == 1 {
            return Some(0);
        }
        if let Some(format) = preferred_format
            && let Some(index) = find_format(candidates, format)
        {
            return Some(index);
        }
        let formats = self.get_unambiguous_formats().iter();
        if let Ok(index) = formats
            .filter_map(|&format| find_format(candidates, format))
            .exactly_one()
        {
            return Some(index);
        }
        let is_comma_delimited = matches!(
            self.table.format,
            SourceFormat::Csv {
                delimiter: b',',
                ..
            }
        );
        if candidates[0].column_type.is_date() {
            // Dates with points, such as 01.02.2003, are day-first by convention.
            if self.parser.contains_any(column, &['.']) {
                return find_format(candidates, ColumnType::DateDmy);
            }
        } else if is_comma_delimited || !self.parser.contains_any(column, &[',']) {
            return find_format(candidates, ColumnType::Number);
        }
        None
    }

    fn build_column(
        &self,
        column: &RawColumn,
        mut candidates: Vec<ParsedColumn>,
        preferred_format: Option<ColumnType>,
    ) -> Result<Column> {
        let Some(index) = self.choose_candidate(column, &candidates, preferred_format) else {
            return Err(self.report_ambiguity(column, &candidates).into());
        };
        let mut parsed = candidates.swap_remove(index);
        if let Some(indexes) = parsed.unit_conflict {
            return Err(self.report_unit_conflict(column, indexes).into());
        }
        let resolver = CodingResolver {
            table: self.table,
            column,
            parser: self.parser,
            given: self.given_coding,
            is_target: self.is_target,
        };
        resolver.apply_coding(&mut parsed)?;
        let raw_values = &column.dictionary.values;
        // `Date` tells the SQL backend that it can parse the column, which requires ISO 8601.
        if parsed.column_type == ColumnType::Date && !raw_values.iter().all(is_iso_date_or_missing)
        {
            parsed.column_type = ColumnType::DateYmd;
        }
        let name = column.name.clone();
        let dictionary = &column.dictionary;
        let mut typed = dictionary.to_typed_column(name, parsed.column_type, parsed.cells);
        typed.coding = parsed.coding;
        Ok(typed)
    }

    fn report_unit_conflict(&self, column: &RawColumn, [first, second]: [usize; 2]) -> Diagnostic {
        let value = self.table.describe_value(column, second);
        let other = format_cell(&column.dictionary.values[first], ColumnType::Text);
        Diagnostic::error(format!("{value} and `{other}` have different units")).with_hint(format!(
            "convert the column to one unit, or pass --ignore '{0}' or --column '{0}=text'",
            column.name
        ))
    }

    fn report_ambiguity(&self, column: &RawColumn, candidates: &[ParsedColumn]) -> Diagnostic {
        let mut pairs = candidates[0].cells.iter().zip(&candidates[1].cells);
        let index = pairs.position(|(a, b)| a != b).unwrap_or(0);
        let interpretations = candidates[..2]
            .iter()
            .filter_map(|parsed| {
                Some(format_cell(
                    parsed.cells[index].as_ref()?,
                    parsed.column_type,
                ))
            })
            .join(" or ");
        let flags = candidates
            .iter()
            .map(|parsed| format!("--column '{}={}'", column.name, parsed.column_type.name()))
            .join(" or ");
        let value = self.table.describe_value(column, index);
        Diagnostic::error(format!("{value} could be {interpretations}"))
            .with_hint(format!("specify the format with {flags}"))
    }

    /// A warning if some cells prevent a column from being read as numbers or dates. It is an error
    /// if they are certainly measurements, and not codes that are mostly digits.
    fn check_mixed_types(&self, column: &RawColumn) -> Result<Option<Diagnostic>> {
        let Some(format) = self.find_majority_format(column) else {
            return Ok(None);
        };
        let Err(InvalidValueIndex(index)) = self.parser.parse_column(column, format) else {
            return Ok(None);
        };
        let text = self
            .parser
            .get_trimmed_text(&column.dictionary.values[index]);
        if format.is_numeric() && text.is_some_and(is_censored)
            || self.has_measurements(column, format)
        {
            return Err(self.report_invalid_value(column, index, format).into());
        }
        let problem = self.describe_invalid_value(column, index, format);
        let warning =
            Diagnostic::warning(format!("{problem}, so the whole column is read as text"));
        Ok(Some(
            warning.with_hint("correct the cell, or leave it empty"),
        ))
    }

    /// Whether nearly all cells are dates or numbers, with many distinct dates or fractions.
    fn has_measurements(&self, column: &RawColumn, format: ColumnType) -> bool {
        let values = column.dictionary.values.iter();
        let measurements = values.filter(|cell| {
            format.is_date() || format_cell(cell, ColumnType::Number).contains(['.', ','])
        });
        measurements.count() >= MANY_DISTINCT_VALUES
            && self.parser.compute_parsed_fraction(column, format) >= MIXED_TYPE_WARNING_FRACTION
            && !self.has_digit_codes(column)
    }

    fn find_majority_format(&self, column: &RawColumn) -> Option<ColumnType> {
        let values = &column.dictionary.values;
        let mut sample = values.iter().take(MIXED_TYPE_SAMPLE_SIZE);
        if !sample.any(|cell| {
            self.parser
                .get_trimmed_text(cell)
                .is_none_or(is_number_or_date)
        }) {
            return None;
        }
        let min_fraction = if values.len() >= MANY_DISTINCT_VALUES && !self.has_digit_codes(column)
        {
            MIN_PARSED_FRACTION
        } else {
            MIXED_TYPE_WARNING_FRACTION
        };
        // `min_by` with the reverse order resolves a tie to the first format.
        let (format, _) = NUMBER_FORMATS
            .into_iter()
            .chain(DATE_FORMATS)
            .map(|format| (format, self.parser.compute_parsed_fraction(column, format)))
            .filter(|&(_, fraction)| fraction >= min_fraction)
            .min_by(|a, b| b.1.total_cmp(&a.1))?;
        Some(format)
    }

    fn report_invalid_value(
        &self,
        column: &RawColumn,
        index: usize,
        expected_type: ColumnType,
    ) -> Diagnostic {
        let hint = format!("correct the cell, or pass --column '{}=text'", column.name);
        Diagnostic::error(self.describe_invalid_value(column, index, expected_type)).with_hint(hint)
    }

    fn describe_invalid_value(
        &self,
        column: &RawColumn,
        index: usize,
        expected_type: ColumnType,
    ) -> String {
        let expected = if expected_type.is_date() {
            "date"
        } else {
            "number"
        };
        format!(
            "{} is not a {expected}",
            self.table.describe_value(column, index)
        )
    }
}

fn find_format(candidates: &[ParsedColumn], format: ColumnType) -> Option<usize> {
    candidates
        .iter()
        .position(|parsed| parsed.column_type == format)
}

fn compute_year_span(parsed: &ParsedColumn) -> i64 {
    let dates = parsed.cells.iter().flatten().filter_map(Cell::as_number);
    let years = dates.map(|date| date.to_f64() as i64 / 10_000);
    years
        .minmax()
        .into_option()
        .map_or(0, |(min, max)| max - min)
}

fn is_number_or_date(text: &str) -> bool {
    NUMBER_FORMATS
        .into_iter()
        .any(|format| parse_number(text, format).is_some())
        || [ColumnType::DateDmy, ColumnType::DateMdy]
            .into_iter()
            .any(|format| Timestamp::parse(text, format) != Err(TimestampError::Malformed))
}

fn is_iso_date_or_missing(cell: &Cell) -> bool {
    let text = format_cell(cell, ColumnType::Number);
    let pattern = text
        .trim()
        .replace(|c: char| c.is_ascii_digit(), "0")
        .replace('T', " ");
    let has_am_or_pm = pattern.ends_with(['m', 'M']);
    !has_digit(&text)
        || pattern == "00000000"
        || pattern == "0000-00-00"
        || pattern.starts_with("0000-00-00 00:00") && !has_am_or_pm
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::DictionaryColumn;

    /// A CSV table with one column, `value`, and its header on line 1.
    fn create_table(texts: &[&str]) -> RawTable {
        let mut dictionary = DictionaryColumn::default();
        for text in texts {
            dictionary.push_text(text);
        }
        RawTable {
            source_name: "t.csv".into(),
            format: SourceFormat::Csv {
                delimiter: b',',
                line_numbers: (2..).take(texts.len()).collect(),
            },
            columns: vec![RawColumn {
                name: "value".into(),
                dictionary,
                declared_type: None,
            }],
            ..RawTable::default()
        }
    }

    fn infer_type(texts: &[&str], warnings: &mut Vec<Diagnostic>) -> Result<ColumnType> {
        let table = create_table(texts);
        Ok(TypeInferrer::new(&table)
            .infer_column(&table.columns[0], warnings)?
            .column_type)
    }

    #[test]
    fn infers_each_type() {
        let cases = [
            (["1.5", "2"], ColumnType::Number),
            (["1,5", "2"], ColumnType::CommaNumber),
            (["007", "12"], ColumnType::Text),
            (["<30", ">30"], ColumnType::Text),
            (["1.50", "2.25"], ColumnType::Number),
            (["é", "É"], ColumnType::Code),
            (["Aa", "AA"], ColumnType::Code),
            (["2024-02-29", "NA"], ColumnType::Date),
            (["2024/02/29", "2024/03/01"], ColumnType::DateYmd),
            (["01.02.2024", "03.04.2024"], ColumnType::DateDmy),
            (["01/02/2024", "01/13/2024"], ColumnType::DateMdy),
        ];
        for (texts, expected) in cases {
            let mut warnings = Vec::new();
            assert_eq!(infer_type(&texts, &mut warnings).unwrap(), expected);
            assert!(warnings.is_empty());
        }
    }

    #[test]
    fn ambiguous_date_order_is_an_error() {
        let error = infer_type(&["01/02/2024"], &mut Vec::new()).unwrap_err();
        let text = error.into_first_diagnostic().text;
        assert!(text.ends_with("could be 2024-02-01 or 2024-01-02"));
    }

    #[test]
    fn nonexistent_date_is_reported_with_its_location() {
        let cases = [
            ["2024-01-31", "2024-02-31"],
            ["20240131", "20240231"],
            // Both values are valid as year-first dates.
            ["15/01/23", "31/02/23"],
        ];
        for texts in cases {
            let expected = format!(
                "t.csv, line 3, column `value`: `{}` is not a date",
                texts[1]
            );
            let error = infer_type(&texts, &mut Vec::new()).unwrap_err();
            assert_eq!(error.into_first_diagnostic().text, expected);

            let table = create_table(&texts);
            let result =
                TypeInferrer::new(&table).convert_column(&table.columns[0], ColumnType::Date);
            assert_eq!(result.unwrap_err().into_first_diagnostic().text, expected);
        }
    }
}
