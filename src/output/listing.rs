//! The output of `learn`: the theory file, with its training metrics in comments.

use std::fmt::{self, Display, Formatter};

use super::metrics::{compute_balanced_accuracy, format_metric, has_abstentions};
use crate::diagnostics::{escape_control_characters, format_count};
use crate::learn::LearningResult;
use crate::logic::CoverageCounts;
use crate::logic::{Classification, Clause, DecisionMode, Predicate, Theory};
use crate::model::{BinaryConfusion, ConfusionMatrix};

impl Display for LearningResult {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", self.theory.format_header())?;
        for (index, clause) in self.theory.clauses.iter().enumerate() {
            // There is no coverage if the evaluation was cancelled.
            if let Some(&Some(coverage)) = self.evaluation.clauses.get(index) {
                writeln!(f, "% {}", format_coverage(&self.theory, clause, coverage))?;
            }
            writeln!(f, "{clause:#}\n")?;
        }
        for line in format_summary(self) {
            writeln!(f, "% {line}")?;
        }
        Ok(())
    }
}

fn format_coverage(theory: &Theory, clause: &Clause, coverage: CoverageCounts) -> String {
    let CoverageCounts {
        positives,
        negatives,
    } = coverage;
    let is_exception = !theory.is_target_clause(clause);
    if theory.classification.is_none() {
        let verb = if is_exception { "applies to" } else { "covers" };
        return format!(
            "{verb} {}, {}",
            format_count(positives, "positive"),
            format_count(negatives, "negative")
        );
    }
    let rows = format_count(positives + negatives, "row");
    if is_exception {
        format!("excludes {rows}, {positives} correctly")
    } else if theory.decision_mode == DecisionMode::Sum {
        format!("fires on {rows}, {positives} of this class")
    } else {
        format!("classifies {rows}, {positives} correctly")
    }
}

/// The lines of the summary: each target's training metrics and the learner's notes, then the
/// theory's size. No line contains a line break, which would end its comment in the theory file.
pub fn format_summary(result: &LearningResult) -> Vec<String> {
    let theory = &result.theory;
    let mut lines = Vec::new();
    if let Some(classification) = &theory.classification
        && let Some(matrix) = &result.evaluation.matrix
    {
        lines.extend(summarize_classifier(theory, classification, matrix));
    }
    if result.evaluation.targets.is_empty() {
        for note in result.notes.iter().flatten() {
            lines.push(format!("  {}", escape_control_characters(note)));
        }
    }
    for ((target, confusion), notes) in result.evaluation.targets.iter().zip(&result.notes) {
        lines.push(summarize_target(theory, target, confusion));
        for note in notes {
            lines.push(format!("  {}", escape_control_characters(note)));
        }
    }
    lines.push(theory.format_size());
    lines
}

fn summarize_classifier(
    theory: &Theory,
    classification: &Classification,
    matrix: &ConfusionMatrix,
) -> Vec<String> {
    let mut lines = vec![format!(
        "{}: {}, correct on {} of {} (training accuracy {}, balanced {}).",
        classification.target,
        format_count(theory.compute_decision_order().len(), "rule"),
        matrix.correct_count(),
        format_count(matrix.row_count(), "row"),
        format_metric(matrix.accuracy()),
        format_metric(compute_balanced_accuracy(matrix)),
    )];
    if has_abstentions(matrix) {
        lines.push(format!(
            "  It classifies {} (coverage {}), with accuracy {} on those.",
            format_count(matrix.classified_count(), "row"),
            format_metric(matrix.coverage()),
            format_metric(matrix.covered_accuracy()),
        ));
    }
    lines
}

fn summarize_target(theory: &Theory, target: &Predicate, confusion: &BinaryConfusion) -> String {
    let rule_count = theory
        .clauses
        .iter()
        .filter(|clause| clause.predicate() == *target)
        .count();
    format!(
        "{target}: {} covering {} of {} and {} of {} (training accuracy {}).",
        format_count(rule_count, "rule"),
        confusion.true_positives,
        format_count(confusion.positive_count(), "positive"),
        confusion.false_positives,
        format_count(confusion.negative_count(), "negative"),
        format_metric(confusion.accuracy()),
    )
}
