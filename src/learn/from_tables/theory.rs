//! Selects the method for tables, and turns its rules into an evaluated theory.

use itertools::Itertools;

use super::methods::learn_from_sample;
use super::recoding::check_recodings;
use super::target::{get_target_column, list_classes};
use crate::bias::RuleConstraints;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::learn::applicability::{LearnerKind, check_settings};
use crate::learn::methods::rila::{self, RilaParameters};
use crate::learn::result::{
    CheckedTheory, LearningResult, UNEVALUATED_NOTE, describe_cancellation, enforce_constraints,
};
use crate::learn::search::estimate_confidence;
use crate::learn::tabular::build_theory;
use crate::logic::{DecisionMode, DefaultClass, Theory};
use crate::model::{Classifier, Evaluation, RowEvaluator};
use crate::relational::Tables;
use crate::settings::{Method, Settings};
use crate::store::{Column, Name};
use crate::task::Task;

pub fn learn_from_tables(task: &Task, tables: &Tables, watch: &Watch) -> Result<LearningResult> {
    let settings = &task.settings;
    let labels = &tables.database[get_target_column(tables)?];
    let backend = &*task.table_source.backend;
    let learner = select_learner(task)?;
    let mut warnings = check_settings(task, learner)?;
    check_recodings(task, tables, watch)?;
    let rows = RowEvaluator::new(task, tables, &[], None, watch);
    let learned = if learner == LearnerKind::Rila {
        if !task.background.rules.is_empty() {
            warnings.push(Diagnostic::warning(
                "rila does not use the background rules",
            ));
        }
        rila::learn_rules(
            tables,
            backend,
            &RuleConstraints::new(settings),
            &RilaParameters::from_settings(settings),
            watch,
        )?
    } else {
        learn_from_sample(&rows, labels, learner, watch, &mut warnings)?
    };

    let classes = list_classes(labels);
    let theory = build_theory(
        &rows,
        &learned.rules,
        learned.decision_mode,
        classes.clone(),
    );
    // A database cancels its statements at the timeout, so it has no grace period.
    let evaluator = TheoryEvaluator {
        task,
        labels,
        watch: if backend.is_in_memory() {
            watch.with_grace_period()
        } else {
            watch.clone()
        },
        default_class: learned.default_class,
        majority_class: classes[0].clone(),
        abstains: settings.abstain.unwrap_or(learner == LearnerKind::Rila),
    };
    let mut stop = watch.check_cancelled().err();
    let checked = match enforce_constraints(theory.clone(), settings, |theory| {
        evaluator.complete_theory(theory)
    }) {
        Err(Error::Cancelled(reason)) => {
            stop = Some(reason);
            evaluator.skip_evaluation(theory)
        }
        outcome => outcome?,
    };

    let mut notes = learned
        .leak_warnings
        .iter()
        .map(|warning| format!("{}.", warning.text))
        .collect_vec();
    notes.extend(
        tables
            .notes
            .iter()
            .cloned()
            .chain(learned.notes)
            .chain(checked.notes),
    );
    if let Some(reason) = stop {
        notes.push(describe_cancellation(reason));
    } else if classes.len() == 1 {
        notes.push("Every labelled row has the same class.".into());
    } else if learned
        .rules
        .iter()
        .all(|rule| rule.rule.count_body_literals() == 0)
    {
        notes.push(describe_empty_theory(settings));
    }
    warnings.extend(learned.leak_warnings);
    Ok(LearningResult {
        theory: checked.theory,
        evaluation: checked.evaluation,
        notes: vec![notes],
        stop,
        warnings,
    })
}

fn describe_empty_theory(settings: &Settings) -> String {
    let criterion = if settings.extras == Some(false) {
        "met the method's criterion"
    } else {
        "passed the significance test"
    };
    let is_constrained = RuleConstraints::new(settings).is_restrictive();
    let scope = if is_constrained {
        " within the constraints"
    } else {
        ""
    };
    let class = if settings.fp_cost.is_some() {
        "the class of least cost"
    } else {
        "the majority class"
    };
    format!("No rule{scope} {criterion}; the theory predicts {class}.")
}

