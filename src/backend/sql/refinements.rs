//! Counts RILA's refinements in the database: each parent conjoined with each bin of each
//! attribute.
//!
//! One statement counts a batch of parents and attributes, in four nested stages:
//!
//! 1. `joined`: for each joined row, its label, its parents' masks and each attribute's bin.
//! 2. `binned`: one row per joined row and attribute. If a root row can occur several times, its
//!    masks are ORed per bin, so that it is counted once.
//! 3. `counted`: the number of root rows per bin, label, coverage state and masks.
//! 4. The sums of those numbers for each parent whose bit is set.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::builder::{
    AliasScope, JoinType, MaskBit, QUERIES_PER_MASK, ROOT_ALIAS, SqlBuilder, TreeScan,
    format_any_bit_test, is_to_one,
};
use super::drivers::{Connection, Dialect, ResultRow};
use super::syntax::{format_case, format_values_table, generate_names, name_expressions};
use crate::backend::{CountContext, RefinementCounts, RefinementParent, RilaCounts};
use crate::diagnostics::Result;
use crate::relational::{BinnedAttribute, Binning};
use crate::store::Cell;

/// These two limits keep a statement within every engine's limits on columns and expression size.
const MAX_PARENTS_PER_STATEMENT: usize = 8 * QUERIES_PER_MASK;
pub const MAX_ATTRIBUTES_PER_STATEMENT: usize = 100;

/// The columns that stages 2 and 3 group by.
const GROUP_COLUMNS: &str = "attribute_index, bin, category, label, uncovered";

pub fn count_refinements(
    connection: &Connection,
    context: CountContext,
    parents: &[RefinementParent],
    attributes: &[BinnedAttribute],
) -> Result<Vec<RefinementCounts>> {
    let mut indexes_by_anchor = BTreeMap::<usize, Vec<usize>>::new();
    for (index, attribute) in attributes.iter().enumerate() {
        let anchor_row = find_anchor_row(context, attribute.row);
        indexes_by_anchor.entry(anchor_row).or_default().push(index);
    }
    let mut refinements = Vec::new();
    for (&anchor_row, anchor_indexes) in &indexes_by_anchor {
        for (chunk_index, parents) in parents.chunks(MAX_PARENTS_PER_STATEMENT).enumerate() {
            for attribute_indexes in anchor_indexes.chunks(MAX_ATTRIBUTES_PER_STATEMENT) {
                let batch = RefinementBatch {
                    dialect: connection.dialect,
                    context,
                    anchor_row,
                    parents,
                    first_parent_index: chunk_index * MAX_PARENTS_PER_STATEMENT,
                    all_attributes: attributes,
                    attribute_indexes,
                };
                connection.for_each_row(&batch.format_statement()?, |row| {
                    refinements.extend(batch.read_refinement(row));
                })?;
            }
        }
    }
    Ok(refinements)
}

/// The last row on the path to `row` that is reached by a to-many join, or else the root.
/// Attributes with the same anchor can share a statement, since their remaining joins multiply no
/// rows.
fn find_anchor_row(context: CountContext, row: usize) -> usize {
    let path = context.tree.get_path(row);
    path.into_iter()
        .rfind(|&path_row| !is_to_one(&context.tables.database, context.tree, path_row))
        .unwrap_or(0)
}

/// The refinements that one statement counts. The statement numbers its parents and attributes from
/// 0.
struct RefinementBatch<'a> {
    dialect: Dialect,
    context: CountContext<'a>,
    anchor_row: usize,
    parents: &'a [RefinementParent],
    first_parent_index: usize,
    all_attributes: &'a [BinnedAttribute],
    attribute_indexes: &'a [usize],
}

/// The result of stage 1. The bin of the attribute `i` is in its column `v{i}`.
struct JoinedSelect {
    statement: String,
    /// The columns that identify the root row. Empty if each root row occurs once.
    identity_columns: Vec<String>,
    mask_columns: Vec<String>,
    bin_encodings: Vec<BinEncoding>,
}

#[derive(Clone, Copy, PartialEq)]
enum BinEncoding {
    /// The bin's index plus 1.
    Code,
    /// The text of a category, which the client maps to its bin.
    Category,
}

struct BinExpression {
    sql: String,
    encoding: BinEncoding,
}

