//! Predicate indicators: a name and an arity.

use crate::diagnostics::{Diagnostic, find_closest_match};
use crate::store::Name;

/// A predicate indicator, printed as `name/arity`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Predicate {
    /// The name, without quotes.
    pub name: Name,
    /// The number of arguments.
    pub arity: usize,
}

impl Predicate {
    pub(crate) fn new(name: impl Into<Name>, arity: usize) -> Predicate {
        Predicate {
            name: name.into(),
            arity,
        }
    }

    pub(crate) const fn new_static(name: &'static str, arity: usize) -> Predicate {
        Predicate {
            name: Name::new_static(name),
            arity,
        }
    }

    /// Sets the hint of `diagnostic` to the candidate with the closest name, and among those the
    /// closest arity, if this predicate may be a misspelling of it.
    pub(crate) fn add_suggestion<'p>(
        &self,
        diagnostic: Diagnostic,
        candidates: impl IntoIterator<Item = &'p Predicate>,
    ) -> Diagnostic {
        let candidates: Vec<&Predicate> = candidates.into_iter().collect();
        let names = candidates.iter().map(|candidate| &candidate.name);
        // Any two one-letter names are one edit apart, which is no evidence of a misspelling.
        let closest_name = find_closest_match(&self.name, names)
            .filter(|name| **name == self.name || name.len() + self.name.len() > 2);
        let closest = candidates
            .iter()
            .filter(|candidate| Some(&candidate.name) == closest_name)
            .min_by_key(|candidate| (candidate.arity.abs_diff(self.arity), candidate.arity));
        match closest {
            Some(Predicate { name, arity }) => {
                diagnostic.with_hint(format!("did you mean `{name}/{arity}`?"))
            }
            None => diagnostic,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_hint(name: &str, arity: usize) -> Option<String> {
        let candidates = [
            Predicate::new("parent", 4),
            Predicate::new("parent", 2),
            Predicate::new("p", 1),
        ];
        let diagnostic = Diagnostic::error("undefined predicate");
        Predicate::new(name, arity)
            .add_suggestion(diagnostic, &candidates)
            .hint
    }

    #[test]
    fn suggestion_prefers_lower_of_equally_close_arities() {
        assert_eq!(get_hint("parnet", 3).unwrap(), "did you mean `parent/2`?");
    }

    #[test]
    fn one_letter_name_is_suggested_only_for_itself() {
        assert_eq!(get_hint("q", 1), None);
        assert_eq!(get_hint("p", 2).unwrap(), "did you mean `p/1`?");
    }
}
