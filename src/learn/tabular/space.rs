//! Prop-path literals as a hypothesis space.

use rayon::prelude::*;

use super::literal::PathLiteral;
use super::refiner::PathRefiner;
use crate::learn::search::{
    Candidate, HypothesisSpace, Objective, Refinement, RefinementOptions, Rule, SearchContext,
    SearchResult,
};
use crate::store::Bitset;

/// Scoring a feature costs as much as adding this many examples to its histogram, beyond those that it has.
const FEATURE_OVERHEAD: usize = 500;

/// Several spaces can share one refiner, each with its own work budget.
pub struct PathSpace<'a> {
    refiner: &'a PathRefiner<'a>,
    context: SearchContext,
}

impl<'a> PathSpace<'a> {
    pub fn new(refiner: &'a PathRefiner<'a>) -> PathSpace<'a> {
        let context = SearchContext::new(
            &refiner.rows.task.settings,
            refiner.sample.rows.len(),
            refiner.watch,
        );
        PathSpace { refiner, context }
    }

    fn refine_rule(
        &self,
        parent: &Candidate<PathLiteral>,
        objective: &impl Objective,
        options: RefinementOptions,
    ) -> Vec<Refinement<PathLiteral>> {
        let work_per_feature = parent.covered.count_ones(..) + FEATURE_OVERHEAD;
        self.context
            .add_work((self.refiner.features.len() * work_per_feature) as u64);
        // A literal has its own joins, so it needs no lookahead.
        let best = self.refiner.find_best_literals(
            &parent.rule.body,
            &parent.covered,
            objective,
            options.bit_price,
            options.count,
        );
        best.into_iter()
            .map(|refinement| Refinement {
                cost_bits: refinement.literal.cost_bits(),
                literals: vec![refinement.literal],
                gain: refinement.gain,
                covered: Some(refinement.covered),
            })
            .collect()
    }
}

impl HypothesisSpace for PathSpace<'_> {
    type Literal = PathLiteral;

    fn get_context(&self) -> &SearchContext {
        &self.context
    }

    fn refine_rules(
        &self,
        parents: &[Candidate<PathLiteral>],
        objective: &impl Objective,
        options: RefinementOptions,
    ) -> SearchResult<Vec<Vec<Refinement<PathLiteral>>>> {
        Ok(parents
            .par_iter()
            .map(|parent| self.refine_rule(parent, objective, options))
            .collect())
    }

    /// One pass over the sample is short, so it runs after a cancellation too, and the last rule can be kept.
    fn compute_body_coverage(
        &self,
        rule: &Rule<PathLiteral>,
        within: &Bitset,
    ) -> SearchResult<Bitset> {
        self.context.add_evaluation_work(rule.body.len(), within);
        Ok(self.refiner.compute_coverage(&rule.body, within))
    }

    fn compute_body_bits(&self, rule: &Rule<PathLiteral>) -> f64 {
        rule.body.iter().map(PathLiteral::cost_bits).sum()
    }

    fn remove_negated_literals(&self, rule: &Rule<PathLiteral>) -> Option<Rule<PathLiteral>> {
        Some(Rule::from_body(
            rule.body
                .iter()
                .filter(|literal| !literal.is_negated())
                .cloned()
                .collect(),
        ))
    }
}
