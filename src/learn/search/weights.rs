//! Example weights: the cost of a false positive, and the weights of individual examples.

use std::sync::Arc;

use crate::store::Bitset;

/// The weight of each example in an objective. A positive has its individual weight, and a negative has
/// `negative_weight` times its own.
#[derive(Clone, Debug)]
pub struct ExampleWeights {
    /// The cost of a false positive, where a false negative costs 1.
    pub negative_weight: f64,
    /// By example index. `None` gives each example the weight 1.
    individual: Option<Arc<[f64]>>,
}

impl ExampleWeights {
    /// `fp_cost` is the setting, which defaults to 1.
    pub fn new(fp_cost: Option<f64>) -> ExampleWeights {
        ExampleWeights {
            negative_weight: fp_cost.unwrap_or(1.0),
            individual: None,
        }
    }

    /// The weights for the rules of one class of a table. The majority class is the negative one, so the
    /// errors of its own rules are false negatives.
    pub fn for_class(fp_cost: Option<f64>, is_majority_class: bool) -> ExampleWeights {
        let weights = ExampleWeights::new(fp_cost);
        if is_majority_class {
            weights.swap_labels()
        } else {
            weights
        }
    }

    pub fn with_individual_weights(self, weights: Arc<[f64]>) -> ExampleWeights {
        let is_uniform = weights.iter().all(|&weight| weight == 1.0);
        ExampleWeights {
            individual: (!is_uniform).then_some(weights),
            ..self
        }
    }

    /// The weights after positives and negatives have exchanged roles, as they do for an exception.
    pub fn swap_labels(&self) -> ExampleWeights {
        ExampleWeights {
            negative_weight: 1.0 / self.negative_weight,
            ..self.clone()
        }
    }

    /// The example's weight without `negative_weight`.
    #[inline]
    pub fn get_individual_weight(&self, example: usize) -> f64 {
        self.individual
            .as_ref()
            .map_or(1.0, |weights| weights[example])
    }

    /// The sum of the individual weights of the examples that are in both sets.
    pub fn sum_individual_weights(&self, examples: &Bitset, covered: &Bitset) -> f64 {
        match &self.individual {
            None => examples.intersection_count(covered) as f64,
            Some(weights) => examples
                .intersection(covered)
                .map(|example| weights[example])
                .sum(),
        }
    }
}