impl RefinementBatch<'_> {
    fn format_statement(&self) -> Result<String> {
        let joined = self.build_joined_select()?;
        let masks = joined.mask_columns.join(", ");
        let counted = format!(
            "SELECT {GROUP_COLUMNS}, {masks}, COUNT(*) AS n\n\
             FROM ({}) AS roots GROUP BY {GROUP_COLUMNS}, {masks}",
            self.format_binned_select(&joined)
        );
        let attributes_table = format_values_table(
            "ilp attributes",
            "attribute_index",
            0..self.attribute_indexes.len(),
        );
        let parents_table = self.format_parents_table();
        let parent_mask = format_case(
            "h.mask_index",
            joined.mask_columns.iter().enumerate(),
            "BIGINT",
        );
        let parent_bit = self
            .dialect
            .format_bit_and(&[parent_mask, "h.parent_bit".into()]);
        let uncovered_count =
            "SUM(CASE WHEN label = h.class_code AND uncovered = 1 THEN n ELSE 0 END)";
        let positive_count = "SUM(CASE WHEN label = h.class_code THEN n ELSE 0 END)";
        Ok(format!(
            "WITH {attributes_table},\n{parents_table}\n\
             SELECT h.parent, attribute_index, bin, category, {uncovered_count}, {positive_count}, SUM(n)\n\
             FROM ({counted}) AS counted CROSS JOIN \"ilp parents\" AS h\n\
             WHERE {parent_bit} <> 0 AND (bin IS NOT NULL OR category IS NOT NULL)\n\
             GROUP BY h.parent, attribute_index, bin, category HAVING {uncovered_count} > 0"
        ))
    }

    fn format_parents_table(&self) -> String {
        let rows = self.parents.iter().enumerate().map(|(index, parent)| {
            let bit = MaskBit::from_query_index(index);
            format!(
                "{index}, {}, {}, {}",
                parent.class_code, bit.mask_index, bit.value
            )
        });
        format_values_table(
            "ilp parents",
            "parent, class_code, mask_index, parent_bit",
            rows,
        )
    }

    fn build_joined_select(&self) -> Result<JoinedSelect> {
        let context = self.context;
        let builder = SqlBuilder::for_database(self.dialect, context.tables, context.tree.root);
        let mut scan = TreeScan::new(&builder, context.tree);
        // The attributes' rows are joined first, so that the parents' masks refer to the same rows.
        scan.join_row(JoinType::Inner, AliasScope::Queries, self.anchor_row)?;
        let mut bins = Vec::new();
        let mut bin_encodings = Vec::new();
        for &index in self.attribute_indexes {
            let bin = build_bin_expression(&mut scan, &self.all_attributes[index])?;
            bins.push(bin.sql);
            bin_encodings.push(bin.encoding);
        }
        let parent_queries = self.parents.iter().map(|parent| &parent.query);
        let masks = scan.format_masks(AliasScope::Queries, parent_queries)?;
        let is_uncovered = scan.format_uncovered_test(context.rules)?;
        let target = context.get_target_column();
        let label = builder.format_value(ROOT_ALIAS, target)?;
        let label_code = builder
            .converter
            .format_dictionary_code(&label, builder.get_column(target));
        let identity = if self.anchor_row == 0 {
            Vec::new()
        } else {
            builder.format_row_identity(ROOT_ALIAS)?
        };

        let mut select_list = vec![
            format!("{label_code} AS label"),
            format!("CASE WHEN {is_uncovered} THEN 1 ELSE 0 END AS uncovered"),
        ];
        select_list.extend(name_expressions("i", &identity));
        select_list.extend(name_expressions("m", &masks));
        select_list.extend(name_expressions("v", &bins));
        Ok(JoinedSelect {
            statement: format!(
                "SELECT {}\nFROM {}\nWHERE {label} IS NOT NULL{}",
                select_list.join(", "),
                scan.get_from_clause(),
                self.dialect.get_optimization_fence()
            ),
            identity_columns: generate_names("i", identity.len()),
            mask_columns: generate_names("m", masks.len()),
            bin_encodings,
        })
    }

    fn format_binned_select(&self, joined: &JoinedSelect) -> String {
        let binned = format!(
            "SELECT p.attribute_index, {} AS bin, {} AS category, label, uncovered, {}\n\
             FROM ({}) AS joined CROSS JOIN \"ilp attributes\" AS p WHERE {}",
            joined.format_bin_selector(BinEncoding::Code, "INTEGER"),
            joined.format_bin_selector(BinEncoding::Category, "VARCHAR"),
            joined
                .identity_columns
                .iter()
                .chain(&joined.mask_columns)
                .format(", "),
            joined.statement,
            format_any_bit_test(&joined.mask_columns)
        );
        if joined.identity_columns.is_empty() {
            return binned;
        }
        let mask_unions = joined
            .mask_columns
            .iter()
            .map(|mask| format!("{} AS {mask}", self.dialect.format_bit_or_aggregate(mask)));
        format!(
            "SELECT {GROUP_COLUMNS}, {}\nFROM ({binned}) AS binned GROUP BY {}, {GROUP_COLUMNS}",
            mask_unions.format(", "),
            joined.identity_columns.join(", ")
        )
    }

    /// Returns `None` for a category that its column does not list, and which so has no bin.
    fn read_refinement(&self, row: &dyn ResultRow) -> Option<RefinementCounts> {
        let attribute_index = self.attribute_indexes[row.get_count(1)];
        let bin_code = if let Some(category) = row.get_cell(3)
            && let Some(column) = self.all_attributes[attribute_index].binning.column()
        {
            self.context.tables.database[column]
                .find_code_range(&category)
                .next()?
        } else {
            row.get_count(2)
        };
        let positives = row.get_count(5);
        Some(RefinementCounts {
            parent_index: self.first_parent_index + row.get_count(0),
            attribute_index,
            bin_index: bin_code - 1,
            counts: RilaCounts {
                uncovered: row.get_count(4),
                positives,
                negatives: row.get_count(6) - positives,
            },
        })
    }
}

