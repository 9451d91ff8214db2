//! The only channel between a running job and its caller: cancellation and progress.
//!
//! Cancellation is cooperative: the job polls [`Watch::check_cancelled`]. The timeout and each
//! callback are set at most once, so a nested job cannot override those of its caller.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::threads::lock_mutex;
use crate::diagnostics::StopReason;

/// The time that a job without a partial result has to notice its cancellation.
const RESPONSE_TIMEOUT: Duration = Duration::from_millis(500);
/// The grace period, in which a cancelled job completes its partial result, is the job's running
/// time divided by this, and at least [`MIN_GRACE_PERIOD`].
const GRACE_PERIOD_DIVISOR: u32 = 10;
const MIN_GRACE_PERIOD: Duration = Duration::from_secs(2);

type TextCallback = Box<dyn Fn(&str) + Send + Sync>;

struct WatchState {
    start_time: Instant,
    deadline: OnceLock<Instant>,
    is_interrupted: AtomicBool,
    interrupt_time: Mutex<Option<Instant>>,
    has_partial_result: AtomicBool,
    is_cancelled: AtomicBool,
    progress_callback: OnceLock<TextCallback>,
    sql_callback: OnceLock<TextCallback>,
    /// The number of SQL statements that a database is executing for the job.
    running_statement_count: AtomicUsize,
}

/// Cancels a job and receives its progress. Clones share their state, so a signal handler can hold
/// one while the job holds another.
#[derive(Clone)]
pub struct Watch {
    state: Arc<WatchState>,
    /// Whether this clone reports a timeout or an interrupt only after the grace period.
    has_grace_period: bool,
}

impl Default for Watch {
    fn default() -> Watch {
        let state = WatchState {
            start_time: Instant::now(),
            deadline: OnceLock::new(),
            is_interrupted: AtomicBool::new(false),
            interrupt_time: Mutex::default(),
            has_partial_result: AtomicBool::new(false),
            is_cancelled: AtomicBool::new(false),
            progress_callback: OnceLock::new(),
            sql_callback: OnceLock::new(),
            running_statement_count: AtomicUsize::new(0),
        };
        Watch {
            state: Arc::new(state),
            has_grace_period: false,
        }
    }
}

impl Watch {
    /// Sets the timeout, measured from the creation of the watch, unless one is already set. A
    /// value too large to represent means no timeout.
    pub(crate) fn set_timeout(&self, seconds: Option<f64>) {
        if let Some(seconds) = seconds
            && let Ok(timeout) = Duration::try_from_secs_f64(seconds)
            && let Some(deadline) = self.state.start_time.checked_add(timeout)
        {
            self.state.deadline.get_or_init(|| deadline);
        }
    }

    /// Passes each progress message to `callback`. Only the first call has an effect.
    pub fn set_progress_callback(&self, callback: impl Fn(&str) + Send + Sync + 'static) {
        self.state
            .progress_callback
            .get_or_init(|| Box::new(callback));
    }

    /// Passes each SQL statement to `callback` before it is executed. Only the first call has an
    /// effect.
    pub fn set_sql_callback(&self, callback: impl Fn(&str) + Send + Sync + 'static) {
        self.state.sql_callback.get_or_init(|| Box::new(callback));
    }

    /// Whether an SQL statement is executing. An interrupted job needs time to cancel it on the
    /// server before the process exits.
    pub(crate) fn is_statement_running(&self) -> bool {
        self.state.running_statement_count.load(Ordering::SeqCst) > 0
    }

    /// Reports `statement` to the SQL callback, and counts it as running until `execute` returns.
    pub(crate) fn track_statement<T>(&self, statement: &str, execute: impl FnOnce() -> T) -> T {
        if let Some(callback) = self.state.sql_callback.get() {
            callback(statement);
        }
        let running_count = &self.state.running_statement_count;
        running_count.fetch_add(1, Ordering::SeqCst);
        let result = execute();
        running_count.fetch_sub(1, Ordering::SeqCst);
        result
    }

    /// Requests that the job stop. A learner then returns its best theory so far.
    pub fn interrupt(&self) {
        lock_mutex(&self.state.interrupt_time).get_or_insert_with(Instant::now);
        self.state.is_interrupted.store(true, Ordering::Relaxed);
    }

