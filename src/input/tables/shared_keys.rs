//! Links tables on a key column that they share, such as `customer_id` in an export that lacks the
//! table of customers.

use std::cmp::Reverse;

use indexmap::IndexMap;
use petgraph::unionfind::UnionFind;

use super::foreign_keys::{ForeignKeyFinder, create_foreign_key};
use super::names::{is_generic_key_name, is_key_name, join_words};
use super::primary_keys::has_key_values;
use crate::diagnostics::Result;
use crate::relational::Tables;
use crate::store::{ColumnId, JoinCondition};

/// The sets of tables that foreign keys connect. Ignored tables connect nothing.
pub fn find_connected_tables(tables: &Tables) -> UnionFind<usize> {
    let mut components = UnionFind::new(tables.database.tables.len());
    for key in &tables.foreign_keys {
        if !tables.is_table_ignored(key.from) && !tables.is_table_ignored(key.to) {
            components.union(key.from, key.to);
        }
    }
    components
}

/// The joins between equally named keys among `candidates`, for tables that are not yet connected.
/// Each leads to the target's table if that has the column, and else to the one with most values.
pub fn find_shared_keys(
    tables: &Tables,
    candidates: impl Iterator<Item = ColumnId>,
    finder: &mut ForeignKeyFinder,
) -> Result<Vec<JoinCondition>> {
    let database = &tables.database;
    let mut columns_by_name = IndexMap::<String, Vec<ColumnId>>::new();
    for id in candidates.filter(|id| !tables.is_table_ignored(id.table)) {
        let name = &database[id].name;
        if is_key_name(name) && !is_generic_key_name(name) && has_key_values(&database[id]) {
            columns_by_name
                .entry(join_words(name))
                .or_default()
                .push(id);
        }
    }
    let target_table = tables.target.map(|target| target.table);
    let mut components = find_connected_tables(tables);
    let mut joins = Vec::new();
    for mut ids in columns_by_name.into_values() {
        ids.sort_by_key(|&id| {
            (
                Some(id.table) != target_table,
                Reverse(database[id].distinct_count()),
            )
        });
        let parent = ids[0];
        for &child in &ids[1..] {
            if !components.equiv(child.table, parent.table)
                && finder.has_shared_values(child, parent)?
            {
                components.union(child.table, parent.table);
                joins.push(create_foreign_key(child, parent));
            }
        }
    }
    Ok(joins)
}
