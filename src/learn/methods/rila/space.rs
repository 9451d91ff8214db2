//! RILA's hypothesis space: the unrolled schema, and the bins of each column in it.

use itertools::Itertools;

use super::discretization::find_cuts;
use super::hypothesis::Hypothesis;
use super::parameters::RilaParameters;
use crate::backend::{CountContext, RefinementParent, TableBackend};
use crate::bias::RuleConstraints;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::learn::search::choose_cut_between;
use crate::learn::tabular::PathLiteral;
use crate::learn::tabular::compute_max_depth;
use crate::learn::tabular::{BinOrder, LeakCandidate, estimate_errors, report_leaks};
use crate::logic::Comparison;
use crate::relational::{
    BinnedAttribute, Binning, CellTest, Condition, JoinTree, MAX_LISTED_VALUES, PathQuery,
    RowVisibility, Tables,
};
use crate::store::{Cell, Column, Name};

/// For each bin of an attribute, the number of rows of each class.
type ContingencyTable = Vec<Vec<usize>>;

pub struct RilaSpace<'a> {
    tables: &'a Tables,
    pub backend: &'a dyn TableBackend,
    watch: &'a Watch,
    tree: JoinTree,
    pub attributes: Vec<BinnedAttribute>,
    pub leak_warnings: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

impl<'a> RilaSpace<'a> {
    pub fn new(
        tables: &'a Tables,
        backend: &'a dyn TableBackend,
        constraints: &RuleConstraints,
        parameters: &RilaParameters,
        watch: &'a Watch,
    ) -> Result<RilaSpace<'a>> {
        let mut space = RilaSpace {
            tables,
            backend,
            watch,
            tree: JoinTree::new(tables.get_target_column().table),
            attributes: Vec::new(),
            leak_warnings: Vec::new(),
            notes: Vec::new(),
        };
        watch.report_progress(|| "enumerating join paths".into());
        space.unroll_schema(
            parameters.max_joins.min(compute_max_depth(constraints)),
            parameters,
        )?;
        watch.report_progress(|| "discretizing numeric columns".into());
        space.attributes = space.list_attributes(constraints, parameters)?;

