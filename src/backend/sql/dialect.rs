//! SQL fragments that differ between SQLite, PostgreSQL and Trino.

use itertools::Itertools;

use super::drivers::Dialect;
use crate::relational::MISSING_VALUE_MARKERS;

/// Guards PostgreSQL's cast to `DOUBLE PRECISION`, which fails on other text and on overflow.
const POSTGRES_NUMBER_PATTERN: &str = "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,2})?$";

impl Dialect {
    /// A string constant. A NUL character would terminate the statement, so a function call
    /// produces it. PostgreSQL cannot store one, so there the constant is NULL and equals nothing.
    pub fn quote_string(self, text: &str) -> String {
        let literal = format!("'{}'", text.replace('\'', "''"));
        match self {
            // This form is independent of the session's `standard_conforming_strings`.
            Dialect::Postgres if text.contains('\\') && !text.contains('\0') => {
                format!("E{}", literal.replace('\\', r"\\"))
            }
            _ if !text.contains('\0') => literal,
            Dialect::Sqlite => format!("({})", literal.replace('\0', "' || char(0) || '")),
            Dialect::Postgres => "NULL".into(),
            Dialect::Trino => format!("({})", literal.replace('\0', "' || chr(0) || '")),
        }
    }

    /// Casts `cell` to text with a binary collation.
    pub(crate) fn cast_to_text(self, cell: &str) -> String {
        match self {
            Dialect::Sqlite => format!("CAST({cell} AS VARCHAR) COLLATE BINARY"),
            Dialect::Postgres => format!("CAST({cell} AS VARCHAR) COLLATE \"C\""),
            Dialect::Trino => format!("CAST({cell} AS VARCHAR)"),
        }
    }

    /// Like [`Dialect::cast_to_text`], without leading and trailing spaces.
    pub(crate) fn trim_text(self, cell: &str) -> String {
        match self {
            Dialect::Sqlite => format!("TRIM(CAST({cell} AS VARCHAR))"),
            Dialect::Postgres | Dialect::Trino => {
                format!("TRIM(BOTH ' ' FROM {})", self.cast_to_text(cell))
            }
        }
    }

    /// Converts A to Z only. `text` has a binary collation.
    pub(crate) fn lowercase_ascii(self, text: &str) -> String {
        match self {
            Dialect::Sqlite | Dialect::Postgres => format!("LOWER({text})"),
            Dialect::Trino => format!(
                "translate({text}, '{}', '{}')",
                String::from_iter('A'..='Z'),
                String::from_iter('a'..='z')
            ),
        }
    }

    /// Tests whether `trimmed_text` is one of the [`MISSING_VALUE_MARKERS`].
    pub(crate) fn format_missing_test(self, trimmed_text: &str) -> String {
        let markers = MISSING_VALUE_MARKERS
            .iter()
            .map(|marker| self.quote_string(marker));
        format!("LOWER({trimmed_text}) IN ({})", markers.format(", "))
    }

    /// Tests whether `trimmed_text` has a digit after any leading signs and decimal separators, as
    /// a number or a date does.
    pub(crate) fn format_digit_prefix_test(self, trimmed_text: &str) -> String {
        format!("LTRIM({trimmed_text}, '+-.,') BETWEEN '0' AND '9z'")
    }

    /// Maps NaN and the infinities to NULL.
    pub(crate) fn nullify_non_finite(self, float: &str) -> String {
        format!("CASE WHEN {float} - {float} = 0 THEN {float} END")
    }

    /// Casts `cell`, whose text is `trimmed_text`, to a float. Non-numeric text becomes NULL.
    pub(super) fn cast_to_number(self, cell: &str, trimmed_text: &str) -> String {
        match self {
            Dialect::Sqlite => format!(
                "CASE WHEN {} THEN CAST({cell} AS DOUBLE PRECISION) END",
                self.format_digit_prefix_test(trimmed_text)
            ),
            Dialect::Postgres => format!(
                "CASE WHEN {trimmed_text} ~ '{POSTGRES_NUMBER_PATTERN}' \
                 THEN CAST({trimmed_text} AS DOUBLE PRECISION) END"
            ),
            Dialect::Trino => {
                self.nullify_non_finite(&format!("TRY_CAST({trimmed_text} AS DOUBLE)"))
            }
        }
    }

