//! The productions over a role whose pairs form paths: closure, reachability and distance.

use std::sync::Arc;

use itertools::Itertools;

use super::feature::{Feature, Route};
use super::pool::{Adjacency, Concept, FeaturePool, Pairs, Role, is_joinable, negate_concepts};
use super::test_collector::TestCollector;
use super::universe::ObjectId;
use crate::store::{Bitset, collect_bitset};

/// Below the cost of a join, so that recursion is preferred to a chain as long as the problems are deep.
const RECURSION_COST: f64 = 0.5;
const DISTANCE_COST: f64 = 1.5;
/// A union of all chainable roles is built only of up to this many.
const MAX_UNION_SIZE: usize = 8;
/// A closure is dropped if it has this many pairs for each object.
const MAX_PAIRS_PER_OBJECT: usize = 30;
const UNREACHABLE: u32 = u32::MAX;

pub fn add_closures(pool: &mut FeaturePool, graphs: &[Role]) -> Vec<Role> {
    let object_count = pool.get_object_count();
    let mut closures = Vec::new();
    for role in graphs.iter().take(pool.production_limit / 20) {
        let adjacency = role.extension.build_adjacency();
        let mut last_sources = vec![UNREACHABLE; object_count];
        let mut pairs = Vec::new();
        for source in role
            .extension
            .domain
            .ones()
            .map(|object| object as ObjectId)
        {
            let mut stack = vec![source];
            while pairs.len() <= MAX_PAIRS_PER_OBJECT * object_count
                && let Some(object) = stack.pop()
            {
                for next in adjacency.iter_successors(object) {
                    if std::mem::replace(&mut last_sources[next as usize], source) != source {
                        pairs.push((source, next));
                        stack.push(next);
                    }
                }
            }
        }
        if pairs.len() <= MAX_PAIRS_PER_OBJECT * object_count {
            let feature = Feature::Closure(role.feature.clone());
            closures.extend(pool.add_role(
                feature,
                role.cost + RECURSION_COST,
                Pairs::new(object_count, pairs),
            ));
        }
    }
    closures
}

/// The undirected graph of each role and of all together, for edges that are stored in one direction
/// or under one predicate for each direction.
pub fn add_unions(pool: &mut FeaturePool, graphs: &[Role]) -> Vec<Role> {
    let facts = graphs
        .iter()
        .filter(|role| matches!(*role.feature, Feature::Fact(_)));
    let facts = facts.take(MAX_UNION_SIZE + 1).collect_vec();
    let mut groups = facts.iter().map(|&role| vec![role]).collect_vec();
    if (2..=MAX_UNION_SIZE).contains(&facts.len()) {
        groups.push(facts);
    }
    let mut unions = Vec::new();
    for (group, has_inverses) in groups.iter().cartesian_product([false, true]) {
        let (mut features, mut pairs) = (Vec::new(), Vec::new());
        for role in group {
            features.push(role.feature.clone());
            pairs.extend(&role.extension.pairs);
            if has_inverses {
                features.push(Arc::new(Feature::Inverse(role.feature.clone())));
                pairs.extend(role.extension.invert().pairs);
            }
        }
        let cost = group[0].cost + 1.0 + 0.1 * features.len() as f64;
        let pairs = Pairs::new(pool.get_object_count(), pairs);
        unions.extend(pool.add_role(Feature::Union(features), cost, pairs));
    }
    unions
}

/// The undirected graphs without the steps into one kind of obstacle.
pub fn list_open_graphs(pool: &FeaturePool, graphs: &[Role], concepts: &[Concept]) -> Vec<Role> {
    let undirected = graphs
        .iter()
        .filter(|role| role.extension.domain == role.extension.range);
    let (graphs, concepts) = (undirected.cloned().collect_vec(), negate_concepts(concepts));
    let pairs = pool
        .select_pairs(&graphs, &concepts, 40, is_joinable)
        .into_iter();
    let open_graphs = pairs.map(|(role, concept)| Role {
        feature: Arc::new(Feature::Restrict {
            role: role.feature.clone(),
            concept: concept.feature.clone(),
        }),
        cost: role.cost + concept.cost,
        extension: Arc::new(
            role.extension
                .filter_pairs(|_, to| concept.extension[to as usize]),
        ),
    });
    open_graphs.collect()
}

