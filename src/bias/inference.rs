//! The language bias of one target: inferred from the data, and restricted by declarations and
//! settings.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::candidates::{TargetDeclarations, compute_relations, create_unrestricted_mode};
use super::columns::ArgumentColumn;
use super::constraints::RuleConstraints;
use super::mode::{Mode, Slot};
use super::mode_builder::ModeBuilder;
use super::named_predicates::{IgnoredPredicates, resolve_continuous_predicates};
use super::types::{ArgumentType, TypeRole};
use crate::diagnostics::{Diagnostic, Result};
use crate::engine::Engine;
use crate::logic::Predicate;
use crate::store::{Relation, Value, ValueStore};
use crate::task::{Direction, Example, ModeDeclaration, Task};

/// The types and modes that define the hypothesis space of one target.
#[derive(Clone)]
pub struct Bias {
    pub target: Predicate,
    pub types: Vec<ArgumentType>,
    pub head: Vec<Slot>,
    pub modes: Vec<Mode>,
    /// The modes of the target in its own bodies. They have no relation yet.
    pub recursive_modes: Vec<Mode>,
    /// The values that identify examples. No rule contains one as a constant.
    pub example_identifiers: FxHashSet<Value>,
    /// The types that a mode such as `(+charge) = (#charge)` allows to be equated with a constant.
    pub constant_test_types: Vec<Option<usize>>,
    /// Whether a rule may equate two variables or compare them by order.
    pub allows_comparisons: bool,
    /// The predicates and modes that were excluded, with the reasons.
    pub warnings: Vec<Diagnostic>,
}

impl Bias {
    /// `engine` evaluates the background of `task`. `examples` is not empty and has one target.
    /// Fails if `ignore` or `quantities` names an unknown predicate.
    pub fn infer(task: &Task, engine: &Engine, examples: &[Example]) -> Result<Bias> {
        let target = &examples[0].predicate;
        let constraints = RuleConstraints::new(&task.settings);
        let ignored = IgnoredPredicates::resolve(task, engine)?;
        let continuous_predicates = resolve_continuous_predicates(task, engine)?;
        let mut warnings = Vec::from_iter(ignored.warn_about_dependents());
        let mut declarations = TargetDeclarations::collect(task, engine, target, &ignored);
        warnings.extend(declarations.remove_constant_modes(&constraints));
        let relations = compute_relations(task, engine, &declarations.background, &mut warnings);
        let columns = collect_columns(examples, &relations, engine.values());

        let mut builder = ModeBuilder::new(task, &constraints, continuous_predicates, &columns);
        builder.apply_declared_types(&declarations);
        let head = builder.build_head(target, &declarations.head);
        let mut modes = Vec::new();
        for declaration in &declarations.background {
            match relations.get(&declaration.predicate) {
                Some(Some(relation)) => {
                    modes.push(builder.build_mode(declaration, Some(relation.clone())));
                }
                Some(None) => {
                    modes.extend(builder.build_top_down_modes(declaration, engine, &mut warnings));
                }
                None => {}
            }
        }
        let mut recursive_modes = Vec::new();
        if !ignored.contains(target) {
            for declaration in select_recursive_modes(task, &constraints, target, &declarations) {
                recursive_modes.push(builder.build_mode(&declaration, None));
            }
        }
        let compared_types: Vec<Option<usize>> = declarations
            .comparisons
            .iter()
            .map(|comparison| builder.intern_declared_type(&comparison.slots[0]))
            .collect();

        let mut bias = Bias {
            target: target.clone(),
            types: builder.typing.types,
            head,
            modes,
            recursive_modes,
            example_identifiers: builder.example_identifiers,
            constant_test_types: Vec::new(),
            allows_comparisons: builder.infers_thresholds,
            warnings,
        };
        for (comparison, type_index) in declarations.comparisons.iter().zip(compared_types) {
            bias.enable_comparison(comparison, type_index, &constraints);
        }
        Ok(bias)
    }

    /// Applies a declared threshold, comparison or `=` to the arguments of the type `type_index`.
    fn enable_comparison(
        &mut self,
        comparison: &ModeDeclaration,
        type_index: Option<usize>,
        constraints: &RuleConstraints,
    ) {
        let has_constant = comparison.slots[1].direction == Direction::Constant;
        if comparison.predicate.name == "=" {
            if has_constant && constraints.allows_constants() {
                self.constant_test_types.push(type_index);
            }
        } else if constraints.allows_thresholds() {
            let body_slots = self.modes.iter_mut().flat_map(|mode| &mut mode.slots);
            for slot in body_slots.chain(&mut self.head) {
                slot.is_continuous |= slot.type_index == type_index;
            }
            self.allows_comparisons |= !has_constant;
        }
    }

    pub fn get_role(&self, type_index: Option<usize>) -> TypeRole {
        type_index.map_or(TypeRole::Value, |index| self.types[index].role)
    }

    /// Whether `value` is one of the constants that a rule may have in `slot`.
    pub fn allows_constant(&self, slot: &Slot, value: Value) -> bool {
        let is_example_identifier = slot.allows_variable
            && self.get_role(slot.type_index) == TypeRole::Example
            && self.example_identifiers.contains(&value);
        let allowed = slot.allowed_constants.as_ref();
        !is_example_identifier && allowed.is_none_or(|allowed| allowed.contains(&value))
    }

