//! Multinomial logistic regression over rules, fitted by Newton's method.
//!
//! Examples that the same rules cover form one group, so the work grows with the groups and not with the examples.

use itertools::Itertools;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::examples::ExampleSets;
use super::linear_algebra::{
    add_vector, compute_dot_product, factorize_cholesky, substitute_backward, substitute_forward,
};
use super::loss::Loss;
use super::objective::Statistics;
use crate::store::{Bitset, collect_bitset, create_full_bitset};

struct LogisticParameters {
    /// The L2 penalty on a rule's weight, which keeps the probabilities away from 0 and 1.
    rule_penalty: f64,
    /// The L2 penalty on an intercept: just enough to keep it finite.
    intercept_penalty: f64,
    max_iterations: usize,
    /// How often a step is halved while it would raise the loss.
    max_halvings: i32,
    /// Fitting ends after a step that is predicted to save less than this many nats.
    min_improvement: f64,
    /// With more classes, adding or removing a rule refits only the weights of its class, since a joint fit is
    /// cubic in the number of weights.
    max_joint_classes: usize,
}

const PARAMETERS: LogisticParameters = LogisticParameters {
    rule_penalty: 1.0,
    intercept_penalty: 1e-3,
    max_iterations: 30,
    max_halvings: 40,
    min_improvement: 0.05,
    max_joint_classes: 24,
};

/// Groups are summed in blocks of this many, so that the sum is the same on any number of threads.
const BLOCK_SIZE: usize = 256;
const MIN_HESSIAN: f64 = 1e-12;

#[derive(Clone, Copy)]
struct ClassWeight {
    class: usize,
    value: f64,
}

#[derive(Clone, Copy)]
struct ClassCount {
    class: usize,
    count: f64,
}

/// The examples that the same rules cover.
#[derive(Clone)]
struct ExampleGroup {
    /// The indexes of those rules' weights.
    weight_indexes: SmallVec<u32, 12>,
    class_counts: SmallVec<ClassCount, 2>,
    /// The sum of the odds of all classes.
    total_odds: f64,
}

impl ExampleGroup {
    fn count_examples(&self) -> f64 {
        self.class_counts.iter().map(|entry| entry.count).sum()
    }

    fn count_class(&self, class: usize) -> f64 {
        self.class_counts
            .iter()
            .find(|entry| entry.class == class)
            .map_or(0.0, |entry| entry.count)
    }

    fn add_example(&mut self, class: usize) {
        match self
            .class_counts
            .iter_mut()
            .find(|entry| entry.class == class)
        {
            Some(entry) => entry.count += 1.0,
            None => self.class_counts.push(ClassCount { class, count: 1.0 }),
        }
    }
}

/// The negated gradient of the loss, and the lower triangle of its Hessian.
struct NewtonSystem {
    gradient: Vec<f64>,
    hessian: Vec<Vec<f64>>,
}

impl NewtonSystem {
    fn new(size: usize) -> NewtonSystem {
        NewtonSystem {
            gradient: vec![0.0; size],
            hessian: (1..=size).map(|length| vec![0.0; length]).collect(),
        }
    }

    fn add_system(&mut self, other: &NewtonSystem) {
        add_vector(&mut self.gradient, &other.gradient);
        for (row, other_row) in self.hessian.iter_mut().zip(&other.hessian) {
            add_vector(row, other_row);
        }
    }
}

/// A weight that is being fitted and applies to a group.
struct ActiveWeight {
    /// Its index in the Newton system.
    row: usize,
    class: usize,
    probability: f64,
}

#[derive(Clone)]
pub struct LogisticModel<'a> {
    class_indexes: &'a [usize],
    class_count: usize,
    /// The intercepts of all classes but the last, which has none, and then a weight for each rule.
    weights: Vec<ClassWeight>,
    /// For each example, its group.
    group_indexes: Vec<usize>,
    groups: Vec<ExampleGroup>,
    /// The negated log likelihood, with the penalty.
    loss: f64,
    rule_importances: Vec<f64>,
}

