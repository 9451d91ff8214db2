//! Learns one rule of the decision list: grows it, prunes it, adds its exceptions and tests its significance.

use super::parameters::CrossMineParameters;
use crate::diagnostics::Result;
use crate::learn::search::{
    BeamSearch, Candidate, CoveringMode, CoveringProblem, CoveringStep, DefaultRule, ExampleSets,
    ExceptionLearner, FoilGain, GrowthCriterion, HypothesisSpace, Objective, Rule, Statistics,
    compute_evidence,
};
use crate::learn::tabular::Sample;
use crate::store::Bitset;

pub struct ListRuleSearch<'a, S> {
    pub space: &'a S,
    pub sample: &'a Sample,
    pub parameters: &'a CrossMineParameters,
    pub problem: &'a CoveringProblem,
    /// Whether no rule has yet shown that the labels depend on anything.
    pub is_first_rule: bool,
}

/// The rule with its coverage of `within`, or `None` if it cannot be evaluated.
pub fn evaluate_rule<S: HypothesisSpace>(
    space: &S,
    rule: Rule<S::Literal>,
    within: &Bitset,
) -> Result<Option<Candidate<S::Literal>>> {
    let covered = space
        .get_context()
        .skip_or_fail(space.compute_coverage(&rule, within))?;
    Ok(covered.map(|covered| Candidate::new(rule, covered)))
}

impl<'a, S: HypothesisSpace> ListRuleSearch<'a, S> {
    /// If the best first literal leads to no acceptable rule, the next few are tried.
    pub fn learn_rule(&self) -> Result<Option<Candidate<S::Literal>>> {
        let search = self.create_beam_search();
        let start = [Candidate::new(
            Rule::default(),
            self.problem.examples.union(),
        )];
        let Some(best) = search
            .expand_beam(&start, 1, &mut self.create_criterion())?
            .pop()
        else {
            return Ok(None);
        };
        let rule = self.finish_rule(best)?;
        if rule.is_some() || self.problem.exception_depth > 0 {
            return Ok(rule);
        }
        let starts = search.expand_beam(
            &start,
            self.parameters.start_count,
            &mut self.create_criterion(),
        )?;
        for start in starts.into_iter().skip(1) {
            if let Some(rule) = self.finish_rule(start)? {
                return Ok(Some(rule));
            }
        }
        Ok(None)
    }

    /// The acceptable rule, if any, into which `start` grows.
    pub fn finish_rule(
        &self,
        start: Candidate<S::Literal>,
    ) -> Result<Option<Candidate<S::Literal>>> {
        let grown = self
            .create_beam_search()
            .grow_rule(start, &mut self.create_criterion())?;
        let mut candidate = self.prune_rule(grown)?;
        self.add_exceptions(&mut candidate)?;
        Ok(self.is_acceptable(&candidate).then_some(candidate))
    }

    pub fn weigh_covered(&self, covered: &Bitset) -> Statistics {
        FoilGain::new(&self.problem.examples, &self.problem.weights).sum_statistics(covered)
    }

    pub fn compute_evidence(&self, covered: &Bitset) -> f64 {
        compute_evidence(
            self.problem.examples.count_all(),
            self.problem.examples.count_covered(covered),
        )
    }

    fn get_max_body(&self) -> usize {
        self.space
            .get_context()
            .constraints
            .max_body
            .unwrap_or(self.parameters.max_body)
    }

    fn create_beam_search(&self) -> BeamSearch<'a, S, FoilGain<'a>> {
        let min_positives = self.space.get_context().constraints.min_positives;
        let min_positives = min_positives
            .filter(|_| self.problem.exception_depth == 0)
            .unwrap_or(0);
        let objective = FoilGain {
            coverage_exponent: self.parameters.coverage_exponent,
            min_positive_weight: self
                .parameters
                .min_positive_weight
                .max(min_positives as f64),
            ..FoilGain::new(&self.problem.examples, &self.problem.weights)
        };
        BeamSearch::new_greedy(
            self.space,
            objective,
            self.get_max_body(),
            self.parameters.bit_price,
        )
    }

