//! The rules for one action predicate, as a hypothesis space that counts states and not actions.

use std::cmp::{Ordering, Reverse};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::parameters::{LIST, SAMPLES};
use super::table::Verb;
use crate::experience::History;
use crate::learn::invention::{ArgumentTest, ClauseWriter, Feature};
use crate::learn::search::{
    Candidate, ExampleSets, FoilGain, HypothesisSpace, Objective, Refinement, RefinementOptions,
    Rule, Scored, SearchContext, SearchResult, Statistics,
};
use crate::logic::{Clause, Term, Theory};
use crate::store::Bitset;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TestLiteral {
    test_index: usize,
    pub is_negated: bool,
}

/// The unit of a literal's cost.
#[derive(Clone, Copy)]
pub enum CostModel {
    /// About the literals that it prints as. The labels are exact, so only brevity counts.
    Size,
    /// The bits that it must gain on noisy labels, plus `extra_bits`.
    Significance { extra_bits: f64 },
}

#[derive(Clone, Copy)]
pub struct ActionSpace<'a> {
    pub verb: &'a Verb,
    pub context: &'a SearchContext,
    pub cost_model: CostModel,
    /// Whether a literal may test the events of the episode.
    pub allows_history: bool,
}

/// The states in which a set of rows has some kind of action.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StateCounts {
    pub positive: u32,
    /// A negative action, or in a demonstration any but the teacher's.
    pub wrong: u32,
    /// A positive action and no negative one.
    pub right: u32,
    pub penalized: u32,
    /// In demonstrations, the states with any action, and the actions.
    pub teacher_states: u32,
    pub teacher_rows: u32,
}

/// One word of each bitset of a [`Verb`], restricted to a rule's coverage.
struct Word {
    index: usize,
    rows: usize,
    guards: usize,
    positives: usize,
    negatives: usize,
    penalized: usize,
    teacher_rows: usize,
    demonstrated: usize,
}

impl StateCounts {
    /// Adds the rows of `word` that `mask` has. `IS_COMPLETE` is false where only `positive` and
    /// `wrong` are needed, and there is no demonstration or penalty.
    #[inline(always)]
    fn add_word<const IS_COMPLETE: bool>(&mut self, word: &Word, mask: usize) {
        let find_states = |rows: usize| ((rows & mask) + word.rows) & word.guards;
        let positive = find_states(word.positives);
        let mut wrong = find_states(word.negatives);
        if IS_COMPLETE {
            let teacher_states = find_states(word.teacher_rows);
            wrong |= teacher_states & !find_states(word.demonstrated);
            self.right += (positive & !wrong).count_ones();
            self.penalized += (word.penalized & mask).count_ones();
            self.teacher_states += teacher_states.count_ones();
            self.teacher_rows += (word.teacher_rows & mask).count_ones();
        }
        self.positive += positive.count_ones();
        self.wrong += wrong.count_ones();
    }

    pub fn to_statistics(self, negative_weight: f64) -> Statistics {
        let errors = f64::from(self.wrong)
            + (SAMPLES.penalty_weight - 1.0) * f64::from(self.penalized)
            + LIST.dilution_weight * f64::from(self.teacher_rows - self.teacher_states);
        Statistics::new(self.positive.into(), negative_weight * errors)
    }
}

