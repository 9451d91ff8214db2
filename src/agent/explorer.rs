//! Decides when a learning agent departs from its ranking: to reach an untried action, or to follow
//! the values of its transition graph.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::experience::{Edge, ExperienceLog, Successor, TransitionGraph, ValueFunction};

/// After this many episodes, half of them exploit.
const HALF_EXPLOITATION_EPISODE_COUNT: f64 = 1000.0;
/// Without a decision list the graph is unlikely to be completed, so it is explored this much less.
const SAMPLED_EXPLORATION_FACTOR: f64 = 0.5;
/// The probability that an exploring agent without a decision list takes a random untried action.
/// Where states do not repeat, the rules would otherwise never get a counterexample.
const DEVIATION_PROBABILITY: f64 = 0.15;
/// In a graph of few edges each is tried several times, for this many attempts in all.
const REPEATED_ATTEMPT_COUNT: usize = 400;
const MAX_REPEAT_COUNT: usize = 5;
/// The weight of the UCB bonus, as a fraction of the largest reward.
const BONUS_WEIGHT: f64 = 0.3;
/// The most states that one search for an untried action visits.
const MAX_SEARCHED_STATE_COUNT: usize = 5000;

/// An admissible action, in the order of the agent's ranking.
pub struct RankedEdge {
    pub edge: usize,
    /// Whether a rule selects it, and it is not a repeat in this state and episode.
    pub is_recommended: bool,
    /// Whether nothing similar has been tried, even in another state.
    pub is_new: bool,
}

#[derive(Default)]
pub struct Explorer {
    is_exploring: bool,
    has_decision_list: bool,
    /// The state of the random generator for deviations.
    deviation_seed: u64,
    /// The edge to take in each state on the way to an untried action.
    plan: FxHashMap<usize, usize>,
    /// The graph's `outcome_count` when a search in this episode last failed.
    failed_search_version: Option<usize>,
    values: Option<ValueFunction>,
    step_count: usize,
    /// The `step_count` from which `values` is out of date.
    expiry_step_count: usize,
}

impl Explorer {
    pub fn start_episode(
        &mut self,
        episode_count: usize,
        has_decision_list: bool,
        random: &mut fastrand::Rng,
    ) {
        let mut probability = 1.0 / (1.0 + episode_count as f64 / HALF_EXPLOITATION_EPISODE_COUNT);
        if !has_decision_list {
            probability *= SAMPLED_EXPLORATION_FACTOR;
        }
        self.is_exploring = random.f64() < probability;
        self.has_decision_list = has_decision_list;
        self.deviation_seed = random.get_seed();
        self.plan.clear();
        self.failed_search_version = None;
    }

    /// Must be called when the graph is replaced.
    pub fn clear_values(&mut self) {
        self.values = None;
    }

    /// The index in `ranking` of the action to take in `state`.
    pub fn choose_action(
        &mut self,
        log: &ExperienceLog,
        graph: &TransitionGraph,
        state: usize,
        ranking: &[RankedEdge],
    ) -> usize {
        self.step_count += 1;
        let edges = &graph.states[state].edges;
        let best = &ranking[0];
        let is_untried = |action: &RankedEdge| needs_attempt(&edges[action.edge], 1);
        if self.is_exploring && !self.has_decision_list && best.is_recommended {
            let mut random = fastrand::Rng::with_seed(!self.deviation_seed);
            self.deviation_seed = random.u64(..);
            let untried = ranking.iter().positions(is_untried).collect_vec();
            if random.f64() < DEVIATION_PROBABILITY
                && let Some(index) = random.choice(untried)
            {
                return index;
            }
        }
        // An unseen name must not keep an exploring agent from an action that differs in its facts.
        let prefers_new_name =
            !self.has_decision_list && !(self.is_exploring && ranking.iter().any(is_untried));
        if is_untried(best)
            || best.is_recommended && !self.is_exploring
            || best.is_new && prefers_new_name
        {
            return 0;
        }
        let mut edge = None;
        if !self.is_exploring {
            edge = self.find_rewarding_edge(log, graph, state);
        }
        if edge.is_none() {
            if let Some(index) = ranking.iter().position(is_untried) {
                return index;
            }
            edge = self.find_edge_to_frontier(graph, state);
        }
        let edge = edge.or_else(|| self.find_optimistic_edge(log, graph, state));
        ranking
            .iter()
            .position(|action| Some(action.edge) == edge)
            .unwrap_or(0)
    }

