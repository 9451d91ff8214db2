//! Arithmetic functions and aggregates, as in SWI-Prolog, except that an undefined result fails the
//! goal and does not raise an error.

use crate::diagnostics::{Diagnostic, Result};
use crate::logic::AggregateFunction;
use crate::store::Number::{self, Float, Int};
use crate::store::compute_compensated_sum;

/// `Ok(None)` if the result is undefined, as for a division by zero or an operand of the wrong
/// type. An integer overflow is an error.
pub type ArithmeticResult = Result<Option<Number>>;

pub type UnaryFunction = fn(Number) -> ArithmeticResult;
pub type BinaryFunction = fn(Number, Number) -> ArithmeticResult;

pub fn find_unary_function(name: &str) -> Option<UnaryFunction> {
    Some(match name {
        "+" => |x| Ok(Some(x)),
        "-" => |x| apply_unary(x, i64::checked_neg, |x| -x),
        "abs" => |x| apply_unary(x, i64::checked_abs, f64::abs),
        "sign" => |x| apply_unary(x, |x| Some(x.signum()), compute_sign),
        "float" => |x| check_finite(x.to_f64()),
        "round" | "integer" => |x| round_to_integer(x, f64::round),
        "truncate" => |x| round_to_integer(x, f64::trunc),
        "floor" => |x| round_to_integer(x, f64::floor),
        "ceiling" => |x| round_to_integer(x, f64::ceil),
        "sqrt" => |x| check_finite(x.to_f64().sqrt()),
        "exp" => |x| check_finite(x.to_f64().exp()),
        "log" => |x| check_finite(x.to_f64().ln()),
        "sin" => |x| check_finite(x.to_f64().sin()),
        "cos" => |x| check_finite(x.to_f64().cos()),
        _ => return None,
    })
}

pub fn find_binary_function(name: &str) -> Option<BinaryFunction> {
    Some(match name {
        "+" => add_numbers,
        "-" => subtract_numbers,
        "*" => |x, y| apply_binary(x, y, i64::checked_mul, |x, y| x * y),
        "/" => divide_numbers,
        "//" => |x, y| apply_integer_division(x, y, i64::checked_div),
        "rem" => |x, y| apply_integer_division(x, y, |x, y| Some(x.wrapping_rem(y))),
        "mod" => |x, y| apply_integer_division(x, y, |x, y| Some(compute_floored_remainder(x, y))),
        "div" => |x, y| apply_integer_division(x, y, compute_floored_quotient),
        "**" | "^" => compute_power,
        "min" => |x, y| Ok(Some(x.min(y))),
        "max" => |x, y| Ok(Some(x.max(y))),
        "gcd" => |x, y| apply_to_integers(x, y, compute_gcd),
        "/\\" => |x, y| apply_to_integers(x, y, |x, y| Some(x & y)),
        "\\/" => |x, y| apply_to_integers(x, y, |x, y| Some(x | y)),
        "xor" => |x, y| apply_to_integers(x, y, |x, y| Some(x ^ y)),
        ">>" => |x, y| apply_to_integers(x, y, shift_right),
        "<<" => |x, y| apply_to_integers(x, y, shift_left),
        _ => return None,
    })
}

pub fn add_numbers(x: Number, y: Number) -> ArithmeticResult {
    apply_binary(x, y, i64::checked_add, |x, y| x + y)
}

pub fn subtract_numbers(x: Number, y: Number) -> ArithmeticResult {
    apply_binary(x, y, i64::checked_sub, |x, y| x - y)
}

/// Aggregates one number per solution. Without solutions only `Count` and `SumOrZero` are defined.
pub fn compute_aggregate(
    function: AggregateFunction,
    mut numbers: Vec<Number>,
) -> ArithmeticResult {
    // A sum of floats depends on the order of its terms, and the order of facts must not matter.
    numbers.sort_unstable();
    match function {
        AggregateFunction::Count => check_overflow(i64::try_from(numbers.len()).ok()),
        AggregateFunction::SumOrZero => sum_numbers(&numbers),
        _ if numbers.is_empty() => Ok(None),
        AggregateFunction::Sum => sum_numbers(&numbers),
        AggregateFunction::Average => check_finite(sum_as_floats(&numbers) / numbers.len() as f64),
        AggregateFunction::Min => Ok(numbers.first().copied()),
        AggregateFunction::Max => Ok(numbers.last().copied()),
    }
}

fn sum_numbers(numbers: &[Number]) -> ArithmeticResult {
    let mut sum = Some(0_i64);
    for number in numbers {
        let Int(integer) = *number else {
            return check_finite(sum_as_floats(numbers));
        };
        sum = sum.and_then(|sum| sum.checked_add(integer));
    }
    check_overflow(sum)
}

fn sum_as_floats(numbers: &[Number]) -> f64 {
    compute_compensated_sum(numbers.iter().map(|number| number.to_f64())).sum
}

/// `result` is `None` if a checked operation overflowed.
fn check_overflow(result: Option<i64>) -> ArithmeticResult {
    match result {
        Some(integer) => Ok(Some(Int(integer))),
        None => Err(
            Diagnostic::error("an integer calculation overflows 64 bits")
                .with_hint("convert an operand with `float/1`")
                .into(),
        ),
    }
}

fn check_finite(result: f64) -> ArithmeticResult {
    Ok(result.is_finite().then_some(Float(result)))
}

fn apply_unary(
    x: Number,
    on_integer: fn(i64) -> Option<i64>,
    on_float: fn(f64) -> f64,
) -> ArithmeticResult {
    match x {
        Int(x) => check_overflow(on_integer(x)),
        Float(x) => check_finite(on_float(x)),
    }
}

