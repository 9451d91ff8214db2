//! `Display` for numbers, terms, predicates, column names and clauses.
//!
//! The output uses only the standard operators, with the quotes and parentheses needed to parse it
//! back to the same term.

use std::fmt::{self, Display, Formatter, Write};

use itertools::Itertools;

use super::lexeme::{is_bare_atom, is_bare_identifier, is_symbol_character};
use super::operators::{CLAUSE_PRIORITY, OperatorPriority, STANDARD_OPERATORS};
use crate::logic::{Clause, ColumnName, ColumnTerm, Predicate, Term};
use crate::store::Number;

/// The maximum priority of a term between commas.
const ARGUMENT_PRIORITY: u16 = 999;

/// In the alternate format, a longer clause is printed with one literal per line.
const MAX_LINE_WIDTH: usize = 100;

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Number::Int(int) => write!(f, "{int}"),
            Number::Float(float) => {
                let text = format!("{float:?}");
                if text.contains('.') {
                    f.write_str(&text)
                } else {
                    // ISO Prolog requires a fraction before an exponent.
                    f.write_str(&text.replace('e', ".0e"))
                }
            }
        }
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_term(f, self, CLAUSE_PRIORITY)
    }
}

impl Display for Predicate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_operand(f, &Term::atom(self.name.clone()), 0)?;
        write!(f, "/{}", self.arity)
    }
}

impl Display for ColumnName {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_column(f, &self.table, 1, Some(&self.column))
    }
}

/// Prints one line. The alternate format, `{:#}`, prints a long clause with one literal per line.
impl Display for Clause {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut head = String::new();
        if let Some(confidence) = self.confidence {
            write!(head, "{} :: ", Number::Float(confidence))?;
        }
        write!(head, "{}", GoalDisplay(&self.head))?;
        if self.body.is_empty() {
            return write!(f, "{head}.");
        }
        let goals = self.body.iter().map(GoalDisplay);
        let line = format!("{head} :- {}.", goals.clone().format(", "));
        if f.alternate() && line.chars().count() > MAX_LINE_WIDTH {
            write!(f, "{head} :-\n    {}.", goals.format(",\n    "))
        } else {
            f.write_str(&line)
        }
    }
}

/// Prints a term as one goal of a conjunction.
pub struct GoalDisplay<'t>(pub &'t Term);

impl Display for GoalDisplay<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_operand(f, self.0, ARGUMENT_PRIORITY)
    }
}

/// Writes `term`, in parentheses if the priority of its operator exceeds `max_priority`.
fn write_term(f: &mut Formatter<'_>, term: &Term, max_priority: u16) -> fmt::Result {
    if let Some(ColumnTerm { alias, column }) = term.as_column() {
        return write_column(
            f,
            alias.table,
            alias.number,
            column.map(|name| name.as_str()),
        );
    }
    match term {
        Term::Var(name) => f.write_str(name),
        Term::Number(number) => number.fmt(f),
        Term::Atom(name) => write_atom(f, name),
        Term::Text(text) => write_quoted(f, text, '"'),
        Term::List(items, tail) => {
            f.write_char('[')?;
            write_arguments(f, items)?;
            if let Some(tail) = tail {
                f.write_str(" | ")?;
                write_term(f, tail, ARGUMENT_PRIORITY)?;
            }
            f.write_char(']')
        }
        Term::Compound(name, args) => write_compound(f, name, args, max_priority),
    }
}

/// As [`write_term`], for a term adjacent to an operator. There an atom needs parentheses if it is
/// an operator itself, or could merge with an adjacent symbol.
fn write_operand(f: &mut Formatter<'_>, term: &Term, max_priority: u16) -> fmt::Result {
    match term {
        Term::Atom(name)
            if STANDARD_OPERATORS.contains(name) || name.ends_with(is_symbol_character) =>
        {
            write!(f, "({term})")
        }
        _ => write_term(f, term, max_priority),
    }
}

fn write_arguments(f: &mut Formatter<'_>, args: &[Term]) -> fmt::Result {
    for (index, arg) in args.iter().enumerate() {
        if index > 0 {
            f.write_str(", ")?;
        }
        // A join of a prop-path literal has no parentheses, despite the priority of `->`.
        if let Some(("->", [source, target])) = arg.as_callable()
            && source.split_operands(",")[0].as_column().is_some()
        {
            write!(f, "{} -> {}", GoalDisplay(source), GoalDisplay(target))?;
        } else {
            write_term(f, arg, ARGUMENT_PRIORITY)?;
        }
    }
    Ok(())
}

