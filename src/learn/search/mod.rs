//! The search that the methods share. It names no rule language: a [`HypothesisSpace`] proposes literals and
//! computes coverage, and an [`Objective`] scores them.
//!
//! | module | job |
//! |---|---|
//! | `covering` | sequential covering, for rule sets and decision lists |
//! | `beam` | growing one rule; a greedy search is a beam of width 1 |
//! | `exceptions` | learning a rule's exceptions, with the labels swapped |
//! | `pool`, `mdl` | selecting a theory by minimum description length |
//! | `boosting`, `loss`, `logistic` | adding weighted rules, and fitting their weights |
//!
//! Budgets count work and never time, and ties break in a fixed order, so the result does not depend on the
//! number of threads.

mod beam;
mod boosting;
mod context;
mod covering;
mod error;
mod examples;
mod exceptions;
mod lazy_greedy;
mod linear_algebra;
mod logistic;
mod loss;
mod mdl;
mod objective;
mod pool;
mod rounding;
mod rule;
mod space;
#[cfg(test)]
pub mod test_space;
mod weights;

pub use beam::{BeamSearch, Extension, GrowthCriterion};
pub use boosting::{BoostParameters, Booster};
pub use context::{LimitReached, SearchContext};
pub use covering::{CoveringMode, CoveringProblem, CoveringStep, cover};
pub use error::{SearchError, SearchResult};
pub use examples::{CoverageCounts, ExampleSets};
pub use exceptions::{DefaultRule, ExceptionLearner};
pub use lazy_greedy::{LazyGreedyQueue, Scored};
pub use logistic::LogisticModel;
pub use loss::Loss;
pub use mdl::{MdlCosts, MdlParameters, compute_bits_per_error, compute_evidence};
pub use objective::{
    FoilGain, Objective, Statistics, compute_foil_gain, compute_max_negative_weight,
};
pub use pool::{PoolRequest, RuleId, RulePool};
pub use rounding::{
    choose_cut_between, compute_laplace_accuracy, estimate_confidence, find_shortest_number,
    round_to_hundredths,
};
pub use rule::{Candidate, Rule, RuleWithConfidence, WeightedRule, generate_exception_name};
pub use space::{HypothesisSpace, Refinement, RefinementOptions};
pub use weights::ExampleWeights;
