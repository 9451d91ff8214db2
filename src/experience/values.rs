//! Value iteration on the transition graph.

use itertools::Itertools;
use smallvec::SmallVec;

use super::graph::{Edge, Outcome, State, Successor, TransitionGraph};
use super::log::ExperienceLog;

/// The factor by which a reward loses value with each step of delay.
pub const DISCOUNT: f64 = 0.98;

/// The fraction of the largest reward by which values must differ to count as different.
const VALUE_TOLERANCE: f64 = 1e-5;
const MAX_SWEEP_COUNT: usize = 1000;
/// Larger graphs get fewer sweeps, so that this many edge updates are the most.
const MAX_UPDATE_COUNT: usize = 200_000_000;
/// The weight of a state's successors in its `explored_fraction`.
const EXPLORATION_DECAY: f64 = 0.8;
const EXPLORATION_SWEEP_COUNT: usize = 12;
const MIN_VISITS_PER_ACTION: usize = 3;
/// Rewards are not tested for noise on fewer repetitions of unusual ones than this.
const MIN_NOISE_SAMPLE_COUNT: f64 = 10.0;

#[derive(Clone, Copy)]
pub struct Transition {
    pub state: usize,
    pub probability: f64,
}

pub struct ActionValue {
    /// The mean immediate reward.
    reward: f64,
    /// Their probabilities sum to less than 1 if the action can end the episode.
    pub transitions: SmallVec<Transition, 1>,
    /// The expected discounted return, if the best known actions follow.
    pub value: f64,
    pub standard_error: f64,
}

pub struct StateValue {
    pub value: f64,
    /// For each edge; `None` if its outcome is unknown.
    pub actions: Vec<Option<ActionValue>>,
    /// The probability that a short random walk from the state takes only actions with known outcomes.
    pub explored_fraction: f64,
}

pub struct ValueFunction {
    pub states: Vec<StateValue>,
    /// The usual reward of a step that does not end its episode.
    pub step_reward: f64,
    /// The largest magnitude of a reward.
    pub reward_scale: f64,
    /// Whether some action in some state had several outcomes.
    pub is_stochastic: bool,
}

impl ValueFunction {
    pub fn new(log: &ExperienceLog, graph: &TransitionGraph) -> ValueFunction {
        let outcomes = graph.iter_edges().flat_map(|edge| &edge.outcomes);
        let rewards = outcomes.map(|outcome| outcome.reward.abs());
        let mut function = ValueFunction {
            states: Vec::new(),
            step_reward: graph.find_step_reward(),
            reward_scale: rewards.fold(f64::MIN_POSITIVE, f64::max),
            is_stochastic: graph.count_conflicts().conflict_count > 0.0,
        };
        let ignores_step_rewards = are_step_rewards_noise(graph, function.step_reward);
        let states = graph.states.values().map(|state| StateValue {
            value: function.get_loop_value(),
            actions: (state.edges.values())
                .map(|edge| function.estimate_action(edge, ignores_step_rewards))
                .collect(),
            explored_fraction: 1.0,
        });
        function.states = states.collect();
        function.iterate_values(graph.edge_count);
        function.estimate_errors(graph);
        function.estimate_exploration(log, graph);
        function
    }

    /// The return of an episode that never ends.
    pub fn get_loop_value(&self) -> f64 {
        self.step_reward / (1.0 - DISCOUNT)
    }

    /// Whether no other action of `state` is better than `action` by more than their errors.
    pub fn is_optimal(&self, state: &StateValue, action: &ActionValue) -> bool {
        let tolerance = VALUE_TOLERANCE * self.reward_scale + 0.5 * action.standard_error;
        action.value >= state.value - tolerance
    }

