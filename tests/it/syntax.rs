//! The Prolog parser and printer, and their diagnostics.

use ilp::{Number, Settings, Term, Theory, Watch};
use proptest::prelude::*;

use crate::support::*;

fn generate_name() -> impl Strategy<Value = String> {
    let special_names = [
        "-", "+", "*", "=", ":-", ",", "|", ";", "!", "[]", "{}", ".", "not", "\\+", "is", "mod",
        "dynamic", "::", "/", "/*", "#", "^", "", "%", "a b", "'", "é", "中文", "A",
    ];
    prop_oneof![
        "[a-z][a-zA-Z0-9_]{0,4}",
        prop::sample::select(special_names.to_vec()).prop_map(String::from),
        "[-+*/\\\\<>=.#]{1,3}",
        any::<String>()
    ]
}

fn generate_term() -> impl Strategy<Value = Term> {
    let leaf = prop_oneof![
        generate_name().prop_map(Term::atom),
        generate_name().prop_map(|text| Term::Text(text.into())),
        "[A-Z_][a-z0-9]{0,2}".prop_map(Term::var),
        prop_oneof![any::<i64>(), -3_i64..3, Just(i64::MIN)].prop_map(Term::int),
        any::<f64>().prop_map(|float| Term::Number(Number::Float(float))),
    ];
    leaf.prop_recursive(4, 24, 3, |subterm| {
        let compound = (
            generate_name(),
            prop::collection::vec(subterm.clone(), 1..3),
        )
            .prop_map(|(name, args)| Term::call(name, args));
        let list = (
            prop::collection::vec(subterm.clone(), 0..3),
            prop::option::of(subterm),
        )
            .prop_map(|(items, tail)| {
                let tail = if items.is_empty() { None } else { tail };
                Term::list(items, tail)
            });
        prop_oneof![3 => compound, 1 => list]
    })
}

const RANDOM_SOURCE_PATTERN: &str =
    "([a-cX_0-9 \n'\"(),.|%\\[\\]{}:=+\\\\é-]|:-|/\\*|\\*/|0'|not |pos\\(|modeb\\(){0,30}";

proptest! {
    #![proptest_config(create_proptest_config(4000))]

    #[test]
    fn term_round_trips_through_the_printer_and_parser(term in generate_term()) {
        let mut clause = "p.".parse::<Theory>().unwrap().clauses.remove(0);
        clause.body = vec![term.clone()];
        let parsed = clause.to_string().parse::<Term>().map_err(|error| error.to_string());
        prop_assert_eq!(parsed, Ok(Term::call(":-", [Term::atom("p"), term])), "{}", clause);
    }

    #[test]
    fn ground_term_round_trips_through_the_store(term in generate_term()) {
        let ground = term.replace_subterms(&mut |subterm| match subterm {
            Term::Var(_) => Some(Term::int(0)),
            _ => None,
        });
        let fact = format!("{}.", Term::call("stored", [ground.clone()]));
        prop_assert_eq!(run_query(&fact, "stored(X)"), Ok(ground.to_string()));
    }

    #[test]
    fn parser_never_panics(text in RANDOM_SOURCE_PATTERN) {
        let result = ilp::input::parse("text", &text, &Settings::default(), &Watch::default());
        if let Err(error) = result {
            prop_assert!(error.to_string().starts_with("error: "));
        }
    }
}

#[test]
fn operators_and_literals_parse_as_in_prolog() {
    for (text, canonical) in [
        ("a :- b, c ; d -> e", "':-'(a, ';'(','(b, c), '->'(d, e)))"),
        (
            "1 - 2 - 3 * 4 ^ 5 ^ 6",
            "'-'('-'(1, 2), '*'(3, '^'(4, '^'(5, 6))))",
        ),
        ("X is Y-1", "'is'(X, '-'(Y, 1))"),
        ("X is -1 - -2.5", "'is'(X, '-'(-1, -2.5))"),
        ("- 1", "'-'(1)"),
        ("a:-(b,c;d)", "':-'(a, ';'(','(b, c), d))"),
        ("\\+ a, not b = c", "','('\\\\+'(a), 'not'('='(b, c)))"),
        (
            "modeb(*, f(+a, -b, #c))",
            "modeb('*', f('+'(a), '-'(b), '#'(c)))",
        ),
        ("[a, b | [c | T]]", "[a, b, c | T]"),
        (
            "f(0'a, 0xff, 0b11, 1_000, 1e3)",
            "f(97, 255, 3, 1000, 1000.0)",
        ),
        (
            "f('it''s', '\\x41\\\\n', /* no */ \"s\") % no",
            "f('it\\'s', 'A\\n', \"s\")",
        ),
    ] {
        assert_eq!(parse_term(text), parse_term(canonical), "{text}");
    }
}

