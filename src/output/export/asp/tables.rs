//! Adapts a flattened theory for tables to ASP, which has neither quoted predicate names nor
//! averages.

use indexmap::IndexMap;
use itertools::Itertools;

use super::program::export_rewritten_model;
use super::terms::is_identifier;
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::logic::{AggregateFunction, Literal, Predicate, Term};
use crate::model::Model;
use crate::output::export::lowering::split_conjunction;
use crate::output::export::tables::FlattenedClassifier;
use crate::store::Name;

/// Exports a theory for tables. The predicate of the column `loan.amount` is named `loan_amount`.
pub fn export_classifier(flattened: FlattenedClassifier, watch: &Watch) -> Result<String> {
    let FlattenedClassifier {
        mut theory,
        mut task,
    } = flattened;
    let mut renamer = PredicateRenamer::default();
    task.background.facts = std::mem::take(&mut task.background.facts)
        .into_iter()
        .map(|(predicate, facts)| (renamer.rename_predicate(&predicate), facts))
        .collect();
    for target in &mut theory.targets {
        *target = renamer.rename_predicate(target);
    }
    for clause in &mut theory.clauses {
        for goal in std::iter::once(&mut clause.head).chain(&mut clause.body) {
            *goal = renamer.rename_calls(goal);
        }
    }
    let original = Model::new(theory.clone(), &task, watch)?;
    for clause in &mut theory.clauses {
        eliminate_averages(&mut clause.body);
    }
    export_rewritten_model(&Model::new(theory, &task, watch)?, &original, &task)
}

/// Assigns each predicate a distinct ASP identifier.
#[derive(Default)]
struct PredicateRenamer {
    new_names: IndexMap<Predicate, Name>,
}

impl PredicateRenamer {
    fn rename_predicate(&mut self, predicate: &Predicate) -> Predicate {
        if !self.new_names.contains_key(predicate) {
            let name = self.find_unused_name(&predicate.name);
            self.new_names.insert(predicate.clone(), name);
        }
        Predicate::new(self.new_names[predicate].clone(), predicate.arity)
    }

    /// Sanitizes `name`, then tries the prefixes `t_`, `t2_`, ... until it is valid and unused.
    fn find_unused_name(&self, name: &str) -> Name {
        let sanitized = name
            .to_lowercase()
            .replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        [sanitized.clone(), format!("t_{sanitized}")]
            .into_iter()
            .chain((2..).map(|number| format!("t{number}_{sanitized}")))
            .map(Name::from)
            .find(|candidate| {
                is_identifier(candidate) && !self.new_names.values().contains(candidate)
            })
            .expect("the sequence of candidates is infinite")
    }

    fn rename_calls(&self, goal: &Term) -> Term {
        goal.replace_subterms(&mut |subterm| {
            let name = self.new_names.get(&subterm.predicate()?)?;
            Some(Term::call(name.clone(), subterm.args().to_vec()))
        })
    }
}

/// Rewrites `R is average(X, Goal), R > Bound` as `R is sum(X - Bound, Goal), R > 0`, which needs
/// no division. The same identity holds for every comparison.
fn eliminate_averages(goals: &mut [Term]) {
    for goal in goals.iter_mut() {
        if let Literal::Not(negated) = Literal::from_term(goal) {
            let mut negated_goals = split_conjunction(negated);
            eliminate_averages(&mut negated_goals);
            *goal = Term::call("not", [Term::conjunction(negated_goals)]);
        }
    }
    for index in 1..goals.len() {
        if let Literal::Aggregate {
            function: AggregateFunction::Average,
            expression: Some(expression),
            goal,
            result,
        } = Literal::from_term(&goals[index - 1])
            && let Literal::Compare(comparison, operand, bound @ Term::Number(_)) =
                Literal::from_term(&goals[index])
            && operand == result
        {
            let difference = Term::call("-", [expression.clone(), bound.clone()]);
            let sum = Term::call(
                "is",
                [
                    result.clone(),
                    Term::call("sum", [difference, goal.clone()]),
                ],
            );
            let sign_test = Term::call(comparison.operator(), [result.clone(), Term::int(0)]);
            goals[index - 1] = sum;
            goals[index] = sign_test;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::read_term;

    fn parse_goals(text: &str) -> Vec<Term> {
        split_conjunction(&read_term("test", text).unwrap())
    }

    #[test]
    fn average_becomes_a_sum_of_differences() {
        let mut goals = parse_goals("R is average(X, price(O, X)), R =< 9.5");
        eliminate_averages(&mut goals);
        assert_eq!(goals, parse_goals("R is sum(X - 9.5, price(O, X)), R =< 0"));
    }

    #[test]
    fn invalid_and_colliding_names_get_a_prefix() {
        let mut renamer = PredicateRenamer::default();
        let names = [
            "Loan.amount",
            "loan amount",
            "loan-amount",
            "2024",
            "loan amount",
        ]
        .map(|name| renamer.rename_predicate(&Predicate::new(name, 2)).name);
        assert_eq!(
            names,
            [
                "loan_amount",
                "t_loan_amount",
                "t2_loan_amount",
                "t_2024",
                "t_loan_amount"
            ]
        );
    }
}
