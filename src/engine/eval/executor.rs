//! Executes join plans as index nested-loop joins. No intermediate result is stored.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use super::builtin::solve_builtin;
use super::fact_store::FactStore;
use super::flow::{EarlyExit, Flow, SolutionConsumer, finish_enumeration};
use super::memory::MemoryMonitor;
use super::plan::{Callee, JoinPlan, PlanStep, Procedure, RowSource, ScanStep};
use super::planner::Planner;
use super::tabling::{TableLookup, TableStore, TabledCall, discard_subsumed_answers};
use crate::control::has_stack_headroom;
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::engine::arithmetic::compute_aggregate;
use crate::engine::compile::{AdornedPredicate, Expression, PredicateId, TermPattern};
use crate::logic::Predicate;
use crate::store::{ColumnSet, Number, Relation, Tuple, Value};

/// The number of steps between checks for cancellation and of the memory in use.
const STEPS_PER_CHECK: u64 = 1 << 14;
/// The number of collected answers or operands between checks of the memory in use.
const ITEMS_PER_MEMORY_CHECK: usize = 1 << 14;
/// An environment with at most this many slots is allocated on the stack.
const MAX_STACK_SLOTS: usize = 16;

/// Materializes a relation when a query first scans it. A procedure can outlive the relations that
/// were materialized when it was planned, since adding facts discards those that depend on them.
pub trait Materializer {
    fn materialize_predicate(&self, id: PredicateId) -> Result<()>;
}

/// A relation during semi-naive evaluation.
pub struct PartialRelation {
    pub relation: Relation,
    /// The rows that a delta scan reads: a chunk of those that the previous iteration added.
    pub delta: Range<usize>,
}

/// What the successive executors of one component's evaluation pass on.
#[derive(Default)]
pub struct ExecutorState {
    tables: RefCell<TableStore>,
    step_count: Cell<u64>,
    memory: MemoryMonitor,
}

pub struct Executor<'a> {
    store: &'a FactStore,
    /// `None` during semi-naive evaluation, where all lower strata are already materialized.
    materializer: Option<&'a dyn Materializer>,
    /// By member index. Empty except during semi-naive evaluation.
    partial_relations: &'a [PartialRelation],
    state: ExecutorState,
}

