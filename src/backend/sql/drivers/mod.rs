//! Read-only connections to SQLite, PostgreSQL and Trino.
//!
//! [`Connection`] selects a driver by the scheme of its input. A driver executes one statement at a
//! time and streams the result rows to a callback.

mod connection;
mod driver;
#[cfg(feature = "servers")]
mod parameters;
#[cfg(feature = "servers")]
mod postgres;
mod sqlite;
#[cfg(feature = "servers")]
mod tls;
#[cfg(feature = "servers")]
mod trino;
#[cfg(feature = "servers")]
mod url;

pub use connection::{Connection, is_database};
pub use driver::{CellDefect, Dialect, ResultRow, SqlValue};
