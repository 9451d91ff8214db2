//! Searches for a decision list: sequential covering of states, then local search on its loss.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::list_loss::{FiredChoice, ListLoss, LossWeights, Selection};
use super::list_proposals::{ProposalSearch, SearchStart, SearchedStates};
use super::parameters::{LIST, SearchEffort};
use super::space::{ActionSpace, TestLiteral};
use super::table::DecisionTable;
use crate::diagnostics::Result;
use crate::learn::search::{
    CoveringMode, CoveringProblem, CoveringStep, ExampleSets, ExampleWeights, HypothesisSpace,
    Rule, Scored, SearchContext, cover,
};
use crate::store::{Bitset, collect_bitset, compute_hash_fingerprint};

/// A change must lower the loss by this much.
const MIN_IMPROVEMENT: f64 = 1e-3;
const MAX_RULE_COUNT: usize = 100;

#[derive(Clone)]
pub struct ListRule {
    pub verb_index: usize,
    pub rule: Rule<TestLiteral>,
    /// Whether it has the rank of the rule before it.
    pub is_tied: bool,
    /// Whether it only stands in for a narrower rule.
    is_fallback: bool,
    cost: f64,
    /// A hash of each recursive predicate that it calls.
    recursions: SmallVec<u64, 2>,
    choices: Arc<[FiredChoice]>,
}

/// For each rule, its rank from 0.
pub fn iter_ranks(rules: &[ListRule]) -> impl Iterator<Item = u16> {
    rules.iter().enumerate().scan(0, |rank, (index, rule)| {
        *rank += u16::from(index > 0 && !rule.is_tied);
        Some(*rank)
    })
}

#[derive(Clone, Copy)]
pub struct ListSearch<'a> {
    pub table: &'a DecisionTable<'a>,
    pub loss: &'a ListLoss,
    pub context: &'a SearchContext,
    /// The index of the parameters that vary between seeds.
    pub seed_index: usize,
    pub weights: LossWeights,
}

impl<'a> ListSearch<'a> {
    pub fn learn_list(&self, effort: SearchEffort) -> Result<Vec<ListRule>> {
        let covered_lists = (0..effort.seed_count).into_par_iter().map(|seed_index| {
            let search = ListSearch {
                seed_index,
                ..*self
            };
            search.revise_list(search.cover_states()?, effort)
        });
        // Covering takes a teacher's other, equally good choices for errors. A noisier teacher allows them.
        let noises = LIST
            .initial_teacher_noises
            .into_par_iter()
            .filter(|_| !self.loss.demonstration_weights.is_empty());
        let grown_lists = noises.map(|teacher_noise| {
            let weights = LossWeights {
                teacher_noise,
                ..self.weights
            };
            let search = ListSearch { weights, ..*self };
            self.revise_list(search.revise_list(Vec::new(), effort)?.value, effort)
        });
        let lists = covered_lists.chain(grown_lists);
        let lists: Vec<_> = lists.collect::<Result<_>>()?;
        let best = lists.into_iter().min_by(|a, b| a.score.total_cmp(&b.score));
        let weights = LossWeights {
            likelihood: LIST.narrowing_demonstration_weight,
            regret: LIST.narrowing_regret_weight,
            ..self.weights
        };
        ListSearch { weights, ..*self }.narrow_rules(best.expect("there is a seed").value)
    }

