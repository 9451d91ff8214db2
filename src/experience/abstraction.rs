//! Which observations count as the same state.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::log::{ExperienceLog, LoggedStep, TermId};
use super::symmetry::{StateKeys, combine_hashes, compute_state_keys};
use crate::logic::Term;

/// From the coarsest to the finest. A coarser one pools more evidence, and is right as long as the
/// same action in the same state has the same outcomes.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum StateAbstraction {
    /// States are equal up to a renaming of their objects.
    #[default]
    Anonymous,
    /// The same, except for these names.
    NamedConstants(FxHashSet<Term>),
    Named,
    /// A state also has the facts that were seen in the episode.
    SeenFacts,
    /// It also has the actions that were tried and rewarded.
    FullHistory,
}

impl StateAbstraction {
    pub fn has_history(&self) -> bool {
        matches!(self, Self::SeenFacts | Self::FullHistory)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum EventKind {
    Saw,
    Tried,
    Rewarded,
}

/// Computes the keys of the states of one episode after another.
#[derive(Default)]
pub struct StateEncoder {
    pub abstraction: StateAbstraction,
    keys_by_observation: FxHashMap<usize, Arc<StateKeys>>,
    events: FxHashSet<(EventKind, TermId)>,
    history_hash: u64,
}

impl StateEncoder {
    pub fn new(abstraction: StateAbstraction) -> StateEncoder {
        StateEncoder {
            abstraction,
            ..StateEncoder::default()
        }
    }

    /// The key of an action that no symmetry relates to another.
    pub fn get_named_key(action: TermId) -> u64 {
        u64::from(action)
    }

    /// `previous_step` is `None` at the start of an episode.
    pub fn encode_state(
        &mut self,
        log: &ExperienceLog,
        observation_index: usize,
        previous_step: Option<&LoggedStep>,
    ) -> Arc<StateKeys> {
        let observation = log.get_observation(observation_index);
        let constants = match &self.abstraction {
            // Without the admissible actions, an action cannot be mapped to a symmetric state.
            _ if observation.actions.is_empty() => None,
            StateAbstraction::Anonymous => Some(None),
            StateAbstraction::NamedConstants(names) => Some(Some(names)),
            _ => None,
        };
        if let Some(constants) = constants {
            let keys = self.keys_by_observation.entry(observation_index);
            let keys = keys.or_insert_with(|| {
                Arc::new(compute_state_keys(
                    log.iter_terms(&observation.facts),
                    log.iter_terms(&observation.actions),
                    |name| constants.is_some_and(|names| names.contains(name)),
                ))
            });
            return keys.clone();
        }
        if self.abstraction.has_history() {
            self.update_history(&observation.facts, previous_step);
        }
        let actions = observation.actions.iter().copied();
        Arc::new(StateKeys {
            state: combine_hashes(observation_index as u64, self.history_hash),
            actions: actions.map(StateEncoder::get_named_key).collect(),
        })
    }

    fn update_history(&mut self, facts: &[TermId], previous_step: Option<&LoggedStep>) {
        match previous_step {
            None => {
                self.events.clear();
                self.history_hash = 0;
            }
            Some(step) if self.abstraction == StateAbstraction::FullHistory => {
                self.add_event(EventKind::Tried, step.action);
                if step.reward > 0.0 {
                    self.add_event(EventKind::Rewarded, step.action);
                }
            }
            Some(_) => {}
        }
        for &fact in facts {
            self.add_event(EventKind::Saw, fact);
        }
    }

    fn add_event(&mut self, kind: EventKind, term: TermId) {
        if self.events.insert((kind, term)) {
            let hash = combine_hashes(kind as u64, term.into());
            self.history_hash = self.history_hash.wrapping_add(hash);
        }
    }
}
