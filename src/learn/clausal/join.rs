//! Builds the binding table of a rule, by applying its literals to the examples one after another.

use super::binding_table::{BindingTable, LabelPartition, is_sampled};
use super::literal::BodyLiteral;
use super::parameters::PARAMETERS;
use super::probe::Probe;
use super::space::ClauseSpace;
use crate::diagnostics::Diagnostic;
use crate::learn::search::{ExampleSets, ExampleWeights, SearchError, SearchResult};
use crate::store::Bitset;

/// The bindings of `body` for `examples`.
pub fn build_binding_table(
    space: &ClauseSpace,
    body: &[BodyLiteral],
    examples: &ExampleSets,
    weights: &ExampleWeights,
) -> SearchResult<BindingTable> {
    Ok(BindingTable {
        positives: build_partition(space, body, &examples.positives, weights)?,
        negatives: build_partition(space, body, &examples.negatives, weights)?,
    })
}

fn build_partition(
    space: &ClauseSpace,
    body: &[BodyLiteral],
    example_indexes: &Bitset,
    weights: &ExampleWeights,
) -> SearchResult<LabelPartition> {
    let arity = space.bias.head.len();
    let mut partition =
        LabelPartition::from_examples(space.examples, example_indexes, arity, weights);
    for literal in body {
        partition = apply_literal(space, &partition, literal)?;
    }
    Ok(partition)
}

/// The rows that satisfy `literal`, extended with its new variables.
fn apply_literal(
    space: &ClauseSpace,
    partition: &LabelPartition,
    literal: &BodyLiteral,
) -> SearchResult<LabelPartition> {
    let (BodyLiteral::Positive(call) | BodyLiteral::Negated(call)) = literal else {
        let values = space.engine.values();
        return Ok(partition.filter_rows(|row, _| literal.evaluate_comparison(row, values)));
    };
    let probe = Probe::new(space, call, partition.width(), &[partition])?;
    if !probe.output_columns.is_empty() {
        return join_partition(partition, &probe);
    }
    let matcher = probe.get_matcher();
    let is_positive = matches!(literal, BodyLiteral::Positive(_));
    Ok(partition
        .filter_rows(|row, example_index| matcher.has_match(row, example_index) == is_positive))
}

/// Returns one row for each pair of a row and a matching fact, for a subsample of the examples if
/// there are too many. The only error is `ResourceLimit`: no useful subsample is small enough.
pub fn join_partition(partition: &LabelPartition, probe: &Probe) -> SearchResult<LabelPartition> {
    let matcher = probe.get_matcher();
    let mut candidate_lists = Vec::with_capacity(partition.row_count());
    let mut candidate_count = 0;
    for row in partition.all_rows() {
        let candidates = matcher.find_candidates(row);
        candidate_count += candidates.len();
        candidate_lists.push(candidates);
    }
    let example_count = partition.examples.len();
    let subsampling_rate = compute_subsampling_rate(candidate_count, example_count)?;

    let output_columns = &probe.output_columns[..];
    let width = partition.width() + output_columns.len();
    let max_cell_count = PARAMETERS.max_row_excess_factor * PARAMETERS.max_rows * width;
    let mut joined = LabelPartition::with_capacity(
        width,
        partition.sampling_rate * subsampling_rate,
        candidate_count.min(PARAMETERS.max_rows),
        candidate_count.min(example_count),
    );
    let mut remaining_lists = &candidate_lists[..];
    for example in &partition.examples {
        let lists = remaining_lists
            .split_off(..example.row_count)
            .expect("each row has a list");
        let max_row_count: usize = lists.iter().map(|candidates| candidates.len()).sum();
        let is_dropped = subsampling_rate < 1.0 && !is_sampled(example.hash, joined.sampling_rate);
        if max_row_count == 0 || is_dropped {
            continue;
        }
        if joined.cell_count() + max_row_count * width > max_cell_count {
            return Err(create_row_limit_error());
        }
        let mut row_count = 0;
        for (row, &candidates) in partition.get_rows(example).zip(lists) {
            for &fact_index in candidates {
                let fact_index = fact_index as usize;
                if matcher.is_match(row, fact_index) {
                    joined.push_joined_row(row, probe.relation.row(fact_index), output_columns);
                    row_count += 1;
                }
            }
        }
        joined.finish_example(example, row_count, example.weight / subsampling_rate);
    }
    Ok(joined)
}

/// The fraction of `example_count` examples to keep, so that about `max_rows` of `row_count`
/// remain.
fn compute_subsampling_rate(row_count: usize, example_count: usize) -> SearchResult<f64> {
    let rate = (PARAMETERS.max_rows as f64 / row_count as f64).min(1.0);
    let min_example_count = PARAMETERS.min_sampled_examples.min(example_count);
    if rate < 1.0 && rate * (example_count as f64) < min_example_count as f64 {
        return Err(create_row_limit_error());
    }
    Ok(rate)
}

#[cold]
fn create_row_limit_error() -> SearchError {
    SearchError::ResourceLimit(Diagnostic::error("a join has too many rows per example"))
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::{GraphFixture, edge};
    use super::*;

    #[test]
    fn a_join_has_one_row_per_path_and_drops_unmatched_examples() {
        let fixture = GraphFixture::new();
        let table = fixture.build_table(&[edge(0, 1), edge(1, 2)]);
        let expected = [[1, 2, 3], [1, 3, 4], [2, 3, 4]];
        let expected = expected.map(|row| row.map(|node| fixture.intern_node(node)));
        assert_eq!(table.positives.all_rows().collect::<Vec<_>>(), expected);
        assert_eq!(table.positives.sum_weights(), 2.0);
        assert!(table.negatives.examples.is_empty());
    }

    #[test]
    fn subsampling_must_keep_enough_examples() {
        assert_eq!(compute_subsampling_rate(16_000, 1).unwrap(), 1.0);
        assert_eq!(compute_subsampling_rate(64_000, 48).unwrap(), 0.25);
        let result = compute_subsampling_rate(64_000, 47);
        assert!(matches!(result, Err(SearchError::ResourceLimit(_))));
    }
}
