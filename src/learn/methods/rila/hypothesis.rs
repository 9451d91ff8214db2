//! Hypotheses, and the measures by which they are ranked and pruned.

use std::cmp::{Ordering, Reverse};

use smallvec::SmallVec;

use super::discretization::compute_label_bits;
use super::parameters::RilaParameters;
use crate::backend::RilaCounts;
use crate::bias::RuleConstraints;
use crate::learn::search::ExampleWeights;
use crate::settings::RilaScore;

/// Identifies one bin of one attribute. `RilaSpace` converts it to a `PathQuery`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BinCondition {
    pub attribute_index: usize,
    pub bin_index: usize,
}

/// A conjunction of conditions that predicts one class.
#[derive(Clone, Debug)]
pub struct Hypothesis {
    /// The code of the class in the target column.
    pub class_code: u32,
    /// Ascending, so that equal conjunctions compare equal.
    pub conditions: SmallVec<BinCondition, 3>,
    pub counts: RilaCounts,
    /// The score for `counts`, which is an upper bound once further rules are selected.
    pub score: f64,
    /// How often select late has requeued it.
    pub rescore_count: usize,
}

impl Hypothesis {
    fn get_tie_break_key(&self) -> impl Ord {
        (
            Reverse(self.conditions.len()),
            self.counts.positives,
            Reverse(&self.conditions),
            Reverse(self.class_code),
        )
    }
}

/// The greater hypothesis is the better one. Distinct hypotheses never tie, so the result does not
/// depend on the order in which a backend returns counts.
impl Ord for Hypothesis {
    fn cmp(&self, other: &Hypothesis) -> Ordering {
        self.score
            .total_cmp(&other.score)
            .then_with(|| self.get_tie_break_key().cmp(&other.get_tie_break_key()))
    }
}

impl PartialOrd for Hypothesis {
    fn partial_cmp(&self, other: &Hypothesis) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Hypothesis {
    fn eq(&self, other: &Hypothesis) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Hypothesis {}

pub struct HypothesisScorer<'a> {
    pub parameters: &'a RilaParameters,
    pub constraints: &'a RuleConstraints,
    pub labelled_row_count: usize,
    /// The number of rows with each code of the target column.
    class_sizes: Vec<usize>,
    majority_class_code: u32,
    /// The description length of one condition.
    condition_bits: f64,
}

impl<'a> HypothesisScorer<'a> {
    /// `class_sizes` is indexed by label code, so its first entry counts the unlabelled rows.
    /// `condition_count` is the number of candidate conditions.
    pub fn new(
        class_sizes: Vec<usize>,
        condition_count: usize,
        constraints: &'a RuleConstraints,
        parameters: &'a RilaParameters,
    ) -> HypothesisScorer<'a> {
        HypothesisScorer {
            parameters,
            constraints,
            labelled_row_count: class_sizes[1..].iter().sum(),
            majority_class_code: (1..class_sizes.len())
                .max_by_key(|&code| class_sizes[code])
                .unwrap_or(0) as u32,
            class_sizes,
            condition_bits: (condition_count as f64).log2(),
        }
    }

    /// The counts of the empty conjunction, before any rule is selected.
    fn get_class_totals(&self, class_code: u32) -> RilaCounts {
        let positives = self.class_sizes[class_code as usize];
        RilaCounts {
            uncovered: positives,
            positives,
            negatives: self.labelled_row_count - positives,
        }
    }

    pub fn create_root(&self, class_code: u32) -> Hypothesis {
        Hypothesis {
            class_code,
            conditions: SmallVec::new(),
            counts: self.get_class_totals(class_code),
            score: 0.0,
            rescore_count: 0,
        }
    }

    pub fn create_child(
        &self,
        parent: &Hypothesis,
        condition: BinCondition,
        counts: RilaCounts,
    ) -> Hypothesis {
        let mut child = Hypothesis {
            counts,
            ..parent.clone()
        };
        child.conditions.insert(
            parent
                .conditions
                .partition_point(|&other| other < condition),
            condition,
        );
        self.update_score(&mut child, counts.uncovered);
        child
    }

    /// Sets the score `tp - pf * w * fp` for `uncovered` true positives. Negatives count whether or
    /// not a rule covers them, so a score never rises.
    pub fn update_score(&self, hypothesis: &mut Hypothesis, uncovered: usize) {
        let totals = self.get_class_totals(hypothesis.class_code);
        let normalization = match self.parameters.score {
            RilaScore::Ila2 => 1.0,
            RilaScore::Normalized => totals.positives as f64 / totals.negatives as f64,
        };
        let weights = ExampleWeights::for_class(
            self.parameters.fp_cost,
            hypothesis.class_code == self.majority_class_code,
        );
        let negative_cost =
            self.parameters.penalty_factor * normalization * weights.negative_weight;
        hypothesis.counts.uncovered = uncovered;
        hypothesis.score = uncovered as f64 - negative_cost * hypothesis.counts.negatives as f64;
    }

    /// The harmonic mean of precision and recall, with only uncovered rows as true positives.
    pub fn compute_f_measure(&self, hypothesis: &Hypothesis) -> f64 {
        let RilaCounts {
            uncovered,
            negatives,
            ..
        } = hypothesis.counts;
        let class_size = self.class_sizes[hypothesis.class_code as usize];
        2.0 * uncovered as f64 / (class_size + uncovered + negatives) as f64
    }

