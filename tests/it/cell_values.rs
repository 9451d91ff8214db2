//! The meaning of a cell: spellings, missing-value markers, units and two-digit years.

use itertools::Itertools;

use crate::support::*;

const ROW_COUNT: usize = 90;

/// A table `id,x,y`, in which `format_row` gives `x` and `y` for each row index.
fn format_table(format_row: impl Fn(usize) -> String) -> String {
    let rows = (0..ROW_COUNT).map(|index| format!("{},{}", index + 1, format_row(index)));
    format_csv("id,x,y", rows)
}

/// `x` cycles through `values`, and the first of them has the class `hit`.
fn format_categories(values: &[&str]) -> String {
    format_table(|index| {
        let value_index = index % values.len();
        format!("{},{}", values[value_index], get_class(value_index == 0))
    })
}

/// `x` is a permutation of 0 to 89, and the class is `hit` from 50.
fn format_measurements(format_value: impl Fn(usize) -> String) -> String {
    format_table(|index| {
        let value = index * 7 % ROW_COUNT;
        format!("{},{}", format_value(value), get_class(value >= 50))
    })
}

fn format_labels(labels: [&str; 4]) -> String {
    format_table(|index| format!("v{},{}", index % 4, labels[index % 4]))
}

fn get_class(is_hit: bool) -> &'static str {
    if is_hit { "hit" } else { "miss" }
}

fn run_learn(table: &str, flags: &str) -> ProcessOutput {
    let directory = TestDirectory::with_files(&[("t.csv", table)]);
    directory.run_line(format!("learn t.csv --target y --allow-leaks {flags}").trim())
}

fn run_predict(theory: &str, table: &str, flags: &str) -> ProcessOutput {
    let directory = TestDirectory::with_files(&[("theory", theory), ("t.csv", table)]);
    directory.run_line(format!("predict theory t.csv {flags}").trim())
}

fn learn_theory(table: &str) -> String {
    run_learn(table, "--ignore id").expect_success()
}

#[track_caller]
fn assert_predicts_labels(theory: &str, table: &str) {
    let output = run_predict(theory, table, "");
    assert_eq!(output.stderr, "");
    let predictions = parse_predictions(&output.expect_success());
    for (prediction, record) in predictions.iter().zip_eq(parse_csv(table)) {
        assert_eq!(prediction.class, &record[2], "{theory}");
    }
}

#[test]
fn equivalent_forms_have_the_same_predictions() {
    for (learned, variants) in [
        (["4", "5", "none"], ["4.00", "5.0", "none"]),
        (["4.0", "5.0", "none"], ["4", "5", "none"]),
        (["Évry", "Nîmes", "Sète"], ["éVRY", "NÎMES", "SÈTE"]),
        (
            ["Évry", "Nîmes", "Sète"],
            ["E\u{301}vry", "Ni\u{302}mes", "Se\u{300}te"],
        ),
    ] {
        let theory = run_learn(&format_categories(&learned), "--column x=text").expect_success();
        assert_predicts_labels(&theory, &format_categories(&variants));
    }
}

#[test]
fn markers_and_bounds_leave_a_column_numeric() {
    for replacement in [r"\N", "<20", "<= 19"] {
        let table = format_measurements(|value| match value {
            0..20 => replacement.into(),
            _ => format!("{value}.5"),
        });
        let theory = learn_theory(&table);
        assert_contains(&theory, &["type(number, [t.x])"]);
        assert_predicts_labels(&theory, &table);
    }
}

#[test]
fn malformed_cell_among_measurements_is_an_error() {
    let table = format_measurements(|value| format!("{value}.5")).replacen(",14.5", ",14..5", 1);
    assert_contains(
        &run_learn(&table, "").expect_failure(),
        &["line 4", "`14..5`", "x=text"],
    );
    run_learn(&table, "--column x=text").expect_success();
}

#[test]
fn na_is_a_class_only_with_evidence_or_a_flag() {
    let table = format_labels(["NA", "ZA", "BW", ""]);
    let predictions = run_predict(&learn_theory(&table), &table, "").expect_success();
    assert_eq!(parse_predictions(&predictions)[0].class, "NA");

    let table = format_labels(["NA", "POS", "NEG", "NEG"]);
    assert_contains(
        &run_learn(&table, "").expect_failure(),
        &["`NA`", "y=na_value"],
    );
    let theory = run_learn(&table, "--column y=na_value").expect_success();
    assert_predicts_labels(&theory, &table);
    let theory = run_learn(&table, "--column y=na_missing").expect_success();
    assert_contains(&theory, &["classes(['NEG', 'POS'])"]);

    let theory = learn_theory(&format_labels(["NA", "yes", "no", "no"]));
    assert_contains(&theory, &["classes([no, yes])"]);
}

#[test]
fn numbers_on_two_scales_are_an_error() {
    for (even, odd) in [("£#", "₹#"), ("# CHF", "# SEK"), ("#%", "0.#")] {
        let table = format_measurements(|value| {
            let pattern = if value % 2 == 0 { even } else { odd };
            pattern.replace('#', &value.to_string())
        });
        let error = run_learn(&table, "").expect_failure();
        assert_contains(&error, &["line 3", "`x`", "different units"]);
        run_learn(&table, "--ignore x").expect_success();
    }
}

#[test]
fn version_with_trailing_zero_is_distinct() {
    let table = format_categories(&["2.10", "2.1", "2.9"]);
    assert_predicts_labels(&learn_theory(&table), &table);
    let prices = format_categories(&["2.10", "2.5", "2.99"]);
    assert_contains(&learn_theory(&prices), &["type(number, [t.x])"]);
}