    pub(super) fn format_replace(self, text: &str, character: char, replacement: &str) -> String {
        format!(
            "REPLACE({text}, {}, {})",
            self.quote_string(&character.to_string()),
            self.quote_string(replacement)
        )
    }

    /// `12` for the text `12.0` or `12.00`. Any other `text` is unchanged.
    pub(super) fn strip_zero_fraction(self, text: &str) -> String {
        let replacement = match self {
            Dialect::Sqlite => {
                let integer = format!("RTRIM(RTRIM({text}, '0'), '.')");
                return format!(
                    "CASE WHEN {text} GLOB '*[0-9].0*' AND {text} GLOB '*0' \
                     AND RTRIM({integer}, '0123456789') IN ('', '-') THEN {integer} ELSE {text} END"
                );
            }
            Dialect::Postgres => r"\1",
            Dialect::Trino => "$1",
        };
        let replacement = self.quote_string(replacement);
        format!("regexp_replace({text}, '^(-?[0-9]+)[.]0+$', {replacement})")
    }

    /// An expression of type text whose evaluation fails with `message` and the value of `text`.
    pub(super) fn format_failure(self, message: &str, text: &str) -> String {
        let message = format!("{} || {text}", self.quote_string(message));
        match self {
            Dialect::Sqlite => format!("JSON_EXTRACT('{{}}', {message})"),
            Dialect::Postgres | Dialect::Trino => {
                format!("CAST(CAST({message} AS INTEGER) AS VARCHAR)")
            }
        }
    }

    /// A suffix that prevents a subquery from being inlined, so that each of its expressions is
    /// evaluated once per row and not once per use.
    pub(crate) fn get_optimization_fence(self) -> &'static str {
        match self {
            Dialect::Sqlite => " LIMIT -1 OFFSET 0",
            Dialect::Postgres => " OFFSET 0",
            Dialect::Trino => "",
        }
    }

    /// The bitwise AND of one or more `masks`, as a balanced tree, because the engines limit the
    /// depth of an expression.
    pub(super) fn format_bit_and(self, masks: &[String]) -> String {
        if let [mask] = masks {
            return mask.clone();
        }
        let (left_masks, right_masks) = masks.split_at(masks.len() / 2);
        let left = self.format_bit_and(left_masks);
        let right = self.format_bit_and(right_masks);
        match self {
            Dialect::Sqlite | Dialect::Postgres => format!("({left} & {right})"),
            Dialect::Trino => format!("bitwise_and({left}, {right})"),
        }
    }

    /// The bitwise OR of `mask` over the rows of a group.
    pub(super) fn format_bit_or_aggregate(self, mask: &str) -> String {
        match self {
            Dialect::Sqlite | Dialect::Postgres => format!("BIT_OR({mask})"),
            Dialect::Trino => format!("bitwise_or_agg({mask})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_nul_characters_are_escaped() {
        assert_eq!(Dialect::Postgres.quote_string("it's"), "'it''s'");
        assert_eq!(Dialect::Postgres.quote_string(r"a\b"), r"E'a\\b'");
        assert_eq!(
            Dialect::Sqlite.quote_string("a\0b"),
            "('a' || char(0) || 'b')"
        );
        assert_eq!(
            Dialect::Trino.quote_string("a\0b"),
            "('a' || chr(0) || 'b')"
        );
        assert_eq!(Dialect::Postgres.quote_string("a\0b"), "NULL");
    }

    #[test]
    fn a_bitwise_and_is_a_balanced_tree() {
        let masks = ["a", "b", "c", "d"].map(String::from);
        assert_eq!(
            Dialect::Sqlite.format_bit_and(&masks),
            "((a & b) & (c & d))"
        );
        assert_eq!(
            Dialect::Trino.format_bit_and(&masks[..3]),
            "bitwise_and(a, bitwise_and(b, c))"
        );
    }
}
