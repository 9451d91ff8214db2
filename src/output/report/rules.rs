//! Renders each rule as a sentence and a clause, with its coverage, precision and exceptions.

use itertools::Itertools;
use maud::{Html, html};

use super::context::{ExampleKind, ReportContext};
use super::outline::OutlineEntry;
use super::samples::render_samples;
use super::sentences::render_sentence;
use super::text::{format_percentage, group_digits, render_name, truncate_text};
use crate::logic::CoverageCounts;
use crate::logic::{DecisionMode, DefaultClass};
use crate::model::compute_ratio;

/// A longer line of a clause's text is truncated.
const MAX_LINE_LENGTH: usize = 10_000;

/// The coverage of a clause or of the default, with what is needed to interpret it.
struct RuleOutcome {
    /// `None` for the examples that no rule covers.
    clause_index: Option<usize>,
    coverage: CoverageCounts,
    /// Whether `coverage.positives` counts the correct predictions, and `negatives` the errors.
    are_positives_correct: bool,
    is_exception: bool,
}

pub fn render_rules(context: &ReportContext) -> Html {
    let outline = &context.outline;
    html! {
        p.muted { (describe_decision_mode(context)) (render_cutoff_note(context)) }
        @for entry in &outline.rules { (render_top_level_rule(context, entry)) }
        @if context.theory.decision_mode != DecisionMode::Sum { (render_default(context)) }
        @if !outline.helpers.is_empty() { h3 { "Helpers" } }
        @for entry in &outline.helpers { (render_top_level_rule(context, entry)) }
    }
}

fn describe_decision_mode(context: &ReportContext) -> &'static str {
    match (context.theory.decision_mode, context.example_kind) {
        (DecisionMode::Sum, ExampleKind::Row) => {
            "Every rule that matches a row adds its weight to a class, and the class with the largest \
             sum is predicted. A rule's metrics compare the sign of its weight with the label; other \
             rules may outweigh it."
        }
        (DecisionMode::Sum, _) => {
            "Every rule that matches adds its weight, and the prediction is true if the sum is above 0."
        }
        (_, ExampleKind::Row) => {
            "The rules are tried in order, and the first that matches a row gives its class. A rule's \
             metrics count only the rows that it classifies."
        }
        (DecisionMode::MostConfident, _) => {
            "The prediction is true if any rule matches. Actions are ranked by the most confident \
             rule that matches them."
        }
        _ => "The prediction is true if any rule matches.",
    }
}

fn render_cutoff_note(context: &ReportContext) -> Html {
    html! {
        @if let Some(classification) = &context.theory.classification {
            @let timestamps = &classification.timestamp_columns;
            @if let Some(cutoff) = timestamps.iter().find(|name| name.table == classification.target.table) {
                " Related rows are excluded if their timestamp is after the row's "
                i { (render_name(&cutoff.column)) } "."
            } @else if let Some(cutoff) = timestamps.first() {
                " Related rows are excluded if their timestamp is after the "
                i { (render_name(&cutoff.column)) } " of the row's " (render_name(&cutoff.table)) "."
            }
            @if let Some(delay) = classification.label_delay {
                " Other rows of its table are excluded until the label delay of " (delay) " has passed."
            }
        }
    }
}

fn render_top_level_rule(context: &ReportContext, entry: &OutlineEntry) -> Html {
    // A negative weight is correct on the negatives.
    let are_positives_correct = context.theory.clauses[entry.clause_index].weight() >= 0.0;
    render_rule(context, entry, 0, are_positives_correct)
}

