//! Policies learned from traces and by an agent online.

use ilp::{Agent, Task, Term, Theory, Watch};
use serde_json::{Value as Json, json};

use crate::support::*;

const RING_BELL_STATE: &str = r#"{"admissible": ["ring bell"]}"#;

/// `text` separates its terms with semicolons.
fn parse_terms(text: &str) -> Vec<Term> {
    text.split_terminator(';').map(parse_term).collect()
}

fn format_json_lines(values: impl IntoIterator<Item = Json>) -> String {
    values
        .into_iter()
        .map(|value| format!("{value}\n"))
        .collect()
}

fn create_agent(policy: Theory, background: Task) -> Agent {
    Agent::new(policy, background, &Watch::default()).unwrap()
}

/// Returns the index in `actions` of the top-ranked action.
fn choose_action(agent: &mut Agent, facts: &str, actions: &str) -> usize {
    agent
        .act(&parse_terms(facts), &parse_terms(actions))
        .unwrap()[0]
        .action_index
}

#[test]
fn steps_yield_rules_over_object_names_and_state_facts() {
    let directory = TestDirectory::new();
    let theory = directory
        .run_ilp(&["learn", &get_kb_path("games/chores.pl")])
        .expect_success();
    assert_matches_golden(&theory, "chores.pl");
    directory.write("theory", theory);
    for (fridge_state, expected) in [
        ("open", "insert mango into fridge"),
        ("closed", "open fridge"),
    ] {
        let state = json!({
            "facts": [["holding", "mango"], [fridge_state, "fridge"], ["open", "toolbox"]],
            "admissible": ["insert mango into toolbox", "insert mango into fridge", "open fridge"],
        });
        assert_eq!(
            directory.rank_actions(&["theory"], state)[0]["action"],
            expected
        );
    }
}

#[test]
fn credit_propagates_backward_but_not_to_repeated_actions_or_errors() {
    let objects = [
        "book",
        "cup",
        "jar of honey",
        "vase",
        "doll",
        "clock",
        "lamp",
        "map",
    ];
    let mut trace = Vec::new();
    for (episode, object) in objects.into_iter().enumerate() {
        for (fact, action, reward) in [
            (json!(["on", object, "floor"]), "wait".to_string(), 0),
            (json!(["on", object, "floor"]), format!("take {object}"), 0),
            (
                json!(["held", object]),
                format!("hide {object} under bed"),
                0,
            ),
            (json!(["on", object, "bed"]), format!("take {object}"), 0),
            (json!(["held", object]), format!("put {object} on shelf"), 1),
            (json!(["on", object, "shelf"]), format!("take {object}"), 0),
            (json!(["held", object]), format!("put {object} on shelf"), 0),
        ] {
            trace.push(
                json!({"episode": episode, "facts": [fact], "action": action, "reward": reward}),
            );
        }
    }
    let directory = TestDirectory::with_files(&[("trace.jsonl", &format_json_lines(trace))]);
    let theory = directory.run_line("learn trace.jsonl").expect_success();
    assert_contains(
        &theory,
        &[
            "take(X) :- not on(X, shelf).",
            "put/2: ",
            "covering 8 of 8 positives and 0 of 0 negatives",
            "and 0 of 8 negatives",
        ],
    );
    assert!(
        !theory.contains("hide") && !theory.contains("wait"),
        "{theory}"
    );
    directory.write("theory", theory);
    let metrics = directory
        .run_line("eval theory trace.jsonl --json")
        .parse_json();
    assert_eq!(metrics["accuracy"], 1.0);
}

#[test]
fn invalid_trace_is_rejected_with_its_line_number() {
    let directory = TestDirectory::with_files(&[
        (
            "a.jsonl",
            "\u{feff}{\"action\": \"go\", \"reward\": 1}\r\n\r\n{\"action\": \"go\"}\r\n",
        ),
        ("b.jsonl", "{\"action\": \"go\", \"reward\": 0}"),
    ]);
    assert_contains(
        &directory.run_line("learn a.jsonl").expect_failure(),
        &["a.jsonl:3", "`reward`"],
    );
    assert_contains(
        &directory.run_line("learn b.jsonl").expect_failure(),
        &["no step has a reward"],
    );
}

/// Runs an episode that ends when `object` is put in `container`, one of three. Returns the step count.
fn run_storage_episode(agent: &mut Agent, object: &str, container: &str) -> usize {
    let containers = ["bin", "fridge", "toolbox"];
    let actions = containers.map(|name| Term::call("put", [Term::atom(object), Term::atom(name)]));
    for step_count in 1..=containers.len() {
        let action_index = agent.act(&[], &actions).unwrap()[0].action_index;
        let is_correct = containers[action_index] == container;
        agent.reward(f64::from(is_correct));
        if is_correct {
            agent.end_episode().unwrap();
            return step_count;
        }
    }
    panic!("the agent repeated an unrewarded action for `{object}`");
}

