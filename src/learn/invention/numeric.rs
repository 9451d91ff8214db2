//! The productions over numbers: thresholds, comparisons, counts, extremes and unit offsets.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::feature::{Feature, Quantity};
use super::pool::{Concept, FeaturePool};
use super::primitives::Selection;
use super::relational::Stages;
use super::test_collector::TestCollector;
use crate::learn::search::find_shortest_number;
use crate::logic::Term;
use crate::store::{Bitset, Number, collect_bitset};

const COMPARISON_COST: f64 = -0.3;
/// The further cost of comparing numbers at different positions of their facts, such as an x and a y.
const MISMATCH_COST: f64 = 2.5;
const THRESHOLD_COST: f64 = 4.0;
/// Counts correlate with much on small problems. That of a closure is a height or a depth, which transfers.
const COUNT_COST: f64 = 5.0;
const DEPTH_COST: f64 = 1.5;
const OFFSET_COST: f64 = 1.5;
const MAX_THRESHOLD_COUNT: usize = 24;
/// How many of the cheapest quantities of states, and of objects, are compared with each other.
const MAX_COMPARED_COUNT: usize = 24;
const MAX_SCOPE_COUNT: usize = 12;
/// A fact with more numbers is not treated as a point.
const MAX_DIMENSION_COUNT: usize = 3;

/// The least and the greatest number of a state or an object. Without any, `min` is above `max`.
#[derive(Clone, Copy, PartialEq)]
struct Bounds {
    min: f64,
    max: f64,
}

impl Bounds {
    const EMPTY: Bounds = Bounds {
        min: f64::INFINITY,
        max: f64::NEG_INFINITY,
    };

    fn from_number(number: f64) -> Bounds {
        Bounds {
            min: number,
            max: number,
        }
    }

    fn include(&mut self, other: Bounds) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    /// Whether some pair of numbers satisfies `operator`. Equality requires single numbers.
    fn satisfies(self, operator: &str, other: Bounds) -> bool {
        match operator {
            "<" => self.min < other.max,
            ">" => self.max > other.min,
            ">=" => self.max >= other.min,
            _ => self.min == other.max,
        }
    }
}

struct Measure {
    quantity: Arc<Quantity>,
    cost: f64,
    /// For each state, or for each object.
    bounds: Vec<Bounds>,
    is_of_object: bool,
    /// The index of the number among those of its fact. `None` for a count.
    dimension: Option<usize>,
}

impl Measure {
    fn is_single_valued(&self) -> bool {
        self.bounds.iter().all(|bounds| bounds.min >= bounds.max)
    }

    fn get_operand(&self, position: usize) -> (Arc<Quantity>, Option<usize>) {
        (self.quantity.clone(), self.is_of_object.then_some(position))
    }

    fn find_domain(&self) -> Bitset {
        collect_bitset(
            self.bounds.len(),
            self.bounds
                .iter()
                .positions(|bounds| bounds.min <= bounds.max),
        )
    }
}

pub fn add_numeric_features(
    pool: &mut FeaturePool,
    collector: &mut TestCollector,
    selections: &[Selection],
    stages: &Stages,
) {
    let mut measures = list_values(pool, selections);
    let member_values = measures
        .iter()
        .filter(|measure| measure.is_of_object)
        .take(MAX_COMPARED_COUNT);
    let member_values = member_values.cartesian_product(&stages.singletons);
    let member_values =
        member_values.map(|(measure, singleton)| measure_members(pool, measure, singleton));
    measures.extend(member_values.collect_vec());
    for measure in measures
        .iter()
        .take(pool.production_limit / MAX_THRESHOLD_COUNT + 4)
    {
        add_thresholds(pool, measure);
    }
    measures.extend(list_counts(pool, stages));
    measures.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    let [of_states, of_objects] = [false, true].map(|is_of_object| {
        let mut distinct = Vec::<&Measure>::new();
        for measure in measures
            .iter()
            .filter(|measure| measure.is_of_object == is_of_object)
        {
            if distinct.len() < MAX_COMPARED_COUNT
                && distinct.iter().all(|other| other.bounds != measure.bounds)
            {
                distinct.push(measure);
            }
        }
        distinct
    });

    let state_pairs = of_states
        .iter()
        .array_combinations()
        .map(|[left, right]| (left, right));
    // The counts of one object, or of an object and its state, are rarely comparable.
    let object_pairs = (of_objects
        .iter()
        .array_combinations()
        .map(|[left, right]| (left, right)))
    .chain(of_objects.iter().cartesian_product(&of_states))
    .filter(|(left, right)| left.dimension.is_some() && right.dimension.is_some());
    for (left, right) in state_pairs.chain(object_pairs.take(pool.production_limit / 3)) {
        add_comparisons(pool, left, right);
    }
    for (index, left) in of_objects.iter().enumerate() {
        add_extremes(pool, left, &stages.primitive_concepts);
        for right in &of_objects[index..] {
            if std::ptr::eq(*left, *right) || left.dimension.is_some() && right.dimension.is_some()
            {
                add_argument_comparisons(collector, left, right);
            }
        }
    }
    add_offsets(pool, selections);
}

