//! The commands that apply a theory: `predict`, `eval`, `explain`, `report` and `export`.

use std::path::Path;

use super::context::{CommandContext, CommandInput, CommandResult};
use super::files::{OutputFile, OutputKind, OutputRequest};
use crate::diagnostics::Result;
use crate::logic::Theory;
use crate::model::{Evaluation, ExamplePrediction, Predictor, create_predictor};
use crate::output::{self, Format};
use crate::settings::CommandKind;
use crate::task::Task;

/// A predictor for the examples of `task`, whose warnings have been reported.
fn create_validated_predictor<'t>(
    theory: &'t Theory,
    task: &'t Task,
    context: CommandContext,
) -> Result<Box<dyn Predictor + 't>> {
    let predictor = create_predictor(theory, task, context.watch)?;
    context.report_all(predictor.warnings());
    context.report_all(&predictor.validate_examples()?);
    Ok(predictor)
}

/// Streams the predictions to `visit`, since the rows of a database may not fit in memory.
pub fn predict(
    theory: &Theory,
    input: CommandInput,
    context: CommandContext,
    visit: &mut dyn FnMut(ExamplePrediction),
) -> CommandResult<()> {
    let task = context.read_task(CommandKind::Predict, input, Some(theory))?;
    create_validated_predictor(theory, &task, context)?.predict(visit)?;
    Ok(())
}

/// For each row, the probability of each class of the theory.
#[cfg(feature = "python")]
pub fn predict_probabilities(
    theory: &Theory,
    input: CommandInput,
    context: CommandContext,
) -> CommandResult<Vec<Vec<f64>>> {
    let task = context.read_task(CommandKind::Predict, input, Some(theory))?;
    let classifier = crate::model::Classifier::new(theory, &task, context.watch)?;
    Ok(classifier.predict_probabilities()?)
}

pub fn evaluate(
    theory: &Theory,
    input: CommandInput,
    context: CommandContext,
) -> CommandResult<Evaluation> {
    let task = context.read_task(CommandKind::Evaluate, input, Some(theory))?;
    let evaluation = create_validated_predictor(theory, &task, context)?.evaluate(&task)?;
    Ok(evaluation)
}

/// `example` is the text of an atom, or the key of a row.
pub fn explain(
    theory: &Theory,
    input: CommandInput,
    example: &str,
    context: CommandContext,
) -> CommandResult<String> {
    let task = context.read_task(CommandKind::Explain, input, Some(theory))?;
    let (text, warnings) = output::explain(theory, &task, example, context.watch)?;
    context.report_all(&warnings);
    Ok(text)
}

pub fn export(
    theory: &Theory,
    input: CommandInput,
    format: Format,
    context: CommandContext,
) -> CommandResult<String> {
    let task = context.read_task(CommandKind::Export, input, Some(theory))?;
    let (text, warnings) = output::export(theory, &task, format, context.watch)?;
    context.report_all(&warnings);
    Ok(text)
}

/// Where [`build_report`] writes its page.
pub struct ReportDestination<'p> {
    pub output: OutputRequest<'p>,
    /// The file of the theory, which must not be overwritten.
    pub theory_path: &'p Path,
}

/// Returns the HTML report, and writes it to `destination` if that is given.
pub fn build_report(
    theory: &Theory,
    mut input: CommandInput,
    destination: Option<ReportDestination>,
    context: CommandContext,
) -> CommandResult<String> {
    input.prefer_memory();
    let input_paths = input.paths().to_vec();
    let task = context.read_task(CommandKind::Report, input, Some(theory))?;
    let mut output_file = None;
    if let Some(destination) = destination {
        let mut protected_paths = task.files.clone();
        protected_paths.extend(destination.theory_path.canonicalize());
        output_file = Some(OutputFile::new(
            destination.output,
            OutputKind::Report,
            &protected_paths,
        )?);
    }
    let evaluation = create_validated_predictor(theory, &task, context)?.evaluate(&task)?;
    let page = output::report(theory, &task, &evaluation, &input_paths, context.watch)?;
    if let Some(file) = output_file {
        file.write_atomically(&page)?;
    }
    Ok(page)
}
