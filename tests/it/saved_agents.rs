//! An agent's experience and policy across restarts.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use ilp::{Agent, Task, Theory, Watch};
use itertools::Itertools;
use serde_json::json;

use crate::support::*;

const STATE: &str =
    r#"{"facts": [["on", "stove"]], "admissible": ["touch stove", "eat soap", "wait"]}"#;

/// Runs `act --learn` for one episode of one step, and returns its action.
fn run_episode(directory: &TestDirectory, reward: i32) -> String {
    let stdin = format!("{STATE}\n{}\n", json!({"reward": reward, "done": true}));
    let output = directory.run_program(ILP_BINARY, &["act", "--learn", "policy"], &stdin);
    parse_json_lines(&output.expect_success())[0]["action"].to_string()
}

#[test]
fn exploration_continues_after_a_restart_and_after_a_partial_write() {
    let directory = TestDirectory::new();
    let mut actions = vec![run_episode(&directory, -1), run_episode(&directory, -1)];
    directory.write(
        "policy.experience",
        directory.read("policy.experience") + r#"{"episode":{"ter"#,
    );
    actions.push(run_episode(&directory, 1));
    assert!(actions.iter().all_unique(), "{actions:?}");
    let best = &directory.rank_actions(&["policy"], STATE.parse().unwrap())[0];
    assert_eq!(best["action"].to_string(), actions[2]);
}

#[test]
fn given_rules_and_comments_survive_and_learned_rules_are_replaced() {
    let directory = TestDirectory::with_files(&[(
        "policy",
        "% Pets first.\n0.9 :: feed(X) :- hungry(X). % Checked.\n",
    )]);
    run_episode(&directory, 1);
    directory.write(
        "policy",
        directory.read("policy") + "% Added later.\n0.8 :: rest :- tired.\nunused(a).\n",
    );
    run_episode(&directory, 2);
    run_episode(&directory, 9);
    let policy = directory.read("policy");
    assert_contains(
        &policy,
        &[
            "% Pets first.\n0.9 :: feed(X) :- hungry(X). % Checked.\n",
            "% Added later.\n0.8 :: rest :- tired.\nunused(a).\n",
            ":- target(rest/0).",
        ],
    );
    assert_eq!(policy.matches("::").count(), 3, "{policy}");
}

#[test]
fn corrupt_experience_is_an_error_and_is_kept() {
    let directory = TestDirectory::new();
    run_episode(&directory, 1);
    let corrupt = directory
        .read("policy.experience")
        .replace(r#""action":"#, r#""action":9"#);
    directory.write("policy.experience", &corrupt);
    assert_contains(
        &directory.run_line("act --learn policy").expect_failure(),
        &["policy.experience:2", "invalid"],
    );
    assert_eq!(directory.read("policy.experience"), corrupt);
}

#[cfg(unix)]
#[test]
fn interrupt_saves_the_open_episode() {
    let directory = TestDirectory::new();
    let mut command = directory.build_command(ILP_BINARY, &["act", "--learn", "policy"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    writeln!(
        stdin,
        "{}\n{}",
        json!({"admissible": ["ring bell"]}),
        json!({"reward": 1})
    )
    .unwrap();
    assert_eq!(
        BufReader::new(child.stdout.as_mut().unwrap())
            .lines()
            .take(2)
            .count(),
        2
    );
    directory.interrupt_process(&child);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_contains(&directory.read("policy"), &["ring("]);
    assert_contains(
        &directory.read("policy.experience"),
        &[r#""is_truncated":true"#],
    );
}

#[test]
fn loaded_agent_saves_the_same_text() {
    let watch = Watch::default();
    let mut agent = Agent::new(Theory::default(), Task::default(), &watch).unwrap();
    let facts = ["at('Öl 1', f(2.5, [a]))", "lit"].map(parse_term);
    for reward in [0.1, -3.0] {
        agent
            .act(&facts, &["go(north)", "wait"].map(parse_term))
            .unwrap();
        agent.reward(reward);
        agent.truncate_episode(Some(&facts)).unwrap();
    }
    agent.update_policy().unwrap();
    let loaded = Agent::load(&agent.save(), Task::default(), &watch).unwrap();
    assert_eq!(loaded.save(), agent.save());
    assert_eq!(loaded.policy(), agent.policy());
}
