//! Counts the examples that a literal would cover. One pass over a binding table scores a literal
//! together with its negation, or all thresholds of a variable.

use std::cmp::Ordering;
use std::ops::Index;

use super::binding_table::{BindingTable, ExampleLabel, ExampleRows, LabelPartition};
use super::literal::Var;
use crate::logic::Comparison;
use crate::store::{Number, Value, ValueStore};

/// Summarizes a set of examples.
#[derive(Clone, Copy, Debug, Default)]
pub struct WeightedCount {
    pub weight: f64,
    /// The XOR of the examples' hashes, which identifies the set.
    pub fingerprint: u64,
}

impl WeightedCount {
    pub fn from_partition(partition: &LabelPartition) -> WeightedCount {
        let mut count = WeightedCount::default();
        for example in &partition.examples {
            count.add_example(example);
        }
        count
    }

    #[inline]
    fn add_example(&mut self, example: &ExampleRows) {
        self.weight += example.weight;
        self.fingerprint ^= example.hash;
    }

    /// Has no branch, since `is_covered` is unpredictable.
    #[inline(always)]
    pub fn add_example_if(&mut self, is_covered: bool, example: &ExampleRows) {
        let mask = u64::from(is_covered).wrapping_neg();
        self.weight += f64::from_bits(example.weight.to_bits() & mask);
        self.fingerprint ^= example.hash & mask;
    }

    /// The weight of an empty difference is exactly 0, whatever the rounding errors of the sums.
    pub fn subtract_subset(self, subset: WeightedCount) -> WeightedCount {
        let fingerprint = self.fingerprint ^ subset.fingerprint;
        let weight = if fingerprint == 0 {
            0.0
        } else {
            self.weight - subset.weight
        };
        WeightedCount {
            weight,
            fingerprint,
        }
    }
}

/// The examples that a literal covers.
#[derive(Clone, Copy, Debug, Default)]
pub struct LabelCounts {
    pub positives: WeightedCount,
    pub negatives: WeightedCount,
}

impl LabelCounts {
    #[inline(always)]
    pub fn get_mut(&mut self, label: ExampleLabel) -> &mut WeightedCount {
        match label {
            ExampleLabel::Positive => &mut self.positives,
            ExampleLabel::Negative => &mut self.negatives,
        }
    }

