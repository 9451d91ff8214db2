//! The lexical classes of Prolog text, which do not depend on context.
//!
//! The printer decides whether to quote a name by scanning it with the same rules, so that every
//! printed name is read back unchanged.

use logos::{FilterResult, Logos};

pub type Scanner<'s> = logos::Lexer<'s, Lexeme>;

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"[\s\u{feff}\u{1a}]+")]
#[logos(skip(r"%[^\r\n]*", allow_greedy = true))]
pub enum Lexeme {
    #[regex(r"[\p{Ll}\p{Lo}\p{Lm}]\p{XID_Continue}*")]
    #[token("!")]
    #[token("!=")]
    #[token(";")]
    Word,
    #[regex(r"[-+*/\\^<>=~:.?@#&$]+", skip_block_comment)]
    Symbols,
    #[regex(r"[\p{Lu}\p{Lt}_]\p{XID_Continue}*")]
    Variable,
    #[regex(r"[0-9]+(_[0-9]+)*|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+")]
    Integer,
    #[regex(r"[0-9]+(\.[0-9]+([eE][-+]?[0-9]+)?|[eE][-+]?[0-9]+)")]
    Float,
    /// A character code, such as `0'a`.
    #[regex(r"0'([^\\'\n]|\\[^\n]|'')")]
    Character,
    #[regex(r"'([^'\\\n]|''|\\x[0-9a-fA-F]+\\|\\[0-7]+\\|\\\r\n|\\[\s\S])*'")]
    Quoted,
    #[regex(r#""([^"\\\n]|""|\\x[0-9a-fA-F]+\\|\\[0-7]+\\|\\\r\n|\\[\s\S])*""#)]
    Text,
    #[regex(r"[()\[\]{},|]")]
    Punctuation,
}

/// `/*` matches [`Lexeme::Symbols`], so block comments are recognized in its callback.
fn skip_block_comment(scanner: &mut Scanner) -> FilterResult<(), ()> {
    if !scanner.slice().starts_with("/*") {
        return FilterResult::Emit(());
    }
    let source = scanner.source();
    let range = scanner.span();
    let content_start = range.start + "/*".len();
    let Some(content_length) = source[content_start..].find("*/") else {
        scanner.bump(source.len() - range.end);
        return FilterResult::Error(());
    };
    // The match may extend past the end of the comment, and a scanner cannot move backwards.
    *scanner = Lexeme::lexer(source);
    scanner.bump(content_start + content_length + "*/".len());
    FilterResult::Skip
}

/// Consumes the ASCII character `expected` if it immediately follows the current lexeme.
#[inline(always)]
pub fn consume_character(scanner: &mut Scanner, expected: char) -> bool {
    let is_present = scanner.remainder().starts_with(expected);
    if is_present {
        scanner.bump(1);
    }
    is_present
}

/// Whether the current lexeme is a `-` that a digit immediately follows.
#[inline(always)]
pub fn is_minus_before_digit(scanner: &Scanner) -> bool {
    scanner.slice() == "-"
        && scanner
            .remainder()
            .starts_with(|character: char| character.is_ascii_digit())
}

/// Whether `character` can be part of [`Lexeme::Symbols`].
pub fn is_symbol_character(character: char) -> bool {
    "-+*/\\^<>=~:.?@#&$".contains(character)
}

/// Whether the `lexeme` with `text` can be an unquoted table name or column name.
pub fn is_identifier(lexeme: Lexeme, text: &str) -> bool {
    matches!(lexeme, Lexeme::Word | Lexeme::Variable) && !text.starts_with(['!', ';'])
}

/// Whether the table name or column name `name` can be printed without quotes.
pub fn is_bare_identifier(name: &str) -> bool {
    scan_single_lexeme(name).is_some_and(|lexeme| is_identifier(lexeme, name))
}

/// Whether the atom `name` can be printed without quotes.
pub fn is_bare_atom(name: &str) -> bool {
    matches!(
        scan_single_lexeme(name),
        Some(Lexeme::Word | Lexeme::Symbols)
    ) && !matches!(name, "." | "!=")
        && !name.starts_with("#!")
}

/// The lexeme that spans all of `text`, if there is one.
fn scan_single_lexeme(text: &str) -> Option<Lexeme> {
    let mut scanner = Lexeme::lexer(text);
    let lexeme = scanner.next()?.ok()?;
    (scanner.span() == (0..text.len())).then_some(lexeme)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn block_comment_ends_within_symbol_sequence() {
        let mut scanner = Lexeme::lexer("/**/+ a");
        assert!(scanner.next() == Some(Ok(Lexeme::Symbols)));
        assert_eq!(scanner.slice(), "+");
    }

    #[test]
    fn atoms_and_identifiers_have_different_quoting_rules() {
        assert!(is_bare_atom("loan") && is_bare_identifier("loan"));
        assert!(is_bare_atom("=<") && !is_bare_identifier("=<"));
        assert!(!is_bare_atom("Loan") && is_bare_identifier("Loan"));
        for name in ["", " a", "a b", "1a", ".", "/*"] {
            assert!(!is_bare_atom(name) && !is_bare_identifier(name), "{name}");
        }
    }
}
