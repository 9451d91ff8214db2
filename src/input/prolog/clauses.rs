//! Classifies a clause as an example, a declaration, an episode step, a fact or a rule.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::aleph;
use super::context::{LoadContext, Section};
use crate::diagnostics::{Diagnostic, Severity, SourceSpan};
use crate::logic::{Clause, Literal, Predicate, Term};
use crate::store::{MAX_ARITY, Name};
use crate::syntax::ClauseReader;
use crate::task::{EpisodeStep, Example, Task};

/// A `step(Action, Reward, Facts)` fact. Its role depends on whether the input has examples.
pub struct StepFact {
    step: EpisodeStep,
    fact: Term,
}

/// Adds `term`, the last clause that `reader` returned, to `context` or to `step_facts`.
pub fn add_clause(
    context: &mut LoadContext,
    step_facts: &mut Vec<StepFact>,
    term: &Term,
    section: Section,
    reader: &ClauseReader,
) -> Result<(), Diagnostic> {
    check_predicate_names(term, reader)?;
    if let Section::Examples { positive } = section {
        return add_example(&mut context.task, term, positive, reader);
    }
    if section == Section::Mixed {
        if let Some((label @ ("pos" | "neg"), args)) = term.as_callable() {
            match args {
                [atom @ Term::Compound(..)] => {
                    return add_example(&mut context.task, atom, label == "pos", reader);
                }
                [Term::Compound(..), _, ..] | [Term::List(..)] => {
                    return Err(Diagnostic::error(format!("`{label}` takes one atom"))
                        .with_span(reader.last_span())
                        .with_hint(format!("write each example as `{label}(flies(tweety)).`")));
                }
                _ => {}
            }
        }
        if let Some(step) = parse_step(term) {
            let fact = term.clone();
            step_facts.push(StepFact { step, fact });
            return Ok(());
        }
    }
    if is_unsupported(term) {
        context.unsupported_spans.push(reader.last_span());
        return Ok(());
    }
    if aleph::is_declaration(term) {
        return aleph::add_declaration(context, term, reader.last_span());
    }
    let background = &mut context.task.background;
    if let Some((name, args)) = term.as_callable()
        && name != "::"
        && is_user_atom(term)
        && let Some(tuple) = Term::to_tuple(args, &background.values)
    {
        background
            .relation_mut(Predicate::new(name, tuple.len()))
            .insert(&tuple);
    } else {
        background
            .rules
            .push(Clause::from_term(term, reader.last_span())?);
    }
    Ok(())
}

/// Rejects a name such as `surface-state` in a head, an example or a goal. Prolog reads it as a call of
/// `(-)/2`, which no rule would use.
fn check_predicate_names(term: &Term, reader: &ClauseReader) -> Result<(), Diagnostic> {
    match term.as_callable() {
        Some((":-" | "," | ";" | "\\+" | "not" | "pos" | "neg", goals)) => goals
            .iter()
            .try_for_each(|goal| check_predicate_names(goal, reader)),
        Some(("-" | "+" | "/" | "*", [_, _])) => {
            let span = reader.last_span();
            // With spaces around it, or in prefix notation, the operator is intended.
            let Some(name) =
                join_operands(term).filter(|name| span.text().contains(&format!("{name}(")))
            else {
                return Ok(());
            };
            let atom = name.replace(['-', '+', '/', '*'], "_");
            Err(Diagnostic::error(format!(
                "`{name}` is read as an expression, and not as one predicate name"
            ))
            .with_span(span.narrow_to(&name))
            .with_hint(format!("write {atom} or '{name}'")))
        }
        _ => Ok(()),
    }
}

/// The text of an expression over names and integers, without spaces and without any arguments.
fn join_operands(term: &Term) -> Option<String> {
    match (term, term.as_callable()) {
        (Term::Number(number), _) => Some(number.to_string()),
        (Term::Var(name), _) => Some(name.to_string()),
        (_, Some((operator @ ("-" | "+" | "/" | "*"), [left, right]))) => Some(format!(
            "{}{operator}{}",
            join_operands(left)?,
            join_operands(right)?
        )),
        (_, callable) => callable.map(|(name, _)| name.to_string()),
    }
}

/// Whether `term` calls a predicate that a relation can store, as opposed to a rule or a built-in.
fn is_user_atom(term: &Term) -> bool {
    term.as_callable().is_some_and(|(name, args)| {
        name != ":-"
            && args.len() <= MAX_ARITY
            && matches!(Literal::from_term(term), Literal::Call(_))
    })
}

