//! Notes for the summary that explain why a theory misclassifies examples.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::example_profiles::ExampleProfiles;
use super::parameters::PARAMETERS;
use crate::bias::{Bias, TypeRole};
use crate::diagnostics::{find_closest_match, format_truncated_list};
use crate::learn::search::LimitReached;
use crate::logic::Term;
use crate::model::BinaryConfusion;
use crate::store::Value;
use crate::task::{Example, Task};

pub fn describe_limit(limit: &LimitReached, bias: &Bias) -> String {
    match limit {
        LimitReached::MaxBody(max_body) => {
            format!(
                "A rule reached the limit of {max_body} body literals: try a higher --max-body."
            )
        }
        LimitReached::MaxVars(max_vars) => {
            format!("A rule reached the limit of {max_vars} variables: try a higher --max-vars.")
        }
        LimitReached::MaxClauses(max_clauses) => format!(
            "The theory reached the limit of {max_clauses} clauses: try a higher --max-clauses."
        ),
        LimitReached::WorkBudget => {
            "The search exhausted its work budget: try mode declarations or a lower --beam.".into()
        }
        LimitReached::PredicateFailed(mode_index, reason) => {
            let predicate = &bias.modes[*mode_index].predicate;
            format!("{predicate} was excluded from the search after it failed: {reason}.")
        }
    }
}

/// Names the restriction on recursive programs, if a missed positive has a compound argument.
pub fn suggest_list_settings(
    task: &Task,
    bias: &Bias,
    misclassified: &[&Example],
) -> Option<String> {
    let has_compound_argument = misclassified
        .iter()
        .filter(|example| example.positive)
        .flat_map(|example| &example.args)
        .any(|&arg| task.background.values.get_nesting_depth(arg) > 0);
    if !has_compound_argument {
        return None;
    }
    let note = if bias.recursive_modes.is_empty() {
        "Recursion is off, and a program over lists may need it: try --recursion on."
    } else {
        "A program over lists is found only if it has one base case and one recursive rule, \
         of three literals each and a guard."
    };
    Some(note.into())
}

/// Names the predicates whose numeric attributes were inferred to be identifiers, and so have no
/// thresholds.
pub fn suggest_quantities(task: &Task, bias: &Bias) -> Option<String> {
    if !bias.allows_comparisons || !task.declarations.body_modes.is_empty() {
        return None;
    }
    let modes = bias.modes.iter().filter(|mode| {
        mode.slots.iter().skip(1).any(|slot| {
            !slot.has_non_numeric_values
                && !slot.is_continuous
                && bias.get_role(slot.type_index) == TypeRole::Identifier
        })
    });
    let predicates = format_truncated_list(modes.map(|mode| &mode.predicate).dedup());
    (!predicates.is_empty()).then(|| {
        format!(
            "Numbers in {predicates} were inferred to be identifiers: --quantities gives them thresholds."
        )
    })
}

/// Returns one line for each of the first `misclassified` examples, those with a specific cause
/// first. `examples` are all those of the target. `is_search_complete` is false if a limit or a
/// timeout restricted the search.
pub fn explain_misclassified(
    task: &Task,
    bias: &Bias,
    examples: &[Example],
    misclassified: &[&Example],
    confusion: BinaryConfusion,
    is_search_complete: bool,
) -> Vec<String> {
    if misclassified.is_empty() {
        return Vec::new();
    }
    let are_false_positives_outliers = is_search_complete
        && confusion.false_positives * PARAMETERS.min_true_positives_per_outlier
            <= confusion.true_positives;
    let explainer = ErrorExplainer::new(task, bias, examples, are_false_positives_outliers);
    let explained = misclassified
        .iter()
        .sorted_by_cached_key(|example| {
            let has_unknown_constant = explainer.profiles.find_unknown_constant(example).is_some();
            let has_conflict = !explainer
                .find_equivalents(example, !example.positive)
                .is_empty();
            (!has_unknown_constant, !has_conflict, example.positive)
        })
        .take(PARAMETERS.max_explained_examples)
        .collect_vec();
    let mut lines: Vec<String> = explained
        .par_iter()
        .map(|example| explainer.explain_example(example))
        .collect();
    let omitted_count = misclassified.len() - explained.len();
    if omitted_count > 0 {
        lines.push(format!(
            "{omitted_count} more are misclassified: `ilp predict` gives the prediction for each."
        ));
    }
    lines
}

