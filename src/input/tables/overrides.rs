//! Resolves the settings that name tables and columns: `ignore`, `column`, `key` and `link`.
//!
//! A name may contain any character, so a value is looked up whole before it is split.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::codings::GivenCoding;
use super::typed_tables::{GivenCodings, GivenTypes};
use crate::diagnostics::{Diagnostic, Result, format_truncated_list};
use crate::logic::ColumnName;
use crate::relational::{Tables, find_name};
use crate::settings::Settings;
use crate::store::{ColumnId, ColumnPair, ColumnType, JoinCondition};

/// The parts of the schema that the user specifies in place of inference.
#[derive(Default)]
pub struct SchemaOverrides {
    pub column_types: GivenTypes,
    pub codings: GivenCodings,
    /// Column indexes by table index. They are empty for `--key table=none`.
    pub primary_keys: FxHashMap<usize, Vec<usize>>,
    pub foreign_keys: Vec<JoinCondition>,
    /// The columns whose declared and inferred foreign keys `--link` replaces or removes.
    pub unlinked_columns: Vec<ColumnId>,
    pub ignored_columns: Vec<ColumnId>,
}

impl SchemaOverrides {
    /// Of several values for the same column or table, the last one applies.
    pub fn from_settings(tables: &Tables, settings: &Settings) -> Result<SchemaOverrides> {
        let mut overrides = SchemaOverrides::default();
        for value in &settings.ignore {
            overrides
                .ignored_columns
                .extend(resolve_ignored_columns(tables, value)?);
        }
        overrides.add_columns(tables, settings)?;
        for value in &settings.key {
            overrides.add_primary_key(tables, value)?;
        }
        for value in &settings.link {
            overrides.add_foreign_key(tables, value)?;
        }
        Ok(overrides)
    }

    fn add_primary_key(&mut self, tables: &Tables, value: &str) -> Result<()> {
        if let Some((table_name, "none")) = split_assignment(value) {
            self.primary_keys
                .insert(tables.find_table(table_name)?, Vec::new());
        } else {
            let key = find_column_list(tables, value, "--key")?;
            self.primary_keys
                .insert(key[0].table, key.iter().map(|id| id.column).collect());
        }
        Ok(())
    }

    fn add_foreign_key(&mut self, tables: &Tables, value: &str) -> Result<()> {
        let (child_names, parent_names) = split_assignment(value)
            .ok_or_else(|| report_missing_operator("--link", value, "loan.account=account.id"))?;
        let child_ids = find_column_list(tables, child_names, "--link")?;
        self.unlinked_columns.extend(&child_ids);
        if parent_names == "none" {
            return Ok(());
        }
        let parent_ids = find_column_list(tables, parent_names, "--link")?;
        if child_ids.len() != parent_ids.len() || child_ids == parent_ids {
            let text = format!("--link: `{value}` must pair each column with another");
            return Err(Diagnostic::error(text).into());
        }
        let pairs = child_ids.iter().zip(&parent_ids);
        self.foreign_keys.push(JoinCondition {
            from: child_ids[0].table,
            to: parent_ids[0].table,
            column_pairs: pairs
                .map(|(child, parent)| ColumnPair {
                    from: child.column,
                    to: parent.column,
                })
                .collect(),
        });
        Ok(())
    }

    /// Applies `--column`. An unqualified name applies to the columns of that name in every table.
    pub fn add_columns(&mut self, tables: &Tables, settings: &Settings) -> Result<()> {
        for value in &settings.column {
            let (name, option) = split_assignment(value)
                .ok_or_else(|| report_missing_operator("--column", value, "loan.amount=number"))?;
            let ids = match_columns(tables, name);
            if ids.is_empty() {
                return Err(report_unknown_column(tables, name, "--column").into());
            }
            for id in ids {
                self.add_column_option(id, option)?;
            }
        }
        Ok(())
    }

    fn add_column_option(&mut self, id: ColumnId, option: &str) -> Result<()> {
        let type_names = ColumnType::NAMES.map(|(_, name)| name);
        if let Some(type_index) = find_name(option, type_names) {
            let (column_type, _) = ColumnType::NAMES[type_index];
            self.column_types.insert(id, column_type);
        } else if self
            .codings
            .entry(id)
            .or_default()
            .apply_option(option)
            .is_none()
        {
            let error = Diagnostic::error(format!("--column: there is no type `{option}`"));
            let hint = format!(
                "choose from {}, or the options {}",
                type_names.join(", "),
                GivenCoding::OPTION_NAMES
            );
            return Err(error.with_hint(hint).into());
        }
        Ok(())
    }
}

