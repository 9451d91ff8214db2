//! Exports a theory as a file for SWI-Prolog.
//!
//! [`names`] avoids the predicates that SWI-Prolog reserves, [`goals`] gives each body our
//! semantics, and [`program`] assembles the file.

mod goals;
mod names;
mod program;

pub use program::{export_classifier, export_model};
