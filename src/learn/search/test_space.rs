//! The smallest hypothesis space, for unit tests: a literal is the index of a set of examples.

use itertools::Itertools;

use super::context::SearchContext;
use super::error::SearchResult;
use super::examples::ExampleSets;
use super::objective::Objective;
use super::rule::{Candidate, Rule};
use super::space::{HypothesisSpace, Refinement, RefinementOptions};
use crate::control::Watch;
use crate::settings::Settings;
use crate::store::{Bitset, collect_bitset, create_full_bitset};

pub struct SetSpace {
    context: SearchContext,
    example_count: usize,
    sets: Vec<Bitset>,
}

impl SetSpace {
    pub fn new(example_count: usize, sets: &[&[usize]]) -> SetSpace {
        SetSpace {
            context: SearchContext::new(&Settings::default(), example_count, &Watch::default()),
            example_count,
            sets: sets
                .iter()
                .map(|set| collect_bitset(example_count, set.iter().copied()))
                .collect(),
        }
    }

    pub fn label_examples(&self, positives: &[usize]) -> ExampleSets {
        let positives = collect_bitset(self.example_count, positives.iter().copied());
        ExampleSets::from_class(&positives, &create_full_bitset(self.example_count))
    }

    fn refine_rule(
        &self,
        parent: &Bitset,
        objective: &impl Objective,
        count: usize,
    ) -> Vec<Refinement<usize>> {
        let before = objective.sum_statistics(parent);
        let refinements = self.sets.iter().enumerate().map(|(index, set)| Refinement {
            literals: vec![index],
            gain: objective.compute_gain(before, objective.sum_statistics(&(parent & set))),
            cost_bits: 1.0,
            covered: None,
        });
        refinements
            .filter(|refinement| refinement.gain > 0.0)
            .sorted_by(|a, b| b.gain.total_cmp(&a.gain))
            .take(count)
            .collect()
    }
}

impl HypothesisSpace for SetSpace {
    type Literal = usize;

    fn get_context(&self) -> &SearchContext {
        &self.context
    }

    fn refine_rules(
        &self,
        parents: &[Candidate<usize>],
        objective: &impl Objective,
        options: RefinementOptions,
    ) -> SearchResult<Vec<Vec<Refinement<usize>>>> {
        Ok(parents
            .iter()
            .map(|parent| self.refine_rule(&parent.covered, objective, options.count))
            .collect())
    }

    fn compute_body_coverage(&self, rule: &Rule<usize>, within: &Bitset) -> SearchResult<Bitset> {
        Ok(rule.body.iter().fold(within.clone(), |covered, &index| {
            &covered & &self.sets[index]
        }))
    }

    fn compute_body_bits(&self, rule: &Rule<usize>) -> f64 {
        rule.body.len() as f64
    }

    fn remove_negated_literals(&self, rule: &Rule<usize>) -> Option<Rule<usize>> {
        Some(Rule::from_body(rule.body.clone()))
    }
}
