//! Input beyond a documented limit fails with a short error, within bounded memory and CPU time.

use itertools::Itertools;

use crate::support::*;

#[track_caller]
fn assert_rejected(file_name: &str, contents: &str, command: &str, expected: &str) {
    let directory = TestDirectory::with_files(&[(file_name, contents), ("theory", "go.")]);
    let stderr = directory
        .run_shell(&format!(
            "ulimit -v 2500000 -t 60; ilp {command} --threads 1"
        ))
        .expect_failure();
    assert_contains(&stderr, &[expected]);
    assert!(stderr.len() < 2000, "{stderr:.2000}");
}

#[test]
fn clauses_rows_and_trace_lines_have_a_maximum_length() {
    let long_text = "abcdefghi,".repeat(3_000_000);
    assert_rejected(
        "kb.pl",
        &format!("p(a).\np([{long_text}a])."),
        "schema kb.pl",
        "this clause is longer than 10 MB",
    );
    assert_rejected(
        "t.csv",
        &format!("a,b\n1,2\n3,\"{long_text}\"\n"),
        "schema t.csv",
        "line 3: this row is longer than 10 MB",
    );
    let long_line = format!(r#"{{"admissible": ["{long_text}"]}}"#);
    assert_rejected(
        "t.jsonl",
        &long_line,
        "learn t.jsonl",
        "this line is longer than 10 MB",
    );

    let states = format!("{long_line}\n{}\n", r#"{"admissible": ["go"]}"#);
    let output = TestDirectory::with_files(&[("theory", "go."), ("states", &states)])
        .run_shell("ilp act theory < states");
    let is_rejected = output
        .stdout
        .lines()
        .map(|line| line.contains("longer than 10 MB"))
        .collect_vec();
    assert_eq!(is_rejected, [true, false], "{}", output.stdout);
}

#[test]
fn line_of_many_clauses_has_no_maximum_length() {
    let facts = (0..120_000)
        .map(|index| format!("p({index}, {}). ", "a".repeat(90)))
        .join("");
    let output = TestDirectory::with_files(&[("kb.pl", &facts)])
        .run_line("query kb.pl --goal p(X,_) --count");
    assert_eq!(output.expect_success(), "120000\n");
}

fn format_names(name_count: usize) -> String {
    (0..name_count).map(|index| format!("a{index}")).join(",")
}

#[test]
fn nesting_depth_arity_and_column_count_are_limited() {
    let nested = "[".repeat(200_000) + &"]".repeat(200_000);
    assert_rejected(
        "kb.pl",
        &format!("p({nested})."),
        "schema kb.pl",
        "more than 500 levels",
    );
    assert_rejected(
        "deep",
        &format!("p :- q({nested})."),
        "export deep --to json",
        "more than 500 levels",
    );
    assert_rejected(
        "t.jsonl",
        &format!(r#"{{"facts": {nested}}}"#),
        "learn t.jsonl",
        "recursion limit",
    );
    assert_rejected(
        "kb.pl",
        &format!("p({}).", format_names(65)),
        "schema kb.pl",
        "at most 64 arguments",
    );
    assert_rejected(
        "t.csv",
        &format_names(10_001),
        "schema t.csv",
        "more than 10000 columns",
    );
}

#[test]
fn limit_on_derived_facts_decreases_with_arity() {
    let infinite_program = "n(0). n(Y) :- n(X), Y is X + 1.";
    assert_rejected(
        "kb.pl",
        infinite_program,
        "query kb.pl --goal 'n(X)'",
        "more than 5000000 facts",
    );
    let args = ["A, B, C"; 8].join(", ");
    let product_program =
        format!("d(X) :- between(1, 1000, X). p({args}) :- d(A), d(B), d(C). q :- p({args}).");
    assert_rejected(
        "kb.pl",
        &product_program,
        "query kb.pl --goal q",
        "p/24 derives more than 2083334 facts",
    );
}

/// The calling thread may have a small stack, as a test thread does.
#[test]
fn library_accepts_a_term_near_the_maximum_depth() {
    let nested = format!("{}a{}", "f(".repeat(490), ")".repeat(490));
    assert_eq!(run_query(&format!("p({nested})."), "p(X)"), Ok(nested));
}
