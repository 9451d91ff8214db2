//! Numbers, their two orders, and compensated summation.
//!
//! `Ord`, `Eq` and `Hash` treat numbers as terms, so `1` and `1.0` differ.
//! [`Number::compare_numeric`] compares their arithmetic values.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

/// Every integer of smaller magnitude is exactly representable as an `f64`: this is just below
/// 2^53.
const EXACT_INTEGER_LIMIT: f64 = 9e15;

/// An integer or a finite float. `1` and `1.0` are different terms with equal arithmetic values.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// An integer, such as `1`.
    Int(i64),
    /// A float, such as `1.0`.
    Float(f64),
}

impl Number {
    /// The nearest float.
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Int(int) => int as f64,
            Number::Float(float) => float,
        }
    }

    /// An `Int` if `float` is integral and small enough to be exact, and otherwise a `Float`.
    pub(crate) fn from_f64(float: f64) -> Number {
        if float.fract() == 0.0 && float.abs() < EXACT_INTEGER_LIMIT {
            Number::Int(float as i64)
        } else {
            Number::Float(float)
        }
    }

    /// Converts text to a normalized number as SQL does: `007` and `7.0` are both 7.
    pub(crate) fn parse_decimal(text: &str) -> Option<Number> {
        if let Ok(int) = text.parse() {
            return Some(Number::Int(int));
        }
        let float: f64 = text.parse().ok()?;
        float.is_finite().then(|| Number::from_f64(float))
    }

    /// Converts an integral float to the equal integer.
    pub(crate) fn normalize(self) -> Number {
        match self {
            Number::Int(_) => self,
            Number::Float(float) => Number::from_f64(float),
        }
    }

    /// Compares arithmetic values, so `1` equals `1.0`.
    #[inline]
    pub(crate) fn compare_numeric(self, other: Number) -> Ordering {
        match (self, other) {
            (Number::Int(left), Number::Int(right)) => left.cmp(&right),
            // Adding zero turns -0.0 into 0.0.
            _ => (self.to_f64() + 0.0).total_cmp(&(other.to_f64() + 0.0)),
        }
    }
}

/// The sum of a sequence of floats, and its length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CompensatedSum {
    pub sum: f64,
    pub count: usize,
}

/// Sums `floats`. As in SQLite, the rounding error of each addition is
/// accumulated separately (Knuth's TwoSum), so the sum is nearly independent of the order.
#[inline]
pub fn compute_compensated_sum(floats: impl IntoIterator<Item = f64>) -> CompensatedSum {
    let mut sum = 0.0_f64;
    let mut compensation = 0.0;
    let mut count = 0;
    for addend in floats {
        let next_sum = sum + addend;
        let rounded_addend = next_sum - sum;
        compensation += (sum - (next_sum - rounded_addend)) + (addend - rounded_addend);
        sum = next_sum;
        count += 1;
    }
    CompensatedSum {
        sum: sum + compensation,
        count,
    }
}

/// Prolog's standard order: by arithmetic value, with a float before the equal integer.
impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        match (*self, *other) {
            (Number::Int(left), Number::Int(right)) => left.cmp(&right),
            (Number::Float(left), Number::Float(right)) => left.total_cmp(&right),
            (Number::Float(_), Number::Int(_)) => self.compare_numeric(*other).then(Ordering::Less),
            (Number::Int(_), Number::Float(_)) => {
                self.compare_numeric(*other).then(Ordering::Greater)
            }
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Number) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(match *self {
            Number::Int(int) => int as u64,
            Number::Float(float) => float.to_bits(),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::Number::{Float, Int};
    use super::*;

    #[test]
    fn standard_order_distinguishes_numerically_equal_numbers() {
        assert!(Float(1.0) < Int(1) && Int(1) < Float(1.5));
        assert!(Float(1.0).compare_numeric(Int(1)).is_eq());
        assert!(Float(-0.0).compare_numeric(Int(0)).is_eq());
    }

    #[test]
    fn parse_decimal_normalizes_and_rejects_non_finite_values() {
        assert_eq!(Number::parse_decimal("007"), Some(Int(7)));
        assert_eq!(Number::parse_decimal("7.0"), Some(Int(7)));
        assert_eq!(Number::parse_decimal("1e16"), Some(Float(1e16)));
        assert_eq!(Number::parse_decimal("inf"), None);
    }

    #[test]
    fn compensated_sum_recovers_absorbed_addends() {
        let total = compute_compensated_sum([1.0, 1e100, 1.0, -1e100]);
        assert_eq!(total, CompensatedSum { sum: 2.0, count: 4 });
    }
}