/// `depth` is 0 for a rule, 1 for its exception, and so on.
fn render_rule(
    context: &ReportContext,
    entry: &OutlineEntry,
    depth: usize,
    are_positives_correct: bool,
) -> Html {
    let clause_index = entry.clause_index;
    let clause = &context.theory.clauses[clause_index];
    let number = context.outline.format_number(clause_index);
    let clause_text = format!("{clause:#}")
        .lines()
        .map(|line| truncate_text(line, MAX_LINE_LENGTH))
        .join("\n");
    let is_intercept = context.theory.decision_mode == DecisionMode::Sum && clause.body.is_empty();
    let outcome = context.evaluation.clauses[clause_index].map(|coverage| RuleOutcome {
        clause_index: Some(clause_index),
        coverage,
        are_positives_correct,
        is_exception: depth > 0,
    });
    // Rows are counted as correct or incorrect. Atoms are counted by label, so that each level of
    // exceptions inverts which label is correct.
    let are_exception_positives_correct = if context.example_kind == ExampleKind::Row {
        are_positives_correct
    } else {
        !are_positives_correct
    };
    html! {
        article.rule.exception[depth > 0] #{ "rule-" (number) } {
            p.sentence { span.number { (number) } " " (render_sentence(context, clause, depth)) }
            pre { code { (clause_text) } }
            @if let Some(outcome) = outcome {
                @if !is_intercept { (render_outcome(context, &outcome)) }
            }
            @for exception in &entry.exceptions {
                (render_rule(context, exception, depth + 1, are_exception_positives_correct))
            }
        }
    }
}

fn render_default(context: &ReportContext) -> Html {
    let prediction = match &context.theory.classification {
        None => html! { "the prediction is false" },
        Some(classification) => match &classification.default {
            Some(DefaultClass { class, .. }) => html! {
                "the row's " i { (render_name(&classification.target.column)) }
                " is " b { (render_name(class)) }
            },
            None => html! { "the row is unclassified, which counts as an error" },
        },
    };
    let outcome = RuleOutcome {
        clause_index: None,
        coverage: context.evaluation.uncovered,
        are_positives_correct: context.example_kind == ExampleKind::Row,
        is_exception: false,
    };
    html! {
        article.rule #otherwise {
            p.sentence { "If no rule matches, " (prediction) "." }
            (render_outcome(context, &outcome))
        }
    }
}

fn render_outcome(context: &ReportContext, outcome: &RuleOutcome) -> Html {
    let CoverageCounts {
        positives,
        negatives,
    } = outcome.coverage;
    let covered_count = positives + negatives;
    let correct_count = if outcome.are_positives_correct {
        positives
    } else {
        negatives
    };
    let error_count = covered_count - correct_count;
    let coverage = compute_ratio(covered_count, context.example_count);
    let precision = compute_ratio(correct_count, covered_count);
    let are_errors_positive = !outcome.are_positives_correct;
    let samples = context
        .evaluation
        .samples
        .get(outcome.clause_index, are_errors_positive);
    html! {
        div.rule-metrics {
            span.muted { "coverage" } (render_bar("coverage", coverage))
            span {
                b { (format_percentage(coverage)) }
                (if outcome.is_exception { " excludes " } else { " covers " })
                (context.format_example_count(covered_count))
            }
            @if covered_count > 0 {
                span.muted { "precision" } (render_bar("precision", precision))
                span {
                    b { (format_percentage(precision)) } " " (group_digits(correct_count))
                    " correct, " (group_digits(error_count)) " incorrect"
                }
            }
        }
        @if !samples.is_empty() {
            details {
                summary {
                    "The "
                    @if samples.len() < error_count { "first " (samples.len()) " of the " }
                    (context.format_example_count(error_count))
                    @if context.theory.decision_mode == DecisionMode::Sum {
                        " for which its weight has the incorrect sign"
                    } @else {
                        " that it misclassifies"
                    }
                }
                div.scroll {
                    (render_samples(context, outcome.clause_index, samples, are_errors_positive))
                }
            }
        }
    }
}

fn render_bar(css_class: &str, fraction: Option<f64>) -> Html {
    let width = 100.0 * fraction.unwrap_or(0.0);
    html! {
        span class={ "bar " (css_class) } role="img" aria-label=(format_percentage(fraction)) {
            @if width > 0.0 { span style=(format!("width:{width:.1}%")) {} }
        }
    }
}
