//! The limit on the size of one input record, which all readers share.

/// Maximum size of one clause, one CSV row or one line of JSON.
pub const MAX_RECORD_BYTES: usize = 10_000_000;

/// The error text for a record that exceeds [`MAX_RECORD_BYTES`]. `subject` names the record.
pub fn format_length_error(subject: &str) -> String {
    let max_megabytes = MAX_RECORD_BYTES / 1_000_000;
    format!("{subject} is longer than {max_megabytes} MB")
}
