//! The command line: the only module that prints, exits or draws progress.

mod args;
mod dispatch;
mod terminal;

use std::io::ErrorKind;
use std::process::ExitCode;

use crate::commands::CommandError;
use crate::control::run_supervised;
use crate::diagnostics::{Diagnostic, StopReason};
use args::Arguments;
use dispatch::{CliError, run_command};
use terminal::{EXIT_FAILURE, EXIT_INTERRUPTED, EXIT_SUCCESS, EXIT_USAGE, Terminal};

/// Runs `ilp` with the arguments of the process.
pub fn main() -> ExitCode {
    let command = Arguments::from_command_line().command;
    let terminal = Terminal::new();
    let settings = command.get_input().map(|input| &input.settings);
    let thread_count = settings.and_then(|settings| settings.threads);
    terminal
        .watch
        .set_timeout(settings.and_then(|settings| settings.timeout));
    let result = run_supervised(
        thread_count,
        || run_command(command, &terminal),
        || terminal.exit_if_unresponsive(),
    )
    .unwrap_or_else(|error| Err(error.into()));
    terminal.clear_progress();
    let status = match result {
        Ok(()) => EXIT_SUCCESS,
        Err(error) => report_error(error, &terminal),
    };
    if terminal.watch.check_cancelled() == Err(StopReason::Interrupt) {
        return ExitCode::from(EXIT_INTERRUPTED);
    }
    ExitCode::from(status)
}

/// Prints `error` and returns the exit status for it.
fn report_error(error: CliError, terminal: &Terminal) -> u8 {
    match error {
        // The reader of the pipe, such as `head`, needs no more output.
        CliError::Output(error) if error.kind() == ErrorKind::BrokenPipe => EXIT_SUCCESS,
        CliError::Output(error) => {
            let text = format!("cannot write the output: {error}");
            terminal.print_message(&Diagnostic::error(text));
            EXIT_FAILURE
        }
        CliError::Command(CommandError::Failed(error)) => {
            terminal.print_message(&error);
            EXIT_FAILURE
        }
        CliError::Command(CommandError::Usage(diagnostic)) => {
            terminal.print_message(&diagnostic);
            EXIT_USAGE
        }
    }
}
