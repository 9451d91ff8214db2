//! Infers foreign keys from column names and from the inclusion of values.

use std::cmp::Reverse;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cells::is_missing_marker;
use super::key_index::{KeyIndex, KeyValueIndex, MAX_PARENT_CANDIDATES};
use super::names::{is_key_name, is_plural_name, is_self_reference_name, matches_key_name};
use super::primary_keys::{IntegerRange, has_key_values};
use super::raw_table::RawTable;
use super::typed_tables::reconvert_column;
use crate::backend::{TableBackend, TableColumn};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::relational::normalize_name;
use crate::store::{Cell, Column, ColumnId, ColumnPair, ColumnType, Database, JoinCondition};

/// The fraction of a column's values that the parent key must contain, with and without a name
/// that refers to the parent.
const MIN_INCLUSION_WITH_NAME: f64 = 0.3;
const MIN_INCLUSION_WITHOUT_NAME: f64 = 0.9;
/// The distinct integers that are needed as evidence in a column that is not named like a key.
const MIN_UNNAMED_KEY_VALUES: usize = 10;
/// The fraction of a counter's range that a column must span for a link to be suggested, with and
/// without the name of a key.
const MIN_RANGE_COVERAGE_WITH_NAME: f64 = 0.5;
const MIN_RANGE_COVERAGE_WITHOUT_NAME: f64 = 0.9;

/// Why a column may reference a key.
#[derive(Clone, Copy, PartialEq)]
enum ForeignKeyEvidence {
    TableName,
    KeyName,
    SelfReferenceName,
    Values,
}

/// A key that a column may reference. The least candidate, by the order of the fields, is chosen.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ParentCandidate {
    shared_count: Reverse<usize>,
    is_same_table: bool,
    /// Of two keys that contain the values, the one with fewer unreferenced rows is more likely.
    key_count: usize,
    key: ColumnId,
}

/// The tables that have a composite primary key with the same column names.
struct CompositeKeyGroup {
    /// Normalized, in the order of the key.
    column_names: Vec<String>,
    /// The table with the most rows first.
    table_indexes: Vec<usize>,
}

pub fn has_column(foreign_key: &JoinCondition, id: ColumnId) -> bool {
    foreign_key
        .column_id_pairs()
        .any(|(child, parent)| child == id || parent == id)
}

pub fn create_foreign_key(child: ColumnId, parent: ColumnId) -> JoinCondition {
    JoinCondition {
        from: child.table,
        to: parent.table,
        column_pairs: vec![ColumnPair {
            from: child.column,
            to: parent.column,
        }],
    }
}

pub struct ForeignKeyFinder<'a> {
    raw_tables: &'a [RawTable],
    database: &'a Database,
    backend: &'a dyn TableBackend,
    watch: &'a Watch,
    /// Whether values alone, without a matching name, are evidence of a foreign key.
    allows_value_matches: bool,
    key_index: KeyIndex,
    /// Built on first use.
    value_index: Option<KeyValueIndex>,
    /// By the last of their column names.
    composite_key_groups: FxHashMap<String, Vec<Arc<CompositeKeyGroup>>>,
    /// The non-numeric columns that have been converted to `ColumnType::Key`.
    key_columns: FxHashMap<ColumnId, Arc<Column>>,
}

