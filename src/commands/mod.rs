//! One function for each command, with all its validation and warnings. The command line and the
//! Python module both call these, and only convert arguments, print and handle signals.

mod act;
mod agent_files;
mod apply;
mod atomic_write;
mod context;
mod files;
mod inspect;
mod train;

pub use act::{ActInput, ActSession};
#[cfg(feature = "python")]
pub use act::{add_reward, create_agent, rank_actions};
#[cfg(feature = "python")]
pub use apply::predict_probabilities;
pub use apply::{ReportDestination, build_report, evaluate, explain, export, predict};
pub use context::{CommandContext, CommandError, CommandInput, InputSource};
pub use files::{OutputRequest, read_theory};
#[cfg(feature = "python")]
pub use files::{read_agent, write_agent};
pub use inspect::{describe_schema, solve_query};
pub use train::{cross_validate, learn};
