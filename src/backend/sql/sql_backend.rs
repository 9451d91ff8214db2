//! The [`TableBackend`] for rows that stay in their database. It runs only `SELECT` statements.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::builder::{
    AliasScope, JoinSource, JoinType, ROOT_ALIAS, SqlBuilder, TreeScan, format_any_bit_test,
    read_query_indexes,
};
use super::cells::{CellConverter, DATE_VALUE_SCALE};
use super::drivers::{Connection, ResultRow};
use super::join_keys::coerce_join_key;
use super::matcher::SqlRuleMatcher;
use super::refinements::{MAX_ATTRIBUTES_PER_STATEMENT, count_refinements};
use super::syntax::{
    format_case, format_column_reference, format_equalities, format_table_name,
    format_values_table, generate_names, name_expressions, quote_identifier,
};
use crate::backend::{
    CountContext, CoverageGroup, CutoffCounts, RefinementCounts, RefinementParent, TableBackend,
    TableColumn, ValueGap, compute_column_quantiles,
};
use crate::backend::{RuleMatcher, RuleSet};
use crate::diagnostics::{Diagnostic, Result};
use crate::relational::{BinnedAttribute, JoinTree, PathQuery, Tables};
use crate::store::{Column, ColumnId, Database, JoinCondition, Number, Table};

pub struct SqlBackend {
    connection: Arc<Connection>,
}

impl SqlBackend {
    pub fn new(connection: Arc<Connection>) -> SqlBackend {
        SqlBackend { connection }
    }

    fn create_builder<'t>(&self, tables: &'t Tables, root: usize) -> SqlBuilder<'t> {
        SqlBuilder::for_database(self.connection.dialect, tables, root)
    }

    fn query_count(&self, statement: &str) -> Result<usize> {
        let [count] = self.connection.query_counts(statement)?;
        Ok(count)
    }

    /// The SQL equivalent of [`compute_column_quantiles`] for each of `columns`, which belong to
    /// one table.
    fn query_quantiles(
        &self,
        database: &Database,
        columns: &[ColumnId],
        part_count: usize,
    ) -> Result<Vec<Vec<ValueGap>>> {
        let converter = CellConverter::for_snapshot(self.connection.dialect);
        let mut numbers = Vec::new();
        for &column in columns {
            let value = converter.format_value("t", &database[column])?;
            numbers.push(format!("CAST({value} AS DOUBLE PRECISION)"));
        }
        let distinct_values = format!(
            "SELECT DISTINCT p.column_index, {} AS v FROM {} AS t CROSS JOIN \"ilp columns\" AS p",
            format_case("p.column_index", numbers.iter().enumerate(), "INTEGER"),
            quote_identifier(&database.tables[columns[0].table].name)
        );
        let ranked_values = format!(
            "SELECT column_index, v, \
             LEAD(v) OVER (PARTITION BY column_index ORDER BY v) AS next_value, \
             ROW_NUMBER() OVER (PARTITION BY column_index ORDER BY v) AS value_rank, \
             COUNT(*) OVER (PARTITION BY column_index) AS n\n\
             FROM ({distinct_values}) AS distinct_rows WHERE v IS NOT NULL"
        );
        let statement = format!(
            "WITH {}\nSELECT column_index, v, next_value FROM ({ranked_values}) AS ranked\n\
             WHERE value_rank < n AND value_rank * {part_count} % n < {part_count} \
             ORDER BY column_index, v",
            format_values_table("ilp columns", "column_index", 0..columns.len())
        );
        let mut gaps_by_column = vec![Vec::new(); columns.len()];
        self.connection.for_each_row(&statement, |row| {
            let column_index = row.get_count(0);
            let column = &database[columns[column_index]];
            gaps_by_column[column_index].push(ValueGap {
                lower: read_numeric_value(row, 1, column),
                upper: read_numeric_value(row, 2, column),
            });
        })?;
        Ok(gaps_by_column)
    }
}

/// Reads a value of `column` that the statement has cast to a float.
fn read_numeric_value(row: &dyn ResultRow, index: usize, column: &Column) -> Number {
    let float = row.get_number(index).map_or(0.0, Number::to_f64);
    if column.column_type.is_date() {
        Number::from_f64(float / DATE_VALUE_SCALE)
    } else {
        Number::from_f64(float)
    }
}

