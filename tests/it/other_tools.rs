//! Input in the formats of Popper and Aleph.

use fastrand::Rng;
use ilp::{Settings, Watch};
use itertools::Itertools;

use crate::support::*;

/// A hand wins if it holds an ace. `cheered/1` leaks the label.
fn create_card_task() -> TestDirectory {
    let mut background = String::new();
    for hand in 0..12 {
        let first_card = if hand < 6 { 1 } else { 2 + hand % 3 };
        let second_card = 2 + hand % 4;
        background += &format!("holds(h{hand}, {first_card}). holds(h{hand}, {second_card}).\n");
    }
    background.extend((0..6).map(|hand| format!("cheered(h{hand}).\n")));
    background += "ace(1). deuce(2).";
    let examples = (0..12)
        .map(|hand| format_example(hand < 6, format!("wins(h{hand})")))
        .join("");
    TestDirectory::with_files(&[("task/bk.pl", &background), ("task/exs.pl", &examples)])
}

fn create_popper_task(background: &str, examples: &str, bias: &str) -> TestDirectory {
    TestDirectory::with_files(&[
        ("bk.pl", background),
        ("exs.pl", examples),
        ("bias.pl", bias),
    ])
}

#[test]
fn popper_bias_is_evaluated_as_a_program() {
    let directory = create_card_task();
    directory.write(
        "task/bias.pl",
        "head_pred(wins,1). body_pred(holds,2). type(wins,(hand,)). type(holds,(hand,card)). direction(holds,(in,out)).
        rank((ace;deuce), 1..2). body_pred(R,1) :- rank(R,N), N != 3. type(R,(card,)) :- rank(R,_).
        max_varz(3). %* max_body(1). It's off. *%
        :- clause(C), #count{V : clause_var(C,V), var_type(C,V,hand)} != 1.
        :- body_literal(_,deuce,_,_).
        #show head_pred/2.",
    );
    let output = directory.run_line("learn task");
    assert_contains(
        &output.stderr,
        &[
            "max_varz/1 is not supported",
            "did you mean `max_vars`?",
            "constraint is applied",
            "bias.pl:5",
            "bias.pl:6",
        ],
    );
    assert_eq!(output.stderr.matches("max_varz/1").count(), 1);
    assert_eq!(
        output.parse_rules(),
        ["wins(Hand) :- holds(Hand, Card), ace(Card)."]
    );
}

#[test]
fn popper_bias_disables_constants_by_default_and_its_limits_apply() {
    let directory = create_card_task();
    directory.write("task/bias.pl", "head_pred(wins,1). body_pred(holds,2).");
    assert_eq!(directory.run_line("learn task").parse_rules(), NO_RULES);
    assert_eq!(
        directory
            .run_line("learn task --constants on")
            .parse_rules(),
        ["wins(X) :- holds(X, 1)."]
    );
    for limit in ["max_body(1).", "max_vars(1)."] {
        directory.write(
            "task/bias.pl",
            format!("head_pred(wins,1). body_pred(holds,2). body_pred(ace,1). {limit}"),
        );
        assert_eq!(directory.run_line("learn task").parse_rules(), NO_RULES);
    }
}

fn learn_reachability(extra_bias: &str) -> Vec<String> {
    let text = read_kb("graph.pl");
    let (background, examples) = text.split_at(text.find("pos(").unwrap());
    let bias = format!("head_pred(reaches,2). body_pred(edge,2). {extra_bias}");
    create_popper_task(background, examples, &bias)
        .run_line("learn .")
        .parse_rules()
}

#[test]
fn popper_bias_must_enable_recursion_and_max_clauses_applies() {
    for (extra_bias, expected) in [("enable_recursion.", true), ("", false)] {
        let rules = learn_reachability(extra_bias);
        let is_recursive = rules
            .iter()
            .any(|rule| rule.matches("reaches(").count() > 1);
        assert_eq!(is_recursive, expected, "{rules:?}");
    }
    assert_eq!(
        learn_reachability("enable_recursion. max_clauses(1).").len(),
        1
    );
}

