//! Applies a theory to a task: predictions, rankings, metrics and explanations.
//!
//! [`create_predictor`] is the entry point for any kind of theory. It wraps [`Model`], which
//! evaluates clauses on facts, or [`Classifier`], which evaluates them on the rows of a table.

mod facts;
mod metrics;
mod predictor;
mod query;
mod rows;
mod taxonomy;

pub use facts::{
    ActionExplanation, AtomExplanation, AtomPrediction, ClauseFailure, Justification, Model, Proof,
    RankedAction, Ranker, ScoreSource, add_state_facts, evaluate_policy, explain_choice,
    saturate_back_off,
};
pub use metrics::{
    BinaryConfusion, ConfusionMatrix, CoverageWeights, Evaluation, ExampleKey, compute_ratio,
};
pub use predictor::{ExamplePrediction, Explanation, Predictor, create_predictor, evaluate};
pub use query::{QuerySolutions, query};
pub use rows::{
    Classifier, ClauseTrace, ObservedValues, Prediction, RowEvaluator, RowExplanation,
    expand_program,
};
pub use taxonomy::{find_required_taxonomy, resolve_taxonomy};
