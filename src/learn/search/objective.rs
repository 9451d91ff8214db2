//! The objectives by which a refinement is scored.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use super::examples::ExampleSets;
use super::weights::ExampleWeights;
use crate::store::Bitset;

/// Two sums over a set of examples, so that one pass over a histogram serves every objective.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The weight of the positives for FOIL gain, and the negated gradient for Newton gain.
    first: f64,
    /// The weight of the negatives for FOIL gain, and the Hessian for Newton gain.
    second: f64,
}

impl Statistics {
    pub const ZERO: Statistics = Statistics::new(0.0, 0.0);

    #[inline]
    pub const fn new(first: f64, second: f64) -> Statistics {
        Statistics { first, second }
    }

    #[inline]
    pub fn positive_weight(self) -> f64 {
        self.first
    }

    #[inline]
    pub fn negative_weight(self) -> f64 {
        self.second
    }

    #[inline]
    pub fn negated_gradient(self) -> f64 {
        self.first
    }

    #[inline]
    pub fn hessian(self) -> f64 {
        self.second
    }
}

impl Add for Statistics {
    type Output = Statistics;

    #[inline]
    fn add(self, other: Statistics) -> Statistics {
        Statistics::new(self.first + other.first, self.second + other.second)
    }
}

impl AddAssign for Statistics {
    #[inline]
    fn add_assign(&mut self, other: Statistics) {
        *self = *self + other;
    }
}

impl Sub for Statistics {
    type Output = Statistics;

    #[inline]
    fn sub(self, other: Statistics) -> Statistics {
        Statistics::new(self.first - other.first, self.second - other.second)
    }
}

impl Sum for Statistics {
    fn sum<I: Iterator<Item = Statistics>>(terms: I) -> Statistics {
        terms.fold(Statistics::ZERO, Add::add)
    }
}

/// Scores a refinement by the examples that the rule covers before and after it.
pub trait Objective: Sync {
    /// What one example adds to the statistics of a rule that covers it.
    fn get_statistics(&self, example: usize) -> Statistics;

    /// The gain of going from `parent` to `child`. A refinement is of use only if it is positive.
    fn compute_gain(&self, parent: Statistics, child: Statistics) -> f64;

    /// The objective as FOIL gain, if it is that. A space can then prune by [`compute_max_negative_weight`].
    fn as_foil_gain(&self) -> Option<&FoilGain<'_>> {
        None
    }

    fn sum_statistics(&self, covered: &Bitset) -> Statistics {
        covered
            .ones()
            .map(|example| self.get_statistics(example))
            .sum()
    }
}

/// FOIL's information gain, over weighted examples.
#[derive(Clone, Copy)]
pub struct FoilGain<'a> {
    pub examples: &'a ExampleSets,
    pub weights: &'a ExampleWeights,
    /// See [`compute_foil_gain`].
    pub coverage_exponent: f64,
    /// A refinement that keeps less positive weight than this has no gain.
    pub min_positive_weight: f64,
}

impl<'a> FoilGain<'a> {
    /// The gain as Quinlan defines it.
    pub fn new(examples: &'a ExampleSets, weights: &'a ExampleWeights) -> FoilGain<'a> {
        FoilGain {
            examples,
            weights,
            coverage_exponent: 1.0,
            min_positive_weight: 1.0,
        }
    }
}

impl Objective for FoilGain<'_> {
    #[inline]
    fn get_statistics(&self, example: usize) -> Statistics {
        let weight = self.weights.get_individual_weight(example);
        if self.examples.positives[example] {
            Statistics::new(weight, 0.0)
        } else {
            Statistics::new(0.0, weight * self.weights.negative_weight)
        }
    }

    #[inline]
    fn compute_gain(&self, parent: Statistics, child: Statistics) -> f64 {
        // Most splits lower the precision, and this test saves them the logarithms.
        let is_more_precise = child.positive_weight() * parent.negative_weight()
            > child.negative_weight() * parent.positive_weight();
        if is_more_precise && child.positive_weight() >= self.min_positive_weight {
            compute_foil_gain(parent, child, self.coverage_exponent)
        } else {
            0.0
        }
    }

    fn as_foil_gain(&self) -> Option<&FoilGain<'_>> {
        Some(self)
    }

    fn sum_statistics(&self, covered: &Bitset) -> Statistics {
        let weights = self.weights;
        Statistics::new(
            weights.sum_individual_weights(&self.examples.positives, covered),
            weights.sum_individual_weights(&self.examples.negatives, covered)
                * weights.negative_weight,
        )
    }
}

/// `t * (log2(p1 / (p1 + n1)) - log2(p0 / (p0 + n0)))`, where `t = p0 * (p1 / p0)^coverage_exponent`.
///
/// At an exponent of 1, `t` is `p1` and this is FOIL's gain. A lower exponent favours precision over coverage.
#[inline]
pub fn compute_foil_gain(parent: Statistics, child: Statistics, coverage_exponent: f64) -> f64 {
    if child.positive_weight() <= 0.0 {
        return 0.0;
    }
    let support = compute_support(parent, child.positive_weight(), coverage_exponent);
    support * (compute_precision(child).log2() - compute_precision(parent).log2())
}

