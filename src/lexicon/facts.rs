//! Generates the facts of the lexical predicates for a set of constants.
//!
//! Only the facts that the goals of a [`LexiconQuery`] can match are generated. The engine and the
//! exports use these facts and never the lexicon itself.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::database::{Lexicon, Synset};
use super::noun_phrase::ResolvedName;
use crate::diagnostics::{Diagnostic, Result};
use crate::logic::{Predicate, Program, Term};
use crate::store::{Name, Value, ValueStore};

/// `is_a(Name, Class)`: some sense of the head noun of `Name` is `Class` or a hyponym of it.
pub const IS_A: Predicate = Predicate::new_static("is_a", 2);
/// `head_noun('rotten apples', apple)`.
pub const HEAD_NOUN: Predicate = Predicate::new_static("head_noun", 2);
/// `modifier('rotten apples', rotten)`.
pub const MODIFIER: Predicate = Predicate::new_static("modifier", 2);

const LEXICAL_PREDICATES: [Predicate; 3] = [IS_A, HEAD_NOUN, MODIFIER];

pub fn is_lexical(predicate: &Predicate) -> bool {
    LEXICAL_PREDICATES.contains(predicate)
}

/// The lexical predicates and classes that a set of goals refers to.
#[derive(Default)]
pub struct LexiconQuery {
    predicates: Vec<Predicate>,
    /// The names by which the goals refer to each class.
    class_names: FxHashMap<Synset, Vec<Name>>,
    /// Whether the class argument of some `is_a/2` goal is not an atom.
    needs_all_classes: bool,
    unknown_classes: Vec<Name>,
}

impl LexiconQuery {
    /// One warning for each class name that the taxonomy does not have.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.unknown_classes
            .iter()
            .unique()
            .map(|class| Diagnostic::warning(format!("the taxonomy has no class `{class}`")))
    }
}

impl Lexicon {
    /// Goals that do not call a lexical predicate are ignored.
    pub fn build_query<'t>(
        &self,
        goals: impl IntoIterator<Item = &'t Term>,
    ) -> Result<LexiconQuery> {
        let mut query = LexiconQuery::default();
        for goal in goals {
            let Some(predicate) = goal.predicate().filter(is_lexical) else {
                continue;
            };
            if predicate == IS_A {
                match &goal.args()[1] {
                    Term::Atom(class) => self.add_query_class(&mut query, class.clone())?,
                    _ => query.needs_all_classes = true,
                }
            }
            if !query.predicates.contains(&predicate) {
                query.predicates.push(predicate);
            }
        }
        Ok(query)
    }

    fn add_query_class(&self, query: &mut LexiconQuery, class_name: Name) -> Result<()> {
        match self.find_synset(&class_name)? {
            Some(synset) => query
                .class_names
                .entry(synset)
                .or_default()
                .push(class_name),
            None => query.unknown_classes.push(class_name),
        }
        Ok(())
    }

    /// Every lexical fact about those `constants` that are atoms or strings.
    pub fn generate_all_facts(
        &self,
        constants: impl IntoIterator<Item = Value>,
        values: &Arc<ValueStore>,
    ) -> Result<Program> {
        let query = LexiconQuery {
            predicates: LEXICAL_PREDICATES.into(),
            needs_all_classes: true,
            ..LexiconQuery::default()
        };
        self.generate_facts(constants, &query, values)
    }

    /// The facts that `query` needs about those `constants` that are atoms or strings.
    pub fn generate_facts(
        &self,
        constants: impl IntoIterator<Item = Value>,
        query: &LexiconQuery,
        values: &Arc<ValueStore>,
    ) -> Result<Program> {
        let mut program = Program::with_value_store(values);
        // A queried predicate is declared even if it gets no facts.
        for predicate in &query.predicates {
            program.relation_mut(predicate.clone());
        }
        let (constants, names): (Vec<Value>, Vec<&Name>) = constants
            .into_iter()
            .unique()
            .filter_map(|constant| Some((constant, values.as_name(constant)?)))
            .unzip();
        // Many names share an ancestor, so its class names are looked up once.
        let mut class_name_cache = FxHashMap::default();
        for (constant, resolved) in constants.into_iter().zip(self.resolve_names(&names)?) {
            let ResolvedName { phrase, ancestors } = resolved;
            if !phrase.head.is_empty() {
                let head = values.intern_atom(&phrase.head);
                insert_facts(&mut program, &HEAD_NOUN, constant, &[head]);
            }
            for modifier in &phrase.modifiers {
                let modifier = values.intern_atom(modifier);
                insert_facts(&mut program, &MODIFIER, constant, &[modifier]);
            }
            for (synset, _) in ancestors {
                let class_names = match class_name_cache.entry(synset) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => {
                        entry.insert(self.intern_class_names(synset, query, values)?)
                    }
                };
                insert_facts(&mut program, &IS_A, constant, class_names);
            }
        }
        Ok(program)
    }

    /// The names under which `query` needs `synset`.
    fn intern_class_names(
        &self,
        synset: Synset,
        query: &LexiconQuery,
        values: &ValueStore,
    ) -> Result<Vec<Value>> {
        let queried_names = query.class_names.get(&synset).into_iter().flatten();
        let mut names: Vec<Value> = queried_names.map(|name| values.intern_atom(name)).collect();
        if query.needs_all_classes {
            names.push(values.intern_atom(self.get_class_name(synset)?));
        }
        Ok(names)
    }
}

/// Inserts `predicate(constant, word)` for each of `words`, if `program` declares `predicate`.
fn insert_facts(program: &mut Program, predicate: &Predicate, constant: Value, words: &[Value]) {
    if !words.is_empty()
        && let Some(relation) = program.facts.get_mut(predicate)
    {
        let relation = Arc::make_mut(relation);
        for &word in words {
            relation.insert(&[constant, word]);
        }
    }
}
