//! The rules against target leakage, as data.
//!
//! The memory backend, the SQL builder and the expansion to clauses each translate [`RowFilter`];
//! none of them decides when a filter applies.

use super::query::CellTest;
use super::tables::Tables;
use crate::store::{ColumnId, JoinCondition, SECONDS_PER_DAY};

/// Where the timestamp of a row is stored: in `column` of the row that `joins` lead to.
///
/// If a parent key is not unique there can be several values. The latest of them counts as a
/// timestamp and the earliest as a cutoff, which hides the most rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimestampSource {
    /// Foreign keys from child to parent. Empty for a column of the row itself.
    pub joins: Vec<JoinCondition>,
    pub column: ColumnId,
}

impl From<ColumnId> for TimestampSource {
    fn from(column: ColumnId) -> TimestampSource {
        TimestampSource {
            joins: Vec::new(),
            column,
        }
    }
}

/// A condition that a joined row must satisfy relative to the root row.
#[derive(Clone, Debug, PartialEq)]
pub enum RowFilter {
    /// The joined row is not the root row, whose label is the value to predict.
    ExcludeRoot,
    /// The joined row's `timestamp` is not greater than the root row's `cutoff`.
    NotAfterCutoff {
        timestamp: TimestampSource,
        cutoff: TimestampSource,
        /// Whether the row is hidden if either value is missing.
        is_required: bool,
    },
    /// The joined row is in the root table, and its `timestamp` plus `delay` is less than that of
    /// the root row. The row is hidden if either value is missing.
    LabelKnown {
        timestamp: TimestampSource,
        /// In seconds if the timestamps are dates.
        delay: f64,
    },
}

/// The rows and columns that a rule about a row of the table `root` can read.
#[derive(Clone, Copy)]
pub struct RowVisibility<'a> {
    tables: &'a Tables,
    root: usize,
}

