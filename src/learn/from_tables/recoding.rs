//! Refuses a column of the target table whose values correspond one-to-one to the classes.

use itertools::Itertools;

use crate::backend::{CountContext, RefinementCounts, RefinementParent};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::learn::tabular::is_leak_detectable;
use crate::relational::{BinnedAttribute, Binning, JoinTree, PathQuery, RowVisibility, Tables};
use crate::store::Column;
use crate::task::Task;

/// The number of values, such as `pending`, that a recoding may have only in unlabelled rows.
const MAX_UNLABELLED_VALUES: usize = 2;

/// Fails if a rule may test a recoding of the target, unless `allow_leaks` is on.
pub fn check_recodings(task: &Task, tables: &Tables, watch: &Watch) -> Result<()> {
    if task.settings.allow_leaks == Some(true) {
        return Ok(());
    }
    let database = &tables.database;
    let target = tables.get_target_column();
    let mut parents = Vec::new();
    let mut class_sizes = Vec::new();
    for (class_code, row_count) in (0..).zip(database[target].count_codes()).skip(1) {
        if row_count > 0 {
            let query = PathQuery::default();
            parents.push(RefinementParent { class_code, query });
            class_sizes.push(row_count);
        }
    }
    let visibility = RowVisibility::for_target(tables);
    let columns = database
        .column_ids(target.table)
        .filter(|&id| visibility.is_testable_in_root(id))
        .filter(|&id| has_compatible_counts(&database[id], &class_sizes))
        .collect_vec();
    if columns.is_empty() || !is_leak_detectable(&class_sizes) {
        return Ok(());
    }
    let context = CountContext {
        tables,
        tree: &JoinTree::new(target.table),
        rules: &[],
        watch,
    };
    let attributes = columns
        .iter()
        .map(|&id| BinnedAttribute {
            row: 0,
            binning: Binning::Values(id),
        })
        .collect_vec();
    let backend = &task.table_source.backend;
    let counts = backend.count_refinements(context, &parents, &attributes)?;
    let counts_by_attribute = counts.iter().into_group_map_by(|cell| cell.attribute_index);
    let mut errors = Vec::new();
    for (index, &id) in columns.iter().enumerate() {
        if let Some(cells) = counts_by_attribute.get(&index)
            && is_one_to_one(cells, &class_sizes)
        {
            let name = database.format_column_name(id);
            let target_name = database.format_column_name(target);
            let text = format!("{name} is a recoding of the target {target_name}");
            errors.push(Diagnostic::error(text).with_hint(format!(
                "exclude it with `--ignore '{name}'`, or pass `--allow-leaks` if it is known at \
                 prediction time"
            )));
        }
    }
    if errors.is_empty() {
        Ok(())
    } else {
        Err(Error::Failed(errors))
    }
}

/// Whether `column` has few values, and for each class one with at least as many rows.
fn has_compatible_counts(column: &Column, class_sizes: &[usize]) -> bool {
    let is_testable = column.column_type.is_categorical() || column.column_type.is_numeric();
    if !is_testable || column.distinct_count() > class_sizes.len() + MAX_UNLABELLED_VALUES {
        return false;
    }
    let code_counts = column.count_codes();
    code_counts.len() >= class_sizes.len()
        && std::iter::zip(
            code_counts.iter().sorted().rev(),
            class_sizes.iter().sorted().rev(),
        )
        .all(|(row_count, class_size)| row_count >= class_size)
}

/// `cells` are the non-empty cells of a contingency table of values and classes. One class may have
/// none, because a missing value can be its code.
fn is_one_to_one(cells: &[&RefinementCounts], class_sizes: &[usize]) -> bool {
    cells.len() + 1 >= class_sizes.len()
        && cells.iter().all(|cell| {
            cell.counts.negatives == 0 && cell.counts.positives == class_sizes[cell.parent_index]
        })
}
