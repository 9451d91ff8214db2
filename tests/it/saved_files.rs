//! Common variations in how a file is saved or typed yield the same result as the clean file.

use itertools::Itertools;
use serde_json::Value as Json;

use crate::support::*;

fn generate_trace() -> String {
    let mut trace = String::new();
    for index in 0..12 {
        let object = ["crêpe", "pear", "coat"][index % 3];
        let container = ["fridge", "wardrobe"][index % 2];
        let reward = u8::from((object == "coat") == (container == "wardrobe"));
        trace += &format!(
            r#"{{"facts": [["holding", "{object}"]], "action": "put {object} in {container}", "reward": {reward}, "done": true}}"#
        );
        trace.push('\n');
    }
    trace
}

fn generate_table() -> String {
    let rows = (1..=60).map(|id| {
        let city = ["Zürich", "Málaga"][id % 2];
        let weight = id * 7 % 40;
        let label = weight > 20 && city == "Zürich";
        format!("{id},{city},{weight}.5,2024-03-{:02},{label}", id % 28 + 1)
    });
    format_csv("id,city,weight,day,label", rows)
}

/// Returns the learned theory with its comments, but without its directives.
fn learn_from_file(file_name: &str, contents: impl AsRef<[u8]>) -> String {
    let directory = TestDirectory::new();
    directory.write(file_name, contents);
    let flags = if file_name.ends_with("csv") {
        " --target label"
    } else {
        ""
    };
    let theory = directory
        .run_line(&format!("learn {file_name}{flags}"))
        .expect_success();
    theory
        .lines()
        .filter(|line| !line.starts_with(":-"))
        .join("\n")
}

fn run_schema(csv: &str) -> ProcessOutput {
    TestDirectory::with_files(&[("t.csv", csv)]).run_line("schema t.csv")
}

#[track_caller]
fn assert_same_schema(actual_csv: &str, expected_csv: &str) {
    assert_eq!(
        run_schema(actual_csv).expect_success(),
        run_schema(expected_csv).expect_success(),
        "{actual_csv}"
    );
}

#[test]
fn line_endings_encodings_and_whitespace_do_not_change_the_theory() {
    let facts = "sweet('crème brûlée').\nsweet(éclair).\n\
        pos(eat(éclair)).\npos(eat('crème brûlée')).\nneg(eat(fût)).\nneg(eat(mûr)).\n";
    for (file_name, text) in [
        ("t.pl", facts.into()),
        ("t.csv", generate_table()),
        ("t.jsonl", generate_trace()),
    ] {
        let expected = learn_from_file(file_name, &text);
        assert_contains(&expected, &[":-"]);
        for (variant, bytes) in [
            ("UTF-16LE", encode_utf16(&text, u16::to_le_bytes)),
            ("UTF-16BE", encode_utf16(&text, u16::to_be_bytes)),
            ("UTF-8 with a BOM", format!("\u{feff}{text}").into()),
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("CR", text.replace('\n', "\r").into()),
            (
                "extra whitespace",
                format!("\n\n{}", text.replace('\n', " \t\n\n")).into(),
            ),
            ("no final newline", text.trim_end().into()),
        ] {
            assert_eq!(
                learn_from_file(file_name, bytes),
                expected,
                "{file_name}, {variant}"
            );
        }
    }
}

#[test]
fn latin1_file_is_rejected_with_its_line_number_and_a_conversion_command() {
    for (file_name, text, expected_line) in [
        ("t.pl", "sweet(jam).\n% Größe\nsweet(éclair).\n".into(), 2),
        ("t.csv", generate_table(), 2),
        ("t.jsonl", generate_trace(), 1),
    ] {
        let bytes = text
            .chars()
            .map(|character| u8::try_from(character).unwrap())
            .collect_vec();
        let directory = TestDirectory::new();
        directory.write(file_name, bytes);
        assert_contains(
            &directory.run_ilp(&["schema", file_name]).expect_failure(),
            &[
                &format!("{file_name}, line {expected_line}"),
                "not valid UTF-8",
                "iconv",
            ],
        );
    }
}

#[test]
fn non_latin_text_is_preserved() {
    for word in ["Москва", "東京", "القاهرة", "🙂"] {
        let table = generate_table()
            .replace("Zürich", word)
            .replace("Málaga", &format!("{word}2"));
        assert_contains(&learn_from_file("t.csv", table), &[word]);
        assert_contains(
            &learn_from_file("t.jsonl", generate_trace().replace("wardrobe", word)),
            &[word],
        );
    }
}

#[test]
fn units_row_and_zero_date_do_not_change_the_schema() {
    let table = generate_table();
    assert_same_schema(&table.replacen('\n', "\n,,kg/m2,,\n", 1), &table);
    assert_same_schema(
        &table.replace("2024-03-09", "0000-00-00"),
        &table.replace("2024-03-09", ""),
    );
    // A first row whose numbers are missing is data, not a units row.
    let output = run_schema(&table.replacen('\n', "\n,Zürich,none,,\n", 1));
    assert_contains(&output.expect_success(), &["61 rows"]);
}

