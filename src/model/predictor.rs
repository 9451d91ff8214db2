//! One interface to a theory that is applied to facts, to table rows or to the actions of a trace.

use itertools::Itertools;

use super::facts::{
    ActionExplanation, AtomExplanation, AtomPrediction, Model, evaluate_episodes, explain_choice,
    warn_skipped,
};
use super::metrics::Evaluation;
use super::rows::{Classifier, Prediction, RowExplanation};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::experience::History;
use crate::logic::{Term, Theory};
use crate::syntax::read_term;
use crate::task::Task;

/// An example and the prediction for it.
#[derive(Clone, Copy)]
pub enum ExamplePrediction<'a> {
    Atom(&'a Term, AtomPrediction),
    /// A row of the target table, identified by its key.
    Row(&'a str, Prediction),
}

pub enum Explanation {
    Atom(AtomExplanation),
    Action(ActionExplanation),
    Row(RowExplanation),
}

/// A theory combined with the task that it is applied to.
pub trait Predictor {
    /// The warnings from combining the theory with the task.
    fn warnings(&self) -> &[Diagnostic];

    /// Fails if the theory applies to none of the task's examples. Returns warnings about the
    /// examples that it skips and the predicates that it cannot evaluate.
    fn validate_examples(&self) -> Result<Vec<Diagnostic>>;

    /// Calls `visit` with the prediction for each example of the task, in input order.
    fn predict(&self, visit: &mut dyn FnMut(ExamplePrediction)) -> Result<()>;

    /// Compares the predictions with the labels of `labelled`. That is the predictor's own task or,
    /// in cross-validation, a copy of it in which only the test fold has labels.
    fn evaluate(&mut self, labelled: &Task) -> Result<Evaluation>;

    /// Explains the prediction for `example`, which is the text of an atom or the key of a row.
    fn explain(&self, example: &str, warnings: &mut Vec<Diagnostic>) -> Result<Explanation>;
}

/// Selects the implementation: rows for a theory learned from tables, actions for a task that has
/// episodes and no examples, and otherwise facts.
pub fn create_predictor<'t>(
    theory: &'t Theory,
    task: &'t Task,
    watch: &Watch,
) -> Result<Box<dyn Predictor + 't>> {
    if theory.classification.is_some() {
        return Ok(Box::new(Classifier::new(theory, task, watch)?));
    }
    let model = Model::new(theory.clone(), task, watch)?;
    if task.examples.is_empty() && !task.episodes.is_empty() {
        Ok(Box::new(ActionPredictor { model, task }))
    } else {
        Ok(Box::new(FactPredictor { model, task }))
    }
}

/// Evaluates `theory` on the labels of `task`: a target column, examples, or an agent's rewards.
/// Fails if `task` has no examples of the theory's targets.
pub fn evaluate(theory: &Theory, task: &Task, watch: &Watch) -> Result<Evaluation> {
    let mut predictor = create_predictor(theory, task, watch)?;
    let warnings = [predictor.warnings(), &predictor.validate_examples()?].concat();
    Ok(Evaluation {
        warnings,
        ..predictor.evaluate(task)?
    })
}

impl Predictor for Classifier<'_> {
    fn warnings(&self) -> &[Diagnostic] {
        &[]
    }

    /// The reader has already compared the tables with the schema that the theory records.
    fn validate_examples(&self) -> Result<Vec<Diagnostic>> {
        Ok(Vec::new())
    }

    fn predict(&self, visit: &mut dyn FnMut(ExamplePrediction)) -> Result<()> {
        Classifier::predict(self, |key, prediction| {
            visit(ExamplePrediction::Row(key, prediction));
        })
    }

    fn evaluate(&mut self, labelled: &Task) -> Result<Evaluation> {
        let labels = labelled
            .tables
            .as_ref()
            .map(|tables| &tables.database[tables.get_target_column()])
            .filter(|labels| !labels.values.is_empty());
        let Some(labels) = labels else {
            let target = &self.classification.target;
            let error = Diagnostic::error(format!("no row has a label in {target}"));
            let hint = "use `ilp predict` for unlabelled rows";
            return Err(error.with_hint(hint).into());
        };
        Classifier::evaluate(self, labels)
    }

    fn explain(&self, example: &str, _: &mut Vec<Diagnostic>) -> Result<Explanation> {
        self.explain_row(example).map(Explanation::Row)
    }
}

