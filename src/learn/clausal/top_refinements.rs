//! The best refinements of a rule so far, and the bound that a candidate must beat to join them.

use super::count::LabelCounts;
use super::literal::BodyLiteral;
use crate::learn::search::{FoilGain, Statistics, compute_foil_gain, compute_max_negative_weight};

/// Rounding errors must not give a gain to a literal that changes nothing, or break a tie.
const EPSILON: f64 = 1e-6;
/// A weight limit that even an empty set exceeds.
pub const UNSATISFIABLE_LIMIT: f64 = -1.0;

/// One literal, or several that gain only together.
#[derive(Clone)]
pub struct ScoredRefinement {
    pub literals: Vec<BodyLiteral>,
    pub gain: f64,
    /// The gain less the cost of the literals.
    pub score: f64,
    /// Estimated from the binding table.
    pub counts: LabelCounts,
}

#[derive(Clone)]
pub struct TopRefinements {
    /// By decreasing score, and among equal scores in the order of insertion.
    pub refinements: Vec<ScoredRefinement>,
    capacity: usize,
    /// The weights that the rule covers before a refinement.
    parent: Statistics,
    coverage_exponent: f64,
    negative_weight: f64,
    min_positive_weight: f64,
}

impl TopRefinements {
    /// `covered_positives` and `covered_negatives` are sums of individual example weights.
    pub fn new(
        capacity: usize,
        objective: &FoilGain,
        covered_positives: f64,
        covered_negatives: f64,
    ) -> TopRefinements {
        let negative_weight = objective.weights.negative_weight;
        TopRefinements {
            refinements: Vec::new(),
            capacity,
            parent: Statistics::new(covered_positives, covered_negatives * negative_weight),
            coverage_exponent: objective.coverage_exponent,
            negative_weight,
            min_positive_weight: (objective.min_positive_weight - EPSILON).max(EPSILON),
        }
    }

    pub fn has_positive_score(&self) -> bool {
        self.refinements
            .first()
            .is_some_and(|best| best.score > 0.0)
    }

    pub fn compute_gain(&self, counts: &LabelCounts) -> f64 {
        let child = Statistics::new(
            counts.positives.weight,
            counts.negatives.weight * self.negative_weight,
        );
        compute_foil_gain(self.parent, child, self.coverage_exponent)
    }

    /// The most weight of negatives that a refinement with `positive_weight` and `cost` may cover
    /// and still be accepted. It is below 0 if no such refinement would be.
    pub fn compute_negative_limit(&self, positive_weight: f64, cost: f64) -> f64 {
        if positive_weight < self.min_positive_weight {
            return UNSATISFIABLE_LIMIT;
        }
        let score_threshold = match self.refinements.get(self.capacity - 1) {
            Some(worst) => worst.score + EPSILON,
            None => f64::NEG_INFINITY,
        };
        let min_gain = (score_threshold + cost).max(EPSILON);
        compute_max_negative_weight(
            self.parent,
            positive_weight,
            min_gain,
            self.coverage_exponent,
        ) / self.negative_weight
    }

    pub fn is_acceptable(&self, counts: &LabelCounts, cost: f64) -> bool {
        counts.negatives.weight <= self.compute_negative_limit(counts.positives.weight, cost)
    }

    /// Calls `build_literals` only if the candidate is acceptable.
    pub fn offer_candidate(
        &mut self,
        counts: LabelCounts,
        cost: f64,
        build_literals: impl FnOnce() -> Vec<BodyLiteral>,
    ) {
        if self.is_acceptable(&counts, cost) {
            let gain = self.compute_gain(&counts);
            self.insert(ScoredRefinement {
                literals: build_literals(),
                gain,
                score: gain - cost,
                counts,
            });
        }
    }

    /// Of refinements that cover the same examples, only the best is kept.
    pub fn insert(&mut self, refinement: ScoredRefinement) {
        let counts = refinement.counts;
        let rank = self
            .refinements
            .iter()
            .take_while(|other| other.score + EPSILON >= refinement.score)
            .count();
        if self.refinements[..rank]
            .iter()
            .any(|better| better.counts.has_same_examples(&counts))
        {
            return;
        }
        self.refinements
            .retain(|worse| !worse.counts.has_same_examples(&counts));
        self.refinements.insert(rank, refinement);
        self.refinements.truncate(self.capacity);
    }
}

#[cfg(test)]
mod tests {
    use super::super::count::WeightedCount;
    use super::*;
    use crate::learn::search::{ExampleSets, ExampleWeights};
    use crate::store::Bitset;

    /// For a rule that covers 4 positives and 4 negatives.
    fn create_top_refinements(capacity: usize) -> TopRefinements {
        let examples = ExampleSets {
            positives: Bitset::new(),
            negatives: Bitset::new(),
        };
        let weights = ExampleWeights::new(None);
        TopRefinements::new(capacity, &FoilGain::new(&examples, &weights), 4.0, 4.0)
    }

    fn offer_pure_candidate(top: &mut TopRefinements, positive_count: u64, cost: f64) {
        let positives = WeightedCount {
            weight: positive_count as f64,
            fingerprint: positive_count,
        };
        top.offer_candidate(
            LabelCounts {
                positives,
                ..LabelCounts::default()
            },
            cost,
            Vec::new,
        );
    }

    #[test]
    fn equivalent_refinements_keep_only_the_cheapest() {
        let mut top = create_top_refinements(3);
        // Each positive of a pure refinement gains log2(1) - log2(1/2) = 1 bit.
        for (positive_count, cost) in [(3, 2.0), (2, 0.5), (3, 1.0), (3, 1.5)] {
            offer_pure_candidate(&mut top, positive_count, cost);
        }
        let scores: Vec<f64> = top
            .refinements
            .iter()
            .map(|refinement| refinement.score)
            .collect();
        assert_eq!(scores, [2.0, 1.5]);
    }

    #[test]
    fn the_negative_limit_tightens_when_the_list_is_full() {
        let mut top = create_top_refinements(1);
        assert!((top.compute_negative_limit(4.0, 0.0) - 4.0).abs() < 1e-4);
        offer_pure_candidate(&mut top, 2, 0.0);
        // A gain of 2 from 4 positives needs a precision of 2^-0.5, so 4 * (2^0.5 - 1) negatives.
        assert!((top.compute_negative_limit(4.0, 0.0) - 1.65685).abs() < 1e-4);
        assert!(top.compute_negative_limit(1.0, 0.0) < 0.0);
    }
}
