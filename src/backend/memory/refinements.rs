//! Counts RILA's refinements with one histogram per parent query and attribute.

use itertools::Itertools;
use rayon::prelude::*;

use super::matcher::{QueryCompiler, RowMatcher};
use crate::backend::table_backend::{CountContext, RefinementCounts, RefinementParent, RilaCounts};
use crate::diagnostics::Result;
use crate::relational::{BinnedAttribute, Binning, PathQuery};
use crate::store::{
    Bitset, Column, Database, JaggedArray, MISSING, create_full_bitset, filter_bitset,
};

fn create_compiler<'a>(context: CountContext<'a>) -> QueryCompiler<'a, 'static> {
    QueryCompiler {
        tables: context.tables,
        root: context.tree.root,
        evaluator: None,
    }
}

fn get_labels<'a>(context: CountContext<'a>) -> &'a Column {
    &context.tables.database[context.get_target_column()]
}

pub fn compile_queries<'a>(
    context: CountContext<'a>,
    queries: &[PathQuery],
) -> Result<Vec<RowMatcher<'a>>> {
    let compiler = create_compiler(context);
    queries
        .iter()
        .map(|query| compiler.compile_matcher(query))
        .collect()
}

/// The labelled rows that none of `context.rules` matches.
pub fn find_uncovered_rows(context: CountContext) -> Result<Bitset> {
    let rules = compile_queries(context, context.rules)?;
    let labels = &get_labels(context).codes;
    Ok(filter_bitset(&create_full_bitset(labels.len()), |row| {
        labels[row] != MISSING
            && !rules
                .iter()
                .any(|rule| rule.is_match(row as u32, row as u32))
    }))
}

pub fn count_refinements(
    context: CountContext,
    parents: &[RefinementParent],
    attributes: &[BinnedAttribute],
) -> Result<Vec<RefinementCounts>> {
    let uncovered_rows = find_uncovered_rows(context)?;
    let database = &context.tables.database;
    let attributes_by_row = attributes
        .iter()
        .enumerate()
        .map(|(index, attribute)| {
            (
                attribute.row,
                EncodedAttribute::new(index, &attribute.binning, database),
            )
        })
        .into_group_map();
    // Parents that differ only in their class share one pass over the rows.
    let parents_by_query = (0..parents.len()).into_group_map_by(|&index| &parents[index].query);
    let refinements = parents_by_query
        .into_par_iter()
        .map(|(query, parent_indexes)| {
            let pass = CountingPass::new(context, query, parents, parent_indexes, &uncovered_rows)?;
            attributes_by_row
                .par_iter()
                .map(|(&tree_row, attributes)| pass.count_attributes(tree_row, attributes))
                .collect::<Result<Vec<_>>>()
        })
        .collect::<Result<Vec<_>>>()?;
    Ok(refinements.into_iter().flatten().flatten().collect())
}

/// Maps rows to the bins of an attribute. Bin 0 is for missing values, so the attribute's own bins
/// are numbered from 1.
struct EncodedAttribute<'a> {
    index: usize,
    /// `None` for [`Binning::Exists`].
    codes: Option<&'a [u32]>,
    bin_by_code: Vec<u16>,
    /// Includes bin 0.
    bin_count: usize,
}

impl<'a> EncodedAttribute<'a> {
    fn new(index: usize, binning: &Binning, database: &'a Database) -> EncodedAttribute<'a> {
        let bin_by_code = match binning {
            Binning::Exists => Vec::new(),
            Binning::Values(column) => (0..=database[*column].values.len() as u16).collect(),
            Binning::Intervals(column, cut_points) => database[*column]
                .floats()
                .iter()
                .map(|&value| {
                    if value.is_nan() {
                        0
                    } else {
                        1 + cut_points.partition_point(|cut| cut.to_f64() < value) as u16
                    }
                })
                .collect(),
        };
        EncodedAttribute {
            index,
            codes: binning.column().map(|column| &database[column].codes[..]),
            bin_by_code,
            bin_count: binning.count_bins(database) + 1,
        }
    }

    #[inline]
    fn get_bin(&self, row: u32) -> usize {
        self.codes.map_or(1, |codes| {
            usize::from(self.bin_by_code[codes[row as usize] as usize])
        })
    }
}

/// The labelled rows that one query matches, for all parents that have this query.
///
/// Each bin of a histogram has `1 + 2 * parent_indexes.len()` slots. Slot 0 counts the rows of no
/// parent's class. Each parent then has a slot for its covered and one for its uncovered positives.
struct CountingPass<'a> {
    context: CountContext<'a>,
    query: &'a PathQuery,
    parent_indexes: Vec<usize>,
    roots: Vec<u32>,
    /// The slot of each of `roots`.
    slots: Vec<usize>,
}

