//! Evaluates a theory on the labelled rows of a table.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::classifier::Classifier;
use crate::backend::ClauseMatcher;
use crate::diagnostics::Result;
use crate::logic::{Literal, Term};
use crate::model::metrics::{ConfusionMatrix, Evaluation, ExampleKey, MAX_SAMPLE_COUNT};
use crate::store::{Cell, Column, Name};
use crate::task::RowWeights;

/// The minimum number of rows that justifies a parallel task.
const MIN_CHUNK_SIZE: usize = 2048;

/// The classes of a confusion matrix.
struct LabelClasses {
    /// The theory's classes, followed by those that occur only in the labels.
    names: Vec<Name>,
    /// For each code of the label column, an index into `names`; `None` for the missing value.
    indexes_by_code: Vec<Option<usize>>,
}

impl LabelClasses {
    fn new(theory_classes: &[Name], labels: &Column) -> LabelClasses {
        let mut names = theory_classes.to_vec();
        let mut indexes_by_code = vec![None; labels.values.len() + 1];
        // In reverse, so that a code that matches several classes gets the first.
        for (class_index, name) in names.iter().enumerate().rev() {
            for code in labels.find_code_range(&Cell::Text(name.clone())) {
                indexes_by_code[code] = Some(class_index);
            }
        }
        for (cell, class_index) in labels.values.iter().zip(&mut indexes_by_code[1..]) {
            if class_index.is_none() {
                *class_index = Some(names.len());
                names.extend(cell.as_text().cloned());
            }
        }
        LabelClasses {
            names,
            indexes_by_code,
        }
    }
}

/// Selects one count of an [`Evaluation`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CoverageKey {
    /// `None` for the rows that no rule covers.
    clause_index: Option<usize>,
    is_correct: bool,
}

/// Accumulates the coverage of groups of rows, which arrive in any order.
struct CoverageAccumulator<'t> {
    row_weights: Option<&'t RowWeights>,
    evaluation: Evaluation,
    /// The lowest row indexes of each count, in ascending order.
    sampled_rows: FxHashMap<CoverageKey, Vec<u32>>,
}

impl CoverageAccumulator<'_> {
    /// `rows` is ascending, or empty if the backend returns only `row_count`.
    fn add_rows(&mut self, key: CoverageKey, row_count: usize, rows: &[u32]) {
        let coverage = self.evaluation.coverage_mut(key.clause_index);
        coverage.add_examples(key.is_correct, row_count);
        let weight = self.row_weights.map_or(row_count as f64, |weights| {
            weights.sum_weights(rows.iter().copied())
        });
        let totals = self.evaluation.weights.entry(key.clause_index).or_default();
        if key.is_correct {
            totals.correct += weight;
        } else {
            totals.incorrect += weight;
        }
        let sample = self.sampled_rows.entry(key).or_default();
        sample.extend(rows.iter().take(MAX_SAMPLE_COUNT));
        sample.sort_unstable();
        sample.truncate(MAX_SAMPLE_COUNT);
    }

    fn into_evaluation(mut self, matrix: ConfusionMatrix) -> Evaluation {
        for (key, rows) in self.sampled_rows {
            for row in rows {
                let samples = &mut self.evaluation.samples;
                samples.record_example(key.clause_index, key.is_correct, || {
                    ExampleKey::Row(row as usize)
                });
            }
        }
        self.evaluation.matrix = Some(matrix);
        self.evaluation
    }
}

struct ExceptionMatcher<'t> {
    clause_index: usize,
    /// The parent rule without the literal that negates this exception.
    parent: ClauseMatcher<'t>,
    exception: ClauseMatcher<'t>,
    /// The exceptions to this exception.
    nested: Vec<ExceptionMatcher<'t>>,
}

impl ExceptionMatcher<'_> {
    /// Counts the `rows` that this exception removes from its parent. `is_correct` says whether
    /// removing them is correct.
    fn count_rows(&self, rows: &[u32], is_correct: bool, accumulator: &mut CoverageAccumulator) {
        if rows.is_empty() {
            return;
        }
        let parent_rows = filter_rows(rows, &self.parent);
        let removed_rows = filter_rows(&parent_rows, &self.exception);
        let key = CoverageKey {
            clause_index: Some(self.clause_index),
            is_correct,
        };
        accumulator.add_rows(key, removed_rows.len(), &removed_rows);
        for nested in &self.nested {
            nested.count_rows(&parent_rows, !is_correct, accumulator);
        }
    }
}

