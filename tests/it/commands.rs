//! The commands on Prolog input: their output, exit codes and cancellation.

use std::sync::atomic::{AtomicUsize, Ordering};

use ilp::{StopReason, Watch};
use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::learning::generate_trains;
use crate::support::*;

const EMPTY_THEORY: &str = ":- theory(1).\n% 0 literals in 0 clauses.\n";

/// Creates `theory`, learned from `kb/birds.pl`, and the test set `new.pl`.
fn create_birds_directory() -> TestDirectory {
    let directory = TestDirectory::with_files(&[(
        "new.pl",
        "bird(a). bird(b). bird('C, c'). penguin(b). carries(z, z). has_engine(z).
        pos(flies(a)). pos(flies(b)). neg(flies('C, c')). neg(flies(d)). neg(flies(e)).",
    )]);
    directory
        .run_ilp(&["learn", &get_kb_path("birds.pl"), "-o", "theory"])
        .expect_success();
    directory
}

#[test]
fn predict_prints_each_example_in_input_order() {
    let rule = "\"flies(X) :- bird(X), not ab1(X).\"";
    let expected = format!(
        "key,prediction,confidence,rule\nflies(a),true,1,{rule}\nflies(b),false,0,\n\
        \"flies('C, c')\",true,1,{rule}\nflies(d),false,0,\nflies(e),false,0,\n"
    );
    assert_eq!(
        create_birds_directory()
            .run_line("predict theory new.pl")
            .expect_success(),
        expected
    );
}

#[test]
fn no_predicted_cell_starts_like_a_spreadsheet_formula() {
    let directory =
        TestDirectory::with_files(&[("theory", "-(X) :- p(X)."), ("kb.pl", "p(a). pos(-(a)).")]);
    assert_contains(
        &directory.run_line("predict theory kb.pl").expect_success(),
        &["(-(a)),true,1,(-(X) :- p(X).)"],
    );
}

#[test]
fn eval_reports_every_metric_and_the_coverage_of_each_rule() {
    let directory = create_birds_directory();
    let metrics = directory.run_line("eval theory new.pl --json").parse_json();
    assert_eq!(metrics["accuracy"], 0.6);
    assert_eq!(metrics["precision"], 0.5);
    assert_eq!(metrics["recall"], 0.5);
    assert_eq!(
        metrics["confusion"],
        json!({"true_positives": 1, "false_positives": 1, "true_negatives": 2, "false_negatives": 1})
    );
    assert_eq!(metrics["balanced_accuracy"], (0.5 + 2.0 / 3.0) / 2.0);
    assert_eq!(metrics["rules"][0]["negatives"], 1);
    assert_eq!(metrics["rules"][1]["positives"], 1);
    assert_eq!(metrics["rules"][2]["positives"], 0);
    assert_contains(
        &directory.run_line("eval theory new.pl").expect_success(),
        &["balanced accuracy  0.583"],
    );
}

#[test]
fn explain_prints_the_proof_or_the_failing_literal() {
    let directory = create_birds_directory();
    for (atom, expected) in [
        (
            "flies(rocket1)",
            &[
                "is true",
                "bird(rocket1)  [fact]",
                "fails on not ab2(rocket1), because",
                "has_engine(jetpack1)  [fact]",
            ][..],
        ),
        (
            "flies(pingu)",
            &[
                "is false",
                "fails on not ab1(pingu)",
                "succeeds on carries(pingu, sledge1)",
                "fails on has_engine(sledge1)",
            ],
        ),
        ("flies(rex)", &["fails on bird(rex)"]),
    ] {
        let output = directory.run_ilp(&[
            "explain",
            "theory",
            &get_kb_path("birds.pl"),
            "--example",
            atom,
        ]);
        assert_contains(&output.expect_success(), expected);
    }
}

#[test]
fn proof_over_cyclic_facts_is_acyclic() {
    let directory = TestDirectory::with_files(&[
        (
            "theory",
            "path(X, Y) :- edge(X, Z), path(Z, Y). path(X, Y) :- edge(X, Y).",
        ),
        ("kb.pl", "edge(a, b). edge(b, a). edge(b, c). edge(c, d)."),
    ]);
    let proof = directory
        .run_ilp(&["explain", "theory", "kb.pl", "--example", "path(a, d)"])
        .expect_success();
    let goals = proof
        .lines()
        .skip(2)
        .map(|line| line.trim().split("  [").next().unwrap())
        .collect_vec();
    assert_eq!(
        goals,
        [
            "path(a, d)",
            "edge(a, b)",
            "path(b, d)",
            "edge(b, c)",
            "path(c, d)",
            "edge(c, d)"
        ]
    );
}

