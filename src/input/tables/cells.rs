//! Parses the raw values of a column as a given type.

use super::numbers::{find_unit, is_digit_code, is_plain_word, parse_number};
use super::raw_table::RawColumn;
use crate::logic::format_cell;
use crate::relational::MISSING_VALUE_MARKERS;
use crate::store::{
    Cell, ColumnCoding, ColumnType, Number, Timestamp, TimestampError, strip_zero_fraction,
};

const BOOLEAN_WORDS: [&str; 10] = ["true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"];

pub fn is_boolean_word(text: &str) -> bool {
    let text = strip_zero_fraction(text);
    BOOLEAN_WORDS
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
}

pub fn is_missing_marker(text: &str) -> bool {
    // The length test is a fast path: no marker is longer than 4 bytes.
    text.len() < 5
        && MISSING_VALUE_MARKERS
            .iter()
            .any(|marker| text.eq_ignore_ascii_case(marker))
}

/// Whether `text` may be a number or a date. A spreadsheet's `#DIV/0!` and MySQL's zero date
/// contain digits, but are missing values.
pub fn has_digit(text: &str) -> bool {
    text.contains(char::is_numeric) && text != "#DIV/0!" && !text.starts_with("0000-00-00")
}

/// One interpretation of a column's distinct values.
pub struct ParsedColumn {
    pub column_type: ColumnType,
    /// One for each raw value. `None` is a missing value.
    pub cells: Vec<Option<Cell>>,
    /// The index of the first value such as `2024-02-31`. It does not rule out the date format,
    /// or `31/02/23` would silently turn a day-first column into a year-first one.
    pub nonexistent_date_index: Option<usize>,
    pub coding: ColumnCoding,
    /// The indexes of two numbers that are not on one scale, such as `$5` and `¥500`.
    pub unit_conflict: Option<[usize; 2]>,
}

/// The index of the first raw value that is not valid for the requested type.
pub struct InvalidValueIndex(pub usize);

enum CellParseResult {
    Value(Cell),
    Missing,
    /// The end of the month of a date such as `2024-02-31`.
    NonexistentDate(Cell),
    Invalid,
}

/// Parses the cells of one table.
#[derive(Clone, Copy)]
pub struct CellParser {
    /// Only CSV cells may have formatted numbers and any whitespace around them. A database's
    /// cells must be parsed as SQL parses them.
    pub is_csv: bool,
}

impl CellParser {
    /// `None` if the cell is a number.
    pub fn get_trimmed_text(self, cell: &Cell) -> Option<&str> {
        let text = cell.as_text()?;
        Some(if self.is_csv {
            text.trim()
        } else {
            text.trim_matches(' ')
        })
    }

    /// The text values of `column` that are not missing, each with its index.
    pub fn enumerate_texts(self, column: &RawColumn) -> impl Iterator<Item = (usize, &str)> {
        let values = column.dictionary.values.iter().enumerate();
        values
            .filter_map(move |(index, cell)| Some((index, self.get_trimmed_text(cell)?)))
            .filter(|(_, text)| !is_missing_marker(text))
    }

    pub fn iter_texts(self, column: &RawColumn) -> impl Iterator<Item = &str> {
        self.enumerate_texts(column).map(|(_, text)| text)
    }

    pub fn contains_any(self, column: &RawColumn, characters: &[char]) -> bool {
        self.iter_texts(column)
            .any(|text| text.contains(characters))
    }

    pub fn parse_column(
        self,
        column: &RawColumn,
        column_type: ColumnType,
    ) -> Result<ParsedColumn, InvalidValueIndex> {
        let mut cells = Vec::with_capacity(column.dictionary.values.len());
        let mut nonexistent_date_index = None;
        for (index, raw_cell) in column.dictionary.values.iter().enumerate() {
            cells.push(match self.parse_cell(raw_cell, column_type) {
                CellParseResult::Value(cell) => Some(cell),
                CellParseResult::Missing => None,
                CellParseResult::NonexistentDate(cell) => {
                    nonexistent_date_index.get_or_insert(index);
                    Some(cell)
                }
                CellParseResult::Invalid => return Err(InvalidValueIndex(index)),
            });
        }
        let mut parsed = ParsedColumn {
            column_type,
            cells,
            nonexistent_date_index,
            coding: ColumnCoding::default(),
            unit_conflict: None,
        };
        if column_type.is_numeric() && self.is_csv {
            self.resolve_unit(column, &mut parsed)?;
        }
        Ok(parsed)
    }