    /// Adds a literal to each rule that gains by it. The old rule stays, at the next rank, for the
    /// states of larger problems in which the literal never holds.
    fn narrow_rules(&self, rules: Vec<ListRule>) -> Result<Vec<ListRule>> {
        let mut list = self.score_list(rules);
        let mut index = 0;
        while let Some(old) = list.value.get(index).cloned() {
            let rules = list.value.clone();
            let rank_start = find_rank_start(&rules[..=index]);
            let narrower_rules = self.propose_insertions(
                &rules,
                rank_start,
                SearchStart::Specialization(old.verb_index, &old.rule),
            )?;
            let rank_end = (index + 1..rules.len())
                .find(|&next| !rules[next].is_tied)
                .unwrap_or(rules.len());
            let neighbours = narrower_rules.into_iter().map(|narrower| {
                let mut rules = insert_rule(
                    &rules,
                    rank_end,
                    ListRule {
                        is_tied: false,
                        is_fallback: true,
                        ..old.clone()
                    },
                );
                rules[index] = ListRule {
                    is_tied: old.is_tied,
                    ..narrower
                };
                rules
            });
            self.try_lists(&mut list, neighbours);
            index = (index + 1..list.value.len())
                .find(|&next| !list.value[next].is_fallback)
                .unwrap_or(usize::MAX);
        }
        Ok(list.value)
    }

    fn revise_list(
        &self,
        rules: Vec<ListRule>,
        effort: SearchEffort,
    ) -> Result<Scored<Vec<ListRule>>> {
        let mut list = self.score_list(rules);
        self.simplify_list(&mut list);
        for _ in 0..effort.round_count {
            if !self.relearn_rules(&mut list)? {
                break;
            }
            self.simplify_list(&mut list);
        }
        Ok(list)
    }

