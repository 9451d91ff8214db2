//! Opens a session on the first host that accepts it and has the `target_session_attrs`.

use std::error::Error;
use std::time::Duration;

use itertools::Itertools;
use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::hosts::{ServerHost, list_hosts};
use super::ssl::SslSettings;
use crate::backend::sql::drivers::driver::{DriverError, DriverResult};
use crate::backend::sql::drivers::parameters::ConnectionParameters;

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const SESSION_KINDS: [&str; 6] = [
    "any",
    "read-write",
    "read-only",
    "primary",
    "standby",
    "prefer-standby",
];

pub struct ServerSession {
    pub client: Client,
    /// A cancel request needs a connection of its own.
    pub tls_connector: MakeRustlsConnect,
}

/// Must run in the Tokio runtime that is to drive the connection.
pub async fn open_session(parameters: &ConnectionParameters) -> DriverResult<ServerSession> {
    let hosts = list_hosts(parameters)?;
    let uses_tcp = hosts.iter().any(|host| !host.is_unix_socket);
    let ssl = SslSettings::from_parameters(parameters, uses_tcp)?;
    let connect_timeout = match parameters.get_number::<i32>("connect_timeout")? {
        None => DEFAULT_CONNECT_TIMEOUT,
        Some(..=0) => Duration::MAX,
        Some(seconds) => Duration::from_secs(seconds.unsigned_abs().into()),
    };
    let session_kinds = match parameters.get_choice("target_session_attrs", &SESSION_KINDS)? {
        Some("prefer-standby") => vec!["standby", "any"],
        kind => vec![kind.unwrap_or("any")],
    };
    let mut causes = Vec::new();
    for (kind, host) in session_kinds.into_iter().cartesian_product(&hosts) {
        let attempt = connect_to_host(host, &ssl, kind);
        match timeout(connect_timeout, attempt).await {
            Ok(Ok(Some(client))) => {
                return Ok(ServerSession {
                    client,
                    tls_connector: ssl.connector,
                });
            }
            Ok(Ok(None)) => causes.push(format!(
                "the server does not match `target_session_attrs={kind}`"
            )),
            Ok(Err(errors)) => {
                causes.extend(errors.iter().map(format_error));
                // As in libpq, a failed login is not repeated on the remaining hosts.
                if errors.last().is_some_and(is_login_failure) {
                    break;
                }
            }
            Err(_) => causes.push(format!(
                "no response within `connect_timeout` of {} seconds",
                connect_timeout.as_secs()
            )),
        }
    }
    Err(DriverError::Failed(causes.iter().unique().join("; ")))
}

/// Returns `None` if the session is not of `session_kind`, or the error of each attempt.
async fn connect_to_host(
    host: &ServerHost,
    ssl: &SslSettings,
    session_kind: &str,
) -> Result<Option<Client>, Vec<tokio_postgres::Error>> {
    let modes = if host.is_unix_socket {
        &[SslMode::Disable]
    } else {
        ssl.attempt_modes
    };
    let mut config = host.config.clone();
    let mut errors = Vec::new();
    for &mode in modes {
        config.ssl_mode(mode).ssl_negotiation(ssl.negotiation);
        match config.connect(ssl.connector.clone()).await {
            Ok((client, connection)) => {
                tokio::spawn(connection);
                return match has_session_kind(&client, session_kind).await {
                    Ok(is_match) => Ok(is_match.then_some(client)),
                    Err(error) => Err(vec![error]),
                };
            }
            Err(error) => {
                // Of the server's errors, only a rejection by `pg_hba.conf` depends on encryption.
                let is_final = error
                    .code()
                    .is_some_and(|code| *code != SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
                errors.push(error);
                if is_final {
                    break;
                }
            }
        }
    }
    Err(errors)
}

async fn has_session_kind(client: &Client, kind: &str) -> Result<bool, tokio_postgres::Error> {
    let statement = match kind {
        "read-write" => "SELECT current_setting('transaction_read_only') = 'off'",
        "read-only" => "SELECT current_setting('transaction_read_only') = 'on'",
        "primary" => "SELECT NOT pg_is_in_recovery()",
        "standby" => "SELECT pg_is_in_recovery()",
        _ => return Ok(true),
    };
    let messages = client.simple_query(statement).await?;
    Ok(messages.iter().any(|message| match message {
        SimpleQueryMessage::Row(row) => matches!(row.try_get(0), Ok(Some("t"))),
        _ => false,
    }))
}

/// Class 28 is "invalid authorization specification".
fn is_login_failure(error: &tokio_postgres::Error) -> bool {
    error
        .code()
        .is_some_and(|code| code.code().starts_with("28"))
}

fn format_error(error: &tokio_postgres::Error) -> String {
    if let Some(server_error) = error.as_db_error() {
        return server_error.message().into();
    }
    if error.is_closed() {
        return "the connection was lost".into();
    }
    std::iter::successors(Some(error as &dyn Error), |&cause| cause.source()).join(": ")
}

impl From<tokio_postgres::Error> for DriverError {
    fn from(error: tokio_postgres::Error) -> DriverError {
        let cause = format_error(&error);
        // Class 57 is "operator intervention", such as a shutdown or `statement_timeout`.
        match error.code() {
            Some(code) if !code.code().starts_with("57") => DriverError::Rejected(cause),
            _ => DriverError::Failed(cause),
        }
    }
}
