//! Sequential covering of one action predicate's samples.

use std::cmp::Reverse;

use itertools::Itertools;

use super::learner::PolicyProblem;
use super::parameters::{MAX_BODY, SAMPLES};
use super::space::{ActionSpace, CostModel, TestLiteral};
use super::table::{DecisionTable, Verb};
use crate::diagnostics::Result;
use crate::experience::{CreditLabel, StepIndex};
use crate::learn::invention::{ClauseWriter, Feature};
use crate::learn::search::{
    BeamSearch, Candidate, CoveringMode, CoveringProblem, CoveringStep, ExampleSets,
    ExampleWeights, FoilGain, GrowthCriterion, HypothesisSpace, RefinementOptions, Rule, Scored,
    Statistics, cover, round_to_hundredths,
};
use crate::logic::{Clause, Term};
use crate::store::Bitset;

/// An action in the state of a step.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub step: StepIndex,
    pub action: &'a Term,
    pub label: CreditLabel,
}

/// Which of the rules that covering finds are kept.
#[derive(Clone, Copy, PartialEq)]
pub enum RuleSelection {
    Reliable,
    /// Also those with `min_confidence`.
    Weak,
}

pub struct SampleSearch<'a> {
    pub table: &'a DecisionTable<'a>,
    /// One for each state of `table`.
    samples: &'a [Sample<'a>],
    pub verb: &'a Verb,
    pub space: ActionSpace<'a>,
    pub weights: ExampleWeights,
    /// Its positives are those that no rule covers yet.
    pub examples: ExampleSets,
}

