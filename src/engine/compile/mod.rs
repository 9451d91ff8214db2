//! Static analysis of a program: compiled rules, the dependency graph, strata and the evaluation
//! strategy of each predicate. Nothing here reads a fact or runs a rule.

mod builtin;
mod catalog;
mod compiler;
mod definitions;
mod disjunction;
mod expression;
mod graph;
mod pattern;
mod rule;
mod safety;
mod subsumption;

pub use builtin::{Builtin, is_unsupported};
pub use catalog::{AdornedPredicate, Catalog, Component, EvaluationStrategy};
pub use compiler::compile_clause;
#[cfg(test)]
pub use definitions::parse_trusted_clauses;
pub use definitions::{PredicateDefinitions, PredicateOrigin};
pub use expression::Expression;
pub use graph::find_dependencies;
pub use pattern::TermPattern;
pub use rule::{CompiledGoal, CompiledRule, GoalOperation, PredicateId};
pub use safety::is_goal_ready;
pub use subsumption::find_minimized_predicates;
