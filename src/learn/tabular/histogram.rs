//! Assigns examples to bins, so that one pass over them scores every literal of a feature.

use itertools::Itertools;

use super::parameters::PathSearchParameters;
use crate::learn::search::Statistics;
use crate::logic::AggregateFunction;
use crate::store::JaggedArray;

/// The bin of the examples that have no value or pass no test. The other bins count from 1.
pub const MISSING_BIN: u16 = 0;

/// Two values whose relative difference is at most this differ only by rounding.
const RELATIVE_TOLERANCE: f64 = 4e-15;
/// Cancellation can leave a sum near zero with the absolute error of its larger terms, so the
/// tolerance of a sum or an average is relative to at least this magnitude.
const MIN_SUM_MAGNITUDE: f64 = 1e-3;

pub enum BinAssignment {
    /// The bin of each example.
    Single(Vec<u16>),
    /// The distinct bins of each example.
    Multiple(JaggedArray<u16>),
}

pub struct ExampleBins {
    pub assignment: BinAssignment,
    /// Includes [`MISSING_BIN`].
    pub bin_count: usize,
}

impl ExampleBins {
    /// Bins the results of `function`, where NaN is missing. Each bin gets about the same number
    /// of *distinct* values, so that a rare tail is not lost among many equal values.
    pub fn from_values(
        function: AggregateFunction,
        values: &[f64],
        parameters: &PathSearchParameters,
    ) -> ExampleBins {
        let stride = values.len().div_ceil(parameters.bin_sample_size).max(1);
        let mut distinct = values
            .iter()
            .copied()
            .step_by(stride)
            .filter(|value| !value.is_nan())
            .collect_vec();
        if let Some((min, max)) = values
            .iter()
            .copied()
            .filter(|value| !value.is_nan())
            .minmax()
            .into_option()
        {
            distinct.extend([min, max]);
        }
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup_by(|later, earlier| is_tie(function, *earlier, *later));
        let value_bin_count = distinct.len().min(parameters.max_bin_count);
        // An edge is the midpoint of two values, so that rounding cannot separate equal ones.
        let edges = (1..value_bin_count)
            .map(|bin| bin * distinct.len() / value_bin_count)
            .map(|first| distinct[first - 1].midpoint(distinct[first]))
            .collect_vec();
        let bins = values.iter().map(|&value| {
            if value.is_nan() {
                MISSING_BIN
            } else {
                1 + edges.partition_point(|&edge| edge < value) as u16
            }
        });
        ExampleBins {
            assignment: BinAssignment::Single(bins.collect()),
            bin_count: value_bin_count + 1,
        }
    }

    /// Whether all examples are in the same bins.
    pub fn is_constant(&self) -> bool {
        match &self.assignment {
            BinAssignment::Single(bins) => bins.iter().all_equal(),
            BinAssignment::Multiple(bins) => bins.iter().all_equal(),
        }
    }

    #[inline]
    pub fn is_in_bin(&self, example: u32, bin: u16) -> bool {
        match &self.assignment {
            BinAssignment::Single(bins) => bins[example as usize] == bin,
            BinAssignment::Multiple(bins) => bins.get(example as usize).contains(&bin),
        }
    }

    /// Sums `statistics`, which is parallel to `examples`, per bin.
    pub fn build_histogram(&self, examples: &[u32], statistics: &[Statistics]) -> Vec<Statistics> {
        let mut histogram = vec![Statistics::ZERO; self.bin_count];
        match &self.assignment {
            BinAssignment::Single(bins) => {
                for (&example, &statistics) in examples.iter().zip(statistics) {
                    histogram[usize::from(bins[example as usize])] += statistics;
                }
            }
            BinAssignment::Multiple(bins) => {
                for (&example, &statistics) in examples.iter().zip(statistics) {
                    for &bin in bins.get(example as usize) {
                        histogram[usize::from(bin)] += statistics;
                    }
                }
            }
        }
        histogram
    }
}

/// Whether two results of `function` are equal up to floating-point rounding.
pub fn is_tie(function: AggregateFunction, left: f64, right: f64) -> bool {
    let is_sum = matches!(
        function,
        AggregateFunction::Sum | AggregateFunction::Average
    );
    let min_magnitude = if is_sum { MIN_SUM_MAGNITUDE } else { 0.0 };
    (left - right).abs() <= RELATIVE_TOLERANCE * left.abs().max(right.abs()).max(min_magnitude)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_have_equal_numbers_of_distinct_values() {
        let parameters = PathSearchParameters {
            max_bin_count: 2,
            ..PathSearchParameters::default()
        };
        let values = [1.0, 1.0, 1.0, 2.0, 3.0, 9.0, f64::NAN];
        let bins = ExampleBins::from_values(AggregateFunction::Min, &values, &parameters);
        let histogram =
            bins.build_histogram(&[0, 1, 2, 3, 4, 5, 6], &[Statistics::new(1.0, 0.0); 7]);
        // The bins are {NaN}, {1, 2} and {3, 9}.
        assert_eq!(
            histogram
                .iter()
                .map(|bin| bin.positive_weight())
                .collect_vec(),
            [1.0, 4.0, 2.0]
        );
    }

    #[test]
    fn only_sums_tie_with_zero() {
        assert!(is_tie(AggregateFunction::Sum, 0.1 + 0.2, 0.3));
        assert!(is_tie(AggregateFunction::Sum, 0.0, 1e-18));
        assert!(!is_tie(AggregateFunction::Min, 0.0, 1e-18));
    }
}
