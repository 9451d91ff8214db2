//! Reads tables that the caller already holds in memory, such as data frames.

use itertools::Itertools;

use super::build_tables;
use super::raw_table::{RawColumn, RawTable};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::Theory;
use crate::settings::Settings;
use crate::store::{DictionaryColumn, Name};
use crate::task::{RowWeights, Task};

pub struct TableData {
    pub name: Name,
    /// At least one, all of the same length.
    pub columns: Vec<ColumnData>,
    /// Only the target table may have weights.
    pub row_weights: Option<RowWeights>,
}

pub struct ColumnData {
    pub name: Name,
    pub cells: DictionaryColumn,
}

/// Builds a task to learn from or, with a `theory`, to apply it to.
pub fn read_table_data(
    mut tables: Vec<TableData>,
    theory: Option<&Theory>,
    settings: &Settings,
    watch: &Watch,
) -> Result<Task> {
    let row_weights = tables.iter_mut().find_map(|table| table.row_weights.take());
    let raw_tables = tables.into_iter().map(convert_table).try_collect()?;
    let mut task = Task {
        settings: settings.clone(),
        row_weights,
        ..Task::default()
    };
    build_tables(&mut task, raw_tables, theory, watch)?;
    Ok(task)
}

fn convert_table(table: TableData) -> Result<RawTable> {
    let mut lengths = table.columns.iter().map(|column| column.cells.codes.len());
    let Ok(row_count) = lengths.all_equal_value() else {
        let text = format!("`{}` needs columns, all of one length", table.name);
        return Err(Diagnostic::error(text).into());
    };
    let columns = table.columns.into_iter().map(|column| RawColumn {
        name: column.name,
        dictionary: column.cells,
        declared_type: None,
    });
    Ok(RawTable {
        name: table.name,
        source_name: "the data".into(),
        row_count,
        columns: columns.collect(),
        ..RawTable::default()
    })
}
