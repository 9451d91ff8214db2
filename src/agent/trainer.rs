//! When an agent relearns its policy, and how the rules that it was given are combined with the result.

use itertools::Itertools;

use super::memory::Memory;
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::experience::Analysis;
use crate::learn::{PolicyLearner, SearchEffort};
use crate::logic::{CoverageCounts, DecisionMode, Theory};
use crate::model::{Model, evaluate_policy};
use crate::task::Task;

/// Up to this many steps, every episode with a new outcome is learned from at once.
const EAGER_STEP_COUNT: usize = 100;
/// Later the distinct outcomes, or else the steps, must have grown by these factors, so that all
/// updates together cost a constant times the last.
const OUTCOME_GROWTH_FACTOR: f64 = 1.6;
const STEP_GROWTH_FACTOR: f64 = 3.0;
/// The confidence of a rule of the initial policy has the weight of this many observations.
const PRIOR_OBSERVATION_COUNT: f64 = 5.0;
/// A rule of the initial policy is removed when its confidence falls below this.
const MIN_CONFIDENCE: f64 = 0.1;

pub struct Trainer {
    learner: PolicyLearner,
    /// The policy that the agent was created with. Learned rules are added to it.
    pub initial_policy: Theory,
    /// The size of the memory at the last update.
    step_count: usize,
    outcome_count: usize,
    /// Whether the last update had the full effort.
    is_final: bool,
}

impl Trainer {
    pub fn new(initial_policy: Theory, task: &Task, watch: &Watch) -> Trainer {
        Trainer {
            learner: PolicyLearner::new(task, watch),
            initial_policy,
            step_count: 0,
            outcome_count: 0,
            is_final: true,
        }
    }

    /// Whether enough is new for an update after an episode.
    pub fn is_update_due(&self, memory: &Memory) -> bool {
        let outcome_count = memory.graph.outcome_count;
        if memory.step_count <= EAGER_STEP_COUNT {
            return memory.step_count > self.step_count
                && (outcome_count != self.outcome_count || outcome_count == 0);
        }
        outcome_count as f64 > OUTCOME_GROWTH_FACTOR * self.outcome_count as f64
            || memory.step_count as f64 > STEP_GROWTH_FACTOR * self.step_count as f64
    }

    /// Whether the policy is the best that `memory` gives.
    pub fn is_up_to_date(&self, memory: &Memory) -> bool {
        self.is_final && memory.step_count == self.step_count
    }

    pub fn mark_updated(&mut self, memory: &Memory, effort: SearchEffort) {
        self.step_count = memory.step_count;
        self.outcome_count = memory.graph.outcome_count;
        self.is_final = effort == SearchEffort::FULL;
    }

    /// Learns a policy from all experience, and appends the initial rules that it does not repeat.
    pub fn learn_policy(
        &self,
        task: &Task,
        analysis: &Analysis,
        effort: SearchEffort,
        watch: &Watch,
    ) -> Result<Theory> {
        let mut initial = self.initial_policy.clone();
        if !initial.clauses.is_empty() {
            let evaluation =
                evaluate_policy(&mut Model::new(initial.clone(), task, watch)?, analysis)?;
            let total = evaluation.total();
            let positive_count = analysis
                .labels
                .iter()
                .flatten()
                .filter(|label| label.is_positive())
                .count();
            if total.false_positives == 0 && total.true_positives == positive_count {
                return Ok(initial);
            }
            lower_confidences(&mut initial, &evaluation.clauses);
        }
        let mut policy =
            self.learner
                .learn_policy(task, analysis, &initial.clauses, effort, watch)?;
        let repeated = initial.clauses.iter().map(|rule| {
            policy
                .clauses
                .iter()
                .any(|clause| clause.head == rule.head && clause.body == rule.body)
        });
        let retained = initial
            .clauses
            .iter()
            .zip(repeated)
            .filter(|(_, is_repeated)| !is_repeated);
        let retained = retained.map(|(clause, _)| clause.clone()).collect_vec();
        policy.clauses.extend(retained);
        policy.targets = policy
            .targets
            .into_iter()
            .chain(initial.targets)
            .sorted()
            .dedup()
            .collect();
        policy.taxonomy = policy.taxonomy.or(initial.taxonomy);
        policy.avoids_repeats |= initial.avoids_repeats;
        policy.decision_mode = DecisionMode::MostConfident;
        Ok(policy)
    }
}

/// Lowers the confidence of each rule that is wrong more often than right. A rule that is only
/// sometimes suboptimal keeps its rank.
fn lower_confidences(policy: &mut Theory, coverages: &[Option<CoverageCounts>]) {
    let mut coverages = coverages.iter();
    policy.clauses.retain_mut(|clause| {
        if let Some(Some(coverage)) = coverages.next()
            && coverage.negatives > coverage.positives
            && policy.targets.contains(&clause.predicate())
        {
            clause.confidence = Some(update_confidence(clause.weight(), *coverage));
            return clause.weight() >= MIN_CONFIDENCE;
        }
        true
    });
}

/// The m-estimate of a rule's precision with `prior` as its prior, rounded down to two decimals.
fn update_confidence(prior: f64, coverage: CoverageCounts) -> f64 {
    let covered_count = coverage.positives + coverage.negatives;
    let estimate = (PRIOR_OBSERVATION_COUNT * prior + coverage.positives as f64)
        / (PRIOR_OBSERVATION_COUNT + covered_count as f64);
    ((estimate * 100.0).floor() / 100.0).min(prior)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn confidence_is_an_m_estimate_rounded_down() {
        // (5 * 0.9 + 1) / (5 + 3) = 0.6875
        assert_eq!(update_confidence(0.9, CoverageCounts::new(1, 2)), 0.68);
    }
}
