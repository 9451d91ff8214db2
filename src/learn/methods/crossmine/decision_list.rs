//! The decision list: each rule is learned on the examples that the rules before it leave, and then once more
//! given the rules after it.

use itertools::Itertools;

use super::parameters::CrossMineParameters;
use super::rule_search::{ListRuleSearch, evaluate_rule};
use crate::diagnostics::{Result, format_count};
use crate::learn::search::{
    Candidate, CoveringMode, CoveringProblem, CoveringStep, ExampleSets, ExampleWeights,
    HypothesisSpace, LazyGreedyQueue, MdlParameters, Rule, Scored, compute_bits_per_error, cover,
};
use crate::learn::tabular::Sample;
use crate::store::Bitset;

pub struct ListRule<L> {
    pub class: usize,
    /// Its coverage is of all the examples, including those that an earlier rule decides.
    pub candidate: Candidate<L>,
}

pub struct DecisionList<L> {
    pub rules: Vec<ListRule<L>>,
    pub default_class: usize,
}

/// `class_weights` has the example weights for the rules of each class.
pub fn learn_decision_list<S: HypothesisSpace>(
    space: &S,
    sample: &Sample,
    class_weights: &[ExampleWeights],
    parameters: &CrossMineParameters,
) -> Result<DecisionList<S::Literal>> {
    let list = DecisionList {
        rules: Vec::new(),
        default_class: find_min_cost_class(sample, class_weights, &sample.all_examples()),
    };
    let mut learner = ListLearner {
        space,
        sample,
        class_weights,
        parameters,
        list,
    };
    learner.append_rules()?;
    if learner.revise_rules()? {
        learner.append_rules()?;
    }
    let mut list = learner.list;
    while list
        .rules
        .pop_if(|rule| rule.class == list.default_class)
        .is_some()
    {}
    Ok(list)
}

/// The class with the least cost of errors on `examples`. Of equals, the more frequent.
fn find_min_cost_class(
    sample: &Sample,
    class_weights: &[ExampleWeights],
    examples: &Bitset,
) -> usize {
    let mut weights = sample.compute_class_weights(examples);
    // The rows of the majority class, which is the last, are the negatives of the first.
    *weights.last_mut().expect("there are classes") *= class_weights[0].negative_weight;
    weights
        .iter()
        .position_max_by(|a, b| a.total_cmp(b))
        .expect("there are classes")
}

struct ListLearner<'a, S: HypothesisSpace> {
    space: &'a S,
    sample: &'a Sample,
    class_weights: &'a [ExampleWeights],
    parameters: &'a CrossMineParameters,
    list: DecisionList<S::Literal>,
}

