//! The compiled form of a rule: a conjunction with numbered variables and predicates.

use super::expression::Expression;
use super::pattern::TermPattern;
use crate::diagnostics::SourceSpan;
use crate::logic::{AggregateFunction, Comparison};
use crate::store::Name;

/// An index into a program's predicate definitions. It stays valid when clauses are added.
pub type PredicateId = usize;

pub enum GoalOperation {
    Call(PredicateId, Vec<TermPattern>),
    /// A call of a predicate that has no id, and therefore no solution.
    Fail(Vec<TermPattern>),
    Not(Vec<CompiledGoal>),
    Unify(TermPattern, TermPattern),
    Is(TermPattern, Expression),
    /// Compares the values of two arithmetic expressions.
    Compare(Comparison, Expression, Expression),
    /// Compares two terms in the standard order.
    CompareTerms(Comparison, TermPattern, TermPattern),
    Aggregate {
        function: AggregateFunction,
        /// `None` for a count.
        operand: Option<Expression>,
        body: Vec<CompiledGoal>,
        result: TermPattern,
    },
}

pub struct CompiledGoal {
    pub operation: GoalOperation,
    /// The variables that the goal can share with other goals. All are bound after it has run.
    pub slots: Vec<usize>,
    /// The subset of `slots` that other goals must bind first.
    pub required_slots: Vec<usize>,
}

pub struct CompiledRule {
    pub head: Vec<TermPattern>,
    pub body: Vec<CompiledGoal>,
    /// By slot.
    pub variable_names: Vec<Name>,
    pub span: Option<SourceSpan>,
}

/// An edge of the dependency graph.
#[derive(Clone, Copy)]
pub struct Dependency {
    pub callee: PredicateId,
    /// Whether the call is inside a negation or an aggregate, so that `callee` must be in a lower
    /// stratum.
    pub is_negative: bool,
}

impl CompiledRule {
    pub fn list_dependencies(&self) -> Vec<Dependency> {
        let mut dependencies = Vec::new();
        collect_dependencies(&self.body, false, &mut dependencies);
        dependencies
    }
}

fn collect_dependencies(
    goals: &[CompiledGoal],
    is_negative: bool,
    dependencies: &mut Vec<Dependency>,
) {
    for goal in goals {
        match &goal.operation {
            GoalOperation::Call(callee, _) => dependencies.push(Dependency {
                callee: *callee,
                is_negative,
            }),
            GoalOperation::Not(body) | GoalOperation::Aggregate { body, .. } => {
                collect_dependencies(body, true, dependencies);
            }
            _ => {}
        }
    }
}
