//! Rewrites a rule body to disjunctive normal form, which eliminates `;`, `->` and `\=`.

use itertools::Itertools;

use super::builtin::is_type_test;
use crate::diagnostics::Diagnostic;
use crate::logic::{Literal, Term};

/// The number of disjuncts is exponential in the number of disjunctions.
const MAX_DISJUNCTS: usize = 1024;

/// A conjunction of goals.
pub type Disjunct = Vec<Term>;

/// The disjuncts of the conjunction `goals`.
pub fn expand_conjunction<'t>(
    goals: impl IntoIterator<Item = &'t Term>,
) -> Result<Vec<Disjunct>, Diagnostic> {
    let mut disjuncts = vec![Vec::new()];
    for goal in goals {
        let alternatives = expand_goal(goal)?;
        if disjuncts.len() * alternatives.len() > MAX_DISJUNCTS {
            let text = format!("this rule's `;` give more than {MAX_DISJUNCTS} combinations");
            return Err(Diagnostic::error(text)
                .with_hint("move each disjunction to an auxiliary predicate"));
        }
        if let [alternative] = alternatives.as_slice() {
            for disjunct in &mut disjuncts {
                disjunct.extend_from_slice(alternative);
            }
        } else {
            disjuncts = disjuncts
                .iter()
                .cartesian_product(&alternatives)
                .map(|(prefix, alternative)| [&prefix[..], alternative].concat())
                .collect();
        }
    }
    Ok(disjuncts)
}

fn expand_goal(goal: &Term) -> Result<Vec<Disjunct>, Diagnostic> {
    match Literal::from_term(goal) {
        Literal::And(goals) => expand_conjunction(goals),
        Literal::Or(goals) => goals.into_iter().map(expand_goal).flatten_ok().collect(),
        Literal::Not(negated) => {
            let negations = expand_goal(negated)?
                .into_iter()
                .map(|disjunct| negate_goal(Term::conjunction(disjunct)));
            Ok(vec![negations.collect()])
        }
        Literal::NotUnify(left, right) => {
            let unification = Term::call("=", [left.clone(), right.clone()]);
            Ok(vec![vec![negate_goal(unification)]])
        }
        Literal::IfThenElse(condition, then_goal, else_goal) => {
            expand_conditional(condition, then_goal, else_goal)
        }
        _ => Ok(vec![vec![goal.clone()]]),
    }
}

fn expand_conditional(
    condition: &Term,
    then_goal: &Term,
    else_goal: Option<&Term>,
) -> Result<Vec<Disjunct>, Diagnostic> {
    // `->` commits to the first solution of its condition, and solutions have no order here.
    if Literal::collect_calls(condition).any(can_bind_variables) {
        let text = "`->` cannot be evaluated after a condition that calls a predicate";
        return Err(Diagnostic::error(text)
            .with_hint("write one rule with the condition and one with its negation"));
    }
    let else_disjuncts = match else_goal {
        Some(else_goal) => expand_conjunction([&negate_goal(condition.clone()), else_goal])?,
        None => Vec::new(),
    };
    let mut disjuncts = expand_conjunction([condition, then_goal])?;
    disjuncts.extend(else_disjuncts);
    Ok(disjuncts)
}

fn can_bind_variables(call: &Term) -> bool {
    call.variables().next().is_some()
        && !call
            .as_callable()
            .is_some_and(|(name, args)| is_type_test(name, args.len()))
}

fn negate_goal(goal: Term) -> Term {
    Term::call("not", [goal])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::compile::parse_trusted_clauses;

    fn parse_body(body: &str) -> Vec<Term> {
        let mut clauses = parse_trusted_clauses("test", &format!("head :- {body}."));
        clauses.remove(0).body
    }

    fn assert_expands_to(body: &str, expected: &[&str]) {
        let expected = expected.iter().map(|body| parse_body(body)).collect_vec();
        assert_eq!(expand_conjunction(&parse_body(body)).unwrap(), expected);
    }

    #[test]
    fn conjunction_distributes_over_disjunction() {
        assert_expands_to("(a ; b), (c ; d)", &["a, c", "a, d", "b, c", "b, d"]);
    }

    #[test]
    fn negated_disjunction_becomes_a_conjunction() {
        assert_expands_to("not((a ; b))", &["not(a), not(b)"]);
    }

    #[test]
    fn else_branch_negates_the_condition() {
        assert_expands_to("(X > 0 -> a ; b)", &["X > 0, a", "not(X > 0), b"]);
    }
}