/// The result is a float if either operand is.
fn apply_binary(
    x: Number,
    y: Number,
    on_integers: fn(i64, i64) -> Option<i64>,
    on_floats: fn(f64, f64) -> f64,
) -> ArithmeticResult {
    match (x, y) {
        (Int(x), Int(y)) => check_overflow(on_integers(x, y)),
        _ => check_finite(on_floats(x.to_f64(), y.to_f64())),
    }
}

fn apply_to_integers(
    x: Number,
    y: Number,
    function: fn(i64, i64) -> Option<i64>,
) -> ArithmeticResult {
    match (x, y) {
        (Int(x), Int(y)) => check_overflow(function(x, y)),
        _ => Ok(None),
    }
}

fn apply_integer_division(
    dividend: Number,
    divisor: Number,
    function: fn(i64, i64) -> Option<i64>,
) -> ArithmeticResult {
    if divisor == Int(0) {
        return Ok(None);
    }
    apply_to_integers(dividend, divisor, function)
}

fn round_to_integer(x: Number, round: fn(f64) -> f64) -> ArithmeticResult {
    match x {
        Int(_) => Ok(Some(x)),
        Float(x) => check_overflow(i64::try_from(round(x) as i128).ok()),
    }
}

/// The quotient of two integers is an integer if the division is exact.
fn divide_numbers(x: Number, y: Number) -> ArithmeticResult {
    match (x, y) {
        (Int(x), Int(y)) if y != 0 && x.wrapping_rem(y) == 0 => check_overflow(x.checked_div(y)),
        _ => check_finite(x.to_f64() / y.to_f64()),
    }
}

fn compute_power(base: Number, exponent: Number) -> ArithmeticResult {
    match (base, exponent) {
        (Int(base), Int(exponent)) if exponent >= 0 => {
            let exponent = u32::try_from(exponent).ok();
            check_overflow(exponent.and_then(|exponent| base.checked_pow(exponent)))
        }
        _ => check_finite(base.to_f64().powf(exponent.to_f64())),
    }
}

/// Unlike `f64::signum`, this maps zero to zero.
fn compute_sign(x: f64) -> f64 {
    if x == 0.0 { x } else { x.signum() }
}

/// The remainder with the sign of `divisor`.
fn compute_floored_remainder(dividend: i64, divisor: i64) -> i64 {
    let remainder = dividend.wrapping_rem(divisor);
    if remainder != 0 && (remainder < 0) != (divisor < 0) {
        remainder + divisor
    } else {
        remainder
    }
}

fn compute_floored_quotient(dividend: i64, divisor: i64) -> Option<i64> {
    dividend
        .checked_sub(compute_floored_remainder(dividend, divisor))?
        .checked_div(divisor)
}

fn compute_gcd(x: i64, y: i64) -> Option<i64> {
    if y == 0 {
        x.checked_abs()
    } else {
        compute_gcd(y, x.wrapping_rem(y))
    }
}

fn shift_right(x: i64, bit_count: i64) -> Option<i64> {
    Some(x >> u32::try_from(bit_count).ok()?.min(63))
}

fn shift_left(x: i64, bit_count: i64) -> Option<i64> {
    x.checked_mul(2_i64.checked_pow(u32::try_from(bit_count).ok()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::Error;

    fn apply_to_pair(name: &str, x: i64, y: i64) -> Option<Number> {
        find_binary_function(name).unwrap()(Int(x), Int(y)).unwrap()
    }

    #[test]
    fn mod_and_div_round_down_and_rem_truncates() {
        assert_eq!(apply_to_pair("mod", -7, 2), Some(Int(1)));
        assert_eq!(apply_to_pair("mod", 7, -2), Some(Int(-1)));
        assert_eq!(apply_to_pair("div", -7, 2), Some(Int(-4)));
        assert_eq!(apply_to_pair("rem", -7, 2), Some(Int(-1)));
        assert_eq!(apply_to_pair("//", -7, 2), Some(Int(-3)));
        assert_eq!(apply_to_pair("gcd", -12, 18), Some(Int(6)));
    }

    #[test]
    fn division_is_integral_when_exact_and_undefined_by_zero() {
        assert_eq!(apply_to_pair("/", 6, 3), Some(Int(2)));
        assert_eq!(apply_to_pair("/", 1, 4), Some(Float(0.25)));
        assert_eq!(apply_to_pair("/", 1, 0), None);
        assert_eq!(apply_to_pair("mod", 1, 0), None);
    }

    #[test]
    fn integer_overflow_is_an_error() {
        let result = add_numbers(Int(i64::MAX), Int(1));
        assert!(matches!(result, Err(Error::Failed(_))));
    }

    #[test]
    fn aggregates_match_hand_computed_values() {
        let numbers = vec![Int(4), Int(1), Int(1)];
        for (function, expected, expected_if_empty) in [
            (AggregateFunction::Count, Int(3), Some(Int(0))),
            (AggregateFunction::SumOrZero, Int(6), Some(Int(0))),
            (AggregateFunction::Sum, Int(6), None),
            (AggregateFunction::Average, Float(2.0), None),
            (AggregateFunction::Min, Int(1), None),
            (AggregateFunction::Max, Int(4), None),
        ] {
            let actual = compute_aggregate(function, numbers.clone()).unwrap();
            assert_eq!(actual, Some(expected));
            let actual_if_empty = compute_aggregate(function, Vec::new()).unwrap();
            assert_eq!(actual_if_empty, expected_if_empty);
        }
    }
}
