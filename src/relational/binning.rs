//! Partitions of a column's values into bins, each of which is a candidate condition.

use super::query::{CellTest, Condition};
use crate::logic::Comparison;
use crate::store::{Cell, ColumnId, Database, Number};

/// A binning of one row of a [`JoinTree`](super::JoinTree).
#[derive(Clone, Debug)]
pub struct BinnedAttribute {
    pub row: usize,
    pub binning: Binning,
}

#[derive(Clone, Debug)]
pub enum Binning {
    /// One bin, which contains every row.
    Exists,
    /// One bin for each distinct value of the column.
    Values(ColumnId),
    /// Contiguous intervals. Each cut point is the inclusive upper bound of its bin.
    Intervals(ColumnId, Vec<Number>),
}

impl Binning {
    pub fn column(&self) -> Option<ColumnId> {
        match self {
            Binning::Exists => None,
            Binning::Values(column) | Binning::Intervals(column, _) => Some(*column),
        }
    }

    pub fn count_bins(&self, database: &Database) -> usize {
        match self {
            Binning::Exists => 1,
            Binning::Values(column) => database[*column].values.len(),
            Binning::Intervals(_, cut_points) => cut_points.len() + 1,
        }
    }

    /// The tests that select the bin: none, an equality, or the bounds of an interval.
    pub fn build_tests(&self, bin_index: usize, database: &Database) -> Vec<Condition> {
        match self {
            Binning::Exists => Vec::new(),
            Binning::Values(column) => {
                let value = database[*column].values[bin_index].clone();
                vec![Condition::Test(
                    *column,
                    CellTest::Compare(Comparison::Equal, value),
                )]
            }
            Binning::Intervals(column, cut_points) => {
                let mut tests = Vec::new();
                if bin_index > 0 {
                    let lower = Cell::Number(cut_points[bin_index - 1]);
                    tests.push(Condition::Test(
                        *column,
                        CellTest::Compare(Comparison::Greater, lower),
                    ));
                }
                if bin_index < cut_points.len() {
                    let upper = Cell::Number(cut_points[bin_index]);
                    tests.push(Condition::Test(
                        *column,
                        CellTest::Compare(Comparison::LessOrEqual, upper),
                    ));
                }
                tests
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::relational::fixtures::*;

    fn create_bound(comparison: Comparison, bound: i64) -> Condition {
        Condition::Test(
            ACCOUNT_BALANCE,
            CellTest::Compare(comparison, Cell::Number(Number::Int(bound))),
        )
    }

    #[test]
    fn intervals_are_open_below_and_closed_above() {
        let database = create_tables().database;
        let binning = Binning::Intervals(ACCOUNT_BALANCE, vec![Number::Int(10), Number::Int(20)]);
        assert_eq!(binning.count_bins(&database), 3);
        assert_eq!(
            binning.build_tests(0, &database),
            [create_bound(Comparison::LessOrEqual, 10)]
        );
        assert_eq!(
            binning.build_tests(1, &database),
            [
                create_bound(Comparison::Greater, 10),
                create_bound(Comparison::LessOrEqual, 20)
            ]
        );
        assert_eq!(
            binning.build_tests(2, &database),
            [create_bound(Comparison::Greater, 20)]
        );
    }
}