        let code_counts = space.get_labels().count_codes();
        let rarest_first = space
            .list_class_codes()
            .into_iter()
            .sorted_by_key(|&code| code_counts[code as usize])
            .collect_vec();
        let class_sizes = rarest_first
            .iter()
            .map(|&code| code_counts[code as usize])
            .collect_vec();
        let contingency_tables = space.count_classes_by_bin(&rarest_first)?;
        space.leak_warnings = space.find_leakage(&contingency_tables, &class_sizes, parameters);
        space.merge_quantile_bins(&contingency_tables, parameters.max_split_depth);
        Ok(space)
    }

    /// Follows, in breadth-first order, every join that passes the fan-out guard and does not
    /// reverse the previous one.
    fn unroll_schema(&mut self, max_joins: usize, parameters: &RilaParameters) -> Result<()> {
        let database = &self.tables.database;
        let example_count = database.tables[self.tree.root].row_count;
        let mut row = 0;
        while self.tree.rows().contains(&row) && self.tree.get_path(row).len() < max_joins {
            let path = self.tree.get_join_path(row);
            for join in self.tables.iter_joins_from(self.tree.get_table(row)) {
                if path.last() == Some(&join.reversed()) {
                    continue;
                }
                if self.tree.rows().len() > parameters.max_path_count {
                    self.notes.push(format!(
                        "Only the {} shortest paths were followed. Exclude tables with --ignore to reach others.",
                        parameters.max_path_count
                    ));
                    return Ok(());
                }
                let join_size = self.backend.compute_join_size(
                    database,
                    &[&path[..], std::slice::from_ref(&join)].concat(),
                )?;
                let row_count = database.tables[join.to].row_count as f64;
                if join_size > 0.0
                    && parameters.schema_limits.is_fan_out_allowed(
                        join_size,
                        example_count,
                        row_count,
                    )
                {
                    self.tree.add_row(row, join);
                }
            }
            row += 1;
        }
        Ok(())
    }

    /// The attributes of every row of the tree, with numeric columns in quantile bins.
    fn list_attributes(
        &self,
        constraints: &RuleConstraints,
        parameters: &RilaParameters,
    ) -> Result<Vec<BinnedAttribute>> {
        let database = &self.tables.database;
        let visibility = RowVisibility::new(self.tables, self.tree.root);
        let mut attributes = Vec::new();
        let mut ordered_rows = Vec::new();
        let mut ordered_columns = Vec::new();
        for row in self.tree.rows() {
            if row != 0 {
                attributes.push(BinnedAttribute {
                    row,
                    binning: Binning::Exists,
                });
            }
            for column_id in database.column_ids(self.tree.get_table(row)) {
                let is_testable = if row == 0 {
                    visibility.is_testable_in_root(column_id)
                } else {
                    visibility.is_testable_in_joined_row(column_id)
                };
                if !is_testable {
                    continue;
                }
                let column = &database[column_id];
                let column_type = column.column_type;
                let is_listed = parameters.schema_limits.is_coded(column)
                    || column_type.is_categorical() && column.distinct_count() <= MAX_LISTED_VALUES;
                if is_listed && constraints.allows_constants() {
                    attributes.push(BinnedAttribute {
                        row,
                        binning: Binning::Values(column_id),
                    });
                } else if (column_type.is_numeric() || column_type.is_date())
                    && constraints.allows_thresholds()
                {
                    ordered_rows.push(row);
                    ordered_columns.push(column_id);
                }
            }
        }
        let quantiles = self.backend.compute_quantiles(
            database,
            &ordered_columns,
            parameters.quantile_count,
        )?;
        for (row, column, gaps) in itertools::izip!(ordered_rows, ordered_columns, quantiles) {
            let cut_points = gaps
                .iter()
                .map(|gap| choose_cut_between(gap.lower, gap.upper, database[column].column_type))
                .collect_vec();
            if !cut_points.is_empty() {
                attributes.push(BinnedAttribute {
                    row,
                    binning: Binning::Intervals(column, cut_points),
                });
            }
        }
        attributes.retain(|attribute| attribute.binning.count_bins(database) > 0);
        attributes.sort_by_key(|attribute| (attribute.row, attribute.binning.column()));
        Ok(attributes)
    }

    /// One table per attribute, with the classes in the order of `class_codes`.
    fn count_classes_by_bin(&self, class_codes: &[u32]) -> Result<Vec<ContingencyTable>> {
        let parents = class_codes
            .iter()
            .map(|&class_code| RefinementParent {
                class_code,
                query: PathQuery::default(),
            })
            .collect_vec();
        let mut contingency_tables = self
            .attributes
            .iter()
            .map(|attribute| {
                vec![
                    vec![0; class_codes.len()];
                    attribute.binning.count_bins(&self.tables.database)
                ]
            })
            .collect_vec();
        for refinement in
            self.backend
                .count_refinements(self.create_context(&[]), &parents, &self.attributes)?
        {
            contingency_tables[refinement.attribute_index][refinement.bin_index]
                [refinement.parent_index] = refinement.counts.positives;
        }
        Ok(contingency_tables)
    }

    fn find_leakage(
        &self,
        contingency_tables: &[ContingencyTable],
        class_sizes: &[usize],
        parameters: &RilaParameters,
    ) -> Vec<Diagnostic> {
        let mut candidates = Vec::new();
        for (attribute, bins) in self.attributes.iter().zip(contingency_tables) {
            // The label of a related row is not a leak.
            let Some(column) = attribute
                .binning
                .column()
                .filter(|&column| self.tables.target != Some(column))
            else {
                continue;
            };
            // If the bins hold more rows than a class has, they overlap and do not predict a label.
            let missing_bin: Option<Vec<usize>> = class_sizes
                .iter()
                .enumerate()
                .map(|(class_index, size)| {
                    size.checked_sub(bins.iter().map(|bin| bin[class_index]).sum())
                })
                .collect();
            let Some(missing_bin) = missing_bin else {
                continue;
            };
            let order = match attribute.binning {
                Binning::Intervals(..) => BinOrder::Ordered {
                    max_bin_count: parameters.quantile_count,
                },
                _ => BinOrder::Unordered,
            };
            candidates.push(LeakCandidate {
                error_count: estimate_errors(
                    &[missing_bin, bins.concat()].concat(),
                    class_sizes.len(),
                    order,
                ),
                name: self.tables.database.format_column_name(column),
            });
        }
        report_leaks(candidates, class_sizes)
    }

    /// Keeps only the cut points that separate classes, and drops a column that has none.
    fn merge_quantile_bins(&mut self, contingency_tables: &[ContingencyTable], max_depth: usize) {
        for (attribute, bins) in self.attributes.iter_mut().zip(contingency_tables) {
            if let Binning::Intervals(_, cut_points) = &mut attribute.binning {
                *cut_points = find_cuts(bins, max_depth)
                    .into_iter()
                    .map(|index| cut_points[index])
                    .collect();
            }
        }
        self.attributes.retain(|attribute| !matches!(&attribute.binning, Binning::Intervals(_, cut_points) if cut_points.is_empty()));
    }

    /// The context of a backend request, in which `rules` determine the uncovered rows.
    pub fn create_context<'c>(&'c self, rules: &'c [PathQuery]) -> CountContext<'c> {
        CountContext {
            tables: self.tables,
            tree: &self.tree,
            rules,
            watch: self.watch,
        }
    }

    pub fn get_labels(&self) -> &'a Column {
        &self.tables.database[self.tables.get_target_column()]
    }

    /// The codes of the classes that have rows, ascending.
    pub fn list_class_codes(&self) -> Vec<u32> {
        let code_counts = self.get_labels().count_codes();
        (1..code_counts.len() as u32)
            .filter(|&code| code_counts[code as usize] > 0)
            .collect()
    }

    pub fn get_class_name(&self, class_code: u32) -> Name {
        self.get_labels()
            .decode_value(class_code)
            .and_then(Cell::as_text)
            .cloned()
            .unwrap_or_default()
    }

    pub fn count_conditions(&self) -> usize {
        self.attributes
            .iter()
            .map(|attribute| attribute.binning.count_bins(&self.tables.database))
            .sum()
    }

    /// The target row and the distinct joined rows, which `max_vars` limits.
    pub fn count_rows(&self, hypothesis: &Hypothesis) -> usize {
        let rows = hypothesis
            .conditions
            .iter()
            .map(|condition| self.attributes[condition.attribute_index].row);
        1 + rows
            .flat_map(|row| self.tree.get_path(row))
            .unique()
            .count()
    }

    fn iter_condition_queries(&self, hypothesis: &Hypothesis) -> impl Iterator<Item = PathQuery> {
        hypothesis.conditions.iter().map(|condition| {
            let BinnedAttribute { row, binning } = &self.attributes[condition.attribute_index];
            PathQuery::from_path(
                &self.tree.get_steps(*row),
                binning.build_tests(condition.bin_index, &self.tables.database),
            )
        })
    }

    /// Matches the rows that satisfy the hypothesis, of any class.
    pub fn build_query(&self, hypothesis: &Hypothesis) -> PathQuery {
        PathQuery::from_conjunction(&self.iter_condition_queries(hypothesis).collect_vec())
    }

    /// Matches only the positives of the hypothesis, which are the rows that it covers as a rule.
    pub fn build_positive_query(&self, hypothesis: &Hypothesis) -> PathQuery {
        let label = self.get_labels().values[hypothesis.class_code as usize - 1].clone();
        let label_test = Condition::Test(
            self.tables.get_target_column(),
            CellTest::Compare(Comparison::Equal, label),
        );
        let mut query = self.build_query(hypothesis);
        query.conditions.insert(0, label_test);
        query
    }

    /// One literal per condition. RILA does not rank literals by their cost, so that is 0.
    pub fn build_body(&self, hypothesis: &Hypothesis) -> Vec<PathLiteral> {
        self.iter_condition_queries(hypothesis)
            .map(|query| PathLiteral::new(query, 0.0))
            .collect()
    }
}
