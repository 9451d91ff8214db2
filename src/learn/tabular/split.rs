//! Finds the best literal of a feature: first among the boundaries of its histogram, then exactly
//! among the values of the two bins next to the best boundary.

use itertools::Itertools;

use super::features::{Feature, Measure, NumericMeasure};
use super::histogram::{BinAssignment, MISSING_BIN, is_tie};
use super::join_paths::JoinPath;
use super::literal::PathLiteral;
use super::parameters::LiteralKinds;
use super::threshold::{Threshold, ThresholdSide};
use crate::learn::search::{Objective, Statistics};
use crate::logic::{AggregateFunction, Comparison};
use crate::relational::{AggregateCondition, CellTest, Condition, JoinStep, PathQuery, Tables};
use crate::store::{Cell, Column};

/// A split must beat the best so far by more than this, so that rounding does not break ties.
const GAIN_TOLERANCE: f64 = 1e-9;

/// The bins that a literal selects, before any negation.
#[derive(Clone, Copy)]
enum BinSelection {
    Single(u16),
    Range(BinBoundary),
}

/// One side of the boundary between two bins that have only empty bins between them.
#[derive(Clone, Copy)]
struct BinBoundary {
    lower_bin: u16,
    upper_bin: u16,
    side: ThresholdSide,
}

#[derive(Clone, Copy)]
pub struct Split {
    selection: BinSelection,
    is_negated: bool,
    pub gain: f64,
}

/// A split with its exact threshold.
pub struct ExactSplit {
    pub literal: PathLiteral,
    /// The subset of [`SplitFinder::examples`] that satisfies the literal.
    pub examples: Vec<u32>,
    pub gain: f64,
}

/// Two consecutive values of a feature, and the gain of a threshold between them.
struct ScoredGap {
    lower: f64,
    upper: f64,
    gain: f64,
}

/// An example in one of the two bins of a [`BinBoundary`].
struct BoundaryExample {
    value: f64,
    statistics: Statistics,
    bin: u16,
}

/// Scores splits of the examples that a rule covers.
pub struct SplitFinder<'a, O> {
    pub tables: &'a Tables,
    pub objective: &'a O,
    pub literal_kinds: LiteralKinds,
    pub allows_negation: bool,
    pub negation_discount: f64,
    /// Indices into a feature's bins.
    pub examples: &'a [u32],
    /// Parallel to `examples`.
    pub statistics: &'a [Statistics],
    /// The sum of `statistics`.
    pub total: Statistics,
}

