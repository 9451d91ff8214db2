//! Presents the clause space to the generic search.

use rayon::prelude::*;

use super::clauses::build_plain_clause;
use super::cost::compute_literal_bits;
use super::literal::BodyLiteral;
use super::parameters::PARAMETERS;
use super::refinement::SearchSnapshot;
use super::rule::ClauseRule;
use super::scoring::CallFilter;
use super::space::ClauseSpace;
use super::top_refinements::ScoredRefinement;
use crate::diagnostics::Result;
use crate::learn::search::{
    Candidate, ExampleSets, ExampleWeights, FoilGain, HypothesisSpace, MdlParameters, Objective,
    Refinement, RefinementOptions, SearchContext, SearchResult,
};
use crate::store::{Bitset, filter_bitset};

impl HypothesisSpace for ClauseSpace<'_> {
    type Literal = BodyLiteral;

    fn get_context(&self) -> &SearchContext {
        &self.context
    }

    fn refine_rules(
        &self,
        parents: &[Candidate<BodyLiteral>],
        objective: &impl Objective,
        options: RefinementOptions,
    ) -> SearchResult<Vec<Vec<Refinement<BodyLiteral>>>> {
        let snapshot = SearchSnapshot::new(self);
        let refinements = parents
            .par_iter()
            .map(|parent| match objective.as_foil_gain() {
                Some(foil_gain) => self.refine_by_foil_gain(&snapshot, parent, foil_gain, options),
                None => self.refine_by_surrogate(&snapshot, parent, objective, options),
            });
        Ok(refinements.collect::<Result<_>>()?)
    }

    fn compute_body_coverage(&self, rule: &ClauseRule, within: &Bitset) -> SearchResult<Bitset> {
        let clause = build_plain_clause(rule, &self.bias, self.engine.values());
        self.compute_clause_coverage(&self.engine, &clause, within, u64::MAX)
    }

    fn compute_body_bits(&self, rule: &ClauseRule) -> f64 {
        let scope = rule.compute_scope(&self.bias);
        rule.body
            .iter()
            .map(|literal| compute_literal_bits(literal, &scope, &self.bias, &self.costs))
            .sum()
    }

    fn remove_negated_literals(&self, rule: &ClauseRule) -> Option<ClauseRule> {
        let literals = rule
            .body
            .iter()
            .filter(|literal| !matches!(literal, BodyLiteral::Negated(_)));
        ClauseRule::new(literals.cloned(), &self.bias)
    }

    fn list_generalizations(&self, rule: &ClauseRule) -> Vec<ClauseRule> {
        rule.list_generalizations(&self.bias)
    }

    fn is_complete(&self, rule: &ClauseRule) -> bool {
        rule.compute_scope(&self.bias).is_head_complete(&self.bias)
    }

    fn is_relational_target(&self) -> bool {
        self.bias.head.len() > 1
    }

    fn is_pure_join(&self, rule: &ClauseRule) -> bool {
        rule.is_pure_join(&self.bias)
    }

    fn has_thresholds_behind_joins(&self) -> bool {
        let mut slots = self.bias.modes.iter().flat_map(|mode| &mode.slots);
        slots.any(|slot| slot.is_continuous && slot.allows_constant)
    }
}

impl ClauseSpace<'_> {
    fn refine_by_foil_gain(
        &self,
        snapshot: &SearchSnapshot,
        parent: &Candidate<BodyLiteral>,
        objective: &FoilGain,
        options: RefinementOptions,
    ) -> Result<Vec<Refinement<BodyLiteral>>> {
        let rule = &parent.rule;
        let filter = CallFilter::NON_RECURSIVE;
        let scored =
            snapshot.find_refinements(rule, &parent.covered, objective, options, filter)?;
        Ok(scored
            .into_iter()
            .map(|refinement| self.convert_refinement(rule, refinement))
            .collect())
    }

    /// A refinement of `rule` in the form that the generic search takes.
    pub fn convert_refinement(
        &self,
        rule: &ClauseRule,
        refinement: ScoredRefinement,
    ) -> Refinement<BodyLiteral> {
        Refinement {
            cost_bits: self.compute_body_bits(&rule.with_literals(&refinement.literals))
                - self.compute_body_bits(rule),
            literals: refinement.literals,
            gain: refinement.gain,
            covered: None,
        }
    }

    /// The scoring loops prune by FOIL gain, so they cannot use another objective directly. FOIL
    /// gain proposes refinements for each sign of the gradient, with examples weighted by its
    /// magnitude, and `objective` rescores those on their exact coverage.
    fn refine_by_surrogate(
        &self,
        snapshot: &SearchSnapshot,
        parent: &Candidate<BodyLiteral>,
        objective: &impl Objective,
        options: RefinementOptions,
    ) -> Result<Vec<Refinement<BodyLiteral>>> {
        let negated_gradients: Vec<f64> = (0..self.examples.len())
            .map(|example_index| objective.get_statistics(example_index).negated_gradient())
            .collect();
        // The logistic gradient is 0.5 at an uninformed prediction, which then has the weight 1.
        let gradient_weights = negated_gradients
            .iter()
            .map(|gradient| 2.0 * gradient.abs());
        let weights = ExampleWeights::new(None).with_individual_weights(gradient_weights.collect());
        let within = &parent.covered & &self.example_sets.union();
        let underestimated = filter_bitset(&within, |index| negated_gradients[index] > 0.0);
        let examples = ExampleSets::from_class(&underestimated, &within);
        let surrogate_options = RefinementOptions {
            count: options.count.max(PARAMETERS.surrogate_refinement_count),
            bit_price: MdlParameters::DEFAULT.constant_discount,
            ..options
        };
        let proposals: Vec<Vec<_>> = [examples.clone(), examples.swap_labels()]
            .par_iter()
            .map(|examples| {
                let surrogate = FoilGain {
                    min_positive_weight: 0.0,
                    ..FoilGain::new(examples, &weights)
                };
                self.refine_by_foil_gain(snapshot, parent, &surrogate, surrogate_options)
            })
            .collect::<Result<_>>()?;

        let rescored: Vec<Option<_>> = proposals
            .into_par_iter()
            .flatten()
            .map(|proposal| self.rescore_refinement(parent, proposal, objective))
            .collect::<Result<_>>()?;
        let mut refinements: Vec<_> = rescored.into_iter().flatten().collect();
        refinements.retain(|refinement| refinement.gain > 0.0);
        refinements.sort_by(|left, right| {
            let left_score = left.gain - options.bit_price * left.cost_bits;
            let right_score = right.gain - options.bit_price * right.cost_bits;
            right_score.total_cmp(&left_score)
        });
        refinements.truncate(options.count);
        Ok(refinements)
    }

    /// Returns `None` if the refined rule cannot be evaluated.
    fn rescore_refinement(
        &self,
        parent: &Candidate<BodyLiteral>,
        refinement: Refinement<BodyLiteral>,
        objective: &impl Objective,
    ) -> Result<Option<Refinement<BodyLiteral>>> {
        let rule = parent.rule.with_literals(&refinement.literals);
        let outcome = self.compute_body_coverage(&rule, &parent.covered);
        Ok(self
            .context
            .skip_or_fail(outcome)?
            .map(|covered| Refinement {
                gain: objective.compute_gain(
                    objective.sum_statistics(&parent.covered),
                    objective.sum_statistics(&covered),
                ),
                covered: Some(covered),
                ..refinement
            }))
    }
}