    /// Whether the mode at `mode_index` calls the target.
    pub fn is_recursive(&self, mode_index: usize) -> bool {
        self.modes[mode_index].predicate == self.target
    }

    pub fn is_single_variable_type(&self, type_index: Option<usize>) -> bool {
        type_index.is_some_and(|index| self.types[index].is_single_variable)
    }
}

/// The columns of the examples, followed by those of each materialized relation.
fn collect_columns(
    examples: &[Example],
    relations: &IndexMap<Predicate, Option<Arc<Relation>>>,
    values: &ValueStore,
) -> Vec<ArgumentColumn> {
    let target = &examples[0].predicate;
    let mut example_relation = Relation::new(target.arity);
    for example in examples {
        example_relation.insert(&example.args);
    }
    let mut columns = ArgumentColumn::from_relation(target, &Arc::new(example_relation), values);
    for (predicate, relation) in relations {
        if let Some(relation) = relation {
            columns.extend(ArgumentColumn::from_relation(predicate, relation, values));
        }
    }
    columns
}

/// The declared recursive modes. Without one, the head's mode is used if `recursion` is on, which
/// is the default when no body mode is declared.
fn select_recursive_modes(
    task: &Task,
    constraints: &RuleConstraints,
    target: &Predicate,
    declarations: &TargetDeclarations,
) -> Vec<ModeDeclaration> {
    if !constraints.allows_recursion() {
        return Vec::new();
    }
    let has_body_modes = !task.declarations.body_modes.is_empty();
    if !declarations.recursive.is_empty() || !constraints.recursion.unwrap_or(!has_body_modes) {
        return declarations.recursive.clone();
    }
    match declarations.head.first() {
        Some(head_mode) => vec![head_mode.clone()],
        None => vec![create_unrestricted_mode(target)],
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::control::Watch;
    use crate::settings::Settings;

    const BACKGROUND: &str = "
        colour(a, red). colour(b, red). colour(c, blue). colour(d, blue).
        weight(a, 1.5). weight(b, 2.5). weight(c, 3.5). weight(d, 4.5).
        refunded(a). flagged(X) :- refunded(X). suspect(X) :- flagged(X).
        pos(class(a, good)). pos(class(b, good)). neg(class(c, good)). pos(class(d, bad)).";

    const ALEPH_MODES: &str = "
        :- modeh(1, class(+item, #label)).
        :- modeb(1, colour(+item, #colour)).
        :- modeb(1, colour(+item, red)).
        :- modeb(1, weight(+item, -mass)).
        :- modeb(1, gteq(+mass, #float)).";

    fn infer_bias(directives: &str) -> Result<Bias> {
        let watch = Watch::default();
        let text = format!("{directives}\n{BACKGROUND}");
        let task = crate::input::parse("test.pl", &text, &Settings::default(), &watch)?;
        let engine = Engine::new(&task.background, &task.settings, &watch);
        Bias::infer(&task, &engine, &task.examples)
    }

    fn format_mode_predicates(bias: &Bias) -> String {
        bias.modes.iter().map(|mode| &mode.predicate).join(" ")
    }

    fn iter_slots(bias: &Bias) -> impl Iterator<Item = &Slot> {
        let modes = bias.modes.iter().chain(&bias.recursive_modes);
        modes.flat_map(|mode| &mode.slots).chain(&bias.head)
    }

    #[test]
    fn ignore_excludes_a_predicate_and_its_dependents() {
        let bias = infer_bias(":- set(ignore, refunded).").unwrap();
        assert_eq!(format_mode_predicates(&bias), "colour/2 weight/2");
        assert!(bias.warnings[0].text.ends_with("flagged/1, suspect/1"));
    }

    #[test]
    fn ignore_excludes_declared_modes() {
        let bias = infer_bias(&format!("{ALEPH_MODES} :- set(ignore, colour/2).")).unwrap();
        assert_eq!(format_mode_predicates(&bias), "weight/2");
        assert!(bias.warnings.is_empty());
    }

    #[test]
    fn unknown_predicate_in_a_setting_is_an_error() {
        for setting in ["ignore", "quantities"] {
            let error = infer_bias(&format!(":- set({setting}, wieght).")).err();
            let hint = error.unwrap().into_first_diagnostic().hint;
            assert_eq!(hint.as_deref(), Some("did you mean `weight`?"));
        }
    }

    #[test]
    fn constants_off_overrides_declared_and_inferred_modes() {
        for modes in ["", ALEPH_MODES] {
            assert!(iter_slots(&infer_bias(modes).unwrap()).any(|slot| slot.allows_constant));
            let directives = format!("{modes} :- set(constants, off). :- set(recursion, on).");
            let bias = infer_bias(&directives).unwrap();
            assert!(iter_slots(&bias).all(|slot| slot.allows_variable && !slot.allows_constant));
        }
    }

    #[test]
    fn thresholds_off_overrides_declared_and_inferred_modes() {
        for modes in ["", ALEPH_MODES] {
            assert!(iter_slots(&infer_bias(modes).unwrap()).any(|slot| slot.is_continuous));
            let bias = infer_bias(&format!("{modes} :- set(thresholds, off).")).unwrap();
            assert!(!bias.allows_comparisons);
            assert!(iter_slots(&bias).all(|slot| !slot.is_continuous));
        }
    }
}
