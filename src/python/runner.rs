//! Runs commands without the GIL, with signal handling and warnings.

use std::cell::RefCell;
use std::sync::mpsc;
use std::time::Duration;

use pyo3::exceptions::PyUserWarning;
use pyo3::prelude::*;

use crate::commands::{CommandContext, CommandError};
use crate::control::{Watch, run_in_thread_pool};
use crate::diagnostics::Diagnostic;

/// The time between two runs of Python's signal handlers while a job is running.
const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `job` on another thread without the GIL, and interrupts it if a signal handler raises.
pub fn run_interruptible<T: Send>(
    py: Python,
    watch: &Watch,
    job: impl FnOnce() -> crate::Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| {
        std::thread::scope(|scope| {
            // The channel disconnects when the job returns or panics.
            let (sender, receiver) = mpsc::channel::<()>();
            let worker = scope.spawn(move || {
                let _sender = sender;
                run_in_thread_pool(None, job)
            });
            let mut signal_result = Ok(());
            while receiver.recv_timeout(SIGNAL_POLL_INTERVAL)
                == Err(mpsc::RecvTimeoutError::Timeout)
            {
                signal_result = Python::attach(|py| py.check_signals());
                if signal_result.is_err() {
                    watch.interrupt();
                    break;
                }
            }
            let result = worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            watch.resume();
            signal_result?;
            Ok(result?)
        })
    })
}

/// Runs commands, and issues their diagnostics as Python warnings.
#[derive(Default)]
pub struct CommandRunner {
    pub watch: Watch,
    pub reports_input_notes: bool,
}

impl CommandRunner {
    /// Runs `command` with [`run_interruptible`].
    pub fn run_command<T: Send>(
        &self,
        py: Python,
        command: impl FnOnce(CommandContext) -> Result<T, CommandError> + Send,
    ) -> PyResult<T> {
        let (result, diagnostics) =
            run_interruptible(py, &self.watch, || Ok(self.collect_diagnostics(command)))?;
        let value = result?;
        issue_warnings(py, &diagnostics)?;
        Ok(value)
    }

    /// Runs `command` on this thread. Returns its result and the diagnostics that it reported.
    pub fn collect_diagnostics<T>(
        &self,
        command: impl FnOnce(CommandContext) -> T,
    ) -> (T, Vec<Diagnostic>) {
        let diagnostics = RefCell::new(Vec::new());
        let result = command(CommandContext {
            watch: &self.watch,
            report_diagnostic: &|diagnostic| diagnostics.borrow_mut().push(diagnostic.clone()),
            reports_input_notes: self.reports_input_notes,
        });
        (result, diagnostics.into_inner())
    }
}

pub fn issue_warnings(py: Python, diagnostics: &[Diagnostic]) -> PyResult<()> {
    for diagnostic in diagnostics {
        let warn = py.import("warnings")?.getattr("warn")?;
        warn.call1((&diagnostic.text, py.get_type::<PyUserWarning>()))?;
    }
    Ok(())
}
