//! Parses formatted numbers: with digit groups, a currency sign, a unit, accounting parentheses or
//! a comparison sign.

use crate::store::{
    CENSORING_OFFSET, CURRENCY_SIGNS, ColumnType, DIGIT_GROUP_SEPARATORS, Number, UNICODE_MINUS,
};

const MAX_UNIT_BYTES: usize = 6;
/// Hand-typed prices such as `2.5` and `3.10` nearly always include a larger fraction.
const MAX_MINOR_VERSION: u32 = 49;
/// The prefixes of a censored value, each with the value's distance from its bound.
const BOUND_PREFIXES: [(&str, f64); 6] = [
    ("<=", 0.0),
    (">=", 0.0),
    ("≤", 0.0),
    ("≥", 0.0),
    ("<", -CENSORING_OFFSET),
    (">", CENSORING_OFFSET),
];

/// Parses `1234.5`, `1,234.5`, `$12`, `12 %`, `12 kg`, `(12)` and `<12`. For
/// `ColumnType::CommaNumber`, the comma is the decimal separator and the point separates digit groups.
pub fn parse_number(text: &str, column_type: ColumnType) -> Option<Number> {
    if let Ok(integer) = text.parse() {
        return Some(Number::Int(integer));
    }
    for (prefix, offset) in BOUND_PREFIXES {
        if let Some(bound) = text.strip_prefix(prefix) {
            let bound = parse_exact_number(bound.trim_start(), column_type)?;
            return Some(Number::from_f64(bound.to_f64() + offset));
        }
    }
    parse_exact_number(text, column_type)
}

/// Whether `text` starts as `<5` does.
pub fn is_censored(text: &str) -> bool {
    BOUND_PREFIXES
        .iter()
        .any(|(prefix, _)| text.starts_with(prefix))
}

fn parse_exact_number(text: &str, column_type: ColumnType) -> Option<Number> {
    let has_decimal_comma = column_type == ColumnType::CommaNumber;
    let decimal_separator = if has_decimal_comma { ',' } else { '.' };
    let group_separator = if has_decimal_comma { '.' } else { ',' };
    if let Some(number) = Number::parse_decimal(text)
        && !text.contains(group_separator)
    {
        return Some(number);
    }
    let unit_length = find_unit_word(text).map_or(0, str::len);
    let signed = trim_symbols(&text[..text.len() - unit_length]);
    let negated = signed
        .strip_prefix(['-', UNICODE_MINUS])
        .or_else(|| signed.strip_prefix('(')?.strip_suffix(')'));
    let magnitude = trim_symbols(negated.unwrap_or(signed));
    let (integer_part, fraction) = magnitude
        .split_once(decimal_separator)
        .unwrap_or((magnitude, ""));
    let groups: Vec<&str> = integer_part
        .split(|c| c == group_separator || DIGIT_GROUP_SEPARATORS.contains(&c))
        .collect();
    if groups.len() > 1 && !is_grouped_by_thousands(&groups) {
        return None;
    }
    let sign = if negated.is_some() { "-" } else { "" };
    Number::parse_decimal(&format!("{sign}{}.{fraction}", groups.concat()))
}

fn trim_symbols(text: &str) -> &str {
    text.trim_matches(|c: char| CURRENCY_SIGNS.contains(&c) || c == '%' || c.is_whitespace())
}

fn is_grouped_by_thousands(groups: &[&str]) -> bool {
    (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3)
}

/// Whether `text` is digits that an `i64` would not preserve, because of a leading zero or overflow.
pub fn is_digit_code(text: &str) -> bool {
    let is_digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_digits && (text.len() > 1 && text.starts_with('0') || text.parse::<i64>().is_err())
}

/// Whether `texts` are versions, in which `3.10` follows `3.9`. A program that writes decimals pads
/// all of them with zeros or none. `is_named_version` makes that inconsistency sufficient.
pub fn are_versions<'t>(texts: impl Iterator<Item = &'t str>, is_named_version: bool) -> bool {
    let mut has_short_minor = false;
    let mut has_trailing_zero = false;
    for text in texts.filter(|text| text.contains(|c: char| c.is_ascii_digit())) {
        let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
        let (Ok(_), Ok(minor_number)) = (major.parse::<u32>(), minor.parse::<u32>()) else {
            return false;
        };
        if !is_named_version && (is_digit_code(minor) || minor_number > MAX_MINOR_VERSION) {
            return false;
        }
        has_short_minor |= minor.len() == 1 && text.contains('.');
        has_trailing_zero |= minor.len() > 1 && minor.ends_with('0');
    }
    has_short_minor && has_trailing_zero
}

/// The word, currency sign or percent sign with which the number `text` is written.
pub fn find_unit(text: &str) -> Option<&str> {
    if text.starts_with(|c: char| c.is_ascii_digit())
        && text.ends_with(|c: char| c.is_ascii_digit())
    {
        return None;
    }
    let mut signs = text.matches(|c: char| CURRENCY_SIGNS.contains(&c) || c == '%');
    find_unit_word(text).or_else(|| signs.next())
}

/// Whether `unit` is a word other than a currency code, so that it may also be ordinary text, as
/// in `1 year` and `2 years`.
pub fn is_plain_word(unit: &str) -> bool {
    let is_currency_code = unit.len() == 3 && unit.bytes().all(|byte| byte.is_ascii_uppercase());
    unit.starts_with(char::is_alphabetic) && !is_currency_code
}

/// The short alphabetic last word of `12 kg` or `5 EUR`.
fn find_unit_word(text: &str) -> Option<&str> {
    let (_, unit) = text.rsplit_once(char::is_whitespace)?;
    (unit.len() <= MAX_UNIT_BYTES && unit.chars().all(char::is_alphabetic)).then_some(unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_formatted_numbers() {
        let cases = [
            ("1,234.5", ColumnType::Number, Some(1234.5)),
            ("1.234,5", ColumnType::CommaNumber, Some(1234.5)),
            ("1'000'000", ColumnType::Number, Some(1e6)),
            ("($12.50)", ColumnType::Number, Some(-12.5)),
            ("−3 %", ColumnType::Number, Some(-3.0)),
            ("12 kg", ColumnType::Number, Some(12.0)),
            ("< 5", ColumnType::Number, Some(5.0 - CENSORING_OFFSET)),
            (">=0,5", ColumnType::CommaNumber, Some(0.5)),
            ("<<5", ColumnType::Number, None),
            ("1,23", ColumnType::Number, None),
            ("0,123", ColumnType::Number, None),
        ];
        for (text, column_type, expected) in cases {
            assert_eq!(
                parse_number(text, column_type).map(Number::to_f64),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn detects_digit_codes() {
        assert!(is_digit_code("007"));
        assert!(is_digit_code("99999999999999999999"));
        assert!(!is_digit_code("0"));
        assert!(!is_digit_code("700"));
    }
}
