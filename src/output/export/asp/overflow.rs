//! Detects arithmetic that would overflow in clingo, whose 32-bit integers wrap around silently.
//! Each calculation of the exported program is evaluated in our own engine.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::build_unsupported_error;
use crate::diagnostics::Result;
use crate::engine::{Engine, Runner};
use crate::logic::{AggregateFunction, Clause, Literal, Term};
use crate::output::export::lowering::{VariableGenerator, split_conjunction};
use crate::store::{ColumnSet, Number, Value};

/// Fails if a result in `clauses` exceeds 32 bits, or if `engine` fails to compute it. The clauses
/// are scaled, and bind all their variables.
pub fn check_overflow(clauses: &[Clause], engine: &Engine) -> Result<()> {
    let checker = OverflowChecker { engine };
    clauses
        .iter()
        .try_for_each(|clause| checker.check_goals(&clause.body, &[]))
}

struct OverflowChecker<'a> {
    engine: &'a Engine,
}

impl OverflowChecker<'_> {
    /// `outer_goals` bind the variables that `goals` share with the enclosing conjunction.
    fn check_goals(&self, goals: &[Term], outer_goals: &[Term]) -> Result<()> {
        let mut binding_goals = outer_goals.to_vec();
        for goal in Literal::order_for_execution(goals) {
            match Literal::from_term(&goal) {
                Literal::Not(negated) => {
                    self.check_goals(&split_conjunction(negated), &binding_goals)?
                }
                Literal::Aggregate {
                    function,
                    expression,
                    goal: subgoal,
                    ..
                } => {
                    let mut variables = VariableGenerator::new("IlpEach");
                    let subgoal = Literal::name_anonymous_variables(subgoal, &mut || {
                        variables.generate_variable()
                    });
                    // The expression is evaluated for each solution, like a last subgoal.
                    let mut subgoals = split_conjunction(&subgoal);
                    subgoals.extend(expression.map(|expression| {
                        Term::call("is", [Term::var("IlpElement"), expression.clone()])
                    }));
                    self.check_goals(&subgoals, &binding_goals)?;
                    if let Some(expression) = expression
                        && let AggregateFunction::Sum | AggregateFunction::SumOrZero = function
                    {
                        self.check_sum(expression, &subgoal, &binding_goals)?;
                    }
                }
                Literal::Is(..) | Literal::Compare(..) => {
                    // Each intermediate result is checked as a sum of one term.
                    for expression in goal
                        .subterms()
                        .skip(1)
                        .filter(|term| !term.args().is_empty())
                    {
                        self.check_sum(expression, &Term::atom("true"), &binding_goals)?;
                    }
                }
                _ => {}
            }
            if !Literal::collect_bound_variables(&goal).is_empty() {
                binding_goals.push(goal);
            }
        }
        Ok(())
    }

    /// For each solution of `binding_goals`, checks the sum of `abs(expression)` over the solutions
    /// of `subgoal`. That sum bounds every partial sum, in any order of addition.
    fn check_sum(&self, expression: &Term, subgoal: &Term, binding_goals: &[Term]) -> Result<()> {
        let used_variables = subgoal
            .variables()
            .chain(expression.variables())
            .collect_vec();
        let group_variables = binding_goals
            .iter()
            .flat_map(Literal::collect_bound_variables)
            .filter(|name| used_variables.contains(&name))
            .unique()
            .collect_vec();
        let key_length = group_variables.len();
        let magnitude = Term::var("IlpMagnitude");
        let variables = group_variables
            .into_iter()
            .chain(Literal::collect_bound_variables(subgoal));
        let head = Term::call(
            "query",
            variables.unique().map(Term::Var).chain([magnitude.clone()]),
        );
        let mut body = binding_goals.to_vec();
        body.push(subgoal.clone());
        body.push(Term::call(
            "is",
            [magnitude, Term::call("abs", [expression.clone()])],
        ));
        let query = Clause::new(head, body);
        let procedure = self.engine.plan_procedure(&query, ColumnSet::default())?;
        let solutions = Runner::new(self.engine).compute_answers(&procedure, &[])?;

        let mut sums = FxHashMap::<&[Value], f64>::default();
        for row in solutions.rows() {
            let magnitude = row
                .last()
                .and_then(|&value| self.engine.values().as_number(value));
            *sums.entry(&row[..key_length]).or_default() += magnitude.map_or(0.0, Number::to_f64);
        }
        let max_sum = sums.into_values().fold(0.0, f64::max);
        if max_sum > f64::from(i32::MAX) {
            return Err(build_unsupported_error(format!(
                "a calculation with `{expression}` reaches {max_sum}, \
                 which does not fit clingo's 32-bit integers"
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::Watch;
    use crate::diagnostics::{Error, StopReason};
    use crate::logic::Theory;
    use crate::settings::Settings;

    fn check_theory(theory: &str, facts: &str, watch: &Watch) -> Result<()> {
        let clauses = theory.parse::<Theory>().unwrap().clauses;
        let task =
            crate::input::parse("facts", facts, &Settings::default(), &Watch::default()).unwrap();
        let engine = Engine::new(&task.background, &task.settings, watch);
        check_overflow(&clauses, &engine)
    }

    #[test]
    fn intermediate_result_must_fit_32_bits() {
        // 46340^2 = 2,147,395,600 fits, and 46341^2 = 2,147,488,281 does not.
        let theory = "p(X) :- size(X, N), N * N - N * N < 1.";
        assert!(check_theory(theory, "size(a, 46340).", &Watch::default()).is_ok());
        assert!(check_theory(theory, "size(a, 46341).", &Watch::default()).is_err());
    }

    #[test]
    fn sum_is_checked_per_group() {
        let theory = "p(X) :- item(X), S is sum(N, size(X, _, N)), S > 0.";
        let facts = "item(a). item(b). size(a, 1, 2000000000). size(b, 1, 2000000000).";
        assert!(check_theory(theory, facts, &Watch::default()).is_ok());
        let facts = format!("{facts} size(a, 2, 2000000000).");
        assert!(check_theory(theory, &facts, &Watch::default()).is_err());
    }

    #[test]
    fn calculation_within_an_aggregate_is_checked() {
        let theory = "p(X) :- item(X), M is greatest(N * N, size(X, N)), M > 0.";
        assert!(check_theory(theory, "item(a). size(a, 46340).", &Watch::default()).is_ok());
        assert!(check_theory(theory, "item(a). size(a, 46341).", &Watch::default()).is_err());
    }

    #[test]
    fn cancellation_is_propagated() {
        let facts: String = (0..300)
            .map(|number| format!("size(a, {number}).\n"))
            .collect();
        let watch = Watch::default();
        watch.interrupt();
        let result = check_theory("p(X) :- size(X, M), size(X, N), M * N > 4.", &facts, &watch);
        assert!(
            matches!(result, Err(Error::Cancelled(StopReason::Interrupt))),
            "{result:?}"
        );
    }
}
