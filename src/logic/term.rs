//! Prolog terms as syntax trees, and their conversion to and from interned values.
//!
//! A term owns its names, so it is independent of any [`ValueStore`]. The constructors keep one
//! representation per term: a compound has arguments, and the tail of a list is not a list.

use std::sync::Arc;

use smallvec::SmallVec;

use super::predicate::Predicate;
use crate::store::{Datum, Name, Number, Tuple, Value, ValueStore};

/// A Prolog term. `parse` reads one, and `Display` prints it in the same syntax.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Term {
    /// A variable. Each occurrence of `_` is a distinct variable.
    Var(Name),
    /// An integer or a float.
    Number(Number),
    /// An atom, without quotes.
    Atom(Name),
    /// A string.
    Text(Name),
    /// A functor name and at least one argument.
    Compound(Name, Arc<[Term]>),
    /// Items and an optional tail, which follows at least one item and is not itself a list.
    List(Vec<Term>, Option<Box<Term>>),
}

impl Predicate {
    /// Converts the term `name/arity`.
    pub(crate) fn from_indicator(term: &Term) -> Option<Predicate> {
        let ("/", [Term::Atom(name), arity]) = term.as_callable()? else {
            return None;
        };
        Some(Predicate::new(name.clone(), arity.as_usize()?))
    }

    /// The ground atom of this predicate with `args`.
    pub(crate) fn build_atom(&self, args: &[Value], values: &ValueStore) -> Term {
        let args = args.iter().map(|&arg| Term::from_value(arg, values));
        Term::call(self.name.clone(), args)
    }
}

impl Term {
    /// A variable.
    pub fn var(name: impl Into<Name>) -> Term {
        Term::Var(name.into())
    }

    /// An atom.
    pub fn atom(name: impl Into<Name>) -> Term {
        Term::Atom(name.into())
    }

    /// An integer.
    pub fn int(int: i64) -> Term {
        Term::Number(Number::Int(int))
    }

    /// A compound, or an atom if `args` is empty.
    pub fn call(name: impl Into<Name>, args: impl IntoIterator<Item = Term>) -> Term {
        let args: Arc<[Term]> = args.into_iter().collect();
        if args.is_empty() {
            Term::atom(name)
        } else {
            Term::Compound(name.into(), args)
        }
    }

    /// `[items | tail]`. If `tail` is not a list, `items` must not be empty.
    pub fn list(mut items: Vec<Term>, tail: Option<Term>) -> Term {
        match tail {
            Some(Term::List(tail_items, tail)) => {
                items.extend(tail_items);
                Term::List(items, tail)
            }
            tail => Term::List(items, tail.map(Box::new)),
        }
    }

    /// Joins `goals` with the right-associative `,`. The empty conjunction is `true`.
    pub(crate) fn conjunction(
        goals: impl IntoIterator<Item = Term, IntoIter: DoubleEndedIterator>,
    ) -> Term {
        goals
            .into_iter()
            .rev()
            .reduce(|rest, goal| Term::call(",", [goal, rest]))
            .unwrap_or_else(|| Term::atom("true"))
    }

    /// The name and the arguments of an atom or a compound.
    pub fn as_callable(&self) -> Option<(&str, &[Term])> {
        match self {
            Term::Atom(name) => Some((name, &[])),
            Term::Compound(name, args) => Some((name, args)),
            _ => None,
        }
    }

    /// The arguments of a compound. Empty for any other term.
    pub fn args(&self) -> &[Term] {
        match self {
            Term::Compound(_, args) => args,
            _ => &[],
        }
    }

    /// The predicate of an atom or a compound.
    pub(crate) fn predicate(&self) -> Option<Predicate> {
        let (name, args) = self.as_callable()?;
        Some(Predicate::new(name, args.len()))
    }

    /// The value of a non-negative integer.
    pub(crate) fn as_usize(&self) -> Option<usize> {
        match self {
            Term::Number(Number::Int(int)) => usize::try_from(*int).ok(),
            _ => None,
        }
    }

    /// The operands of a chain of the binary `operator`, such as the goals of a conjunction.
    pub(crate) fn split_operands(&self, operator: &str) -> Vec<&Term> {
        match self.as_callable() {
            Some((name, [left, right])) if name == operator => {
                let mut operands = left.split_operands(operator);
                operands.extend(right.split_operands(operator));
                operands
            }
            _ => vec![self],
        }
    }

    /// The term and all its subterms, in pre-order.
    pub(crate) fn subterms(&self) -> impl Iterator<Item = &Term> {
        let mut stack: SmallVec<&Term, 8> = [self].into();
        std::iter::from_fn(move || {
            let term = stack.pop()?;
            match term {
                Term::Compound(_, args) => stack.extend(args.iter().rev()),
                Term::List(items, tail) => stack.extend(items.iter().chain(tail.as_deref()).rev()),
                _ => {}
            }
            Some(term)
        })
    }

