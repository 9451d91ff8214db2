//! Predicate invention: derived predicates from a grammar that knows no domain.
//!
//! Each predicate is computed bottom-up over all states at once, and only the cheapest one of each
//! extension is kept. It becomes clauses only if a rule uses it.
//!
//! | module | job |
//! |---|---|
//! | `feature`, `writer` | the grammar's syntax trees, and their clauses |
//! | `universe`, `pool` | the objects of all states, and the extensions over them |
//! | `test_collector` | the distinct tests on the arguments of each kind of action |
//! | `primitives`, `graphs`, `relational`, `numeric` | the productions |

mod feature;
mod graphs;
mod numeric;
#[cfg(test)]
mod oracle_test;
mod pool;
mod primitives;
mod relational;
mod test_collector;
mod universe;
mod writer;

pub use feature::Feature;
pub use primitives::ConstantCosts;
pub use test_collector::{ArgumentTest, Query, QueryRow};
pub use writer::ClauseWriter;

use crate::control::Watch;
use crate::logic::Term;
use pool::FeaturePool;
use test_collector::TestCollector;
use universe::Universe;

pub struct InventionRequest<'a> {
    /// The facts of each state.
    pub states: &'a [Vec<Term>],
    pub queries: &'a [Query<'a>],
    pub constant_costs: &'a ConstantCosts,
    /// The further cost of testing a fact.
    pub get_fact_cost: &'a dyn Fn(&Term) -> f64,
    /// The bound on the objects and pairs that one production visits.
    pub work_per_production: usize,
}

/// For each query, the tests that are true of some of its rows and not of all, cheapest first. A
/// cancelled job gets those that were found so far.
pub fn invent_tests(request: &InventionRequest, watch: &Watch) -> Vec<Vec<ArgumentTest>> {
    let universe = Universe::new(request.states, request.queries);
    let mut pool = FeaturePool::new(&universe, request.work_per_production, watch);
    let mut collector = TestCollector::new(&universe, request.queries);
    let relations = primitives::add_primitives(&mut pool, &mut collector, request);
    let stages = relational::add_derived_features(&mut pool, &mut collector, &relations);
    numeric::add_numeric_features(&mut pool, &mut collector, &relations, &stages);
    relational::add_outer_features(&mut pool, &mut collector, &stages);
    collector.finish(&pool)
}