impl<'a> SampleSearch<'a> {
    pub fn new(
        problem: &'a PolicyProblem,
        table: &'a DecisionTable,
        samples: &'a [Sample],
        verb: &'a Verb,
    ) -> SampleSearch<'a> {
        SampleSearch {
            table,
            samples,
            verb,
            space: ActionSpace {
                verb,
                context: problem.context,
                cost_model: CostModel::Significance { extra_bits: 0.0 },
                allows_history: true,
            },
            weights: ExampleWeights::new(problem.learner.settings.fp_cost),
            examples: ExampleSets {
                positives: verb.positives.clone(),
                negatives: verb.negatives.clone(),
            },
        }
    }

    pub fn iter_samples(&self, rows: &Bitset) -> impl Iterator<Item = &Sample<'a>> {
        self.table
            .iter_choices(self.verb, rows)
            .map(|choice| &self.samples[choice.state])
    }

    fn weigh_rows(&self, rows: &Bitset, examples: &ExampleSets) -> Statistics {
        self.space
            .count_states(rows, examples)
            .to_statistics(self.weights.negative_weight)
    }

    /// The mean value of the samples of `rows`, smoothed by one more negative.
    pub fn compute_confidence(&self, rows: &Bitset) -> f64 {
        let values = self.iter_samples(rows).map(|sample| match sample.label {
            CreditLabel::Rewarded => 1.0,
            CreditLabel::Credited => SAMPLES.credited_value,
            _ => 0.0,
        });
        let negative_weight = self.weigh_rows(rows, &self.examples).negative_weight();
        values.sum::<f64>()
            / (rows.intersection_count(&self.verb.positives) as f64 + negative_weight + 1.0)
    }

    /// Learns rules for the positives of `examples`, and removes from it those that the kept rules cover.
    pub fn cover_samples(
        &mut self,
        selection: RuleSelection,
        writer: &mut ClauseWriter,
    ) -> Result<Vec<Clause>> {
        let context = self.space.context;
        let positive_count = self.examples.positives.count_ones(..) as f64;
        // `max_clauses` also counts the rules about names, so the finished policy is cut to it.
        let problem = CoveringProblem::new(self.examples.clone(), self.weights.clone(), usize::MAX);
        let rules = cover(
            problem,
            CoveringMode::RuleSet,
            &context.watch,
            |remaining| {
                let max_body = context.constraints.max_body.unwrap_or(MAX_BODY);
                let body = self.learn_body(&self.space, &remaining.examples, max_body)?;
                // A positive that an earlier rule covers is no evidence for this one.
                let covered = self.space.filter_rows(&body, &self.examples.union());
                let confidence = self.compute_confidence(&covered);
                let weights = self.weigh_rows(&covered, &self.examples);
                let total_weight = weights.positive_weight() + weights.negative_weight();

                // An agent mostly succeeds, so a rule that ignores the action's object may be confident by chance.
                let is_general =
                    self.tests_several_objects(&body, &(&covered & &remaining.examples.positives));
                // Generalizing the only rewarded name is unsafe where other names were penalized.
                let is_only_safe_name =
                    self.verb.positives.is_subset(&covered) && !self.verb.penalized.is_clear();
                let is_exact = weights.negative_weight() == 0.0
                    && total_weight > SAMPLES.min_exact_coverage * positive_count
                    && (self.has_state_literal(&body)
                        || self.verb.predicate.arity == 0
                        || is_only_safe_name);
                let is_reliable = confidence >= SAMPLES.reliable_confidence
                    && (is_general
                        && weights.negative_weight() / total_weight <= SAMPLES.max_error_rate
                        || is_exact);
                // A rule about one object need only matter among the positives that no reliable rule covers.
                let reference_count = if self.fixes_object(&body) {
                    positive_count
                } else {
                    self.verb.positives.count_ones(..) as f64
                };
                if !is_reliable
                    && (selection == RuleSelection::Reliable
                        || confidence < SAMPLES.min_confidence
                        || weights.positive_weight() < SAMPLES.min_weak_coverage * reference_count)
                {
                    return Ok(Some(CoveringStep {
                        rule: None,
                        clause_count: 0,
                        covered,
                    }));
                }
                self.examples.positives.difference_with(&covered);
                let clause = Clause {
                    confidence: Some(round_to_hundredths(confidence).min(0.99)),
                    ..self.space.write_rule(&body, writer)
                };
                let rule = SampledRule {
                    clause,
                    literal_count: body.len(),
                    positives: self.space.filter_rows(&body, &self.verb.positives),
                };
                Ok(Some(CoveringStep::new(rule, 1, covered)))
            },
        )?;
        Ok(remove_redundant_rules(rules))
    }

    pub fn is_state_literal(&self, literal: TestLiteral) -> bool {
        !matches!(*self.space.get_test(literal).feature, Feature::Is(_))
    }

    /// Whether `body` fixes the action's first argument.
    fn fixes_object(&self, body: &[TestLiteral]) -> bool {
        body.iter().any(|&literal| {
            !literal.is_negated
                && !self.is_state_literal(literal)
                && self.space.get_test(literal).positions == [0]
        })
    }

    fn has_state_literal(&self, body: &[TestLiteral]) -> bool {
        body.iter().any(|&literal| self.is_state_literal(literal))
    }

    /// Whether `body` tests the action's first argument, and that has several values among `rows`.
    fn tests_several_objects(&self, body: &[TestLiteral], rows: &Bitset) -> bool {
        let mut tests = body.iter().map(|&literal| self.space.get_test(literal));
        tests.any(|test| test.positions.contains(&0))
            && !self
                .iter_samples(rows)
                .map(|sample| sample.action.args().first())
                .all_equal()
    }

    /// A body that is nearly exact without the history, or else one of necessary literals.
    pub fn learn_body(
        &self,
        space: &ActionSpace,
        examples: &ExampleSets,
        max_body: usize,
    ) -> Result<Vec<TestLiteral>> {
        let state_space = ActionSpace {
            allows_history: false,
            ..*space
        };
        let body = self.grow_body(&state_space, examples, max_body, false)?;
        let weights = self.weigh_rows(&space.filter_rows(&body, &self.verb.rows), examples);
        let is_exact =
            weights.negative_weight() <= SAMPLES.max_error_rate * weights.positive_weight();
        if is_exact {
            return Ok(body);
        }
        self.grow_body(space, examples, max_body, true)
    }

    /// The body that best separates the examples, among those grown from the best few first literals
    /// and from the most frequent constants.
    fn grow_body(
        &self,
        space: &ActionSpace,
        examples: &ExampleSets,
        max_body: usize,
        requires_necessity: bool,
    ) -> Result<Vec<TestLiteral>> {
        let search = BeamSearch {
            options: RefinementOptions::without_lookahead(SAMPLES.refinement_count, 1.0),
            ..BeamSearch::new_greedy(space, FoilGain::new(examples, &self.weights), max_body, 1.0)
        };
        let root = Candidate::new(Rule::default(), examples.union());
        let mut criterion = NecessityCriterion {
            examples,
            is_enabled: requires_necessity,
        };
        let mut best = None::<Scored<Vec<TestLiteral>>>;
        // Where each constant needs its own condition, neither gains anything alone.
        let mut constant_starts = space.list_constant_rules(&root.covered, &examples.positives);
        constant_starts.truncate(if max_body > 0 { SAMPLES.start_count } else { 0 });
        let mut starts = search.expand_beam(&[root], SAMPLES.refinement_count, &mut criterion)?;
        starts.truncate(SAMPLES.start_count);
        for start in starts.into_iter().chain(constant_starts) {
            let rule = prune_rule(
                space,
                search.grow_rule(start, &mut criterion)?.rule,
                &examples.negatives,
            );
            let weights =
                self.weigh_rows(&space.filter_rows(&rule.body, &self.verb.rows), examples);
            let score = weights.positive_weight()
                - weights.negative_weight()
                - SAMPLES.examples_per_bit * space.compute_body_bits(&rule);
            if best.as_ref().is_none_or(|best| score > best.score) {
                best = Some(Scored {
                    score,
                    value: rule.body,
                });
            }
        }
        Ok(best.map(|best| best.value).unwrap_or_default())
    }
}

