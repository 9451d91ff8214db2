//! A join index combined with the visibility filters of a root table.

use std::cmp::Ordering;
use std::sync::Arc;

use super::timestamps::TimestampReader;
use crate::relational::{RowFilter, RowVisibility, Tables};
use crate::store::{JoinCondition, JoinIndex};

/// A compiled [`RowFilter`] on timestamps.
enum TimeFilter<'a> {
    NotAfterCutoff {
        timestamps: TimestampReader<'a>,
        cutoffs: TimestampReader<'a>,
        is_required: bool,
    },
    LabelKnown {
        times: TimestampReader<'a>,
        delay: f64,
    },
}

impl TimeFilter<'_> {
    /// A missing value is NaN, which is unordered.
    #[inline]
    fn is_hidden(&self, row: u32, root: u32) -> bool {
        match self {
            TimeFilter::NotAfterCutoff {
                timestamps,
                cutoffs,
                is_required,
            } => timestamps
                .get_latest(row)
                .partial_cmp(&cutoffs.get_earliest(root))
                .map_or(*is_required, Ordering::is_gt),
            TimeFilter::LabelKnown { times, delay } => {
                let is_known = times.get_latest(row) + delay < times.get_earliest(root);
                !is_known
            }
        }
    }
}

/// A join as a rule about a row of one root table follows it.
pub struct VisibleJoin<'a> {
    pub index: Arc<JoinIndex>,
    is_root_excluded: bool,
    time_filters: Vec<TimeFilter<'a>>,
}

impl<'a> VisibleJoin<'a> {
    pub fn new(tables: &'a Tables, root_table: usize, join: &JoinCondition) -> VisibleJoin<'a> {
        let database = &tables.database;
        let mut visible = VisibleJoin {
            index: database.get_join_index(join),
            is_root_excluded: false,
            time_filters: Vec::new(),
        };
        for filter in RowVisibility::new(tables, root_table).get_join_filters(join) {
            match filter {
                RowFilter::ExcludeRoot => visible.is_root_excluded = true,
                RowFilter::NotAfterCutoff {
                    timestamp,
                    cutoff,
                    is_required,
                } => {
                    visible.time_filters.push(TimeFilter::NotAfterCutoff {
                        timestamps: TimestampReader::new(database, &timestamp),
                        cutoffs: TimestampReader::new(database, &cutoff),
                        is_required,
                    });
                }
                RowFilter::LabelKnown { timestamp, delay } => {
                    let times = TimestampReader::with_linear_scale(database, &timestamp);
                    visible
                        .time_filters
                        .push(TimeFilter::LabelKnown { times, delay });
                }
            }
        }
        visible
    }

    #[inline]
    fn is_hidden(&self, row: u32, root: u32) -> bool {
        self.is_root_excluded && row == root
            || self
                .time_filters
                .iter()
                .any(|filter| filter.is_hidden(row, root))
    }

    /// The rows that match the row `from` and are visible to the row `root`, ascending.
    #[inline]
    pub fn iter_rows(&self, from: u32, root: u32) -> impl Iterator<Item = u32> {
        self.index
            .get_matching_rows(from)
            .iter()
            .copied()
            .filter(move |&row| !self.is_hidden(row, root))
    }

    /// Overwrites `joined_rows` with the distinct visible rows that match any of `rows`, ascending.
    #[inline]
    pub fn propagate_rows(&self, rows: &[u32], root: u32, joined_rows: &mut Vec<u32>) {
        joined_rows.clear();
        for &row in rows {
            joined_rows.extend(self.iter_rows(row, root));
        }
        if rows.len() > 1 {
            joined_rows.sort_unstable();
            joined_rows.dedup();
        }
    }
}
