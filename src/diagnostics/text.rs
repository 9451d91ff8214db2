//! Text formatting and spelling suggestions for messages.

use std::fmt::Display;

/// Maximum edit distance of a spelling suggestion, however long the name is.
const MAX_EDIT_DISTANCE: usize = 4;

/// Maximum number of items that [`format_truncated_list`] shows.
const MAX_LISTED_ITEMS: usize = 8;

/// The candidate with the least case-insensitive edit distance from `name`, if that is at most one
/// edit per three bytes of `name`. A transposition is one edit. Ties are broken lexicographically.
pub fn find_closest_match<S: AsRef<str>>(
    name: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<S> {
    let max_distance = (name.len() / 3).clamp(1, MAX_EDIT_DISTANCE);
    let name = name.to_lowercase();
    let mut closest: Option<S> = None;
    let mut closest_distance = usize::MAX;
    for candidate in candidates {
        let text = candidate.as_ref();
        if text.len().abs_diff(name.len()) > max_distance {
            continue;
        }
        let distance = strsim::osa_distance(&name, &text.to_lowercase());
        let is_closer = closest
            .as_ref()
            .is_none_or(|closest| (distance, text) < (closest_distance, closest.as_ref()));
        if distance <= max_distance && is_closer {
            closest = Some(candidate);
            closest_distance = distance;
        }
    }
    closest
}

/// Escapes line breaks and terminal control sequences, so that input data is safe to display.
pub fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            escaped.extend(character.escape_debug());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// `count` and the singular or regular plural of `noun`: "1 rule", "2 rules".
pub fn format_count(count: usize, noun: &str) -> String {
    let suffix = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{suffix}")
}

/// The first [`MAX_LISTED_ITEMS`] items, separated by commas, and the number of omitted items.
pub fn format_truncated_list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let list = itertools::join(items.by_ref().take(MAX_LISTED_ITEMS), ", ");
    match items.count() {
        0 => list,
        omitted_count => format!("{list} and {omitted_count} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closest_match_allows_one_edit_per_three_bytes() {
        assert_eq!(find_closest_match("FIOL", ["rila", "foil"]), Some("foil"));
        assert_eq!(find_closest_match("fxxl", ["foil"]), None);
        assert_eq!(find_closest_match("pxxent", ["parent"]), Some("parent"));
    }

    #[test]
    fn closest_match_breaks_ties_lexicographically() {
        assert_eq!(
            find_closest_match("cat", ["hat", "bat", "rat"]),
            Some("bat")
        );
        assert_eq!(find_closest_match("cat", ["bat", "cat"]), Some("cat"));
    }

    #[test]
    fn only_control_characters_are_escaped() {
        assert_eq!(escape_control_characters("é'\n\x1b"), "é'\\n\\u{1b}");
    }

    #[test]
    fn list_is_truncated_after_eight_items() {
        assert_eq!(format_truncated_list(1..=8), "1, 2, 3, 4, 5, 6, 7, 8");
        assert_eq!(
            format_truncated_list(1..=10),
            "1, 2, 3, 4, 5, 6, 7, 8 and 2 more"
        );
    }
}
