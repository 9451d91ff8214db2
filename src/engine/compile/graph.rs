//! Algorithms on the dependency graph, which has an edge from each predicate to each of its
//! callees.

use indexmap::IndexMap;
use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};

use super::definitions::PredicateDefinitions;
use super::rule::PredicateId;
use crate::store::Bitset;

/// Returns the sorted members of each strongly connected component, callees before callers.
pub fn find_components(definitions: &PredicateDefinitions) -> Vec<Vec<PredicateId>> {
    let mut graph = DiGraph::<(), ()>::new();
    for _ in 0..definitions.len() {
        graph.add_node(());
    }
    for caller in 0..definitions.len() {
        for callee in definitions.iter_callees(caller) {
            graph.add_edge(NodeIndex::new(caller), NodeIndex::new(callee), ());
        }
    }
    petgraph::algo::kosaraju_scc(&graph)
        .iter()
        .map(|nodes| nodes.iter().map(|node| node.index()).sorted().collect())
        .collect()
}

/// Returns `roots` and the predicates that they call, directly or indirectly.
pub fn find_dependencies(
    definitions: &PredicateDefinitions,
    roots: impl IntoIterator<Item = PredicateId>,
) -> Bitset {
    let mut visited = Bitset::with_capacity(definitions.len());
    let mut pending = Vec::from_iter(roots);
    while let Some(id) = pending.pop() {
        if !visited.put(id) {
            pending.extend(definitions.iter_callees(id));
        }
    }
    visited
}

/// Returns a shortest path from `start` to `end`, both included. `end` must be reachable.
pub fn find_shortest_path(
    definitions: &PredicateDefinitions,
    start: PredicateId,
    end: PredicateId,
) -> Vec<PredicateId> {
    // The map's insertion order is the queue of the breadth-first search.
    let mut parents = IndexMap::from([(start, start)]);
    let mut queue_index = 0;
    while !parents.contains_key(&end) {
        let (&caller, _) = parents.get_index(queue_index).expect("`end` is reachable");
        for callee in definitions.iter_callees(caller) {
            parents.entry(callee).or_insert(caller);
        }
        queue_index += 1;
    }
    let mut path = vec![end];
    let mut current = end;
    while current != start {
        current = parents[&current];
        path.push(current);
    }
    path.reverse();
    path
}
