//! Scores all constants of an argument in one pass over a binding table.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::binding_table::{BindingTable, ExampleLabel, ExampleRows};
use super::count::{ByPolarity, LabelCounts, WeightedCount};
use super::literal::Var;
use super::probe::Probe;
use crate::store::{KeyIds, Tuple, Value};

/// The coverage of a literal, and of its negation, for each tuple of constants that occurs.
pub struct ConstantCounts {
    accumulators: Vec<ConstantAccumulator>,
    totals: LabelCounts,
    pub work_count: usize,
}

#[derive(Clone, Default)]
struct ConstantAccumulator {
    constants: Tuple,
    /// The examples that the literal covers.
    matched_in_some_row: LabelCounts,
    /// The examples that its negation does not cover.
    matched_in_every_row: LabelCounts,
    /// The example and the run in which the constants last matched. 0 if they have not matched.
    last_example_number: usize,
    last_run_number: usize,
    /// The number of that example's rows in which they have matched.
    matched_row_count: usize,
}

impl ConstantAccumulator {
    fn new(constants: Tuple) -> ConstantAccumulator {
        ConstantAccumulator {
            constants,
            ..ConstantAccumulator::default()
        }
    }
}

/// Adjacent rows of one example that agree on the literal's variables, and so have the same
/// matches.
struct RowRun<'t> {
    /// Both are numbered from 1 across the table.
    example_number: usize,
    run_number: usize,
    row_count: usize,
    example: &'t ExampleRows,
    label: ExampleLabel,
    match_count: usize,
}

impl RowRun<'_> {
    /// Has no branch on the data. The same constants may match a run more than once.
    #[inline(always)]
    fn record_match(&mut self, accumulator: &mut ConstantAccumulator) {
        self.match_count += 1;
        let is_new_example = accumulator.last_example_number != self.example_number;
        let is_new_run = accumulator.last_run_number != self.run_number;
        accumulator.last_example_number = self.example_number;
        accumulator.last_run_number = self.run_number;
        accumulator.matched_row_count = accumulator.matched_row_count
            * usize::from(!is_new_example)
            + self.row_count * usize::from(is_new_run);
        let completes_example =
            is_new_run & (accumulator.matched_row_count == self.example.row_count);
        accumulator
            .matched_in_some_row
            .get_mut(self.label)
            .add_example_if(is_new_example, self.example);
        accumulator
            .matched_in_every_row
            .get_mut(self.label)
            .add_example_if(completes_example, self.example);
    }
}

impl ConstantCounts {
    /// Counts the values that the facts matched by `probe` have in `columns`.
    pub fn from_call(table: &BindingTable, probe: &Probe, columns: &[usize]) -> ConstantCounts {
        let matcher = probe.get_matcher();
        let facts = &*probe.relation;
        let KeyIds {
            id_by_row: key_ids,
            key_count,
        } = facts.get_key_ids(columns.iter().copied().collect());
        // By key id: the index of the accumulator plus 1, or 0 if there is none yet.
        let mut accumulator_numbers = vec![0_u32; key_count];
        let key_vars: SmallVec<Var, 4> = probe.key_variables().collect();
        ConstantCounts::from_runs(
            table,
            |left, right| key_vars.iter().all(|&var| left[var] == right[var]),
            |row, accumulators, run| {
                for fact_index in matcher.find_matches(row) {
                    let number = &mut accumulator_numbers[key_ids[fact_index] as usize];
                    if *number == 0 {
                        let fact = facts.row(fact_index);
                        let constants = columns.iter().map(|&column| fact[column]).collect();
                        accumulators.push(ConstantAccumulator::new(constants));
                        *number = accumulators.len() as u32;
                    }
                    run.record_match(&mut accumulators[*number as usize - 1]);
                }
            },
        )
    }

    /// Counts the values of `var`.
    pub fn from_variable(table: &BindingTable, var: Var) -> ConstantCounts {
        let mut accumulator_indexes = FxHashMap::default();
        ConstantCounts::from_runs(
            table,
            |left, right| left[var] == right[var],
            |row, accumulators, run| {
                let index = *accumulator_indexes.entry(row[var]).or_insert_with(|| {
                    accumulators.push(ConstantAccumulator::new(row[var..=var].into()));
                    accumulators.len() - 1
                });
                run.record_match(&mut accumulators[index]);
            },
        )
    }

    /// Calls `record_matches` with the first row of each run.
    #[inline]
    fn from_runs(
        table: &BindingTable,
        is_same_run: impl Fn(&[Value], &[Value]) -> bool,
        mut record_matches: impl FnMut(&[Value], &mut Vec<ConstantAccumulator>, &mut RowRun),
    ) -> ConstantCounts {
        let mut accumulators = Vec::new();
        let mut example_number = 0;
        let mut run_number = 0;
        let mut work_count = table.row_count();
        for label in [ExampleLabel::Positive, ExampleLabel::Negative] {
            let partition = table.get_partition(label);
            for example in &partition.examples {
                example_number += 1;
                let mut rows = partition.get_rows(example).peekable();
                while let Some(row) = rows.next() {
                    let mut row_count = 1;
                    while rows
                        .next_if(|next_row| is_same_run(row, next_row))
                        .is_some()
                    {
                        row_count += 1;
                    }
                    run_number += 1;
                    let mut run = RowRun {
                        example_number,
                        run_number,
                        row_count,
                        example,
                        label,
                        match_count: 0,
                    };
                    record_matches(row, &mut accumulators, &mut run);
                    work_count += 2 * row_count * run.match_count;
                }
            }
        }
        let totals = LabelCounts {
            positives: WeightedCount::from_partition(&table.positives),
            negatives: WeightedCount::from_partition(&table.negatives),
        };
        ConstantCounts {
            accumulators,
            totals,
            work_count,
        }
    }

    /// Iterates in an unspecified order.
    pub fn iter(&self) -> impl Iterator<Item = ConstantCoverage<'_>> {
        self.accumulators.iter().map(|accumulator| {
            let excluded = accumulator.matched_in_every_row;
            let negated = LabelCounts {
                positives: self.totals.positives.subtract_subset(excluded.positives),
                negatives: self.totals.negatives.subtract_subset(excluded.negatives),
            };
            ConstantCoverage {
                constants: &accumulator.constants,
                counts: ByPolarity {
                    plain: accumulator.matched_in_some_row,
                    negated,
                },
            }
        })
    }
}

pub struct ConstantCoverage<'c> {
    pub constants: &'c [Value],
    pub counts: ByPolarity<LabelCounts>,
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::{GraphFixture, edge};
    use super::*;

    #[test]
    fn a_negation_covers_the_examples_with_a_row_that_does_not_match() {
        let fixture = GraphFixture::new();
        let counts = ConstantCounts::from_variable(&fixture.build_table(&[edge(0, 1)]), 1);
        let node_3 = fixture.intern_node(3);
        let coverage = counts
            .iter()
            .find(|coverage| coverage.constants == [node_3]);
        // The successors are {2, 3} and {3} for the positives, and {4} for the negative.
        let ByPolarity { plain, negated } = coverage.unwrap().counts;
        assert_eq!(plain.positives.weight, 2.0);
        assert_eq!(plain.negatives.weight, 0.0);
        assert_eq!(negated.positives.weight, 1.0);
        assert_eq!(negated.negatives.weight, 1.0);
    }
}
