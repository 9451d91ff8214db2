//! Dated data: the as-of filter, the labels of other rows, and the folds of `cv`.

use fastrand::Rng;
use itertools::Itertools;
use jiff::ToSpan;
use jiff::civil::{Date, date};

use crate::support::*;

const CLAIM_COUNT: usize = 160;

fn get_day(offset: usize) -> Date {
    date(2023, 12, 1) + (offset as i64).days()
}

fn is_denied(claim: usize) -> bool {
    Rng::with_seed(claim as u64).bool()
}

/// Claim `n` is filed on day `100 + n`. `format_dates` gives the cells for `date_header`.
fn format_claims(date_header: &str, format_dates: fn(usize) -> String) -> String {
    let rows = (0..CLAIM_COUNT)
        .map(|claim| format!("{claim},{},{}", format_dates(claim), is_denied(claim)));
    format_csv(&format!("claim_id,{date_header},denied"), rows)
}

fn format_filing_day(claim: usize) -> String {
    get_day(100 + claim).to_string()
}

/// Each claim has an earlier receipt, and a later letter that reveals its label.
fn format_letters() -> String {
    let rows = (0..CLAIM_COUNT).flat_map(|claim| {
        let topic = if is_denied(claim) { "appeal" } else { "thanks" };
        [
            format!("{claim},{},receipt", get_day(90 + claim)),
            format!("{claim},{},{topic}", get_day(105 + claim)),
        ]
    });
    format_csv("claim_id,sent,topic", rows)
}

#[test]
fn earliest_date_of_the_target_is_the_cutoff() {
    let claims = format_claims("closed,born,filed,updated_at", |claim| {
        let [closed, filed] = [120, 100].map(|offset| get_day(offset + claim));
        format!("{closed},1980-01-01,{filed},2030-01-01")
    });
    let directory = TestDirectory::with_files(&[
        ("db/claim.csv", &claims),
        ("db/letter.csv", &format_letters()),
    ]);
    let theory = directory
        .run_line("learn db --target denied")
        .expect_success();
    assert_contains(&theory, &["after claim.filed", "No rule"]);
}

#[test]
fn date_before_all_related_rows_is_ambiguous_unless_it_is_an_enrolment() {
    let directory = TestDirectory::with_files(&[("db/letter.csv", &format_letters())]);
    directory.write(
        "db/claim.csv",
        format_claims("filed", |_| get_day(0).to_string()),
    );
    assert_contains(
        &directory
            .run_line("learn db --target denied")
            .expect_failure(),
        &["`--as-of claim.filed`", "`--as-of none`"],
    );
    assert_contains(
        &directory
            .run_line("learn db --target denied --as-of filed")
            .stderr,
        &["nearly all rows of `letter` are hidden", "letter.sent"],
    );
    let command = "learn db --target denied --as-of filed,letter=none";
    assert_contains(
        &directory.run_line(command).expect_success(),
        &["letter.topic"],
    );

    directory.write(
        "db/claim.csv",
        format_claims("joined", |_| get_day(0).to_string()),
    );
    let output = directory.run_line("learn db --target denied");
    assert_contains(&output.stderr, &["no rows are hidden", "claim.joined"]);
    assert_contains(&output.expect_success(), &["letter.topic"]);
}

#[test]
fn audit_column_does_not_date_a_table_that_has_another_date() {
    // The first is known by its name, and the second by being after every cutoff.
    for (name, first_day) in [("modified", 150), ("stamp", 900)] {
        let rows = (0..CLAIM_COUNT)
            .map(|claim| format!("{claim},{},{}", get_day(claim), get_day(first_day + claim)));
        let directory = TestDirectory::with_files(&[
            ("db/claim.csv", &format_claims("filed", format_filing_day)),
            (
                "db/letter.csv",
                &format_csv(&format!("claim_id,sent,{name}"), rows),
            ),
        ]);
        let schema = directory
            .run_line("schema db --target denied")
            .expect_success();
        let lines = schema.lines().filter(|line| line.contains("row timestamp"));
        let names = lines.filter_map(|line| line.split_whitespace().next());
        assert_eq!(names.collect_vec(), ["filed", "sent"]);
    }
}

