//! Rules learned from tables.

#[path = "../../tools/synthetic/database.rs"]
mod database;

use database::{DatabaseShape, SyntheticDatabase};
use fastrand::Rng;
use itertools::Itertools;

use crate::learning::generate_trains;
use crate::support::*;

fn measure_accuracy(directory: &TestDirectory, theory: &str, input: &str) -> f64 {
    let metrics = directory
        .run_ilp(&["eval", theory, input, "--json"])
        .parse_json();
    metrics["accuracy"].as_f64().unwrap()
}

#[test]
fn planted_rules_are_recovered() {
    let directory = TestDirectory::new();
    let generator = SyntheticDatabase::new(
        DatabaseShape {
            table_count: 8,
            row_count: 3000,
            foreign_key_count: 2,
        },
        1,
    );
    generator
        .write_sqlite(&directory.get_path("train.db"), 1)
        .unwrap();
    generator
        .write_sqlite(&directory.get_path("test.db"), 2)
        .unwrap();
    directory.write("planted", generator.format_theory());
    assert_eq!(measure_accuracy(&directory, "planted", "test.db"), 1.0);
    for (flags, min_accuracy) in [
        ("--method crossmine", 0.985),
        ("--method foil", 0.985),
        ("--extras off", 0.85),
    ] {
        directory
            .run_line(&format!("learn train.db --target label -o theory {flags}"))
            .expect_success();
        let accuracy = measure_accuracy(&directory, "theory", "test.db");
        assert!(accuracy >= min_accuracy, "{flags}: {accuracy}");
    }
}

#[test]
fn three_classes_with_quoted_names_and_a_missing_value_need_two_rules() {
    let weights = ["0.3", "1", "1.5", "2", "", "3", "8", "25"];
    let rows = weights
        .iter()
        .cartesian_product(["Yes", "No", "No"])
        .map(|(weight, glass)| {
            let class = if glass == "Yes" {
                "By Hand"
            } else if weight.parse().is_ok_and(|weight: f64| weight <= 2.0) {
                "Post-Box"
            } else {
                "\"Truck, big\""
            };
            format!("{glass},{weight},{class}")
        });
    let directory =
        TestDirectory::with_files(&[("t.csv", &format_csv("Glass?,net (kg),way", rows))]);
    assert_eq!(
        directory
            .run_line("learn t.csv --target way")
            .parse_rules()
            .len(),
        2
    );
    for method in TABLE_METHODS {
        directory
            .run_line(&format!(
                "learn t.csv --target way -o theory --method {method}"
            ))
            .expect_success();
        assert_eq!(
            measure_accuracy(&directory, "theory", "t.csv"),
            1.0,
            "{}",
            directory.read("theory")
        );
    }
    assert_eq!(
        directory.predict_rows("theory", "t.csv")[13],
        PredictedRow::new("14", "Truck, big")
    );
}

/// `get_label` receives the amounts of a customer's sales.
fn create_customer_tables(get_label: fn(&[u32]) -> bool) -> TestDirectory {
    let mut rng = Rng::with_seed(3);
    let mut customers = Vec::new();
    let mut sales = Vec::new();
    for id in 0..400 {
        let amounts = (0..rng.usize(..7)).map(|_| rng.u32(1..100)).collect_vec();
        customers.push(format!("{id},{}", get_label(&amounts)));
        sales.extend(amounts.iter().map(|amount| format!("{id},{amount}")));
    }
    TestDirectory::with_files(&[
        ("db/customer.csv", &format_csv("id,y", customers)),
        ("db/sale.csv", &format_csv("customer_id,amount", sales)),
    ])
}

#[track_caller]
fn assert_learned(expected: &str, get_label: fn(&[u32]) -> bool) {
    let rules = create_customer_tables(get_label)
        .run_line("learn db --target y")
        .parse_rules();
    assert_eq!(rules.len(), 1, "{rules:?}");
    assert_contains(&rules[0], &[expected]);
}

#[test]
fn each_aggregate_is_learned() {
    assert_learned("count(sale) >= 5", |amounts| amounts.len() >= 5);
    assert_learned("sum(sale.amount) >= 2", |amounts| {
        amounts.iter().sum::<u32>() > 240
    });
    assert_learned("avg(sale.amount) =< ", |amounts| {
        amounts.iter().sum::<u32>() < 35 * amounts.len() as u32
    });
    assert_learned("min(sale.amount) >= ", |amounts| {
        amounts.iter().min().is_some_and(|&min| min >= 50)
    });
    assert_learned("max(sale.amount) =< ", |amounts| {
        amounts.iter().max().is_some_and(|&max| max <= 60)
    });
    assert_learned("not [customer.id -> sale.customer_id]", |amounts| {
        amounts.is_empty()
    });
}