#[test]
fn agent_generalizes_and_learns_an_exception_from_a_false_positive() {
    let mut agent = create_agent(Theory::default(), Task::default());
    for (fruit, tool) in [
        ("apple", "hammer"),
        ("pear", "wrench"),
        ("banana", "chisel"),
        ("peach", "pliers"),
    ] {
        run_storage_episode(&mut agent, fruit, "fridge");
        run_storage_episode(&mut agent, tool, "toolbox");
    }
    assert_eq!(run_storage_episode(&mut agent, "mango", "fridge"), 1);
    assert_eq!(run_storage_episode(&mut agent, "screwdriver", "toolbox"), 1);
    assert!(run_storage_episode(&mut agent, "rotten apple", "bin") > 1);
    let step_count = run_storage_episode(&mut agent, "rotten apple", "bin");
    assert_eq!(step_count, 1, "{}", agent.policy());
    assert_contains(&agent.policy().to_string(), &["not ab1(X)"]);

    let mut frozen_agent = create_agent(agent.policy().clone(), Task::default());
    frozen_agent.is_learning = false;
    run_storage_episode(&mut frozen_agent, "apple", "bin");
    assert_eq!(frozen_agent.policy(), agent.policy());
}

#[test]
fn advice_and_avoid_rules_can_read_the_history() {
    let background =
        "advice(go(Back), 0.5) :- at(me, Here), led(go(Exit), at(me, _), at(me, Here)), opposite(Exit, Back).
        opposite(east, west). avoid(sing) :- not rewarded(go(_)).";
    let mut agent = create_agent(Theory::default(), parse_task(background));
    assert_eq!(
        choose_action(&mut agent, "at(me, hall)", "sing;go(east)"),
        1
    );
    let actions = "go(north);go(south);go(west);dig;sing";
    assert_eq!(choose_action(&mut agent, "at(me, shed)", actions), 2);
}

#[test]
fn fact_and_action_with_the_same_predicate_are_distinct() {
    let policy = ":- target(open/1).\n0.5 :: open(_).".parse().unwrap();
    let background = parse_task("advice(enter(X), 0.9) :- open(X), admissible(enter(X)).");
    let mut agent = create_agent(policy, background);
    let actions = "enter(door);open(door)";
    assert_eq!(choose_action(&mut agent, "closed(door)", actions), 1);
    assert_eq!(choose_action(&mut agent, "open(door)", actions), 0);
}

#[test]
fn act_saves_learned_rules_and_keeps_the_initial_rules() {
    let directory = TestDirectory::with_files(&[("theory", "0.9 :: feed(X) :- hungry(X).\n")]);
    let stdin = format_json_lines([
        json!({"admissible": ["ring bell"], "reward": 0}),
        json!("nonsense"),
        json!({"reward": 1, "done": true}),
        json!({"admissible": ["wait", "ring bell", "sit"]}),
    ]);
    for theory in ["theory", "new"] {
        let output = directory.run_program(ILP_BINARY, &["act", theory, "--learn"], &stdin);
        let responses = parse_json_lines(&output.stdout);
        assert_eq!(output.exit_code, 1, "{}", output.stderr);
        assert_eq!(responses.len(), 4, "{}", output.stderr);
        assert!(responses[1]["error"].is_string(), "{}", responses[1]);
        assert_eq!(responses[3]["action"], "ring bell");
        assert_eq!(responses[3]["ranking"][0]["basis"], "rule");
        assert_contains(&directory.read(theory), &["ring("]);
    }
    assert_contains(&directory.read("theory"), &["0.9 :: feed(X) :- hungry(X)."]);
}

/// Runs five episodes of one step, and counts those in which the agent chooses the rewarded action.
fn count_rewarded_episodes(agent: &mut Agent) -> usize {
    let mut rewarded_count = 0;
    for (object, correct_index) in [
        ("apple", 0),
        ("pear", 0),
        ("banana", 0),
        ("hammer", 1),
        ("wrench", 1),
    ] {
        let actions = format!("insert({object}, fridge);put({object}, shelf)");
        let is_correct = choose_action(agent, "", &actions) == correct_index;
        agent.reward(f64::from(is_correct));
        agent.end_episode().unwrap();
        rewarded_count += usize::from(is_correct);
    }
    rewarded_count
}

#[test]
fn few_objects_are_learned_by_name_once_each_action_was_tried() {
    let mut agent = create_agent(Theory::default(), Task::default());
    for _ in 0..8 {
        count_rewarded_episodes(&mut agent);
    }
    agent.update_policy().unwrap();
    agent.is_learning = false;
    assert_eq!(count_rewarded_episodes(&mut agent), 5, "{}", agent.policy());
}

