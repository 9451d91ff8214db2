//! The features that have been invented, each the cheapest of its extension.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexMap;
use indexmap::map::Entry;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::feature::Feature;
use super::universe::{ObjectId, Universe};
use crate::control::Watch;
use crate::store::{Bitset, collect_bitset};

/// A production builds at least this many features, whatever the size of the universe.
const MIN_PRODUCTION_COUNT: usize = 50;
/// A smaller universe counts as this size, since each feature also has a fixed cost.
const MIN_UNIVERSE_SIZE: usize = 20_000;
/// Testing whether a pair of features is useful costs this many times less than combining them.
const TESTED_PAIR_FACTOR: usize = 20;
const NEGATION_COST: f64 = 0.4;

/// A feature with its extension.
pub struct Evaluated<E> {
    pub feature: Arc<Feature>,
    /// About the number of literals that it prints as.
    pub cost: f64,
    pub extension: Arc<E>,
}

impl<E> Clone for Evaluated<E> {
    fn clone(&self) -> Self {
        Evaluated {
            feature: self.feature.clone(),
            cost: self.cost,
            extension: self.extension.clone(),
        }
    }
}

/// Over the states.
pub type Flag = Evaluated<Bitset>;
/// Over the objects.
pub type Concept = Evaluated<Bitset>;
pub type Role = Evaluated<Pairs>;

/// A binary relation on objects.
#[derive(PartialEq, Eq, Hash)]
pub struct Pairs {
    /// Ascending and distinct.
    pub pairs: Vec<(ObjectId, ObjectId)>,
    pub domain: Bitset,
    pub range: Bitset,
}

impl Pairs {
    pub fn new(object_count: usize, mut pairs: Vec<(ObjectId, ObjectId)>) -> Pairs {
        pairs.sort_unstable();
        pairs.dedup();
        Pairs {
            domain: collect_bitset(object_count, pairs.iter().map(|pair| pair.0 as usize)),
            range: collect_bitset(object_count, pairs.iter().map(|pair| pair.1 as usize)),
            pairs,
        }
    }

    pub fn contains(&self, from: ObjectId, to: ObjectId) -> bool {
        self.domain[from as usize] && self.pairs.binary_search(&(from, to)).is_ok()
    }

    pub fn filter_pairs(&self, is_kept: impl Fn(ObjectId, ObjectId) -> bool) -> Pairs {
        let pairs = self
            .pairs
            .iter()
            .copied()
            .filter(|&(from, to)| is_kept(from, to));
        Pairs::new(self.domain.len(), pairs.collect())
    }

    pub fn invert(&self) -> Pairs {
        let pairs = self.pairs.iter().map(|&(from, to)| (to, from));
        Pairs::new(self.domain.len(), pairs.collect())
    }

    /// The objects that are related to a member of `concept`.
    pub fn compute_preimage(&self, concept: &Bitset) -> Bitset {
        let pairs = self.pairs.iter().filter(|pair| concept[pair.1 as usize]);
        collect_bitset(concept.len(), pairs.map(|pair| pair.0 as usize))
    }

    /// Whether one pair can follow another, so that paths are longer than one step.
    pub fn is_chainable(&self) -> bool {
        !self.domain.is_disjoint(&self.range)
    }

    /// Whether some object has several successors.
    pub fn has_choices(&self) -> bool {
        self.pairs.len() > self.domain.count_ones(..)
    }

    pub fn build_adjacency(&self) -> Adjacency<'_> {
        let mut starts = vec![0; self.domain.len() + 1];
        for &(from, _) in &self.pairs {
            starts[from as usize + 1] += 1;
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        Adjacency {
            pairs: &self.pairs,
            starts,
        }
    }
}

pub struct Adjacency<'p> {
    pairs: &'p [(ObjectId, ObjectId)],
    starts: Vec<u32>,
}

impl Adjacency<'_> {
    pub fn iter_successors(&self, object: ObjectId) -> impl Iterator<Item = ObjectId> {
        let [start, end] = [0, 1].map(|offset| self.starts[object as usize + offset] as usize);
        self.pairs[start..end].iter().map(|pair| pair.1)
    }
}

pub struct FeatureSet<E>(IndexMap<Arc<E>, Evaluated<E>, FxBuildHasher>);

impl<E: Eq + Hash> FeatureSet<E> {
    /// Returns the feature if its extension is new, or if it replaces a costlier one.
    fn insert(&mut self, feature: Feature, cost: f64, extension: E) -> Option<Evaluated<E>> {
        let extension = Arc::new(extension);
        let entry = self.0.entry(extension.clone());
        if matches!(&entry, Entry::Occupied(old) if old.get().cost <= cost) {
            return None;
        }
        let evaluated = Evaluated {
            feature: Arc::new(feature),
            cost,
            extension,
        };
        entry.insert_entry(evaluated.clone());
        Some(evaluated)
    }

