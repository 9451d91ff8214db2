//! What all commands share: their input, their errors and the channel for their warnings.

use std::path::PathBuf;

use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Error, Severity};
use crate::input;
use crate::logic::Theory;
use crate::settings::{CommandKind, Settings};
use crate::task::Task;

pub enum CommandError {
    /// The arguments are invalid for the command, whatever its input contains.
    Usage(Diagnostic),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for CommandError {
    fn from(error: E) -> CommandError {
        CommandError::Failed(error.into())
    }
}

pub type CommandResult<T> = Result<T, CommandError>;

pub enum InputSource {
    /// Files, directories and database URLs.
    Paths(Vec<PathBuf>),
    #[cfg(feature = "python")]
    DataFrames(Vec<input::TableData>),
}

pub struct CommandInput {
    pub source: InputSource,
    /// The caller's flags or keywords, without the directives of the input files.
    pub settings: Settings,
}

impl CommandInput {
    pub(super) fn paths(&self) -> &[PathBuf] {
        match &self.source {
            InputSource::Paths(paths) => paths,
            #[cfg(feature = "python")]
            InputSource::DataFrames(_) => &[],
        }
    }

    /// For a command that needs the rows in memory: unless `in_database` is given, tables that
    /// exceed `max_cells` are an error instead of staying in their database.
    pub(super) fn prefer_memory(&mut self) {
        self.settings.in_database.get_or_insert(false);
    }
}

#[derive(Clone, Copy)]
pub struct CommandContext<'a> {
    pub watch: &'a Watch,
    /// Receives each diagnostic that does not end the command, as soon as it is known.
    pub report_diagnostic: &'a dyn Fn(&Diagnostic),
    /// Whether the notes from reading the input are reported in addition to its warnings.
    pub reports_input_notes: bool,
}

impl CommandContext<'_> {
    pub(super) fn report_all<'d>(&self, diagnostics: impl IntoIterator<Item = &'d Diagnostic>) {
        for diagnostic in diagnostics {
            (self.report_diagnostic)(diagnostic);
        }
    }

    /// Checks that `command` reads every setting of `input`, and reads the task. If `theory` is
    /// given, tables are read with the schema that it records.
    pub(super) fn read_task(
        &self,
        command: CommandKind,
        input: CommandInput,
        theory: Option<&Theory>,
    ) -> CommandResult<Task> {
        let settings = &input.settings;
        command
            .check_settings(&settings.list_given_names())
            .map_err(CommandError::Usage)?;
        if let Some(theory) = theory {
            input::check_target(theory, settings).map_err(CommandError::Usage)?;
        }
        let task = match (input.source, theory) {
            (InputSource::Paths(paths), None) => input::read(&paths, settings, self.watch),
            (InputSource::Paths(paths), Some(theory)) => {
                input::read_for(theory, &paths, settings, self.watch)
            }
            #[cfg(feature = "python")]
            (InputSource::DataFrames(frames), _) => {
                input::read_table_data(frames, theory, settings, self.watch)
            }
        }?;
        self.report_all(task.warnings.iter().filter(|diagnostic| {
            self.reports_input_notes || diagnostic.severity != Severity::Note
        }));
        Ok(task)
    }
}