impl<'a> CountingPass<'a> {
    fn new(
        context: CountContext<'a>,
        query: &'a PathQuery,
        parents: &[RefinementParent],
        parent_indexes: Vec<usize>,
        uncovered_rows: &Bitset,
    ) -> Result<CountingPass<'a>> {
        let matcher = create_compiler(context).compile_matcher(query)?;
        let labels = get_labels(context);
        let mut slot_by_label = vec![0; labels.values.len() + 1];
        for (position, &index) in parent_indexes.iter().enumerate() {
            slot_by_label[parents[index].class_code as usize] = 1 + 2 * position;
        }
        let mut roots = Vec::new();
        let mut slots = Vec::new();
        for (root, &label) in (0..).zip(&labels.codes) {
            if label != MISSING && matcher.is_match(root, root) {
                roots.push(root);
                slots.push(match slot_by_label[label as usize] {
                    0 => 0,
                    slot => slot + usize::from(uncovered_rows.contains(root as usize)),
                });
            }
        }
        Ok(CountingPass {
            context,
            query,
            parent_indexes,
            roots,
            slots,
        })
    }

    fn slot_count(&self) -> usize {
        1 + 2 * self.parent_indexes.len()
    }

    /// The refinements by `attributes`, which all belong to `tree_row`.
    fn count_attributes(
        &self,
        tree_row: usize,
        attributes: &[EncodedAttribute],
    ) -> Result<Vec<RefinementCounts>> {
        self.context.watch.check_cancelled()?;
        let path = self
            .query
            .clone()
            .split_path(&self.context.tree.get_steps(tree_row));
        let reached_rows = create_compiler(self.context)
            .compile_propagator(&path)?
            .propagate_roots(&self.roots);
        let is_one_to_one = reached_rows.iter().all(|rows| rows.len() == 1);
        let mut refinements = Vec::new();
        for attribute in attributes {
            let histogram = self.build_histogram(attribute, &reached_rows, is_one_to_one);
            for (bin_index, bin) in histogram.chunks(self.slot_count()).skip(1).enumerate() {
                let total: usize = bin.iter().sum();
                for (&[covered, uncovered], &parent_index) in
                    bin[1..].as_chunks().0.iter().zip(&self.parent_indexes)
                {
                    if uncovered > 0 {
                        let positives = covered + uncovered;
                        let counts = RilaCounts {
                            uncovered,
                            positives,
                            negatives: total - positives,
                        };
                        refinements.push(RefinementCounts {
                            parent_index,
                            attribute_index: attribute.index,
                            bin_index,
                            counts,
                        });
                    }
                }
            }
        }
        Ok(refinements)
    }

    /// Counts the roots by bin, then by slot. A root counts once in each bin that it reaches.
    fn build_histogram(
        &self,
        attribute: &EncodedAttribute,
        reached_rows: &JaggedArray<u32>,
        is_one_to_one: bool,
    ) -> Vec<usize> {
        let slot_count = self.slot_count();
        let mut histogram = vec![0; attribute.bin_count * slot_count];
        if is_one_to_one {
            for (&row, slot) in reached_rows.items.iter().zip(&self.slots) {
                histogram[attribute.get_bin(row) * slot_count + slot] += 1;
            }
            return histogram;
        }
        let mut last_root_by_bin = vec![usize::MAX; attribute.bin_count];
        for (root_index, (rows, slot)) in reached_rows.iter().zip(&self.slots).enumerate() {
            for &row in rows {
                let bin = attribute.get_bin(row);
                let is_new_root =
                    std::mem::replace(&mut last_root_by_bin[bin], root_index) != root_index;
                histogram[bin * slot_count + slot] += usize::from(is_new_root);
            }
        }
        histogram
    }
}