/// The numbers in the facts, by state and by each object of the same fact.
fn list_values(pool: &FeaturePool, selections: &[Selection]) -> Vec<Measure> {
    let universe = pool.universe;
    let mut measures = Vec::new();
    for selection in selections {
        let table = selection.table;
        for position in selection.list_positions(&table.is_numeric) {
            let owners = selection.list_positions(&table.is_object).into_iter();
            for owner in owners
                .filter(|&owner| owner != position)
                .map(Some)
                .chain([None])
            {
                let length = owner.map_or(universe.state_count, |_| universe.objects.len());
                let mut bounds = vec![Bounds::EMPTY; length];
                for row in &selection.rows {
                    let index = owner.map_or(row.state, |owner| {
                        universe.get_object(row.state, row.leaves[owner])
                    });
                    let number = universe
                        .get_number(row.leaves[position])
                        .expect("the position is numeric");
                    bounds[index as usize].include(Bounds::from_number(number));
                }
                let (pattern, cost) =
                    selection.build_pattern(&owner.into_iter().chain([position]).collect_vec());
                measures.push(Measure {
                    quantity: Arc::new(Quantity::Value(pattern)),
                    cost,
                    bounds,
                    is_of_object: owner.is_some(),
                    dimension: Some(
                        table.is_numeric[..position]
                            .iter()
                            .filter(|&&flag| flag)
                            .count(),
                    ),
                });
            }
        }
        if measures.len() > pool.production_limit / 10 + MAX_COMPARED_COUNT {
            break;
        }
    }
    let numbers = universe
        .objects
        .iter()
        .map(|&(_, leaf)| universe.get_number(leaf));
    if numbers.clone().any(|number| number.is_some()) {
        let measure = Measure {
            quantity: Arc::new(Quantity::Itself),
            cost: 0.6,
            bounds: numbers
                .map(|number| number.map_or(Bounds::EMPTY, Bounds::from_number))
                .collect(),
            is_of_object: true,
            dimension: Some(0),
        };
        measures.insert(0, measure);
    }
    measures
}

fn measure_members(pool: &FeaturePool, measure: &Measure, concept: &Concept) -> Measure {
    let mut bounds = vec![Bounds::EMPTY; pool.universe.state_count];
    for object in concept.extension.ones() {
        bounds[pool.universe.get_state(object)].include(measure.bounds[object]);
    }
    Measure {
        quantity: Arc::new(Quantity::OfMembers(
            measure.quantity.clone(),
            concept.feature.clone(),
        )),
        cost: measure.cost + 0.5 * concept.cost,
        bounds,
        is_of_object: false,
        dimension: measure.dimension,
    }
}