impl ActionSpace<'_> {
    pub fn get_test(&self, literal: TestLiteral) -> &ArgumentTest {
        &self.verb.tests[literal.test_index]
    }

    pub fn filter_rows(&self, body: &[TestLiteral], within: &Bitset) -> Bitset {
        let mut rows = within.clone();
        for &literal in body {
            if literal.is_negated {
                rows.difference_with(&self.get_test(literal).rows);
            } else {
                rows.intersect_with(&self.get_test(literal).rows);
            }
        }
        rows
    }

    fn count_rows(&self, literal: TestLiteral) -> usize {
        let test_rows = &self.get_test(literal).rows;
        if literal.is_negated {
            self.verb.rows.difference_count(test_rows)
        } else {
            self.verb.rows.intersection_count(test_rows)
        }
    }

    pub fn count_states(&self, covered: &Bitset, examples: &ExampleSets) -> StateCounts {
        let mut counts = StateCounts::default();
        for word in self.list_words(covered, examples) {
            counts.add_word::<true>(&word, usize::MAX);
        }
        counts
    }

    fn list_words(&self, covered: &Bitset, examples: &ExampleSets) -> Vec<Word> {
        let verb = self.verb;
        let words = covered
            .as_slice()
            .iter()
            .enumerate()
            .map(|(index, &covered)| {
                let get_word = |set: &Bitset| set.as_slice()[index];
                Word {
                    index,
                    rows: get_word(&verb.rows),
                    guards: get_word(&verb.guards),
                    positives: covered & get_word(&examples.positives),
                    negatives: covered & get_word(&examples.negatives),
                    penalized: covered & get_word(&examples.negatives) & get_word(&verb.penalized),
                    teacher_rows: covered & get_word(&verb.teacher_rows),
                    demonstrated: covered
                        & get_word(&verb.teacher_rows)
                        & get_word(&verb.positives),
                }
            });
        words
            .filter(|word| word.positives | word.negatives | word.teacher_rows != 0)
            .collect()
    }

    fn compute_literal_cost(&self, literal: TestLiteral) -> f64 {
        let test = self.get_test(literal);
        let is_negated = f64::from(literal.is_negated);
        let CostModel::Significance { extra_bits } = self.cost_model else {
            return LIST.literal_cost + test.cost + LIST.negation_cost * is_negated;
        };
        let mut bits = extra_bits + SAMPLES.literal_bits + SAMPLES.negation_bits * is_negated;
        if test.cost > SAMPLES.max_simple_cost || test.positions.is_empty() {
            let rank = self
                .verb
                .tests
                .partition_point(|other| other.cost <= test.cost);
            bits += SAMPLES.selection_price * (rank as f64).log2() + test.cost - 1.0;
        }
        bits
    }

    fn refine_rule<const IS_COMPLETE: bool>(
        &self,
        parent: &Candidate<TestLiteral>,
        words: &[Word],
        objective: &FoilGain,
        options: RefinementOptions,
    ) -> Vec<Refinement<TestLiteral>> {
        let negative_weight = objective.weights.negative_weight;
        let total = self
            .count_states(&parent.covered, objective.examples)
            .to_statistics(negative_weight);
        let mut refinements = Vec::new();
        for (test_index, test) in self.verb.tests.iter().enumerate() {
            if !self.allows_history && test.feature.has_fact(&History::is_event) {
                continue;
            }
            let masks = test.rows.as_slice();
            let mut counts = [StateCounts::default(); 2];
            for word in words {
                counts[0].add_word::<IS_COMPLETE>(word, masks[word.index]);
                counts[1].add_word::<IS_COMPLETE>(word, !masks[word.index]);
            }
            for (is_negated, counts) in [false, true].into_iter().zip(counts) {
                let gain = objective.compute_gain(total, counts.to_statistics(negative_weight));
                if gain <= 0.0 {
                    continue;
                }
                let literal = TestLiteral {
                    test_index,
                    is_negated,
                };
                let score = gain - options.bit_price * self.compute_literal_cost(literal);
                if score > 0.0 {
                    refinements.push(Scored {
                        score,
                        value: (literal, gain),
                    });
                }
            }
        }
        // Samples lack the mistakes that the agent never made, so among equals the narrower test is safer.
        refinements.sort_by(|a, b| {
            (b.score.total_cmp(&a.score)).then_with(|| match self.cost_model {
                CostModel::Size => Ordering::Equal,
                CostModel::Significance { .. } => {
                    self.count_rows(a.value.0).cmp(&self.count_rows(b.value.0))
                }
            })
        });
        // Many tests differ only outside the parent's coverage.
        let mut coverages = FxHashSet::default();
        let distinct = refinements.into_iter().filter_map(
            |Scored {
                 value: (literal, gain),
                 ..
             }| {
                let covered = self.filter_rows(&[literal], &parent.covered);
                let is_new = !coverages.contains(&covered)
                    && self.allows_body(&parent.rule.with_literals(&[literal]).body);
                is_new.then(|| {
                    coverages.insert(covered.clone());
                    Refinement {
                        literals: vec![literal],
                        gain,
                        cost_bits: self.compute_literal_cost(literal),
                        covered: Some(covered),
                    }
                })
            },
        );
        distinct.take(options.count).collect()
    }

    /// The rules that only fix an argument after the first, those with the most `positives` first.
    pub fn list_constant_rules(
        &self,
        parent: &Bitset,
        positives: &Bitset,
    ) -> Vec<Candidate<TestLiteral>> {
        let indexes = self.verb.tests.iter().positions(|test| {
            matches!(*test.feature, Feature::Is(_))
                && test.positions[0] > 0
                && !test.rows.is_disjoint(positives)
        });
        let bodies = indexes.map(|test_index| {
            vec![TestLiteral {
                test_index,
                is_negated: false,
            }]
        });
        bodies
            .filter(|body| self.allows_body(body))
            .map(|body| {
                let covered = self.filter_rows(&body, parent);
                Candidate::new(Rule::from_body(body), covered)
            })
            .sorted_by_key(|start| Reverse(start.covered.intersection_count(positives)))
            .collect()
    }

    /// Whether the rule and the predicates that it needs satisfy the constraints as they print.
    fn allows_body(&self, body: &[TestLiteral]) -> bool {
        let constraints = &self.context.constraints;
        if !constraints.is_restrictive() {
            return true;
        }
        let mut writer = ClauseWriter::new(FxHashSet::default(), false);
        let rule = self.write_rule(body, &mut writer);
        let rule = rule.wrap_action_calls(|predicate| *predicate == self.verb.predicate);
        let theory = Theory {
            targets: vec![self.verb.predicate.clone()],
            clauses: [rule].into_iter().chain(writer.definitions).collect(),
            ..Theory::default()
        };
        constraints.find_shape_violation(&theory, 0).is_none()
    }

    pub fn write_rule(&self, body: &[TestLiteral], writer: &mut ClauseWriter) -> Clause {
        let mut args = (0..self.verb.predicate.arity)
            .map(|_| writer.create_object())
            .collect_vec();
        // An equality with a constant goes into the head.
        let mut body = body.to_vec();
        body.retain(
            |&literal| match (&*self.get_test(literal).feature, literal.is_negated) {
                (Feature::Is(constant), false) => {
                    args[self.get_test(literal).positions[0]] = constant.clone();
                    false
                }
                _ => true,
            },
        );
        let goals = self.write_goals(&body, &args, writer);
        writer.finish_clause(Term::call(self.verb.predicate.name.clone(), args), goals)
    }

    /// The goals of `body` for an action with `args`, the negated ones last.
    pub fn write_goals(
        &self,
        body: &[TestLiteral],
        args: &[Term],
        writer: &mut ClauseWriter,
    ) -> Vec<Term> {
        let literals = body
            .iter()
            .sorted_by_key(|literal| (literal.is_negated, literal.test_index));
        let goals = literals.flat_map(|&literal| {
            let test = self.get_test(literal);
            let args = test
                .positions
                .iter()
                .map(|&position| args[position].clone());
            writer.write_literal(&test.feature, &args.collect_vec(), literal.is_negated)
        });
        goals.collect()
    }
}