impl<'a> LogisticModel<'a> {
    /// The model with only intercepts. `class_indexes` has each example's class.
    pub fn new(class_indexes: &'a [usize], class_count: usize) -> LogisticModel<'a> {
        let mut counts = vec![0.0_f64; class_count];
        for &class in class_indexes {
            counts[class] += 1.0;
        }
        let weights = (0..class_count - 1)
            .map(|class| ClassWeight {
                class,
                value: ((counts[class] + 0.5) / (counts[class_count - 1] + 0.5)).ln(),
            })
            .collect();
        let group = ExampleGroup {
            weight_indexes: SmallVec::new(),
            class_counts: counts
                .into_iter()
                .enumerate()
                .map(|(class, count)| ClassCount { class, count })
                .collect(),
            total_odds: 1.0,
        };
        let model = LogisticModel {
            class_indexes,
            class_count,
            weights,
            group_indexes: vec![0; class_indexes.len()],
            groups: vec![group],
            loss: 0.0,
            rule_importances: Vec::new(),
        };
        model.fit_weights(0)
    }

    /// 0 for the last class.
    pub fn get_intercept(&self, class: usize) -> f64 {
        if class < self.count_intercepts() {
            self.weights[class].value
        } else {
            0.0
        }
    }

    pub fn get_rule_weight(&self, rule_index: usize) -> f64 {
        self.weights[self.count_intercepts() + rule_index].value
    }

    fn get_penalty(&self, weight_index: usize) -> f64 {
        if weight_index < self.count_intercepts() {
            PARAMETERS.intercept_penalty
        } else {
            PARAMETERS.rule_penalty
        }
    }

    fn compute_probability(&self, group: &ExampleGroup, class: usize) -> f64 {
        let weights = group
            .weight_indexes
            .iter()
            .map(|&index| self.weights[index as usize]);
        let rule_sum: f64 = weights
            .filter(|weight| weight.class == class)
            .map(|weight| weight.value)
            .sum();
        (self.get_intercept(class) + rule_sum).exp() / group.total_odds
    }

    /// Recomputes the loss and each group's `total_odds` from the weights.
    fn update_loss(&mut self) {
        let base_odds = (0..self.class_count)
            .map(|class| self.get_intercept(class).exp())
            .collect_vec();
        let factors = self
            .weights
            .iter()
            .map(|&weight| ClassWeight {
                value: weight.value.exp(),
                ..weight
            })
            .collect_vec();
        let block_losses: Vec<f64> = self
            .groups
            .par_chunks_mut(BLOCK_SIZE)
            .map(|block| update_block(block, &base_odds, &factors))
            .collect();
        let penalties = self
            .weights
            .iter()
            .enumerate()
            .map(|(index, weight)| self.get_penalty(index) * weight.value.powi(2) / 2.0);
        self.loss = penalties.chain(block_losses).sum();
    }

    /// The Newton system for the weights with the indexes `free`.
    fn build_system(&self, free: &[usize]) -> NewtonSystem {
        let mut rows = vec![None; self.weights.len()];
        let mut system = NewtonSystem::new(free.len());
        for (row, &index) in free.iter().enumerate() {
            rows[index] = Some(row);
            system.gradient[row] = -self.get_penalty(index) * self.weights[index].value;
            system.hessian[row][row] = self.get_penalty(index);
        }
        let block_systems: Vec<_> = self
            .groups
            .par_chunks(BLOCK_SIZE)
            .map(|block| self.sum_block(block, free, &rows))
            .collect();
        for block_system in &block_systems {
            system.add_system(block_system);
        }
        system
    }

    /// `rows` maps the index of each free weight to its row in the system.
    fn sum_block(
        &self,
        block: &[ExampleGroup],
        free: &[usize],
        rows: &[Option<usize>],
    ) -> NewtonSystem {
        let mut system = NewtonSystem::new(free.len());
        let mut active = Vec::<ActiveWeight>::new();
        for group in block {
            active.clear();
            let intercepts = free
                .iter()
                .copied()
                .take_while(|&index| index < self.count_intercepts());
            for index in intercepts.chain(group.weight_indexes.iter().map(|&index| index as usize))
            {
                let Some(row) = rows[index] else { continue };
                let class = self.weights[index].class;
                let probability = match active.iter().find(|other| other.class == class) {
                    Some(other) => other.probability,
                    None => self.compute_probability(group, class),
                };
                active.push(ActiveWeight {
                    row,
                    class,
                    probability,
                });
            }
            for (index, weight) in active.iter().enumerate() {
                let expected_count = group.count_examples() * weight.probability;
                system.gradient[weight.row] += group.count_class(weight.class) - expected_count;
                let hessian_row = &mut system.hessian[weight.row];
                for other in &active[..=index] {
                    hessian_row[other.row] += expected_count
                        * (f64::from(weight.class == other.class) - other.probability);
                }
            }
        }
        system
    }

    /// `changed_class` is the class whose rule was added or removed.
    fn fit_weights(mut self, changed_class: usize) -> LogisticModel<'a> {
        let is_joint = self.class_count <= PARAMETERS.max_joint_classes;
        let free = self
            .weights
            .iter()
            .positions(|weight| is_joint || weight.class == changed_class)
            .collect_vec();
        self.update_loss();
        let mut factor = Vec::new();
        for _ in 0..PARAMETERS.max_iterations {
            let system = self.build_system(&free);
            factor = factorize_cholesky(system.hessian, MIN_HESSIAN);
            let half_step = substitute_forward(&factor, system.gradient);
            let predicted_improvement = compute_dot_product(&half_step, &half_step) / 2.0;
            self.take_step(&free, &substitute_backward(&factor, half_step));
            if predicted_improvement < PARAMETERS.min_improvement {
                break;
            }
        }
        // The Wald statistic: the square of the weight, over twice its variance.
        for (row, &index) in free.iter().enumerate() {
            if let Some(rule_index) = index.checked_sub(self.count_intercepts()) {
                let unit = substitute_forward(
                    &factor,
                    (0..free.len())
                        .map(|other| f64::from(other == row))
                        .collect(),
                );
                self.rule_importances[rule_index] =
                    self.weights[index].value.powi(2) / (2.0 * compute_dot_product(&unit, &unit));
            }
        }
        self
    }

