//! Exceptions to a rule: among the examples that it covers, positives and negatives exchange roles, and the
//! rules that are learned for them become the clauses of its `not abN`.

use super::context::SearchContext;
use super::covering::{CoveringMode, CoveringProblem, CoveringStep, cover};
use super::rule::Rule;
use crate::diagnostics::Result;
use crate::store::Bitset;

/// The rule to which exceptions are added.
pub struct DefaultRule<'a> {
    pub covered: &'a Bitset,
    pub body_length: usize,
    pub clause_count: usize,
}

impl<'a> DefaultRule<'a> {
    pub fn new<L>(rule: &Rule<L>, covered: &'a Bitset) -> DefaultRule<'a> {
        DefaultRule {
            covered,
            body_length: rule.body.len(),
            clause_count: rule.count_clauses(),
        }
    }
}

pub struct ExceptionLearner<'a> {
    pub context: &'a SearchContext,
    pub mode: CoveringMode,
    /// How deeply exceptions may nest.
    pub max_depth: usize,
    /// The default needs room for `not abN` within this.
    pub max_body: usize,
}

impl ExceptionLearner<'_> {
    /// Whether the rules of `problem` may have exceptions at all.
    pub fn is_enabled(&self, problem: &CoveringProblem) -> bool {
        self.context.constraints.allows_exceptions && problem.exception_depth < self.max_depth
    }

    /// The exceptions to a rule of `problem`. `learn_rule` may in turn learn exceptions to each.
    pub fn learn_exceptions<R>(
        &self,
        problem: &CoveringProblem,
        default: &DefaultRule,
        learn_rule: impl FnMut(&CoveringProblem) -> Result<Option<CoveringStep<R>>>,
    ) -> Result<Vec<R>> {
        if !self.is_enabled(problem) || default.body_length >= self.max_body {
            return Ok(Vec::new());
        }
        let swapped = CoveringProblem {
            examples: problem.examples.restrict_to(default.covered).swap_labels(),
            weights: problem.weights.swap_labels(),
            clause_budget: problem.clause_budget.saturating_sub(default.clause_count),
            exception_depth: problem.exception_depth + 1,
        };
        cover(swapped, self.mode, &self.context.watch, learn_rule)
    }
}

#[cfg(test)]
mod tests {
    use super::super::examples::{CoverageCounts, ExampleSets};
    use super::super::weights::ExampleWeights;
    use super::*;
    use crate::control::Watch;
    use crate::settings::Settings;
    use crate::store::{collect_bitset, create_full_bitset};

    /// The problems that are posed for a one-literal rule that covers 3 of 4 positives and 1 of 4 negatives.
    fn list_problems(
        settings: &Settings,
        max_body: usize,
        clause_budget: usize,
    ) -> Vec<CoveringProblem> {
        let context = SearchContext::new(settings, 8, &Watch::default());
        let learner = ExceptionLearner {
            context: &context,
            mode: CoveringMode::RuleSet,
            max_depth: 1,
            max_body,
        };
        let examples = ExampleSets::from_class(&collect_bitset(8, 0..4), &create_full_bitset(8));
        let problem = CoveringProblem::new(examples, ExampleWeights::new(Some(4.0)), clause_budget);
        let covered = collect_bitset(8, 1..5);
        let default = DefaultRule::new(&Rule::from_body(vec![0]), &covered);
        let problems = learner.learn_exceptions(&problem, &default, |swapped| {
            assert!(!learner.is_enabled(swapped));
            Ok(Some(CoveringStep::new(
                swapped.clone(),
                1,
                swapped.examples.positives.clone(),
            )))
        });
        problems.unwrap()
    }

    #[test]
    fn labels_and_error_costs_are_swapped_among_the_covered_examples() {
        let [swapped] = &list_problems(&Settings::default(), 2, 5)[..] else {
            panic!("expected one exception")
        };
        assert_eq!(swapped.examples.count_all(), CoverageCounts::new(1, 3));
        assert_eq!(swapped.weights.negative_weight, 0.25);
        assert_eq!(swapped.clause_budget, 4);
    }

    #[test]
    fn each_constraint_can_rule_exceptions_out() {
        let without_negation = Settings {
            negation: Some(false),
            ..Settings::default()
        };
        assert!(list_problems(&without_negation, 2, 5).is_empty());
        assert!(list_problems(&Settings::default(), 1, 5).is_empty());
        assert!(list_problems(&Settings::default(), 2, 1).is_empty());
    }
}
