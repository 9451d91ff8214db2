//! Learns a decision list from the trusted states of the transition graph and from demonstrations.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::learner::PolicyProblem;
use super::list_loss::{GraphChoice, GraphState, ListLoss, LossWeights, TableTransition};
use super::list_search::{ListSearch, iter_ranks};
use super::parameters::LIST;
use super::states::StateRequest;
use super::table::{Choice, ChoiceLabel, DecisionTable};
use crate::diagnostics::Result;
use crate::experience::{Analysis, StateValue, StepIndex};
use crate::learn::invention::ClauseWriter;
use crate::logic::Clause;

/// The confidences of a list descend from the first of these, and stay above the second.
const MAX_CONFIDENCE_PERMILLE: usize = 990;
const MIN_CONFIDENCE_PERMILLE: usize = 500;
/// If there are too many states, one component of the graph gets at most this fraction of the limit.
const MAX_COMPONENT_FRACTION: f64 = 0.34;

pub struct LearnedList {
    pub clauses: Vec<Clause>,
    /// The fraction of the states with a choice in which the list may take a worse action.
    pub error_rate: f64,
}

/// `None` if there is no state to learn from.
pub fn learn_decision_list(
    problem: &PolicyProblem,
    writer: &mut ClauseWriter,
) -> Result<Option<LearnedList>> {
    let mut builder = TableBuilder {
        analysis: problem.analysis,
        requests: Vec::new(),
        choices: Vec::new(),
        loss: ListLoss::default(),
    };
    if problem.analysis.is_graph_sufficient {
        builder.add_graph_states(problem.effort.max_state_count);
    }
    builder.add_demonstrations(problem.effort.max_state_count);
    if builder.requests.is_empty() {
        return Ok(None);
    }
    let includes_history = problem.analysis.graph.get_abstraction().has_history();
    let table =
        problem.build_table(&builder.requests, builder.choices, includes_history, |_| {})?;
    let search = ListSearch {
        table: &table,
        loss: &builder.loss,
        context: problem.context,
        seed_index: 0,
        weights: LossWeights::default(),
    };
    let rules = search.learn_list(problem.effort)?;

    let rank_count = iter_ranks(&rules)
        .last()
        .map_or(1, |rank| usize::from(rank) + 1);
    let decrement = ((MAX_CONFIDENCE_PERMILLE - MIN_CONFIDENCE_PERMILLE) / rank_count).min(10);
    let clauses = rules
        .iter()
        .zip(iter_ranks(&rules))
        .map(|(rule, rank)| Clause {
            confidence: Some(
                (MAX_CONFIDENCE_PERMILLE - decrement * usize::from(rank)) as f64 / 1000.0,
            ),
            ..search
                .get_space(rule.verb_index)
                .write_rule(&rule.rule.body, writer)
        });
    let count_errors = |table: &DecisionTable, rules| {
        let selection = search.select_choices(rules);
        let states = 0..table.state_choices.len();
        states
            .filter(|&state| selection.is_improvable(table, state))
            .count() as f64
    };
    Ok(Some(LearnedList {
        clauses: clauses.collect(),
        error_rate: count_errors(&table, &rules) / count_errors(&table, &[]).max(1.0),
    }))
}

struct TableBuilder<'a> {
    analysis: &'a Analysis<'a>,
    requests: Vec<StateRequest<'a>>,
    choices: Vec<Choice<'a>>,
    loss: ListLoss,
}

