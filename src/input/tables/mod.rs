//! Reads CSV files, databases and data frames into `Tables`.
//!
//! A reader (`csv`, `database`, `frames`) returns `RawTable`s of untyped cells. For learning,
//! `schema` then infers their column types, keys and timestamps; for applying a theory, `recorded`
//! takes these from the theory.

mod as_of;
mod catalog;
mod cell_defects;
mod cells;
mod codings;
mod column_types;
mod csv;
mod database;
mod foreign_keys;
#[cfg(feature = "python")]
mod frames;
mod key_case;
mod key_index;
mod key_types;
mod link_warnings;
mod names;
mod numbers;
mod overrides;
mod primary_keys;
mod profile_check;
mod raw_table;
mod recorded;
mod related_rows;
mod row_timestamps;
mod schema;
mod shared_keys;
mod statistics;
mod time_names;
mod typed_tables;
mod unparsed_times;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

use super::directory::is_hidden_file;
use super::source::register_file;
use crate::backend::sql::drivers::{Connection, is_database};
use crate::backend::sql::{SqlBackend, StoredColumns};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::Theory;
use crate::store::ColumnId;
use crate::task::Task;
#[cfg(feature = "python")]
pub use frames::{ColumnData, TableData, read_table_data};
use raw_table::{ColumnSelection, RawTable};

/// `path` itself if it is a CSV file or a database, or the CSV files in it if it is a directory.
/// Empty for any other input.
pub fn list_sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| csv::is_csv_file(path) && !path.is_dir() && !is_hidden_file(path))
            .sorted()
            .collect(),
        Err(_) if csv::is_csv_file(path) || is_database(path) => vec![path.into()],
        Err(_) => Vec::new(),
    }
}

/// Sets `task.tables` and `task.table_source`. What `theory` records is not inferred again.
pub fn read_tables(
    task: &mut Task,
    paths: &[PathBuf],
    theory: Option<&Theory>,
    watch: &Watch,
) -> Result<()> {
    let classification = theory.and_then(|theory| theory.classification.as_ref());
    let selection = match theory {
        // A background rule may read any column.
        Some(theory) if task.background.rules.is_empty() => {
            recorded::select_columns(theory, &task.settings)
        }
        _ => ColumnSelection::All,
    };
    // A single file is the theory's target table, whatever the file is called.
    let table_name = classification
        .filter(|_| paths.len() == 1)
        .map(|classification| &classification.target.table);
    let mut settings = task.settings.clone();
    if let Some(classification) = classification {
        settings.target = Some(classification.target.column.to_string());
    }

    let mut raw_tables = Vec::new();
    for path in paths {
        if !register_file(&mut task.files, path) {
            continue;
        }
        if !is_database(path) {
            raw_tables.push(csv::read_csv(
                path,
                table_name,
                &selection,
                &mut task.warnings,
                watch,
            )?);
            continue;
        }
        let connection = Connection::open(path, watch)?;
        let mut contents = database::read_database(&connection, &selection, theory, &settings)?;
        key_case::read_key_collations(&connection, &mut contents.tables)?;
        raw_tables.extend(contents.tables);
        task.warnings.extend(contents.warnings);
        task.table_source.dialect = connection.dialect;
        task.table_source.is_database = true;
        if contents.is_in_database {
            task.table_source.backend = Arc::new(SqlBackend::new(Arc::new(connection)));
        }
    }
    let is_unsupported = if task.table_source.backend.is_in_memory() {
        settings.in_database == Some(true)
    } else {
        paths.len() > 1
    };
    if is_unsupported {
        let error =
            Diagnostic::error("to count inside a database, it must be the only source of tables");
        return Err(error
            .with_hint("pass one SQLite file or URL, or `--in-database=off`")
            .into());
    }
    build_tables(task, raw_tables, theory, watch)
}

/// Sets `task.tables` to the typed form of `raw_tables`.
fn build_tables(
    task: &mut Task,
    mut raw_tables: Vec<RawTable>,
    theory: Option<&Theory>,
    watch: &Watch,
) -> Result<()> {
    raw_tables.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some((first, second)) = raw_tables
        .iter()
        .tuple_windows()
        .find(|(a, b)| a.name == b.name)
    {
        let text = format!(
            "{} and {} both have a table `{}`",
            first.source_name, second.source_name, first.name
        );
        return Err(Diagnostic::error(text).into());
    }
    let tables = if let Some(theory) = theory
        && let Some(classification) = &theory.classification
    {
        let mut tables = recorded::apply_recorded_schema(&raw_tables, classification, task)?;
        recorded::match_training_data(&raw_tables, theory, classification, &mut tables, task)?;
        task.table_source.stored_columns = Arc::new(collect_stored_columns(raw_tables));
        tables
    } else {
        schema::infer_schema(&raw_tables, task, watch)?
    };
    task.tables = Some(tables);
    Ok(())
}

fn collect_stored_columns(raw_tables: Vec<RawTable>) -> StoredColumns {
    let mut stored_columns = StoredColumns::default();
    for (table, raw_table) in raw_tables.into_iter().enumerate() {
        for (column, raw_column) in raw_table.columns.into_iter().enumerate() {
            stored_columns.insert(ColumnId { table, column }, raw_column.dictionary);
        }
    }
    stored_columns
}
