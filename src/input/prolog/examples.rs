//! Completes the examples of a loaded task: derives them from rules, and applies `--target`.

use itertools::Itertools;

use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::engine::Engine;
use crate::logic::{Clause, Predicate, Term};
use crate::syntax::read_term;
use crate::task::{Example, Task};

pub fn prepare_examples(task: &mut Task, watch: &Watch) -> Result<()> {
    derive_examples(task, true, watch)?;
    derive_examples(task, false, watch)?;
    select_target(task)
}

/// Evaluates rules such as `neg(flies(X)) :- penguin(X).` and removes them from the background.
fn derive_examples(task: &mut Task, positive: bool, watch: &Watch) -> Result<()> {
    let label = if positive { "pos" } else { "neg" };
    let rules = &mut task.background.rules;
    for rule in rules
        .extract_if(.., |rule| is_example_rule(rule, label))
        .collect_vec()
    {
        let atom = &rule.head.args()[0];
        let predicate = atom.predicate().expect("the example is a compound term");
        let engine = Engine::new(&task.background, &task.settings, watch);
        let solutions = engine
            .solve_query(atom.args(), &rule.body)
            .map_err(|error| error.with_default_span(rule.span.clone()))?;
        for args in solutions
            .rows()
            .sorted_by(|a, b| engine.values().compare_rows(a, b))
        {
            task.examples.push(Example {
                predicate: predicate.clone(),
                args: args.into(),
                positive,
            });
        }
    }
    Ok(())
}

fn is_example_rule(rule: &Clause, label: &str) -> bool {
    rule.predicate().name == label && matches!(rule.head.args(), [Term::Compound(..)])
}

/// Keeps only the examples of `--target`. If it has no positive examples, its facts become them.
fn select_target(task: &mut Task) -> Result<()> {
    let Some(name) = task.settings.target.clone() else {
        return Ok(());
    };
    if !task.episodes.is_empty() {
        return Ok(());
    }
    // A plain name need not be valid Prolog, so a syntax error only rules out `name/arity`.
    let indicator = read_term("--target", &name)
        .ok()
        .as_ref()
        .and_then(Predicate::from_indicator);
    let mut known = task.targets();
    known.extend(task.background.facts.keys().cloned());
    let matches = known
        .iter()
        .unique()
        .filter(|&predicate| predicate.name == name || indicator.as_ref() == Some(predicate))
        .collect_vec();
    match matches[..] {
        [target] => {
            task.examples.retain(|example| example.predicate == *target);
            task.convert_facts_to_examples(target);
            Ok(())
        }
        [] => {
            let error = Diagnostic::error(format!("there are no examples or facts of {name}"));
            Err(error
                .with_suggestion(&name, known.iter().map(Predicate::to_string))
                .into())
        }
        _ => {
            let candidates = matches.iter().join(" or ");
            Err(Diagnostic::error(format!("--target: {name} could be {candidates}")).into())
        }
    }
}
