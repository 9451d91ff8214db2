//! Data is never interpreted as code, and a failed write never loses a file.

use itertools::Itertools;

use crate::support::*;

/// Creates `t.csv` with a row per text, which is the row's key, attribute and class, and a `theory`
/// that predicts each class from the attribute.
fn create_identity_table(texts: &[&str]) -> TestDirectory {
    let rows = texts
        .iter()
        .map(|text| format!("\"{0}\",\"{0}\",\"{0}\"", text.replace('"', "\"\"")));
    let mut theory = String::from(
        ":- target(t.label). :- key([t.id]). :- type(code, [t.id, t.word, t.label]).\n",
    );
    for &text in texts {
        theory += &format!("label(R, {0}) :- [t.word = {0}].\n", ilp::Term::atom(text));
    }
    TestDirectory::with_files(&[
        ("t.csv", &format_csv("id,word,label", rows)),
        ("theory", &theory),
    ])
}

#[test]
fn spreadsheet_formulas_are_escaped_but_numbers_and_bare_signs_are_not() {
    let formulas = [
        "=1+1",
        "+A1",
        "-2+3",
        "@SUM(A1)",
        "-inf",
        "=HYPERLINK(\"x\",\"y\")",
        "＝1+1",
    ];
    let literals = ["-1", "+2.5", "-1e-3", "-1,5", "-5%", "+", "-", "=", "a=b"];
    let expected = formulas
        .iter()
        .map(|text| format!("'{text}"))
        .chain(literals.map(String::from))
        .map(|cell| PredictedRow::new(&cell, &cell))
        .collect_vec();
    let directory = create_identity_table(&[&formulas[..], &literals].concat());
    assert_eq!(directory.predict_rows("theory", "t.csv"), expected);
}

const INJECTION_STRINGS: [&str; 5] = [
    "'); DROP TABLE t; --",
    "a'). :- halt(3). %",
    "\"). #include \"x\". %*",
    "back\\",
    "two\nlines",
];

#[test]
fn sql_export_quotes_injection_strings() {
    let directory = create_identity_table(&INJECTION_STRINGS);
    let rows = INJECTION_STRINGS
        .map(|text| format!("({0}, {0}, NULL)", quote_sql_string(text)))
        .join(", ");
    directory.execute_sql(
        "t.db",
        &format!("CREATE TABLE t (id, word, label); INSERT INTO t VALUES {rows}"),
    );
    let mut expected = INJECTION_STRINGS.map(|text| PredictedRow::new(text, text));
    expected.sort();
    assert_eq!(
        directory.predict_rows_with_sql(&["theory"], "t.db"),
        expected
    );
}

#[test]
#[ignore = "needs swipl and clingo"]
fn prolog_and_asp_exports_quote_injection_strings() {
    let directory = create_identity_table(&INJECTION_STRINGS);
    let prolog_script = "ilp export theory t.csv --to prolog > t.pl
        swipl -q -g 'aggregate_all(count, distinct(X, label(X, X)), N), print(N)' -t halt t.pl";
    assert_eq!(directory.run_shell(prolog_script).expect_success(), "5");
    let asp_script = "(ilp export theory t.csv --to asp; echo '#show same(N) : N = #count { X : label(X, X) }.') | clingo -V0";
    assert_contains(&directory.run_shell(asp_script).stdout, &["same(5)"]);
}

/// Returns what `command` writes to a pseudoterminal.
#[cfg(target_os = "linux")]
fn run_in_terminal(directory: &TestDirectory, command: &str) -> String {
    directory
        .run_shell(&format!("TERM=xterm script -qc '{command}' /dev/null"))
        .stdout
}

