//! Chooses a readable threshold between two adjacent values of a feature.

use crate::learn::search::find_shortest_number;
use crate::logic::Comparison;
use crate::store::Number;

/// The side of a threshold that a literal selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThresholdSide {
    Below,
    Above,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Threshold {
    pub comparison: Comparison,
    pub bound: Number,
}

impl Threshold {
    /// The number with the fewest digits in the middle half of the gap from `lower` to `upper`.
    /// Between consecutive integers it is the one on `side`, unless the values are averages, which
    /// need not be integers on other data.
    pub fn between_numbers(
        lower: f64,
        upper: f64,
        side: ThresholdSide,
        is_average: bool,
    ) -> Threshold {
        let (comparison, nearest_value) = match side {
            ThresholdSide::Below => (Comparison::LessOrEqual, lower),
            ThresholdSide::Above => (Comparison::GreaterOrEqual, upper),
        };
        let has_no_integer_between = upper - lower == 1.0 && lower.fract() == 0.0;
        let margin = (upper - lower) / 4.0;
        let mut bound = nearest_value;
        if (is_average || !has_no_integer_between)
            && let Some(shortest) =
                find_shortest_number(Number::Float(lower + margin), Number::Float(upper - margin))
            && lower < shortest.to_f64()
            && shortest.to_f64() < upper
        {
            bound = shortest.to_f64();
        }
        Threshold {
            comparison,
            bound: Number::from_f64(bound),
        }
    }

    /// The start of the year, month or day of `upper`, whichever is the first to be after `lower`.
    /// Both are `yyyymmdd.hhmmss` numbers.
    pub fn between_dates(lower: f64, upper: f64, side: ThresholdSide) -> Threshold {
        let year_start = (upper / 1e4).floor() * 1e4 + 101.0;
        let month_start = (upper / 100.0).floor() * 100.0 + 1.0;
        let day_start = upper.floor();
        let bound = [year_start, month_start, day_start]
            .into_iter()
            .find(|&start| start > lower)
            .unwrap_or(upper);
        let comparison = match side {
            ThresholdSide::Below => Comparison::Less,
            ThresholdSide::Above => Comparison::GreaterOrEqual,
        };
        Threshold {
            comparison,
            bound: Number::from_f64(bound),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ThresholdSide::{Above, Below};
    use super::*;

    #[test]
    fn numeric_thresholds_are_short() {
        for (lower, upper, side, is_average, expected) in [
            (70.0, 140.0, Above, false, 100.0),
            (2.0, 3.0, Above, false, 3.0),
            (2.0, 3.0, Below, false, 2.0),
            (2.0, 3.0, Below, true, 2.5),
        ] {
            assert_eq!(
                Threshold::between_numbers(lower, upper, side, is_average)
                    .bound
                    .to_f64(),
                expected
            );
        }
    }

    #[test]
    fn date_thresholds_start_the_longest_period() {
        for (lower, expected) in [
            (20231120.0, 20240101.0),
            (20240210.0, 20240301.0),
            (20240305.0, 20240315.0),
        ] {
            let threshold = Threshold::between_dates(lower, 20240315.12, Below);
            assert_eq!(threshold.comparison, Comparison::Less);
            assert_eq!(threshold.bound.to_f64(), expected);
        }
    }
}
