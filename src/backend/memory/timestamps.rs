//! Reads the timestamps of rows, whether they are stored in the rows or inherited from parents.

use std::sync::Arc;

use crate::relational::TimestampSource;
use crate::store::{Database, JoinIndex};

/// A compiled [`TimestampSource`]. A missing value is NaN.
pub struct TimestampReader<'a> {
    indexes: Vec<Arc<JoinIndex>>,
    codes: &'a [u32],
    values: &'a [f64],
}

impl<'a> TimestampReader<'a> {
    /// Reads the values as they are stored, which suffices to compare them.
    pub fn new(database: &'a Database, source: &TimestampSource) -> TimestampReader<'a> {
        let column = &database[source.column];
        let joins = source.joins.iter();
        TimestampReader {
            indexes: joins.map(|join| database.get_join_index(join)).collect(),
            codes: &column.codes,
            values: column.floats(),
        }
    }

    /// Reads dates as seconds, so that a label delay can be added to them.
    pub fn with_linear_scale(
        database: &'a Database,
        source: &TimestampSource,
    ) -> TimestampReader<'a> {
        TimestampReader {
            values: database[source.column].linear_floats(),
            ..TimestampReader::new(database, source)
        }
    }

    #[inline]
    pub fn get_latest(&self, row: u32) -> f64 {
        if self.indexes.is_empty() {
            return self.get_value(row);
        }
        self.reduce_values(row, &self.indexes, f64::max)
    }

    #[inline]
    pub fn get_earliest(&self, row: u32) -> f64 {
        if self.indexes.is_empty() {
            return self.get_value(row);
        }
        self.reduce_values(row, &self.indexes, f64::min)
    }

    #[inline]
    fn get_value(&self, row: u32) -> f64 {
        self.values[self.codes[row as usize] as usize]
    }

    /// Combines the values that `indexes` lead to from `row`. `combine` must skip NaN.
    fn reduce_values(
        &self,
        row: u32,
        indexes: &[Arc<JoinIndex>],
        combine: fn(f64, f64) -> f64,
    ) -> f64 {
        let Some((index, remaining_indexes)) = indexes.split_first() else {
            return self.get_value(row);
        };
        let parents = index.get_matching_rows(row).iter();
        parents
            .map(|&parent| self.reduce_values(parent, remaining_indexes, combine))
            .fold(f64::NAN, combine)
    }
}
