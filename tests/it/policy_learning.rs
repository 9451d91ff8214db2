//! Policies from returns and demonstrations, in small environments whose best policy is known.

use fastrand::Rng;
use ilp::{Agent, Task, Term, Theory, Watch};
use itertools::Itertools;
use serde_json::json;

use crate::support::*;

fn create_agent(policy: Theory) -> Agent {
    Agent::new(policy, Task::default(), &Watch::default()).unwrap()
}

/// A frozen agent with the text of the final policy of `agent`.
fn freeze_agent(agent: &mut Agent) -> Agent {
    agent.update_policy().unwrap();
    let mut player = create_agent(agent.policy().to_string().parse().unwrap());
    player.is_learning = false;
    player
}

/// Returns the index of the selected action.
fn choose_action(
    agent: &mut Agent,
    facts: &[impl AsRef<str>],
    actions: &[impl AsRef<str>],
) -> usize {
    let facts = facts
        .iter()
        .map(|text| parse_term(text.as_ref()))
        .collect_vec();
    let actions = actions
        .iter()
        .map(|text| parse_term(text.as_ref()))
        .collect_vec();
    agent.act(&facts, &actions).unwrap()[0].action_index
}

#[test]
fn frozen_agent_repeats_the_action_of_a_rule() {
    let mut agent = create_agent("0.4 :: push(door). 0.3 :: leave.".parse().unwrap());
    agent.is_learning = false;
    for _ in 0..5 {
        assert_eq!(
            choose_action(&mut agent, &["stuck(door)"], &["leave", "push(door)"]),
            1
        );
        agent.reward(-1.0);
    }
}

#[test]
fn expected_returns_decide_between_a_fixed_and_a_random_reward() {
    let mut rng = Rng::with_seed(1);
    let mut agent = create_agent(Theory::default());
    for episode in 0..600 {
        let (fact, probability) = [("calm", 0.9), ("stormy", 0.1)][episode % 2];
        if choose_action(&mut agent, &[fact], &["stay", "sail"]) == 0 {
            agent.reward(4.0);
        } else {
            choose_action(&mut agent, &[fact, "at_sea"], &["fish"]);
            agent.reward(10.0 * f64::from(rng.f64() < probability));
        }
        agent.end_episode().unwrap();
    }
    let mut player = freeze_agent(&mut agent);
    let choices =
        ["calm", "stormy"].map(|fact| choose_action(&mut player, &[fact], &["stay", "sail"]));
    assert_eq!(choices, [1, 0], "{}", agent.policy());
}

/// Walks on a ring of rooms to a random exit, at a cost of 1 for each step. Returns the excess steps.
fn walk_ring(agent: &mut Agent, room_count: usize, rng: &mut Rng) -> usize {
    let first_name = rng.usize(..1_000_000);
    let get_name = |room: usize| format!("room{}", first_name + room % room_count);
    let exit = rng.usize(1..room_count);
    let mut facts = vec![format!("exit({})", get_name(exit))];
    for room in 0..room_count {
        facts.push(format!("door({}, {})", get_name(room), get_name(room + 1)));
        facts.push(format!("door({}, {})", get_name(room + 1), get_name(room)));
    }
    let mut room = 0;
    for step_count in 1..=100 {
        let neighbours = [
            (room + 1) % room_count,
            (room + room_count - 1) % room_count,
        ];
        let state = [&facts[..], &[format!("in({})", get_name(room))]].concat();
        room = neighbours[choose_action(
            agent,
            &state,
            &neighbours.map(|next| format!("go({})", get_name(next))),
        )];
        agent.reward(-1.0);
        if room == exit {
            agent.end_episode().unwrap();
            return step_count - exit.min(room_count - exit);
        }
    }
    agent.truncate_episode(None).unwrap();
    100
}

#[test]
fn shortest_paths_transfer_from_small_graphs_that_never_repeat_a_name() {
    let mut rng = Rng::with_seed(2);
    let mut agent = create_agent(Theory::default());
    for episode in 0..60 {
        walk_ring(&mut agent, 5 + episode % 6, &mut rng);
    }
    let mut player = freeze_agent(&mut agent);
    let excess_count: usize = (0..5).map(|_| walk_ring(&mut player, 150, &mut rng)).sum();
    assert_eq!(excess_count, 0, "{}", agent.policy());
    assert_contains(
        &agent.policy().to_string(),
        &["steps_to_exit(X, 0) :- exit(X)."],
    );
}

/// A sign at the start tells which turn pays two steps later. Returns whether the agent took it.
fn run_t_maze(agent: &mut Agent, turn_index: usize) -> bool {
    choose_action(
        agent,
        &[["sign(left)", "sign(right)"][turn_index]],
        &["forward"],
    );
    choose_action(agent, &["corridor"], &["forward"]);
    let is_correct =
        choose_action(agent, &["junction"], &["turn(left)", "turn(right)"]) == turn_index;
    agent.reward(f64::from(is_correct));
    agent.end_episode().unwrap();
    is_correct
}

