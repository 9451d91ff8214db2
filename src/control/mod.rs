//! Job control: cancellation, progress reporting, memory and the thread pool.

mod memory;
mod pipe;
mod threads;
mod watch;

pub use memory::can_allocate;
pub use pipe::{iter_interruptibly, read_interruptibly};
pub use threads::{has_stack_headroom, lock_mutex, run_in_thread_pool, run_supervised};
pub use watch::Watch;
