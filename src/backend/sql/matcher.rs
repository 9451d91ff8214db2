//! Applies a theory's rules to the rows of the target table inside the database.

use std::sync::Arc;

use itertools::Itertools;

use super::builder::{AliasScope, ROOT_ALIAS, SqlBuilder, TreeScan, read_query_indexes};
use super::drivers::{Connection, ResultRow};
use super::syntax::{generate_names, name_expressions};
use crate::backend::{RuleCoverage, RuleMatcher, RuleSet};
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::format_cell;
use crate::relational::{JoinTree, PathQuery, Tables};
use crate::store::{Cell, Column, ColumnType};

/// Rules that consist of joins and comparisons, as queries over one join tree.
pub struct SqlRuleMatcher<'t> {
    connection: Arc<Connection>,
    tables: &'t Tables,
    tree: JoinTree,
    queries: Vec<PathQuery>,
    is_first_match_only: bool,
}

/// A statement whose last columns, `m0`, `m1` and so on, are the masks of the matching rules.
struct MaskSelect {
    statement: String,
    mask_count: usize,
}

impl<'t> SqlRuleMatcher<'t> {
    pub fn new(connection: Arc<Connection>, tables: &'t Tables, rules: RuleSet) -> Result<Self> {
        let root = tables.get_target_column().table;
        let mut tree = JoinTree::new(root);
        let mut queries = Vec::new();
        for clause in rules.clauses {
            let query = PathQuery::from_clause(clause, root, tables)?;
            let Some(query) = query.and_then(|query| tree.insert_query(&query)) else {
                let error = Diagnostic::error(format!(
                    "only joins and comparisons can be run inside {}",
                    connection.name
                ));
                let hint = "run the statement of `ilp export --to sql` in the database, \
                            or load the rows with `--in-database=off` and a higher --max-cells";
                return Err(error.with_span(clause.span.clone()).with_hint(hint).into());
            };
            queries.push(query);
        }
        Ok(SqlRuleMatcher {
            connection,
            tables,
            tree,
            queries,
            is_first_match_only: rules.is_first_match_only,
        })
    }

    fn create_builder(&self) -> SqlBuilder<'t> {
        SqlBuilder::for_database(self.connection.dialect, self.tables, self.tree.root)
    }

    /// For each root row, selects `leading_values` as `v0`, `v1` and so on, and then the masks.
    fn build_select(&self, builder: &SqlBuilder, leading_values: &[String]) -> Result<MaskSelect> {
        let mut scan = TreeScan::new(builder, &self.tree);
        let masks = scan.format_masks(AliasScope::Queries, &self.queries)?;
        let mut select_list = name_expressions("v", leading_values);
        select_list.extend(name_expressions("m", &masks));
        Ok(MaskSelect {
            statement: format!(
                "SELECT {}\nFROM {}",
                select_list.join(", "),
                scan.get_from_clause()
            ),
            mask_count: masks.len(),
        })
    }
}

impl RuleMatcher for SqlRuleMatcher<'_> {
    /// The rows are ordered by primary key. Without one they are ordered by row ID and numbered
    /// from 1.
    fn match_rows(&self, visit: &mut dyn FnMut(&str, &[usize])) -> Result<()> {
        let builder = self.create_builder();
        let table = builder.get_root_table();
        let mut key_columns = builder.format_primary_key(ROOT_ALIAS);
        if key_columns.is_empty() {
            let Some(row_id) = table.row_id_column else {
                let error = Diagnostic::error(format!("table `{}` has no primary key", table.name));
                return Err(error
                    .with_hint("specify one with --key when learning")
                    .into());
            };
            key_columns.push(format!("{ROOT_ALIAS}.{row_id}"));
        }
        let select = self.build_select(&builder, &key_columns)?;
        let statement = format!("{}\nORDER BY {}", select.statement, key_columns.join(", "));
        let mut row_number = 0_usize;
        self.connection.for_each_row(&statement, |row| {
            row_number += 1;
            let key = if table.primary_key.is_empty() {
                row_number.to_string()
            } else {
                (0..key_columns.len())
                    .map(|index| read_key_part(row, index))
                    .join("|")
            };
            visit(
                &key,
                &read_query_indexes(row, key_columns.len(), select.mask_count),
            );
        })
    }

    /// Reads the labels that are stored in the database.
    fn count_coverage(&self, _labels: &Column) -> Result<Vec<RuleCoverage>> {
        let dialect = self.connection.dialect;
        let builder = self.create_builder();
        let target = self.tables.get_target_column();
        let label = builder.format_value(ROOT_ALIAS, target)?;
        let label_code = builder
            .converter
            .format_dictionary_code(&label, builder.get_column(target));
        let select = self.build_select(&builder, &[label_code])?;

        let mut group_keys = vec![String::from("v0")];
        for mask in generate_names("m", select.mask_count) {
            group_keys.push(if self.is_first_match_only {
                // `mask & -mask` keeps only the lowest set bit, which reduces the number of groups.
                dialect.format_bit_and(&[mask.clone(), format!("-{mask}")])
            } else {
                mask
            });
        }
        let statement = format!(
            "SELECT COUNT(*), {}\nFROM ({}{}) AS joined WHERE v0 IS NOT NULL GROUP BY {}",
            group_keys.join(", "),
            select.statement,
            dialect.get_optimization_fence(),
            (2..2 + group_keys.len()).join(", ")
        );
        self.connection.query_rows(&statement, |row| RuleCoverage {
            row_count: row.get_count(0),
            label_code: row.get_count(1) as u32,
            rule_indexes: read_query_indexes(row, 2, select.mask_count),
            rows: Vec::new(),
        })
    }
}

/// Formats one column of a primary key as `Tables::format_key` does.
fn read_key_part(row: &dyn ResultRow, index: usize) -> String {
    match row.get_cell(index) {
        None => String::new(),
        Some(Cell::Text(text)) => text.into(),
        Some(Cell::Number(number)) => {
            format_cell(&Cell::Number(number.normalize()), ColumnType::Key)
        }
    }
}
