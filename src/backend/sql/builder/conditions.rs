//! Translates the atomic parts of a rule: cell tests, join conditions and row identities.

use itertools::Itertools;

use super::views::{ExportViews, ViewColumn, ViewConversion, format_view_name};
use crate::backend::PredicateEvaluator;
use crate::backend::sql::cells::CellConverter;
use crate::backend::sql::drivers::Dialect;
use crate::backend::sql::join_keys::coerce_join_key;
use crate::backend::sql::syntax::{
    format_column_reference, format_equalities, format_negation, format_table_name,
    get_comparison_operator,
};
use crate::diagnostics::{Diagnostic, Result};
use crate::relational::{CellTest, Tables};
use crate::store::{Cell, Column, ColumnId, JoinCondition, Name, Table};

/// The alias of the row that a rule is about.
pub const ROOT_ALIAS: &str = "r0";

/// Builds the fragments of one statement about the rows of the table `root`.
pub struct SqlBuilder<'a> {
    pub tables: &'a Tables,
    pub root: usize,
    pub converter: CellConverter,
    mode: StatementMode<'a>,
}

enum StatementMode<'a> {
    /// The statement reads the base tables, and converts a cell wherever it uses its value.
    InDatabase,
    /// The statement reads views of converted values.
    Export {
        views: &'a ExportViews<'a>,
        evaluator: &'a dyn PredicateEvaluator,
    },
}

