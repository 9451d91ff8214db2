//! Finds the predicates of which only the least last argument can affect any result, such as the
//! lengths of paths whose minimum is a distance.
//!
//! Tabling may then keep one answer for each call, which turns the enumeration of all path lengths
//! into a shortest-path computation.

use itertools::Itertools;

use crate::logic::{Clause, Predicate, Term};
use crate::store::Number;

/// Those of `candidates` whose last argument every one of `clauses` reads only from below. No other
/// clause or query may call them.
pub fn find_minimized_predicates<'c>(
    candidates: impl Iterator<Item = Predicate>,
    clauses: impl Iterator<Item = &'c Clause> + Clone,
) -> Vec<Predicate> {
    let least_calls = clauses
        .clone()
        .flat_map(|clause| &clause.body)
        .filter_map(find_least_call);
    let aggregated = least_calls.filter_map(Term::predicate).collect_vec();
    let candidates = candidates
        .filter(|predicate| aggregated.contains(predicate))
        .unique();
    candidates
        .filter(|predicate| {
            clauses
                .clone()
                .all(|clause| reads_only_minimum(clause, predicate))
        })
        .collect()
}

/// The call in `_ is least(V, p(..., V))`.
fn find_least_call(goal: &Term) -> Option<&Term> {
    let ("is", [_, aggregate]) = goal.as_callable()? else {
        return None;
    };
    let ("least", [value, call]) = aggregate.as_callable()? else {
        return None;
    };
    (call.args().last() == Some(value)).then_some(call)
}

fn reads_only_minimum(clause: &Clause, predicate: &Predicate) -> bool {
    let count_occurrences = |variable: &Term| {
        clause
            .terms()
            .flat_map(Term::subterms)
            .filter(|term| *term == variable)
            .count()
    };
    let mut calls = clause
        .calls()
        .filter(|call| call.predicate().as_ref() == Some(predicate));
    calls.all(|call| {
        let Some(value @ Term::Var(_)) = call.args().last() else {
            return false;
        };
        let is_call = |goal: &Term| std::ptr::eq(goal, call);
        if clause.body.iter().filter_map(find_least_call).any(is_call) {
            return count_occurrences(value) == 2;
        }
        let monotone_uses = clause.body.iter().filter(|goal| match goal.as_callable() {
            Some(("<" | "=<", [left, _])) => left == value,
            Some(("is", [sum, expression])) => {
                matches!(expression.as_callable(), Some(("+", [left, Term::Number(Number::Int(_))])) if left == value)
                    && clause.predicate() == *predicate
                    && clause.head.args().last() == Some(sum)
                    && count_occurrences(sum) == 2
            }
            _ => false,
        });
        clause.body.iter().any(is_call) && count_occurrences(value) == 1 + monotone_uses.count()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logic::Theory;

    fn is_minimized(reader: &str) -> bool {
        let text = format!(
            "path(X, 0) :- goal(X). path(X, N) :- edge(X, Y), path(Y, M), M < 9, N is M + 1.
            distance(X, N) :- N is least(M, path(X, M)). {reader}"
        );
        let theory: Theory = text.parse().unwrap();
        let path = Predicate::new("path", 2);
        !find_minimized_predicates([path].into_iter(), theory.clauses.iter()).is_empty()
    }

    #[test]
    fn only_upper_bounds_leave_a_predicate_minimized() {
        assert!(is_minimized("near(X) :- path(X, N), N =< 2."));
        for reader in [
            "far(X) :- path(X, N), N > 2.",
            "far(X) :- path(X, 4).",
            "length(X, N) :- path(X, N).",
            "far(X) :- N is greatest(M, path(X, M)), N > 2.",
            "far(X) :- N is count(path(X, _)), N > 2.",
            "odd(X, N) :- path(X, M), N is M + 1.",
        ] {
            assert!(!is_minimized(reader), "{reader}");
        }
    }
}