impl JoinedSelect {
    /// The bin of the attribute `p.attribute_index`, or NULL if that has another encoding.
    fn format_bin_selector(&self, encoding: BinEncoding, sql_type: &str) -> String {
        let arms = self
            .bin_encodings
            .iter()
            .positions(|&other| other == encoding)
            .map(|index| (index, format!("v{index}")));
        format_case("p.attribute_index", arms, sql_type)
    }
}

/// Joins the row of `attribute`, and returns its bin. The bin is NULL if the row or value is
/// missing.
fn build_bin_expression(scan: &mut TreeScan, attribute: &BinnedAttribute) -> Result<BinExpression> {
    let scope = AliasScope::Queries;
    scan.join_row(JoinType::Left, scope, attribute.row)?;
    let Some(column_id) = attribute.binning.column() else {
        let is_present = scan.format_presence_test(scope, attribute.row);
        return Ok(BinExpression {
            sql: format!("CASE WHEN {is_present} THEN 1 END"),
            encoding: BinEncoding::Code,
        });
    };
    let builder = scan.builder;
    let column = builder.get_column(column_id);
    let value = builder.format_value(&scope.format_alias(attribute.row), column_id)?;
    let code = if let Binning::Intervals(_, cut_points) = &attribute.binning {
        let constants = cut_points
            .iter()
            .map(|&cut_point| {
                builder
                    .converter
                    .format_constant(&Cell::Number(cut_point), column)
            })
            .collect_vec();
        format_binary_search(&value, &constants, 1)
    } else if column.column_type.is_categorical() && !column.storage.is_numeric() {
        return Ok(BinExpression {
            sql: value,
            encoding: BinEncoding::Category,
        });
    } else {
        builder.converter.format_dictionary_code(&value, column)
    };
    Ok(BinExpression {
        sql: code,
        encoding: BinEncoding::Code,
    })
}

/// The code of the interval that contains `value`, counted from `first_code`. The ascending
/// `cut_points` are inclusive upper bounds. A comparison with NULL makes the result NULL.
fn format_binary_search(value: &str, cut_points: &[String], first_code: usize) -> String {
    if cut_points.is_empty() {
        return first_code.to_string();
    }
    let middle = cut_points.len() / 2;
    let lower = format_binary_search(value, &cut_points[..middle], first_code);
    let upper = format_binary_search(value, &cut_points[middle + 1..], first_code + middle + 1);
    format!(
        "CASE ({value} <= {}) WHEN TRUE THEN {lower} WHEN FALSE THEN {upper} END",
        cut_points[middle]
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binary_search_numbers_the_intervals_in_order() {
        assert_eq!(
            format_binary_search("x", &["10".into(), "20".into()], 1),
            "CASE (x <= 20) \
             WHEN TRUE THEN CASE (x <= 10) WHEN TRUE THEN 1 WHEN FALSE THEN 2 END \
             WHEN FALSE THEN 3 END"
        );
    }
}
