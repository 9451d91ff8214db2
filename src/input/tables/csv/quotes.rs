//! Finds unescaped double quotes. The parser accepts any quoting, so it would merge the records between
//! two of them into one cell.

use itertools::Itertools;

use super::layout::is_numeric_text;
use crate::input::tables::cells::is_missing_marker;

/// A quote that opens a field, and has no valid closing quote.
#[derive(Debug, PartialEq)]
pub struct UnescapedQuote {
    pub offset: usize,
    /// The offset of the next quote that is not doubled. Text follows it in the same field.
    pub closing_offset: Option<usize>,
}

/// The first unescaped quote in the text of one record. A quote inside an unquoted field, as in
/// `6" nail`, is an ordinary character.
pub fn find_unescaped_quote(record_text: &str, delimiter: u8) -> Option<UnescapedQuote> {
    let bytes = record_text.as_bytes();
    let mut quote_offsets = bytes.iter().positions(|&byte| byte == b'"');
    while let Some(offset) = quote_offsets.next() {
        if offset > 0 && bytes[offset - 1] != delimiter {
            continue;
        }
        let mut closing_offset = quote_offsets.next();
        while closing_offset.is_some_and(|index| bytes.get(index + 1) == Some(&b'"')) {
            closing_offset = quote_offsets.nth(1);
        }
        let ends_field = closing_offset.is_some_and(|index| {
            let following = bytes[index + 1..].iter();
            following
                .take_while(|&&byte| byte != delimiter)
                .all(u8::is_ascii_whitespace)
        });
        if !ends_field {
            return Some(UnescapedQuote {
                offset,
                closing_offset,
            });
        }
    }
    None
}

/// Whether each of `lines` would be a record if quotes were ordinary characters: it has `width`
/// fields, and a number or a missing value at each of `numeric_columns`.
pub fn are_complete_records(
    lines: &[&str],
    delimiter: u8,
    width: usize,
    numeric_columns: &[usize],
) -> bool {
    lines.iter().all(|line| {
        let fields = line.split(char::from(delimiter)).collect_vec();
        fields.len() == width
            && numeric_columns.iter().all(|&index| {
                is_numeric_text(fields[index]) || is_missing_marker(fields[index].trim())
            })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accepts_valid_quoting() {
        for text in [
            r#""a,b","""c""",d"#,
            r#"6" nail,"""#,
            "\"a\nb\" ,\"\"\"\"\r\n",
        ] {
            assert_eq!(find_unescaped_quote(text, b','), None, "{text}");
        }
    }

    #[test]
    fn locates_both_quotes() {
        for (text, closing_offset) in [("1,\"a\n2,\"b", Some(7)), ("1,\"a\"\"", None)] {
            let expected = UnescapedQuote {
                offset: 2,
                closing_offset,
            };
            assert_eq!(find_unescaped_quote(text, b','), Some(expected));
        }
    }
}