    /// Every occurrence of a variable other than `_`, from left to right.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &Name> {
        self.subterms().filter_map(|term| match term {
            Term::Var(name) if name != "_" => Some(name),
            _ => None,
        })
    }

    /// Replaces each outermost subterm for which `get_replacement` returns a term.
    pub fn replace_subterms(
        &self,
        get_replacement: &mut impl FnMut(&Term) -> Option<Term>,
    ) -> Term {
        if let Some(replacement) = get_replacement(self) {
            return replacement;
        }
        match self {
            Term::Compound(name, args) => {
                let args = args.iter().map(|arg| arg.replace_subterms(get_replacement));
                Term::call(name.clone(), args)
            }
            Term::List(items, tail) => {
                let items = items
                    .iter()
                    .map(|item| item.replace_subterms(get_replacement))
                    .collect();
                let tail = tail
                    .as_ref()
                    .map(|tail| tail.replace_subterms(get_replacement));
                Term::list(items, tail)
            }
            _ => self.clone(),
        }
    }

    /// Replaces each variable, including `_`, for which `get_binding` returns a term.
    pub(crate) fn substitute_variables(
        &self,
        mut get_binding: impl FnMut(&Name) -> Option<Term>,
    ) -> Term {
        self.replace_subterms(&mut |term| match term {
            Term::Var(name) => get_binding(name),
            _ => None,
        })
    }

    /// Interns the term. `None` if it is not ground.
    pub(crate) fn to_value(&self, values: &ValueStore) -> Option<Value> {
        Some(match self {
            Term::Var(_) => return None,
            Term::Number(number) => values.intern_number(*number),
            Term::Atom(name) => values.intern_atom(name),
            Term::Text(text) => values.intern(Datum::Text(text.clone())),
            Term::Compound(name, args) => {
                let functor = values.intern_atom(name);
                values.intern_compound(functor, &Term::to_tuple(args, values)?)
            }
            Term::List(items, tail) => {
                let items = Term::to_tuple(items, values)?;
                let tail = match tail {
                    Some(tail) => tail.to_value(values)?,
                    None => values.intern(Datum::Nil),
                };
                values.intern_list(&items, tail)
            }
        })
    }

    /// Interns `terms`. `None` if any of them is not ground.
    pub(crate) fn to_tuple(terms: &[Term], values: &ValueStore) -> Option<Tuple> {
        terms.iter().map(|term| term.to_value(values)).collect()
    }

    pub(crate) fn from_value(value: Value, values: &ValueStore) -> Term {
        match values.get(value) {
            None | Some(Datum::Number(_)) => {
                let number = values.as_number(value);
                Term::Number(number.expect("a value without a datum is an inline integer"))
            }
            Some(Datum::Nil) => Term::List(Vec::new(), None),
            Some(Datum::Atom(name)) => Term::Atom(name.clone()),
            Some(Datum::Text(text)) => Term::Text(text.clone()),
            Some(Datum::Compound { functor, args, .. }) => {
                let name = values.as_name(*functor).expect("a functor is an atom");
                let args = args.iter().map(|&arg| Term::from_value(arg, values));
                Term::call(name.clone(), args)
            }
            Some(Datum::Cons { .. }) => {
                let mut items = Vec::new();
                let mut remainder = value;
                while let Some(Datum::Cons { head, tail, .. }) = values.get(remainder) {
                    items.push(Term::from_value(*head, values));
                    remainder = *tail;
                }
                Term::list(items, Some(Term::from_value(remainder, values)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_term(text: &str) -> Term {
        text.parse().unwrap()
    }

    #[test]
    fn ground_terms_round_trip_through_values() {
        let values = ValueStore::default();
        let term = parse_term(r#"f(a, "a", 1, 1.0, [], [b, [c] | d])"#);
        let value = term.to_value(&values).unwrap();
        assert_eq!(Term::from_value(value, &values), term);
        assert_eq!(parse_term("f([a | _])").to_value(&values), None);
    }

    #[test]
    fn variables_are_listed_in_order_without_anonymous_ones() {
        let term = parse_term("f(Y, [_, X | Z], Y)");
        assert_eq!(term.variables().collect::<Vec<_>>(), ["Y", "X", "Z", "Y"]);
    }

    #[test]
    fn substitution_flattens_list_tail() {
        let term = parse_term("[a | Tail]").substitute_variables(|_| Some(parse_term("[b]")));
        assert_eq!(term, parse_term("[a, b]"));
    }

    #[test]
    fn operands_are_split_regardless_of_association() {
        let term = parse_term("(a, b), (c ; d), e");
        let expected = ["a", "b", "c ; d", "e"].map(parse_term);
        assert_eq!(term.split_operands(","), expected.each_ref());
    }
}