    fn estimate_action(&self, edge: &Edge, ignores_step_rewards: bool) -> Option<ActionValue> {
        let mut outcomes = edge.iter_certain_outcomes().collect_vec();
        if outcomes.is_empty() {
            // An end that repeats is real, and a reward counts even if the next state is unknown.
            outcomes.extend(edge.outcomes.iter().filter(|outcome| {
                outcome.successor == Successor::SuspectedTerminal && outcome.count > 1
                    || outcome.reward > self.step_reward.max(0.0)
            }));
        }
        let total_count: usize = outcomes.iter().map(|outcome| outcome.count).sum();
        let mut action = ActionValue {
            reward: 0.0,
            transitions: SmallVec::new(),
            value: 0.0,
            standard_error: 0.0,
        };
        for outcome in outcomes {
            let probability = outcome.count as f64 / total_count as f64;
            let mut reward = outcome.reward;
            match outcome.successor {
                Successor::State(state) => {
                    action.transitions.push(Transition { state, probability });
                    if ignores_step_rewards {
                        reward = self.step_reward;
                    }
                }
                Successor::Unknown => reward += DISCOUNT * self.get_loop_value(),
                Successor::Terminal | Successor::SuspectedTerminal => {}
            }
            action.reward += probability * reward;
        }
        (total_count > 0).then_some(action)
    }

    /// Gauss-Seidel iteration, in reverse order of discovery, so that rewards propagate quickly.
    fn iterate_values(&mut self, edge_count: usize) {
        let mut values = self.states.iter().map(|state| state.value).collect_vec();
        let precision = 0.1 * (1.0 - DISCOUNT) * VALUE_TOLERANCE * self.reward_scale;
        for _ in 0..(MAX_UPDATE_COUNT / edge_count.max(1)).clamp(10, MAX_SWEEP_COUNT) {
            let mut max_change = 0.0_f64;
            for (index, state) in self.states.iter_mut().enumerate().rev() {
                let action_values = state.actions.iter_mut().flatten().map(|action| {
                    let transitions = action.transitions.iter();
                    let future = transitions.map(|next| next.probability * values[next.state]);
                    action.value = action.reward + DISCOUNT * future.sum::<f64>();
                    action.value
                });
                state.value = action_values.reduce(f64::max).unwrap_or(state.value);
                max_change = max_change.max((state.value - values[index]).abs());
                values[index] = state.value;
            }
            if max_change <= precision {
                break;
            }
        }
    }

    fn estimate_errors(&mut self, graph: &TransitionGraph) {
        let values = self.states.iter().map(|state| state.value).collect_vec();
        let compute_return = |outcome: &Outcome| match outcome.successor {
            Successor::State(state) => outcome.reward + DISCOUNT * values[state],
            _ => outcome.reward,
        };
        for (state, graph_state) in self.states.iter_mut().zip(graph.states.values()) {
            for (action, edge) in state.actions.iter_mut().zip(graph_state.edges.values()) {
                if let Some(action) = action
                    && edge.iter_certain_outcomes().count() > 1
                {
                    let squares = edge.iter_certain_outcomes().map(|outcome| {
                        outcome.count as f64 * (compute_return(outcome) - action.value).powi(2)
                    });
                    action.standard_error =
                        squares.sum::<f64>().sqrt() / edge.count_attempts() as f64;
                }
            }
        }
    }

    fn estimate_exploration(&mut self, log: &ExperienceLog, graph: &TransitionGraph) {
        let graph_states = graph.states.values();
        let listed_fractions = graph_states.map(|state| estimate_listed_fraction(log, state));
        let listed_fractions = listed_fractions.collect_vec();
        let mut fractions = listed_fractions.clone();
        for _ in 0..EXPLORATION_SWEEP_COUNT {
            for (index, state) in self.states.iter_mut().enumerate().rev() {
                let action_fractions = state.actions.iter().flatten().map(|action| {
                    let transitions = action.transitions.iter();
                    let unexplored =
                        transitions.map(|next| next.probability * (1.0 - fractions[next.state]));
                    1.0 - EXPLORATION_DECAY * unexplored.sum::<f64>()
                });
                let mean = action_fractions.sum::<f64>() / state.actions.len().max(1) as f64;
                state.explored_fraction = listed_fractions[index] * mean;
                fractions[index] = state.explored_fraction;
            }
        }
    }
}

