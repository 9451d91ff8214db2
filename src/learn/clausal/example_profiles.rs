//! Summarizes the background facts about each example, to find examples that no rule can
//! distinguish and constants that no fact mentions.

use std::hash::{BuildHasher, Hash, Hasher};

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::parameters::PARAMETERS;
use crate::bias::{Bias, TypeRole};
use crate::store::Value;
use crate::task::{Example, Task};

pub struct ExampleProfiles {
    /// For each argument of the target, whether rules can test it only through facts.
    is_opaque: Vec<bool>,
    /// For each argument of an example that occurs in a fact, a hash of those facts without it.
    fact_hashes: FxHashMap<Value, u64>,
}

impl ExampleProfiles {
    pub fn new(task: &Task, bias: &Bias, examples: &[Example]) -> ExampleProfiles {
        let arguments: FxHashSet<Value> = examples
            .iter()
            .flat_map(|example| example.args.iter().copied())
            .collect();
        let mode_relations = bias
            .modes
            .iter()
            .filter_map(|mode| Some((&mode.predicate, mode.relation.as_ref()?)));
        let relations = task.background.facts.iter().chain(mode_relations);
        let mut fact_hashes = FxHashMap::<Value, u64>::default();
        for (predicate, relation) in relations.unique_by(|&(predicate, _)| predicate) {
            for row in relation.rows() {
                for (column, value) in row.iter().enumerate() {
                    if !arguments.contains(value) {
                        continue;
                    }
                    let hash =
                        FxBuildHasher.hash_one((predicate, &row[..column], &row[column + 1..]));
                    // A sum does not depend on the order of facts, but needs well-mixed terms.
                    let sum = fact_hashes.entry(*value).or_default();
                    *sum = sum.wrapping_add(fastrand::Rng::with_seed(hash).u64(..));
                }
            }
        }
        let head_slots = bias.head.iter();
        ExampleProfiles {
            is_opaque: head_slots
                .map(|slot| is_opaque_type(slot.type_index, bias))
                .collect(),
            fact_hashes,
        }
    }

    /// A hash that is equal for examples with the same facts.
    pub fn compute_signature(&self, example: &Example) -> u64 {
        let mut hasher = FxBuildHasher.build_hasher();
        for (value, &is_opaque) in example.args.iter().zip(&self.is_opaque) {
            if is_opaque {
                self.fact_hashes.get(value).hash(&mut hasher);
            } else {
                value.hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    /// The first identifier among the example's arguments that occurs in no fact.
    pub fn find_unknown_constant(&self, example: &Example) -> Option<Value> {
        example
            .args
            .iter()
            .zip(&self.is_opaque)
            .find(|&(value, &is_opaque)| is_opaque && !self.fact_hashes.contains_key(value))
            .map(|(&value, _)| value)
    }
}

/// Whether the type's values are identifiers that no top-down predicate accepts as input.
fn is_opaque_type(type_index: Option<usize>, bias: &Bias) -> bool {
    let has_top_down_consumer = bias.modes.iter().any(|mode| {
        mode.relation.is_none()
            && mode.predicate != bias.target
            && mode
                .slots
                .iter()
                .any(|slot| slot.type_index.is_none() || slot.type_index == type_index)
    });
    bias.get_role(type_index) != TypeRole::Value && !has_top_down_consumer
}

/// Returns the indexes of the positives with a constant that occurs in no fact, if such examples
/// are rare for both labels. The constant is then probably a typo, and a rule would cover the
/// example only because it lacks every property.
pub fn find_positives_with_unknown_constants(
    task: &Task,
    bias: &Bias,
    examples: &[Example],
) -> Vec<usize> {
    let profiles = ExampleProfiles::new(task, bias, examples);
    let mut indexes = examples
        .iter()
        .positions(|example| profiles.find_unknown_constant(example).is_some())
        .collect_vec();
    for label in [true, false] {
        let total_count = examples
            .iter()
            .filter(|example| example.positive == label)
            .count();
        let unknown_count = indexes
            .iter()
            .filter(|&&index| examples[index].positive == label)
            .count();
        if unknown_count * PARAMETERS.min_known_examples_per_unknown > total_count - unknown_count {
            return Vec::new();
        }
    }
    indexes.retain(|&index| examples[index].positive);
    indexes
}
