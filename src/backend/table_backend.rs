//! The operations that schema inference, RILA and prediction need from tables. Each returns counts
//! or matches, so it can run where the rows are stored: in memory or in a database.

use itertools::Itertools;

use super::rule_matcher::{RuleMatcher, RuleSet};
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::relational::{BinnedAttribute, JoinTree, PathQuery, Tables};
use crate::store::{Cell, Column, ColumnId, Database, JoinCondition, Number, Table};

pub trait TableBackend: Send + Sync {
    /// Whether the columns hold their rows' codes. If not, they hold only statistics.
    fn is_in_memory(&self) -> bool;

    /// Fails unless the rows are in memory. `operation` is the subject of the error message.
    fn require_in_memory(&self, operation: &str) -> Result<()>;

    /// Whether no two rows agree in all of `columns`, which have no missing values.
    fn is_unique(&self, table: &Table, columns: &[usize]) -> Result<bool>;

    /// The number of distinct values that occur in both columns.
    fn count_shared_values(&self, child: TableColumn, parent: TableColumn) -> Result<usize>;

    /// The cardinality of the join along `path`, which is not materialized.
    fn compute_join_size(&self, database: &Database, path: &[JoinCondition]) -> Result<f64>;

    /// Compares the `timestamp` of the rows at the end of `path` with the `cutoff` of their root
    /// row. The backend may count only a sample of the root rows.
    fn count_rows_around_cutoff(
        &self,
        tables: &Tables,
        path: &[JoinCondition],
        timestamp: ColumnId,
        cutoff: ColumnId,
    ) -> Result<CutoffCounts>;

    /// For each of `columns`, the gaps that split its distinct values into `part_count` equal parts.
    fn compute_quantiles(
        &self,
        database: &Database,
        columns: &[ColumnId],
        part_count: usize,
    ) -> Result<Vec<Vec<ValueGap>>>;

    /// Counts the conjunction of each parent with each bin of each attribute. The result omits
    /// refinements without uncovered positives, and its order is unspecified.
    fn count_refinements(
        &self,
        context: CountContext,
        parents: &[RefinementParent],
        attributes: &[BinnedAttribute],
    ) -> Result<Vec<RefinementCounts>>;

    /// Groups the uncovered labelled rows by the non-empty set of `queries` that match them.
    /// `None` if there are more than `max_group_count` groups.
    fn count_overlaps(
        &self,
        context: CountContext,
        queries: &[PathQuery],
        max_group_count: usize,
    ) -> Result<Option<Vec<CoverageGroup>>>;

    /// Prepares `rules` for the rows of the target table. Fails, with the clause's span, if the
    /// backend cannot evaluate one of them.
    fn compile_rules<'t>(
        &self,
        tables: &'t Tables,
        rules: RuleSet,
    ) -> Result<Box<dyn RuleMatcher + 't>>;
}

/// A column with its table. Schema inference passes columns that are not in the table yet.
#[derive(Clone, Copy)]
pub struct TableColumn<'a> {
    pub table: &'a Table,
    pub column: &'a Column,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CutoffCounts {
    /// Rows whose timestamp is at most the cutoff.
    pub earlier: usize,
    pub later: usize,
}

/// Two consecutive distinct values of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueGap {
    pub lower: Number,
    pub upper: Number,
}

/// The arguments that RILA's counting requests share. Every query is over `tree`.
#[derive(Clone, Copy)]
pub struct CountContext<'a> {
    pub tables: &'a Tables,
    pub tree: &'a JoinTree,
    /// A row is uncovered if none of these matches it.
    pub rules: &'a [PathQuery],
    pub watch: &'a Watch,
}

impl CountContext<'_> {
    pub fn get_target_column(&self) -> ColumnId {
        self.tables.get_target_column()
    }
}

/// A hypothesis to refine.
pub struct RefinementParent {
    /// The code of its class in the target column.
    pub class_code: u32,
    pub query: PathQuery,
}

/// Numbers of distinct labelled rows of the target table that a hypothesis matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RilaCounts {
    /// The positives that no rule covers yet.
    pub uncovered: usize,
    pub positives: usize,
    pub negatives: usize,
}

/// The counts of one parent conjoined with one bin of one attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RefinementCounts {
    pub parent_index: usize,
    pub attribute_index: usize,
    pub bin_index: usize,
    pub counts: RilaCounts,
}

/// The number of rows that exactly these queries match.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoverageGroup {
    /// Ascending.
    pub query_indexes: Vec<usize>,
    pub row_count: usize,
}

/// [`TableBackend::compute_quantiles`] for a column whose distinct values are all listed.
pub fn compute_column_quantiles(column: &Column, part_count: usize) -> Vec<ValueGap> {
    let value_count = column.values.len();
    let neighbours = column
        .values
        .iter()
        .filter_map(Cell::as_number)
        .tuple_windows();
    neighbours
        .zip(1..)
        .filter(|(_, rank)| rank * part_count % value_count < part_count)
        .map(|((lower, upper), _)| ValueGap { lower, upper })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::ColumnType;

    #[test]
    fn quantiles_split_distinct_values_evenly() {
        let mut column = Column::new("amount".into(), ColumnType::Number);
        column.values = (1..=9)
            .map(|value| Cell::Number(Number::Int(value)))
            .collect();
        assert_eq!(
            compute_column_quantiles(&column, 3),
            [
                ValueGap {
                    lower: Number::Int(3),
                    upper: Number::Int(4)
                },
                ValueGap {
                    lower: Number::Int(6),
                    upper: Number::Int(7)
                },
            ]
        );
    }
}
