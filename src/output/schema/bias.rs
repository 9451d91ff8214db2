//! Formats the types, modes and limits of each target of a Prolog input.

use itertools::Itertools;

use super::{Definition, align_definitions};
use crate::bias::{Bias, Mode, Slot, TypeRole};
use crate::diagnostics::format_count;
use crate::logic::{Predicate, Term};
use crate::settings::Settings;
use crate::store::ValueStore;
use crate::task::Task;

const LEGEND: &str = "In a mode, + is a bound variable, - any variable, # a constant, \
    and < a number that may get a threshold.\n";
/// The number of constants that are shown for each type.
const SAMPLE_SIZE: usize = 3;

pub fn format_schema(task: &Task, biases: &[Bias]) -> String {
    let mut sections = biases
        .iter()
        .map(|bias| BiasFormatter::new(bias, &task.background.values).format_section(task))
        .collect_vec();
    sections.push(LEGEND.into());
    sections.join("\n")
}

struct BiasFormatter<'a> {
    bias: &'a Bias,
    values: &'a ValueStore,
    /// The indexes of the types that occur in a mode, in order of first occurrence.
    used_types: Vec<usize>,
}

impl<'a> BiasFormatter<'a> {
    fn new(bias: &'a Bias, values: &'a ValueStore) -> BiasFormatter<'a> {
        let body_slots = bias.modes.iter().flat_map(|mode| &mode.slots);
        let used_types = bias
            .head
            .iter()
            .chain(body_slots)
            .filter_map(|slot| slot.type_index)
            .unique()
            .collect();
        BiasFormatter {
            bias,
            values,
            used_types,
        }
    }

    fn format_section(&self, task: &Task) -> String {
        let bias = self.bias;
        let examples = task.collect_examples(&bias.target);
        let positive_count = examples.iter().filter(|example| example.positive).count();
        let mut lines = vec![
            format!(
                "target {}: {}, {}",
                bias.target,
                format_count(positive_count, "positive"),
                format_count(examples.len() - positive_count, "negative")
            ),
            format!("  {}", self.format_mode(&bias.target, &bias.head)),
            "types".into(),
        ];
        lines.extend(align_definitions(self.used_types.iter().map(
            |&type_index| Definition {
                name: self.format_type_name(type_index),
                description: self.describe_type(type_index),
            },
        )));
        lines.push("body modes".into());
        let modes = bias.modes.iter().chain(&bias.recursive_modes);
        lines.extend(align_definitions(modes.map(|mode| Definition {
            name: self.format_mode(&mode.predicate, &mode.slots),
            description: self.describe_mode(mode),
        })));
        let limits = list_limits(&task.settings);
        if !limits.is_empty() {
            lines.push(format!("limits: {}", limits.join(", ")));
        }
        lines.join("\n") + "\n"
    }

    /// A type without a declared name is numbered `t1`, `t2`, ... in order of first occurrence.
    fn format_type_name(&self, type_index: usize) -> String {
        if let Some(name) = &self.bias.types[type_index].name {
            return name.escape_debug().to_string();
        }
        let index = self.used_types.iter().position(|&used| used == type_index);
        format!("t{}", index.unwrap_or(self.used_types.len()) + 1)
    }

    fn describe_type(&self, type_index: usize) -> String {
        let argument_type = &self.bias.types[type_index];
        let mut description = String::from(match argument_type.role {
            TypeRole::Example => "identifies an example",
            TypeRole::Identifier => "identifier",
            TypeRole::Value => "value",
        });
        if argument_type.is_single_variable {
            description += ", one variable in a rule";
        }
        let sample = self.sample_constants(type_index);
        if !sample.is_empty() {
            description += &format!(", such as {}", sample.iter().format(", "));
        }
        description
    }

    /// The smallest constants of a type, in the standard order of terms.
    fn sample_constants(&self, type_index: usize) -> Vec<Term> {
        let typed_columns = self.bias.modes.iter().filter_map(|mode| {
            let column = mode
                .slots
                .iter()
                .position(|slot| slot.type_index == Some(type_index))?;
            Some(mode.relation.as_ref()?.rows().map(move |row| row[column]))
        });
        typed_columns
            .flatten()
            .unique()
            .k_smallest_by(SAMPLE_SIZE, |&left, &right| {
                self.values.compare_values(left, right)
            })
            .map(|value| Term::from_value(value, self.values))
            .collect()
    }

    fn describe_mode(&self, mode: &Mode) -> String {
        match &mode.relation {
            Some(relation) => format_count(relation.len(), "fact"),
            None if mode.predicate == self.bias.target => "recursive".into(),
            None => "evaluated top-down".into(),
        }
    }

    fn format_mode(&self, predicate: &Predicate, slots: &[Slot]) -> String {
        let arguments = slots.iter().map(|slot| self.format_slot(slot)).join(", ");
        format!("{}({arguments})", Term::atom(predicate.name.clone()))
    }

    fn format_slot(&self, slot: &Slot) -> String {
        if let Some(value) = slot.fixed_constant {
            return Term::from_value(value, self.values).to_string();
        }
        let mut text = String::new();
        if slot.allows_variable {
            text.push(if slot.is_input { '+' } else { '-' });
        }
        if slot.allows_constant {
            text.push('#');
        }
        let Some(type_index) = slot.type_index else {
            return text + "any";
        };
        if slot.is_continuous {
            text.push('<');
        }
        text + &self.format_type_name(type_index)
    }
}

/// The name and value of each limit on rule size that is set.
fn list_limits(settings: &Settings) -> Vec<String> {
    let limits = [
        ("max_body", settings.max_body),
        ("max_vars", settings.max_vars),
        ("max_clauses", settings.max_clauses),
        ("max_layers", settings.max_layers),
    ];
    limits
        .into_iter()
        .filter_map(|(name, limit)| Some(format!("{name} {}", limit?)))
        .collect()
}
