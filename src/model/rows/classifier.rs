//! Predicts the class of each row of the target table from the rules that match it.

use itertools::Itertools;

use super::evaluator::RowEvaluator;
use crate::backend::{RuleMatcher, RuleSet};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::{Classification, DecisionMode, DefaultClass, Theory};
use crate::store::{Column, Name};
use crate::task::Task;

/// A theory's prediction for one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// An index into the theory's classes, or `None` if the theory abstains.
    pub class_index: Option<usize>,
    /// The confidence of the deciding rule or, in an additive model, the probability of the class.
    pub confidence: f64,
    /// The index of the deciding clause or, in an additive model, of the clause that contributes
    /// most to the class.
    pub clause_index: Option<usize>,
}

/// A clause of the theory that concludes a class.
#[derive(Clone, Copy)]
pub(super) struct DecisionRule {
    pub clause_index: usize,
    pub class_index: usize,
}

/// A theory combined with tables.
pub struct Classifier<'t> {
    pub(crate) theory: &'t Theory,
    pub(crate) classification: &'t Classification,
    pub(crate) rows: RowEvaluator<'t>,
    /// In decision order. A rule index is an index into this list.
    pub(super) rules: Vec<DecisionRule>,
    pub(super) matcher: Box<dyn RuleMatcher + 't>,
}

impl<'t> Classifier<'t> {
    /// `task` must have been read for `theory` by [`read_for`](crate::input::read_for).
    pub fn new(theory: &'t Theory, task: &'t Task, watch: &Watch) -> Result<Classifier<'t>> {
        let Some(classification) = &theory.classification else {
            let text =
                "the theory was learned from facts, and does not classify the rows of a table";
            return Err(Diagnostic::error(text).into());
        };
        let Some(tables) = task
            .tables
            .as_ref()
            .filter(|tables| tables.target.is_some())
        else {
            let text = "the theory classifies the rows of a table, and the input has no tables";
            let hint = "give a CSV file, a directory of CSV files or a database";
            return Err(Diagnostic::error(text).with_hint(hint).into());
        };
        let mut rules = Vec::new();
        let mut clauses = Vec::new();
        for clause_index in theory.compute_decision_order() {
            let clause = &theory.clauses[clause_index];
            let class = clause.head.args()[1].as_category();
            let Some(class_index) = class.and_then(|class| find_class(classification, &class))
            else {
                let text = format!("the theory does not list the class of {clause}");
                return Err(Diagnostic::error(text).into());
            };
            rules.push(DecisionRule {
                clause_index,
                class_index,
            });
            clauses.push(clause);
        }
        let taxonomy = theory.taxonomy.as_ref();
        let rows = RowEvaluator::new(task, tables, &theory.clauses, taxonomy, watch);
        let rule_set = RuleSet {
            clauses: &clauses,
            is_first_match_only: theory.decision_mode != DecisionMode::Sum,
            evaluator: &rows,
            watch,
        };
        let matcher = task.table_source.backend.compile_rules(tables, rule_set)?;
        Ok(Classifier {
            theory,
            classification,
            rows,
            rules,
            matcher,
        })
    }

    /// The target column.
    pub(crate) fn labels(&self) -> &'t Column {
        &self.rows.tables.database[self.rows.tables.get_target_column()]
    }

    pub(super) fn is_additive(&self) -> bool {
        self.theory.decision_mode == DecisionMode::Sum
    }

    /// Calls `visit` with the key of each row and the prediction for it, in input order.
    pub fn predict(&self, mut visit: impl FnMut(&str, Prediction)) -> Result<()> {
        self.matcher
            .match_rows(&mut |key, rule_indexes| visit(key, self.combine_rules(rule_indexes)))
    }

    /// For each row, the probability of each class. Unless the model is additive, the predicted
    /// class has its rule's confidence, and the remainder is distributed evenly over the other
    /// classes.
    pub fn predict_probabilities(&self) -> Result<Vec<Vec<f64>>> {
        let class_count = self.classification.classes.len();
        let mut probabilities = Vec::new();
        self.matcher.match_rows(&mut |_, rule_indexes| {
            probabilities.push(if self.is_additive() {
                compute_softmax(&self.compute_class_scores(rule_indexes))
            } else {
                distribute_confidence(self.combine_rules(rule_indexes), class_count)
            });
        })?;
        Ok(probabilities)
    }

    /// The prediction for a row that the rules at `rule_indexes` match.
    pub(super) fn combine_rules(&self, rule_indexes: &[usize]) -> Prediction {
        if self.is_additive() {
            return self.combine_weighted_rules(rule_indexes);
        }
        if let Some(&rule_index) = rule_indexes.first() {
            let rule = self.rules[rule_index];
            return Prediction {
                class_index: Some(rule.class_index),
                confidence: self.theory.clauses[rule.clause_index].weight(),
                clause_index: Some(rule.clause_index),
            };
        }
        match &self.classification.default {
            Some(DefaultClass { class, confidence }) => Prediction {
                class_index: find_class(self.classification, class),
                confidence: *confidence,
                clause_index: None,
            },
            None => Prediction {
                class_index: None,
                confidence: 0.0,
                clause_index: None,
            },
        }
    }

    /// Predicts the class with the highest score. Ties go to the first class, and to the first
    /// clause.
    fn combine_weighted_rules(&self, rule_indexes: &[usize]) -> Prediction {
        let scores = self.compute_class_scores(rule_indexes);
        let class_index = scores.iter().position_min_by_key(|&score| -score);
        let mut clause_index = None;
        let mut max_weight = 0.0;
        for &rule_index in rule_indexes {
            let rule = self.rules[rule_index];
            let clause = &self.theory.clauses[rule.clause_index];
            // An intercept has no body and explains nothing.
            if Some(rule.class_index) == class_index
                && !clause.body.is_empty()
                && clause.weight() > max_weight
            {
                max_weight = clause.weight();
                clause_index = Some(rule.clause_index);
            }
        }
        Prediction {
            class_index,
            confidence: class_index.map_or(0.0, |index| compute_softmax(&scores)[index]),
            clause_index,
        }
    }

    /// For each class, the sum of the fixed-point weights of its rules among `rule_indexes`.
    fn compute_class_scores(&self, rule_indexes: &[usize]) -> Vec<i64> {
        let mut scores = vec![0; self.classification.classes.len()];
        for &rule_index in rule_indexes {
            let rule = self.rules[rule_index];
            scores[rule.class_index] += self.theory.clauses[rule.clause_index].fixed_point_weight();
        }
        scores
    }
}

