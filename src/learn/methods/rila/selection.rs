//! Selects rules among scored hypotheses.
//!
//! Selecting a rule lowers the scores of the other hypotheses of its class. To avoid one backend
//! request per rule, the overlaps of a batch of the best hypotheses are counted at once, and rules
//! are selected from the batch for as long as they beat the best hypothesis outside it.

use std::collections::{BTreeMap, BinaryHeap};

use itertools::Itertools;

use super::hypothesis::{Hypothesis, HypothesisScorer};
use super::space::RilaSpace;
use crate::backend::{CountContext, CoverageGroup};
use crate::diagnostics::Result;
use crate::relational::PathQuery;
use crate::settings::RilaSelection;

/// The candidates of each class code, best first.
type ClassQueues = BTreeMap<u32, BinaryHeap<Hypothesis>>;

pub struct RuleSelector<'a> {
    space: &'a RilaSpace<'a>,
    scorer: &'a HypothesisScorer<'a>,
    batch_size: usize,
    pub rules: Vec<Hypothesis>,
    /// For each of `rules`, the query that matches its positives.
    positive_queries: Vec<PathQuery>,
    /// The number of rows that some rule of their class covers.
    pub covered_row_count: usize,
}

impl<'a> RuleSelector<'a> {
    pub fn new(space: &'a RilaSpace<'a>, scorer: &'a HypothesisScorer<'a>) -> RuleSelector<'a> {
        RuleSelector {
            space,
            scorer,
            batch_size: scorer.parameters.batch_size,
            rules: Vec::new(),
            positive_queries: Vec::new(),
            covered_row_count: 0,
        }
    }

    /// The context for counting rows that the selected rules do not cover.
    pub fn create_context(&self) -> CountContext<'_> {
        self.space.create_context(&self.positive_queries)
    }

    fn has_clause_budget(&self) -> bool {
        self.rules.len() < self.scorer.constraints.get_clause_budget()
    }

    /// Selects rules while some candidate is acceptable. Returns the classes that got a rule.
    pub fn select_rules(&mut self, candidates: Vec<Hypothesis>) -> Result<Vec<u32>> {
        let previous_rule_count = self.rules.len();
        let mut queues = ClassQueues::new();
        enqueue_hypotheses(&mut queues, candidates);
        while !queues.is_empty() && self.has_clause_budget() {
            let hypotheses = self.pop_batch(&mut queues);
            let deferred = self.process_batch(hypotheses, &queues)?;
            enqueue_hypotheses(&mut queues, deferred);
            queues.retain(|_, queue| !queue.is_empty());
        }
        Ok(self.rules[previous_rule_count..]
            .iter()
            .map(|rule| rule.class_code)
            .unique()
            .collect())
    }

    /// Removes the best hypotheses, equally many for each class that fits in the batch.
    fn pop_batch(&self, queues: &mut ClassQueues) -> Vec<Hypothesis> {
        let class_quota =
            (self.batch_size / queues.len()).max(self.scorer.parameters.rules_per_round);
        let class_count = (self.batch_size / class_quota).max(1);
        let mut hypotheses = Vec::new();
        for queue in queues.values_mut().take(class_count) {
            hypotheses.extend(std::iter::from_fn(|| queue.pop()).take(class_quota));
        }
        hypotheses
    }

    /// Returns the hypotheses that must be considered again in a later batch.
    fn process_batch(
        &mut self,
        hypotheses: Vec<Hypothesis>,
        queues: &ClassQueues,
    ) -> Result<Vec<Hypothesis>> {
        let parameters = self.scorer.parameters;
        let queries = hypotheses
            .iter()
            .map(|hypothesis| self.space.build_positive_query(hypothesis))
            .collect_vec();
        let Some(groups) = self.space.backend.count_overlaps(
            self.create_context(),
            &queries,
            parameters.max_group_count,
        )?
        else {
            self.batch_size = (self.batch_size / 4).max(1);
            return Ok(hypotheses);
        };
        let indexes_by_class =
            (0..hypotheses.len()).into_group_map_by(|&index| hypotheses[index].class_code);
        let mut batch = HypothesisBatch::new(hypotheses, groups);
        let mut deferred = Vec::new();
        for (class_code, indexes) in indexes_by_class.into_iter().sorted() {
            let best_queued = queues[&class_code].peek();
            let remaining = match parameters.selection {
                RilaSelection::Early => self.select_early(&mut batch, indexes, best_queued),
                RilaSelection::Late => self.select_late(&mut batch, indexes, best_queued),
            };
            deferred.extend(
                remaining
                    .into_iter()
                    .map(|index| batch.hypotheses[index].clone()),
            );
        }
        Ok(deferred)
    }

    /// Repeatedly rescores all of `indexes` and selects the best `rules_per_round`, until those no
    /// longer beat `best_queued`. Returns the remaining indexes.
    fn select_early(
        &mut self,
        batch: &mut HypothesisBatch,
        mut indexes: Vec<usize>,
        best_queued: Option<&Hypothesis>,
    ) -> Vec<usize> {
        let rules_per_round = self.scorer.parameters.rules_per_round;
        loop {
            for &index in &indexes {
                self.scorer
                    .update_score(&mut batch.hypotheses[index], batch.uncovered_counts[index]);
            }
            indexes.retain(|&index| self.scorer.is_acceptable(&batch.hypotheses[index]));
            indexes.sort_by_key(|&index| &batch.hypotheses[index]);
            let round_start = indexes.len().saturating_sub(rules_per_round);
            let is_round_best = best_queued.is_none_or(|queued| {
                indexes.len() >= rules_per_round && batch.hypotheses[indexes[round_start]] > *queued
            });
            if indexes.is_empty() || !is_round_best {
                return indexes;
            }
            for index in indexes.split_off(round_start).into_iter().rev() {
                self.add_rule(batch, index);
            }
        }
    }

    /// Repeatedly rescores only the best of `indexes`, and selects it if it is still the best or
    /// has been requeued more than `max_rescores` times. Returns the remaining indexes.
    fn select_late(
        &mut self,
        batch: &mut HypothesisBatch,
        mut indexes: Vec<usize>,
        best_queued: Option<&Hypothesis>,
    ) -> Vec<usize> {
        while let Some(position) = indexes
            .iter()
            .map(|&index| &batch.hypotheses[index])
            .position_max()
            && best_queued.is_none_or(|queued| batch.hypotheses[indexes[position]] > *queued)
        {
            let best_index = indexes.swap_remove(position);
            self.scorer.update_score(
                &mut batch.hypotheses[best_index],
                batch.uncovered_counts[best_index],
            );
            let best = &batch.hypotheses[best_index];
            if !self.scorer.is_acceptable(best) {
                continue;
            }
            let is_still_best = indexes
                .iter()
                .map(|&index| &batch.hypotheses[index])
                .chain(best_queued)
                .all(|other| best > other);
            if is_still_best || best.rescore_count > self.scorer.parameters.max_rescores {
                self.add_rule(batch, best_index);
            } else {
                batch.hypotheses[best_index].rescore_count += 1;
                indexes.push(best_index);
            }
        }
        indexes
    }

    /// Does nothing if the hypothesis would cover no new row, or `max_clauses` is reached.
    fn add_rule(&mut self, batch: &mut HypothesisBatch, index: usize) {
        if batch.uncovered_counts[index] == 0 || !self.has_clause_budget() {
            return;
        }
        self.covered_row_count += batch.uncovered_counts[index];
        batch.mark_covered(index);
        self.positive_queries
            .push(self.space.build_positive_query(&batch.hypotheses[index]));
        self.rules.push(batch.hypotheses[index].clone());
    }
}

