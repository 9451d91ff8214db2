//! Assembles the rules of all targets into a theory, and evaluates it.

use itertools::Itertools;

use super::background::Background;
use super::summary::summarize_target;
use super::target::{TargetLearner, TargetResult};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::learn::clausal::{Generalizer, RuleWriter};
use crate::learn::result::{LearningResult, check_unless_cancelled, describe_cancellation};
use crate::logic::{Clause, DecisionMode, Theory};
use crate::model::{Model, find_required_taxonomy};
use crate::settings::Method;
use crate::task::Task;

/// A theory as the search leaves it, before it is evaluated and checked.
pub struct SearchedTheory {
    pub theory: Theory,
    background: Background,
    /// For a prefix of the background's targets, which is all of them unless the search was cancelled.
    targets: Vec<TargetResult>,
}

pub fn search_theory(task: &Task, watch: &Watch) -> Result<SearchedTheory> {
    if matches!(task.settings.method, Some(Method::Crossmine | Method::Rila)) {
        let error = Diagnostic::error("--method crossmine and rila learn from tables");
        return Err(error
            .with_hint("Prolog facts take --method foil or boost")
            .into());
    }
    let background = Background::new(task, watch)?;
    let generalizer = Generalizer::new(task, &background.engine)?;
    let learner = TargetLearner {
        task,
        engine: &background.engine,
        generalizer: generalizer.as_ref(),
    };
    let targets: Vec<_> = background
        .targets
        .iter()
        .take_while_inclusive(|_| watch.check_cancelled().is_ok())
        .map(|target| learner.learn_target(target))
        .try_collect()?;

    let mut writer = RuleWriter::new(&background.engine);
    let clauses = targets
        .iter()
        .flat_map(|target| write_clauses(target, &mut writer))
        .collect_vec();
    let decision_mode = if task.settings.method == Some(Method::Boost) {
        DecisionMode::Sum
    } else if clauses.iter().any(|clause| clause.confidence.is_some()) {
        DecisionMode::MostConfident
    } else {
        DecisionMode::Any
    };
    let taxonomy = find_required_taxonomy(clauses.iter().flat_map(Clause::calls), &task.settings);
    let theory = Theory {
        targets: background.targets.clone(),
        decision_mode,
        avoids_repeats: false,
        taxonomy: taxonomy.filter(|_| generalizer.is_some()),
        classification: None,
        clauses,
    };
    Ok(SearchedTheory {
        theory,
        background,
        targets,
    })
}

/// The target's rules, and then their exceptions.
fn write_clauses(target: &TargetResult, writer: &mut RuleWriter) -> Vec<Clause> {
    let mut clauses = Vec::new();
    let mut exceptions = Vec::new();
    for learned in &target.rules {
        let mut written = writer.write_clauses(&learned.rule, &target.bias);
        clauses.push(Clause {
            confidence: learned.confidence,
            ..written.remove(0)
        });
        exceptions.extend(written);
    }
    clauses.extend(exceptions);
    clauses
}

pub fn learn_from_facts(task: &Task, watch: &Watch) -> Result<LearningResult> {
    let SearchedTheory {
        theory,
        background,
        targets,
    } = search_theory(task, watch)?;
    let mut stop = watch.check_cancelled().err();

    // The metrics come from the printed text, run on the background alone and without the search's limits.
    let engine = background
        .engine
        .with_watch(&watch.with_grace_period())
        .with_max_facts_per_call(usize::MAX);
    let skipped_targets = &background.targets[targets.len()..];
    let skipped_examples = task
        .examples
        .iter()
        .filter(|example| skipped_targets.binary_search(&example.predicate).is_ok());
    let examples = targets
        .iter()
        .flat_map(|target| &target.examples)
        .chain(skipped_examples.unique())
        .cloned()
        .collect_vec();
    let checked = check_unless_cancelled(theory, &task.settings, |theory| {
        Model::from_engine(theory.reparse()?, task, &engine)?.compute_evaluation(&examples)
    })?;

    let mut notes = Vec::new();
    if checked.evaluation.targets.is_empty() {
        stop = watch.check_cancelled().err();
        notes.push(Vec::from_iter(stop.map(describe_cancellation)));
    } else {
        for target in &targets {
            notes.push(summarize_target(task, target, &checked, stop, watch));
        }
        notes.resize(
            background.targets.len(),
            Vec::from_iter(stop.map(describe_cancellation)),
        );
    }
    notes
        .last_mut()
        .expect("there is a target")
        .extend(checked.notes);
    let mut warnings = background.warnings;
    warnings.extend(
        targets
            .into_iter()
            .flat_map(|target| target.bias.warnings)
            .unique_by(|warning| warning.text.clone()),
    );
    Ok(LearningResult {
        theory: checked.theory,
        evaluation: checked.evaluation,
        notes,
        stop,
        warnings,
    })
}
