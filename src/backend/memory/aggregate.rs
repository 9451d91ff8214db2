//! Aggregates over a set of rows.

use crate::logic::AggregateFunction;
use crate::store::{Column, MISSING, compute_compensated_sum};

/// Aggregates the non-missing values of `column` in `rows`, or returns NaN if there are none.
/// Without a column it counts the rows.
#[inline]
pub fn compute_aggregate(
    function: AggregateFunction,
    column: Option<&Column>,
    rows: &[u32],
) -> f64 {
    let Some(column) = column else {
        return rows.len() as f64;
    };
    let values = column.floats();
    let codes = rows
        .iter()
        .map(|&row| column.codes[row as usize])
        .filter(|&code| code != MISSING);
    match function {
        // Codes are in the order of their values.
        AggregateFunction::Min => values[codes.min().unwrap_or(MISSING) as usize],
        AggregateFunction::Max => values[codes.max().unwrap_or(MISSING) as usize],
        _ => match compute_compensated_sum(codes.map(|code| values[code as usize])) {
            total if total.count == 0 => f64::NAN,
            total if function == AggregateFunction::Average => total.sum / total.count as f64,
            total => total.sum,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Cell, ColumnType, Number};

    #[test]
    fn aggregates_skip_missing_values() {
        use AggregateFunction::{Average, Count, Max, Min, Sum};
        // The rows hold 7, a missing value, 1 and 7.
        let mut column = Column::new("amount".into(), ColumnType::Number);
        column.values = vec![Cell::Number(Number::Int(1)), Cell::Number(Number::Int(7))];
        column.codes = vec![2, MISSING, 1, 2];
        let rows = [0, 1, 2, 3];
        assert_eq!(compute_aggregate(Count, None, &rows), 4.0);
        for (function, expected) in [(Sum, 15.0), (Average, 5.0), (Min, 1.0), (Max, 7.0)] {
            assert_eq!(compute_aggregate(function, Some(&column), &rows), expected);
            assert!(compute_aggregate(function, Some(&column), &[1]).is_nan());
        }
    }
}
