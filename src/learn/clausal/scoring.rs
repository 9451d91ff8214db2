//! Scores the literals that could end a refinement, on the binding table of the literals before it.

use itertools::Itertools;
use rayon::prelude::*;

use super::binding_table::{BindingTable, LabelPartition};
use super::constant_counts::ConstantCounts;
use super::cost::compute_literal_bits;
use super::count::{
    ByPolarity, LabelCounts, PartitionScan, Polarity, count_both_polarities, count_thresholds,
};
use super::literal::{Arg, BodyLiteral, PredicateCall, Var};
use super::parameters::PARAMETERS;
use super::probe::Probe;
use super::propose::{CallPattern, PartialClause};
use super::top_refinements::{TopRefinements, UNSATISFIABLE_LIMIT};
use crate::diagnostics::Result;
use crate::learn::search::RefinementOptions;
use crate::logic::Comparison;
use crate::store::Value;

/// Restricts the last literal of a refinement.
#[derive(Clone, Copy)]
pub struct CallFilter<'a> {
    /// If true, the literal must be a recursive call. Otherwise it must not be one.
    pub is_recursive: bool,
    /// Whether a call is allowed, given its mode index and whether it is negated.
    pub allows_call: &'a (dyn Fn(usize, bool) -> bool + Sync),
}

impl CallFilter<'_> {
    pub const NON_RECURSIVE: CallFilter<'static> = CallFilter {
        is_recursive: false,
        allows_call: &|_, _| true,
    };
}

/// The rule being refined, followed by zero or more lookahead joins.
#[derive(Clone, Copy)]
pub struct LookaheadNode<'n> {
    pub clause: &'n PartialClause<'n>,
    pub table: &'n BindingTable,
    /// The cost of the lookahead joins.
    pub join_cost: f64,
}

/// The state of the search for the refinements of one rule.
#[derive(Clone)]
pub struct RefinementScorer<'a> {
    pub options: RefinementOptions,
    pub filter: CallFilter<'a>,
    /// The length of the body before the refinement.
    pub parent_length: usize,
    /// Sorted. A mode is removed when a call of it fails.
    pub usable_modes: Vec<usize>,
    pub top: TopRefinements,
    pub work_count: usize,
}