fn add_example(
    task: &mut Task,
    atom: &Term,
    positive: bool,
    reader: &ClauseReader,
) -> Result<(), Diagnostic> {
    let Some(predicate) = atom.predicate().filter(|_| is_user_atom(atom)) else {
        let error = Diagnostic::error("an example is one atom, such as `flies(tweety)`");
        return Err(error.with_span(reader.last_span()));
    };
    let Some(args) = Term::to_tuple(atom.args(), &task.background.values) else {
        let name = atom.variables().next().map_or("_", Name::as_str);
        return Err(report_variable(
            name,
            "an example must be ground",
            &reader.last_span(),
        ));
    };
    task.examples.push(Example {
        predicate,
        args,
        positive,
    });
    Ok(())
}

/// A grammar rule, a single-sided unification rule, or an integrity constraint or pruning
/// statement of Aleph.
fn is_unsupported(term: &Term) -> bool {
    match term.as_callable() {
        Some(("-->" | "=>", [_, _])) => true,
        Some((":-", [head, _])) => match head.as_callable() {
            Some(("false", [])) => true,
            Some(("prune", _)) => is_unsupported(head),
            _ => false,
        },
        Some(("prune", [clause])) => matches!(clause.as_callable(), Some((":-", [_, _]))),
        _ => false,
    }
}

fn parse_step(fact: &Term) -> Option<EpisodeStep> {
    let ("step", [action, Term::Number(reward), Term::List(facts, None)]) = fact.as_callable()?
    else {
        return None;
    };
    let are_atoms = facts.iter().chain([action]).all(|term| {
        term.predicate()
            .is_some_and(|predicate| predicate.arity <= MAX_ARITY)
    });
    if !are_atoms || fact.variables().next().is_some() {
        return None;
    }
    Some(EpisodeStep::new(
        facts.to_vec(),
        action.clone(),
        reward.to_f64(),
    ))
}

/// Adds the steps as background facts, so that a query finds them. They also form an episode
/// unless the task has examples.
pub fn add_step_facts(task: &mut Task, step_facts: Vec<StepFact>) {
    let mut episode = Vec::new();
    for StepFact { step, fact } in step_facts {
        if let Some(tuple) = Term::to_tuple(fact.args(), &task.background.values) {
            task.background
                .relation_mut(EpisodeStep::PREDICATE)
                .insert(&tuple);
        }
        episode.push(step);
    }
    if !episode.is_empty() && task.examples.is_empty() {
        task.episodes.push(episode);
    }
}

/// Reports each fact with a singleton variable as an argument. `coated(Gate3).` is valid Prolog,
/// but almost always a constant that was capitalized by mistake. It is only a warning where the
/// variable is plausibly intended, as in the base case of a recursion.
pub fn check_singleton_variables(context: &mut LoadContext) {
    let background = &context.task.background;
    let derived_predicates: FxHashSet<Predicate> = background
        .rules
        .iter()
        .filter(|rule| !rule.body.is_empty())
        .map(Clause::predicate)
        .collect();
    for fact in background.rules.iter().filter(|rule| rule.body.is_empty()) {
        let Some((name, span)) = find_singleton_argument(fact).zip(fact.span.as_ref()) else {
            continue;
        };
        let predicate = fact.predicate();
        let consequence = format!("{predicate} therefore holds for every value of that argument");
        let error = report_variable(name, &consequence, span);
        let has_ground_facts = background
            .facts
            .get(&predicate)
            .is_some_and(|facts| !facts.is_empty());
        let is_plausibly_intended = derived_predicates.contains(&predicate)
            || fact.variables().duplicates().next().is_some()
            || name.chars().count() == 1 && !has_ground_facts;
        if is_plausibly_intended {
            context.task.warnings.push(Diagnostic {
                severity: Severity::Warning,
                ..error
            });
        } else {
            context.errors.push(error);
        }
    }
}

fn find_singleton_argument(fact: &Clause) -> Option<&Name> {
    fact.head.args().iter().find_map(|argument| {
        let Term::Var(name) = argument else {
            return None;
        };
        let occurrence_count = fact.variables().filter(|other| *other == name).count();
        (!name.starts_with('_') && occurrence_count == 1).then_some(name)
    })
}

pub fn report_variable(name: &str, consequence: &str, span: &SourceSpan) -> Diagnostic {
    let hint = if name == "_" {
        "list the examples, or derive them with a rule such as `neg(flies(X)) :- penguin(X).`"
            .into()
    } else {
        let mut characters = name.chars();
        let initial = characters.next().into_iter().flat_map(char::to_lowercase);
        let atom: String = initial.chain(characters).collect();
        format!("for a constant write {atom} or '{name}'; to match any value, a fact may have `_`")
    };
    Diagnostic::error(format!("{name} is a variable, and {consequence}"))
        .with_span(span.narrow_to(name))
        .with_hint(hint)
}
