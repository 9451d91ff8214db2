//! Gives the type `Key` to the columns that identify or join rows, so that no rule tests them.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::foreign_keys::has_column;
use super::key_case::unify_key_case;
use super::names::is_possible_key_name;
use super::overrides::SchemaOverrides;
use super::primary_keys::{is_descriptive, is_identifier_column};
use super::raw_table::RawTable;
use super::typed_tables::reconvert_column;
use crate::relational::Tables;
use crate::store::{ColumnId, ColumnType, Database};

/// Requires the primary and foreign keys of `tables`. Both sides of a foreign key get the same type.
pub fn assign_key_types(raw_tables: &[RawTable], tables: &mut Tables, overrides: &SchemaOverrides) {
    let inferred = tables.database.clone();
    for (id, column_type) in choose_key_types(tables, overrides) {
        if inferred[id].column_type != column_type {
            let column = reconvert_column(raw_tables, &inferred, id, column_type);
            tables.database.replace_column(id, column);
        }
    }
    unify_key_case(raw_tables, tables, &tables.foreign_keys.clone());
    for id in inferred.all_column_ids() {
        let became_key = inferred[id].column_type.is_numeric()
            && tables.database[id].column_type == ColumnType::Key;
        if became_key && !is_expected_key(raw_tables, tables, overrides, id) {
            let name = inferred.format_column_name(id);
            tables.notes.push(format!(
                "{name} seems to number the rows, so no rule tests it. \
                If it is a measurement, pass `--column '{name}=number'`."
            ));
        }
    }
}

fn choose_key_types(
    tables: &Tables,
    overrides: &SchemaOverrides,
) -> FxHashMap<ColumnId, ColumnType> {
    let database = &tables.database;
    let mut column_types = FxHashMap::default();
    for id in database.all_column_ids() {
        let is_fixed = tables.target == Some(id) || overrides.column_types.contains_key(&id);
        if !is_fixed && is_key_column(database, id) {
            column_types.insert(id, ColumnType::Key);
        }
    }
    // Single-column keys come first, since they make a column a `Key` in composite ones too.
    for foreign_key in tables
        .foreign_keys
        .iter()
        .sorted_by_key(|key| key.column_pairs.len())
    {
        for (child, parent) in foreign_key.column_id_pairs() {
            if database[child].column_type.is_date() && database[parent].column_type.is_date() {
                continue;
            }
            let is_testable = foreign_key.column_pairs.len() > 1
                && [child, parent].iter().all(|id| {
                    is_descriptive(&database[*id]) && column_types.get(id) != Some(&ColumnType::Key)
                });
            let column_type = if is_testable {
                ColumnType::Code
            } else {
                ColumnType::Key
            };
            column_types.insert(child, column_type);
            column_types.insert(parent, column_type);
        }
    }
    column_types
}

fn is_key_column(database: &Database, id: ColumnId) -> bool {
    let table = &database.tables[id.table];
    let column = &database[id];
    let is_opaque_key_part = table.primary_key.contains(&id.column)
        && (table.primary_key.len() == 1 || !is_descriptive(column))
        && !column.column_type.is_date();
    is_opaque_key_part || is_identifier_column(table, id.column)
}

/// Whether a foreign key, a declaration, a flag or its name shows that the column is a key.
fn is_expected_key(
    raw_tables: &[RawTable],
    tables: &Tables,
    overrides: &SchemaOverrides,
    id: ColumnId,
) -> bool {
    let name = &tables.database[id].name;
    tables.foreign_keys.iter().any(|key| has_column(key, id))
        || raw_tables[id.table].primary_key.contains(name)
        || overrides.primary_keys.contains_key(&id.table)
        || is_possible_key_name(name)
}
