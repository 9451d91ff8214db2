//! Joins keys that differ only in case or Unicode composition, by giving them one spelling.
//!
//! That is safe only if the referenced key has no two such values, and its database does not
//! declare it case-sensitive.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::raw_table::RawTable;
use crate::backend::sql::drivers::{Connection, Dialect};
use crate::diagnostics::Result;
use crate::relational::Tables;
use crate::store::{
    Cell, Column, ColumnId, ColumnType, DictionaryColumn, JoinCondition, KeyCollation, Name,
    normalize_category,
};

const SQLITE_COLLATION_QUERY: &str = "SELECT t.name, c.name, c.coll \
    FROM pragma_table_list AS t, pragma_index_list(t.name) AS i, pragma_index_xinfo(i.name) AS c \
    WHERE t.schema = 'main' AND t.type = 'table' AND i.\"unique\" AND c.key AND c.name IS NOT NULL \
    ORDER BY i.origin = 'c' DESC";

/// Sets the collation of each column of a unique key. A constraint overrides a separate index.
pub fn read_key_collations(connection: &Connection, raw_tables: &mut [RawTable]) -> Result<()> {
    if connection.dialect != Dialect::Sqlite {
        return Ok(());
    }
    connection.for_each_row(SQLITE_COLLATION_QUERY, |row| {
        let collation = if row.get_name(2).eq_ignore_ascii_case("nocase") {
            KeyCollation::CaseInsensitive
        } else {
            KeyCollation::CaseSensitive
        };
        let column = raw_tables
            .iter_mut()
            .filter(|table| table.name == row.get_name(0))
            .flat_map(|table| &mut table.columns)
            .find(|column| column.name == row.get_name(1));
        if let Some(column) = column {
            column.dictionary.key_collation = Some(collation);
        }
    })
}

/// Sets `ignores_key_case` on the columns of `joins` that need it, and gives equal keys one form.
/// The columns on which it is already set keep it.
pub fn unify_key_case(raw_tables: &[RawTable], tables: &mut Tables, joins: &[JoinCondition]) {
    for mut group in group_joined_columns(joins) {
        let database = &tables.database;
        if group.iter().any(|&id| !is_key_type(&database[id])) {
            continue;
        }
        let parent = find_parent_column(tables, &group);
        let should_ignore_case = group.iter().any(|&id| database[id].coding.ignores_key_case)
            || parent.is_some_and(|parent| needs_case_folding(raw_tables, tables, &group, parent));
        if !should_ignore_case {
            continue;
        }
        // The first spelling is kept, and predictions show the target table's key.
        group.sort_by_key(|&id| (!is_target_key(tables, id), Some(id) != parent));
        let mut canonical_texts = FxHashMap::default();
        for id in group {
            let column = canonicalize_column(&tables.database[id], &mut canonical_texts);
            tables.database.replace_column(id, column);
        }
    }
}

fn is_key_type(column: &Column) -> bool {
    matches!(column.column_type, ColumnType::Key | ColumnType::Code)
}

fn is_target_key(tables: &Tables, id: ColumnId) -> bool {
    tables.target.is_some_and(|target| target.table == id.table)
        && tables.database.tables[id.table].primary_key == [id.column]
}

/// The connected components of the columns that `joins` equate.
fn group_joined_columns(joins: &[JoinCondition]) -> Vec<Vec<ColumnId>> {
    let mut groups: Vec<Vec<ColumnId>> = Vec::new();
    for (from, to) in joins.iter().flat_map(JoinCondition::column_id_pairs) {
        let connected = groups.extract_if(.., |group| group.contains(&from) || group.contains(&to));
        let merged = connected.flatten().chain([from, to]).unique().collect();
        groups.push(merged);
    }
    groups
}

/// The referenced column of `group`. A theory records no foreign keys, so then it is a unique one.
fn find_parent_column(tables: &Tables, group: &[ColumnId]) -> Option<ColumnId> {
    let database = &tables.database;
    let references = tables.foreign_keys.iter();
    let parents = references
        .flat_map(JoinCondition::column_id_pairs)
        .map(|(_, parent)| parent)
        .collect_vec();
    group
        .iter()
        .copied()
        .filter(|&id| parents.contains(&id) || parents.is_empty() && database[id].is_unique())
        .max_by_key(|&id| database[id].distinct_count())
}

fn needs_case_folding(
    raw_tables: &[RawTable],
    tables: &Tables,
    group: &[ColumnId],
    parent_id: ColumnId,
) -> bool {
    let parent = &tables.database[parent_id];
    // A target column that a theory adds has no raw column.
    let raw_parent = raw_tables[parent_id.table].columns.get(parent_id.column);
    let has_variants = match raw_parent.and_then(|column| column.dictionary.key_collation) {
        Some(collation) => collation == KeyCollation::CaseInsensitive,
        None => {
            let mut children = group.iter().filter(|&&id| id != parent_id);
            parent.statistics.is_none()
                && children.any(|&id| tables.database[id].count_spelling_variants(parent) > 0)
        }
    };
    let texts = parent.values.iter().filter_map(Cell::as_text);
    has_variants
        && texts
            .map(|text| normalize_category(text, ColumnType::Text))
            .all_unique()
}

/// `canonical_texts` maps a normalized text to its first spelling.
fn canonicalize_column(column: &Column, canonical_texts: &mut FxHashMap<String, Name>) -> Column {
    let mut canonical_column = if column.statistics.is_some() {
        column.clone()
    } else {
        let mut dictionary = DictionaryColumn::default();
        dictionary.codes = column.codes.clone();
        dictionary.values = column.values.clone();
        dictionary.storage = column.storage;
        let cells = column.values.iter();
        let cells = cells.map(|cell| Some(canonicalize_cell(cell, canonical_texts)));
        dictionary.to_typed_column(column.name.clone(), column.column_type, cells.collect())
    };
    canonical_column.coding = column.coding.clone();
    canonical_column.coding.ignores_key_case = true;
    canonical_column
}

fn canonicalize_cell(cell: &Cell, canonical_texts: &mut FxHashMap<String, Name>) -> Cell {
    let Cell::Text(text) = cell else {
        return cell.clone();
    };
    let entry = canonical_texts.entry(normalize_category(text, ColumnType::Text));
    Cell::Text(entry.or_insert_with(|| text.clone()).clone())
}