#[test]
fn later_literals_reuse_a_joined_row_and_background_predicates_are_candidates() {
    let directory =
        create_customer_tables(|amounts| amounts.iter().any(|amount| (40..=49).contains(amount)));
    let output = directory.run_line("learn db --target y -o theory");
    assert_contains(&output.stderr, &["training accuracy 1.000"]);
    assert_contains(&directory.read("theory"), &["[sale.amount"]);

    directory.write(
        "rules.pl",
        "middling(C) :- [customer.id -> sale.customer_id, sale.amount = A], A // 10 =:= 4.",
    );
    directory
        .run_line("learn db rules.pl --target y -o theory")
        .expect_success();
    assert_contains(&directory.read("theory"), &[":- middling(Customer)."]);
    assert_eq!(
        directory
            .run_line("eval theory db rules.pl --json")
            .parse_json()["accuracy"],
        1.0
    );
    assert_contains(
        &directory.run_line("predict theory db").expect_failure(),
        &["middling/1", "Prolog file"],
    );
}

#[test]
fn text_column_is_generalized_over_wordnet() {
    let mut rows = Vec::new();
    for (nouns, class) in [
        ("apple pear plum peach cherry grape melon lemon", "fridge"),
        (
            "hammer chisel wrench saw pliers drill spade rake shovel",
            "shed",
        ),
    ] {
        rows.extend(nouns.split(' ').map(|noun| format!("{noun},{class}")));
    }
    let directory = TestDirectory::with_files(&[
        ("t.csv", &format_csv("thing,place", rows)),
        ("new.csv", "thing\nripe mangoes\nscrewdriver\n"),
    ]);
    directory
        .run_line("learn t.csv --target place --generalize gain -o theory")
        .expect_success();
    assert_contains(
        &directory.read("theory"),
        &["[is_a(t.thing, ", "taxonomy(wordnet)"],
    );
    let predictions = directory.predict_rows("theory", "new.csv");
    assert_eq!(
        predictions.iter().map(|row| &row.class).collect_vec(),
        ["fridge", "shed"]
    );
    directory.execute_sql(
        "new.db",
        "CREATE TABLE t (thing); INSERT INTO t VALUES ('ripe mangoes'), ('screwdriver')",
    );
    assert_eq!(
        directory.predict_rows_with_sql(&["theory", "new.db"], "new.db"),
        directory.predict_rows("theory", "new.db")
    );
}

/// Samples the label from a logistic model of three attributes.
fn generate_logistic_table(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let rows = (0..6000).map(|_| {
        let number = rng.f64();
        let flag = rng.bool();
        let category = rng.u8(..4);
        let odds = f64::exp(3.0 * number - 2.5 + 1.5 * f64::from(flag) - f64::from(category == 2));
        format!(
            "{number:.3},{flag},k{category},{}",
            rng.f64() < odds / (1.0 + odds)
        )
    });
    format_csv("a,b,c,y", rows)
}

#[test]
fn boost_probabilities_are_calibrated() {
    let test_table = generate_logistic_table(2);
    let directory = TestDirectory::with_files(&[
        ("train.csv", &generate_logistic_table(1)),
        ("test.csv", &test_table),
    ]);
    directory
        .run_line("learn train.csv --target y --method boost -o theory")
        .expect_success();
    let predictions = parse_csv(
        &directory
            .run_line("predict theory test.csv")
            .expect_success(),
    );
    let residuals_by_decile = predictions
        .iter()
        .zip_eq(parse_csv(&test_table))
        .map(|(prediction, row)| {
            let confidence: f64 = prediction[2].parse().unwrap();
            let is_correct = prediction[1] == row[3];
            (
                (confidence * 10.0) as usize,
                confidence - f64::from(is_correct),
            )
        })
        .into_group_map();
    assert!(residuals_by_decile.len() >= 4);
    for residuals in residuals_by_decile
        .values()
        .filter(|residuals| residuals.len() > 300)
    {
        let calibration_error = residuals.iter().sum::<f64>() / residuals.len() as f64;
        assert!(calibration_error.abs() < 0.05, "{calibration_error}");
    }
}

