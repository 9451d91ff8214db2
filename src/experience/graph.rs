//! The observed transitions between states.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::abstraction::{StateAbstraction, StateEncoder};
use super::log::{ExperienceLog, LoggedEpisode, LoggedStep, StepIndex, TermId};
use super::symmetry::StateKeys;
use crate::store::compute_hash_fingerprint;

/// A shorter episode is never taken to have reached a step limit that the caller did not report.
pub(super) const MIN_STEP_LIMIT: usize = 10;
/// A new outcome is compared with this many earlier ones, so that continuous rewards take linear time.
const MAX_COMPARED_OUTCOMES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Successor {
    State(usize),
    Terminal,
    /// The episode was truncated in an unknown state.
    Unknown,
    /// The episode was as long as any and its last reward was ordinary, so it may have been truncated.
    SuspectedTerminal,
}

pub struct Outcome {
    pub successor: Successor,
    pub reward: f64,
    pub count: usize,
}

/// An action of a state, or several symmetric ones.
pub struct Edge {
    /// As it is named in the state's `observation`.
    pub action: TermId,
    pub outcomes: Vec<Outcome>,
    /// Whether the background derived `avoid/1` for it when the agent was last in the state.
    pub is_masked: bool,
}

impl Edge {
    fn new(action: TermId) -> Edge {
        Edge {
            action,
            outcomes: Vec::new(),
            is_masked: false,
        }
    }

    pub fn count_attempts(&self) -> usize {
        self.outcomes.iter().map(|outcome| outcome.count).sum()
    }

    /// The outcomes whose successor is a state.
    pub fn iter_inner_outcomes(&self) -> impl Iterator<Item = &Outcome> + Clone {
        let outcomes = self.outcomes.iter();
        outcomes.filter(|outcome| matches!(outcome.successor, Successor::State(_)))
    }

    /// The outcomes whose successor is a state or certainly terminal.
    pub fn iter_certain_outcomes(&self) -> impl Iterator<Item = &Outcome> + Clone {
        let outcomes = self.outcomes.iter();
        outcomes.filter(|outcome| {
            matches!(outcome.successor, Successor::State(_) | Successor::Terminal)
        })
    }
}

pub struct State {
    /// The first visit, whose observation and history represent the state.
    pub first_step: StepIndex,
    pub observation: usize,
    pub edges: IndexMap<u64, Edge, FxBuildHasher>,
}

#[derive(Clone, Copy)]
pub struct EdgeIndex {
    pub state: usize,
    pub edge: usize,
}

/// The state that the current episode is in.
struct CurrentState {
    index: usize,
    observation: usize,
    keys: Arc<StateKeys>,
}

#[derive(Default)]
pub struct TransitionGraph {
    encoder: StateEncoder,
    pub states: IndexMap<u64, State, FxBuildHasher>,
    /// For each episode, the edge of each step whose outcome is known.
    pub paths: Vec<Vec<EdgeIndex>>,
    pub step_count: usize,
    pub edge_count: usize,
    /// The number of distinct outcomes of all edges.
    pub outcome_count: usize,
    /// By a hash of the facts, for a final observation, which has no actions.
    states_by_facts: FxHashMap<u64, usize>,
    current_state: Option<CurrentState>,
    max_episode_length: usize,
}

impl TransitionGraph {
    /// Every episode of `log` must be finished.
    pub fn from_log(log: &ExperienceLog, encoder: StateEncoder) -> TransitionGraph {
        let lengths = log.episodes.iter().map(|episode| episode.steps.len());
        let mut graph = TransitionGraph {
            encoder,
            max_episode_length: lengths.max().unwrap_or(0),
            ..TransitionGraph::default()
        };
        for (episode, logged) in log.episodes.iter().enumerate() {
            for (step, logged_step) in logged.steps.iter().enumerate() {
                graph.enter_state(log, StepIndex { episode, step }, logged_step.observation);
            }
            graph.end_episode(log, logged);
        }
        graph
    }

    pub fn get_abstraction(&self) -> &StateAbstraction {
        &self.encoder.abstraction
    }

    pub(super) fn into_encoder(self) -> StateEncoder {
        self.encoder
    }

    /// Records that the step `index` begins with `observation`, and returns the index of its state.
    /// The earlier steps of the episode must be in `log`.
    pub fn enter_state(
        &mut self,
        log: &ExperienceLog,
        index: StepIndex,
        observation: usize,
    ) -> usize {
        let steps = &log.episodes[index.episode].steps;
        let previous_step = steps[..index.step].last();
        let keys = self.encoder.encode_state(log, observation, previous_step);
        let state_index = self.states.get_index_of(&keys.state).unwrap_or_else(|| {
            let mut edges = IndexMap::default();
            for (&key, &action) in keys
                .actions
                .iter()
                .zip(&log.get_observation(observation).actions)
            {
                edges.entry(key).or_insert_with(|| Edge::new(action));
            }
            self.edge_count += edges.len();
            let state = State {
                first_step: index,
                observation,
                edges,
            };
            self.states.insert_full(keys.state, state).0
        });
        self.states_by_facts
            .insert(hash_facts(log, observation), state_index);
        match previous_step {
            Some(step) => self.add_outcome(log, step, Successor::State(state_index)),
            None => self.paths.push(Vec::new()),
        }
        self.current_state = Some(CurrentState {
            index: state_index,
            observation,
            keys,
        });
        state_index
    }

