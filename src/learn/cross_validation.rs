//! Cross-validation: learns a theory for each fold, and evaluates it on the fold.

use super::folds::{FoldSplit, FoldStrategy, split_round_robin, split_rows};
use super::from_tables::check_recodings;
use super::learn;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::model::{BinaryConfusion, ConfusionMatrix, create_predictor};
use crate::relational::Tables;
use crate::task::{Example, Task};

/// The metrics on one fold of the theory that was learned from the other folds.
pub struct Fold {
    /// The confusion matrix of the fold's examples. Empty for tables.
    pub confusion: BinaryConfusion,
    /// For tables, the confusion matrix of the fold's rows.
    pub matrix: Option<ConfusionMatrix>,
    /// The number of literals in the theory.
    pub literal_count: usize,
}

/// The result of [`cross_validate`].
pub struct CrossValidation {
    /// The metrics of each fold.
    pub folds: Vec<Fold>,
    /// How the examples were assigned to the folds.
    pub strategy: FoldStrategy,
    /// The warnings from learning the theory of the first fold, or of the last one in time.
    pub warnings: Vec<Diagnostic>,
}

impl CrossValidation {
    /// The sum of [`Fold::confusion`] over all folds, which counts each example once.
    pub fn total(&self) -> BinaryConfusion {
        self.folds.iter().map(|fold| fold.confusion).sum()
    }

    /// For tables, the sum of [`Fold::matrix`] over all folds.
    pub fn matrix(&self) -> Option<ConfusionMatrix> {
        let mut matrices = self.folds.iter().filter_map(|fold| fold.matrix.as_ref());
        let mut total = matrices.next()?.clone();
        for matrix in matrices {
            total.merge(matrix);
        }
        Some(total)
    }
}

/// Cross-validates the learner on `task`. The `fold_by` setting selects the [`FoldStrategy`].
/// `fold_count` defaults to 10, or to the largest possible number if that is less.
pub fn cross_validate(
    task: &Task,
    fold_count: Option<usize>,
    watch: &Watch,
) -> Result<CrossValidation> {
    let mut random = fastrand::Rng::with_seed(task.settings.seed.unwrap_or(0));
    let Some(tables) = &task.tables else {
        let examples = shuffle_examples(task, &mut random)?;
        let splits = split_round_robin(&examples, fold_count)?;
        let fold_tasks = splits.map(|split| build_example_tasks(task, split));
        return run_folds(fold_tasks, FoldStrategy::Random, watch);
    };
    let backend = &task.table_source.backend;
    backend.require_in_memory("cross-validation")?;
    let row_folds = split_rows(tables, &task.settings, fold_count, &mut random)?;
    // A column is a recoding only if it is one in all rows, and not just in those of a fold.
    check_recodings(task, tables, watch)?;
    let mut task = task.clone();
    task.settings.allow_leaks = Some(true);
    let splits = row_folds.iter_splits();
    let fold_tasks = splits.map(|split| build_row_tasks(&task, tables, &split));
    let mut result = run_folds(fold_tasks, row_folds.strategy.clone(), watch)?;
    let notes = tables.notes.iter().chain(&row_folds.notes);
    result.warnings.extend(notes.map(Diagnostic::note));
    Ok(result)
}

/// The distinct examples, grouped by target and label and shuffled within each group.
fn shuffle_examples(task: &Task, random: &mut fastrand::Rng) -> Result<Vec<Example>> {
    let mut shuffled = Vec::new();
    for target in super::from_facts::list_targets(task)? {
        let mut examples = task.collect_examples(&target);
        let positive_count = examples.iter().filter(|example| example.positive).count();
        if positive_count < 2 || positive_count == examples.len() {
            let error = Diagnostic::error(format!(
                "{target} needs two positive examples and a negative one to be cross-validated"
            ));
            let hint = "under the closed-world assumption a held-out positive would be a negative";
            return Err(error.with_hint(hint).into());
        }
        for class in examples.chunk_by_mut(|left, right| left.positive == right.positive) {
            random.shuffle(class);
        }
        shuffled.extend(examples);
    }
    Ok(shuffled)
}

struct FoldTasks {
    /// The task that the theory is learned from.
    training: Task,
    /// The task that the theory is applied to.
    input: Task,
    /// The task whose labels the predictions are compared with.
    test: Task,
}

/// The theory is applied to the whole task, so that the taxonomy covers the names of all examples.
fn build_example_tasks(task: &Task, split: FoldSplit<Example>) -> FoldTasks {
    FoldTasks {
        training: Task {
            examples: split.training,
            ..task.clone()
        },
        input: task.clone(),
        test: Task {
            examples: split.test,
            ..task.clone()
        },
    }
}

/// Only the training rows keep their labels, both for learning and for prediction, so that no rule
/// reads a test label in a related row. With a label delay, the as-of filter hides those that
/// were not known.
fn build_row_tasks(task: &Task, tables: &Tables, split: &FoldSplit<u32>) -> FoldTasks {
    let training = Task {
        tables: Some(tables.with_only_labels(&split.training)),
        ..task.clone()
    };
    FoldTasks {
        input: if tables.label_delay.is_some() {
            task.clone()
        } else {
            training.clone()
        },
        training,
        test: Task {
            tables: Some(tables.with_only_labels(&split.test)),
            ..task.clone()
        },
    }
}

fn run_folds(
    fold_tasks: impl Iterator<Item = FoldTasks>,
    strategy: FoldStrategy,
    watch: &Watch,
) -> Result<CrossValidation> {
    let mut folds = Vec::new();
    let mut warnings = Vec::new();
    for (fold_index, tasks) in fold_tasks.enumerate() {
        let learned = learn(&tasks.training, watch)?;
        let evaluation =
            create_predictor(&learned.theory, &tasks.input, watch)?.evaluate(&tasks.test)?;
        // A cancelled learner returns a partial theory, which must not count as a result.
        watch.check_cancelled()?;
        folds.push(Fold {
            confusion: evaluation.total(),
            matrix: evaluation.matrix,
            literal_count: learned.theory.literal_count(),
        });
        if fold_index == 0 || matches!(strategy, FoldStrategy::Time { .. }) {
            warnings = learned.warnings;
        }
    }
    Ok(CrossValidation {
        folds,
        strategy,
        warnings,
    })
}