impl<O: Objective> SplitFinder<'_, O> {
    /// `None` if no split has a positive gain.
    pub fn find_best_split(&self, feature: &Feature) -> Option<Split> {
        let histogram = feature.bins.build_histogram(self.examples, self.statistics);
        let occupied_bins = (1..feature.bins.bin_count as u16)
            .filter(|&bin| histogram[usize::from(bin)] != Statistics::ZERO);
        let is_extended = self.literal_kinds == LiteralKinds::Extended;
        let allows_complement = self.allows_negation && is_extended;
        let mut best = None;

        let Measure::Numeric(measure) = feature.measure else {
            for bin in occupied_bins.filter(|&bin| feature.is_bin_allowed(bin, self.tables)) {
                self.score_bin(&mut best, bin, &histogram, allows_complement);
            }
            return best;
        };
        let missing = histogram[usize::from(MISSING_BIN)];
        let has_missing_values = missing != Statistics::ZERO;
        if has_missing_values && feature.path.steps.is_empty() && is_extended {
            self.score_bin(&mut best, MISSING_BIN, &histogram, allows_complement);
        }
        let allows_below = self.is_side_allowed(feature, measure, ThresholdSide::Below);
        let allows_above = self.is_side_allowed(feature, measure, ThresholdSide::Above);
        let non_missing = self.total - missing;
        let mut below = Statistics::ZERO;
        for (lower_bin, upper_bin) in occupied_bins.tuple_windows() {
            below += histogram[usize::from(lower_bin)];
            for (side, selected, is_allowed) in [
                (ThresholdSide::Below, below, allows_below),
                (ThresholdSide::Above, non_missing - below, allows_above),
            ] {
                let selection = BinSelection::Range(BinBoundary {
                    lower_bin,
                    upper_bin,
                    side,
                });
                if is_allowed {
                    self.score_split(&mut best, selection, selected, false);
                }
                // Without missing values, the complement of one side is the other side.
                if allows_complement && has_missing_values {
                    self.score_split(&mut best, selection, selected, true);
                }
            }
        }
        best
    }

    /// Whether `literal_kinds` and `allows_negation` admit the literal that selects `side`.
    fn is_side_allowed(
        &self,
        feature: &Feature,
        measure: NumericMeasure,
        side: ThresholdSide,
    ) -> bool {
        if measure.is_existence {
            // The side below is printed as `not [...]`.
            return side == ThresholdSide::Above
                || self.allows_negation && self.literal_kinds != LiteralKinds::Existential;
        }
        is_row_test(feature, measure, side)
            || match self.literal_kinds {
                LiteralKinds::Existential => false,
                LiteralKinds::Original => !matches!(
                    measure.function,
                    AggregateFunction::Min | AggregateFunction::Max
                ),
                LiteralKinds::Extended => true,
            }
    }

    #[inline]
    fn score_bin(
        &self,
        best: &mut Option<Split>,
        bin: u16,
        histogram: &[Statistics],
        allows_complement: bool,
    ) {
        let selected = histogram[usize::from(bin)];
        self.score_split(best, BinSelection::Single(bin), selected, false);
        if allows_complement {
            self.score_split(best, BinSelection::Single(bin), selected, true);
        }
    }

    /// Replaces `best` if this split is better. `selected` sums the bins of `selection`.
    #[inline]
    fn score_split(
        &self,
        best: &mut Option<Split>,
        selection: BinSelection,
        selected: Statistics,
        is_negated: bool,
    ) {
        let split = Split {
            selection,
            is_negated,
            gain: self.compute_gain(selected, is_negated),
        };
        if self.discount_gain(split)
            > best.map_or(0.0, |best| self.discount_gain(best)) + GAIN_TOLERANCE
        {
            *best = Some(split);
        }
    }

    #[inline]
    fn compute_gain(&self, selected: Statistics, is_negated: bool) -> f64 {
        let child = if is_negated {
            self.total - selected
        } else {
            selected
        };
        self.objective.compute_gain(self.total, child)
    }

    #[inline]
    fn discount_gain(&self, split: Split) -> f64 {
        if split.is_negated {
            split.gain * self.negation_discount
        } else {
            split.gain
        }
    }

    /// Builds the literal of `split`. `instance` numbers the new rows on its path.
    pub fn resolve_split(&self, feature: &Feature, split: Split, instance: usize) -> ExactSplit {
        let steps = feature.path.instantiate_steps(instance);
        match split.selection {
            BinSelection::Single(bin) => ExactSplit {
                literal: PathLiteral::new(
                    build_bin_query(feature, &steps, bin, split.is_negated),
                    feature.cost_bits,
                ),
                examples: self.filter_examples(|example| {
                    feature.bins.is_in_bin(example, bin) != split.is_negated
                }),
                gain: split.gain,
            },
            BinSelection::Range(boundary) => {
                self.resolve_range(feature, &steps, boundary, split.is_negated)
            }
        }
    }

    fn resolve_range(
        &self,
        feature: &Feature,
        steps: &[JoinStep],
        boundary: BinBoundary,
        is_negated: bool,
    ) -> ExactSplit {
        let (&Measure::Numeric(measure), BinAssignment::Single(bins)) =
            (&feature.measure, &feature.bins.assignment)
        else {
            unreachable!("only a numeric feature has ordered bins")
        };
        let values = FeatureValues {
            path: &feature.path,
            measure,
            column: measure.get_column(self.tables),
            bins,
        };
        let gap = self.find_best_gap(&values, boundary, is_negated);
        let is_above = boundary.side == ThresholdSide::Above;
        let examples = self.filter_examples(|example| {
            let is_selected = match bins[example as usize] {
                MISSING_BIN => false,
                bin if bin == boundary.lower_bin || bin == boundary.upper_bin => {
                    (values.compute_value(example) > gap.lower) == is_above
                }
                bin => (bin > boundary.lower_bin) == is_above,
            };
            is_selected != is_negated
        });
        let query = self.build_range_query(feature, steps, &values, &gap, boundary.side);
        ExactSplit {
            literal: PathLiteral::new(negate_if(is_negated, query), feature.cost_bits),
            examples,
            gain: gap.gain,
        }
    }

    /// The best threshold among the values in the two bins of `boundary`.
    fn find_best_gap(
        &self,
        values: &FeatureValues,
        boundary: BinBoundary,
        is_negated: bool,
    ) -> ScoredGap {
        let mut boundary_examples = Vec::new();
        let mut below = Statistics::ZERO;
        let mut non_missing = Statistics::ZERO;
        for (&example, &statistics) in self.examples.iter().zip(self.statistics) {
            let bin = values.bins[example as usize];
            if bin == MISSING_BIN {
                continue;
            }
            non_missing += statistics;
            if bin == boundary.lower_bin || bin == boundary.upper_bin {
                boundary_examples.push(BoundaryExample {
                    value: values.compute_value(example),
                    statistics,
                    bin,
                });
            } else if bin < boundary.lower_bin {
                below += statistics;
            }
        }
        boundary_examples.sort_unstable_by(|left, right| left.value.total_cmp(&right.value));

        let mut best: Option<ScoredGap> = None;
        for [lower, upper] in boundary_examples.array_windows() {
            below += lower.statistics;
            if lower.bin == upper.bin && is_tie(values.measure.function, lower.value, upper.value) {
                continue;
            }
            let selected = match boundary.side {
                ThresholdSide::Below => below,
                ThresholdSide::Above => non_missing - below,
            };
            let gain = self.compute_gain(selected, is_negated);
            if best
                .as_ref()
                .is_none_or(|best| gain.total_cmp(&best.gain).is_ge())
            {
                best = Some(ScoredGap {
                    lower: lower.value,
                    upper: upper.value,
                    gain,
                });
            }
        }
        best.expect("both bins of a boundary are occupied")
    }

    /// The simplest query for the values on `side` of `gap`.
    fn build_range_query(
        &self,
        feature: &Feature,
        steps: &[JoinStep],
        values: &FeatureValues,
        gap: &ScoredGap,
        side: ThresholdSide,
    ) -> PathQuery {
        let measure = values.measure;
        let Threshold { comparison, bound } = if values
            .column
            .is_some_and(|column| column.column_type.is_date())
        {
            Threshold::between_dates(gap.lower, gap.upper, side)
        } else {
            Threshold::between_numbers(
                gap.lower,
                gap.upper,
                side,
                measure.function == AggregateFunction::Average,
            )
        };
        if let Some(column) = measure.column
            && is_row_test(feature, measure, side)
        {
            return PathQuery::from_path(
                steps,
                vec![Condition::Test(
                    column,
                    CellTest::Compare(comparison, Cell::Number(bound)),
                )],
            );
        }
        let filter = feature
            .filter
            .clone()
            .map(|(column, test)| Condition::Test(column, test));
        let exists = PathQuery::from_path(steps, Vec::from_iter(filter));
        // `count >= 1` is `[...]`, and `count =< 0` is `not [...]`.
        let is_existence =
            measure.function == AggregateFunction::Count && gap.lower == 0.0 && gap.upper == 1.0;
        if is_existence && (side == ThresholdSide::Above || self.allows_negation) {
            return negate_if(side == ThresholdSide::Below, exists);
        }
        let path = exists.split_path(steps);
        Condition::Aggregate(AggregateCondition {
            path,
            function: measure.function,
            column: measure.column,
            comparison,
            bound,
        })
        .into()
    }

    fn filter_examples(&self, is_covered: impl Fn(u32) -> bool) -> Vec<u32> {
        let mut covered = vec![0; self.examples.len()];
        let mut covered_count = 0;
        // Branchless, because the outcomes are unpredictable.
        for &example in self.examples {
            covered[covered_count] = example;
            covered_count += usize::from(is_covered(example));
        }
        covered.truncate(covered_count);
        covered
    }
}

