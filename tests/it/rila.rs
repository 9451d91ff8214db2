//! RILA, in memory and inside SQLite.

use fastrand::Rng;
use itertools::Itertools;

use crate::support::*;

/// The example of rule selection from the slides on RILA.
const SELECTION_EXAMPLE: &str = "a,b,c,class\na1,b1,c1,A\na1,b1,c2,A\na2,b2,c3,A\na3,b2,c3,A\n\
    a4,b1,c3,B\na5,b1,c3,B\na1,b2,c4,B\na1,b2,c5,B\n";

pub const TARGET_COLUMN: &str = r#"the "club".verdict; --"#;

const CLUB_SCHEMA: &str = r#"
    CREATE TABLE town (town_id INTEGER PRIMARY KEY, "select" TEXT, size REAL);
    CREATE TABLE "the ""club""" (member_id INTEGER PRIMARY KEY, town_id INTEGER REFERENCES town, joined DATE,
        age INTEGER, plan TEXT, "verdict; --" TEXT);
    CREATE TABLE visit (visit_id INTEGER PRIMARY KEY, member_id INTEGER REFERENCES "the ""club""", day DATE,
        "what's up" TEXT, spent REAL);
    CREATE TABLE knows (knows_id INTEGER PRIMARY KEY, member_id1 INTEGER REFERENCES "the ""club""",
        member_id2 INTEGER REFERENCES "the ""club""", how TEXT)"#;

fn generate_date(rng: &mut Rng) -> String {
    format!("2023-{:02}-{:02}", rng.u8(1..=12), rng.u8(1..=28))
}

