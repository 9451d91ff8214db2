//! Reads a source one clause at a time.
//!
//! The tokens up to the next full stop are collected before they are parsed, so reading resumes at
//! the next clause after an error. Each clause reports only its first error.

use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use lalrpop_util::ParseError;

use super::error::SyntaxError;
use super::flat_fact::{FlatArgument, FlatFact};
use super::grammar::ClauseParser;
use super::lexer::{Lexer, SpannedToken, Token};
use super::operators::OperatorTable;
use crate::diagnostics::{
    Diagnostic, Error, MAX_RECORD_BYTES, Source, SourceSpan, format_length_error,
};
use crate::logic::Term;

pub struct ClauseReader<'s> {
    source: &'s Arc<Source>,
    lexer: Lexer<'s>,
    /// The tokens of the current clause, without its full stop. The buffer is reused.
    tokens: Vec<SpannedToken>,
    clause_range: Range<usize>,
}

impl<'s> ClauseReader<'s> {
    pub fn new(source: &'s Arc<Source>) -> ClauseReader<'s> {
        ClauseReader {
            source,
            lexer: Lexer::new(&source.text),
            tokens: Vec::new(),
            clause_range: 0..0,
        }
    }

    /// The span of the clause that [`ClauseReader::read_clause`] returned last.
    pub fn last_span(&self) -> SourceSpan {
        SourceSpan {
            source: self.source.clone(),
            range: self.clause_range.clone(),
        }
    }

    /// If the next clause is a flat fact that satisfies `is_accepted`, consumes it and appends its
    /// arguments to `args`. Otherwise changes nothing.
    pub fn read_flat_fact(
        &mut self,
        args: &mut Vec<FlatArgument<'s>>,
        is_accepted: impl FnOnce(FlatFact<'s>) -> bool,
    ) -> Option<FlatFact<'s>> {
        self.lexer.read_flat_fact(args, is_accepted)
    }

    /// `None` at the end of the source.
    pub fn read_clause(&mut self, operators: &OperatorTable) -> Option<Result<Term, Diagnostic>> {
        let term = self
            .collect_tokens(operators)?
            .and_then(|()| self.parse_tokens(operators));
        Some(term.map_err(|error| error.into_diagnostic(self.source)))
    }

    /// Fills `tokens` and consumes the next full stop. `None` at the end of the source.
    fn collect_tokens(&mut self, operators: &OperatorTable) -> Option<Result<(), SyntaxError>> {
        self.tokens.clear();
        let mut first_error = None;
        let mut full_stop_range = None;
        while let Some(result) = self.lexer.read_token(operators) {
            match result {
                Ok(spanned) if matches!(spanned.token, Token::End) => {
                    full_stop_range = Some(spanned.range);
                    break;
                }
                Ok(spanned) if self.is_beyond_size_limit(&spanned) => {
                    first_error.get_or_insert_with(|| {
                        SyntaxError::new(
                            format_length_error("this clause"),
                            "split it into several clauses",
                            spanned.range.start..spanned.range.start,
                        )
                    });
                }
                Ok(spanned) => self.tokens.push(spanned),
                Err(error) => {
                    first_error.get_or_insert(error);
                }
            }
        }
        if let (Some(first), Some(last)) = (self.tokens.first(), self.tokens.last()) {
            self.clause_range = first.range.start..last.range.end;
        }
        if let Some(error) = first_error {
            return Some(Err(error));
        }
        match (self.tokens.last(), full_stop_range) {
            (Some(_), Some(_)) => Some(Ok(())),
            (Some(last), None) => Some(Err(SyntaxError::new(
                "the last clause does not end",
                "add a full stop",
                last.range.clone(),
            ))),
            (None, Some(range)) => Some(Err(SyntaxError::new(
                "a full stop with no clause",
                "remove it",
                range,
            ))),
            (None, None) => None,
        }
    }

    fn is_beyond_size_limit(&self, next: &SpannedToken) -> bool {
        let clause_start = self.tokens.first().unwrap_or(next).range.start;
        next.range.end - clause_start > MAX_RECORD_BYTES
    }

    fn parse_tokens(&mut self, operators: &OperatorTable) -> Result<Term, SyntaxError> {
        let tokens = self
            .tokens
            .drain(..)
            .map(|SpannedToken { token, range }| Ok((range.start, token, range.end)));
        ClauseParser::new()
            .parse(operators, tokens)
            .map_err(|error| convert_parse_error(error, &self.source.text))
    }
}

fn convert_parse_error(
    error: ParseError<usize, Token, SyntaxError>,
    source_text: &str,
) -> SyntaxError {
    match error {
        ParseError::User { error } => error,
        ParseError::UnrecognizedToken { token, .. } | ParseError::ExtraToken { token } => {
            let (start, token, end) = token;
            let hint = match token {
                Token::Comma | Token::Bar => "an argument is missing before it",
                _ => "check that the brackets match and that no argument is missing",
            };
            let text = format!("unexpected `{}`", &source_text[start..end]);
            SyntaxError::new(text, hint, start..end)
        }
        ParseError::UnrecognizedEof { location, .. } | ParseError::InvalidToken { location } => {
            SyntaxError::new(
                "a bracket is still open at this full stop",
                "close it, or quote a name that has a `.`",
                location..location,
            )
        }
    }
}

/// Parses `text`, which is one term with an optional full stop. Errors refer to it as
/// `source_name`.
pub fn read_term(source_name: &str, text: &str) -> Result<Term, Diagnostic> {
    let operators = OperatorTable::prolog();
    let source = if has_final_full_stop(text, &operators) {
        Source::new(source_name, text)
    } else {
        // The line break ends a trailing comment.
        Source::new(source_name, format!("{text}\n."))
    };
    let mut reader = ClauseReader::new(&source);
    let term = match reader.read_clause(&operators) {
        Some(result) if !text.trim().is_empty() => result?,
        _ => return Err(Diagnostic::error(format!("{source_name} is empty"))),
    };
    if reader.read_clause(&operators).is_some() {
        return Err(Diagnostic::error("expected one term")
            .with_span(reader.last_span())
            .with_hint("join goals with commas"));
    }
    Ok(term)
}

fn has_final_full_stop(text: &str, operators: &OperatorTable) -> bool {
    let mut lexer = Lexer::new(text);
    let last_token = std::iter::from_fn(|| lexer.read_token(operators)).last();
    matches!(last_token, Some(Ok(last)) if last.token == Token::End)
}

impl FromStr for Term {
    type Err = Error;

    fn from_str(text: &str) -> Result<Term, Error> {
        Ok(read_term("the term", text)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_resumes_after_an_error() {
        let source = Source::new("input", "p(a b). q(c). r");
        let operators = OperatorTable::prolog();
        let mut reader = ClauseReader::new(&source);
        assert!(reader.read_clause(&operators).unwrap().is_err());
        assert!(reader.read_clause(&operators).unwrap().is_ok());
        assert_eq!(reader.last_span().text(), "q(c)");
        assert!(reader.read_clause(&operators).unwrap().is_err());
        assert!(reader.read_clause(&operators).is_none());
    }

    #[test]
    fn read_term_requires_exactly_one_term() {
        for text in ["a", "a.", "a % comment."] {
            assert_eq!(read_term("input", text).unwrap(), Term::atom("a"));
        }
        for text in [" ", "a. b"] {
            assert!(read_term("input", text).is_err(), "{text}");
        }
    }
}
