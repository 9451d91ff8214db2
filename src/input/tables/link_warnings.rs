//! Warnings about links that are missing, or that match few values.

use itertools::Itertools;

use super::shared_keys::find_connected_tables;
use crate::backend::{TableBackend, TableColumn};
use crate::diagnostics::{Diagnostic, Result, format_truncated_list};
use crate::relational::Tables;
use crate::store::{Database, JoinCondition};

/// A link is reported if more than this fraction of its values has no match. A single such value
/// is usually a placeholder, like 0 for no manager.
const MAX_UNMATCHED_FRACTION: f64 = 0.1;

pub fn warn_about_unreachable_tables(tables: &Tables) -> Option<Diagnostic> {
    let target_table = tables.target?.table;
    let components = find_connected_tables(tables);
    let unreachable_names = (0..tables.database.tables.len())
        .filter(|&index| !components.equiv(index, target_table) && !tables.is_table_ignored(index))
        .map(|index| format!("`{}`", tables.database.tables[index].name))
        .collect_vec();
    if unreachable_names.is_empty() {
        return None;
    }
    let names = format_truncated_list(unreachable_names);
    let warning = Diagnostic::warning(format!("no link leads from the target to {names}"));
    Some(warning.with_hint("`ilp schema` shows the foreign keys, and `--link a.x=b.id` adds one"))
}

/// Requires the final types of the key columns.
pub fn warn_about_unmatched_values(
    database: &Database,
    foreign_key: &JoinCondition,
    backend: &dyn TableBackend,
) -> Result<Option<Diagnostic>> {
    let (unit, total_count, unmatched_count) =
        if let Ok((child, parent)) = foreign_key.column_id_pairs().exactly_one() {
            let shared_count = backend.count_shared_values(
                TableColumn {
                    table: &database.tables[child.table],
                    column: &database[child],
                },
                TableColumn {
                    table: &database.tables[parent.table],
                    column: &database[parent],
                },
            )?;
            let value_count = database[child].distinct_count();
            (
                "values",
                value_count,
                value_count.saturating_sub(shared_count),
            )
        } else if backend.is_in_memory() {
            let row_count = database.tables[foreign_key.from].row_count;
            ("rows", row_count, database.count_orphans(foreign_key))
        } else {
            return Ok(None);
        };
    if unmatched_count < 2 || unmatched_count as f64 <= MAX_UNMATCHED_FRACTION * total_count as f64
    {
        return Ok(None);
    }
    let (children, parents): (Vec<_>, Vec<_>) = foreign_key
        .column_id_pairs()
        .map(|(child, parent)| {
            (
                database.format_column_name(child),
                database.format_column_name(parent),
            )
        })
        .unzip();
    let children = children.join(",");
    let text = format!(
        "{unmatched_count} of the {total_count} {unit} of {children} have no match in {}",
        parents.join(",")
    );
    let hint = format!(
        "rules find no related row for them; if the columns are unrelated, pass `--link '{children}=none'`"
    );
    Ok(Some(Diagnostic::warning(text).with_hint(hint)))
}
