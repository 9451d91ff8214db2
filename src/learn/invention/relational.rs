//! The productions over concepts and roles: conjunction, difference and joins.
//!
//! Each stage combines the features of earlier ones. A cost below the sum of its parts favours a
//! production that is often useful, such as the comparison of a relation with its goal.

use std::sync::Arc;

use itertools::Itertools;

use super::feature::Feature;
use super::graphs::{RouteBuilder, add_closures, add_unions, list_open_graphs};
use super::pool::{
    Concept, FeaturePool, Pairs, Role, is_joinable, negate_concepts, negate_feature,
};
use super::primitives::Selection;
use super::test_collector::TestCollector;
use crate::store::collect_bitset;

const CONJUNCTION_COST: f64 = -0.4;
const DIFFERENCE_COST: f64 = -0.3;
const EXISTENCE_COST: f64 = 0.2;
const UNION_COST: f64 = 0.5;
/// A feature that costs more is not combined with another.
const MAX_PART_COST: f64 = 5.5;
const MAX_SINGLETON_COUNT: usize = 6;
/// A costlier concept picks out one object by a number, and so only by chance.
const MAX_SINGLETON_COST: f64 = 2.5;

/// The features of the earlier stages, cheapest first.
pub struct Stages {
    pub primitive_concepts: Vec<Concept>,
    /// Those that have at most one member in each state, such as the agent's location.
    pub singletons: Vec<Concept>,
    pub base_roles: Vec<Role>,
    pub closures: Vec<Role>,
    /// The concepts that have at most one join.
    joined_concepts: Vec<Concept>,
}

pub fn add_derived_features(
    pool: &mut FeaturePool,
    collector: &mut TestCollector,
    selections: &[Selection],
) -> Stages {
    let primitive_concepts = pool.concepts.list_features();
    let singletons = primitive_concepts.iter().filter(|concept| {
        concept.cost <= MAX_SINGLETON_COST && pool.is_singleton(&concept.extension)
    });
    let singletons = singletons.take(MAX_SINGLETON_COUNT).cloned().collect_vec();
    add_anchored_roles(pool, selections, &singletons);
    let base_roles = pool.roles.list_features();

    add_concept_pairs(pool, &primitive_concepts);
    let paired_roles = add_role_pairs(pool, &base_roles);
    add_participants(pool, &base_roles);
    let mut simple_concepts = pool.concepts.list_features();
    add_joins(pool, &paired_roles, &primitive_concepts);
    add_joins(pool, &base_roles, &simple_concepts);
    add_joins(pool, &base_roles, &negate_concepts(&primitive_concepts));
    let joined_concepts = pool.concepts.list_features();

    let mut graphs = base_roles
        .iter()
        .filter(|role| role.extension.is_chainable())
        .cloned()
        .collect_vec();
    let closures = add_closures(pool, &graphs);
    add_joins(pool, &closures, &simple_concepts);
    graphs.extend(add_unions(pool, &graphs));
    let mut routes = RouteBuilder {
        collector,
        singletons: &singletons,
    };
    let (branching, linear): (Vec<_>, Vec<_>) = graphs
        .iter()
        .cloned()
        .partition(|role| role.extension.has_choices());
    routes.add_routes(pool, &branching, &joined_concepts);
    routes.add_routes(pool, &linear, &joined_concepts);
    let open_graphs = list_open_graphs(pool, &graphs, &primitive_concepts);
    routes.add_routes(pool, &open_graphs, &primitive_concepts);
    simple_concepts.retain(|concept| concept.cost < MAX_PART_COST);
    routes.add_routes(pool, &paired_roles, &simple_concepts);
    Stages {
        primitive_concepts,
        singletons,
        base_roles,
        closures,
        joined_concepts,
    }
}

