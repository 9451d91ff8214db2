//! The metrics that every output format reports, and the text tables of `eval` and `cv`.

use itertools::Itertools;

use crate::diagnostics::{escape_control_characters, format_count};
use crate::learn::CrossValidation;
use crate::logic::{DecisionMode, Theory};
use crate::model::{BinaryConfusion, ConfusionMatrix, Evaluation};

/// With more classes than this, the text table omits the confusion matrix, which would be too wide.
const MAX_MATRIX_CLASSES: usize = 30;

/// A metric between 0 and 1.
pub struct NamedMetric {
    /// With underscores for its spaces, this is also the JSON key.
    pub name: &'static str,
    /// `None` if the metric's denominator is 0.
    pub value: Option<f64>,
}

impl NamedMetric {
    fn new(name: &'static str, value: Option<f64>) -> NamedMetric {
        NamedMetric { name, value }
    }
}

pub fn list_binary_metrics(confusion: &BinaryConfusion) -> Vec<NamedMetric> {
    vec![
        NamedMetric::new("accuracy", confusion.accuracy()),
        NamedMetric::new("balanced accuracy", confusion.balanced_accuracy()),
        NamedMetric::new("precision", confusion.precision()),
        NamedMetric::new("recall", confusion.recall()),
        NamedMetric::new("f1", confusion.f1()),
    ]
}

/// Precision, recall and F1 are macro averages. With `include_abstention`, the list ends with the
/// fraction of rows that are classified and the accuracy on those rows.
pub fn list_multiclass_metrics(
    matrix: &ConfusionMatrix,
    include_abstention: bool,
) -> Vec<NamedMetric> {
    let macro_recall = compute_balanced_accuracy(matrix);
    let mut metrics = vec![
        NamedMetric::new("accuracy", matrix.accuracy()),
        NamedMetric::new("balanced accuracy", macro_recall),
        NamedMetric::new(
            "precision",
            matrix.compute_macro_average(BinaryConfusion::precision),
        ),
        NamedMetric::new("recall", macro_recall),
        NamedMetric::new("f1", matrix.compute_macro_average(BinaryConfusion::f1)),
    ];
    if include_abstention {
        metrics.push(NamedMetric::new("coverage", matrix.coverage()));
        metrics.push(NamedMetric::new(
            "covered accuracy",
            matrix.covered_accuracy(),
        ));
    }
    metrics
}

pub fn compute_balanced_accuracy(matrix: &ConfusionMatrix) -> Option<f64> {
    matrix.compute_macro_average(BinaryConfusion::recall)
}

pub fn has_abstentions(matrix: &ConfusionMatrix) -> bool {
    matrix.classified_count() < matrix.row_count()
}

/// The columns of the confusion matrix: each class index, then `None` if the theory ever abstains.
pub fn list_predicted_classes(matrix: &ConfusionMatrix) -> Vec<Option<usize>> {
    let mut columns = (0..matrix.classes.len()).map(Some).collect_vec();
    if has_abstentions(matrix) {
        columns.push(None);
    }
    columns
}

pub fn count_examples(confusion: &BinaryConfusion) -> usize {
    confusion.positive_count() + confusion.negative_count()
}

/// Rounds to three decimals, but never up to 1.000, so that 1.000 always means no errors.
pub fn format_metric(value: Option<f64>) -> String {
    match value {
        None => "-".into(),
        Some(value) if value < 1.0 => format!("{:.3}", value.min(0.999)),
        Some(value) => format!("{value:.3}"),
    }
}

/// The output of `eval`: the metrics of each target, then the coverage of each clause.
pub fn format_evaluation(theory: &Theory, evaluation: &Evaluation) -> String {
    let mut sections = Vec::new();
    for (target, confusion) in &evaluation.targets {
        if count_examples(confusion) > 0 {
            sections.push(format_binary_section(&target.to_string(), confusion));
        }
    }
    if let Some(matrix) = &evaluation.matrix
        && let Some(classification) = &theory.classification
    {
        sections.push(format_multiclass_section(
            &classification.target.to_string(),
            matrix,
        ));
    }
    if sections.len() > 1 {
        sections.push(format_binary_section("all targets", &evaluation.total()));
    }
    sections.push(format_clause_coverage(theory, evaluation));
    sections.join("\n")
}

/// The output of `cv`: one line per fold, then the metrics of all held-out predictions together.
pub fn format_cross_validation(result: &CrossValidation) -> String {
    let mut text = String::from("fold  accuracy  balanced  literals\n");
    for (fold, fold_number) in result.folds.iter().zip(1..) {
        let (accuracy, balanced_accuracy) = match &fold.matrix {
            Some(matrix) => (matrix.accuracy(), compute_balanced_accuracy(matrix)),
            None => (
                fold.confusion.accuracy(),
                fold.confusion.balanced_accuracy(),
            ),
        };
        text += &format!(
            "{fold_number:>4} {:>9} {:>9} {:>9}\n",
            format_metric(accuracy),
            format_metric(balanced_accuracy),
            fold.literal_count
        );
    }
    let title = "all folds, held out";
    let pooled_section = match result.matrix() {
        Some(matrix) => format_multiclass_section(title, &matrix),
        None => format_binary_section(title, &result.total()),
    };
    format!("{}\n\n{text}\n{pooled_section}", result.strategy)
}

