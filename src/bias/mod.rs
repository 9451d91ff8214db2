//! The language bias: which rules a learner may construct.
//!
//! [`RuleConstraints`] holds the limits that the settings impose on every learner. [`Bias`] holds
//! the types and modes of one target predicate, which are inferred in three stages: `candidates`
//! selects the usable predicates, `types` infers the types of their arguments from the statistics
//! in `columns`, and `mode_builder` combines those with the declarations.

mod candidates;
mod columns;
mod constraints;
mod inference;
mod mode;
mod mode_builder;
mod named_predicates;
mod theory_check;
mod types;

pub use constraints::RuleConstraints;
pub use inference::Bias;
pub use mode::{Mode, Slot};
pub use named_predicates::IgnoredPredicates;
pub use theory_check::remove_violations;
pub use types::TypeRole;