impl<'a> ForeignKeyFinder<'a> {
    pub fn new(
        raw_tables: &'a [RawTable],
        database: &'a Database,
        backend: &'a dyn TableBackend,
        allows_value_matches: bool,
        watch: &'a Watch,
    ) -> ForeignKeyFinder<'a> {
        ForeignKeyFinder {
            raw_tables,
            database,
            backend,
            watch,
            allows_value_matches,
            key_index: KeyIndex::new(database),
            value_index: None,
            composite_key_groups: group_composite_keys(database),
            key_columns: FxHashMap::default(),
        }
    }

    /// The foreign keys on the columns at `candidates` in the table at `table_index`.
    pub fn find_foreign_keys(
        &mut self,
        table_index: usize,
        candidates: &[usize],
    ) -> Result<Vec<JoinCondition>> {
        let composite_keys = self.find_composite_keys(table_index, candidates)?;
        let mut foreign_keys = Vec::new();
        for &column in candidates {
            self.watch.check_cancelled()?;
            let child = ColumnId {
                table: table_index,
                column,
            };
            // A part of a composite key may also reference an ancestor table, but that table is
            // reachable through the composite key.
            if !composite_keys.iter().any(|key| has_column(key, child))
                && let Some(parent) = self.find_parent_key(child)?
            {
                foreign_keys.push(create_foreign_key(child, parent));
            }
        }
        foreign_keys.extend(composite_keys);
        Ok(foreign_keys)
    }

    /// Whether `parent` has enough of the values of `child` to link two columns of the same name.
    pub fn has_shared_values(&mut self, child: ColumnId, parent: ColumnId) -> Result<bool> {
        let candidate = self.check_inclusion(child, parent, ForeignKeyEvidence::KeyName)?;
        Ok(candidate.is_some())
    }

    /// A warning if `child`, which has no link, may reference a key but the evidence is too weak.
    pub fn warn_about_rejected_link(&self, child: ColumnId) -> Option<Diagnostic> {
        let column = &self.database[child];
        if !has_key_values(column) || self.is_table_key(child) {
            return None;
        }
        let named_keys = self.list_named_keys(child);
        let (key, reason) = match named_keys.first() {
            Some(&key) if is_key_name(&column.name) => (key, "few of its values occur there"),
            Some(_) => return None,
            None => (
                self.find_enclosing_counter(child)?,
                "their names are unrelated, and any counter would contain its values",
            ),
        };
        let child_name = self.database.format_column_name(child);
        let key_name = self.database.format_column_name(key);
        let text = format!("{child_name} is not linked to {key_name}: {reason}");
        let hint =
            format!("pass `--link '{child_name}={key_name}'` or `--link '{child_name}=none'`");
        Some(Diagnostic::warning(text).with_hint(hint))
    }

    /// The key of another table that is a counter, and most of whose range `child` spans.
    fn find_enclosing_counter(&self, child: ColumnId) -> Option<ColumnId> {
        let column = &self.database[child];
        let range = IntegerRange::from_column(column).filter(|_| self.allows_value_matches)?;
        let (key, key_range) = self
            .key_index
            .iter_enclosing_counters(range)
            .find(|(key, _)| key.table != child.table)?;
        let coverage = range.width() / key_range.width();
        let is_plausible = if is_key_name(&column.name) {
            coverage >= MIN_RANGE_COVERAGE_WITH_NAME
        } else {
            coverage >= MIN_RANGE_COVERAGE_WITHOUT_NAME
                && column.distinct_count() >= MIN_UNNAMED_KEY_VALUES
                && key_range.min > 1.0
        };
        is_plausible.then_some(key)
    }

    /// The column with its values parsed as keys.
    fn get_key_column(&mut self, id: ColumnId) -> Arc<Column> {
        if self.database[id].column_type.is_numeric() {
            return self.database.tables[id.table].columns[id.column].clone();
        }
        let column = self.key_columns.entry(id).or_insert_with(|| {
            Arc::new(reconvert_column(
                self.raw_tables,
                self.database,
                id,
                ColumnType::Key,
            ))
        });
        column.clone()
    }

    fn is_table_key(&self, id: ColumnId) -> bool {
        self.key_index.get_table_keys(id.table).contains(&id)
    }

    /// Tries each kind of evidence, the strongest first.
    fn find_parent_key(&mut self, child: ColumnId) -> Result<Option<ColumnId>> {
        if !has_key_values(&self.database[child]) {
            return Ok(None);
        }
        for evidence in [
            ForeignKeyEvidence::TableName,
            ForeignKeyEvidence::KeyName,
            ForeignKeyEvidence::SelfReferenceName,
            ForeignKeyEvidence::Values,
        ] {
            let mut candidates = Vec::new();
            for key in self.list_candidate_keys(child, evidence) {
                candidates.extend(self.check_inclusion(child, key, evidence)?);
            }
            if let Some(best) = candidates.into_iter().min() {
                return Ok(Some(best.key));
            }
        }
        Ok(None)
    }

    fn list_candidate_keys(
        &mut self,
        child: ColumnId,
        evidence: ForeignKeyEvidence,
    ) -> Vec<ColumnId> {
        match evidence {
            ForeignKeyEvidence::TableName => self.list_named_table_keys(child),
            ForeignKeyEvidence::KeyName => self.list_equally_named_keys(child),
            _ if self.is_table_key(child) => Vec::new(),
            ForeignKeyEvidence::SelfReferenceName
                if is_self_reference_name(&self.database[child].name) =>
            {
                self.key_index.get_table_keys(child.table).to_vec()
            }
            ForeignKeyEvidence::Values if self.allows_value_matches => {
                self.list_overlapping_keys(child)
            }
            _ => Vec::new(),
        }
    }

    /// The keys of other tables to which the name of `child` refers.
    fn list_named_keys(&self, child: ColumnId) -> Vec<ColumnId> {
        let mut keys = self.list_named_table_keys(child);
        keys.extend(self.list_equally_named_keys(child));
        keys.retain(|key| key.table != child.table);
        keys
    }

    /// The keys of the tables after which `child` is named.
    fn list_named_table_keys(&self, child: ColumnId) -> Vec<ColumnId> {
        let name = &self.database[child].name;
        let table_indexes = self.key_index.find_named_tables(name);
        if self.is_table_key(child) && table_indexes.contains(&child.table) {
            return Vec::new();
        }
        // `num_orders` counts orders, and any count is among the values of a counter.
        let is_count = self.database[child].column_type.is_numeric() && is_plural_name(name);
        table_indexes
            .into_iter()
            .flat_map(|table_index| self.key_index.get_table_keys(table_index))
            .copied()
            .filter(|&key| key != child && !(is_count && self.key_index.is_counter(key)))
            .take(MAX_PARENT_CANDIDATES)
            .collect()
    }

    /// The keys whose name `child` has.
    fn list_equally_named_keys(&self, child: ColumnId) -> Vec<ColumnId> {
        let tables = &self.database.tables;
        let name = &self.database[child].name;
        let is_child_key = self.is_table_key(child);
        if is_child_key && !self.key_index.find_named_tables(name).is_empty() {
            return Vec::new();
        }
        self.key_index
            .iter_similarly_named_keys(name)
            // Of two tables with the same key, the smaller one extends the larger.
            .filter(|key| {
                !is_child_key
                    || (tables[child.table].row_count, key.table)
                        < (tables[key.table].row_count, child.table)
            })
            .filter(|&key| key != child && matches_key_name(name, &self.database[key].name))
            .take(MAX_PARENT_CANDIDATES)
            .collect()
    }

    /// The keys that are unlikely to share values with `child` by chance. A counter is never one:
    /// it contains any small integers, such as another table's counter or a duration in months.
    fn list_overlapping_keys(&mut self, child: ColumnId) -> Vec<ColumnId> {
        let name = &self.database[child].name;
        let is_named_key = is_key_name(name);
        let named_tables = self.key_index.find_named_tables(name);
        if !is_named_key && self.database.tables.len() == 1
            || named_tables.iter().any(|&index| index != child.table)
        {
            return Vec::new();
        }
        let child_column = self.get_key_column(child);
        if !has_distinctive_values(&child_column) {
            return Vec::new();
        }
        let value_index = self
            .value_index
            .take()
            .unwrap_or_else(|| self.build_value_index());
        let mut keys = self
            .value_index
            .insert(value_index)
            .find_overlapping_keys(&child_column);
        keys.retain(|key| is_named_key || key.table != child.table);
        keys
    }

    fn build_value_index(&mut self) -> KeyValueIndex {
        let mut value_index = KeyValueIndex::default();
        for key in self.key_index.list_non_counter_keys() {
            value_index.insert_key(key, self.get_key_column(key));
        }
        value_index
    }

    /// A candidate if `key` contains as many of the values of `child` as `evidence` requires.
    fn check_inclusion(
        &mut self,
        child: ColumnId,
        key: ColumnId,
        evidence: ForeignKeyEvidence,
    ) -> Result<Option<ParentCandidate>> {
        self.watch.check_cancelled()?;
        let child_column = self.get_key_column(child);
        let key_column = self.get_key_column(key);
        let mut shared_count = self.backend.count_shared_values(
            TableColumn {
                table: &self.database.tables[child.table],
                column: &child_column,
            },
            TableColumn {
                table: &self.database.tables[key.table],
                column: &key_column,
            },
        )?;
        if self.backend.is_in_memory() {
            shared_count += child_column.count_spelling_variants(&key_column);
        }
        // A key column keeps markers such as `NA` as values.
        let texts = child_column.values.iter().filter_map(Cell::as_text);
        let marker_count = texts.filter(|text| is_missing_marker(text)).count();
        let value_count = child_column.distinct_count() - marker_count;
        let key_count = key_column.distinct_count();
        let min_shared_count = match evidence {
            ForeignKeyEvidence::TableName | ForeignKeyEvidence::KeyName => {
                // The parent table may be a sample, with as few as a third of the child's values.
                let max_shared_count = key_count.max(child_column.distinct_count() / 3);
                MIN_INCLUSION_WITH_NAME * value_count.min(max_shared_count) as f64
            }
            ForeignKeyEvidence::SelfReferenceName | ForeignKeyEvidence::Values => {
                MIN_INCLUSION_WITHOUT_NAME * value_count as f64
            }
        };
        if shared_count == 0 || (shared_count as f64) < min_shared_count {
            return Ok(None);
        }
        Ok(Some(ParentCandidate {
            shared_count: Reverse(shared_count),
            is_same_table: key.table == child.table,
            key_count,
            key,
        }))
    }

    /// For each group of composite primary keys whose names the `candidates` have, a foreign key to
    /// the largest table that contains their values.
    fn find_composite_keys(
        &mut self,
        child_index: usize,
        candidates: &[usize],
    ) -> Result<Vec<JoinCondition>> {
        let tables = &self.database.tables;
        let child = &tables[child_index];
        let mut columns_by_name = IndexMap::<String, usize>::new();
        for &index in candidates {
            let name = normalize_name(&child.columns[index].name).collect();
            columns_by_name.entry(name).or_insert(index);
        }
        let groups = columns_by_name
            .keys()
            .filter_map(|name| self.composite_key_groups.get(name));
        let mut foreign_keys = Vec::new();
        for group in groups.flatten().cloned().collect_vec() {
            let columns = group
                .column_names
                .iter()
                .map(|name| columns_by_name.get(name).copied());
            let Some(columns) = columns.collect::<Option<Vec<usize>>>() else {
                continue;
            };
            let has_same_key = child
                .primary_key
                .iter()
                .sorted()
                .eq(columns.iter().sorted());
            for &parent_index in group.table_indexes.iter().take(MAX_PARENT_CANDIDATES) {
                let parent = &tables[parent_index];
                // Of two tables with the same key, only the smaller one references the other.
                if has_same_key
                    && (child.row_count, parent_index) >= (parent.row_count, child_index)
                {
                    break;
                }
                let pairs = columns.iter().zip(&parent.primary_key);
                let foreign_key = JoinCondition {
                    from: child_index,
                    to: parent_index,
                    column_pairs: pairs.map(|(&from, &to)| ColumnPair { from, to }).collect(),
                };
                if self.has_matching_rows(&foreign_key)? {
                    foreign_keys.push(foreign_key);
                    break;
                }
            }
        }
        Ok(foreign_keys)
    }

    fn has_matching_rows(&mut self, foreign_key: &JoinCondition) -> Result<bool> {
        self.watch.check_cancelled()?;
        let database = self.database;
        // Only the two tables are copied, so that the cost is independent of the table count.
        let mut child = database.tables[foreign_key.from].clone();
        let mut parent = database.tables[foreign_key.to].clone();
        for (child_id, parent_id) in foreign_key.column_id_pairs() {
            for (table, id) in [(&mut child, child_id), (&mut parent, parent_id)] {
                if !database[id].column_type.is_date() {
                    table.columns[id.column] = self.get_key_column(id);
                }
            }
        }
        let min_join_size = MIN_INCLUSION_WITH_NAME * child.row_count as f64;
        let join = JoinCondition {
            from: 0,
            to: 1,
            ..foreign_key.clone()
        };
        let join_size = self
            .backend
            .compute_join_size(&Database::new(vec![child, parent]), &[join])?;
        Ok(join_size > 0.0 && join_size >= min_join_size)
    }
}

