//! Matching of table and column names as a user types them.

use itertools::Itertools;

/// Whether two names are equal after ignoring case, spaces, underscores and hyphens.
pub fn is_same_name(left: &str, right: &str) -> bool {
    normalize_name(left).eq(normalize_name(right))
}

/// The characters that [`is_same_name`] compares.
pub fn normalize_name(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|character| !matches!(character, ' ' | '_' | '-'))
        .flat_map(char::to_lowercase)
}

/// The index of `name` in `names`, or else of the only entry for which [`is_same_name`] holds.
pub fn find_name<S: AsRef<str>>(
    name: &str,
    names: impl IntoIterator<Item = S> + Clone,
) -> Option<usize> {
    let exact_match = names
        .clone()
        .into_iter()
        .position(|other| other.as_ref() == name);
    exact_match.or_else(|| {
        names
            .into_iter()
            .positions(|other| is_same_name(name, other.as_ref()))
            .exactly_one()
            .ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inexact_match_must_be_unique() {
        assert_eq!(find_name("Loan ID", ["amount", "loan_id"]), Some(1));
        assert_eq!(find_name("Loan ID", ["loanid", "loan_id"]), None);
        assert_eq!(find_name("loan_id", ["loanid", "loan_id"]), Some(1));
    }
}