    /// Whether the hypothesis passes minimum support and minimum F-measure pruning.
    pub fn is_promising(&self, hypothesis: &Hypothesis) -> bool {
        let min_positives = self
            .constraints
            .min_positives
            .unwrap_or(self.parameters.default_min_positives);
        hypothesis.counts.uncovered >= min_positives.max(1)
            && self.compute_f_measure(hypothesis) >= self.parameters.min_f_measure
    }

    /// Whether the hypothesis may be selected as a rule.
    pub fn is_acceptable(&self, hypothesis: &Hypothesis) -> bool {
        let RilaCounts {
            positives,
            negatives,
            ..
        } = hypothesis.counts;
        let totals = self.get_class_totals(hypothesis.class_code);
        let has_high_likelihood_ratio = (positives * totals.negatives) as f64
            > self.parameters.penalty_factor * (negatives * totals.positives) as f64;
        hypothesis.score > 0.0
            && (has_high_likelihood_ratio || !self.parameters.requires_likelihood_ratio)
            && self.is_promising(hypothesis)
            && self.constraints.allows_errors(positives, negatives)
    }

    /// The bits that the hypothesis saves in encoding its class against the others, minus the
    /// description length of its conditions.
    pub fn compute_compression(&self, hypothesis: &Hypothesis) -> f64 {
        let RilaCounts {
            positives,
            negatives,
            ..
        } = hypothesis.counts;
        let totals = self.get_class_totals(hypothesis.class_code);
        compute_label_bits(&[totals.positives, totals.negatives])
            - compute_label_bits(&[positives, negatives])
            - compute_label_bits(&[totals.positives - positives, totals.negatives - negatives])
            - self.condition_bits * hypothesis.conditions.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    const MINORITY: u32 = 1;
    const MAJORITY: u32 = 2;

    /// Applies `measure` to a hypothesis of one condition among 16, with classes of 20 and 80 rows.
    fn measure_hypothesis<T>(
        settings: Settings,
        class_code: u32,
        counts: RilaCounts,
        measure: impl Fn(&HypothesisScorer, &Hypothesis) -> T,
    ) -> T {
        let constraints = RuleConstraints::new(&settings);
        let parameters = RilaParameters::from_settings(&settings);
        let scorer = HypothesisScorer::new(vec![500, 20, 80], 16, &constraints, &parameters);
        let condition = BinCondition {
            attribute_index: 0,
            bin_index: 0,
        };
        measure(
            &scorer,
            &scorer.create_child(&scorer.create_root(class_code), condition, counts),
        )
    }

    const COUNTS: RilaCounts = RilaCounts {
        uncovered: 16,
        positives: 18,
        negatives: 4,
    };

    fn compute_score(settings: Settings, class_code: u32) -> f64 {
        measure_hypothesis(settings, class_code, COUNTS, |_, hypothesis| {
            hypothesis.score
        })
    }

    #[test]
    fn score_penalizes_negatives() {
        assert_eq!(
            compute_score(Settings::default(), MINORITY),
            16.0 - 2.0 * 4.0
        );
        let normalized = Settings {
            score: Some(RilaScore::Normalized),
            ..Settings::default()
        };
        assert_eq!(compute_score(normalized, MINORITY), 16.0 - 2.0 * 0.25 * 4.0);
    }

    #[test]
    fn fp_cost_is_inverted_for_the_majority_class() {
        let settings = Settings {
            fp_cost: Some(4.0),
            ..Settings::default()
        };
        assert_eq!(
            compute_score(settings.clone(), MINORITY),
            16.0 - 2.0 * 4.0 * 4.0
        );
        assert_eq!(compute_score(settings, MAJORITY), 16.0 - 2.0 * 0.25 * 4.0);
    }

    #[test]
    fn f_measure_counts_uncovered_positives() {
        // Precision and recall are both 16/20.
        let f_measure = measure_hypothesis(
            Settings::default(),
            MINORITY,
            COUNTS,
            |scorer, hypothesis| scorer.compute_f_measure(hypothesis),
        );
        assert_eq!(f_measure, 0.8);
    }

    #[test]
    fn a_perfect_hypothesis_saves_the_label_entropy() {
        let counts = RilaCounts {
            uncovered: 20,
            positives: 20,
            negatives: 0,
        };
        let compression = measure_hypothesis(
            Settings::default(),
            MINORITY,
            counts,
            |scorer, hypothesis| scorer.compute_compression(hypothesis),
        );
        // 100 H(0.2) = 72.193 bits, minus log2(16).
        assert!((compression - 68.193).abs() < 1e-3, "{compression}");
    }

    #[test]
    fn an_uninformative_majority_rule_needs_extras_off() {
        let counts = RilaCounts {
            uncovered: 40,
            positives: 40,
            negatives: 10,
        };
        for (extras, expected) in [(None, false), (Some(false), true)] {
            let settings = Settings {
                extras,
                ..Settings::default()
            };
            assert_eq!(
                measure_hypothesis(settings, MAJORITY, counts, |scorer, hypothesis| scorer
                    .is_acceptable(hypothesis)),
                expected
            );
        }
    }
}
