//! Infers whatever the source does not declare and the settings do not give: column types, primary
//! keys, foreign keys and timestamp columns.

use rustc_hash::FxHashSet;

use super::as_of::choose_timestamp_columns;
use super::foreign_keys::{ForeignKeyFinder, has_column};
use super::key_index::ReferenceIndex;
use super::key_types::assign_key_types;
use super::link_warnings::{warn_about_unmatched_values, warn_about_unreachable_tables};
use super::overrides::{SchemaOverrides, find_column};
use super::primary_keys::{find_approximate_key, infer_primary_key};
use super::raw_table::{DeclaredForeignKey, RawTable};
use super::shared_keys::find_shared_keys;
use super::typed_tables::{convert_columns, create_empty_tables};
use crate::backend::TableBackend;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Error, Result, format_count};
use crate::relational::Tables;
use crate::store::{ColumnId, ColumnPair, ColumnType, JoinCondition, Table};
use crate::task::Task;

/// Reads the settings and the backend of `task`, and adds to its warnings.
pub fn infer_schema(raw_tables: &[RawTable], task: &mut Task, watch: &Watch) -> Result<Tables> {
    let backend = &*task.table_source.backend;
    let mut tables = create_empty_tables(raw_tables);
    if let Some(name) = &task.settings.target {
        tables.target = Some(find_column(&tables, name, "--target", None)?);
    }
    let mut overrides = SchemaOverrides::from_settings(&tables, &task.settings)?;
    tables.ignored_columns = overrides.ignored_columns.clone();
    if let Some(target) = tables.target {
        // The target is categorical and in use, even if a flag matches a column of the same name.
        overrides
            .column_types
            .retain(|&id, column_type| id != target || column_type.is_categorical());
        tables.ignored_columns.retain(|&id| id != target);
    }
    let type_warnings = convert_columns(
        raw_tables,
        &mut tables,
        &overrides.column_types,
        &overrides.codings,
    )?;

    choose_primary_keys(&mut tables, &overrides, backend, watch)?;
    let mut link_warnings =
        choose_foreign_keys(raw_tables, &mut tables, &overrides, backend, watch)?;
    assign_key_types(raw_tables, &mut tables, &overrides);
    for key in &tables.foreign_keys {
        watch.check_cancelled()?;
        // A query for each declared key would be too expensive in SQL.
        let is_checked = backend.is_in_memory()
            || raw_tables[key.from].foreign_keys.is_empty()
            || overrides.foreign_keys.contains(key);
        if is_checked && !tables.is_table_ignored(key.from) && !tables.is_table_ignored(key.to) {
            link_warnings.extend(warn_about_unmatched_values(&tables.database, key, backend)?);
        }
    }
    match choose_timestamp_columns(&mut tables, &task.settings, backend) {
        // One of the warnings may locate the cell because of which an `--as-of` column has no dates.
        Err(Error::Failed(errors)) => return Err(Error::Failed([errors, type_warnings].concat())),
        result => task.warnings.extend(result?),
    }

    task.warnings.extend(type_warnings);
    task.warnings.extend(link_warnings);
    task.warnings.extend(warn_about_unreachable_tables(&tables));
    task.warnings.extend(
        tables
            .database
            .tables
            .iter()
            .filter_map(warn_about_approximate_key),
    );
    Ok(tables)
}

/// The columns of a table that may become part of a key: neither the target, nor given another type.
fn list_key_candidates(
    tables: &Tables,
    table_index: usize,
    overrides: &SchemaOverrides,
) -> Vec<usize> {
    let column_ids = tables.database.column_ids(table_index);
    column_ids
        .filter(|&id| tables.target != Some(id))
        .filter(|id| {
            overrides
                .column_types
                .get(id)
                .is_none_or(|&given| given == ColumnType::Key)
        })
        .map(|id| id.column)
        .collect()
}

fn choose_primary_keys(
    tables: &mut Tables,
    overrides: &SchemaOverrides,
    backend: &dyn TableBackend,
    watch: &Watch,
) -> Result<()> {
    let references = ReferenceIndex::new(&tables.database);
    for table_index in 0..tables.database.tables.len() {
        watch.check_cancelled()?;
        let table = &tables.database.tables[table_index];
        let primary_key = match overrides.primary_keys.get(&table_index) {
            Some(given) => given.clone(),
            None if table.primary_key.is_empty() => infer_primary_key(
                table,
                &list_key_candidates(tables, table_index, overrides),
                |column| references.is_referenced(&tables.database, table_index, column),
                backend,
            )?,
            None => continue,
        };
        tables.database.tables[table_index].primary_key = primary_key;
    }
    Ok(())
}

