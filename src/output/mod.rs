//! Formats theories, metrics, predictions and explanations, for users and for other programs.
//!
//! Every function returns text or writes to the writer that it is given; printing is the caller's
//! job.

mod explanation;
mod export;
mod json;
mod listing;
mod metrics;
mod predictions;
mod report;
mod schema;

pub use explanation::explain;
pub use export::{Format, export};
pub use json::{cross_validation_to_json, evaluation_to_json, ranking_to_json};
pub use listing::format_summary;
pub use metrics::{format_cross_validation, format_evaluation};
pub use predictions::PredictionWriter;
pub use report::{has_report_header, report};
pub use schema::{format_schema, format_table_schema};