    fn create_criterion(&self) -> EvidenceCriterion<'a> {
        EvidenceCriterion {
            examples: &self.problem.examples,
            parameters: self.parameters,
        }
    }

    /// The examples by which each literal must reduce the errors.
    fn get_min_margin(&self) -> f64 {
        (self.sample.class_indexes.len() as f64 * self.parameters.min_margin_fraction).max(1.0)
    }

    /// Removes each literal that a later one has made redundant.
    fn prune_rule(&self, mut candidate: Candidate<S::Literal>) -> Result<Candidate<S::Literal>> {
        let examples = self.problem.examples.union();
        for index in (0..candidate.rule.body.len() - 1).rev() {
            if let Some(shorter) =
                evaluate_rule(self.space, candidate.rule.without_literal(index), &examples)?
                && self.compute_pruning_score(&shorter) >= self.compute_pruning_score(&candidate)
            {
                candidate = shorter;
            }
        }
        Ok(candidate)
    }

    fn compute_pruning_score(&self, candidate: &Candidate<S::Literal>) -> f64 {
        let weights = self.weigh_covered(&candidate.covered);
        let margin = if weights.negative_weight() == 0.0 {
            self.parameters.exact_rule_margin
        } else {
            self.get_min_margin()
        };
        weights.positive_weight()
            - weights.negative_weight()
            - margin * candidate.rule.body.len() as f64
    }

    fn add_exceptions(&self, candidate: &mut Candidate<S::Literal>) -> Result<()> {
        let learner = ExceptionLearner {
            context: self.space.get_context(),
            mode: CoveringMode::DecisionList,
            max_depth: self.parameters.max_exception_depth,
            max_body: self.get_max_body(),
        };
        let default = DefaultRule::new(&candidate.rule, &candidate.covered);
        let exceptions = learner.learn_exceptions(self.problem, &default, |problem| {
            let exception = ListRuleSearch {
                problem,
                is_first_rule: false,
                ..*self
            }
            .learn_rule()?;
            Ok(exception.map(|found| {
                CoveringStep::new(found.clone(), found.rule.count_clauses(), found.covered)
            }))
        })?;
        for exception in exceptions {
            candidate.covered.difference_with(&exception.covered);
            candidate.rule.exceptions.push(exception.rule);
        }
        Ok(())
    }

    fn is_acceptable(&self, candidate: &Candidate<S::Literal>) -> bool {
        let examples = &self.problem.examples;
        let counts = examples.count_covered(&candidate.covered);
        let constraints = &self.space.get_context().constraints;
        if self.problem.exception_depth == 0
            && !constraints.allows_coverage(counts.positives, counts.negatives)
        {
            return false;
        }

        let bits = self.space.compute_rule_bits(&candidate.rule);
        let evidence = self.compute_evidence(&candidate.covered);
        let is_exact =
            counts.negatives == 0 && counts.positives == examples.positives.count_ones(..);
        // On random labels, the first rule is the best of all that were tried for any class and either sign.
        let min_evidence = if self.is_first_rule && !is_exact {
            bits + (2.0 * self.sample.classes.len() as f64).log2()
        } else {
            self.parameters.bit_price * bits
        };
        let is_certain =
            counts.negatives == 0 && evidence > self.parameters.rule_evidence_ratio * bits;
        let min_margin = self.get_min_margin() * candidate.rule.body.len() as f64;
        evidence >= min_evidence
            && (is_certain || self.compute_margin(&candidate.covered) >= min_margin)
    }

    /// By how much the rule's class outweighs the next most frequent among its examples. For an exception, by how
    /// much it outweighs all the others.
    fn compute_margin(&self, covered: &Bitset) -> f64 {
        let weights = self.weigh_covered(covered);
        if self.problem.exception_depth > 0 {
            return weights.positive_weight() - weights.negative_weight();
        }
        let class_weights = self
            .sample
            .compute_class_weights(&(&self.problem.examples.negatives & covered));
        weights.positive_weight()
            - self.problem.weights.negative_weight * class_weights.into_iter().fold(0.0, f64::max)
    }
}

/// Accepts a literal for its gain, or for its evidence alone. A rule's first literal needs neither.
struct EvidenceCriterion<'a> {
    examples: &'a ExampleSets,
    parameters: &'a CrossMineParameters,
}

impl<S: HypothesisSpace> GrowthCriterion<S> for EvidenceCriterion<'_> {
    fn is_open(&mut self, candidate: &Candidate<S::Literal>) -> bool {
        let counts = self.examples.count_covered(&candidate.covered);
        counts.positives > 0 && counts.negatives > 0
    }

    fn accept_child(
        &mut self,
        parent: &Candidate<S::Literal>,
        child: &Candidate<S::Literal>,
    ) -> bool {
        if parent.rule.body.is_empty() {
            return true;
        }
        let parameters = self.parameters;
        let bits = child.cost_bits - parent.cost_bits;
        let parent_counts = self.examples.count_covered(&parent.covered);
        let child_counts = self.examples.count_covered(&child.covered);
        let lost = parent_counts - child_counts;
        let evidence = compute_evidence(parent_counts, child_counts);
        let loses_many_positives =
            lost.positives > parameters.max_positives_lost_per_negative * lost.negatives;
        let has_gain = child.get_last_gain() > parameters.bit_price * bits
            && (!loses_many_positives || evidence > bits);
        has_gain
            || evidence > parameters.literal_evidence_ratio * bits
                && lost.positives < lost.negatives
    }
}
