//! The data that the Prolog loader shares with the modules that it calls.

use std::path::PathBuf;

use crate::diagnostics::{Diagnostic, SourceSpan};
use crate::task::Task;

/// How the facts in a file, or in a part of it, are interpreted.
#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    /// `pos/1` and `neg/1` facts are examples, and all others are background.
    Mixed,
    Background,
    Examples {
        positive: bool,
    },
}

/// A file to load, with the section in which it starts.
pub struct PrologFile {
    pub path: PathBuf,
    pub section: Section,
}

/// The task under construction, and the problems found so far.
#[derive(Default)]
pub struct LoadContext {
    pub task: Task,
    /// Loading continues after an error, so that one run reports several.
    pub errors: Vec<Diagnostic>,
    /// The clauses and directives that were skipped. They are reported in one warning.
    pub unsupported_spans: Vec<SourceSpan>,
}