/// The number of members of each concept, and of successors of each object. They get no thresholds,
/// which would not transfer to larger problems.
fn list_counts(pool: &FeaturePool, stages: &Stages) -> Vec<Measure> {
    let count_indexes = |length, indexes: &mut dyn Iterator<Item = usize>| {
        let mut counts = vec![0.0; length];
        indexes.for_each(|index| counts[index] += 1.0);
        counts.into_iter().map(Bounds::from_number).collect_vec()
    };
    let mut measures = Vec::new();
    let mut add_count = |feature: &Arc<Feature>, cost: f64, bounds: Vec<Bounds>, is_of_object| {
        if bounds.iter().any(|bounds| bounds.max > 1.0) {
            measures.push(Measure {
                quantity: Arc::new(Quantity::Count(feature.clone())),
                cost: cost
                    + if matches!(**feature, Feature::Closure(_)) {
                        DEPTH_COST
                    } else {
                        COUNT_COST
                    },
                bounds,
                is_of_object,
                dimension: None,
            });
        }
    };
    let universe = pool.universe;
    for concept in stages.primitive_concepts.iter().take(MAX_SCOPE_COUNT) {
        let mut states = concept
            .extension
            .ones()
            .map(|object| universe.get_state(object));
        let bounds = count_indexes(universe.state_count, &mut states);
        add_count(&concept.feature, concept.cost, bounds, false);
    }
    for role in stages
        .base_roles
        .iter()
        .take(MAX_COMPARED_COUNT)
        .chain(&stages.closures)
    {
        let mut sources = role.extension.pairs.iter().map(|pair| pair.0 as usize);
        add_count(
            &role.feature,
            role.cost,
            count_indexes(universe.objects.len(), &mut sources),
            true,
        );
    }
    measures
}

fn add_test(
    pool: &mut FeaturePool,
    measure: &Measure,
    feature: Feature,
    cost: f64,
    holds: impl Fn(usize) -> bool,
) {
    let length = measure.bounds.len();
    let members = collect_bitset(length, (0..length).filter(|&index| holds(index)));
    if measure.is_of_object {
        pool.add_concept(feature, cost, members);
    } else {
        pool.add_flag(feature, cost, members);
    }
}

fn add_thresholds(pool: &mut FeaturePool, measure: &Measure) {
    let numbers = measure
        .bounds
        .iter()
        .flat_map(|bounds| [bounds.min, bounds.max]);
    let numbers = numbers
        .filter(|number| number.is_finite())
        .sorted_unstable_by(f64::total_cmp);
    let numbers = numbers.dedup().collect_vec();
    let stride = numbers.len().div_ceil(MAX_THRESHOLD_COUNT).max(1);
    for (&below, &above) in numbers
        .iter()
        .tuple_windows()
        .skip(stride / 2)
        .step_by(stride)
    {
        let [below, above] = [below, above].map(Number::from_f64);
        let threshold = find_shortest_number(above, below).unwrap_or(above);
        for operator in ["<", ">="] {
            let feature = Feature::Compare {
                operator,
                left: measure.get_operand(0),
                right: (Arc::new(Quantity::Constant(threshold)), None),
            };
            add_test(
                pool,
                measure,
                feature,
                measure.cost + THRESHOLD_COST,
                |index| {
                    measure.bounds[index]
                        .satisfies(operator, Bounds::from_number(threshold.to_f64()))
                },
            );
        }
    }
}

fn list_operators(left: &Measure, right: &Measure) -> impl Iterator<Item = &'static str> + use<> {
    let has_equality = left.is_single_valued() && right.is_single_valued();
    ["<", ">"].into_iter().chain(has_equality.then_some("=:="))
}

fn compute_comparison_cost(left: &Measure, right: &Measure) -> f64 {
    left.cost
        + right.cost
        + COMPARISON_COST
        + MISMATCH_COST * f64::from(left.dimension != right.dimension)
}

/// If only one of the measures is of an object, it is `left`.
fn add_comparisons(pool: &mut FeaturePool, left: &Measure, right: &Measure) {
    let universe = pool.universe;
    for operator in list_operators(left, right) {
        let feature = Feature::Compare {
            operator,
            left: left.get_operand(0),
            right: right.get_operand(0),
        };
        add_test(
            pool,
            left,
            feature,
            compute_comparison_cost(left, right),
            |index| {
                let is_same_kind = left.is_of_object == right.is_of_object;
                let right_index = if is_same_kind {
                    index
                } else {
                    universe.get_state(index)
                };
                left.bounds[index].satisfies(operator, right.bounds[right_index])
            },
        );
    }
}