impl RefinementScorer<'_> {
    /// Offers each literal that could follow `node`. With `work_budget`, calls are scored in order
    /// of arity until it is used up.
    pub fn score_literals(
        &mut self,
        node: LookaheadNode,
        work_budget: Option<usize>,
    ) -> Result<()> {
        let clause = node.clause;
        let bias = &clause.space.bias;
        let context = &clause.space.context;
        let filter = self.filter;
        let patterns = self
            .usable_modes
            .iter()
            .copied()
            .filter(|&mode_index| {
                clause.can_use_all_joins(mode_index)
                    && bias.is_recursive(mode_index) == filter.is_recursive
                    && ((filter.allows_call)(mode_index, false)
                        || (filter.allows_call)(mode_index, true))
            })
            .sorted_by_key(|&mode_index| bias.modes[mode_index].slots.len())
            .flat_map(|mode_index| clause.list_calls(mode_index));
        if let Some(work_budget) = work_budget {
            let work_limit = self.work_count.saturating_add(work_budget);
            for pattern in patterns {
                if self.work_count > work_limit || context.is_cancelled() {
                    break;
                }
                self.score_call(node, &pattern)?;
            }
        } else {
            for batch in patterns.collect_vec().chunks(PARAMETERS.call_batch_size) {
                if context.is_cancelled() {
                    break;
                }
                self.map_jobs(node, batch, |scorer, pattern| {
                    scorer.score_call(node, pattern)
                })?;
            }
        }
        if !filter.is_recursive {
            self.score_variable_tests(node);
        }
        Ok(())
    }

    /// The cost of the joins of `node` plus that of `literal`.
    pub fn compute_cost(&self, node: LookaheadNode, literal: &BodyLiteral) -> f64 {
        let space = node.clause.space;
        let bits = compute_literal_bits(literal, &node.clause.scope, &space.bias, &space.costs);
        node.join_cost + self.options.bit_price * bits
    }

    /// Runs `jobs` in parallel if the table is large and no enclosing join is already parallel.
    pub fn map_jobs<J: Sync, T: Send>(
        &mut self,
        node: LookaheadNode,
        jobs: &[J],
        run_job: impl Fn(&mut Self, &J) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if !node.clause.has_lookahead_join()
            && node.table.row_count() >= PARAMETERS.min_parallel_rows
        {
            self.map_jobs_in_parallel(jobs, run_job)
        } else {
            jobs.iter().map(|job| run_job(self, job)).collect()
        }
    }

    /// Runs each job on a copy of this scorer, and merges the copies in the order of `jobs`.
    pub fn map_jobs_in_parallel<J: Sync, T: Send>(
        &mut self,
        jobs: &[J],
        run_job: impl Fn(&mut Self, &J) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (results, copies): (Vec<Result<T>>, Vec<Self>) = jobs
            .par_iter()
            .map(|job| {
                let mut copy = RefinementScorer {
                    work_count: 0,
                    ..self.clone()
                };
                (run_job(&mut copy, job), copy)
            })
            .unzip();
        for copy in copies {
            self.work_count += copy.work_count;
            if copy.usable_modes != self.usable_modes {
                self.usable_modes
                    .retain(|mode_index| copy.usable_modes.contains(mode_index));
            }
            for refinement in copy.top.refinements {
                self.top.insert(refinement);
            }
        }
        results.into_iter().collect()
    }

    /// Returns `None` if the mode of `call` is not usable, or turns out not to be.
    pub fn create_probe<'n>(
        &mut self,
        node: LookaheadNode<'n>,
        call: &PredicateCall,
    ) -> Result<Option<Probe<'n>>> {
        let Ok(usable_index) = self.usable_modes.binary_search(&call.mode_index) else {
            return Ok(None);
        };
        let space = node.clause.space;
        let bound_count = node.clause.scope.variable_count();
        let outcome = Probe::new(space, call, bound_count, &node.table.partitions());
        let probe = space.context.skip_or_fail(outcome)?;
        if let Some(probe) = &probe {
            self.work_count += probe.work_count;
        } else {
            self.usable_modes.remove(usable_index);
        }
        Ok(probe)
    }

    /// Returns `None` if the mode of `pattern` is not usable.
    pub fn count_constants(
        &mut self,
        node: LookaheadNode,
        pattern: &CallPattern,
    ) -> Result<Option<ConstantCounts>> {
        let Some(probe) = self.create_probe(node, &pattern.call)? else {
            return Ok(None);
        };
        let counts = ConstantCounts::from_call(node.table, &probe, &pattern.constant_columns);
        self.work_count += counts.work_count;
        Ok(Some(counts))
    }

    fn score_call(&mut self, node: LookaheadNode, pattern: &CallPattern) -> Result<()> {
        // The cost of a literal does not depend on the values of its constants.
        let placeholders = vec![Value::default(); pattern.constant_columns.len()];
        let call = pattern.with_constants(&placeholders);
        let literals = ByPolarity::from_fn(|polarity| {
            self.is_call_allowed(node.clause, &call, polarity)
                .then(|| build_call_literal(call.clone(), polarity))
        });
        if pattern.constant_columns.is_empty() {
            if let Some(probe) = self.create_probe(node, &pattern.call)? {
                let matcher = probe.get_matcher();
                self.score_both_polarities(node, literals, |partition, max_weights| {
                    matcher.count_matches(partition, max_weights)
                });
            }
        } else if let Some(counts) = self.count_constants(node, pattern)? {
            let bias = &node.clause.space.bias;
            let slots = &bias.modes[call.mode_index].slots;
            for polarity in Polarity::BOTH {
                let Some(literal) = &literals[polarity] else {
                    continue;
                };
                self.score_constants(
                    node,
                    &counts,
                    polarity,
                    self.compute_cost(node, literal),
                    |constants| {
                        pattern.constant_columns.iter().zip(constants).all(
                            |(&column, &constant)| bias.allows_constant(&slots[column], constant),
                        )
                    },
                    |constants| build_call_literal(pattern.with_constants(constants), polarity),
                );
            }
        }
        Ok(())
    }

    fn is_call_allowed(
        &self,
        clause: &PartialClause,
        call: &PredicateCall,
        polarity: Polarity,
    ) -> bool {
        if !(self.filter.allows_call)(call.mode_index, polarity == Polarity::Negated) {
            return false;
        }
        match polarity {
            Polarity::Plain => {
                !call.args.contains(&Arg::Anonymous) || clause.is_within_recall(call)
            }
            Polarity::Negated => {
                clause.space.context.constraints.allows_negation
                    && !self.filter.is_recursive
                    && call.variables().all(|var| clause.scope.is_bound(var))
            }
        }
    }

    /// Scores the literals that call no predicate.
    fn score_variable_tests(&mut self, node: LookaheadNode) {
        let values = node.clause.space.engine.values();
        for literals in node.clause.list_comparisons() {
            let comparison = literals
                .plain
                .clone()
                .expect("only the negation is optional");
            self.score_both_polarities(node, literals, |partition, max_weights| {
                count_both_polarities(partition, max_weights, |row, _| {
                    comparison.evaluate_comparison(row, values)
                })
            });
        }
        for var in node.clause.list_categorical_variables() {
            self.score_equalities(node, var);
        }
        for var in node.clause.list_continuous_variables() {
            self.score_thresholds(node, var, Comparison::GreaterOrEqual);
            self.score_thresholds(node, var, Comparison::LessOrEqual);
        }
    }

    fn score_equalities(&mut self, node: LookaheadNode, var: Var) {
        let counts = ConstantCounts::from_variable(node.table, var);
        self.work_count += counts.work_count;
        let slot = &node.clause.scope.variables[var].slot;
        self.score_constants(
            node,
            &counts,
            Polarity::Plain,
            self.compute_cost(node, &BodyLiteral::Equal(var, Arg::Const(Value::default()))),
            |constants| node.clause.space.bias.allows_constant(slot, constants[0]),
            |constants| BodyLiteral::Equal(var, Arg::Const(constants[0])),
        );
    }

    /// Offers the threshold with the highest gain, and among equal gains the strictest.
    fn score_thresholds(&mut self, node: LookaheadNode, var: Var, comparison: Comparison) {
        let values = node.clause.space.engine.values();
        self.work_count += PARAMETERS.threshold_work_per_row * node.table.row_count();
        let best = count_thresholds(node.table, var, comparison, values)
            .into_iter()
            .rev()
            .filter(|candidate| self.top.is_acceptable(&candidate.counts, node.join_cost))
            .max_by(|left, right| {
                let left_gain = self.top.compute_gain(&left.counts);
                left_gain.total_cmp(&self.top.compute_gain(&right.counts))
            });
        if let Some(best) = best {
            let threshold = Arg::Const(values.intern_number(best.threshold));
            let literal = BodyLiteral::Compare(var, comparison, threshold);
            self.offer_literal(
                node,
                best.counts,
                self.compute_cost(node, &literal),
                literal,
            );
        }
    }

    /// Scores a literal and its negation, each if it is given. The negatives are scanned only while
    /// one of the two could still be accepted.
    #[inline]
    fn score_both_polarities(
        &mut self,
        node: LookaheadNode,
        literals: ByPolarity<Option<BodyLiteral>>,
        scan_partition: impl Fn(&LabelPartition, ByPolarity<f64>) -> PartitionScan,
    ) {
        let costs = ByPolarity::from_fn(|polarity| {
            literals[polarity]
                .as_ref()
                .map(|literal| self.compute_cost(node, literal))
        });
        let positive_limits = ByPolarity::from_fn(|polarity| match costs[polarity] {
            Some(_) => f64::INFINITY,
            None => UNSATISFIABLE_LIMIT,
        });
        let scan = scan_partition(&node.table.positives, positive_limits);
        self.work_count += scan.scanned_row_count;
        let Some(positives) = scan.counts else {
            return;
        };
        let negative_limits = ByPolarity::from_fn(|polarity| match costs[polarity] {
            Some(cost) => self
                .top
                .compute_negative_limit(positives[polarity].weight, cost),
            None => UNSATISFIABLE_LIMIT,
        });
        let scan = scan_partition(&node.table.negatives, negative_limits);
        self.work_count += scan.scanned_row_count;
        let Some(negatives) = scan.counts else {
            return;
        };
        for (polarity, literal) in [
            (Polarity::Plain, literals.plain),
            (Polarity::Negated, literals.negated),
        ] {
            if let (Some(literal), Some(cost)) = (literal, costs[polarity]) {
                let counts = LabelCounts {
                    positives: positives[polarity],
                    negatives: negatives[polarity],
                };
                self.offer_literal(node, counts, cost, literal);
            }
        }
    }

    /// Offers `build_literal(constants)` for each allowed tuple of constants, in the standard order
    /// of terms, so that ties do not depend on the order of facts.
    fn score_constants(
        &mut self,
        node: LookaheadNode,
        counts: &ConstantCounts,
        polarity: Polarity,
        cost: f64,
        is_allowed: impl Fn(&[Value]) -> bool,
        build_literal: impl Fn(&[Value]) -> BodyLiteral,
    ) {
        let values = node.clause.space.engine.values();
        let candidates = counts
            .iter()
            .filter(|candidate| {
                self.top.is_acceptable(&candidate.counts[polarity], cost)
                    && is_allowed(candidate.constants)
            })
            .sorted_unstable_by(|left, right| values.compare_rows(left.constants, right.constants));
        for candidate in candidates {
            self.offer_literal(
                node,
                candidate.counts[polarity],
                cost,
                build_literal(candidate.constants),
            );
        }
    }

    /// Offers the lookahead joins of `node` followed by `literal`.
    fn offer_literal(
        &mut self,
        node: LookaheadNode,
        counts: LabelCounts,
        cost: f64,
        mut literal: BodyLiteral,
    ) {
        let clause = node.clause;
        let joins = &clause.rule.body[self.parent_length..];
        let has_lookahead = self.options.fallback_lookahead > 0;
        self.top.offer_candidate(counts, cost, || {
            // A call with a high fan-out keeps its `_` if a later lookahead can bind them again.
            if let BodyLiteral::Positive(call) = &mut literal
                && (!has_lookahead
                    || clause.estimate_fan_out(call) <= PARAMETERS.max_retained_fan_out)
            {
                *call = call.with_fresh_variables(clause.scope.variable_count());
            }
            joins.iter().cloned().chain([literal]).collect()
        });
    }
}

fn build_call_literal(call: PredicateCall, polarity: Polarity) -> BodyLiteral {
    match polarity {
        Polarity::Plain => BodyLiteral::Positive(call),
        Polarity::Negated => BodyLiteral::Negated(call),
    }
}
