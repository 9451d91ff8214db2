//! Learns a policy from the episodes of a task, and evaluates it on them.

use itertools::Itertools;

use super::learner::{PolicyLearner, check_policy_settings};
use super::parameters::SearchEffort;
use crate::bias::IgnoredPredicates;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result, format_count};
use crate::experience::{Analysis, ExperienceLog, LoggedEpisode, build_graph};
use crate::learn::result::{LearningResult, check_unless_cancelled, describe_cancellation};
use crate::logic::Theory;
use crate::model::{Model, evaluate_policy};
use crate::task::Task;

const MIN_TEACHER_STEPS_PER_EPISODE: usize = 3;

pub fn learn_from_episodes(task: &Task, watch: &Watch) -> Result<LearningResult> {
    let mut warnings = check_policy_settings(task)?;
    let learner = PolicyLearner::new(task, watch);
    warnings.extend(
        IgnoredPredicates::resolve(task, &learner.describer.engine)?.warn_about_dependents(),
    );
    let log = ExperienceLog::from_episodes(&task.episodes);
    let graph = build_graph(&log, None);
    let analysis = Analysis::new(&log, &graph);
    if !analysis
        .labels
        .iter()
        .flatten()
        .any(|label| label.is_positive())
    {
        let error = Diagnostic::error(
            "no step has a reward above the others, so there is nothing to learn from",
        );
        return Err(error
            .with_hint("for a teacher's demonstrations, give `admissible` and no `reward`")
            .into());
    }
    let theory = learner.search_policy(&analysis, &[], SearchEffort::FULL, watch)?;
    let checked = check_unless_cancelled(theory, &task.settings, |theory| {
        evaluate_policy(
            &mut Model::new(theory.reparse()?, task, &watch.with_grace_period())?,
            &analysis,
        )
    })?;
    let stop = watch.check_cancelled().err();

    let mut notes = vec![Vec::new(); checked.theory.targets.len().max(1)];
    let last_notes = notes.last_mut().expect("there is an element");
    last_notes.push(describe_labels(&checked.theory, &analysis));
    last_notes.extend(
        checked
            .notes
            .into_iter()
            .chain(stop.map(describe_cancellation)),
    );
    if task
        .episodes
        .iter()
        .flatten()
        .all(|step| step.facts.is_empty())
    {
        warnings.push(Diagnostic::note(
            "no step has `facts`, so the rules can test only the actions",
        ));
    }
    let has_teacher_actions =
        !log.iter_steps().any(|(_, step)| step.is_demonstration) && is_probably_teacher(&analysis);
    if has_teacher_actions {
        let warning = Diagnostic::warning(
            "no episode revisits a state, so the trace may be a teacher's, but its rewards make it exploration",
        );
        warnings.push(warning.with_hint(
            r#"if a teacher chose the actions, add `"demonstration": true` to each line"#,
        ));
    }
    Ok(LearningResult {
        theory: checked.theory,
        evaluation: checked.evaluation,
        notes,
        stop,
        warnings,
    })
}

/// Whether the episodes of several steps never explored, although their actions had alternatives.
fn is_probably_teacher(analysis: &Analysis) -> bool {
    let log = analysis.log;
    let is_direct = |episode: &LoggedEpisode| {
        episode
            .steps
            .iter()
            .map(|step| step.observation)
            .all_unique()
    };
    let rewarded_count = analysis
        .labels
        .iter()
        .filter(|labels| labels.last().is_some_and(|label| label.is_positive()))
        .count();
    log.episodes.iter().all(is_direct)
        && (rewarded_count == log.episodes.len() || rewarded_count == 1)
        && log.count_steps() >= MIN_TEACHER_STEPS_PER_EPISODE * log.episodes.len()
        && log
            .iter_steps()
            .any(|(_, step)| log.get_observation(step.observation).actions.len() > 1)
}

fn describe_labels(theory: &Theory, analysis: &Analysis) -> String {
    let steps = format_count(analysis.log.count_steps(), "step");
    if theory.avoids_repeats || theory.clauses.is_empty() {
        return format!(
            "Of {steps}, the positives were rewarded or led to a reward. Repeats of those are left out."
        );
    }
    let positives = if analysis.is_graph_sufficient {
        format!(
            "were optimal in a graph of {}",
            format_count(analysis.graph.states.len(), "state")
        )
    } else {
        "were demonstrated, and the negatives are the best-ranked other actions, which may be as good".into()
    };
    format!(
        "Of {steps}, the positives {positives}. A rule covers a step if it ranks its action first."
    )
}