    fn create_proposal_search(&self) -> ProposalSearch<'a> {
        ProposalSearch {
            table: self.table,
            context: self.context,
            coverage_exponent: LIST.coverage_exponents[self.seed_index],
        }
    }

    pub fn get_space(&self, verb_index: usize) -> ActionSpace<'a> {
        self.create_proposal_search().get_space(verb_index)
    }

    pub fn select_choices(&self, rules: &[ListRule]) -> Selection {
        Selection::new(
            self.table,
            iter_ranks(rules).zip(rules.iter().map(|rule| &*rule.choices)),
        )
    }

    fn create_rule(&self, verb_index: usize, rule: Rule<TestLiteral>) -> ListRule {
        let space = self.get_space(verb_index);
        let rows = space.filter_rows(&rule.body, &space.verb.rows);
        let choices = rows.ones().map(|bit| {
            let index = space.verb.choice_indexes[bit];
            let state = self.table.choices[index as usize].state as u32;
            FiredChoice { state, index }
        });
        let recursions = rule
            .body
            .iter()
            .filter_map(|&literal| space.get_test(literal).feature.find_recursion());
        ListRule {
            verb_index,
            is_tied: false,
            is_fallback: false,
            cost: LIST.rule_cost + space.compute_body_bits(&rule),
            recursions: recursions.map(compute_hash_fingerprint).collect(),
            choices: choices.collect(),
            rule,
        }
    }

    fn score_list(&self, rules: Vec<ListRule>) -> Scored<Vec<ListRule>> {
        let cost = compute_list_cost(&rules);
        Scored {
            score: self
                .loss
                .compute_loss(self.table, &self.select_choices(&rules), self.weights)
                + LIST.literal_loss * cost,
            value: rules,
        }
    }

    /// Replaces `list` by the best of `neighbours` if that is better, and returns whether it did.
    fn try_lists(
        &self,
        list: &mut Scored<Vec<ListRule>>,
        neighbours: impl IntoIterator<Item = Vec<ListRule>>,
    ) -> bool {
        let mut has_improved = false;
        for rules in neighbours {
            let cost = compute_list_cost(&rules);
            if LIST.literal_loss * cost >= list.score
                || rules.len() > MAX_RULE_COUNT
                || self.context.is_cancelled()
            {
                continue;
            }
            let neighbour = self.score_list(rules);
            if neighbour.score < list.score - MIN_IMPROVEMENT {
                *list = neighbour;
                has_improved = true;
            }
        }
        has_improved
    }

    fn select_states(&self, is_selected: impl Fn(usize) -> bool) -> Bitset {
        let state_count = self.table.state_choices.len();
        collect_bitset(
            state_count,
            (0..state_count).filter(|&state| is_selected(state)),
        )
    }

    /// Appends the rule that is right in the most undecided states, preferring those without errors.
    fn cover_states(&self) -> Result<Vec<ListRule>> {
        let unguided = self.select_choices(&[]);
        let states = self.select_states(|state| unguided.is_improvable(self.table, state));
        let examples = ExampleSets::from_class(&states, &states);
        let problem = CoveringProblem::new(examples, ExampleWeights::new(None), MAX_RULE_COUNT);
        cover(
            problem,
            CoveringMode::DecisionList,
            &self.context.watch,
            |remaining| {
                let open = &remaining.examples.positives;
                let proposals = self.create_proposal_search().propose_rules(
                    &SearchedStates {
                        open,
                        improvable: open,
                    },
                    SearchStart::Empty,
                )?;
                let error_weights = LIST.error_weights[self.seed_index];
                let best = error_weights
                    .iter()
                    .enumerate()
                    .find_map(|(stage, &error_weight)| {
                        let is_last = stage + 1 == error_weights.len();
                        let min_score = if is_last {
                            0.0
                        } else {
                            LIST.min_covered_fraction * open.count_ones(..) as f64
                        };
                        let best = self
                            .create_proposal_search()
                            .rank_proposals(&proposals, error_weight)
                            .next()?;
                        (best.score > min_score).then_some(best.value)
                    });
                Ok(best.map(|best| {
                    let rule = self.create_rule(best.verb_index, best.rule.clone());
                    let covered = collect_bitset(
                        open.len(),
                        rule.choices.iter().map(|choice| choice.state as usize),
                    );
                    CoveringStep::new(rule, 1, covered)
                }))
            },
        )
    }

    /// Removes, moves and ties rules and removes literals, until none of that lowers the loss.
    fn simplify_list(&self, list: &mut Scored<Vec<ListRule>>) {
        loop {
            let mut has_improved = false;
            for index in (0..list.value.len()).rev() {
                let neighbours = self.list_simplifications(&list.value, index);
                has_improved |= self.try_lists(list, neighbours);
            }
            let defaults = (0..self.table.verbs.len())
                .map(|verb_index| self.create_rule(verb_index, Rule::default()));
            let extended_lists = defaults
                .map(|rule| insert_rule(&list.value, list.value.len(), rule))
                .collect_vec();
            if !(self.try_lists(list, extended_lists) || has_improved) {
                return;
            }
        }
    }

    fn list_simplifications(&self, rules: &[ListRule], index: usize) -> Vec<Vec<ListRule>> {
        let old = &rules[index];
        let others = remove_rule(rules, index);
        let mut neighbours = vec![others.clone()];
        let replace_rule = |rule: ListRule| {
            let mut rules = rules.to_vec();
            rules[index] = rule;
            rules
        };
        for rule in self
            .get_space(old.verb_index)
            .list_generalizations(&old.rule)
        {
            let shorter = self.create_rule(old.verb_index, rule);
            neighbours.push(insert_rule(&others, others.len(), shorter.clone()));
            neighbours.push(replace_rule(ListRule {
                is_tied: old.is_tied,
                ..shorter
            }));
        }
        for position in 0..rules.len() {
            for &is_tied in self.list_tie_options(position) {
                if position != index || is_tied != old.is_tied {
                    neighbours.push(insert_rule(
                        &others,
                        position,
                        ListRule {
                            is_tied,
                            ..old.clone()
                        },
                    ));
                }
            }
        }
        neighbours
    }

    /// A tie only models a teacher's free choice: it cannot raise a worst-case return.
    fn list_tie_options(&self, position: usize) -> &'static [bool] {
        if position == 0 || self.loss.demonstration_weights.is_empty() {
            &[false]
        } else {
            &[false, true]
        }
    }

    /// At each position, searches for a rule to replace the one there, and for one to insert.
    fn relearn_rules(&self, list: &mut Scored<Vec<ListRule>>) -> Result<bool> {
        let mut has_improved = false;
        let mut index = 0;
        while index <= list.value.len() && !self.context.is_cancelled() {
            if let Some(old_rule) = list.value.get(index).cloned() {
                let others = remove_rule(&list.value, index);
                has_improved |= self.try_insertions(
                    list,
                    &others,
                    index,
                    SearchStart::Revision(old_rule.verb_index, &old_rule.rule),
                )?;
            }
            let rules = list.value.clone();
            has_improved |= self.try_insertions(list, &rules, index, SearchStart::Empty)?;
            index += 1;
        }
        Ok(has_improved)
    }

    fn try_insertions(
        &self,
        list: &mut Scored<Vec<ListRule>>,
        rules: &[ListRule],
        position: usize,
        start: SearchStart,
    ) -> Result<bool> {
        let mut has_improved = false;
        for &is_tied in self.list_tie_options(position) {
            // A tied rule also decides in the states of the rules with its rank.
            let rank_start = if is_tied {
                find_rank_start(&rules[..position])
            } else {
                position
            };
            let proposals = self.propose_insertions(rules, rank_start, start)?;
            let neighbours = proposals
                .into_iter()
                .map(|rule| insert_rule(rules, position, ListRule { is_tied, ..rule }));
            has_improved |= self.try_lists(list, neighbours);
        }
        Ok(has_improved)
    }

    /// The most promising rules for the states that the first `position` of `rules` leave.
    fn propose_insertions(
        &self,
        rules: &[ListRule],
        position: usize,
        start: SearchStart,
    ) -> Result<Vec<ListRule>> {
        let decided = self.select_choices(&rules[..position]);
        let selection = self.select_choices(rules);
        let open = self.select_states(|state| decided.state_ranks[state] == Selection::UNRANKED);
        let improvable =
            self.select_states(|state| open[state] && selection.is_improvable(self.table, state));
        if improvable.is_clear() {
            return Ok(Vec::new());
        }
        // A narrower rule must also keep the states in which the old one is right.
        let is_narrowing = matches!(start, SearchStart::Specialization(..));
        let states = SearchedStates {
            open: &open,
            improvable: if is_narrowing { &open } else { &improvable },
        };
        let proposals = self
            .create_proposal_search()
            .propose_rules(&states, start)?;
        let trial_count =
            (LIST.trial_choice_count / self.table.choices.len()).max(LIST.trial_count);
        let best_proposals = [3.0, 0.3].map(|weight| {
            self.create_proposal_search()
                .rank_proposals(&proposals, weight)
                .take(trial_count)
        });
        let distinct = best_proposals
            .into_iter()
            .flatten()
            .map(|scored| scored.value);
        let distinct = distinct.unique_by(|proposal| {
            (
                proposal.verb_index,
                proposal.rule.body.iter().sorted().collect_vec(),
            )
        });
        Ok(distinct
            .map(|proposal| self.create_rule(proposal.verb_index, proposal.rule.clone()))
            .collect())
    }
}

/// The index of the first rule that has the rank of the last.
fn find_rank_start(rules: &[ListRule]) -> usize {
    rules.iter().rposition(|rule| !rule.is_tied).unwrap_or(0)
}

fn compute_list_cost(rules: &[ListRule]) -> f64 {
    let recursions = rules.iter().flat_map(|rule| &rule.recursions);
    let reuse_count = recursions.clone().count() - recursions.sorted_unstable().dedup().count();
    rules.iter().map(|rule| rule.cost).sum::<f64>() - LIST.reuse_discount * reuse_count as f64
}

fn remove_rule(rules: &[ListRule], index: usize) -> Vec<ListRule> {
    let mut rules = rules.to_vec();
    let removed = rules.remove(index);
    if let Some(next) = rules.get_mut(index) {
        next.is_tied &= removed.is_tied;
    }
    rules
}

fn insert_rule(rules: &[ListRule], position: usize, rule: ListRule) -> Vec<ListRule> {
    let mut rules = rules.to_vec();
    rules.insert(position, rule);
    rules
}
