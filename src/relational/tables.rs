//! A task's tables with their schema: foreign keys, target column and timestamp columns.

use std::sync::Arc;

use itertools::Itertools;

use super::names::find_name;
use crate::diagnostics::{Diagnostic, format_truncated_list};
use crate::logic::{Classification, ColumnName, Term, format_cell};
use crate::store::{Cell, Column, ColumnId, Database, JoinCondition, MISSING, Name, Number, Table};

/// Texts that denote a missing value, compared case-insensitively.
pub const MISSING_VALUE_MARKERS: [&str; 8] = ["", "?", "na", "n/a", "null", "nan", "#n/a", r"\n"];

/// Maximum number of distinct values that are fetched for a column whose rows stay in a database.
/// RILA tests a categorical column only up to this number, so that both backends agree.
pub const MAX_LISTED_VALUES: usize = 1000;

#[derive(Clone, Default)]
pub struct Tables {
    pub database: Database,
    /// Each leads from the referencing table to the referenced table.
    pub foreign_keys: Vec<JoinCondition>,
    /// The column of labels.
    pub target: Option<ColumnId>,
    /// At most one column per table, for the as-of cutoff of
    /// [`RowVisibility`](super::RowVisibility). Empty if there is no cutoff.
    pub timestamp_columns: Vec<ColumnId>,
    /// The foreign keys along which a row inherits the timestamps of its parent.
    pub timestamp_links: Vec<JoinCondition>,
    /// The tables whose rows are hidden if their timestamp or the cutoff is missing.
    pub event_tables: Vec<usize>,
    /// The time from a row's cutoff until its label is known: days, or units of a numeric cutoff.
    pub label_delay: Option<f64>,
    /// Columns that no learned rule may test.
    pub ignored_columns: Vec<ColumnId>,
    /// Results of schema inference that are reported to the user.
    pub notes: Vec<String>,
}

impl Tables {
    /// Tables without rows that have the columns recorded in a theory.
    pub fn from_classification(classification: &Classification) -> Result<Tables, Diagnostic> {
        let names = classification
            .column_types
            .iter()
            .map(|(column, _)| &column.table)
            .unique();
        let empty_tables = names.map(|name| create_empty_table(name, classification));
        let mut tables = Tables {
            database: Database::new(empty_tables.collect()),
            ..Tables::default()
        };
        // A hand-written theory need not record a type for every column that it names.
        tables.target = tables.find_column(&classification.target).ok();
        tables.restore_cutoff(classification)?;
        Ok(tables)
    }

    /// Panics if there is no target.
    pub fn get_target_column(&self) -> ColumnId {
        self.target.expect("the tables have a target")
    }

    pub fn find_table(&self, name: &str) -> Result<usize, Diagnostic> {
        let names = self.database.tables.iter().map(|table| &table.name);
        find_name(name, names.clone()).ok_or_else(|| {
            Diagnostic::error(format!("there is no table `{name}`"))
                .with_hint(format!(
                    "the tables are {}",
                    format_truncated_list(names.clone())
                ))
                .with_suggestion(name, names)
        })
    }

    pub fn find_column(&self, name: &ColumnName) -> Result<ColumnId, Diagnostic> {
        let table = self.find_table(&name.table)?;
        let names = self.database.tables[table]
            .columns
            .iter()
            .map(|column| &column.name);
        let column = find_name(&name.column, names.clone()).ok_or_else(|| {
            Diagnostic::error(format!("`{}` has no column `{}`", name.table, name.column))
                .with_suggestion(&name.column, names)
        })?;
        Ok(ColumnId { table, column })
    }

    pub fn get_column_name(&self, column: ColumnId) -> ColumnName {
        ColumnName {
            table: self.database.tables[column.table].name.clone(),
            column: self.database[column].name.clone(),
        }
    }

    /// The joins that a learned rule may follow from `table`: the foreign keys in both directions.
    pub fn iter_joins_from(&self, table: usize) -> impl Iterator<Item = JoinCondition> {
        self.foreign_keys
            .iter()
            .flat_map(|key| [key.clone(), key.reversed()])
            .filter(move |join| join.from == table && !self.is_table_ignored(join.to))
    }

    pub fn is_table_ignored(&self, table: usize) -> bool {
        self.database
            .column_ids(table)
            .all(|column| self.ignored_columns.contains(&column))
    }

    /// A copy in which only `rows` keep their labels.
    pub fn with_only_labels(&self, rows: &[u32]) -> Tables {
        let mut tables = self.clone();
        if let Some(target) = self.target {
            let mut labels = self.database[target].clone();
            labels.codes.fill(MISSING);
            for &row in rows {
                labels.codes[row as usize] = self.database[target].codes[row as usize];
            }
            tables.database.replace_column(target, labels);
        }
        tables
    }

    /// The primary key of `row`, with its columns separated by `|`. Without a primary key it is
    /// the 1-based row number.
    pub fn format_key(&self, table: usize, row: usize) -> String {
        let mut key = String::new();
        self.write_key(table, row, &mut key);
        key
    }

    /// Overwrites `key` with [`Tables::format_key`], which avoids an allocation per row.
    pub fn write_key(&self, table: usize, row: usize, key: &mut String) {
        let table = &self.database.tables[table];
        let mut digits = itoa::Buffer::new();
        key.clear();
        if table.primary_key.is_empty() {
            key.push_str(digits.format(row + 1));
        }
        for (position, &column_index) in table.primary_key.iter().enumerate() {
            if position > 0 {
                key.push('|');
            }
            let column = &table.columns[column_index];
            match column.get_cell(row) {
                Some(Cell::Text(text)) => key.push_str(text),
                Some(Cell::Number(Number::Int(integer))) if !column.column_type.is_date() => {
                    key.push_str(digits.format(*integer))
                }
                Some(cell) => key.push_str(&format_cell(cell, column.column_type)),
                None => {}
            }
        }
    }

    /// The constant that denotes `row` in facts: its primary key if that is a single unique
    /// column, or else its 1-based number.
    pub fn get_row_identity(&self, table: usize, row: usize) -> Term {
        let table = &self.database.tables[table];
        match table.primary_key[..] {
            [key] if table.columns[key].is_unique() => Term::from_cell(
                table.columns[key]
                    .get_cell(row)
                    .expect("a unique column has no missing values"),
            ),
            _ => Term::int(row as i64 + 1),
        }
    }

    /// The variable that denotes a row of `table` in a rule, such as `OrderItem` for `order_item`.
    pub fn get_row_variable(&self, table: usize) -> Term {
        let words = self.database.tables[table]
            .name
            .split(|character: char| !character.is_ascii_alphanumeric());
        let name: String = words
            .filter(|word| !word.is_empty())
            .map(|word| word[..1].to_uppercase() + &word[1..])
            .collect();
        Term::var(if name.starts_with(char::is_alphabetic) {
            &name
        } else {
            "Row"
        })
    }
}

fn create_empty_table(name: &Name, classification: &Classification) -> Table {
    let columns = classification
        .column_types
        .iter()
        .filter(|(column, _)| column.table == *name)
        .map(|(column_name, column_type)| {
            let mut column = Column::new(column_name.column.clone(), *column_type);
            column.coding = classification.get_coding(column_name);
            Arc::new(column)
        })
        .collect_vec();
    let mut primary_key = Vec::new();
    if *name == classification.target.table {
        for key_column in classification.key.iter().flatten() {
            primary_key.extend(columns.iter().position(|column| column.name == *key_column));
        }
    }
    Table {
        name: name.clone(),
        schema: None,
        row_count: 0,
        columns,
        primary_key,
        row_id_column: Some("_rowid_"),
    }
}