fn format_clause_coverage(theory: &Theory, evaluation: &Evaluation) -> String {
    let header = match (&evaluation.matrix, theory.decision_mode) {
        (Some(_), DecisionMode::Sum) => " in class    others",
        (Some(_), _) => "  correct incorrect",
        (None, _) => "positives negatives",
    };
    let mut text = format!("{header}  rule\n");
    for (clause, coverage) in theory.clauses.iter().zip(&evaluation.clauses) {
        text += &match coverage {
            Some(coverage) => format!(
                "{:>9} {:>9}  {clause}\n",
                coverage.positives, coverage.negatives
            ),
            None => format!("{:>9} {:>9}  {clause}\n", "-", "-"),
        };
    }
    text
}

fn format_metric_lines(metrics: &[NamedMetric]) -> String {
    metrics
        .iter()
        .map(|metric| format!("  {:<18} {}\n", metric.name, format_metric(metric.value)))
        .collect()
}

fn format_binary_section(title: &str, confusion: &BinaryConfusion) -> String {
    let lines = [
        format!(
            "{title}: {}",
            format_count(count_examples(confusion), "example")
        ),
        format_metric_lines(&list_binary_metrics(confusion)),
        "             predicted true predicted false".into(),
        format!(
            "  positive   {:>14} {:>15}",
            confusion.true_positives, confusion.false_negatives
        ),
        format!(
            "  negative   {:>14} {:>15}",
            confusion.false_positives, confusion.true_negatives
        ),
    ];
    lines.join("\n") + "\n"
}

fn format_multiclass_section(title: &str, matrix: &ConfusionMatrix) -> String {
    let predicted_classes = if matrix.classes.len() <= MAX_MATRIX_CLASSES {
        list_predicted_classes(matrix)
    } else {
        Vec::new()
    };
    let mut header = ["class", "rows", "precision", "recall"]
        .map(String::from)
        .to_vec();
    header.extend(predicted_classes.iter().map(|&predicted| match predicted {
        Some(class_index) => format!(
            "as {}",
            escape_control_characters(&matrix.classes[class_index])
        ),
        None => "as (none)".into(),
    }));
    let mut rows = vec![header];
    for (class_index, class) in matrix.classes.iter().enumerate() {
        let confusion = matrix.to_binary_confusion(class_index);
        let mut cells = vec![
            escape_control_characters(class),
            confusion.positive_count().to_string(),
            format_metric(confusion.precision()),
            format_metric(confusion.recall()),
        ];
        for &predicted in &predicted_classes {
            cells.push(matrix.get_count(class_index, predicted).to_string());
        }
        rows.push(cells);
    }
    format!(
        "{}: {}\n{}\n{}",
        escape_control_characters(title),
        format_count(matrix.row_count(), "row"),
        format_metric_lines(&list_multiclass_metrics(matrix, has_abstentions(matrix))),
        format_grid(&rows)
    )
}

/// Left-aligns the first column of `rows` and right-aligns the others. All rows have equal length.
fn format_grid(rows: &[Vec<String>]) -> String {
    let widths = (0..rows[0].len())
        .map(|column| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
        })
        .collect_vec();
    let mut text = String::new();
    for row in rows {
        text += &format!("  {:width$}", row[0], width = widths[0]);
        for (cell, width) in row.iter().zip(&widths).skip(1) {
            text += &format!("  {cell:>width$}");
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metric_below_one_is_not_rounded_to_one() {
        assert_eq!(format_metric(Some(0.9999)), "0.999");
        assert_eq!(format_metric(Some(1.0)), "1.000");
        assert_eq!(format_metric(Some(2.0 / 3.0)), "0.667");
        assert_eq!(format_metric(None), "-");
    }

    #[test]
    fn abstention_adds_two_metrics_and_a_column() {
        let mut matrix = ConfusionMatrix::new(vec!["a".into(), "b".into()]);
        matrix.add(0, Some(0), 3);
        matrix.add(0, None, 1);
        matrix.add(1, Some(0), 1);
        matrix.add(1, Some(1), 1);
        // Precisions 3/4 and 1/1, recalls 3/4 and 1/2, F1 scores 6/8 and 2/3.
        let expected = "t: 6 rows
  accuracy           0.667
  balanced accuracy  0.625
  precision          0.875
  recall             0.625
  f1                 0.708
  coverage           0.833
  covered accuracy   0.800

  class  rows  precision  recall  as a  as b  as (none)
  a         4      0.750   0.750     3     0          1
  b         2      1.000   0.500     1     1          0
";
        assert_eq!(format_multiclass_section("t", &matrix), expected);
    }
}