/// The bin and the exact value of a numeric feature for each example.
struct FeatureValues<'a> {
    path: &'a JoinPath,
    measure: NumericMeasure,
    column: Option<&'a Column>,
    bins: &'a [u16],
}

impl FeatureValues<'_> {
    #[inline]
    fn compute_value(&self, example: u32) -> f64 {
        self.measure
            .compute_value(self.column, self.path.reached_rows.get(example as usize))
    }
}

/// Whether a threshold on `measure` only says that some row passes a comparison: the minimum is
/// below it, the maximum is above it, or there is at most one row.
fn is_row_test(feature: &Feature, measure: NumericMeasure, side: ThresholdSide) -> bool {
    match (measure.function, side) {
        (AggregateFunction::Min, ThresholdSide::Below)
        | (AggregateFunction::Max, ThresholdSide::Above) => true,
        _ => measure.column.is_some() && feature.path.is_to_one(),
    }
}

/// The query that selects `bin`, or its complement if `is_negated`.
fn build_bin_query(feature: &Feature, steps: &[JoinStep], bin: u16, is_negated: bool) -> PathQuery {
    let condition = match &feature.measure {
        Measure::Call(predicate) => Condition::Call(predicate.clone()),
        Measure::Numeric(measure) => Condition::Test(
            measure.column.expect("a count is never missing"),
            CellTest::Missing,
        ),
        Measure::Tests(attribute) => match attribute.tests[usize::from(bin) - 1].clone() {
            // On exactly one value per example, `not [x = c]` is `[x \= c]`.
            CellTest::Compare(_, cell)
                if is_negated && steps.is_empty() && !attribute.has_missing_values =>
            {
                return Condition::Test(
                    attribute.column,
                    CellTest::Compare(Comparison::NotEqual, cell),
                )
                .into();
            }
            test => Condition::Test(attribute.column, test),
        },
    };
    negate_if(is_negated, PathQuery::from_path(steps, vec![condition]))
}

