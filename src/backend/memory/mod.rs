//! The backend for rows in memory. It evaluates queries directly on the dictionary-encoded columns
//! by tuple-ID propagation.

mod aggregate;
mod join;
mod matcher;
mod refinements;
mod rules;
mod timestamps;

use itertools::Itertools;
use rayon::prelude::*;
use smallvec::SmallVec;

pub use aggregate::compute_aggregate;
pub use join::VisibleJoin;
pub use matcher::{ClauseMatcher, QueryCompiler};
pub use timestamps::TimestampReader;

use super::rule_matcher::{RuleMatcher, RuleSet};
use super::table_backend::{
    CountContext, CoverageGroup, CutoffCounts, RefinementCounts, RefinementParent, TableBackend,
    TableColumn, ValueGap, compute_column_quantiles,
};
use crate::diagnostics::Result;
use crate::relational::{BinnedAttribute, PathQuery, Tables};
use crate::store::{ColumnId, Database, JoinCondition, MISSING, Table};

/// `count_rows_around_cutoff` samples this many root rows, and follows at most this many rows
/// from each.
const CUTOFF_SAMPLE_SIZE: usize = 2000;

pub struct MemoryBackend;

impl TableBackend for MemoryBackend {
    fn is_in_memory(&self) -> bool {
        true
    }

    fn require_in_memory(&self, _operation: &str) -> Result<()> {
        Ok(())
    }

    fn is_unique(&self, table: &Table, columns: &[usize]) -> Result<bool> {
        let mut keys = (0..table.row_count).map(|row| {
            columns
                .iter()
                .map(|&column| table.columns[column].codes[row])
                .collect::<SmallVec<u32, 4>>()
        });
        Ok(keys.all_unique())
    }

    fn count_shared_values(&self, child: TableColumn, parent: TableColumn) -> Result<usize> {
        let parent_codes = child.column.translate_codes(parent.column);
        Ok(parent_codes.iter().filter(|&&code| code != MISSING).count())
    }

    fn compute_join_size(&self, database: &Database, path: &[JoinCondition]) -> Result<f64> {
        // For each row of the current table, the number of join tuples that end in it.
        let mut tuple_counts = vec![1.0; database.tables[path[0].from].row_count];
        for join in path {
            tuple_counts = database
                .get_join_index(join)
                .propagate_weights(&tuple_counts, database.tables[join.to].row_count);
        }
        Ok(tuple_counts.iter().sum())
    }

    fn count_rows_around_cutoff(
        &self,
        tables: &Tables,
        path: &[JoinCondition],
        timestamp: ColumnId,
        cutoff: ColumnId,
    ) -> Result<CutoffCounts> {
        let timestamps = TimestampReader::new(&tables.database, &timestamp.into());
        let cutoffs = TimestampReader::new(&tables.database, &cutoff.into());
        let joins = path
            .iter()
            .map(|join| VisibleJoin::new(tables, cutoff.table, join))
            .collect_vec();
        let root_count = tables.database[cutoff].row_count();
        let mut counts = CutoffCounts::default();
        for root in (0..root_count as u32).step_by(root_count.div_ceil(CUTOFF_SAMPLE_SIZE).max(1)) {
            let mut rows = vec![root];
            for join in &joins {
                rows = rows
                    .iter()
                    .flat_map(|&row| join.iter_rows(row, root))
                    .take(CUTOFF_SAMPLE_SIZE)
                    .collect();
            }
            for row in rows {
                // A missing value is NaN, and counts on neither side.
                counts.earlier +=
                    usize::from(timestamps.get_latest(row) <= cutoffs.get_earliest(root));
                counts.later +=
                    usize::from(timestamps.get_latest(row) > cutoffs.get_earliest(root));
            }
        }
        Ok(counts)
    }

    fn compute_quantiles(
        &self,
        database: &Database,
        columns: &[ColumnId],
        part_count: usize,
    ) -> Result<Vec<Vec<ValueGap>>> {
        Ok(columns
            .iter()
            .map(|&column| compute_column_quantiles(&database[column], part_count))
            .collect())
    }

    fn count_refinements(
        &self,
        context: CountContext,
        parents: &[RefinementParent],
        attributes: &[BinnedAttribute],
    ) -> Result<Vec<RefinementCounts>> {
        refinements::count_refinements(context, parents, attributes)
    }

    fn count_overlaps(
        &self,
        context: CountContext,
        queries: &[PathQuery],
        max_group_count: usize,
    ) -> Result<Option<Vec<CoverageGroup>>> {
        let matchers = refinements::compile_queries(context, queries)?;
        let roots = refinements::find_uncovered_rows(context)?
            .ones()
            .map(|root| root as u32)
            .collect_vec();
        let matches: Vec<Vec<usize>> = roots
            .into_par_iter()
            .map(|root| {
                matchers
                    .iter()
                    .positions(|matcher| matcher.is_match(root, root))
                    .collect_vec()
            })
            .filter(|query_indexes| !query_indexes.is_empty())
            .collect();
        context.watch.check_cancelled()?;
        let row_counts = matches.into_iter().counts();
        if row_counts.len() > max_group_count {
            return Ok(None);
        }
        let groups = row_counts
            .into_iter()
            .map(|(query_indexes, row_count)| CoverageGroup {
                query_indexes,
                row_count,
            });
        Ok(Some(groups.collect()))
    }

    fn compile_rules<'t>(
        &self,
        tables: &'t Tables,
        rules: RuleSet,
    ) -> Result<Box<dyn RuleMatcher + 't>> {
        Ok(Box::new(rules::MemoryRuleMatcher::new(tables, rules)?))
    }
}
