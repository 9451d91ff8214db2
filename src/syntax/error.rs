//! A syntax error as a byte range, before it is associated with its source.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostics::{Diagnostic, Source, SourceSpan};

#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    text: String,
    hint: &'static str,
    range: Range<usize>,
}

impl SyntaxError {
    pub fn new(text: impl Into<String>, hint: &'static str, range: Range<usize>) -> SyntaxError {
        SyntaxError {
            text: text.into(),
            hint,
            range,
        }
    }

    pub fn into_diagnostic(self, source: &Arc<Source>) -> Diagnostic {
        let span = SourceSpan {
            source: source.clone(),
            range: self.range,
        };
        Diagnostic::error(self.text)
            .with_span(span)
            .with_hint(self.hint)
    }
}