/// Each name that a value of `--column` may denote. An empty table name is any table.
pub fn list_named_columns(settings: &Settings) -> Vec<ColumnName> {
    let mut names = Vec::new();
    for (name, _) in settings
        .column
        .iter()
        .filter_map(|value| split_assignment(value))
    {
        let splits = name
            .match_indices('.')
            .map(|(index, _)| (&name[..index], &name[index + 1..]));
        names.extend(
            splits
                .chain([("", name)])
                .map(|(table, column)| ColumnName {
                    table: table.trim_matches('\'').into(),
                    column: column.trim_matches('\'').into(),
                }),
        );
    }
    names
}

/// `value` is a column, a table, or a comma-separated list of columns.
fn resolve_ignored_columns(tables: &Tables, value: &str) -> Result<Vec<ColumnId>> {
    let ids = match_columns(tables, value);
    if !ids.is_empty() {
        return Ok(ids);
    }
    if let Ok(table_index) = tables.find_table(value) {
        return Ok(tables.database.column_ids(table_index).collect());
    }
    let listed_ids = value
        .split(',')
        .map(|name| match_columns(tables, name))
        .collect_vec();
    if listed_ids.iter().any(Vec::is_empty) {
        return Err(report_unknown_column(tables, value, "--ignore").into());
    }
    Ok(listed_ids.concat())
}

/// The columns that `column` or `table.column` denotes: the exact matches if there are any, and
/// otherwise those that differ in case or punctuation.
fn match_columns(tables: &Tables, name: &str) -> Vec<ColumnId> {
    let database = &tables.database;
    let name = name.trim();
    let exact_matches = database
        .all_column_ids()
        .filter(|&id| {
            database[id].name == name
                || database.format_column_name(id) == name
                // A directive has Prolog quotes around a name that is not a plain atom.
                || tables.get_column_name(id).to_string() == name
        })
        .collect_vec();
    if !exact_matches.is_empty() {
        return exact_matches;
    }
    database
        .all_column_ids()
        .filter(|&id| {
            find_name(
                name,
                [&*database[id].name, &database.format_column_name(id)],
            )
            .is_some()
        })
        .collect()
}

/// The one column that `name` denotes. An ambiguous name resolves to `preferred_table`.
pub fn find_column(
    tables: &Tables,
    name: &str,
    flag: &str,
    preferred_table: Option<usize>,
) -> Result<ColumnId> {
    let ids = match_columns(tables, name);
    match ids[..] {
        [] => return Err(report_unknown_column(tables, name, flag).into()),
        [id] => return Ok(id),
        _ => {}
    }
    if let Ok(&id) = ids
        .iter()
        .filter(|id| Some(id.table) == preferred_table)
        .exactly_one()
    {
        return Ok(id);
    }
    let choices = ids
        .iter()
        .map(|&id| tables.database.format_column_name(id))
        .join(" or ");
    Err(Diagnostic::error(format!("{flag}: `{name}` could be {choices}")).into())
}

/// Resolves a comma-separated list of columns of one table. The result is not empty.
fn find_column_list(tables: &Tables, names: &str, flag: &str) -> Result<Vec<ColumnId>> {
    if let Ok(id) = find_column(tables, names, flag, None) {
        return Ok(vec![id]);
    }
    let mut ids: Vec<ColumnId> = Vec::new();
    for name in names.trim().trim_matches(['(', ')', '[', ']']).split(',') {
        ids.push(find_column(
            tables,
            name,
            flag,
            ids.first().map(|id| id.table),
        )?);
    }
    if !ids.iter().map(|id| id.table).all_equal() {
        let text = format!("{flag}: the columns `{names}` are not in the same table");
        return Err(Diagnostic::error(text).into());
    }
    Ok(ids)
}

/// Splits `left=right` or `left->right` at the last operator.
fn split_assignment(text: &str) -> Option<(&str, &str)> {
    let (left, right) = text.rsplit_once("->").or_else(|| text.rsplit_once('='))?;
    Some((left.trim(), right.trim()))
}

fn report_missing_operator(flag: &str, value: &str, example: &str) -> Diagnostic {
    Diagnostic::error(format!("{flag}: `{value}` has no `=`"))
        .with_hint(format!("write it like `{flag} {example}`"))
}

fn report_unknown_column(tables: &Tables, name: &str, flag: &str) -> Diagnostic {
    let database = &tables.database;
    let displayed_names = database.all_column_ids().map(|id| {
        if database.tables.len() > 1 {
            database.format_column_name(id)
        } else {
            database[id].name.to_string()
        }
    });
    let known_names = database.all_column_ids().flat_map(|id| {
        [
            database.format_column_name(id),
            database[id].name.to_string(),
        ]
    });
    Diagnostic::error(format!("{flag}: there is no column `{name}`"))
        .with_hint(format!(
            "the columns are {}",
            format_truncated_list(displayed_names)
        ))
        .with_suggestion(name, known_names)
}
