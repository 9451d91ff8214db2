//! FOIL without extensions (`--extras off`): add the literal with the highest gain until no negative is covered,
//! remove the covered positives, and start the next rule.
//!
//! A rule that still covers negatives when no literal gains is kept if its positives outweigh them.

use crate::diagnostics::Result;
use crate::learn::search::{
    BeamSearch, Candidate, CoveringMode, CoveringProblem, CoveringStep, FoilGain, GrowthCriterion,
    HypothesisSpace, Objective, RefinementOptions, Rule, cover,
};
use crate::store::Bitset;

/// The rules, each with the gains of its literals.
pub fn learn_rules<S: HypothesisSpace>(
    space: &S,
    problem: CoveringProblem,
    beam_width: Option<usize>,
) -> Result<Vec<Candidate<S::Literal>>> {
    let watch = &space.get_context().watch;
    cover(problem, CoveringMode::RuleSet, watch, |remaining| {
        learn_rule(space, remaining, beam_width.unwrap_or(1))
    })
}

fn learn_rule<S: HypothesisSpace>(
    space: &S,
    problem: &CoveringProblem,
    width: usize,
) -> Result<Option<CoveringStep<Candidate<S::Literal>>>> {
    let context = space.get_context();
    let examples = &problem.examples;
    let search = BeamSearch {
        space,
        objective: FoilGain {
            min_positive_weight: context.constraints.min_positives.unwrap_or(1) as f64,
            ..FoilGain::new(examples, &problem.weights)
        },
        width,
        max_body: context.get_max_body(),
        options: RefinementOptions::without_lookahead(width, 0.0),
    };
    let mut criterion = ConsistencyCriterion {
        negatives: &examples.negatives,
        width,
    };
    let candidate = search.grow_rule(
        Candidate::new(Rule::default(), examples.union()),
        &mut criterion,
    )?;

    let weights = search.objective.sum_statistics(&candidate.covered);
    let counts = examples.count_covered(&candidate.covered);
    let is_kept = weights.positive_weight() > weights.negative_weight()
        && context
            .constraints
            .allows_coverage(counts.positives, counts.negatives)
        && !context.is_cancelled();
    Ok(is_kept.then(|| CoveringStep::new(candidate.clone(), 1, candidate.covered)))
}

/// Ends the search at the first rule that covers no negative.
struct ConsistencyCriterion<'a> {
    negatives: &'a Bitset,
    width: usize,
}

impl<S: HypothesisSpace> GrowthCriterion<S> for ConsistencyCriterion<'_> {
    fn is_open(&mut self, candidate: &Candidate<S::Literal>) -> bool {
        !self.negatives.is_disjoint(&candidate.covered)
    }

    fn accept_child(
        &mut self,
        _parent: &Candidate<S::Literal>,
        _child: &Candidate<S::Literal>,
    ) -> bool {
        true
    }

    fn rank_children(&mut self, children: &mut Vec<Candidate<S::Literal>>) {
        children.sort_by(|a, b| b.gains.iter().sum::<f64>().total_cmp(&a.gains.iter().sum()));
        children.truncate(self.width);
        if let Some(index) = children
            .iter()
            .position(|child| self.negatives.is_disjoint(&child.covered))
        {
            *children = vec![children.swap_remove(index)];
        }
    }
}
