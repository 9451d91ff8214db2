//! Reports the cells of a SQLite table that cannot be read as they are stored.

use super::raw_table::RawTable;
use crate::backend::sql::drivers::{CellDefect, ResultRow};
use crate::diagnostics::{Diagnostic, Result, format_count};

#[derive(Clone, Default)]
struct ColumnDefects {
    first_invalid_row_index: Option<usize>,
    large_blob_count: usize,
}

/// The defects of one table, by column.
pub struct DefectCounter {
    columns: Vec<ColumnDefects>,
}

impl DefectCounter {
    pub fn new(table: &RawTable) -> DefectCounter {
        DefectCounter {
            columns: vec![ColumnDefects::default(); table.columns.len()],
        }
    }

    pub fn check_cell(&mut self, row: &dyn ResultRow, row_index: usize, column_index: usize) {
        let defects = &mut self.columns[column_index];
        match row.find_defect(column_index) {
            Some(CellDefect::InvalidText) => {
                defects.first_invalid_row_index.get_or_insert(row_index);
            }
            Some(CellDefect::LargeBlob) => defects.large_blob_count += 1,
            None => {}
        }
    }

    /// Invalid text is an error, since replacing its bytes would merge distinct values. Columns for
    /// whose name `is_ignored` holds are not reported.
    pub fn report_defects(
        &self,
        table: &RawTable,
        is_ignored: impl Fn(&str) -> bool,
    ) -> Result<Vec<Diagnostic>> {
        let mut warnings = Vec::new();
        for (column, defects) in table.columns.iter().zip(&self.columns) {
            if is_ignored(&column.name) {
                continue;
            }
            let name = format!("{}.{}", table.name, column.name);
            if let Some(row_index) = defects.first_invalid_row_index {
                let text = format!(
                    "{}, table `{}`, row {}, column `{}`: the text is not valid UTF-8",
                    table.source_name,
                    table.name,
                    row_index + 1,
                    column.name
                );
                let hint = format!("convert the column to UTF-8, or pass `--ignore '{name}'`");
                return Err(Diagnostic::error(text).with_hint(hint).into());
            }
            if defects.large_blob_count > 0 {
                warnings.push(Diagnostic::warning(format!(
                    "{name} is read as missing in {} with a blob that is too large for a key",
                    format_count(defects.large_blob_count, "row")
                )));
            }
        }
        Ok(warnings)
    }
}