struct SampledRule {
    clause: Clause,
    literal_count: usize,
    /// Including those that earlier rules cover.
    positives: Bitset,
}

/// Removes, longest first, each rule whose positives the others nearly cover. An early rule may only
/// describe the states in which the agent happened to follow the later ones.
fn remove_redundant_rules(mut rules: Vec<SampledRule>) -> Vec<Clause> {
    let indexes = (0..rules.len()).sorted_by_key(|&index| Reverse(rules[index].literal_count));
    for index in indexes {
        let positives = std::mem::take(&mut rules[index].positives);
        let mut exclusive = positives.clone();
        for other in &rules {
            exclusive.difference_with(&other.positives);
        }
        if exclusive.count_ones(..) as f64
            > SAMPLES.max_error_rate * positives.count_ones(..) as f64
        {
            rules[index].positives = positives;
        }
    }
    rules.retain(|rule| !rule.positives.is_clear());
    rules.into_iter().map(|rule| rule.clause).collect()
}

/// Removes each literal that excludes no negative that the others do not.
fn prune_rule(
    space: &ActionSpace,
    mut rule: Rule<TestLiteral>,
    negatives: &Bitset,
) -> Rule<TestLiteral> {
    let covered = space.filter_rows(&rule.body, negatives);
    for index in (0..rule.body.len()).rev() {
        let shorter = rule.without_literal(index);
        if space.filter_rows(&shorter.body, negatives) == covered {
            rule = shorter;
        }
    }
    rule
}

/// Accepts a literal that excludes mostly negatives, or that leaves hardly any.
struct NecessityCriterion<'a> {
    examples: &'a ExampleSets,
    /// Otherwise it accepts every literal, since the space proposes only those that gain their bits.
    is_enabled: bool,
}

impl GrowthCriterion<ActionSpace<'_>> for NecessityCriterion<'_> {
    fn is_open(&mut self, _candidate: &Candidate<TestLiteral>) -> bool {
        true
    }

    fn accept_child(
        &mut self,
        parent: &Candidate<TestLiteral>,
        child: &Candidate<TestLiteral>,
    ) -> bool {
        let kept = self.examples.count_covered(&child.covered);
        let all = self.examples.count_covered(&parent.covered);
        let [precision, excluded_precision] = [kept, all - kept].map(|counts| {
            counts.positives as f64 / (counts.positives + counts.negatives).max(1) as f64
        });
        !self.is_enabled
            || excluded_precision <= SAMPLES.max_excluded_precision_ratio * precision
            || precision >= 1.0 - SAMPLES.max_error_rate / 2.0
                && kept.positives as f64 >= SAMPLES.min_exact_coverage * all.positives as f64
    }
}
