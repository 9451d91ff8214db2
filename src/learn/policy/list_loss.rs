//! The loss of the actions that a decision list selects: their closed-loop regret on the transition
//! graph, and the negative log-likelihood of the demonstrations.

use std::ops::Range;

use itertools::Itertools;

use super::parameters::LIST;
use super::table::{ChoiceLabel, DecisionTable};
use crate::experience::DISCOUNT;

/// A state has failed from this fraction of its greatest regret on.
const FAILURE_FRACTION: f32 = 0.95;
/// Regrets have converged when none changes by this fraction of its greatest value.
const REGRET_TOLERANCE: f32 = 1e-4;
/// A small table gets more sweeps than `MIN_SWEEP_COUNT`, up to this many updates.
const MAX_UPDATE_COUNT: usize = 20_000;
const MIN_SWEEP_COUNT: usize = 16;

/// The first states of a table are those of the graph, by descending value.
pub struct GraphState {
    /// The regret of an endless episode, which also bounds any other.
    pub max_regret: f32,
    pub weight: f32,
}

/// The same for the first choices.
pub struct GraphChoice {
    /// The regret if optimal actions follow.
    pub gap: f32,
    pub transitions: Range<usize>,
}

pub struct TableTransition {
    pub state: usize,
    pub probability: f32,
}

#[derive(Default)]
pub struct ListLoss {
    pub states: Vec<GraphState>,
    pub choices: Vec<GraphChoice>,
    pub transitions: Vec<TableTransition>,
    /// The weight of each remaining state, which is a demonstration.
    pub demonstration_weights: Vec<f64>,
}

/// The choices that a list ranks first.
pub struct Selection {
    /// For each state and each choice, the rank of the first rule that fires, or `UNRANKED`.
    pub state_ranks: Vec<u16>,
    choice_ranks: Vec<u16>,
}

impl Selection {
    pub const UNRANKED: u16 = u16::MAX;

    /// Each of `rules` is a rank, and the choices for which the rule fires. Ranks do not descend.
    pub fn new<'r>(
        table: &DecisionTable,
        rules: impl Iterator<Item = (u16, &'r [FiredChoice])>,
    ) -> Selection {
        let mut selection = Selection {
            state_ranks: vec![Selection::UNRANKED; table.state_choices.len()],
            choice_ranks: vec![Selection::UNRANKED; table.choices.len()],
        };
        for (rank, choices) in rules {
            for choice in choices {
                let state_rank = &mut selection.state_ranks[choice.state as usize];
                if rank <= *state_rank {
                    *state_rank = rank;
                    selection.choice_ranks[choice.index as usize] = rank;
                }
            }
        }
        selection
    }

    pub fn iter_choices(
        &self,
        table: &DecisionTable,
        state: usize,
    ) -> impl Iterator<Item = usize> + Clone {
        let rank = self.state_ranks[state];
        table.state_choices[state]
            .clone()
            .filter(move |&choice| self.choice_ranks[choice] == rank)
    }

    /// Whether the list may take another action in `state` than one that is known to be good.
    pub fn is_improvable(&self, table: &DecisionTable, state: usize) -> bool {
        let mut labels = self
            .iter_choices(table, state)
            .map(|choice| table.choices[choice].label);
        labels.any(|label| matches!(label, ChoiceLabel::Bad | ChoiceLabel::Unchosen))
    }
}

pub struct FiredChoice {
    pub state: u32,
    pub index: u32,
}

#[derive(Clone, Copy)]
pub struct LossWeights {
    /// The probability that a teacher acts at random.
    pub teacher_noise: f64,
    pub likelihood: f64,
    pub regret: f64,
}

impl Default for LossWeights {
    fn default() -> LossWeights {
        LossWeights {
            teacher_noise: LIST.teacher_noise,
            likelihood: LIST.demonstration_weight,
            regret: LIST.regret_weight,
        }
    }
}

/// The return that a list loses from a state.
#[derive(Clone, Copy, Default)]
struct Regret {
    /// If ties break at random.
    mean: f32,
    /// If they break the worst way. It only tells whether the list can fail, since any arbitrary
    /// tie-breaker would lower it.
    worst: f32,
}

impl ListLoss {
    pub fn compute_loss(
        &self,
        table: &DecisionTable,
        selection: &Selection,
        weights: LossWeights,
    ) -> f64 {
        let (mut regret_loss, mut failed_weight, mut error_weight) = (0.0, 0.0, 0.0);
        for (index, (state, regret)) in self
            .states
            .iter()
            .zip(self.compute_regrets(table, selection))
            .enumerate()
        {
            regret_loss += f64::from(state.weight * regret.mean / state.max_regret);
            if regret.worst >= FAILURE_FRACTION * state.max_regret {
                failed_weight += f64::from(state.weight);
                error_weight +=
                    f64::from(state.weight) * f64::from(selection.is_improvable(table, index));
            }
        }
        let log_likelihoods =
            (self.states.len()..)
                .zip(&self.demonstration_weights)
                .map(|(state, weight)| {
                    let selected = selection.iter_choices(table, state);
                    let is_hit = selected
                        .clone()
                        .any(|choice| table.choices[choice].label == ChoiceLabel::Demonstrated);
                    let probability = (1.0 - weights.teacher_noise) * f64::from(is_hit)
                        / selected.count() as f64
                        + weights.teacher_noise / table.state_choices[state].len() as f64;
                    weight * probability.ln()
                });
        weights.regret * regret_loss - weights.likelihood * log_likelihoods.sum::<f64>()
            + LIST.failure_loss * failed_weight
            + LIST.rare_failure_loss * (failed_weight * LIST.max_total_loss).sqrt()
            + LIST.error_loss * error_weight
    }

    /// For each state of the graph. The iteration descends from the greatest regret, so a cycle keeps that.
    fn compute_regrets(&self, table: &DecisionTable, selection: &Selection) -> Vec<Regret> {
        let max_regrets = self.states.iter().map(|state| state.max_regret);
        let mut regrets = max_regrets
            .map(|max| Regret {
                mean: max,
                worst: max,
            })
            .collect_vec();
        let mut open_states = (0..self.states.len()).collect_vec();
        for _ in 0..(MAX_UPDATE_COUNT / self.choices.len().max(1)).max(MIN_SWEEP_COUNT) {
            let mut has_changed = false;
            open_states.retain(|&state| {
                let max_regret = self.states[state].max_regret;
                let (mut regret, mut choice_count) = (Regret::default(), 0.0);
                for choice in selection
                    .iter_choices(table, state)
                    .map(|index| &self.choices[index])
                {
                    let (mut mean, mut worst) = (choice.gap, choice.gap);
                    for next in &self.transitions[choice.transitions.clone()] {
                        mean += DISCOUNT as f32 * next.probability * regrets[next.state].mean;
                        worst += DISCOUNT as f32 * next.probability * regrets[next.state].worst;
                    }
                    if worst >= max_regret {
                        return true;
                    }
                    regret.mean += mean;
                    regret.worst = regret.worst.max(worst);
                    choice_count += 1.0;
                }
                regret.mean /= choice_count;
                has_changed |= regrets[state].mean - regret.mean > REGRET_TOLERANCE * max_regret;
                regrets[state] = regret;
                regret.worst > 0.0
            });
            if !has_changed {
                break;
            }
        }
        regrets
    }
}
