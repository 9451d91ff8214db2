//! Pagination, retries and cancellation of the Trino client, against a mock server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;

use ilp::Watch;
use ilp::internal::Connection;
use itertools::Itertools;

use crate::support::assert_contains;

#[derive(Clone, Copy)]
enum MockResponse {
    /// A status code with an empty body.
    Status(u16),
    /// A status code with a body.
    ErrorPage(u16, &'static str),
    /// Status 200 with a body, in which `BASE_URL` stands for the server's URL.
    Body(&'static str),
    /// Like `Body`, but interrupts the client before responding.
    BodyAfterInterrupt(&'static str),
    /// Closes the connection without a response.
    Disconnect,
}

use MockResponse::{Body, BodyAfterInterrupt, Disconnect, ErrorPage, Status};

const FIRST_PAGE: &str = r#"{"nextUri": "BASE_URL/1"}"#;

/// Handles one request, and returns its request line and headers.
fn serve_request(listener: &TcpListener, response: MockResponse, watch: &Watch) -> String {
    let (stream, _) = listener.accept().unwrap();
    let mut stream = BufReader::new(stream);
    let head = stream
        .by_ref()
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .join("\n");
    let content_length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "))
        .map_or(0, |length| length.parse().unwrap());
    stream.read_exact(&mut vec![0; content_length]).unwrap();
    let (status, body) = match response {
        Status(status) => (status, ""),
        ErrorPage(status, body) => (status, body),
        Body(body) => (200, body),
        BodyAfterInterrupt(body) => {
            watch.interrupt();
            (200, body)
        }
        Disconnect => return head,
    };
    let body = body.replace(
        "BASE_URL",
        &format!("http://{}", listener.local_addr().unwrap()),
    );
    let headers = format!("connection: close\r\ncontent-length: {}", body.len());
    write!(
        stream.get_mut(),
        "HTTP/1.1 {status} X\r\n{headers}\r\n\r\n{body}"
    )
    .unwrap();
    head
}

struct MockExchange {
    /// The first column of the result, or the client's error message.
    rows: Result<Vec<usize>, String>,
    request_heads: Vec<String>,
}

/// Runs one query against a server that sends `responses` in order. `url_query` ends the client's URL.
fn query_mock_server(url_query: &str, responses: &[MockResponse]) -> MockExchange {
    let watch = Watch::default();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "trino://ann@{}/sales/north{url_query}",
        listener.local_addr().unwrap()
    );
    std::thread::scope(|scope| {
        let server = scope.spawn(|| {
            responses
                .iter()
                .map(|&response| serve_request(&listener, response, &watch))
                .collect()
        });
        let connection = Connection::open(Path::new(&url), &watch).unwrap();
        let rows = connection.query_rows("SELECT 1", |row| row.get_count(0));
        MockExchange {
            rows: rows.map_err(|error| error.to_string()),
            request_heads: server.join().unwrap(),
        }
    })
}

#[test]
fn client_follows_pages_and_retries_as_the_protocol_requires() {
    let responses = [
        Status(503),
        Body(FIRST_PAGE),
        Status(429),
        Disconnect,
        Body(r#"{"nextUri": "BASE_URL/2", "data": [[1], [2]]}"#),
        Status(200),
        Body(r#"{"data": [[3]]}"#),
    ];
    let exchange = query_mock_server("?token=t0ken&ssl=false", &responses);
    assert_eq!(exchange.rows, Ok(vec![1, 2, 3]));
    let requests = exchange
        .request_heads
        .iter()
        .map(|head| head.split(" HTTP").next().unwrap())
        .collect_vec();
    assert_eq!(
        requests,
        [
            "POST /v1/statement",
            "POST /v1/statement",
            "GET /1",
            "GET /1",
            "GET /1",
            "GET /2",
            "GET /2"
        ]
    );
    assert_contains(
        &exchange.request_heads[1],
        &[
            "authorization: Bearer t0ken",
            "x-trino-user: ann",
            "x-trino-catalog: sales",
            "x-trino-schema: north",
        ],
    );
}

#[test]
fn interrupt_cancels_the_query() {
    let exchange = query_mock_server("", &[BodyAfterInterrupt(FIRST_PAGE), Status(204)]);
    assert_contains(&exchange.rows.unwrap_err(), &["interrupted"]);
    assert!(exchange.request_heads[1].starts_with("DELETE /1 "));
}

#[test]
fn each_failure_has_a_specific_message() {
    for (responses, expected) in [
        (
            &[Status(401)][..],
            &["login was refused", "password=***"][..],
        ),
        (
            &[Body(r#"{"error": {"message": "Access Denied"}}"#)],
            &["Access Denied"],
        ),
        (
            &[ErrorPage(400, "<h1>Unknown\ncatalog</h1><p>for s3cret</p>")],
            &["400 Bad Request: Unknown catalog for ***"],
        ),
        (
            &[ErrorPage(403, r#"{"message": "No access"}"#)],
            &["403 Forbidden: No access"],
        ),
        (&[Body("<html>")], &["not Trino's"]),
        (
            &[
                Body(FIRST_PAGE),
                Disconnect,
                Disconnect,
                Disconnect,
                Disconnect,
                Disconnect,
            ],
            &["connection was lost"],
        ),
    ] {
        let exchange = query_mock_server("?password=s3cret&ssl=false", responses);
        assert_contains(&exchange.rows.unwrap_err(), expected);
    }
}
