//! Applies a theory to the rows of a table: predictions, metrics and explanations.

mod classifier;
mod evaluation;
mod evaluator;
mod trace;

pub use classifier::{Classifier, Prediction};
pub use evaluator::{RowEvaluator, expand_program};
pub use trace::{ClauseTrace, ObservedValues, RowExplanation};
