//! Semi-naive bottom-up evaluation, one stratum at a time.
//!
//! A recursive rule has one plan per recursive goal. In that plan the goal reads only the delta:
//! the rows that were added since the last iteration.

use std::sync::Arc;

use super::executor::{Executor, ExecutorState, PartialRelation};
use super::fact_store::{FactStore, NONTERMINATION_LIMIT_DIVISOR};
use super::flow::finish_enumeration;
use super::plan::JoinPlan;
use super::planner::Planner;
use crate::diagnostics::Result;
use crate::engine::compile::{
    Catalog, CompiledRule, Component, GoalOperation, PredicateId, TermPattern, find_dependencies,
};
use crate::store::{ColumnSet, Relation, Value, collect_bitset};

/// A delta is joined in chunks of this many rows, so that the derived rows are still in the CPU
/// cache when they are inserted.
const DELTA_CHUNK_SIZE: usize = 512;
/// When this many derived rows are buffered, the duplicates among them are dropped.
const MAX_BUFFERED_ROWS: usize = 1 << 16;

/// Materializes each bottom-up predicate that `roots` depend on, lowest stratum first. Fails before
/// any evaluation if one of the dependencies has a static error.
pub fn materialize_dependencies(
    store: &FactStore,
    roots: impl IntoIterator<Item = PredicateId>,
) -> Result<()> {
    let catalog = &store.catalog;
    let roots = roots
        .into_iter()
        .filter(|&id| store.get_materialized(id).is_none());
    let component_indexes = collect_bitset(
        catalog.components.len(),
        find_dependencies(&catalog.definitions, roots)
            .ones()
            .map(|id| catalog.get_component_index(id)),
    );
    for index in component_indexes.ones() {
        if let Some(error) = &catalog.components[index].error {
            return Err(error.clone());
        }
    }
    for index in component_indexes.ones() {
        let component = &catalog.components[index];
        // Another thread may have published only some of the members so far.
        let mut members = component.members.iter();
        if component.is_bottom_up() && members.any(|&id| store.get_materialized(id).is_none()) {
            let relations = evaluate_component(store, component)?;
            for (&id, relation) in component.members.iter().zip(relations) {
                store.materialized[id].get_or_init(|| relation);
            }
        }
    }
    Ok(())
}

/// Returns the complete relation of each member.
fn evaluate_component(store: &FactStore, component: &Component) -> Result<Vec<Arc<Relation>>> {
    let plans = plan_component(store, component)?;
    if plans.is_empty() {
        let members = component.members.iter();
        return Ok(members.map(|&id| store.extensional[id].clone()).collect());
    }
    let mut fixpoint = Fixpoint::new(store, component);
    for plan in &plans {
        if plan.delta_member_index.is_none() {
            fixpoint.apply_rule(plan)?;
        }
    }
    while fixpoint.run_iteration(&plans)? {}
    let relations = fixpoint.relations.into_iter();
    Ok(relations
        .map(|partial| Arc::new(partial.relation))
        .collect())
}

struct SemiNaivePlan {
    head_member_index: usize,
    /// The member whose delta the plan reads. `None` for a non-recursive rule, which runs once.
    delta_member_index: Option<usize>,
    join_plan: JoinPlan,
}

fn plan_component(store: &FactStore, component: &Component) -> Result<Vec<SemiNaivePlan>> {
    let planner = Planner::for_component(store, &component.members);
    let mut plans = Vec::new();
    for (head_member_index, &id) in component.members.iter().enumerate() {
        for rule in &store.catalog.definitions[id].rules {
            let mut is_recursive = false;
            for (goal_index, goal) in rule.body.iter().enumerate() {
                if let GoalOperation::Call(callee, _) = goal.operation
                    && let Some(member_index) = planner.find_member_index(callee)
                {
                    is_recursive = true;
                    plans.push(SemiNaivePlan {
                        head_member_index,
                        delta_member_index: Some(member_index),
                        join_plan: planner.plan_rule(
                            rule,
                            ColumnSet::default(),
                            Some(goal_index),
                        )?,
                    });
                }
            }
            if !is_recursive {
                plans.push(SemiNaivePlan {
                    head_member_index,
                    delta_member_index: None,
                    join_plan: planner.plan_rule(rule, ColumnSet::default(), None)?,
                });
            }
        }
    }
    Ok(plans)
}

