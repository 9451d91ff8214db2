//! The sentences of a target's summary: why the search ended, and why examples are misclassified.

use itertools::Itertools;

use super::target::TargetResult;
use crate::control::Watch;
use crate::diagnostics::StopReason;
use crate::learn::applicability::LearnerKind;
use crate::learn::clausal::{
    describe_limit, explain_misclassified, suggest_list_settings, suggest_quantities,
};
use crate::learn::result::{CheckedTheory, describe_cancellation};
use crate::learn::search::LimitReached;
use crate::model::BinaryConfusion;
use crate::task::Task;

pub fn summarize_target(
    task: &Task,
    result: &TargetResult,
    checked: &CheckedTheory,
    stop: Option<StopReason>,
    watch: &Watch,
) -> Vec<String> {
    let bias = &result.bias;
    let evaluation = &checked.evaluation;
    let (_, confusion) = *evaluation
        .targets
        .iter()
        .find(|(target, _)| *target == bias.target)
        .expect("every target is evaluated");
    let misclassified = evaluation
        .misclassified
        .iter()
        .filter(|example| example.predicate == bias.target)
        .collect_vec();

    let mut notes = result.notes.clone();
    notes.push(match stop {
        Some(reason) => describe_cancellation(reason),
        None if !checked.notes.is_empty() => {
            "Stopped: the constraints allow no further rule.".into()
        }
        None => format!(
            "Stopped: {}.",
            describe_termination(result, confusion, misclassified.is_empty())
        ),
    });
    let limits = result.limits_reached.iter().filter(|limit| match limit {
        LimitReached::PredicateFailed(..) => true,
        _ if misclassified.is_empty() => false,
        // Some branch of the search nearly always reaches the default length, which then explains nothing.
        LimitReached::MaxBody(max_body) => {
            task.settings.max_body.is_some()
                || checked
                    .theory
                    .clauses
                    .iter()
                    .any(|clause| clause.body.len() >= *max_body)
        }
        _ => true,
    });
    let limits = limits
        .map(|limit| describe_limit(limit, bias))
        .collect_vec();
    let is_search_complete = limits.is_empty() && stop.is_none() && checked.notes.is_empty();
    notes.extend(limits);
    // The diagnosis reads all facts again for each target.
    if watch.check_cancelled().is_err() {
        return notes;
    }
    notes.extend(suggest_list_settings(task, bias, &misclassified));
    if !misclassified.is_empty() {
        notes.extend(suggest_quantities(task, bias));
    }
    notes.extend(explain_misclassified(
        task,
        bias,
        &result.examples,
        &misclassified,
        confusion,
        is_search_complete,
    ));
    notes
}

fn describe_termination(
    result: &TargetResult,
    confusion: BinaryConfusion,
    is_exact: bool,
) -> &'static str {
    if confusion.positive_count() == 0 {
        "there is no positive example to cover"
    } else if is_exact {
        "every example is classified correctly"
    } else if result.rules.is_empty()
        && result
            .bias
            .modes
            .iter()
            .all(|mode| mode.predicate == result.bias.target)
    {
        "the background has no predicate that a rule could use; for names, try --generalize gain"
    } else if result.learner != LearnerKind::FoilOnFacts {
        "no further rule or literal that was found meets the method's criterion"
    } else if result.rules.is_empty() {
        "no rule that was found is shorter than the list of the examples it explains"
    } else {
        "no further rule or literal that was found shortens the description"
    }
}
