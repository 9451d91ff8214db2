//! Finds the arguments of a target that make an action template.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::bias::Bias;
use crate::learn::clausal::Var;
use crate::store::{Tuple, Value, ValueStore};
use crate::task::Example;

pub struct ActionTemplates {
    /// The argument whose names are generalized.
    pub name_argument: Var,
    pub fixed_arguments: Vec<Var>,
}

impl ActionTemplates {
    /// `None` unless some argument recurs with many names, as locations do with objects.
    pub fn infer(
        bias: &Bias,
        examples: &[Example],
        values: &ValueStore,
    ) -> Option<ActionTemplates> {
        let domains: Vec<FxHashSet<Value>> = (0..bias.head.len())
            .map(|argument| {
                examples
                    .iter()
                    .map(|example| example.args[argument])
                    .collect()
            })
            .collect();
        let named_arguments = (0..domains.len())
            .filter(|&argument| !bias.is_single_variable_type(bias.head[argument].type_index))
            .filter(|&argument| {
                domains[argument]
                    .iter()
                    .all(|&value| values.as_name(value).is_some())
            })
            .collect_vec();
        let max_domain_size = named_arguments
            .iter()
            .map(|&argument| domains[argument].len())
            .max()?;
        let name_argument = *named_arguments
            .iter()
            .find(|&&argument| 2 * domains[argument].len() > max_domain_size)?;
        // The values of a fixed argument recur, and under a quarter of them are also names.
        let fixed_arguments = named_arguments
            .into_iter()
            .filter(|&argument| {
                let domain = &domains[argument];
                2 * domain.len() <= examples.len()
                    && 4 * domain.intersection(&domains[name_argument]).count() < domain.len()
            })
            .collect_vec();
        (!fixed_arguments.is_empty()).then_some(ActionTemplates {
            name_argument,
            fixed_arguments,
        })
    }

    /// The constants of the example's template.
    pub fn get_fixed_values(&self, example: &Example) -> Tuple {
        self.fixed_arguments
            .iter()
            .map(|&argument| example.args[argument])
            .collect()
    }
}
