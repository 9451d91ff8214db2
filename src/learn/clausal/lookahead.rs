//! Lookahead: scores the literals behind joins that have no gain of their own, within a work
//! budget.

use itertools::Itertools;

use super::binding_table::BindingTable;
use super::cost::compute_min_call_bits;
use super::join::join_partition;
use super::literal::{BodyLiteral, PredicateCall};
use super::parameters::PARAMETERS;
use super::propose::CallPattern;
use super::scoring::{LookaheadNode, RefinementScorer};
use crate::diagnostics::Result;

/// Scores the refinements that extend `node` by exactly `depth` joins and one more literal, with
/// about `work_budget` work.
pub fn explore_joins(
    scorer: &mut RefinementScorer,
    node: LookaheadNode,
    depth: usize,
    work_budget: usize,
) -> Result<()> {
    let space = node.clause.space;
    let non_recursive_modes = scorer
        .usable_modes
        .iter()
        .copied()
        .filter(|&mode_index| !space.bias.is_recursive(mode_index))
        .collect_vec();
    let patterns = node.clause.list_joins(&non_recursive_modes);
    let joins = scorer
        .map_jobs(node, &patterns, |scorer, pattern| {
            instantiate_pattern(scorer, node, pattern)
        })?
        .concat();

    let is_first_join = !node.clause.has_lookahead_join();
    let batch_size = if is_first_join {
        PARAMETERS.join_batch_size
    } else {
        1
    };
    let soft_limit = scorer.work_count + work_budget;
    let mut hard_limit = soft_limit;
    if is_first_join && depth == 1 && !scorer.filter.is_recursive {
        hard_limit += PARAMETERS.first_join_budget_factor * work_budget;
    }
    let mut remaining_count = joins.len();
    for batch in joins.chunks(batch_size) {
        if scorer.work_count >= hard_limit || space.context.is_cancelled() {
            break;
        }
        let join_budget = soft_limit.saturating_sub(scorer.work_count)
            / remaining_count.div_ceil(PARAMETERS.join_budget_overcommit);
        if let [join] = batch {
            explore_join(scorer, node, join, depth, join_budget)?;
        } else {
            scorer.map_jobs_in_parallel(batch, |scorer, join| {
                explore_join(scorer, node, join, depth, join_budget)
            })?;
        }
        remaining_count -= batch.len();
    }
    Ok(())
}

/// Like [`explore_joins`], with `join` as the first of the `depth` joins.
fn explore_join(
    scorer: &mut RefinementScorer,
    node: LookaheadNode,
    join: &PredicateCall,
    depth: usize,
    work_budget: usize,
) -> Result<()> {
    let first_new_var = node.clause.scope.variable_count();
    let join = join.with_fresh_variables(first_new_var);
    let Some(probe) = scorer.create_probe(node, &join)? else {
        return Ok(());
    };
    let join_cost = scorer.compute_cost(node, &BodyLiteral::Positive(join.clone()));
    let min_call_cost = scorer.options.bit_price * compute_min_call_bits(&node.clause.space.costs);
    let min_total_cost = join_cost + depth as f64 * min_call_cost;

    // A join that exceeds the row limit is pruned like one that exceeds the work budget. It is not
    // counted as a skipped candidate, since it is only a prefix of candidates.
    scorer.work_count += 2 * node.table.positives.row_count();
    let Ok(positives) = join_partition(&node.table.positives, &probe) else {
        return Ok(());
    };
    let negative_limit = scorer
        .top
        .compute_negative_limit(positives.sum_weights(), min_total_cost);
    if negative_limit.is_nan() || negative_limit < 0.0 {
        return Ok(());
    }
    let Ok(negatives) = join_partition(&node.table.negatives, &probe) else {
        return Ok(());
    };
    let table = BindingTable {
        positives,
        negatives,
    };
    scorer.work_count += 2 * (node.table.negatives.row_count() + table.row_count());
    if table.has_only_duplicate_variables(first_new_var) {
        return Ok(());
    }

    let child = LookaheadNode {
        clause: &node.clause.with_join(&join),
        table: &table,
        join_cost,
    };
    if depth == 1 {
        scorer.score_literals(child, Some(work_budget))
    } else {
        explore_joins(scorer, child, depth - 1, work_budget)
    }
}

/// The calls of `pattern` with the constants that cover the most positives.
fn instantiate_pattern(
    scorer: &mut RefinementScorer,
    node: LookaheadNode,
    pattern: &CallPattern,
) -> Result<Vec<PredicateCall>> {
    if pattern.constant_columns.is_empty() {
        return Ok(vec![pattern.call.clone()]);
    }
    let Some(counts) = scorer.count_constants(node, pattern)? else {
        return Ok(Vec::new());
    };
    let values = node.clause.space.engine.values();
    let most_frequent_first = counts.iter().sorted_by(|left, right| {
        let left_weight = left.counts.plain.positives.weight;
        let right_weight = right.counts.plain.positives.weight;
        right_weight
            .total_cmp(&left_weight)
            .then_with(|| values.compare_rows(left.constants, right.constants))
    });
    Ok(most_frequent_first
        .take(PARAMETERS.constants_per_join)
        .map(|coverage| pattern.with_constants(coverage.constants))
        .collect())
}
