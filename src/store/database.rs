//! Tables of typed columns, with a cache of the joins between them.
//!
//! A cached join index is valid for the columns from which it was built, so a column must be
//! changed through [`Database::replace_column`].

use std::ops::Index;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::column::Column;
use super::join_index::JoinIndex;
use super::value::Name;
use crate::control::lock_mutex;

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub name: Name,
    /// The schema that qualifies `name` in SQL.
    pub schema: Option<Name>,
    pub row_count: usize,
    pub columns: Vec<Arc<Column>>,
    /// The column indexes of the primary key. Empty if the table has none.
    pub primary_key: Vec<usize>,
    /// The pseudocolumn that identifies a row in the source database, such as SQLite's `rowid`.
    pub row_id_column: Option<&'static str>,
}

/// A table index and a column index within that table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId {
    pub table: usize,
    pub column: usize,
}

/// The indexes of two columns that a [`JoinCondition`] requires to be equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnPair {
    /// The column of the source table.
    pub from: usize,
    /// The column of the target table.
    pub to: usize,
}

/// A directed equi-join between two tables.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct JoinCondition {
    /// The index of the source table.
    pub from: usize,
    /// The index of the target table.
    pub to: usize,
    pub column_pairs: Vec<ColumnPair>,
}

impl JoinCondition {
    /// The same join in the opposite direction.
    pub fn reversed(&self) -> JoinCondition {
        let column_pairs = self.column_pairs.iter().map(|pair| ColumnPair {
            from: pair.to,
            to: pair.from,
        });
        JoinCondition {
            from: self.to,
            to: self.from,
            column_pairs: column_pairs.collect(),
        }
    }

    /// `column_pairs` with the table of each column.
    pub fn column_id_pairs(&self) -> impl Iterator<Item = (ColumnId, ColumnId)> {
        self.column_pairs.iter().map(|&ColumnPair { from, to }| {
            let source = ColumnId {
                table: self.from,
                column: from,
            };
            let target = ColumnId {
                table: self.to,
                column: to,
            };
            (source, target)
        })
    }
}

/// Initialized outside the lock of the cache, so that different joins are built concurrently.
type LazyJoinIndex = Arc<OnceLock<Arc<JoinIndex>>>;

/// Clones share their columns and their cache of join indexes.
#[derive(Clone, Default)]
pub struct Database {
    pub tables: Vec<Table>,
    join_indexes: Arc<Mutex<FxHashMap<JoinCondition, LazyJoinIndex>>>,
}

impl Index<ColumnId> for Database {
    type Output = Column;

    fn index(&self, column_id: ColumnId) -> &Column {
        &self.tables[column_id.table].columns[column_id.column]
    }
}

impl Database {
    pub fn new(tables: Vec<Table>) -> Database {
        Database {
            tables,
            join_indexes: Arc::default(),
        }
    }

    pub fn column_ids(&self, table: usize) -> impl Iterator<Item = ColumnId> + use<> {
        (0..self.tables[table].columns.len()).map(move |column| ColumnId { table, column })
    }

    pub fn all_column_ids(&self) -> impl Iterator<Item = ColumnId> {
        (0..self.tables.len()).flat_map(|table| self.column_ids(table))
    }

    /// `table.column` without quotes, which is the syntax of flags.
    pub fn format_column_name(&self, column_id: ColumnId) -> String {
        let table_name = &self.tables[column_id.table].name;
        format!("{table_name}.{}", self[column_id].name)
    }

    /// Replaces a column and invalidates the join indexes on it. Clones are not affected.
    pub fn replace_column(&mut self, column_id: ColumnId, column: Column) {
        self.tables[column_id.table].columns[column_id.column] = Arc::new(column);
        let mut join_indexes = lock_mutex(&self.join_indexes).clone();
        join_indexes.retain(|condition, _| {
            condition
                .column_id_pairs()
                .all(|(from, to)| from != column_id && to != column_id)
        });
        self.join_indexes = Arc::new(Mutex::new(join_indexes));
    }

    /// Counts the rows whose foreign key has no missing value and matches no row of the parent table.
    pub fn count_orphans(&self, foreign_key: &JoinCondition) -> usize {
        let join_index = self.get_join_index(foreign_key);
        (0..self.tables[foreign_key.from].row_count)
            .filter(|&row| join_index.get_matching_rows(row as u32).is_empty())
            .filter(|&row| {
                foreign_key
                    .column_id_pairs()
                    .all(|(child, _)| self[child].get_cell(row).is_some())
            })
            .count()
    }

    /// The index for `condition`, which is built on first use.
    pub fn get_join_index(&self, condition: &JoinCondition) -> Arc<JoinIndex> {
        let lazy_index = lock_mutex(&self.join_indexes)
            .entry(condition.clone())
            .or_default()
            .clone();
        let index = lazy_index.get_or_init(|| {
            let column_pairs = condition
                .column_id_pairs()
                .map(|(from, to)| (&self[from], &self[to]));
            Arc::new(JoinIndex::new(column_pairs))
        });
        index.clone()
    }
}