fn negate_if(is_negated: bool, query: PathQuery) -> PathQuery {
    if is_negated {
        Condition::Not(query).into()
    } else {
        query
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::learn::tabular::histogram::ExampleBins;
    use crate::learn::tabular::parameters::PathSearchParameters;
    use crate::relational::fixtures::*;
    use crate::relational::print_body;
    use crate::store::JaggedArray;

    /// Covered positives minus covered negatives.
    struct Margin;

    impl Objective for Margin {
        fn get_statistics(&self, _example: usize) -> Statistics {
            unreachable!("the statistics are passed to the finder")
        }

        fn compute_gain(&self, _parent: Statistics, child: Statistics) -> f64 {
            child.positive_weight() - child.negative_weight()
        }
    }

    /// Splits accounts with 0, 1, 2 and 3 cards, of which the first `positive_count` are positive.
    /// There are two bins, so the threshold must be found within a bin.
    fn split_by_card_count(positive_count: usize, allows_negation: bool) -> (String, Vec<u32>) {
        let mut reached_rows = JaggedArray::default();
        for card_count in 0..4 {
            reached_rows.push(0..card_count);
        }
        let steps = vec![JoinStep::new(create_join(ACCOUNT, CARD), 1)];
        let function = AggregateFunction::Count;
        let parameters = PathSearchParameters {
            max_bin_count: 2,
            ..PathSearchParameters::default()
        };
        let feature = Feature {
            path: Arc::new(JoinPath {
                steps,
                table: CARD,
                reached_rows,
            }),
            filter: None,
            measure: Measure::Numeric(NumericMeasure {
                function,
                column: None,
                is_existence: false,
            }),
            bins: ExampleBins::from_values(function, &[0.0, 1.0, 2.0, 3.0], &parameters),
            cost_bits: 0.0,
        };
        let mut statistics = [Statistics::new(0.0, 1.0); 4];
        statistics[..positive_count].fill(Statistics::new(2.0, 0.0));
        let tables = create_tables();
        let finder = SplitFinder {
            tables: &tables,
            objective: &Margin,
            literal_kinds: LiteralKinds::Extended,
            allows_negation,
            negation_discount: 1.0,
            examples: &[0, 1, 2, 3],
            statistics: &statistics,
            total: statistics.into_iter().sum(),
        };
        let split = finder.resolve_split(&feature, finder.find_best_split(&feature).unwrap(), 1);
        (
            print_body([split.literal.query()], ACCOUNT, &tables)[0]
                .to_string()
                .replace(' ', ""),
            split.examples,
        )
    }

    #[test]
    fn the_threshold_is_exact_within_a_bin() {
        let (literal, examples) = split_by_card_count(3, true);
        assert_eq!(literal, "[account.id->card.account,count(card)=<2]");
        assert_eq!(examples, [0, 1, 2]);
    }

    #[test]
    fn a_zero_count_is_a_negation_only_if_allowed() {
        let (literal, examples) = split_by_card_count(1, true);
        assert!(
            literal.starts_with("not") && !literal.contains("count("),
            "{literal}"
        );
        assert_eq!(examples, [0]);
        let (literal, _) = split_by_card_count(1, false);
        assert_eq!(literal, "[account.id->card.account,count(card)=<0]");
    }
}