#[test]
fn history_is_part_of_a_partly_observed_state() {
    let mut rng = Rng::with_seed(3);
    let mut agent = create_agent(Theory::default());
    for _ in 0..60 {
        run_t_maze(&mut agent, rng.usize(..2));
    }
    let mut player = freeze_agent(&mut agent);
    assert!(
        (0..10).all(|episode| run_t_maze(&mut player, episode % 2)),
        "{}",
        agent.policy()
    );
    assert_contains(&agent.policy().to_string(), &["turn(X) :- saw(sign(X))."]);
}

#[test]
fn a_few_wrong_rewards_leave_the_rule_intact() {
    let mut rng = Rng::with_seed(4);
    let steps = (0..1500).map(|step| {
        let [parcels, depots] = ["parcel", "depot"].map(|kind| [0, 1, 2].map(|index| format!("{kind}{step}_{index}")));
        let (held, chosen) = (rng.usize(..3), rng.usize(..3));
        let mut facts = vec![json!(["holding", parcels[held]])];
        facts.extend((0..3).map(|index| json!(["address", parcels[index], depots[index]])));
        let reward = u8::from((held == chosen) != (rng.f64() < 0.05));
        format!("{}\n", json!({"facts": facts, "action": ["drive", depots[chosen]], "reward": reward, "done": true}))
    });
    let directory = TestDirectory::with_files(&[("trace.jsonl", &steps.collect::<String>())]);
    let rules = directory.run_line("learn trace.jsonl").parse_rules();
    assert_eq!(rules.len(), 1, "{rules:?}");
    assert_contains(&rules[0], &["drive(X) :- address(Y, X), holding(Y)."]);
}

