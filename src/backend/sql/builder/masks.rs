//! Evaluates many queries over one `JoinTree` in a single pass, with one bit per query.
//!
//! A row's mask has the bit of each query whose conditions on that row and its descendants hold. It
//! is the bitwise AND of one *factor* per distinct cell test and per child row. A factor clears the
//! bits of the queries that require it if it fails. The factor of a to-many join is the bitwise OR
//! of the masks of the joined rows, which implements `Exists`.

use indexmap::IndexMap;
use itertools::Itertools;

use super::conditions::{ROOT_ALIAS, SqlBuilder};
use super::scan::{AliasScope, JoinType, TreeScan, is_to_one};
use crate::backend::sql::drivers::ResultRow;
use crate::backend::sql::syntax::{
    format_conjunction, format_equalities, generate_names, name_expressions,
};
use crate::diagnostics::Result;
use crate::relational::PathQuery;

/// A mask is a non-negative signed 64-bit integer. Larger batches use several masks.
pub const QUERIES_PER_MASK: usize = 62;

/// The bit that represents a query.
#[derive(Clone, Copy)]
pub struct MaskBit {
    pub mask_index: usize,
    /// A power of two.
    pub value: i64,
}

impl MaskBit {
    pub fn from_query_index(query_index: usize) -> MaskBit {
        MaskBit {
            mask_index: query_index / QUERIES_PER_MASK,
            value: 1 << (query_index % QUERIES_PER_MASK),
        }
    }
}

/// The condition that some bit is set in one of `masks`.
pub fn format_any_bit_test(masks: &[String]) -> String {
    masks.iter().map(|mask| format!("{mask} <> 0")).join(" OR ")
}