/// Creates members with dated visits and a junction table of acquaintances. Identifiers and values
/// need SQL quoting, and cells vary in case and padding.
pub fn create_club_database(directory: &TestDirectory, name: &str, member_count: usize, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut statements = vec![CLUB_SCHEMA.to_string()];
    let categories = ["'); DROP TABLE town; --", "back\\slash", "Öl", "øl"].map(quote_sql_string);
    for town in 0..12 {
        statements.push(format!(
            "INSERT INTO town VALUES ({town}, {}, {})",
            categories[town % 4],
            rng.f64()
        ));
    }
    statements.push(r#"UPDATE town SET "select" = 'öL' WHERE town_id = 6"#.into());
    let plan_indexes = (0..member_count).map(|_| rng.usize(..6)).collect_vec();
    for member in 0..member_count {
        let town = rng.usize(..13);
        let age = rng.u8(18..80);
        let join_date = generate_date(&mut rng);
        let mut has_expensive_earlier_visit = false;
        for _ in 0..rng.usize(..8) {
            let visit_date = generate_date(&mut rng);
            let category_index = rng.usize(..4);
            let cents = rng.u32(..100_000);
            has_expensive_earlier_visit |=
                visit_date <= join_date && category_index == 0 && cents > 50_000;
            let category = &categories[category_index];
            statements.push(format!("INSERT INTO visit VALUES (NULL, {member}, '{visit_date}', {category}, {cents} / 100.0)"));
        }
        let mut has_gold_friend = false;
        for _ in 0..rng.usize(..3) {
            let other = if rng.usize(..9) == 0 {
                member
            } else {
                rng.usize(..member_count)
            };
            let is_friend = rng.bool();
            has_gold_friend |= other != member && is_friend && plan_indexes[other] < 2;
            let closeness = if is_friend { "well" } else { "barely" };
            statements.push(format!(
                "INSERT INTO knows VALUES (NULL, {member}, {other}, '{closeness}')"
            ));
        }
        let plan =
            ["'Gold'", "'gold '", "'basic'", "'basic'", "'n/a'", "NULL"][plan_indexes[member]];
        let label = match rng.usize(..30) {
            0 => "NULL",
            1 => "'stays'",
            _ if has_expensive_earlier_visit || town % 4 == 2 && age > 50 => "'it''s over'",
            _ if has_gold_friend => "'upgrades'",
            _ => "'stays'",
        };
        statements.push(format!(
            r#"INSERT INTO "the ""club""" VALUES ({member}, {town}, '{join_date}', {age}, {plan}, {label})"#
        ));
    }
    directory.execute_sql(name, &statements.join(";"));
}

pub fn run_rila(directory: &TestDirectory, input: &str, flags: &str) -> ProcessOutput {
    let mut args = vec![
        "learn",
        input,
        "--target",
        TARGET_COLUMN,
        "--method",
        "rila",
    ];
    args.extend(flags.split_whitespace());
    directory.run_ilp(&args)
}

#[test]
fn select_late_yields_fewer_rules_than_select_early() {
    let directory = TestDirectory::with_files(&[("t.csv", SELECTION_EXAMPLE)]);
    let command = "learn t.csv --target class --method rila --min-positives 1";
    let early_rules = directory
        .run_line(&format!("{command} --select early"))
        .parse_rules();
    assert_eq!(early_rules.len(), 8);
    assert!(
        early_rules
            .iter()
            .all(|rule| rule.matches('[').count() == 1),
        "{early_rules:?}"
    );
    let late_rules = directory
        .run_line(&format!("{command} --select late"))
        .parse_rules();
    assert_eq!(
        late_rules.iter().sorted().collect_vec(),
        [
            "0.75 :: class(T, 'A') :- [t.a = a1], [t.b = b1].",
            "0.75 :: class(T, 'A') :- [t.b = b2], [t.c = c3].",
            "0.75 :: class(T, 'B') :- [t.a = a1], [t.b = b2].",
            "0.75 :: class(T, 'B') :- [t.b = b1], [t.c = c3].",
        ]
    );
}

#[test]
fn memory_and_sql_backends_yield_the_same_theory_and_predictions() {
    let flag_sets = [
        "",
        "--select late --max-rescores 0 --beam 3",
        "--score normalized --rules-per-round 4 --max-body 2",
        "--abstain off --as-of none --penalty 5 --min-f-measure 0 --max-body 2",
        "--ignore joined --max-body 2",
    ];
    for (flags, seed) in flag_sets.into_iter().zip(1..) {
        let directory = TestDirectory::new();
        create_club_database(&directory, "club.db", 400, seed);
        let original_bytes = directory.read_bytes("club.db");
        let theory = run_rila(&directory, "club.db", flags).expect_success();
        let in_database = run_rila(&directory, "club.db", &format!("{flags} --in-database"));
        assert_eq!(in_database.expect_success(), theory);
        directory.write("theory", &theory);
        for command in ["predict theory club.db", "eval theory club.db"] {
            let in_database = directory.run_line(&format!("{command} --in-database"));
            assert_eq!(
                in_database.expect_success(),
                directory.run_line(command).expect_success()
            );
        }
        assert_eq!(directory.read_bytes("club.db"), original_bytes);
    }
}

#[test]
fn rules_cross_a_junction_table_and_abstentions_are_reported() {
    let directory = TestDirectory::new();
    create_club_database(&directory, "train.db", 1500, 1);
    create_club_database(&directory, "test.db", 1500, 2);
    run_rila(&directory, "train.db", "-o theory").expect_success();
    assert_contains(
        &directory.read("theory"),
        &["knows.how = well", "#2.plan = ", "visit.spent > ", "as_of("],
    );

    let metrics = directory
        .run_line("eval theory test.db --json")
        .parse_json();
    let accuracy = metrics["accuracy"].as_f64().unwrap();
    let coverage = metrics["coverage"].as_f64().unwrap();
    let covered_accuracy = metrics["covered_accuracy"].as_f64().unwrap();
    assert!(coverage < 1.0 && covered_accuracy > 0.75, "{metrics}");
    assert!(
        (accuracy - coverage * covered_accuracy).abs() < 1e-9,
        "{metrics}"
    );

    let mut predictions = directory.predict_rows("theory", "test.db");
    predictions.sort();
    assert!(predictions.iter().any(|row| row.class.is_empty()));
    assert_eq!(
        directory.predict_rows_with_sql(&["theory"], "test.db"),
        predictions
    );
}

/// Counts the statements that score refinements, and asserts that all statements are queries.
fn count_refinement_statements(directory: &TestDirectory, beam_width: usize) -> usize {
    let flags = format!("--in-database --show-sql --select late --beam {beam_width}");
    let log = run_rila(directory, "club.db", &flags).stderr;
    for statement in log.split_terminator(";\n\n") {
        assert!(
            statement.starts_with("SELECT") || statement.starts_with("WITH"),
            "{statement}"
        );
    }
    log.matches("\"ilp parents\"(").count()
}

#[test]
fn statement_count_is_independent_of_the_beam_width() {
    let directory = TestDirectory::new();
    create_club_database(&directory, "club.db", 300, 1);
    let statement_count = count_refinement_statements(&directory, 1);
    assert!(statement_count > 0);
    assert_eq!(
        count_refinement_statements(&directory, 100),
        statement_count
    );
}

/// `get_label` receives the rank of `x`, from 0 to 599.
fn generate_numeric_table(get_label: impl Fn(u32) -> bool) -> String {
    let rows = (0..600).map(|index| {
        let rank = index * 7 % 600;
        format!(
            "{},{},{}",
            f64::from(rank) / 8.0,
            index % 9,
            get_label(rank)
        )
    });
    format_csv("x,y,band", rows)
}

#[test]
fn intervals_cover_every_number_and_random_labels_yield_no_rules() {
    let unseen_values = (-100..900)
        .map(|tenths| f64::from(tenths) / 10.0)
        .join("\n");
    let directory = TestDirectory::with_files(&[
        (
            "bands.csv",
            &generate_numeric_table(|rank| (197..403).contains(&rank)),
        ),
        (
            "noise.csv",
            &generate_numeric_table(|rank| Rng::with_seed(rank.into()).bool()),
        ),
        ("unseen.csv", &format!("x\n{unseen_values}")),
    ]);
    directory
        .run_line("learn bands.csv --target band --method rila --penalty 1 -o theory")
        .expect_success();
    let predictions = directory.predict_rows("theory", "unseen.csv");
    assert!(
        predictions.iter().all(|row| !row.class.is_empty()),
        "{}",
        directory.read("theory")
    );
    assert_eq!(
        directory
            .run_line("learn noise.csv --target band --method rila")
            .parse_rules(),
        NO_RULES
    );
}

#[test]
fn in_database_is_rejected_where_rows_must_be_loaded() {
    let directory = TestDirectory::with_files(&[("t.csv", SELECTION_EXAMPLE)]);
    create_club_database(&directory, "club.db", 60, 1);
    for (args, expected) in [
        (
            &[
                "learn",
                "club.db",
                "--target",
                TARGET_COLUMN,
                "--method",
                "boost",
            ][..],
            "--method rila",
        ),
        (
            &["cv", "club.db", "--target", TARGET_COLUMN],
            "--in-database=off",
        ),
        (
            &["learn", "t.csv", "--target", "class"],
            "SQLite file or URL",
        ),
    ] {
        let output = directory.run_ilp(&[args, &["--in-database"]].concat());
        assert_contains(&output.expect_failure(), &[expected]);
    }
}

#[test]
fn error_messages_redact_passwords() {
    let directory = TestDirectory::new();
    for url in [
        "mysql://ann:s3cret@localhost/db",
        "trino://ann:s3/cret@localhost",
        "postgres://localhost/db?password=s3cret&oops=1",
        "oracle://localhost?token=s3@cret",
    ] {
        for args in [
            &["learn", url][..],
            &["predict", url, "x"],
            &[url],
            &["learn", "x", "--method", url],
        ] {
            let ProcessOutput {
                exit_code, stderr, ..
            } = directory.run_ilp(args);
            assert!(exit_code > 0, "{args:?}: {stderr}");
            assert!(
                !stderr.contains("s3") && !stderr.contains("cret"),
                "{args:?}: {stderr}"
            );
        }
    }
}

#[test]
fn unnormalized_keys_and_labels_are_counted_equally_by_both_backends() {
    let series = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 120)";
    for (key_type, primary_key, foreign_key) in [
        ("TEXT", "'C' || i", "'C' || i || IIF(i % 3, '', ' ')"),
        ("INTEGER", "i", "printf('%04d', i)"),
        ("INTEGER", "i", "i || IIF(i % 3, '', ' ')"),
    ] {
        let statements = format!(
            "CREATE TABLE t (id {key_type} PRIMARY KEY, raw BLOB, y); CREATE TABLE event (t_id TEXT REFERENCES t, what TEXT);
            {series} INSERT INTO t SELECT {primary_key}, IIF(i % 2, x'01', x'02'), IIF(i % 5, i % 2, i % 2 * 1.0) FROM n;
            {series} INSERT INTO event SELECT {foreign_key}, IIF(i % 2, 'odd', 'even') FROM n"
        );
        let directory = TestDirectory::new();
        directory.execute_sql("t.db", &statements);
        let theory = directory
            .run_line("learn t.db --target y --method rila")
            .expect_success();
        assert_contains(
            &theory,
            &["2 rules, correct on 120 of 120", "event.what = odd"],
        );
        assert_eq!(
            directory
                .run_line("learn t.db --target y --in-database")
                .expect_success(),
            theory
        );
    }
}
