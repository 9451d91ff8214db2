//! A table as its source stores it, before type inference.

use crate::logic::{ColumnName, format_cell};
use crate::relational::{find_name, is_same_name};
use crate::store::{ColumnType, DictionaryColumn, Name};

#[derive(Default)]
pub struct RawTable {
    pub name: Name,
    /// The schema that qualifies `name` in SQL.
    pub schema: Option<Name>,
    /// The file or database, as diagnostics name it.
    pub source_name: String,
    pub format: SourceFormat,
    pub row_count: usize,
    pub columns: Vec<RawColumn>,
    /// The keys that the database declares.
    pub primary_key: Vec<Name>,
    pub foreign_keys: Vec<DeclaredForeignKey>,
    /// The pseudo-column that identifies a row in the database.
    pub row_id_column: Option<&'static str>,
}

#[derive(Default)]
pub enum SourceFormat {
    /// A database or a data frame, whose cells may be numbers as well as text.
    #[default]
    Typed,
    Csv {
        delimiter: u8,
        /// The line on which each row starts.
        line_numbers: Vec<u32>,
    },
}

pub struct RawColumn {
    pub name: Name,
    pub dictionary: DictionaryColumn,
    /// The type that the database declares.
    pub declared_type: Option<ColumnType>,
}

pub struct DeclaredForeignKey {
    pub columns: Vec<Name>,
    pub parent_table: Name,
    /// Empty for the primary key of `parent_table`.
    pub parent_columns: Vec<Name>,
}

/// The columns that a reader loads.
pub enum ColumnSelection {
    All,
    /// An empty table name is any table.
    Only(Vec<ColumnName>),
}

impl ColumnSelection {
    pub fn contains(&self, table: &str, column: &str) -> bool {
        match self {
            ColumnSelection::All => true,
            ColumnSelection::Only(names) => names.iter().any(|name| {
                (name.table.is_empty() || is_same_name(&name.table, table))
                    && is_same_name(&name.column, column)
            }),
        }
    }
}

impl RawTable {
    pub fn is_csv(&self) -> bool {
        matches!(self.format, SourceFormat::Csv { .. })
    }

    /// The index of each of `names`, or `None` if one of them is not a column.
    pub fn find_columns(&self, names: &[Name]) -> Option<Vec<usize>> {
        let column_names = self.columns.iter().map(|column| &column.name);
        names
            .iter()
            .map(|name| find_name(name, column_names.clone()))
            .collect()
    }

    /// The value at `value_index` of `column`, after its location.
    pub fn describe_value(&self, column: &RawColumn, value_index: usize) -> String {
        let value = format_cell(&column.dictionary.values[value_index], ColumnType::Text);
        format!("{}: `{value}`", self.format_location(column, value_index))
    }

    /// The location of the first cell of `column` that has the value at `value_index`.
    pub fn format_location(&self, column: &RawColumn, value_index: usize) -> String {
        let codes = &column.dictionary.codes;
        let row_index = codes
            .iter()
            .position(|&code| code as usize == value_index + 1)
            .unwrap_or(0);
        let row = match &self.format {
            SourceFormat::Csv { line_numbers, .. } => format!("line {}", line_numbers[row_index]),
            // The rows were not loaded.
            SourceFormat::Typed if column.dictionary.statistics.is_some() => {
                format!("table `{}`", self.name)
            }
            SourceFormat::Typed => format!("table `{}`, row {}", self.name, row_index + 1),
        };
        format!("{}, {row}, column `{}`", self.source_name, column.name)
    }
}