    /// Clears an interrupt, so that a long-lived job such as an agent can continue.
    pub fn resume(&self) {
        self.state.is_interrupted.store(false, Ordering::Relaxed);
        *lock_mutex(&self.state.interrupt_time) = None;
    }

    /// Permanently stops a job whose result is no longer needed. The job observes a timeout.
    pub(crate) fn cancel(&self) {
        self.state.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// Returns the reason as an error if the job must stop. An interrupt takes precedence over a
    /// timeout.
    pub fn check_cancelled(&self) -> Result<(), StopReason> {
        let reason = if self.state.is_interrupted.load(Ordering::Relaxed) {
            StopReason::Interrupt
        } else if self.state.is_cancelled.load(Ordering::Relaxed) || self.is_past_deadline() {
            StopReason::Timeout
        } else {
            return Ok(());
        };
        if self.has_grace_period
            && let Some(stop_time) = self.find_stop_time()
            && stop_time.elapsed() < self.compute_grace_period(stop_time)
        {
            return Ok(());
        }
        Err(reason)
    }

    /// A watch for the work that completes a partial result, such as its evaluation.
    pub(crate) fn with_grace_period(&self) -> Watch {
        Watch {
            has_grace_period: true,
            ..self.clone()
        }
    }

    /// Declares that from now on the job returns a result even if it is cancelled.
    pub(crate) fn expect_partial_result(&self) {
        self.state.has_partial_result.store(true, Ordering::Relaxed);
    }

    /// The reason for which the job should have ended by now, if there is one.
    pub(crate) fn find_ignored_stop(&self) -> Option<StopReason> {
        let reason = self.check_cancelled().err()?;
        let stop_time = self.find_stop_time()?;
        let max_delay = if self.state.has_partial_result.load(Ordering::Relaxed) {
            // The second period is for printing a result whose evaluation used up the first.
            2 * self.compute_grace_period(stop_time)
        } else {
            RESPONSE_TIMEOUT
        };
        (stop_time.elapsed() > max_delay).then_some(reason)
    }

    /// The earlier of the interrupt and the deadline, if it has passed.
    fn find_stop_time(&self) -> Option<Instant> {
        let interrupt_time = *lock_mutex(&self.state.interrupt_time);
        let deadline = self.state.deadline.get().copied();
        let stop_time = interrupt_time.into_iter().chain(deadline).min();
        stop_time.filter(|&time| time <= Instant::now())
    }

    fn compute_grace_period(&self, stop_time: Instant) -> Duration {
        let running_time = stop_time.duration_since(self.state.start_time);
        (running_time / GRACE_PERIOD_DIVISOR).max(MIN_GRACE_PERIOD)
    }

    fn is_past_deadline(&self) -> bool {
        let deadline = self.state.deadline.get();
        deadline.is_some_and(|&deadline| Instant::now() >= deadline)
    }

    /// Calls `format_message` only if a progress callback is set.
    pub(crate) fn report_progress(&self, format_message: impl FnOnce() -> String) {
        if let Some(callback) = self.state.progress_callback.get() {
            callback(&format_message());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_timeout_takes_precedence() {
        let watch = Watch::default();
        watch.set_timeout(None);
        watch.set_timeout(Some(f64::INFINITY));
        assert_eq!(watch.check_cancelled(), Ok(()));
        watch.set_timeout(Some(0.0));
        watch.set_timeout(Some(3600.0));
        assert_eq!(watch.check_cancelled(), Err(StopReason::Timeout));
    }

    #[test]
    fn grace_period_delays_an_interrupt() {
        let watch = Watch::default();
        let lenient = watch.with_grace_period();
        watch.interrupt();
        assert_eq!(lenient.check_cancelled(), Ok(()));
        *lock_mutex(&watch.state.interrupt_time) = Some(Instant::now() - MIN_GRACE_PERIOD);
        assert_eq!(lenient.check_cancelled(), Err(StopReason::Interrupt));
        assert_eq!(watch.find_ignored_stop(), Some(StopReason::Interrupt));
        watch.expect_partial_result();
        assert_eq!(watch.find_ignored_stop(), None);
    }

    #[test]
    fn resume_clears_interrupt_but_not_cancellation() {
        let watch = Watch::default();
        watch.cancel();
        watch.clone().interrupt();
        assert_eq!(watch.check_cancelled(), Err(StopReason::Interrupt));
        watch.resume();
        assert_eq!(watch.check_cancelled(), Err(StopReason::Timeout));
    }
}