impl TableBackend for SqlBackend {
    fn is_in_memory(&self) -> bool {
        false
    }

    fn require_in_memory(&self, operation: &str) -> Result<()> {
        let error = Diagnostic::error(format!(
            "{operation} needs the rows of {} in memory",
            self.connection.name
        ));
        let hint = "load them with `--in-database=off`, and raise --max-cells if they exceed it";
        Err(error.with_hint(hint).into())
    }

    fn is_unique(&self, table: &Table, columns: &[usize]) -> Result<bool> {
        let references = columns
            .iter()
            .map(|&index| format_column_reference("t", &table.columns[index]));
        let distinct_count = self.query_count(&format!(
            "SELECT COUNT(*) FROM (SELECT DISTINCT {} FROM {} AS t) AS distinct_rows",
            references.format(", "),
            format_table_name(table.schema.as_ref(), &table.name)
        ))?;
        Ok(distinct_count == table.row_count)
    }

    fn count_shared_values(&self, child: TableColumn, parent: TableColumn) -> Result<usize> {
        let dialect = self.connection.dialect;
        let child_cell = format_column_reference("t0", child.column);
        let parent_cell = format_column_reference("t1", parent.column);
        let child_key = coerce_join_key(dialect, child_cell, child.column, parent.column);
        let parent_key = coerce_join_key(dialect, parent_cell, parent.column, child.column);
        self.query_count(&format!(
            "SELECT COUNT(DISTINCT {parent_key}) FROM {} AS t0 JOIN {} AS t1 ON {child_key} = {parent_key}",
            format_table_name(child.table.schema.as_ref(), &child.table.name),
            format_table_name(parent.table.schema.as_ref(), &parent.table.name)
        ))
    }

    /// Each step groups by its join key and carries the number of paths per key, so no intermediate
    /// result is larger than a table.
    fn compute_join_size(&self, database: &Database, path: &[JoinCondition]) -> Result<f64> {
        let tables = Tables {
            database: database.clone(),
            ..Tables::default()
        };
        let builder = self.create_builder(&tables, path[0].from);
        let mut from_clause = builder.format_table(builder.root, "t");
        let mut path_count = "CAST(COUNT(*) AS DOUBLE PRECISION)";
        for join in path {
            let keys = builder.format_join_keys(join, JoinSource::Row("t"), "t");
            let key_count = keys.source.len();
            from_clause = format!(
                "(SELECT {}, {path_count} AS n FROM {from_clause} GROUP BY {}) AS path_counts\n\
                 JOIN {} ON {}",
                name_expressions("k", &keys.source).join(", "),
                (1..=key_count).join(", "),
                builder.format_table(join.to, "t"),
                format_equalities(&generate_names("path_counts.k", key_count), &keys.target)
            );
            path_count = "SUM(path_counts.n)";
        }
        Ok(self.query_count(&format!("SELECT {path_count} FROM {from_clause}"))? as f64)
    }

    fn count_rows_around_cutoff(
        &self,
        tables: &Tables,
        path: &[JoinCondition],
        timestamp: ColumnId,
        cutoff: ColumnId,
    ) -> Result<CutoffCounts> {
        let tree = JoinTree::from_path(cutoff.table, path);
        let builder = self.create_builder(tables, tree.root);
        let mut scan = TreeScan::new(&builder, &tree);
        scan.join_row(JoinType::Inner, AliasScope::Queries, path.len())?;
        let alias = AliasScope::Queries.format_alias(path.len());
        let comparisons = format!(
            "SELECT CASE ({}) WHEN TRUE THEN 1 WHEN FALSE THEN 0 END AS later FROM {}{}",
            builder.format_after_cutoff_test(&alias, &timestamp.into(), &cutoff.into())?,
            scan.get_from_clause(),
            self.connection.dialect.get_optimization_fence()
        );
        let [earlier, later] = self.connection.query_counts(&format!(
            "SELECT SUM(1 - later), SUM(later) FROM ({comparisons}) AS comparisons"
        ))?;
        Ok(CutoffCounts { earlier, later })
    }