/// The fraction of the state's actions that have an edge. If the admissible ones are unknown, it is
/// the Good-Turing estimate.
fn estimate_listed_fraction(log: &ExperienceLog, state: &State) -> f64 {
    if !log.get_observation(state.observation).actions.is_empty() {
        return 1.0;
    }
    let counts = state.edges.values().map(Edge::count_attempts);
    let single_count = counts.clone().filter(|&count| count == 1).count();
    let visit_count: usize = counts.sum();
    // With few visits, the actions that were logged in a state need not have been alternatives.
    f64::from(visit_count >= MIN_VISITS_PER_ACTION * state.edges.len())
        * (1.0 - single_count as f64 / visit_count.max(1) as f64)
}

/// Whether an unusual reward before the end of an episode is no likelier on an edge that has had one
/// than on any other. Believing such a reward would make a cycle through it optimal.
fn are_step_rewards_noise(graph: &TransitionGraph, step_reward: f64) -> bool {
    let (mut unusual_count, mut total_count) = (0.0, 0.0);
    let (mut repeated_count, mut repeat_count) = (0.0, 0.0);
    for edge in graph.iter_edges() {
        let outcomes = edge.iter_inner_outcomes();
        let total: f64 = outcomes.clone().map(|outcome| outcome.count as f64).sum();
        let unusual = outcomes.filter(|outcome| outcome.reward != step_reward);
        let unusual: f64 = unusual.map(|outcome| outcome.count as f64).sum();
        unusual_count += unusual;
        total_count += total;
        if total > 1.0 {
            repeated_count += unusual * (unusual - 1.0) / (total - 1.0);
            repeat_count += unusual;
        }
    }
    let base_rate = unusual_count / total_count;
    repeat_count >= MIN_NOISE_SAMPLE_COUNT
        && base_rate < 0.1
        && repeated_count / repeat_count < 1.5 * base_rate + 0.05
}

#[cfg(test)]
mod tests {
    use super::super::abstraction::StateEncoder;
    use super::*;
    use crate::logic::Term;
    use crate::task::EpisodeStep;

    /// Each step is a state, an action of `left` and `right`, and a reward.
    fn compute_values(episodes: &[&[(&str, &str, f64)]]) -> ValueFunction {
        let mut log = ExperienceLog::default();
        for episode in episodes {
            let steps = episode.iter().map(|&(state, action, reward)| EpisodeStep {
                admissible: vec![Term::atom("left"), Term::atom("right")],
                ..EpisodeStep::new(vec![Term::atom(state)], Term::atom(action), reward)
            });
            log.add_episode(&steps.collect_vec());
        }
        ValueFunction::new(
            &log,
            &TransitionGraph::from_log(&log, StateEncoder::default()),
        )
    }

    fn get_action_values(function: &ValueFunction) -> Vec<Option<f64>> {
        let actions = function.states[0].actions.iter();
        actions.map(|action| Some(action.as_ref()?.value)).collect()
    }

    #[test]
    fn delayed_rewards_are_discounted_and_outcomes_averaged() {
        let function = compute_values(&[
            &[("a", "left", 0.0), ("b", "left", 10.0)],
            &[("a", "left", 0.0)],
            &[("a", "right", 3.0)],
        ]);
        assert_eq!(
            get_action_values(&function),
            [Some(0.5 * 0.98 * 10.0), Some(3.0)]
        );
    }

    #[test]
    fn end_of_the_longest_episode_is_not_terminal_without_a_reward() {
        let mut steps = vec![("a", "left", -1.0); 11];
        steps.push(("a", "right", -1.0));
        assert_eq!(get_action_values(&compute_values(&[&steps]))[1], None);
        steps[11].2 = 5.0;
        assert_eq!(get_action_values(&compute_values(&[&steps]))[1], Some(5.0));
    }
}
