//! Errors, warnings and notes about an input, with the source spans that they refer to.
//!
//! This is the lowest layer. It formats text and never prints it.

mod diagnostic;
mod error;
mod limits;
mod redaction;
mod span;
mod text;

pub use diagnostic::{Diagnostic, Severity};
pub use error::{Error, Result, StopReason};
pub use limits::{MAX_RECORD_BYTES, format_length_error};
pub use redaction::redact_secrets;
pub use span::{Source, SourceSpan};
pub use text::{
    escape_control_characters, find_closest_match, format_count, format_truncated_list,
};