    /// Adds `step` to the free weights, halved as often as it takes not to raise the loss.
    fn take_step(&mut self, free: &[usize], step: &[f64]) {
        let old_weights = self.weights.clone();
        let old_loss = self.loss;
        for halving_count in 0..PARAMETERS.max_halvings {
            for (&index, change) in free.iter().zip(step) {
                self.weights[index].value =
                    old_weights[index].value + change * 0.5_f64.powi(halving_count);
            }
            self.update_loss();
            if self.loss.is_finite() && self.loss <= old_loss + 1e-9 {
                return;
            }
        }
    }
}

impl Loss for LogisticModel<'_> {
    fn get_value(&self) -> f64 {
        self.loss
    }

    fn get_l2_penalty(&self) -> f64 {
        PARAMETERS.rule_penalty
    }

    /// Of two classes only the first gets rules, since a negative weight counts for the second.
    fn count_outputs(&self) -> usize {
        if self.class_count == 2 {
            1
        } else {
            self.class_count
        }
    }

    fn count_intercepts(&self) -> usize {
        self.class_count - 1
    }

    fn label_examples(&self, output: usize) -> ExampleSets {
        let example_count = self.class_indexes.len();
        let positives = collect_bitset(
            example_count,
            self.class_indexes
                .iter()
                .positions(|&class| class == output),
        );
        ExampleSets::from_class(&positives, &create_full_bitset(example_count))
    }

    fn compute_derivatives(&self, output: usize) -> Vec<Statistics> {
        let probabilities = self
            .groups
            .iter()
            .map(|group| self.compute_probability(group, output))
            .collect_vec();
        self.group_indexes
            .iter()
            .zip(self.class_indexes)
            .map(|(&group_index, &class)| {
                let probability = probabilities[group_index];
                let hessian = (probability * (1.0 - probability)).max(MIN_HESSIAN);
                Statistics::new(f64::from(class == output) - probability, hessian)
            })
            .collect()
    }

    fn with_rule(&self, output: usize, covered: &Bitset) -> Self {
        // Each old group splits into its uncovered and its covered examples.
        let mut new_indexes = vec![usize::MAX; 2 * self.groups.len()];
        let mut groups = Vec::new();
        let mut group_indexes = Vec::with_capacity(self.group_indexes.len());
        for (example, (&old_index, &class)) in self
            .group_indexes
            .iter()
            .zip(self.class_indexes)
            .enumerate()
        {
            let new_index = &mut new_indexes[2 * old_index + usize::from(covered[example])];
            if *new_index == usize::MAX {
                *new_index = groups.len();
                let mut weight_indexes = self.groups[old_index].weight_indexes.clone();
                if covered[example] {
                    weight_indexes.push(self.weights.len() as u32);
                }
                groups.push(ExampleGroup {
                    weight_indexes,
                    class_counts: SmallVec::new(),
                    total_odds: 1.0,
                });
            }
            groups[*new_index].add_example(class);
            group_indexes.push(*new_index);
        }
        let model = LogisticModel {
            weights: [
                &self.weights[..],
                &[ClassWeight {
                    class: output,
                    value: 0.0,
                }],
            ]
            .concat(),
            rule_importances: [&self.rule_importances[..], &[0.0]].concat(),
            group_indexes,
            groups,
            ..*self
        };
        model.fit_weights(output)
    }

    fn without_rule(&self, rule_index: usize) -> Self {
        let removed_index = (self.count_intercepts() + rule_index) as u32;
        let mut model = self.clone();
        let removed = model.weights.remove(removed_index as usize);
        model.rule_importances.remove(rule_index);
        for group in &mut model.groups {
            group.weight_indexes.retain(|index| *index != removed_index);
            for index in &mut group.weight_indexes {
                *index -= u32::from(*index > removed_index);
            }
        }
        model.fit_weights(removed.class)
    }

    fn get_rule_importance(&self, rule_index: usize) -> f64 {
        self.rule_importances[rule_index]
    }
}

