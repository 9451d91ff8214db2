//! No command loses a file or a result, and each ends at its timeout or its memory limit.

use std::io::{BufRead, BufReader, Write};

use itertools::Itertools;

use crate::support::*;

/// Evaluating `endless/1` takes hours.
const ENDLESS_RULE: &str = "endless(X) :- between(1, 999999999999, X), X < 0.";

/// Creates `kb.pl` and its `theory`.
fn create_trained_directory() -> TestDirectory {
    let directory = TestDirectory::with_files(&[("kb.pl", &read_kb("birds.pl"))]);
    directory.run_line("learn kb.pl -o theory").expect_success();
    directory
}

#[test]
fn output_replaces_only_its_own_kind_unless_forced() {
    let directory = create_trained_directory();
    directory
        .run_line("report theory kb.pl -o page")
        .expect_success();
    let theory = directory.read("theory");
    let page = directory.read("page");
    for (command, same_kind, other_kind) in [
        ("learn kb.pl", &theory, &page),
        ("report theory kb.pl", &page, &theory),
    ] {
        let line = format!("{command} -o output");
        for contents in [
            "flies(X) :- bird(X).\n",
            "id,label\n1,a\n",
            "<!DOCTYPE html><title>Rules for guests</title>",
            other_kind,
        ] {
            directory.write("output", contents);
            assert_contains(&directory.run_line(&line).expect_failure(), &["--force"]);
            assert_eq!(directory.read("output"), contents);
            directory
                .run_line(&format!("{line} --force"))
                .expect_success();
            assert_eq!(directory.read("output"), *same_kind);
        }
        for contents in ["", same_kind] {
            directory.write("output", contents);
            directory.run_line(&line).expect_success();
        }
    }
    let output = directory.run_line("learn kb.pl -o kb.pl --force");
    assert_contains(&output.expect_failure(), &["is an input"]);
}

#[test]
fn cancelled_run_without_a_rule_keeps_the_earlier_theory() {
    let directory = create_trained_directory();
    let expected = directory.read("theory");
    directory.write("endless.pl", ENDLESS_RULE);
    for method in ["foil", "boost"] {
        let line = format!("learn kb.pl endless.pl --method {method} --timeout 0.5 -o theory");
        let stderr = directory.run_line(&line).expect_failure();
        assert_contains(&stderr, &["the time limit was reached"]);
        assert_eq!(directory.read("theory"), expected);
    }
}

#[test]
fn truncated_theory_causes_a_warning() {
    let directory = create_trained_directory();
    assert_eq!(directory.run_line("predict theory kb.pl").stderr, "");
    let theory = directory.read("theory");
    directory.write("theory", &theory[..theory.rfind("% applies").unwrap()]);
    for line in [
        "predict theory kb.pl",
        "export theory --to json",
        "act theory",
    ] {
        assert_contains(&directory.run_line(line).stderr, &["theory is incomplete"]);
    }
}

#[cfg(unix)]
#[test]
fn next_write_removes_the_temporary_file_of_a_killed_write() {
    let directory = create_trained_directory();
    directory.run_shell("ulimit -c 0 -f 0; ilp learn kb.pl -o theory");
    assert_eq!(directory.count_entries(), 3);
    directory.run_line("learn kb.pl -o theory").expect_success();
    assert_eq!(directory.count_entries(), 2);
}

