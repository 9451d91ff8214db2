//! The result of evaluating a theory: confusion matrices, and the coverage of each clause.

use rustc_hash::FxHashMap;

use super::confusion::{BinaryConfusion, ConfusionMatrix};
use crate::diagnostics::Diagnostic;
use crate::logic::{CoverageCounts, Predicate, Term, Theory};
use crate::task::Example;

/// The number of examples that are kept for each clause and label.
pub const MAX_SAMPLE_COUNT: usize = 10;

/// Identifies an example in a report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExampleKey {
    /// The index of a row of the target table.
    Row(usize),
    /// A labelled atom, or an agent's action.
    Atom(Term),
}

/// The first [`MAX_SAMPLE_COUNT`] examples behind each count of a [`CoverageCounts`]. A `clause_index` of
/// `None` stands for the examples that no rule covers.
#[derive(Clone, Debug, Default)]
pub struct CoverageSamples {
    buckets: Vec<Vec<ExampleKey>>,
}

impl CoverageSamples {
    fn get_bucket_index(clause_index: Option<usize>, is_positive: bool) -> usize {
        2 * clause_index.map_or(0, |index| index + 1) + usize::from(is_positive)
    }

    pub fn get(&self, clause_index: Option<usize>, is_positive: bool) -> &[ExampleKey] {
        let bucket_index = Self::get_bucket_index(clause_index, is_positive);
        self.buckets.get(bucket_index).map_or(&[], Vec::as_slice)
    }

    /// `build_key` is called only if the example is kept.
    pub fn record_example(
        &mut self,
        clause_index: Option<usize>,
        is_positive: bool,
        build_key: impl FnOnce() -> ExampleKey,
    ) {
        let bucket_index = Self::get_bucket_index(clause_index, is_positive);
        if self.buckets.len() <= bucket_index {
            self.buckets.resize(bucket_index + 1, Vec::new());
        }
        let bucket = &mut self.buckets[bucket_index];
        if bucket.len() < MAX_SAMPLE_COUNT {
            bucket.push(build_key());
        }
    }
}

/// The total weight of the rows that a clause classifies correctly, and of its other rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct CoverageWeights {
    pub correct: f64,
    pub incorrect: f64,
}

/// The metrics of a theory on labelled input.
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    /// Set for tables, for which `targets` and `misclassified` are empty.
    pub matrix: Option<ConfusionMatrix>,
    /// The confusion matrix of each target of the theory.
    pub targets: Vec<(Predicate, BinaryConfusion)>,
    /// The coverage of each clause of the theory. `None` for a helper that is not an exception.
    pub clauses: Vec<Option<CoverageCounts>>,
    /// The examples that the theory misclassifies.
    pub misclassified: Vec<Example>,
    /// The warnings about examples that were skipped and predicates that the input lacks.
    pub warnings: Vec<Diagnostic>,
    /// The examples that no rule covers. In a table, the positives are the rows of the default
    /// class.
    pub(crate) uncovered: CoverageCounts,
    /// Samples of what `clauses` and `uncovered` count. Empty for rows that are counted by SQL.
    pub(crate) samples: CoverageSamples,
    /// For tables, what `clauses` and `uncovered` count, with the task's row weights.
    pub(crate) weights: FxHashMap<Option<usize>, CoverageWeights>,
}

impl Evaluation {
    /// An evaluation of `theory` in which all counts are zero.
    pub(crate) fn new(theory: &Theory) -> Evaluation {
        let mut evaluation = Evaluation::default();
        if theory.classification.is_none() {
            for target in &theory.targets {
                let confusion = BinaryConfusion::default();
                evaluation.targets.push((target.clone(), confusion));
            }
        }
        for clause in &theory.clauses {
            let coverage = theory
                .is_target_clause(clause)
                .then(CoverageCounts::default);
            evaluation.clauses.push(coverage);
        }
        evaluation
    }

    /// The coverage of the clause at `clause_index`, or `uncovered` for `None`.
    pub(crate) fn coverage_mut(&mut self, clause_index: Option<usize>) -> &mut CoverageCounts {
        match clause_index {
            Some(index) => self.clauses[index].get_or_insert_default(),
            None => &mut self.uncovered,
        }
    }

    /// The weights of the rows of the clause at `clause_index`, or of the uncovered rows for `None`.
    pub(crate) fn get_weights(&self, clause_index: Option<usize>) -> CoverageWeights {
        self.weights.get(&clause_index).copied().unwrap_or_default()
    }

    pub(crate) fn record_coverage(
        &mut self,
        clause_index: Option<usize>,
        is_positive: bool,
        build_key: impl FnOnce() -> ExampleKey,
    ) {
        self.coverage_mut(clause_index).add_examples(is_positive, 1);
        self.samples
            .record_example(clause_index, is_positive, build_key);
    }

    /// Counts an example for each of `firing_clauses`, or as uncovered if there are none.
    pub(crate) fn record_firing_clauses(
        &mut self,
        firing_clauses: &[usize],
        is_positive: bool,
        build_key: impl Fn() -> ExampleKey,
    ) {
        if firing_clauses.is_empty() {
            self.record_coverage(None, is_positive, &build_key);
        }
        for &clause_index in firing_clauses {
            self.record_coverage(Some(clause_index), is_positive, &build_key);
        }
    }

    /// Counts an example in the confusion matrix of the target at `target_index`.
    pub(crate) fn record_prediction(
        &mut self,
        target_index: usize,
        is_positive: bool,
        is_derived: bool,
    ) {
        let (_, confusion) = &mut self.targets[target_index];
        confusion.add(is_positive, is_derived, 1);
    }

    /// The sum of the confusion matrices of all targets.
    pub fn total(&self) -> BinaryConfusion {
        self.targets.iter().map(|(_, confusion)| *confusion).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_examples_are_counted_and_the_first_are_sampled() {
        let mut evaluation = Evaluation {
            clauses: vec![None; 2],
            ..Evaluation::default()
        };
        for row in 0..15 {
            evaluation.record_firing_clauses(&[1], true, || ExampleKey::Row(row));
        }
        evaluation.record_firing_clauses(&[], false, || ExampleKey::Row(15));

        let expected = CoverageCounts {
            positives: 15,
            negatives: 0,
        };
        assert_eq!(evaluation.clauses, [None, Some(expected)]);
        assert_eq!(evaluation.uncovered.negatives, 1);
        let samples = &evaluation.samples;
        let first_rows = Vec::from_iter((0..10).map(ExampleKey::Row));
        assert_eq!(samples.get(Some(1), true), first_rows);
        assert_eq!(samples.get(None, false), [ExampleKey::Row(15)]);
        assert_eq!(samples.get(Some(1), false), []);
    }
}
