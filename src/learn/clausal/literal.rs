//! The literals of a rule body, as the search represents them.

use smallvec::SmallVec;

use crate::logic::Comparison;
use crate::store::{Value, ValueStore};

/// The arguments of the head are the variables 0, 1 and so on. Those of the body follow in the
/// order of their first occurrence.
pub type Var = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Var(Var),
    /// `_`, which matches any value and occurs in no other literal.
    Anonymous,
    Const(Value),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PredicateCall {
    /// An index into `Bias::modes`.
    pub mode_index: usize,
    pub args: SmallVec<Arg, 4>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BodyLiteral {
    Positive(PredicateCall),
    Negated(PredicateCall),
    /// A numeric comparison with another variable or with a threshold.
    Compare(Var, Comparison, Arg),
    Equal(Var, Arg),
    NotEqual(Var, Var),
}

impl Arg {
    pub fn as_var(self) -> Option<Var> {
        match self {
            Arg::Var(var) => Some(var),
            _ => None,
        }
    }

    /// The value of a constant, or of a variable in `row`. `_` has none.
    #[inline]
    pub fn get_value(self, row: &[Value]) -> Value {
        match self {
            Arg::Var(var) => row[var],
            Arg::Const(value) => value,
            Arg::Anonymous => unreachable!("`_` is never read"),
        }
    }

    fn rename_variable(self, rename: &mut impl FnMut(Var) -> Var) -> Arg {
        match self {
            Arg::Var(var) => Arg::Var(rename(var)),
            _ => self,
        }
    }
}

impl PredicateCall {
    pub fn variables(&self) -> impl Iterator<Item = Var> {
        self.args.iter().filter_map(|arg| arg.as_var())
    }

    pub fn count_anonymous_args(&self) -> usize {
        self.args
            .iter()
            .filter(|&&arg| arg == Arg::Anonymous)
            .count()
    }

    /// Replaces each `_` with a new variable, numbered from `first_var`.
    pub fn with_fresh_variables(&self, first_var: Var) -> PredicateCall {
        let mut call = self.clone();
        let anonymous_args = call.args.iter_mut().filter(|arg| **arg == Arg::Anonymous);
        for (arg, var) in anonymous_args.zip(first_var..) {
            *arg = Arg::Var(var);
        }
        call
    }

    fn rename_variables(&self, rename: &mut impl FnMut(Var) -> Var) -> PredicateCall {
        PredicateCall {
            mode_index: self.mode_index,
            args: self
                .args
                .iter()
                .map(|arg| arg.rename_variable(rename))
                .collect(),
        }
    }
}

impl BodyLiteral {
    pub fn args(&self) -> SmallVec<Arg, 4> {
        match *self {
            BodyLiteral::Positive(ref call) | BodyLiteral::Negated(ref call) => call.args.clone(),
            BodyLiteral::Compare(var, _, other) | BodyLiteral::Equal(var, other) => {
                SmallVec::from_iter([Arg::Var(var), other])
            }
            BodyLiteral::NotEqual(left, right) => {
                SmallVec::from_iter([Arg::Var(left), Arg::Var(right)])
            }
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = Var> + use<> {
        self.args().into_iter().filter_map(Arg::as_var)
    }

    pub fn rename_variables(&self, rename: &mut impl FnMut(Var) -> Var) -> BodyLiteral {
        match *self {
            BodyLiteral::Positive(ref call) => BodyLiteral::Positive(call.rename_variables(rename)),
            BodyLiteral::Negated(ref call) => BodyLiteral::Negated(call.rename_variables(rename)),
            BodyLiteral::Compare(var, comparison, other) => {
                let other = other.rename_variable(rename);
                BodyLiteral::Compare(rename(var), comparison, other)
            }
            BodyLiteral::Equal(var, other) => {
                let other = other.rename_variable(rename);
                BodyLiteral::Equal(rename(var), other)
            }
            BodyLiteral::NotEqual(left, right) => {
                BodyLiteral::NotEqual(rename(left), rename(right))
            }
        }
    }

    /// Whether the bindings in `row` satisfy the literal, which must not call a predicate.
    #[inline]
    pub fn evaluate_comparison(&self, row: &[Value], values: &ValueStore) -> bool {
        match *self {
            BodyLiteral::Equal(var, other) => row[var] == other.get_value(row),
            BodyLiteral::NotEqual(left, right) => row[left] != row[right],
            BodyLiteral::Compare(var, comparison, other) => {
                let left = values.as_number(row[var]);
                let right = values.as_number(other.get_value(row));
                left.zip(right).is_some_and(|(left, right)| {
                    comparison.is_satisfied_by(left.compare_numeric(right))
                })
            }
            BodyLiteral::Positive(_) | BodyLiteral::Negated(_) => {
                unreachable!("a call is evaluated by a probe")
            }
        }
    }
}
