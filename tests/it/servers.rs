//! Real servers. `tools/with-postgres` and `tools/with-trino` start them and export their URLs.

#[path = "../../tools/copy/tables.rs"]
mod tables;

use std::path::Path;
use std::time::Duration;

use ilp::Watch;
use ilp::internal::Connection;

use crate::rila::{TARGET_COLUMN, create_club_database, run_rila};
use crate::support::*;

pub fn get_server_variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| {
        panic!("{name} is not set; run under tools/with-postgres or tools/with-trino")
    })
}

pub fn open_connection(url: &str) -> Connection {
    Connection::open(Path::new(url), &Watch::default()).unwrap()
}

/// Runs `statements` outside the connection's read-only transaction, and returns the first column.
pub fn execute_as_owner(statements: &str) -> Vec<usize> {
    open_connection(&get_server_variable("ILP_TEST_POSTGRES"))
        .query_rows(&format!("COMMIT; {statements}"), |row| row.get_count(0))
        .unwrap()
}

pub fn generate_schema_name() -> String {
    format!("s{}", fastrand::u64(..))
}

#[track_caller]
fn wait_until(
    description: &str,
    poll_interval: Duration,
    max_poll_count: usize,
    condition: impl Fn() -> bool,
) {
    for _ in 0..max_poll_count {
        std::thread::sleep(poll_interval);
        if condition() {
            return;
        }
    }
    panic!("timed out waiting for {description}");
}

/// `club.db` and its copy in PostgreSQL.
struct PostgresFixture {
    directory: TestDirectory,
    /// The name of both the schema and a user who has only read access to it.
    user: String,
    url: String,
}

impl PostgresFixture {
    fn new() -> PostgresFixture {
        let directory = TestDirectory::new();
        create_club_database(&directory, "club.db", 400, 1);
        let owner_url = get_server_variable("ILP_TEST_POSTGRES");
        let user = generate_schema_name();
        execute_as_owner(&format!("CREATE SCHEMA {user}"));
        tables::copy_tables(
            &directory.get_path("club.db"),
            &format!("{owner_url}?schema={user}"),
        )
        .unwrap();
        execute_as_owner(&format!(
            "CREATE USER {user} PASSWORD 'p@ss/word'; GRANT USAGE ON SCHEMA {user} TO {user};
            GRANT SELECT ON ALL TABLES IN SCHEMA {user} TO {user}"
        ));
        let (_, address) = owner_url.split_once('@').unwrap();
        let url = format!("postgres://{user}:p%40ss%2Fword@{address}?schema={user}");
        PostgresFixture {
            directory,
            user,
            url,
        }
    }
}

fn assert_sql_export_matches_predict(directory: &TestDirectory, url: &str, theory: &str) {
    let query = directory
        .run_ilp(&["export", theory, url, "--to", "sql"])
        .expect_success();
    let mut actual = open_connection(url)
        .query_rows(&query, |row| {
            PredictedRow::new(row.get_count(0), row.get_name(1))
        })
        .unwrap();
    let mut expected = directory.predict_rows(theory, "club.db");
    actual.sort();
    expected.sort();
    assert_eq!(actual, expected);
}

/// Appends `club.db` and then `url` to `args`, asserts that both print the same, and returns that output.
fn run_on_file_and_server(directory: &TestDirectory, url: &str, args: &[&str]) -> String {
    let expected = directory
        .run_ilp(&[args, &["club.db"]].concat())
        .expect_success();
    let actual = directory.run_ilp(&[args, &[url]].concat()).expect_success();
    assert_eq!(actual, expected, "{args:?}");
    expected
}

