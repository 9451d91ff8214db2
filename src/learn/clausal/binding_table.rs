//! The bindings of a rule's variables, grouped by example. Literals are scored against these rows.
//!
//! A table that would exceed its size limit keeps a sample of the examples, with weights scaled up
//! to match. Its counts only guide the search: the coverage of a chosen literal is computed
//! exactly.

use super::literal::Var;
use super::parameters::PARAMETERS;
use crate::learn::search::ExampleWeights;
use crate::store::{Bitset, Value};
use crate::task::Example;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExampleLabel {
    Positive,
    Negative,
}

/// The rows of one example. There is at least one.
#[derive(Clone)]
pub struct ExampleRows {
    pub example_index: usize,
    /// The example's weight, divided by the partition's sampling rate.
    pub weight: f64,
    /// A hash of `example_index`, for sampling and for fingerprints of example sets.
    pub hash: u64,
    pub row_count: usize,
    first_cell_index: usize,
}

/// The rows of the examples with one label.
pub struct LabelPartition {
    /// The number of cells in a row, which is indexed by [`Var`].
    width: usize,
    cells: Vec<Value>,
    pub examples: Vec<ExampleRows>,
    /// The fraction of the examples that is in the sample.
    pub sampling_rate: f64,
}

pub struct BindingTable {
    pub positives: LabelPartition,
    pub negatives: LabelPartition,
}

/// The sample at a lower `sampling_rate` is a subset of the sample at a higher one.
pub fn is_sampled(hash: u64, sampling_rate: f64) -> bool {
    sampling_rate >= 1.0 || (hash as f64) < sampling_rate * u64::MAX as f64
}

impl BindingTable {
    pub fn partitions(&self) -> [&LabelPartition; 2] {
        [&self.positives, &self.negatives]
    }

    pub fn get_partition(&self, label: ExampleLabel) -> &LabelPartition {
        match label {
            ExampleLabel::Positive => &self.positives,
            ExampleLabel::Negative => &self.negatives,
        }
    }

    pub fn row_count(&self) -> usize {
        self.positives.row_count() + self.negatives.row_count()
    }

    /// Whether each variable from `first_new_var` on equals one earlier variable in all rows, so
    /// that the join that bound it added no information.
    pub fn has_only_duplicate_variables(&self, first_new_var: Var) -> bool {
        (first_new_var..self.positives.width).all(|new_var| {
            (0..first_new_var).any(|old_var| {
                let mut rows = self.positives.all_rows().chain(self.negatives.all_rows());
                rows.all(|row| row[new_var] == row[old_var])
            })
        })
    }
}

impl LabelPartition {
    pub fn with_capacity(
        width: usize,
        sampling_rate: f64,
        row_capacity: usize,
        example_capacity: usize,
    ) -> LabelPartition {
        LabelPartition {
            width,
            cells: Vec::with_capacity(row_capacity * width),
            examples: Vec::with_capacity(example_capacity),
            sampling_rate,
        }
    }

    /// One row with the arguments of each sampled example among `example_indexes`.
    pub fn from_examples(
        examples: &[Example],
        example_indexes: &Bitset,
        arity: usize,
        weights: &ExampleWeights,
    ) -> LabelPartition {
        // An example without arguments still needs a row.
        let width = arity.max(1);
        let example_count = example_indexes.count_ones(..);
        let sampling_rate =
            (PARAMETERS.max_sampled_examples as f64 / example_count as f64).min(1.0);
        let capacity = example_count.min(PARAMETERS.max_sampled_examples);
        let mut partition = LabelPartition::with_capacity(width, sampling_rate, capacity, capacity);
        for example_index in example_indexes.ones() {
            let hash = fastrand::Rng::with_seed(example_index as u64).u64(..);
            if !is_sampled(hash, sampling_rate) {
                continue;
            }
            let first_cell_index = partition.cells.len();
            partition
                .cells
                .extend_from_slice(&examples[example_index].args);
            partition
                .cells
                .resize(first_cell_index + width, Value::default());
            partition.examples.push(ExampleRows {
                example_index,
                weight: weights.get_individual_weight(example_index) / sampling_rate,
                hash,
                row_count: 1,
                first_cell_index,
            });
        }
        partition
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    pub fn row_count(&self) -> usize {
        self.cells.len() / self.width
    }

    pub fn sum_weights(&self) -> f64 {
        self.examples.iter().map(|example| example.weight).sum()
    }

    #[inline]
    pub fn get_rows(&self, example: &ExampleRows) -> impl Iterator<Item = &[Value]> {
        let mut cells = &self.cells[example.first_cell_index..];
        let width = self.width;
        (0..example.row_count).map(move |_| {
            cells
                .split_off(..width)
                .expect("the example is of this partition")
        })
    }

    pub fn all_rows(&self) -> std::slice::ChunksExact<'_, Value> {
        self.cells.chunks_exact(self.width)
    }

    /// Keeps the rows for which `is_kept(row, example_index)` is true.
    pub fn filter_rows(&self, is_kept: impl Fn(&[Value], usize) -> bool) -> LabelPartition {
        let mut filtered = LabelPartition::with_capacity(
            self.width,
            self.sampling_rate,
            self.row_count(),
            self.examples.len(),
        );
        for example in &self.examples {
            let mut row_count = 0;
            for row in self.get_rows(example) {
                if is_kept(row, example.example_index) {
                    filtered.cells.extend(row.iter().copied());
                    row_count += 1;
                }
            }
            filtered.finish_example(example, row_count, example.weight);
        }
        filtered
    }

    /// Appends `row`, extended with the `output_columns` of `fact`.
    #[inline(always)]
    pub fn push_joined_row(&mut self, row: &[Value], fact: &[Value], output_columns: &[usize]) {
        // Rows are too short for `extend_from_slice`, which calls `memcpy`.
        for &value in row {
            self.cells.push(value);
        }
        for &column in output_columns {
            self.cells.push(fact[column]);
        }
    }

    /// Assigns the last `row_count` rows to `example`, which is dropped if there are none.
    #[inline]
    pub fn finish_example(&mut self, example: &ExampleRows, row_count: usize, weight: f64) {
        if row_count > 0 {
            self.examples.push(ExampleRows {
                weight,
                row_count,
                first_cell_index: self.cells.len() - row_count * self.width,
                ..*example
            });
        }
    }
}
