//! Converts lexemes to tokens, using the context that decides their meaning.
//!
//! The context is whether an operand precedes the lexeme, and which brackets of the current clause
//! are open. It is reset at the end of each clause, so an error affects only its own clause.

use std::ops::Range;

use logos::Logos;

use super::constants::{parse_number, unquote_text};
use super::error::SyntaxError;
use super::flat_fact::{FlatArgument, FlatFact, scan_flat_fact};
use super::lexeme::{Lexeme, Scanner, consume_character, is_identifier, is_minus_before_digit};
use super::operators::OperatorTable;
use crate::logic::Term;
use crate::store::{Name, Number};

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// An unquoted atom, which may be an operator.
    Name(Name),
    /// A quoted atom, which is never an operator.
    Quoted(Name),
    /// An atom together with the parenthesis that opens its arguments.
    Functor(Name),
    Variable(Name),
    Number(Number),
    Text(Name),
    /// `table.column`, `table#2.column` or `table#2`.
    Column(Box<Term>),
    Open,
    Close,
    OpenList,
    CloseList,
    OpenBrace,
    CloseBrace,
    Comma,
    Bar,
    /// The full stop that ends a clause.
    End,
}

pub struct SpannedToken {
    pub token: Token,
    pub range: Range<usize>,
}

/// The state that decides whether `.` can qualify a column name. It can only where it could not end
/// the clause: in a list, or within the parentheses of a directive.
#[derive(Default)]
struct BracketContext {
    /// `None` before the first token of the clause.
    is_directive: Option<bool>,
    list_depth: usize,
    parenthesis_depth: usize,
}

impl BracketContext {
    fn record_token(&mut self, token: &Token) {
        if self.is_directive.is_none() {
            self.is_directive = Some(matches!(token, Token::Name(name) if name == ":-"));
        }
        match token {
            Token::OpenList => self.list_depth += 1,
            Token::CloseList => self.list_depth = self.list_depth.saturating_sub(1),
            Token::Open | Token::Functor(_) => self.parenthesis_depth += 1,
            Token::Close => self.parenthesis_depth = self.parenthesis_depth.saturating_sub(1),
            Token::End => *self = BracketContext::default(),
            _ => {}
        }
    }

    fn allows_columns(&self) -> bool {
        self.list_depth > 0 || (self.parenthesis_depth > 0 && self.is_directive == Some(true))
    }
}

pub struct Lexer<'s> {
    scanner: Scanner<'s>,
    /// After an operand, `-1` is a subtraction, and `is(` is an operator before a parenthesis.
    is_after_operand: bool,
    context: BracketContext,
}