    fn update_values(&mut self, log: &ExperienceLog, graph: &TransitionGraph) -> &ValueFunction {
        if self.step_count >= self.expiry_step_count || self.values.is_none() {
            self.expiry_step_count =
                self.step_count + (graph.edge_count / 4).max(self.step_count / 30);
            self.values = None;
        }
        self.values
            .get_or_insert_with(|| ValueFunction::new(log, graph))
    }

    /// The best edge, if the graph knows a way from `state` to a reward.
    fn find_rewarding_edge(
        &mut self,
        log: &ExperienceLog,
        graph: &TransitionGraph,
        state: usize,
    ) -> Option<usize> {
        let values = self.update_values(log, graph);
        let is_rewarding =
            values.states.get(state)?.value > values.get_loop_value() + 1e-3 * values.reward_scale;
        is_rewarding.then(|| self.find_optimistic_edge(log, graph, state))?
    }

    /// The edge with the greatest upper confidence bound. `None` if all have the same.
    fn find_optimistic_edge(
        &mut self,
        log: &ExperienceLog,
        graph: &TransitionGraph,
        state: usize,
    ) -> Option<usize> {
        let values = self.update_values(log, graph);
        let edges = graph.states[state].edges.values();
        let visit_count: usize = edges.clone().map(Edge::count_attempts).sum();
        let bonus_scale = BONUS_WEIGHT * values.reward_scale * f64::from(values.is_stochastic);
        let actions = edges.zip(&values.states.get(state)?.actions).enumerate();
        let bounds = actions.filter(|(_, (edge, _))| !edge.is_masked).filter_map(
            |(index, (edge, action))| {
                let bonus =
                    bonus_scale * ((visit_count as f64).ln() / edge.count_attempts() as f64).sqrt();
                Some((index, action.as_ref()?.value + bonus))
            },
        );
        let (worst, best) = bounds.minmax_by(|a, b| a.1.total_cmp(&b.1)).into_option()?;
        (best.1 > worst.1).then_some(best.0)
    }

    fn find_edge_to_frontier(&mut self, graph: &TransitionGraph, state: usize) -> Option<usize> {
        if !self.plan.contains_key(&state)
            && self.failed_search_version != Some(graph.outcome_count)
        {
            let repeat_count =
                (REPEATED_ATTEMPT_COUNT / graph.edge_count).clamp(1, MAX_REPEAT_COUNT);
            let plan = find_plan(graph, state, |edge| needs_attempt(edge, 1)).or_else(|| {
                // A last reward may have been missing, and then a goal would pass for a dead end.
                find_plan(graph, state, |edge| {
                    needs_attempt(edge, repeat_count.max(1 + usize::from(is_terminal(edge))))
                })
            });
            self.failed_search_version = plan.is_none().then_some(graph.outcome_count);
            self.plan = plan.unwrap_or_default();
        }
        self.plan.remove(&state)
    }
}

fn is_terminal(edge: &Edge) -> bool {
    edge.outcomes
        .iter()
        .any(|outcome| outcome.successor == Successor::Terminal)
}

/// An attempt whose outcome is unknown is repeated once.
fn needs_attempt(edge: &Edge, min_count: usize) -> bool {
    let known_count: usize = edge
        .iter_certain_outcomes()
        .map(|outcome| outcome.count)
        .sum();
    !edge.is_masked && known_count < min_count && edge.count_attempts() <= min_count
}

/// Breadth-first search for an edge that `is_goal`. Returns the edge to take in each state up to it.
fn find_plan(
    graph: &TransitionGraph,
    start: usize,
    is_goal: impl Fn(&Edge) -> bool,
) -> Option<FxHashMap<usize, usize>> {
    let mut predecessors = FxHashMap::<usize, Option<(usize, usize)>>::from_iter([(start, None)]);
    let mut queue = VecDeque::from([start]);
    while let Some(state) = queue.pop_front()
        && predecessors.len() <= MAX_SEARCHED_STATE_COUNT
    {
        let edges = graph.states[state].edges.values();
        if let Some(edge) = edges.clone().position(&is_goal) {
            return Some(
                std::iter::successors(Some((state, edge)), |(state, _)| predecessors[state])
                    .collect(),
            );
        }
        for (edge_index, edge) in edges.enumerate().filter(|(_, edge)| !edge.is_masked) {
            for outcome in &edge.outcomes {
                if let Successor::State(next) = outcome.successor {
                    predecessors.entry(next).or_insert_with(|| {
                        queue.push_back(next);
                        Some((state, edge_index))
                    });
                }
            }
        }
    }
    None
}
