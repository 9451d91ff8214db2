//! The fast path for facts whose arguments are all atoms or numbers.
//!
//! Most clauses of a large input have this form, and scanning them without tokens or terms is
//! several times faster. The fast path reports no errors: it rejects the clause, and the general
//! parser reads it again.

use super::constants::parse_number;
use super::lexeme::{Lexeme, Scanner, consume_character, is_minus_before_digit};
use crate::store::Number;

/// An argument of a [`FlatFact`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FlatArgument<'s> {
    Atom(&'s str),
    Number(Number),
}

/// `name(constant, ...).` or `label(name(constant, ...)).`, without its arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlatFact<'s> {
    pub label: Option<&'s str>,
    pub name: &'s str,
    pub arity: usize,
}

/// Scans one flat fact and appends its arguments to `args`. After `None`, the caller must restore
/// both `scanner` and `args`.
#[inline]
pub fn scan_flat_fact<'s>(
    scanner: &mut Scanner<'s>,
    args: &mut Vec<FlatArgument<'s>>,
) -> Option<FlatFact<'s>> {
    let FlatArgument::Atom(name) = scan_constant(scanner)? else {
        return None;
    };
    if !consume_character(scanner, '(') {
        return None;
    }
    let mut fact = FlatFact {
        label: None,
        name,
        arity: 0,
    };
    loop {
        let constant = scan_constant(scanner)?;
        if let FlatArgument::Atom(inner_name) = constant
            && fact.arity == 0
            && fact.label.is_none()
            && consume_character(scanner, '(')
        {
            fact.label = Some(fact.name);
            fact.name = inner_name;
            continue;
        }
        args.push(constant);
        fact.arity += 1;
        if !consume_character(scanner, ',') {
            break;
        }
    }
    let is_terminated = consume_character(scanner, ')')
        && (fact.label.is_none() || consume_character(scanner, ')'))
        && consume_character(scanner, '.')
        && scanner.remainder().starts_with(char::is_whitespace);
    is_terminated.then_some(fact)
}

#[inline(always)]
fn scan_constant<'s>(scanner: &mut Scanner<'s>) -> Option<FlatArgument<'s>> {
    let mut lexeme = scanner.next()?.ok()?;
    let is_negative = lexeme == Lexeme::Symbols && is_minus_before_digit(scanner);
    if is_negative {
        lexeme = scanner.next()?.ok()?;
    }
    let text = scanner.slice();
    match lexeme {
        Lexeme::Word => Some(FlatArgument::Atom(text)),
        Lexeme::Integer | Lexeme::Float => {
            let number = parse_number(scanner, lexeme, is_negative).ok()?;
            Some(FlatArgument::Number(number))
        }
        Lexeme::Quoted => {
            // A name with an escape sequence cannot be borrowed from the source.
            let name = &text[1..text.len() - 1];
            (!name.contains(['\'', '\\'])).then_some(FlatArgument::Atom(name))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use logos::Logos;

    use super::*;

    #[test]
    fn labelled_fact_is_scanned() {
        let mut args = Vec::new();
        let fact = scan_flat_fact(&mut Lexeme::lexer("pos(p('a b', -1)).\n"), &mut args);
        let expected = FlatFact {
            label: Some("pos"),
            name: "p",
            arity: 2,
        };
        assert_eq!(fact, Some(expected));
        let expected_args = [
            FlatArgument::Atom("a b"),
            FlatArgument::Number(Number::Int(-1)),
        ];
        assert_eq!(args, expected_args);
    }

    #[test]
    fn other_clauses_are_rejected() {
        for text in [
            "p(X). ",
            "p(a, f(b)). ",
            "p('a''b'). ",
            "p(a) :- q. ",
            "p(a).b",
        ] {
            let fact = scan_flat_fact(&mut Lexeme::lexer(text), &mut Vec::new());
            assert_eq!(fact, None, "{text}");
        }
    }
}
