//! A command rejects, by name, each flag that it does not read.

use crate::support::*;

/// Creates `theory`, which predicts `orders.returned`, and the inputs `shop`, `birds.pl` and `policy`.
fn create_inputs() -> TestDirectory {
    let directory = TestDirectory::with_files(&[
        (
            "theory",
            &read_project_file("tests/formats/2/shop-crossmine.pl"),
        ),
        ("policy", &read_project_file("tests/formats/1/birds.pl")),
        ("birds.pl", &read_kb("birds.pl")),
    ]);
    directory
        .run_shell(&format!("cp -r '{}' .", get_kb_path("shop")))
        .expect_success();
    directory
}

const PREDICTION_COMMANDS: [&str; 4] = [
    "predict theory shop",
    "eval theory shop",
    "explain theory shop --example 1001",
    "export theory shop --to prolog",
];

/// Each of `flags` is a flag and its value, separated by a space.
#[track_caller]
fn assert_flags_rejected(directory: &TestDirectory, command_line: &str, flags: &[&str]) {
    let output = directory.run_line(&format!("{command_line} {}", flags.join(" ")));
    assert_eq!(
        output.exit_code, 2,
        "{command_line} {flags:?}: {}",
        output.stderr
    );
    assert_eq!(output.stdout, "");
    let (command, _) = command_line.split_once(' ').unwrap();
    assert_contains(&output.stderr, &[&format!("ilp {command}")]);
    for flag in flags {
        assert_contains(&output.stderr, &[flag.split(' ').next().unwrap()]);
    }
}

/// Asserts that each flag is rejected alone, and that one error names them all.
#[track_caller]
fn assert_each_flag_rejected(directory: &TestDirectory, command_line: &str, flags: &[&str]) {
    for flag in flags {
        assert_flags_rejected(directory, command_line, &[flag]);
    }
    assert_flags_rejected(directory, command_line, flags);
}

#[test]
fn commands_that_apply_a_theory_reject_learning_flags() {
    let directory = create_inputs();
    let flags = [
        "--as-of placed",
        "--ignore channel",
        "--key orders.order_id",
        "--link orders.customer_id=none",
        "--abstain off",
        "--max-body 2",
        "--seed 1",
        "--method foil",
        "--beam 2",
    ];
    for command_line in PREDICTION_COMMANDS {
        assert_each_flag_rejected(&directory, command_line, &flags);
    }
    assert_each_flag_rejected(
        &directory,
        "report theory shop",
        &["--as-of placed", "--max-body 2"],
    );
}

#[test]
fn query_schema_and_act_reject_the_flags_that_they_do_not_read() {
    let directory = create_inputs();
    for (command_line, flags) in [
        (
            "query birds.pl --goal bird(X)",
            &["--max-body 2", "--method foil", "--seed 1"][..],
        ),
        (
            "schema shop",
            &["--beam 2", "--seed 1", "--negation off", "--wordnet nouns"],
        ),
        (
            "act policy",
            &[
                "--seed 1",
                "--max-body 2",
                "--target flies",
                "--column x=number",
                "--in-database",
            ],
        ),
        (
            "act policy --learn",
            &["--method foil", "--as-of placed", "--penalty 1"],
        ),
    ] {
        assert_each_flag_rejected(&directory, command_line, flags);
    }
    for command_line in ["act policy", "act policy --learn"] {
        assert_flags_rejected(&directory, command_line, &["--show-sql"]);
    }
}

#[test]
fn commands_accept_the_flags_that_they_read() {
    let directory = create_inputs();
    let input_flags = "--column customers.member=text --target returned --in-database=off --max-cells 1000000 --show-sql";
    for command_line in PREDICTION_COMMANDS
        .into_iter()
        .chain(["report theory shop"])
    {
        directory
            .run_line(&format!("{command_line} {input_flags}"))
            .expect_success();
    }
    for command_line in [
        "report theory shop --key orders.order_id --link orders.customer_id=none --ignore orders.placed",
        "act new --learn --seed 1 --max-body 2 --generalize gain",
    ] {
        directory.run_line(command_line).expect_success();
    }
}

#[test]
fn learning_directive_in_the_input_is_not_a_usage_error() {
    let directory = create_inputs();
    directory.write("limit.pl", ":- set(max_body, 2).");
    for command_line in ["predict policy birds.pl", "eval policy birds.pl"] {
        assert_eq!(
            directory
                .run_line(&format!("{command_line} limit.pl"))
                .expect_success(),
            directory.run_line(command_line).expect_success()
        );
    }
}

#[test]
fn target_flag_must_match_the_target_of_a_table_theory() {
    let output = create_inputs().run_line("predict theory shop --target orders.channel");
    assert_eq!(output.exit_code, 2, "{}", output.stderr);
    assert_contains(&output.stderr, &["--target"]);
}

#[test]
fn help_omits_the_flags_that_a_command_rejects() {
    let directory = TestDirectory::new();
    let predict_help = directory.run_line("predict --help").expect_success();
    let learn_help = directory.run_line("learn --help").expect_success();
    assert_contains(&predict_help, &["--column", "--in-database"]);
    for flag in ["--as-of", "--ignore", "--abstain", "--max-body"] {
        assert_contains(&learn_help, &[flag]);
        assert!(!predict_help.contains(flag), "{predict_help}");
    }
}
