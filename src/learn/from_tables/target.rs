//! The column of labels.

use itertools::Itertools;

use crate::diagnostics::{Diagnostic, Result, format_count, format_truncated_list};
use crate::relational::Tables;
use crate::store::{Column, ColumnId, ColumnType, Name};

const MAX_CLASSES: usize = 1000;
/// With more classes than this, they must average two rows each. Otherwise the column is a measurement or a key.
const MAX_SINGLETON_CLASSES: usize = 20;

/// The target column, if it has classes to learn.
pub fn get_target_column(tables: &Tables) -> Result<ColumnId> {
    let database = &tables.database;
    let Some(target) = tables.target else {
        let columns = database
            .all_column_ids()
            .filter(|&column| database[column].column_type != ColumnType::Key);
        let names =
            format_truncated_list(columns.map(|column| database.format_column_name(column)));
        let error = Diagnostic::error("name the column to learn with --target");
        return Err(error.with_hint(format!("the columns are {names}")).into());
    };
    let name = database.format_column_name(target);
    let row_counts = &database[target].count_codes()[1..];
    let class_count =
        database[target].distinct_count() - row_counts.iter().filter(|&&count| count == 0).count();
    let row_count: usize = row_counts.iter().sum();
    if class_count == 0 {
        return Err(Diagnostic::error(format!(
            "no row has a value in {name}, so there is nothing to learn from"
        ))
        .into());
    }
    if class_count > MAX_CLASSES
        || class_count > MAX_SINGLETON_CLASSES && 2 * class_count > row_count
    {
        let rows = format_count(row_count, "row");
        let error = Diagnostic::error(format!(
            "{name} has {class_count} different values in {rows}, too many for classes"
        ));
        let hint = format!(
            "rules predict one of at most {MAX_CLASSES} classes that recur; discretize a measurement first"
        );
        return Err(error.with_hint(hint).into());
    }
    Ok(target)
}

/// The classes that have rows, the most frequent first.
pub fn list_classes(labels: &Column) -> Vec<Name> {
    let counts = labels.count_codes();
    let classes = counts[1..]
        .iter()
        .zip(&labels.values)
        .filter(|(count, _)| **count > 0);
    classes
        .sorted()
        .rev()
        .filter_map(|(_, cell)| cell.as_text().cloned())
        .collect()
}