#[cfg(target_os = "linux")]
#[test]
fn escape_sequences_in_data_never_reach_a_terminal_and_no_color_is_obeyed() {
    let escape_sequences = ["a\x1b]0;title\x07", "b\u{9b}2J"];
    let directory = create_identity_table(&escape_sequences);
    directory.write(
        "bad\x1b[2J.pl",
        format!(":- set('{}', 1).", escape_sequences[0]),
    );
    directory.write("state", r#"{"admissible": ["\u009b2J"]}"#);
    directory.write("policy", read_project_file("tests/formats/1/birds.pl"));
    for command in [
        "predict theory t.csv",
        "eval theory t.csv",
        "schema t.csv",
        "export theory --to sql",
        "export theory t.csv --to asp",
        "report theory t.csv",
        "query t.csv --goal [t.word=X]",
        "learn bad*.pl",
        "learn t.csv --target lable",
        "learn --help",
        "learn --nonsense",
        "act policy < state",
    ] {
        let output = run_in_terminal(&directory, &format!("NO_COLOR=1 ilp {command}"));
        assert!(
            output.len() > 20 && !output.contains(['\x1b', '\x07', '\u{9b}']),
            "{command}: {output:?}"
        );
    }
    let output = run_in_terminal(&directory, "env -u NO_COLOR ilp learn bad*.pl");
    assert!(
        output.contains("\x1b["),
        "expected colour codes in {output:?}"
    );
    assert!(
        !output.contains("\x1b[2J") && !output.contains("\x1b]"),
        "{output:?}"
    );
}

/// Creates `kb.pl`, its `theory`, and the existing output file `old`.
#[cfg(unix)]
fn create_directory_with_old_output() -> TestDirectory {
    let directory =
        TestDirectory::with_files(&[("kb.pl", &read_kb("birds.pl")), ("old", "original")]);
    directory.run_line("learn kb.pl -o theory").expect_success();
    directory
}

#[cfg(target_os = "linux")]
#[test]
fn failed_write_is_an_error_and_preserves_the_old_file() {
    let directory = create_directory_with_old_output();
    for command in ["learn kb.pl", "report theory kb.pl"] {
        for (script, expected) in [
            // With a file size limit of 0, each write fails as it does on a full disk.
            (
                format!("trap '' XFSZ; ulimit -f 0; ilp {command} -o old --force"),
                "cannot write",
            ),
            (format!("ilp {command} -o old/below"), "cannot write"),
            (
                format!("ilp {command} > /dev/full"),
                "cannot write the output",
            ),
        ] {
            assert_contains(&directory.run_shell(&script).expect_failure(), &[expected]);
        }
        assert_eq!(directory.read("old"), "original");
        assert_eq!(directory.count_entries(), 3);
    }
}

#[cfg(unix)]
#[test]
fn fatal_signal_preserves_the_old_file() {
    let directory = create_directory_with_old_output();
    // SIGXFSZ terminates the process during the write.
    assert_ne!(
        directory
            .run_shell("ulimit -c 0 -f 0; ilp learn kb.pl -o old --force")
            .exit_code,
        0
    );
    directory.write("slow.pl", "slow(X) :- between(1, 999999999999, X), X < 0.");
    let output =
        directory.run_shell("timeout -s KILL 0.3 ilp learn kb.pl slow.pl -o old --force; exit $?");
    assert_eq!(output.exit_code, 137);
    assert_eq!(directory.read("old"), "original");
}

#[cfg(unix)]
#[test]
fn broken_pipe_ends_a_command_without_an_error() {
    let directory = create_identity_table(&["a"]);
    directory.write(
        "t.csv",
        format_csv("id,word,label", (0..50_000).map(|id| format!("{id},a,a"))),
    );
    for command in [
        "predict theory t.csv",
        "query t.csv --goal '[t.id = X]'",
        "export theory t.csv --to prolog",
    ] {
        let output = directory.run_shell(&format!("set -o pipefail; ilp {command} | head -1"));
        assert_eq!(output.stderr, "", "{command}");
        assert_eq!(output.expect_success().lines().count(), 1, "{command}");
    }
}

#[cfg(unix)]
#[test]
fn input_is_never_overwritten_through_any_path() {
    let directory = create_directory_with_old_output();
    let shop = get_kb_path("shop");
    let wordnet = get_project_root().join("data/wordnet.sqlite");
    let setup_script = format!(
        "cp -r '{shop}' . && ln -s kb.pl link && cp '{}' nouns",
        wordnet.display()
    );
    directory.run_shell(&setup_script).expect_success();
    let checksum_command = "cksum kb.pl theory nouns shop/*";
    let original_checksums = directory.run_shell(checksum_command).expect_success();
    for command in [
        "learn kb.pl -o link",
        "learn kb.pl --wordnet nouns -o nouns",
        "learn shop --target returned -o shop/../shop/products.csv",
        "report theory kb.pl -o theory",
        "report theory link -o kb.pl",
    ] {
        assert_contains(
            &directory.run_line(command).expect_failure(),
            &["is an input"],
        );
    }
    assert_eq!(
        directory.run_shell(checksum_command).expect_success(),
        original_checksums
    );
}