/// Neither `claim` nor `item` has a date. The item in an earlier parcel determines the label, and
/// the one in a later parcel has the opposite colour.
fn create_normalized_database() -> TestDirectory {
    let mut sql = "CREATE TABLE batch (id INTEGER PRIMARY KEY, filed TEXT);
        CREATE TABLE claim (id INTEGER PRIMARY KEY, batch_id REFERENCES batch, denied TEXT);
        CREATE TABLE parcel (id INTEGER PRIMARY KEY, sent TEXT);
        CREATE TABLE item (claim_id REFERENCES claim, parcel_id REFERENCES parcel, colour TEXT);"
        .to_string();
    for id in 0..CLAIM_COUNT {
        let denied = is_denied(id);
        let [before, filed, after] = [99, 100, 101].map(|offset| get_day(offset + id));
        let [known, unknown] = if denied {
            ["red", "blue"]
        } else {
            ["blue", "red"]
        };
        sql += &format!(
            "INSERT INTO batch VALUES ({id}, '{filed}');
            INSERT INTO claim VALUES ({id}, {id}, '{denied}');
            INSERT INTO parcel VALUES (2 * {id}, '{before}'), (2 * {id} + 1, '{after}');
            INSERT INTO item VALUES ({id}, 2 * {id}, '{known}'), ({id}, 2 * {id} + 1, '{unknown}');"
        );
    }
    let directory = TestDirectory::new();
    directory.execute_sql("data.db", &sql);
    directory
}

#[test]
fn undated_rows_inherit_the_date_of_a_parent() {
    let directory = create_normalized_database();
    let schema = directory
        .run_line("schema data.db --target denied")
        .expect_success();
    assert_eq!(schema.matches("inherits the timestamp").count(), 3);
    let expected = (0..CLAIM_COUNT)
        .map(|id| PredictedRow::new(id, is_denied(id)))
        .sorted()
        .collect_vec();
    for flags in [
        "--method foil",
        "--as-of batch.filed",
        "--method rila --in-database",
    ] {
        let command = format!("learn data.db --target denied -o theory {flags}");
        directory.run_line(&command).expect_success();
        assert_contains(
            &directory.read("theory"),
            &[
                "theory(3)",
                "as_of([batch.filed, parcel.sent])",
                "dated_by([claim.batch_id], [batch.id])",
                "dated_by([item.parcel_id], [parcel.id])",
            ],
        );
        let rows = directory.predict_rows("theory", "data.db");
        assert_eq!(rows.into_iter().sorted().collect_vec(), expected);
        assert_eq!(
            directory.predict_rows_with_sql(&["theory"], "data.db"),
            expected
        );
    }
}

/// Each of 60 machines is inspected on 4 days, 10 days apart, and always has the same label.
fn create_inspections(time_header: &str, format_time: fn(usize) -> String) -> TestDirectory {
    let machines = (0..60).map(|id| format!("{id},press"));
    let inspections = (0..240).map(|id| {
        format!(
            "{id},{},{},{}",
            id % 60,
            format_time(id / 60),
            is_denied(id % 60)
        )
    });
    let header = format!("inspection_id,machine_id,{time_header},failed");
    TestDirectory::with_files(&[
        ("db/machine.csv", &format_csv("machine_id,kind", machines)),
        ("db/inspection.csv", &format_csv(&header, inspections)),
    ])
}

fn create_dated_inspections() -> TestDirectory {
    create_inspections("day", |round| get_day(10 * round).to_string())
}

#[test]
fn labels_of_dated_rows_are_visible_only_after_a_given_delay() {
    let yearly = create_inspections("season", |round| (2001 + 10 * round).to_string());
    for directory in [create_dated_inspections(), yearly] {
        for (flags, is_label_read) in [
            ("--seed 0", false),
            ("--as-of none", true),
            ("--label-delay 9", true),
            ("--label-delay 30", false),
        ] {
            let command = format!("learn db --target failed {flags}");
            let rules = directory.run_line(&command).parse_rules().concat();
            assert_eq!(rules.contains("#2.failed"), is_label_read, "{flags}");
        }
        let command = "learn db --target failed --label-delay 9";
        assert_contains(
            &directory.run_line(command).expect_success(),
            &["label_delay(9)"],
        );
        assert_contains(
            &directory
                .run_line(&format!("{command} --as-of none"))
                .expect_failure(),
            &["--label-delay needs an as-of column"],
        );
    }
}

