//! SQL expressions that convert a stored cell to its column's type, as the readers in `input` do,
//! whether the database stores it typed or as text.
//!
//! A *value* is the converted cell. A missing value is NULL, a category is normalized, and a date is
//! the text `yyyymmddhhmmss`.

use super::categories::CategoryNormalizer;
use super::dates::{convert_formatted_date, convert_iso_date, convert_native_date, is_native_date};
use super::drivers::Dialect;
use super::stages::ExpressionChain;
use super::syntax::{format_case, format_column_reference};
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::format_cell;
use crate::store::{
    CENSORING_OFFSET, CURRENCY_SIGNS, Cell, Column, ColumnType, DIGIT_GROUP_SEPARATORS, Number,
    StorageType, UNICODE_MINUS, format_date_digits, normalize_category,
};

/// The factor between a date's value, cast to a number, and its in-memory form `yyyymmdd.hhmmss`.
pub const DATE_VALUE_SCALE: f64 = 1e6;

/// The characters that `str::trim` removes, in SQLite.
const SQLITE_WHITESPACE: &str = "CHAR(9, 10, 11, 12, 13, 32, 133, 160, 5760, 8192, 8193, 8194, 8195, \
    8196, 8197, 8198, 8199, 8200, 8201, 8202, 8232, 8233, 8239, 8287, 12288)";

/// The rows on which a statement runs.
#[derive(Clone, Copy, PartialEq)]
enum RowSource {
    /// The rows that `Column::statistics` describes, so that conversions which change none of them
    /// can be omitted.
    Snapshot,
    /// Any rows of a database.
    Database,
    /// Any rows of CSV files that were imported into SQLite.
    ImportedCsv,
}

#[derive(Clone, Copy)]
pub struct CellConverter {
    dialect: Dialect,
    row_source: RowSource,
}

impl CellConverter {
    /// For statements that run in the snapshot from which the column statistics were computed.
    pub fn for_snapshot(dialect: Dialect) -> CellConverter {
        CellConverter {
            dialect,
            row_source: RowSource::Snapshot,
        }
    }

    /// For a statement that may run on any rows. Unless `is_database`, they come from CSV files.
    pub fn for_export(dialect: Dialect, is_database: bool) -> CellConverter {
        CellConverter {
            dialect,
            row_source: if is_database {
                RowSource::Database
            } else {
                RowSource::ImportedCsv
            },
        }
    }

    pub fn dialect(self) -> Dialect {
        self.dialect
    }

    /// Whether every format of the readers is converted. That takes subqueries, which are too slow
    /// for counting.
    pub fn is_sqlite_export(self) -> bool {
        self.dialect == Dialect::Sqlite && self.row_source != RowSource::Snapshot
    }

    fn is_canonical(self, column: &Column) -> bool {
        self.row_source == RowSource::Snapshot
            && column
                .statistics
                .as_ref()
                .is_some_and(|statistics| statistics.is_canonical)
    }

    /// The value of `column` in the row `alias`, to be compared with the values of its dictionary.
    pub fn format_value(self, alias: &str, column: &Column) -> Result<String> {
        self.format_compared_value(alias, column, &column.values)
    }

    /// The value of `column` in the row `alias`. A category is normalized only as far as a
    /// comparison with `constants` requires. Fails for a format that the dialect cannot convert.
    pub fn format_compared_value(
        self,
        alias: &str,
        column: &Column,
        constants: &[Cell],
    ) -> Result<String> {
        let cell = format_column_reference(alias, column);
        Ok(match column.column_type {
            ColumnType::Key if self.is_sqlite_export() => self.convert_key(&cell, None),
            ColumnType::Key => cell,
            column_type if column_type.is_date() => self.convert_date(cell, column)?,
            _ if column.storage == StorageType::Integer => cell,
            _ if column.storage.is_float() => self.dialect.nullify_non_finite(&cell),
            ColumnType::Text | ColumnType::Code => {
                self.convert_category(cell, column, constants)?
            }
            _ => self.convert_number(&cell, column.column_type),
        })
    }

    /// The text of `cell`, without the padding that the readers remove.
    pub fn trim_cell(self, cell: &str) -> String {
        if self.row_source == RowSource::ImportedCsv {
            format!("TRIM({cell}, {SQLITE_WHITESPACE})")
        } else {
            self.dialect.trim_text(cell)
        }
    }

    /// A chain that starts with `expression`.
    pub fn start_chain(self, expression: String) -> ExpressionChain {
        ExpressionChain::new(expression, self.is_sqlite_export())
    }

