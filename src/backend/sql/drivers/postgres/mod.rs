//! The driver for PostgreSQL. It reads the same connection strings, environment variables and files
//! as `psql`.

mod certificates;
mod conninfo;
mod hosts;
mod password_file;
mod session;
mod ssl;
mod verifier;

use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use tokio_postgres::{SimpleQueryMessage, SimpleQueryRow};

use super::driver::{Driver, DriverError, DriverResult, ResultRow, ResultRowVisitor, SqlValue};
use crate::backend::sql::syntax::quote_identifier;
use crate::control::Watch;
use crate::diagnostics::StopReason;
pub use conninfo::is_keyword_string;
use session::{ServerSession, open_session};

/// All statements of a job read one snapshot. The planner cannot estimate the cardinalities in the
/// counting statements, so it would choose nested loops and spend a long time on JIT compilation.
const SESSION_SETUP: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; \
    SET LOCAL standard_conforming_strings = on; SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = 'UTC'; \
    SET LOCAL extra_float_digits = 3; SET LOCAL enable_nestloop = off; SET LOCAL jit = off; \
    SET LOCAL bytea_output = hex";

const CANCELLATION_CHECK_INTERVAL: Duration = Duration::from_millis(50);
const CANCEL_REQUEST_TIMEOUT: Duration = Duration::from_secs(1);

pub struct PostgresDriver {
    session: ServerSession,
    runtime: Runtime,
}

impl PostgresDriver {
    /// `connection_string` is a URL or a keyword/value string.
    pub fn open(connection_string: &str, watch: &Watch) -> DriverResult<PostgresDriver> {
        let parameters = conninfo::resolve_parameters(connection_string)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(DriverError::from_cause)?;
        let opened = run_interruptible(&runtime, watch, open_session(&parameters));
        let mut driver = match opened.map_err(DriverError::from).flatten() {
            Ok(session) => PostgresDriver { session, runtime },
            Err(error) => {
                // Dropping the runtime would wait for a stalled DNS lookup.
                runtime.shutdown_background();
                return Err(error);
            }
        };
        let mut setup = SESSION_SETUP.to_string();
        if let Some(schema) = parameters.get("schema") {
            setup += &format!("; SET LOCAL search_path = {}", quote_identifier(schema));
        }
        watch.track_statement(&setup, || {
            driver.execute_statement(&setup, watch, &mut |_| ())
        })?;
        Ok(driver)
    }

    /// Best effort: the job is stopping, so a failure of the request is not reported.
    fn send_cancel_request(&self) {
        let token = self.session.client.cancel_token();
        let request = token.cancel_query(self.session.tls_connector.clone());
        _ = self
            .runtime
            .block_on(async { timeout(CANCEL_REQUEST_TIMEOUT, request).await });
    }
}

impl Driver for PostgresDriver {
    fn execute_statement(
        &mut self,
        statement: &str,
        watch: &Watch,
        visit: ResultRowVisitor,
    ) -> DriverResult<()> {
        let execution = async {
            let mut messages = pin!(self.session.client.simple_query_raw(statement).await?);
            while let Some(message) = messages.try_next().await? {
                if let SimpleQueryMessage::Row(row) = message {
                    visit(&row);
                }
            }
            Ok(())
        };
        match run_interruptible(&self.runtime, watch, execution) {
            Ok(result) => result,
            Err(reason) => {
                self.send_cancel_request();
                Err(DriverError::Cancelled(reason))
            }
        }
    }
}

impl ResultRow for SimpleQueryRow {
    fn get(&self, index: usize) -> SqlValue<'_> {
        match SimpleQueryRow::get(self, index) {
            Some(text) => SqlValue::Text(text.into()),
            None => SqlValue::Null,
        }
    }
}

/// Blocks until `future` completes or `watch` is cancelled.
fn run_interruptible<T>(
    runtime: &Runtime,
    watch: &Watch,
    future: impl Future<Output = T>,
) -> Result<T, StopReason> {
    let mut future = pin!(future);
    loop {
        // `timeout` must be called inside the runtime, hence the async block.
        let attempt = async { timeout(CANCELLATION_CHECK_INTERVAL, &mut future).await };
        if let Ok(output) = runtime.block_on(attempt) {
            return Ok(output);
        }
        watch.check_cancelled()?;
    }
}
