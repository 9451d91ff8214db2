//! Evaluates a policy on labelled steps, and explains its choice in one state.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::inference::{AtomPrediction, Model};
use super::proof::AtomExplanation;
use super::ranker::{RankedAction, Ranker, ScoreSource};
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::engine::Runner;
use crate::experience::{Analysis, CreditLabel, ExperienceLog, History, LoggedStep, build_graph};
use crate::logic::{Term, Theory};
use crate::model::metrics::{Evaluation, ExampleKey};
use crate::task::Task;

/// How many episodes share one cache of firing clauses.
const EPISODE_BATCH_SIZE: usize = 256;

/// Evaluates a policy on each step of the task's episodes, with the labels that learning uses.
pub fn evaluate_episodes(model: &mut Model, task: &Task) -> Result<Evaluation> {
    let log = ExperienceLog::from_episodes(&task.episodes);
    evaluate_policy(model, &Analysis::new(&log, &build_graph(&log, None)))
}

/// Steps without a label, and those whose action predicate is not a target, are left out.
pub fn evaluate_policy(model: &mut Model, analysis: &Analysis) -> Result<Evaluation> {
    let log = analysis.log;
    let steps = log.iter_steps().map(|(_, step)| step);
    let actions = steps.flat_map(|step| {
        log.get_observation(step.observation)
            .actions
            .iter()
            .chain([&step.action])
    });
    model.load_lexical_facts(
        actions
            .unique()
            .map(|&id| log.get_term(id))
            .collect_vec()
            .into_iter(),
    )?;
    let history = History::from_clauses(model.background_rules.iter().chain(&model.theory.clauses));
    let batches = log.episodes.par_chunks(EPISODE_BATCH_SIZE).map(|episodes| {
        let mut cache = FxHashMap::<_, Arc<[ActionOutcome]>>::default();
        let mut results = Vec::new();
        for episode in episodes {
            let mut history = history.clone();
            for step in &episode.steps {
                let key = (step.observation, step.action, step.is_demonstration);
                if history.is_recording() || !cache.contains_key(&key) {
                    cache.insert(key, evaluate_step(model, log, step, &mut history)?.into());
                }
                results.push(cache[&key].clone());
            }
        }
        Ok(results)
    });
    let batches: Vec<_> = batches.collect::<Result<_>>()?;

    let mut evaluation = Evaluation::new(&model.theory);
    for ((index, _), outcomes) in log.iter_steps().zip(batches.into_iter().flatten()) {
        let labels = [
            analysis.labels[index.episode][index.step],
            CreditLabel::Unrewarded,
        ];
        for (ActionOutcome { action, clauses }, label) in outcomes.iter().zip(labels) {
            if label != CreditLabel::Unknown
                && let Some(target_index) = action
                    .predicate()
                    .and_then(|predicate| model.find_target_index(&predicate))
            {
                evaluation.record_prediction(
                    target_index,
                    label.is_positive(),
                    !clauses.is_empty(),
                );
                evaluation.record_firing_clauses(clauses, label.is_positive(), || {
                    ExampleKey::Atom(action.clone())
                });
            }
        }
    }
    // An invented predicate or an exception has no examples of its own.
    for (clause, coverage) in model.theory.clauses.iter().zip(&mut evaluation.clauses) {
        coverage.take_if(|_| !model.theory.is_target_clause(clause));
    }
    Ok(evaluation)
}

struct ActionOutcome {
    action: Term,
    /// Those that fire. In a decision list, that is the one that ranks the action first, if any does.
    clauses: Vec<usize>,
}

/// The outcome for the action of `step`. In a demonstration, the best-ranked other action follows as a negative.
fn evaluate_step(
    model: &Model,
    log: &ExperienceLog,
    step: &LoggedStep,
    history: &mut History,
) -> Result<Vec<ActionOutcome>> {
    let step = log.expand_step(step);
    let facts = history.observe_state(&step.facts, &step.admissible);
    history.replay_step(&step);
    if model.theory.avoids_repeats && !step.is_demonstration || step.admissible.is_empty() {
        let clauses = model.find_firing_clauses(&facts, &step.action)?;
        return Ok(vec![ActionOutcome {
            action: step.action,
            clauses,
        }]);
    }
    let engine = model.build_state_engine(&facts);
    let runner = Runner::new(&engine);
    let predict_action = |action| Ok((action, model.predict_action(&runner, action)?));
    let get_confidence = |(_, prediction): &(_, Option<AtomPrediction>)| {
        prediction.map_or(0.0, |prediction| prediction.confidence)
    };
    let others = step
        .admissible
        .iter()
        .filter(|action| **action != step.action);
    let others: Vec<_> = others.map(predict_action).collect::<Result<_>>()?;
    let best_other = others
        .into_iter()
        .max_by(|a, b| get_confidence(a).total_cmp(&get_confidence(b)));
    let actions = [predict_action(&step.action)?]
        .into_iter()
        .chain(best_other)
        .collect_vec();
    let max_confidence = actions.iter().map(get_confidence).fold(0.0, f64::max);
    let outcomes = actions.into_iter().map(|(action, prediction)| {
        let first = prediction.filter(|prediction| prediction.confidence >= max_confidence);
        ActionOutcome {
            action: action.clone(),
            clauses: first
                .and_then(|prediction| prediction.clause_index)
                .into_iter()
                .collect(),
        }
    });
    Ok(outcomes
        .take(1 + usize::from(step.is_demonstration))
        .collect())
}

/// A policy's ranking in one state, and why one action has its rank.
pub struct ActionExplanation {
    pub action: Term,
    /// `None` if the policy has no rule for its predicate.
    pub derivation: Option<AtomExplanation>,
    /// Best first.
    pub ranking: Vec<ExplainedAction>,
}

pub struct ExplainedAction {
    pub action: Term,
    pub confidence: f64,
    /// The text of the rule that fires, or from which back-off starts.
    pub rule: Option<String>,
    pub is_back_off: bool,
}

/// Explains `action`, or else the best of `admissible`, which must not both be absent.
pub fn explain_choice(
    policy: &Theory,
    task: &Task,
    facts: &[Term],
    admissible: &[Term],
    action: Option<&Term>,
    watch: &Watch,
) -> Result<ActionExplanation> {
    let mut ranker = Ranker::new(Model::new(policy.clone(), task, watch)?)?;
    let actions = admissible
        .iter()
        .chain(action)
        .unique()
        .cloned()
        .collect_vec();
    let ranking = ranker
        .rank(facts, &actions)?
        .into_iter()
        .map(|ranked: RankedAction| ExplainedAction {
            action: actions[ranked.action_index].clone(),
            confidence: ranked.confidence,
            rule: match ranked.source {
                ScoreSource::Rule(index) | ScoreSource::BackOff(index) => {
                    Some(policy.clauses[index].to_string())
                }
                ScoreSource::Advice | ScoreSource::Default => None,
            },
            is_back_off: matches!(ranked.source, ScoreSource::BackOff(_)),
        });
    let ranking = ranking.collect_vec();
    let action = action.unwrap_or_else(|| &ranking[0].action).clone();
    let has_rules = action
        .predicate()
        .is_some_and(|predicate| policy.targets.contains(&predicate));
    Ok(ActionExplanation {
        derivation: has_rules
            .then(|| ranker.model.explain(&action, facts))
            .transpose()?,
        action,
        ranking,
    })
}