fn find_class(classification: &Classification, name: &Name) -> Option<usize> {
    classification
        .classes
        .iter()
        .position(|class| class == name)
}

/// `scores` are in millionths. Subtracting their maximum prevents overflow.
fn compute_softmax(scores: &[i64]) -> Vec<f64> {
    let max_score = scores.iter().copied().max().unwrap_or(0);
    let exponentials = scores
        .iter()
        .map(|score| ((score - max_score) as f64 / 1e6).exp())
        .collect_vec();
    let total: f64 = exponentials.iter().sum();
    exponentials.iter().map(|value| value / total).collect()
}

fn distribute_confidence(prediction: Prediction, class_count: usize) -> Vec<f64> {
    let other_count = class_count - usize::from(prediction.class_index.is_some());
    if other_count == 0 {
        return vec![1.0; class_count];
    }
    let mut probabilities = vec![(1.0 - prediction.confidence) / other_count as f64; class_count];
    if let Some(class_index) = prediction.class_index {
        probabilities[class_index] = prediction.confidence;
    }
    probabilities
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn softmax_depends_only_on_score_differences() {
        // ln(3) = 1.098612
        let probabilities = compute_softmax(&[5_000_000_000, 5_001_098_612]);
        assert!((probabilities[0] - 0.25).abs() < 1e-6);
        assert!((probabilities[1] - 0.75).abs() < 1e-6);
    }

    #[test]
    fn the_remaining_confidence_is_distributed_evenly() {
        let prediction = Prediction {
            class_index: Some(0),
            confidence: 0.5,
            clause_index: None,
        };
        assert_eq!(distribute_confidence(prediction, 3), [0.5, 0.25, 0.25]);
        assert_eq!(distribute_confidence(prediction, 1), [1.0]);
        let abstention = Prediction {
            class_index: None,
            confidence: 0.0,
            clause_index: None,
        };
        assert_eq!(distribute_confidence(abstention, 2), [0.5, 0.5]);
    }
}