fn group_composite_keys(database: &Database) -> FxHashMap<String, Vec<Arc<CompositeKeyGroup>>> {
    let mut tables_by_names = IndexMap::<Vec<String>, Vec<usize>>::new();
    let tables = database.tables.iter().enumerate();
    for (table_index, table) in tables.sorted_by_key(|(_, table)| Reverse(table.row_count)) {
        let key_columns = table.primary_key.iter().map(|&index| &table.columns[index]);
        let names = key_columns.map(|column| normalize_name(&column.name).collect());
        tables_by_names
            .entry(names.collect())
            .or_default()
            .push(table_index);
    }
    let mut groups = FxHashMap::<String, Vec<_>>::default();
    for (column_names, table_indexes) in tables_by_names {
        if let [_, .., last_name] = &column_names[..] {
            let group_list = groups.entry(last_name.clone()).or_default();
            group_list.push(Arc::new(CompositeKeyGroup {
                column_names,
                table_indexes,
            }));
        }
    }
    groups
}

/// Whether the values of `column` are unlikely to be in a key by chance, unless it is a counter.
fn has_distinctive_values(column: &Column) -> bool {
    let value_count = column.values.len();
    if IntegerRange::from_column(column).is_some() {
        return value_count >= MIN_UNNAMED_KEY_VALUES
            || value_count >= 2 && is_key_name(&column.name);
    }
    let mut texts = column.values.iter().filter_map(Cell::as_text);
    value_count >= 2 && texts.any(|text| text.len() > 1)
}