impl<S: HypothesisSpace> ListLearner<'_, S> {
    /// The examples that none of the first `rule_count` rules decides.
    fn compute_undecided(&self, rule_count: usize) -> Bitset {
        let mut undecided = self.sample.all_examples();
        for rule in &self.list.rules[..rule_count] {
            undecided.difference_with(&rule.candidate.covered);
        }
        undecided
    }

    fn get_remaining_clause_budget(&self) -> usize {
        let clause_count = self
            .list
            .rules
            .iter()
            .map(|rule| rule.candidate.rule.count_clauses())
            .sum();
        self.space
            .get_context()
            .constraints
            .get_clause_budget()
            .saturating_sub(clause_count)
    }

    fn create_search<'p>(
        &'p self,
        problem: &'p CoveringProblem,
        is_first_rule: bool,
    ) -> ListRuleSearch<'p, S> {
        ListRuleSearch {
            space: self.space,
            sample: self.sample,
            parameters: self.parameters,
            problem,
            is_first_rule,
        }
    }

    /// Appends the rule with the most evidence, of any class, while there is one.
    fn append_rules(&mut self) -> Result<()> {
        let class_count = self.sample.classes.len();
        // Of two classes only one gets rules. Their exceptions stand for the default class.
        let classes = (0..class_count)
            .filter(|&class| class_count > 2 || class != self.list.default_class)
            .collect_vec();
        // Every undecided example is a positive of some class.
        let undecided = self.compute_undecided(self.list.rules.len());
        let examples = ExampleSets::from_class(&undecided, &undecided);
        let problem = CoveringProblem::new(
            examples,
            ExampleWeights::new(None),
            self.get_remaining_clause_budget(),
        );
        let watch = &self.space.get_context().watch;
        let mut rule_count = self.list.rules.len();
        let mut queue = None;

        let new_rules = cover(problem, CoveringMode::DecisionList, watch, |remaining| {
            watch.report_progress(|| {
                let rows = format_count(remaining.examples.positives.count_ones(..), "row");
                format!("{}, {rows} left", format_count(rule_count, "rule"))
            });
            let is_first_rule = rule_count == 0;
            rule_count += 1;
            let queue = match &mut queue {
                Some(queue) => queue,
                None => queue.insert(LazyGreedyQueue::from_search(classes.len(), |index| {
                    self.learn_class_rule(classes[index], remaining, is_first_rule)
                })?),
            };
            let Some(best) = queue.find_best(|index| {
                self.learn_class_rule(classes[index], remaining, is_first_rule)
            })?
            else {
                return Ok(None);
            };
            let candidate =
                evaluate_rule(self.space, best.candidate.rule, &self.sample.all_examples())?;
            Ok(candidate.map(|candidate| CoveringStep {
                clause_count: candidate.rule.count_clauses(),
                covered: candidate.covered.clone(),
                rule: Some(ListRule {
                    class: best.class,
                    candidate,
                }),
            }))
        })?;
        self.list.rules.extend(new_rules);

        if class_count > 2 {
            let undecided = self.compute_undecided(self.list.rules.len());
            self.list.default_class =
                find_min_cost_class(self.sample, self.class_weights, &undecided);
        }
        Ok(())
    }

    /// The next rule for one class, scored by its evidence less its bits.
    fn learn_class_rule(
        &self,
        class: usize,
        remaining: &CoveringProblem,
        is_first_rule: bool,
    ) -> Result<Option<Scored<ListRule<S::Literal>>>> {
        let examples = ExampleSets::from_class(
            &self.sample.classes[class].examples,
            &remaining.examples.positives,
        );
        let problem = CoveringProblem::new(
            examples,
            self.class_weights[class].clone(),
            remaining.clause_budget,
        );
        let search = self.create_search(&problem, is_first_rule);
        Ok(search.learn_rule()?.map(|candidate| Scored {
            score: search.compute_evidence(&candidate.covered)
                - self.space.compute_rule_bits(&candidate.rule),
            value: ListRule { class, candidate },
        }))
    }

    /// The examples that the rules from `first_index` on, and the default, classify correctly.
    fn compute_correct(&self, first_index: usize) -> Bitset {
        let classes = &self.sample.classes;
        let mut correct = classes[self.list.default_class].examples.clone();
        for rule in self.list.rules[first_index..].iter().rev() {
            correct.difference_with(&rule.candidate.covered);
            correct.union_with(&(&rule.candidate.covered & &classes[rule.class].examples));
        }
        correct
    }

    /// An early rule may approximate several later ones. Each is removed, replaced or kept, whichever describes
    /// the labels in the fewest bits. Returns whether any changed.
    fn revise_rules(&mut self) -> Result<bool> {
        let example_count = self.sample.class_indexes.len();
        let mut has_changed = false;
        let mut index = 0;
        while index < self.list.rules.len() && !self.space.get_context().is_cancelled() {
            let error_count = example_count - self.compute_correct(0).count_ones(..);
            let bits_per_error = compute_bits_per_error(error_count as f64, example_count as f64);
            let old = self.list.rules.remove(index);
            let revised = self.revise_rule(&old, index, bits_per_error)?;
            has_changed |= revised
                .as_ref()
                .is_none_or(|candidate| candidate.rule != old.candidate.rule);
            if let Some(candidate) = revised {
                self.list.rules.insert(
                    index,
                    ListRule {
                        class: old.class,
                        candidate,
                    },
                );
                index += 1;
            }
        }
        Ok(has_changed)
    }

    /// The best rule to insert at `index` in place of `old`, or `None` if the list is shorter without any.
    fn revise_rule(
        &self,
        old: &ListRule<S::Literal>,
        index: usize,
        bits_per_error: f64,
    ) -> Result<Option<Candidate<S::Literal>>> {
        // Only the examples on which the rule would change the outcome count.
        let class_examples = &self.sample.classes[old.class].examples;
        let correct = self.compute_correct(index);
        let examples = ExampleSets {
            positives: class_examples.clone(),
            negatives: correct.clone(),
        }
        .exclude_covered(&(class_examples & &correct))
        .restrict_to(&self.compute_undecided(index));
        let weights = self.class_weights[old.class].clone();
        let problem = CoveringProblem::new(examples, weights, self.get_remaining_clause_budget());
        let search = self.create_search(&problem, false);

        let mut alternatives = Vec::new();
        let body = Rule::from_body(old.candidate.rule.body.clone());
        if let Some(start) = evaluate_rule(self.space, body, &problem.examples.union())? {
            alternatives.extend(search.finish_rule(start)?);
        }
        let is_exact = problem
            .examples
            .negatives
            .is_disjoint(&old.candidate.covered)
            && old.candidate.rule.exceptions.is_empty();
        if !is_exact {
            alternatives.extend(search.learn_rule()?);
        }

        let old_saving = compute_saving(&search, &old.candidate, bits_per_error);
        let best = alternatives
            .into_iter()
            .map(|candidate| Scored {
                score: compute_saving(&search, &candidate, bits_per_error),
                value: candidate,
            })
            .max_by(|a, b| a.score.total_cmp(&b.score))
            .filter(|best| best.score > old_saving + self.parameters.min_revision_saving);
        match best {
            Some(best) if best.score > 0.0 => {
                evaluate_rule(self.space, best.value.rule, &self.sample.all_examples())
            }
            _ => Ok((old_saving > 0.0).then(|| old.candidate.clone())),
        }
    }
}

/// The bits of the errors that the rule removes, less its own.
fn compute_saving<S: HypothesisSpace>(
    search: &ListRuleSearch<S>,
    candidate: &Candidate<S::Literal>,
    bits_per_error: f64,
) -> f64 {
    let weights = search.weigh_covered(&candidate.covered);
    let cost =
        MdlParameters::DEFAULT.constant_discount * search.space.compute_rule_bits(&candidate.rule);
    bits_per_error * (weights.positive_weight() - weights.negative_weight()) - cost
}