fn run_learn(text: &str) -> ProcessOutput {
    TestDirectory::with_files(&[("kb.pl", text)]).run_line("learn kb.pl")
}

#[test]
fn each_syntax_error_is_reported_with_its_location_and_a_hint() {
    let text = "tall(ann)\ntall(bob).\nlikes(ann, ).\nold(X) :- age(X, A), A <= 70.\nname('ann).\n";
    let stderr = run_learn(text).expect_failure();
    assert_contains(
        &stderr,
        &[
            "kb.pl:2:1",
            "full stop or a comma is probably missing",
            "kb.pl:3:12",
            "kb.pl:4:24",
            "written `=<`",
            "kb.pl:5:6",
            "^",
        ],
    );
    assert_eq!(stderr.matches("help:").count(), 4);
}

#[test]
fn capitalized_constant_in_a_fact_or_an_example_is_reported() {
    for (text, expected) in [
        (
            "oiled(hinge1).\noiled(Hinge2).\npos(quiet(hinge1)).",
            &["kb.pl:2:7", "Hinge2 is a variable", "hinge2 or 'Hinge2'"][..],
        ),
        (
            "fits(hinge1, Door).\npos(quiet(hinge1)).",
            &["Door is a variable"],
        ),
        ("pos(quiet(Hinge1)).", &["Hinge1 is a variable"]),
    ] {
        assert_contains(&run_learn(text).expect_failure(), expected);
    }
    assert_eq!(
        parse_task("same(X, X). first([H | _], H). anything(_).")
            .warnings
            .len(),
        0
    );
}

#[test]
fn malformed_or_misspelled_example_is_reported() {
    let valid_text = "p(a). pos(fine(a)). neg(fine(b)).";
    for malformed in ["pos(fine(c), 0.5).", "neg([fine(c)])."] {
        let output = run_learn(&format!("{valid_text} {malformed}"));
        assert_contains(&output.expect_failure(), &["takes one atom"]);
    }
    for misspelled in ["neg(fien(c)).", "neg(fine(c, d))."] {
        let output = run_learn(&format!("{valid_text} {misspelled}"));
        assert_contains(
            &output.stderr,
            &["has only negative examples", "did you mean `fine/1`?"],
        );
    }
}

#[test]
fn encodings_and_line_endings_are_detected() {
    let text = "% Größe, für später\nsweet('crème brûlée'). sweet(éclair).\n";
    for bytes in [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        encode_utf16(text, u16::to_le_bytes),
    ] {
        let directory = TestDirectory::new();
        directory.write("kb.pl", bytes);
        assert_eq!(
            directory
                .run_line("query kb.pl --goal sweet(X)")
                .expect_success(),
            "X = 'crème brûlée'\nX = éclair\n"
        );
    }
}

/// Counts the solutions of `p(X)` for the fact `p(<prefix>a<suffix>)`.
fn query_wrapped_atom(prefix: &str, suffix: &str) -> ProcessOutput {
    TestDirectory::with_files(&[("kb.pl", &format!("p({prefix}a{suffix})."))])
        .run_line("query kb.pl --goal p(X) --count")
}

#[test]
fn nesting_depth_is_limited_and_list_length_is_not() {
    for (prefix, suffix) in [
        ("f(", ")"),
        ("[", "]"),
        ("- ", ""),
        ("", " + 1"),
        ("(a, ", ")"),
    ] {
        let output = query_wrapped_atom(&prefix.repeat(100_000), &suffix.repeat(100_000));
        assert_contains(&output.expect_failure(), &["more than 500 levels"]);
        let output = query_wrapped_atom(&prefix.repeat(490), &suffix.repeat(490));
        assert_eq!(output.expect_success(), "1\n");
    }
    let output = query_wrapped_atom(&format!("[{}", "a, ".repeat(100_000)), "]");
    assert_eq!(output.expect_success(), "1\n");
}

#[test]
fn set_directive_is_validated_and_a_flag_overrides_it() {
    let directory = TestDirectory::with_files(&[
        ("birds.pl", &read_kb("birds.pl")),
        ("limit.pl", ":- set(negation, off)."),
        ("typo.pl", ":- set(max_bodey, 1)."),
        ("bad.pl", ":- set(generalize, yes)."),
    ]);
    let rules = directory
        .run_line("learn birds.pl limit.pl")
        .parse_rules()
        .concat();
    assert!(!rules.contains("not "), "{rules}");
    let rules = directory
        .run_line("learn birds.pl limit.pl --negation on")
        .parse_rules()
        .concat();
    assert_contains(&rules, &["not "]);
    assert_contains(
        &directory.run_line("learn typo.pl").expect_failure(),
        &["typo.pl:1", "did you mean `max_body`?"],
    );
    assert_contains(
        &directory.run_line("learn bad.pl").expect_failure(),
        &["gain, exhaustive, none"],
    );
}