/// The last stage: one more join, the flags about concepts, and the compositions of roles.
pub fn add_outer_features(pool: &mut FeaturePool, collector: &mut TestCollector, stages: &Stages) {
    let mut concepts = pool.concepts.list_features();
    concepts.retain(|concept| concept.cost <= MAX_PART_COST);
    // An action without arguments can depend on objects only through flags, and so on any object.
    let arguments = collect_bitset(pool.get_object_count(), collector.iter_arguments());
    let mut roles = stages.base_roles.clone();
    roles.retain(|role| collector.has_arity(0) || !role.extension.domain.is_disjoint(&arguments));
    // Each kind has its own production, or the many cheap concepts would crowd out the others.
    let is_nearer = |concept: &Concept| matches!(*concept.feature, Feature::Nearer { .. });
    let mut local_roles = roles.clone();
    local_roles.retain(|role| {
        stages
            .singletons
            .iter()
            .any(|singleton| is_local(role, singleton))
    });
    add_joins(
        pool,
        &local_roles,
        &concepts
            .iter()
            .filter(|concept| is_nearer(concept))
            .cloned()
            .collect_vec(),
    );
    add_joins(pool, &roles, &concepts);
    add_joins(pool, &roles, &list_conjunctions(pool, stages));
    for concept in stages.joined_concepts.iter().take(pool.production_limit) {
        let states = pool.find_states(&concept.extension);
        pool.add_flag(
            Feature::Exists(concept.feature.clone()),
            concept.cost + EXISTENCE_COST,
            states,
        );
    }
    if collector.has_arity(0) {
        let is_distance_join = |concept: &Concept| matches!(&*concept.feature, Feature::Join { concept, .. } if matches!(**concept, Feature::Nearer { .. }));
        let (distance_joins, others): (Vec<_>, Vec<_>) = pool
            .concepts
            .list_features()
            .into_iter()
            .partition(is_distance_join);
        add_singleton_flags(pool, &stages.singletons, &others, 1);
        add_singleton_flags(pool, &stages.singletons, &distance_joins, 1);
    } else {
        add_singleton_flags(pool, &stages.singletons, &concepts, 4);
    }
    if collector.has_arity(2) {
        add_compositions(pool, collector, &stages.base_roles);
    }
}

fn add_singleton_flags(
    pool: &mut FeaturePool,
    singletons: &[Concept],
    concepts: &[Concept],
    divisor: usize,
) {
    for (singleton, concept) in
        pool.select_pairs(singletons, concepts, divisor, has_partial_overlap)
    {
        let states = pool.find_states(&(&*singleton.extension & &*concept.extension));
        let both = Feature::And(singleton.feature.clone(), concept.feature.clone());
        pool.add_flag(
            Feature::Exists(Arc::new(both)),
            singleton.cost + concept.cost,
            states,
        );
    }
}

/// Whether `role` can lead to the neighbours of `singleton`: it starts there, or is anchored there.
fn is_local(role: &Role, singleton: &Concept) -> bool {
    match &*role.feature {
        Feature::Join { concept, .. } => *concept == singleton.feature,
        _ => {
            role.extension.is_chainable()
                && !role.extension.domain.is_disjoint(&singleton.extension)
        }
    }
}

/// The conjunctions of a primitive concept and a join, each negated or not. Only a join can bind
/// their argument, so they stay out of the pool.
fn list_conjunctions(pool: &FeaturePool, stages: &Stages) -> Vec<Concept> {
    let joins = stages
        .joined_concepts
        .iter()
        .filter(|concept| matches!(*concept.feature, Feature::Join { .. }));
    let [firsts, seconds] = [stages.primitive_concepts.clone(), joins.cloned().collect()]
        .map(|concepts| [negate_concepts(&concepts), concepts].concat());
    let is_useful = |first: &Concept, second: &Concept| {
        has_partial_overlap(first, second) && has_partial_overlap(second, first)
    };
    let conjunctions = pool
        .select_pairs(&firsts, &seconds, 1, is_useful)
        .into_iter()
        .map(|(first, second)| Concept {
            feature: Arc::new(Feature::And(first.feature.clone(), second.feature.clone())),
            cost: first.cost + second.cost + CONJUNCTION_COST,
            extension: Arc::new(&*first.extension & &*second.extension),
        });
    conjunctions
        .unique_by(|concept| concept.extension.clone())
        .collect()
}

fn has_partial_overlap(first: &Concept, second: &Concept) -> bool {
    !first.extension.is_disjoint(&second.extension) && !first.extension.is_subset(&second.extension)
}

/// Turns three arguments of a fact into a role, by fixing one of them to a singleton.
fn add_anchored_roles(pool: &mut FeaturePool, selections: &[Selection], singletons: &[Concept]) {
    let triples = selections.iter().flat_map(|selection| {
        let positions = selection.list_positions(&selection.table.is_object);
        positions
            .into_iter()
            .permutations(3)
            .map(move |triple| (selection, triple))
    });
    for (selection, triple) in triples.take(pool.production_limit / 10) {
        let tuples = selection.list_tuples(pool.universe, [triple[0], triple[1], triple[2]]);
        let (pattern, cost) = selection.build_pattern(&triple);
        let relation = Arc::new(Feature::Fact(pattern));
        for singleton in singletons {
            let tuples = tuples
                .iter()
                .filter(|tuple| singleton.extension[tuple[2] as usize]);
            let pairs = Pairs::new(
                pool.get_object_count(),
                tuples.map(|tuple| (tuple[0], tuple[1])).collect(),
            );
            let feature = Feature::Join {
                relation: relation.clone(),
                concept: singleton.feature.clone(),
            };
            pool.add_role(feature, cost + singleton.cost + CONJUNCTION_COST, pairs);
        }
    }
}

