//! Greedy join ordering: filters run as soon as their variables are bound, and then the goal with
//! the lowest estimated fan-out.

use std::sync::Arc;

use itertools::Itertools;

use super::fact_store::FactStore;
use super::plan::{Callee, JoinPlan, PlanStep, Procedure, RowSource, ScanStep};
use crate::control::lock_mutex;
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::engine::compile::{
    AdornedPredicate, CompiledGoal, CompiledRule, EvaluationStrategy, GoalOperation, PredicateId,
    TermPattern, is_goal_ready,
};
use crate::store::{Bitset, ColumnSet};

// The cost of a goal is its estimated number of output rows per input row. Goals that give at most
// one row have costs below 1, in the order of their running time.
const COMPARISON_COST: f64 = 0.0;
const MEMBERSHIP_TEST_COST: f64 = 0.2;
const ARITHMETIC_COST: f64 = 0.4;
const NEGATION_COST: f64 = 0.6;
const AGGREGATE_COST: f64 = 0.8;
/// For an index lookup in a relation whose size is not known yet.
const UNKNOWN_LOOKUP_COST: f64 = 10.0;
const TOP_DOWN_CALL_COST: f64 = 100.0;
/// For a full scan of a relation whose size is not known yet.
const UNKNOWN_SCAN_COST: f64 = 1e9;
/// The highest cost, so that every goal that could terminate a recursion runs before the call.
const RECURSIVE_TOP_DOWN_CALL_COST: f64 = 1e12;

/// A variable that no order of the goals binds in time.
struct UnboundVariable {
    slot: usize,
}

impl UnboundVariable {
    fn into_error(self, rule: &CompiledRule) -> Error {
        let name = rule.variable_names.get(self.slot);
        let name = name.map_or("_", |name| name.as_str());
        Diagnostic::error(format!("variable {name} is unbound here"))
            .with_span(rule.span.as_ref().map(|span| span.narrow_to(name)))
            .with_hint(
                "arithmetic and negation need bound inputs: pass a constant, or add a goal that \
                 binds the variable",
            )
            .into()
    }
}

type PlanResult<T> = std::result::Result<T, UnboundVariable>;

pub struct Planner<'a> {
    store: &'a FactStore,
    /// The sorted members of the component being materialized, if there is one.
    members: &'a [PredicateId],
}

impl<'a> Planner<'a> {
    pub fn new(store: &'a FactStore) -> Planner<'a> {
        Planner::for_component(store, &[])
    }

    pub fn for_component(store: &'a FactStore, members: &'a [PredicateId]) -> Planner<'a> {
        Planner { store, members }
    }

    pub fn find_member_index(&self, id: PredicateId) -> Option<usize> {
        self.members.binary_search(&id).ok()
    }

