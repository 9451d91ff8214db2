//! The closed-world assumption: atoms that are not listed as positives become negative examples.

use itertools::Itertools;

use super::parameters::PARAMETERS;
use crate::bias::Bias;
use crate::engine::{Engine, Runner};
use crate::logic::Clause;
use crate::store::{ColumnSet, Relation, Tuple, Value, ValueStore};
use crate::task::Example;

pub struct ClosedWorld {
    /// The values of each argument's type, in the standard order of terms.
    domains: Vec<Vec<Value>>,
    /// The positives, then the given negatives, then the assumed negatives.
    atoms: Relation,
    positive_count: usize,
    rng: fastrand::Rng,
    /// Whether the assumed negatives are only a sample of the unlisted atoms.
    pub is_sampled: bool,
}

impl ClosedWorld {
    /// `examples` are those of one target, with the positives first.
    pub fn new(examples: &[Example], bias: &Bias, engine: &Engine, seed: u64) -> ClosedWorld {
        let domains = (0..bias.head.len())
            .map(|column| collect_domain(examples, column, bias, engine.values()))
            .collect_vec();
        let mut atoms = Relation::new(domains.len());
        for example in examples {
            atoms.insert(&example.args);
        }
        let possible_count = domains.iter().map(Vec::len).fold(1, usize::saturating_mul);
        let mut world = ClosedWorld {
            is_sampled: possible_count - atoms.len() > PARAMETERS.max_assumed_negatives,
            domains,
            atoms,
            positive_count: examples.iter().filter(|example| example.positive).count(),
            rng: fastrand::Rng::with_seed(seed),
        };
        if world.is_sampled {
            world.add_near_misses();
        } else {
            world.add_all_atoms();
        }
        world
    }

    /// Adds the unlisted atoms that `clauses` derive from each first argument, and returns whether
    /// there were any. A sample can miss the few atoms that show a rule to be too general.
    ///
    /// The sample is valid without these atoms, so an error in evaluation only ends the search for
    /// them.
    pub fn add_derived_negatives(&mut self, clauses: &[Clause], engine: &Engine) -> bool {
        let initial_count = self.atoms.len();
        let mut first_args = self.domains[0].clone();
        self.rng.shuffle(&mut first_args);
        // A clause that needs more than its first argument cannot enumerate atoms, and is skipped.
        let procedures = clauses
            .iter()
            .filter_map(|clause| engine.plan_procedure(clause, ColumnSet::all(1)).ok())
            .collect_vec();
        let runner = Runner::new(engine);
        for (&first_arg, procedure) in first_args.iter().cartesian_product(&procedures) {
            let Ok(answers) = runner.compute_answers(procedure, &[first_arg]) else {
                break;
            };
            let rows = answers.rows();
            for other_args in
                rows.sorted_by(|left, right| engine.values().compare_rows(left, right))
            {
                if self.atoms.len() >= initial_count + PARAMETERS.negative_sample_size {
                    return true;
                }
                self.atoms.insert(&[&[first_arg], other_args].concat());
            }
        }
        self.atoms.len() > initial_count
    }

    pub fn list_examples(&self, bias: &Bias) -> Vec<Example> {
        let examples = self.atoms.rows().enumerate().map(|(index, args)| Example {
            predicate: bias.target.clone(),
            args: args.into(),
            positive: index < self.positive_count,
        });
        examples.collect()
    }

    fn add_all_atoms(&mut self) {
        let domains = self.domains.iter().map(|domain| domain.iter().copied());
        for args in domains.multi_cartesian_product() {
            self.atoms.insert(&args);
        }
    }

    /// A near miss is a positive with one argument replaced at random.
    fn add_near_misses(&mut self) {
        for _ in 0..PARAMETERS.negative_sample_size {
            let mut args = Tuple::from(self.atoms.row(self.rng.usize(..self.positive_count)));
            let column = self.rng.usize(..args.len());
            let domain = &self.domains[column];
            args[column] = domain[self.rng.usize(..domain.len())];
            self.atoms.insert(&args);
        }
    }
}

/// The values at `column` of the examples, and at every argument of the same type in the
/// background.
fn collect_domain(
    examples: &[Example],
    column: usize,
    bias: &Bias,
    values: &ValueStore,
) -> Vec<Value> {
    let type_index = bias.head[column].type_index;
    let mut domain = examples
        .iter()
        .map(|example| example.args[column])
        .collect_vec();
    // Nothing is assumed about a context, such as a game state, that has no example at all.
    if !bias.is_single_variable_type(type_index) {
        for mode in &bias.modes {
            let Some(relation) = &mode.relation else {
                continue;
            };
            for (mode_column, slot) in mode.slots.iter().enumerate() {
                if slot.type_index == type_index && slot.allows_variable {
                    domain.extend(relation.rows().map(|row| row[mode_column]));
                }
            }
        }
    }
    domain
        .into_iter()
        .unique()
        .sorted_by(|&left, &right| values.compare_values(left, right))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::GraphFixture;
    use super::*;

    #[test]
    fn unlisted_background_constants_become_negatives() {
        let fixture = GraphFixture::new();
        let world = ClosedWorld::new(&fixture.examples[..2], &fixture.bias, &fixture.engine, 0);
        let actual = world
            .list_examples(&fixture.bias)
            .iter()
            .map(|example| (example.args[0], example.positive))
            .collect_vec();
        let expected = [1, 2, 3, 4].map(|node| (fixture.intern_node(node), node <= 2));
        assert_eq!(actual, expected);
        assert!(!world.is_sampled);
    }
}