impl TableBuilder<'_> {
    fn add_graph_states(&mut self, max_state_count: usize) {
        let Analysis { graph, values, .. } = self.analysis;
        let states = self.select_graph_states(max_state_count);
        let table_indexes: FxHashMap<usize, usize> = states.iter().copied().zip(0..).collect();
        // Where the best return is no better than an endless episode, the typical gap sets the scale.
        let gaps = states
            .iter()
            .map(|&state| compute_max_gap(&values.states[state]))
            .filter(|&gap| gap > 0.0);
        let gaps = gaps.sorted_by(f64::total_cmp).collect_vec();
        let typical_gap = gaps
            .get(gaps.len() / 2)
            .copied()
            .unwrap_or(values.reward_scale);
        for &index in &states {
            let state = &values.states[index];
            let max_regret =
                (state.value - values.get_loop_value()).max(typical_gap.min(values.reward_scale));
            self.add_graph_choices(index, max_regret, &table_indexes);
            // Sampled values are the more exact the more often the state was visited.
            let attempt_count: usize = graph.states[index]
                .edges
                .values()
                .map(|edge| edge.count_attempts())
                .sum();
            let weight = if values.is_stochastic {
                (attempt_count as f64).sqrt()
            } else {
                1.0
            };
            self.loss.states.push(GraphState {
                max_regret: max_regret as f32,
                weight: weight as f32,
            });
        }
        let total_loss = LIST
            .max_total_loss
            .min(LIST.max_state_loss * states.len() as f64);
        let total_weight: f32 = self.loss.states.iter().map(|state| state.weight).sum();
        for state in &mut self.loss.states {
            state.weight *= total_loss as f32 / total_weight;
        }
    }

    /// The trusted states by descending value. If there are too many, the largest problems come
    /// first, since a policy must hold on those, and within one the states nearest to a reward.
    fn select_graph_states(&self, max_state_count: usize) -> Vec<usize> {
        let Analysis {
            log, graph, values, ..
        } = self.analysis;
        let trusted = values.states.iter().positions(StateValue::is_trusted);
        let trusted =
            trusted.sorted_by(|&a, &b| values.states[b].value.total_cmp(&values.states[a].value));
        let trusted = trusted.collect_vec();
        if trusted.len() <= max_state_count {
            return trusted;
        }
        let mut components = UnionFind::new(values.states.len());
        for (index, state) in values.states.iter().enumerate() {
            for transition in state
                .actions
                .iter()
                .flatten()
                .flat_map(|action| &action.transitions)
            {
                components.union(index, transition.state);
            }
        }
        let mut groups = IndexMap::<usize, Vec<usize>>::new();
        for (rank, &state) in trusted.iter().enumerate() {
            groups
                .entry(components.find_mut(state))
                .or_default()
                .push(rank);
        }
        let max_group_size = (MAX_COMPONENT_FRACTION.max(1.0 / groups.len() as f64)
            * max_state_count as f64) as usize;
        let count_facts = |rank: usize| {
            log.get_observation(graph.states[trusted[rank]].observation)
                .facts
                .len()
        };
        let groups = groups
            .into_values()
            .sorted_by_key(|ranks| Reverse(count_facts(ranks[0])));
        let ranks = groups.flat_map(|ranks| ranks.into_iter().take(max_group_size));
        ranks
            .take(max_state_count)
            .sorted()
            .map(|rank| trusted[rank])
            .collect()
    }

    fn add_graph_choices(
        &mut self,
        index: usize,
        max_regret: f64,
        table_indexes: &FxHashMap<usize, usize>,
    ) {
        let Analysis {
            log, graph, values, ..
        } = self.analysis;
        let (state, graph_state) = (&values.states[index], &graph.states[index]);
        let has_worse_action = state
            .actions
            .iter()
            .flatten()
            .any(|action| !values.is_optimal(state, action));
        let actions = graph_state
            .edges
            .values()
            .map(|edge| log.get_term(edge.action))
            .collect_vec();
        for (&action, value) in actions.iter().zip(&state.actions) {
            let first_transition = self.loss.transitions.len();
            let mut gap = LIST.untried_regret * max_regret;
            let mut label = ChoiceLabel::Unknown;
            if let Some(value) = value {
                let is_optimal = values.is_optimal(state, value);
                gap = if is_optimal && !values.is_stochastic {
                    0.0
                } else {
                    state.value - value.value
                };
                if has_worse_action {
                    label = if is_optimal {
                        ChoiceLabel::Good
                    } else {
                        ChoiceLabel::Bad
                    };
                }
                for transition in &value.transitions {
                    match table_indexes.get(&transition.state) {
                        Some(&state) => self.loss.transitions.push(TableTransition {
                            state,
                            probability: transition.probability as f32,
                        }),
                        None => gap += transition.probability * LIST.outside_regret * max_regret,
                    }
                }
            }
            self.loss.choices.push(GraphChoice {
                gap: gap as f32,
                transitions: first_transition..self.loss.transitions.len(),
            });
            let state = self.requests.len();
            self.choices.push(Choice {
                state,
                action,
                label,
            });
        }
        let step = graph_state.first_step;
        self.requests.push(StateRequest { step, actions });
    }

    fn add_demonstrations(&mut self, max_state_count: usize) {
        let log = self.analysis.log;
        let mut demonstrations = IndexMap::<_, (StepIndex, f64)>::new();
        for (index, step) in log.iter_steps().filter(|(_, step)| step.is_demonstration) {
            if log.get_observation(step.observation).actions.len() > 1 {
                demonstrations
                    .entry((step.observation, step.action))
                    .or_insert((index, 0.0))
                    .1 += 1.0;
            }
        }
        let stride = demonstrations.len().div_ceil(max_state_count).max(1);
        for ((observation, demonstrated), (step, count)) in
            demonstrations.into_iter().step_by(stride)
        {
            let ids = &log.get_observation(observation).actions;
            let state = self.requests.len();
            self.choices.extend(ids.iter().map(|&id| Choice {
                state,
                action: log.get_term(id),
                label: if id == demonstrated {
                    ChoiceLabel::Demonstrated
                } else {
                    ChoiceLabel::Unchosen
                },
            }));
            let actions = log.iter_terms(ids).collect();
            self.requests.push(StateRequest { step, actions });
            self.loss.demonstration_weights.push(count);
        }
        // Few demonstrations must still outweigh a short rule, and many must not justify a long list.
        let total_weight: f64 = self.loss.demonstration_weights.iter().sum();
        for weight in &mut self.loss.demonstration_weights {
            *weight *= total_weight.clamp(LIST.max_state_loss, LIST.max_total_loss) / total_weight;
        }
    }
}

fn compute_max_gap(state: &StateValue) -> f64 {
    let gaps = state
        .actions
        .iter()
        .flatten()
        .map(|action| state.value - action.value);
    gaps.fold(0.0, f64::max)
}
