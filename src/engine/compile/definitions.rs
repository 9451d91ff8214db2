//! The predicates of a program, each with its id and its compiled rules.

use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::builtin::{Builtin, is_unsupported};
use super::compiler::compile_clause;
use super::rule::{CompiledRule, Dependency, PredicateId};
use crate::diagnostics::{Diagnostic, Source};
use crate::logic::{Clause, Predicate, Program};
use crate::store::ValueStore;
use crate::syntax::{ClauseReader, OperatorTable};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PredicateOrigin {
    /// Called but not defined, and therefore false.
    #[default]
    Undefined,
    /// A Prolog built-in that the engine does not implement.
    Unsupported,
    Builtin(Builtin),
    /// Defined in `library.pl`.
    Library,
    User,
}

impl PredicateOrigin {
    /// Whether facts extend the predicate. Otherwise they replace its definition.
    pub fn is_extensible(self) -> bool {
        matches!(self, PredicateOrigin::User | PredicateOrigin::Undefined)
    }
}

#[derive(Clone, Default)]
pub struct PredicateDefinition {
    pub origin: PredicateOrigin,
    pub rules: Vec<Arc<CompiledRule>>,
    /// Those of all its rules, with duplicates.
    pub dependencies: Vec<Dependency>,
    /// Whether it is tabled even if its rules are safe for bottom-up evaluation.
    pub is_tabling_forced: bool,
    /// Whether a call whose only output is the last argument keeps only its least answer.
    pub is_minimized: bool,
    /// The error of its first clause that did not compile.
    pub compile_error: Option<Diagnostic>,
}

#[derive(Clone, Default)]
pub struct PredicateDefinitions(IndexMap<Predicate, PredicateDefinition, FxBuildHasher>);

impl Index<PredicateId> for PredicateDefinitions {
    type Output = PredicateDefinition;

    fn index(&self, id: PredicateId) -> &PredicateDefinition {
        &self.0[id]
    }
}

impl PredicateDefinitions {
    /// The built-in and library predicates, which every program has.
    pub fn from_library(values: &ValueStore) -> PredicateDefinitions {
        let mut definitions = PredicateDefinitions::default();
        for (predicate, builtin) in Builtin::list_all() {
            definitions.define_predicate(predicate, PredicateOrigin::Builtin(builtin));
        }
        for clause in parse_trusted_clauses("the built-in library", include_str!("library.pl")) {
            definitions.add_clause(&clause, PredicateOrigin::Library, values);
        }
        definitions
    }

    /// Adds the predicates and rules of `program`. Existing predicates keep their ids.
    pub fn add_program(&mut self, program: &Program, is_tabling_forced: bool) {
        for predicate in program.facts.keys() {
            self.define_predicate(predicate.clone(), PredicateOrigin::User);
        }
        for clause in &program.rules {
            let definition = self.add_clause(clause, PredicateOrigin::User, &program.values);
            definition.is_tabling_forced |= is_tabling_forced;
            definition.is_minimized = program.minimized_predicates.contains(&clause.predicate());
        }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn get_id(&self, predicate: &Predicate) -> Option<PredicateId> {
        self.0.get_index_of(predicate)
    }

    pub fn get_predicate(&self, id: PredicateId) -> &Predicate {
        self.0.get_index(id).expect("ids are never removed").0
    }

    pub fn get_origin(&self, predicate: &Predicate) -> Option<PredicateOrigin> {
        self.0.get(predicate).map(|definition| definition.origin)
    }

    /// The predicates that the rules of `caller` call, with duplicates.
    pub fn iter_callees(&self, caller: PredicateId) -> impl Iterator<Item = PredicateId> {
        let dependencies = self[caller].dependencies.iter();
        dependencies.map(|dependency| dependency.callee)
    }

    /// A definition from a different origin replaces the existing one.
    fn define_predicate(
        &mut self,
        predicate: Predicate,
        origin: PredicateOrigin,
    ) -> &mut PredicateDefinition {
        let definition = self.0.entry(predicate).or_default();
        if definition.origin != origin {
            *definition = PredicateDefinition {
                origin,
                ..PredicateDefinition::default()
            };
        }
        definition
    }

    fn register_callee(&mut self, predicate: &Predicate) -> PredicateId {
        if let Some(id) = self.get_id(predicate) {
            return id;
        }
        let origin = if is_unsupported(predicate) {
            PredicateOrigin::Unsupported
        } else {
            PredicateOrigin::Undefined
        };
        self.define_predicate(predicate.clone(), origin);
        self.len() - 1
    }

    fn add_clause(
        &mut self,
        clause: &Clause,
        origin: PredicateOrigin,
        values: &ValueStore,
    ) -> &mut PredicateDefinition {
        let compiled = compile_clause(clause, values, &mut |callee| {
            Some(self.register_callee(callee))
        });
        let definition = self.define_predicate(clause.predicate(), origin);
        match compiled {
            Ok(rules) => {
                for rule in rules {
                    definition.dependencies.extend(rule.list_dependencies());
                    definition.rules.push(Arc::new(rule));
                }
            }
            Err(error) => {
                definition.compile_error.get_or_insert(error);
            }
        }
        definition
    }
}

/// Parses source text that is part of this crate, and panics on a syntax error.
pub fn parse_trusted_clauses(source_name: &str, text: &str) -> Vec<Clause> {
    let source = Source::new(source_name, text);
    let operators = OperatorTable::prolog();
    let mut reader = ClauseReader::new(&source);
    let mut clauses = Vec::new();
    while let Some(term) = reader.read_clause(&operators) {
        let clause = term.and_then(|term| Clause::from_term(&term, reader.last_span()));
        clauses.push(clause.expect("the source text is valid"));
    }
    clauses
}