/// The left side of a join, by its alias.
#[derive(Clone, Copy)]
pub enum JoinSource<'a> {
    /// A row of the join's source table.
    Row(&'a str),
    /// A subquery with the select list of [`SqlBuilder::format_key_projection`].
    KeyProjection(&'a str),
}

/// The operands of an equi-join, converted so that `source[i]` is comparable with `target[i]`.
#[derive(Default)]
pub struct JoinKeys {
    pub source: Vec<String>,
    pub target: Vec<String>,
}

impl<'a> SqlBuilder<'a> {
    pub fn for_database(dialect: Dialect, tables: &'a Tables, root: usize) -> SqlBuilder<'a> {
        SqlBuilder {
            tables,
            root,
            converter: CellConverter::for_snapshot(dialect),
            mode: StatementMode::InDatabase,
        }
    }

    /// The statement must include the definitions of `views`.
    pub fn for_export(
        views: &'a ExportViews<'a>,
        evaluator: &'a dyn PredicateEvaluator,
    ) -> SqlBuilder<'a> {
        SqlBuilder {
            tables: views.tables,
            root: views.root,
            converter: views.converter,
            mode: StatementMode::Export { views, evaluator },
        }
    }

    pub fn get_dialect(&self) -> Dialect {
        self.converter.dialect()
    }

    pub fn get_column(&self, column: ColumnId) -> &'a Column {
        &self.tables.database[column]
    }

    pub fn get_root_table(&self) -> &'a Table {
        &self.tables.database.tables[self.root]
    }

    /// `table AS alias`, for a `FROM` clause.
    pub fn format_table(&self, table: usize, alias: &str) -> String {
        self.format_table_with_timestamps(table, alias)
            .unwrap_or_else(|| self.format_plain_table(table, alias))
    }

    pub(super) fn format_plain_table(&self, table: usize, alias: &str) -> String {
        let table = &self.tables.database.tables[table];
        let name = match self.mode {
            StatementMode::InDatabase => format_table_name(table.schema.as_ref(), &table.name),
            StatementMode::Export { .. } => format_view_name(table),
        };
        format!("{name} AS {alias}")
    }

    /// A bare reference to `column`: the stored cell in a base table, and the value in a view.
    pub(super) fn format_reference(&self, alias: &str, column: ColumnId) -> String {
        match self.mode {
            StatementMode::InDatabase => format_column_reference(alias, self.get_column(column)),
            StatementMode::Export { views, .. } => views.format_value(alias, column, &[]),
        }
    }

    /// The converted value of `column` in the row `alias`.
    pub fn format_value(&self, alias: &str, column: ColumnId) -> Result<String> {
        match self.mode {
            StatementMode::InDatabase => {
                self.converter.format_value(alias, self.get_column(column))
            }
            StatementMode::Export { .. } => Ok(self.format_reference(alias, column)),
        }
    }

    /// Like [`SqlBuilder::format_value`], for a comparison with `constants`.
    fn format_compared_value(
        &self,
        alias: &str,
        column: ColumnId,
        constants: &[Cell],
    ) -> Result<String> {
        match self.mode {
            StatementMode::InDatabase => {
                self.converter
                    .format_compared_value(alias, self.get_column(column), constants)
            }
            StatementMode::Export { views, .. } => Ok(views.format_value(alias, column, constants)),
        }
    }

    /// The condition that `column` passes `test` in the row `alias`. Except for
    /// [`CellTest::Missing`], it is NULL if the value is missing.
    pub fn format_cell_test(
        &self,
        alias: &str,
        column: ColumnId,
        test: &CellTest,
    ) -> Result<String> {
        let cells = match test {
            CellTest::Compare(_, cell) => vec![cell.clone()],
            CellTest::Missing => Vec::new(),
            CellTest::Taxonomy(predicate, word) => {
                self.list_taxonomy_members(self.get_column(column), predicate, word)?
            }
        };
        let value = self.format_compared_value(alias, column, &cells)?;
        let constants = cells
            .iter()
            .map(|cell| {
                self.converter
                    .format_constant(cell, self.get_column(column))
            })
            .join(", ");
        Ok(match test {
            CellTest::Compare(comparison, _) => {
                let operator = get_comparison_operator(*comparison);
                format!("{value} {operator} {constants}")
            }
            CellTest::Missing => format!("{value} IS NULL"),
            // An empty `IN` list is a syntax error.
            CellTest::Taxonomy(..) if cells.is_empty() => format!("{value} IN (NULL)"),
            CellTest::Taxonomy(..) => format!("{value} IN ({constants})"),
        })
    }

    /// The values of `column` for which `predicate(Value, word)` holds.
    fn list_taxonomy_members(
        &self,
        column: &Column,
        predicate: &Name,
        word: &Name,
    ) -> Result<Vec<Cell>> {
        let StatementMode::Export { evaluator, .. } = self.mode else {
            unreachable!("a query over a join tree has no taxonomy test");
        };
        if column.codes.is_empty() {
            let error = Diagnostic::error(
                "cannot export to SQL without the input: the theory uses WordNet",
            );
            let hint = "pass the input tables, so that the values in each class can be listed";
            return Err(error.with_hint(hint).into());
        }
        Ok(evaluator
            .find_matching_codes(column, predicate, word)?
            .ones()
            .filter_map(|code| column.decode_value(code as u32).cloned())
            .collect())
    }

    /// A select list of the source keys of `join` in the row `alias`.
    pub fn format_key_projection(&self, join: &JoinCondition, alias: &str) -> String {
        let keys = join
            .column_id_pairs()
            .enumerate()
            .map(|(index, (source, target))| {
                format!(
                    "{} AS k{index}",
                    self.format_join_key(alias, source, target)
                )
            });
        keys.format(", ").to_string()
    }

    /// `column` in the row `alias`, converted for a join with `other_column`.
    fn format_join_key(&self, alias: &str, column: ColumnId, other_column: ColumnId) -> String {
        match self.mode {
            StatementMode::InDatabase => coerce_join_key(
                self.get_dialect(),
                self.format_reference(alias, column),
                self.get_column(column),
                self.get_column(other_column),
            ),
            StatementMode::Export { views, .. } => {
                let conversion = ViewConversion::JoinKey(other_column);
                views.format_reference(alias, ViewColumn { column, conversion })
            }
        }
    }

    pub fn format_join_keys(
        &self,
        join: &JoinCondition,
        source: JoinSource,
        target_alias: &str,
    ) -> JoinKeys {
        let mut keys = JoinKeys::default();
        for (index, (source_id, target_id)) in join.column_id_pairs().enumerate() {
            keys.source.push(match source {
                JoinSource::Row(alias) => self.format_join_key(alias, source_id, target_id),
                JoinSource::KeyProjection(alias) => format!("{alias}.k{index}"),
            });
            keys.target
                .push(self.format_join_key(target_alias, target_id, source_id));
        }
        keys
    }

    /// The condition that `join` leads from `source` to the row `target_alias`, and that this row
    /// is visible from the root row.
    pub fn format_join_condition(
        &self,
        join: &JoinCondition,
        source: JoinSource,
        target_alias: &str,
    ) -> Result<String> {
        let keys = self.format_join_keys(join, source, target_alias);
        let mut conditions = vec![format_equalities(&keys.target, &keys.source)];
        conditions.extend(self.format_join_filters(join, target_alias)?);
        Ok(conditions.join(" AND "))
    }

    /// The condition that the row `alias` of the root table is not the root row.
    pub(super) fn format_root_exclusion(&self, alias: &str) -> Result<String> {
        let identity = self.format_row_identity(alias)?;
        let root_identity = self.format_row_identity(ROOT_ALIAS)?;
        Ok(format_negation(&format_equalities(
            &identity,
            &root_identity,
        )))
    }

    /// References to the root table's primary key in the row `alias`. Empty if it has none.
    pub fn format_primary_key(&self, alias: &str) -> Vec<String> {
        let table = self.root;
        self.get_root_table()
            .primary_key
            .iter()
            .map(|&column| self.format_reference(alias, ColumnId { table, column }))
            .collect()
    }

    /// Expressions that together identify the row `alias` of the root table. An export uses the row
    /// number or the primary key, since other columns need not stay unique. In the database, a
    /// single column is preferred because it is cheaper to group by.
    pub fn format_row_identity(&self, alias: &str) -> Result<Vec<String>> {
        let table = self.get_root_table();
        if let StatementMode::Export { views, .. } = self.mode {
            // A row number would prevent a server from inlining the view.
            return Ok(
                if self.get_dialect() == Dialect::Sqlite || table.primary_key.is_empty() {
                    vec![views.format_row_number(alias)]
                } else {
                    self.format_primary_key(alias)
                },
            );
        }
        let key_columns = table.primary_key.iter().map(|&index| &table.columns[index]);
        if let Some(column) = key_columns
            .chain(&table.columns)
            .find(|column| column.is_unique())
        {
            return Ok(vec![format_column_reference(alias, column)]);
        }
        if let Some(row_id) = table.row_id_column {
            return Ok(vec![format!("{alias}.{row_id}")]);
        }
        if table.primary_key.len() > 1 {
            return Ok(self.format_primary_key(alias));
        }
        let error = Diagnostic::error(format!("table `{}` has no unique key", table.name));
        let hint = "specify one with --key, or load the rows with `--in-database=off`";
        Err(error.with_hint(hint).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::relational::fixtures::*;
    use crate::store::StorageType;

    fn format_join(tables: &Tables, from: usize, to: usize) -> String {
        SqlBuilder::for_database(Dialect::Postgres, tables, LOAN)
            .format_join_condition(&create_join(from, to), JoinSource::Row("r1"), "r2")
            .unwrap()
    }

    #[test]
    fn a_join_without_filters_is_an_equality() {
        assert_eq!(
            format_join(&create_tables(), CARD, ACCOUNT),
            r#"r2."id" = r1."account""#
        );
    }

    #[test]
    fn a_join_to_the_root_table_excludes_the_root_and_later_rows() {
        let mut tables = create_tables();
        let mut dates = tables.database[LOAN_DATE].clone();
        dates.storage = StorageType::Date;
        let is_later = ["r2", "r0"]
            .map(|alias| format_column_reference(alias, &dates))
            .join(" > ");
        tables.database.replace_column(LOAN_DATE, dates);
        assert_eq!(
            format_join(&tables, ACCOUNT, LOAN),
            [
                r#"r2."account" = r1."id""#,
                r#"NOT COALESCE(r2."account" = r0."account", FALSE)"#,
                &format!("NOT COALESCE({is_later}, FALSE)")
            ]
            .join(" AND ")
        );
    }
}
