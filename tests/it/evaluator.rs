//! The evaluator: differential tests against naive evaluation, built-in predicates and errors.

use ilp::{Model, Watch};
use itertools::Itertools;
use proptest::prelude::*;

use crate::random_program::{DERIVED_PREDICATES, generate_program, list_derivable_atoms};
use crate::support::*;

proptest! {
    #![proptest_config(create_proptest_config(400))]

    #[test]
    fn bottom_up_evaluation_matches_naive_evaluation(program in generate_program()) {
        let facts = program.evaluate_naively();
        let rules = program.format_rules();
        let text = program.format_facts() + &rules;
        for predicate in DERIVED_PREDICATES {
            let expected = facts
                .iter()
                .filter(|fact| fact.predicate == predicate)
                .map(|fact| format!("{},{}", fact.first, fact.second))
                .join(" ");
            let actual = run_query(&text, &format!("p{predicate}(X, Y)"));
            prop_assert_eq!(actual, Ok(expected), "{}", rules);
        }
    }

    /// A theory is evaluated top-down. The examples bind all arguments, and `size/2` binds none.
    #[test]
    fn top_down_evaluation_matches_naive_evaluation(program in generate_program()) {
        let facts = program.evaluate_naively();
        let mut theory = program.format_rules();
        let mut input = program.format_facts();
        for predicate in DERIVED_PREDICATES {
            theory += &format!(":- target(p{predicate}/2). :- target(size/2). ");
            theory += &format!("size({predicate}, N) :- N is count(p{predicate}(_, _)).\n");
            let fact_count = facts.iter().filter(|fact| fact.predicate == predicate).count();
            input += &format_example(true, format!("size({predicate}, {fact_count})"));
        }
        for atom in list_derivable_atoms() {
            input += &format_example(facts.contains(&atom), atom.to_string());
        }
        let task = parse_task(&input);
        let model = Model::new(theory.parse().unwrap(), &task, &Watch::default()).unwrap();
        let evaluation = model.evaluate(&task.examples).unwrap();
        let total = evaluation.total();
        prop_assert_eq!(total.positive_count() + total.negative_count(), task.examples.len());
        prop_assert_eq!(evaluation.misclassified, [], "{}", theory);
    }
}

#[test]
fn arithmetic_follows_prolog_and_an_undefined_result_fails_the_goal() {
    for (expression, expected) in [
        ("7 / 2", "3.5"),
        ("8 / 2", "4"),
        ("-7 // 2", "-3"),
        ("-7 div 2", "-4"),
        ("-7 mod 2", "1"),
        ("-7 rem 2", "-1"),
        ("2 ** 10 + 0.5", "1024.5"),
        ("round(2.5) + max(1, abs(-3))", "6"),
        ("1 // 0", ""),
        ("sqrt(-1)", ""),
    ] {
        assert_eq!(
            run_query("", &format!("X is {expression}")).unwrap(),
            expected,
            "{expression}"
        );
    }
    assert_contains(
        &run_query("", "X is 9223372036854775807 + 1").unwrap_err(),
        &["overflows"],
    );
    let facts = "v(a, 1). v(b, 1.0). v(c, none).";
    assert_eq!(run_query(facts, "v(X, _V), _V >= 1").unwrap(), "a b");
    assert_eq!(run_query(facts, "v(X, _V), not _V >= 1").unwrap(), "c");
}

#[test]
fn aggregates_range_over_distinct_solutions_and_only_count_accepts_an_empty_set() {
    let facts = "shop(a). shop(b).
        sale(a, pen, 2). sale(a, ink, 2). sale(a, pad, 5). sale(a, pad, 5). sale(a, pin, unknown).";
    for (aggregate, expected) in [
        ("R is count(sale(S, _, _))", "a,4 b,0"),
        ("R is sum(P, sale(S, _, P))", "a,9"),
        ("R is average(P, sale(S, _, P))", "a,3.0"),
        (
            "R is least(P * 2, (sale(S, I, P), I \\= pen, I \\= ink))",
            "a,10",
        ),
        ("R is greatest(P, sale(S, _, P))", "a,5"),
        ("aggregate_all(sum(P), sale(S, _, P), R)", "a,9 b,0"),
    ] {
        assert_eq!(
            run_query(facts, &format!("shop(S), {aggregate}")).unwrap(),
            expected,
            "{aggregate}"
        );
    }
}

