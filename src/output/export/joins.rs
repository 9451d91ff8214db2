//! Rejects a join that matches different constants, for the exports that join by equality.

use itertools::Itertools;

use crate::diagnostics::{Diagnostic, Result};
use crate::logic::{Clause, Term};
use crate::relational::{Tables, collect_references, find_root_table};
use crate::store::ColumnId;

/// Fails if a join in `rules` matches two cells that are not the same constant, such as the text
/// `007` and the number 7. `is_converted` tells the column pairs that the export converts itself.
pub fn check_exact_joins(
    rules: &[Clause],
    tables: &Tables,
    is_converted: impl Fn(ColumnId, ColumnId) -> bool,
) -> Result<()> {
    // A body that does not resolve is reported when it is translated.
    let joins = rules
        .iter()
        .filter_map(|rule| {
            let root = find_root_table(&rule.body, tables)?.ok()?;
            collect_references(&rule.body, root, tables).ok()
        })
        .flat_map(|references| references.joins)
        .chain(tables.timestamp_links.clone())
        .unique()
        .collect_vec();
    let database = &tables.database;
    for (from, to) in joins.iter().flat_map(|join| join.column_id_pairs()) {
        if is_converted(from, to) {
            continue;
        }
        let codes = database[from].translate_codes(&database[to]);
        for (cell, &code) in database[from].values.iter().zip(&codes[1..]) {
            if let Some(other_cell) = database[to].decode_value(code)
                && other_cell != cell
            {
                let error = Diagnostic::error(format!(
                    "cannot export: `ilp predict` joins {} in {} to {} in {}, and the export would not",
                    Term::from_cell(cell),
                    database.format_column_name(from),
                    Term::from_cell(other_cell),
                    database.format_column_name(to)
                ));
                return Err(error.with_hint("write the key alike in both tables").into());
            }
        }
    }
    Ok(())
}
