//! Prolog input that is valid, but would be read as something other than what it means.

use crate::support::*;

#[test]
fn an_operator_in_a_predicate_name_is_an_error_at_that_name() {
    for (clause, name) in [
        ("top-speed(car1, high).", "top-speed"),
        ("km/h(car1, 90).", "km/h"),
        ("pos(is-a-bargain(car1)).", "is-a-bargain"),
        ("fast(X) :- car(X), \\+ speed-limited(X).", "speed-limited"),
    ] {
        let directory =
            TestDirectory::with_files(&[("cars.pl", &format!("car(car1).\n{clause}\n"))]);
        let error = directory.run_line("learn cars.pl").expect_failure();
        assert_contains(&error, &[&format!("`{name}`"), "cars.pl:2"]);
    }
}

#[test]
fn an_intended_operator_is_no_error() {
    let program = "'top-speed'(car1, high). left - f(1). pair(a-g(b)).";
    assert_eq!(
        run_query(program, "'top-speed'(X, _), left - f(Y), pair(_)").unwrap(),
        "car1,1"
    );
}

#[test]
fn an_unbound_variable_in_a_popper_bias_is_an_error_at_that_name() {
    let directory = TestDirectory::with_files(&[
        ("task/bias.pl", "head_pred(f, 1).\nbody_pred(Heavy, 1).\n"),
        ("task/exs.pl", "pos(f(a)). neg(f(b))."),
    ]);
    assert_contains(
        &directory.run_line("learn task").expect_failure(),
        &["Heavy", "bias.pl:2"],
    );
}

/// The label is whether the grade is `a` or `b`, which are also the codes of the unrelated depots.
fn format_parts(depots: [&str; 2]) -> String {
    let mut text = String::new();
    for part in 0..80 {
        let grade = ["a", "b", "c", "d"][part % 4];
        text += &format!(
            "grade(p{part}, {grade}). depot(p{part}, {}).\n",
            depots[part / 4 % 2]
        );
        text += &format_example(part % 4 < 2, format!("sold(p{part})"));
    }
    text
}

#[test]
fn a_code_is_not_looked_up_in_an_unrelated_attribute() {
    let result = learn_from_text(&format_parts(["a", "b"]));
    assert_eq!(
        count_errors(&result, &format_parts(["b", "c"])),
        0,
        "{result}"
    );
}

#[test]
fn two_attributes_of_one_example_can_still_be_equal() {
    let mut text = String::new();
    for trip in 0..100 {
        text += &format!(
            "origin(t{trip}, city{}). destination(t{trip}, city{}).\n",
            trip % 7,
            trip / 3 % 7
        );
        text += &format_example(trip % 7 == trip / 3 % 7, format!("round(t{trip})"));
    }
    let rules = learn_rules(&text);
    assert_eq!(rules.len(), 1, "{rules:?}");
    assert_contains(&rules[0], &["origin(", "destination("]);
}
