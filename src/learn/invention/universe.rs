//! Numbers the objects of all states consecutively, so that one bitset holds a concept's extension.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::feature::{Pattern, create_parameter};
use super::test_collector::Query;
use crate::logic::Term;

/// An index among the objects of all states.
pub type ObjectId = u32;
/// An index in [`Universe::leaves`].
pub type LeafId = u32;

pub struct FactRow {
    pub state: u32,
    pub leaves: SmallVec<LeafId, 4>,
}

/// The facts that differ only in their leaves, such as all of the form `tried(put(_, _))`.
pub struct FactTable {
    /// Has a parameter for each leaf.
    pub skeleton: Pattern,
    pub rows: Vec<FactRow>,
    /// For each position, whether all its leaves are numbers.
    pub is_numeric: Vec<bool>,
    /// For each position, whether its leaves are objects.
    pub is_object: Vec<bool>,
}

pub struct Universe<'a> {
    pub state_count: usize,
    /// The constants that are arguments of facts and actions.
    pub leaves: IndexSet<&'a Term, FxBuildHasher>,
    /// In the order of their skeletons.
    pub tables: Vec<FactTable>,
    /// The state and the leaf of each object.
    pub objects: IndexSet<(u32, LeafId), FxBuildHasher>,
}

impl<'a> Universe<'a> {
    pub fn new(states: &'a [Vec<Term>], queries: &'a [Query<'a>]) -> Universe<'a> {
        let mut universe = Universe {
            state_count: states.len(),
            leaves: IndexSet::default(),
            tables: Vec::new(),
            objects: IndexSet::default(),
        };
        let rows = queries.iter().flat_map(|query| &query.rows);
        // A number is an object if an action can name it, and otherwise only a quantity.
        let mut arguments = rows.clone().flat_map(|row| row.arguments);
        let has_numeric_objects = arguments.any(|argument| matches!(argument, Term::Number(_)));
        for (skeleton, rows) in universe
            .group_facts(states)
            .into_iter()
            .sorted_by(|a, b| a.0.cmp(&b.0))
        {
            let is_numeric = (0..rows[0].leaves.len())
                .map(|position| {
                    rows.iter()
                        .all(|row| universe.get_number(row.leaves[position]).is_some())
                })
                .collect_vec();
            let is_object = is_numeric
                .iter()
                .map(|&flag| !flag || has_numeric_objects)
                .collect_vec();
            for row in &rows {
                for (&leaf, _) in row.leaves.iter().zip(&is_object).filter(|(_, flag)| **flag) {
                    universe.objects.insert((row.state, leaf));
                }
            }
            universe.tables.push(FactTable {
                skeleton,
                rows,
                is_numeric,
                is_object,
            });
        }
        for row in rows {
            for argument in row.arguments {
                let leaf = universe.leaves.insert_full(argument).0 as LeafId;
                universe.objects.insert((row.state as u32, leaf));
            }
        }
        universe.objects.sort_unstable();
        universe
    }

    fn group_facts(
        &mut self,
        states: &'a [Vec<Term>],
    ) -> IndexMap<Pattern, Vec<FactRow>, FxBuildHasher> {
        let mut tables = IndexMap::<Pattern, Vec<FactRow>, FxBuildHasher>::default();
        let mut parsed_facts = FxHashMap::<&Term, (usize, SmallVec<LeafId, 4>)>::default();
        for (state, facts) in (0..).zip(states) {
            for fact in facts {
                let (table_index, leaves) = parsed_facts.entry(fact).or_insert_with(|| {
                    let mut leaves = SmallVec::new();
                    let entry = tables.entry(self.extract_skeleton(fact, &mut leaves));
                    let table_index = entry.index();
                    entry.or_default();
                    (table_index, leaves)
                });
                let leaves = leaves.clone();
                tables[*table_index].push(FactRow { state, leaves });
            }
        }
        tables
    }

    fn extract_skeleton(&mut self, atom: &'a Term, leaves: &mut SmallVec<LeafId, 4>) -> Pattern {
        let (name, args) = atom.as_callable().expect("a fact is an atom or a compound");
        let args = args.iter().map(|arg| {
            if matches!(arg, Term::Compound(..)) {
                return self.extract_skeleton(arg, leaves);
            }
            leaves.push(self.leaves.insert_full(arg).0 as LeafId);
            create_parameter(leaves.len() - 1)
        });
        Term::call(name, args.collect_vec())
    }

    pub fn get_number(&self, leaf: LeafId) -> Option<f64> {
        match self.leaves[leaf as usize] {
            Term::Number(number) => Some(number.to_f64()),
            _ => None,
        }
    }

    /// Panics unless `leaf` is an object of `state`.
    pub fn get_object(&self, state: u32, leaf: LeafId) -> ObjectId {
        let index = self.objects.get_index_of(&(state, leaf));
        index.expect("the leaf is an object") as ObjectId
    }

    pub fn get_state(&self, object: usize) -> usize {
        self.objects[object].0 as usize
    }
}
