//! What the search needs of a rule language.

use std::hash::Hash;

use super::context::SearchContext;
use super::error::SearchResult;
use super::objective::Objective;
use super::rule::{Candidate, Rule};
use crate::store::Bitset;

#[derive(Clone, Copy)]
pub struct RefinementOptions {
    /// How many refinements to return for each rule.
    pub count: usize,
    /// Refinements rank by their gain less `bit_price` times their cost in bits.
    pub bit_price: f64,
    /// How many literals without gain a refinement may begin with.
    pub lookahead: usize,
    /// The same, if no refinement within `lookahead` gains more than it costs.
    pub fallback_lookahead: usize,
}

impl RefinementOptions {
    /// The `count` best single literals.
    pub fn without_lookahead(count: usize, bit_price: f64) -> RefinementOptions {
        RefinementOptions {
            count,
            bit_price,
            lookahead: 0,
            fallback_lookahead: 0,
        }
    }
}

/// One literal to add to a rule, or several that gain only together.
pub struct Refinement<L> {
    pub literals: Vec<L>,
    pub gain: f64,
    pub cost_bits: f64,
    /// The examples that the refined rule covers, if the space has computed them exactly.
    pub covered: Option<Bitset>,
}

/// A rule language over a fixed set of examples. Every literal that it proposes satisfies the constraints of
/// its [`SearchContext`].
pub trait HypothesisSpace: Sync {
    type Literal: Clone + Eq + Hash + Send + Sync;

    fn get_context(&self) -> &SearchContext;

    /// For each parent its refinements with a positive gain, best first. The parents are refined together, so
    /// that the result for one does not depend on the work spent on another.
    fn refine_rules(
        &self,
        parents: &[Candidate<Self::Literal>],
        objective: &impl Objective,
        options: RefinementOptions,
    ) -> SearchResult<Vec<Vec<Refinement<Self::Literal>>>>;

    /// The examples among `within` that the rule's body covers, whatever its exceptions.
    fn compute_body_coverage(
        &self,
        rule: &Rule<Self::Literal>,
        within: &Bitset,
    ) -> SearchResult<Bitset>;

    /// The bits that select the literals of the rule's body from their alternatives.
    fn compute_body_bits(&self, rule: &Rule<Self::Literal>) -> f64;

    /// The rule without its negated literals and its exceptions, if the rest is a valid rule.
    fn remove_negated_literals(&self, rule: &Rule<Self::Literal>) -> Option<Rule<Self::Literal>>;

    /// The rules that lack one of its literals, the last literal first.
    fn list_generalizations(&self, rule: &Rule<Self::Literal>) -> Vec<Rule<Self::Literal>> {
        (0..rule.body.len())
            .rev()
            .map(|index| rule.without_literal(index))
            .collect()
    }

    /// Whether the rule binds all that the head's mode declaration requires.
    fn is_complete(&self, _rule: &Rule<Self::Literal>) -> bool {
        true
    }

    /// Whether the target has several arguments.
    fn is_relational_target(&self) -> bool {
        false
    }

    /// Whether the rule only joins predicates over the head's arguments. Such a rule cannot memorize an example.
    fn is_pure_join(&self, _rule: &Rule<Self::Literal>) -> bool {
        false
    }

    /// Whether a number that can be tested for a constant may also get a threshold, behind a join without gain.
    fn has_thresholds_behind_joins(&self) -> bool {
        false
    }

    /// The examples among `within` that the body covers and no exception does.
    fn compute_coverage(
        &self,
        rule: &Rule<Self::Literal>,
        within: &Bitset,
    ) -> SearchResult<Bitset> {
        let mut covered = self.compute_body_coverage(rule, within)?;
        for exception in &rule.exceptions {
            covered.difference_with(&self.compute_coverage(exception, &covered)?);
        }
        Ok(covered)
    }

    /// The bits of the body and of all the exceptions' bodies.
    fn compute_rule_bits(&self, rule: &Rule<Self::Literal>) -> f64 {
        let exception_bits = rule
            .exceptions
            .iter()
            .map(|exception| self.compute_rule_bits(exception));
        self.compute_body_bits(rule) + exception_bits.sum::<f64>()
    }
}