pub struct RouteBuilder<'a> {
    pub collector: &'a mut TestCollector,
    pub singletons: &'a [Concept],
}

impl RouteBuilder<'_> {
    pub fn add_routes(&mut self, pool: &mut FeaturePool, roles: &[Role], targets: &[Concept]) {
        let is_useful = |role: &Role, target: &Concept| {
            // A target that only describes the graph's own shape is rarely one, and there are many.
            let is_shape =
                target.feature.find_first_predicate() == role.feature.find_first_predicate();
            role.extension.is_chainable()
                && is_joinable(role, target)
                && !(is_shape && role.extension.has_choices())
        };
        let pairs = pool.select_pairs(roles, targets, 4, is_useful);
        for role in roles {
            let mut role_pairs = pairs
                .iter()
                .filter(|pair| std::ptr::eq(pair.0, role))
                .peekable();
            if role_pairs.peek().is_some() {
                let inverse = role.extension.invert();
                let predecessors = inverse.build_adjacency();
                for (_, target) in role_pairs {
                    let distances = compute_distances(&predecessors, &target.extension);
                    self.add_route(pool, role, target, &distances);
                }
            }
        }
    }

    fn add_route(
        &mut self,
        pool: &mut FeaturePool,
        role: &Role,
        target: &Concept,
        distances: &[u32],
    ) {
        let route = Route {
            role: role.feature.clone(),
            target: target.feature.clone(),
        };
        let cost = role.cost + target.cost;
        let reaching = distances
            .iter()
            .positions(|&distance| distance != UNREACHABLE);
        let reaching = collect_bitset(distances.len(), reaching);
        // Without a choice of successors, a distance says no more than reachability.
        if role.extension.has_choices() {
            let feature = Arc::new(Feature::Approaches(route.clone()));
            self.collector.add_relation(
                &feature,
                cost + DISTANCE_COST,
                [&reaching; 2],
                |[from, to]| {
                    distances[to as usize] < distances[from as usize] && reaching[from as usize]
                },
            );
            for origin in self
                .singletons
                .iter()
                .filter(|origin| origin.extension.is_subset(&role.extension.domain))
            {
                let mut origin_distances = vec![0; pool.universe.state_count];
                for object in origin.extension.intersection(&reaching) {
                    origin_distances[pool.universe.get_state(object)] = distances[object];
                }
                let members = reaching.ones().filter(|&object| {
                    distances[object] < origin_distances[pool.universe.get_state(object)]
                });
                let members = collect_bitset(distances.len(), members);
                let feature = Feature::Nearer {
                    route: route.clone(),
                    origin: origin.feature.clone(),
                };
                pool.add_concept(feature, cost + DISTANCE_COST + 0.2 * origin.cost, members);
            }
        }
        pool.add_concept(Feature::Reaches(route), cost + RECURSION_COST, reaching);
    }
}

/// Breadth-first search from all `targets` at once.
fn compute_distances(predecessors: &Adjacency, targets: &Bitset) -> Vec<u32> {
    let mut distances = vec![UNREACHABLE; targets.len()];
    let mut queue = targets
        .ones()
        .map(|object| object as ObjectId)
        .collect_vec();
    for &object in &queue {
        distances[object as usize] = 0;
    }
    let mut index = 0;
    while let Some(&object) = queue.get(index) {
        index += 1;
        for previous in predecessors.iter_successors(object) {
            if distances[previous as usize] == UNREACHABLE {
                distances[previous as usize] = distances[object as usize] + 1;
                queue.push(previous);
            }
        }
    }
    distances
}