#[test]
fn a_truncated_episode_is_not_a_way_to_avoid_step_costs() {
    let format_step = |position: u8, action: &str, ending: &str| {
        let admissible = r#""admissible": ["wait", "walk"]"#;
        format!(
            "{{\"facts\": [[\"at\", {position}]], {admissible}, \"action\": \"{action}\", \"reward\": -1{ending}}}\n"
        )
    };
    let trace = [
        format_step(0, "wait", ""),
        format_step(0, "walk", ""),
        format_step(1, "wait", ""),
        format_step(1, "walk", r#", "terminated": true"#),
        format_step(0, "wait", r#", "truncated": true"#).repeat(20),
    ];
    let directory = TestDirectory::with_files(&[("trace.jsonl", &trace.concat())]);
    assert_eq!(
        directory.run_line("learn trace.jsonl").parse_rules(),
        ["0.99 :: walk."]
    );
}

#[test]
fn a_trace_without_rewards_is_imitated_and_explained() {
    let directory = TestDirectory::new();
    let trace = get_kb_path("games/deliveries.jsonl");
    let theory = directory.run_ilp(&["learn", &trace]).expect_success();
    assert_matches_golden(&theory, "deliveries.pl");
    directory.write("theory", theory);
    let state = json!({
        "facts": [["truck", "a"], ["loaded", "box"], ["address", "box", "c"], ["at", "bag", "b"], ["address", "bag", "a"]],
        "admissible": ["unload box", "drive b", "drive c"],
    });
    assert_eq!(
        directory.rank_actions(&["theory"], state.clone())[0]["action"],
        "drive c"
    );

    let mut step = state;
    step["action"] = json!("drive c");
    directory.write("step.jsonl", step.to_string());
    let explain_action = |action| {
        directory
            .run_ilp(&["explain", "theory", "step.jsonl", "--example", action])
            .expect_success()
    };
    assert_contains(
        &explain_action("drive(c)"),
        &["drive(c) is preferred among 3", "loaded(box)  [fact]"],
    );
    assert_contains(&explain_action("drive(b)"), &["drive(b) ranks below"]);
}

#[test]
fn demonstrations_and_rewards_each_teach_their_own_states() {
    let mut agent = create_agent(Theory::default());
    let actions = ["brake", "accelerate"];
    for _ in 0..10 {
        agent
            .demonstrate(
                &[parse_term("red")],
                &actions.map(parse_term),
                parse_term("brake"),
            )
            .unwrap();
        agent.end_episode().unwrap();
        let choice = choose_action(&mut agent, &["green"], &actions);
        agent.reward(choice as f64);
        agent.end_episode().unwrap();
    }
    let mut player = freeze_agent(&mut agent);
    assert_eq!(
        ["red", "green"].map(|fact| choose_action(&mut player, &[fact], &actions)),
        [0, 1],
        "{}",
        agent.policy()
    );
}

#[test]
fn report_of_a_trace_has_a_learning_curve() {
    let steps = (0..4).map(|episode| {
        format!(
            "{}\n",
            json!({"action": "go", "reward": episode, "done": true})
        )
    });
    let directory = TestDirectory::with_files(&[
        ("trace.jsonl", &steps.collect::<String>()),
        ("theory", "0.9 :: go."),
    ]);
    let page = directory
        .run_line("report theory trace.jsonl")
        .expect_success();
    assert_contains(
        &page,
        &[
            "Learning curve",
            "from 0.00 to 3.00",
            r#"points="64.0,196.0 "#,
        ],
    );
}

#[test]
fn oversized_state_is_refused() {
    let facts = (0..=100_000)
        .map(|index| Term::call("cell", [Term::int(index)]))
        .collect_vec();
    let error = create_agent(Theory::default())
        .act(&facts, &[parse_term("wait")])
        .unwrap_err();
    assert_contains(
        &error.to_string(),
        &["100001 facts, and the limit is 100000"],
    );
}

#[test]
fn facts_and_actions_may_have_the_names_of_built_ins_and_hooks() {
    for fact in ["number(#)", "member(#, club)", "is_a(#, hazard)", "var(#)"] {
        let mut agent = create_agent(Theory::default());
        let run_episode = |agent: &mut Agent, episode: usize| {
            let objects = [0, 1, 2].map(|index| format!("o{episode}_{index}"));
            let mut facts = objects
                .iter()
                .map(|object| format!("seen({object})"))
                .collect_vec();
            facts.push(fact.replace('#', &objects[1]));
            let is_correct = choose_action(
                agent,
                &facts,
                &objects.map(|object| format!("avoid({object})")),
            ) == 1;
            agent.reward(f64::from(is_correct));
            agent.end_episode().unwrap();
            is_correct
        };
        for episode in 0..10 {
            run_episode(&mut agent, episode);
        }
        let mut player = freeze_agent(&mut agent);
        assert!(
            (10..20).all(|episode| run_episode(&mut player, episode)),
            "{}",
            agent.policy()
        );
    }
}

#[test]
fn demonstrations_count_against_a_rule_that_outranks_or_ties_with_them() {
    let mut agent = create_agent("0.995 :: wait.".parse().unwrap());
    for _ in 0..20 {
        agent
            .demonstrate(&[], &["wait", "ring"].map(parse_term), parse_term("ring"))
            .unwrap();
        agent.end_episode().unwrap();
    }
    assert_eq!(
        choose_action(&mut freeze_agent(&mut agent), &["day"], &["wait", "ring"]),
        1
    );

    let trace = json!({"admissible": ["wait", "ring"], "action": "ring"}).to_string();
    let directory = TestDirectory::with_files(&[
        ("trace.jsonl", &trace),
        ("theory", "0.5 :: wait. 0.5 :: ring."),
    ]);
    assert_eq!(
        directory
            .run_line("eval theory trace.jsonl --json")
            .parse_json()["accuracy"],
        0.5
    );
}

#[test]
fn alternatives_that_need_two_literals_each_are_learned_from_samples() {
    let mut rng = Rng::with_seed(5);
    let steps = (0..400).map(|step| {
        let (method, appliance) = (rng.usize(..3), rng.usize(..3));
        let facts = json!([["needs", format!("food{step}"), (["fried", "roasted", "grilled"][method])], ["kitchen", "stove", "oven", "grill"]]);
        let action = json!(["cook", format!("food{step}"), (["stove", "oven", "grill"][appliance])]);
        format!("{}\n", json!({"facts": facts, "action": action, "reward": u8::from(method == appliance), "done": true}))
    });
    let directory = TestDirectory::with_files(&[("trace.jsonl", &steps.collect::<String>())]);
    let rules = directory.run_line("learn trace.jsonl").parse_rules();
    assert_eq!(rules.len(), 3, "{rules:?}");
    assert_contains(&rules.concat(), &["cook(X, oven) :- needs(X, roasted)."]);
}

#[test]
fn classes_that_decide_the_reward_are_learned_where_the_next_state_is_random() {
    let groups = [
        ("fridge", ["apple", "carrot", "cheese", "pear"]),
        ("wardrobe", ["shirt", "sweater", "skirt", "scarf"]),
    ];
    let mut rng = Rng::with_seed(3);
    let steps = (0..3000).map(|step| {
        let (location, objects) = groups[rng.usize(..2)];
        let object = objects[rng.usize(..4)];
        let admissible = groups.map(|(location, _)| ["put", object, location]);
        let action = admissible[rng.usize(..2)];
        let facts = json!([["holding", object], ["in", "player", format!("room{}", rng.usize(..5))]]);
        let reward = u8::from(action[2] == location);
        format!("{}\n", json!({"episode": step / 50, "facts": facts, "admissible": admissible, "action": action, "reward": reward}))
    });
    let directory = TestDirectory::with_files(&[("trace.jsonl", &steps.collect::<String>())]);
    let policy = directory.run_line("learn trace.jsonl").expect_success();
    let mut player = create_agent(policy.parse().unwrap());
    player.is_learning = false;
    let actions = ["put(coat, fridge)", "put(coat, wardrobe)"];
    assert_eq!(
        choose_action(&mut player, &["holding(coat)"], &actions),
        1,
        "{policy}"
    );
    assert_contains(&policy, &["put(X, wardrobe) :- is_a(X, "]);
}
