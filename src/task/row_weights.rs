//! The weights of the rows of the target table.
//!
//! A weight either repeats a row, which adds evidence, or makes it more important than other rows,
//! which does not. Significance tests need that distinction.

/// Both vectors have a positive number for each row.
#[derive(Clone, Debug)]
pub struct RowWeights {
    /// How many identical rows each row stands for.
    repeat_counts: Vec<f64>,
    /// The relative cost of misclassifying each row. Their mean over the repeated rows is 1.
    importances: Vec<f64>,
}

impl RowWeights {
    /// `sample_weights` are repeat counts if all are integers, and otherwise importances.
    /// `class_weights` has the weight of each row's class, which is always an importance. Returns
    /// `None` if the weights are equivalent to none.
    #[cfg(any(test, feature = "python"))]
    pub fn new(sample_weights: &[f64], class_weights: &[f64]) -> Option<RowWeights> {
        let mut repeat_counts = sample_weights.to_vec();
        let mut importances = class_weights.to_vec();
        let are_counts = sample_weights
            .iter()
            .all(|&weight| weight.fract() == 0.0 && weight <= f64::from(u32::MAX));
        if !are_counts {
            repeat_counts.fill(1.0);
            scale_to_unit_maximum(&mut importances);
            for (importance, weight) in importances.iter_mut().zip(sample_weights) {
                *importance *= weight;
            }
        }
        scale_to_unit_maximum(&mut importances);
        let mut weights = RowWeights {
            repeat_counts,
            importances,
        };
        let total_count: f64 = weights.repeat_counts.iter().sum();
        let total_weight = weights.sum_weights(0..sample_weights.len() as u32);
        for importance in &mut weights.importances {
            *importance *= total_count / total_weight;
        }
        let has_repeats = total_count > sample_weights.len() as f64;
        (has_repeats || weights.has_importances()).then_some(weights)
    }

    /// Whether some rows are more important than others.
    pub fn has_importances(&self) -> bool {
        self.importances.iter().any(|&importance| importance != 1.0)
    }

    /// The row's repeat count times its importance.
    pub fn get_weight(&self, row: u32) -> f64 {
        self.repeat_counts[row as usize] * self.importances[row as usize]
    }

    pub fn sum_weights(&self, rows: impl IntoIterator<Item = u32>) -> f64 {
        rows.into_iter().map(|row| self.get_weight(row)).sum()
    }

    /// Kish's effective sample size: how many equally important rows are as much evidence as `rows`.
    pub fn compute_effective_count(&self, rows: &[u32]) -> f64 {
        let square_sum: f64 = rows
            .iter()
            .map(|&row| self.get_weight(row) * self.importances[row as usize])
            .sum();
        let total_weight = self.sum_weights(rows.iter().copied());
        total_weight * (total_weight / square_sum)
    }
}

/// Also limits the ratio of two importances, so that their squares do not underflow.
#[cfg(any(test, feature = "python"))]
fn scale_to_unit_maximum(importances: &mut [f64]) {
    const MIN_IMPORTANCE: f64 = 1e-12;
    let maximum = importances.iter().copied().fold(0.0, f64::max);
    for importance in importances {
        *importance = (*importance / maximum).max(MIN_IMPORTANCE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_integer_sample_weights_add_evidence() {
        let repeated = RowWeights::new(&[1.0, 3.0], &[1.0, 1.0]).unwrap();
        assert_eq!(repeated.compute_effective_count(&[0, 1]), 4.0);
        // (1 + 3)^2 / (1 + 9)
        for weights in [
            RowWeights::new(&[0.25, 0.75], &[1.0, 1.0]),
            RowWeights::new(&[1.0, 1.0], &[1.0, 3.0]),
        ] {
            assert!((weights.unwrap().compute_effective_count(&[0, 1]) - 1.6).abs() < 1e-12);
        }
    }

    #[test]
    fn equal_importances_are_no_weights() {
        assert!(RowWeights::new(&[0.1; 3], &[7.0; 3]).is_none());
    }
}
