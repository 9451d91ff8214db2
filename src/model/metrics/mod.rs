//! The counts that result from running a theory on labelled input, and the metrics derived from
//! them.

mod confusion;
mod evaluation;

pub use confusion::{BinaryConfusion, ConfusionMatrix, compute_ratio};
pub use evaluation::{CoverageWeights, Evaluation, ExampleKey, MAX_SAMPLE_COUNT};
