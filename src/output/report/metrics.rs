//! Renders the overall metrics and the confusion matrices.

use std::cmp::Reverse;

use itertools::Itertools;
use maud::{Html, html};

use super::context::ReportContext;
use super::text::{format_percentage, group_digits, render_name};
use crate::model::{BinaryConfusion, ConfusionMatrix, Evaluation, compute_ratio};
use crate::output::metrics::{
    count_examples, has_abstentions, list_binary_metrics, list_multiclass_metrics,
    list_predicted_classes,
};

/// With more classes than this, each row lists its most frequent errors instead of all its cells.
const MAX_MATRIX_CLASSES: usize = 16;
/// The number of errors in such a list.
const MAX_LISTED_ERRORS: usize = 3;
/// With more predicted classes than this, the column headings are vertical.
const MAX_HORIZONTAL_HEADINGS: usize = 6;

pub fn render_metrics(evaluation: &Evaluation) -> Html {
    let metrics = match &evaluation.matrix {
        Some(matrix) => list_multiclass_metrics(matrix, has_abstentions(matrix)),
        None => list_binary_metrics(&evaluation.total()),
    };
    html! {
        dl.metrics {
            @for metric in metrics {
                div { dt { (metric.name) } dd { (format_percentage(metric.value)) } }
            }
        }
    }
}

/// The accuracy of always predicting the majority class.
pub fn compute_majority_baseline(context: &ReportContext) -> Option<f64> {
    let majority_count = match &context.evaluation.matrix {
        Some(matrix) => (0..matrix.classes.len())
            .map(|index| matrix.to_binary_confusion(index).positive_count())
            .max()?,
        None => {
            let total = context.evaluation.total();
            total.positive_count().max(total.negative_count())
        }
    };
    compute_ratio(majority_count, context.example_count)
}

pub fn render_confusion_matrices(evaluation: &Evaluation) -> Html {
    html! {
        p.muted {
            "Each row is a true class, and each column a predicted class."
            @if evaluation.matrix.is_some() {
                " Precision, recall and F1 above are macro averages, in which a class that is never \
                predicted has a precision of 0."
            }
        }
        @if let Some(matrix) = &evaluation.matrix { (render_matrix(matrix)) }
        @for (target, confusion) in &evaluation.targets {
            @if count_examples(confusion) > 0 {
                @if evaluation.targets.len() > 1 { h3 { (render_name(&target.to_string())) } }
                (render_matrix(&convert_to_matrix(confusion)))
            }
        }
    }
}

fn convert_to_matrix(confusion: &BinaryConfusion) -> ConfusionMatrix {
    let mut matrix = ConfusionMatrix::new(vec!["true".into(), "false".into()]);
    matrix.add(0, Some(0), confusion.true_positives);
    matrix.add(0, Some(1), confusion.false_negatives);
    matrix.add(1, Some(0), confusion.false_positives);
    matrix.add(1, Some(1), confusion.true_negatives);
    matrix
}

fn render_matrix(matrix: &ConfusionMatrix) -> Html {
    let predicted_classes = list_predicted_classes(matrix);
    let has_all_cells = matrix.classes.len() <= MAX_MATRIX_CLASSES;
    let is_dense = has_all_cells && predicted_classes.len() > MAX_HORIZONTAL_HEADINGS;
    html! {
        div.scroll {
            table.matrix.dense[is_dense] {
                tr {
                    td {}
                    @if has_all_cells {
                        @for &predicted in &predicted_classes {
                            th scope="col" { (render_class(matrix, predicted)) }
                        }
                    } @else {
                        th scope="col" { "correct" }
                        th.text scope="col" { "most often misclassified as" }
                    }
                    @for heading in ["total", "precision", "recall"] {
                        th.muted scope="col" { (heading) }
                    }
                }
                @for class_index in 0..matrix.classes.len() {
                    @let confusion = matrix.to_binary_confusion(class_index);
                    tr {
                        th scope="row" { (render_class(matrix, Some(class_index))) }
                        @if has_all_cells {
                            @for &predicted in &predicted_classes {
                                (render_cell(matrix, class_index, predicted, confusion.positive_count()))
                            }
                        } @else {
                            td { (group_digits(confusion.true_positives)) }
                            td.text { (render_frequent_errors(matrix, class_index, &predicted_classes)) }
                        }
                        td { (group_digits(confusion.positive_count())) }
                        td { (format_percentage(confusion.precision())) }
                        td { (format_percentage(confusion.recall())) }
                    }
                }
            }
        }
    }
}

/// `None` is an abstention.
fn render_class(matrix: &ConfusionMatrix, class_index: Option<usize>) -> Html {
    match class_index {
        Some(index) => render_name(&matrix.classes[index]),
        None => html! { i { "no class" } },
    }
}

/// The cell's shade is its fraction of the `class_size` examples of the true class.
fn render_cell(
    matrix: &ConfusionMatrix,
    class_index: usize,
    predicted: Option<usize>,
    class_size: usize,
) -> Html {
    let count = matrix.get_count(class_index, predicted);
    let fraction = compute_ratio(count, class_size).unwrap_or(0.0);
    html! {
        td.cell.correct[predicted == Some(class_index)].zero[count == 0]
            style=(format!("--fraction:{fraction:.2}")) { (group_digits(count)) }
    }
}

fn render_frequent_errors(
    matrix: &ConfusionMatrix,
    class_index: usize,
    predicted_classes: &[Option<usize>],
) -> Html {
    let errors = predicted_classes
        .iter()
        .map(|&predicted| (predicted, matrix.get_count(class_index, predicted)))
        .filter(|&(predicted, count)| predicted != Some(class_index) && count > 0)
        .sorted_by_key(|&(_, count)| Reverse(count))
        .take(MAX_LISTED_ERRORS);
    html! {
        @for (predicted, count) in errors {
            (render_class(matrix, predicted)) " (" (group_digits(count)) ") "
        }
    }
}
