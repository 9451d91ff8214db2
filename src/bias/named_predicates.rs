//! Resolves the settings whose values name predicates: `ignore` and `quantities`.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::diagnostics::{Diagnostic, Result, format_truncated_list};
use crate::engine::Engine;
use crate::logic::{Predicate, Term};
use crate::task::Task;

/// The predicates that no learned rule may call because of `--ignore`.
#[derive(Default)]
pub struct IgnoredPredicates {
    /// `NAME` or `NAME/ARITY`.
    names: Vec<String>,
    /// The background predicates that call a named one, directly or indirectly.
    dependents: BTreeSet<Predicate>,
}

impl IgnoredPredicates {
    /// `engine` evaluates the background of `task`. A name may be of a predicate that the task does not have,
    /// since an agent's states arrive later.
    pub fn new(task: &Task, engine: &Engine) -> IgnoredPredicates {
        let lists = task.settings.ignore.iter();
        let names = lists.flat_map(|list| split_list(list).chain([list.trim()]));
        let mut ignored = IgnoredPredicates {
            names: names.map(String::from).collect(),
            dependents: BTreeSet::new(),
        };
        if !ignored.names.is_empty() {
            let named: BTreeSet<_> = engine
                .list_user_predicates()
                .filter(|predicate| ignored.contains(predicate))
                .cloned()
                .collect();
            let dependents = engine.find_dependents(&named).into_iter();
            ignored.dependents = dependents
                .filter(|predicate| !named.contains(predicate))
                .cloned()
                .collect();
        }
        ignored
    }

    /// The same, but fails if a name matches no predicate of the background, the declarations, the examples or
    /// the episodes.
    pub fn resolve(task: &Task, engine: &Engine) -> Result<IgnoredPredicates> {
        resolve_setting("--ignore", &task.settings.ignore, task, engine)?;
        Ok(IgnoredPredicates::new(task, engine))
    }

    pub fn contains(&self, predicate: &Predicate) -> bool {
        self.dependents.contains(predicate)
            || self.names.iter().any(|name| is_match(name, predicate))
    }

    /// A warning that lists the predicates that are ignored although `--ignore` does not name them.
    pub fn warn_about_dependents(&self) -> Option<Diagnostic> {
        if self.dependents.is_empty() {
            return None;
        }
        Some(Diagnostic::warning(format!(
            "--ignore also excludes the predicates that depend on an ignored one: {}",
            format_truncated_list(&self.dependents)
        )))
    }
}

/// The predicates whose numeric arguments `--quantities` declares continuous.
pub fn resolve_continuous_predicates(task: &Task, engine: &Engine) -> Result<BTreeSet<Predicate>> {
    let values = task.settings.quantities.as_slice();
    resolve_setting("--quantities", values, task, engine)
}

fn resolve_setting(
    flag: &str,
    values: &[String],
    task: &Task,
    engine: &Engine,
) -> Result<BTreeSet<Predicate>> {
    let mut resolved = BTreeSet::new();
    if values.is_empty() {
        return Ok(resolved);
    }
    let known = collect_known_predicates(task, engine);
    for value in values {
        resolved.extend(resolve_list(flag, value, &known)?);
    }
    Ok(resolved)
}

fn collect_known_predicates(task: &Task, engine: &Engine) -> BTreeSet<Predicate> {
    let mut known: FxHashSet<Predicate> = engine.list_user_predicates().cloned().collect();
    known.extend(task.targets());
    for mode in &task.declarations.body_modes {
        known.insert(mode.predicate.clone());
    }
    for step in task.episodes.iter().flatten() {
        let actions = step.admissible.iter().chain([&step.action]);
        known.extend(step.facts.iter().chain(actions).filter_map(Term::predicate));
    }
    known.into_iter().collect()
}

/// Resolves `a,b/2`, or the Prolog list `[a, b/2]` of a directive. A name may contain any
/// character, so `list` is looked up whole before it is split.
fn resolve_list(flag: &str, list: &str, known: &BTreeSet<Predicate>) -> Result<Vec<Predicate>> {
    let mut resolved = find_matches(list.trim(), known);
    if !resolved.is_empty() {
        return Ok(resolved);
    }
    for name in split_list(list) {
        let matches = find_matches(name, known);
        if matches.is_empty() {
            return Err(report_unknown_predicate(flag, name, known).into());
        }
        resolved.extend(matches);
    }
    Ok(resolved)
}

fn split_list(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', '[', ']'])
        .filter(|name| !name.is_empty())
}

fn find_matches(text: &str, known: &BTreeSet<Predicate>) -> Vec<Predicate> {
    known
        .iter()
        .filter(|predicate| is_match(text, predicate))
        .cloned()
        .collect()
}

/// Whether `text` is the predicate's `NAME` or `NAME/ARITY`, with or without Prolog quotes.
fn is_match(text: &str, predicate: &Predicate) -> bool {
    predicate.name == text.trim_matches('\'')
        || parse_indicator(text)
            .is_some_and(|indicator| indicator == *predicate || predicate.to_string() == text)
}

fn parse_indicator(text: &str) -> Option<Predicate> {
    let (name, arity) = text.rsplit_once('/')?;
    Some(Predicate::new(name.trim_matches('\''), arity.parse().ok()?))
}

fn report_unknown_predicate(flag: &str, name: &str, known: &BTreeSet<Predicate>) -> Diagnostic {
    let error = Diagnostic::error(format!("{flag}: there is no predicate `{name}`")).with_hint(
        format!("the predicates are {}", format_truncated_list(known)),
    );
    match parse_indicator(name) {
        Some(predicate) => predicate.add_suggestion(error, known),
        None => error.with_suggestion(name, known.iter().map(|predicate| &predicate.name)),
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn resolve(list: &str) -> Result<String> {
        let known = BTreeSet::from([
            Predicate::new("late", 1),
            Predicate::new("late", 2),
            Predicate::new("paid, twice", 1),
            Predicate::new("refunded", 1),
        ]);
        Ok(resolve_list("--ignore", list, &known)?.iter().join(" "))
    }

    #[test]
    fn resolves_names_indicators_and_lists() {
        assert_eq!(resolve("late").unwrap(), "late/1 late/2");
        assert_eq!(resolve("late/2,refunded").unwrap(), "late/2 refunded/1");
        assert_eq!(resolve("[refunded, late/1]").unwrap(), "refunded/1 late/1");
        assert!(resolve("paid, twice").unwrap().contains("paid, twice"));
    }

    #[test]
    fn unknown_name_is_an_error_with_a_suggestion() {
        for (list, expected) in [
            ("late,refnded", "`refunded`"),
            ("refunded/2", "`refunded/1`"),
        ] {
            let hint = resolve(list).unwrap_err().into_first_diagnostic().hint;
            assert_eq!(hint, Some(format!("did you mean {expected}?")));
        }
    }
}
