//! The limit on the bytes that an evaluation uses.
//!
//! Counting facts is not enough: facts and calls differ in width, a program has many predicates,
//! and a rule can create values without deriving a fact. The sizes are estimated from counts, so
//! they are the same on every machine.

use std::cell::Cell;

use super::fact_store::{DEFAULT_MAX_FACTS, FactStore};
use crate::control::can_allocate;
use crate::diagnostics::{Diagnostic, Error, Result};

/// The limit is this many bytes for each of `max_facts`, or of its default if that is higher.
const BYTES_PER_FACT: usize = 60;
/// The growth after which the allocator is asked for headroom again.
const PROBE_INTERVAL_BYTES: usize = 4 << 20;
/// Covers the growth until the next probe, and reporting the error.
const MIN_HEADROOM_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct MemoryMonitor {
    /// The bytes in use at the last successful probe.
    probed_bytes: Cell<usize>,
}

impl MemoryMonitor {
    /// `working_bytes` is the size of the relations and tables that are not in `store` yet.
    pub fn check_usage(&self, store: &FactStore, working_bytes: usize) -> Result<()> {
        let growing_bytes = working_bytes + store.estimate_new_value_bytes();
        let used_bytes = growing_bytes + store.estimate_materialized_bytes();
        let max_bytes = BYTES_PER_FACT.saturating_mul(store.max_facts.max(DEFAULT_MAX_FACTS));
        if used_bytes > max_bytes {
            let limit = format!("{} MB of memory", max_bytes / 1_000_000);
            return Err(create_memory_error(&limit, "--max-facts"));
        }
        if used_bytes.abs_diff(self.probed_bytes.get()) >= PROBE_INTERVAL_BYTES {
            // A vector or a hash table grows by allocating twice its size.
            if !can_allocate(2 * growing_bytes + MIN_HEADROOM_BYTES) {
                let limit = "the memory that the process may use";
                return Err(create_memory_error(limit, "`ulimit -v` or `ulimit -d`"));
            }
            self.probed_bytes.set(used_bytes);
        }
        Ok(())
    }
}

fn create_memory_error(limit: &str, setting: &str) -> Error {
    let error = Diagnostic::error(format!(
        "the program needs more than {limit}, and may not terminate"
    ));
    let hint = format!("bound the recursion with a comparison, or raise {setting}");
    Error::ResourceLimit(error.with_hint(hint))
}
