//! An additive model of short weighted rules, by gradient boosting on the logistic loss.
//!
//! This is Newton boosting (J. Friedman, T. Hastie and R. Tibshirani, "Additive logistic regression", Annals of
//! Statistics 28, 2000) with single rules as base learners. A rule is grown by the gain `G^2 / (2 * (H + 1))`,
//! where `G` and `H` are the sums of the gradient and the Hessian over the examples that it covers.
//!
//! Deviations:
//! - All weights are refitted after each rule, with an L2 penalty, in place of a learning rate.
//! - Literals, rules and the whole model must each save a fraction of their bits, which ends boosting on noise.
//! - Each rule is finally grown once more, given the others, and rules with the same coverage are merged.
//! - Class weights, from sampling or from `fp_cost`, shift the intercepts.

use itertools::Itertools;

use crate::diagnostics::{Diagnostic, Result, format_count};
use crate::learn::search::{
    BoostParameters, Booster, HypothesisSpace, LogisticModel, Loss, Rule, WeightedRule,
};
use crate::store::Bitset;

/// The class of each example. Classes count from the rarest, and the last has no intercept.
pub struct ClassLabels<'a> {
    pub class_indexes: &'a [usize],
    /// For each class, what one of its examples weighs.
    pub class_weights: &'a [f64],
}

/// The intercepts, as rules without a body, and the rules, by class and then by descending weight.
pub fn learn_rules<S: HypothesisSpace>(
    space: &S,
    labels: &ClassLabels,
    parameters: &BoostParameters,
) -> Result<Vec<WeightedRule<S::Literal>>> {
    let model = LogisticModel::new(labels.class_indexes, labels.class_weights.len());
    let intercept_count = model.count_intercepts();
    if let Some(limit) = space
        .get_context()
        .constraints
        .max_clauses
        .filter(|&limit| limit < intercept_count)
    {
        let intercepts = format_count(intercept_count, "intercept");
        let error = Diagnostic::error(format!(
            "--max-clauses {limit} is less than the {intercepts} that boost needs"
        ));
        return Err(error
            .with_hint("each class but one has an intercept; raise --max-clauses")
            .into());
    }
    let mut booster = Booster::new(space, model, parameters);
    booster.add_rules()?;
    booster.revise_rules()?;

    let mut merger = RuleMerger::new(&booster.loss, labels);
    let shortest_first = booster
        .rules
        .into_iter()
        .enumerate()
        .sorted_by_key(|(_, rule)| rule.candidate.rule.body.len());
    for (index, boosted) in shortest_first {
        let weight = booster.loss.get_rule_weight(index);
        merger.add_rule(
            WeightedRule {
                class: boosted.output,
                rule: boosted.candidate.rule,
                weight,
            },
            boosted.candidate.covered,
        );
    }
    let mut rules = merger.intercepts;
    rules.extend(merger.rules);
    rules.sort_by(|a, b| {
        let has_body_order = b.rule.body.is_empty().cmp(&a.rule.body.is_empty());
        a.class
            .cmp(&b.class)
            .then(has_body_order)
            .then(b.weight.total_cmp(&a.weight))
    });
    Ok(rules)
}

/// Fits an intercept, and weights for given rules of the first class. `coverages` has the examples of each rule.
pub fn fit_weights<L>(
    rules: Vec<Rule<L>>,
    coverages: &[Bitset],
    labels: &ClassLabels,
) -> Vec<WeightedRule<L>> {
    let mut model = LogisticModel::new(labels.class_indexes, labels.class_weights.len());
    for covered in coverages {
        model = model.with_rule(0, covered);
    }
    let mut weighted = list_intercepts(&model, labels);
    for (index, rule) in rules.into_iter().enumerate() {
        weighted.push(WeightedRule {
            class: 0,
            rule,
            weight: model.get_rule_weight(index),
        });
    }
    weighted
}

/// Weighting a class by `w` multiplies its odds by `w` for every example, and so adds `ln(w)` to its intercept.
fn list_intercepts<L>(model: &LogisticModel, labels: &ClassLabels) -> Vec<WeightedRule<L>> {
    let last_weight = labels.class_weights[model.count_intercepts()];
    (0..model.count_intercepts())
        .map(|class| WeightedRule {
            class,
            rule: Rule::default(),
            weight: model.get_intercept(class) + (labels.class_weights[class] / last_weight).ln(),
        })
        .collect()
}

/// Merges the rules of one class that cover the same examples, or complementary ones. A strong rule is found
/// more than once, since each copy has its own penalty.
struct RuleMerger<L> {
    intercepts: Vec<WeightedRule<L>>,
    rules: Vec<WeightedRule<L>>,
    coverages: Vec<Bitset>,
}

impl<L> RuleMerger<L> {
    fn new(model: &LogisticModel, labels: &ClassLabels) -> RuleMerger<L> {
        RuleMerger {
            intercepts: list_intercepts(model, labels),
            rules: Vec::new(),
            coverages: Vec::new(),
        }
    }

    fn add_rule(&mut self, rule: WeightedRule<L>, covered: Bitset) {
        for (other, other_covered) in self.rules.iter_mut().zip(&self.coverages) {
            let difference_count = other_covered.symmetric_difference_count(&covered);
            if other.class != rule.class {
                continue;
            } else if difference_count == 0 {
                other.weight += rule.weight;
                return;
            } else if difference_count == covered.len() {
                other.weight -= rule.weight;
                return self.add_to_intercept(rule.class, rule.weight);
            }
        }
        self.rules.push(rule);
        self.coverages.push(covered);
    }

    /// Raising the last class, which has no intercept, is the same as lowering all the others.
    fn add_to_intercept(&mut self, class: usize, weight: f64) {
        if let Some(intercept) = self.intercepts.get_mut(class) {
            intercept.weight += weight;
            return;
        }
        for intercept in &mut self.intercepts {
            intercept.weight -= weight;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::collect_bitset;

    #[test]
    fn class_weights_shift_the_intercept_and_a_complement_merges_into_it() {
        let labels = ClassLabels {
            class_indexes: &[0, 0, 1, 1],
            class_weights: &[1.0, std::f64::consts::E],
        };
        let mut merger = RuleMerger::new(&LogisticModel::new(labels.class_indexes, 2), &labels);
        assert_eq!(merger.intercepts[0].weight, -1.0);
        for (weight, covered) in [(2.0, [0, 1]), (0.5, [0, 1]), (-0.25, [2, 3])] {
            merger.add_rule(
                WeightedRule {
                    class: 0,
                    rule: Rule::from_body(vec![()]),
                    weight,
                },
                collect_bitset(4, covered),
            );
        }
        assert_eq!(merger.intercepts[0].weight, -1.25);
        assert_eq!(
            merger.rules.iter().map(|rule| rule.weight).collect_vec(),
            [2.75]
        );
    }
}
