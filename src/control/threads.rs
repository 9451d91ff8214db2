//! The thread pool in which a job runs.
//!
//! Code that recurses over terms or calls relies on the stack size of these threads.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::memory::get_memory_limit;
use crate::diagnostics::{Diagnostic, Result};

/// Large enough to recurse over terms and calls at their nesting limits. Only the pages in use are
/// committed, but all of them count against a memory limit.
const MAX_STACK_BYTES: usize = 256 << 20;
/// Large enough for any term. Nested calls check [`has_stack_headroom`].
const MIN_STACK_BYTES: usize = 16 << 20;
/// Large enough for the goals of one rule.
const STACK_HEADROOM_BYTES: usize = 8 << 20;
/// The stacks of a pool take the memory limit divided by this.
const STACK_LIMIT_DIVISOR: usize = 16;
/// By default there is at most one thread for this much of the memory limit. Besides its stack,
/// each thread takes address space for its own heap.
const MEMORY_BYTES_PER_THREAD: usize = 400 << 20;

/// How often a thread that waits for another checks for cancellation.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    /// In a thread of a pool, the address below which the stack lacks [`STACK_HEADROOM_BYTES`].
    static STACK_THRESHOLD: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Runs `job` in a pool of `thread_count` threads. `None` reuses the pool of the enclosing job, or
/// starts one thread per core if there is no such job.
pub fn run_in_thread_pool<T: Send>(
    thread_count: Option<usize>,
    job: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    if STACK_THRESHOLD.get().is_some()
        && thread_count.is_none_or(|count| count == rayon::current_num_threads())
    {
        return job();
    }
    create_thread_pool(thread_count)?.install(job)
}

/// Runs `job` in a new pool, and meanwhile calls `supervise` at short intervals on this thread.
pub fn run_supervised<T: Send>(
    thread_count: Option<usize>,
    job: impl FnOnce() -> T + Send,
    supervise: impl Fn(),
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    let result = create_thread_pool(thread_count)?.in_place_scope(|scope| {
        scope.spawn(move |_| _ = sender.send(job()));
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Err(mpsc::RecvTimeoutError::Timeout) => supervise(),
                result => return result,
            }
        }
    });
    Ok(result.expect("the scope propagates a panic of `job`"))
}

fn create_thread_pool(mut thread_count: Option<usize>) -> Result<ThreadPool> {
    let mut stack_bytes = MAX_STACK_BYTES;
    if let Some(limit) = get_memory_limit() {
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        let count = thread_count
            .filter(|&count| count > 0)
            .unwrap_or((limit / MEMORY_BYTES_PER_THREAD).clamp(1, core_count));
        thread_count = Some(count);
        stack_bytes = (limit / STACK_LIMIT_DIVISOR / count).clamp(MIN_STACK_BYTES, MAX_STACK_BYTES);
    }
    let usable_bytes = stack_bytes - STACK_HEADROOM_BYTES;
    let pool = ThreadPoolBuilder::new()
        .num_threads(thread_count.unwrap_or(0))
        .stack_size(stack_bytes)
        .start_handler(move |_| {
            STACK_THRESHOLD.set(Some(get_stack_address().saturating_sub(usable_bytes)));
        })
        .build()
        .map_err(|error| Diagnostic::error(format!("cannot start the thread pool: {error}")))?;
    Ok(pool)
}

/// False if this is a thread of a pool and its stack, which grows downwards, is nearly full.
pub fn has_stack_headroom() -> bool {
    STACK_THRESHOLD
        .get()
        .is_none_or(|threshold| get_stack_address() > threshold)
}

fn get_stack_address() -> usize {
    let local = 0_u8;
    (&raw const local).addr()
}

/// Locks `mutex` and ignores poisoning, since the thread that panicked propagates its own panic.
pub fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