#[test]
fn arithmetic_background_is_called_with_bound_inputs_and_tolerates_division_by_zero() {
    let mut examples = String::new();
    for (total, friend_count, portion) in [
        (20, 3, 5),
        (30, 4, 6),
        (18, 1, 9),
        (56, 6, 8),
        (12, 2, 4),
        (45, 8, 5),
    ] {
        let incorrect_portion = total / friend_count + 1;
        examples += &format_example(true, format!("share({total},{friend_count},{portion})"));
        examples += &format_example(
            false,
            format!("share({total},{friend_count},{incorrect_portion})"),
        );
    }
    let directory = create_popper_task(
        "one_more(N,M) :- M is N + 1. quotient(N,D,Q) :- Q is N // D.",
        &(examples + "neg(share(5,-1,5))."),
        "head_pred(share,3). body_pred(one_more,2). body_pred(quotient,3). direction(share,(in,in,out)).",
    );
    assert_eq!(
        directory.run_line("learn .").parse_rules(),
        ["share(X, Y, Z) :- one_more(Y, U), quotient(X, U, Z)."]
    );
}

/// Formats a labelled example of the target `f` for a list.
type ListLabeller = fn(&[usize], &mut Rng) -> String;

/// Generates examples as Popper's list synthesis tasks do: one per random list.
fn generate_list_examples(seed: u64, label_list: ListLabeller) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut examples = String::new();
    for _ in 0..60 {
        let list = (0..rng.usize(1..8))
            .map(|_| 2 * rng.usize(..40) + usize::from(rng.usize(..6) == 0))
            .collect_vec();
        examples += &label_list(&list, &mut rng);
    }
    examples
}

/// Formats `f(list, output)`, where `output` is `expected` or `distractor` with equal probability.
fn format_function_example(
    list: &[usize],
    expected: usize,
    distractor: usize,
    rng: &mut Rng,
) -> String {
    let output = if rng.bool() { expected } else { distractor };
    format_example(output == expected, format!("f({list:?}, {output})"))
}

#[track_caller]
fn assert_list_program_is_learned(head_bias: &str, label_list: ListLabeller) {
    let background = "head([H | _], H). tail([_ | T], T). empty([]). zero(0). even(X) :- 0 is X mod 2. inc(X, Y) :- Y is X + 1.\n";
    let body_bias = "enable_recursion.
        body_pred(head,2). body_pred(tail,2). body_pred(empty,1). body_pred(zero,1). body_pred(even,1). body_pred(inc,2).
        type(head,(list,int)). type(tail,(list,list)). type(empty,(list,)). type(zero,(int,)). type(even,(int,)). type(inc,(int,int)).
        direction(head,(in,out)). direction(tail,(in,out)). direction(empty,(in,)). direction(even,(in,)). direction(inc,(in,out)).";
    let bias = format!("{head_bias} {body_bias}");
    let directory = create_popper_task(background, &generate_list_examples(1, label_list), &bias);
    let watch = Watch::default();
    let task = ilp::input::read(&[directory.get_path("")], &Settings::default(), &watch).unwrap();
    let result = ilp::learn(&task, &watch).unwrap();
    let test_text = format!("{background}{}", generate_list_examples(2, label_list));
    assert_eq!(result.theory.clauses.len(), 2, "{result}");
    assert_eq!(count_errors(&result, &test_text), 0, "{result}");
}

#[test]
fn last_length_and_all_even_are_synthesized_from_sparse_examples() {
    let function_bias = "head_pred(f,2). type(f,(list,int)). direction(f,(in,out)).";
    assert_list_program_is_learned(function_bias, |list, rng| {
        format_function_example(
            list,
            list[list.len() - 1],
            list[rng.usize(..list.len())],
            rng,
        )
    });
    assert_list_program_is_learned(function_bias, |list, rng| {
        format_function_example(list, list.len(), rng.usize(..9), rng)
    });
    assert_list_program_is_learned(
        "head_pred(f,1). type(f,(list,)). direction(f,(in,)).",
        |list, _| {
            format_example(
                list.iter().all(|item| item % 2 == 0),
                format!("f({list:?})"),
            )
        },
    );
}

