//! Sequential covering: learn a rule, remove the examples that it covers, and repeat.

use super::examples::ExampleSets;
use super::weights::ExampleWeights;
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::store::Bitset;

/// Which of a rule's examples the later rules no longer see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CoveringMode {
    /// Its positives. The rules are unordered, so each must still avoid every negative.
    RuleSet,
    /// All of them, since the first rule that fires decides.
    DecisionList,
}

/// What remains to be learned.
#[derive(Clone)]
pub struct CoveringProblem {
    pub examples: ExampleSets,
    pub weights: ExampleWeights,
    /// How many more clauses the rules may take.
    pub clause_budget: usize,
    /// 0 for the rules of a theory, 1 for their exceptions, and so on.
    pub exception_depth: usize,
}

impl CoveringProblem {
    pub fn new(
        examples: ExampleSets,
        weights: ExampleWeights,
        clause_budget: usize,
    ) -> CoveringProblem {
        CoveringProblem {
            examples,
            weights,
            clause_budget,
            exception_depth: 0,
        }
    }
}

/// The outcome of one iteration. It must cover a remaining positive.
pub struct CoveringStep<R> {
    /// `None` if the rule was rejected. Its examples are removed all the same, so that it is not found again.
    pub rule: Option<R>,
    /// What the rule takes of the clause budget, if it is kept.
    pub clause_count: usize,
    pub covered: Bitset,
}

impl<R> CoveringStep<R> {
    pub fn new(rule: R, clause_count: usize, covered: Bitset) -> CoveringStep<R> {
        CoveringStep {
            rule: Some(rule),
            clause_count,
            covered,
        }
    }
}

/// Calls `learn_rule` on what remains of the problem, until it returns `None`, no positive remains, the clause
/// budget is used up or the job is cancelled.
pub fn cover<R>(
    mut problem: CoveringProblem,
    mode: CoveringMode,
    watch: &Watch,
    mut learn_rule: impl FnMut(&CoveringProblem) -> Result<Option<CoveringStep<R>>>,
) -> Result<Vec<R>> {
    let mut rules = Vec::new();
    while !problem.examples.positives.is_clear()
        && problem.clause_budget > 0
        && watch.check_cancelled().is_ok()
    {
        let Some(step) = learn_rule(&problem)? else {
            break;
        };
        problem.examples.positives.difference_with(&step.covered);
        if mode == CoveringMode::DecisionList {
            problem.examples.negatives.difference_with(&step.covered);
        }
        if let Some(rule) = step.rule {
            problem.clause_budget = problem.clause_budget.saturating_sub(step.clause_count);
            rules.push(rule);
        }
    }
    Ok(rules)
}

#[cfg(test)]
mod tests {
    use super::super::examples::CoverageCounts;
    use super::*;
    use crate::store::{collect_bitset, create_full_bitset};

    /// Each rule covers the first remaining positive and one negative, and is the counts that it was shown.
    fn list_remaining_counts(mode: CoveringMode, clause_budget: usize) -> Vec<CoverageCounts> {
        let examples = ExampleSets::from_class(&collect_bitset(6, 0..3), &create_full_bitset(6));
        let problem = CoveringProblem::new(examples, ExampleWeights::new(None), clause_budget);
        let rules = cover(problem, mode, &Watch::default(), |problem| {
            let first = problem.examples.positives.minimum().unwrap();
            let covered = collect_bitset(6, [first, first + 3]);
            Ok(Some(CoveringStep::new(
                problem.examples.count_all(),
                1,
                covered,
            )))
        });
        rules.unwrap()
    }

    #[test]
    fn a_rule_set_keeps_covered_negatives() {
        let expected = [3, 2, 1].map(|count| CoverageCounts::new(count, 3));
        assert_eq!(
            list_remaining_counts(CoveringMode::RuleSet, usize::MAX),
            expected
        );
    }

    #[test]
    fn a_decision_list_removes_them_and_stops_at_the_clause_budget() {
        let expected = [3, 2].map(|count| CoverageCounts::new(count, count));
        assert_eq!(
            list_remaining_counts(CoveringMode::DecisionList, 2),
            expected
        );
    }
}
