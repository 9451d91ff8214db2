//! The theories learned from `kb/` against `tests/golden/`, and their determinism.

use ilp::{Model, Theory, Watch};
use itertools::Itertools;

use crate::learning::generate_trains;
use crate::support::*;

#[test]
fn each_knowledge_base_yields_its_golden_theory() {
    for path in list_knowledge_bases() {
        let output = TestDirectory::new().run_ilp(&["learn", path.to_str().unwrap()]);
        assert_eq!(output.stderr, "");
        assert_matches_golden(&output.expect_success(), path.file_name().unwrap());
    }
}

#[test]
fn each_table_method_yields_its_golden_theory_for_any_thread_count() {
    let shop = get_kb_path("shop");
    for (method, thread_count) in TABLE_METHODS.into_iter().cartesian_product(["1", "3"]) {
        let args = [
            "learn",
            &shop,
            "--target",
            "returned",
            "--method",
            method,
            "--threads",
            thread_count,
        ];
        let output = TestDirectory::new().run_ilp(&args);
        assert_eq!(output.stderr, "");
        assert_matches_golden(&output.expect_success(), format!("shop-{method}.pl"));
    }
}

fn shuffle_clauses(text: &str, seed: u64) -> String {
    let uncommented = text
        .lines()
        .map(|line| line.split('%').next().unwrap())
        .join(" ")
        + " ";
    let mut clauses = uncommented.split_inclusive(". ").collect_vec();
    fastrand::Rng::with_seed(seed).shuffle(&mut clauses);
    clauses.concat()
}

#[test]
fn output_is_independent_of_thread_count_and_clause_order() {
    let texts = list_knowledge_bases().into_iter().map(read_project_file);
    for text in texts.chain([generate_trains(150, 0.1, 3)]) {
        let directory = TestDirectory::with_files(&[("kb.pl", &text)]);
        let expected = directory.run_line("learn kb.pl").expect_success();
        for (seed, thread_count) in [(1, "1"), (2, "2"), (3, "5")] {
            directory.write("kb.pl", shuffle_clauses(&text, seed));
            let output = directory.run_ilp(&["learn", "kb.pl", "--threads", thread_count]);
            assert_eq!(output.expect_success(), expected);
        }
    }
}

#[test]
fn printed_theory_round_trips_and_reproduces_its_metrics() {
    for path in list_knowledge_bases() {
        let task = parse_task(&read_project_file(path));
        let result = ilp::learn(&task, &Watch::default()).unwrap();
        let parsed: Theory = result.to_string().parse().unwrap();
        assert_eq!(parsed, result.theory);
        let model = Model::new(parsed, &task, &Watch::default()).unwrap();
        let evaluation = model.evaluate(&task.examples).unwrap();
        assert_eq!(
            evaluation.total().true_positives,
            result.evaluation.total().true_positives
        );
        assert_eq!(evaluation.misclassified, []);
    }
}

#[test]
fn readme_excerpt_matches_the_learned_policy() {
    let readme = read_project_file("README.md");
    let excerpt = readme
        .split("```prolog\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let theory = TestDirectory::new()
        .run_ilp(&["learn", &get_kb_path("policy.pl")])
        .expect_success();
    assert_contains(&theory, &excerpt.lines().collect_vec());
}
