//! Builds tables with the schema that a theory records, so that new data is read like the
//! training data.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::codings::GivenCoding;
use super::key_case::unify_key_case;
use super::overrides::{SchemaOverrides, list_named_columns};
use super::primary_keys::infer_primary_key;
use super::profile_check::ProfileCheck;
use super::raw_table::{ColumnSelection, RawTable};
use super::typed_tables::{convert_columns, create_empty_tables};
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::{Classification, ColumnName, ColumnProfile, Literal, Term, Theory};
use crate::relational::{CellTest, Tables, collect_references};
use crate::settings::Settings;
use crate::store::{
    Cell, Column, ColumnId, ColumnType, DEFAULT_FIRST_YEAR, Database, JoinCondition, MISSING, Name,
};
use crate::task::Task;

/// In a smaller table, every row may lack a join partner by chance.
const MIN_UNMATCHED_ROWS: usize = 20;

/// The columns that `theory` reads or `settings` name. All columns are needed if it records no key,
/// or calls a predicate that it does not define.
pub fn select_columns(theory: &Theory, settings: &Settings) -> ColumnSelection {
    let Some(classification) = &theory.classification else {
        return ColumnSelection::All;
    };
    let Some(key) = &classification.key else {
        return ColumnSelection::All;
    };
    let goals = theory.clauses.iter().flat_map(|clause| &clause.body);
    let is_self_contained = goals
        .clone()
        .filter(|goal| goal.as_path_literal().is_none())
        .flat_map(Literal::collect_calls)
        .all(|call| {
            theory
                .clauses
                .iter()
                .any(|clause| Some(clause.predicate()) == call.predicate())
        });
    if !is_self_contained {
        return ColumnSelection::All;
    }
    let names = goals
        .flat_map(Term::subterms)
        .filter_map(Term::as_column_name)
        .chain(
            key.iter()
                .map(|column| qualify_column(classification, column)),
        )
        .chain(list_named_columns(settings))
        .chain([classification.target.clone()])
        .chain(classification.iter_cutoff_columns().cloned());
    ColumnSelection::Only(names.unique().collect())
}

/// The name of `column` in the target table.
fn qualify_column(classification: &Classification, column: &Name) -> ColumnName {
    ColumnName {
        table: classification.target.table.clone(),
        column: column.clone(),
    }
}

/// Reads the settings and the backend of `task`, and adds to its warnings.
pub fn apply_recorded_schema(
    raw_tables: &[RawTable],
    classification: &Classification,
    task: &mut Task,
) -> Result<Tables> {
    let mut tables = create_empty_tables(raw_tables);
    let target_table = tables.find_table(&classification.target.table)?;
    let mut overrides = list_recorded_overrides(&tables, classification);
    overrides.add_columns(&tables, &task.settings)?;
    // Rows that are only to be predicted need no target column.
    tables.target = tables.find_column(&classification.target).ok();
    task.warnings.extend(convert_columns(
        raw_tables,
        &mut tables,
        &overrides.column_types,
        &overrides.codings,
    )?);

    let target = match tables.target {
        Some(target) => target,
        None => {
            let is_in_memory = task.table_source.backend.is_in_memory();
            add_missing_target(&mut tables, target_table, classification, is_in_memory)
        }
    };
    tables.target = Some(target);
    tables.database.tables[target_table].primary_key =
        choose_primary_key(&tables, target, classification, task)?;
    tables.restore_cutoff(classification)?;
    Ok(tables)
}

fn list_recorded_overrides(tables: &Tables, classification: &Classification) -> SchemaOverrides {
    // A theory of format 2 has no profiles, and was learned with the default window.
    let default_first_year = classification
        .column_profiles
        .is_empty()
        .then_some(DEFAULT_FIRST_YEAR);
    let mut overrides = SchemaOverrides::default();
    for (name, column_type) in &classification.column_types {
        // An absent column is reported when a rule that tests it is compiled.
        if let Ok(id) = tables.find_column(name) {
            let coding = classification.get_coding(name);
            let given_coding = GivenCoding {
                has_na_value: Some(coding.has_na_value),
                first_year: coding.first_year.or(default_first_year),
            };
            overrides.column_types.insert(id, *column_type);
            overrides.codings.insert(id, given_coding);
        }
    }
    overrides
}

