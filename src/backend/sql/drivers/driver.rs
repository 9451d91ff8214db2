//! The interface that each database driver implements, and the result rows that it produces.

use std::borrow::Cow;

use crate::control::Watch;
use crate::diagnostics::StopReason;
use crate::store::{Cell, Name, Number};

/// The SQL variant of a database engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Sqlite,
    Postgres,
    Trino,
}

/// One value of a result row.
pub enum SqlValue<'r> {
    Null,
    Number(Number),
    Text(Cow<'r, str>),
}

/// Why the [`SqlValue`] of a cell differs from what the database stores.
pub enum CellDefect {
    /// Bytes that are not valid UTF-8 were replaced.
    InvalidText,
    /// A blob was read as NULL.
    LargeBlob,
}

/// One row of a result set. PostgreSQL returns numbers as text, so the numeric accessors parse
/// text.
pub trait ResultRow {
    fn get(&self, index: usize) -> SqlValue<'_>;

    fn find_defect(&self, _index: usize) -> Option<CellDefect> {
        None
    }

    /// Returns `None` for NULL.
    fn get_cell(&self, index: usize) -> Option<Cell> {
        match self.get(index) {
            SqlValue::Null => None,
            SqlValue::Number(number) => Some(Cell::Number(number)),
            SqlValue::Text(text) => Some(Cell::Text(text.into())),
        }
    }

    /// Returns the empty name unless the value is text.
    fn get_name(&self, index: usize) -> Name {
        match self.get(index) {
            SqlValue::Text(text) => text.into(),
            SqlValue::Null | SqlValue::Number(_) => Name::default(),
        }
    }

    /// Returns `None` for NULL and for non-numeric text.
    fn get_number(&self, index: usize) -> Option<Number> {
        match self.get(index) {
            SqlValue::Null => None,
            SqlValue::Number(number) => Some(number),
            SqlValue::Text(text) => Number::parse_decimal(&text),
        }
    }

    /// Returns 0 for NULL, which is the `SUM` of no rows.
    fn get_count(&self, index: usize) -> usize {
        match self.get_number(index) {
            None => 0,
            Some(Number::Int(integer)) => integer as usize,
            Some(Number::Float(float)) => float as usize,
        }
    }
}

pub(super) type ResultRowVisitor<'v> = &'v mut dyn FnMut(&dyn ResultRow);

pub(super) trait Driver: Send {
    /// Executes `statement` and calls `visit` with each result row. If `watch` is cancelled in the
    /// meantime, the driver cancels the statement in the database.
    fn execute_statement(
        &mut self,
        statement: &str,
        watch: &Watch,
        visit: ResultRowVisitor,
    ) -> DriverResult<()>;
}

#[derive(Debug, PartialEq)]
pub(super) enum DriverError {
    Cancelled(StopReason),
    /// The cause, without the name of the database, which `Connection` adds.
    Failed(String),
    /// Like `Failed`, but the database reported it for one statement, and the session is intact.
    Rejected(String),
}

pub(super) type DriverResult<T> = Result<T, DriverError>;

impl DriverError {
    #[cfg(feature = "servers")]
    pub fn from_cause(cause: impl ToString) -> DriverError {
        DriverError::Failed(cause.to_string())
    }
}

impl From<StopReason> for DriverError {
    fn from(reason: StopReason) -> DriverError {
        DriverError::Cancelled(reason)
    }
}