#[test]
fn failed_attempt_gets_no_credit_and_only_a_parsable_policy_is_saved() {
    let steps = "step(insert(hammer, fridge), 0, [closed(fridge)]). step(insert(pear, fridge), 1, [open(fridge)]).";
    assert_eq!(
        learn_from_text(steps).evaluation.total().positive_count(),
        1
    );
    let directory = TestDirectory::with_files(&[("steps.pl", steps)]);
    let stdin = format_json_lines([
        json!({"admissible": [["not", "x"]]}),
        json!({"admissible": ["sing"], "reward": 1}),
        json!({"reward": 1}),
    ]);
    for _ in 0..2 {
        directory
            .run_program(ILP_BINARY, &["act", "policy", "--learn"], &stdin)
            .expect_success();
    }
    assert_contains(&directory.read("policy"), &["sing"]);
    assert_contains(
        &directory.run_line("act steps.pl --learn").expect_failure(),
        &["will not be rewritten"],
    );
}

#[test]
fn external_edits_of_the_policy_file_are_preserved() {
    let background = "% notes\nbroken(a).\nfixable(X) :- broken(X).\n";
    let policy = "% notes\n0.9 :: feed(X) :- hungry(X).\n";
    let directory = TestDirectory::with_files(&[("background", background), ("policy", policy)]);
    let stdin = format!("{RING_BELL_STATE}\n{}\n", json!({"reward": 1}));
    let output = directory.run_program(ILP_BINARY, &["act", "--learn", "background"], &stdin);
    assert_contains(&output.expect_failure(), &["will not be rewritten"]);
    let output = directory.run_program(ILP_BINARY, &["act", "--learn", "policy"], &stdin);
    assert_contains(&output.stderr, &["policy.1"]);
    assert_eq!(directory.read("background"), background);
    assert_eq!(directory.read("policy.1"), policy);

    // The concurrent write waits for the first response, which `act` prints after reading the file.
    directory.run_shell(&format!(
        "mkfifo responses
        (echo '{RING_BELL_STATE}'; head -1 responses >/dev/null; echo other > new; echo '{{\"reward\": 1}}') |
            ilp act --learn new > responses"
    ));
    assert_eq!(directory.read("new.1"), "other\n");
    assert_contains(&directory.read("new"), &["ring("]);
}

#[test]
fn rewards_of_one_action_are_summed_and_a_reward_without_an_action_is_reported() {
    let directory = TestDirectory::new();
    let zero_reward = json!({"reward": 0});
    let final_reward = json!({"reward": 1, "done": true});
    let stdin = format!("{RING_BELL_STATE}\n{zero_reward}\n{final_reward}\n{final_reward}\n");
    let output = directory.run_program(ILP_BINARY, &["act", "--learn", "policy"], &stdin);
    assert_eq!(
        output.stderr.matches("this reward is discarded").count(),
        1,
        "{}",
        output.stderr
    );
    assert_contains(&directory.read("policy"), &["ring("]);
}

#[test]
fn explain_and_eval_read_a_trace_with_actions_in_any_syntax() {
    let trace = format_json_lines([
        json!({"facts": [["broken", "a"]], "action": "repair(a)", "reward": 1}),
        json!({"facts": [["broken", "7"]], "action": "repair 7", "reward": 1}),
        json!({"action": "stop a", "reward": 1}),
    ]);
    let directory = TestDirectory::with_files(&[
        ("theory", "0.9 :: repair(X) :- broken(X)."),
        ("t.jsonl", &trace),
    ]);
    let output = directory.run_line("eval theory t.jsonl --json");
    assert_contains(&output.stderr, &["`stop/1` is not a target of the theory"]);
    assert_eq!(output.parse_json()["confusion"]["true_positives"], 2);
    assert_contains(
        &directory
            .run_line("explain theory t.jsonl --example repair(a)")
            .expect_success(),
        &["is true", "broken(a)  [fact]"],
    );
}

#[test]
fn exception_name_does_not_collide_with_a_background_predicate() {
    let rewarded = ["apple", "pear", "plum", "peach", "mango", "cherry"];
    let unrewarded = ["rotten apple", "hammer", "sock"];
    let steps = rewarded.iter().chain(&unrewarded).map(|object| {
        let reward = u8::from(rewarded.contains(object));
        json!({"action": ["store", object, "fridge"], "reward": reward, "done": true})
    });
    let directory =
        TestDirectory::with_files(&[("t.jsonl", &format_json_lines(steps)), ("kb.pl", "ab1(x).")]);
    let rules = directory
        .run_line("learn t.jsonl kb.pl")
        .parse_rules()
        .concat();
    assert!(
        rules.contains("not ab2(") && !rules.contains("ab1("),
        "{rules}"
    );
}
