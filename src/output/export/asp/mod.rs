//! Exports a theory as a self-contained answer set program for clingo.
//!
//! The background predicates that the theory calls are evaluated here and exported as facts. clingo
//! has only 32-bit integers, so [`scaling`] converts decimals to fixed point, and [`overflow`]
//! rejects a theory whose arithmetic would overflow. [`simulation`] rejects one whose answers would
//! change.

mod clauses;
mod overflow;
mod program;
mod scaling;
mod simulation;
mod tables;
mod terms;

use std::fmt::Display;

pub use program::export_model;
pub use tables::export_classifier;

use crate::diagnostics::{Diagnostic, Error};

/// The error for a theory that uses a feature which the ASP export cannot express.
fn build_unsupported_error(reason: impl Display) -> Error {
    Diagnostic::error(format!("cannot export to ASP: {reason}"))
        .with_hint("--to prolog has no such limit")
        .into()
}
