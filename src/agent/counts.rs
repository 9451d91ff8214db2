//! The counts by which an agent avoids repeated and penalized actions, and breaks ties.

use std::cmp::Ordering;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::experience::{CreditLabel, combine_hashes};
use crate::logic::{Predicate, Term};
use crate::store::{compute_hash_fingerprint, mix_hash};

/// The tables of earlier episodes are cleared when they reach this many entries.
const MAX_OUTCOME_COUNT: usize = 2_000_000;

/// Hashes of a state's facts that do not depend on their order.
pub struct StateHashes<'f> {
    pub state: u64,
    /// For each first argument, of the facts that have it.
    by_subject: FxHashMap<&'f Term, u64>,
}

impl<'f> StateHashes<'f> {
    pub fn new(facts: impl IntoIterator<Item = &'f Term>) -> StateHashes<'f> {
        let mut hashes = StateHashes {
            state: 0,
            by_subject: FxHashMap::default(),
        };
        for fact in facts {
            let hash = mix_hash(compute_hash_fingerprint(fact));
            hashes.state = hashes.state.wrapping_add(hash);
            if let Some(subject) = fact.args().first() {
                let sum = hashes.by_subject.entry(subject).or_default();
                *sum = sum.wrapping_add(hash);
            }
        }
        hashes
    }

    pub fn compute_keys(&self, action: &Term) -> ActionKeys {
        let global = compute_hash_fingerprint(action);
        let subjects = action
            .args()
            .iter()
            .filter_map(|argument| self.by_subject.get(argument));
        let local_hash = subjects.copied().reduce(u64::wrapping_add);
        ActionKeys {
            global,
            local: combine_hashes(!global, local_hash.unwrap_or(self.state)),
            state: combine_hashes(global, self.state),
            has_local_facts: local_hash.is_some(),
        }
    }
}

/// The keys under which the executions of one action are counted together.
#[derive(Clone, Copy)]
pub struct ActionKeys {
    /// In any state.
    global: u64,
    /// Under the same facts about its arguments, or in the same state if there are none.
    local: u64,
    state: u64,
    has_local_facts: bool,
}

/// The outcome of an action under one key, over all earlier episodes.
enum PastOutcome {
    /// Every one of this many executions was unrewarded.
    Failed(usize),
    Succeeded,
}

/// What is known about one action in the current state.
pub struct ActionStatistics {
    /// Executions in this episode, by [`ActionKeys`].
    global_count: usize,
    pub local_count: usize,
    pub state_count: usize,
    /// Executions in earlier episodes, if none succeeded.
    pub failure_count: usize,
    /// Whether no fact is about its arguments, and it was not the last action. Repeating it may then
    /// lead somewhere, as a move does.
    pub may_be_move: bool,
    /// Whether it was never executed under its local key.
    pub is_new: bool,
    /// Whether it was penalized under its local key.
    pub is_penalized: bool,
    /// Whether any action with the same predicate was.
    pub is_predicate_penalized: bool,
    success_rate: f64,
}

impl ActionStatistics {
    /// Breaks a tie between two scores; the lesser action is explored first.
    pub fn compare_priority(&self, other: &ActionStatistics) -> Ordering {
        let get_counts = |action: &Self| {
            (
                action.state_count,
                action.global_count,
                action.is_predicate_penalized,
                action.failure_count,
            )
        };
        get_counts(self)
            .cmp(&get_counts(other))
            .then(other.success_rate.total_cmp(&self.success_rate))
    }
}

#[derive(Clone, Copy, Default)]
struct PredicateCounts {
    step_count: usize,
    positive_count: usize,
    is_penalized: bool,
}

#[derive(Default)]
pub struct ActionCounts {
    /// For the current episode only.
    execution_counts: FxHashMap<u64, usize>,
    last_key: Option<u64>,
    past_outcomes: FxHashMap<u64, PastOutcome>,
    penalized_keys: FxHashSet<u64>,
    predicates: FxHashMap<Option<Predicate>, PredicateCounts>,
}

impl ActionCounts {
    pub fn compute_statistics(&self, action: &Term, keys: ActionKeys) -> ActionStatistics {
        let get_execution_count = |key| self.execution_counts.get(&key).copied().unwrap_or(0);
        let get_failure_count = |key| match self.past_outcomes.get(&key) {
            Some(PastOutcome::Failed(count)) => *count,
            Some(PastOutcome::Succeeded) | None => 0,
        };
        let predicate = self
            .predicates
            .get(&action.predicate())
            .copied()
            .unwrap_or_default();
        let local_count = get_execution_count(keys.local);
        ActionStatistics {
            global_count: get_execution_count(keys.global),
            local_count,
            state_count: get_execution_count(keys.state),
            failure_count: get_failure_count(keys.local).max(get_failure_count(keys.state)),
            may_be_move: !keys.has_local_facts && self.last_key != Some(keys.state),
            is_new: local_count == 0 && !self.past_outcomes.contains_key(&keys.local),
            is_penalized: self.penalized_keys.contains(&keys.local),
            is_predicate_penalized: predicate.is_penalized,
            success_rate: (predicate.positive_count + 1) as f64 / (predicate.step_count + 2) as f64,
        }
    }

    pub fn record_execution(&mut self, keys: ActionKeys) {
        self.last_key = Some(keys.state);
        for key in [keys.global, keys.local, keys.state] {
            *self.execution_counts.entry(key).or_default() += 1;
        }
    }

    pub fn record_penalty(&mut self, action: &Term, keys: ActionKeys) {
        self.penalized_keys.insert(keys.local);
        self.predicates
            .entry(action.predicate())
            .or_default()
            .is_penalized = true;
    }

    /// Records the label of a step of a finished episode.
    pub fn record_outcome(&mut self, action: &Term, keys: ActionKeys, label: CreditLabel) {
        if self.past_outcomes.len() >= MAX_OUTCOME_COUNT {
            self.past_outcomes.clear();
            self.penalized_keys.clear();
        }
        if label == CreditLabel::Penalized {
            self.record_penalty(action, keys);
        }
        let has_failed = matches!(label, CreditLabel::Unrewarded | CreditLabel::Penalized);
        for key in [keys.local, keys.state] {
            match self
                .past_outcomes
                .entry(key)
                .or_insert(PastOutcome::Failed(0))
            {
                PastOutcome::Failed(count) if has_failed => *count += 1,
                outcome => *outcome = PastOutcome::Succeeded,
            }
        }
        let predicate = self.predicates.entry(action.predicate()).or_default();
        predicate.step_count += 1;
        predicate.positive_count += usize::from(label.is_positive());
    }

    pub fn clear_execution_counts(&mut self) {
        self.execution_counts.clear();
    }
}
