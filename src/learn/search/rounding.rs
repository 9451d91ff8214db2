//! Numbers as a theory prints them: thresholds with few digits, and confidences with two.

use crate::model::CoverageWeights;
use crate::store::{ColumnType, Number};

/// A cut that has `low` at or below it and `high` above. Between dates it is `low`, since not every number
/// encodes a date.
pub fn choose_cut_between(low: Number, high: Number, column_type: ColumnType) -> Number {
    if column_type.is_date() {
        low
    } else {
        find_shortest_number(low, high).unwrap_or(low)
    }
}

/// The number with the fewest digits from `inclusive` to `exclusive`, in either direction. Of several, the one
/// nearest to the midpoint.
pub fn find_shortest_number(inclusive: Number, exclusive: Number) -> Option<Number> {
    /// More digits than an `f64` has.
    const MAX_DIGITS: i32 = 18;
    let from = inclusive.to_f64();
    let to = exclusive.to_f64();
    let max_power = from.abs().max(to.abs()).log10().ceil() as i32 + 1;
    let number = (max_power - MAX_DIGITS..=max_power)
        .rev()
        .find_map(|power| find_multiple(power, from, to))?;
    let is_integer = number.fract() == 0.0 && number.abs() < 1e15;
    Some(if is_integer {
        Number::Int(number as i64)
    } else {
        Number::Float(number)
    })
}

/// The multiple of `10^power` that is nearest to the midpoint, if one lies from `from` up to but not at `to`.
fn find_multiple(power: i32, from: f64, to: f64) -> Option<f64> {
    let midpoint = from / 2.0 + to / 2.0;
    let nearest = (midpoint / 10_f64.powi(power)).round();
    [nearest, nearest - 1.0, nearest + 1.0]
        .into_iter()
        // Parsing makes 3e-1 exactly 0.3, where a product would be 0.30000000000000004. Adding 0 removes -0.
        .filter_map(|digits| format!("{}e{power}", digits + 0.0).parse::<f64>().ok())
        .filter(|&number| {
            if from < to {
                from <= number && number < to
            } else {
                to < number && number <= from
            }
        })
        .min_by(|a, b| (a - midpoint).abs().total_cmp(&(b - midpoint).abs()))
}

/// A confidence or a weight as a theory prints it. Adding 0 turns -0 into 0.
pub fn round_to_hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0 + 0.0
}

/// `(p + 1) / (p + n + 2)`, rounded, and at most 0.99.
pub fn compute_laplace_accuracy(correct_count: usize, error_count: usize) -> f64 {
    estimate_confidence(CoverageWeights {
        correct: correct_count as f64,
        incorrect: error_count as f64,
    })
}

/// [`compute_laplace_accuracy`] of weighted rows.
pub fn estimate_confidence(weights: CoverageWeights) -> f64 {
    round_to_hundredths((weights.correct + 1.0) / (weights.correct + weights.incorrect + 2.0))
        .min(0.99)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_shortest(inclusive: f64, exclusive: f64) -> String {
        find_shortest_number(Number::Float(inclusive), Number::Float(exclusive))
            .unwrap()
            .to_string()
    }

    #[test]
    fn a_threshold_has_the_fewest_digits_and_is_never_the_exclusive_end() {
        assert_eq!(format_shortest(2.0, 3.0), "2");
        assert_eq!(format_shortest(3.0, 2.0), "3");
        assert_eq!(format_shortest(0.2871, 0.3142), "0.3");
        assert_eq!(format_shortest(87.0, 143.0), "100");
        assert_eq!(format_shortest(-0.4, 12.5), "0");
        assert_eq!(format_shortest(-1.437, -1.4), "-1.42");
    }

    #[test]
    fn laplace_accuracy_adds_one_example_of_each_label() {
        assert_eq!(compute_laplace_accuracy(7, 1), 0.8);
        assert_eq!(compute_laplace_accuracy(0, 0), 0.5);
        assert_eq!(compute_laplace_accuracy(1000, 0), 0.99);
    }
}
