//! Formats terms and arithmetic expressions in clingo's syntax.

use itertools::Itertools;

use super::build_unsupported_error;
use crate::diagnostics::Result;
use crate::logic::{Comparison, Predicate, Term};
use crate::store::Name;

/// Whether `name` can be a predicate, function or constant symbol in ASP.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name != "not"
}

fn require_identifier(name: &str) -> Result<&str> {
    if is_identifier(name) {
        Ok(name)
    } else {
        Err(build_unsupported_error(format!(
            "{} is not a valid predicate or function name",
            Term::atom(name)
        )))
    }
}

/// `name/arity`, for a directive.
pub fn format_signature(predicate: &Predicate) -> Result<String> {
    Ok(format!(
        "{}/{}",
        require_identifier(&predicate.name)?,
        predicate.arity
    ))
}

/// A name that is invalid in ASP gets the prefix `V'`, and its non-ASCII characters are written in
/// hexadecimal. No variable of ours contains an apostrophe, so names stay distinct.
pub fn format_variable(name: &Name) -> String {
    if name == "_"
        || (name.starts_with(|first: char| first.is_ascii_uppercase()) && name.is_ascii())
    {
        return name.to_string();
    }
    let mut text = String::from("V'");
    for character in name.chars() {
        if character.is_ascii() {
            text.push(character);
        } else {
            text += &format!("'{:x}'", u32::from(character));
        }
    }
    text
}

pub fn format_atom(goal: &Term) -> Result<String> {
    let Some((name, arguments)) = goal.as_callable() else {
        return Err(build_unsupported_error(format!("`{goal}` is not callable")));
    };
    let name = require_identifier(name)?;
    if arguments.is_empty() {
        Ok(name.into())
    } else {
        Ok(format!("{name}({})", format_arguments(arguments)?))
    }
}

/// A quoted atom becomes a string. Any other term without an ASP equivalent becomes a tuple, so
/// that the translation is injective.
pub fn format_term(term: &Term) -> Result<String> {
    Ok(match term {
        Term::Atom(text) | Term::Text(text) | Term::Compound(text, _) if text.contains('\0') => {
            return Err(build_unsupported_error(format!(
                "clingo truncates {term} at its NUL character"
            )));
        }
        Term::Var(name) => format_variable(name),
        Term::Number(number) => number.to_string(),
        Term::Atom(name) | Term::Compound(name, _) if is_identifier(name) => format_atom(term)?,
        Term::Atom(name) => quote_string(name),
        Term::Text(text) => format!("({},)", quote_string(text)),
        Term::Compound(name, arguments) => {
            format!("({}, {})", quote_string(name), format_arguments(arguments)?)
        }
        Term::List(items, tail) => format_list(items, tail.as_deref())?,
    })
}

fn format_arguments(arguments: &[Term]) -> Result<String> {
    arguments
        .iter()
        .map(format_term)
        .process_results(|mut texts| texts.join(", "))
}

/// A list is a chain of cells `((), Head, Tail)`, and the empty list is `()`.
fn format_list(items: &[Term], tail: Option<&Term>) -> Result<String> {
    let mut text = String::new();
    for item in items {
        text += &format!("((), {}, ", format_term(item)?);
    }
    match tail {
        Some(tail) => text += &format_term(tail)?,
        None => text += "()",
    }
    Ok(text + &")".repeat(items.len()))
}

fn quote_string(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n")
    )
}

pub fn format_comparison(comparison: Comparison, left: &Term, right: &Term) -> Result<String> {
    let operator = match comparison {
        Comparison::Less => "<",
        Comparison::LessOrEqual => "<=",
        Comparison::Equal => "=",
        Comparison::NotEqual => "!=",
        Comparison::GreaterOrEqual => ">=",
        Comparison::Greater => ">",
    };
    Ok(format!(
        "{} {operator} {}",
        format_expression(left)?,
        format_expression(right)?
    ))
}

pub fn format_expression(expression: &Term) -> Result<String> {
    Ok(match expression.as_callable() {
        None => format_term(expression)?,
        Some(("-", [operand])) => format!("(0 - {})", format_expression(operand)?),
        Some(("abs", [operand])) => format!("|{}|", format_expression(operand)?),
        Some((operator @ ("+" | "-" | "*" | "//" | "rem" | "mod"), [left, right])) => {
            let left = format_expression(left)?;
            let right = format_expression(right)?;
            match operator {
                "//" => format!("({left} / {right})"),
                "rem" => format!("({left} \\ {right})"),
                // clingo's `\` takes the sign of the dividend, and `mod` that of the divisor.
                "mod" => format!("(({left} \\ {right} + {right}) \\ {right})"),
                _ => format!("({left} {operator} {right})"),
            }
        }
        Some(_) => {
            return Err(build_unsupported_error(format!(
                "`{expression}` has no equivalent in integer arithmetic"
            )));
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::read_term;

    fn parse_term(text: &str) -> Term {
        read_term("test", text).unwrap()
    }

    #[test]
    fn atom_quoted_atom_and_string_stay_distinct() {
        let term = parse_term("f(a, 'A', \"A\", 'A'(b))");
        assert_eq!(
            format_term(&term).unwrap(),
            r#"f(a, "A", ("A",), ("A", b))"#
        );
    }

    #[test]
    fn list_becomes_nested_tuples() {
        assert_eq!(
            format_term(&parse_term("[1, 2]")).unwrap(),
            "((), 1, ((), 2, ()))"
        );
        assert_eq!(format_term(&parse_term("[1 | T]")).unwrap(), "((), 1, T)");
    }

    #[test]
    fn invalid_variable_name_is_encoded() {
        assert_eq!(format_variable(&"Größe".into()), "V'Gr'f6''df'e");
        assert_eq!(format_variable(&"_x".into()), "V'_x");
    }

    #[test]
    fn modulo_takes_the_sign_of_the_divisor() {
        assert_eq!(
            format_expression(&parse_term("X mod 4")).unwrap(),
            r"((X \ 4 + 4) \ 4)"
        );
    }
}
