//! Reads Prolog input, including the conventions of Popper and Aleph.
//!
//! `loader` opens the files and dispatches each term. The modules that it calls open no file and
//! do not know it: they return a parsed value, or add to the `LoadContext` that they are given.

pub mod aleph;
mod asp;
mod clauses;
mod context;
mod directives;
mod examples;
mod flat;
mod loader;
pub mod popper;

pub use examples::prepare_examples;
pub use loader::PrologLoader;