impl<'a> RowVisibility<'a> {
    pub fn new(tables: &'a Tables, root: usize) -> RowVisibility<'a> {
        RowVisibility { tables, root }
    }

    /// For rules about the target table. `tables` must have a target.
    pub fn for_target(tables: &'a Tables) -> RowVisibility<'a> {
        RowVisibility::new(tables, tables.get_target_column().table)
    }

    /// The filters on the rows that `join` leads to. If there are none, the join does not depend on
    /// the root row.
    pub fn get_join_filters(&self, join: &JoinCondition) -> Vec<RowFilter> {
        let mut filters = Vec::new();
        if join.to == self.root {
            filters.push(RowFilter::ExcludeRoot);
        }
        let Some(cutoff) = self.get_cutoff() else {
            return filters;
        };
        if join.to == self.root
            && let Some(delay) = self.get_label_delay()
        {
            let timestamp = cutoff;
            filters.push(RowFilter::LabelKnown { timestamp, delay });
            return filters;
        }
        for timestamp in self.list_timestamp_sources(join.to) {
            // A timestamp that is inherited from the source row of `join` has been checked there.
            let first_join = timestamp.joins.first();
            if first_join.is_none_or(|first| *first != join.reversed()) {
                filters.push(RowFilter::NotAfterCutoff {
                    is_required: self.is_timestamp_required(join.to, &timestamp),
                    timestamp,
                    cutoff: cutoff.clone(),
                });
            }
        }
        filters
    }

    /// An event of unknown time may be in the future. An event that inherits from several others
    /// needs none in particular, because their foreign keys may be optional.
    fn is_timestamp_required(&self, table: usize, source: &TimestampSource) -> bool {
        let event_tables = &self.tables.event_tables;
        let mut event_sources = self.list_timestamp_sources(table);
        event_sources.retain(|other| event_tables.contains(&other.column.table));
        event_tables.contains(&table)
            && (source.joins.is_empty() || table == self.root || event_sources == [source.clone()])
    }

    /// Whether a learned rule may test `column` in the root row.
    pub fn is_testable_in_root(&self, column: ColumnId) -> bool {
        self.tables.target != Some(column) && !self.tables.ignored_columns.contains(&column)
    }

    /// Whether a learned rule may test `column` in a joined row. Under a cutoff, a visible row can
    /// hold values that were not known yet: a later date, such as its closing date, and its label.
    pub fn is_testable_in_joined_row(&self, column: ColumnId) -> bool {
        let tables = self.tables;
        if tables.ignored_columns.contains(&column) {
            return false;
        }
        if self.get_cutoff().is_none() || tables.timestamp_columns.contains(&column) {
            return true;
        }
        if tables.target == Some(column) {
            return tables.label_delay.is_some();
        }
        !tables.database[column].column_type.is_date()
            || self.list_timestamp_sources(column.table).is_empty()
    }

    /// Whether a learned rule may apply `test` to a testable `column`. A missing label only marks a
    /// row that is yet to be predicted, so its distribution differs between learning and prediction.
    pub fn is_test_allowed(&self, column: ColumnId, test: &CellTest) -> bool {
        *test != CellTest::Missing || self.tables.target != Some(column)
    }

    /// Whether a learned rule may count the rows with some value of `column` that a one-to-many
    /// join reaches. A group's count of a label without the root row is its total minus that row's
    /// own label, which a threshold would recover.
    pub fn is_sibling_count_allowed(&self, column: ColumnId) -> bool {
        self.tables.target != Some(column) || self.tables.label_delay.is_some()
    }

    /// The as-of cutoff, which applies only to rules about the target table.
    pub fn get_cutoff(&self) -> Option<TimestampSource> {
        if self.tables.target?.table != self.root {
            return None;
        }
        let sources = self.list_timestamp_sources(self.root);
        sources.into_iter().next()
    }

    /// The time from a row's cutoff until its label is known, in seconds if the cutoff is a date.
    pub fn get_label_delay(&self) -> Option<f64> {
        let delay = self.tables.label_delay?;
        let cutoff_column = &self.tables.database[self.get_cutoff()?.column];
        Some(if cutoff_column.column_type.is_date() {
            (delay * SECONDS_PER_DAY as f64).round()
        } else {
            delay
        })
    }

    /// The timestamp column of `table`, then those that it inherits.
    pub fn list_timestamp_sources(&self, table: usize) -> Vec<TimestampSource> {
        self.extend_sources(table, &[])
    }

    /// The sources that start with `path`, which leads to `table`.
    fn extend_sources(&self, table: usize, path: &[JoinCondition]) -> Vec<TimestampSource> {
        let mut columns = self.tables.timestamp_columns.iter();
        let mut sources = Vec::new();
        if let Some(&column) = columns.find(|column| column.table == table) {
            let joins = path.to_vec();
            sources.push(TimestampSource { joins, column });
        }
        for link in &self.tables.timestamp_links {
            // The links of a handwritten theory may form a cycle.
            let is_cycle = link.to == table || path.iter().any(|join| join.from == link.to);
            if link.from == table && !is_cycle {
                let extended_path = [path, std::slice::from_ref(link)].concat();
                sources.extend(self.extend_sources(link.to, &extended_path));
            }
        }
        sources
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::relational::fixtures::*;

    fn create_cutoff_filter(timestamp: TimestampSource) -> RowFilter {
        RowFilter::NotAfterCutoff {
            timestamp,
            cutoff: LOAN_DATE.into(),
            is_required: false,
        }
    }

    #[test]
    fn filters_exclude_the_root_and_later_rows() {
        let tables = create_tables();
        let visibility = RowVisibility::new(&tables, LOAN);
        assert_eq!(
            visibility.get_join_filters(&create_join(ACCOUNT, LOAN)),
            [
                RowFilter::ExcludeRoot,
                create_cutoff_filter(LOAN_DATE.into())
            ]
        );
        assert_eq!(
            visibility.get_join_filters(&create_join(ACCOUNT, CARD)),
            [create_cutoff_filter(CARD_ISSUED.into())]
        );
        assert_eq!(visibility.get_join_filters(&create_join(LOAN, ACCOUNT)), []);
    }

    #[test]
    fn cutoff_applies_only_to_the_target_table() {
        let tables = create_tables();
        let visibility = RowVisibility::new(&tables, CARD);
        assert_eq!(
            visibility.get_join_filters(&create_join(ACCOUNT, CARD)),
            [RowFilter::ExcludeRoot]
        );
        assert_eq!(visibility.get_join_filters(&create_join(ACCOUNT, LOAN)), []);
    }

    #[test]
    fn inherited_timestamp_is_checked_unless_the_join_comes_from_its_row() {
        let mut tables = create_tables();
        tables.timestamp_links = vec![create_join(ACCOUNT, CARD), create_join(CARD, ACCOUNT)];
        let visibility = RowVisibility::new(&tables, LOAN);
        let inherited = TimestampSource {
            joins: vec![create_join(ACCOUNT, CARD)],
            column: CARD_ISSUED,
        };
        assert_eq!(
            visibility.get_join_filters(&create_join(LOAN, ACCOUNT)),
            [create_cutoff_filter(inherited)]
        );
        assert_eq!(visibility.get_join_filters(&create_join(CARD, ACCOUNT)), []);
    }

    #[test]
    fn labels_of_dated_rows_need_a_delay() {
        let mut tables = create_tables();
        assert!(!RowVisibility::new(&tables, LOAN).is_testable_in_joined_row(LOAN_STATUS));
        tables.label_delay = Some(0.5);
        let visibility = RowVisibility::new(&tables, LOAN);
        assert!(visibility.is_testable_in_joined_row(LOAN_STATUS));
        assert!(!visibility.is_testable_in_root(LOAN_STATUS));
        assert_eq!(visibility.get_label_delay(), Some(43_200.0));
    }

    #[test]
    fn secondary_dates_and_ignored_columns_are_not_testable() {
        let mut tables = create_tables();
        let visibility = RowVisibility::new(&tables, LOAN);
        assert!(visibility.is_testable_in_joined_row(CARD_ISSUED));
        assert!(!visibility.is_testable_in_joined_row(CARD_CLOSED));
        tables.timestamp_columns.clear();
        tables.ignored_columns.push(CARD_ISSUED);
        let visibility = RowVisibility::new(&tables, LOAN);
        assert!(!visibility.is_testable_in_joined_row(CARD_ISSUED));
        assert!(visibility.is_testable_in_joined_row(CARD_CLOSED));
        assert!(visibility.is_testable_in_joined_row(LOAN_STATUS));
    }
}