/// Examples with the same facts and the same label.
#[derive(PartialEq, Eq, Hash)]
struct EquivalenceKey {
    signature: u64,
    is_positive: bool,
}

struct ErrorExplainer<'a> {
    task: &'a Task,
    profiles: ExampleProfiles,
    equivalence_classes: FxHashMap<EquivalenceKey, Vec<&'a Example>>,
    /// Whether false positives are rare enough to be label noise.
    are_false_positives_outliers: bool,
}

impl<'a> ErrorExplainer<'a> {
    fn new(
        task: &'a Task,
        bias: &Bias,
        examples: &'a [Example],
        are_false_positives_outliers: bool,
    ) -> ErrorExplainer<'a> {
        let profiles = ExampleProfiles::new(task, bias, examples);
        let mut equivalence_classes = FxHashMap::<_, Vec<_>>::default();
        for example in examples {
            let key = EquivalenceKey {
                signature: profiles.compute_signature(example),
                is_positive: example.positive,
            };
            equivalence_classes.entry(key).or_default().push(example);
        }
        ErrorExplainer {
            task,
            profiles,
            equivalence_classes,
            are_false_positives_outliers,
        }
    }

    /// The examples with the given label that have the same facts as `example`.
    fn find_equivalents(&self, example: &Example, is_positive: bool) -> &[&'a Example] {
        let signature = self.profiles.compute_signature(example);
        let key = EquivalenceKey {
            signature,
            is_positive,
        };
        self.equivalence_classes
            .get(&key)
            .map_or(&[], Vec::as_slice)
    }

    fn is_outlier(&self, example: &Example) -> bool {
        !example.positive && self.are_false_positives_outliers
    }

    fn explain_example(&self, example: &Example) -> String {
        let error_kind = if example.positive {
            "Missed positive"
        } else {
            "False positive"
        };
        let atom = self.task.build_atom(example);
        format!("{error_kind} {atom}: {}.", self.describe_cause(example))
    }

    fn describe_cause(&self, example: &Example) -> String {
        let conflicting = self.find_equivalents(example, !example.positive);
        if conflicting.iter().any(|other| other.args == example.args) {
            "it is listed as both positive and negative".into()
        } else if !self.task.examples.contains(example) {
            "it was only assumed false, and may be a positive that is not listed".into()
        } else if let Some(constant) = self.profiles.find_unknown_constant(example) {
            self.describe_unknown_constant(constant)
        } else if !conflicting.is_empty() {
            self.describe_conflict(example, conflicting)
        } else if self.is_outlier(example) {
            "it is likely a wrong label, since the rules are otherwise accurate".into()
        } else if example.positive {
            "no rule that covers it was selected".into()
        } else {
            "no literal that excludes it was selected".into()
        }
    }

    /// `conflicting` have the same facts as `example`, and the opposite label.
    fn describe_conflict(&self, example: &Example, conflicting: &[&Example]) -> String {
        let label = if example.positive {
            "negative"
        } else {
            "positive"
        };
        let plural = if conflicting.len() == 1 { "" } else { "s" };
        let atoms =
            format_truncated_list(conflicting.iter().map(|other| self.task.build_atom(other)));
        let mut text = format!("it has the same facts as the {label}{plural} {atoms}");
        let agreeing_count = self.find_equivalents(example, example.positive).len();
        if self.is_outlier(example) || conflicting.len() > agreeing_count {
            text.push_str(", so it is likely a wrong label, or a fact is missing");
        }
        text
    }

    fn describe_unknown_constant(&self, constant: Value) -> String {
        let background = &self.task.background;
        let values = &background.values;
        let term = Term::from_value(constant, values);
        let known_names = background
            .constants()
            .unique()
            .filter_map(|value| values.as_name(value));
        match values
            .as_name(constant)
            .and_then(|name| find_closest_match(name, known_names))
        {
            Some(closest) => {
                let closest = Term::atom(closest.clone());
                format!("{term} occurs in no background fact ({closest} does)")
            }
            None => format!("{term} occurs in no background fact"),
        }
    }
}