/// Sets each group's `total_odds`, and returns the block's negated log likelihood. `factors` are the exponentials
/// of the weights. Only the classes that have a rule in a group cost time there.
fn update_block(block: &mut [ExampleGroup], base_odds: &[f64], factors: &[ClassWeight]) -> f64 {
    let total_base_odds: f64 = base_odds.iter().sum();
    let mut products = vec![1.0; base_odds.len()];
    let mut loss = 0.0;
    for group in block {
        let group_factors = group
            .weight_indexes
            .iter()
            .map(|&index| factors[index as usize]);
        for factor in group_factors.clone() {
            products[factor.class] *= factor.value;
        }
        let scores = group
            .class_counts
            .iter()
            .map(|entry| entry.count * (base_odds[entry.class] * products[entry.class]).ln());
        loss -= scores.sum::<f64>();
        // Resetting a product also keeps a class with several rules from being added twice.
        let changes = group_factors.map(|factor| {
            base_odds[factor.class] * (std::mem::replace(&mut products[factor.class], 1.0) - 1.0)
        });
        group.total_odds = total_base_odds + changes.sum::<f64>();
        loss += group.count_examples() * group.total_odds.ln();
    }
    loss
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn balanced_classes_cost_one_bit_for_each_example() {
        let model = LogisticModel::new(&[0, 1, 0, 1], 2);
        assert!((model.get_value() - 4.0 * std::f64::consts::LN_2).abs() < 1e-12);
        assert_eq!(
            model.compute_derivatives(0)[..2],
            [Statistics::new(0.5, 0.25), Statistics::new(-0.5, 0.25)]
        );
    }

    #[test]
    fn a_rule_gets_the_log_odds_ratio_of_its_examples() {
        // The odds are 3 to 1 inside the rule and 1 to 3 outside. At this size the penalty hardly matters.
        let class_indexes = [0, 0, 0, 1, 0, 1, 1, 1].repeat(5000);
        let covered = collect_bitset(40_000, (0..40_000).filter(|example| example % 8 < 4));
        let empty = LogisticModel::new(&class_indexes, 2);
        let model = empty.with_rule(0, &covered);
        assert!((model.get_rule_weight(0) - 9_f64.ln()).abs() < 0.01);
        assert!((model.get_intercept(0) + 3_f64.ln()).abs() < 0.01);
        assert!((model.without_rule(0).get_value() - empty.get_value()).abs() < 0.01);
    }
}
