//! Top-down beam search for one rule.
//!
//! Each round refines the rules of the beam, computes the coverage of the results and keeps the best `width`.
//! The method supplies the [`Objective`] that ranks literals, and the [`GrowthCriterion`] that says when to stop.

use rayon::prelude::*;

use super::objective::Objective;
use super::rule::{Candidate, Rule};
use super::space::{HypothesisSpace, Refinement, RefinementOptions};
use crate::diagnostics::Result;
use crate::store::Bitset;

/// A refined rule whose coverage is yet to be computed.
pub struct Extension<'a, L> {
    pub parent: &'a Candidate<L>,
    pub rule: Rule<L>,
    refinement: Refinement<L>,
}

/// The decisions in which the methods differ while they grow a rule.
pub trait GrowthCriterion<S: HypothesisSpace> {
    /// Whether the candidate should be refined further.
    fn is_open(&mut self, candidate: &Candidate<S::Literal>) -> bool;

    /// Whether `child`, a refinement of `parent`, may enter the beam.
    fn accept_child(
        &mut self,
        parent: &Candidate<S::Literal>,
        child: &Candidate<S::Literal>,
    ) -> bool;

    /// Orders the accepted children, best first. By default they stay in the order of their refinements.
    fn rank_children(&mut self, _children: &mut Vec<Candidate<S::Literal>>) {}

    /// The coverage of each extension, or `None` to skip it. A method that caches coverage overrides this.
    fn compute_coverages(
        &mut self,
        space: &S,
        extensions: &mut [Extension<S::Literal>],
    ) -> Result<Vec<Option<Bitset>>> {
        if extensions
            .iter()
            .all(|extension| extension.refinement.covered.is_some())
        {
            return Ok(extensions
                .iter_mut()
                .map(|extension| extension.refinement.covered.take())
                .collect());
        }
        extensions
            .par_iter()
            .map(|extension| {
                let covered =
                    space.compute_body_coverage(&extension.rule, &extension.parent.covered);
                space.get_context().skip_or_fail(covered)
            })
            .collect()
    }
}

pub struct BeamSearch<'a, S, O> {
    pub space: &'a S,
    pub objective: O,
    /// How many rules stay in the beam.
    pub width: usize,
    pub max_body: usize,
    pub options: RefinementOptions,
}

impl<'a, S: HypothesisSpace, O: Objective> BeamSearch<'a, S, O> {
    /// A search that takes the best single literal in each round.
    pub fn new_greedy(space: &'a S, objective: O, max_body: usize, bit_price: f64) -> Self {
        let options = RefinementOptions::without_lookahead(1, bit_price);
        BeamSearch {
            space,
            objective,
            width: 1,
            max_body,
            options,
        }
    }

    /// Refines `start` until no child is accepted or the job is cancelled. Returns the best rule of the last beam.
    pub fn grow_rule(
        &self,
        start: Candidate<S::Literal>,
        criterion: &mut impl GrowthCriterion<S>,
    ) -> Result<Candidate<S::Literal>> {
        Ok(self.grow_beam(vec![start], criterion)?.swap_remove(0))
    }

    /// The same from several rules. Returns the last beam, best first.
    pub fn grow_beam(
        &self,
        mut beam: Vec<Candidate<S::Literal>>,
        criterion: &mut impl GrowthCriterion<S>,
    ) -> Result<Vec<Candidate<S::Literal>>> {
        loop {
            let mut children = self.expand_beam(&beam, self.options.count, criterion)?;
            criterion.rank_children(&mut children);
            children.truncate(self.width);
            if children.is_empty() {
                return Ok(beam);
            }
            beam = children;
        }
    }

    /// One round: the accepted children among the best `refinement_count` refinements of each open rule.
    pub fn expand_beam(
        &self,
        beam: &[Candidate<S::Literal>],
        refinement_count: usize,
        criterion: &mut impl GrowthCriterion<S>,
    ) -> Result<Vec<Candidate<S::Literal>>> {
        let context = self.space.get_context();
        if context.is_cancelled() {
            return Ok(Vec::new());
        }
        let parents: Vec<_> = beam
            .iter()
            .filter(|candidate| {
                criterion.is_open(candidate) && candidate.rule.count_body_literals() < self.max_body
            })
            .cloned()
            .collect();
        if parents.is_empty() {
            return Ok(Vec::new());
        }
        let options = RefinementOptions {
            count: refinement_count,
            ..self.options
        };
        let refinements =
            context.skip_or_fail(self.space.refine_rules(&parents, &self.objective, options))?;

        let mut extensions = Vec::new();
        for (parent, refinements) in parents.iter().zip(refinements.unwrap_or_default()) {
            for refinement in refinements {
                let rule = parent.rule.with_literals(&refinement.literals);
                if rule.count_body_literals() <= self.max_body {
                    extensions.push(Extension {
                        parent,
                        rule,
                        refinement,
                    });
                }
            }
        }

        let coverages = criterion.compute_coverages(self.space, &mut extensions)?;
        let mut children = Vec::new();
        for (
            Extension {
                parent,
                rule,
                refinement,
            },
            covered,
        ) in extensions.into_iter().zip(coverages)
        {
            let Some(covered) = covered else { continue };
            let child = Candidate {
                rule,
                covered,
                gains: [&parent.gains[..], &[refinement.gain]].concat(),
                cost_bits: parent.cost_bits + refinement.cost_bits,
            };
            if criterion.accept_child(parent, &child) {
                children.push(child);
            }
        }
        Ok(children)
    }
}

#[cfg(test)]
mod tests {
    use super::super::objective::FoilGain;
    use super::super::test_space::SetSpace;
    use super::super::weights::ExampleWeights;
    use super::*;

    struct AcceptAll;

    impl GrowthCriterion<SetSpace> for AcceptAll {
        fn is_open(&mut self, _: &Candidate<usize>) -> bool {
            true
        }

        fn accept_child(&mut self, _: &Candidate<usize>, _: &Candidate<usize>) -> bool {
            true
        }
    }

    fn grow_rule(space: &SetSpace, max_body: usize) -> Candidate<usize> {
        let examples = space.label_examples(&[0, 1]);
        let weights = ExampleWeights::new(None);
        let search =
            BeamSearch::new_greedy(space, FoilGain::new(&examples, &weights), max_body, 0.0);
        search
            .grow_rule(
                Candidate::new(Rule::default(), examples.union()),
                &mut AcceptAll,
            )
            .unwrap()
    }

    fn create_space() -> SetSpace {
        SetSpace::new(8, &[&[0, 1, 4, 5, 6], &[0, 1, 2, 3]])
    }

    #[test]
    fn adds_the_literal_of_highest_gain_until_none_gains() {
        // The precision goes from 2/8 to 2/4 to 2/2: one bit for each of two positives, twice.
        let candidate = grow_rule(&create_space(), 10);
        assert_eq!(candidate.rule.body, [1, 0]);
        assert_eq!(candidate.gains, [2.0, 2.0]);
    }

    #[test]
    fn stops_at_max_body() {
        let space = create_space();
        assert_eq!(grow_rule(&space, 1).rule.body, [1]);
    }

    #[test]
    fn returns_the_start_when_cancelled() {
        let space = create_space();
        space.get_context().watch.interrupt();
        assert!(grow_rule(&space, 10).rule.body.is_empty());
    }
}
