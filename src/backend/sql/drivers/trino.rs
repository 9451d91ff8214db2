//! The driver for Trino's HTTP client protocol: POST the statement, then GET each `nextUri` until a
//! page has none.

use std::net::IpAddr;
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde::Deserialize;
use serde_json::Value as Json;
use ureq::http::{Method, Request, Response, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::driver::{Driver, DriverError, DriverResult, ResultRow, ResultRowVisitor, SqlValue};
use super::parameters::{ConnectionParameters, ParameterDefinition};
use super::tls::{create_crypto_provider, load_certificates};
use super::url::parse_url;
use crate::control::Watch;
use crate::diagnostics::StopReason;
use crate::store::Number;

const DEFINITIONS: &[ParameterDefinition] = &[
    ParameterDefinition::new("user", Some("TRINO_USER")),
    ParameterDefinition::new("password", Some("TRINO_PASSWORD")),
    ParameterDefinition::new("token", Some("TRINO_TOKEN")),
    ParameterDefinition::new("ssl", Some("TRINO_SSL")),
    ParameterDefinition::new("sslrootcert", Some("TRINO_SSLROOTCERT")),
    ParameterDefinition::new("session", Some("TRINO_SESSION")),
];

const DEFAULT_HTTP_PORT: u16 = 8080;
const DEFAULT_HTTPS_PORT: u16 = 443;
/// Limits both the duration of one request and the period in which a busy server is retried.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_RETRY_DELAY: Duration = Duration::from_millis(100);
/// The protocol's minimum, which applies even if `Retry-After` is 0.
const MIN_RETRY_DELAY: Duration = Duration::from_millis(50);
/// How long a cancelled job waits for the response to a DELETE.
const CANCEL_REQUEST_TIMEOUT: Duration = Duration::from_secs(1);
/// How long it waits for a pending response, whose `nextUri` is needed for that DELETE.
const PENDING_RESPONSE_TIMEOUT: Duration = Duration::from_millis(250);
const MAX_ERROR_BODY_CHARACTERS: usize = 300;
const CANCELLATION_CHECK_INTERVAL: Duration = Duration::from_millis(50);
/// Maximum number of retries of a GET after a transport error. A POST is not idempotent, so it is
/// not retried after one.
const MAX_TRANSPORT_RETRIES: usize = 3;

pub struct TrinoDriver {
    agent: ureq::Agent,
    statement_uri: String,
    /// As it appears in a URI: an IPv6 address is in brackets.
    host: String,
    /// Header names and values, sent with every request.
    session_headers: Vec<(&'static str, String)>,
    /// The `Authorization` header. It is sent only to `host`, wherever a `nextUri` points.
    authorization: Option<String>,
    /// The credentials in each form in which an error page may repeat them.
    secrets: Vec<String>,
}

type RequestResult = Result<Response<Vec<u8>>, ureq::Error>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResultPage {
    next_uri: Option<String>,
    data: Option<Vec<Vec<Json>>>,
    error: Option<StatementError>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StatementError {
    error_type: Option<String>,
    message: Option<String>,
}

impl TrinoDriver {
    /// Validates `url`. No request is sent before the first statement.
    pub fn open(url: &str) -> DriverResult<TrinoDriver> {
        let mut url = parse_url(url, "path", DEFINITIONS)?;
        url.add_environment_defaults();
        let path = url.get("path").unwrap_or_default().trim_end_matches('/');
        let Some((host, (catalog, schema))) = url.get("host").zip(path.split_once('/')) else {
            return Err(DriverError::from_cause(
                "write the URL as trino://user@host:port/catalog/schema",
            ));
        };
        let port = url.get_number::<u16>("port")?;
        let authorization = format_authorization(&url);
        let uses_tls = match url.get_choice("ssl", &["true", "false"])? {
            Some(value) => value == "true",
            None => {
                authorization.is_some()
                    || port == Some(DEFAULT_HTTPS_PORT)
                    || url.get("sslrootcert").is_some()
            }
        };
        if authorization.is_some() && !uses_tls && !is_loopback(host) {
            return Err(DriverError::from_cause(
                "a password or token is sent to a remote host only over TLS; set `ssl=true`",
            ));
        }

        let agent = create_agent(&url, host, uses_tls)?;
        let host = if host.contains(':') {
            format!("[{host}]")
        } else {
            host.into()
        };
        let origin = if uses_tls {
            format!("https://{host}:{}", port.unwrap_or(DEFAULT_HTTPS_PORT))
        } else {
            format!("http://{host}:{}", port.unwrap_or(DEFAULT_HTTP_PORT))
        };
        Ok(TrinoDriver {
            agent,
            statement_uri: format!("{origin}/v1/statement"),
            host,
            session_headers: build_session_headers(&url, catalog, schema),
            secrets: list_secrets(&url, authorization.as_deref()),
            authorization,
        })
    }

    fn is_same_host(&self, uri: &str) -> bool {
        uri.parse::<Uri>().is_ok_and(|uri| {
            uri.host()
                .is_some_and(|host| host.eq_ignore_ascii_case(&self.host))
        })
    }

    /// Sends the request on a thread of its own, since `ureq` cannot interrupt one. `body` is sent
    /// only with a POST.
    fn start_request(
        &self,
        method: &Method,
        uri: &str,
        body: &str,
    ) -> DriverResult<Receiver<RequestResult>> {
        let mut request = Request::builder().method(method).uri(uri);
        for (name, value) in &self.session_headers {
            request = request.header(*name, value);
        }
        if let Some(authorization) = &self.authorization
            && self.is_same_host(uri)
        {
            request = request.header("Authorization", authorization);
        }
        let request = request
            .body(body.to_string())
            .map_err(DriverError::from_cause)?;
        let agent = self.agent.clone();
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::Builder::new()
            .spawn(move || _ = sender.send(send_request(&agent, request)))
            .map_err(DriverError::from_cause)?;
        Ok(receiver)
    }

    /// The status of `response`, and the explanation in its body.
    fn describe_response(&self, response: &Response<Vec<u8>>) -> String {
        let mut text = extract_error_text(response.body());
        for secret in &self.secrets {
            text = text.replace(secret, "***");
        }
        let text = text.split_whitespace().join(" ");
        let status = response.status();
        if text.is_empty() {
            return format!("status {status}");
        }
        format!("status {status}: {text:.MAX_ERROR_BODY_CHARACTERS$}")
    }

    /// Sends a request, and retries it where the protocol says to.
    fn fetch_page(
        &self,
        method: Method,
        uri: &str,
        body: &str,
        watch: &Watch,
    ) -> DriverResult<ResultPage> {
        let start_time = Instant::now();
        let mut transport_retry_count = 0;
        loop {
            let receiver = self.start_request(&method, uri, body)?;
            let response = match wait_for_response(&receiver, watch)? {
                Ok(response) => response,
                Err(error) if method == Method::POST => return Err(DriverError::from_cause(error)),
                Err(error) if transport_retry_count == MAX_TRANSPORT_RETRIES => {
                    return Err(DriverError::Failed(format!(
                        "the connection was lost: {error}"
                    )));
                }
                Err(_) => {
                    transport_retry_count += 1;
                    sleep_interruptible(DEFAULT_RETRY_DELAY, watch)?;
                    continue;
                }
            };
            let retry_delay = get_retry_delay(&response);
            let may_retry = retry_delay < REQUEST_TIMEOUT.saturating_sub(start_time.elapsed());
            match response.status().as_u16() {
                200 if !response.body().is_empty() => {
                    return serde_json::from_slice(response.body()).map_err(|_| {
                        DriverError::from_cause("the response is not Trino's JSON format")
                    });
                }
                200 | 429 | 502..=504 if may_retry => sleep_interruptible(retry_delay, watch)?,
                status => {
                    let summary = match status {
                        401 | 403 => "the login was refused with",
                        429 | 502..=504 => "the server is unavailable for over two minutes, with",
                        _ => "the server returned",
                    };
                    let description = self.describe_response(&response);
                    return Err(DriverError::Failed(format!("{summary} {description}")));
                }
            }
        }
    }

    fn fetch_next_page(&self, uri: &str, watch: &Watch) -> DriverResult<ResultPage> {
        watch.check_cancelled()?;
        self.fetch_page(Method::GET, uri, "", watch)
    }
}

impl Driver for TrinoDriver {
    fn execute_statement(
        &mut self,
        statement: &str,
        watch: &Watch,
        visit: ResultRowVisitor,
    ) -> DriverResult<()> {
        let mut page = self.fetch_page(Method::POST, &self.statement_uri, statement, watch)?;
        loop {
            if let Some(error) = page.error {
                let cause = error.message.as_deref().unwrap_or("the statement failed");
                return Err(match error.error_type.as_deref() {
                    Some("INTERNAL_ERROR" | "INSUFFICIENT_RESOURCES") => {
                        DriverError::from_cause(cause)
                    }
                    _ => DriverError::Rejected(cause.into()),
                });
            }
            for row in page.data.iter().flatten() {
                visit(row);
            }
            let Some(next_uri) = page.next_uri else {
                return Ok(());
            };
            page = match self.fetch_next_page(&next_uri, watch) {
                Ok(next_page) => next_page,
                Err(error) => {
                    // DELETE cancels the statement. If it fails too, `error` is still the cause.
                    if let Ok(receiver) = self.start_request(&Method::DELETE, &next_uri, "") {
                        _ = receiver.recv_timeout(CANCEL_REQUEST_TIMEOUT);
                    }
                    return Err(error);
                }
            };
        }
    }
}

impl ResultRow for Vec<Json> {
    fn get(&self, index: usize) -> SqlValue<'_> {
        match self.as_slice().get(index) {
            Some(Json::String(text)) => SqlValue::Text(text.into()),
            Some(Json::Number(number)) => number
                .as_i64()
                .map(Number::Int)
                .or(number.as_f64().map(Number::Float))
                .map_or(SqlValue::Null, SqlValue::Number),
            _ => SqlValue::Null,
        }
    }
}

fn send_request(agent: &ureq::Agent, request: Request<String>) -> RequestResult {
    let response = if request.method() == Method::POST {
        agent.run(request)?
    } else {
        agent.run(request.map(|_| ()))?
    };
    let (head, mut body) = response.into_parts();
    let bytes = body.with_config().read_to_vec()?;
    Ok(Response::from_parts(head, bytes))
}

fn wait_for_response(
    receiver: &Receiver<RequestResult>,
    watch: &Watch,
) -> DriverResult<RequestResult> {
    loop {
        match receiver.recv_timeout(CANCELLATION_CHECK_INTERVAL) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => {}
            Err(error) => return Err(DriverError::from_cause(error)),
        }
        if let Err(reason) = watch.check_cancelled() {
            let result = receiver.recv_timeout(PENDING_RESPONSE_TIMEOUT);
            return result.map_err(|_| reason.into());
        }
    }
}

/// The message of a JSON body, or the text of any other body. A gateway sends HTML.
fn extract_error_text(body: &[u8]) -> String {
    if let Ok(json) = serde_json::from_slice::<Json>(body)
        && let Some(message) = ["/error/message", "/message"]
            .iter()
            .find_map(|pointer| json.pointer(pointer)?.as_str())
    {
        return message.into();
    }
    let text = String::from_utf8_lossy(body);
    if !text.trim_start().starts_with('<') {
        return text.into();
    }
    text.split('<')
        .filter_map(|element| Some(element.split_once('>')?.1))
        .join(" ")
}

fn list_secrets(url: &ConnectionParameters, authorization: Option<&str>) -> Vec<String> {
    let encoded = authorization.and_then(|header| header.strip_prefix("Basic "));
    let secrets = [encoded, url.get("token"), url.get("password")];
    secrets.into_iter().flatten().map(String::from).collect()
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

/// A token takes precedence over a password.
fn format_authorization(url: &ConnectionParameters) -> Option<String> {
    if let Some(token) = url.get("token") {
        return Some(format!("Bearer {token}"));
    }
    let credentials = format!("{}:{}", url.get_user(), url.get("password")?);
    Some(format!("Basic {}", BASE64_STANDARD.encode(credentials)))
}

fn build_session_headers(
    url: &ConnectionParameters,
    catalog: &str,
    schema: &str,
) -> Vec<(&'static str, String)> {
    let mut headers = vec![
        ("X-Trino-Source", "ilp".into()),
        ("X-Trino-Catalog", catalog.into()),
        ("X-Trino-Schema", schema.into()),
        ("X-Trino-Time-Zone", "UTC".into()),
    ];
    // A token identifies its user, so the default user name must not be sent with one.
    if url.get("token").is_none() || url.get("user").is_some() {
        headers.push(("X-Trino-User", url.get_user()));
    }
    if let Some(properties) = url.get("session") {
        headers.push(("X-Trino-Session", properties.into()));
    }
    headers
}

fn create_agent(
    url: &ConnectionParameters,
    host: &str,
    uses_tls: bool,
) -> DriverResult<ureq::Agent> {
    let certificates = if uses_tls {
        load_certificates(url.get("sslrootcert").map(Path::new))?
    } else {
        Vec::new()
    };
    let roots = certificates
        .iter()
        .map(|certificate| Certificate::from_der(certificate).to_owned());
    let tls_config = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(create_crypto_provider())
        .root_certs(RootCerts::from(roots))
        .build();
    let mut config = ureq::Agent::config_builder()
        .tls_config(tls_config)
        .https_only(uses_tls)
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(REQUEST_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT));
    if is_loopback(host) {
        config = config.proxy(None);
    }
    Ok(config.build().into())
}

/// The delay in the `Retry-After` header, which is a number of seconds or a date.
fn get_retry_delay(response: &Response<Vec<u8>>) -> Duration {
    let header = response.headers().get("Retry-After");
    let text = header.and_then(|header| header.to_str().ok()).unwrap_or("");
    let delay = if let Ok(seconds) = text.parse() {
        Duration::from_secs(seconds)
    } else if let Ok(time) = DateTimeParser::new().parse_timestamp(text) {
        Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default()
    } else {
        DEFAULT_RETRY_DELAY
    };
    delay.max(MIN_RETRY_DELAY)
}

fn sleep_interruptible(duration: Duration, watch: &Watch) -> Result<(), StopReason> {
    let start_time = Instant::now();
    while start_time.elapsed() < duration {
        watch.check_cancelled()?;
        std::thread::sleep(CANCELLATION_CHECK_INTERVAL);
    }
    watch.check_cancelled()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_retry_after(value: &str) -> Duration {
        let response = Response::builder().header("Retry-After", value);
        get_retry_delay(&response.body(Vec::new()).unwrap())
    }

    #[test]
    fn the_retry_delay_is_a_number_of_seconds_or_a_date() {
        assert_eq!(parse_retry_after("2"), Duration::from_secs(2));
        assert_eq!(parse_retry_after("0"), MIN_RETRY_DELAY);
        assert_eq!(
            parse_retry_after("Sun, 06 Nov 1994 08:49:37 GMT"),
            MIN_RETRY_DELAY
        );
        assert!(parse_retry_after("Fri, 01 Jan 2100 00:00:00 GMT") > REQUEST_TIMEOUT);
        assert_eq!(parse_retry_after("tomorrow"), DEFAULT_RETRY_DELAY);
    }
}