impl<'a> Executor<'a> {
    pub fn for_queries(store: &'a FactStore, materializer: &'a dyn Materializer) -> Executor<'a> {
        Executor {
            materializer: Some(materializer),
            ..Executor::for_component(store, &[], ExecutorState::default())
        }
    }

    pub(super) fn for_component(
        store: &'a FactStore,
        partial_relations: &'a [PartialRelation],
        state: ExecutorState,
    ) -> Executor<'a> {
        Executor {
            store,
            materializer: None,
            partial_relations,
            state,
        }
    }

    pub(super) fn into_state(self) -> ExecutorState {
        self.state
    }

    /// `pending_bytes` is the size of the results that the caller is collecting.
    pub(super) fn check_memory(&self, pending_bytes: usize) -> Result<()> {
        let partial_relations = self.partial_relations.iter();
        let partial_bytes: usize = partial_relations
            .map(|partial| partial.relation.estimate_bytes())
            .sum();
        let working_bytes = pending_bytes + partial_bytes + self.state.tables.borrow().byte_count();
        self.state.memory.check_usage(self.store, working_bytes)
    }

    #[cold]
    fn check_limits(&self) -> Flow {
        self.store.watch.check_cancelled().map_err(Error::from)?;
        Ok(self.check_memory(0)?)
    }

    pub fn step_count(&self) -> u64 {
        self.state.step_count.get()
    }

    pub fn list_tabled_answers(&self, predicate: &Predicate) -> Vec<Tuple> {
        match self.store.catalog.definitions.get_id(predicate) {
            Some(id) => self.state.tables.borrow().list_tuples(id),
            None => Vec::new(),
        }
    }

    pub fn has_answer(&self, procedure: &Procedure, inputs: &[Value]) -> Result<bool> {
        self.execute_procedure(procedure, inputs, &mut |_| Err(EarlyExit::Satisfied))
    }

    pub fn compute_answers(&self, procedure: &Procedure, inputs: &[Value]) -> Result<Relation> {
        let mut answers = Relation::new(procedure.output_count);
        self.collect_answers(procedure, inputs, &mut answers)?;
        Ok(answers)
    }

    fn collect_answers(
        &self,
        procedure: &Procedure,
        inputs: &[Value],
        answers: &mut Relation,
    ) -> Result<()> {
        self.execute_procedure(procedure, inputs, &mut |row| {
            if answers.insert(row) && answers.len().is_multiple_of(ITEMS_PER_MEMORY_CHECK) {
                self.check_memory(answers.estimate_bytes())?;
            }
            let limit = self.store.get_fact_limit(row.len());
            self.store.check_fact_count(answers.len(), limit, None)?;
            // A call without outputs has at most one answer.
            if row.is_empty() {
                Err(EarlyExit::Satisfied)
            } else {
                Ok(())
            }
        })?;
        Ok(())
    }

    /// Returns whether `consumer` ended the enumeration early.
    #[inline]
    fn execute_procedure(
        &self,
        procedure: &Procedure,
        inputs: &[Value],
        consumer: &mut impl FnMut(&[Value]) -> Flow,
    ) -> Result<bool> {
        let mut plans = procedure.plans.iter();
        finish_enumeration(plans.try_for_each(|plan| self.execute_plan(plan, inputs, consumer)))
    }

    /// Passes the outputs of each solution to `consumer`, with duplicates.
    pub(super) fn execute_plan(
        &self,
        plan: &JoinPlan,
        inputs: &[Value],
        consumer: &mut impl FnMut(&[Value]) -> Flow,
    ) -> Flow {
        let values = &*self.store.values;
        let mut stack_env = [Value::default(); MAX_STACK_SLOTS];
        let mut heap_env;
        let env = if plan.slot_count <= MAX_STACK_SLOTS {
            &mut stack_env[..plan.slot_count]
        } else {
            heap_env = vec![Value::default(); plan.slot_count];
            &mut heap_env[..]
        };
        if !TermPattern::match_row(&plan.inputs, inputs, env, values) {
            return Ok(());
        }
        self.execute_steps(&plan.steps, env, &mut |env| match &plan.outputs[..] {
            [] => consumer(&[]),
            [first, second] => consumer(&[
                first.build_value(env, values)?,
                second.build_value(env, values)?,
            ]),
            outputs => consumer(&TermPattern::build_row(outputs, env, values)?),
        })
    }

    /// Passes the environment of each solution to `consumer`.
    #[inline(always)]
    fn execute_steps(
        &self,
        steps: &[PlanStep],
        env: &mut [Value],
        consumer: SolutionConsumer,
    ) -> Flow {
        let step_count = self.state.step_count.get() + 1;
        self.state.step_count.set(step_count);
        if step_count.is_multiple_of(STEPS_PER_CHECK) {
            self.check_limits()?;
        }
        match steps {
            [] => consumer(env),
            [step, rest @ ..] => self.execute_step(step, rest, env, consumer),
        }
    }

    /// Executes `rest` for each solution of `step`.
    fn execute_step(
        &self,
        step: &PlanStep,
        rest: &[PlanStep],
        env: &mut [Value],
        consumer: SolutionConsumer,
    ) -> Flow {
        let values = &*self.store.values;
        let has_succeeded = match step {
            PlanStep::Scan(scan) => return self.execute_scan(scan, rest, env, consumer),
            &PlanStep::Call {
                callee,
                input_columns,
                ref inputs,
                ref outputs,
            } => {
                let inputs = TermPattern::build_row(inputs, env, values)?;
                return match callee {
                    Callee::Builtin(builtin) => {
                        solve_builtin(builtin, input_columns, &inputs, values, &mut |row| {
                            self.join_row(row, outputs, rest, env, consumer)
                        })
                    }
                    Callee::Tabled(id) => {
                        let predicate = AdornedPredicate { id, input_columns };
                        self.solve_tabled_call(TabledCall { predicate, inputs })?
                            .rows()
                            .try_for_each(|row| self.join_row(row, outputs, rest, env, consumer))
                    }
                };
            }
            PlanStep::Exists { steps, is_negated } => {
                let flow = self.execute_steps(steps, env, &mut |_| Err(EarlyExit::Satisfied));
                finish_enumeration(flow)? != *is_negated
            }
            PlanStep::Unify { source, target } => {
                target.match_value(source.build_value(env, values)?, env, values)
            }
            PlanStep::Is(result, expression) => {
                self.match_number(result, expression.compute_value(env, values)?, env)
            }
            PlanStep::Compare(comparison, left, right) => {
                let left = left.compute_value(env, values)?;
                let right = right.compute_value(env, values)?;
                left.zip(right).is_some_and(|(left, right)| {
                    comparison.is_satisfied_by(left.compare_numeric(right))
                })
            }
            PlanStep::CompareTerms(comparison, left, right) => {
                let left = left.build_value(env, values)?;
                let right = right.build_value(env, values)?;
                comparison.is_satisfied_by(values.compare_values(left, right))
            }
            PlanStep::Aggregate {
                function,
                operand,
                steps,
                result,
            } => {
                let numbers = self.collect_operands(operand.as_ref(), steps, env)?;
                self.match_number(result, compute_aggregate(*function, numbers)?, env)
            }
        };
        if has_succeeded {
            self.execute_steps(rest, env, consumer)
        } else {
            Ok(())
        }
    }

    /// An undefined `number` matches nothing.
    #[inline]
    fn match_number(
        &self,
        pattern: &TermPattern,
        number: Option<Number>,
        env: &mut [Value],
    ) -> bool {
        let values = &*self.store.values;
        number.is_some_and(|number| pattern.match_value(values.intern_number(number), env, values))
    }

    /// The value of `operand`, or 1 without one, in each solution of `steps` where it is defined.
    fn collect_operands(
        &self,
        operand: Option<&Expression>,
        steps: &[PlanStep],
        env: &mut [Value],
    ) -> Result<Vec<Number>> {
        let store = self.store;
        let mut numbers = Vec::new();
        finish_enumeration(self.execute_steps(steps, env, &mut |env| {
            match operand {
                Some(operand) => numbers.extend(operand.compute_value(env, &store.values)?),
                None => numbers.push(Number::Int(1)),
            }
            if numbers.len() % ITEMS_PER_MEMORY_CHECK == ITEMS_PER_MEMORY_CHECK - 1 {
                self.check_memory(size_of_val(&numbers[..]))?;
            }
            Ok(store.check_fact_count(numbers.len(), store.max_facts, None)?)
        }))?;
        Ok(numbers)
    }

    #[inline]
    fn execute_scan(
        &self,
        scan: &ScanStep,
        rest: &[PlanStep],
        env: &mut [Value],
        consumer: SolutionConsumer,
    ) -> Flow {
        let values = &*self.store.values;
        let args = &scan.args[..];
        let relation = match scan.source {
            RowSource::Materialized(id) => match self.store.get_materialized(id) {
                Some(relation) => relation,
                None => self.materialize_relation(id)?,
            },
            RowSource::Extensional(id) => &*self.store.extensional[id],
            RowSource::Partial(member_index) | RowSource::Delta(member_index) => {
                &self.partial_relations[member_index].relation
            }
        };
        let candidate_rows = match &scan.key[..] {
            [] => {
                let mut row_indexes = match scan.source {
                    RowSource::Delta(member_index) => {
                        self.partial_relations[member_index].delta.clone()
                    }
                    _ => 0..relation.len(),
                };
                return row_indexes.try_for_each(|row_index| {
                    self.join_row(relation.row(row_index), args, rest, env, consumer)
                });
            }
            [key] => relation
                .get_index(scan.key_columns)
                .get_candidate_rows([key.build_value(env, values)?]),
            key if key.len() == args.len() => {
                return if relation.contains(&TermPattern::build_row(key, env, values)?) {
                    self.execute_steps(rest, env, consumer)
                } else {
                    Ok(())
                };
            }
            key => relation
                .get_index(scan.key_columns)
                .get_candidate_rows(TermPattern::build_row(key, env, values)?),
        };
        candidate_rows.iter().try_for_each(|&row_index| {
            self.join_row(relation.row(row_index as usize), args, rest, env, consumer)
        })
    }

    #[cold]
    fn materialize_relation(&self, id: PredicateId) -> Result<&'a Relation> {
        if let Some(materializer) = self.materializer {
            materializer.materialize_predicate(id)?;
        }
        let relation = self.store.get_materialized(id);
        Ok(relation.expect("a scan reads a bottom-up predicate of a lower stratum"))
    }

    /// Executes `rest` if `row` matches `args`.
    #[inline(always)]
    fn join_row(
        &self,
        row: &[Value],
        args: &[TermPattern],
        rest: &[PlanStep],
        env: &mut [Value],
        consumer: SolutionConsumer,
    ) -> Flow {
        if TermPattern::match_row(args, row, env, &self.store.values) {
            self.execute_steps(rest, env, consumer)
        } else {
            Ok(())
        }
    }

    /// Returns the values of the call's output columns.
    fn solve_tabled_call(&self, call: TabledCall) -> Result<Rc<Relation>> {
        let lookup = self
            .state
            .tables
            .borrow_mut()
            .register_call(call, &self.store.catalog);
        let table_index = match lookup {
            TableLookup::Answers(answers) => return Ok(answers),
            TableLookup::Incomplete { table_index } => table_index,
        };
        if let Err(error) = self.complete_frame() {
            // A later call would take an incomplete table for a complete one.
            self.state.tables.take();
            return Err(error);
        }
        Ok(self.state.tables.borrow().get_answers(table_index))
    }

    /// Evaluates the queued tables of the innermost frame until none of them grows.
    fn complete_frame(&self) -> Result<()> {
        if !has_stack_headroom() {
            let error = Diagnostic::error("the calls are nested too deeply for the stack");
            let hint = "raise `ulimit -v` or `ulimit -d`, or lower --threads";
            return Err(Error::ResourceLimit(error.with_hint(hint)));
        }
        loop {
            let Some(table) = self.state.tables.borrow_mut().dequeue_table() else {
                return Ok(());
            };
            // A call without outputs is complete at its first answer.
            if table.answers.arity() == 0 && !table.answers.is_empty() {
                continue;
            }
            let predicate = table.call.predicate;
            let procedure = Planner::new(self.store).plan_tabled_predicate(predicate)?;
            let mut answers = Relation::clone(&table.answers);
            self.collect_answers(&procedure, &table.call.inputs, &mut answers)?;
            let definitions = &self.store.catalog.definitions;
            let input_count = definitions
                .get_predicate(predicate.id)
                .arity
                .saturating_sub(1);
            if definitions[predicate.id].is_minimized
                && predicate.input_columns == ColumnSet::all(input_count)
            {
                answers = discard_subsumed_answers(&table.answers, &answers, &self.store.values);
            }

            let mut tables = self.state.tables.borrow_mut();
            tables.update_answers(table.table_index, answers);
            self.store.check_fact_count(
                tables.current_call_size(),
                self.store.max_facts_per_call,
                Some(predicate.id),
            )?;
        }
    }
}