#[test]
fn agent_retries_a_failed_save() {
    let directory = TestDirectory::new();
    let output_directory = directory.get_path("policies");
    std::fs::create_dir(&output_directory).unwrap();
    let mut child = directory
        .build_command(ILP_BINARY, &["act", "--learn", "policies/bell"])
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut responses = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut send_line = |line: &str| {
        writeln!(stdin, "{line}").unwrap();
        let response = responses.next().unwrap().unwrap();
        assert!(!response.contains("error"), "{response}");
    };
    send_line(r#"{"admissible": ["ring bell"]}"#);
    std::fs::remove_dir(&output_directory).unwrap();
    send_line(r#"{"reward": 1, "done": true}"#);
    std::fs::create_dir(&output_directory).unwrap();
    send_line(r#"{"admissible": ["ring bell"]}"#);
    assert_contains(&directory.read("policies/bell"), &["ring("]);
    drop(stdin);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_contains(&String::from_utf8_lossy(&output.stderr), &["cannot write"]);
}

#[cfg(unix)]
#[test]
fn timeout_and_sigint_end_a_command_that_is_blocked_on_a_pipe() {
    let directory = create_trained_directory();
    directory.write("numbers.pl", "n(X) :- between(1, 100000, X).");
    directory.run_shell("mkfifo stalled").expect_success();
    for command in [
        "learn stalled",
        "predict stalled kb.pl",
        "learn kb.pl -o stalled",
        "query numbers.pl --goal 'n(X)' 1<> stalled",
    ] {
        let output = directory.run_shell(&format!("timeout 20 ilp {command} --timeout 0.2"));
        assert_contains(&output.expect_failure(), &["the time limit was reached"]);
    }
    let script = "timeout --preserve-status -k 20 -s INT 1 ilp learn stalled; exit $?";
    assert_eq!(directory.run_shell(script).exit_code, 130);
}

#[cfg(unix)]
#[test]
fn library_stops_reading_a_stalled_pipe_at_the_timeout() {
    let directory = TestDirectory::new();
    directory
        .run_shell("mkfifo a.pl b.csv c.jsonl")
        .expect_success();
    let settings = ilp::Settings {
        timeout: Some(0.1),
        ..ilp::Settings::default()
    };
    for name in ["a.pl", "b.csv", "c.jsonl"] {
        let result = ilp::input::read(
            &[directory.get_path(name)],
            &settings,
            &ilp::Watch::default(),
        );
        assert!(matches!(result, Err(ilp::Error::Cancelled(_))), "{name}");
    }
}

#[test]
fn targets_after_the_timeout_are_declared_and_not_searched() {
    let examples = (0..50).map(|index| format!("pos(t{index}(a)). neg(t{index}(b))."));
    let task = format!("{ENDLESS_RULE} p(a). {}", examples.format(" "));
    let output = TestDirectory::with_files(&[("kb.pl", &task)]).run_line("learn kb.pl --timeout 1");
    assert_eq!(
        output.stderr.matches("warning").count(),
        1,
        "{}",
        output.stderr
    );
    let theory = output.expect_success();
    assert_eq!(theory.matches(":- target(").count(), 50);
    assert_eq!(theory.matches("0 of 1 positive").count(), 50);
}

#[cfg(target_os = "linux")]
#[test]
fn runaway_program_is_an_error_under_a_memory_limit() {
    let wide_args = ["N"; 60].join(", ");
    let wide_program = format!("run :- between(1, inf, N), T = f({wide_args}), T == a.");
    let cases = [
        ("run :- up(0). up(N) :- M is N + 1, up(M).", "memory"),
        ("run :- between(1, inf, N), X is N + 0.5, X < 0.", "memory"),
        (
            "run :- between(1, inf, N), T = f(N, N, N), T == a.",
            "memory",
        ),
        (&wide_program, "memory"),
        (
            "run :- t(_). t(a). t([T, T, T]) :- t(T).",
            "longer than 10 MB",
        ),
    ];
    for (program, expected) in cases {
        let directory = TestDirectory::with_files(&[("kb.pl", program)]);
        let output =
            directory.run_shell("ulimit -c 0 -v 600000 -t 100; ilp query kb.pl --goal run");
        assert_contains(&output.expect_failure(), &[expected]);
    }
}

#[test]
fn theory_is_returned_without_metrics_after_the_grace_period() {
    let watch = ilp::Watch::default();
    watch.interrupt();
    std::thread::sleep(std::time::Duration::from_millis(2100));
    let result = ilp::learn(&parse_task(&read_kb("birds.pl")), &watch).unwrap();
    assert_contains(&result.to_string(), &["Stopped: interrupted", "no metrics"]);

    let mut result = learn_from_text(&read_kb("birds.pl"));
    result.evaluation = ilp::Evaluation::default();
    let reparsed: ilp::Theory = result.to_string().parse().unwrap();
    assert_eq!(format_clauses(&reparsed), format_clauses(&result.theory));
}
