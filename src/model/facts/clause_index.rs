//! Argument indexing: finds the clauses that can derive an atom without trying all of them.

use rustc_hash::FxHashMap;

use crate::diagnostics::Result;
use crate::engine::Engine;
use crate::lexicon::is_lexical;
use crate::logic::{Clause, Predicate, Term};
use crate::store::{Value, ValueStore};

/// The value that an atom must have in one argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct RequiredArgument {
    index: usize,
    value: Value,
}

#[derive(PartialEq, Eq, Hash)]
struct ClauseKey {
    predicate: Predicate,
    /// `None` for the clauses that can derive any atom of `predicate`.
    argument: Option<RequiredArgument>,
}

/// The indexes of a theory's clauses, by predicate and at most one argument.
#[derive(Default)]
pub struct ClauseIndex {
    clause_indexes: FxHashMap<ClauseKey, Vec<usize>>,
}

impl ClauseIndex {
    /// Indexes each clause by the first constant in its head.
    pub fn from_head_constants(clauses: &[Clause], values: &ValueStore) -> ClauseIndex {
        let mut index = ClauseIndex::default();
        for (clause_index, clause) in clauses.iter().enumerate() {
            index.insert(clause, find_head_constant(clause, values), clause_index);
        }
        index
    }

    /// Indexes a clause with a lexical test of a head variable by each name that passes the test,
    /// and any other by its first head constant. Valid only for the lexical facts of `engine`.
    pub fn from_lexical_tests(clauses: &[Clause], engine: &Engine) -> Result<ClauseIndex> {
        let mut index = ClauseIndex::default();
        for (clause_index, clause) in clauses.iter().enumerate() {
            let test = clause
                .body
                .iter()
                .find_map(|goal| Some((goal, find_tested_argument(clause, goal)?)));
            let Some((goal, argument_index)) = test else {
                let argument = find_head_constant(clause, engine.values());
                index.insert(clause, argument, clause_index);
                continue;
            };
            let names = engine.solve_query(&goal.args()[..1], std::slice::from_ref(goal))?;
            for row in names.rows() {
                let argument = RequiredArgument {
                    index: argument_index,
                    value: row[0],
                };
                index.insert(clause, Some(argument), clause_index);
            }
        }
        Ok(index)
    }

    fn insert(&mut self, clause: &Clause, argument: Option<RequiredArgument>, clause_index: usize) {
        let key = ClauseKey {
            predicate: clause.predicate(),
            argument,
        };
        self.clause_indexes
            .entry(key)
            .or_default()
            .push(clause_index);
    }

    /// The indexes of the clauses that can derive `predicate(args)`.
    pub fn find_candidates(
        &self,
        predicate: &Predicate,
        args: &[Value],
    ) -> impl Iterator<Item = usize> {
        args.iter()
            .enumerate()
            .map(|(index, &value)| Some(RequiredArgument { index, value }))
            .chain([None])
            .filter_map(|argument| {
                self.clause_indexes.get(&ClauseKey {
                    predicate: predicate.clone(),
                    argument,
                })
            })
            .flatten()
            .copied()
    }
}

fn find_head_constant(clause: &Clause, values: &ValueStore) -> Option<RequiredArgument> {
    let mut args = clause.head.args().iter().enumerate();
    args.find_map(|(index, arg)| {
        let value = arg.to_value(values)?;
        Some(RequiredArgument { index, value })
    })
}

/// The index of `X` in the head of `clause`, if `goal` is a lexical test such as `is_a(X, fruit)`.
fn find_tested_argument(clause: &Clause, goal: &Term) -> Option<usize> {
    let [variable @ Term::Var(name), Term::Atom(_)] = goal.args() else {
        return None;
    };
    if name == "_" || !is_lexical(&goal.predicate()?) {
        return None;
    }
    clause.head.args().iter().position(|arg| arg == variable)
}
