//! The search for one rule among the uncovered examples. Every rule that it evaluates enters the pool.

use itertools::Itertools;

use super::parameters::{BeamParameters, FoilParameters};
use crate::diagnostics::Result;
use crate::learn::search::{
    BeamSearch, Candidate, CoverageCounts, ExampleSets, Extension, FoilGain, GrowthCriterion,
    HypothesisSpace, LimitReached, MdlParameters, PoolRequest, RefinementOptions, RuleId, RulePool,
    Statistics, compute_foil_gain,
};
use crate::store::Bitset;

pub struct RuleSearch<'a, 's, S: HypothesisSpace> {
    pub pool: &'a mut RulePool<'s, S>,
    examples: &'a ExampleSets,
    parameters: &'a FoilParameters,
    beam: BeamParameters,
    /// The bits that covering one of the positives saves.
    bits_per_positive: f64,
}

impl<'a, 's, S: HypothesisSpace> RuleSearch<'a, 's, S> {
    pub fn new(
        pool: &'a mut RulePool<'s, S>,
        examples: &'a ExampleSets,
        parameters: &'a FoilParameters,
        beam: BeamParameters,
    ) -> Self {
        let bits_per_positive = pool
            .costs
            .compute_cost_per_error(examples.positives.count_ones(..) as f64);
        RuleSearch {
            pool,
            examples,
            parameters,
            beam,
            bits_per_positive,
        }
    }

    fn count_covered(&self, id: RuleId) -> CoverageCounts {
        self.examples
            .count_covered(&self.pool.get_entry(id).covered)
    }

    fn weigh_covered(&self, id: RuleId) -> Statistics {
        let counts = self.count_covered(id);
        Statistics::new(
            counts.positives as f64,
            counts.negatives as f64 * self.pool.costs.negative_weight,
        )
    }

    /// An estimate of the bits that the rule would save, with each false positive counted `penalty` times.
    fn compute_compression(&self, id: RuleId, penalty: f64) -> f64 {
        let entry = self.pool.get_entry(id);
        if !entry.is_admissible {
            return f64::NEG_INFINITY;
        }
        let weights = self.weigh_covered(id);
        self.bits_per_positive * (weights.positive_weight() - penalty * weights.negative_weight())
            - entry.cost
    }

    pub fn has_low_precision(&self, id: RuleId) -> bool {
        let weights = self.weigh_covered(id);
        weights.negative_weight() * self.parameters.min_positives_per_negative
            > weights.positive_weight()
    }

    /// The rule with the highest positive compression. One of low precision comes last: it would take the
    /// examples that more precise rules need to be found, and it stays in the pool anyway.
    pub fn select_best(&self, rules: &[RuleId]) -> Option<RuleId> {
        let penalty = self.beam.false_positive_penalty;
        let precise_rules = rules
            .iter()
            .copied()
            .filter(|&id| !self.has_low_precision(id))
            .collect_vec();
        self.maximize_compression(&precise_rules, penalty)
            .or_else(|| self.maximize_compression(rules, penalty))
            .or_else(|| self.maximize_compression(rules, 1.0))
    }

    /// Of equal rules, the first.
    fn maximize_compression(&self, rules: &[RuleId], penalty: f64) -> Option<RuleId> {
        let mut best = None;
        let mut best_compression = 0.0;
        for &id in rules {
            let compression = self.compute_compression(id, penalty);
            if compression > best_compression {
                best = Some(id);
                best_compression = compression;
            }
        }
        best
    }

    /// Every rule that the beam visits from `start` on, and the best of them after pruning.
    pub fn grow_rules(&mut self, start: RuleId) -> Result<Vec<RuleId>> {
        let space = self.pool.space;
        let context = space.get_context();
        let weights = self.pool.problem.weights.clone();
        let search = BeamSearch {
            space,
            objective: FoilGain {
                coverage_exponent: self.beam.coverage_exponent,
                min_positive_weight: self
                    .pool
                    .min_positives
                    .min(self.examples.positives.count_ones(..))
                    as f64,
                ..FoilGain::new(self.examples, &weights)
            },
            width: self.beam.width,
            max_body: context.get_max_body(),
            options: RefinementOptions {
                count: self.beam.width,
                bit_price: MdlParameters::DEFAULT.constant_discount,
                lookahead: self.beam.lookahead.min(context.lookahead),
                fallback_lookahead: context.lookahead,
            },
        };
        let examples = self.examples.union();
        let candidate = Candidate::new(
            self.pool.get_rule(start).clone(),
            &self.pool.get_entry(start).covered & &examples,
        );
        let mut criterion = CompressionCriterion {
            start_weights: self.weigh_covered(start),
            search: self,
            examples,
            visited: Vec::new(),
            score_threshold: 0.0,
        };
        criterion.visit_rule(start);
        search.grow_rule(candidate, &mut criterion)?;

        let mut visited = criterion.visited;
        if let Some(best) = self.select_best(&visited) {
            visited.push(self.prune_rule(best)?);
        }
        Ok(visited)
    }

