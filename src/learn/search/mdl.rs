//! Description lengths in bits: of rules, and of the errors that they leave.

use std::f64::consts::{E, LN_2, TAU};

use super::examples::CoverageCounts;
use super::rule::Rule;
use super::space::HypothesisSpace;

/// What fraction of its bits each part of a rule is charged.
pub struct MdlParameters {
    /// For a literal's predicate, sign and variables. Many literals cover nearly the same examples, so there
    /// are fewer distinct choices than the bits suggest.
    pub literal_discount: f64,
    /// For a constant or a threshold, whose alternatives do differ. It is the price of the bits that
    /// [`HypothesisSpace::compute_body_bits`] counts.
    pub constant_discount: f64,
    /// The cost of a head, in literals.
    pub head_literals: f64,
    /// The same for a rule that has only exceptions, which must also pay for the literal that names them.
    pub empty_default_literals: f64,
    /// The bits by which an exception is cheaper than a rule, so that of two equal theories the nested one wins.
    pub exception_saving: f64,
}

impl MdlParameters {
    pub const DEFAULT: MdlParameters = MdlParameters {
        literal_discount: 0.45,
        constant_discount: 0.9,
        head_literals: 0.5,
        empty_default_literals: 1.5,
        exception_saving: 0.25,
    };
}

/// The costs of literals and errors for one set of examples.
#[derive(Clone)]
pub struct MdlCosts {
    /// The bits that select a predicate and a sign.
    pub predicate_bits: f64,
    /// The weight of all the examples of the theory.
    pub total_weight: f64,
    /// The weight of a false positive, where a false negative has 1.
    pub negative_weight: f64,
    /// The weight of a false negative among the errors of the whole theory. It is 1 outside exceptions.
    error_unit: f64,
}

impl MdlCosts {
    pub fn new(predicate_count: usize, counts: CoverageCounts, negative_weight: f64) -> MdlCosts {
        MdlCosts {
            predicate_bits: (predicate_count as f64 + 1.0).log2() + 1.0,
            total_weight: counts.positives as f64 + negative_weight * counts.negatives as f64,
            negative_weight,
            error_unit: 1.0,
        }
    }

    /// The costs for exceptions, whose false negatives are their rule's false positives.
    pub fn swap_labels(&self) -> MdlCosts {
        MdlCosts {
            negative_weight: 1.0 / self.negative_weight,
            error_unit: self.error_unit * self.negative_weight,
            ..self.clone()
        }
    }

    /// The costs in which the more costly kind of error weighs 1. Otherwise important negatives would count
    /// as many examples, among which each false negative takes enough bits to be worth its own rule.
    pub fn normalize_error_weights(&self) -> MdlCosts {
        let scale = self.negative_weight.max(1.0);
        MdlCosts {
            total_weight: self.total_weight / scale,
            error_unit: self.error_unit / scale,
            ..self.clone()
        }
    }

    pub fn get_min_literal_cost(&self) -> f64 {
        MdlParameters::DEFAULT.literal_discount * self.predicate_bits
    }

    /// The description length of a rule with its exceptions.
    pub fn compute_rule_cost<S: HypothesisSpace>(&self, space: &S, rule: &Rule<S::Literal>) -> f64 {
        let parameters = MdlParameters::DEFAULT;
        let exception_cost: f64 = rule
            .exceptions
            .iter()
            .map(|exception| self.compute_rule_cost(space, exception) - parameters.exception_saving)
            .sum();
        let head_literals = if rule.body.is_empty() && !rule.exceptions.is_empty() {
            parameters.empty_default_literals
        } else {
            parameters.head_literals
        };
        let body_cost = parameters.constant_discount * space.compute_body_bits(rule);
        self.get_min_literal_cost() * head_literals + body_cost + exception_cost
    }

    /// The bits that identify the errors among all the examples.
    pub fn compute_error_cost(&self, false_negatives: usize, false_positives: usize) -> f64 {
        let error_weight = false_negatives as f64 + self.negative_weight * false_positives as f64;
        error_weight * self.compute_cost_per_error(error_weight)
    }