/// Sets the foreign keys to the declared, the inferred and the given ones, sorted. Returns the
/// diagnostics of inference.
fn choose_foreign_keys(
    raw_tables: &[RawTable],
    tables: &mut Tables,
    overrides: &SchemaOverrides,
    backend: &dyn TableBackend,
    watch: &Watch,
) -> Result<Vec<Diagnostic>> {
    let mut foreign_keys = Vec::new();
    for (table_index, raw_table) in raw_tables.iter().enumerate() {
        for declared in &raw_table.foreign_keys {
            foreign_keys.extend(resolve_foreign_key(
                raw_tables,
                tables,
                table_index,
                declared,
            ));
        }
    }
    // Comparing every column with every key would be too expensive in SQL.
    let allows_value_matches = foreign_keys.is_empty() && backend.is_in_memory();
    let mut finder = ForeignKeyFinder::new(
        raw_tables,
        &tables.database,
        backend,
        allows_value_matches,
        watch,
    );
    let mut inferred_columns = Vec::new();
    for (table_index, raw_table) in raw_tables.iter().enumerate() {
        if raw_table.foreign_keys.is_empty() {
            let candidates = list_key_candidates(tables, table_index, overrides);
            foreign_keys.extend(finder.find_foreign_keys(table_index, &candidates)?);
            inferred_columns.extend(candidates.into_iter().map(|column| ColumnId {
                table: table_index,
                column,
            }));
        }
    }
    foreign_keys.retain(|key| {
        !key.column_id_pairs()
            .any(|(child, _)| overrides.unlinked_columns.contains(&child))
    });
    foreign_keys.extend(overrides.foreign_keys.iter().cloned());
    if let Some(target) = tables.target {
        // A join on the target column would leak the row's label.
        foreign_keys.retain(|key| !has_column(key, target));
    }
    tables.foreign_keys = foreign_keys;

    inferred_columns.retain(|id| !overrides.unlinked_columns.contains(id));
    let shared_keys = find_shared_keys(tables, inferred_columns.iter().copied(), &mut finder)?;
    let mut diagnostics = Vec::new();
    for (child, parent) in shared_keys.iter().flat_map(JoinCondition::column_id_pairs) {
        diagnostics.push(Diagnostic::note(format!(
            "{} is linked to {}, which has the same name but is not a primary key",
            tables.database.format_column_name(child),
            tables.database.format_column_name(parent)
        )));
    }
    tables.foreign_keys.extend(shared_keys);
    tables.foreign_keys.sort();
    tables.foreign_keys.dedup();

    let linked_pairs = tables
        .foreign_keys
        .iter()
        .flat_map(JoinCondition::column_id_pairs);
    let linked_columns: FxHashSet<ColumnId> = linked_pairs
        .flat_map(|(child, parent)| [child, parent])
        .collect();
    inferred_columns
        .retain(|id| !linked_columns.contains(id) && !tables.ignored_columns.contains(id));
    diagnostics.extend(
        inferred_columns
            .into_iter()
            .filter_map(|id| finder.warn_about_rejected_link(id)),
    );
    Ok(diagnostics)
}

/// `None` if the key references a table or a column that was not read.
fn resolve_foreign_key(
    raw_tables: &[RawTable],
    tables: &Tables,
    child_index: usize,
    declared: &DeclaredForeignKey,
) -> Option<JoinCondition> {
    let parent_index = tables.find_table(&declared.parent_table).ok()?;
    let parent_columns = if declared.parent_columns.is_empty() {
        tables.database.tables[parent_index].primary_key.clone()
    } else {
        raw_tables[parent_index].find_columns(&declared.parent_columns)?
    };
    let child_columns = raw_tables[child_index].find_columns(&declared.columns)?;
    if child_columns.len() != parent_columns.len() {
        return None;
    }
    Some(JoinCondition {
        from: child_index,
        to: parent_index,
        column_pairs: child_columns
            .into_iter()
            .zip(parent_columns)
            .map(|(from, to)| ColumnPair { from, to })
            .collect(),
    })
}

fn warn_about_approximate_key(table: &Table) -> Option<Diagnostic> {
    if !table.primary_key.is_empty() {
        return None;
    }
    let column = &table.columns[find_approximate_key(table)?];
    let rows = format_count(table.row_count - column.distinct_count(), "row");
    Some(Diagnostic::warning(format!(
        "{}.{} is repeated or empty in {rows}, so it is not a primary key",
        table.name, column.name
    )))
}
