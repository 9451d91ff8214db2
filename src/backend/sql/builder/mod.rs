//! Translates table rules to SQL.
//!
//! [`SqlBuilder`] is the only translation of cell tests, join conditions and `RowVisibility`
//! filters. Two strategies combine its fragments into the evaluation of a whole `PathQuery`:
//!
//! - [`SubqueryBuilder`] writes one query as a Boolean expression with correlated subqueries. It
//!   supports every kind of condition, and the export uses it.
//! - [`TreeScan`] evaluates many queries over one `JoinTree` in a single pass, as bit masks. It
//!   supports joins and comparisons, and the statements that run in the database use it.

mod conditions;
mod masks;
mod scan;
mod subqueries;
mod views;
mod visibility;

pub use conditions::{JoinSource, ROOT_ALIAS, SqlBuilder};
pub use masks::{MaskBit, QUERIES_PER_MASK, format_any_bit_test, read_query_indexes};
pub use scan::{AliasScope, JoinType, TreeScan, is_to_one};
pub use subqueries::SubqueryBuilder;
pub use views::{ExportViews, ViewColumn, ViewConversion};