/// Predicts the `pos` and `neg` examples of a task.
struct FactPredictor<'t> {
    model: Model,
    task: &'t Task,
}

impl Predictor for FactPredictor<'_> {
    fn warnings(&self) -> &[Diagnostic] {
        &self.model.warnings
    }

    fn validate_examples(&self) -> Result<Vec<Diagnostic>> {
        self.model.validate_examples(&self.task.examples)
    }

    fn predict(&self, visit: &mut dyn FnMut(ExamplePrediction)) -> Result<()> {
        for (atom, prediction) in self.model.predict(self.task)? {
            visit(ExamplePrediction::Atom(&atom, prediction));
        }
        Ok(())
    }

    fn evaluate(&mut self, labelled: &Task) -> Result<Evaluation> {
        let targets = self.model.theory.targets.iter();
        let examples = targets.flat_map(|target| labelled.collect_examples(target));
        self.model.compute_evaluation(&examples.collect_vec())
    }

    fn explain(&self, example: &str, warnings: &mut Vec<Diagnostic>) -> Result<Explanation> {
        explain_atom(&self.model, &read_term("--example", example)?, warnings)
    }
}

/// Predicts, for each step of a trace, whether its action leads to a reward.
struct ActionPredictor<'t> {
    model: Model,
    task: &'t Task,
}

impl Predictor for ActionPredictor<'_> {
    fn warnings(&self) -> &[Diagnostic] {
        &self.model.warnings
    }

    fn validate_examples(&self) -> Result<Vec<Diagnostic>> {
        let steps = self.task.episodes.iter().flatten();
        let skipped = steps
            .filter(|step| step.reward > 0.0 || step.is_demonstration)
            .filter_map(|step| step.action.predicate())
            .unique()
            .filter(|predicate| !self.model.theory.targets.contains(predicate));
        Ok(skipped.map(warn_skipped).collect())
    }

    /// An action's score depends on its state, so a trace is ranked and has no list of predictions.
    fn predict(&self, _: &mut dyn FnMut(ExamplePrediction)) -> Result<()> {
        let error =
            Diagnostic::error("`predict` needs labelled examples, and the input is a trace");
        let hint = "`ilp act` ranks the actions of each line of a trace";
        Err(error.with_hint(hint).into())
    }

    fn evaluate(&mut self, labelled: &Task) -> Result<Evaluation> {
        evaluate_episodes(&mut self.model, labelled)
    }

    /// An action is explained in the state in which it was first rewarded, or else first taken, or
    /// else first admissible.
    fn explain(&self, example: &str, warnings: &mut Vec<Diagnostic>) -> Result<Explanation> {
        let action = read_term("--example", example)?;
        let episodes = self.task.episodes.iter();
        let prefixes =
            episodes.flat_map(|episode| (1..=episode.len()).map(|length| &episode[..length]));
        let occurrences = prefixes.filter_map(|prefix| {
            let (step, earlier_steps) = prefix.split_last()?;
            let rank = match step.action == action {
                true => usize::from(step.reward <= 0.0),
                false => step.admissible.contains(&action).then_some(2)?,
            };
            Some((rank, step, earlier_steps))
        });
        let Some((rank, step, earlier_steps)) = occurrences.min_by_key(|occurrence| occurrence.0)
        else {
            return explain_atom(&self.model, &action, warnings);
        };
        warnings.push(Diagnostic::note(format!(
            "the facts are those of the state in which this action was first {}",
            ["rewarded", "taken", "admissible"][rank]
        )));
        let policy = &self.model.theory;
        let mut history =
            History::from_clauses(self.task.background.rules.iter().chain(&policy.clauses));
        for earlier_step in earlier_steps {
            history.replay_step(earlier_step);
        }
        let facts = history.observe_state(&step.facts, &step.admissible);
        let watch = self.model.engine().watch();
        explain_choice(
            policy,
            self.task,
            &facts,
            &step.admissible,
            Some(&action),
            watch,
        )
        .map(Explanation::Action)
    }
}

fn explain_atom(model: &Model, atom: &Term, warnings: &mut Vec<Diagnostic>) -> Result<Explanation> {
    let explanation = model.explain(atom, &[])?;
    warnings.extend(
        model
            .engine()
            .warn_undefined_predicates(&model.theory.targets),
    );
    Ok(Explanation::Atom(explanation))
}
