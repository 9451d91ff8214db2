//! Builds a term from a sequence of operands and operators, by precedence climbing.
//!
//! Every term is constructed through [`ParsedTerm`], which enforces [`MAX_NESTING`], so that code
//! that recurses over a parsed term cannot overflow the stack.

use std::iter::Peekable;
use std::ops::Range;

use super::error::SyntaxError;
use super::operators::{CLAUSE_PRIORITY, OperatorDefinitions, OperatorPriority, OperatorTable};
use crate::logic::Term;
use crate::store::{MAX_NESTING, Name};

/// An operand, or an unquoted name that may be an operator.
pub struct ParsedTerm {
    pub term: Term,
    range: Range<usize>,
    nesting_depth: usize,
    may_be_operator: bool,
}

impl ParsedTerm {
    /// A term without subterms, which is never an operator.
    pub fn from_leaf(term: Term, range: Range<usize>) -> ParsedTerm {
        ParsedTerm {
            term,
            range,
            nesting_depth: 0,
            may_be_operator: false,
        }
    }

    pub fn from_name(name: Name, range: Range<usize>) -> ParsedTerm {
        ParsedTerm {
            may_be_operator: true,
            ..ParsedTerm::from_leaf(Term::Atom(name), range)
        }
    }

    pub fn from_compound(
        name: Name,
        args: Vec<ParsedTerm>,
        range: Range<usize>,
    ) -> Result<ParsedTerm, SyntaxError> {
        ParsedTerm::from_subterms(args, range, |args| Term::call(name, args))
    }

    pub fn from_list(
        mut items: Vec<ParsedTerm>,
        tail: Option<ParsedTerm>,
        range: Range<usize>,
    ) -> Result<ParsedTerm, SyntaxError> {
        let has_tail = tail.is_some();
        items.extend(tail);
        ParsedTerm::from_subterms(items, range, |mut items| {
            let tail = if has_tail { items.pop() } else { None };
            Term::list(items, tail)
        })
    }

    fn from_subterms(
        subterms: Vec<ParsedTerm>,
        range: Range<usize>,
        build_term: impl FnOnce(Vec<Term>) -> Term,
    ) -> Result<ParsedTerm, SyntaxError> {
        let subterm_depth = subterms.iter().map(|subterm| subterm.nesting_depth).max();
        let nesting_depth = 1 + subterm_depth.unwrap_or(0);
        if nesting_depth > MAX_NESTING {
            return Err(create_nesting_error(range));
        }
        let subterms = subterms.into_iter().map(|subterm| subterm.term).collect();
        Ok(ParsedTerm {
            term: build_term(subterms),
            range,
            nesting_depth,
            may_be_operator: false,
        })
    }

    pub fn with_range(self, range: Range<usize>) -> ParsedTerm {
        ParsedTerm { range, ..self }
    }

    fn as_operator_name(&self) -> Option<&str> {
        match &self.term {
            Term::Atom(name) if self.may_be_operator => Some(name),
            _ => None,
        }
    }

    fn get_definitions(&self, operators: &OperatorTable) -> OperatorDefinitions {
        match self.as_operator_name() {
            Some(name) => operators.get_definitions(name),
            None => OperatorDefinitions::default(),
        }
    }
}

/// Builds one term from `items`, which must not be empty.
pub fn resolve_operators(
    mut items: Vec<ParsedTerm>,
    operators: &OperatorTable,
) -> Result<ParsedTerm, SyntaxError> {
    if operators.allows_trailing_comma && items.len() > 1 {
        items.pop_if(|last| last.as_operator_name() == Some(","));
    }
    let mut parser = PrecedenceParser {
        items: items.into_iter().peekable(),
        operators,
    };
    let expression = parser.parse_expression(CLAUSE_PRIORITY, 0)?;
    match parser.items.next() {
        None => Ok(expression),
        Some(unexpected) => Err(SyntaxError::new(
            "expected an operator, a comma or a full stop",
            select_hint(&expression, &unexpected, operators),
            unexpected.range,
        )),
    }
}

struct PrecedenceParser<'o> {
    items: Peekable<std::vec::IntoIter<ParsedTerm>>,
    operators: &'o OperatorTable,
}

