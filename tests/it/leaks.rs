//! Leakage: the data that no rule may read.

use fastrand::Rng;
use itertools::Itertools;

use crate::support::*;

/// Counts the prop-path literals of the theory that `command` prints.
fn count_learned_literals(directory: &TestDirectory, command: &str) -> usize {
    directory
        .run_line(command)
        .parse_rules()
        .concat()
        .matches('[')
        .count()
}

#[test]
fn keys_and_row_numbers_are_never_tested() {
    for header in ["id,x,y", "n,x,y", ",x,y", "patientID,x,y"] {
        let rows = (0..100).map(|index| format!("{},{},{}", 500 + index, index % 3, index < 40));
        let directory = TestDirectory::with_files(&[("t.csv", &format_csv(header, rows))]);
        for method in TABLE_METHODS {
            let command = format!("learn t.csv --target y --method {method}");
            assert_eq!(count_learned_literals(&directory, &command), 0, "{header}");
        }
    }
    let rows = (0..100).map(|index| format!("{index},{}", index < 40));
    let directory = TestDirectory::with_files(&[("t.csv", &format_csv("n,y", rows))]);
    assert_contains(
        &directory
            .run_line("learn t.csv --target y")
            .expect_success(),
        &["--column 't.n=number'"],
    );
    assert_contains(
        &directory
            .run_line("learn t.csv --target y --column n=number")
            .expect_success(),
        &["t.n =< 39"],
    );
}

