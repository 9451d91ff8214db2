//! Learns a classifier for the target column of a table.

mod background;
mod methods;
mod recoding;
mod target;
mod theory;

pub use recoding::check_recodings;
pub use target::get_target_column;
pub use theory::learn_from_tables;