/// Whether `rule` can derive a value that occurs in no fact.
fn can_create_values(rule: &CompiledRule, catalog: &Catalog) -> bool {
    rule.head.iter().any(TermPattern::is_structure)
        || rule.body.iter().any(|goal| match &goal.operation {
            GoalOperation::Call(id, _) => !catalog.get_component(*id).is_bottom_up(),
            GoalOperation::Unify(left, right) => left.is_structure() || right.is_structure(),
            GoalOperation::Is(..) => true,
            _ => false,
        })
}

/// The state of one component's evaluation.
struct Fixpoint<'a> {
    store: &'a FactStore,
    component: &'a Component,
    /// By member index. The rows before the end of a delta have been joined.
    relations: Vec<PartialRelation>,
    /// The fact limit of each member is divided by this.
    limit_divisor: usize,
    /// Includes the answers of tabled predicates, which are reused by all rules and iterations.
    executor_state: ExecutorState,
    /// Derived rows, concatenated, that have not been inserted yet.
    row_buffer: Vec<Value>,
}

impl<'a> Fixpoint<'a> {
    fn new(store: &'a FactStore, component: &'a Component) -> Fixpoint<'a> {
        let catalog = &store.catalog;
        let members = &component.members;
        let mut rules = members
            .iter()
            .flat_map(|&id| &catalog.definitions[id].rules);
        let may_diverge =
            component.is_recursive && rules.any(|rule| can_create_values(rule, catalog));
        let relations = members.iter().map(|&id| PartialRelation {
            relation: Relation::clone(&store.extensional[id]),
            delta: 0..0,
        });
        Fixpoint {
            store,
            component,
            relations: relations.collect(),
            limit_divisor: if may_diverge {
                NONTERMINATION_LIMIT_DIVISOR
            } else {
                1
            },
            executor_state: ExecutorState::default(),
            row_buffer: Vec::new(),
        }
    }

    /// Joins the rows that have not been in a delta yet, and returns whether there were any.
    fn run_iteration(&mut self, plans: &[SemiNaivePlan]) -> Result<bool> {
        let mut has_new_rows = false;
        for member_index in 0..self.relations.len() {
            let joined_count = self.relations[member_index].delta.end;
            let row_count = self.relations[member_index].relation.len();
            for start in (joined_count..row_count).step_by(DELTA_CHUNK_SIZE) {
                has_new_rows = true;
                self.relations[member_index].delta = start..row_count.min(start + DELTA_CHUNK_SIZE);
                for plan in plans {
                    if plan.delta_member_index == Some(member_index) {
                        self.apply_rule(plan)?;
                    }
                }
            }
        }
        Ok(has_new_rows)
    }

    /// Inserts the rows that `plan` derives. They are buffered first, since the plan may read the
    /// relation of its own head.
    fn apply_rule(&mut self, plan: &SemiNaivePlan) -> Result<()> {
        let store = self.store;
        let head_id = self.component.members[plan.head_member_index];
        let existing_rows = &self.relations[plan.head_member_index].relation;
        let arity = existing_rows.arity();
        let limit = store.get_fact_limit(arity).div_ceil(self.limit_divisor);

        let row_buffer = &mut self.row_buffer;
        // Not derivable from the buffer's length, since the arity may be 0.
        let mut buffered_count = 0;
        let mut new_rows = Relation::new(arity);
        let state = std::mem::take(&mut self.executor_state);
        let executor = Executor::for_component(store, &self.relations, state);
        finish_enumeration(executor.execute_plan(&plan.join_plan, &[], &mut |row| {
            row_buffer.extend(row.iter().copied());
            buffered_count += 1;
            if buffered_count == MAX_BUFFERED_ROWS {
                for row_index in 0..buffered_count {
                    let row = &row_buffer[row_index * arity..][..arity];
                    if !existing_rows.contains(row) {
                        new_rows.insert(row);
                    }
                }
                row_buffer.clear();
                buffered_count = 0;
                let row_count = existing_rows.len() + new_rows.len();
                store.check_fact_count(row_count, limit, Some(head_id))?;
                executor.check_memory(new_rows.estimate_bytes())?;
            }
            Ok(())
        }))?;
        self.executor_state = executor.into_state();

        let relation = &mut self.relations[plan.head_member_index].relation;
        if relation.is_empty() {
            *relation = new_rows;
        } else {
            relation.insert_all(&new_rows);
        }
        relation.extend(row_buffer, buffered_count);
        row_buffer.clear();
        store.watch.check_cancelled()?;
        store.check_fact_count(relation.len(), limit, Some(head_id))
    }
}