#[test]
fn rules_that_need_bound_arguments_are_evaluated_top_down() {
    let program = "before(N, M) :- M is N - 1.
        factorial(0, 1). factorial(N, F) :- N > 0, before(N, M), factorial(M, G), F is N * G.
        down(0). down(N) :- N > 0, before(N, M), down(M).
        sign(X, S) :- ( X < 0 -> S = minus ; S = plus ).";
    for (goal, expected) in [
        ("factorial(10, X)", "3628800"),
        ("down(50000), X = deep", "deep"),
        ("member(N, [-2, 3]), sign(N, S)", "-2,minus 3,plus"),
        ("append(X, [_], [a, b, c]), length(X, N)", "[a, b],2"),
        ("X = 3, between(1, inf, X)", "3"),
    ] {
        assert_eq!(run_query(program, goal).unwrap(), expected, "{goal}");
    }
    assert_contains(
        &run_query(program, "before(N, M)").unwrap_err(),
        &["variable N is unbound"],
    );
}

#[test]
fn large_transitive_closure_has_no_duplicates() {
    let program = "node(X) :- between(0, 299, X).
        path(X, Y) :- node(X), Y is (X + 1) mod 300.
        path(X, Z) :- path(X, Y), Z is (Y + 1) mod 300.";
    assert_eq!(
        run_query(program, "N is count(path(_, _))").unwrap(),
        "90000"
    );
}

#[test]
fn unstratified_negation_is_reported_with_its_cycle_only_if_the_goal_depends_on_it() {
    let program = "d(1). p(X) :- d(X), not q(X). q(X) :- r(X). r(X) :- p(X).";
    assert_contains(
        &run_query(program, "r(X)").unwrap_err(),
        &["p/1 -> not q/1 -> r/1 -> p/1", "test.pl:1"],
    );
    assert_eq!(run_query(program, "d(X)").unwrap(), "1");
    assert_contains(
        &run_query("n(C) :- C is count(n(_)).", "n(X)").unwrap_err(),
        &["depends on itself"],
    );
}

#[test]
fn nonterminating_program_stops_at_a_resource_limit() {
    for (rules, goal) in [
        ("n(0). n(Y) :- n(X), Y is X + 1.", "n(X)"),
        ("up(X) :- Y is X + 1, up(Y).", "up(0)"),
    ] {
        assert_contains(
            &run_query(&format!(":- set(max_facts, 5000). {rules}"), goal).unwrap_err(),
            &["more than 500 facts", "--max-facts"],
        );
    }
    assert_contains(
        &run_query("n(z). n(s(X)) :- n(X).", "n(X)").unwrap_err(),
        &["500 levels"],
    );
}

#[test]
fn unsupported_prolog_builtin_is_an_error_and_not_a_failure() {
    assert_contains(
        &run_query("p(a). q(X) :- p(X), not atom_length(X, 2).", "q(X)").unwrap_err(),
        &["atom_length/2 cannot be evaluated"],
    );
    assert_contains(
        &run_query("p(a). q(X) :- p(X), !.", "q(X)").unwrap_err(),
        &["a cut cannot be evaluated"],
    );
    let output = TestDirectory::with_files(&[("kb.pl", "parent(a, b).")]).run_ilp(&[
        "query",
        "kb.pl",
        "--goal",
        "parnet(X, Y)",
    ]);
    assert_contains(
        &output.stderr,
        &["parnet/2 has no facts or rules", "did you mean `parent/2`?"],
    );
}
