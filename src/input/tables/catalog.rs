//! Builds a database's tables, columns and declared keys, without any rows, and reports what is
//! left out.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::names::is_key_name;
use super::raw_table::{ColumnSelection, DeclaredForeignKey, RawColumn, RawTable};
use crate::backend::sql::catalog::{
    CatalogColumn, ForeignKeyPart, query_columns, query_foreign_keys, query_views,
};
use crate::backend::sql::drivers::{Connection, Dialect};
use crate::diagnostics::{Diagnostic, Result, format_truncated_list};
use crate::store::{ColumnType, DictionaryColumn, Name, StorageType};

/// `text_columns` are read in the database's text form, even if their type is converted to a number
/// by default or is not supported. Only what `selection` contains is reported in `warnings`.
pub fn read_catalog(
    connection: &Connection,
    selection: &ColumnSelection,
    text_columns: &ColumnSelection,
    ignored_columns: &ColumnSelection,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<RawTable>> {
    let columns = query_columns(connection)?;
    let key_parts = query_foreign_keys(connection)?;
    let linked_columns: FxHashSet<_> = key_parts
        .iter()
        .flat_map(|part| {
            [
                (&part.table, &part.column),
                (&part.parent_table, &part.parent_column),
            ]
        })
        .collect();
    let mut tables = Vec::new();
    let mut skipped_columns = Vec::new();
    // Rules name a table without its schema, so only the first table of each name is read.
    for table_columns in columns
        .chunk_by(|a, b| a.table == b.table && a.schema == b.schema)
        .unique_by(|table_columns| &table_columns[0].table)
    {
        let mut table = create_table(connection, table_columns);
        for column in table_columns {
            let is_key =
                column.key_index > 0 || linked_columns.contains(&(&column.table, &column.name));
            let is_text = text_columns.contains(&column.table, &column.name);
            match build_column(column, connection.dialect, is_key, is_text) {
                Some(raw_column) => table.columns.push(raw_column),
                // `--ignore` must find the column that it names.
                None if ignored_columns.contains(&column.table, &column.name) => {
                    table
                        .columns
                        .push(create_column(column, StorageType::Skipped, None));
                }
                None => skipped_columns.push(column),
            }
        }
        if table_columns
            .iter()
            .any(|column| column.key_index > 0 && !column.is_permitted)
        {
            table.primary_key.clear();
        }
        if !table.columns.is_empty() {
            tables.push(table);
        }
    }
    add_foreign_keys(&mut tables, &key_parts);
    skipped_columns.retain(|column| selection.contains(&column.table, &column.name));
    warnings.extend(report_skipped_columns(&skipped_columns, connection));
    if let ColumnSelection::All = selection {
        warnings.extend(report_views(connection)?);
    }
    Ok(tables)
}

fn create_table(connection: &Connection, columns: &[CatalogColumn]) -> RawTable {
    RawTable {
        name: columns[0].table.clone(),
        schema: columns[0].schema.clone(),
        source_name: connection.name.clone(),
        primary_key: columns
            .iter()
            .filter(|column| column.key_index > 0)
            .sorted_by_key(|column| column.key_index)
            .map(|column| column.name.clone())
            .collect(),
        row_id_column: columns[0].row_id_column,
        ..RawTable::default()
    }
}

/// `None` if the column cannot be read.
fn build_column(
    column: &CatalogColumn,
    dialect: Dialect,
    is_key: bool,
    is_text: bool,
) -> Option<RawColumn> {
    let is_binary_key = column.sql_type == "bytea" && is_key_name(&column.name);
    let (storage, declared_type) = match column.storage {
        _ if !column.is_permitted => return None,
        Some(storage) if storage.is_converted() && (is_key || is_text) => {
            (StorageType::Other, None)
        }
        Some(storage) if storage.is_converted() => (storage, Some(ColumnType::Number)),
        Some(storage) => (storage, get_declared_type(&column.sql_type)),
        // Only PostgreSQL can cast every type to text.
        None if dialect != Dialect::Postgres => return None,
        None if is_key || is_binary_key => (StorageType::Other, Some(ColumnType::Key)),
        None if is_text => (StorageType::Other, None),
        None => return None,
    };
    Some(create_column(column, storage, declared_type))
}

fn create_column(
    column: &CatalogColumn,
    storage: StorageType,
    declared_type: Option<ColumnType>,
) -> RawColumn {
    let mut dictionary = DictionaryColumn::default();
    dictionary.storage = storage;
    RawColumn {
        name: column.name.clone(),
        dictionary,
        declared_type,
    }
}

fn add_foreign_keys(tables: &mut [RawTable], key_parts: &[ForeignKeyPart]) {
    for parts in key_parts.chunk_by(|a, b| a.table == b.table && a.key_id == b.key_id) {
        let first = &parts[0];
        let parent_table = match &first.parent_schema {
            // The qualified name matches no table, not even one of the same name in another schema.
            Some(schema) if find_table(tables, &first.parent_table, Some(schema)).is_none() => {
                format!("{schema}.{}", first.parent_table).into()
            }
            _ => first.parent_table.clone(),
        };
        let parent_columns = parts.iter().map(|part| part.parent_column.clone());
        if let Some(table_index) = find_table(tables, &first.table, first.schema.as_ref()) {
            tables[table_index].foreign_keys.push(DeclaredForeignKey {
                columns: parts.iter().map(|part| part.column.clone()).collect(),
                parent_table,
                parent_columns: parent_columns.filter(|name| !name.is_empty()).collect(),
            });
        }
    }
}

fn find_table(tables: &[RawTable], name: &Name, schema: Option<&Name>) -> Option<usize> {
    tables
        .iter()
        .position(|table| table.name == *name && table.schema.as_ref() == schema)
}

fn report_skipped_columns(columns: &[&CatalogColumn], connection: &Connection) -> Vec<Diagnostic> {
    let (unsupported, forbidden): (Vec<&CatalogColumn>, Vec<_>) =
        columns.iter().partition(|column| column.is_permitted);
    let mut warnings = Vec::new();
    if !unsupported.is_empty() {
        let names = unsupported
            .iter()
            .map(|column| format!("{}.{} ({})", column.table, column.name, column.sql_type));
        let text = format!(
            "columns of an unsupported type are not read: {}",
            names.format(", ")
        );
        let mut warning = Diagnostic::warning(text);
        if connection.dialect == Dialect::Postgres {
            warning = warning.with_hint("`--column TABLE.COLUMN=text` reads one as text");
        }
        warnings.push(warning);
    }
    if !forbidden.is_empty() {
        let names = forbidden
            .iter()
            .map(|column| format!("{}.{}", column.table, column.name));
        warnings.push(Diagnostic::warning(format!(
            "columns without the SELECT privilege are not read: {}",
            format_truncated_list(names)
        )));
    }
    warnings
}

fn report_views(connection: &Connection) -> Result<Option<Diagnostic>> {
    let names = query_views(connection)?;
    let list = format_truncated_list(names.iter().map(|name| format!("`{name}`")));
    let text = format!("views and virtual tables are not read: {list}");
    Ok((!names.is_empty()).then(|| Diagnostic::note(text)))
}

/// Matches substrings of the type name, as SQLite's affinity rules do.
fn get_declared_type(sql_type: &str) -> Option<ColumnType> {
    let rules: [(&[&str], ColumnType); 4] = [
        (&["blob"], ColumnType::Key),
        (&["date", "timestamp"], ColumnType::Date),
        (&["char", "text", "clob"], ColumnType::Text),
        (
            &["int", "real", "floa", "doub", "num", "dec"],
            ColumnType::Number,
        ),
    ];
    let sql_type = sql_type.to_lowercase();
    rules
        .into_iter()
        .find(|(substrings, _)| {
            substrings
                .iter()
                .any(|substring| sql_type.contains(substring))
        })
        .map(|(_, column_type)| column_type)
}