impl<'s> Lexer<'s> {
    /// Skips a shebang line.
    pub fn new(text: &'s str) -> Lexer<'s> {
        let mut scanner = Lexeme::lexer(text);
        if text.starts_with("#!") {
            scanner.bump(text.find('\n').unwrap_or(text.len()));
        }
        Lexer {
            scanner,
            is_after_operand: false,
            context: BracketContext::default(),
        }
    }

    /// `None` at the end of the text. Reading can continue after an error.
    pub fn read_token(
        &mut self,
        operators: &OperatorTable,
    ) -> Option<Result<SpannedToken, SyntaxError>> {
        let lexeme = self.scanner.next()?;
        let start = self.scanner.span().start;
        let token = match lexeme {
            Ok(lexeme) => self.convert_lexeme(lexeme, operators),
            Err(()) => Err(self.describe_invalid_lexeme()),
        };
        self.is_after_operand = false;
        if let Ok(token) = &token {
            self.context.record_token(token);
            self.is_after_operand = is_operand_end(token, operators);
        }
        let range = start..self.scanner.span().end;
        Some(token.map(|token| SpannedToken { token, range }))
    }

    /// Must be called between clauses. If the next clause is a flat fact that satisfies
    /// `is_accepted`, consumes it and appends its arguments to `args`. Otherwise changes nothing.
    pub fn read_flat_fact(
        &mut self,
        args: &mut Vec<FlatArgument<'s>>,
        is_accepted: impl FnOnce(FlatFact<'s>) -> bool,
    ) -> Option<FlatFact<'s>> {
        let initial_scanner = self.scanner.clone();
        let initial_length = args.len();
        let fact = scan_flat_fact(&mut self.scanner, args).filter(|&fact| is_accepted(fact));
        if fact.is_none() {
            self.scanner = initial_scanner;
            args.truncate(initial_length);
        }
        fact
    }

    fn convert_lexeme(
        &mut self,
        lexeme: Lexeme,
        operators: &OperatorTable,
    ) -> Result<Token, SyntaxError> {
        let text = self.scanner.slice();
        if self.context.allows_columns()
            && self.scanner.remainder().starts_with(['.', '#'])
            && let Some(column) = self.read_column(lexeme)
        {
            return Ok(Token::Column(Box::new(column)));
        }
        Ok(match lexeme {
            // The language has no `.` operator, so `.` ends a clause even without a following
            // space.
            Lexeme::Symbols if text == "." => Token::End,
            Lexeme::Symbols if !self.is_after_operand && is_minus_before_digit(&self.scanner) => {
                let number_lexeme = match self.scanner.next() {
                    Some(Ok(lexeme)) => lexeme,
                    _ => Lexeme::Integer,
                };
                Token::Number(parse_number(&self.scanner, number_lexeme, true)?)
            }
            Lexeme::Word | Lexeme::Symbols => {
                let is_operator = self.is_after_operand && operators.contains(text);
                if !is_operator && consume_character(&mut self.scanner, '(') {
                    Token::Functor(text.into())
                } else {
                    Token::Name(text.into())
                }
            }
            Lexeme::Quoted => {
                let name = unquote_text(text, self.scanner.span())?;
                if consume_character(&mut self.scanner, '(') {
                    Token::Functor(name)
                } else {
                    Token::Quoted(name)
                }
            }
            Lexeme::Text => Token::Text(unquote_text(text, self.scanner.span())?),
            Lexeme::Variable => Token::Variable(text.into()),
            Lexeme::Integer | Lexeme::Float | Lexeme::Character => {
                Token::Number(parse_number(&self.scanner, lexeme, false)?)
            }
            Lexeme::Punctuation => match text.as_bytes()[0] {
                b'(' => Token::Open,
                b')' => Token::Close,
                b'[' => Token::OpenList,
                b']' => Token::CloseList,
                b'{' => Token::OpenBrace,
                b'}' => Token::CloseBrace,
                b',' => Token::Comma,
                _ => Token::Bar,
            },
        })
    }

    /// If the current `lexeme` is a table name that `#number`, `.column` or both follow, consumes
    /// them.
    fn read_column(&mut self, lexeme: Lexeme) -> Option<Term> {
        let table = parse_identifier(&self.scanner, lexeme)?;
        let mut remainder = self.scanner.remainder();
        let mut alias_number = 1;
        if let Some(text) = remainder.strip_prefix('#') {
            let digit_count = text.bytes().take_while(u8::is_ascii_digit).count();
            alias_number = text[..digit_count].parse::<u32>().ok()? as usize;
            remainder = &text[digit_count..];
        }
        let mut column = None;
        if let Some(text) = remainder.strip_prefix('.') {
            let mut lookahead = Lexeme::lexer(text);
            if let Some(Ok(lexeme)) = lookahead.next()
                && lookahead.span().start == 0
                && let Some(name) = parse_identifier(&lookahead, lexeme)
            {
                column = Some(name);
                remainder = lookahead.remainder();
            }
        }
        let consumed_length = self.scanner.remainder().len() - remainder.len();
        if consumed_length == 0 {
            return None;
        }
        self.scanner.bump(consumed_length);
        Some(Term::from_column(&table, alias_number, column.as_deref()))
    }

    fn describe_invalid_lexeme(&self) -> SyntaxError {
        let start = self.scanner.span().start;
        let text = &self.scanner.source()[start..];
        let character = text.chars().next().unwrap_or_default();
        let range = start..start + character.len_utf8();
        match character {
            '\'' | '"' => SyntaxError::new(
                "this quote is not closed on its line",
                "a quote inside quotes is written twice",
                range,
            ),
            '/' => SyntaxError::new("this comment is never closed", "end it with `*/`", range),
            '‘' | '’' | '“' | '”' | '`' => SyntaxError::new(
                format!("`{character}` is not a valid quote character"),
                "use the straight quote `'`",
                range,
            ),
            _ => SyntaxError::new(
                format!("unexpected character `{}`", character.escape_debug()),
                "put the name in single quotes",
                range,
            ),
        }
    }
}

fn is_operand_end(token: &Token, operators: &OperatorTable) -> bool {
    match token {
        Token::Name(name) => !operators.contains(name),
        Token::Functor(_) | Token::Open | Token::OpenList | Token::OpenBrace => false,
        Token::Comma | Token::Bar | Token::End => false,
        _ => true,
    }
}

/// The table name or column name that the scanner's current `lexeme` denotes. An invalid escape
/// sequence gives `None`, and is reported when the lexeme is converted as an atom.
fn parse_identifier(scanner: &Scanner, lexeme: Lexeme) -> Option<Name> {
    let text = scanner.slice();
    if lexeme == Lexeme::Quoted {
        unquote_text(text, scanner.span()).ok()
    } else {
        is_identifier(lexeme, text).then(|| Name::from(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_tokens(text: &str) -> Vec<Token> {
        let operators = OperatorTable::prolog();
        let mut lexer = Lexer::new(text);
        std::iter::from_fn(|| lexer.read_token(&operators))
            .map(|result| result.unwrap().token)
            .collect()
    }

    #[test]
    fn minus_is_a_sign_unless_it_follows_an_operand() {
        let expected = [
            Token::Number(Number::Int(-1)),
            Token::Name("-".into()),
            Token::Number(Number::Int(2)),
        ];
        assert_eq!(read_tokens("-1 -2"), expected);
    }

    #[test]
    fn full_stop_qualifies_a_column_only_in_lists_and_directives() {
        let column = Token::Column(Box::new(Term::from_column("t", 2, Some("c"))));
        assert_eq!(read_tokens("[t#2.c]")[1], column);
        assert_eq!(read_tokens(":- key(t#2.c)")[2], column);
        assert_eq!(read_tokens("key(t.c)")[2], Token::End);
    }
}
