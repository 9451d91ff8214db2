//! The implementation of the built-in predicates.

use super::flow::{Flow, SolutionConsumer};
use crate::engine::arithmetic::{add_numbers, subtract_numbers};
use crate::engine::compile::Builtin;
use crate::store::{ColumnSet, Datum, Number, Value, ValueStore};

/// Passes the output arguments of each solution to `consumer`. `inputs` has one value for each of
/// `input_columns`, with which `builtin` must be callable.
pub fn solve_builtin(
    builtin: Builtin,
    input_columns: ColumnSet,
    inputs: &[Value],
    values: &ValueStore,
    consumer: SolutionConsumer,
) -> Flow {
    let argument = inputs[0];
    let is_true = match builtin {
        Builtin::Between => return solve_between(inputs, values, consumer),
        Builtin::Plus => return solve_plus(input_columns, inputs, values, consumer),
        Builtin::Number => values.as_number(argument).is_some(),
        Builtin::Integer => as_integer(argument, values).is_some(),
        Builtin::Float => matches!(values.as_number(argument), Some(Number::Float(_))),
        Builtin::Atom => matches!(values.get(argument), Some(Datum::Atom(_))),
        Builtin::String => matches!(values.get(argument), Some(Datum::Text(_))),
        Builtin::Atomic => !is_compound(argument, values),
        Builtin::Compound => is_compound(argument, values),
        Builtin::Ground => true,
    };
    succeed_if(is_true, consumer)
}

fn solve_between(inputs: &[Value], values: &ValueStore, consumer: SolutionConsumer) -> Flow {
    let is_unbounded = values
        .as_name(inputs[1])
        .is_some_and(|name| name == "inf" || name == "infinite");
    let high = if is_unbounded {
        Some(i64::MAX)
    } else {
        as_integer(inputs[1], values)
    };
    let (Some(low), Some(high)) = (as_integer(inputs[0], values), high) else {
        return Ok(());
    };
    let mut range = low..=high;
    match inputs.get(2) {
        Some(&value) => {
            let is_in_range = as_integer(value, values).is_some_and(|value| range.contains(&value));
            succeed_if(is_in_range, consumer)
        }
        None => {
            range.try_for_each(|integer| consumer(&[values.intern_number(Number::Int(integer))]))
        }
    }
}

fn solve_plus(
    input_columns: ColumnSet,
    inputs: &[Value],
    values: &ValueStore,
    consumer: SolutionConsumer,
) -> Flow {
    let (Some(first), Some(second)) = (values.as_number(inputs[0]), values.as_number(inputs[1]))
    else {
        return Ok(());
    };
    if let Some(&expected_sum) = inputs.get(2) {
        let sum = add_numbers(first, second)?;
        return succeed_if(
            sum.is_some() && sum == values.as_number(expected_sum),
            consumer,
        );
    }
    let output = if input_columns.contains(2) {
        subtract_numbers(second, first)?
    } else {
        add_numbers(first, second)?
    };
    match output {
        Some(output) => consumer(&[values.intern_number(output)]),
        None => Ok(()),
    }
}

fn succeed_if(condition: bool, consumer: SolutionConsumer) -> Flow {
    if condition { consumer(&[]) } else { Ok(()) }
}

fn as_integer(value: Value, values: &ValueStore) -> Option<i64> {
    match values.as_number(value)? {
        Number::Int(integer) => Some(integer),
        Number::Float(_) => None,
    }
}

fn is_compound(value: Value, values: &ValueStore) -> bool {
    matches!(
        values.get(value),
        Some(Datum::Compound { .. } | Datum::Cons { .. })
    )
}
