//! Names for the variables of a clause: placeholders for the engine, and descriptive ones for
//! users.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::literal::Var;
use super::scope::{Scope, Variable};
use crate::bias::Bias;
use crate::logic::{Clause, Term};
use crate::store::Name;

/// For the first variables without a descriptive name. `X1`, `X2` and so on follow.
const FALLBACK_NAMES: [&str; 6] = ["X", "Y", "Z", "U", "V", "W"];
/// Type names that do not describe a variable.
const NUMERIC_TYPE_NAMES: [&str; 5] = ["int", "integer", "real", "float", "number"];
const PREPOSITIONS: [&str; 14] = [
    "as", "at", "by", "for", "from", "in", "into", "of", "on", "over", "than", "to", "under",
    "with",
];

/// `A` to `Z`, then `A1` to `Z1`, and so on.
fn make_placeholder_name(var: Var) -> Name {
    let letter = char::from(b'A' + (var % 26) as u8);
    if var < 26 {
        Name::from(&*letter.encode_utf8(&mut [0; 4]))
    } else {
        Name::from(format!("{letter}{}", var / 26))
    }
}

pub fn make_placeholder_variable(var: Var) -> Term {
    Term::Var(make_placeholder_name(var))
}

/// Replaces each placeholder in `clause` with a name from the variable's type or predicate, or with
/// `_` if it occurs once.
pub fn assign_variable_names(clause: &Clause, scope: &Scope, bias: &Bias) -> Clause {
    let occurrence_counts = clause.variables().counts();
    let named_vars = (0..scope.variable_count())
        .filter(|&var| {
            let count = occurrence_counts.get(&make_placeholder_name(var));
            count.is_some_and(|&count| count > 1)
        })
        .collect_vec();
    let base_names = named_vars
        .iter()
        .map(|&var| choose_base_name(&scope.variables[var], bias))
        .collect_vec();
    let new_names: FxHashMap<Name, String> = named_vars
        .into_iter()
        .map(make_placeholder_name)
        .zip(make_names_unique(&base_names))
        .collect();
    clause.map_terms(|term| {
        term.substitute_variables(|placeholder| {
            Some(Term::var(
                new_names.get(placeholder).map_or("_", String::as_str),
            ))
        })
    })
}

/// Numbers the names that occur more than once, and replaces `None` with a fallback name.
fn make_names_unique(base_names: &[Option<String>]) -> Vec<String> {
    let mut names = Vec::new();
    for (index, base_name) in base_names.iter().enumerate() {
        let earlier_count = base_names[..index]
            .iter()
            .filter(|other| *other == base_name)
            .count();
        let is_unique = earlier_count == 0 && !base_names[index + 1..].contains(base_name);
        names.push(match base_name {
            Some(name) if is_unique => name.clone(),
            Some(name) => format!("{name}{}", earlier_count + 1),
            None if earlier_count < FALLBACK_NAMES.len() => FALLBACK_NAMES[earlier_count].into(),
            None => format!("X{}", earlier_count - FALLBACK_NAMES.len() + 1),
        });
    }
    names
}

fn choose_base_name(variable: &Variable, bias: &Bias) -> Option<String> {
    let type_name = variable
        .slot
        .type_index
        .and_then(|type_index| bias.types[type_index].name.as_deref())
        .filter(|name| name.len() > 1 && !NUMERIC_TYPE_NAMES.contains(name));
    let attribute_name = find_attribute_name(variable, bias).filter(|name| ends_with_noun(name));
    type_name
        .into_iter()
        .chain(attribute_name)
        .filter_map(convert_to_pascal_case)
        .find(|name| name.len() > 1)
}

/// A predicate names its last argument if the type of that differs from the type of its first.
fn find_attribute_name<'b>(variable: &Variable, bias: &'b Bias) -> Option<&'b str> {
    let type_index = variable.slot.type_index;
    if let Some(origin) = variable.origin {
        let mode = &bias.modes[origin.mode_index];
        let name = &mode.predicate.name;
        let is_attribute =
            origin.column + 1 == mode.slots.len() && mode.slots[0].type_index != type_index;
        is_attribute.then(|| name.strip_prefix("has_").unwrap_or(name))
    } else if bias.head.last() == Some(&variable.slot) && bias.head[0].type_index != type_index {
        bias.target
            .name
            .rsplit_once('_')
            .map(|(_, last_word)| last_word)
    } else {
        None
    }
}

/// A heuristic that rejects verb suffixes and prepositions.
fn ends_with_noun(name: &str) -> bool {
    let word = name.rsplit('_').next().unwrap_or(name);
    let is_participle = word.len() > 5 && word.ends_with("ed");
    let is_third_person = word.ends_with('s') && !word.ends_with("ss") && !word.ends_with("us");
    !is_participle && !is_third_person && !PREPOSITIONS.contains(&word)
}

/// Drops digits, since a numeric suffix distinguishes variables with the same name. Returns `None`
/// unless the result starts with an uppercase letter, as a variable must.
fn convert_to_pascal_case(name: &str) -> Option<String> {
    let mut result = String::new();
    for word in name.split(|character: char| !character.is_alphabetic()) {
        let mut characters = word.chars();
        if let Some(initial) = characters.next() {
            result.extend(initial.to_uppercase());
            result.extend(characters);
        }
    }
    result.starts_with(char::is_uppercase).then_some(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_repeated_names_are_numbered() {
        let base_names = [Some("Car"), None, Some("Load"), Some("Car"), None];
        let names = make_names_unique(&base_names.map(|name| name.map(String::from)));
        assert_eq!(names, ["Car1", "X", "Load", "Car2", "Y"]);
    }

    #[test]
    fn names_continue_past_the_last_letter() {
        assert_eq!(make_names_unique(&vec![None; 8])[5..], ["W", "X1", "X2"]);
        assert_eq!(make_placeholder_name(27), "B1");
    }

    #[test]
    fn verbs_and_prepositions_are_not_nouns() {
        for name in ["weight", "needs_fuel", "class", "speed"] {
            assert!(ends_with_noun(name), "{name}");
        }
        for name in ["burns", "painted", "works_in"] {
            assert!(!ends_with_noun(name), "{name}");
        }
    }

    #[test]
    fn pascal_case_drops_digits() {
        assert_eq!(convert_to_pascal_case("roof_shape2").unwrap(), "RoofShape");
        assert_eq!(convert_to_pascal_case("42"), None);
    }
}