fn run_cross_validation(task_text: &str, seed: u64) -> Json {
    TestDirectory::with_files(&[("kb.pl", task_text)])
        .run_line(&format!("cv kb.pl --folds 4 --json --seed {seed}"))
        .parse_json()
}

#[test]
fn cross_validation_is_stratified_seeded_and_hides_held_out_labels() {
    let metrics = run_cross_validation(&generate_trains(120, 0.0, 1), 0);
    assert_eq!(metrics["accuracy"], 1.0);
    assert_eq!(metrics["examples"], 120);
    let folds = metrics["folds"].as_array().unwrap();
    let positive_counts = folds
        .iter()
        .map(|fold| fold["confusion"]["true_positives"].as_u64().unwrap())
        .collect_vec();
    for count in &positive_counts {
        assert!(
            count.abs_diff(positive_counts[0]) <= 1,
            "{positive_counts:?}"
        );
    }

    let noisy_task = generate_trains(80, 0.2, 1);
    let metrics = run_cross_validation(&noisy_task, 1);
    assert_eq!(run_cross_validation(&noisy_task, 1), metrics);
    assert_ne!(run_cross_validation(&noisy_task, 2), metrics);

    let metrics = run_cross_validation(&generate_trains(80, 0.5, 1), 0);
    assert!(metrics["balanced_accuracy"].as_f64().unwrap() < 0.6);
}

#[test]
fn act_ranks_every_action_and_scopes_facts_to_their_line() {
    let directory = TestDirectory::with_files(&[
        (
            "theory",
            "0.9 :: put(X, Y) :- held(X), fits(X, Y). 0.4 :: take(X) :- not held(X).",
        ),
        ("kb.pl", "fits(hat, 'peg in hall')."),
    ]);
    let admissible = json!([
        "look",
        "take the hat",
        ["put", "hat", "sofa"],
        "put hat on peg in hall",
        ["wait", 3]
    ]);
    let holding_state = json!({"facts": [["held", "hat"]], "admissible": admissible});
    let empty_state = json!({"facts": [], "admissible": admissible});
    let stdin = format!("{holding_state}\nnonsense\n\n{empty_state}\n");
    let output = directory.run_program(ILP_BINARY, &["act", "theory", "kb.pl"], &stdin);
    let responses = parse_json_lines(&output.stdout);
    assert_eq!(responses.len(), 3);
    assert_eq!(output.exit_code, 1);

    let ranking = responses[0]["ranking"].as_array().unwrap();
    assert_eq!(
        Json::from_iter(ranking.iter().map(|entry| entry["action"].clone())),
        json!([
            "put hat on peg in hall",
            "look",
            "take the hat",
            ["put", "hat", "sofa"],
            ["wait", 3]
        ])
    );
    assert_eq!(ranking[0]["confidence"], 0.9);
    assert_contains(responses[1]["error"].as_str().unwrap(), &["line 2"]);
    assert_eq!(responses[2]["ranking"][0]["action"], "take the hat");
}

#[test]
fn text_action_may_contain_uppercase_numbers_and_a_final_period() {
    let directory = TestDirectory::with_files(&[("theory", "move(N, X) :- N > 2, free(X).")]);
    let state =
        json!({"facts": [["free", "top shelf"]], "admissible": ["Move 3 To the top shelf."]});
    assert_eq!(
        directory.rank_actions(&["theory"], state)[0]["basis"],
        "rule"
    );
}

#[test]
fn input_facts_of_the_target_predicate_do_not_affect_predictions() {
    let output = TestDirectory::with_files(&[
        ("theory", "t(X) :- p(X)."),
        ("kb.pl", "p(a). t(b). pos(t(b))."),
    ])
    .run_line("predict theory kb.pl");
    assert_contains(&output.stderr, &["the theory defines t/1"]);
    assert_contains(&output.expect_success(), &["t(b),false"]);
}

