//! Counts the related rows of each table before and after a cutoff.

use crate::backend::{CutoffCounts, TableBackend};
use crate::diagnostics::Result;
use crate::relational::Tables;
use crate::store::{ColumnId, JoinCondition};

/// The maximum number of joins between a target row and the related rows that are counted.
const MAX_JOIN_DEPTH: usize = 4;
/// Rows that merely share a parent with a target row, such as all rows in its district, are
/// counted only if the join is selective in at least one direction.
const MAX_SIBLINGS_PER_TARGET_ROW: f64 = 32.0;
const MAX_TARGET_ROWS_PER_SIBLING: f64 = 4.0;

pub struct RelatedRowCounter<'a> {
    /// They have no timestamp columns yet, so that no row is hidden.
    pub tables: &'a Tables,
    /// The related rows are those of the rows of its table.
    pub cutoff_column: ColumnId,
    pub backend: &'a dyn TableBackend,
}

impl RelatedRowCounter<'_> {
    /// The counts for each of `timestamp_columns`, which are in other tables than the cutoff.
    pub fn count_rows(&self, timestamp_columns: &[ColumnId]) -> Result<Vec<CutoffCounts>> {
        let mut counts = vec![CutoffCounts::default(); timestamp_columns.len()];
        if !timestamp_columns.is_empty() {
            self.add_counts(timestamp_columns, &[], &mut counts)?;
        }
        Ok(counts)
    }

    /// Adds to `counts` the rows on every acyclic extension of `path` that ends in the table of
    /// one of `columns`.
    fn add_counts(
        &self,
        columns: &[ColumnId],
        path: &[JoinCondition],
        counts: &mut [CutoffCounts],
    ) -> Result<()> {
        let tables = self.tables;
        let root = self.cutoff_column.table;
        for join in tables.iter_joins_from(path.last().map_or(root, |last| last.to)) {
            let column_index = columns.iter().position(|id| id.table == join.to);
            let is_visited = join.to == root || path.iter().any(|earlier| earlier.to == join.to);
            let is_extensible =
                path.len() + 1 < MAX_JOIN_DEPTH && tables.iter_joins_from(join.to).count() > 1;
            if is_visited || column_index.is_none() && !is_extensible {
                continue;
            }
            let extended_path = [path, &[join]].concat();
            if self.is_unselective_sibling_join(&extended_path)? {
                continue;
            }
            if let Some(index) = column_index {
                let path_counts = self.backend.count_rows_around_cutoff(
                    tables,
                    &extended_path,
                    columns[index],
                    self.cutoff_column,
                )?;
                counts[index].earlier += path_counts.earlier;
                counts[index].later += path_counts.later;
            }
            if is_extensible {
                self.add_counts(columns, &extended_path, counts)?;
            }
        }
        Ok(())
    }

    /// Whether `path` ends by going to a parent and then to too many of that parent's children.
    fn is_unselective_sibling_join(&self, path: &[JoinCondition]) -> Result<bool> {
        let [.., previous, last] = path else {
            return Ok(false);
        };
        let foreign_keys = &self.tables.foreign_keys;
        if !foreign_keys.contains(previous) || foreign_keys.contains(last) {
            return Ok(false);
        }
        let database = &self.tables.database;
        let target_row_count = database.tables[self.cutoff_column.table].row_count as f64;
        let sibling_row_count = database.tables[last.to].row_count as f64;
        let max_join_size = (MAX_SIBLINGS_PER_TARGET_ROW * target_row_count)
            .max(MAX_TARGET_ROWS_PER_SIBLING * sibling_row_count);
        Ok(self.backend.compute_join_size(database, path)? > max_join_size)
    }
}
