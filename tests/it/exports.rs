//! Exported theories. `cargo test -- --ignored` runs them in SWI-Prolog and clingo, which must be on `PATH`.

use std::collections::BTreeMap;

use ilp::Term;
use itertools::Itertools;
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::random_program::{DERIVED_PREDICATES, generate_program, list_derivable_atoms};
use crate::support::*;

/// clingo's exit code for a satisfiable program whose search space is exhausted.
const CLINGO_ALL_MODELS_FOUND: i32 = 30;

/// The confidence of each example that is predicted true.
type Confidences = BTreeMap<Term, f64>;

fn predict_with_prolog(directory: &TestDirectory, examples: &[Term]) -> Confidences {
    let export = directory
        .run_line("export theory.pl kb.pl --to prolog")
        .expect_success();
    directory.write("export.pl", &export);
    let mut driver = String::from(
        ":- encoding(utf8). :- style_check(-discontiguous). :- dynamic(ilp_confidence/2). set(_, _).
        print_predictions :- style_check(-discontiguous), consult(kb), consult(export),
            forall((test_example(N, A), once(A)), ((ilp_confidence(A, C) -> true ; C = 1), format('~w ~w~n', [N, C]))).\n",
    );
    for (index, example) in examples.iter().enumerate() {
        driver += &format!("test_example({index}, {example}).\n");
    }
    directory.write("driver.pl", driver);
    let output = directory.run_program(
        "swipl",
        &["-q", "-g", "print_predictions", "-t", "halt", "driver.pl"],
        "",
    );
    assert!(
        !output.stderr.contains("ERROR"),
        "{}\n{export}",
        output.stderr
    );
    let mut confidences = Confidences::new();
    for line in output.expect_success().lines() {
        if let Some((index, confidence)) = line.split_once(' ') {
            let example = &examples[index.parse::<usize>().unwrap()];
            confidences.insert(example.clone(), confidence.parse().unwrap());
        }
    }
    confidences
}

/// The ASP export writes quoted atoms as strings; this converts them back.
fn parse_asp_atom(text: &str) -> Term {
    parse_term(text).replace_subterms(&mut |subterm| match subterm {
        Term::Text(string) => Some(Term::atom(string.clone())),
        _ => None,
    })
}

fn predict_with_clingo(directory: &TestDirectory, examples: &[Term]) -> Confidences {
    let export = directory
        .run_line("export theory.pl kb.pl --to asp")
        .expect_success();
    directory.write("export.lp", &export);
    let output = directory.run_program("clingo", &["export.lp", "--outf=2", "0"], "");
    assert_eq!(
        output.exit_code, CLINGO_ALL_MODELS_FOUND,
        "{}\n{export}",
        output.stderr
    );
    let response: Json = output.stdout.parse().unwrap();
    let models = response["Call"][0]["Witnesses"].as_array().unwrap();
    assert_eq!(models.len(), 1);
    let model = models[0]["Value"].as_array().unwrap();
    let atoms = model
        .iter()
        .map(|atom| parse_asp_atom(atom.as_str().unwrap()))
        .collect_vec();
    let mut confidences = Confidences::new();
    for example in examples.iter().filter(|example| atoms.contains(example)) {
        let confidence = atoms.iter().find_map(|atom| match atom.as_callable() {
            Some(("ilp_confidence", [subject, millionths])) if subject == example => {
                Some(millionths.to_string().parse::<f64>().unwrap() / 1e6)
            }
            _ => None,
        });
        confidences.insert(example.clone(), confidence.unwrap_or(1.0));
    }
    confidences
}

/// Asserts that both exports of `theory.pl` predict as `ilp predict` does on `kb.pl`. Returns the
/// number of examples that are predicted true.
fn compare_exports_with_predict(directory: &TestDirectory) -> usize {
    let mut examples = Vec::new();
    let mut expected = Confidences::new();
    for record in parse_csv(
        &directory
            .run_line("predict theory.pl kb.pl")
            .expect_success(),
    ) {
        let example = parse_term(&record[0]);
        if &record[1] == "true" {
            expected.insert(example.clone(), record[2].parse().unwrap());
        }
        examples.push(example);
    }
    assert_eq!(
        predict_with_prolog(directory, &examples),
        expected,
        "{}",
        directory.read("export.pl")
    );
    assert_eq!(
        predict_with_clingo(directory, &examples),
        expected,
        "{}",
        directory.read("export.lp")
    );
    expected.len()
}

