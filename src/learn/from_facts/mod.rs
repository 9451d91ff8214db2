//! Learns from facts and labelled examples, one target at a time.

mod background;
mod summary;
mod target;
mod theory;

pub use background::{infer_biases, list_targets};
pub use theory::{learn_from_facts, search_theory};
