//! Tables, and the rules about their rows.
//!
//! A theory stores a table rule as prop-path literals, `[joins, constraints]`. `resolve` binds
//! their names. `parser` then builds a [`PathQuery`], which the backends evaluate and the search
//! constructs directly, and `printer` converts queries back to literals. A body that is not a
//! tree of independent conditions is evaluated through `expand`, as ordinary clauses.
//!
//! This module evaluates nothing and does not know where the rows are stored.

mod binning;
mod expand;
#[cfg(test)]
pub mod fixtures;
mod join_tree;
mod names;
mod parser;
mod printer;
mod query;
mod recorded_cutoff;
mod resolve;
mod tables;
mod visibility;

pub use binning::{BinnedAttribute, Binning};
pub use expand::PathExpander;
pub use join_tree::JoinTree;
pub use names::{find_name, is_same_name, normalize_name};
pub use parser::collect_references;
pub use printer::print_body;
pub use query::{AggregateCondition, CellTest, Condition, FilteredPath, JoinStep, PathQuery};
pub use resolve::find_root_table;
pub use tables::{MAX_LISTED_VALUES, MISSING_VALUE_MARKERS, Tables};
pub use visibility::{RowFilter, RowVisibility, TimestampSource};
