//! Fully corrective boosting of rules: each rule is grown by [`NewtonGain`] on the derivatives of the [`Loss`],
//! and then all the weights are refitted.

use std::f64::consts::LN_2;

use super::beam::{BeamSearch, GrowthCriterion};
use super::examples::{CoverageCounts, ExampleSets};
use super::lazy_greedy::{LazyGreedyQueue, Scored};
use super::loss::Loss;
use super::objective::{NewtonGain, Objective};
use super::rule::{Candidate, Rule};
use super::space::{HypothesisSpace, RefinementOptions};
use crate::bias::RuleConstraints;
use crate::diagnostics::{Result, format_count};
use crate::store::Bitset;

/// A price is the fraction of its cost in bits that something must save of the loss.
pub struct BoostParameters {
    /// The default of `max_body`.
    pub max_body: usize,
    /// Without `max_clauses`, the literals of a model for two classes.
    pub literal_budget: usize,
    /// What each further class adds to `literal_budget`.
    pub literal_budget_per_class: usize,
    /// The price by which the literals of the first rule are ranked.
    pub first_rule_price: f64,
    /// The price of a later rule. Once the labels are known to depend on something, many weak rules do better
    /// than a few certain ones.
    pub later_rule_price: f64,
    /// The price of each literal after a rule's first.
    pub further_literal_price: f64,
    /// A further literal must also multiply the rule's gain by this much.
    pub min_gain_ratio: f64,
    /// The price of a rule that replaces another.
    pub replacement_price: f64,
    /// The price of the whole model. A first rule alone has the price 1.
    pub model_price: f64,
    /// A rule is removed if it has less than this fraction of the newest rule's importance, and of its own price.
    pub min_importance_ratio: f64,
    /// How many refinements are tried in each round if a limit on coverage may reject the best.
    pub constrained_refinement_count: usize,
}

impl BoostParameters {
    pub const FOR_TABLES: BoostParameters = BoostParameters {
        max_body: 3,
        literal_budget: 32,
        literal_budget_per_class: 2,
        first_rule_price: 0.7,
        later_rule_price: 0.1,
        further_literal_price: 0.7,
        min_gain_ratio: 1.5,
        replacement_price: 0.7,
        model_price: 0.75,
        min_importance_ratio: 0.5,
        constrained_refinement_count: 16,
    };

    /// A clause needs two literals to join and test, where a prop-path literal does both.
    pub const FOR_FACTS: BoostParameters = BoostParameters {
        max_body: 6,
        literal_budget: 64,
        literal_budget_per_class: 4,
        ..BoostParameters::FOR_TABLES
    };
}

pub struct BoostedRule<L> {
    pub output: usize,
    pub candidate: Candidate<L>,
}

pub struct Booster<'a, S: HypothesisSpace, L> {
    space: &'a S,
    parameters: &'a BoostParameters,
    pub loss: L,
    /// In the order of the loss's rules.
    pub rules: Vec<BoostedRule<S::Literal>>,
}

impl<'a, S: HypothesisSpace, L: Loss> Booster<'a, S, L> {
    /// `loss` has no rules yet.
    pub fn new(space: &'a S, loss: L, parameters: &'a BoostParameters) -> Self {
        Booster {
            space,
            parameters,
            loss,
            rules: Vec::new(),
        }
    }

    /// Adds rules until the budget is used up, or the model no longer pays for its bits.
    pub fn add_rules(&mut self) -> Result<()> {
        let context = self.space.get_context();
        let parameters = self.parameters;
        let intercept_count = self.loss.count_intercepts();
        let default_budget =
            parameters.literal_budget + parameters.literal_budget_per_class * (intercept_count - 1);
        let max_clauses = context.constraints.max_clauses;
        let max_rule_count = max_clauses.map_or(default_budget, |limit| {
            limit.saturating_sub(intercept_count)
        });
        let max_literal_count = max_clauses.map_or(default_budget, |_| usize::MAX);
        let initial_loss = self.loss.get_value();
        let mut queue = LazyGreedyQueue::new(self.loss.count_outputs());

        // A round may remove rules, so there are more rounds than rules.
        for round in 0..2 * max_rule_count {
            let literal_count: usize = self
                .rules
                .iter()
                .map(|rule| rule.candidate.rule.body.len())
                .sum();
            if self.rules.len() == max_rule_count
                || literal_count >= max_literal_count
                || context.is_cancelled()
            {
                break;
            }
            context.watch.report_progress(|| {
                format!("{} with weights", format_count(self.rules.len(), "rule"))
            });
            let price = if round == 0 {
                parameters.first_rule_price
            } else {
                parameters.later_rule_price
            };
            let Some(rule) = queue.find_best(|output| self.propose_rule(output, price))? else {
                break;
            };

            let loss = self.loss.with_rule(rule.output, &rule.candidate.covered);
            let model_bits = rule.candidate.cost_bits
                + self
                    .rules
                    .iter()
                    .map(|rule| rule.candidate.cost_bits)
                    .sum::<f64>();
            let model_price = if round == 0 {
                1.0
            } else {
                parameters.model_price
            };
            let class_bits = ((intercept_count + 1) as f64).log2();
            let saved_bits = (initial_loss - loss.get_value()) / LN_2;
            if saved_bits < model_bits * model_price + class_bits && !self.is_exact(&rule) {
                break;
            }
            self.loss = loss;
            self.remove_redundant_rules(price);
            self.rules.push(rule);
        }
        Ok(())
    }

    /// Whether the rule alone separates the labels of its output.
    fn is_exact(&self, rule: &BoostedRule<S::Literal>) -> bool {
        let examples = self.loss.label_examples(rule.output);
        rule.candidate.covered == examples.positives || rule.candidate.covered == examples.negatives
    }