/// Each pair of rows is 36 hours apart, across the end of a month or a year.
#[test]
fn label_delay_is_exact_in_every_backend() {
    let directory = TestDirectory::new();
    directory.execute_sql(
        "data.db",
        "CREATE TABLE t (id, pair, at, y); INSERT INTO t VALUES
        (1, 1, '2024-02-28 18:00', 'a'), (2, 1, '2024-03-01 06:00', 'a'),
        (3, 2, '2100-02-28 18:00', 'a'), (4, 2, '2100-03-02 06:00', 'a'),
        (5, 3, '1999-12-31', 'a'), (6, 3, '2000-01-01 12:00', 'a'),
        (7, 4, NULL, 'a'), (8, 4, '2000-01-01', 'a')",
    );
    let rule = "y(T, a) :- [t.pair -> t#2.pair, t#2.y = a]";
    for (delay, expected) in [("1.49999", "babababb"), ("1.5", "bbbbbbbb")] {
        let directives = format!(
            ":- target(t.y). :- key([t.id]). :- default(b). :- as_of([t.at]). :- label_delay({delay}).
            :- type(key, [t.id, t.pair]). :- type(date, [t.at]). :- type(text, [t.y])."
        );
        directory.write("theory", format!("{directives} {rule}."));
        directory.write("expanded", format!("{directives} {rule}, 1 < 2."));
        for rows in [
            directory.predict_rows("theory", "data.db"),
            directory.predict_rows("expanded", "data.db"),
            directory.predict_rows_with_sql(&["theory"], "data.db"),
        ] {
            assert_eq!(rows.iter().map(|row| &row.class).join(""), expected);
        }
    }
}

#[test]
fn no_rule_tests_whether_a_label_is_missing() {
    // A row is positive exactly if its successor is unlabelled.
    let rows = (0..200).flat_map(|id| {
        let successor_label = if is_denied(id) { "" } else { "no" };
        let label = if is_denied(id) { "yes" } else { "no" };
        [
            format!("{},{},{label}", 2 * id, 2 * id + 1),
            format!("{},,{successor_label}", 2 * id + 1),
        ]
    });
    let directory =
        TestDirectory::with_files(&[("node.csv", &format_csv("node_id,next_node_id,y", rows))]);
    for method in TABLE_METHODS {
        let command = format!("learn node.csv --target y --method {method}");
        let rules = directory.run_line(&command).parse_rules().concat();
        assert!(!rules.contains("missing("), "{rules}");
    }
}

#[test]
fn offsets_order_timestamps_as_instants() {
    let directory = TestDirectory::with_files(&[
        (
            "db/t.csv",
            "id,at\n1,2024-05-01T00:30:00+02:00\n2,2024-05-01T00:30:00-02:00\n",
        ),
        (
            "db/u.csv",
            "id,at\n1,2024-04-30 23:00Z\n2,2024-05-01 07:00+0530\n",
        ),
        (
            "theory",
            ":- target(t.y). :- default(b). :- as_of([t.at, u.at]). y(T, a) :- [t.id -> u.id].",
        ),
    ]);
    let rows = directory.predict_rows("theory", "db");
    assert_eq!(rows.iter().map(|row| &row.class).join(""), "ba");
}

#[test]
fn folds_are_by_time_on_dated_data_and_otherwise_as_requested() {
    let directory = create_dated_inspections();
    for (flags, strategy, fold_count, is_predictable) in [
        ("--label-delay 0", "time", 3, true),
        ("--label-delay 10", "time", 2, false),
        ("--as-of none", "random", 10, true),
        ("--fold-by random --folds 2", "random", 2, false),
        (
            "--as-of none --fold-by machine_id",
            "inspection.machine_id",
            10,
            false,
        ),
    ] {
        let command = format!("cv db --target failed --json {flags}");
        let metrics = directory.run_line(&command).parse_json();
        assert_eq!(metrics["fold_by"], strategy, "{flags}");
        assert_eq!(
            metrics["folds"].as_array().unwrap().len(),
            fold_count,
            "{flags}"
        );
        let last_accuracy = metrics["folds"][fold_count - 1]["accuracy"]
            .as_f64()
            .unwrap();
        assert_eq!(last_accuracy > 0.95, is_predictable, "{flags}");
    }
    assert_contains(
        &directory.run_line("cv db --target failed").expect_success(),
        &["folds forward in time, by inspection.day"],
    );
    for (command, expected) in [
        ("cv db --folds 4", "cannot make 4 folds by time"),
        ("cv db --fold-by time --as-of none", "needs an as-of column"),
        ("cv db --fold-by machine", "no column `machine`"),
    ] {
        let output = directory.run_line(&format!("{command} --target failed"));
        assert_contains(&output.expect_failure(), &[expected]);
    }
    let output = directory.run_line("learn db --target failed --fold-by time");
    assert_contains(&output.stderr, &["does not read `--fold-by`"]);
}