#[test]
fn output_file_is_replaced_atomically_and_must_not_be_an_input() {
    let directory = TestDirectory::with_files(&[
        ("kb.pl", ":- [facts]. pos(t(a)). neg(t(b))."),
        ("facts.pl", "p(a)."),
        ("broken.pl", "p("),
        ("theory", EMPTY_THEORY),
    ]);
    directory
        .run_line("learn broken.pl -o theory")
        .expect_failure();
    for input in ["kb.pl", "./facts.pl"] {
        assert_contains(
            &directory
                .run_ilp(&["learn", "kb.pl", "-o", input])
                .expect_failure(),
            &["is an input"],
        );
    }
    assert_contains(
        &directory
            .run_line("learn kb.pl -o absent/theory")
            .expect_failure(),
        &["cannot write"],
    );
    assert_eq!(directory.read("theory"), EMPTY_THEORY);
    assert_eq!(directory.read("facts.pl"), "p(a).");
    assert_eq!(
        directory.run_line("learn kb.pl -o theory").expect_success(),
        ""
    );
    assert_eq!(
        directory.read("theory"),
        directory.run_line("learn kb.pl").expect_success()
    );
    assert_eq!(directory.count_entries(), 4);
}

#[test]
fn usage_errors_exit_with_2_and_input_errors_with_1() {
    let directory =
        TestDirectory::with_files(&[("facts.pl", "p(a)."), ("future", ":- theory(99).")]);
    for command in [
        "learn",
        "learn facts.pl --beam 0",
        "learn facts.pl --timeout nan",
        "lern",
    ] {
        assert_eq!(directory.run_line(command).exit_code, 2, "{command}");
    }
    for (command, expected) in [
        ("learn absent.pl", &["cannot read absent.pl"][..]),
        ("learn facts.pl", &["no examples", "pos("]),
        ("learn facts.pl --target q/1", &["did you mean `p/1`?"]),
        ("export future --to json", &["format 99", "upgrade"]),
    ] {
        assert_contains(&directory.run_line(command).expect_failure(), expected);
    }
}

#[test]
fn interrupt_returns_the_best_theory_so_far() {
    let task = parse_task(&generate_trains(200, 0.1, 1));
    let watch = Watch::default();
    let callback_watch = watch.clone();
    let started_rule_count = AtomicUsize::new(0);
    watch.set_progress_callback(move |_| {
        if started_rule_count.fetch_add(1, Ordering::Relaxed) == 1 {
            callback_watch.interrupt();
        }
    });
    let result = ilp::learn(&task, &watch).unwrap();
    assert_eq!(result.stop, Some(StopReason::Interrupt));
    assert!(result.evaluation.total().accuracy() > Some(0.75));
    assert_contains(&result.to_string(), &["Stopped: interrupted"]);
}

/// Evaluating `slow/1` takes hours, so only cancellation ends a command on this task.
const SLOW_TASK: &str =
    "slow(X) :- between(1, 999999999999, X), X < 0. p(a). pos(t(a)). neg(t(b)). :- nonsense.";

#[test]
fn on_timeout_learn_prints_a_theory_and_query_fails() {
    let directory = TestDirectory::with_files(&[("kb.pl", SLOW_TASK)]);
    assert_contains(
        &directory
            .run_line("learn kb.pl --timeout 0.2")
            .expect_success(),
        &[":- target(t/1).", "the time limit was reached"],
    );
    assert_contains(
        &directory
            .run_line("query kb.pl --goal slow(X) --timeout 0.2")
            .expect_failure(),
        &["the time limit was reached"],
    );
}

#[cfg(unix)]
#[test]
fn on_sigint_learn_prints_a_theory_and_exits_with_130() {
    use std::io::Read;
    let directory = TestDirectory::with_files(&[("kb.pl", SLOW_TASK)]);
    let mut child = directory
        .build_command(ILP_BINARY, &["learn", "kb.pl"])
        .spawn()
        .unwrap();
    // The warning about the unknown directive is printed after the input has been read.
    child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    directory.interrupt_process(&child);
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert_contains(
        &String::from_utf8_lossy(&output.stdout),
        &["Stopped: interrupted"],
    );
}

/// If the answer tables were discarded between calls, both commands would far exceed `--timeout`.
#[test]
fn long_recursion_is_tabled_across_examples_in_any_order() {
    let mut lines = (0..150_000)
        .map(|node| format!("next({node}, {}). pos(reach({node})).\n", node + 1))
        .collect_vec();
    fastrand::Rng::with_seed(1).shuffle(&mut lines);
    let directory = TestDirectory::with_files(&[
        (
            "theory",
            "reach(X) :- goal(X). reach(X) :- next(X, Y), reach(Y).",
        ),
        ("kb.pl", &(lines.concat() + "goal(150000).")),
    ]);
    let predictions = directory
        .run_line("predict theory kb.pl --timeout 300")
        .expect_success();
    assert_eq!(predictions.matches(",true,").count(), 150_000);
    let explanation =
        directory.run_line("explain theory kb.pl --example reach(120000) --timeout 300");
    assert_contains(&explanation.expect_success(), &["is true"]);
}
