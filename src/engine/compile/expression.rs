//! Compiled arithmetic expressions.

use std::f64::consts::{E, PI};

use super::pattern::TermPattern;
use crate::engine::arithmetic::{
    ArithmeticResult, BinaryFunction, UnaryFunction, find_binary_function, find_unary_function,
};
use crate::logic::Term;
use crate::store::{Bitset, Datum, Number, Value, ValueStore};

#[derive(Clone, Debug)]
pub enum Expression {
    Leaf(TermPattern),
    Unary(UnaryFunction, Box<Expression>),
    Binary(BinaryFunction, Box<Expression>, Box<Expression>),
}

impl Expression {
    /// The error is the first subterm whose functor is not an arithmetic function.
    pub fn from_term<'t>(
        term: &'t Term,
        compile_leaf: &mut impl FnMut(&Term) -> TermPattern,
    ) -> Result<Expression, &'t Term> {
        Ok(match term.as_callable() {
            None => Expression::Leaf(compile_leaf(term)),
            Some(("pi", [])) => Expression::Leaf(compile_leaf(&Term::Number(Number::Float(PI)))),
            Some(("e", [])) => Expression::Leaf(compile_leaf(&Term::Number(Number::Float(E)))),
            Some((name, [operand])) => Expression::Unary(
                find_unary_function(name).ok_or(term)?,
                Box::new(Expression::from_term(operand, compile_leaf)?),
            ),
            Some((name, [left, right])) => {
                let left = Box::new(Expression::from_term(left, compile_leaf)?);
                let right = Box::new(Expression::from_term(right, compile_leaf)?);
                Expression::Binary(find_binary_function(name).ok_or(term)?, left, right)
            }
            Some(_) => return Err(term),
        })
    }

    pub fn visit_slots(&self, visit: &mut impl FnMut(usize)) {
        match self {
            Expression::Leaf(pattern) => pattern.visit_slots(visit),
            Expression::Unary(_, operand) => operand.visit_slots(visit),
            Expression::Binary(_, left, right) => {
                left.visit_slots(visit);
                right.visit_slots(visit);
            }
        }
    }

    pub fn find_unbound_slot(&self, bound_slots: &Bitset) -> Option<usize> {
        let mut unbound_slot = None;
        self.visit_slots(&mut |slot| {
            if !bound_slots[slot] {
                unbound_slot.get_or_insert(slot);
            }
        });
        unbound_slot
    }

    pub fn compute_value(&self, env: &[Value], values: &ValueStore) -> ArithmeticResult {
        match self {
            Expression::Leaf(pattern) => evaluate_value(pattern.build_value(env, values)?, values),
            Expression::Unary(function, operand) => match operand.compute_value(env, values)? {
                Some(operand) => function(operand),
                None => Ok(None),
            },
            Expression::Binary(function, left, right) => {
                let left = left.compute_value(env, values)?;
                let right = right.compute_value(env, values)?;
                match (left, right) {
                    (Some(left), Some(right)) => function(left, right),
                    _ => Ok(None),
                }
            }
        }
    }
}

/// A variable may be bound to an expression, as by the fact `price(bolt, 1/4)`.
fn evaluate_value(value: Value, values: &ValueStore) -> ArithmeticResult {
    let Some(Datum::Compound { .. }) = values.get(value) else {
        return Ok(values.as_number(value));
    };
    let term = Term::from_value(value, values);
    let compiled = Expression::from_term(&term, &mut |leaf| {
        TermPattern::Const(leaf.to_value(values).expect("a value is ground"))
    });
    match compiled {
        Ok(expression) => expression.compute_value(&[], values),
        Err(_non_arithmetic_subterm) => Ok(None),
    }
}
