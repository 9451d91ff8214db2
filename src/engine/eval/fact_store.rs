//! The state that all evaluations of a program share: facts, materialized relations, cached plans
//! and resource limits.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::plan::Procedure;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::engine::compile::{
    AdornedPredicate, Catalog, PredicateDefinitions, PredicateId, PredicateOrigin,
};
use crate::logic::Program;
use crate::store::{Relation, ValueStore};

pub const DEFAULT_MAX_FACTS: usize = 50_000_000;

/// Only a recursion that creates values can fail to terminate. Its fact limit is divided by this,
/// so that it is stopped sooner.
pub const NONTERMINATION_LIMIT_DIVISOR: usize = 10;

/// A clone shares the relations that have been materialized so far.
#[derive(Clone)]
pub struct FactStore {
    pub values: Arc<ValueStore>,
    /// The size of `values` before any evaluation.
    initial_value_bytes: usize,
    pub catalog: Arc<Catalog>,
    /// The program's facts, by predicate id.
    pub extensional: Vec<Arc<Relation>>,
    /// The complete relation of each bottom-up predicate that has been needed, by predicate id.
    pub materialized: Vec<OnceLock<Arc<Relation>>>,
    /// The plans of tabled predicates. They stay valid as long as `catalog` does.
    pub procedure_cache: Arc<Mutex<FxHashMap<AdornedPredicate, Arc<Procedure>>>>,
    pub max_facts: usize,
    /// Maximum number of tables and answers that one outermost tabled call may add.
    pub max_facts_per_call: usize,
    pub watch: Watch,
}

impl FactStore {
    pub fn new(program: &Program, max_facts: usize, watch: &Watch) -> FactStore {
        let mut definitions = PredicateDefinitions::from_library(&program.values);
        definitions.add_program(program, false);
        let mut store = FactStore {
            values: program.values.clone(),
            initial_value_bytes: program.values.estimate_bytes(),
            catalog: Arc::new(Catalog::new(definitions)),
            extensional: Vec::new(),
            materialized: Vec::new(),
            procedure_cache: Arc::default(),
            max_facts,
            max_facts_per_call: max_facts.div_ceil(NONTERMINATION_LIMIT_DIVISOR),
            watch: watch.clone(),
        };
        store.add_facts(program);
        store
    }

    /// Adds `program`, whose rules are all tabled, and discards the materialized relations that
    /// depend on it.
    pub fn add_tabled_program(&mut self, program: &Program) {
        let only_extends_relations = program.rules.is_empty()
            && program.facts.keys().all(|predicate| {
                let origin = self.catalog.definitions.get_origin(predicate);
                origin.is_some_and(PredicateOrigin::is_extensible)
            });
        if !only_extends_relations {
            let mut definitions = self.catalog.definitions.clone();
            definitions.add_program(program, true);
            self.catalog = Arc::new(Catalog::new(definitions));
            self.procedure_cache = Arc::default();
        }
        self.add_facts(program);

        let rule_heads = program.rules.iter().map(|rule| rule.predicate());
        let changed_ids = program
            .facts
            .keys()
            .cloned()
            .chain(rule_heads)
            .filter_map(|predicate| self.catalog.definitions.get_id(&predicate));
        for stale_id in self.catalog.find_dependents(changed_ids).ones() {
            self.materialized[stale_id] = OnceLock::new();
        }
    }

    fn add_facts(&mut self, program: &Program) {
        let definitions = &self.catalog.definitions;
        for id in self.extensional.len()..definitions.len() {
            let arity = definitions.get_predicate(id).arity;
            self.extensional.push(Arc::new(Relation::new(arity)));
        }
        self.materialized.resize(definitions.len(), OnceLock::new());
        for (predicate, relation) in &program.facts {
            let id = definitions.get_id(predicate);
            let facts = &mut self.extensional[id.expect("the catalog includes the program")];
            if facts.is_empty() {
                *facts = relation.clone();
            } else {
                Arc::make_mut(facts).insert_all(relation);
            }
        }
    }

    #[inline]
    pub fn get_materialized(&self, id: PredicateId) -> Option<&Arc<Relation>> {
        self.materialized[id].get()
    }

    pub fn estimate_new_value_bytes(&self) -> usize {
        self.values.estimate_bytes() - self.initial_value_bytes
    }

    /// Excludes the predicates without rules, which share the program's facts.
    pub fn estimate_materialized_bytes(&self) -> usize {
        let pairs = self.materialized.iter().zip(&self.extensional);
        pairs
            .filter_map(|(slot, facts)| slot.get().filter(|derived| !Arc::ptr_eq(derived, facts)))
            .map(|derived| derived.estimate_bytes())
            .sum()
    }

    /// Memory grows with `arity`, so a relation with more than two columns may have fewer facts.
    #[inline]
    pub fn get_fact_limit(&self, arity: usize) -> usize {
        if arity > 2 {
            self.max_facts.div_ceil(arity)
        } else {
            self.max_facts
        }
    }

    /// `predicate_id` names the predicate in the error. `None` stands for the query.
    #[inline]
    pub fn check_fact_count(
        &self,
        fact_count: usize,
        limit: usize,
        predicate_id: Option<PredicateId>,
    ) -> Result<()> {
        if fact_count <= limit {
            Ok(())
        } else {
            Err(self.create_fact_limit_error(limit, predicate_id))
        }
    }

    #[cold]
    fn create_fact_limit_error(&self, limit: usize, predicate_id: Option<PredicateId>) -> Error {
        let definitions = &self.catalog.definitions;
        let subject = match predicate_id {
            Some(id) => definitions.get_predicate(id).to_string(),
            None => "the query".to_string(),
        };
        let span = predicate_id.and_then(|id| definitions[id].rules.last()?.span.clone());
        let text = format!("{subject} derives more than {limit} facts, and may not terminate");
        Error::ResourceLimit(
            Diagnostic::error(text)
                .with_span(span)
                .with_hint("bound the recursion with a comparison, or raise --max-facts"),
        )
    }
}