fn filter_rows(rows: &[u32], matcher: &ClauseMatcher) -> Vec<u32> {
    rows.par_iter()
        .with_min_len(MIN_CHUNK_SIZE)
        .copied()
        .filter(|&row| matcher.is_match(row))
        .collect()
}

impl<'t> Classifier<'t> {
    /// Evaluates the theory on the rows that have a value in `labels`. A clause's positives are the
    /// rows that it classifies correctly. A rule of a decision list counts only the rows that it
    /// decides, and an exception those that it removes from its parent rule.
    pub(crate) fn evaluate(&self, labels: &Column) -> Result<Evaluation> {
        let classes = LabelClasses::new(&self.classification.classes, labels);
        let mut matrix = ConfusionMatrix::new(classes.names);
        let mut accumulator = CoverageAccumulator {
            row_weights: self.rows.task.row_weights.as_ref(),
            evaluation: Evaluation::new(self.theory),
            sampled_rows: FxHashMap::default(),
        };
        // Exceptions are matched row by row, which needs the rows in memory.
        let mut exceptions_by_rule = Vec::new();
        if self.rows.task.table_source.backend.is_in_memory() {
            for rule in &self.rules {
                exceptions_by_rule.push(self.compile_exceptions(rule.clause_index)?);
            }
        }
        for mut group in self.matcher.count_coverage(labels)? {
            let Some(actual_class) = classes.indexes_by_code[group.label_code as usize] else {
                continue;
            };
            let mut tried_rule_count = self.rules.len();
            if !self.is_additive()
                && let Some(&deciding_index) = group.rule_indexes.first()
            {
                group.rule_indexes.truncate(1);
                tried_rule_count = deciding_index + 1;
            }
            let predicted_class = self.combine_rules(&group.rule_indexes).class_index;
            matrix.add(actual_class, predicted_class, group.row_count);
            if group.rule_indexes.is_empty() {
                let key = CoverageKey {
                    clause_index: None,
                    is_correct: predicted_class == Some(actual_class),
                };
                accumulator.add_rows(key, group.row_count, &group.rows);
            }
            for rule in group.rule_indexes.iter().map(|&index| self.rules[index]) {
                let key = CoverageKey {
                    clause_index: Some(rule.clause_index),
                    is_correct: rule.class_index == actual_class,
                };
                accumulator.add_rows(key, group.row_count, &group.rows);
            }
            for (rule, exceptions) in self.rules[..tried_rule_count]
                .iter()
                .zip(&exceptions_by_rule)
            {
                for exception in exceptions {
                    self.rows.watch.check_cancelled()?;
                    let is_correct = rule.class_index != actual_class;
                    exception.count_rows(&group.rows, is_correct, &mut accumulator);
                }
            }
        }
        Ok(accumulator.into_evaluation(matrix))
    }

    /// Compiles the clauses that define a negated goal on the root row of the clause at
    /// `parent_index`. As in a learned theory, an exception must follow its parent, which bounds
    /// the recursion.
    fn compile_exceptions(&self, parent_index: usize) -> Result<Vec<ExceptionMatcher<'t>>> {
        let parent = &self.theory.clauses[parent_index];
        let mut exceptions = Vec::new();
        for (literal_index, literal) in parent.body.iter().enumerate() {
            let Literal::Not(goal @ Term::Compound(..)) = Literal::from_term(literal) else {
                continue;
            };
            for clause_index in self.theory.find_defining_clauses(goal) {
                if clause_index <= parent_index || goal.args() != &parent.head.args()[..1] {
                    continue;
                }
                let mut relaxed_parent = parent.clone();
                relaxed_parent.body.remove(literal_index);
                exceptions.push(ExceptionMatcher {
                    clause_index,
                    parent: self.rows.compile_clause(&relaxed_parent)?,
                    exception: self
                        .rows
                        .compile_clause(&self.theory.clauses[clause_index])?,
                    nested: self.compile_exceptions(clause_index)?,
                });
            }
        }
        Ok(exceptions)
    }
}