fn enqueue_hypotheses(queues: &mut ClassQueues, hypotheses: Vec<Hypothesis>) {
    for hypothesis in hypotheses {
        queues
            .entry(hypothesis.class_code)
            .or_default()
            .push(hypothesis);
    }
}

struct HypothesisBatch {
    hypotheses: Vec<Hypothesis>,
    /// The uncovered rows, grouped by the hypotheses that they are positives of.
    groups: Vec<CoverageGroup>,
    /// For each hypothesis, its rows in `groups`.
    uncovered_counts: Vec<usize>,
}

impl HypothesisBatch {
    fn new(hypotheses: Vec<Hypothesis>, groups: Vec<CoverageGroup>) -> HypothesisBatch {
        let mut uncovered_counts = vec![0; hypotheses.len()];
        for group in &groups {
            for &index in &group.query_indexes {
                uncovered_counts[index] += group.row_count;
            }
        }
        HypothesisBatch {
            hypotheses,
            groups,
            uncovered_counts,
        }
    }

    /// Removes the rows of the hypothesis `rule_index` from the counts of all hypotheses.
    fn mark_covered(&mut self, rule_index: usize) {
        for group in self.groups.extract_if(.., |group| {
            group.query_indexes.binary_search(&rule_index).is_ok()
        }) {
            for index in group.query_indexes {
                self.uncovered_counts[index] -= group.row_count;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_removes_its_rows_from_overlapping_hypotheses() {
        let hypothesis = Hypothesis {
            class_code: 1,
            conditions: Default::default(),
            counts: Default::default(),
            score: 0.0,
            rescore_count: 0,
        };
        let groups =
            [(vec![0], 5), (vec![0, 1], 3), (vec![1, 2], 2)].map(|(query_indexes, row_count)| {
                CoverageGroup {
                    query_indexes,
                    row_count,
                }
            });
        let mut batch = HypothesisBatch::new(vec![hypothesis; 3], groups.into());
        assert_eq!(batch.uncovered_counts, [8, 5, 2]);
        batch.mark_covered(0);
        assert_eq!(batch.uncovered_counts, [0, 2, 2]);
    }
}
