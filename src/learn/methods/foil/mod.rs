//! FOIL with exceptions.
//!
//! J. R. Quinlan, "Learning logical definitions from relations", Machine Learning 5 (1990). FOIL learns rules by
//! sequential covering, and grows each by the literal with the highest gain
//! `p1 * (log2(p1 / (p1 + n1)) - log2(p0 / (p0 + n0)))`, where `p` and `n` are the positives and negatives that
//! the rule covers before and after. [`original`] is that algorithm.
//!
//! Deviations:
//! - `p` and `n` count distinct examples, and not bindings.
//! - A beam replaces the greedy search. It looks past literals without gain, and penalizes description length.
//! - A rule that still covers negatives may get exceptions.
//! - Every evaluated rule enters a pool. The theory is the subset of the pool with the least description length.
//! - Wider beams then revise the theory, within a work budget, while that shortens it.
//! - A theory that fails a significance test is replaced by the empty one.

mod learner;
pub mod original;
mod parameters;
mod rule_search;

pub use learner::learn_rules;
pub use parameters::FoilParameters;
