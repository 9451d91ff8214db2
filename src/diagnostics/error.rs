//! The error type of the crate.
//!
//! Cancellation, a resource limit and a failure are separate variants, because callers handle them
//! differently: a search returns its best theory so far, skips one candidate, or propagates.

use std::fmt;

use itertools::Itertools;

use super::diagnostic::Diagnostic;
use super::span::SourceSpan;

/// Why a job was cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StopReason {
    /// The timeout expired.
    #[error("the time limit was reached")]
    Timeout,
    /// `Watch::interrupt` was called.
    #[error("interrupted")]
    Interrupt,
}

/// Why a job did not finish. `Display` renders its diagnostics.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The timeout expired, or the caller interrupted the job.
    #[error("{}", Diagnostic::error(.0.to_string()))]
    Cancelled(StopReason),
    /// The job exceeded a limit on its size, such as `max_facts`.
    #[error(fmt = fmt::Display::fmt)]
    ResourceLimit(Diagnostic),
    /// The input is invalid, or an operation failed. There is at least one diagnostic.
    #[error(fmt = format_diagnostics)]
    Failed(Vec<Diagnostic>),
}

/// The result of a fallible operation of this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Passes the formatter on, since its `#` flag selects colour.
fn format_diagnostics(diagnostics: &[Diagnostic], formatter: &mut fmt::Formatter) -> fmt::Result {
    fmt::Display::fmt(&diagnostics.iter().format("\n"), formatter)
}

impl Error {
    /// The diagnostics that describe the error, of which there is at least one.
    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        match self {
            Error::Cancelled(reason) => vec![Diagnostic::error(reason.to_string())],
            Error::ResourceLimit(diagnostic) => vec![diagnostic],
            Error::Failed(diagnostics) => diagnostics,
        }
    }

    pub(crate) fn into_first_diagnostic(self) -> Diagnostic {
        self.into_diagnostics().remove(0)
    }

    /// The same kind of error, with `span` on its first diagnostic unless that has one.
    pub(crate) fn with_default_span(mut self, span: Option<SourceSpan>) -> Error {
        let first = match &mut self {
            Error::Cancelled(_) => None,
            Error::ResourceLimit(diagnostic) => Some(diagnostic),
            Error::Failed(diagnostics) => diagnostics.first_mut(),
        };
        if let Some(diagnostic) = first {
            diagnostic.span = diagnostic.span.take().or(span);
        }
        self
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error::Failed(vec![diagnostic])
    }
}

impl From<StopReason> for Error {
    fn from(reason: StopReason) -> Error {
        Error::Cancelled(reason)
    }
}
