//! Translates the subset of answer set programming (ASP) that Popper's `bias.pl` uses to Datalog.

use std::sync::Arc;

use crate::diagnostics::Source;
use crate::logic::{Clause, Term};

/// Replaces each `%* ... *%` comment with spaces, and preserves the line numbers.
pub fn remove_block_comments(source: &Source) -> Arc<Source> {
    let mut text = String::new();
    let mut remaining = source.text.as_str();
    while let Some(start) = remaining.find('%') {
        text.push_str(&remaining[..start]);
        remaining = &remaining[start..];
        if let Some(after_opening) = remaining.strip_prefix("%*")
            && let Some((_, after_comment)) = after_opening.split_once("*%")
        {
            let comment = &remaining[..remaining.len() - after_comment.len()];
            text.extend(comment.chars().map(|c| if c == '\n' { c } else { ' ' }));
            remaining = after_comment;
        } else {
            // A `%*` inside a line comment opens no block.
            let (comment, rest) =
                remaining.split_at(remaining.find('\n').unwrap_or(remaining.len()));
            text.push_str(comment);
            remaining = rest;
        }
    }
    Source::new(&source.name, text + remaining)
}

/// Renames ASP's comparison operators, and replaces each interval, pool and arithmetic expression
/// with a new variable and a goal that binds it.
pub fn translate_clause(clause: &Clause) -> Clause {
    let mut binding_goals = Vec::new();
    let mut translated = clause.map_terms(|literal| translate_literal(literal, &mut binding_goals));
    translated.body.extend(binding_goals);
    translated
}

fn translate_literal(literal: &Term, binding_goals: &mut Vec<Term>) -> Term {
    let Some((name, args)) = literal.as_callable() else {
        return literal.clone();
    };
    let name = match name {
        "!=" => "\\=",
        "<=" => "=<",
        // Between body literals, ASP's `;` is a conjunction.
        ";" => return Term::conjunction(literal.split_operands(";").into_iter().cloned()),
        other => other,
    };
    let args = args
        .iter()
        .map(|arg| arg.replace_subterms(&mut |term| extract_expression(term, binding_goals)));
    Term::call(name, args)
}

/// If `term` is an expression, adds a goal that binds a new variable to it, and returns the variable.
fn extract_expression(term: &Term, binding_goals: &mut Vec<Term>) -> Option<Term> {
    let variable = Term::var(format!("_Value{}", binding_goals.len()));
    let goal = match term.as_callable()? {
        ("..", [low, high]) => Term::call("between", [low.clone(), high.clone(), variable.clone()]),
        (";", [_, _]) => {
            let alternatives = term.split_operands(";").into_iter().cloned().collect();
            Term::call("member", [variable.clone(), Term::list(alternatives, None)])
        }
        ("+" | "-" | "*", [_, _]) => Term::call("is", [variable.clone(), term.clone()]),
        _ => return None,
    };
    binding_goals.push(goal);
    Some(variable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removes_block_comments_but_not_line_comments() {
        let source = Source::new("bias.pl", "a. %* b.\nc. *% d. % e %* f\ng. *%");
        let expected = "a.      \n      d. % e %* f\ng. *%";
        assert_eq!(remove_block_comments(&source).text, expected);
    }
}
