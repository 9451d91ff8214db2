//! Applies features to the arguments of actions, and keeps the cheapest test of each outcome.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::feature::Feature;
use super::pool::FeaturePool;
use super::universe::{ObjectId, Universe};
use crate::logic::Term;
use crate::store::{Bitset, collect_bitset};

/// Only the first arguments of an action are tested, since a role is tried on each pair of them.
const MAX_TESTED_ARITY: usize = 8;

/// The argument tuples of one action predicate.
pub struct Query<'a> {
    pub arity: usize,
    /// The capacity of a test's `rows`.
    pub bit_count: usize,
    pub rows: Vec<QueryRow<'a>>,
}

pub struct QueryRow<'a> {
    /// Its index in a test's `rows`.
    pub bit: usize,
    pub state: usize,
    pub arguments: &'a [Term],
}

pub struct ArgumentTest {
    pub feature: Arc<Feature>,
    /// For each argument of the feature, the index of the action's argument.
    pub positions: SmallVec<usize, 3>,
    pub cost: f64,
    pub rows: Bitset,
}

struct TestLabel {
    feature: Arc<Feature>,
    positions: SmallVec<usize, 3>,
    cost: f64,
}

struct QueryColumns {
    bits: Vec<u32>,
    states: Vec<u32>,
    /// For each argument, its object in each row.
    objects: Vec<Vec<ObjectId>>,
    /// For each argument, the set of those.
    domains: Vec<Bitset>,
    bit_count: usize,
    tests: IndexMap<Bitset, TestLabel, FxBuildHasher>,
}

impl QueryColumns {
    fn add_test(
        &mut self,
        label: impl FnOnce() -> TestLabel,
        holds: impl Fn(&Self, usize) -> bool,
    ) {
        let mut rows = Bitset::with_capacity(self.bit_count);
        let words = rows.as_mut_slice();
        for (row, &bit) in self.bits.iter().enumerate() {
            words[(bit / usize::BITS) as usize] |=
                usize::from(holds(self, row)) << (bit % usize::BITS);
        }
        if (1..self.bits.len()).contains(&rows.count_ones(..)) {
            let label = label();
            if self
                .tests
                .get(&rows)
                .is_none_or(|old| label.cost < old.cost)
            {
                self.tests.insert(rows, label);
            }
        }
    }
}

pub struct TestCollector {
    queries: Vec<QueryColumns>,
}

impl TestCollector {
    pub fn new(universe: &Universe, queries: &[Query]) -> TestCollector {
        let queries = queries.iter().map(|query| {
            let objects = (0..query.arity.min(MAX_TESTED_ARITY)).map(|position| {
                let objects = query.rows.iter().map(|row| {
                    let leaf = universe.leaves.get_index_of(&row.arguments[position]);
                    universe.get_object(
                        row.state as u32,
                        leaf.expect("an argument is a leaf") as u32,
                    )
                });
                objects.collect_vec()
            });
            let objects = objects.collect_vec();
            let domains = objects.iter().map(|column| {
                collect_bitset(
                    universe.objects.len(),
                    column.iter().map(|&object| object as usize),
                )
            });
            QueryColumns {
                bits: query.rows.iter().map(|row| row.bit as u32).collect(),
                states: query.rows.iter().map(|row| row.state as u32).collect(),
                domains: domains.collect(),
                objects,
                bit_count: query.bit_count,
                tests: IndexMap::default(),
            }
        });
        TestCollector {
            queries: queries.collect(),
        }
    }

    /// Whether some action has `arity` arguments, or more if `arity` is not 0.
    pub fn has_arity(&self, arity: usize) -> bool {
        let mut arities = self.queries.iter().map(|query| query.objects.len());
        arities.any(|other| other == arity || arity > 0 && other > arity)
    }

    /// The objects that are an argument of some action.
    pub fn iter_arguments(&self) -> impl Iterator<Item = usize> {
        let domains = self.queries.iter().flat_map(|query| &query.domains);
        domains.flat_map(Bitset::ones)
    }

    pub fn add_concept(&mut self, feature: &Arc<Feature>, cost: f64, members: &Bitset) {
        self.add_relation(feature, cost, [members], |[object]| {
            members[object as usize]
        });
    }

    /// Tries a relation on each tuple of distinct arguments. Each of `domains` has all objects for
    /// which the relation can hold at that position.
    pub fn add_relation<const ARITY: usize>(
        &mut self,
        feature: &Arc<Feature>,
        cost: f64,
        domains: [&Bitset; ARITY],
        holds: impl Fn([ObjectId; ARITY]) -> bool,
    ) {
        for query in &mut self.queries {
            for positions in (0..query.objects.len()).permutations(ARITY) {
                let mut pairs = positions.iter().zip(domains);
                if pairs.any(|(&position, domain)| query.domains[position].is_disjoint(domain)) {
                    continue;
                }
                let label = || TestLabel {
                    feature: feature.clone(),
                    positions: positions.iter().copied().collect(),
                    cost,
                };
                query.add_test(label, |query, row| {
                    holds(std::array::from_fn(|index| {
                        query.objects[positions[index]][row]
                    }))
                });
            }
        }
    }

    /// Adds the features of `pool`, and returns the tests of each query.
    pub fn finish(mut self, pool: &FeaturePool) -> Vec<Vec<ArgumentTest>> {
        for role in pool.roles.list_features() {
            let pairs = &role.extension;
            let domains = [&pairs.domain, &pairs.range];
            self.add_relation(&role.feature, role.cost, domains, |[from, to]| {
                pairs.contains(from, to)
            });
        }
        for concept in pool.concepts.list_features() {
            self.add_concept(&concept.feature, concept.cost, &concept.extension);
        }
        for flag in pool.flags.list_features() {
            for query in &mut self.queries {
                let label = || TestLabel {
                    feature: flag.feature.clone(),
                    positions: SmallVec::new(),
                    cost: flag.cost,
                };
                query.add_test(label, |query, row| {
                    flag.extension[query.states[row] as usize]
                });
            }
        }
        let queries = self.queries.into_iter().map(|query| {
            let tests = query.tests.into_iter().map(|(rows, label)| ArgumentTest {
                feature: label.feature,
                positions: label.positions,
                cost: label.cost,
                rows,
            });
            tests.sorted_by(|a, b| a.cost.total_cmp(&b.cost)).collect()
        });
        queries.collect()
    }
}
