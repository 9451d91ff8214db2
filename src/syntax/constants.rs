//! Converts the text of a number or of a quoted lexeme to its value.
//!
//! Each function relies on the text matching the regular expression of its [`Lexeme`].

use std::ops::Range;

use super::error::SyntaxError;
use super::lexeme::{Lexeme, Scanner};
use crate::store::{Name, Number};

/// The value of the scanner's current `lexeme`, which is an integer, a float or a character code.
pub fn parse_number(
    scanner: &Scanner,
    lexeme: Lexeme,
    is_negative: bool,
) -> Result<Number, SyntaxError> {
    let text = scanner.slice();
    let number = match lexeme {
        Lexeme::Float => parse_float(text, is_negative),
        Lexeme::Character => {
            // Without its `0` and with a closing quote, `0'a` is a quoted atom.
            let unquoted = unquote_text(&format!("{}'", &text[1..]), scanner.span())?;
            let character = unquoted.chars().next();
            character.and_then(|character| apply_sign(character.into(), is_negative))
        }
        _ => parse_magnitude(text).and_then(|magnitude| apply_sign(magnitude, is_negative)),
    };
    number.ok_or_else(|| {
        SyntaxError::new(
            "this number is too large",
            "numbers have 64 bits; quote it to make it an atom",
            scanner.span(),
        )
    })
}

/// `None` on overflow.
fn parse_float(text: &str, is_negative: bool) -> Option<Number> {
    let magnitude: f64 = text.parse().ok()?;
    let float = if is_negative { -magnitude } else { magnitude };
    float.is_finite().then_some(Number::Float(float))
}

/// `None` on overflow.
fn parse_magnitude(text: &str) -> Option<u64> {
    let magnitude = match text.split_at_checked(2) {
        Some(("0x", digits)) => u64::from_str_radix(digits, 16),
        Some(("0o", digits)) => u64::from_str_radix(digits, 8),
        Some(("0b", digits)) => u64::from_str_radix(digits, 2),
        _ => text.parse().or_else(|_| text.replace('_', "").parse()),
    };
    magnitude.ok()
}

/// `None` on overflow.
fn apply_sign(magnitude: u64, is_negative: bool) -> Option<Number> {
    let magnitude = i128::from(magnitude);
    let int = if is_negative { -magnitude } else { magnitude };
    i64::try_from(int).ok().map(Number::Int)
}

/// Removes the quotes around `quoted` and decodes its escape sequences. An error refers to `range`.
pub fn unquote_text(quoted: &str, range: Range<usize>) -> Result<Name, SyntaxError> {
    let quote = char::from(quoted.as_bytes()[0]);
    let mut remainder = &quoted[1..quoted.len() - 1];
    let mut text = String::with_capacity(remainder.len());
    while let Some((prefix, sequence)) = remainder.split_once([quote, '\\']) {
        text.push_str(prefix);
        let Some(suffix) = decode_escape(sequence, &mut text) else {
            let hint = "write a backslash as `\\\\`";
            return Err(SyntaxError::new("unknown escape sequence", hint, range));
        };
        remainder = suffix;
    }
    text.push_str(remainder);
    Ok(text.into())
}

/// Decodes the start of `sequence`, which follows a backslash or the first of two quotes, and
/// appends it to `output`. Returns the remaining text, or `None` if the sequence is invalid.
fn decode_escape<'s>(sequence: &'s str, output: &mut String) -> Option<&'s str> {
    let mut characters = sequence.chars();
    let first = characters.next()?;
    let remainder = characters.as_str();
    let character = match first {
        // A line continuation denotes no character.
        '\n' => return Some(remainder),
        '\r' => return remainder.strip_prefix('\n'),
        'x' | '0'..='7' | 'u' | 'U' => return decode_numeric_escape(sequence, output),
        '\\' | '\'' | '"' | '`' => first,
        'a' => '\x07',
        'b' => '\x08',
        'e' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        's' => ' ',
        't' => '\t',
        'v' => '\x0b',
        _ => return None,
    };
    output.push(character);
    Some(remainder)
}

/// As [`decode_escape`], for `x41\`, `101\`, `u0041` and `U00000041`.
fn decode_numeric_escape<'s>(sequence: &'s str, output: &mut String) -> Option<&'s str> {
    let is_octal = sequence.starts_with(|character: char| character.is_ascii_digit());
    let radix = if is_octal { 8 } else { 16 };
    let (digits, remainder) = match sequence.split_at(1) {
        ("x", text) => text.split_once('\\')?,
        ("u", text) => text.split_at_checked(4)?,
        ("U", text) => text.split_at_checked(8)?,
        _ => sequence.split_once('\\')?,
    };
    let code_point = u32::from_str_radix(digits, radix).ok()?;
    output.push(char::from_u32(code_point)?);
    Some(remainder)
}

#[cfg(test)]
mod tests {
    use logos::Logos;

    use super::*;

    fn scan_number(text: &str, is_negative: bool) -> Result<Number, SyntaxError> {
        let mut scanner = Lexeme::lexer(text);
        let lexeme = scanner.next().unwrap().unwrap();
        parse_number(&scanner, lexeme, is_negative)
    }

    #[test]
    fn integers_are_parsed_in_every_notation() {
        for text in ["97", "9_7", "0x61", "0o141", "0b1100001", "0'a"] {
            assert_eq!(scan_number(text, true), Ok(Number::Int(-97)), "{text}");
        }
    }

    #[test]
    fn overflow_is_an_error() {
        let magnitude = "9223372036854775808";
        assert_eq!(scan_number(magnitude, true), Ok(Number::Int(i64::MIN)));
        assert!(scan_number(magnitude, false).is_err());
        assert!(scan_number("1e999", false).is_err());
    }

    #[test]
    fn escape_sequences_are_decoded() {
        let cases = [
            (r"'it''s\s\t\\'", "it's \t\\"),
            (r"'\x41\\101\\u0041\U00000041'", "AAAA"),
            ("\"a\\\nb\\\r\nc\"", "abc"),
        ];
        for (quoted, expected) in cases {
            assert_eq!(unquote_text(quoted, 0..0).unwrap(), expected);
        }
    }

    #[test]
    fn invalid_escape_sequences_are_errors() {
        for quoted in [r"'\q'", r"'\u41'", r"'\x41'", r"'\ud800'"] {
            assert!(unquote_text(quoted, 0..0).is_err(), "{quoted}");
        }
    }
}
