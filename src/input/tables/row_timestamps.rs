//! Chooses the timestamp of the rows of each table for a given cutoff: a column of the table, or
//! else the timestamps of its parents.

use std::cmp::Reverse;

use itertools::Itertools;

use super::time_names::{is_audit_name, is_birth_name};
use crate::relational::{Tables, TimestampSource, is_same_name};
use crate::store::{Cell, Column, ColumnId, ColumnType, JoinCondition};

/// The as-of filter, before it is stored in [`Tables`].
pub struct RowTimestamps {
    pub cutoff: TimestampSource,
    /// At most one for each table that is not on the path to the cutoff column.
    pub related_columns: Vec<ColumnId>,
    /// The tables whose rows are never hidden.
    pub undated_tables: Vec<usize>,
}

impl RowTimestamps {
    /// `given_columns` and `undated_tables` replace the choice for their tables.
    pub fn new(
        tables: &Tables,
        cutoff: TimestampSource,
        given_columns: &[ColumnId],
        undated_tables: &[usize],
    ) -> RowTimestamps {
        let mut related_columns = Vec::new();
        for table in 0..tables.database.tables.len() {
            if is_on_cutoff_path(&cutoff, table) || undated_tables.contains(&table) {
                continue;
            }
            let given = given_columns.iter().copied().find(|id| id.table == table);
            related_columns.extend(given.or_else(|| choose_column(tables, table, cutoff.column)));
        }
        RowTimestamps {
            cutoff,
            related_columns,
            undated_tables: undated_tables.to_vec(),
        }
    }

    pub fn store_in(&self, tables: &mut Tables) {
        tables.timestamp_links = self.list_links(tables);
        tables.timestamp_columns = [&[self.cutoff.column], &self.related_columns[..]].concat();
        tables.event_tables = self.list_event_tables(tables);
    }

    /// The target table, and the tables that reference it or one of its ancestors, directly or not.
    /// Any other row is a parent of a visible row, so it exists at the cutoff even if it is undated.
    pub fn list_event_tables(&self, tables: &Tables) -> Vec<usize> {
        let target_table = tables.get_target_column().table;
        let foreign_keys = tables.foreign_keys.iter().map(|key| (key.from, key.to));
        let ancestors = list_reachable_tables(vec![target_table], foreign_keys.clone());
        let reversed_keys = foreign_keys.map(|(from, to)| (to, from));
        let mut descendants = list_reachable_tables(ancestors.clone(), reversed_keys);
        descendants.retain(|&table| {
            let mut columns = self.related_columns.iter();
            (table == target_table || !ancestors.contains(&table))
                && !columns.any(|&id| id.table == table && is_birth_name(&tables.database[id].name))
        });
        descendants
    }

    /// The path to the cutoff, and each foreign key from an undated table to a dated one. A row
    /// cannot be older than any of its parents.
    fn list_links(&self, tables: &Tables) -> Vec<JoinCondition> {
        let mut links = self.cutoff.joins.clone();
        let candidates = tables
            .foreign_keys
            .iter()
            .filter(|key| self.is_inheriting(tables, key.from) && !is_mutual(tables, key))
            .collect_vec();
        while let Some(&key) = candidates
            .iter()
            .find(|key| !links.contains(key) && self.is_dated(key.to, &links))
        {
            links.push(key.clone());
        }
        links
    }

    /// A date of birth does not say when the row was added, so its table inherits too.
    fn is_inheriting(&self, tables: &Tables, table: usize) -> bool {
        !is_on_cutoff_path(&self.cutoff, table)
            && !self.undated_tables.contains(&table)
            && self
                .related_columns
                .iter()
                .all(|&id| id.table != table || is_birth_name(&tables.database[id].name))
    }

    fn is_dated(&self, table: usize, links: &[JoinCondition]) -> bool {
        table == self.cutoff.column.table
            || self.related_columns.iter().any(|id| id.table == table)
            || links.iter().any(|link| link.from == table)
    }
}

/// `tables`, then every table that `edges` lead to from them.
fn list_reachable_tables(
    mut tables: Vec<usize>,
    edges: impl Iterator<Item = (usize, usize)> + Clone,
) -> Vec<usize> {
    while let Some((_, to)) = edges
        .clone()
        .find(|(from, to)| tables.contains(from) && !tables.contains(to))
    {
        tables.push(to);
    }
    tables
}

fn is_on_cutoff_path(cutoff: &TimestampSource, table: usize) -> bool {
    cutoff.column.table == table || cutoff.joins.iter().any(|join| join.from == table)
}

/// Whether the parent also references the child, as in `customer.last_order_id`. Either row may
/// then be the older one.
fn is_mutual(tables: &Tables, key: &JoinCondition) -> bool {
    let mut keys = tables.foreign_keys.iter();
    keys.any(|other| other.from == key.to && other.to == key.from)
}

/// Whether the values of `column` can be compared with a numeric cutoff. A year is often part of a key.
pub fn is_numeric_time(column: &Column) -> bool {
    column.column_type.is_numeric()
        || column.column_type == ColumnType::Key
            && matches!(column.values.last(), Some(Cell::Number(_)))
}

/// The date column with the fewest missing values, and an audit column only if there is no other.
/// A tie goes to the one with the latest date, which hides the most rows. For a numeric `cutoff`
/// it is the column with the same name.
fn choose_column(tables: &Tables, table: usize, cutoff: ColumnId) -> Option<ColumnId> {
    let database = &tables.database;
    let cutoff = &database[cutoff];
    let mut ids = database.column_ids(table);
    if !cutoff.column_type.is_date() {
        return ids.find(|&id| {
            is_same_name(&database[id].name, &cutoff.name) && is_numeric_time(&database[id])
        });
    }
    ids.filter(|&id| database[id].column_type.is_date())
        .max_by_key(|&id| {
            let column = &database[id];
            let missing_count = column.count_codes()[0];
            let is_mostly_missing = 2 * missing_count > column.row_count();
            let is_audit = is_audit_name(&column.name) || is_entirely_after(column, cutoff);
            (
                !is_mostly_missing && !is_birth_name(&column.name),
                !is_audit,
                Reverse(missing_count),
                column.values.last(),
            )
        })
}

/// Whether every value of `column` is greater than every value of `cutoff`.
pub fn is_entirely_after(column: &Column, cutoff: &Column) -> bool {
    column.values.first() > cutoff.values.last()
}