#[test]
fn ambiguous_century_needs_a_window() {
    let table = format_measurements(|value| format!("17 Mar {}", value + 10));
    assert_contains(
        &run_learn(&table, "").expect_failure(),
        &["`x`", "years_from_"],
    );
    let theory = run_learn(&table, "--column x=years_from_1905").expect_success();
    assert_contains(&theory, &["years_from(1905)", "'1960-01-01'"]);
    assert_predicts_labels(&theory, &table);
}

#[test]
fn year_first_dates_are_not_read_as_day_first() {
    let table = format_table(|index| format!("24/0{}/{},a", index % 9 + 1, index % 15 + 13));
    assert_contains(
        &run_learn(&table, "").expect_failure(),
        &["date_dmy", "date_ymd"],
    );
}

#[test]
fn different_coding_is_an_error() {
    let percentages = format_measurements(|value| format!("{value}.25%"));
    let fractions = format_measurements(|value| format!("0.{value:02}"));
    let pounds = format_measurements(|value| format!("£{value}.25"));
    let rupees = format_measurements(|value| format!("₹{value}.25"));
    let words = format_categories(&["True", "False"]);
    let digits = format_categories(&["1", "0"]);
    for (learned, recoded) in [
        (&percentages, &fractions),
        (&fractions, &percentages),
        (&pounds, &rupees),
        (&words, &digits),
    ] {
        let error = run_predict(&learn_theory(learned), recoded, "").expect_failure();
        assert_contains(&error, &["t.x has", "was learned from"]);
    }
    let plain_numbers = format_measurements(|value| format!("{value}.25"));
    assert_predicts_labels(&learn_theory(&percentages), &plain_numbers);
    run_predict(&learn_theory(&pounds), &rupees, "--column x=number").expect_success();
}

#[test]
fn different_scale_or_vocabulary_is_a_warning() {
    let kilograms = format_measurements(|value| format!("{value}.5"));
    let grams = format_measurements(|value| format!("{value}500"));
    let grams = grams.replace(",0500", ",500");
    let names = format_categories(&["north", "south", "west"]);
    let initials = format_categories(&["n", "s", "w"]);
    for (learned, recoded) in [
        (&kilograms, &grams),
        (&grams, &kilograms),
        (&names, &initials),
    ] {
        let output = run_predict(&learn_theory(learned), recoded, "");
        assert_contains(&output.stderr, &["warning", "t.x has"]);
        output.expect_success();
    }
}

#[test]
fn column_flag_may_name_a_column_that_no_rule_reads() {
    let table = format_categories(&["a", "b"]);
    let wider_table = table.replace('\n', ",7\n").replacen(",7", ",z", 1);
    let theory = learn_theory(&table);
    for flags in ["--column t.z=code", "--column z=code"] {
        run_predict(&theory, &wider_table, flags).expect_success();
    }
    let error = run_predict(&theory, &wider_table, "--column t.w=code").expect_failure();
    assert_contains(&error, &["no column `t.w`"]);
}

/// A sale is a `hit` if its shop's index is even. The sales spell every shop in lower case.
fn create_shop_tables() -> TestDirectory {
    let shops = (0..30).map(|index| format!("É{index}X,{}", ["city", "rural"][index % 2]));
    let sales = (0..300).map(|index| {
        let shop_index = index * 7 % 30;
        format!("{index},é{shop_index}x,{}", get_class(shop_index % 2 == 0))
    });
    TestDirectory::with_files(&[
        ("data/shop.csv", &format_csv("shop_id,area", shops)),
        ("data/sale.csv", &format_csv("sale_id,shop_id,y", sales)),
    ])
}

#[test]
fn keys_in_another_case_are_joined() {
    let directory = create_shop_tables();
    directory
        .run_line("learn data --target y -o theory")
        .expect_success();
    assert_contains(&directory.read("theory"), &["shop.area", "ignore_case"]);
    let metrics = directory.run_line("eval theory data --json").parse_json();
    assert_eq!(metrics["accuracy"], 1.0);
}

#[test]
fn join_follows_the_collation_of_the_parent_key() {
    for (collation, expected) in [("NOCASE", true), ("BINARY", false)] {
        let directory = TestDirectory::new();
        let statements = format!(
            "CREATE TABLE shop (code TEXT COLLATE {collation} PRIMARY KEY, area TEXT);
            CREATE TABLE sale (id INTEGER PRIMARY KEY, shop TEXT REFERENCES shop, y TEXT);
            WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199)
            INSERT INTO sale SELECT i, 's' || (i % 20), IIF(i % 20 < 8, 'hit', 'miss') FROM n;
            INSERT INTO shop SELECT DISTINCT UPPER(shop), IIF(y = 'hit', 'city', 'rural') FROM sale"
        );
        directory.execute_sql("t.db", &statements);
        let output = directory.run_line("learn t.db --target y");
        assert_eq!(output.stderr.contains("have no match"), !expected);
        let theory = output.expect_success();
        assert_eq!(theory.contains("shop.area"), expected, "{theory}");
    }
}

/// With more than 1000 distinct values, `--in-database` fetches only the bounds of the column.
#[test]
fn range_of_numbers_stored_as_text_is_numeric_in_both_backends() {
    let directory = TestDirectory::new();
    directory.execute_sql(
        "t.db",
        "CREATE TABLE t (id INTEGER PRIMARY KEY, x TEXT, y TEXT);
        WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
        INSERT INTO t SELECT i, i || '.5', IIF(i > 600, 'hit', 'miss') FROM n",
    );
    for backend_flag in ["--in-database=off", "--in-database"] {
        let command = format!("learn t.db --target y --method rila {backend_flag}");
        assert_contains(
            &directory.run_line(&command).expect_success(),
            &["range(2.5, 1200.5)"],
        );
    }
}