#[test]
fn events_of_unknown_time_are_hidden() {
    let letters = (0..CLAIM_COUNT).flat_map(|claim| {
        let topic = if is_denied(claim) { "appeal" } else { "thanks" };
        let day = get_day(90 + claim);
        [
            format!("{claim},{day},receipt"),
            format!("{claim},,{topic}"),
        ]
    });
    let directory = TestDirectory::with_files(&[
        ("db/claim.csv", &format_claims("filed", format_filing_day)),
        ("db/letter.csv", &format_csv("claim_id,sent,topic", letters)),
    ]);
    let output = directory.run_line("learn db --target denied");
    assert_contains(&output.stderr, &["letter.sent is missing in 160 rows"]);
    assert_contains(&output.expect_success(), &["No rule"]);
}

#[test]
fn row_without_a_cutoff_sees_no_event() {
    let claims = format_claims("filed", |claim| match claim % 2 {
        0 => format_filing_day(claim),
        _ => String::new(),
    });
    let directory = TestDirectory::with_files(&[
        ("db/claim.csv", &claims),
        ("db/letter.csv", &format_letters()),
    ]);
    let error = directory
        .run_line("learn db --target denied")
        .expect_failure();
    assert_contains(
        &error,
        &["many rows lack that date", "`--as-of claim.filed`"],
    );
    let theory = directory
        .run_line("learn db --target denied --as-of filed")
        .expect_success();
    assert_contains(&theory, &["No rule"]);
}

#[test]
fn later_date_of_the_target_row_is_not_tested() {
    let claims = format_claims("filed,appealed", |claim| {
        let is_appealed = is_denied(claim) && claim % 8 != 0;
        let appeal_day = is_appealed.then(|| get_day(120 + claim).to_string());
        format!(
            "{},{}",
            format_filing_day(claim),
            appeal_day.unwrap_or_default()
        )
    });
    let directory = TestDirectory::with_files(&[
        ("db/claim.csv", &claims),
        ("db/letter.csv", &format_letters()),
    ]);
    let theory = directory
        .run_line("learn db --target denied")
        .expect_success();
    assert_contains(&theory, &["not tested: claim.appealed", "No rule"]);
}

#[test]
fn times_in_an_unread_format_are_refused() {
    let letters = (0..CLAIM_COUNT).map(|claim| format!("{claim},{},a", 1_700_000_000 + claim));
    let directory = TestDirectory::with_files(&[
        ("db/claim.csv", &format_claims("filed", format_filing_day)),
        (
            "db/letter.csv",
            &format_csv("claim_id,sent_at,topic", letters),
        ),
        ("months/letter.csv", &format_letters()),
        (
            "months/claim.csv",
            &format_claims("month", |claim| format!("2024-0{}", claim % 9 + 1)),
        ),
    ]);
    for (input, column, remedy) in [
        ("db", "letter.sent_at", "claim.filed,letter=none"),
        ("months", "claim.month", "none"),
    ] {
        let command = format!("learn {input} --target denied");
        assert_contains(
            &directory.run_line(&command).expect_failure(),
            &[column, remedy],
        );
        directory
            .run_line(&format!("{command} --as-of {remedy}"))
            .expect_success();
    }
}

#[test]
fn labels_of_siblings_are_not_counted() {
    let claims = (0..100).map(|claim| format!("{claim},{},{}", claim % 5, is_denied(claim)));
    let offices = (0..200).map(|office| format!("{office},{}", office % 3));
    let directory = TestDirectory::with_files(&[
        (
            "db/claim.csv",
            &format_csv("claim_id,office_id,denied", claims),
        ),
        ("db/office.csv", &format_csv("office_id,floor", offices)),
    ]);
    let theory = directory
        .run_line("learn db --target denied")
        .expect_success();
    assert_contains(&theory, &["No rule"]);
}