    /// The mean cost of one error, if the errors weigh `error_weight` in all.
    pub fn compute_cost_per_error(&self, error_weight: f64) -> f64 {
        self.error_unit * compute_bits_per_error(self.error_unit * error_weight, self.total_weight)
    }
}

/// `log2(e * N / E)`: the bits that identify each of `E` errors among `N` examples.
pub fn compute_bits_per_error(error_weight: f64, total_weight: f64) -> f64 {
    (E * total_weight / error_weight.clamp(1.0, total_weight.max(1.0))).log2()
}

/// The bits that are saved in encoding the labels of `total`, once the counts of its subset `covered` are known.
pub fn compute_evidence(total: CoverageCounts, covered: CoverageCounts) -> f64 {
    compute_label_bits(total) - compute_label_bits(covered) - compute_label_bits(total - covered)
}

/// `log2(binomial(p + n, p))`: the bits that say which examples are the positives.
fn compute_label_bits(counts: CoverageCounts) -> f64 {
    /// From this many factors on, Stirling's series replaces the product.
    const MAX_EXACT_FACTORS: usize = 50;
    let minority = counts.positives.min(counts.negatives);
    let majority = counts.positives.max(counts.negatives);
    if minority < MAX_EXACT_FACTORS {
        return (1..=minority)
            .map(|factor| ((majority + factor) as f64 / factor as f64).log2())
            .sum();
    }
    estimate_log_factorial(minority + majority)
        - estimate_log_factorial(minority)
        - estimate_log_factorial(majority)
}

/// `log2(count!)` by Stirling's series.
fn estimate_log_factorial(count: usize) -> f64 {
    let n = count as f64;
    (n * n.ln() - n + (TAU * n).ln() / 2.0 + 1.0 / (12.0 * n)) / LN_2
}

#[cfg(test)]
mod tests {
    use super::super::test_space::SetSpace;
    use super::*;

    #[track_caller]
    fn assert_close(actual: f64, expected: f64) {
        assert!(
            (actual - expected).abs() < 1e-6,
            "{actual} is not {expected}"
        );
    }

    #[test]
    fn label_bits_are_the_log_of_a_binomial_coefficient() {
        assert_close(compute_label_bits(CoverageCounts::new(2, 3)), 10_f64.log2());
        assert_close(
            compute_label_bits(CoverageCounts::new(50, 50)),
            1.008_913_445_455_642e29_f64.log2(),
        );
    }

    #[test]
    fn evidence_is_the_saving_over_both_parts() {
        let total = CoverageCounts::new(2, 2);
        assert_close(
            compute_evidence(total, CoverageCounts::new(2, 0)),
            6_f64.log2(),
        );
        assert_close(
            compute_evidence(total, CoverageCounts::new(1, 1)),
            (6.0_f64 / 4.0).log2(),
        );
    }

    #[test]
    fn errors_cost_by_their_weight_also_in_an_exception() {
        // The examples weigh 8 + 2 * 12 = 32, and the errors 2 + 2 * 1 = 4.
        let costs = MdlCosts::new(3, CoverageCounts::new(8, 12), 2.0);
        let expected = 4.0 * (E * 8.0).log2();
        assert_close(costs.compute_error_cost(2, 1), expected);
        assert_close(costs.swap_labels().compute_error_cost(1, 2), expected);
    }

    #[test]
    fn a_rule_costs_its_head_its_body_and_its_exceptions() {
        // With 3 predicates a literal has 3 bits, so a head costs 0.5 * 0.45 * 3.
        let costs = MdlCosts::new(3, CoverageCounts::new(8, 8), 1.0);
        let rule = Rule {
            body: vec![0, 1],
            exceptions: vec![Rule::from_body(vec![2])],
        };
        assert_close(
            costs.compute_rule_cost(&SetSpace::new(0, &[]), &rule),
            2.0 * 0.675 + 3.0 * 0.9 - 0.25,
        );
    }
}
