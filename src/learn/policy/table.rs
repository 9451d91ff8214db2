//! The actions of many states, laid out so that a rule is scored by state with word operations.
//!
//! Each action predicate has one bit for each of its actions. Those of one state are adjacent, lie
//! within one word, and are followed by a guard bit. Adding `rows` to a subset of them then carries
//! into the guard bit of exactly the states in which the subset has an action.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;

use super::parameters::SearchEffort;
use crate::control::Watch;
use crate::experience::History;
use crate::learn::invention::{
    ArgumentTest, ConstantCosts, InventionRequest, Query, QueryRow, invent_tests,
};
use crate::logic::{Predicate, Term};
use crate::store::{Bitset, collect_bitset};

const WORD_BITS: usize = usize::BITS as usize;
/// The most actions of one predicate in one state, which leaves a word room for the guard bit.
const MAX_BLOCK_LENGTH: usize = WORD_BITS - 1;
/// Only the cheapest tests are searched.
const MAX_TEST_COUNT: usize = 8000;
/// The further cost of a test on the history, which a policy lacks where it only ranks one state.
const HISTORY_COST: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChoiceLabel {
    Good,
    Bad,
    /// Bad, with a negative reward.
    Penalized,
    /// Nothing is known of the action, or all actions of its state are equally good.
    Unknown,
    Demonstrated,
    /// The teacher took another action, which need not have been better.
    Unchosen,
}

impl ChoiceLabel {
    pub fn is_positive(self) -> bool {
        matches!(self, ChoiceLabel::Good | ChoiceLabel::Demonstrated)
    }
}

/// An admissible action. Choices are listed by ascending `state`.
pub struct Choice<'a> {
    pub state: usize,
    pub action: &'a Term,
    pub label: ChoiceLabel,
}

/// The choices of one action predicate. Each bitset has a bit for each of them.
pub struct Verb {
    pub predicate: Predicate,
    pub tests: Vec<ArgumentTest>,
    pub rows: Bitset,
    pub guards: Bitset,
    pub positives: Bitset,
    pub negatives: Bitset,
    pub penalized: Bitset,
    /// The rows in the states of demonstrations.
    pub teacher_rows: Bitset,
    /// For each bit of `rows`, the index of its choice.
    pub choice_indexes: Vec<u32>,
}

pub struct DecisionTable<'a> {
    pub choices: Vec<Choice<'a>>,
    /// For each state, the indexes of its choices.
    pub state_choices: Vec<Range<usize>>,
    pub verbs: Vec<Verb>,
}

pub struct TableRequest<'a> {
    pub states: &'a [Vec<Term>],
    pub constant_costs: &'a ConstantCosts,
    /// Whether a rule may be learned for the action.
    pub is_target: &'a dyn Fn(&Term) -> bool,
    pub effort: SearchEffort,
}

impl<'a> DecisionTable<'a> {
    pub fn new(
        choices: Vec<Choice<'a>>,
        request: &TableRequest,
        watch: &Watch,
    ) -> DecisionTable<'a> {
        let mut state_choices = vec![0..0; request.states.len()];
        let mut blocks_by_predicate = BTreeMap::<Predicate, Vec<Vec<usize>>>::new();
        for (state, indexes) in &(0..choices.len()).chunk_by(|&index| choices[index].state) {
            let indexes = indexes.collect_vec();
            state_choices[state] = indexes[0]..indexes[0] + indexes.len();
            let targets = indexes
                .into_iter()
                .filter(|&index| (request.is_target)(choices[index].action));
            for (predicate, block) in
                targets.into_group_map_by(|&index| choices[index].action.predicate())
            {
                let blocks = blocks_by_predicate
                    .entry(predicate.expect("a target is a call"))
                    .or_default();
                blocks.push(shorten_block(block, &choices));
            }
        }
        let verbs = blocks_by_predicate
            .into_iter()
            .map(|(predicate, blocks)| lay_out_verb(predicate, &blocks, &choices));
        let mut verbs = verbs
            .filter(|verb| !verb.positives.is_clear())
            .collect_vec();

