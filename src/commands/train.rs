//! The commands that learn theories: `learn` and `cv`.

use super::context::{CommandContext, CommandInput, CommandResult};
use super::files::{OutputFile, OutputKind, OutputRequest};
use crate::diagnostics::{Diagnostic, Result};
use crate::learn::{CrossValidation, LearningResult};
use crate::logic::{Term, Theory};
use crate::settings::CommandKind;

/// Learns a theory, and writes it to `output` if that is given.
pub fn learn(
    input: CommandInput,
    output: Option<OutputRequest>,
    context: CommandContext,
) -> CommandResult<LearningResult> {
    let task = context.read_task(CommandKind::Learn, input, None)?;
    let output_file = output
        .map(|request| OutputFile::new(request, OutputKind::Theory, &task.files))
        .transpose()?;
    context.watch.expect_partial_result();
    let result = crate::learn::learn(&task, context.watch)?;
    context.report_all(&result.warnings);
    if let Some(file) = output_file {
        save_result(&result, &file)?;
    }
    Ok(result)
}

fn save_result(result: &LearningResult, file: &OutputFile) -> Result<()> {
    if let Some(reason) = result.stop
        && !has_learned_rule(&result.theory)
        && file.has_contents()
    {
        let text = format!(
            "{reason} before any rule was found, so {} is unchanged",
            file.path().display()
        );
        return Err(Diagnostic::error(text).into());
    }
    file.write_atomically(&result.to_string())
}

/// Whether any clause tests something, which an intercept does not.
fn has_learned_rule(theory: &Theory) -> bool {
    theory.clauses.iter().any(|clause| {
        let mut args = clause.head.args().iter();
        // The constant in the head of a rule for tables is its class.
        !clause.body.is_empty()
            || theory.classification.is_none() && args.any(|arg| !matches!(arg, Term::Var(_)))
    })
}

pub fn cross_validate(
    mut input: CommandInput,
    fold_count: Option<usize>,
    context: CommandContext,
) -> CommandResult<CrossValidation> {
    input.prefer_memory();
    let task = context.read_task(CommandKind::CrossValidate, input, None)?;
    let result = crate::learn::cross_validate(&task, fold_count, context.watch)?;
    context.report_all(&result.warnings);
    Ok(result)
}
