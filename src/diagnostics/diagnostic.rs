//! One message to the user, and its rendering with a source snippet.

use std::fmt;

use annotate_snippets::{Group, Level, Renderer};

use super::span::SourceSpan;
use super::text::{escape_control_characters, find_closest_match};

/// The severity of a [`Diagnostic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The job failed.
    Error,
    /// The job continued, but its result may not be the intended one.
    Warning,
    /// Information that requires no action.
    Note,
}

/// An error, a warning or a note. `Display` renders the source line and a caret, and `{:#}` adds
/// ANSI colours.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// Whether it is an error, a warning or a note.
    pub severity: Severity,
    /// One sentence, without the source location.
    pub text: String,
    pub(crate) span: Option<SourceSpan>,
    /// A suggested fix.
    pub hint: Option<String>,
}

impl Diagnostic {
    fn new(severity: Severity, text: String) -> Diagnostic {
        Diagnostic {
            severity,
            text,
            span: None,
            hint: None,
        }
    }

    pub(crate) fn error(text: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, text.into())
    }

    pub(crate) fn warning(text: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Warning, text.into())
    }

    pub(crate) fn note(text: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Note, text.into())
    }

    pub(crate) fn with_span(self, span: impl Into<Option<SourceSpan>>) -> Diagnostic {
        Diagnostic {
            span: span.into(),
            ..self
        }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Diagnostic {
        Diagnostic {
            hint: Some(hint.into()),
            ..self
        }
    }

    /// Replaces the hint with the candidate closest to `name`, if `name` may be a misspelling of
    /// it.
    pub(crate) fn with_suggestion<S: AsRef<str>>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Diagnostic {
        match find_closest_match(name, candidates) {
            Some(closest) => self.with_hint(format!("did you mean `{}`?", closest.as_ref())),
            None => self,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut group = Group::with_title(level.primary_title(&self.text));
        if let Some(span) = &self.span {
            group = group.element(span.build_snippet());
        }
        if let Some(hint) = &self.hint {
            group = group.element(Level::HELP.message(escape_control_characters(hint)));
        }
        let renderer = if f.alternate() {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        f.write_str(&renderer.render(&[group]))
    }
}
