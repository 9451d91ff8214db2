//! Applies a theory to facts: predictions, proofs and metrics for atoms, and rankings of actions.

mod clause_index;
mod evaluation;
mod inference;
mod policy;
mod proof;
mod ranker;
mod validation;

pub use inference::{AtomPrediction, Model, add_state_facts};
pub use policy::{ActionExplanation, evaluate_episodes, evaluate_policy, explain_choice};
pub use proof::{AtomExplanation, ClauseFailure, Justification, Proof};
pub use ranker::{RankedAction, Ranker, ScoreSource, saturate_back_off};
pub use validation::warn_skipped;