/// The contents of Aleph's `.b`, `.f` and `.n` files.
struct AlephTask {
    background: String,
    positives: String,
    negatives: String,
}

impl AlephTask {
    fn write_files(&self) -> TestDirectory {
        TestDirectory::with_files(&[
            ("t.b", &self.background),
            ("t.f", &self.positives),
            ("t.n", &self.negatives),
        ])
    }
}

/// An alloy is hard if it is tin and its mass is at least 10. The constant of `lab/2` leaks the label.
fn generate_alloys() -> AlephTask {
    let modes = ":- modeh(1, hard(+alloy)). :- modeb(1, metal(+alloy, #element)). :- modeb(1, mass(+alloy, -grams)).
        :- modeb(1, lab(+alloy, -place)). :- modeb(1, gteq(+grams, #float)). :- set(nodes, 5000). :- aleph_set(clauselength, 4).
        gteq(X, Y) :- not(var(X)), X >= Y, !.\n";
    let mut task = AlephTask {
        background: modes.into(),
        positives: String::new(),
        negatives: String::new(),
    };
    for id in 0..30 {
        let metal = ["tin", "zinc"][id % 2];
        let is_hard = metal == "tin" && id >= 10;
        let lab = if is_hard { "south" } else { "north" };
        task.background +=
            &format!("metal(a{id}, {metal}). mass(a{id}, {id}.5). lab(a{id}, {lab}).\n");
        let examples = if is_hard {
            &mut task.positives
        } else {
            &mut task.negatives
        };
        *examples += &format!("hard(a{id}).\n");
    }
    task
}

#[test]
fn both_aleph_layouts_yield_one_theory_with_constants_only_in_constant_modes() {
    let task = generate_alloys();
    let directory = task.write_files();
    let AlephTask {
        background,
        positives,
        negatives,
    } = task;
    let single_file = format!(
        ":- use_module(library(aleph)).\n:- if(current_predicate(use_rendering/1)).\n:- use_rendering(prolog).\n:- endif.\n:- aleph.
        :- begin_bg.\n{background}:- end_bg.\n:- begin_in_pos.\n{positives}:- end_in_pos.\n:- begin_in_neg.\n{negatives}:- end_in_neg.\n:- aleph_read_all."
    );
    directory.write("single.pl", single_file);
    for input in ["t.b", "single.pl"] {
        let output = directory.run_ilp(&["learn", input]);
        assert_eq!(
            output.stderr,
            "note: these Aleph settings have no effect: nodes\n"
        );
        assert_eq!(
            output.parse_rules(),
            ["hard(Alloy) :- metal(Alloy, tin), mass(Alloy, Grams), Grams >= 10."]
        );
    }
}

fn learn_alloy_rules(directives: &str) -> Vec<String> {
    let mut task = generate_alloys();
    task.background += directives;
    task.write_files().run_line("learn t.b").parse_rules()
}

#[test]
fn aleph_determinations_and_settings_restrict_the_search() {
    let determination = ":- determination(hard/1, metal/2).";
    assert_eq!(
        learn_alloy_rules(determination),
        ["hard(Alloy) :- metal(Alloy, tin)."]
    );
    for setting in ["noise, 0", "minacc, 0.9", "minpos, 11"] {
        assert_eq!(
            learn_alloy_rules(&format!("{determination} :- set({setting}).")),
            NO_RULES,
            "{setting}"
        );
    }
}

/// A machine runs if it has both a gear and a belt. Counts the `has/2` literals that are learned.
fn count_learned_joins(recall: &str) -> usize {
    let mut text = format!(
        ":- modeh(1, runs(+m)). :- modeb(1, gear(+p)). :- modeb(1, belt(+p)). :- set(negation, off).
        :- modeb({recall}, has(+m, -p)). "
    );
    for id in 0..20 {
        let first_part = if id < 14 { "gear" } else { "pin" };
        let second_part = if (8..14).contains(&id) { "pin" } else { "belt" };
        text += &format!(
            "has(m{id}, a{id}). has(m{id}, b{id}). {first_part}(a{id}). {second_part}(b{id}).\n"
        );
    }
    text.extend((0..20).map(|id| format_example(id < 8, format!("runs(m{id})"))));
    learn_rules(&text).concat().matches("has(").count()
}

#[test]
fn mode_recall_limits_repeated_literals() {
    assert_eq!(count_learned_joins("*"), 2);
    assert!(count_learned_joins("1") < 2);
}

#[test]
fn swi_prolog_background_loads_and_unsupported_predicates_are_reported() {
    let main = ":- style_check(-discontiguous). :- use_module(library(lists)). :- dynamic contact/2, seen/1.
        :- table (f/1) as incremental. :- dynamic([f/1], [incremental(true)]). :- [more, 'sub/deep']. :- op(700, xfx, likes).
        ring(m1, [a, b]). ann likes tea. shape(m1, aro(1)). ring(m2, [c]). ring(m1, [a, b]).
        succ(low, high). member(ann, club).
        first([X | _], X) :- !.
        size([], 0). size([_ | T], N) :- size(T, M), N is M + 1.
        pos(f(m1)). pos(f(m3)). pos(f(m5)). neg(f(m2)). neg(f(m4)). neg(f(m6)).";
    let directory = TestDirectory::with_files(&[
        ("main.pl", main),
        ("more.pl", ":- consult(main). polar(m1). polar(m3)."),
        ("sub/deep.pl", "polar(m5). ring(m4, []). ring(m6, [])."),
    ]);
    let output = directory.run_line("learn main.pl");
    assert_eq!(
        output.stderr,
        "warning: excluded from the search: first/2 (a cut cannot be evaluated)\n"
    );
    assert_eq!(output.parse_rules(), ["f(X) :- polar(X)."]);
    let goal = "succ(A, B), member(C, D), likes(C, E), ring(m1, _R), size(_R, N)";
    assert_eq!(
        directory
            .run_ilp(&["query", "main.pl", "--goal", goal])
            .expect_success(),
        "A = low, B = high, C = ann, D = club, E = tea, N = 2\n"
    );
}

#[test]
fn eval_uses_the_aleph_example_files_on_the_command_line() {
    let directory = TestDirectory::with_files(&[
        (
            "TRAIN.B",
            ":- modeh(1, p(+t)). :- modeb(1, q(+t)). q(a). q(b). q(c). q(y). prune((_ :- q(_), _)).",
        ),
        ("TRAIN.F", "p(a). p(b). p(c)."),
        ("TRAIN.N", "p(d). p(e). p(f)."),
        ("test.f", "p(x)."),
        ("test.n", "p(y)."),
    ]);
    assert_contains(
        &directory.run_line("learn TRAIN.B -o theory").stderr,
        &["not supported", "prune"],
    );
    for (inputs, example_count, accuracy) in [
        ("TRAIN.B", 6, 1.0),
        ("TRAIN.B test.f test.n", 2, 0.0),
        ("test.f TRAIN.B", 2, 0.0),
    ] {
        let metrics = directory
            .run_line(&format!("eval theory {inputs} --json"))
            .parse_json();
        assert_eq!(metrics["examples"], example_count, "{inputs}");
        assert_eq!(metrics["accuracy"], accuracy, "{inputs}");
    }
}

#[test]
fn type_test_can_be_the_condition_of_an_if_then_else() {
    let program = "up(A, B) :- (nonvar(A) -> \\+ is_list(A) ; true), succ(A, B).";
    assert_eq!(run_query(program, "up(1, B)").unwrap(), "2");
}