impl HypothesisSpace for ActionSpace<'_> {
    type Literal = TestLiteral;

    fn get_context(&self) -> &SearchContext {
        self.context
    }

    fn refine_rules(
        &self,
        parents: &[Candidate<TestLiteral>],
        objective: &impl Objective,
        options: RefinementOptions,
    ) -> SearchResult<Vec<Vec<Refinement<TestLiteral>>>> {
        let objective = objective
            .as_foil_gain()
            .expect("policies are learned by FOIL gain");
        let refinements = parents.iter().map(|parent| {
            let words = self.list_words(&parent.covered, objective.examples);
            if words
                .iter()
                .any(|word| word.teacher_rows | word.penalized != 0)
            {
                self.refine_rule::<true>(parent, &words, objective, options)
            } else {
                self.refine_rule::<false>(parent, &words, objective, options)
            }
        });
        Ok(refinements.collect())
    }

    fn compute_body_coverage(
        &self,
        rule: &Rule<TestLiteral>,
        within: &Bitset,
    ) -> SearchResult<Bitset> {
        Ok(self.filter_rows(&rule.body, within))
    }

    fn compute_body_bits(&self, rule: &Rule<TestLiteral>) -> f64 {
        rule.body
            .iter()
            .map(|&literal| self.compute_literal_cost(literal))
            .sum()
    }

    fn remove_negated_literals(&self, rule: &Rule<TestLiteral>) -> Option<Rule<TestLiteral>> {
        let body = rule
            .body
            .iter()
            .copied()
            .filter(|literal| !literal.is_negated);
        Some(Rule::from_body(body.collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_is_right_only_if_no_selected_action_is_negative() {
        // Three states of two actions each: good and bad, good and good, bad and bad.
        let word = Word {
            index: 0,
            rows: 0b011_011_011,
            guards: 0b100_100_100,
            positives: 0b000_011_001,
            negatives: 0b011_000_010,
            penalized: 0,
            teacher_rows: 0,
            demonstrated: 0,
        };
        let count_states = |mask| {
            let mut counts = StateCounts::default();
            counts.add_word::<true>(&word, mask);
            (counts.positive, counts.wrong, counts.right)
        };
        assert_eq!(count_states(usize::MAX), (2, 2, 1));
        assert_eq!(count_states(0b000_010_001), (2, 0, 2));
    }
}