/// Appends a target column in which every label is missing.
fn add_missing_target(
    tables: &mut Tables,
    table_index: usize,
    classification: &Classification,
    is_in_memory: bool,
) -> ColumnId {
    let table = &mut tables.database.tables[table_index];
    let mut labels = Column::new(classification.target.column.clone(), ColumnType::Text);
    if is_in_memory {
        labels.codes = vec![MISSING; table.row_count];
    }
    table.columns.push(Arc::new(labels));
    ColumnId {
        table: table_index,
        column: table.columns.len() - 1,
    }
}

/// The recorded key of the target table, or else its declared or inferred one.
fn choose_primary_key(
    tables: &Tables,
    target: ColumnId,
    classification: &Classification,
    task: &mut Task,
) -> Result<Vec<usize>> {
    let table = &tables.database.tables[target.table];
    let Some(names) = &classification.key else {
        if !table.primary_key.is_empty() {
            return Ok(table.primary_key.clone());
        }
        let candidates = (0..table.columns.len())
            .filter(|&index| index != target.column)
            .collect_vec();
        return infer_primary_key(table, &candidates, |_| false, &*task.table_source.backend);
    };
    let mut key = Vec::new();
    for name in names {
        match tables.find_column(&qualify_column(classification, name)) {
            Ok(id) => key.push(id.column),
            Err(error) => {
                let text = format!("{}, so rows are identified by their numbers", error.text);
                task.warnings.push(Diagnostic::note(text));
                return Ok(Vec::new());
            }
        }
    }
    Ok(key)
}

/// The joins of a theory's rules, and the constants with which they compare each column.
#[derive(Default)]
struct RuleReferences {
    joins: Vec<JoinCondition>,
    constants: FxHashMap<ColumnId, Vec<Cell>>,
}

fn collect_rule_references(theory: &Theory, tables: &Tables) -> RuleReferences {
    let target_table = tables.get_target_column().table;
    let mut result = RuleReferences::default();
    for clause in &theory.clauses {
        // A body that does not resolve is reported when it is compiled.
        let Ok(references) = collect_references(&clause.body, target_table, tables) else {
            continue;
        };
        result.joins.extend(references.joins);
        for (id, test) in references.tests {
            if let CellTest::Compare(_, cell) = test {
                result.constants.entry(id).or_default().push(cell);
            }
        }
    }
    result.joins = result.joins.into_iter().unique().collect();
    result
}

/// Unifies the keys that the rules join, and reports the differences from the training data under
/// which rules would silently not match. Adds to the warnings of `task`.
pub fn match_training_data(
    raw_tables: &[RawTable],
    theory: &Theory,
    classification: &Classification,
    tables: &mut Tables,
    task: &mut Task,
) -> Result<()> {
    let references = collect_rule_references(theory, tables);
    for (name, profile) in &classification.column_profiles {
        if profile.coding.ignores_key_case
            && let Ok(id) = tables.find_column(name)
        {
            let mut column = tables.database[id].clone();
            column.coding.ignores_key_case = true;
            tables.database.replace_column(id, column);
        }
    }
    unify_key_case(raw_tables, tables, &references.joins);
    let database = &tables.database;
    if task.table_source.backend.is_in_memory() {
        let joins = references.joins.iter();
        task.warnings
            .extend(joins.filter_map(|join| warn_about_empty_join(database, join)));
    }
    let mut overrides = SchemaOverrides::default();
    overrides.add_columns(tables, &task.settings)?;
    let empty_profile = ColumnProfile::default();
    for (name, _) in &classification.column_types {
        // A type in `--column` accepts the column as it is.
        if let Ok(id) = tables.find_column(name)
            && !overrides.column_types.contains_key(&id)
        {
            let check = ProfileCheck {
                name: database.format_column_name(id),
                column: &database[id],
                profile: classification.find_profile(name).unwrap_or(&empty_profile),
                constants: references.constants.get(&id).map_or(&[], Vec::as_slice),
            };
            task.warnings.extend(check.check_column()?);
        }
    }
    Ok(())
}

fn warn_about_empty_join(database: &Database, join: &JoinCondition) -> Option<Diagnostic> {
    let row_count = database.tables[join.from].row_count;
    let join_index = database.get_join_index(join);
    let has_match = (0..row_count as u32).any(|row| !join_index.get_matching_rows(row).is_empty());
    if row_count < MIN_UNMATCHED_ROWS || has_match {
        return None;
    }
    let (from, to) = join.column_id_pairs().next()?;
    Some(Diagnostic::warning(format!(
        "no value of {} is found in {}, which the rules join",
        database.format_column_name(from),
        database.format_column_name(to)
    )))
}