    /// Only the columns whose distinct values are not all listed need a statement.
    fn compute_quantiles(
        &self,
        database: &Database,
        columns: &[ColumnId],
        part_count: usize,
    ) -> Result<Vec<Vec<ValueGap>>> {
        let unlisted_columns = columns
            .iter()
            .copied()
            .filter(|&column| database[column].distinct_count() != database[column].values.len())
            .sorted()
            .dedup()
            .collect_vec();
        let mut queried_gaps = FxHashMap::default();
        for table_columns in unlisted_columns.chunk_by(|left, right| left.table == right.table) {
            for batch in table_columns.chunks(MAX_ATTRIBUTES_PER_STATEMENT) {
                let gaps = self.query_quantiles(database, batch, part_count)?;
                queried_gaps.extend(batch.iter().zip(gaps));
            }
        }
        Ok(columns
            .iter()
            .map(|column| match queried_gaps.get(column) {
                Some(gaps) => gaps.clone(),
                None => compute_column_quantiles(&database[*column], part_count),
            })
            .collect())
    }

    fn count_refinements(
        &self,
        context: CountContext,
        parents: &[RefinementParent],
        attributes: &[BinnedAttribute],
    ) -> Result<Vec<RefinementCounts>> {
        count_refinements(&self.connection, context, parents, attributes)
    }

    fn count_overlaps(
        &self,
        context: CountContext,
        queries: &[PathQuery],
        max_group_count: usize,
    ) -> Result<Option<Vec<CoverageGroup>>> {
        let builder = self.create_builder(context.tables, context.tree.root);
        let mut scan = TreeScan::new(&builder, context.tree);
        let masks = scan.format_masks(AliasScope::Queries, queries)?;
        let is_uncovered = scan.format_uncovered_test(context.rules)?;
        let label = builder.format_value(ROOT_ALIAS, context.get_target_column())?;
        let joined = format!(
            "SELECT {}\nFROM {}\nWHERE {label} IS NOT NULL AND {is_uncovered}{}",
            name_expressions("m", &masks).join(", "),
            scan.get_from_clause(),
            self.connection.dialect.get_optimization_fence()
        );
        let mask_columns = generate_names("m", masks.len());
        let group_keys = mask_columns.join(", ");
        let statement = format!(
            "SELECT COUNT(*), {group_keys}\nFROM ({joined}) AS joined\nWHERE {} GROUP BY {group_keys} LIMIT {}",
            format_any_bit_test(&mask_columns),
            max_group_count + 1
        );
        let groups = self
            .connection
            .query_rows(&statement, |row| CoverageGroup {
                row_count: row.get_count(0),
                query_indexes: read_query_indexes(row, 1, masks.len()),
            })?;
        Ok((groups.len() <= max_group_count).then_some(groups))
    }

    fn compile_rules<'t>(
        &self,
        tables: &'t Tables,
        rules: RuleSet,
    ) -> Result<Box<dyn RuleMatcher + 't>> {
        let matcher = SqlRuleMatcher::new(self.connection.clone(), tables, rules)?;
        Ok(Box::new(matcher))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::Watch;
    use crate::relational::fixtures::{LOAN, create_tables};

    #[test]
    fn overlaps_exclude_unlabelled_rows() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("loans.db");
        rusqlite::Connection::open(&path)
            .unwrap()
            .execute_batch(
                "CREATE TABLE loan(status); INSERT INTO loan VALUES ('good'), ('bad'), (NULL), ('?')",
            )
            .unwrap();
        let watch = Watch::default();
        let backend = SqlBackend::new(Arc::new(Connection::open(&path, &watch).unwrap()));
        let context = CountContext {
            tables: &create_tables(),
            tree: &JoinTree::new(LOAN),
            rules: &[],
            watch: &watch,
        };
        let groups = backend.count_overlaps(context, &[PathQuery::default()], 1);
        let expected = CoverageGroup {
            query_indexes: vec![0],
            row_count: 2,
        };
        assert_eq!(groups.unwrap(), Some(vec![expected]));
    }
}