#[test]
fn no_join_path_reaches_the_label_of_the_target_row() {
    let mut rng = Rng::with_seed(1);
    let nodes = (0..400).map(|id| format!("{id},{id},{},{}", id / 4, rng.bool()));
    let groups = (0..100).map(|id| format!("{id},4"));
    let edges = (0..400).map(|id| format!("{id},{id}"));
    let theory = ":- target(node.y). :- default(none).
        y(N, true) :- [node.node_id -> edge.node_id1, edge.node_id2 -> node#2.node_id].";
    let directory = TestDirectory::with_files(&[
        (
            "db/node.csv",
            &format_csv("node_id,parent_id,group_id,y", nodes),
        ),
        ("db/group.csv", &format_csv("group_id,size", groups)),
        ("db/edge.csv", &format_csv("node_id1,node_id2", edges)),
        ("theory", theory),
    ]);
    for method in TABLE_METHODS {
        let command = format!("learn db --target y --method {method}");
        assert_eq!(count_learned_literals(&directory, &command), 0, "{method}");
    }
    assert!(
        directory
            .predict_rows("theory", "db")
            .iter()
            .all(|row| row.class == "none")
    );
}

/// The two rows of a pair share a random label, so a row is predictable only if the other's label is visible.
#[test]
fn cross_validation_hides_all_labels_of_the_test_fold() {
    let labels = (0..300)
        .map(|pair| Rng::with_seed(pair).bool())
        .collect_vec();
    let rows = (0..600).map(|id| format!("{id},{},{}", id ^ 1, labels[id / 2]));
    let directory =
        TestDirectory::with_files(&[("node.csv", &format_csv("node_id,twin_node_id,y", rows))]);
    assert_contains(
        &directory
            .run_line("learn node.csv --target y")
            .expect_success(),
        &["node#2.y", "training accuracy 1.000"],
    );
    let metrics = directory
        .run_line("cv node.csv --target y --folds 2 --json")
        .parse_json();
    let accuracy = metrics["accuracy"].as_f64().unwrap();
    assert!(
        (0.68..0.82).contains(&accuracy),
        "expected an accuracy near 0.75 with half of the paired labels hidden, found {accuracy}"
    );
}

/// Each bad loan has a reminder letter, dated after the loan was granted.
fn create_loan_tables(has_due_date: bool) -> TestDirectory {
    let header = if has_due_date {
        "loan_id,granted,due,y"
    } else {
        "loan_id,granted,y"
    };
    let due_cell = if has_due_date { ",2026-01-01" } else { "" };
    let mut loans = Vec::new();
    let mut letters = Vec::new();
    for id in 0..200 {
        let is_bad = Rng::with_seed(id).usize(..3) == 0;
        let label = if is_bad { "bad" } else { "good" };
        loans.push(format!("{id},2024-06-{:02}{due_cell},{label}", 1 + id % 28));
        letters.push(format!("{id},2024-05-01,welcome"));
        if is_bad {
            letters.push(format!("{id},2024-07-01,reminder"));
        }
    }
    TestDirectory::with_files(&[
        ("db/loan.csv", &format_csv(header, loans)),
        ("db/letter.csv", &format_csv("loan_id,sent,sort", letters)),
    ])
}

#[test]
fn rows_dated_after_the_target_row_are_hidden() {
    let directory = create_loan_tables(false);
    assert_contains(
        &directory.run_line("learn db --target y").expect_success(),
        &["dated after loan.granted", "No rule"],
    );
    let output = directory.run_line("learn db --target y --as-of none -o theory");
    assert_contains(
        &output.stderr,
        &["POSSIBLE LEAK: letter", "training accuracy 1.000"],
    );
    assert!(
        directory
            .predict_rows("theory", "db")
            .iter()
            .any(|row| row.class == "bad")
    );
    directory.write(
        "dated",
        directory.read("theory") + ":- as_of([loan.granted, letter.sent]).",
    );
    assert!(
        directory
            .predict_rows("dated", "db")
            .iter()
            .all(|row| row.class == "good")
    );

    let directory = create_loan_tables(true);
    assert_contains(
        &directory.run_line("learn db --target y").expect_success(),
        &["dated after loan.granted", "No rule"],
    );
    assert_eq!(
        count_learned_literals(&directory, "learn db --target y --as-of loan.granted"),
        0
    );
    assert_contains(
        &directory
            .run_line("learn db --target y --as-of y")
            .expect_failure(),
        &["is not a date column"],
    );
}

#[test]
fn column_that_leaks_the_label_is_reported_and_can_be_ignored() {
    let mut rng = Rng::with_seed(2);
    let rows = (0..3000).map(|_| {
        let score = rng.f64();
        let noise = rng.f64();
        format!("{score:.5},{:.3},{}", score + noise, score > 0.9)
    });
    let directory = TestDirectory::with_files(&[
        ("t.csv", &format_csv("score,hint,y", rows)),
        ("rules.pl", "cheat(T) :- [t.y = true]."),
    ]);
    assert_contains(
        &directory.run_line("learn t.csv --target y").stderr,
        &["POSSIBLE LEAK: t.score", "--ignore 't.score'"],
    );
    let output = directory.run_line("learn t.csv rules.pl --target y --ignore score");
    assert!(!output.stderr.contains("LEAK"), "{}", output.stderr);
    assert!(
        !output.stdout.contains("t.score") && !output.stdout.contains("cheat"),
        "{}",
        output.stdout
    );
    assert_contains(&output.stderr, &["cheat/1 reads the target"]);
    assert_contains(&output.stdout, &["t.hint"]);
}

#[test]
fn recoding_of_the_target_is_an_error_unless_it_is_allowed() {
    let directory = TestDirectory::new();
    directory.execute_sql(
        "t.db",
        "CREATE TABLE t (id INTEGER PRIMARY KEY, code, remark, shade, y);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 80)
        INSERT INTO t SELECT i, i % 2, IIF(i % 2, 'sent', NULL), 's' || (i % 6), 'c' || (i % 2) FROM n",
    );
    for command in ["learn", "cv", "learn --method rila --in-database"] {
        let command = format!("{command} t.db --target y");
        let errors = directory.run_line(&command).expect_failure();
        assert_contains(
            &errors,
            &[
                "t.code is a recoding",
                "--ignore 't.remark'",
                "--allow-leaks",
            ],
        );
        assert!(!errors.contains("t.shade"), "{errors}");
        for flags in ["--allow-leaks", "--ignore code --ignore remark"] {
            let output = directory.run_line(&format!("{command} {flags}"));
            assert_contains(&output.stderr, &["POSSIBLE LEAK"]);
            output.expect_success();
        }
    }
}

#[test]
fn random_labels_yield_almost_no_rules() {
    let mut literal_count = 0;
    for (seed, method) in (0..6).cartesian_product(TABLE_METHODS) {
        let mut rng = Rng::with_seed(seed);
        let class_count = 2 + 3 * (seed as usize % 3);
        let directory = TestDirectory::new();
        let target_rows = (0..300).map(|id| {
            let attributes = format!("{},k{},{:.2}", rng.u8(..), rng.u8(..20), rng.f64());
            let class = rng.usize(..class_count).min(rng.usize(..class_count));
            format!("{id},{attributes},c{class}")
        });
        directory.write("db/t.csv", format_csv("t_id,a,b,c,y", target_rows));
        let related_rows =
            (0..1500).map(|_| format!("{},{},k{}", rng.u32(..300), rng.u8(..), rng.u8(..9)));
        directory.write("db/u.csv", format_csv("t_id,d,e", related_rows));
        literal_count += count_learned_literals(
            &directory,
            &format!("learn db --target y --method {method}"),
        );
    }
    assert!(
        literal_count <= 3,
        "{literal_count} literals in 18 theories"
    );
}
