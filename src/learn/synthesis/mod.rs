//! Recursive programs, by generate and test: candidates come from FOIL gain or from enumeration, and each is
//! evaluated by running the whole program.

mod enumerate;
mod evaluated_program;
mod recursion;

pub use recursion::add_recursion;
