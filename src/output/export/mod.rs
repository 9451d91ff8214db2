//! Translates a theory to Prolog, ASP, SQL or JSON.
//!
//! Prolog and ASP have neither weighted clauses nor prop-path literals. [`tables`] rewrites a
//! theory for tables as a theory over facts, and [`lowering`] rewrites weights as ordinary
//! arguments; then [`prolog`] or [`asp`] prints the result. The SQL backend builds the SQL export.

mod asp;
mod joins;
mod lowering;
mod prolog;
mod tables;

use std::borrow::Cow;

use clap::ValueEnum;

use self::joins::check_exact_joins;
use self::tables::flatten_classifier;
use super::json::theory_to_json;
use crate::backend::sql::{self, drivers::Dialect};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::{Classification, Theory};
use crate::model::{Classifier, Model, RowEvaluator};
use crate::relational::Tables;
use crate::task::Task;

/// The target language of an export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For SWI-Prolog, to load after the background
    Prolog,
    /// For clingo, with the input's facts
    Asp,
    /// One SELECT that returns each row's key and prediction
    Sql,
    /// The clauses and their literals as text
    Json,
}

/// Translates `theory` to `format`, with the facts of `task` if the format needs them.
/// Returns the text and the warnings.
pub fn export(
    theory: &Theory,
    task: &Task,
    format: Format,
    watch: &Watch,
) -> Result<(String, Vec<Diagnostic>)> {
    let mut warnings = Vec::new();
    let text = match (format, &theory.classification) {
        (Format::Json, _) => format!("{:#}\n", theory_to_json(theory)),
        (Format::Sql, None) => {
            return Err(
                Diagnostic::error("only a theory for tables can be exported to SQL").into(),
            );
        }
        (Format::Sql, Some(classification)) => {
            export_sql(theory, &*ensure_tables(task, classification)?, watch)?
        }
        (Format::Prolog | Format::Asp, None) => {
            let model = Model::new(theory.clone(), task, watch)?;
            warnings.clone_from(&model.warnings);
            if format == Format::Asp {
                asp::export_model(&model, task)?
            } else {
                prolog::export_model(&model, &mut warnings)?
            }
        }
        (Format::Prolog | Format::Asp, Some(classification)) => {
            let task = ensure_tables(task, classification)?;
            let flattened = flatten_classifier(&Classifier::new(theory, &task, watch)?)?;
            if format == Format::Asp {
                asp::export_classifier(flattened, watch)?
            } else {
                prolog::export_classifier(flattened, &mut warnings, watch)?
            }
        }
    };
    Ok((text, warnings))
}

/// Borrows `task` if it has tables. Otherwise adds empty tables with the schema that the theory
/// records.
fn ensure_tables<'t>(task: &'t Task, classification: &Classification) -> Result<Cow<'t, Task>> {
    let mut task = Cow::Borrowed(task);
    if task.tables.is_none() {
        task.to_mut().tables = Some(Tables::from_classification(classification)?);
    }
    if task
        .tables
        .as_ref()
        .is_some_and(|tables| tables.target.is_none())
    {
        let error = Diagnostic::error("the theory does not record the types of its columns");
        return Err(error.with_hint("pass the tables as an input").into());
    }
    Ok(task)
}

fn export_sql(theory: &Theory, task: &Task, watch: &Watch) -> Result<String> {
    let tables = task
        .tables
        .as_ref()
        .expect("`ensure_tables` added the tables");
    let evaluator = RowEvaluator::new(
        task,
        tables,
        &theory.clauses,
        theory.taxonomy.as_ref(),
        watch,
    );
    let program = &evaluator.program;
    let source = &task.table_source;
    if source.dialect != Dialect::Sqlite {
        // A server converts text for a join with numbers, and normalizes categories.
        check_exact_joins(&program.rules, tables, |left, right| {
            [left, right].into_iter().any(|id| {
                let column = &tables.database[id];
                column.storage.is_numeric() || column.column_type.is_categorical()
            })
        })?;
    }
    // SQL cannot read a predicate's facts, so its rules alone would be incomplete.
    let mut callable_clauses = program.rules.clone();
    callable_clauses.retain(|rule| {
        let facts = program.facts.get(&rule.predicate());
        facts.is_none_or(|facts| facts.is_empty())
    });
    let input = sql::ExportInput {
        tables,
        dialect: source.dialect,
        is_database: source.is_database,
        stored_columns: &source.stored_columns,
    };
    sql::export_select(theory, &callable_clauses, input, &evaluator, watch)
}
