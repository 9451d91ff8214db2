//! Finds the refinements of one rule with the highest FOIL gain, by iterative deepening over the
//! number of lookahead joins.

use super::join::build_binding_table;
use super::lookahead::explore_joins;
use super::parameters::PARAMETERS;
use super::propose::PartialClause;
use super::rule::ClauseRule;
use super::scoring::{CallFilter, LookaheadNode, RefinementScorer};
use super::space::ClauseSpace;
use super::top_refinements::{ScoredRefinement, TopRefinements};
use crate::diagnostics::Result;
use crate::learn::search::{FoilGain, RefinementOptions};
use crate::store::Bitset;

impl ClauseSpace<'_> {
    /// See [`SearchSnapshot::find_refinements`].
    pub fn find_refinements(
        &self,
        rule: &ClauseRule,
        covered: &Bitset,
        objective: &FoilGain,
        options: RefinementOptions,
        filter: CallFilter,
    ) -> Result<Vec<ScoredRefinement>> {
        SearchSnapshot::new(self).find_refinements(rule, covered, objective, options, filter)
    }
}

/// The mutable state of a search at one time. Rules that are refined in parallel share one
/// snapshot, so that no result depends on the progress of another thread.
pub struct SearchSnapshot<'a> {
    space: &'a ClauseSpace<'a>,
    usable_modes: Vec<usize>,
    work_per_depth: usize,
}

impl<'a> SearchSnapshot<'a> {
    pub fn new(space: &'a ClauseSpace<'a>) -> SearchSnapshot<'a> {
        let mode_indexes = 0..space.bias.modes.len();
        let budget_overrun = space.context.get_budget_fraction().max(1.0);
        SearchSnapshot {
            space,
            usable_modes: mode_indexes
                .filter(|&index| !space.has_mode_failed(index))
                .collect(),
            work_per_depth: (PARAMETERS.work_per_depth
                / budget_overrun.powi(PARAMETERS.budget_decay_exponent))
                as usize,
        }
    }

    /// The refinements of `rule` with a positive gain on the examples in `covered`, best first.
    /// There are none if the rule's binding table cannot be built. After a cancellation they are
    /// the best so far.
    pub fn find_refinements(
        &self,
        rule: &ClauseRule,
        covered: &Bitset,
        objective: &FoilGain,
        options: RefinementOptions,
        filter: CallFilter,
    ) -> Result<Vec<ScoredRefinement>> {
        let context = &self.space.context;
        let examples = objective.examples.restrict_to(covered);
        let outcome = build_binding_table(self.space, &rule.body, &examples, objective.weights);
        let Some(table) = context.skip_or_fail(outcome)? else {
            return Ok(Vec::new());
        };
        let root = LookaheadNode {
            clause: &PartialClause::new(self.space, rule),
            table: &table,
            join_cost: 0.0,
        };
        let mut scorer = RefinementScorer {
            options,
            filter,
            parent_length: rule.body.len(),
            usable_modes: self.usable_modes.clone(),
            top: TopRefinements::new(
                options.count,
                objective,
                table.positives.sum_weights(),
                table.negatives.sum_weights(),
            ),
            work_count: table.row_count() * rule.body.len(),
        };
        // Every single literal is scored, except recursive calls, which evaluate the whole theory.
        let work_budget = filter
            .is_recursive
            .then_some(PARAMETERS.work_per_depth as usize);
        scorer.score_literals(root, work_budget)?;

        let max_join_count = context
            .get_max_body()
            .saturating_sub(rule.count_body_literals() + 1);
        for depth in 1..=options.fallback_lookahead.min(max_join_count) {
            if depth <= options.lookahead || !scorer.top.has_positive_score() {
                explore_joins(&mut scorer, root, depth, self.work_per_depth)?;
            }
        }
        context.add_work(scorer.work_count as u64);
        Ok(scorer.top.refinements)
    }
}