    pub fn plan_procedure<'r>(
        &self,
        rules: impl IntoIterator<Item = &'r CompiledRule>,
        input_columns: ColumnSet,
    ) -> Result<Procedure> {
        let plans: Vec<JoinPlan> = rules
            .into_iter()
            .map(|rule| self.plan_rule(rule, input_columns, None))
            .try_collect()?;
        let output_count = plans.first().map_or(0, |plan| plan.outputs.len());
        Ok(Procedure {
            plans,
            output_count,
        })
    }

    /// Returns the plans for the rules and the facts of a tabled predicate, from the store's cache
    /// if possible. Errors are not cached.
    pub fn plan_tabled_predicate(&self, call: AdornedPredicate) -> Result<Arc<Procedure>> {
        if let Some(procedure) = lock_mutex(&self.store.procedure_cache).get(&call) {
            return Ok(procedure.clone());
        }
        let rules = &self.store.catalog.definitions[call.id].rules;
        let mut procedure =
            self.plan_procedure(rules.iter().map(Arc::as_ref), call.input_columns)?;
        procedure.plans.push(self.plan_fact_lookup(call));
        let mut cache = lock_mutex(&self.store.procedure_cache);
        Ok(cache.entry(call).or_insert(Arc::new(procedure)).clone())
    }

    /// With `delta_goal_index`, that goal runs first and reads only the delta of its predicate.
    pub fn plan_rule(
        &self,
        rule: &CompiledRule,
        input_columns: ColumnSet,
        delta_goal_index: Option<usize>,
    ) -> Result<JoinPlan> {
        let slot_count = rule.variable_names.len();
        let mut bound_slots = Bitset::with_capacity(slot_count);
        let inputs = select_columns(&rule.head, input_columns);
        let inputs = TermPattern::bind_all(&inputs, &mut bound_slots);
        let outputs = exclude_columns(&rule.head, input_columns);
        let mut output_slots = Bitset::with_capacity(slot_count);
        TermPattern::visit_all_slots(&outputs, &mut |slot| output_slots.insert(slot));

        let mut goals = rule.body.iter().collect_vec();
        let mut steps = Vec::new();
        if let Some(goal_index) = delta_goal_index
            && let GoalOperation::Call(id, args) = &goals.remove(goal_index).operation
        {
            let member_index = self.find_member_index(*id);
            let source = RowSource::Delta(member_index.expect("only a member has a delta"));
            steps.push(plan_scan(source, args, &mut bound_slots));
        }
        steps.extend(
            self.order_goals(goals, &mut bound_slots, &output_slots)
                .map_err(|unbound| unbound.into_error(rule))?,
        );
        if let Some(slot) = output_slots.difference(&bound_slots).next() {
            return Err(UnboundVariable { slot }.into_error(rule));
        }
        Ok(JoinPlan {
            inputs,
            steps,
            outputs,
            slot_count,
        })
    }

    fn plan_fact_lookup(&self, call: AdornedPredicate) -> JoinPlan {
        let arity = self.store.catalog.definitions.get_predicate(call.id).arity;
        let args = (0..arity).map(TermPattern::Var).collect_vec();
        let mut bound_slots = Bitset::with_capacity(arity);
        let inputs = select_columns(&args, call.input_columns);
        let inputs = TermPattern::bind_all(&inputs, &mut bound_slots);
        let scan = plan_scan(RowSource::Extensional(call.id), &args, &mut bound_slots);
        JoinPlan {
            inputs,
            steps: vec![scan],
            outputs: exclude_columns(&args, call.input_columns),
            slot_count: arity,
        }
    }

    /// Orders `goals`, and adds the variables that they bind to `bound_slots`. Connected goals that
    /// bind none of `output_slots` become one semijoin.
    fn order_goals(
        &self,
        mut goals: Vec<&CompiledGoal>,
        bound_slots: &mut Bitset,
        output_slots: &Bitset,
    ) -> PlanResult<Vec<PlanStep>> {
        let mut steps = Vec::new();
        while !goals.is_empty() {
            let next_index = self.choose_next_goal(&goals, bound_slots)?;
            let connected_slots = find_connected_slots(&goals, goals[next_index], bound_slots);
            let (connected_goals, other_goals): (Vec<_>, Vec<_>) = goals
                .iter()
                .partition(|goal| goal.slots.iter().any(|&slot| connected_slots[slot]));
            // Without outputs, the caller already stops at the first solution of the last goals.
            let is_existence_test = other_goals.is_empty() && output_slots.is_clear();
            if connected_goals.is_empty()
                || is_existence_test
                || !connected_slots.is_disjoint(output_slots)
            {
                steps.push(self.plan_goal(goals.remove(next_index), bound_slots)?);
            } else {
                steps.push(self.plan_existence_test(connected_goals, bound_slots, false)?);
                goals = other_goals;
            }
        }
        Ok(steps)
    }

    /// Returns the index of the first ready goal with the lowest cost.
    fn choose_next_goal(&self, goals: &[&CompiledGoal], bound_slots: &Bitset) -> PlanResult<usize> {
        let cheapest = goals
            .iter()
            .enumerate()
            .filter(|(_, goal)| {
                is_goal_ready(goal, bound_slots, &mut |id, input_columns| {
                    self.store.catalog.is_callable(id, input_columns)
                })
            })
            .map(|(index, goal)| (index, self.estimate_cost(goal, bound_slots)))
            .min_by(|(_, left), (_, right)| left.total_cmp(right));
        if let Some((index, _)) = cheapest {
            return Ok(index);
        }
        let mut slots = goals[0].required_slots.iter().chain(&goals[0].slots);
        let slot = slots.find(|&&slot| !bound_slots[slot]);
        Err(UnboundVariable {
            slot: slot.copied().unwrap_or_default(),
        })
    }

    fn estimate_cost(&self, goal: &CompiledGoal, bound_slots: &Bitset) -> f64 {
        match &goal.operation {
            GoalOperation::Call(id, args) => self.estimate_call_cost(*id, args, bound_slots),
            GoalOperation::Fail(_)
            | GoalOperation::Unify(..)
            | GoalOperation::Compare(..)
            | GoalOperation::CompareTerms(..) => COMPARISON_COST,
            GoalOperation::Is(..) => ARITHMETIC_COST,
            GoalOperation::Not(_) => NEGATION_COST,
            GoalOperation::Aggregate { .. } => AGGREGATE_COST,
        }
    }

    fn estimate_call_cost(
        &self,
        id: PredicateId,
        args: &[TermPattern],
        bound_slots: &Bitset,
    ) -> f64 {
        let component = self.store.catalog.get_component(id);
        let input_columns = TermPattern::find_bound_columns(args, bound_slots);
        if !component.is_bottom_up() && component.is_recursive {
            RECURSIVE_TOP_DOWN_CALL_COST
        } else if input_columns.len() == args.len() {
            MEMBERSHIP_TEST_COST
        } else if !component.is_bottom_up() {
            TOP_DOWN_CALL_COST
        } else if let Some(relation) = self.store.get_materialized(id) {
            relation.compute_fan_out(input_columns)
        } else if input_columns.is_empty() {
            UNKNOWN_SCAN_COST
        } else {
            UNKNOWN_LOOKUP_COST
        }
    }

    fn plan_goal(&self, goal: &CompiledGoal, bound_slots: &mut Bitset) -> PlanResult<PlanStep> {
        Ok(match &goal.operation {
            GoalOperation::Call(id, args) => self.plan_call(*id, args, bound_slots),
            GoalOperation::Fail(args) => {
                TermPattern::visit_all_slots(args, &mut |slot| bound_slots.insert(slot));
                // The empty conjunction is true, so its negation always fails.
                self.plan_existence_test(Vec::new(), bound_slots, true)?
            }
            GoalOperation::Not(body) => {
                self.plan_existence_test(body.iter().collect(), bound_slots, true)?
            }
            GoalOperation::Unify(left, right) if left.is_bound(bound_slots) => PlanStep::Unify {
                source: left.clone(),
                target: right.bind_variables(bound_slots),
            },
            GoalOperation::Unify(left, right) => PlanStep::Unify {
                source: right.clone(),
                target: left.bind_variables(bound_slots),
            },
            GoalOperation::Is(result, expression) => {
                PlanStep::Is(result.bind_variables(bound_slots), expression.clone())
            }
            GoalOperation::Compare(comparison, left, right) => {
                PlanStep::Compare(*comparison, left.clone(), right.clone())
            }
            GoalOperation::CompareTerms(comparison, left, right) => {
                PlanStep::CompareTerms(*comparison, left.clone(), right.clone())
            }
            GoalOperation::Aggregate {
                function,
                operand,
                body,
                result,
            } => {
                // Every solution counts, so every variable is an output and none is projected away.
                let mut all_slots = bound_slots.clone();
                all_slots.insert_range(..);
                let mut body_slots = bound_slots.clone();
                let steps = self.order_goals(body.iter().collect(), &mut body_slots, &all_slots)?;
                if let Some(operand) = operand
                    && let Some(slot) = operand.find_unbound_slot(&body_slots)
                {
                    return Err(UnboundVariable { slot });
                }
                PlanStep::Aggregate {
                    function: *function,
                    operand: operand.clone(),
                    steps,
                    result: result.bind_variables(bound_slots),
                }
            }
        })
    }

    fn plan_existence_test(
        &self,
        goals: Vec<&CompiledGoal>,
        bound_slots: &Bitset,
        is_negated: bool,
    ) -> PlanResult<PlanStep> {
        let steps = self.order_goals(goals, &mut bound_slots.clone(), &Bitset::new())?;
        Ok(PlanStep::Exists { steps, is_negated })
    }

    fn plan_call(
        &self,
        id: PredicateId,
        args: &[TermPattern],
        bound_slots: &mut Bitset,
    ) -> PlanStep {
        let callee = match self.store.catalog.get_component(id).strategy {
            EvaluationStrategy::Builtin(builtin) => Callee::Builtin(builtin),
            EvaluationStrategy::Tabled => Callee::Tabled(id),
            EvaluationStrategy::BottomUp => {
                let source = match self.find_member_index(id) {
                    Some(member_index) => RowSource::Partial(member_index),
                    None => RowSource::Materialized(id),
                };
                return plan_scan(source, args, bound_slots);
            }
        };
        let input_columns = TermPattern::find_bound_columns(args, bound_slots);
        PlanStep::Call {
            callee,
            input_columns,
            inputs: select_columns(args, input_columns),
            outputs: TermPattern::bind_all(&exclude_columns(args, input_columns), bound_slots),
        }
    }
}