fn add_concept_pairs(pool: &mut FeaturePool, concepts: &[Concept]) {
    for (first, second) in pool.select_pairs(concepts, concepts, 2, has_partial_overlap) {
        let cost = first.cost + second.cost;
        let both = &*first.extension & &*second.extension;
        let only_first = &*first.extension ^ &both;
        let conjunction = Feature::And(first.feature.clone(), second.feature.clone());
        pool.add_concept(conjunction, cost + CONJUNCTION_COST, both);
        let difference = Feature::And(first.feature.clone(), negate_feature(&second.feature));
        pool.add_concept(difference, cost + DIFFERENCE_COST, only_first);
    }
}

/// Adds the conjunctions and differences of roles and their domains, and returns the roles.
fn add_role_pairs(pool: &mut FeaturePool, roles: &[Role]) -> Vec<Role> {
    let may_overlap = |first: &Role, second: &Role| {
        let (first, second) = (&first.extension, &second.extension);
        first != second
            && !first.domain.is_disjoint(&second.domain)
            && !first.range.is_disjoint(&second.range)
    };
    let mut new_roles = Vec::new();
    for (first, second) in pool.select_pairs(roles, roles, 10, may_overlap) {
        for (is_shared, extra_cost) in [(true, CONJUNCTION_COST), (false, DIFFERENCE_COST)] {
            let pairs = first
                .extension
                .filter_pairs(|from, to| second.extension.contains(from, to) == is_shared);
            let other = if is_shared {
                second.feature.clone()
            } else {
                negate_feature(&second.feature)
            };
            let cost = first.cost + second.cost + extra_cost;
            new_roles.extend(pool.add_role(
                Feature::And(first.feature.clone(), other),
                cost,
                pairs,
            ));
        }
    }
    for role in &new_roles {
        let domain = role.extension.domain.clone();
        pool.add_concept(
            Feature::Exists(role.feature.clone()),
            role.cost + EXISTENCE_COST,
            domain,
        );
    }
    new_roles
}

/// Adds the objects that are at either end of a role, such as those that a goal mentions.
fn add_participants(pool: &mut FeaturePool, roles: &[Role]) {
    for role in roles
        .iter()
        .filter(|role| matches!(*role.feature, Feature::Fact(_)))
    {
        let ends = [
            role.feature.clone(),
            Arc::new(Feature::Inverse(role.feature.clone())),
        ];
        let feature = Feature::Union(ends.map(|end| Arc::new(Feature::Exists(end))).into());
        pool.add_concept(
            feature,
            role.cost + UNION_COST,
            &role.extension.domain | &role.extension.range,
        );
    }
}

fn add_joins(pool: &mut FeaturePool, roles: &[Role], concepts: &[Concept]) {
    for (role, concept) in pool.select_pairs(roles, concepts, 1, is_joinable) {
        let feature = Feature::Join {
            relation: role.feature.clone(),
            concept: concept.feature.clone(),
        };
        let members = role.extension.compute_preimage(&concept.extension);
        pool.add_concept(feature, role.cost + concept.cost, members);
    }
}

/// Tests whether two arguments of an action are related through a third object.
fn add_compositions(pool: &FeaturePool, collector: &mut TestCollector, roles: &[Role]) {
    let is_composable =
        |first: &Role, second: &Role| !first.extension.range.is_disjoint(&second.extension.domain);
    for (first, second) in pool.select_pairs(roles, roles, 10, is_composable) {
        let feature = Arc::new(Feature::Compose(
            first.feature.clone(),
            second.feature.clone(),
        ));
        let adjacency = first.extension.build_adjacency();
        let domains = [&first.extension.domain, &second.extension.range];
        collector.add_relation(&feature, first.cost + second.cost, domains, |[from, to]| {
            adjacency
                .iter_successors(from)
                .any(|middle| second.extension.contains(middle, to))
        });
    }
}
