//! Terms, clauses, programs and theories: the data that the other layers exchange.
//!
//! These types have no parser, no join plan and no database connection.

mod cell_terms;
mod classification;
mod clause;
mod column_profile;
mod coverage;
mod literal;
mod path_terms;
mod predicate;
mod program;
mod self_join;
mod term;
mod theory;

pub use cell_terms::format_cell;
pub use classification::{Classification, ColumnName, DefaultClass, TimestampLink};
pub use clause::Clause;
pub use column_profile::ColumnProfile;
pub use coverage::CoverageCounts;
pub use literal::{AggregateFunction, Comparison, Literal};
pub use path_terms::{AggregateTerm, ColumnTerm, ComparisonTerm, JoinTerm, PathTerm, TableAlias};
pub use predicate::Predicate;
pub use program::Program;
pub use term::Term;
pub use theory::{DecisionMode, Taxonomy, Theory};
