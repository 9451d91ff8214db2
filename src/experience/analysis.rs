//! Selects the state abstraction, and labels each step by the graph or else by credit assignment.

use itertools::Itertools;

use super::abstraction::{StateAbstraction, StateEncoder};
use super::credit::{CreditLabel, label_episodes};
use super::graph::{ConflictCounts, TransitionGraph};
use super::log::ExperienceLog;
use super::values::{StateValue, ValueFunction};

/// An abstraction is rejected only on at least this many conflicting outcomes.
const MIN_CONFLICT_COUNT: f64 = 1.0;
/// A finer abstraction is selected only if it divides the rate of conflicts by this.
const CONFLICT_RATE_RATIO: f64 = 3.0;
/// It must also have enough repeats for this many conflicts at the coarser rate, unless it only adds names.
const MIN_EXPECTED_CONFLICT_COUNT: f64 = 4.0;
/// The values of a state are trusted from this `explored_fraction` on.
const MIN_EXPLORED_FRACTION: f64 = 0.7;
/// The graph suffices for learning if this fraction of all steps is in trusted states.
const MIN_TRUSTED_STEP_FRACTION: f64 = 0.3;
/// With `MANY_STATES` trusted states, this fraction does.
const MIN_TRUSTED_STEP_FRACTION_OF_MANY: f64 = 0.05;
const MANY_STATES: usize = 30;

/// The graph of `log` under the coarsest abstraction that explains its outcomes as well as any.
/// `previous` is an earlier graph of the same log, whose keys are reused.
pub fn build_graph(log: &ExperienceLog, previous: Option<TransitionGraph>) -> TransitionGraph {
    let encoder = previous
        .map(TransitionGraph::into_encoder)
        .filter(|encoder| encoder.abstraction == StateAbstraction::Anonymous);
    let mut graph = TransitionGraph::from_log(log, encoder.unwrap_or_default());
    let mut conflicts = graph.count_conflicts();
    if conflicts.conflict_count < MIN_CONFLICT_COUNT {
        return graph;
    }
    let names = log.count_names();
    let constants = names
        .counts
        .iter()
        .filter(|(_, count)| names.is_recurring(**count));
    for abstraction in [
        StateAbstraction::NamedConstants(constants.map(|(&name, _)| name.clone()).collect()),
        StateAbstraction::Named,
        StateAbstraction::SeenFacts,
        StateAbstraction::FullHistory,
    ] {
        let needs_evidence = abstraction.has_history();
        let finer_graph = TransitionGraph::from_log(log, StateEncoder::new(abstraction));
        let finer_conflicts = finer_graph.count_conflicts();
        if resolves_conflicts(conflicts, finer_conflicts, needs_evidence) {
            graph = finer_graph;
            conflicts = finer_conflicts;
        }
        if conflicts.conflict_count < MIN_CONFLICT_COUNT {
            break;
        }
    }
    graph
}

fn resolves_conflicts(
    coarser: ConflictCounts,
    finer: ConflictCounts,
    needs_evidence: bool,
) -> bool {
    let is_reduced = |coarser_count: f64, finer_count: f64, needs_evidence: bool| {
        let expected_count = coarser_count / coarser.repeat_count * finer.repeat_count;
        CONFLICT_RATE_RATIO * finer_count <= expected_count
            && (!needs_evidence || expected_count >= MIN_EXPECTED_CONFLICT_COUNT)
    };
    is_reduced(coarser.conflict_count, finer.conflict_count, needs_evidence)
        || is_reduced(
            coarser.reward_conflict_count,
            finer.reward_conflict_count,
            true,
        )
}

/// What a log says about each state and each step.
pub struct Analysis<'e> {
    pub log: &'e ExperienceLog,
    pub graph: &'e TransitionGraph,
    pub values: ValueFunction,
    /// By episode and step.
    pub labels: Vec<Vec<CreditLabel>>,
    /// Whether the graph knows enough states that a policy can be learned from it alone.
    pub is_graph_sufficient: bool,
}

impl<'e> Analysis<'e> {
    /// `graph` must have all episodes of `log`.
    pub fn new(log: &'e ExperienceLog, graph: &'e TransitionGraph) -> Analysis<'e> {
        let values = ValueFunction::new(log, graph);
        let mut labels = label_episodes(log, values.step_reward);
        let states = values.states.iter();
        let is_decisive = states
            .map(|state| is_decisive_state(&values, state))
            .collect_vec();
        let (mut step_count, mut trusted_step_count) = (0, 0);
        for (index, step) in log.iter_steps().filter(|(_, step)| !step.is_demonstration) {
            let edge = graph.paths[index.episode][index.step];
            let state = &values.states[edge.state];
            step_count += 1;
            trusted_step_count += usize::from(state.is_trusted());
            if is_decisive[edge.state]
                && let Some(action) = &state.actions[edge.edge]
            {
                let label = &mut labels[index.episode][index.step];
                *label = match (values.is_optimal(state, action), *label) {
                    (true, _) if step.reward > values.step_reward.min(0.0) => CreditLabel::Rewarded,
                    (true, _) => CreditLabel::Credited,
                    (false, CreditLabel::Penalized) => CreditLabel::Penalized,
                    (false, _) => CreditLabel::Unrewarded,
                };
            }
        }
        let min_fraction = if is_decisive.iter().filter(|&&flag| flag).count() >= MANY_STATES {
            MIN_TRUSTED_STEP_FRACTION_OF_MANY
        } else {
            MIN_TRUSTED_STEP_FRACTION
        };
        Analysis {
            log,
            graph,
            values,
            labels,
            is_graph_sufficient: is_decisive.contains(&true)
                && trusted_step_count as f64 >= min_fraction * step_count as f64,
        }
    }
}

impl StateValue {
    /// Whether enough is known around the state to rely on its values.
    pub fn is_trusted(&self) -> bool {
        self.explored_fraction >= MIN_EXPLORED_FRACTION
    }
}

fn is_decisive_state(values: &ValueFunction, state: &StateValue) -> bool {
    let mut actions = state.actions.iter().flatten();
    state.is_trusted() && actions.any(|action| !values.is_optimal(state, action))
}
