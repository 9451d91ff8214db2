//! A logic program: relations of ground facts, and rules.
//!
//! Every value in `facts` belongs to the store `values`. Relations are copied on write, so cloning
//! a program copies no facts.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::clause::Clause;
use super::predicate::Predicate;
use crate::store::{Relation, Value, ValueStore};

#[derive(Clone, Default)]
pub struct Program {
    pub values: Arc<ValueStore>,
    /// A predicate that is only declared, as by `dynamic`, has an empty relation.
    pub facts: IndexMap<Predicate, Arc<Relation>, FxBuildHasher>,
    /// Every clause that is not a ground fact.
    pub rules: Vec<Clause>,
    /// The predicates of `rules` of which a call needs only the answer with the least last argument.
    pub minimized_predicates: Vec<Predicate>,
}

impl Program {
    /// An empty program that shares `values`.
    pub fn with_value_store(values: &Arc<ValueStore>) -> Program {
        Program {
            values: values.clone(),
            facts: IndexMap::default(),
            rules: Vec::new(),
            minimized_predicates: Vec::new(),
        }
    }

    /// The facts of `predicate`, which is declared if it was not.
    pub fn relation_mut(&mut self, predicate: Predicate) -> &mut Relation {
        let arity = predicate.arity;
        let relation = self
            .facts
            .entry(predicate)
            .or_insert_with(|| Arc::new(Relation::new(arity)));
        Arc::make_mut(relation)
    }

    /// Whether `predicate` has a fact, a rule or a declaration.
    pub fn has_definition(&self, predicate: &Predicate) -> bool {
        self.facts.contains_key(predicate)
            || self.rules.iter().any(|rule| rule.predicate() == *predicate)
    }

    /// Those of `predicates` that have a fact or a rule, sorted and without duplicates.
    pub fn select_nonempty_predicates(&self, predicates: &[Predicate]) -> Vec<Predicate> {
        let rule_heads = self.rules.iter().map(Clause::predicate);
        let mut selected: Vec<Predicate> = rule_heads
            .filter(|head| predicates.contains(head))
            .collect();
        for predicate in predicates {
            if self
                .facts
                .get(predicate)
                .is_some_and(|facts| !facts.is_empty())
            {
                selected.push(predicate.clone());
            }
        }
        selected.sort();
        selected.dedup();
        selected
    }

    /// A copy without the facts, rules and declarations of `predicates`.
    pub fn without_predicates(&self, predicates: &[Predicate]) -> Program {
        let mut program = self.clone();
        program
            .rules
            .retain(|rule| !predicates.contains(&rule.predicate()));
        program
            .facts
            .retain(|predicate, _| !predicates.contains(predicate));
        program
    }

    /// Every argument of every fact, with duplicates.
    pub fn constants(&self) -> impl Iterator<Item = Value> {
        self.facts
            .values()
            .flat_map(|relation| relation.rows())
            .flatten()
            .copied()
    }
}
