//! A connection to a database of any supported engine.

use std::path::Path;
use std::sync::Mutex;

use super::driver::{Dialect, Driver, DriverError, DriverResult, ResultRow, ResultRowVisitor};
use super::sqlite::{SqliteDriver, is_sqlite_file};
#[cfg(feature = "servers")]
use super::{
    postgres::{PostgresDriver, is_keyword_string},
    trino::TrinoDriver,
};
use crate::control::{Watch, lock_mutex};
use crate::diagnostics::{Diagnostic, Error, Result, redact_secrets};

/// Whether `input` is the connection string of a server or the path of a SQLite file.
pub fn is_database(input: &Path) -> bool {
    parse_scheme(&input.to_string_lossy()).is_some() || is_sqlite_file(input)
}

/// libpq's keyword/value string implies `postgres`. A single letter before `://` is a Windows drive,
/// not a scheme.
fn parse_scheme(input: &str) -> Option<&str> {
    #[cfg(feature = "servers")]
    if is_keyword_string(input) {
        return Some("postgres");
    }
    let (scheme, _) = input.split_once("://")?;
    (scheme.len() > 1 && !scheme.contains(['/', '\\'])).then_some(scheme)
}

/// A read-only session. Its statements fail with [`Error::Cancelled`] once its `Watch` is
/// cancelled.
pub struct Connection {
    pub dialect: Dialect,
    /// The path or URL for diagnostics, with its secrets redacted.
    pub name: String,
    driver: Mutex<Box<dyn Driver>>,
    watch: Watch,
}

impl Connection {
    /// Opens a SQLite file, a `postgres://` or `trino://` URL, or libpq's keyword/value string.
    pub fn open(input: &Path, watch: &Watch) -> Result<Connection> {
        let text = input.to_string_lossy();
        let name = redact_secrets(&text);
        let opened = match parse_scheme(&text).map(str::to_lowercase).as_deref() {
            None => SqliteDriver::open(input)
                .map(|driver| Connection::new(Dialect::Sqlite, &name, driver, watch)),
            #[cfg(feature = "servers")]
            Some("postgres" | "postgresql") => PostgresDriver::open(&text, watch)
                .map(|driver| Connection::new(Dialect::Postgres, &name, driver, watch)),
            #[cfg(feature = "servers")]
            Some("trino") => TrinoDriver::open(&text)
                .map(|driver| Connection::new(Dialect::Trino, &name, driver, watch)),
            Some(_) => return Err(create_scheme_error(&name)),
        };
        watch.check_cancelled()?;
        opened.map_err(|error| convert_driver_error(error, "open", &name))
    }

    fn new(dialect: Dialect, name: &str, driver: impl Driver + 'static, watch: &Watch) -> Self {
        Connection {
            dialect,
            name: name.into(),
            driver: Mutex::new(Box::new(driver)),
            watch: watch.clone(),
        }
    }

    /// Executes `statement` and calls `visit` with each result row.
    pub fn for_each_row(
        &self,
        statement: &str,
        mut visit: impl FnMut(&dyn ResultRow),
    ) -> Result<()> {
        self.execute_statement(statement, &mut visit)
            .map_err(|error| convert_driver_error(error, "read", &self.name))
    }

    fn execute_statement(&self, statement: &str, visit: ResultRowVisitor) -> DriverResult<()> {
        let mut driver = lock_mutex(&self.driver);
        self.watch.check_cancelled()?;
        let result = self.watch.track_statement(statement, || {
            driver.execute_statement(statement, &self.watch, visit)
        });
        // Cancellation takes precedence: SQLite reports it as an ordinary failure of the statement.
        self.watch.check_cancelled()?;
        result
    }

    /// Executes `statement`, and returns the cause if the database rejects it. Unlike after other
    /// failures, the session remains usable.
    pub fn probe_statement(&self, statement: &str) -> Result<Option<String>> {
        // In PostgreSQL, an error aborts the transaction up to its last savepoint.
        let needs_savepoint = self.dialect == Dialect::Postgres;
        if needs_savepoint {
            self.for_each_row("SAVEPOINT probe", |_| ())?;
        }
        let cause = match self.execute_statement(statement, &mut |_| ()) {
            Ok(()) => None,
            Err(DriverError::Rejected(cause)) => Some(cause),
            Err(error) => return Err(convert_driver_error(error, "read", &self.name)),
        };
        if needs_savepoint {
            self.for_each_row("ROLLBACK TO probe; RELEASE probe", |_| ())?;
        }
        Ok(cause)
    }

    /// Executes `statement` and converts each result row with `read_row`.
    pub fn query_rows<T>(
        &self,
        statement: &str,
        read_row: impl Fn(&dyn ResultRow) -> T,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.for_each_row(statement, |row| rows.push(read_row(row)))?;
        Ok(rows)
    }

    /// Returns the first `N` values of a single-row result, or zeros if the result is empty.
    pub fn query_counts<const N: usize>(&self, statement: &str) -> Result<[usize; N]> {
        let mut counts = [0; N];
        self.for_each_row(statement, |row| {
            counts = std::array::from_fn(|index| row.get_count(index));
        })?;
        Ok(counts)
    }
}

fn create_scheme_error(name: &str) -> Error {
    let hint = if cfg!(feature = "servers") {
        "a database URL begins with postgres:// or trino://"
    } else {
        "database URLs require the cargo feature `servers`, which this build lacks"
    };
    Diagnostic::error(format!("cannot read {name}: unsupported URL scheme"))
        .with_hint(hint)
        .into()
}

fn convert_driver_error(error: DriverError, operation: &str, name: &str) -> Error {
    match error {
        DriverError::Cancelled(reason) => Error::Cancelled(reason),
        DriverError::Failed(cause) | DriverError::Rejected(cause) => {
            Diagnostic::error(format!("cannot {operation} {name}: {cause}")).into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostics::StopReason;

    fn open_in_memory(watch: &Watch) -> Connection {
        Connection::open(Path::new(":memory:"), watch).unwrap()
    }

    #[test]
    fn drive_letters_and_directories_are_not_schemes() {
        assert_eq!(parse_scheme("postgres://host/db"), Some("postgres"));
        assert_eq!(parse_scheme("C://data/shop.db"), None);
        assert_eq!(parse_scheme("data/old://shop.db"), None);
        assert_eq!(parse_scheme("shop.db"), None);
    }

    #[test]
    fn counts_are_read_from_integers_floats_text_and_null() {
        let connection = open_in_memory(&Watch::default());
        let counts = connection.query_counts("SELECT 1, 2.0, '3', NULL");
        assert_eq!(counts.unwrap(), [1, 2, 3, 0]);
    }

    #[test]
    fn an_invalid_statement_is_a_failure() {
        let result = open_in_memory(&Watch::default()).for_each_row("SELECT absent", |_| ());
        assert!(matches!(result, Err(Error::Failed(_))), "{result:?}");
    }

    #[test]
    fn an_interrupt_cancels_the_running_statement() {
        let watch = Watch::default();
        let infinite_statement =
            "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT n FROM t";
        let result = open_in_memory(&watch).for_each_row(infinite_statement, |_| watch.interrupt());
        assert!(
            matches!(result, Err(Error::Cancelled(StopReason::Interrupt))),
            "{result:?}"
        );
    }
}