fn write_compound(
    f: &mut Formatter<'_>,
    name: &str,
    args: &[Term],
    max_priority: u16,
) -> fmt::Result {
    let operator = match args {
        // The operator `|` would be read as `;`.
        [_, _] if name != "|" => STANDARD_OPERATORS.get_definitions(name).infix,
        [_] if matches!(name, "not" | "\\+" | ":-") => {
            STANDARD_OPERATORS.get_definitions(name).prefix
        }
        _ => None,
    };
    match operator {
        Some(operator) if operator.priority <= max_priority => {
            write_operation(f, name, args, operator)
        }
        Some(operator) => {
            f.write_char('(')?;
            write_operation(f, name, args, operator)?;
            f.write_char(')')
        }
        None => {
            write_atom(f, name)?;
            f.write_char('(')?;
            write_arguments(f, args)?;
            f.write_char(')')
        }
    }
}

/// Writes a prefix operator with its operand, or an infix operator with its two operands.
fn write_operation(
    f: &mut Formatter<'_>,
    name: &str,
    operands: &[Term],
    operator: OperatorPriority,
) -> fmt::Result {
    let [left, right] = operands else {
        write!(f, "{name} ")?;
        return write_operand(f, &operands[0], operator.max_right);
    };
    write_operand(f, left, operator.max_left)?;
    let is_indicator = name == "/" && matches!(left, Term::Atom(_)) && right.as_usize().is_some();
    if is_indicator {
        f.write_char('/')?;
    } else if name == "," {
        f.write_str(", ")?;
    } else {
        write!(f, " {name} ")?;
    }
    write_operand(f, right, operator.max_right)
}

/// Writes `table#alias_number.column`. The alias number 1 is implicit.
fn write_column(
    f: &mut Formatter<'_>,
    table: &str,
    alias_number: usize,
    column: Option<&str>,
) -> fmt::Result {
    write_identifier(f, table)?;
    if alias_number != 1 {
        write!(f, "#{alias_number}")?;
    }
    if let Some(column) = column {
        f.write_char('.')?;
        write_identifier(f, column)?;
    }
    Ok(())
}

fn write_identifier(f: &mut Formatter<'_>, name: &str) -> fmt::Result {
    if is_bare_identifier(name) {
        f.write_str(name)
    } else {
        write_quoted(f, name, '\'')
    }
}

fn write_atom(f: &mut Formatter<'_>, name: &str) -> fmt::Result {
    if is_bare_atom(name) {
        f.write_str(name)
    } else {
        write_quoted(f, name, '\'')
    }
}

fn write_quoted(f: &mut Formatter<'_>, text: &str, quote: char) -> fmt::Result {
    f.write_char(quote)?;
    for character in text.chars() {
        match character {
            '\n' => f.write_str("\\n")?,
            '\t' => f.write_str("\\t")?,
            _ if character == quote || character == '\\' => write!(f, "\\{character}")?,
            _ if character.is_control() => write!(f, "\\x{:x}\\", character as u32)?,
            _ => f.write_char(character)?,
        }
    }
    f.write_char(quote)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalized_text_round_trips() {
        let texts = [
            "a - b - (c - d) * e",
            "f((a, b), not c, -(1), p/2)",
            "(-) = '|'(a, b)",
            r#"['A b', 'it\'s\x1b\', "text", 1.0e100 | Tail]"#,
            "[loan.id -> 'order lines'#2.Id, (a -> b)]",
        ];
        for text in texts {
            assert_eq!(text.parse::<Term>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn alternate_format_wraps_only_long_clauses() {
        let short_clause = Clause::new(Term::atom("p"), vec![Term::atom("q")]);
        assert_eq!(format!("{short_clause:#}"), "p :- q.");
        let name = "q".repeat(50);
        let long_clause = Clause::new(Term::atom("p"), vec![Term::atom(&name); 2]);
        assert_eq!(format!("{long_clause}"), format!("p :- {name}, {name}."));
        let expected = format!("p :-\n    {name},\n    {name}.");
        assert_eq!(format!("{long_clause:#}"), expected);
    }
}
