//! The background predicates that a rule about a row may call.

use std::sync::Arc;

use itertools::Itertools;

use crate::backend::PredicateEvaluator;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::engine::Engine;
use crate::logic::{Clause, Predicate};
use crate::model::{RowEvaluator, expand_program};
use crate::relational::find_root_table;
use crate::store::Bitset;

/// Each predicate of one argument, with the target rows for which it holds. One that reads the labels or an
/// ignored column is left out, with a warning.
pub fn evaluate_background_calls(
    rows: &RowEvaluator,
    watch: &Watch,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<(Predicate, Arc<Bitset>)>> {
    let program = &rows.program;
    let tables = rows.tables;
    let defined = program
        .rules
        .iter()
        .map(Clause::predicate)
        .chain(program.facts.keys().cloned());
    let unary = defined
        .filter(|predicate| predicate.arity == 1)
        .sorted()
        .dedup()
        .collect_vec();
    if unary.is_empty() {
        return Ok(Vec::new());
    }
    let engine = Engine::new(
        &expand_program(program, &mut [], tables)?,
        &rows.task.settings,
        watch,
    );
    let hidden_columns = tables.target.iter().chain(&tables.ignored_columns);
    let hidden_predicates = hidden_columns
        .map(|&column| tables.get_column_predicate(column))
        .collect_vec();
    let dependents = engine.find_dependents(&hidden_predicates);

    let mut calls = Vec::new();
    for predicate in unary {
        if dependents.contains(&&predicate) {
            let text =
                format!("{predicate} reads the target or an ignored column, so no rule uses it");
            warnings.push(Diagnostic::warning(text));
        } else if !is_about_other_table(rows, &predicate) {
            let matching_rows = rows.find_matching_rows(&predicate)?;
            calls.push((predicate, matching_rows));
        }
    }
    Ok(calls)
}

fn is_about_other_table(rows: &RowEvaluator, predicate: &Predicate) -> bool {
    let rules = rows
        .program
        .rules
        .iter()
        .filter(|rule| rule.predicate() == *predicate);
    rules
        .filter_map(|rule| find_root_table(&rule.body, rows.tables))
        .any(|root| root.ok() != Some(rows.root))
}
