//! Calls the function of each command, and prints its result.

use std::io::{self, BufRead, Read, Write};

use itertools::Itertools;

use super::args::{Arguments, Command, TheoryArguments};
use super::terminal::Terminal;
use crate::commands::{
    self, ActInput, ActSession, CommandContext, CommandError, CommandInput, OutputRequest,
    ReportDestination, read_theory,
};
use crate::control::iter_interruptibly;
use crate::diagnostics::{Diagnostic, Error, MAX_RECORD_BYTES};
use crate::logic::Theory;
use crate::model::QuerySolutions;
use crate::output::{self, PredictionWriter};
use crate::settings::{CommandKind, SHOW_SQL};
use crate::syntax::GoalDisplay;

pub enum CliError {
    Command(CommandError),
    /// Standard output could not be written.
    Output(io::Error),
}

impl From<CommandError> for CliError {
    fn from(error: CommandError) -> CliError {
        CliError::Command(error)
    }
}

impl From<Error> for CliError {
    fn from(error: Error) -> CliError {
        CliError::Command(error.into())
    }
}

impl From<io::Error> for CliError {
    fn from(error: io::Error) -> CliError {
        CliError::Output(error)
    }
}

pub fn run_command(command: Command, terminal: &Terminal) -> Result<(), CliError> {
    if command.get_input().is_some_and(|input| input.show_sql) {
        // Of the commands that have the flag, only `act` opens no database.
        if let Command::Act { learn, .. } = command {
            let kind = CommandKind::for_act(learn);
            kind.check_settings(&[SHOW_SQL])
                .map_err(CommandError::Usage)?;
        }
        terminal.show_sql();
    }
    let context = CommandContext {
        watch: &terminal.watch,
        report_diagnostic: &|diagnostic| terminal.print_message(diagnostic),
        reports_input_notes: true,
    };
    let text = match command {
        Command::Learn {
            input,
            output,
            force,
        } => {
            let output = output.as_deref().map(|path| OutputRequest {
                path,
                is_forced: force,
            });
            return run_learn(input.into(), output, terminal, context);
        }
        Command::Predict(TheoryArguments { theory, input }) => {
            return run_predict(
                &read_theory(&theory, context)?,
                input.into(),
                terminal,
                context,
            );
        }
        Command::Eval { arguments, json } => {
            let theory = read_theory(&arguments.theory, context)?;
            let evaluation = commands::evaluate(&theory, arguments.input.into(), context)?;
            if json {
                format!("{:#}\n", output::evaluation_to_json(&theory, &evaluation))
            } else {
                output::format_evaluation(&theory, &evaluation)
            }
        }
        Command::Cv { input, folds, json } => {
            terminal.show_progress();
            let result = commands::cross_validate(input.into(), folds, context)?;
            if json {
                format!("{:#}\n", output::cross_validation_to_json(&result))
            } else {
                output::format_cross_validation(&result)
            }
        }
        Command::Explain { arguments, example } => {
            let theory = read_theory(&arguments.theory, context)?;
            commands::explain(&theory, arguments.input.into(), &example, context)?
        }
        Command::Report {
            arguments,
            output,
            force,
        } => {
            let theory = read_theory(&arguments.theory, context)?;
            let destination = output.as_deref().map(|path| ReportDestination {
                output: OutputRequest {
                    path,
                    is_forced: force,
                },
                theory_path: &arguments.theory,
            });
            let input = arguments.input.into();
            let page = commands::build_report(&theory, input, destination, context)?;
            if output.is_some() {
                return Ok(());
            }
            page + "\n"
        }
        Command::Export { arguments, to } => {
            let theory = read_theory(&arguments.theory, context)?;
            commands::export(&theory, arguments.input.into(), to, context)?
        }
        Command::Query { input, goal, count } => {
            let solutions = commands::solve_query(input.into(), &goal, context)?;
            if !count {
                return Ok(print_solutions(&solutions, terminal)?);
            }
            format!("{}\n", solutions.solution_count())
        }
        Command::Schema(input) => commands::describe_schema(input.into(), context)?,
        Command::Act { arguments, learn } => {
            let input = ActInput::read(&arguments.theory, arguments.input.into(), learn, context)?;
            return run_act(&input, terminal, context);
        }
        Command::Completions { shell } => {
            // clap_complete panics on a write error, so it writes to a buffer.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::build_parser(), "ilp", &mut script);
            String::from_utf8_lossy(&script).into_owned()
        }
    };
    Ok(terminal.print_output(text)?)
}

