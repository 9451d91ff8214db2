//! The commands that inspect an input without a theory: `schema` and `query`.

use itertools::Itertools;

use super::context::{CommandContext, CommandInput, CommandResult};
use crate::learn;
use crate::model::{self, QuerySolutions};
use crate::output;
use crate::settings::CommandKind;
use crate::syntax::read_term;

/// Describes the types and keys of tables, or the bias of each target predicate.
pub fn describe_schema(input: CommandInput, context: CommandContext) -> CommandResult<String> {
    let task = context.read_task(CommandKind::Schema, input, None)?;
    if let Some(tables) = &task.tables {
        let is_in_memory = task.table_source.backend.is_in_memory();
        return Ok(output::format_table_schema(tables, is_in_memory));
    }
    let biases = learn::infer_biases(&task, context.watch)?;
    let warnings = biases.iter().flat_map(|bias| &bias.warnings);
    context.report_all(warnings.unique_by(|warning| &warning.text));
    Ok(output::format_schema(&task, &biases))
}

pub fn solve_query(
    input: CommandInput,
    goal: &str,
    context: CommandContext,
) -> CommandResult<QuerySolutions> {
    let goal = read_term("--goal", goal)?;
    let task = context.read_task(CommandKind::Query, input, None)?;
    let solutions = model::query(&task, &goal, context.watch)?;
    context.report_all(&solutions.warnings);
    Ok(solutions)
}
