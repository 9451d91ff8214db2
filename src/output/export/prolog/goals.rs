//! Translates a clause so that Prolog's execution gives it our semantics.

use itertools::Itertools;

use super::names::PrologNames;
use crate::logic::{AggregateFunction, Clause, Literal, Predicate, Term};
use crate::output::export::lowering::VariableGenerator;
use crate::store::Name;

pub const SUM_PREDICATE: Predicate = Predicate::new_static("ilp_sum_list", 2);

/// The algorithm of `compute_compensated_sum`. `sum_list/2` rounds differently, which matters for a
/// sum that equals its threshold.
pub const SUM_DEFINITION: &str = "
% Compensated summation.
ilp_sum_list(Values, Total) :- foldl(ilp_add, Values, 0-0, Sum-Error), Total is Sum + Error.
ilp_add(Value, Sum0-Error0, Sum-Error) :-
    Sum is Sum0 + Value,
    Rounded is Sum - Sum0,
    Error is Error0 + ((Sum0 - (Sum - Rounded)) + (Value - Rounded)).";

/// The prefix of generated variables. In arithmetic, they hold only numbers.
const GENERATED_PREFIX: &str = "Ilp";

/// The arithmetic functions that are defined for all numbers.
const TOTAL_FUNCTIONS: [&str; 6] = ["+", "-", "*", "abs", "min", "max"];

/// Reorders the body for left-to-right execution, and translates its negations, aggregates and
/// arithmetic.
pub fn translate_clause(clause: &Clause, names: &PrologNames) -> Clause {
    let mut translator = GoalTranslator {
        names,
        variables: VariableGenerator::new(GENERATED_PREFIX),
    };
    Clause::new(
        names.rename_atom(clause.head.clone()),
        translator.translate_conjunction(&clause.body),
    )
}

struct GoalTranslator<'a> {
    names: &'a PrologNames,
    variables: VariableGenerator,
}

