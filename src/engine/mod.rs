//! The evaluator of logic programs with stratified negation and aggregates.
//!
//! [`compile`] assigns each predicate a strategy: bottom-up if its rules bind all their variables,
//! and otherwise tabled top-down, with inputs from the caller. [`eval`] plans and runs the rules.
//! Nothing is derived until a query depends on it.
//!
//! Exceeding a limit on derived facts, memory, term size or call depth is `Error::ResourceLimit`.
//! A timeout or an interrupt is `Error::Cancelled`, and any other error is `Error::Failed`.

mod arithmetic;
mod compile;
mod eval;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use itertools::Itertools;

use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::{Clause, Predicate, Program, Term};
use crate::settings::Settings;
use crate::store::{Bitset, ColumnSet, Relation, Tuple, Value, ValueStore};
pub use compile::find_minimized_predicates;
use compile::{PredicateDefinitions, PredicateId, PredicateOrigin, compile_clause};
pub use eval::Procedure;
use eval::{
    DEFAULT_MAX_FACTS, Executor, FactStore, Materializer, Planner, materialize_dependencies,
};

/// A compiled program with its facts. Threads may share it, each with its own [`Runner`].
#[derive(Clone)]
pub struct Engine {
    store: FactStore,
}

impl Engine {
    pub fn new(program: &Program, settings: &Settings, watch: &Watch) -> Engine {
        let max_facts = settings.max_facts.unwrap_or(DEFAULT_MAX_FACTS);
        Engine {
            store: FactStore::new(program, max_facts, watch),
        }
    }

    /// Returns an engine with the facts and rules of `program` added. Relations that do not depend
    /// on them are not derived again. The new rules are all tabled: a theory is queried about
    /// examples, and its full extension may be very large.
    pub fn with_program(&self, program: &Program) -> Engine {
        let mut engine = self.clone();
        engine.store.add_tabled_program(program);
        engine
    }

    pub fn with_watch(&self, watch: &Watch) -> Engine {
        let mut engine = self.clone();
        engine.store.watch = watch.clone();
        engine
    }

    /// Limits the tables and answers that one call of a tabled predicate may create.
    pub fn with_max_facts_per_call(mut self, max_facts_per_call: usize) -> Engine {
        self.store.max_facts_per_call = max_facts_per_call.min(self.store.max_facts);
        self
    }

    pub fn values(&self) -> &Arc<ValueStore> {
        &self.store.values
    }

    pub fn watch(&self) -> &Watch {
        &self.store.watch
    }

    /// Whether `predicate` is built in, or any clause defines or calls it.
    pub fn has_predicate(&self, predicate: &Predicate) -> bool {
        self.get_id(predicate).is_some()
    }

    /// Whether `predicate` has clauses, is declared or is built in.
    pub fn is_defined(&self, predicate: &Predicate) -> bool {
        let origin = self.get_definitions().get_origin(predicate);
        origin.is_some_and(|origin| origin != PredicateOrigin::Undefined)
    }

    /// Whether `predicate` is implemented in Rust, so that its calls are not tabled.
    pub fn is_builtin(&self, predicate: &Predicate) -> bool {
        let origin = self.get_definitions().get_origin(predicate);
        matches!(origin, Some(PredicateOrigin::Builtin(_)))
    }

    /// Whether `predicate` is one of Prolog's own, and the program does not define it.
    pub fn is_reserved(&self, predicate: &Predicate) -> bool {
        match self.get_definitions().get_origin(predicate) {
            Some(origin) => !origin.is_extensible(),
            None => compile::is_unsupported(predicate),
        }
    }

    /// The predicates that the program itself defines or declares.
    pub fn list_user_predicates(&self) -> impl Iterator<Item = &Predicate> {
        let definitions = self.get_definitions();
        (0..definitions.len())
            .filter(|&id| definitions[id].origin == PredicateOrigin::User)
            .map(|id| definitions.get_predicate(id))
    }

