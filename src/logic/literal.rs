//! The interpretation of body terms: control constructs, comparisons, aggregates and calls.
//!
//! [`Literal::from_term`] defines which terms are built-in constructs, for the engine and for every
//! export. A literal borrows its subterms from the term.

use std::cmp::Ordering;

use super::term::Term;
use crate::store::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}

impl Comparison {
    const ALL: [Comparison; 6] = [
        Comparison::Less,
        Comparison::LessOrEqual,
        Comparison::Equal,
        Comparison::NotEqual,
        Comparison::GreaterOrEqual,
        Comparison::Greater,
    ];

    /// The Prolog operator that compares arithmetic values.
    pub fn operator(self) -> &'static str {
        match self {
            Comparison::Less => "<",
            Comparison::LessOrEqual => "=<",
            Comparison::Equal => "=:=",
            Comparison::NotEqual => "=\\=",
            Comparison::GreaterOrEqual => ">=",
            Comparison::Greater => ">",
        }
    }

    /// The Prolog operator that compares terms in the standard order.
    fn standard_order_operator(self) -> &'static str {
        match self {
            Comparison::Less => "@<",
            Comparison::LessOrEqual => "@=<",
            Comparison::Equal => "==",
            Comparison::NotEqual => "\\==",
            Comparison::GreaterOrEqual => "@>=",
            Comparison::Greater => "@>",
        }
    }

    /// Whether it depends on the order of its operands, and not only on their equality.
    pub fn is_ordering(self) -> bool {
        !matches!(self, Comparison::Equal | Comparison::NotEqual)
    }

    pub fn is_satisfied_by(self, ordering: Ordering) -> bool {
        match self {
            Comparison::Less => ordering.is_lt(),
            Comparison::LessOrEqual => ordering.is_le(),
            Comparison::Equal => ordering.is_eq(),
            Comparison::NotEqual => ordering.is_ne(),
            Comparison::GreaterOrEqual => ordering.is_ge(),
            Comparison::Greater => ordering.is_gt(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AggregateFunction {
    Count,
    Sum,
    /// The sum of `aggregate_all/3`, which is 0 if the goal has no solution.
    SumOrZero,
    Average,
    Min,
    Max,
}

/// The outermost construct of a goal.
pub enum Literal<'t> {
    Call(&'t Term),
    /// `true` is the empty conjunction.
    And(Vec<&'t Term>),
    /// `false` is the empty disjunction.
    Or(Vec<&'t Term>),
    Not(&'t Term),
    /// The condition, the then branch and the else branch.
    IfThenElse(&'t Term, &'t Term, Option<&'t Term>),
    Unify(&'t Term, &'t Term),
    NotUnify(&'t Term, &'t Term),
    /// The result and the arithmetic expression.
    Is(&'t Term, &'t Term),
    /// Compares the values of two arithmetic expressions.
    Compare(Comparison, &'t Term, &'t Term),
    /// Compares two terms in the standard order.
    CompareTerms(Comparison, &'t Term, &'t Term),
    Aggregate {
        function: AggregateFunction,
        /// The expression that is aggregated over the solutions of `goal`. `None` for a count.
        expression: Option<&'t Term>,
        goal: &'t Term,
        result: &'t Term,
    },
}

impl<'t> Literal<'t> {
    pub fn from_term(term: &'t Term) -> Literal<'t> {
        let Some((name, args)) = term.as_callable() else {
            return Literal::Call(term);
        };
        match (name, args) {
            (",", [_, _]) => Literal::And(term.split_operands(",")),
            (";", [left, right]) => match left.as_callable() {
                Some(("->", [condition, then_branch])) => {
                    Literal::IfThenElse(condition, then_branch, Some(right))
                }
                _ => Literal::Or(vec![left, right]),
            },
            ("->", [condition, then_branch]) => Literal::IfThenElse(condition, then_branch, None),
            ("true", []) => Literal::And(Vec::new()),
            ("false" | "fail", []) => Literal::Or(Vec::new()),
            ("not" | "\\+", [goal]) => Literal::Not(goal),
            ("=", [left, right]) => Literal::Unify(left, right),
            ("\\=", [left, right]) => Literal::NotUnify(left, right),
            ("is", [result, expression]) => Literal::from_aggregate_call(expression, result)
                .unwrap_or(Literal::Is(result, expression)),
            ("aggregate_all", [template, goal, result]) => {
                Literal::from_aggregate_all(template, goal, result).unwrap_or(Literal::Call(term))
            }
            (_, [left, right]) => {
                Literal::from_comparison(name, left, right).unwrap_or(Literal::Call(term))
            }
            _ => Literal::Call(term),
        }
    }

    fn from_comparison(operator: &str, left: &'t Term, right: &'t Term) -> Option<Literal<'t>> {
        for comparison in Comparison::ALL {
            if operator == comparison.operator() {
                return Some(Literal::Compare(comparison, left, right));
            }
            if operator == comparison.standard_order_operator() {
                return Some(Literal::CompareTerms(comparison, left, right));
            }
        }
        None
    }

    /// Interprets `result is call`, where `call` is `count(Goal)`, `sum(Expression, Goal)` or
    /// similar.
    fn from_aggregate_call(call: &'t Term, result: &'t Term) -> Option<Literal<'t>> {
        let (name, args) = call.as_callable()?;
        let function = match (name, args.len()) {
            ("count", 1) => AggregateFunction::Count,
            ("sum", 2) => AggregateFunction::Sum,
            ("average", 2) => AggregateFunction::Average,
            ("least", 2) => AggregateFunction::Min,
            ("greatest", 2) => AggregateFunction::Max,
            _ => return None,
        };
        let (goal, preceding_args) = args.split_last()?;
        Some(Literal::Aggregate {
            function,
            expression: preceding_args.first(),
            goal,
            result,
        })
    }

    /// Interprets `aggregate_all(template, goal, result)`.
    fn from_aggregate_all(
        template: &'t Term,
        goal: &'t Term,
        result: &'t Term,
    ) -> Option<Literal<'t>> {
        let (name, args) = template.as_callable()?;
        let function = match (name, args.len()) {
            ("count", 0) => AggregateFunction::Count,
            ("sum", 1) => AggregateFunction::SumOrZero,
            ("min", 1) => AggregateFunction::Min,
            ("max", 1) => AggregateFunction::Max,
            _ => return None,
        };
        Some(Literal::Aggregate {
            function,
            expression: args.first(),
            goal,
            result,
        })
    }

    /// The goals within `term` that have no subgoal, from left to right.
    pub fn collect_leaf_goals(term: &'t Term) -> Vec<&'t Term> {
        let subgoals = match Literal::from_term(term) {
            Literal::And(goals) | Literal::Or(goals) => goals,
            Literal::Not(goal) | Literal::Aggregate { goal, .. } => vec![goal],
            Literal::IfThenElse(condition, then_branch, else_branch) => [condition, then_branch]
                .into_iter()
                .chain(else_branch)
                .collect(),
            _ => return vec![term],
        };
        subgoals
            .into_iter()
            .flat_map(Literal::collect_leaf_goals)
            .collect()
    }

    /// The goals within `term` that call a predicate.
    pub fn collect_calls(term: &'t Term) -> impl Iterator<Item = &'t Term> {
        Literal::collect_leaf_goals(term)
            .into_iter()
            .filter(|leaf| matches!(Literal::from_term(leaf), Literal::Call(_)))
    }

    /// The variables that every solution of `goal` binds, with duplicates.
    pub fn collect_bound_variables(goal: &Term) -> Vec<Name> {
        match Literal::from_term(goal) {
            Literal::And(goals) => goals
                .into_iter()
                .flat_map(Literal::collect_bound_variables)
                .collect(),
            Literal::Or(disjuncts) => intersect_bound_variables(&disjuncts),
            Literal::IfThenElse(_, then_branch, None) => {
                Literal::collect_bound_variables(then_branch)
            }
            Literal::IfThenElse(_, then_branch, Some(else_branch)) => {
                intersect_bound_variables(&[then_branch, else_branch])
            }
            Literal::Not(_)
            | Literal::NotUnify(..)
            | Literal::Compare(..)
            | Literal::CompareTerms(..) => Vec::new(),
            Literal::Aggregate { result, .. } | Literal::Is(result, _) => {
                result.variables().cloned().collect()
            }
            Literal::Call(_) | Literal::Unify(..) => goal.variables().cloned().collect(),
        }
    }

    /// Replaces each `_` in the calls and unifications of the conjunction `goal` with a fresh
    /// variable. Other constructs, such as negations, are unchanged.
    pub fn name_anonymous_variables(
        goal: &Term,
        create_variable: &mut impl FnMut() -> Term,
    ) -> Term {
        match Literal::from_term(goal) {
            Literal::And(goals) => {
                // Collected first, since `conjunction` iterates from right to left.
                let goals: Vec<Term> = goals
                    .into_iter()
                    .map(|goal| Literal::name_anonymous_variables(goal, create_variable))
                    .collect();
                Term::conjunction(goals)
            }
            Literal::Call(_) | Literal::Unify(..) => {
                goal.substitute_variables(|name| (name == "_").then(&mut *create_variable))
            }
            _ => goal.clone(),
        }
    }

    /// Reorders `body` so that left-to-right execution gives it its declarative meaning. The order
    /// is kept, except that a test or an evaluation follows the goals that bind its variables.
    pub fn order_for_execution(body: &[Term]) -> Vec<Term> {
        // A variable that no goal binds is local to its negation or aggregate, and delays nothing.
        let mut unbound_variables: Vec<Name> = body
            .iter()
            .flat_map(Literal::collect_bound_variables)
            .collect();
        let mut pending_goals = body.to_vec();
        let mut ordered_goals = Vec::with_capacity(body.len());
        while !pending_goals.is_empty() {
            let index = pending_goals
                .iter()
                .position(|goal| is_executable(goal, &unbound_variables))
                .unwrap_or(0);
            let goal = pending_goals.remove(index);
            let bound_variables = Literal::collect_bound_variables(&goal);
            unbound_variables.retain(|name| !bound_variables.contains(name));
            ordered_goals.push(goal);
        }
        ordered_goals
    }
}

/// The variables that every one of `branches` binds.
fn intersect_bound_variables(branches: &[&Term]) -> Vec<Name> {
    let Some((first_branch, other_branches)) = branches.split_first() else {
        return Vec::new();
    };
    let mut variables = Literal::collect_bound_variables(first_branch);
    for branch in other_branches {
        let branch_variables = Literal::collect_bound_variables(branch);
        variables.retain(|name| branch_variables.contains(name));
    }
    variables
}

/// Whether no input of `goal` is among `unbound_variables`.
fn is_executable(goal: &Term, unbound_variables: &[Name]) -> bool {
    let inputs: Vec<&Name> = match Literal::from_term(goal) {
        Literal::Is(_, expression) => expression.variables().collect(),
        Literal::Aggregate {
            expression, goal, ..
        } => expression
            .into_iter()
            .chain([goal])
            .flat_map(Term::variables)
            .collect(),
        _ => {
            let outputs = Literal::collect_bound_variables(goal);
            goal.variables()
                .filter(|name| !outputs.contains(name))
                .collect()
        }
    };
    inputs.iter().all(|name| !unbound_variables.contains(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_term(text: &str) -> Term {
        text.parse().unwrap()
    }

    fn parse_body(text: &str) -> Vec<Term> {
        let conjunction = parse_term(text);
        conjunction
            .split_operands(",")
            .into_iter()
            .cloned()
            .collect()
    }

    #[test]
    fn disjunction_binds_variables_common_to_all_branches() {
        let goal = parse_term("(p(X, Y) ; q(X)), not r(Z), N is count(s(W))");
        assert_eq!(Literal::collect_bound_variables(&goal), ["X", "N"]);
    }

    #[test]
    fn calls_include_nested_goals_and_exclude_built_ins() {
        let goal = parse_term("(a -> X < 1 ; not b), aggregate_all(max(Y), c(Y), X)");
        let calls: Vec<Term> = Literal::collect_calls(&goal).cloned().collect();
        assert_eq!(calls, parse_body("a, b, c(Y)"));
    }

    #[test]
    fn tests_are_delayed_until_their_inputs_are_bound() {
        let body = parse_body("Y > 1, not q(X, Local), Y is X + 1, p(X), r(X)");
        let expected = parse_body("p(X), not q(X, Local), Y is X + 1, Y > 1, r(X)");
        assert_eq!(Literal::order_for_execution(&body), expected);
    }

    #[test]
    fn anonymous_variables_are_named_outside_negations() {
        let mut names = ["A", "B"].into_iter();
        let goal =
            Literal::name_anonymous_variables(&parse_term("p(_), not q(_), r(_)"), &mut || {
                Term::var(names.next().unwrap())
            });
        assert_eq!(goal, parse_term("p(A), not q(_), r(B)"));
    }
}