impl PrecedenceParser<'_> {
    /// Parses the longest expression of at most `max_priority`. At least one item must remain.
    fn parse_expression(
        &mut self,
        max_priority: u16,
        depth: usize,
    ) -> Result<ParsedTerm, SyntaxError> {
        let mut left = self.items.next().expect("the caller checked for an item");
        if depth > MAX_NESTING {
            return Err(create_nesting_error(left.range));
        }
        if matches!(left.as_operator_name(), Some("," | "|")) {
            let text = "a term is missing before this";
            return Err(SyntaxError::new(
                text,
                "remove the extra separator",
                left.range,
            ));
        }

        let mut left_priority = 0;
        if let Some(prefix) = left.get_definitions(self.operators).prefix
            && self.is_at_operand()
        {
            let operand = self.parse_expression(prefix.max_right.min(max_priority), depth + 1)?;
            left = apply_operator(left, vec![operand])?;
            left_priority = prefix.priority.min(max_priority);
        }
        left.may_be_operator = false;

        while let Some(definitions) = self.peek_definitions() {
            let postfix = definitions
                .postfix
                .filter(|postfix| is_applicable(postfix, left_priority, max_priority));
            // A name with both definitions is postfix only as the last item.
            let infix = definitions.infix.filter(|infix| {
                is_applicable(infix, left_priority, max_priority)
                    && (postfix.is_none() || self.items.len() > 1)
            });
            let Some(definition) = infix.or(postfix) else {
                break;
            };
            let operator = self.items.next().expect("an item was peeked");
            let mut operands = vec![left];
            if infix.is_some() {
                if self.items.peek().is_none() {
                    return Err(SyntaxError::new(
                        "a term is missing after this",
                        "add an operand, or remove the operator",
                        operator.range,
                    ));
                }
                operands.push(self.parse_expression(definition.max_right, depth + 1)?);
            }
            left = apply_operator(operator, operands)?;
            left_priority = definition.priority;
        }
        Ok(left)
    }

    fn peek_definitions(&mut self) -> Option<OperatorDefinitions> {
        Some(self.items.peek()?.get_definitions(self.operators))
    }

    /// Whether there is a next item and it can start an operand.
    fn is_at_operand(&mut self) -> bool {
        self.peek_definitions()
            .is_some_and(|next| next.infix.is_none() || next.prefix.is_some())
    }
}

fn is_applicable(operator: &OperatorPriority, left_priority: u16, max_priority: u16) -> bool {
    operator.priority <= max_priority && left_priority <= operator.max_left
}

/// As in SWI-Prolog, the operator `|` is read as `;`.
fn apply_operator(
    operator: ParsedTerm,
    operands: Vec<ParsedTerm>,
) -> Result<ParsedTerm, SyntaxError> {
    let start = operator.range.start.min(operands[0].range.start);
    let end = operator
        .range
        .end
        .max(operands[operands.len() - 1].range.end);
    let name = match operator.as_operator_name().expect("an operator is a name") {
        "|" => ";",
        name => name,
    };
    ParsedTerm::from_compound(name.into(), operands, start..end)
}

fn create_nesting_error(range: Range<usize>) -> SyntaxError {
    SyntaxError::new(
        format!("this term is nested more than {MAX_NESTING} levels deep"),
        "use a list, which may have any length, or split a long rule into several",
        range,
    )
}

/// The most likely fix when `unexpected` follows the complete expression `previous`.
fn select_hint(
    previous: &ParsedTerm,
    unexpected: &ParsedTerm,
    operators: &OperatorTable,
) -> &'static str {
    match unexpected.as_operator_name() {
        Some("!=" | "<>" | "/=") => return "inequality is written `\\=`",
        Some("<=") => return "less than or equal is written `=<`",
        Some(":-") => return "a full stop is probably missing before this rule",
        Some(name) if name.starts_with('.') => {
            return "end a clause with one full stop and a space";
        }
        _ => {}
    }
    if unexpected.get_definitions(operators).infix.is_some() {
        return "these operators are not associative: add brackets or a comma";
    }
    match previous.term {
        Term::Var(_) if unexpected.range.start == previous.range.end => {
            "a predicate's name begins with a lowercase letter"
        }
        Term::Atom(_) | Term::Var(_) | Term::Number(_) => {
            "quote a name that has spaces or begins with a digit, and put no space before `(`"
        }
        _ => "a full stop or a comma is probably missing before this",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Resolves names separated by spaces, and prints the result in functional notation.
    fn resolve_names(text: &str, operators: &OperatorTable) -> Result<String, SyntaxError> {
        let items = text
            .split(' ')
            .map(|name| ParsedTerm::from_name(name.into(), 0..0))
            .collect();
        Ok(format_canonical(&resolve_operators(items, operators)?.term))
    }

    fn format_canonical(term: &Term) -> String {
        let (name, args) = term.as_callable().unwrap();
        if args.is_empty() {
            return name.to_string();
        }
        let args = itertools::join(args.iter().map(format_canonical), " ");
        format!("{name}({args})")
    }

    #[test]
    fn priority_and_associativity_determine_structure() {
        let operators = OperatorTable::prolog();
        let cases = [
            ("a - b - c * d", "-(-(a b) *(c d))"),
            ("a ^ b ^ c", "^(a ^(b c))"),
            ("not a = b | c", ";(not(=(a b)) c)"),
            ("- = a", "=(- a)"),
        ];
        for (text, expected) in cases {
            assert_eq!(resolve_names(text, &operators).unwrap(), expected);
        }
    }

    #[test]
    fn operator_with_both_definitions_is_postfix_only_at_end() {
        let mut operators = OperatorTable::prolog();
        operators.define_operator(500, "yf", "+");
        assert_eq!(resolve_names("a + b +", &operators).unwrap(), "+(+(a b))");
    }

    #[test]
    fn malformed_sequences_are_errors() {
        for text in ["a = b = c", "a b", "a ,", ", a"] {
            assert!(
                resolve_names(text, &OperatorTable::prolog()).is_err(),
                "{text}"
            );
        }
        assert_eq!(resolve_names("a ,", &OperatorTable::asp()).unwrap(), "a");
    }
}