    pub fn has_same_examples(&self, other: &LabelCounts) -> bool {
        self.positives.fingerprint == other.positives.fingerprint
            && self.negatives.fingerprint == other.negatives.fingerprint
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Polarity {
    Plain,
    Negated,
}

impl Polarity {
    pub const BOTH: [Polarity; 2] = [Polarity::Plain, Polarity::Negated];
}

/// One value for a literal, and one for its negation.
#[derive(Clone, Copy, Debug, Default)]
pub struct ByPolarity<T> {
    pub plain: T,
    pub negated: T,
}

impl<T> ByPolarity<T> {
    #[inline]
    pub fn from_fn(mut compute: impl FnMut(Polarity) -> T) -> ByPolarity<T> {
        ByPolarity {
            plain: compute(Polarity::Plain),
            negated: compute(Polarity::Negated),
        }
    }
}

impl<T> Index<Polarity> for ByPolarity<T> {
    type Output = T;

    #[inline]
    fn index(&self, polarity: Polarity) -> &T {
        match polarity {
            Polarity::Plain => &self.plain,
            Polarity::Negated => &self.negated,
        }
    }
}

/// The result of [`count_both_polarities`].
pub struct PartitionScan {
    /// `None` if the scan stopped early.
    pub counts: Option<ByPolarity<WeightedCount>>,
    pub scanned_row_count: usize,
}

/// Counts the examples with a row for which `is_satisfied(row, example_index)` is true, and those
/// with a row for which it is false. Stops once both weights exceed their `max_weights`.
#[inline(always)]
pub fn count_both_polarities(
    partition: &LabelPartition,
    max_weights: ByPolarity<f64>,
    is_satisfied: impl Fn(&[Value], usize) -> bool,
) -> PartitionScan {
    let mut counts = ByPolarity::<WeightedCount>::default();
    let mut scanned_row_count = 0;
    for example in &partition.examples {
        if counts.plain.weight > max_weights.plain && counts.negated.weight > max_weights.negated {
            return PartitionScan {
                counts: None,
                scanned_row_count,
            };
        }
        scanned_row_count += example.row_count;
        // No early exit: the branch would be unpredictable.
        let mut satisfied_count = 0;
        for row in partition.get_rows(example) {
            satisfied_count += usize::from(is_satisfied(row, example.example_index));
        }
        counts.plain.add_example_if(satisfied_count > 0, example);
        counts
            .negated
            .add_example_if(satisfied_count < example.row_count, example);
    }
    PartitionScan {
        counts: Some(counts),
        scanned_row_count,
    }
}

pub struct ThresholdCounts {
    pub threshold: Number,
    pub counts: LabelCounts,
}

/// The strictest threshold that still covers an example.
struct ExampleExtreme<'t> {
    value: Number,
    label: ExampleLabel,
    example: &'t ExampleRows,
}

/// Orders thresholds of `comparison`, which is `>=` or `=<`, so that coverage grows.
#[inline]
pub fn compare_strictest_first(comparison: Comparison, left: &Number, right: &Number) -> Ordering {
    if comparison == Comparison::GreaterOrEqual {
        right.cmp(left)
    } else {
        left.cmp(right)
    }
}

/// Returns each threshold of `var` at which `comparison` covers another positive, strictest first.
pub fn count_thresholds(
    table: &BindingTable,
    var: Var,
    comparison: Comparison,
    values: &ValueStore,
) -> Vec<ThresholdCounts> {
    let mut extremes = Vec::new();
    for label in [ExampleLabel::Positive, ExampleLabel::Negative] {
        let partition = table.get_partition(label);
        for example in &partition.examples {
            let extreme = partition
                .get_rows(example)
                .filter_map(|row| values.as_number(row[var]))
                .min_by(|left, right| compare_strictest_first(comparison, left, right));
            if let Some(value) = extreme {
                extremes.push(ExampleExtreme {
                    value,
                    label,
                    example,
                });
            }
        }
    }
    extremes.sort_by(|left, right| compare_strictest_first(comparison, &left.value, &right.value));

    let mut thresholds = Vec::new();
    let mut counts = LabelCounts::default();
    for ties in extremes.chunk_by(|left, right| left.value.compare_numeric(right.value).is_eq()) {
        for extreme in ties {
            counts.get_mut(extreme.label).add_example(extreme.example);
        }
        if ties
            .iter()
            .any(|extreme| extreme.label == ExampleLabel::Positive)
        {
            thresholds.push(ThresholdCounts {
                threshold: ties[0].value,
                counts,
            });
        }
    }
    thresholds
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::{GraphFixture, edge};
    use super::*;

    #[test]
    fn an_example_can_satisfy_a_literal_and_its_negation() {
        let fixture = GraphFixture::new();
        let table = fixture.build_table(&[edge(0, 1)]);
        let node_3 = fixture.intern_node(3);
        let unlimited = ByPolarity::from_fn(|_| f64::INFINITY);
        let scan = count_both_polarities(&table.positives, unlimited, |row, _| row[1] == node_3);
        // Both positives have an edge to 3, and only node 1 has another edge.
        let counts = scan.counts.unwrap();
        assert_eq!(counts.plain.weight, 2.0);
        assert_eq!(counts.negated.weight, 1.0);
        assert_eq!(scan.scanned_row_count, 3);
    }

    #[test]
    fn a_scan_stops_when_both_limits_are_exceeded() {
        let table = GraphFixture::new().build_table(&[edge(0, 1)]);
        let limits = ByPolarity {
            plain: 0.5,
            negated: -1.0,
        };
        let scan = count_both_polarities(&table.positives, limits, |_, _| true);
        assert!(scan.counts.is_none());
        assert_eq!(scan.scanned_row_count, 2);
    }

    #[test]
    fn thresholds_are_the_extremes_of_the_positives() {
        let fixture = GraphFixture::new();
        let table = fixture.build_table(&[edge(0, 1)]);
        // The least successors are 2 and 3 for the positives, and 4 for the negative.
        for (comparison, expected) in [
            (
                Comparison::LessOrEqual,
                vec![(Number::Int(2), 1.0, 0.0), (Number::Int(3), 2.0, 0.0)],
            ),
            (Comparison::GreaterOrEqual, vec![(Number::Int(3), 2.0, 1.0)]),
        ] {
            let actual: Vec<_> = count_thresholds(&table, 1, comparison, fixture.engine.values())
                .iter()
                .map(|cut| {
                    (
                        cut.threshold,
                        cut.counts.positives.weight,
                        cut.counts.negatives.weight,
                    )
                })
                .collect();
            assert_eq!(actual, expected);
        }
    }
}