    /// Removes literals while the compression does not fall.
    pub fn prune_rule(&mut self, mut id: RuleId) -> Result<RuleId> {
        loop {
            let generalizations = self.pool.space.list_generalizations(self.pool.get_rule(id));
            let requests = generalizations
                .into_iter()
                .map(|rule| PoolRequest::from_generalization(rule, id));
            let mut options = self
                .pool
                .add_rules(requests.collect())?
                .into_iter()
                .flatten()
                .collect_vec();
            options.push(id);
            match self.select_best(&options) {
                Some(better) if better != id => id = better,
                _ => return Ok(id),
            }
        }
    }
}

/// Branch and bound on compression, with the pool as the cache of coverage.
struct CompressionCriterion<'r, 'a, 's, S: HypothesisSpace> {
    search: &'r mut RuleSearch<'a, 's, S>,
    examples: Bitset,
    start_weights: Statistics,
    visited: Vec<RuleId>,
    /// The highest compression of a visited rule that is precise.
    score_threshold: f64,
}

impl<S: HypothesisSpace> CompressionCriterion<'_, '_, '_, S> {
    fn visit_rule(&mut self, id: RuleId) {
        self.visited.push(id);
        if !self.search.has_low_precision(id) {
            let compression = self
                .search
                .compute_compression(id, self.search.beam.false_positive_penalty);
            self.score_threshold = self.score_threshold.max(compression);
        }
    }

    /// The gain over the start, less the rule's cost.
    fn compute_score(&self, candidate: &Candidate<S::Literal>) -> f64 {
        let search = &*self.search;
        let id = search.pool.get_id(&candidate.rule);
        let gain = compute_foil_gain(
            self.start_weights,
            search.weigh_covered(id),
            search.beam.coverage_exponent,
        );
        gain - search.pool.get_entry(id).cost
    }
}

impl<S: HypothesisSpace> GrowthCriterion<S> for CompressionCriterion<'_, '_, '_, S> {
    /// At best one more literal keeps every positive and no negative.
    fn is_open(&mut self, candidate: &Candidate<S::Literal>) -> bool {
        let pool = &*self.search.pool;
        let id = pool.get_id(&candidate.rule);
        let counts = self.search.count_covered(id);
        let upper_bound = self.search.bits_per_positive * counts.positives as f64
            - pool.get_entry(id).cost
            - pool.costs.get_min_literal_cost();
        let is_open = counts.negatives > 0 && upper_bound > self.score_threshold;
        let context = pool.space.get_context();
        if is_open && candidate.rule.count_body_literals() >= context.get_max_body() {
            context
                .lock_limits_reached()
                .insert(LimitReached::MaxBody(context.get_max_body()));
        }
        is_open
    }

    /// A refinement that gained on a sample may exclude no negative at all.
    fn accept_child(
        &mut self,
        parent: &Candidate<S::Literal>,
        child: &Candidate<S::Literal>,
    ) -> bool {
        let negatives = &self.search.examples.negatives;
        let is_accepted = negatives.intersection_count(&child.covered)
            < negatives.intersection_count(&parent.covered);
        if is_accepted {
            self.visit_rule(self.search.pool.get_id(&child.rule));
        }
        is_accepted
    }

    /// Of children with equal counts only the best stays, which keeps the beam diverse.
    fn rank_children(&mut self, children: &mut Vec<Candidate<S::Literal>>) {
        *children = children
            .drain(..)
            .map(|child| (self.compute_score(&child), child))
            .sorted_by(|a, b| b.0.total_cmp(&a.0))
            .map(|(_, child)| child)
            .unique_by(|child| self.search.examples.count_covered(&child.covered))
            .collect();
    }

    fn compute_coverages(
        &mut self,
        _space: &S,
        extensions: &mut [Extension<S::Literal>],
    ) -> Result<Vec<Option<Bitset>>> {
        let pool = &mut *self.search.pool;
        let requests = extensions
            .iter()
            .map(|extension| {
                PoolRequest::from_specialization(
                    extension.rule.clone(),
                    pool.get_id(&extension.parent.rule),
                )
            })
            .collect();
        let ids = pool.add_rules(requests)?;
        Ok(ids
            .into_iter()
            .map(|id| id.map(|id| &pool.get_entry(id).covered & &self.examples))
            .collect())
    }
}
