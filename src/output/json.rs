//! Theories, metrics and action rankings as JSON. The keys and their order are a stable interface.

use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use super::metrics::{
    NamedMetric, count_examples, list_binary_metrics, list_multiclass_metrics,
    list_predicted_classes,
};
use crate::learn::CrossValidation;
use crate::logic::{Classification, Clause, Taxonomy, Theory};
use crate::model::{BinaryConfusion, ConfusionMatrix, Evaluation, RankedAction, ScoreSource};
use crate::syntax::GoalDisplay;

type JsonObject = Map<String, Json>;

pub fn theory_to_json(theory: &Theory) -> Json {
    json!({
        "format": theory.format_version(),
        "targets": theory.targets.iter().map(ToString::to_string).collect_vec(),
        "decide": theory.decision_mode.name(),
        "taxonomy": theory.taxonomy.as_ref().map(taxonomy_to_json),
        "table": theory.classification.as_ref().map(classification_to_json),
        "clauses": theory.clauses.iter().map(clause_to_json).collect_vec(),
    })
}

fn taxonomy_to_json(taxonomy: &Taxonomy) -> Json {
    match taxonomy {
        Taxonomy::WordNet => json!("wordnet"),
        Taxonomy::File(path) => json!({ "file": path.to_string_lossy() }),
    }
}

fn classification_to_json(classification: &Classification) -> Json {
    let mut object = json!({
        "name": classification.target.table.as_str(),
        "target": classification.target.column.as_str(),
        "classes": classification.classes.iter().map(|class| class.as_str()).collect_vec(),
        "default": classification.default.as_ref().map(|default| default.class.as_str()),
        "as_of": classification.timestamp_columns.iter().map(ToString::to_string).collect_vec(),
    });
    if !classification.timestamp_links.is_empty() {
        let links = classification.timestamp_links.iter().map(|link| {
            json!({
                "child": link.child_columns.iter().map(ToString::to_string).collect_vec(),
                "parent": link.parent_columns.iter().map(ToString::to_string).collect_vec(),
            })
        });
        object["dated_by"] = links.collect();
    }
    if !classification.event_tables.is_empty() {
        let names = classification.event_tables.iter();
        object["events"] = names.map(|name| name.as_str()).collect();
    }
    if let Some(delay) = classification.label_delay {
        object["label_delay"] = json!(delay);
    }
    object
}

fn clause_to_json(clause: &Clause) -> Json {
    json!({
        "text": clause.to_string(),
        "head": GoalDisplay(&clause.head).to_string(),
        "body": clause.body.iter().map(|literal| GoalDisplay(literal).to_string()).collect_vec(),
        "confidence": clause.confidence,
    })
}

/// The output of `eval --json`.
pub fn evaluation_to_json(theory: &Theory, evaluation: &Evaluation) -> Json {
    let targets = evaluation.targets.iter().map(|(target, confusion)| {
        let mut object = build_binary_object(confusion);
        object.insert("target".into(), json!(target.to_string()));
        object
    });
    let rules = theory
        .clauses
        .iter()
        .zip(&evaluation.clauses)
        .map(|(clause, coverage)| {
            json!({
                "text": clause.to_string(),
                "positives": coverage.map(|coverage| coverage.positives),
                "negatives": coverage.map(|coverage| coverage.negatives),
            })
        });
    let mut object = build_result_object(evaluation.matrix.as_ref(), &evaluation.total());
    object.insert("targets".into(), targets.collect());
    object.insert("rules".into(), rules.collect());
    object.into()
}

/// The output of `cv --json`.
pub fn cross_validation_to_json(result: &CrossValidation) -> Json {
    let folds = result.folds.iter().map(|fold| {
        let mut object = build_result_object(fold.matrix.as_ref(), &fold.confusion);
        object.insert("size".into(), json!(fold.literal_count));
        object
    });
    let mut object = build_result_object(result.matrix().as_ref(), &result.total());
    object.insert("fold_by".into(), json!(result.strategy.name()));
    object.insert("folds".into(), folds.collect());
    object.into()
}

/// Uses `matrix`, which only a theory for tables has, and otherwise `confusion`.
fn build_result_object(
    matrix: Option<&ConfusionMatrix>,
    confusion: &BinaryConfusion,
) -> JsonObject {
    match matrix {
        Some(matrix) => build_multiclass_object(matrix),
        None => build_binary_object(confusion),
    }
}

fn build_metric_object(metrics: &[NamedMetric]) -> JsonObject {
    metrics
        .iter()
        .map(|metric| (metric.name.replace(' ', "_"), json!(metric.value)))
        .collect()
}

fn build_binary_object(confusion: &BinaryConfusion) -> JsonObject {
    let mut object = build_metric_object(&list_binary_metrics(confusion));
    object.insert("examples".into(), json!(count_examples(confusion)));
    object.insert("confusion".into(), json!(confusion));
    object
}

/// `confusion` is keyed by true class, then by predicted class. The empty key counts abstentions.
fn build_multiclass_object(matrix: &ConfusionMatrix) -> JsonObject {
    let predicted_classes = list_predicted_classes(matrix);
    let mut counts_by_class = JsonObject::new();
    let mut class_metrics = Vec::new();
    for (class_index, class) in matrix.classes.iter().enumerate() {
        let mut counts = JsonObject::new();
        for &predicted in &predicted_classes {
            let key = predicted.map_or("", |index| matrix.classes[index].as_str());
            counts.insert(key.into(), json!(matrix.get_count(class_index, predicted)));
        }
        counts_by_class.insert(class.to_string(), counts.into());
        let confusion = matrix.to_binary_confusion(class_index);
        class_metrics.push(json!({
            "class": class.as_str(),
            "examples": confusion.positive_count(),
            "precision": confusion.precision(),
            "recall": confusion.recall(),
            "f1": confusion.f1(),
        }));
    }
    let mut object = build_metric_object(&list_multiclass_metrics(matrix, true));
    object.insert("examples".into(), json!(matrix.row_count()));
    object.insert("confusion".into(), counts_by_class.into());
    object.insert("classes".into(), class_metrics.into());
    object
}

/// The response of `act`. `admissible` holds the actions as the request gave them, to be echoed
/// back.
pub fn ranking_to_json(theory: &Theory, admissible: &[Json], ranking: &[RankedAction]) -> Json {
    let entries = ranking.iter().map(|ranked| {
        let (basis, rule) = match ranked.source {
            ScoreSource::Rule(clause_index) => ("rule", theory.clauses[clause_index].to_string()),
            ScoreSource::BackOff(clause_index) => (
                "back-off",
                format!("back-off to {}", theory.clauses[clause_index]),
            ),
            ScoreSource::Advice => ("advice", String::new()),
            ScoreSource::Default => ("none", String::new()),
        };
        json!({
            "action": admissible[ranked.action_index],
            "confidence": ranked.confidence,
            "rule": rule,
            "basis": basis,
        })
    });
    json!({ "ranking": entries.collect_vec() })
}
