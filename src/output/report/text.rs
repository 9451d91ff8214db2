//! Formats names, counts, percentages and lists for the report.

use itertools::Itertools;
use maud::{Html, html};

use crate::diagnostics::{escape_control_characters, format_count};

/// A longer name or value is truncated, so that the page's size is independent of the cells'
/// length.
pub const MAX_NAME_LENGTH: usize = 80;

/// Keeps the first `max_length` characters of `text`, and escapes its control characters.
pub fn truncate_text(text: &str, max_length: usize) -> String {
    match text.char_indices().nth(max_length) {
        Some((end, _)) => escape_control_characters(&text[..end]) + "…",
        None => escape_control_characters(text),
    }
}

/// Renders text from the input. `bdi` stops right-to-left text from reordering its surroundings.
pub fn render_name(text: &str) -> Html {
    html! { bdi { (truncate_text(text, MAX_NAME_LENGTH)) } }
}

/// Removes the sense number from a taxonomy class such as `edible_fruit.n.01`.
pub fn strip_sense_number(class: &str) -> &str {
    class.split_once(".n.").map_or(class, |(lemma, _)| lemma)
}

/// Formats `count` with thousands separators.
pub fn group_digits(count: usize) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", group_digits(count / 1000), count % 1000)
    }
}

/// "1 row" or "2,000 rows".
pub fn format_grouped_count(count: usize, noun: &str) -> String {
    format_count(count, noun).replacen(&count.to_string(), &group_digits(count), 1)
}

/// Rounds to one decimal, but never to 0% or 100%, which are always exact.
pub fn format_percentage(fraction: Option<f64>) -> String {
    let Some(fraction) = fraction else {
        return "–".into();
    };
    match 100.0 * fraction {
        exact @ (0.0 | 100.0) => format!("{exact}%"),
        ..0.1 => "<0.1%".into(),
        percentage => format!("{:.1}%", percentage.min(99.9)),
    }
}

/// Joins `fragments` with commas, and the last two with `last_separator`: "a, b and c".
pub fn join_fragments(fragments: impl IntoIterator<Item = Html>, last_separator: &str) -> Html {
    let fragments = fragments.into_iter().collect_vec();
    html! {
        @for (index, fragment) in fragments.iter().enumerate() {
            @if index > 0 { (if index + 1 == fragments.len() { last_separator } else { ", " }) }
            (fragment)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentage_is_0_or_100_only_if_exact() {
        let percentages =
            [0.0, 0.0004, 0.5, 0.9999, 1.0].map(|fraction| format_percentage(Some(fraction)));
        assert_eq!(percentages, ["0%", "<0.1%", "50.0%", "99.9%", "100%"]);
    }

    #[test]
    fn digits_are_grouped_in_threes() {
        assert_eq!(group_digits(999), "999");
        assert_eq!(format_grouped_count(1_002_030, "row"), "1,002,030 rows");
    }

    #[test]
    fn truncation_counts_characters() {
        assert_eq!(truncate_text("äöü", 2), "äö…");
        assert_eq!(truncate_text("ä\n", 2), "ä\\n");
    }
}