    /// Cheapest first.
    pub fn list_features(&self) -> Vec<Evaluated<E>> {
        let features = self.0.values().cloned();
        features
            .sorted_by(|a, b| a.cost.total_cmp(&b.cost))
            .collect()
    }
}

pub struct FeaturePool<'a> {
    pub universe: &'a Universe<'a>,
    pub flags: FeatureSet<Bitset>,
    pub concepts: FeatureSet<Bitset>,
    pub roles: FeatureSet<Pairs>,
    /// How many features one production may build.
    pub production_limit: usize,
    watch: &'a Watch,
}

impl<'a> FeaturePool<'a> {
    pub fn new(
        universe: &'a Universe,
        work_per_production: usize,
        watch: &'a Watch,
    ) -> FeaturePool<'a> {
        let size = (universe.objects.len() + universe.state_count).max(MIN_UNIVERSE_SIZE);
        FeaturePool {
            universe,
            flags: FeatureSet(IndexMap::default()),
            concepts: FeatureSet(IndexMap::default()),
            roles: FeatureSet(IndexMap::default()),
            production_limit: (work_per_production / size).max(MIN_PRODUCTION_COUNT),
            watch,
        }
    }

    pub fn get_object_count(&self) -> usize {
        self.universe.objects.len()
    }

    pub fn add_flag(&mut self, feature: Feature, cost: f64, states: Bitset) -> Option<Flag> {
        (!states.is_clear()).then(|| self.flags.insert(feature, cost, states))?
    }

    pub fn add_concept(&mut self, feature: Feature, cost: f64, members: Bitset) -> Option<Concept> {
        (!members.is_clear()).then(|| self.concepts.insert(feature, cost, members))?
    }

    pub fn add_role(&mut self, feature: Feature, cost: f64, pairs: Pairs) -> Option<Role> {
        (!pairs.pairs.is_empty()).then(|| self.roles.insert(feature, cost, pairs))?
    }

    /// The states in which `members` has an object.
    pub fn find_states(&self, members: &Bitset) -> Bitset {
        let states = members.ones().map(|object| self.universe.get_state(object));
        collect_bitset(self.universe.state_count, states)
    }

    /// Whether no state has two of `members`.
    pub fn is_singleton(&self, members: &Bitset) -> bool {
        let states = members.ones().map(|object| self.universe.get_state(object));
        states
            .tuple_windows()
            .all(|(first, second)| first != second)
    }

    /// The cheapest pairs that `is_useful` accepts: at most `production_limit / divisor`, and none
    /// once the job is cancelled.
    pub fn select_pairs<'f, A, B>(
        &self,
        firsts: &'f [Evaluated<A>],
        seconds: &'f [Evaluated<B>],
        divisor: usize,
        is_useful: impl Fn(&Evaluated<A>, &Evaluated<B>) -> bool,
    ) -> Vec<(&'f Evaluated<A>, &'f Evaluated<B>)> {
        if self.watch.check_cancelled().is_err() {
            return Vec::new();
        }
        let limit = self.production_limit / divisor;
        let seconds = seconds
            .iter()
            .sorted_by(|a, b| a.cost.total_cmp(&b.cost))
            .collect_vec();
        let rows = firsts
            .iter()
            .map(|first| seconds.iter().map(move |&second| (first, second)));
        rows.kmerge_by(|a, b| a.0.cost + a.1.cost < b.0.cost + b.1.cost)
            .take(TESTED_PAIR_FACTOR * limit)
            .filter(|(first, second)| is_useful(first, second))
            .take(limit)
            .collect()
    }
}

pub fn negate_feature(feature: &Arc<Feature>) -> Arc<Feature> {
    Arc::new(Feature::Not(feature.clone()))
}

pub fn negate_concepts(concepts: &[Concept]) -> Vec<Concept> {
    let negations = concepts.iter().map(|concept| {
        let mut members = (*concept.extension).clone();
        members.toggle_range(..);
        Concept {
            feature: negate_feature(&concept.feature),
            cost: concept.cost + NEGATION_COST,
            extension: Arc::new(members),
        }
    });
    negations.collect()
}

pub fn is_joinable(role: &Role, concept: &Concept) -> bool {
    let range = &role.extension.range;
    !range.is_disjoint(&concept.extension) && !range.is_subset(&concept.extension)
}
