//! What learning returns, and the last step of every learner: checking the theory against the constraints.

use itertools::Itertools;

use crate::bias::{RuleConstraints, remove_violations};
use crate::diagnostics::{Diagnostic, Error, Result, StopReason, format_count};
use crate::logic::Theory;
use crate::model::Evaluation;
use crate::settings::{Settings, format_flag};

pub const UNEVALUATED_NOTE: &str = "The evaluation was cancelled too, so there are no metrics and no final check of the constraints.";

/// A theory, and its metrics on the examples that it was learned from. It prints as `ilp learn` does.
pub struct LearningResult {
    /// The model.
    pub theory: Theory,
    /// Computed by running the theory's printed text. Empty if that was cancelled too.
    pub evaluation: Evaluation,
    /// For each target, sentences on what was assumed, why the search ended and what is still misclassified.
    pub(crate) notes: Vec<Vec<String>>,
    /// Set if the search was cancelled. The theory is then the best found so far.
    pub stop: Option<StopReason>,
    /// The warnings and notes of learning.
    pub warnings: Vec<Diagnostic>,
}

/// A theory that satisfies the constraints.
pub struct CheckedTheory {
    pub theory: Theory,
    pub evaluation: Evaluation,
    /// A sentence for each setting for which rules were removed.
    pub notes: Vec<String>,
}

/// Like [`enforce_constraints`], but if the evaluation is cancelled, returns `theory` as it is, with an empty evaluation.
pub fn check_unless_cancelled(
    theory: Theory,
    settings: &Settings,
    evaluate: impl FnMut(&mut Theory) -> Result<Evaluation>,
) -> Result<CheckedTheory> {
    match enforce_constraints(theory.clone(), settings, evaluate) {
        Err(Error::Cancelled(_)) => Ok(CheckedTheory {
            theory,
            evaluation: Evaluation::default(),
            notes: vec![UNEVALUATED_NOTE.into()],
        }),
        result => result,
    }
}

/// Evaluates the theory and removes the rules that violate a constraint, until none does.
///
/// `evaluate` may set confidences in the copy that it is given, and must keep the order of the clauses.
pub fn enforce_constraints(
    mut theory: Theory,
    settings: &Settings,
    mut evaluate: impl FnMut(&mut Theory) -> Result<Evaluation>,
) -> Result<CheckedTheory> {
    let mut constraints = RuleConstraints::new(settings);
    if settings.generalize.is_some() {
        // Popper's bias turns constants off, and `--generalize` overrides that for the taxonomy's words.
        constraints.constants = None;
    }
    let mut violated_settings = Vec::new();
    loop {
        let mut evaluated = theory.clone();
        let evaluation = evaluate(&mut evaluated)?;
        let counts = evaluation
            .clauses
            .iter()
            .map(|coverage| coverage.unwrap_or_default())
            .collect_vec();
        let violations = constraints.find_violations(&evaluated, &counts);
        if violations.is_empty() {
            return Ok(CheckedTheory {
                theory: evaluated,
                evaluation,
                notes: describe_removals(violated_settings),
            });
        }
        violated_settings.extend(violations.iter().map(|violation| violation.setting));
        remove_violations(&mut theory, &violations);
    }
}

fn describe_removals(violated_settings: Vec<&str>) -> Vec<String> {
    let counts = violated_settings.into_iter().sorted().dedup_with_count();
    counts
        .map(|(count, setting)| {
            format!(
                "Removed {} to satisfy {}.",
                format_count(count, "rule"),
                format_flag(setting)
            )
        })
        .collect()
}

/// The summary's sentence for a search that was cancelled.
pub fn describe_cancellation(reason: StopReason) -> String {
    format!("Stopped: {reason}; this is the best theory so far.")
}
