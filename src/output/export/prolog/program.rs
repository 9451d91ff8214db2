//! Assembles the Prolog file: the directives, the rules and the facts.

use itertools::Itertools;

use super::goals::{SUM_DEFINITION, SUM_PREDICATE, translate_clause};
use super::names::PrologNames;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::lexicon::is_lexical;
use crate::logic::{Clause, DecisionMode, Predicate, Term};
use crate::model::Model;
use crate::output::export::lowering::{collect_facts, lower_weights};
use crate::output::export::tables::FlattenedClassifier;
use crate::store::Number;

/// Exports a theory over facts, to be loaded after its background. The export includes the
/// taxonomy's facts about the constants of the model's input.
pub fn export_model(model: &Model, warnings: &mut Vec<Diagnostic>) -> Result<String> {
    let names = PrologNames::for_theory(model)?;
    warnings.extend(names.list_warnings());
    let program = format_program(model, &names)?;
    Ok(format!(
        "% Load this file after the background, and query ground atoms only.\n{program}"
    ))
}

/// Exports a theory for tables as a self-contained file. It includes the background's rules, since
/// Prolog cannot read their prop-path literals.
pub fn export_classifier(
    flattened: FlattenedClassifier,
    warnings: &mut Vec<Diagnostic>,
    watch: &Watch,
) -> Result<String> {
    let FlattenedClassifier { theory, task } = flattened;
    let model = Model::new(theory, &task, watch)?;
    let names = PrologNames::for_whole_program(&model);
    warnings.extend(names.list_warnings());
    let mut text = format!(
        "% {} gives each row's class. The tables follow as facts.\n{}\n",
        names.rename_predicate(&model.theory.targets[0]),
        format_program(&model, &names)?
    );
    let relations = task
        .background
        .facts
        .iter()
        .filter(|(_, facts)| !facts.is_empty());
    for predicate in relations.map(|(predicate, _)| predicate).sorted() {
        for fact in collect_facts(model.engine(), predicate)? {
            text += &format!("{}.\n", names.rename_atom(fact));
        }
    }
    Ok(text)
}

fn format_program(model: &Model, names: &PrologNames) -> Result<String> {
    let theory = &model.theory;
    let clauses = lower_weights(theory, |confidence| Ok(Number::Float(confidence)))?;
    let defined = clauses.iter().map(Clause::predicate).unique().collect_vec();
    let called = clauses
        .iter()
        .flat_map(Clause::calls)
        .filter_map(Term::predicate);
    let referenced = called.chain(theory.targets.clone()).sorted().dedup();
    let (lexical, mut external): (Vec<_>, Vec<_>) =
        referenced.partition(|predicate| theory.taxonomy.is_some() && is_lexical(predicate));
    external.retain(|predicate| !defined.contains(predicate));
    for predicate in &mut external {
        *predicate = names.rename_predicate(predicate);
    }

    let mut lines = vec![
        ":- encoding(utf8).".to_string(),
        ":- style_check(-singleton).".to_string(),
    ];
    for predicate in &defined {
        if model.engine().is_mutually_recursive(predicate, predicate) {
            lines.push(format!(":- table({}).", names.rename_predicate(predicate)));
        }
    }
    lines.extend(
        lexical
            .iter()
            .map(|predicate| format!(":- multifile({predicate}).")),
    );
    if !external.is_empty() {
        lines.push("% A predicate that the background does not define is false.".into());
        lines.push(format_dynamic_directive(&external));
    }
    let mut has_sums = false;
    for predicate in &defined {
        lines.push(String::new());
        for clause in clauses
            .iter()
            .filter(|clause| clause.predicate() == *predicate)
        {
            let translated = translate_clause(clause, names);
            has_sums |= translated
                .calls()
                .any(|goal| goal.predicate() == Some(SUM_PREDICATE));
            lines.push(format!("{translated:#}"));
        }
    }
    if has_sums {
        lines.push(SUM_DEFINITION.into());
    }
    if theory.decision_mode == DecisionMode::MostConfident {
        lines.push("\n% An atom's confidence is the maximum over the rules that derive it.".into());
        lines.push(
            "ilp_confidence(Atom, Best) :- \
             aggregate_all(max(Confidence), ilp_rule(Atom, Confidence), Best)."
                .into(),
        );
    }
    for predicate in &lexical {
        lines.push(String::new());
        lines.extend(
            collect_facts(model.engine(), predicate)?
                .iter()
                .map(|fact| format!("{fact}.")),
        );
    }
    Ok(lines.join("\n") + "\n")
}

/// Declares each undefined one of `predicates` dynamic, so that calling it fails without an error.
fn format_dynamic_directive(predicates: &[Predicate]) -> String {
    let is_defined = "functor(Goal, Name, Arity), predicate_property(Goal, defined)";
    format!(
        ":- forall((lists:member(Name/Arity, [{}]), \\+ ({is_defined})), dynamic(Name/Arity)).",
        predicates.iter().format(", ")
    )
}
