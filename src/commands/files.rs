//! The files that commands read and write: theories, saved agents, and the file of `-o`.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::atomic_write::{prepare_directory, replace_file};
use super::context::CommandContext;
use crate::diagnostics::{Diagnostic, Error, Result, redact_secrets};
use crate::input;
use crate::logic::Theory;
use crate::output::has_report_header;
use crate::syntax::{is_generated_theory, warn_if_truncated};

/// How much of an existing file is read to recognize an earlier output.
const MAX_HEADER_BYTES: u64 = 1 << 24;

pub fn read_theory(path: &Path, context: CommandContext) -> Result<Theory> {
    let source = input::read_source(path, context.watch)?;
    context.report_all(&warn_if_truncated(&source));
    Theory::parse(&source)
}

/// The arguments `-o` and `--force`.
#[derive(Clone, Copy)]
pub struct OutputRequest<'p> {
    pub path: &'p Path,
    /// Whether a file that is not an earlier output may be replaced.
    pub is_forced: bool,
}

#[derive(Clone, Copy)]
pub enum OutputKind {
    Theory,
    Report,
    #[cfg(feature = "python")]
    Agent,
}

impl OutputKind {
    fn name(self) -> &'static str {
        match self {
            OutputKind::Theory => "theory",
            OutputKind::Report => "report",
            #[cfg(feature = "python")]
            OutputKind::Agent => "saved agent",
        }
    }

    fn has_header(self, text: &str) -> bool {
        match self {
            OutputKind::Theory => is_generated_theory(text),
            OutputKind::Report => has_report_header(text),
            #[cfg(feature = "python")]
            OutputKind::Agent => crate::agent::has_agent_header(text),
        }
    }
}

/// The file of `-o`, which replaces only an earlier output of its kind.
pub struct OutputFile {
    file: WritableFile,
    kind: OutputKind,
    is_forced: bool,
}

impl OutputFile {
    /// Checks, before any long computation, that the file can and may be written.
    pub fn new(
        request: OutputRequest,
        kind: OutputKind,
        input_paths: &[PathBuf],
    ) -> Result<OutputFile> {
        let output = OutputFile {
            file: WritableFile::new(request.path, input_paths)?,
            kind,
            is_forced: request.is_forced,
        };
        output.check_replaceable()?;
        Ok(output)
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Whether writing would discard anything.
    pub fn has_contents(&self) -> bool {
        let metadata = self.path().metadata();
        metadata.is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
    }

    pub fn write_atomically(&self, text: &str) -> Result<()> {
        // The file may have changed during the computation.
        self.check_replaceable()?;
        self.file.write_atomically(text.as_bytes())
    }

    fn check_replaceable(&self) -> Result<()> {
        if self.is_forced || !self.has_contents() {
            return Ok(());
        }
        let mut header = Vec::new();
        fs::File::open(self.path())
            .and_then(|file| file.take(MAX_HEADER_BYTES).read_to_end(&mut header))
            .map_err(|error| self.file.convert_error(error))?;
        if self.kind.has_header(&String::from_utf8_lossy(&header)) {
            return Ok(());
        }
        let error = Diagnostic::error(format!(
            "{} is not a {} that ilp wrote, and will not be overwritten",
            self.path().display(),
            self.kind.name()
        ));
        let hint = match self.kind {
            OutputKind::Theory | OutputKind::Report => {
                "choose a different path for `-o`, or pass `--force` to replace the file"
            }
            #[cfg(feature = "python")]
            OutputKind::Agent => "choose a different path, or delete the file",
        };
        Err(error.with_hint(hint).into())
    }
}

pub struct WritableFile {
    /// Canonical if the file exists, so that a symbolic link is written through and not replaced.
    pub path: PathBuf,
}

impl WritableFile {
    /// Checks that `path` is writable and is none of the canonical `input_paths`.
    pub fn new(path: &Path, input_paths: &[PathBuf]) -> Result<WritableFile> {
        let file = WritableFile {
            path: path.canonicalize().unwrap_or_else(|_| path.into()),
        };
        if input_paths.contains(&file.path) {
            let text = format!(
                "{} is an input, and will not be overwritten",
                path.display()
            );
            let hint = "choose a different output path";
            return Err(Diagnostic::error(text).with_hint(hint).into());
        }
        if file.path.is_dir() {
            return Err(file.convert_error(io::ErrorKind::IsADirectory.into()));
        }
        if !file.is_special_file() {
            prepare_directory(&file.path).map_err(|error| file.convert_error(error))?;
        }
        Ok(file)
    }

    /// A special file, such as `/dev/null` or a pipe, is written directly instead.
    pub fn write_atomically(&self, contents: &[u8]) -> Result<()> {
        let result = if self.is_special_file() {
            fs::write(&self.path, contents)
        } else {
            replace_file(&self.path, contents)
        };
        result.map_err(|error| self.convert_error(error))
    }

    pub fn is_special_file(&self) -> bool {
        self.path
            .metadata()
            .is_ok_and(|metadata| !metadata.is_file())
    }

    pub fn convert_error(&self, error: io::Error) -> Error {
        let path = self.path.display().to_string();
        Diagnostic::error(format!("cannot write {}: {error}", redact_secrets(&path))).into()
    }
}

/// Replaces `path` by a saved agent, unless it is another kind of file.
#[cfg(feature = "python")]
pub fn write_agent(path: &Path, text: &str) -> Result<()> {
    let request = OutputRequest {
        path,
        is_forced: false,
    };
    OutputFile::new(request, OutputKind::Agent, &[])?.write_atomically(text)
}

#[cfg(feature = "python")]
pub fn read_agent(path: &Path, context: CommandContext) -> Result<crate::agent::StoredAgent> {
    let source = input::read_source(path, context.watch)?;
    crate::agent::StoredAgent::parse(&source.name, &source.text)
}
