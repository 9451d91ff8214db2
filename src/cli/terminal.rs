//! Standard output and error, Ctrl-C and the progress line.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use itertools::Itertools;

use super::args::redact_arguments;
use crate::control::Watch;
use crate::diagnostics::{Error, StopReason, escape_control_characters};

pub const EXIT_SUCCESS: u8 = 0;
pub const EXIT_FAILURE: u8 = 1;
pub const EXIT_USAGE: u8 = 2;
pub const EXIT_INTERRUPTED: u8 = 130;

/// A run that is shorter than this shows no progress.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

/// How long an exit waits for a running SQL statement to be cancelled on its server.
const CANCELLATION_TIMEOUT: Duration = Duration::from_secs(5);

const OUTPUT_BUFFER_BYTES: usize = 1 << 16;

pub struct Terminal {
    pub watch: Watch,
    progress: ProgressBar,
    /// If set, the next Ctrl-C lets the job return a partial result. Otherwise it exits
    /// immediately.
    is_interrupt_graceful: Arc<AtomicBool>,
}

impl Terminal {
    /// Installs the handler for Ctrl-C.
    pub fn new() -> Terminal {
        let terminal = Terminal {
            watch: Watch::default(),
            progress: ProgressBar::hidden(),
            is_interrupt_graceful: Arc::default(),
        };
        let watch = terminal.watch.clone();
        let is_graceful = terminal.is_interrupt_graceful.clone();
        // Without the handler Ctrl-C still terminates the process, so an error can be ignored.
        _ = ctrlc::set_handler(move || handle_interrupt(&watch, &is_graceful));
        terminal
    }

    /// If standard error is a terminal, shows the job's progress after [`PROGRESS_DELAY`].
    pub fn show_progress(&self) {
        if !io::stderr().is_terminal() {
            return;
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        self.progress
            .set_style(style.expect("the template is valid"));
        self.progress.set_message("reading");
        let progress = self.progress.clone();
        self.watch.set_progress_callback(move |line| {
            progress.set_message(escape_control_characters(line));
        });
        let progress = self.progress.clone();
        std::thread::spawn(move || {
            std::thread::sleep(PROGRESS_DELAY);
            if !progress.is_finished() {
                progress.set_draw_target(ProgressDrawTarget::stderr());
                progress.enable_steady_tick(Duration::from_millis(100));
            }
        });
    }

    pub fn clear_progress(&self) {
        self.progress.finish_and_clear();
    }

    /// Prints each SQL statement on standard error.
    pub fn show_sql(&self) {
        let progress = self.progress.clone();
        self.watch.set_sql_callback(move |statement| {
            _ = progress.suspend(|| writeln!(EscapingWriter(io::stderr()), "{statement};\n"));
        });
    }

    pub fn enable_graceful_interrupt(&self) {
        self.is_interrupt_graceful.store(true, Ordering::Relaxed);
    }

    /// Terminates the process if the job ignores its cancellation, as it does while it is blocked on
    /// a pipe.
    pub fn exit_if_unresponsive(&self) {
        let Some(reason) = self.watch.find_ignored_stop() else {
            return;
        };
        wait_for_statement_cancellation(&self.watch);
        self.clear_progress();
        self.print_message(&Error::Cancelled(reason));
        let status = match reason {
            StopReason::Timeout => EXIT_FAILURE,
            StopReason::Interrupt => EXIT_INTERRUPTED,
        };
        std::process::exit(status.into());
    }

    /// Writes a line to standard error, in colour on a terminal unless `NO_COLOR` is set. A write
    /// error is ignored, since it could only be reported on the same stream.
    pub fn print_message(&self, message: &impl Display) {
        let text = if AutoStream::choice(&io::stderr()) == ColorChoice::Never {
            format!("{message}\n")
        } else {
            format!("{message:#}\n")
        };
        let text = redact_arguments(&text);
        _ = self
            .progress
            .suspend(|| anstream::stderr().write_all(text.as_bytes()));
    }

    /// Clears the progress line and returns buffered standard output, which the caller must flush.
    pub fn open_output(&self) -> Box<dyn Write> {
        self.clear_progress();
        let output = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout().lock());
        if io::stdout().is_terminal() {
            Box::new(EscapingWriter(output))
        } else {
            Box::new(output)
        }
    }

    pub fn print_output(&self, text: impl Display) -> io::Result<()> {
        let mut output = self.open_output();
        write!(output, "{text}")?;
        output.flush()
    }
}

fn handle_interrupt(watch: &Watch, is_graceful: &AtomicBool) {
    watch.interrupt();
    if is_graceful.swap(false, Ordering::Relaxed) {
        return;
    }
    wait_for_statement_cancellation(watch);
    std::process::exit(EXIT_INTERRUPTED.into());
}

fn wait_for_statement_cancellation(watch: &Watch) {
    let start = Instant::now();
    while watch.is_statement_running() && start.elapsed() < CANCELLATION_TIMEOUT {
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Escapes the control characters that a terminal would interpret. Each write must consist of
/// complete UTF-8 characters.
struct EscapingWriter<W>(W);

impl<W: Write> Write for EscapingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let escaped = String::from_utf8_lossy(bytes)
            .split('\n')
            .map(escape_control_characters)
            .join("\n");
        self.0.write_all(escaped.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