fn run_learn(
    input: CommandInput,
    output: Option<OutputRequest>,
    terminal: &Terminal,
    context: CommandContext,
) -> Result<(), CliError> {
    terminal.enable_graceful_interrupt();
    terminal.show_progress();
    let result = commands::learn(input, output, context)?;
    if output.is_none() {
        return Ok(terminal.print_output(result)?);
    }
    terminal.clear_progress();
    for line in output::format_summary(&result) {
        terminal.print_message(&line);
    }
    Ok(())
}

fn run_predict(
    theory: &Theory,
    input: CommandInput,
    terminal: &Terminal,
    context: CommandContext,
) -> Result<(), CliError> {
    let mut stdout = terminal.open_output();
    let mut writer = PredictionWriter::new(theory, &mut stdout);
    let mut write_result = Ok(());
    let result = commands::predict(theory, input, context, &mut |prediction| {
        if write_result.is_ok() {
            write_result = writer.write_prediction(prediction);
            if write_result.is_err() {
                terminal.watch.cancel();
            }
        }
    });
    // A write error cancels the command, so it takes precedence over the command's own error.
    write_result?;
    result?;
    writer.finish()?;
    Ok(stdout.flush()?)
}

fn print_solutions(solutions: &QuerySolutions, terminal: &Terminal) -> io::Result<()> {
    if solutions.solution_count() == 0 {
        return terminal.print_output("false\n");
    }
    if solutions.variables.is_empty() {
        return terminal.print_output("true\n");
    }
    let mut stdout = terminal.open_output();
    for solution in solutions.iter_sorted() {
        let pairs = solutions.variables.iter().zip(&solution);
        let bindings = pairs.format_with(", ", |(name, value), write| {
            write(&format_args!("{name} = {}", GoalDisplay(value)))
        });
        writeln!(stdout, "{bindings}")?;
    }
    stdout.flush()
}

fn run_act(input: &ActInput, terminal: &Terminal, context: CommandContext) -> Result<(), CliError> {
    let mut session = ActSession::new(input, context)?;
    let stream_result = if session.is_learning() {
        // Ctrl-C must not lose the episode, so it has to end the wait for a line.
        terminal.enable_graceful_interrupt();
        terminal.watch.expect_partial_result();
        let lines = iter_interruptibly(|| read_line(&mut io::stdin().lock()), &terminal.watch);
        answer_lines(&mut session, lines, terminal)
    } else {
        answer_lines(
            &mut session,
            std::iter::from_fn(|| read_line(&mut io::stdin().lock())),
            terminal,
        )
    };
    // The policy is saved even if a stream failed.
    session.finish()?;
    stream_result?;
    Ok(session.check_errors()?)
}

fn answer_lines(
    session: &mut ActSession,
    lines: impl Iterator<Item = io::Result<Vec<u8>>>,
    terminal: &Terminal,
) -> Result<(), CliError> {
    for line in lines {
        let line = line.map_err(|error| {
            Error::from(Diagnostic::error(format!(
                "cannot read standard input: {error}"
            )))
        })?;
        if let Some(response) = session.answer_line(&line) {
            terminal.print_output(format_args!("{response}\n"))?;
        }
    }
    Ok(())
}

/// Returns the next line with its terminator, or `None` at the end of the input. A line that
/// exceeds [`MAX_RECORD_BYTES`] is truncated to one byte more, which is enough for the parser to
/// reject it.
fn read_line(input: &mut impl BufRead) -> Option<io::Result<Vec<u8>>> {
    let mut line = Vec::new();
    let mut result = input
        .take(MAX_RECORD_BYTES as u64 + 1)
        .read_until(b'\n', &mut line);
    if line.len() > MAX_RECORD_BYTES && !line.ends_with(b"\n") {
        result = input.skip_until(b'\n');
    }
    result
        .map(|_| (!line.is_empty()).then_some(line))
        .transpose()
}
