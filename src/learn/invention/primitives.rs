//! The features that test one fact: each argument is a parameter, `_` or, at most once, a constant.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::InventionRequest;
use super::feature::{Feature, Pattern, create_parameter};
use super::pool::{FeaturePool, Pairs};
use super::test_collector::TestCollector;
use super::universe::{FactRow, FactTable, LeafId, ObjectId, Universe};
use crate::logic::Term;
use crate::store::{collect_bitset, create_full_bitset};

/// The names that a feature may mention, with the cost of each.
pub type ConstantCosts = FxHashMap<Term, f64>;

/// The cost of each `_`, so that a whole fact is preferred to its projection.
const WILDCARD_COST: f64 = 0.05;
const NUMBER_COST: f64 = 4.0;
/// At one position, only the most frequent names are tested, and numbers only if there are no more.
const MAX_CONSTANT_COUNT: usize = 64;
/// A wider fact gives no roles, since their number is quadratic.
const MAX_ROLE_POSITIONS: usize = 6;

/// The facts of one table that have a constant at one position, or all of them.
pub struct Selection<'u> {
    pub table: &'u FactTable,
    constant: Option<(usize, &'u Term)>,
    pub rows: Vec<&'u FactRow>,
    cost: f64,
}

impl Selection<'_> {
    /// The pattern that has a parameter at each of `positions`, and its cost.
    pub fn build_pattern(&self, positions: &[usize]) -> (Pattern, f64) {
        let mut cost = self.cost;
        let pattern = self.table.skeleton.substitute_variables(|name| {
            let position: usize = name.parse().ok()?;
            Some(
                match (
                    positions.iter().position(|&other| other == position),
                    self.constant,
                ) {
                    (Some(index), _) => create_parameter(index),
                    (_, Some((other, constant))) if other == position => constant.clone(),
                    _ => {
                        cost += WILDCARD_COST;
                        Term::var("_")
                    }
                },
            )
        });
        (pattern, cost)
    }

    /// The positions without the constant for which `flags` is set.
    pub fn list_positions(&self, flags: &[bool]) -> Vec<usize> {
        let positions = flags.iter().positions(|&flag| flag);
        positions
            .filter(|&position| self.constant.is_none_or(|(other, _)| other != position))
            .collect()
    }

    pub fn list_tuples<const ARITY: usize>(
        &self,
        universe: &Universe,
        positions: [usize; ARITY],
    ) -> Vec<[ObjectId; ARITY]> {
        let rows = self.rows.iter();
        rows.map(|row| {
            positions.map(|position| universe.get_object(row.state, row.leaves[position]))
        })
        .collect()
    }
}

/// Adds the primitive features, and returns the selections that they come from.
pub fn add_primitives<'u>(
    pool: &mut FeaturePool<'u>,
    collector: &mut TestCollector,
    request: &InventionRequest,
) -> Vec<Selection<'u>> {
    let universe = pool.universe;
    let tables = universe.tables.iter();
    let mut selections = tables
        .flat_map(|table| list_selections(universe, table, request))
        .collect_vec();
    selections.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    selections.truncate(pool.production_limit.max(universe.tables.len()));
    for selection in &selections {
        add_selection(pool, collector, selection);
    }

    let mut members_by_leaf = collector
        .iter_arguments()
        .into_group_map_by(|&object| universe.objects[object].1);
    for (leaf, name) in (0..).zip(&universe.leaves) {
        if let Some(&cost) = request.constant_costs.get(name)
            && let Some(members) = members_by_leaf.remove(&leaf)
        {
            let members = collect_bitset(universe.objects.len(), members);
            collector.add_concept(
                &Arc::new(Feature::Is((*name).clone())),
                0.6 + cost,
                &members,
            );
        }
    }
    let all_objects = create_full_bitset(universe.objects.len());
    collector.add_relation(
        &Arc::new(Feature::Same),
        1.0,
        [&all_objects; 2],
        |[first, second]| first == second,
    );
    selections
}

fn list_selections<'u>(
    universe: &'u Universe,
    table: &'u FactTable,
    request: &InventionRequest,
) -> Vec<Selection<'u>> {
    let cost = 1.0 + (request.get_fact_cost)(&table.skeleton);
    let mut selections = vec![Selection {
        table,
        constant: None,
        rows: table.rows.iter().collect(),
        cost,
    }];
    for (position, &is_numeric) in table.is_numeric.iter().enumerate() {
        let mut groups = FxHashMap::<LeafId, Vec<&FactRow>>::default();
        for row in &table.rows {
            groups.entry(row.leaves[position]).or_default().push(row);
        }
        if groups.len() == 1 || is_numeric && groups.len() > MAX_CONSTANT_COUNT {
            continue;
        }
        let constants = groups.into_iter().filter_map(|(leaf, rows)| {
            let constant = universe.leaves[leaf as usize];
            let constant_cost = if is_numeric {
                NUMBER_COST
            } else {
                *request.constant_costs.get(constant)?
            };
            Some(Selection {
                table,
                constant: Some((position, constant)),
                rows,
                cost: cost + constant_cost,
            })
        });
        let constants = constants
            .sorted_by_key(|selection| (Reverse(selection.rows.len()), selection.constant));
        selections.extend(constants.take(MAX_CONSTANT_COUNT));
    }
    selections
}

fn add_selection(pool: &mut FeaturePool, collector: &mut TestCollector, selection: &Selection) {
    let universe = pool.universe;
    let object_count = pool.get_object_count();
    let (pattern, cost) = selection.build_pattern(&[]);
    let states = selection.rows.iter().map(|row| row.state as usize);
    pool.add_flag(
        Feature::Fact(pattern),
        cost,
        collect_bitset(universe.state_count, states),
    );

    let positions = selection.list_positions(&selection.table.is_object);
    for &position in &positions {
        let (pattern, cost) = selection.build_pattern(&[position]);
        let members = selection.list_tuples(universe, [position]).into_iter();
        let members = collect_bitset(object_count, members.map(|[object]| object as usize));
        pool.add_concept(Feature::Fact(pattern), cost, members);
    }
    if positions.len() > MAX_ROLE_POSITIONS {
        return;
    }
    for [first, second] in positions.iter().copied().array_combinations() {
        let (pattern, cost) = selection.build_pattern(&[first, second]);
        let pairs = selection.list_tuples(universe, [first, second]).into_iter();
        let pairs = Pairs::new(
            object_count,
            pairs.map(<(ObjectId, ObjectId)>::from).collect(),
        );
        let inverse = pairs.invert();
        if let Some(role) = pool.add_role(Feature::Fact(pattern), cost, pairs) {
            pool.add_role(Feature::Inverse(role.feature), cost, inverse);
        }
    }
    if collector.has_arity(3) {
        let all_objects = create_full_bitset(object_count);
        for triple in positions.into_iter().array_combinations::<3>() {
            let (pattern, cost) = selection.build_pattern(&triple);
            let tuples: FxHashSet<_> = selection
                .list_tuples(universe, triple)
                .into_iter()
                .collect();
            let feature = Arc::new(Feature::Fact(pattern));
            collector.add_relation(&feature, cost, [&all_objects; 3], |tuple| {
                tuples.contains(&tuple)
            });
        }
    }
}
