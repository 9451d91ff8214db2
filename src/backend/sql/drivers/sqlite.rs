//! The driver for SQLite files, which it opens read-only.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use itertools::Itertools;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, OpenFlags};

use super::driver::{
    CellDefect, Driver, DriverError, DriverResult, ResultRow, ResultRowVisitor, SqlValue,
};
use crate::control::Watch;
use crate::store::Number;

const FILE_HEADER: [u8; 16] = *b"SQLite format 3\0";
/// Number of virtual machine instructions between two checks for cancellation.
const CANCELLATION_CHECK_INTERVAL: i32 = 100_000;
/// A blob up to this size may be a key, such as a UUID, and is read as hexadecimal text. A larger
/// blob is read as NULL.
const MAX_KEY_BLOB_BYTES: usize = 32;

pub fn is_sqlite_file(path: &Path) -> bool {
    let mut header = [0; FILE_HEADER.len()];
    path.is_file()
        && File::open(path)
            .and_then(|mut file| file.read_exact(&mut header))
            .is_ok()
        && header == FILE_HEADER
}

pub struct SqliteDriver {
    connection: rusqlite::Connection,
}

impl SqliteDriver {
    pub fn open(path: &Path) -> DriverResult<SqliteDriver> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = rusqlite::Connection::open_with_flags(path, flags)?;
        let function_flags = FunctionFlags::SQLITE_DETERMINISTIC;
        connection.create_aggregate_function("BIT_OR", 1, function_flags, BitOrAggregate)?;
        // A single transaction makes all statements read the same snapshot.
        connection.execute_batch("BEGIN")?;
        Ok(SqliteDriver { connection })
    }
}

impl Driver for SqliteDriver {
    fn execute_statement(
        &mut self,
        statement: &str,
        watch: &Watch,
        visit: ResultRowVisitor,
    ) -> DriverResult<()> {
        let watch = watch.clone();
        self.connection.progress_handler(
            CANCELLATION_CHECK_INTERVAL,
            Some(move || watch.check_cancelled().is_err()),
        )?;
        let mut prepared = self.connection.prepare(statement)?;
        let mut rows = prepared.query([])?;
        while let Some(row) = rows.next()? {
            visit(row);
        }
        Ok(())
    }
}

impl From<rusqlite::Error> for DriverError {
    fn from(error: rusqlite::Error) -> DriverError {
        match error {
            // The full message of this variant includes the statement, which may be very long.
            rusqlite::Error::SqlInputError { msg, .. } => DriverError::Rejected(msg),
            // `Unknown` is SQLITE_ERROR. Other codes, such as a lock, concern the whole file.
            error if error.sqlite_error_code() == Some(ErrorCode::Unknown) => {
                DriverError::Rejected(error.to_string())
            }
            error => DriverError::Failed(error.to_string()),
        }
    }
}

impl ResultRow for rusqlite::Row<'_> {
    #[inline]
    fn get(&self, index: usize) -> SqlValue<'_> {
        match self.get_ref_unwrap(index) {
            ValueRef::Integer(integer) => SqlValue::Number(Number::Int(integer)),
            ValueRef::Real(float) if float.is_finite() => SqlValue::Number(Number::Float(float)),
            // `from_utf8` validates faster than `from_utf8_lossy`.
            ValueRef::Text(bytes) => SqlValue::Text(match str::from_utf8(bytes) {
                Ok(text) => text.into(),
                Err(_) => String::from_utf8_lossy(bytes),
            }),
            ValueRef::Blob(bytes) if bytes.len() <= MAX_KEY_BLOB_BYTES => {
                SqlValue::Text(format!("{:02X}", bytes.iter().format("")).into())
            }
            _ => SqlValue::Null,
        }
    }

    fn find_defect(&self, index: usize) -> Option<CellDefect> {
        match self.get_ref_unwrap(index) {
            ValueRef::Text(bytes) if str::from_utf8(bytes).is_err() => {
                Some(CellDefect::InvalidText)
            }
            ValueRef::Blob(bytes) if bytes.len() > MAX_KEY_BLOB_BYTES => {
                Some(CellDefect::LargeBlob)
            }
            _ => None,
        }
    }
}

/// PostgreSQL's `BIT_OR` aggregate, which SQLite lacks.
struct BitOrAggregate;

impl Aggregate<i64, i64> for BitOrAggregate {
    fn init(&self, _: &mut Context<'_>) -> rusqlite::Result<i64> {
        Ok(0)
    }

    fn step(&self, context: &mut Context<'_>, mask: &mut i64) -> rusqlite::Result<()> {
        *mask |= context.get::<i64>(0)?;
        Ok(())
    }

    fn finalize(&self, _: &mut Context<'_>, mask: Option<i64>) -> rusqlite::Result<i64> {
        Ok(mask.unwrap_or(0))
    }
}
