//! What one search shares among its threads: its constraints, its work count and the limits that it reached.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard};

use super::error::{SearchError, SearchResult};
use crate::bias::RuleConstraints;
use crate::control::{Watch, lock_mutex};
use crate::diagnostics::{Result, StopReason};
use crate::settings::Settings;
use crate::store::Bitset;

/// The defaults and budgets that do not depend on the method. Work is counted in row lookups.
struct SearchParameters {
    /// The default of `max_body`, for a method that has none of its own.
    max_body: usize,
    /// The default of `lookahead`.
    lookahead: usize,
    /// The work budget is this, or `work_per_example` for each example if that is more.
    min_work_budget: u64,
    work_per_example: u64,
    /// The work of evaluating one literal on one example.
    work_per_literal: usize,
    /// Planning a rule costs as much as evaluating it on this many examples.
    planning_example_count: usize,
}

const PARAMETERS: SearchParameters = SearchParameters {
    max_body: 10,
    lookahead: 2,
    min_work_budget: 150_000_000,
    work_per_example: 2000,
    work_per_literal: 16,
    planning_example_count: 100,
};

/// A limit that kept the search from a rule that it would have tried.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LimitReached {
    MaxBody(usize),
    MaxVars(usize),
    MaxClauses(usize),
    WorkBudget,
    /// The mode with this index failed when it was called, for this reason.
    PredicateFailed(usize, String),
}

pub struct SearchContext {
    pub constraints: RuleConstraints,
    /// How many literals without gain a refinement may begin with.
    pub lookahead: usize,
    pub watch: Watch,
    work_budget: u64,
    work_count: AtomicU64,
    limits_reached: Mutex<BTreeSet<LimitReached>>,
    over_limit_count: AtomicUsize,
}

impl SearchContext {
    pub fn new(settings: &Settings, example_count: usize, watch: &Watch) -> SearchContext {
        let scaled_budget = PARAMETERS.work_per_example * example_count as u64;
        SearchContext {
            constraints: RuleConstraints::new(settings),
            lookahead: settings.lookahead.unwrap_or(PARAMETERS.lookahead),
            watch: watch.clone(),
            work_budget: scaled_budget.max(PARAMETERS.min_work_budget),
            work_count: AtomicU64::new(0),
            limits_reached: Mutex::default(),
            over_limit_count: AtomicUsize::new(0),
        }
    }

    pub fn get_max_body(&self) -> usize {
        self.constraints.max_body.unwrap_or(PARAMETERS.max_body)
    }

    pub fn check_cancelled(&self) -> std::result::Result<(), StopReason> {
        self.watch.check_cancelled()
    }

    pub fn is_cancelled(&self) -> bool {
        self.check_cancelled().is_err()
    }

    /// The fraction of the work budget that is used. It can exceed 1, since the first theory is always finished.
    pub fn get_budget_fraction(&self) -> f64 {
        self.work_count.load(Ordering::Relaxed) as f64 / self.work_budget as f64
    }

    pub fn add_work(&self, work_count: u64) {
        self.work_count.fetch_add(work_count, Ordering::Relaxed);
    }

    /// Counts the work of planning `literal_count` literals and evaluating them on `examples`.
    pub fn add_evaluation_work(&self, literal_count: usize, examples: &Bitset) {
        let example_count = examples.count_ones(..) + PARAMETERS.planning_example_count;
        self.add_work((PARAMETERS.work_per_literal * literal_count * example_count) as u64);
    }

    pub fn lock_limits_reached(&self) -> MutexGuard<'_, BTreeSet<LimitReached>> {
        lock_mutex(&self.limits_reached)
    }

    /// How many candidates were skipped because they exceeded a resource limit.
    pub fn get_over_limit_count(&self) -> usize {
        self.over_limit_count.load(Ordering::Relaxed)
    }

    /// Handles the outcome of evaluating one candidate. `None` skips the candidate, and an error ends learning.
    ///
    /// A cancelled evaluation is skipped too: each loop then sees [`is_cancelled`](Self::is_cancelled), and
    /// returns what it has found.
    pub fn skip_or_fail<T>(&self, outcome: SearchResult<T>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(SearchError::InvalidCandidate | SearchError::Cancelled(_)) => Ok(None),
            Err(SearchError::ResourceLimit(_)) => {
                self.over_limit_count.fetch_add(1, Ordering::Relaxed);
                Ok(None)
            }
            Err(SearchError::Failed(error)) => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::{Diagnostic, Error};

    #[test]
    fn only_a_failure_ends_learning_and_only_a_limit_is_counted() {
        let context = SearchContext::new(&Settings::default(), 0, &Watch::default());
        let skipped = [
            SearchError::InvalidCandidate,
            Error::Cancelled(StopReason::Timeout).into(),
            Error::ResourceLimit(Diagnostic::error("too many facts")).into(),
        ];
        for error in skipped {
            assert!(matches!(context.skip_or_fail::<()>(Err(error)), Ok(None)));
        }
        assert_eq!(context.get_over_limit_count(), 1);
        let failure = Error::from(Diagnostic::error("cannot read the taxonomy"));
        assert!(matches!(
            context.skip_or_fail::<()>(Err(failure.into())),
            Err(Error::Failed(_))
        ));
    }

    #[test]
    fn the_work_budget_grows_with_the_examples() {
        let context = SearchContext::new(&Settings::default(), 1_000_000, &Watch::default());
        context.add_work(500_000_000);
        assert_eq!(context.get_budget_fraction(), 0.25);
    }
}