    /// Returns `roots` and the predicates that they call, directly or indirectly.
    pub fn find_dependencies<'p>(
        &self,
        roots: impl IntoIterator<Item = &'p Predicate>,
    ) -> Vec<&Predicate> {
        let root_ids = roots.into_iter().filter_map(|root| self.get_id(root));
        self.list_predicates(&compile::find_dependencies(
            self.get_definitions(),
            root_ids,
        ))
    }

    /// Returns `roots` and the predicates that call them, directly or indirectly.
    pub fn find_dependents<'p>(
        &self,
        roots: impl IntoIterator<Item = &'p Predicate>,
    ) -> Vec<&Predicate> {
        let root_ids = roots.into_iter().filter_map(|root| self.get_id(root));
        self.list_predicates(&self.store.catalog.find_dependents(root_ids))
    }

    /// Whether each predicate depends on the other. With equal arguments, whether it is recursive.
    pub fn is_mutually_recursive(&self, first: &Predicate, second: &Predicate) -> bool {
        let (Some(first), Some(second)) = (self.get_id(first), self.get_id(second)) else {
            return false;
        };
        let catalog = &self.store.catalog;
        catalog.is_in_same_component(first, second) && catalog.get_component(first).is_recursive
    }

    /// Returns a warning for each undefined predicate among `roots` and their dependencies.
    pub fn warn_undefined_predicates(&self, roots: &[Predicate]) -> Vec<Diagnostic> {
        self.find_dependencies(roots)
            .into_iter()
            .chain(roots)
            .filter(|predicate| !self.is_defined(predicate))
            .sorted()
            .dedup()
            .map(|predicate| {
                let text = format!("{predicate} has no facts or rules, so it is false");
                predicate.add_suggestion(Diagnostic::warning(text), self.list_user_predicates())
            })
            .collect()
    }

    /// Returns all tuples of `predicate`, or `None` if it is evaluated top-down.
    pub fn compute_relation(&self, predicate: &Predicate) -> Result<Option<Arc<Relation>>> {
        let Some(id) = self.get_id(predicate) else {
            return Ok(Some(Arc::new(Relation::new(predicate.arity))));
        };
        self.materialize_predicate(id)?;
        Ok(self.store.get_materialized(id).cloned())
    }

    /// Fails if one of `predicates` depends on a predicate that cannot be evaluated.
    pub fn check_evaluable(&self, predicates: &[Predicate]) -> Result<()> {
        let ids = predicates
            .iter()
            .filter_map(|predicate| self.get_id(predicate));
        materialize_dependencies(&self.store, ids)
    }

    /// Whether `atom` is one of the program's facts. Derived facts do not count.
    pub fn has_fact(&self, atom: &Term) -> bool {
        let id = atom
            .predicate()
            .and_then(|predicate| self.get_id(&predicate));
        let row = Term::to_tuple(atom.args(), self.values());
        id.zip(row)
            .is_some_and(|(id, row)| self.store.extensional[id].contains(&row))
    }

    /// Whether `predicate` can answer a call that binds `input_columns`.
    pub fn is_callable(&self, predicate: &Predicate, input_columns: ColumnSet) -> bool {
        self.get_id(predicate)
            .is_none_or(|id| self.store.catalog.is_callable(id, input_columns))
    }

    /// Plans `clause` for calls that bind the `input_columns` of its head, and materializes the
    /// relations that it reads. The procedure also runs on any engine that was made from this one
    /// by adding facts.
    pub fn plan_procedure(&self, clause: &Clause, input_columns: ColumnSet) -> Result<Procedure> {
        let rules = compile_clause(clause, self.values(), &mut |callee| self.get_id(callee))?;
        let dependencies = rules.iter().flat_map(|rule| rule.list_dependencies());
        materialize_dependencies(
            &self.store,
            dependencies.map(|dependency| dependency.callee),
        )?;
        Planner::new(&self.store).plan_procedure(&rules, input_columns)
    }

    /// Returns the distinct values of `outputs` for which all `goals` hold.
    pub fn solve_query(&self, outputs: &[Term], goals: &[Term]) -> Result<Arc<Relation>> {
        let clause = Clause::new(Term::call("query", outputs.iter().cloned()), goals.to_vec());
        let procedure = self.plan_procedure(&clause, ColumnSet::default())?;
        // A query for a whole relation shares it instead of copying it.
        if let [goal] = goals
            && goal.args() == outputs
            && outputs.iter().all(|arg| matches!(arg, Term::Var(_)))
            && outputs.iter().all_unique()
            && let Some(predicate) = goal.predicate()
            && self.is_defined(&predicate)
            && !self.is_builtin(&predicate)
            && let Some(relation) = self.compute_relation(&predicate)?
        {
            return Ok(relation);
        }
        let answers = Runner::new(self).compute_answers(&procedure, &[])?;
        Ok(Arc::new(answers))
    }

    fn get_definitions(&self) -> &PredicateDefinitions {
        &self.store.catalog.definitions
    }

    fn get_id(&self, predicate: &Predicate) -> Option<PredicateId> {
        self.get_definitions().get_id(predicate)
    }

    fn list_predicates(&self, ids: &Bitset) -> Vec<&Predicate> {
        let definitions = self.get_definitions();
        ids.ones().map(|id| definitions.get_predicate(id)).collect()
    }
}

impl Materializer for Engine {
    fn materialize_predicate(&self, id: PredicateId) -> Result<()> {
        materialize_dependencies(&self.store, [id])
    }
}

/// Runs procedures on one thread, and keeps the answer tables between calls.
pub struct Runner<'e> {
    executor: Executor<'e>,
}

impl<'e> Runner<'e> {
    pub fn new(engine: &'e Engine) -> Runner<'e> {
        Runner {
            executor: Executor::for_queries(&engine.store, engine),
        }
    }

    /// The number of plan steps executed so far: a measure of work that is independent of time.
    pub fn step_count(&self) -> u64 {
        self.executor.step_count()
    }

    /// Whether `procedure` has a solution for `inputs`.
    pub fn has_answer(&self, procedure: &Procedure, inputs: &[Value]) -> Result<bool> {
        self.executor.has_answer(procedure, inputs)
    }

    /// Returns the distinct values of the output columns for `inputs`.
    pub fn compute_answers(&self, procedure: &Procedure, inputs: &[Value]) -> Result<Relation> {
        self.executor.compute_answers(procedure, inputs)
    }

    /// The tuples that calls of the tabled `predicate` have derived so far, with duplicates.
    pub fn list_tabled_answers(&self, predicate: &Predicate) -> Vec<Tuple> {
        self.executor.list_tabled_answers(predicate)
    }
}
