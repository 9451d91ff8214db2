//! The fast path for facts and examples whose arguments are all constants.
//!
//! It accepts only a predicate that already has a fact or an example. The first clause of each
//! predicate goes through the full parser, which validates and classifies it.

use std::sync::Arc;

use super::context::Section;
use crate::logic::Predicate;
use crate::store::Value;
use crate::syntax::{ClauseReader, FlatArgument, FlatFact};
use crate::task::{Example, Task};

const BATCH_SIZE: usize = 1024;

#[derive(Clone, Copy)]
enum FactDestination {
    /// An index into the background's `facts`.
    Relation(usize),
    Examples {
        /// The index of an earlier example of the same predicate.
        template_index: usize,
        positive: bool,
    },
}

/// Consecutive clauses with the same predicate and label.
struct ClauseRun<'s> {
    fact: FlatFact<'s>,
    destination: FactDestination,
    clause_count: usize,
}

/// Reads up to `BATCH_SIZE` clauses. Returns whether the batch was full, so that more may follow.
pub fn read_batch(reader: &mut ClauseReader, task: &mut Task, section: Section) -> bool {
    let mut arguments = Vec::new();
    let mut runs = Vec::new();
    let is_full = (0..BATCH_SIZE).all(|_| {
        reader
            .read_flat_fact(&mut arguments, |fact| {
                extend_runs(&mut runs, fact, task, section)
            })
            .is_some()
    });

    let mut interner = task.background.values.lock_interner();
    let values: Vec<Value> = arguments
        .into_iter()
        .map(|argument| match argument {
            FlatArgument::Atom(name) => interner.intern_atom(name),
            FlatArgument::Number(number) => interner.intern_number(number),
        })
        .collect();
    let mut remaining = &values[..];
    for run in runs {
        let run_values = remaining
            .split_off(..run.clause_count * run.fact.arity)
            .expect("each clause has added `arity` arguments");
        match run.destination {
            FactDestination::Relation(index) => {
                let relation = Arc::make_mut(&mut task.background.facts[index]);
                relation.extend(run_values, run.clause_count);
            }
            FactDestination::Examples {
                template_index,
                positive,
            } => {
                let predicate = task.examples[template_index].predicate.clone();
                let examples = run_values.chunks(run.fact.arity).map(|args| Example {
                    predicate: predicate.clone(),
                    args: args.into(),
                    positive,
                });
                task.examples.extend(examples);
            }
        }
    }
    is_full
}

/// Counts `fact` in the last run or in a new one. Returns false if it needs the full parser.
#[inline]
fn extend_runs<'s>(
    runs: &mut Vec<ClauseRun<'s>>,
    fact: FlatFact<'s>,
    task: &Task,
    section: Section,
) -> bool {
    if let Some(run) = runs.last_mut()
        && run.fact == fact
    {
        run.clause_count += 1;
        return true;
    }
    let Some(destination) = find_destination(fact, task, section) else {
        return false;
    };
    runs.push(ClauseRun {
        fact,
        destination,
        clause_count: 1,
    });
    true
}

fn find_destination(fact: FlatFact, task: &Task, section: Section) -> Option<FactDestination> {
    let positive = match (section, fact.label) {
        (Section::Examples { positive }, None) => positive,
        (Section::Mixed, Some(label @ ("pos" | "neg"))) => label == "pos",
        (_, None) => {
            let predicate = Predicate::new(fact.name, fact.arity);
            let (index, _, relation) = task.background.facts.get_full(&predicate)?;
            return (!relation.is_empty()).then_some(FactDestination::Relation(index));
        }
        _ => return None,
    };
    let last_predicate = &task.examples.last()?.predicate;
    if last_predicate.name != fact.name || last_predicate.arity != fact.arity {
        return None;
    }
    Some(FactDestination::Examples {
        template_index: task.examples.len() - 1,
        positive,
    })
}