/// The inverse of [`compute_foil_gain`]: the negative weight at which `positive_weight` gains exactly `gain`.
#[inline]
pub fn compute_max_negative_weight(
    parent: Statistics,
    positive_weight: f64,
    gain: f64,
    coverage_exponent: f64,
) -> f64 {
    let support = compute_support(parent, positive_weight, coverage_exponent);
    let precision = compute_precision(parent) * (gain / support).exp2();
    positive_weight * (1.0 / precision - 1.0)
}

#[inline]
fn compute_precision(weights: Statistics) -> f64 {
    weights.positive_weight() / (weights.positive_weight() + weights.negative_weight())
}

#[inline]
fn compute_support(parent: Statistics, positive_weight: f64, coverage_exponent: f64) -> f64 {
    if coverage_exponent == 1.0 {
        positive_weight
    } else {
        parent.positive_weight()
            * (positive_weight / parent.positive_weight()).powf(coverage_exponent)
    }
}

/// The second-order estimate of the loss that a new weighted rule saves:
/// `G^2 / (2 * (H * (1 - H / H_all) + l2_penalty))`, for the sums `G` and `H` over the examples that it covers.
///
/// The factor `1 - H / H_all` accounts for the intercept, which is refitted with the rule's weight.
pub struct NewtonGain {
    derivatives: Vec<Statistics>,
    total_hessian: f64,
    l2_penalty: f64,
}

impl NewtonGain {
    /// `derivatives` has each example's negated gradient and Hessian.
    pub fn new(derivatives: Vec<Statistics>, l2_penalty: f64) -> NewtonGain {
        let total_hessian = derivatives.iter().map(|pair| pair.hessian()).sum();
        NewtonGain {
            derivatives,
            total_hessian,
            l2_penalty,
        }
    }
}

impl Objective for NewtonGain {
    #[inline]
    fn get_statistics(&self, example: usize) -> Statistics {
        self.derivatives[example]
    }

    #[inline]
    fn compute_gain(&self, _parent: Statistics, child: Statistics) -> f64 {
        let hessian = child.hessian() * (1.0 - child.hessian() / self.total_hessian);
        child.negated_gradient() * child.negated_gradient() / (2.0 * (hessian + self.l2_penalty))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{collect_bitset, create_full_bitset};

    #[test]
    fn foil_gain_is_kept_positives_times_bits_of_precision() {
        // The precision goes from 1/4 to 1, which is 2 bits for each of 4 positives.
        let parent = Statistics::new(16.0, 48.0);
        assert_eq!(
            compute_foil_gain(parent, Statistics::new(4.0, 0.0), 1.0),
            8.0
        );
        // t = 16 * (4 / 16)^0.5 = 8.
        assert_eq!(
            compute_foil_gain(parent, Statistics::new(4.0, 0.0), 0.5),
            16.0
        );
        assert_eq!(
            compute_foil_gain(parent, Statistics::new(2.0, 14.0), 1.0),
            -2.0
        );
        assert_eq!(
            compute_foil_gain(parent, Statistics::new(0.0, 5.0), 1.0),
            0.0
        );
    }

    #[test]
    fn max_negative_weight_inverts_the_gain() {
        // 4 positives gain 4 bits at a precision of 1/2.
        assert_eq!(
            compute_max_negative_weight(Statistics::new(16.0, 48.0), 4.0, 4.0, 1.0),
            4.0
        );
    }

    #[test]
    fn a_negative_weighs_its_individual_weight_times_the_false_positive_cost() {
        let all = create_full_bitset(4);
        let examples = ExampleSets::from_class(&collect_bitset(4, [0, 1]), &all);
        let weights =
            ExampleWeights::new(Some(5.0)).with_individual_weights([1.0, 2.0, 3.0, 4.0].into());
        let gain = FoilGain::new(&examples, &weights);
        assert_eq!(gain.get_statistics(1), Statistics::new(2.0, 0.0));
        assert_eq!(gain.get_statistics(2), Statistics::new(0.0, 15.0));
        assert_eq!(gain.sum_statistics(&all), Statistics::new(3.0, 35.0));
        assert_eq!(weights.swap_labels().negative_weight, 0.2);
    }

    #[test]
    fn newton_gain_discounts_the_hessian_for_the_intercept() {
        let gain = NewtonGain::new(vec![Statistics::new(0.0, 2.0); 4], 1.0);
        // 6^2 / (2 * (4 * (1 - 4 / 8) + 1)) = 6.
        assert_eq!(
            gain.compute_gain(Statistics::ZERO, Statistics::new(6.0, 4.0)),
            6.0
        );
    }
}