fn select_learner(task: &Task) -> Result<LearnerKind> {
    let is_in_memory = task.table_source.backend.is_in_memory();
    Ok(match task.settings.method {
        Some(Method::Rila) => LearnerKind::Rila,
        None if !is_in_memory => LearnerKind::Rila,
        _ if !is_in_memory => {
            return Err(Diagnostic::error(
                "only `--method rila` counts inside a database (--in-database)",
            )
            .into());
        }
        Some(Method::Foil) if task.settings.extras == Some(false) => {
            LearnerKind::OriginalFoilOnTables
        }
        Some(Method::Foil) => LearnerKind::FoilOnTables,
        Some(Method::Boost) => LearnerKind::BoostOnTables,
        Some(Method::Crossmine) | None if task.settings.extras == Some(false) => {
            LearnerKind::OriginalCrossMine
        }
        Some(Method::Crossmine) | None => LearnerKind::CrossMine,
    })
}

/// Runs a theory on all the labelled rows, for what the search, which saw a sample, has left unset.
struct TheoryEvaluator<'a> {
    task: &'a Task,
    labels: &'a Column,
    watch: Watch,
    /// `None` leaves it to be the majority class of the rows that no rule covers.
    default_class: Option<Name>,
    majority_class: Name,
    abstains: bool,
}

impl TheoryEvaluator<'_> {
    fn evaluate_theory(&self, theory: &Theory) -> Result<Evaluation> {
        self.watch.check_cancelled()?;
        Classifier::new(&theory.reparse()?, self.task, &self.watch)?.evaluate(self.labels)
    }

    /// Weights always give a class. A theory without rules has a default even if it was to abstain.
    fn needs_default(&self, theory: &Theory) -> bool {
        theory.decision_mode != DecisionMode::Sum && (!self.abstains || theory.clauses.is_empty())
    }

    fn skip_evaluation(&self, mut theory: Theory) -> CheckedTheory {
        if self.needs_default(&theory) {
            set_default(&mut theory, self.majority_class.clone(), 1.0);
        }
        CheckedTheory {
            theory,
            evaluation: Evaluation::default(),
            notes: vec![UNEVALUATED_NOTE.into()],
        }
    }

    fn find_default_class(&self, theory: &Theory) -> Result<Name> {
        let mut class = self.default_class.clone();
        if class.is_none() && !theory.clauses.is_empty() {
            class = self
                .evaluate_theory(theory)?
                .matrix
                .and_then(|matrix| matrix.find_majority_abstained_class());
        }
        Ok(class.unwrap_or_else(|| self.majority_class.clone()))
    }

    /// Sets the default class, and gives it and each rule without a confidence their Laplace accuracy.
    fn complete_theory(&self, theory: &mut Theory) -> Result<Evaluation> {
        let default_class = self
            .needs_default(theory)
            .then(|| self.find_default_class(theory))
            .transpose()?;
        if let Some(class) = &default_class {
            set_default(theory, class.clone(), 1.0);
        }
        let mut unset = theory.compute_decision_order();
        unset.retain(|&index| theory.clauses[index].confidence.is_none());

        // An unordered rule's confidence counts all the rows that it covers, as under weights.
        let needs_two_passes =
            theory.decision_mode == DecisionMode::MostConfident && !unset.is_empty();
        let decision_mode = if needs_two_passes {
            DecisionMode::Sum
        } else {
            theory.decision_mode
        };
        let mut evaluation = self.evaluate_theory(&Theory {
            decision_mode,
            ..theory.clone()
        })?;
        for index in unset {
            theory.clauses[index].confidence =
                Some(estimate_confidence(evaluation.get_weights(Some(index))));
        }
        if needs_two_passes {
            evaluation = self.evaluate_theory(theory)?;
        }
        if let Some(class) = default_class {
            set_default(
                theory,
                class,
                estimate_confidence(evaluation.get_weights(None)),
            );
        }
        Ok(evaluation)
    }
}

fn set_default(theory: &mut Theory, class: Name, confidence: f64) {
    theory.classification.get_or_insert_default().default =
        Some(DefaultClass { class, confidence });
}
