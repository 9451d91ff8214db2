//! Reads CSV files as spreadsheets export them: with any common delimiter, a title above the
//! header, a row of units, blank rows, totals and a footer.

mod layout;
mod quotes;
mod rows;
mod totals;

use std::path::Path;

use csv::StringRecord;
use indexmap::IndexSet;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::raw_table::{ColumnSelection, RawColumn, RawTable, SourceFormat};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::input::source::{has_extension, read_source};
use crate::store::{DictionaryColumn, Name};
use layout::CsvLayout;
use rows::CsvRowReader;

const MAX_COLUMNS: usize = 10_000;
const CELLS_PER_BATCH: usize = 1 << 15;
/// Limits the batch of a small file to one row per this many bytes, since its records are
/// allocated up front.
const MIN_BYTES_PER_BATCH_ROW: usize = 64;

/// A selected column while its cells are read.
struct ColumnBuilder {
    field_index: usize,
    dictionary: DictionaryColumn,
}

impl ColumnBuilder {
    fn push_cells(&mut self, records: &[StringRecord]) {
        for record in records {
            self.dictionary
                .push_text(record.get(self.field_index).unwrap_or_default());
        }
    }

    /// Whether the column has neither a name nor a value, as after a trailing delimiter.
    fn is_blank(&self, header: &StringRecord) -> bool {
        let mut values = self.dictionary.values.iter();
        header[self.field_index].trim().is_empty()
            && values.all(|cell| cell.as_text().is_some_and(|text| text.trim().is_empty()))
    }
}

pub fn is_csv_file(path: &Path) -> bool {
    has_extension(path, &["csv", "tsv", "tab", "psv", "asc"])
}

/// `table_name` defaults to the stem of the file name.
pub fn read_csv(
    path: &Path,
    table_name: Option<&Name>,
    selection: &ColumnSelection,
    warnings: &mut Vec<Diagnostic>,
    watch: &Watch,
) -> Result<RawTable> {
    let source = read_source(path, watch)?;
    let layout = CsvLayout::detect(&source.text)
        .ok_or_else(|| Diagnostic::error(format!("{} is empty", source.name)))?;
    if layout.header.len() > MAX_COLUMNS {
        let text = format!("{} has more than {MAX_COLUMNS} columns", source.name);
        return Err(Diagnostic::error(text).into());
    }
    let table_name = match table_name {
        Some(name) => name.clone(),
        None => path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into(),
    };
    let column_names = choose_column_names(&layout.header);
    let mut builders = column_names
        .iter()
        .positions(|name| selection.contains(&table_name, name))
        .map(|field_index| ColumnBuilder {
            field_index,
            dictionary: DictionaryColumn::default(),
        })
        .collect_vec();

    let mut reader = CsvRowReader::new(&source, &layout, watch);
    let batch_size = CELLS_PER_BATCH
        .div_ceil(column_names.len())
        .min(source.text.len() / MIN_BYTES_PER_BATCH_ROW + 1);
    read_cells(&mut reader, &mut builders, batch_size, watch)?;
    let line_numbers = reader.finish(warnings);

    let mut columns = Vec::new();
    for mut builder in builders
        .into_iter()
        .filter(|builder| !builder.is_blank(&layout.header))
    {
        builder.dictionary.release_lookup_table();
        columns.push(RawColumn {
            name: column_names[builder.field_index].clone(),
            dictionary: builder.dictionary,
            declared_type: None,
        });
    }
    Ok(RawTable {
        name: table_name,
        source_name: source.name.clone(),
        row_count: line_numbers.len(),
        format: SourceFormat::Csv {
            delimiter: layout.delimiter,
            line_numbers,
        },
        columns,
        // The SQL export assumes that the file is imported into SQLite.
        row_id_column: Some("_rowid_"),
        ..RawTable::default()
    })
}

/// Parses each batch of rows while the previous batch is added to the columns.
fn read_cells(
    reader: &mut CsvRowReader,
    builders: &mut [ColumnBuilder],
    batch_size: usize,
    watch: &Watch,
) -> Result<()> {
    let mut current_batch = vec![StringRecord::new(); batch_size];
    let mut next_batch = current_batch.clone();
    let mut row_count = reader.read_batch(&mut current_batch)?;
    while row_count > 0 {
        let records = &current_batch[..row_count];
        let (next_row_count, ()) = rayon::join(
            || reader.read_batch(&mut next_batch),
            || {
                builders
                    .par_iter_mut()
                    .for_each(|builder| builder.push_cells(records))
            },
        );
        row_count = next_row_count?;
        std::mem::swap(&mut current_batch, &mut next_batch);
        watch.check_cancelled()?;
    }
    Ok(())
}

/// A column without a name is called `columnN`, and a duplicate name gets a numeric suffix.
fn choose_column_names(header: &StringRecord) -> Vec<Name> {
    let mut names = IndexSet::<Name>::new();
    let mut last_suffixes = FxHashMap::<String, usize>::default();
    for (field, column_number) in header.iter().zip(1..) {
        let base_name = if field.trim().is_empty() {
            format!("column{column_number}")
        } else {
            field.split_whitespace().join(" ")
        };
        let mut name = base_name.clone();
        let suffix = last_suffixes.entry(base_name.clone()).or_insert(1);
        while !names.insert(name.into()) {
            *suffix += 1;
            name = format!("{base_name}_{suffix}");
        }
    }
    names.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn column_names_are_unique_and_not_empty() {
        let header = StringRecord::from(vec!["a", " ", "a", " unit \n price", "a"]);
        let expected = ["a", "column2", "a_2", "unit price", "a_3"];
        assert_eq!(choose_column_names(&header), expected);
    }
}
