//! Evaluates table rules in SQL, and exports a theory as a `SELECT` statement.
//!
//! Each of these modules imports only those before it:
//!
//! - `syntax`: fragments that all engines share. Every identifier is quoted and every constant is
//!   escaped, so names and values from the data are never parsed as SQL.
//! - [`drivers`]: read-only connections.
//! - [`catalog`]: the queries for a database's columns and keys.
//! - `dialect`: fragments that differ between engines.
//! - `stages`: intermediate results within an expression.
//! - `categories`, `dates` and `cells`: expressions that convert a stored value to its column's type.
//! - `join_keys` and `cell_check`: the operands of a join, and a test of an export's conversions.
//! - `builder`: the translation of a `PathQuery`, its joins and its `RowVisibility` filters.
//! - `export`, `matcher` and `refinements`: complete statements, assembled with the builder.
//! - `sql_backend`: the implementation of `TableBackend`.

mod builder;
pub mod catalog;
mod categories;
mod cell_check;
mod cells;
mod dates;
mod dialect;
pub mod drivers;
mod export;
mod join_keys;
mod matcher;
mod refinements;
mod sql_backend;
mod stages;
mod syntax;

pub use cell_check::StoredColumns;
pub use cells::CellConverter;
pub use export::{ExportInput, export_select};
pub use sql_backend::SqlBackend;
pub use syntax::{
    format_case, format_stored_cell, format_table_name, format_values_table, quote_identifier,
};
