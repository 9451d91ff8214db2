//! What boosting needs of a loss function.

use super::examples::ExampleSets;
use super::objective::Statistics;
use crate::store::Bitset;

/// A loss over the training examples, at the weights that minimize it for the rules added so far.
///
/// A model has one or more outputs, such as a score for each class, and each rule adds its weight to one of
/// them. Rules are indexed in the order in which they were added.
pub trait Loss: Sized {
    /// In nats, including the L2 penalty on the weights.
    fn get_value(&self) -> f64;

    /// The coefficient of half the square of each rule's weight.
    fn get_l2_penalty(&self) -> f64;

    /// How many outputs can have rules.
    fn count_outputs(&self) -> usize;

    /// How many intercepts the model has. Each takes a clause.
    fn count_intercepts(&self) -> usize;

    /// The examples for which the output should be high, as positives, and those for which it should be low.
    fn label_examples(&self, output: usize) -> ExampleSets;

    /// For each example, the negated gradient and the Hessian of the loss by the output.
    fn compute_derivatives(&self, output: usize) -> Vec<Statistics>;

    /// The loss with one more rule, after refitting the weights.
    fn with_rule(&self, output: usize, covered: &Bitset) -> Self;

    /// The loss without one rule, after refitting the weights.
    fn without_rule(&self, rule_index: usize) -> Self;

    /// An estimate of how much the loss would rise without the rule.
    fn get_rule_importance(&self, rule_index: usize) -> f64;
}