fn plan_scan(source: RowSource, args: &[TermPattern], bound_slots: &mut Bitset) -> PlanStep {
    let key_columns = match source {
        // A delta is a range of rows, which has no index.
        RowSource::Delta(_) => ColumnSet::default(),
        _ => TermPattern::find_bound_columns(args, bound_slots),
    };
    PlanStep::Scan(ScanStep {
        source,
        key_columns,
        key: select_columns(args, key_columns),
        args: TermPattern::bind_all(args, bound_slots),
    })
}

fn select_columns(args: &[TermPattern], columns: ColumnSet) -> Vec<TermPattern> {
    (0..args.len())
        .filter(|&column| columns.contains(column))
        .map(|column| args[column].clone())
        .collect()
}

fn exclude_columns(args: &[TermPattern], columns: ColumnSet) -> Vec<TermPattern> {
    (0..args.len())
        .filter(|&column| !columns.contains(column))
        .map(|column| args[column].clone())
        .collect()
}

/// The unbound variables that are connected to `start` by goals that share unbound variables.
fn find_connected_slots(
    goals: &[&CompiledGoal],
    start: &CompiledGoal,
    bound_slots: &Bitset,
) -> Bitset {
    let mut connected_slots = Bitset::with_capacity(bound_slots.len());
    let mut pending = start.slots.clone();
    while let Some(slot) = pending.pop() {
        if !bound_slots[slot] && !connected_slots.put(slot) {
            for goal in goals.iter().filter(|goal| goal.slots.contains(&slot)) {
                pending.extend(&goal.slots);
            }
        }
    }
    connected_slots
}
