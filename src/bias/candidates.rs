//! Selects the mode declarations and the background predicates that a target's rules may use.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::constraints::RuleConstraints;
use super::named_predicates::IgnoredPredicates;
use crate::diagnostics::{Diagnostic, format_truncated_list};
use crate::engine::Engine;
use crate::logic::Predicate;
use crate::store::Relation;
use crate::task::{Direction, ModeDeclaration, SlotDeclaration, Task};

/// The names with which Aleph tasks declare a threshold, as in `gteq(+weight, #float)`.
const THRESHOLD_NAMES: [&str; 14] = [
    "gteq", "lteq", "geq", "leq", "gte", "lte", "gt", "lt", "ge", "le", ">=", "=<", ">", "<",
];

/// The mode declarations that apply to one target, each list sorted.
#[derive(Default)]
pub struct TargetDeclarations {
    pub head: Vec<ModeDeclaration>,
    pub background: Vec<ModeDeclaration>,
    /// Body modes of the target itself.
    pub recursive: Vec<ModeDeclaration>,
    /// Thresholds, comparisons and `=`, which the search generates without calling a predicate.
    pub comparisons: Vec<ModeDeclaration>,
}

impl TargetDeclarations {
    pub fn collect(
        task: &Task,
        engine: &Engine,
        target: &Predicate,
        ignored: &IgnoredPredicates,
    ) -> TargetDeclarations {
        let head_modes = task.declarations.head_modes.iter();
        let mut declarations = TargetDeclarations {
            head: head_modes
                .filter(|mode| mode.predicate == *target)
                .sorted()
                .cloned()
                .collect(),
            ..TargetDeclarations::default()
        };
        for mode in collect_body_modes(task, engine, target) {
            if ignored.contains(&mode.predicate) {
                continue;
            }
            if is_comparison(&mode) {
                declarations.comparisons.push(mode);
            } else if mode.predicate == *target {
                declarations.recursive.push(mode);
            } else {
                declarations.background.push(mode);
            }
        }
        declarations
    }

    /// Removes the body modes that require a constant if `constraints` allow none, and warns about
    /// them. A variable in its place would allow rules that the declarations exclude.
    pub fn remove_constant_modes(&mut self, constraints: &RuleConstraints) -> Option<Diagnostic> {
        if constraints.allows_constants() {
            return None;
        }
        let mut predicates = Vec::new();
        for modes in [&mut self.background, &mut self.recursive] {
            let removed = modes.extract_if(.., |mode| mode.slots.iter().any(requires_constant));
            predicates.extend(removed.map(|mode| mode.predicate).dedup());
        }
        if predicates.is_empty() {
            return None;
        }
        Some(Diagnostic::warning(format!(
            "`constants` is off, so the modes of {} that require a constant are not used",
            format_truncated_list(predicates)
        )))
    }
}

/// Whether the argument is declared as `#type` or as a fixed constant.
pub fn requires_constant(slot: &SlotDeclaration) -> bool {
    matches!(slot.direction, Direction::Constant | Direction::Fixed(_))
}

/// A declaration that restricts no argument of `predicate`.
pub fn create_unrestricted_mode(predicate: &Predicate) -> ModeDeclaration {
    ModeDeclaration {
        predicate: predicate.clone(),
        slots: vec![SlotDeclaration::default(); predicate.arity],
        recall: None,
    }
}

fn is_comparison(mode: &ModeDeclaration) -> bool {
    let [left, right] = &mode.slots[..] else {
        return false;
    };
    let name = mode.predicate.name.as_str();
    let is_builtin = !name.starts_with(char::is_alphabetic);
    let is_threshold =
        THRESHOLD_NAMES.contains(&name) && (is_builtin || right.direction == Direction::Constant);
    left.direction == Direction::In && (name == "=" || is_threshold)
}

/// The declared body modes or, if there are none, one mode for each background predicate.
fn collect_body_modes(task: &Task, engine: &Engine, target: &Predicate) -> Vec<ModeDeclaration> {
    let declarations = &task.declarations;
    let determined: Vec<&Predicate> = declarations
        .determinations
        .iter()
        .filter(|determination| determination.target == *target)
        .map(|determination| &determination.body_predicate)
        .collect();
    let mut modes = declarations.body_modes.clone();
    if modes.is_empty() {
        modes.extend(engine.list_user_predicates().map(create_unrestricted_mode));
    }
    if determined.is_empty() {
        // Aleph's `mode/2` declares both a head and a body mode, but only a determination enables
        // recursion.
        modes.retain(|mode| mode.predicate != *target || !declarations.head_modes.contains(mode));
    } else {
        modes.retain(|mode| determined.contains(&&mode.predicate));
    }
    modes.into_iter().sorted().dedup().collect()
}

/// The predicates of `modes` that can be evaluated and may succeed, each with its relation, or with
/// `None` if it is evaluated top-down.
pub fn compute_relations(
    task: &Task,
    engine: &Engine,
    modes: &[ModeDeclaration],
    warnings: &mut Vec<Diagnostic>,
) -> IndexMap<Predicate, Option<Arc<Relation>>> {
    let targets = task.targets();
    let target_dependents = engine.find_dependents(&targets);
    let mut relations = IndexMap::new();
    let mut excluded_by_reason = IndexMap::<String, Vec<&Predicate>>::new();
    for predicate in modes.iter().map(|mode| &mode.predicate).dedup() {
        if targets.contains(predicate) {
            continue;
        }
        let reason = if target_dependents.contains(&predicate) {
            "a rule may not call its target through the background".to_string()
        } else if !engine.is_defined(predicate) {
            "declared, but without facts or rules".to_string()
        } else {
            match engine.compute_relation(predicate) {
                Ok(relation) => {
                    relations.insert(predicate.clone(), relation);
                    continue;
                }
                // This includes `Cancelled`: the search then stops at its first check, and `learn`
                // still returns a theory with its `StopReason`.
                Err(error) => error.into_first_diagnostic().text,
            }
        };
        let excluded = excluded_by_reason.entry(reason).or_default();
        excluded.push(predicate);
    }
    for (reason, predicates) in excluded_by_reason {
        warnings.push(warn_about_excluded(predicates, &reason));
    }
    warnings.extend(engine.warn_undefined_predicates(&relations.keys().cloned().collect_vec()));
    relations.retain(|_, relation| relation.as_ref().is_none_or(|facts| !facts.is_empty()));
    relations
}

pub fn warn_about_excluded<'p>(
    predicates: impl IntoIterator<Item = &'p Predicate>,
    reason: &str,
) -> Diagnostic {
    let predicates = format_truncated_list(predicates);
    Diagnostic::warning(format!("excluded from the search: {predicates} ({reason})"))
}
