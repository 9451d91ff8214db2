//! The targets of a task, and the background in which their rules are searched.

use itertools::Itertools;

use crate::bias::Bias;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::engine::Engine;
use crate::logic::{Predicate, Program};
use crate::task::Task;

/// Maximum number of facts derived per call of a background predicate during search, unless `max_facts` is set.
const MAX_FACTS_PER_CALL: usize = 50_000;

pub struct Background {
    pub targets: Vec<Predicate>,
    /// Runs the task's background, without its clauses for the targets.
    pub engine: Engine,
    pub warnings: Vec<Diagnostic>,
}

impl Background {
    pub fn new(task: &Task, watch: &Watch) -> Result<Background> {
        let targets = list_targets(task)?;
        let program = task.background.without_predicates(&targets);
        let mut warnings = Vec::new();
        for target in task.background.select_nonempty_predicates(&targets) {
            let text = format!(
                "{target} is being learned, so the background's clauses for it are not used"
            );
            warnings.push(Diagnostic::warning(text));
        }
        warnings.extend(warn_missing_positives(task, &targets));
        warnings.extend(warn_unused_heads(task, &targets, &program));

        let mut engine = Engine::new(&program, &task.settings, watch);
        if task.settings.max_facts.is_none() {
            engine = engine.with_max_facts_per_call(MAX_FACTS_PER_CALL);
        }
        Ok(Background {
            targets,
            engine,
            warnings,
        })
    }
}

/// The predicates that have examples. It is an error if there are none.
pub fn list_targets(task: &Task) -> Result<Vec<Predicate>> {
    let targets = task.targets();
    if !targets.is_empty() {
        return Ok(targets);
    }
    let error = if task.episodes.is_empty() {
        Diagnostic::error("there are no examples to learn from").with_hint(
            "write examples as `pos(flies(tweety)).` and `neg(flies(pingu)).`, \
             or name a predicate that has facts with --target",
        )
    } else {
        Diagnostic::error("this needs labelled examples, and the input is a trace")
            .with_hint("`learn` and `eval` take traces")
    };
    Err(error.into())
}

/// The language bias of each target.
pub fn infer_biases(task: &Task, watch: &Watch) -> Result<Vec<Bias>> {
    let Background {
        targets, engine, ..
    } = Background::new(task, watch)?;
    let biases = targets
        .iter()
        .map(|target| Bias::infer(task, &engine, &task.collect_examples(target)))
        .try_collect()?;
    watch.check_cancelled()?;
    Ok(biases)
}

/// A target with only negatives is probably a misspelling of one with positives.
fn warn_missing_positives(task: &Task, targets: &[Predicate]) -> Vec<Diagnostic> {
    let positives = task.examples.iter().filter(|example| example.positive);
    let with_positives = positives
        .map(|example| &example.predicate)
        .dedup()
        .unique()
        .collect_vec();
    targets
        .iter()
        .filter(|target| !with_positives.contains(target))
        .map(|target| {
            let warning = Diagnostic::warning(format!("{target} has only negative examples"));
            target.add_suggestion(warning, with_positives.iter().copied())
        })
        .collect()
}

fn warn_unused_heads(task: &Task, targets: &[Predicate], program: &Program) -> Vec<Diagnostic> {
    if task.settings.target.is_some() {
        return Vec::new();
    }
    let heads = task
        .declarations
        .head_modes
        .iter()
        .map(|mode| &mode.predicate)
        .unique();
    heads
        .filter(|head| !targets.contains(head) && !program.has_definition(head))
        .map(|head| {
            Diagnostic::warning(format!("{head} is declared as a head, but has no examples"))
        })
        .collect()
}