fn add_argument_comparisons(collector: &mut TestCollector, left: &Measure, right: &Measure) {
    let domains = [left.find_domain(), right.find_domain()];
    let mut cost = compute_comparison_cost(left, right);
    if std::ptr::eq(left, right) {
        // Both sides share one definition.
        cost = cost.min(left.cost + 1.0);
    }
    for operator in list_operators(left, right) {
        let feature = Arc::new(Feature::Compare {
            operator,
            left: left.get_operand(0),
            right: right.get_operand(1),
        });
        collector.add_relation(&feature, cost, domains.each_ref(), |[first, second]| {
            left.bounds[first as usize].satisfies(operator, right.bounds[second as usize])
        });
    }
}

fn add_extremes(pool: &mut FeaturePool, measure: &Measure, scopes: &[Concept]) {
    let domain = measure.find_domain();
    let scopes = scopes
        .iter()
        .filter(|scope| !domain.is_disjoint(&scope.extension));
    for scope in scopes.take(MAX_SCOPE_COUNT) {
        let members = &*scope.extension & &domain;
        let state_bounds = measure_members(pool, measure, scope).bounds;
        for is_greatest in [true, false] {
            let extremes = members.ones().filter(|&object| {
                let (bounds, state_bounds) = (
                    measure.bounds[object],
                    state_bounds[pool.universe.get_state(object)],
                );
                if is_greatest {
                    bounds.max == state_bounds.max
                } else {
                    bounds.min == state_bounds.min
                }
            });
            let extremes = collect_bitset(members.len(), extremes);
            let feature = Feature::Extreme {
                is_greatest,
                quantity: measure.quantity.clone(),
                scope: scope.feature.clone(),
            };
            pool.add_concept(feature, measure.cost + scope.cost, extremes);
        }
    }
}

/// Tests whether a point, such as the agent's, is at or next to one of another predicate.
fn add_offsets(pool: &mut FeaturePool, selections: &[Selection]) {
    let universe = pool.universe;
    let point_sets = selections.iter().filter_map(|selection| {
        let positions = selection.list_positions(&selection.table.is_numeric);
        let is_whole = positions.len()
            == selection
                .table
                .is_numeric
                .iter()
                .filter(|&&flag| flag)
                .count();
        if !is_whole || !(1..=MAX_DIMENSION_COUNT).contains(&positions.len()) {
            return None;
        }
        let points = selection.rows.iter().map(|row| {
            let mut point = [0; MAX_DIMENSION_COUNT];
            for (coordinate, &position) in point.iter_mut().zip(&positions) {
                let Term::Number(Number::Int(integer)) =
                    universe.leaves[row.leaves[position] as usize]
                else {
                    return None;
                };
                *coordinate = i64::from(i32::try_from(*integer).ok()?);
            }
            Some((row.state, point))
        });
        let points = points.collect::<Option<FxHashSet<_>>>()?;
        Some((selection.build_pattern(&positions), positions.len(), points))
    });
    let point_sets = point_sets.take(MAX_SCOPE_COUNT).collect_vec();
    for pair in point_sets.iter().permutations(2) {
        let ((base, base_cost), dimension_count, base_points) = pair[0];
        let ((other, other_cost), other_dimension_count, other_points) = pair[1];
        if dimension_count != other_dimension_count || base_points.len() > universe.state_count {
            continue;
        }
        for (dimension, step) in [(0, 0)]
            .into_iter()
            .chain((0..*dimension_count).cartesian_product([-1, 1]))
        {
            let states = base_points.iter().filter_map(|&(state, mut point)| {
                point[dimension] += step;
                other_points
                    .contains(&(state, point))
                    .then_some(state as usize)
            });
            let states = collect_bitset(universe.state_count, states);
            let feature = Feature::Offset {
                base: base.clone(),
                other: other.clone(),
                offsets: (0..*dimension_count)
                    .map(|index| if index == dimension { step } else { 0 })
                    .collect(),
            };
            let extra_cost = if step == 0 {
                2.0 * COMPARISON_COST
            } else {
                OFFSET_COST
            };
            pool.add_flag(feature, base_cost + other_cost + extra_cost, states);
        }
    }
}