        let queries = verbs.iter().map(|verb| {
            let rows = verb.rows.ones().map(|bit| {
                let choice = &choices[verb.choice_indexes[bit] as usize];
                QueryRow {
                    bit,
                    state: choice.state,
                    arguments: choice.action.args(),
                }
            });
            Query {
                arity: verb.predicate.arity,
                bit_count: verb.rows.len(),
                rows: rows.collect(),
            }
        });
        let invention = InventionRequest {
            states: request.states,
            queries: &queries.collect_vec(),
            constant_costs: request.constant_costs,
            get_fact_cost: &|fact| HISTORY_COST * f64::from(History::is_event(fact)),
            work_per_production: request.effort.work_per_production,
        };
        let all_tests = invent_tests(&invention, watch);
        for (verb, mut tests) in verbs.iter_mut().zip(all_tests) {
            tests.truncate(MAX_TEST_COUNT);
            verb.tests = tests;
        }
        DecisionTable {
            choices,
            state_choices,
            verbs,
        }
    }

    /// The choices of `rows`, which are bits of `verb`.
    pub fn iter_choices(&self, verb: &Verb, rows: &Bitset) -> impl Iterator<Item = &Choice<'a>> {
        rows.ones()
            .map(|bit| &self.choices[verb.choice_indexes[bit] as usize])
    }

    /// The rows of `verb` whose choices satisfy `is_selected`.
    pub fn select_rows(&self, verb: &Verb, is_selected: impl Fn(&Choice) -> bool) -> Bitset {
        let rows = verb.rows.ones();
        let rows =
            rows.filter(|&bit| is_selected(&self.choices[verb.choice_indexes[bit] as usize]));
        collect_bitset(verb.rows.len(), rows)
    }
}

/// Keeps positives and other choices alternately, up to [`MAX_BLOCK_LENGTH`].
fn shorten_block(block: Vec<usize>, choices: &[Choice]) -> Vec<usize> {
    if block.len() <= MAX_BLOCK_LENGTH {
        return block;
    }
    let (positives, others): (Vec<_>, Vec<_>) = block
        .into_iter()
        .partition(|&index| choices[index].label.is_positive());
    positives
        .into_iter()
        .interleave(others)
        .take(MAX_BLOCK_LENGTH)
        .collect()
}

fn lay_out_verb(predicate: Predicate, blocks: &[Vec<usize>], choices: &[Choice]) -> Verb {
    let (mut choice_indexes, mut rows, mut guards) = (Vec::new(), Vec::new(), Vec::new());
    for block in blocks {
        if choice_indexes.len() % WORD_BITS + block.len() >= WORD_BITS {
            choice_indexes.resize(choice_indexes.len().next_multiple_of(WORD_BITS), 0);
        }
        rows.extend(choice_indexes.len()..choice_indexes.len() + block.len());
        choice_indexes.extend(block.iter().map(|&index| index as u32));
        guards.push(choice_indexes.len());
        choice_indexes.push(0);
    }
    let bit_count = choice_indexes.len();
    let select_rows = |labels: &[ChoiceLabel]| {
        let rows = rows.iter().copied();
        collect_bitset(
            bit_count,
            rows.filter(|&bit| labels.contains(&choices[choice_indexes[bit] as usize].label)),
        )
    };
    Verb {
        predicate,
        tests: Vec::new(),
        positives: select_rows(&[ChoiceLabel::Good, ChoiceLabel::Demonstrated]),
        negatives: select_rows(&[ChoiceLabel::Bad, ChoiceLabel::Penalized]),
        penalized: select_rows(&[ChoiceLabel::Penalized]),
        teacher_rows: select_rows(&[ChoiceLabel::Demonstrated, ChoiceLabel::Unchosen]),
        guards: collect_bitset(bit_count, guards),
        rows: collect_bitset(bit_count, rows),
        choice_indexes,
    }
}