#[test]
#[ignore = "needs swipl and clingo"]
fn exports_match_predict_on_every_knowledge_base() {
    for path in list_knowledge_bases() {
        let directory = TestDirectory::with_files(&[("kb.pl", &read_project_file(path))]);
        directory
            .run_line("learn kb.pl -o theory.pl")
            .expect_success();
        assert!(compare_exports_with_predict(&directory) > 0);
    }
}

#[test]
#[ignore = "needs swipl and clingo"]
fn exports_preserve_quoted_atoms_decimals_and_nested_negation() {
    let theory = ":- target(ok/1).
        ok(X) :- not (part(X, P), not sound(P)), size(X, S), number(S), S + 0.25 > 1.5.
        ok(X) :- tag(X, 'a \"b\" \\\\ c'), not missing(X).
        ok(X) :- tag(X, [red, f(1)]).";
    let input = ":- encoding(utf8).
        size(a, 1.3). size(b, 1.25). size(c, unknown). size(d, 7). size('É e', 2). part(a, p). part(d, q). sound(p).
        tag(f, 'a \"b\" \\\\ c'). tag(g, [red, f(1)]). tag(h, [red]).
        pos(ok(a)). neg(ok(b)). neg(ok(c)). neg(ok(d)). pos(ok('É e')). pos(ok(f)). pos(ok(g)). neg(ok(h)).";
    let directory = TestDirectory::with_files(&[("theory.pl", theory), ("kb.pl", input)]);
    assert_eq!(compare_exports_with_predict(&directory), 4);
}

#[test]
#[ignore = "needs swipl"]
fn prolog_export_fails_undefined_arithmetic() {
    let theory = ":- target(ok/1).
        ok(X) :- load(X, L), L > 2.
        ok(X) :- load(X, L), 1 / L > 5.
        ok(X) :- kind(X, K), Sum is sum(L, share(K, L)), Sum =< 0.6.";
    let input = "load(a, 3). load(b, pi). load(c, heavy). load(d, 0). load(e, 0.1).
        kind(f, k). share(k, 0.1). share(k, 0.2). share(k, 0.3). share(k, e).";
    let directory = TestDirectory::with_files(&[("theory.pl", theory), ("kb.pl", input)]);
    let examples = ["a", "b", "c", "d", "e", "f"].map(|name| parse_term(&format!("ok({name})")));
    let derived = predict_with_prolog(&directory, &examples).into_keys();
    assert_eq!(
        derived.map(|atom| atom.to_string()).join(" "),
        "ok(a) ok(e) ok(f)"
    );
}

#[test]
fn prolog_export_renames_a_reserved_target_and_rejects_a_reserved_background_predicate() {
    let export_prolog = |theory| {
        TestDirectory::with_files(&[("theory.pl", theory), ("kb.pl", "length(a, 3). ajar(a).")])
            .run_line("export theory.pl kb.pl --to prolog")
    };
    let output = export_prolog(":- target(close/1). close(X) :- ajar(X).");
    assert_contains(&output.stderr, &["close/1", "ilp_close/1"]);
    assert_contains(&output.expect_success(), &["ilp_close(X) :- ajar(X)."]);
    let output = export_prolog(":- target(long/1). long(X) :- length(X, 3).");
    assert_contains(&output.expect_failure(), &["length/2", "rename"]);
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 40, ..create_proptest_config(40) })]

    #[test]
    #[ignore = "needs swipl and clingo"]
    fn exports_match_predict_on_random_programs(program in generate_program()) {
        let targets = DERIVED_PREDICATES.map(|index| format!(":- target(p{index}/2).\n")).join("");
        let examples = list_derivable_atoms().map(|atom| format!("pos({atom}).\n")).join("");
        let directory = TestDirectory::with_files(&[
            ("theory.pl", &(targets + &program.format_rules())),
            ("kb.pl", &(program.format_facts() + &examples)),
        ]);
        let facts = program.evaluate_naively();
        let derived = facts.iter().filter(|fact| DERIVED_PREDICATES.contains(&fact.predicate));
        prop_assert_eq!(compare_exports_with_predict(&directory), derived.count());
    }
}

proptest! {
    #![proptest_config(create_proptest_config(60))]

    /// The generator writes the ASP program, so this test does not depend on the exporter.
    #[test]
    #[ignore = "needs clingo"]
    fn evaluator_matches_clingo(program in generate_program()) {
        let asp_text = program.format_facts() + &program.format_asp_rules();
        let prolog_text = program.format_facts() + &program.format_rules();
        let output = TestDirectory::new().run_program("clingo", &["-V0", "-Wnone"], &asp_text);
        assert_eq!(output.exit_code, CLINGO_ALL_MODELS_FOUND, "{}", output.stderr);
        for predicate in DERIVED_PREDICATES {
            let expected = output
                .stdout
                .split_whitespace()
                .filter_map(|atom| atom.strip_prefix(&format!("p{predicate}("))?.strip_suffix(')'))
                .sorted()
                .join(" ");
            let actual = run_query(&prolog_text, &format!("p{predicate}(X, Y)"));
            prop_assert_eq!(actual, Ok(expected), "{}", program.format_rules());
        }
    }
}

