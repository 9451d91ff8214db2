//! FOIL's tuning constants.

use crate::learn::search::CoverageCounts;
use crate::settings::Settings;

/// How one pass searches for a rule.
#[derive(Clone, Copy)]
pub struct BeamParameters {
    pub width: usize,
    /// How many literals without gain it looks past, even if a nearer one gains. `--lookahead` caps it.
    pub lookahead: usize,
    /// How many positives a rule may lose to exclude one negative. It can exceed the cost of that error, since
    /// the theory is selected later and other rules may cover those positives.
    pub false_positive_penalty: f64,
    /// See [`compute_foil_gain`](crate::learn::search::compute_foil_gain).
    pub coverage_exponent: f64,
    pub learns_exceptions: bool,
}

pub struct FoilParameters {
    /// The setting `beam`, which replaces the width of every pass.
    pub beam_width: Option<usize>,
    pub first_pass: BeamParameters,
    /// For an exact theory of several rules, which may have a shorter equivalent.
    pub simplification_pass: BeamParameters,
    /// Each is wider than the one before and scores differently, so that it adds other rules to the pool.
    pub revision_passes: [BeamParameters; 3],
    /// Below this fraction of the work budget, the next revision follows even one that saved nothing.
    pub cheap_budget_fraction: f64,
    /// The bits that a revision must otherwise save for the next to follow.
    pub min_revision_saving: f64,
    /// An exact theory is final if each rule saves this many times its cost.
    pub final_compression_ratio: f64,
    /// A rule has low precision if it covers fewer positives than this for each negative.
    pub min_positives_per_negative: f64,
    /// The `coverage_exponent` of a second search, if the first found only rules of low precision.
    pub fallback_coverage_exponent: f64,
    pub max_exception_depth: usize,
    /// The default of `min_positives`, and its value for an exception: a rule for one example memorizes it.
    pub min_positives: usize,
    /// With at most this many positives of a relational target, a pure join may cover only one.
    pub small_task_positive_count: usize,
    /// With more negatives than this for each positive, the default cost of a false positive falls below 1.
    pub max_balanced_ratio: f64,
    /// The exponent by which it falls.
    pub imbalance_exponent: f64,
}

impl FoilParameters {
    pub fn new(settings: &Settings) -> FoilParameters {
        let first_pass = BeamParameters {
            width: 1,
            lookahead: 1,
            false_positive_penalty: 3.0,
            coverage_exponent: 0.7,
            learns_exceptions: true,
        };
        let revision = BeamParameters {
            lookahead: usize::MAX,
            coverage_exponent: 0.6,
            ..first_pass
        };
        FoilParameters {
            beam_width: settings.beam,
            first_pass,
            simplification_pass: BeamParameters {
                width: 3,
                coverage_exponent: 1.0,
                learns_exceptions: false,
                ..first_pass
            },
            revision_passes: [
                BeamParameters {
                    width: 2,
                    ..revision
                },
                BeamParameters {
                    width: 4,
                    false_positive_penalty: 6.0,
                    coverage_exponent: 1.0,
                    ..revision
                },
                BeamParameters {
                    width: 8,
                    false_positive_penalty: 2.0,
                    ..revision
                },
            ],
            cheap_budget_fraction: 0.05,
            min_revision_saving: 1.0,
            final_compression_ratio: 3.0,
            min_positives_per_negative: 4.0,
            fallback_coverage_exponent: 0.4,
            max_exception_depth: 3,
            min_positives: 2,
            small_task_positive_count: 8,
            max_balanced_ratio: 10.0,
            imbalance_exponent: 0.3,
        }
    }

    /// The default of `fp_cost` on facts: `min(1, (10 * positives / negatives)^0.3)`. Where positives are rare,
    /// even a rule with a precision of 1/3 is useful.
    pub fn compute_default_fp_cost(&self, counts: CoverageCounts) -> f64 {
        let ratio = self.max_balanced_ratio * counts.positives as f64 / counts.negatives as f64;
        ratio.powf(self.imbalance_exponent).min(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_false_positive_is_cheaper_beyond_ten_negatives_for_each_positive() {
        let parameters = FoilParameters::new(&Settings::default());
        assert_eq!(
            parameters.compute_default_fp_cost(CoverageCounts::new(5, 50)),
            1.0
        );
        assert_eq!(
            parameters.compute_default_fp_cost(CoverageCounts::new(5, 0)),
            1.0
        );
        // (1 / 1024)^0.3 = 2^-3.
        assert!(
            (parameters.compute_default_fp_cost(CoverageCounts::new(1, 10_240)) - 0.125).abs()
                < 1e-12
        );
    }
}