impl GoalTranslator<'_> {
    fn translate_conjunction(&mut self, goals: &[Term]) -> Vec<Term> {
        let mut numeric_variables = Vec::new();
        let mut translated = Vec::new();
        for goal in Literal::order_for_execution(goals) {
            match Literal::from_term(&goal) {
                Literal::Compare(..) => {
                    translated.extend(guard_arithmetic(&goal, goal.args(), &numeric_variables));
                }
                Literal::Is(..) => {
                    let expression = &goal.args()[1..];
                    translated.extend(guard_arithmetic(&goal, expression, &numeric_variables));
                }
                _ => translated.push(self.translate_goal(&goal)),
            }
            numeric_variables.extend(list_numeric_variables(&goal));
        }
        translated
    }

    fn translate_goal(&mut self, goal: &Term) -> Term {
        match Literal::from_term(goal) {
            Literal::Call(_) => self.names.rename_atom(goal.clone()),
            Literal::Not(negated) => Term::call("\\+", [self.translate_goal(negated)]),
            Literal::And(goals) => {
                let goals = goals.into_iter().cloned().collect_vec();
                Term::conjunction(self.translate_conjunction(&goals))
            }
            Literal::Compare(..) | Literal::Is(..) => {
                Term::conjunction(self.translate_conjunction(std::slice::from_ref(goal)))
            }
            Literal::Or(_) | Literal::IfThenElse(..) => {
                let (operator, operands) =
                    goal.as_callable().expect("a control structure is callable");
                let operands = operands.iter().map(|operand| self.translate_goal(operand));
                Term::call(operator, operands)
            }
            Literal::Aggregate {
                function,
                expression,
                goal,
                result,
            } => self.translate_aggregate(function, expression, goal, result),
            _ => goal.clone(),
        }
    }

    /// Our aggregates range over distinct solutions, whereas `findall/3` ranges over proofs. So the
    /// translation names every variable of `goal`, and passes them all to `distinct/2`.
    fn translate_aggregate(
        &mut self,
        function: AggregateFunction,
        expression: Option<&Term>,
        goal: &Term,
        result: &Term,
    ) -> Term {
        let goal =
            Literal::name_anonymous_variables(goal, &mut || self.variables.generate_variable());
        let solution_variables = Literal::collect_bound_variables(&goal)
            .into_iter()
            .unique()
            .map(Term::Var);
        let solution = Term::list(solution_variables.collect(), None);
        let value = self.variables.generate_variable();
        let values = self.variables.generate_variable();
        let mut generator = vec![Term::call(
            "distinct",
            [solution, self.translate_goal(&goal)],
        )];
        if let Some(expression) = expression {
            // As in our engine, a solution whose value is not a number is skipped.
            generator.extend(expression.variables().unique().map(build_number_test));
            let evaluation = Term::call("is", [value.clone(), expression.clone()]);
            generator.push(catch_errors(evaluation));
        }
        let mut goals = vec![Term::call(
            "findall",
            [value, Term::conjunction(generator), values.clone()],
        )];
        if !matches!(
            function,
            AggregateFunction::Count | AggregateFunction::SumOrZero
        ) {
            goals.push(Term::call(
                "\\==",
                [values.clone(), Term::list(Vec::new(), None)],
            ));
        }
        let result = result.clone();
        match function {
            AggregateFunction::Count => goals.push(Term::call("length", [values, result])),
            AggregateFunction::Sum | AggregateFunction::SumOrZero => {
                goals.push(Term::call(SUM_PREDICATE.name, [values, result]));
            }
            AggregateFunction::Min => goals.push(Term::call("min_list", [values, result])),
            AggregateFunction::Max => goals.push(Term::call("max_list", [values, result])),
            AggregateFunction::Average => {
                let sum = self.variables.generate_variable();
                let count = self.variables.generate_variable();
                goals.push(Term::call(
                    SUM_PREDICATE.name,
                    [values.clone(), sum.clone()],
                ));
                goals.push(Term::call("length", [values, count.clone()]));
                let mean = Term::call("/", [Term::call("float", [sum]), count]);
                goals.push(Term::call("is", [result, mean]));
            }
        }
        Term::conjunction(goals)
    }
}

/// The variables that hold numbers after `goal` succeeds.
fn list_numeric_variables(goal: &Term) -> Vec<Name> {
    match Literal::from_term(goal) {
        Literal::Aggregate { result, .. } => result.variables().cloned().collect(),
        Literal::Compare(..) | Literal::Is(..) => goal.variables().cloned().collect(),
        _ if matches!(goal.as_callable(), Some(("number", [_]))) => {
            goal.variables().cloned().collect()
        }
        _ => Vec::new(),
    }
}

/// Makes `goal` fail if one of its `expressions` is undefined. Prolog would raise an error, or
/// evaluate an atom such as `e` or `inf`.
fn guard_arithmetic(goal: &Term, expressions: &[Term], numeric_variables: &[Name]) -> Vec<Term> {
    let mut goals = expressions
        .iter()
        .flat_map(Term::variables)
        .unique()
        .filter(|name| !name.starts_with(GENERATED_PREFIX) && !numeric_variables.contains(name))
        .map(build_number_test)
        .collect_vec();
    let is_total = expressions
        .iter()
        .flat_map(Term::subterms)
        .filter_map(Term::as_callable)
        .all(|(name, _)| TOTAL_FUNCTIONS.contains(&name));
    goals.push(if is_total {
        goal.clone()
    } else {
        catch_errors(goal.clone())
    });
    goals
}

fn build_number_test(variable: &Name) -> Term {
    Term::call("number", [Term::Var(variable.clone())])
}

fn catch_errors(goal: Term) -> Term {
    let error = Term::call("error", [Term::var("_"), Term::var("_")]);
    Term::call("catch", [goal, error, Term::atom("fail")])
}