    /// Records the outcome of the last step of `episode`, which must have one.
    pub fn end_episode(&mut self, log: &ExperienceLog, episode: &LoggedEpisode) {
        let (last_step, earlier_steps) = episode.steps.split_last().expect("an episode has a step");
        self.max_episode_length = self.max_episode_length.max(episode.steps.len());
        let successor = if episode.is_truncated {
            let hash = episode
                .final_observation
                .map(|observation| hash_facts(log, observation));
            let state = hash.filter(|_| !self.get_abstraction().has_history());
            let state = state.and_then(|hash| self.states_by_facts.get(&hash));
            state.map_or(Successor::Unknown, |&state| Successor::State(state))
        } else if episode.steps.len() >= self.max_episode_length.max(MIN_STEP_LIMIT)
            && earlier_steps
                .iter()
                .any(|step| step.reward == last_step.reward)
        {
            Successor::SuspectedTerminal
        } else {
            Successor::Terminal
        };
        self.add_outcome(log, last_step, successor);
        self.current_state = None;
    }

    /// The index of the edge of `action` in the current state, which is added if there is none.
    pub fn find_edge(&mut self, log: &ExperienceLog, action: TermId) -> usize {
        let current = self.current_state.as_ref().expect("a state was entered");
        let actions = &log.get_observation(current.observation).actions;
        let key = match actions.binary_search(&action) {
            Ok(position) => current.keys.actions[position],
            Err(_) => StateEncoder::get_named_key(action),
        };
        let edges = &mut self.states[current.index].edges;
        edges.get_index_of(&key).unwrap_or_else(|| {
            self.edge_count += 1;
            edges.insert_full(key, Edge::new(action)).0
        })
    }

    fn add_outcome(&mut self, log: &ExperienceLog, step: &LoggedStep, successor: Successor) {
        let edge = self.find_edge(log, step.action);
        let state = self
            .current_state
            .as_ref()
            .expect("a state was entered")
            .index;
        let path = self.paths.last_mut().expect("an episode has begun");
        path.push(EdgeIndex { state, edge });
        self.step_count += 1;
        // A teacher need not report rewards, so a reward of 0 is no evidence.
        if step.is_demonstration && step.reward == 0.0 {
            return;
        }
        let outcomes = &mut self.states[state].edges[edge].outcomes;
        let mut compared = outcomes.iter_mut().take(MAX_COMPARED_OUTCOMES);
        match compared
            .find(|outcome| outcome.successor == successor && outcome.reward == step.reward)
        {
            Some(outcome) => outcome.count += 1,
            None => {
                self.outcome_count += 1;
                outcomes.push(Outcome {
                    successor,
                    reward: step.reward,
                    count: 1,
                });
            }
        }
    }

    pub fn iter_edges(&self) -> impl Iterator<Item = &Edge> {
        self.states.values().flat_map(|state| state.edges.values())
    }

    /// The median reward of the steps that end no episode, which is the step cost if there is one.
    pub fn find_step_reward(&self) -> f64 {
        let outcomes = self.iter_edges().flat_map(Edge::iter_inner_outcomes);
        let rewards = outcomes.map(|outcome| outcome.reward);
        let rewards = rewards.sorted_unstable_by(f64::total_cmp).collect_vec();
        rewards.get(rewards.len() / 2).copied().unwrap_or(0.0)
    }

    /// How often repeating an action in a state gave another outcome.
    pub fn count_conflicts(&self) -> ConflictCounts {
        let mut counts = ConflictCounts::default();
        for edge in self.iter_edges() {
            let outcomes = edge.iter_certain_outcomes();
            let total: usize = outcomes.clone().map(|outcome| outcome.count).sum();
            if total > 1 {
                let by_reward = outcomes
                    .clone()
                    .map(|outcome| (outcome.reward.to_bits(), outcome.count))
                    .into_grouping_map()
                    .sum();
                counts.repeat_count += total as f64 - 1.0;
                counts.conflict_count +=
                    estimate_conflicts(total, outcomes.map(|outcome| outcome.count));
                counts.reward_conflict_count += estimate_conflicts(total, by_reward.into_values());
            }
        }
        counts
    }
}

#[derive(Clone, Copy, Default)]
pub struct ConflictCounts {
    /// The attempts of each edge after its first.
    pub repeat_count: f64,
    /// The sum over those of the probability that two attempts of their edge differ.
    pub conflict_count: f64,
    /// The same for their rewards alone, which a random successor does not affect.
    pub reward_conflict_count: f64,
}

/// `group_sizes` partition `total` attempts by their result.
fn estimate_conflicts(total: usize, group_sizes: impl Iterator<Item = usize>) -> f64 {
    let equal_pair_count: usize = group_sizes.map(|size| size * (size - 1)).sum();
    total as f64 - 1.0 - equal_pair_count as f64 / total as f64
}

fn hash_facts(log: &ExperienceLog, observation: usize) -> u64 {
    compute_hash_fingerprint(&log.get_observation(observation).facts)
}
