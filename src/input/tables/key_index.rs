//! Finds the keys that a column may reference, by name and by value, without comparing every column
//! with every key.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{
    is_generic_key_name, is_possible_key_name, join_words, list_name_forms, list_name_suffixes,
    list_table_references, matches_key_name,
};
use super::primary_keys::{IntegerRange, has_key_values, is_counter, list_referable_columns};
use crate::store::{Cell, Column, ColumnId, Database};

/// The most keys that a column is compared with, for each kind of evidence.
pub const MAX_PARENT_CANDIDATES: usize = 32;
/// A key with more values is searched in its own dictionary. There are few such keys.
const MAX_HASHED_KEY_VALUES: usize = 10_000;
/// The number of a column's values that are looked up. Nearly all its values must be in the key.
const PROBE_COUNT: usize = 8;

type ColumnsByName = FxHashMap<String, Vec<ColumnId>>;

fn iter_columns<'m>(
    columns: &'m ColumnsByName,
    name: &str,
) -> impl Iterator<Item = ColumnId> + use<'m> {
    columns.get(name).into_iter().flatten().copied()
}

/// The columns that may reference a key, by the names to which they refer.
pub struct ReferenceIndex {
    by_table_name: ColumnsByName,
    by_key_name: ColumnsByName,
}

impl ReferenceIndex {
    pub fn new(database: &Database) -> ReferenceIndex {
        let mut by_table_name = ColumnsByName::default();
        let mut by_key_name = ColumnsByName::default();
        for id in database
            .all_column_ids()
            .filter(|&id| has_key_values(&database[id]))
        {
            for name in list_table_references(&database[id].name) {
                by_table_name.entry(name).or_default().push(id);
            }
            for name in list_name_suffixes(&database[id].name) {
                by_key_name.entry(name).or_default().push(id);
            }
        }
        ReferenceIndex {
            by_table_name,
            by_key_name,
        }
    }

    /// Whether the name of a column in another table refers to `column` of the table at `table_index`.
    pub fn is_referenced(&self, database: &Database, table_index: usize, column: &Column) -> bool {
        let table = &database.tables[table_index];
        let is_first = table.columns[0].name == column.name;
        let has_table_reference = is_first
            && list_name_forms(&table.name)
                .iter()
                .flat_map(|form| iter_columns(&self.by_table_name, form))
                .any(|id| id.table != table_index);
        has_table_reference
            || (is_first || is_possible_key_name(&column.name))
                && !is_generic_key_name(&column.name)
                && iter_columns(&self.by_key_name, &join_words(&column.name)).any(|id| {
                    id.table != table_index && matches_key_name(&database[id].name, &column.name)
                })
    }
}

/// The columns that a single-column foreign key may reference. Each list of keys starts with the
/// one that has the fewest values.
#[derive(Default)]
pub struct KeyIndex {
    keys: Vec<ColumnId>,
    keys_by_table: Vec<Vec<ColumnId>>,
    keys_by_name: ColumnsByName,
    tables_by_name: FxHashMap<String, Vec<usize>>,
    counters: FxHashSet<ColumnId>,
    /// The counters that are not zero-padded texts, by ascending maximum.
    sorted_counters: Vec<(ColumnId, IntegerRange)>,
}

impl KeyIndex {
    pub fn new(database: &Database) -> KeyIndex {
        let mut index = KeyIndex::default();
        for (table_index, table) in database.tables.iter().enumerate() {
            let keys = list_referable_columns(table)
                .into_iter()
                .map(|column| ColumnId {
                    table: table_index,
                    column,
                });
            index.keys_by_table.push(keys.collect());
            for form in list_name_forms(&table.name) {
                index
                    .tables_by_name
                    .entry(form)
                    .or_default()
                    .push(table_index);
            }
        }
        index.keys = index.keys_by_table.concat();
        index
            .keys
            .sort_by_key(|&key| database[key].distinct_count());
        for &key in &index.keys {
            let column = &database[key];
            if !is_generic_key_name(&column.name) {
                index
                    .keys_by_name
                    .entry(join_words(&column.name))
                    .or_default()
                    .push(key);
            }
            if is_counter(column) {
                let range = IntegerRange::from_column(column);
                index.counters.insert(key);
                index
                    .sorted_counters
                    .extend(range.map(|range| (key, range)));
            }
        }
        index
            .sorted_counters
            .sort_by(|(_, a), (_, b)| a.max.total_cmp(&b.max));
        index
    }

    pub fn get_table_keys(&self, table_index: usize) -> &[ColumnId] {
        &self.keys_by_table[table_index]
    }

    pub fn is_counter(&self, key: ColumnId) -> bool {
        self.counters.contains(&key)
    }

    pub fn list_non_counter_keys(&self) -> Vec<ColumnId> {
        self.keys
            .iter()
            .copied()
            .filter(|&key| !self.is_counter(key))
            .collect()
    }

    /// The indexes of the tables after which `column_name` is named.
    pub fn find_named_tables(&self, column_name: &str) -> Vec<usize> {
        let references = list_table_references(column_name);
        let tables = references
            .iter()
            .filter_map(|name| self.tables_by_name.get(name));
        tables.flatten().copied().sorted().dedup().collect()
    }

    /// A superset of the keys for which `matches_key_name` holds.
    pub fn iter_similarly_named_keys(&self, column_name: &str) -> impl Iterator<Item = ColumnId> {
        let suffixes = list_name_suffixes(column_name).into_iter();
        suffixes.flat_map(|suffix| iter_columns(&self.keys_by_name, &suffix))
    }

    /// The counters whose range contains `range`, the one with the least maximum first.
    pub fn iter_enclosing_counters(
        &self,
        range: IntegerRange,
    ) -> impl Iterator<Item = (ColumnId, IntegerRange)> {
        let first_index = self
            .sorted_counters
            .partition_point(|(_, other)| other.max < range.max);
        let counters = self.sorted_counters[first_index..].iter().copied();
        counters
            .take(MAX_PARENT_CANDIDATES)
            .filter(move |(_, other)| other.min <= range.min)
    }
}

/// Keys by their values.
#[derive(Default)]
pub struct KeyValueIndex {
    small_keys: FxHashMap<Cell, Vec<ColumnId>>,
    large_keys: Vec<(ColumnId, Arc<Column>)>,
}

impl KeyValueIndex {
    /// Of many keys with one value, those that are inserted first are found.
    pub fn insert_key(&mut self, key: ColumnId, column: Arc<Column>) {
        if column.values.len() > MAX_HASHED_KEY_VALUES {
            self.large_keys.push((key, column));
            return;
        }
        for cell in &column.values {
            let keys = self.small_keys.entry(cell.clone()).or_default();
            if keys.len() < MAX_PARENT_CANDIDATES {
                keys.push(key);
            }
        }
    }

    /// The keys that contain one of a sample of the values of `column`.
    pub fn find_overlapping_keys(&self, column: &Column) -> Vec<ColumnId> {
        let mut keys = Vec::new();
        for cell in column
            .values
            .iter()
            .step_by(column.values.len() / PROBE_COUNT + 1)
        {
            keys.extend(self.small_keys.get(cell).into_iter().flatten());
            for (key, key_column) in &self.large_keys {
                if !key_column.find_code_range(cell).is_empty() {
                    keys.push(*key);
                }
            }
        }
        keys.into_iter().sorted().dedup().collect()
    }
}
