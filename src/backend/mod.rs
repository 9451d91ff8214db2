//! Evaluates queries on tables. [`TableBackend`] is the interface; `memory` implements it by
//! tuple-ID propagation, and `sql` by statements that run in the database.
//!
//! To add a backend, implement [`TableBackend`] and [`RuleMatcher`], translate each
//! [`RowFilter`](crate::relational::RowFilter), and construct it where `input` opens the source.

mod memory;
mod rule_matcher;
pub mod sql;
mod table_backend;

use std::sync::Arc;

pub use memory::{
    ClauseMatcher, MemoryBackend, QueryCompiler, TimestampReader, VisibleJoin, compute_aggregate,
};
pub use rule_matcher::{PredicateEvaluator, RuleCoverage, RuleMatcher, RuleSet};
pub use table_backend::{
    CountContext, CoverageGroup, CutoffCounts, RefinementCounts, RefinementParent, RilaCounts,
    TableBackend, TableColumn, ValueGap, compute_column_quantiles,
};

/// Where the rows of a task's tables are stored.
#[derive(Clone)]
pub struct TableSource {
    /// The SQL dialect of the source, which an export uses even if the rows were loaded.
    pub dialect: sql::drivers::Dialect,
    pub is_database: bool,
    pub backend: Arc<dyn TableBackend>,
    /// For checking an SQL export. Empty unless the tables were read for a theory.
    pub stored_columns: Arc<sql::StoredColumns>,
}

impl Default for TableSource {
    fn default() -> TableSource {
        TableSource {
            dialect: sql::drivers::Dialect::default(),
            is_database: false,
            backend: Arc::new(MemoryBackend),
            stored_columns: Arc::default(),
        }
    }
}