/// Decodes the `mask_count` masks that start at `first_column` of `row` into ascending query
/// indexes.
pub fn read_query_indexes(
    row: &dyn ResultRow,
    first_column: usize,
    mask_count: usize,
) -> Vec<usize> {
    let mut query_indexes = Vec::new();
    for mask_index in 0..mask_count {
        let mut mask = row.get_count(first_column + mask_index);
        while mask != 0 {
            query_indexes.push(mask_index * QUERIES_PER_MASK + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
    query_indexes
}

/// The parts of a batch of queries that apply to one row of the tree.
struct RowBatch<'q> {
    row: usize,
    /// The number of queries in the whole batch, which may exceed the number of `subqueries`.
    query_count: usize,
    subqueries: Vec<Subquery<'q>>,
}

struct Subquery<'q> {
    bit: MaskBit,
    query: &'q PathQuery,
}

impl<'q> RowBatch<'q> {
    fn from_queries(queries: impl IntoIterator<Item = &'q PathQuery>) -> RowBatch<'q> {
        let subqueries = queries
            .into_iter()
            .enumerate()
            .map(|(index, query)| Subquery {
                bit: MaskBit::from_query_index(index),
                query,
            })
            .collect_vec();
        RowBatch {
            row: 0,
            query_count: subqueries.len(),
            subqueries,
        }
    }

    fn select_child(&self, child: usize) -> RowBatch<'q> {
        let mut subqueries = Vec::new();
        for parent in &self.subqueries {
            for (step, query) in parent.query.iter_joins() {
                if step.instance == child {
                    subqueries.push(Subquery {
                        bit: parent.bit,
                        query,
                    });
                }
            }
        }
        RowBatch {
            row: child,
            query_count: self.query_count,
            subqueries,
        }
    }

    fn count_masks(&self) -> usize {
        self.query_count.div_ceil(QUERIES_PER_MASK)
    }

    /// By mask index, the bits of the queries that require this row. Masks without any are absent.
    fn collect_required_bits(&self) -> IndexMap<usize, i64> {
        let mut required_bits = IndexMap::new();
        for subquery in &self.subqueries {
            *required_bits.entry(subquery.bit.mask_index).or_default() |= subquery.bit.value;
        }
        required_bits
    }

    /// The mask in which the bits of all queries are set.
    fn compute_full_mask(&self, mask_index: usize) -> i64 {
        let bit_count = QUERIES_PER_MASK.min(self.query_count - mask_index * QUERIES_PER_MASK);
        (1 << bit_count) - 1
    }

    /// A mask that lacks `required_bits` unless `condition` is true.
    fn format_factor(&self, mask_index: usize, condition: &str, required_bits: i64) -> String {
        let full_mask = self.compute_full_mask(mask_index);
        format!(
            "CASE WHEN {condition} THEN {full_mask} ELSE {} END",
            full_mask ^ required_bits
        )
    }
}

/// Whether a join at any depth of `query` has a visibility filter.
fn has_filtered_join(builder: &SqlBuilder, query: &PathQuery) -> bool {
    query.iter_joins().any(|(step, subquery)| {
        builder.has_join_filters(&step.join) || has_filtered_join(builder, subquery)
    })
}

impl TreeScan<'_> {
    /// One mask expression per [`QUERIES_PER_MASK`] of `queries`, with the bits of those that hold.
    /// A row that is already joined in `scope` is bound by that join, and every other row is
    /// existentially quantified.
    pub fn format_masks<'q>(
        &mut self,
        scope: AliasScope,
        queries: impl IntoIterator<Item = &'q PathQuery>,
    ) -> Result<Vec<String>> {
        self.format_row_masks(scope, &RowBatch::from_queries(queries))
    }

    /// The condition that none of `rules` matches the root row.
    pub fn format_uncovered_test(&mut self, rules: &[PathQuery]) -> Result<String> {
        let masks = self.format_masks(AliasScope::CoverageCounts, rules)?;
        let conditions = masks.iter().map(|mask| format!("{mask} = 0")).collect_vec();
        Ok(format_conjunction(&conditions))
    }

    fn format_row_masks(&mut self, scope: AliasScope, batch: &RowBatch) -> Result<Vec<String>> {
        let mut factors_by_mask = self.format_test_factors(scope, batch)?;
        for child in self.tree.iter_children(batch.row) {
            let child_batch = batch.select_child(child);
            if child_batch.subqueries.is_empty() {
                continue;
            }
            if self.is_joined(scope, child)
                || is_to_one(&self.builder.tables.database, self.tree, child)
            {
                self.add_single_row_factors(scope, &child_batch, &mut factors_by_mask)?;
            } else {
                self.add_grouped_factors(scope, &child_batch, &mut factors_by_mask)?;
            }
        }
        let mut masks = Vec::new();
        for (mask_index, factors) in factors_by_mask.iter().enumerate() {
            masks.push(if factors.is_empty() {
                batch.compute_full_mask(mask_index).to_string()
            } else {
                self.builder.get_dialect().format_bit_and(factors)
            });
        }
        Ok(masks)
    }

    /// For each mask, one factor per distinct cell test of `batch.row`.
    fn format_test_factors(&self, scope: AliasScope, batch: &RowBatch) -> Result<Vec<Vec<String>>> {
        let mut bits_by_test = IndexMap::<_, i64>::new();
        for Subquery { bit, query } in &batch.subqueries {
            for (column, test) in query.iter_tests() {
                *bits_by_test
                    .entry((bit.mask_index, column, test))
                    .or_default() |= bit.value;
            }
        }
        let alias = scope.format_alias(batch.row);
        let mut factors_by_mask = vec![Vec::new(); batch.count_masks()];
        for ((mask_index, column, test), required_bits) in bits_by_test {
            let condition = self.builder.format_cell_test(&alias, column, test)?;
            factors_by_mask[mask_index].push(batch.format_factor(
                mask_index,
                &condition,
                required_bits,
            ));
        }
        Ok(factors_by_mask)
    }

    /// Adds the factors of a child row that has at most one binding per row of the scan.
    fn add_single_row_factors(
        &mut self,
        scope: AliasScope,
        batch: &RowBatch,
        factors_by_mask: &mut [Vec<String>],
    ) -> Result<()> {
        self.join_row(JoinType::Left, scope, batch.row)?;
        let masks = self.format_row_masks(scope, batch)?;
        let is_present = self.format_presence_test(scope, batch.row);
        for (mask_index, required_bits) in batch.collect_required_bits() {
            let factors = &mut factors_by_mask[mask_index];
            factors.push(batch.format_factor(mask_index, &is_present, required_bits));
            factors.push(masks[mask_index].clone());
        }
        Ok(())
    }

    /// Adds the factors of a child row that is reached by a to-many join. A derived table ORs its
    /// masks by join key. If a visibility filter applies to the row or to a queried descendant, the
    /// masks depend on the root row, so the derived table starts at the root and groups by it too.
    fn add_grouped_factors(
        &mut self,
        scope: AliasScope,
        batch: &RowBatch,
        factors_by_mask: &mut [Vec<String>],
    ) -> Result<()> {
        let builder = self.builder;
        let depends_on_root = builder.has_join_filters(&self.tree.get_join(batch.row).step.join)
            || batch
                .subqueries
                .iter()
                .any(|subquery| has_filtered_join(builder, subquery.query));
        let first_row = if depends_on_root { 0 } else { batch.row };
        let mut inner_scan = TreeScan::from_row(builder, self.tree, scope, first_row);
        inner_scan.join_row(JoinType::Inner, scope, batch.row)?;
        let masks = inner_scan.format_row_masks(scope, batch)?;

        let mut keys = self.format_join_keys(scope, batch.row);
        if depends_on_root {
            let root_identity = builder.format_row_identity(ROOT_ALIAS)?;
            keys.source.splice(..0, root_identity.clone());
            keys.target.splice(..0, root_identity);
        }
        let alias = format!("b{}", scope.format_alias(batch.row));
        let mut select_list = name_expressions("k", &keys.target);
        for (mask_index, required_bits) in batch.collect_required_bits() {
            let union = builder
                .get_dialect()
                .format_bit_or_aggregate(&masks[mask_index]);
            select_list.push(format!("{union} AS m{mask_index}"));
            let unmatched_mask = batch.compute_full_mask(mask_index) ^ required_bits;
            factors_by_mask[mask_index]
                .push(format!("COALESCE({alias}.m{mask_index}, {unmatched_mask})"));
        }
        let derived_table = format!(
            "(SELECT {}\nFROM {}\nGROUP BY {}) AS {alias}",
            select_list.join(", "),
            inner_scan.get_from_clause(),
            (1..=keys.target.len()).join(", ")
        );
        let group_keys = generate_names(&format!("{alias}.k"), keys.target.len());
        self.append_join(
            JoinType::Left,
            &derived_table,
            &format_equalities(&group_keys, &keys.source),
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::backend::sql::drivers::{Connection, Dialect};
    use crate::control::Watch;
    use crate::logic::Comparison;
    use crate::relational::fixtures::*;
    use crate::relational::{CellTest, Condition, JoinStep, JoinTree};
    use crate::store::{Cell, ColumnStatistics, Number};

    /// The card of account 2 was issued after the loan, and account 3 does not exist.
    const ROWS: &str = "WITH \
        loan(account, status, date) AS \
            (VALUES (1, 'a', '2020-06-01'), (2, 'b', '2020-06-01'), (3, 'a', '2020-06-01')), \
        account(id, balance) AS (VALUES (1, 50), (2, 500)), \
        card(account, issued, closed) AS \
            (VALUES (1, '2020-01-01', NULL), (1, '2020-02-01', '2020-03-01'), (2, '2021-01-01', NULL))";

    /// For each loan, the indexes of the `queries` that match it in SQLite.
    fn match_loans(queries: &[PathQuery]) -> Vec<Vec<usize>> {
        let mut tables = create_tables();
        let (_, card_account) = create_join(ACCOUNT, CARD).column_id_pairs().next().unwrap();
        let mut column = tables.database[card_account].clone();
        column.statistics = Some(ColumnStatistics {
            code_counts: vec![0, 2, 1],
            unlisted_distinct_count: Some(2),
            is_canonical: true,
            is_padded: false,
        });
        tables.database.replace_column(card_account, column);

        let mut tree = JoinTree::new(LOAN);
        let queries = queries
            .iter()
            .map(|query| tree.insert_query(query).unwrap())
            .collect_vec();
        let builder = SqlBuilder::for_database(Dialect::Sqlite, &tables, LOAN);
        let mut scan = TreeScan::new(&builder, &tree);
        let masks = scan.format_masks(AliasScope::Queries, &queries).unwrap();
        let statement = format!(
            "{ROWS} SELECT {} FROM {} ORDER BY r0.account",
            masks.join(", "),
            scan.get_from_clause()
        );
        let connection = Connection::open(Path::new(":memory:"), &Watch::default()).unwrap();
        connection
            .query_rows(&statement, |row| read_query_indexes(row, 0, masks.len()))
            .unwrap()
    }

    fn create_balance_query(lower_bound: i64) -> PathQuery {
        let test = CellTest::Compare(Comparison::Greater, Cell::Number(Number::Int(lower_bound)));
        let path = [JoinStep::new(create_join(LOAN, ACCOUNT), 1)];
        PathQuery::from_path(&path, vec![Condition::Test(ACCOUNT_BALANCE, test)])
    }

    #[test]
    fn masks_combine_tests_joins_and_the_cutoff() {
        let card_path = [
            JoinStep::new(create_join(LOAN, ACCOUNT), 1),
            JoinStep::new(create_join(ACCOUNT, CARD), 2),
        ];
        let is_open = Condition::Test(CARD_CLOSED, CellTest::Missing);
        let queries = [
            PathQuery::default(),
            create_balance_query(100),
            PathQuery::from_path(&card_path, vec![is_open]),
        ];
        assert_eq!(match_loans(&queries), [vec![0, 2], vec![0, 1], vec![0]]);
    }

    #[test]
    fn a_large_batch_uses_several_masks() {
        let queries = (0..100).map(create_balance_query).collect_vec();
        assert_eq!(
            match_loans(&queries),
            [(0..50).collect_vec(), (0..100).collect_vec(), Vec::new()]
        );
    }
}
