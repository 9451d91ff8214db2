//! Nests each exception under its rule, and numbers the clauses in page order.

use itertools::Itertools;

use crate::logic::Theory;

/// An exception that is nested deeper than this is listed among the helpers.
const MAX_DEPTH: usize = 8;

/// A clause, with the exceptions that are shown inside it.
pub struct OutlineEntry {
    pub clause_index: usize,
    pub exceptions: Vec<OutlineEntry>,
}

pub struct Outline {
    /// The clauses for the targets, in decision order.
    pub rules: Vec<OutlineEntry>,
    /// The remaining clauses, except those shown as exceptions.
    pub helpers: Vec<OutlineEntry>,
    /// By clause index: `[2]` is the second rule, and `[2, 1]` is its first exception. The numbers
    /// of the helpers continue those of the rules.
    pub numbers: Vec<Vec<usize>>,
}

impl Outline {
    pub fn new(theory: &Theory) -> Outline {
        let mut outline = Outline {
            rules: Vec::new(),
            helpers: Vec::new(),
            numbers: vec![Vec::new(); theory.clauses.len()],
        };
        for clause_index in theory
            .compute_decision_order()
            .into_iter()
            .chain(0..theory.clauses.len())
        {
            let number = vec![outline.rules.len() + outline.helpers.len() + 1];
            let Some(entry) = outline.build_entry(theory, clause_index, number) else {
                continue;
            };
            if theory.is_target_clause(&theory.clauses[clause_index]) {
                outline.rules.push(entry);
            } else {
                outline.helpers.push(entry);
            }
        }
        outline
    }

    pub fn format_number(&self, clause_index: usize) -> String {
        self.numbers[clause_index].iter().join(".")
    }

    /// Returns `None` if the clause is numbered already, as an exception shared by two rules can
    /// be.
    fn build_entry(
        &mut self,
        theory: &Theory,
        clause_index: usize,
        number: Vec<usize>,
    ) -> Option<OutlineEntry> {
        if !self.numbers[clause_index].is_empty() {
            return None;
        }
        self.numbers[clause_index] = number.clone();
        let mut exceptions = Vec::new();
        if number.len() <= MAX_DEPTH {
            let body = &theory.clauses[clause_index].body;
            for exception_index in body
                .iter()
                .flat_map(|goal| theory.find_exception_clauses(goal))
            {
                let mut exception_number = number.clone();
                exception_number.push(exceptions.len() + 1);
                exceptions.extend(self.build_entry(theory, exception_index, exception_number));
            }
        }
        Some(OutlineEntry {
            clause_index,
            exceptions,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_exception_is_numbered_under_its_first_rule() {
        let theory = ":- target(p/1). p(X) :- a(X), not ab1(X). p(X) :- helper(X), not ab1(X).
            ab1(X) :- b(X), not ab2(X). ab2(X) :- c(X). helper(X) :- d(X).";
        let outline = Outline::new(&theory.parse().unwrap());
        let numbers = (0..5)
            .map(|index| outline.format_number(index))
            .collect_vec();
        assert_eq!(numbers, ["1", "2", "1.1", "1.1.1", "3"]);
        assert_eq!(outline.helpers.len(), 1);
    }
}
