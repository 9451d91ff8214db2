//! The equality and order of categorical values, for learning, prediction, joins and exports.
//!
//! A cell keeps its spelling. Two texts are one value if their normalized forms are equal.

use std::cmp::Ordering;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

/// Removes a zero fraction, applies Unicode NFD, and folds case if `ignores_case`.
pub(super) fn normalize_text(text: &str, ignores_case: bool) -> String {
    let text = strip_zero_fraction(text);
    if !ignores_case {
        text.nfd().collect()
    } else if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        fold_case(text).collect()
    }
}

/// `12` for `12.0` or `12.00`. Any other text, such as the version `3.10`, is unchanged.
#[inline]
pub fn strip_zero_fraction(text: &str) -> &str {
    if !text.ends_with('0') {
        return text;
    }
    let Some(integer) = text.trim_end_matches('0').strip_suffix('.') else {
        return text;
    };
    let digits = integer.strip_prefix('-').unwrap_or(integer);
    let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_integer { integer } else { text }
}

/// The order of the results of [`normalize_text`], without allocating them.
#[inline]
pub(super) fn compare_categories(left: &str, right: &str, ignores_case: bool) -> Ordering {
    let left = strip_zero_fraction(left);
    let right = strip_zero_fraction(right);
    // Normalization never reorders or combines characters across an ASCII character.
    let mut start = 0;
    for (index, (left_byte, right_byte)) in left.bytes().zip(right.bytes()).enumerate() {
        if (left_byte | right_byte).is_ascii() {
            let ordering = if ignores_case {
                let left_byte = left_byte.to_ascii_lowercase();
                left_byte.cmp(&right_byte.to_ascii_lowercase())
            } else {
                left_byte.cmp(&right_byte)
            };
            if ordering.is_ne() {
                return ordering;
            }
            start = index + 1;
        } else if left_byte != right_byte {
            break;
        }
    }
    let left = &left[start..];
    let right = &right[start..];
    if left.is_empty() || right.is_empty() || left == right {
        left.len().cmp(&right.len())
    } else if ignores_case {
        fold_case(left).cmp(fold_case(right))
    } else {
        left.nfd().cmp(right.nfd())
    }
}

/// The form that Unicode's canonical caseless match compares.
fn fold_case(text: &str) -> impl Iterator<Item = char> {
    text.nfd().default_case_fold().nfd()
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn equivalent_forms_are_equal() {
        for (left, right, ignores_case, expected) in [
            ("7", "7.00", false, true),
            ("-7.0", "-7", true, true),
            ("2.10", "2.1", true, false),
            ("v2.0", "v2", true, false),
            ("Zürich", "ZU\u{308}RICH", true, true),
            ("Zürich", "Zu\u{308}rich", false, true),
            ("Zürich", "Zurich", true, false),
            ("Gießen", "GIESSEN", true, true),
            ("Βόλος", "ΒΌΛΟΣ", true, true),
            ("é", "É", false, false),
        ] {
            let ordering = compare_categories(left, right, ignores_case);
            assert_eq!(ordering.is_eq(), expected, "{left} and {right}");
        }
    }

    #[test]
    fn comparison_is_the_order_of_normalized_forms() {
        let parts = [
            "", "e", "E", "é", "É", "\u{301}", "\u{323}", "ß", "s", "1", ".0",
        ];
        let texts: Vec<String> = iproduct!(parts, parts)
            .map(|(first, second)| format!("{first}{second}"))
            .collect();
        for (left, right, ignores_case) in iproduct!(&texts, &texts, [true, false]) {
            let expected =
                normalize_text(left, ignores_case).cmp(&normalize_text(right, ignores_case));
            assert_eq!(compare_categories(left, right, ignores_case), expected);
        }
    }
}