#[test]
fn trace_may_be_an_array_and_have_comments_uppercase_keys_quoted_numbers_and_extra_fields() {
    let trace = generate_trace();
    let expected = learn_from_file("t.jsonl", &trace);
    let array = Json::from(parse_json_lines(&trace));
    assert_eq!(learn_from_file("t.json", format!("{array:#}")), expected);
    for variant in [
        format!("# a run\n```json\n{trace}```\n"),
        trace.replace('\n', ",\n"),
        trace.replace("facts", "Facts").replace("reward", "REWARD"),
        trace
            .replace(": 1,", r#": "1","#)
            .replace(": 0,", ": false,")
            .replace("true", "1"),
        trace.replace('{', r#"{"seen": {"text": "a hall"}, "admissible": null, "#),
    ] {
        assert_eq!(learn_from_file("t.jsonl", &variant), expected, "{variant}");
    }
}

#[test]
fn typo_in_a_trace_is_reported_with_its_line_number() {
    for (original, typo, expected) in [
        ("facts", "fact", "did you mean `facts`?"),
        (": 0,", ": NaN,", "expected value at column"),
        ("put pear in wardrobe", "", "needs an `action`"),
    ] {
        let mut lines = generate_trace().lines().map(String::from).collect_vec();
        lines[1] = lines[1].replacen(original, typo, 1);
        let output =
            TestDirectory::with_files(&[("t.jsonl", &lines.join("\n"))]).run_line("learn t.jsonl");
        assert_contains(&output.expect_failure(), &["t.jsonl:2:", expected]);
    }
}

#[test]
fn total_rows_a_footer_and_a_uniform_unit_do_not_change_the_schema() {
    let table = generate_table();
    for variant in [
        format!("{table}Total général,,1200,,60\n"),
        format!("{table}Grand total,,1200,,\nExported on 05/01/2025 by Marie\n"),
        table.replace("\n31,", "\nSub-total,,590,,\n31,"),
        table.replace(".5,", ".5 kg,"),
    ] {
        assert_same_schema(&variant, &table);
    }
    let mixed_units = table
        .replace(".5,", ".5 kg,")
        .replacen("14.5 kg", "14.5 g", 1);
    assert_contains(
        &run_schema(&mixed_units).stderr,
        &["line 3", "is not a number"],
    );
    let firms = "firm,land,staff\nTotal,France,9\nShell,UK,8\nTotal Access,France,1\n";
    assert_contains(&run_schema(firms).expect_success(), &["3 rows"]);
}

/// Creates 60 bills, and two tickets for each bill id from 100 to 159. The range of `ticket_id`
/// contains those ids too.
fn create_bill_tables(first_bill_id: usize) -> TestDirectory {
    let bills = (0..60).map(|index| format!("{},{}", first_bill_id + index, index % 3 == 0));
    let tickets = (0..120).map(|index| {
        let bill_index = index / 2;
        let kind = if bill_index % 3 == 0 {
            "Réclamation"
        } else {
            "Question"
        };
        format!("{},{},{kind}", 90 + index, 100 + bill_index)
    });
    TestDirectory::with_files(&[
        ("db/bills.csv", &format_csv("bill_id,label", bills)),
        (
            "db/tickets.csv",
            &format_csv("ticket_id,bill_id,kind", tickets),
        ),
    ])
}

#[test]
fn duplicate_key_is_reported_and_does_not_change_the_foreign_keys() {
    let directory = create_bill_tables(100);
    directory.write(
        "db/bills.csv",
        directory.read("db/bills.csv") + "103,true\n",
    );
    let output = directory.run_line("schema db --target label");
    assert_contains(
        &output.stderr,
        &["bills.bill_id is repeated or empty in 1 row"],
    );
    let schema = output.expect_success();
    let (_, foreign_keys) = schema.split_once("foreign keys\n").unwrap();
    assert_eq!(foreign_keys.trim(), "tickets.bill_id -> bills.bill_id");
}

fn collect_eval_warnings(directory: &TestDirectory) -> String {
    let theory = ":- target(bills.label). :- default(false).
        label(B, true) :- [bills.bill_id -> tickets.bill_id, tickets.kind = 'Réclamation'].";
    directory.write("theory", theory);
    directory.run_line("eval theory db").stderr
}

#[test]
fn test_data_that_no_rule_can_match_is_reported() {
    let directory = create_bill_tables(100);
    assert_eq!(collect_eval_warnings(&directory), "");
    directory.write(
        "db/tickets.csv",
        directory.read("db/tickets.csv").to_uppercase(),
    );
    assert_eq!(collect_eval_warnings(&directory), "");
    assert_contains(
        &collect_eval_warnings(&create_bill_tables(500)),
        &["no value of bills.bill_id is found in tickets.bill_id"],
    );
}

#[test]
fn sql_export_parses_formatted_numbers_stored_as_text() {
    for (column_type, cells) in [
        ("number", ["2,500.50", "$1,999", "(3,000)", "2 100", "12"]),
        (
            "comma_number",
            ["2\u{a0}500,50", "1.999,00 €", "-3.000,0", "2100", "12,5"],
        ),
    ] {
        let theory = format!(
            ":- target(t.label). :- key([t.id]). :- default(no). :- type(key, [t.id]). :- type(text, [t.label]).
            :- type({column_type}, [t.sum]). label(R, yes) :- [t.sum > 2000]."
        );
        let csv_rows = cells
            .iter()
            .zip(1..)
            .map(|(cell, id)| format!("{id};{cell}"));
        let sql_rows = cells
            .iter()
            .zip(1..)
            .map(|(cell, id)| format!("({id}, '{cell}')"))
            .join(", ");
        let directory = TestDirectory::with_files(&[
            ("theory", &theory),
            ("t.csv", &format_csv("id;sum", csv_rows)),
        ]);
        directory.execute_sql(
            "t.db",
            &format!("CREATE TABLE t (id, sum); INSERT INTO t VALUES {sql_rows}"),
        );
        let predictions = directory.predict_rows_with_sql(&["theory"], "t.db");
        assert_eq!(
            predictions.iter().map(|row| &row.class).join(" "),
            "yes no no yes no"
        );
        assert_eq!(predictions, directory.predict_rows("theory", "t.csv"));
    }
}