    /// `parse_key` in SQLite. If `numeric_condition` holds, any text that is a number, such as
    /// `007`, is converted too.
    pub fn convert_key(self, cell: &str, numeric_condition: Option<&str>) -> String {
        let markers = match self.row_source {
            RowSource::ImportedCsv => r"'', '\N'",
            _ => "''",
        };
        let mut key = self.start_chain(self.trim_cell(cell));
        key.bind_expression(|text| {
            let integer = format!("CAST({text} AS INTEGER)");
            let number = format!("CAST({text} AS NUMERIC)");
            // The comparison converts `text` only if all of it is a number.
            let numeric_arm = numeric_condition
                .map(|condition| format!(" WHEN {number} = {text} AND {condition} THEN {number}"))
                .unwrap_or_default();
            format!(
                "CASE WHEN {text} = {integer} || '' \
                 OR {text} LIKE '%0' AND RTRIM({text}, '0') = {integer} || '.' THEN {integer}\
                 {numeric_arm} WHEN {text} NOT IN ({markers}) THEN {text} END"
            )
        });
        format!(
            "CASE WHEN TYPEOF({cell}) IN ('integer', 'blob') THEN {cell} ELSE {} END",
            key.into_sql()
        )
    }

    fn convert_category(self, cell: String, column: &Column, constants: &[Cell]) -> Result<String> {
        let dialect = self.dialect;
        if self.is_canonical(column) {
            return Ok(match column.storage {
                StorageType::Text | StorageType::Any => cell,
                _ => dialect.cast_to_text(&cell),
            });
        }
        if dialect == Dialect::Postgres
            && self.row_source != RowSource::Snapshot
            && is_native_date(column.storage)
        {
            return Err(create_date_category_error(column).into());
        }
        let normalizer = CategoryNormalizer::new(dialect, column.column_type, constants);
        let mut value = self.start_chain(self.trim_cell(&cell));
        value.bind_expression(|text| {
            let mut is_present = format!("NOT {}", dialect.format_missing_test(text));
            if column.coding.has_na_value {
                is_present += &format!(" OR LOWER({text}) = 'na'");
            }
            let category = if normalizer.has_integer_constant() {
                dialect.strip_zero_fraction(text)
            } else {
                text.into()
            };
            format!("CASE WHEN {is_present} THEN {category} END")
        });
        normalizer.normalize_characters(&mut value);
        Ok(value.into_sql())
    }

    fn convert_number(self, cell: &str, column_type: ColumnType) -> String {
        if self.is_sqlite_export() {
            return format!(
                "CASE WHEN TYPEOF({cell}) IN ('integer', 'real') THEN {} ELSE {} END",
                self.dialect.nullify_non_finite(cell),
                self.convert_formatted_number(cell, column_type)
            );
        }
        let text = self.dialect.trim_text(cell);
        if column_type == ColumnType::CommaNumber {
            let text = self.dialect.format_replace(&text, ',', ".");
            self.dialect.cast_to_number(&text, &text)
        } else {
            self.dialect.cast_to_number(cell, &text)
        }
    }

    /// `parse_number` in SQLite, whose `CAST` ignores a suffix such as `)` or a unit.
    fn convert_formatted_number(self, cell: &str, column_type: ColumnType) -> String {
        let dialect = self.dialect;
        let mut number = self.start_chain(self.trim_cell(cell));
        let mut replacements = Vec::new();
        if column_type == ColumnType::CommaNumber {
            number.bind_expression(|text| {
                let mut has_groups = format!("INSTR({text}, ',')");
                if self.row_source == RowSource::ImportedCsv {
                    has_groups += &format!(" OR {text} GLOB '*.[0-9][0-9][0-9]*'");
                }
                let ungrouped = dialect.format_replace(text, '.', "");
                format!("CASE WHEN {has_groups} THEN {ungrouped} ELSE {text} END")
            });
            replacements.push((',', "."));
        } else {
            replacements.push((',', ""));
        }
        let removed = DIGIT_GROUP_SEPARATORS.into_iter().chain(CURRENCY_SIGNS);
        replacements.extend(removed.chain(['%']).map(|character| (character, "")));
        replacements.extend([('(', "-"), (UNICODE_MINUS, "-")]);
        number.replace_characters(dialect, &replacements);
        number.bind_expression(|text| {
            let bound = format!("LTRIM({text}, '<>=≤≥')");
            format!(
                "CASE WHEN {} THEN CAST({bound} AS NUMERIC) + CASE WHEN {text} GLOB '<[^=]*' \
                 THEN -{CENSORING_OFFSET:e} WHEN {text} GLOB '>[^=]*' THEN {CENSORING_OFFSET:e} ELSE 0 END END",
                dialect.format_digit_prefix_test(&bound)
            )
        });
        number.into_sql()
    }

