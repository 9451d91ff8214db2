//! Reads Prolog files, Popper directories, Aleph files, traces and tables into a [`Task`].

mod directory;
mod prolog;
mod source;
mod state;
mod tables;
mod target;
mod trace;

use std::path::{Path, PathBuf};

use crate::control::{Watch, run_in_thread_pool};
use crate::diagnostics::{Diagnostic, Result, Source};
use crate::logic::{ColumnName, Taxonomy, Theory};
use crate::relational::Tables;
use crate::settings::Settings;
use crate::task::Task;
use prolog::{PrologLoader, aleph, popper};
pub(crate) use source::read_source;
pub(crate) use state::{AgentState, StateRecord};
#[cfg(feature = "python")]
pub(crate) use tables::{ColumnData, TableData, read_table_data};
pub(crate) use target::check_target;

/// Reads all `paths` into one task. `settings` override those that the inputs contain.
pub fn read(paths: &[impl AsRef<Path>], settings: &Settings, watch: &Watch) -> Result<Task> {
    read_inputs(paths, settings, None, watch)
}

/// Reads the inputs to which `theory` is applied. Tables get the column types and keys that the
/// theory records.
pub fn read_for(
    theory: &Theory,
    paths: &[impl AsRef<Path>],
    settings: &Settings,
    watch: &Watch,
) -> Result<Task> {
    check_target(theory, settings)?;
    read_inputs(paths, settings, Some(theory), watch)
}

/// Parses Prolog `text` into a task. Diagnostics use `name` as its file name.
pub fn parse(name: &str, text: &str, settings: &Settings, watch: &Watch) -> Result<Task> {
    settings.check_ranges()?;
    watch.set_timeout(settings.timeout);
    let mut loader = PrologLoader::new(watch);
    loader.load_text(&Source::new(name, text))?;
    let mut task = loader.into_task(settings)?;
    prolog::prepare_examples(&mut task, watch)?;
    Ok(task)
}

/// The tables to which `theory` is applied, with all columns and foreign keys, as `learn` would
/// infer them.
///
/// `None` if they cannot be read, for whatever reason: a report is still written after a timeout,
/// or if a column that no rule tests is invalid.
pub(crate) fn read_full_schema(
    theory: &Theory,
    paths: &[impl AsRef<Path>],
    settings: &Settings,
    watch: &Watch,
) -> Option<Tables> {
    let classification = theory.classification.as_ref()?;
    let column_types = classification.column_types.iter();
    let recorded = Settings {
        target: Some(format_qualified_name(&classification.target)),
        as_of: Some("none".into()),
        column: column_types
            .map(|(name, column_type)| {
                format!("{}={}", format_qualified_name(name), column_type.name())
            })
            .collect(),
        ..Settings::default()
    };
    read(paths, &recorded.or(settings), watch).ok()?.tables
}

/// `table.column` without Prolog quotes, as in a flag.
fn format_qualified_name(name: &ColumnName) -> String {
    format!("{}.{}", name.table, name.column)
}

fn read_inputs(
    paths: &[impl AsRef<Path>],
    settings: &Settings,
    theory: Option<&Theory>,
    watch: &Watch,
) -> Result<Task> {
    settings.check_ranges()?;
    watch.set_timeout(settings.timeout);
    let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
    let mut loader = PrologLoader::new(watch);
    if let Some(Taxonomy::File(path)) = theory.and_then(|theory| theory.taxonomy.as_ref()) {
        loader.task_mut().files.extend(path.canonicalize());
    }
    // If example files are named, a theory is applied to those and not to its training examples.
    let has_test_examples =
        theory.is_some() && paths.iter().any(|path| aleph::is_example_file(path));
    let mut table_paths = Vec::new();
    let mut trace_path = None;
    for &path in &paths {
        let table_sources = tables::list_sources(path);
        if !table_sources.is_empty() && popper::find_example_file(path).is_none() {
            table_paths.extend(table_sources);
        } else if trace::is_trace_file(path) {
            let task = loader.task_mut();
            let episodes = run_in_thread_pool(settings.threads, || {
                trace::read_trace(path, &mut task.warnings, watch)
            })?;
            task.files.extend(path.canonicalize());
            task.episodes.extend(episodes);
            trace_path = Some(path);
        } else if path.is_dir() {
            loader.load_popper_directory(path)?;
        } else if aleph::is_task_file(path) {
            loader.load_aleph_task(path, has_test_examples)?;
        } else {
            loader.load_prolog_file(path)?;
        }
    }
    if theory.is_some() && paths.len() > 1 {
        let note = report_directory_examples(&paths);
        loader.task_mut().warnings.extend(note);
    }

    let mut task = loader.into_task(settings)?;
    if table_paths.is_empty() && theory.is_none_or(|theory| theory.classification.is_none()) {
        prolog::prepare_examples(&mut task, watch)?;
        if let Some(path) = trace_path
            && !task.examples.is_empty()
        {
            return Err(report_unused_trace(path, "examples in Prolog").into());
        }
    } else {
        if let Some(path) = trace_path {
            return Err(report_unused_trace(path, "tables").into());
        }
        add_tables(&mut task, &table_paths, theory, watch)?;
    }
    let warnings = directory::warn_about_unread_entries(&paths, &task.files);
    task.warnings.extend(warnings);
    Ok(task)
}

fn add_tables(
    task: &mut Task,
    paths: &[PathBuf],
    theory: Option<&Theory>,
    watch: &Watch,
) -> Result<()> {
    if !task.examples.is_empty() {
        let text =
            "the input has examples in Prolog, but with tables the target column supplies them";
        let hint = "with tables, a Prolog file may contain only background clauses and settings";
        return Err(Diagnostic::error(text).with_hint(hint).into());
    }
    if paths.is_empty() {
        return Ok(());
    }
    run_in_thread_pool(task.settings.threads, || {
        tables::read_tables(task, paths, theory, watch)
    })
}

fn report_unused_trace(path: &Path, other_input: &str) -> Diagnostic {
    Diagnostic::error(format!(
        "{} is a trace, which cannot be used with {other_input}",
        path.display()
    ))
    .with_hint("pass the trace alone, or with background clauses")
}

/// A note if a Popper directory adds its own examples to those of the other inputs.
fn report_directory_examples(paths: &[&Path]) -> Option<Diagnostic> {
    let example_file = paths.iter().copied().find_map(popper::find_example_file)?;
    let text = format!("the examples in {} are also used", example_file.display());
    Some(Diagnostic::note(text).with_hint("to exclude them, pass bk.pl instead of its directory"))
}