    /// Sets the unit of `parsed`, and the first conflict with it. A sign may be omitted from some
    /// numbers, but a word may not.
    fn resolve_unit(
        self,
        column: &RawColumn,
        parsed: &mut ParsedColumn,
    ) -> Result<(), InvalidValueIndex> {
        let Some((unit_index, unit)) = self
            .enumerate_texts(column)
            .filter(|(index, _)| parsed.cells[*index].is_some())
            .find_map(|(index, text)| Some((index, find_unit(text)?)))
        else {
            return Ok(());
        };
        parsed.coding.unit = Some(unit.into());
        for (index, text) in self.enumerate_texts(column) {
            let Some(Cell::Number(number)) = parsed.cells[index] else {
                continue;
            };
            let is_conflict = match find_unit(text) {
                Some(other) if other == unit => false,
                Some(other) if is_plain_word(other) || is_plain_word(unit) => {
                    return Err(InvalidValueIndex(index));
                }
                Some(_) => true,
                None if unit.starts_with(char::is_alphabetic) => {
                    return Err(InvalidValueIndex(index.max(unit_index)));
                }
                None => unit == "%" && number.to_f64() != 0.0 && number.to_f64().abs() < 1.0,
            };
            if is_conflict {
                parsed.unit_conflict.get_or_insert([unit_index, index]);
            }
        }
        Ok(())
    }

    /// The fraction of the non-missing cells that have the format of `column_type`.
    pub fn compute_parsed_fraction(self, column: &RawColumn, column_type: ColumnType) -> f64 {
        let row_counts = column.dictionary.count_codes();
        let mut parsed_count = 0;
        let mut total_count = 0;
        for (cell, row_count) in column.dictionary.values.iter().zip(&row_counts[1..]) {
            if self.get_trimmed_text(cell).is_some_and(is_missing_marker) {
                continue;
            }
            total_count += row_count;
            if let CellParseResult::Value(_) | CellParseResult::NonexistentDate(_) =
                self.parse_cell(cell, column_type)
            {
                parsed_count += row_count;
            }
        }
        parsed_count as f64 / total_count as f64
    }

    #[inline]
    fn parse_cell(self, cell: &Cell, column_type: ColumnType) -> CellParseResult {
        let Cell::Number(number) = cell else {
            return self.parse_text(self.get_trimmed_text(cell).unwrap_or_default(), column_type);
        };
        if column_type.is_categorical() {
            CellParseResult::Value(Cell::Text(format_cell(cell, ColumnType::Number).into()))
        } else if column_type.is_date() {
            parse_date_cell(&number.normalize().to_string(), column_type)
        } else {
            CellParseResult::Value(Cell::Number(number.normalize()))
        }
    }

    #[inline]
    fn parse_text(self, text: &str, column_type: ColumnType) -> CellParseResult {
        let number = match column_type {
            _ if text.is_empty() => return CellParseResult::Missing,
            // Other markers, such as `NA`, may be keys.
            ColumnType::Key if text == r"\N" && self.is_csv => return CellParseResult::Missing,
            ColumnType::Key => return CellParseResult::Value(parse_key(text)),
            ColumnType::Text | ColumnType::Code if is_missing_marker(text) => {
                return CellParseResult::Missing;
            }
            ColumnType::Text | ColumnType::Code => {
                return CellParseResult::Value(Cell::Text(text.into()));
            }
            _ if !has_digit(text) => return CellParseResult::Missing,
            _ if column_type.is_date() => return parse_date_cell(text, column_type),
            _ if self.is_csv => parse_number(text, column_type),
            ColumnType::CommaNumber => Number::parse_decimal(&text.replace(',', ".")),
            _ => Number::parse_decimal(text),
        };
        number.map_or(CellParseResult::Invalid, |number| {
            CellParseResult::Value(Cell::Number(number))
        })
    }
}

fn parse_key(text: &str) -> Cell {
    // pandas writes the key 12 as 12.0 if its column has missing values.
    let digits = strip_zero_fraction(text);
    match digits.parse() {
        Ok(integer) if !is_digit_code(digits) && !digits.starts_with('+') => {
            Cell::Number(Number::Int(integer))
        }
        _ => Cell::Text(text.into()),
    }
}

fn parse_date_cell(text: &str, column_type: ColumnType) -> CellParseResult {
    match Timestamp::parse(text, column_type) {
        Ok(timestamp) => CellParseResult::Value(Cell::Number(timestamp.to_number())),
        Err(TimestampError::NonexistentDay { end_of_month }) => {
            CellParseResult::NonexistentDate(Cell::Number(end_of_month.to_number()))
        }
        Err(TimestampError::Malformed) => CellParseResult::Invalid,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_digits_that_an_integer_would_lose() {
        assert_eq!(parse_key("12.0"), Cell::Number(Number::Int(12)));
        for text in ["007", "+44", "A12"] {
            assert_eq!(parse_key(text), Cell::Text(text.into()));
        }
    }
}