    fn convert_date(self, cell: String, column: &Column) -> Result<String> {
        if is_native_date(column.storage) {
            return Ok(convert_native_date(self.dialect, &cell, column.storage));
        }
        if self.is_sqlite_export() {
            // A column of type REAL stores 20240131 as 20240131.0.
            let cell = format!(
                "CASE TYPEOF({cell}) WHEN 'real' THEN CAST({cell} AS INTEGER) ELSE {cell} END"
            );
            let mut date = self.start_chain(self.trim_cell(&cell));
            date.bind_expression(|text| convert_formatted_date(text, column));
            return Ok(date.into_sql());
        }
        if column.column_type != ColumnType::Date {
            return Err(create_date_format_error(column).into());
        }
        Ok(convert_iso_date(self.dialect, &self.trim_cell(&cell)))
    }

    /// `cell` as a constant that is comparable with the value of `column`.
    pub fn format_constant(self, cell: &Cell, column: &Column) -> String {
        match cell {
            Cell::Number(date) if column.column_type.is_date() => {
                self.dialect.quote_string(&format_date_digits(*date))
            }
            Cell::Number(number) => format_number(*number),
            Cell::Text(text) if column.storage.is_numeric() => match Number::parse_decimal(text) {
                Some(number) => format_number(number),
                None => "NULL".into(),
            },
            Cell::Text(text)
                if column.column_type.is_categorical() && !self.is_canonical(column) =>
            {
                let normalized = normalize_category(text, column.column_type);
                self.dialect.quote_string(&normalized)
            }
            Cell::Text(text) => self.dialect.quote_string(text),
        }
    }

    /// Maps `value` to its dictionary code in `column`, or to NULL if `column` does not list it.
    pub fn format_dictionary_code(self, value: &str, column: &Column) -> String {
        let constants = column
            .values
            .iter()
            .map(|cell| self.format_constant(cell, column));
        format_case(value, constants.zip(1_usize..), "INTEGER")
    }
}

pub fn format_number(number: Number) -> String {
    format_cell(&Cell::Number(number), ColumnType::Number)
}

fn create_date_category_error(column: &Column) -> Diagnostic {
    Diagnostic::error(format!(
        "cannot export to SQL: column `{}` has the type {}, but stores dates, \
         whose text depends on the session",
        column.name,
        column.column_type.name()
    ))
    .with_hint(format!("learn with --column '{}=date'", column.name))
}

fn create_date_format_error(column: &Column) -> Diagnostic {
    Diagnostic::error(format!(
        "column `{}` has the type {}, but the database can convert only ISO 8601 dates",
        column.name,
        column.column_type.name()
    ))
    .with_hint(
        "store the dates as 2024-01-31, or exclude the column with --ignore, \
         and with `--as-of none` if it is the timestamp of its rows",
    )
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::backend::sql::drivers::Connection;
    use crate::control::Watch;

    /// Converts the text `stored` in SQLite, as an export does.
    fn convert_text(stored: &str, column_type: ColumnType) -> Option<Cell> {
        let dialect = Dialect::Sqlite;
        let column = Column::new("c".into(), column_type);
        let value = CellConverter::for_export(dialect, false).format_value("t", &column);
        let statement = format!(
            "SELECT {} FROM (SELECT {} AS c) AS t",
            value.unwrap(),
            dialect.quote_string(stored)
        );
        let connection = Connection::open(Path::new(":memory:"), &Watch::default()).unwrap();
        let rows = connection.query_rows(&statement, |row| row.get_cell(0));
        rows.unwrap().remove(0)
    }

    #[test]
    fn formatted_numbers_are_parsed() {
        for (stored, column_type, expected) in [
            ("$1,234.5", ColumnType::Number, Some(1234.5)),
            ("(1'000)", ColumnType::Number, Some(-1000.0)),
            ("−12 kg", ColumnType::Number, Some(-12.0)),
            ("1.234,5 €", ColumnType::CommaNumber, Some(1234.5)),
            ("n/a", ColumnType::Number, None),
        ] {
            let number = convert_text(stored, column_type).and_then(|cell| cell.as_number());
            assert_eq!(number.map(Number::to_f64), expected, "{stored}");
        }
    }

    #[test]
    fn categories_and_dates_are_normalized() {
        for (stored, column_type, expected) in [
            (" Gold ", ColumnType::Text, Some("gold")),
            (" Gold ", ColumnType::Code, Some("Gold")),
            ("N/A", ColumnType::Text, None),
            ("2024-01-31", ColumnType::Date, Some("20240131000000")),
            ("2024-01-31 08:05", ColumnType::Date, Some("20240131080500")),
            (
                "2024-01-31T08:05:09.5Z",
                ColumnType::Date,
                Some("20240131080509"),
            ),
            (
                "1/2/24 1:05 PM -03:30",
                ColumnType::DateDmy,
                Some("20240201163500"),
            ),
            ("Sept 3, 2021", ColumnType::DateYmd, Some("20210903000000")),
            ("?", ColumnType::Date, None),
        ] {
            let expected = expected.map(|text| Cell::Text(text.into()));
            assert_eq!(convert_text(stored, column_type), expected, "{stored}");
        }
    }
}
