//! CrossMine as published (`--extras off`): unordered rules for every class, each grown against a sample of the
//! negatives. The rule with the highest Laplace accuracy predicts.

use itertools::Itertools;

use super::rule_search::evaluate_rule;
use crate::diagnostics::Result;
use crate::learn::search::{
    BeamSearch, Candidate, CoveringMode, CoveringProblem, CoveringStep, ExampleSets,
    ExampleWeights, FoilGain, GrowthCriterion, HypothesisSpace, Rule, WeightedRule, cover,
};
use crate::learn::tabular::Sample;
use crate::store::collect_bitset;

struct OriginalCrossMineParameters {
    /// The least FOIL gain of a literal.
    min_gain: f64,
    /// The default of `max_body`.
    max_body: usize,
    /// A rule is grown against at most this many negatives, and at most as many as there are positives.
    max_sampled_negatives: usize,
    /// Covering ends when this fraction of a class is uncovered.
    uncovered_fraction: f64,
    /// The normal quantile for the upper bound on a rule's negatives: 1.28 holds nine times in ten.
    confidence_quantile: f64,
}

const PARAMETERS: OriginalCrossMineParameters = OriginalCrossMineParameters {
    min_gain: 2.5,
    max_body: 6,
    max_sampled_negatives: 600,
    uncovered_fraction: 0.1,
    confidence_quantile: 1.28,
};

/// The rules of each class in turn. A rule's weight is its Laplace accuracy.
pub fn learn_rules<S: HypothesisSpace>(
    space: &S,
    sample: &Sample,
    fp_cost: Option<f64>,
    seed: u64,
) -> Result<Vec<WeightedRule<S::Literal>>> {
    let context = space.get_context();
    let mut learner = RuleLearner {
        space,
        sample,
        random: fastrand::Rng::with_seed(seed),
    };
    let mut rules = Vec::new();
    for (class, members) in sample.classes.iter().enumerate() {
        let problem = CoveringProblem::new(
            ExampleSets::from_class(&members.examples, &sample.all_examples()),
            ExampleWeights::for_class(fp_cost, class == sample.classes.len() - 1),
            context.constraints.get_clause_budget() - rules.len(),
        );
        rules.extend(cover(
            problem,
            CoveringMode::RuleSet,
            &context.watch,
            |remaining| learner.learn_rule(class, remaining),
        )?);
    }
    Ok(rules)
}

struct RuleLearner<'a, S> {
    space: &'a S,
    sample: &'a Sample,
    random: fastrand::Rng,
}

impl<S: HypothesisSpace> RuleLearner<'_, S> {
    fn learn_rule(
        &mut self,
        class: usize,
        problem: &CoveringProblem,
    ) -> Result<Option<CoveringStep<WeightedRule<S::Literal>>>> {
        let members = &self.sample.classes[class];
        let member_count = members.examples.count_ones(..) as f64;
        let positive_count = problem.examples.positives.count_ones(..);
        if positive_count as f64 <= PARAMETERS.uncovered_fraction * member_count {
            return Ok(None);
        }

        let negatives = problem.examples.negatives.ones().collect_vec();
        let drawn = self.random.choose_multiple(
            negatives,
            positive_count.min(PARAMETERS.max_sampled_negatives),
        );
        let drawn_count = drawn.len();
        let examples = ExampleSets {
            positives: problem.examples.positives.clone(),
            negatives: collect_bitset(problem.examples.negatives.len(), drawn),
        };
        let constraints = &self.space.get_context().constraints;
        let objective = FoilGain {
            min_positive_weight: constraints.min_positives.unwrap_or(1) as f64,
            ..FoilGain::new(&examples, &problem.weights)
        };
        let search = BeamSearch::new_greedy(
            self.space,
            objective,
            constraints.max_body.unwrap_or(PARAMETERS.max_body),
            0.0,
        );
        let grown = search.grow_rule(
            Candidate::new(Rule::default(), examples.union()),
            &mut MinGainCriterion,
        )?;
        if grown.rule.body.is_empty() {
            return Ok(None);
        }
        let all_examples = self.sample.all_examples();
        let Some(candidate) = evaluate_rule(self.space, grown.rule, &all_examples)? else {
            return Ok(None);
        };

        let counts = ExampleSets::from_class(&members.examples, &all_examples)
            .count_covered(&candidate.covered);
        let positive_rows = counts.positives as f64 * members.row_count as f64 / member_count;
        let other_row_count = self
            .sample
            .classes
            .iter()
            .map(|other| other.row_count)
            .sum::<usize>()
            - members.row_count;
        let negative_rows = problem.weights.negative_weight
            * estimate_negatives(
                examples.count_covered(&grown.covered).negatives,
                drawn_count,
                other_row_count,
            );
        let accuracy = (positive_rows + 1.0)
            / (positive_rows + negative_rows + self.sample.classes.len() as f64);
        let is_kept = constraints.allows_coverage(counts.positives, counts.negatives);
        Ok(Some(CoveringStep {
            rule: is_kept.then_some(WeightedRule {
                class,
                rule: candidate.rule,
                weight: accuracy,
            }),
            clause_count: 1,
            covered: grown.covered,
        }))
    }
}

struct MinGainCriterion;

impl<S: HypothesisSpace> GrowthCriterion<S> for MinGainCriterion {
    fn is_open(&mut self, _candidate: &Candidate<S::Literal>) -> bool {
        true
    }

    fn accept_child(
        &mut self,
        _parent: &Candidate<S::Literal>,
        child: &Candidate<S::Literal>,
    ) -> bool {
        child.get_last_gain() >= PARAMETERS.min_gain
    }
}

/// How many of `total_count` negatives a rule may cover, if it covers `covered_count` of `sampled_count`: the
/// upper end of Wilson's interval.
fn estimate_negatives(covered_count: usize, sampled_count: usize, total_count: usize) -> f64 {
    if sampled_count == total_count {
        return covered_count as f64;
    }
    let fraction = covered_count as f64 / sampled_count as f64;
    let correction = PARAMETERS.confidence_quantile.powi(2) / sampled_count as f64;
    let half_width = (correction * (fraction * (1.0 - fraction) + correction / 4.0)).sqrt();
    total_count as f64 * (fraction + correction / 2.0 + half_width) / (1.0 + correction)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_without_sampled_negatives_is_still_expected_to_cover_some() {
        // For 0 of n, Wilson's upper bound is z^2 / (n + z^2) = 1.6384 / 101.6384.
        assert!((estimate_negatives(0, 100, 1000) - 16.119_89).abs() < 1e-5);
        assert_eq!(estimate_negatives(7, 100, 100), 7.0);
    }
}
