//! The hypothesis space of clauses over background predicates.
//!
//! Each module imports only modules in its own row or above it.
//!
//! | modules | job |
//! |---|---|
//! | `parameters` | the tuning constants |
//! | `literal`, `scope`, `rule`, `ordering`, `cost` | rules, their validity and their description length |
//! | `naming`, `clauses` | conversion of rules to clauses |
//! | `space` | the data of one search, and exact coverage |
//! | `binding_table`, `count`, `probe`, `join`, `constant_counts` | sampled coverage of all candidate literals |
//! | `propose` | the literals that the bias allows next |
//! | `top_refinements`, `scoring`, `lookahead`, `refinement` | the best refinements of one rule |
//! | `hypothesis_space` | the interface to `learn::search` |
//! | `closed_world`, `taxonomy` | before the search: assumed negatives, and modes for the lexicon |
//! | `thresholds`, `example_profiles`, `diagnose` | after it: rounding, and explanations of errors |
//!
//! A new kind of literal needs a variant in `literal`, a cost in `cost`, a goal in `clauses`, its
//! candidates in `propose` and their counts in `scoring`.

mod binding_table;
mod clauses;
mod closed_world;
mod constant_counts;
mod cost;
mod count;
mod diagnose;
mod example_profiles;
#[cfg(test)]
mod fixtures;
mod hypothesis_space;
mod join;
mod literal;
mod lookahead;
mod naming;
mod ordering;
mod parameters;
mod probe;
mod propose;
mod refinement;
mod rule;
mod scope;
mod scoring;
mod space;
mod taxonomy;
mod thresholds;
mod top_refinements;

pub use clauses::{RuleWriter, build_plain_clause, build_program, build_query_clause};
pub use closed_world::ClosedWorld;
pub use diagnose::{
    describe_limit, explain_misclassified, suggest_list_settings, suggest_quantities,
};
pub use example_profiles::find_positives_with_unknown_constants;
pub use literal::{Arg, BodyLiteral, Var};
pub use propose::PartialClause;
pub use rule::ClauseRule;
pub use scoring::CallFilter;
pub use space::ClauseSpace;
pub use taxonomy::{Generalizer, LexicalModes};
pub use thresholds::round_thresholds;