fn export_asp(theory: &str, facts: &str) -> ProcessOutput {
    TestDirectory::with_files(&[("theory.pl", theory), ("kb.pl", facts)])
        .run_line("export theory.pl kb.pl --to asp")
}

#[test]
fn asp_export_rejects_rules_that_fixed_point_scaling_would_change() {
    let threshold_rule = "big(X) :- side(X, S), S > 2.";
    for (theory, facts, expected) in [
        (
            "big(X) :- side(X, S), S * S > 2.",
            "side(a, 1.5).",
            &["S * S", "scaled"][..],
        ),
        (
            "twin(X) :- side(X, S), side(b, S).",
            "side(a, 1). side(b, 1.0).",
            &["scaled"],
        ),
        (
            threshold_rule,
            "side(a, 0.0000000001). side(b, 9).",
            &["32-bit"],
        ),
    ] {
        assert_contains(&export_asp(theory, facts).expect_failure(), expected);
    }
    assert_contains(
        &export_asp(threshold_rule, "side(7, 1.5).").expect_success(),
        &["S > 20", "side(7, 15)."],
    );
}

#[test]
fn asp_export_rejects_answers_that_clingo_would_change() {
    for (theory, exact_facts, inexact_facts) in [
        (
            // As floats, 0.1 + 0.2 exceeds 0.3.
            ":- target(t/1). t(X) :- v(X, A, B), A + B > 0.3.",
            "v(a, 0.1, 0.3). pos(t(a)).",
            "v(a, 0.1, 0.2). pos(t(a)).",
        ),
        (
            // The domain of `M` has only the input's constants.
            ":- target(t/1). t(X) :- v(X, N), K is N + 1, big(K). big(M) :- M > 2.",
            "v(a, 1). pos(t(a)).",
            "v(a, 5). pos(t(a)).",
        ),
    ] {
        export_asp(theory, exact_facts).expect_success();
        assert_contains(
            &export_asp(theory, inexact_facts).expect_failure(),
            &["`t(a)` differently"],
        );
    }
}

#[test]
fn asp_export_rejects_32_bit_overflow() {
    for (rule, facts_in_range, overflowing_facts) in [
        (
            "t(X) :- v(X, _, N), N * N > 9.",
            "v(a, 1, 40000).",
            "v(a, 1, 50000).",
        ),
        (
            ":- target(t/1). t(N) :- N * N > 9.",
            "pos(t(40000)).",
            "pos(t(50000)).",
        ),
        (
            "t(X) :- v(X, _, _), not (v(X, _, N), M is N + N, M < 0).",
            "v(a, 1, 1000000000).",
            "v(a, 1, 2000000000).",
        ),
        (
            "t(X) :- v(X, _, _), S is sum(N, v(X, _, N)), S > 0.",
            "v(a, 1, 200000000.5). v(b, 2, 200000000.5).",
            "v(a, 1, 200000000.5). v(a, 2, 200000000.5).",
        ),
    ] {
        export_asp(rule, facts_in_range).expect_success();
        assert_contains(
            &export_asp(rule, overflowing_facts).expect_failure(),
            &["32-bit"],
        );
    }
    let directory = TestDirectory::with_files(&[
        (
            "theory",
            ":- target(a.y). y(R, big) :- [a.id -> b.a_id, sum(b.n) > 5].",
        ),
        ("a.csv", "id,y\n1,big\n"),
        ("b.csv", "a_id,n\n1,2000000000\n1,2000000000\n"),
    ]);
    assert_contains(
        &directory
            .run_line("export theory a.csv b.csv --to asp")
            .expect_failure(),
        &["32-bit"],
    );
}

#[test]
fn json_export_lists_each_clause_with_its_literals() {
    let clause = "0.5 :: p(X) :- q(X, 'a b'), \\+ r(X).";
    let export = TestDirectory::with_files(&[("theory.pl", clause)])
        .run_line("export theory.pl --to json")
        .parse_json();
    assert_eq!(
        export["clauses"],
        json!([{"text": clause, "head": "p(X)", "body": ["q(X, 'a b')", "\\+ r(X)"], "confidence": 0.5}])
    );
}