#[test]
fn boost_accepts_facts_and_crossmine_does_not() {
    let directory = TestDirectory::with_files(&[
        ("train.pl", &generate_trains(200, 0.05, 1)),
        ("test.pl", &generate_trains(200, 0.0, 2)),
    ]);
    directory
        .run_line("learn train.pl --method boost -o theory")
        .expect_success();
    assert_contains(&directory.read("theory"), &["decide(sum)"]);
    assert!(measure_accuracy(&directory, "theory", "test.pl") > 0.93);
    assert_contains(
        &directory
            .run_line("learn train.pl --method crossmine")
            .expect_failure(),
        &["learn from tables"],
    );
}

fn explain_shop_row(example: &str) -> ProcessOutput {
    let theory = "
        :- target(orders.returned). :- default(no, 0.8).
        0.9 :: returned(O, yes) :- [orders.order_id -> order_lines.order_id, count(order_lines) > 5].
        0.7 :: returned(O, yes) :- [orders.days_to_ship >= 1], not ab1(O).
        ab1(O) :- [orders.channel = fax].";
    TestDirectory::with_files(&[("theory", theory)]).run_ilp(&[
        "explain",
        "theory",
        &get_kb_path("shop"),
        "--example",
        example,
    ])
}

#[test]
fn explain_prints_the_values_that_each_rule_tests() {
    let explanation = explain_shop_row("1001").expect_success();
    assert_contains(
        &explanation,
        &[
            "Row 1001 is yes, with confidence 0.7",
            "count(order_lines) is ",
            "ab1(O) does not fire",
            "orders.channel is ",
        ],
    );
    assert_eq!(
        explain_shop_row("returned(1001, yes)").expect_success(),
        explanation
    );
    assert_contains(
        &explain_shop_row("7").expect_failure(),
        &["no row with the key `7`"],
    );
}

#[test]
fn learn_eval_and_predict_agree_on_the_number_of_correct_rows() {
    let directory = TestDirectory::new();
    let shop = get_kb_path("shop");
    directory
        .run_ilp(&["learn", &shop, "--target", "returned", "-o", "theory"])
        .expect_success();
    let correct_count = directory
        .predict_rows("theory", &shop)
        .iter()
        .zip(read_kb("shop/orders.csv").lines().skip(1))
        .filter(|(prediction, line)| line.ends_with(&prediction.class))
        .count();
    let metrics = directory
        .run_ilp(&["eval", "theory", &shop, "--json"])
        .parse_json();
    let diagonal = ["yes", "no"].map(|class| metrics["confusion"][class][class].as_u64().unwrap());
    assert_eq!(diagonal.iter().sum::<u64>(), correct_count as u64);
    assert_contains(
        &directory.read("theory"),
        &[&format!("correct on {correct_count} of 240 rows")],
    );
}

/// The class is the pair of `group` and `size / 100`, so no single column determines it.
fn create_multiclass_table(group_count: usize) -> TestDirectory {
    let mut rng = Rng::with_seed(1);
    let rows = (0..group_count * 150).map(|_| {
        let group = rng.usize(..group_count);
        let size = rng.usize(..300);
        format!(
            "g{group},{size},{},c{group}_{}",
            rng.usize(..1000),
            size / 100
        )
    });
    TestDirectory::with_files(&[("t.csv", &format_csv("group,size,noise,label", rows))])
}

#[test]
fn many_classes_cause_no_leak_warning_and_no_irrelevant_literal() {
    let output = create_multiclass_table(100).run_line("learn t.csv --target label");
    assert_eq!(output.stderr, "");
    let theory = output.expect_success();
    assert!(
        !theory.contains("t.noise") && !theory.contains("LEAK"),
        "{theory}"
    );
}

#[test]
fn boost_learns_thirty_classes() {
    let directory = create_multiclass_table(10);
    directory
        .run_line("learn t.csv --target label --method boost -o theory")
        .expect_success();
    assert!(measure_accuracy(&directory, "theory", "t.csv") > 0.95);
}

#[test]
fn max_clauses_limits_the_total_over_all_classes() {
    let output = create_multiclass_table(2)
        .run_line("learn t.csv --target label --method foil --max-clauses 3");
    assert_eq!(output.parse_rules().len(), 3);
}

#[test]
fn threshold_is_found_at_any_magnitude() {
    for exponent in [-21, 306] {
        let rows = (100..170)
            .rev()
            .map(|mantissa| format!("a,{mantissa}.5e{exponent},{}", mantissa > 140));
        let output = TestDirectory::with_files(&[("t.csv", &format_csv("c,x,y", rows))])
            .run_line("learn t.csv --target y");
        assert_contains(&output.expect_success(), &["correct on 70 of 70"]);
    }
}