fn assert_server_matches_file(directory: &TestDirectory, url: &str, rila_flags: &str) {
    let [late, early] = ["late", "early"].map(|time| format!("rila --select {time} {rila_flags}"));
    for method in ["boost", "crossmine", &late, &early] {
        let mut args = vec!["learn", "--target", TARGET_COLUMN, "--method"];
        args.extend(method.split_whitespace());
        directory.write("theory", run_on_file_and_server(directory, url, &args));
        for command in ["predict", "eval"] {
            run_on_file_and_server(directory, url, &[command, "theory"]);
        }
        if url.starts_with("trino") {
            let output = directory.run_ilp(&["export", "theory", url, "--to", "sql"]);
            assert_contains(&output.expect_failure(), &["cannot export to Trino's SQL"]);
        } else {
            assert_sql_export_matches_predict(directory, url, "theory");
        }
    }
    directory.write(
        "single-table",
        r#":- target('the "club"'.'verdict; --'). :- key(['the "club"'.member_id]). :- default(stays).
        'verdict; --'(Row, upgrades) :- ['the "club"'.plan = gold], not ['the "club"'.age > 50]."#,
    );
    assert_sql_export_matches_predict(directory, url, "single-table");
    // Above `--max-cells`, a command either runs in the database or fails.
    for command in ["predict", "eval"] {
        run_on_file_and_server(directory, url, &[command, "--max-cells", "10", "theory"]);
    }
    let output = directory.run_ilp(&["learn", url, "--target", TARGET_COLUMN, "--max-cells", "10"]);
    assert_contains(&output.expect_failure(), &["at most 10", "--method rila"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_matches_sqlite_for_a_read_only_user() {
    let fixture = PostgresFixture::new();
    assert_server_matches_file(&fixture.directory, &fixture.url, "");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_export_is_independent_of_the_session() {
    let schema = generate_schema_name();
    execute_as_owner(&format!(
        r"CREATE SCHEMA {schema}; SET search_path = {schema};
        CREATE TABLE site (code text, region text);
        INSERT INTO site VALUES ('7', 'Köln'), ('8', 'a\b'), ('ab', E'KO\u0308LN'), ('', 'Köln'), ('c', '\N');
        CREATE TABLE visit AS SELECT n AS id, (ARRAY['7.0', ' 8', 'AB', '', 'c'])[n % 5 + 1] AS site,
            timestamptz '2024-03-01 00:00+00' + n * interval '1 hour' AS instant,
            timestamp '2024-03-01' + n * interval '1 hour' AS local, date '2024-03-01' + n AS day,
            '2024-03-01T12:00:00' || (ARRAY['+05:30', '-0800', 'Z'])[n % 3 + 1] AS noted,
            n % 3 / 10.0 + 0.1 AS amount
        FROM generate_series(1, 60) AS n"
    ));
    let url = format!(
        "{}?schema={schema}",
        get_server_variable("ILP_TEST_POSTGRES")
    );
    let theory = r":- target(visit.y). :- key([visit.id]). :- decide(first). :- default(other).
        :- type(key, [visit.id, visit.site, site.code]). :- type(text, [visit.y, site.region]).
        :- type(date, [visit.instant, visit.local, visit.day, visit.noted]). :- type(number, [visit.amount]).
        y(V, a) :- [visit.instant < '2024-03-01 05:00:00'].
        y(V, b) :- [visit.local < '2024-03-01 10:00:00'].
        y(V, c) :- [visit.day < '2024-03-15'].
        y(V, d) :- [visit.noted < '2024-03-01 07:00:00'].
        y(V, e) :- [visit.site -> site.code, site.region = 'köln'].
        y(V, f) :- [visit.site -> site.code, site.region = 'a\\b'].
        y(V, g) :- [visit.site -> site.code, site.code -> visit#2.site, sum(visit#2.amount) > 2.2].";
    let directory = TestDirectory::with_files(&[("theory", theory)]);
    let query = directory
        .run_ilp(&["export", "theory", &url, "--to", "sql"])
        .expect_success();
    let connection = open_connection(&url);
    let settings = "SET TimeZone = 'Asia/Kathmandu'; SET DateStyle = 'German'; \
        SET search_path = public; SET standard_conforming_strings = off";
    connection.for_each_row(settings, |_| ()).unwrap();
    let mut actual = connection
        .query_rows(&query, |row| {
            PredictedRow::new(row.get_count(0), row.get_name(1))
        })
        .unwrap();
    let mut expected = directory.predict_rows("theory", &url);
    actual.sort();
    expected.sort();
    assert_eq!(actual, expected);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_column_types_are_read_equally_by_both_backends() {
    let schema = generate_schema_name();
    execute_as_owner(&format!(
        "CREATE SCHEMA {schema}; SET search_path = {schema}; CREATE TYPE mood AS ENUM ('Calm', 'wild');
        CREATE TABLE t AS SELECT md5(n::text)::uuid AS ticket, (n * 7919 % 3001 / 7.0)::numeric(9, 2) AS price,
            (n % 97 / 10.0)::real AS ratio, n % 5 = 0 AS flag, (ARRAY['Calm', 'wild'])[n % 2 + 1]::mood AS mood,
            ('x' || n % 3)::char(4) AS padded, timestamptz '2020-01-01' + n * 37 % 3000 * interval '5 hours' AS seen,
            CASE WHEN n % 50 = 0 THEN 'NaN' ELSE (n % 31)::float8 END AS level, ARRAY[n] AS list, 'name ' || n AS who
        FROM generate_series(1, 3000) AS n;
        ALTER TABLE t ADD label float8;
        UPDATE t SET label = (price > 300 AND flag OR ratio < 2 AND mood = 'wild' OR seen > '2021-06-01' AND padded = 'x1' OR level < 3)::int"
    ));
    let url = format!(
        "{}?schema={schema}",
        get_server_variable("ILP_TEST_POSTGRES")
    );
    let command = format!("learn {url} --target label --method rila");
    let directory = TestDirectory::new();
    let theory = directory
        .run_line(&format!("{command} --in-database"))
        .expect_success();
    assert_contains(
        &theory,
        &[
            "t.price > ",
            "t.ratio =< ",
            "t.seen > '2021-0",
            "t.level =< ",
            "t.flag = true",
            "t.padded = x1",
        ],
    );
    assert_eq!(
        directory
            .run_line(&format!("{command} --in-database=off"))
            .expect_success(),
        theory
    );
}

fn run_schema(url: &str) -> ProcessOutput {
    TestDirectory::new().run_ilp(&["schema", url])
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_verifies_credentials_and_certificates() {
    let PostgresFixture {
        directory,
        user,
        url,
    } = PostgresFixture::new();
    let certificate = get_server_variable("ILP_TEST_CERTIFICATE");
    let trusted_url = format!("{url}&sslmode=verify-full&sslrootcert={certificate}");
    assert_contains(
        &run_schema(&trusted_url).expect_success(),
        &["visit.member_id -> "],
    );
    assert_contains(
        &run_schema(&trusted_url.replace("localhost", "127.0.0.1")).expect_failure(),
        &["not valid for name"],
    );
    assert_contains(
        &run_schema(&format!("{url}&sslmode=verify-full")).expect_failure(),
        &["certificate"],
    );
    let uses_tls = open_connection(&format!("{url}&sslmode=require"))
        .query_counts("SELECT ssl::int FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
    assert_eq!(uses_tls.unwrap(), [1]);
    let error = run_schema(&url.replace("p%40ss", "wr0ng")).expect_failure();
    assert!(
        error.contains("password authentication failed") && !error.contains("wr0ng"),
        "{error}"
    );

    let port = url.rsplit(':').next().unwrap().split('/').next().unwrap();
    directory.write(
        "pgpass",
        format!("other:*:*:*:no\n*:{port}:*:{user}:p@ss/word\n"),
    );
    for (password_variable, value) in [("PGPASSWORD", "p@ss/word"), ("PGPASSFILE", "pgpass")] {
        let output = directory
            .build_command(
                ILP_BINARY,
                &["schema", &format!("postgres://?schema={user}")],
            )
            .env("PGHOST", "localhost")
            .env("PGPORT", port)
            .env("PGUSER", &user)
            .env("PGDATABASE", "postgres")
            .env(password_variable, value)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

/// Waits until `expected` rows of `pg_stat_activity` satisfy the SQL `condition`.
#[track_caller]
fn wait_for_session_count(condition: &str, expected: usize) {
    let query = format!("SELECT COUNT(*) FROM pg_stat_activity WHERE {condition}");
    let description = format!("{expected} sessions with {condition}");
    wait_until(&description, Duration::from_millis(50), 200, || {
        execute_as_owner(&query) == [expected]
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_cancels_the_query_on_sigint_and_reports_a_lost_connection() {
    let PostgresFixture {
        directory,
        user,
        url,
    } = PostgresFixture::new();
    let lock_holder = open_connection(&get_server_variable("ILP_TEST_POSTGRES"));
    lock_holder
        .for_each_row(&format!("COMMIT; BEGIN; LOCK {user}.visit"), |_| ())
        .unwrap();
    let user_condition = format!("usename = '{user}'");
    for (command, is_interrupted) in [("learn", true), ("schema", true), ("learn", false)] {
        let args = [command, &url, "--target", TARGET_COLUMN, "--method", "rila"];
        let child = directory.build_command(ILP_BINARY, &args).spawn().unwrap();
        wait_for_session_count(&format!("{user_condition} AND wait_event_type = 'Lock'"), 1);
        if is_interrupted {
            directory.interrupt_process(&child);
        } else {
            execute_as_owner(&format!(
                "SELECT pg_terminate_backend(pid)::int FROM pg_stat_activity WHERE {user_condition}"
            ));
        }
        let output = child.wait_with_output().unwrap();
        if is_interrupted {
            assert_eq!(output.status.code(), Some(130));
        } else {
            assert_eq!(output.status.code(), Some(1));
            assert_contains(&String::from_utf8_lossy(&output.stderr), &["connection"]);
        }
        // A session that waits for a lock does not detect a disconnect, so only a cancel request ends it.
        wait_for_session_count(&user_condition, 0);
    }
}

#[test]
#[ignore = "needs Trino"]
fn trino_matches_sqlite() {
    let schema = generate_schema_name();
    let url = format!("{}/{schema}", get_server_variable("ILP_TEST_TRINO"));
    let directory = TestDirectory::new();
    create_club_database(&directory, "club.db", 400, 1);
    wait_until("2 Trino nodes", Duration::from_secs(1), 60, || {
        open_connection(&url)
            .query_counts("SELECT COUNT(*) FROM system.runtime.nodes")
            .unwrap()
            == [2]
    });
    open_connection(&url)
        .for_each_row(&format!("CREATE SCHEMA {schema}"), |_| ())
        .unwrap();
    tables::copy_tables(&directory.get_path("club.db"), &url).unwrap();
    assert_server_matches_file(&directory, &url, "--beam 3 --max-body 2");
    assert_contains(
        &run_rila(&directory, &format!("{url}_not"), "").expect_failure(),
        &["no tables"],
    );
}

#[test]
#[ignore = "needs Trino"]
fn trino_verifies_credentials_and_certificates() {
    let url = get_server_variable("ILP_TEST_TRINO_TLS");
    assert_eq!(
        open_connection(&url).query_counts("SELECT 42").unwrap(),
        [42]
    );
    assert_contains(
        &run_schema(&url.replace('@', "wr0ng@")).expect_failure(),
        &["login was refused", "analyst:***@"],
    );
    let (url_without_certificate, _) = url.split_once('?').unwrap();
    assert_contains(
        &run_schema(url_without_certificate).expect_failure(),
        &["certificate"],
    );
}
