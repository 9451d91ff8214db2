//! Source texts and byte ranges in them.
//!
//! A span shares ownership of its source, so a diagnostic can be rendered after the reader is
//! dropped. Both ends of a span are character boundaries.

use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{Annotation, AnnotationKind, Snippet};

use super::text::escape_control_characters;

/// Maximum number of bytes that a snippet quotes on each side of the start of its span. It bounds
/// the time to render a very long line, of which only a part is displayed anyway.
const MAX_CONTEXT_BYTES: usize = 10_000;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// A named text, usually a file.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Removes leading byte order marks from `text`.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        let mut text = text.into();
        let prefix_length = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
        text.drain(..prefix_length);
        Arc::new(Source {
            name: name.into(),
            text,
        })
    }
}

/// A range of bytes in a source.
#[derive(Clone, Debug)]
pub struct SourceSpan {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl SourceSpan {
    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// The 1-based number of the line on which the span starts.
    pub fn line_number(&self) -> usize {
        1 + self.source.text[..self.range.start].matches('\n').count()
    }

    /// The span of the first occurrence of `substring` in this span, or this span if there is none.
    pub fn narrow_to(&self, substring: &str) -> SourceSpan {
        let Some(offset) = self.text().find(substring) else {
            return self.clone();
        };
        let start = self.range.start + offset;
        SourceSpan {
            source: self.source.clone(),
            range: start..start + substring.len(),
        }
    }

    /// The first line of the span, with the span annotated.
    pub(super) fn build_snippet(&self) -> Snippet<'_, Annotation<'_>> {
        let text = &self.source.text;
        let line_start = text[..self.range.start]
            .rfind('\n')
            .map_or(0, |newline_index| newline_index + 1);
        let min_start = self.range.start.saturating_sub(MAX_CONTEXT_BYTES);
        let context_start = text.ceil_char_boundary(line_start.max(min_start));
        let context_end = text.ceil_char_boundary(self.range.start + MAX_CONTEXT_BYTES);
        let line = text[context_start..context_end]
            .lines()
            .next()
            .unwrap_or_default();
        let annotation_start = (self.range.start - context_start).min(line.len());
        let annotation_end = (self.range.end - context_start).min(line.len());
        Snippet::source(line)
            .path(escape_control_characters(&self.source.name))
            .line_start(self.line_number())
            .annotation(AnnotationKind::Primary.span(annotation_start..annotation_end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn source_excludes_byte_order_mark() {
        assert_eq!(Source::new("input", "\u{feff}p(a).").text, "p(a).");
    }

    #[test]
    fn narrow_to_searches_only_within_span() {
        let span = SourceSpan {
            source: Source::new("input", "p(a).\nq(a, a)."),
            range: 6..13,
        };
        assert_eq!(span.line_number(), 2);
        assert_eq!(span.narrow_to("a").range, 8..9);
        assert_eq!(span.narrow_to("p").range, 6..13);
    }
}
