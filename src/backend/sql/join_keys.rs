//! Converts the columns of an equi-join, so that SQL matches the rows that
//! `Column::translate_codes` matches.

use super::categories::CategoryNormalizer;
use super::cells::CellConverter;
use super::drivers::Dialect;
use super::syntax::{format_column_reference, quote_identifier};
use crate::backend::TableColumn;
use crate::diagnostics::Result;
use crate::store::{Column, ColumnType, StorageType};

/// Converts `cell`, a stored cell of `column`, for a join with `other_column` in a statement that
/// runs on the rows that the columns' statistics describe.
pub fn coerce_join_key(
    dialect: Dialect,
    cell: String,
    column: &Column,
    other_column: &Column,
) -> String {
    let is_padded = column
        .statistics
        .as_ref()
        .is_some_and(|statistics| statistics.is_padded);
    let key = coerce_storage(dialect, cell, column, other_column, is_padded);
    if !has_folded_case(column, other_column) {
        key
    } else if dialect == Dialect::Sqlite {
        // Unlike a function, a collation lets SQLite build an index for the join.
        format!("{key} COLLATE NOCASE")
    } else {
        format!("LOWER({key})")
    }
}

fn has_folded_case(column: &Column, other_column: &Column) -> bool {
    [column, other_column].iter().all(|column| {
        let ignores_case = column.coding.ignores_key_case || column.column_type == ColumnType::Text;
        ignores_case && matches!(column.storage, StorageType::Any | StorageType::Text)
    })
}

/// Text is compared with a number as a number, and with any other type as text. A join on a bare
/// column is fastest, so a value is converted only if the types differ or if `is_padded`.
fn coerce_storage(
    dialect: Dialect,
    cell: String,
    column: &Column,
    other_column: &Column,
    is_padded: bool,
) -> String {
    let is_comparable = dialect == Dialect::Sqlite
        || (column.storage == other_column.storage && column.storage != StorageType::Other);
    if column.storage.is_numeric() || (is_comparable && !is_padded) {
        return cell;
    }
    let text = dialect.trim_text(&cell);
    if other_column.storage.is_numeric() {
        dialect.cast_to_number(&cell, &text)
    } else if is_padded {
        format!("NULLIF({}, '')", dialect.strip_zero_fraction(&text))
    } else {
        text
    }
}

/// One side of a join in an exported statement.
pub struct ExportedJoinKey<'a> {
    pub converter: CellConverter,
    pub column: &'a Column,
    pub other: TableColumn<'a>,
    /// Whether the input has a cell that is empty, or has spaces or a zero fraction. SQLite's keys
    /// are always converted, but a server would lose its indexes.
    pub is_padded: bool,
}

impl ExportedJoinKey<'_> {
    /// The key in the row `alias` of the base table.
    pub fn format_key(&self, alias: &str) -> Result<String> {
        let converter = self.converter;
        let dialect = converter.dialect();
        let column = self.column;
        let other_column = self.other.column;
        let cell = format_column_reference(alias, column);
        let key = if column.column_type != ColumnType::Key {
            let constants = [&column.values[..], &other_column.values].concat();
            let value = converter.format_compared_value(alias, column, &constants)?;
            if column.column_type.is_categorical() {
                coerce_storage(dialect, value, column, other_column, false)
            } else {
                value
            }
        } else if !converter.is_sqlite_export() {
            coerce_storage(dialect, cell, column, other_column, self.is_padded)
        } else if other_column.column_type.is_categorical() {
            format!("{} || ''", converter.convert_key(&cell, None))
        } else {
            converter.convert_key(&cell, Some(&self.format_numeric_join_test()))
        };
        Ok(if has_folded_case(column, other_column) {
            self.fold_case(key)
        } else {
            key
        })
    }

    /// The condition that the other column has only numbers, so that `007` matches its 7.
    fn format_numeric_join_test(&self) -> String {
        let other_cell = format_column_reference("other", self.other.column);
        format!(
            "NOT EXISTS (SELECT 1 FROM {} AS other WHERE TYPEOF({}) = 'text')",
            quote_identifier(&self.other.table.name),
            self.converter.convert_key(&other_cell, None)
        )
    }

    fn fold_case(&self, key: String) -> String {
        let dialect = self.converter.dialect();
        let constants = self.column.values.iter().chain(&self.other.column.values);
        let normalizer = CategoryNormalizer::new(dialect, ColumnType::Text, constants);
        let mut key = self.converter.start_chain(key);
        if dialect == Dialect::Postgres {
            key.wrap_expression(|key| dialect.cast_to_text(key));
        }
        normalizer.normalize_characters(&mut key);
        let message = "export again with an input that has the letters of this key: ";
        normalizer.require_known_characters(&mut key, message);
        key.into_sql()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn coerce_key(dialect: Dialect, storage: StorageType, other_storage: StorageType) -> String {
        let mut column = Column::new("id".into(), ColumnType::Key);
        let mut other_column = column.clone();
        column.storage = storage;
        other_column.storage = other_storage;
        coerce_join_key(dialect, "id".into(), &column, &other_column)
    }

    #[test]
    fn a_join_key_is_converted_only_if_the_types_differ() {
        use StorageType::{Integer, Other, Text};
        assert_eq!(coerce_key(Dialect::Trino, Text, Text), "id");
        assert_eq!(coerce_key(Dialect::Trino, Integer, Text), "id");
        assert_eq!(coerce_key(Dialect::Sqlite, Text, Integer), "id");
        assert!(coerce_key(Dialect::Trino, Text, Integer).contains("TRY_CAST"));
        assert_eq!(
            coerce_key(Dialect::Trino, Other, Other),
            "TRIM(BOTH ' ' FROM CAST(id AS VARCHAR))"
        );
    }
}