    /// Removes the rules that the newest one, which is in `loss` but not yet in `rules`, has made redundant.
    fn remove_redundant_rules(&mut self, price: f64) {
        while let Some(index) = (0..self.rules.len()).find(|&index| self.is_redundant(index, price))
        {
            self.loss = self.loss.without_rule(index);
            self.rules.remove(index);
        }
    }

    fn is_redundant(&self, index: usize, price: f64) -> bool {
        let newest_importance = self.loss.get_rule_importance(self.rules.len());
        let cost = LN_2 * price * self.rules[index].candidate.cost_bits;
        self.loss.get_rule_importance(index)
            < self.parameters.min_importance_ratio * newest_importance.min(cost)
    }

    /// Grows each rule once more, given all the others, and keeps the better of the two.
    pub fn revise_rules(&mut self) -> Result<()> {
        for _ in 0..self.rules.len() {
            if self.space.get_context().is_cancelled() {
                break;
            }
            let BoostedRule {
                output,
                mut candidate,
            } = self.rules.remove(0);
            self.loss = self.loss.without_rule(0);
            let mut loss = self.loss.with_rule(output, &candidate.covered);
            if let Some(alternative) = self.grow_rule(output, self.parameters.later_rule_price)?
                && (alternative.covered != candidate.covered
                    || alternative.rule.body.len() < candidate.rule.body.len())
            {
                let alternative_loss = self.loss.with_rule(output, &alternative.covered);
                let price = self.parameters.replacement_price * LN_2;
                if alternative_loss.get_value() + price * alternative.cost_bits
                    < loss.get_value() + price * candidate.cost_bits
                {
                    loss = alternative_loss;
                    candidate = alternative;
                }
            }
            self.loss = loss;
            self.rules.push(BoostedRule { output, candidate });
        }
        Ok(())
    }

    /// The best rule for the output, if its gain exceeds its price as a later rule.
    fn propose_rule(
        &self,
        output: usize,
        price: f64,
    ) -> Result<Option<Scored<BoostedRule<S::Literal>>>> {
        let Some(candidate) = self.grow_rule(output, price)? else {
            return Ok(None);
        };
        let score = candidate.get_last_gain()
            - LN_2 * self.parameters.later_rule_price * candidate.cost_bits;
        Ok((score > 0.0).then_some(Scored {
            score,
            value: BoostedRule { output, candidate },
        }))
    }

    fn grow_rule(&self, output: usize, price: f64) -> Result<Option<Candidate<S::Literal>>> {
        let context = self.space.get_context();
        let constraints = &context.constraints;
        let is_constrained = constraints.has_coverage_limits();
        let search = BeamSearch {
            space: self.space,
            objective: NewtonGain::new(
                self.loss.compute_derivatives(output),
                self.loss.get_l2_penalty(),
            ),
            width: 1,
            max_body: constraints.max_body.unwrap_or(self.parameters.max_body),
            options: RefinementOptions {
                count: if is_constrained {
                    self.parameters.constrained_refinement_count
                } else {
                    1
                },
                bit_price: LN_2 * price,
                lookahead: context.lookahead,
                fallback_lookahead: context.lookahead,
            },
        };
        let examples = self.loss.label_examples(output);
        let mut criterion = BoostCriterion {
            parameters: self.parameters,
            constraints,
            objective: &search.objective,
            examples: &examples,
        };
        let candidate = search.grow_rule(
            Candidate::new(Rule::default(), examples.union()),
            &mut criterion,
        )?;
        let is_valid =
            !candidate.rule.body.is_empty() && criterion.allows_errors(&candidate.covered);
        Ok(is_valid.then_some(candidate))
    }
}

struct BoostCriterion<'a> {
    parameters: &'a BoostParameters,
    constraints: &'a RuleConstraints,
    objective: &'a NewtonGain,
    examples: &'a ExampleSets,
}

impl BoostCriterion<'_> {
    /// As positives, the covered examples that the rule's weight will move towards their label.
    fn count_supporting(&self, covered: &Bitset) -> CoverageCounts {
        let counts = self.examples.count_covered(covered);
        let has_positive_weight = self.objective.sum_statistics(covered).negated_gradient() > 0.0;
        if has_positive_weight {
            counts
        } else {
            CoverageCounts::new(counts.negatives, counts.positives)
        }
    }

    fn allows_errors(&self, covered: &Bitset) -> bool {
        if !self.constraints.has_coverage_limits() {
            return true;
        }
        let counts = self.count_supporting(covered);
        self.constraints
            .allows_errors(counts.positives, counts.negatives)
    }
}

impl<S: HypothesisSpace> GrowthCriterion<S> for BoostCriterion<'_> {
    fn is_open(&mut self, _candidate: &Candidate<S::Literal>) -> bool {
        true
    }

    fn accept_child(
        &mut self,
        parent: &Candidate<S::Literal>,
        child: &Candidate<S::Literal>,
    ) -> bool {
        let min_positives = self.constraints.min_positives;
        if min_positives
            .is_some_and(|limit| self.count_supporting(&child.covered).positives < limit)
        {
            return false;
        }
        if parent.rule.body.is_empty() {
            return true;
        }
        // A rule with too many errors would be rejected, so any literal that removes some is worth its cost.
        if !self.allows_errors(&parent.covered) {
            return self.count_supporting(&child.covered).negatives
                < self.count_supporting(&parent.covered).negatives;
        }
        let surplus =
            child.get_last_gain() - self.parameters.min_gain_ratio * parent.get_last_gain();
        surplus
            > self.parameters.further_literal_price * LN_2 * (child.cost_bits - parent.cost_bits)
            && self.allows_errors(&child.covered)
    }
}
