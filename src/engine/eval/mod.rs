//! Evaluation of a compiled program: join planning, semi-naive evaluation and tabling.
//!
//! Each module imports only those before it in this order: `plan`, `flow` and `tabling` (data),
//! `fact_store`, `builtin`, `planner`, `executor`, `semi_naive`.

mod builtin;
mod executor;
mod fact_store;
mod flow;
mod memory;
mod plan;
mod planner;
mod semi_naive;
mod tabling;

pub use executor::{Executor, Materializer};
pub use fact_store::{DEFAULT_MAX_FACTS, FactStore};
pub use plan::Procedure;
pub use planner::Planner;
pub use semi_naive::materialize_dependencies;
