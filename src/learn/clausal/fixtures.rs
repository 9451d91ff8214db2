//! A small learning task for the unit tests of this directory.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::binding_table::BindingTable;
use super::join::build_binding_table;
use super::literal::{Arg, BodyLiteral, PredicateCall, Var};
use super::space::ClauseSpace;
use crate::bias::{Bias, Mode, Slot};
use crate::control::Watch;
use crate::engine::Engine;
use crate::learn::search::ExampleWeights;
use crate::logic::{Predicate, Program};
use crate::settings::Settings;
use crate::store::{Number, Value, ValueStore};
use crate::task::Example;

/// The graph with the edges 1-2, 1-3, 2-3 and 3-4, and the one mode `edge(+, -)`. The target holds
/// for the nodes 1 and 2, and not for 3.
pub struct GraphFixture {
    pub engine: Engine,
    pub bias: Bias,
    pub examples: Vec<Example>,
}

/// The literal `edge(from, to)`.
pub fn edge(from: Var, to: Var) -> BodyLiteral {
    BodyLiteral::Positive(PredicateCall {
        mode_index: 0,
        args: SmallVec::from_iter([Arg::Var(from), Arg::Var(to)]),
    })
}

impl GraphFixture {
    pub fn new() -> GraphFixture {
        let values = Arc::new(ValueStore::default());
        let mut program = Program::with_value_store(&values);
        let predicate = Predicate::new("edge", 2);
        for nodes in [[1, 2], [1, 3], [2, 3], [3, 4]] {
            let row = nodes.map(|node| values.intern_number(Number::Int(node)));
            program.relation_mut(predicate.clone()).insert(&row);
        }
        let engine = Engine::new(&program, &Settings::default(), &Watch::default());

        let output = Slot {
            allows_variable: true,
            ..Slot::default()
        };
        let input = Slot {
            is_input: true,
            ..output.clone()
        };
        let bias = Bias {
            target: Predicate::new("target", 1),
            types: Vec::new(),
            head: vec![input.clone()],
            modes: vec![Mode {
                relation: engine.compute_relation(&predicate).unwrap(),
                predicate,
                slots: vec![input, output],
                recall: None,
                has_order_comparison: false,
            }],
            recursive_modes: Vec::new(),
            example_identifiers: FxHashSet::default(),
            constant_test_types: Vec::new(),
            allows_comparisons: true,
            warnings: Vec::new(),
        };
        let examples = (1..=3).map(|node| Example {
            predicate: bias.target.clone(),
            args: [values.intern_number(Number::Int(node))]
                .into_iter()
                .collect(),
            positive: node <= 2,
        });
        let examples = examples.collect();
        GraphFixture {
            engine,
            bias,
            examples,
        }
    }

    pub fn intern_node(&self, node: i64) -> Value {
        self.engine.values().intern_number(Number::Int(node))
    }

    pub fn build_table(&self, body: &[BodyLiteral]) -> BindingTable {
        let settings = Settings::default();
        let space = ClauseSpace::new(
            &self.engine,
            self.bias.clone(),
            &settings,
            &self.examples,
            1.0,
        );
        build_binding_table(
            &space,
            body,
            &space.example_sets,
            &ExampleWeights::new(None),
        )
        .unwrap()
    }
}
