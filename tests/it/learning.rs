//! Rules learned from Prolog facts and examples.

use std::ops::Range;

use fastrand::Rng;
use itertools::Itertools;

use crate::support::*;

/// A train is eastbound if it has a short car with a round load. `noise_rate` is the fraction of
/// flipped labels.
pub fn generate_trains(train_count: usize, noise_rate: f64, seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut text = String::new();
    for train in 0..train_count {
        let mut is_eastbound = false;
        for car_index in 0..rng.usize(2..5) {
            let car = format!("c{train}_{car_index}");
            let length = ["short", "long"][rng.usize(..2)];
            let shape = ["round", "square", "flat"][rng.usize(..3)];
            text += &format!(
                "has_car(t{train}, {car}). {length}({car}). has_load({car}, l{car}). {shape}(l{car}).\n"
            );
            if rng.bool() {
                text += &format!("open({car}).\n");
            }
            is_eastbound |= length == "short" && shape == "round";
        }
        let is_flipped = rng.f64() < noise_rate;
        text += &format_example(is_eastbound != is_flipped, format!("east(t{train})"));
    }
    text
}

/// Concatenates the results of `format_item` over `range`.
fn format_each(range: Range<usize>, format_item: impl FnMut(usize) -> String) -> String {
    range.map(format_item).collect()
}

#[track_caller]
fn learn_single_rule(text: &str) -> String {
    let result = learn_from_text(text);
    assert_eq!(result.theory.clauses.len(), 1, "{result}");
    result.theory.clauses[0].to_string()
}

#[test]
fn lookahead_passes_zero_gain_literals_and_tolerates_label_noise() {
    for (noise_rate, seed) in [(0.0, 1), (0.1, 2), (0.15, 3)] {
        let result = learn_from_text(&generate_trains(300, noise_rate, seed));
        assert_eq!(result.theory.literal_count(), 5, "{result}");
        assert_eq!(
            count_errors(&result, &generate_trains(300, 0.0, 99)),
            0,
            "{result}"
        );
    }
}

#[test]
fn random_labels_yield_an_empty_theory() {
    for seed in 0..3 {
        let result = learn_from_text(&generate_trains(200, 0.5, seed));
        assert_eq!(result.theory.clauses, [], "{result}");
        assert_contains(&result.to_string(), &["Stopped: no rule"]);
    }
}

#[test]
fn leap_years_are_learned_exactly() {
    let text = read_kb("leap_years.pl");
    let background = text.lines().filter(|line| line.contains(":-")).join("\n");
    let examples = format_each(1..3000, |year| {
        format_example(
            year % 4 == 0 && (year % 100 != 0 || year % 400 == 0),
            format!("leap({year})"),
        )
    });
    assert_eq!(
        count_errors(&learn_from_text(&text), &(background + &examples)),
        0
    );
}

#[test]
fn birds_yield_a_default_rule_with_nested_exceptions() {
    assert_eq!(
        learn_rules(&read_kb("birds.pl")),
        [
            "flies(X) :- bird(X), not ab1(X).",
            "ab1(X) :- penguin(X), not ab2(X).",
            "ab2(X) :- carries(X, Y), has_engine(Y)."
        ]
    );
}

#[test]
fn exception_name_does_not_collide_with_a_background_predicate() {
    let text = read_kb("birds.pl") + "ab1(nothing).";
    assert_eq!(learn_rules(&text)[0], "flies(X) :- bird(X), not ab2(X).");
}

#[test]
fn each_target_is_learned_from_its_examples() {
    let facts = format_each(0..12, |id| {
        format!(
            "{}(x{id}). {}(x{id}).\n",
            ["wool", "silk"][id % 2],
            ["red", "blue", "green"][id % 3]
        )
    });
    let examples = format_each(0..12, |id| {
        format_example(id % 2 == 0, format!("warm(x{id})"))
            + &format_example(id % 3 == 0, format!("loud(x{id})"))
    });
    let text = facts + &examples;
    assert_eq!(
        learn_rules(&text),
        ["loud(X) :- red(X).", "warm(X) :- wool(X)."]
    );
    assert_eq!(
        learn_rules(&format!(":- set(target, warm/1). {text}")),
        ["warm(X) :- wool(X)."]
    );
    assert_contains(
        &learn_from_text(&format!("{text} neg(odd(x1)).")).to_string(),
        &["odd/1: 0 rules", "no positive example"],
    );
}

#[test]
fn constants_appear_in_heads_and_bodies() {
    let mut text = format_each(0..24, |id| {
        format!("made_of(x{id}, {}).\n", ["glass", "paper", "steel"][id % 3])
    });
    for id in 0..24 {
        text += &format_example(id % 3 == 0, format!("goes(x{id}, green)"));
        text += &format_example(id % 3 == 1, format!("goes(x{id}, blue)"));
    }
    let rules = learn_rules(&text).into_iter().sorted().collect_vec();
    assert_eq!(
        rules,
        [
            "goes(X, blue) :- made_of(X, paper).",
            "goes(X, green) :- made_of(X, glass)."
        ]
    );
}

#[test]
fn category_can_be_a_constant_although_it_has_the_type_of_the_examples() {
    let text = format_each(0..12, |id| {
        format!("kind(x{id}, {}).\n", ["fruit", "tool"][id % 2])
            + &format_example(id % 2 == 0, format!("edible(x{id})"))
    });
    assert_eq!(
        learn_rules(&(text + "kind(fruit, food). kind(tool, ware).")),
        ["edible(X) :- kind(X, fruit)."]
    );
}

#[test]
fn interval_bounds_have_the_fewest_digits_that_separate_the_examples() {
    let temperatures = [
        3.1, 8.27, 11.4, 17.86, 21.33, 22.9, 24.05, 27.7, 29.2, 31.6, 33.81, 36.12, 37.44, 43.9,
        48.3, 55.5, 61.0, 72.8,
    ];
    let mut text = String::new();
    for (id, temperature) in temperatures.iter().enumerate() {
        text += &format!("heat(r{id}, {temperature:?}).\n");
        text += &format_example((20.0..40.0).contains(temperature), format!("mild(r{id})"));
    }
    assert_contains(&learn_single_rule(&text), &["Heat >= 20", "Heat =< 40"]);
}

#[test]
fn threshold_on_an_argument_with_missing_values_has_a_type_guard() {
    let text = format_each(1..30, |id| {
        let is_missing = id.is_multiple_of(7);
        let age = if is_missing {
            "unknown".to_string()
        } else {
            (id * 3).to_string()
        };
        format!("age(p{id}, {age}).\n")
            + &format_example(id > 16 && !is_missing, format!("senior(p{id})"))
    });
    assert_eq!(
        learn_rules(&text),
        ["senior(X) :- age(X, Age), number(Age), Age >= 50."]
    );
}

#[test]
fn threshold_after_two_joins_is_not_enumerated_as_constants_in_a_rule_or_an_exception() {
    for is_small_count_positive in [true, false] {
        let mut rng = Rng::with_seed(2);
        let mut text = String::new();
        for order in 0..151 {
            let mut has_small_count = false;
            for item in 0..3 {
                let count = rng.usize(..14);
                has_small_count |= count < 3;
                text +=
                    &format!("item(o{order}, i{order}_{item}). count(i{order}_{item}, {count}).\n");
            }
            text += &format_example(
                has_small_count == is_small_count_positive,
                format!("t(o{order})"),
            );
        }
        assert_contains(
            learn_rules(&text).last().unwrap(),
            &["count(Item, Count), Count =< 2."],
        );
    }
}

#[test]
fn two_variables_are_compared() {
    let mut rng = Rng::with_seed(4);
    let heights = (0..20).map(|_| rng.usize(140..200)).collect_vec();
    let mut text = format_each(0..20, |id| format!("height(p{id}, {}).\n", heights[id]));
    for (left, right) in (0..20).cartesian_product(0..20) {
        text += &format_example(
            heights[left] > heights[right],
            format!("taller(p{left}, p{right})"),
        );
    }
    assert_eq!(
        learn_rules(&text),
        ["taller(X, Y) :- height(X, Height1), height(Y, Height2), Height2 < Height1."]
    );
}

#[test]
fn inequality_distinguishes_two_entities_of_one_example() {
    let text = format_each(0..18, |parent| {
        let children = format_each(0..1 + parent % 3, |child| {
            format!("child(p{parent}, c{parent}_{child}).\n")
        });
        children + &format_example(parent % 3 > 0, format!("busy(p{parent})"))
    });
    assert_eq!(
        learn_rules(&text),
        ["busy(X) :- child(X, Child1), child(X, Child2), Child1 \\= Child2."]
    );
}

#[test]
fn thresholds_are_found_in_one_wide_relation_and_among_many_predicates() {
    let mut rng = Rng::with_seed(1);
    for (attribute_count, is_single_relation) in [(20, true), (150, false)] {
        let mut text = String::new();
        for id in 0..300 {
            let row = (0..attribute_count).map(|_| rng.usize(..10)).collect_vec();
            if is_single_relation {
                text += &format!("row(x{id}, {}).\n", row.iter().join(", "));
            } else {
                text += &format_each(0..attribute_count, |index| {
                    format!("a{index}(x{id}, {}).\n", row[index])
                });
            }
            text += &format_example(row[9] > 4 && row[18] < 6, format!("t(x{id})"));
        }
        assert_contains(&learn_single_rule(&text), &[">= 5", "=< 5"]);
    }
}

#[test]
fn negated_literal_can_have_anonymous_variables() {
    let mut text = String::new();
    for id in 0..16 {
        text += &format!("person(p{id}).\n");
        if id % 2 == 0 {
            text += &format!("owns(p{id}, k{id}).\n");
        }
        text += &format_example(id % 2 == 1, format!("walks(p{id})"));
    }
    assert_eq!(
        learn_rules(&text),
        ["walks(Person) :- not owns(Person, _)."]
    );
    assert_eq!(
        learn_rules(&format!(":- set(negation, off). {text}")),
        NO_RULES
    );
}

/// Ids 1 to 40 are positive. The sizes are integers in the range of the ids, and `lit/1` agrees with
/// 90% of the labels.
#[test]
fn numeric_example_id_is_never_tested_although_it_leaks_the_label() {
    for is_size_of_part in [false, true] {
        let mut text = String::new();
        for id in 1..81 {
            let size = 20 + id * 7 % 23;
            if is_size_of_part {
                text += &format!("part_of(part{id}, {id}). size(part{id}, {size}).\n");
            } else {
                text += &format!("size({id}, {size}).\n");
            }
            if (id <= 40) != (id % 10 == 0) {
                text += &format!("lit({id}).\n");
            }
            text += &format_example(id <= 40, format!("wins({id})"));
        }
        assert_eq!(learn_rules(&text), ["wins(X) :- lit(X)."]);
    }
}

#[test]
fn quantity_in_the_id_range_gets_a_threshold_and_an_entity_id_does_not() {
    let ages = format_each(1..101, |id| {
        let age = 18 + id * 13 % 50;
        format!("age({id}, {age}).\n") + &format_example(age >= 40, format!("old({id})"))
    });
    assert_eq!(learn_rules(&ages), ["old(X) :- age(X, Age), Age >= 40."]);

    let cars = format_each(0..120, |car| {
        format!(
            "has_car(t{}, {car}). colour({car}, {}).\n",
            car / 2,
            ["red", "blue"][car % 2]
        )
    });
    let examples = format_each(0..60, |train| {
        format_example(train < 30, format!("east(t{train})"))
    });
    assert_eq!(learn_rules(&(cars + &examples)), NO_RULES);
}

#[test]
fn same_integers_can_be_example_ids_positions_and_colours() {
    let mut text = String::new();
    for image in 0..3 {
        let colours = (0..12)
            .map(|pixel| (image * 5 + pixel * pixel * 3 + pixel) % 7)
            .collect_vec();
        text += &format_each(0..12, |pixel| {
            format!("in({image}, {pixel}, {}).\n", colours[pixel])
        });
        for (pixel, colour) in (1..12).cartesian_product(0..7) {
            text += &format_example(
                colour == colours[pixel - 1],
                format!("out({image}, {pixel}, {colour})"),
            );
        }
    }
    text += &format_each(0..11, |pixel| format!("next({pixel}, {}).\n", pixel + 1));
    assert_eq!(
        learn_rules(&text),
        ["out(X, Y, Z) :- in(X, U, Z), next(U, Y)."]
    );
    assert_contains(
        &TestDirectory::with_files(&[("kb.pl", &text)])
            .run_line("schema kb.pl")
            .expect_success(),
        &[
            "identifies an example, one variable in a rule, such as 0, 1, 2",
            "in(-t1, ",
        ],
    );
}

/// Reachability in two directed cycles, with one edge from the first to the second.
fn generate_linked_cycles(first_length: usize, second_length: usize) -> String {
    let node_count = first_length + second_length;
    let mut text = String::new();
    for cycle in [0..first_length, first_length..node_count] {
        for node in cycle.clone() {
            let successor = if node + 1 == cycle.end {
                cycle.start
            } else {
                node + 1
            };
            text += &format!("link(n{node}, n{successor}).\n");
        }
    }
    text += &format!("link(n0, n{first_length}).\n");
    for (source, target) in (0..node_count).cartesian_product(0..node_count) {
        let is_reachable = source < first_length || target >= first_length;
        text += &format_example(is_reachable, format!("route(n{source}, n{target})"));
    }
    text
}

#[test]
fn recursive_theory_terminates_on_cycles_and_is_scored_by_execution() {
    for (first_length, second_length) in [(5, 4), (6, 5), (3, 7)] {
        let result = learn_from_text(&generate_linked_cycles(first_length, second_length));
        assert_eq!(result.theory.literal_count(), 5, "{result}");
        assert_eq!(
            count_errors(&result, &generate_linked_cycles(13, 17)),
            0,
            "{result}"
        );
    }
    let result = learn_from_text(&format!(
        ":- set(recursion, off). {}",
        generate_linked_cycles(5, 4)
    ));
    for goal in result.theory.clauses.iter().flat_map(|clause| &clause.body) {
        assert!(!goal.to_string().contains("route"), "{result}");
    }
}

fn generate_even_numbers(number_count: usize) -> String {
    let mut text = String::from("zero(0).\n");
    for number in 0..number_count {
        text += &format!("next({number}, {}).\n", number + 1);
        text += &format_example(number % 2 == 0, format!("even({number})"));
    }
    text
}

#[test]
fn base_case_may_cover_a_single_example() {
    let result = learn_from_text(&generate_even_numbers(20));
    assert_eq!(
        count_errors(&result, &generate_even_numbers(200)),
        0,
        "{result}"
    );
}

#[test]
fn base_case_of_a_long_chain_is_found() {
    let mut text = String::new();
    for (chain, node) in ["a", "b"].into_iter().cartesian_product(0..10_000) {
        text += &format!("next({chain}{node}, {chain}{}). ", node + 1);
        text += &format_example(chain == "a", format!("reach({chain}{node})"));
    }
    let result = learn_from_text(&format!(
        "{text} goal(a10000). pos(reach(a10000)). neg(reach(b10000))."
    ));
    assert_eq!(result.theory.literal_count(), 5, "{result}");
    assert_eq!(result.evaluation.misclassified, [], "{result}");
}

#[test]
fn recursion_search_stays_bounded_for_a_target_of_high_arity() {
    let mut text = String::new();
    for rank in 0..8_usize {
        let neighbours = rank.saturating_sub(1)..(rank + 2).min(8);
        text += &format_each(neighbours, |neighbour| {
            format!("near({rank}, {neighbour}).\n")
        });
    }
    let mut rng = Rng::with_seed(1);
    for _ in 0..400 {
        // The file and rank of the white king, the white rook and the black king.
        let position: [usize; 6] = std::array::from_fn(|_| rng.usize(..8));
        let is_in_check = position[2] == position[4] || position[3] == position[5];
        let has_adjacent_kings =
            position[0].abs_diff(position[4]) < 2 && position[1].abs_diff(position[5]) < 2;
        text += &format_example(
            is_in_check || has_adjacent_kings,
            format!("illegal({})", position.iter().join(", ")),
        );
    }
    let result = learn_from_text(&text);
    assert_eq!(result.theory.clauses.len(), 3, "{result}");
    assert_eq!(result.evaluation.misclassified, [], "{result}");
}

#[test]
fn mislabelled_example_is_reported_and_not_memorized() {
    let mut text = format_each(0..6, |worker| {
        format!(
            "works_in(w{worker}, d{0}). led_by(d{0}, b{0}).\n",
            worker / 2
        )
    });
    for (worker, manager) in (0..6).cartesian_product(0..3) {
        let is_mislabelled = worker == 0 && manager == 0;
        text += &format_example(
            worker / 2 == manager && !is_mislabelled,
            format!("reports(w{worker}, b{manager})"),
        );
    }
    let result = learn_from_text(&text);
    assert_eq!(
        format_clauses(&result.theory),
        ["reports(X, Y) :- works_in(X, Z), led_by(Z, Y)."]
    );
    assert_contains(
        &result.to_string(),
        &[
            "5 of 5 positives and 1 of 13 negatives",
            "False positive reports(w0, b0)",
            "likely a wrong label",
        ],
    );
}

#[test]
fn closed_world_is_assumed_and_reported_without_negative_examples() {
    // With 400 people the negatives are too many to enumerate, and few of them refute `parent` alone.
    for person_count in [12, 400] {
        let mut text = format_each(0..person_count, |id| {
            format!(
                "parent(p{id}, p{}). {}(p{id}).\n",
                id + 1,
                ["male", "female", "female"][id % 3]
            )
        });
        for id in (0..person_count).step_by(3) {
            text += &format_example(true, format!("father(p{id}, p{})", id + 1));
        }
        let result = learn_from_text(&text);
        assert_eq!(
            format_clauses(&result.theory),
            ["father(X, Y) :- parent(X, Y), male(X)."]
        );
        assert_contains(&result.to_string(), &["A closed world is assumed"]);
    }
}

#[test]
fn contradictory_example_is_reported_under_a_closed_world() {
    let result = learn_from_text(
        "e(a, b). e(b, c). e(c, d). e(d, e). pos(p(b, a)). pos(p(c, b)). pos(p(d, c)). pos(p(e, d)). neg(p(b, a)).",
    );
    assert_contains(
        &result.to_string(),
        &["False positive p(b, a): it is listed as both"],
    );
}

#[test]
fn one_negative_is_too_few_for_a_binary_target_and_rules_may_cover_one_positive() {
    let result = learn_from_text(
        ":- set(max_body, 3). mum(a, c). mum(c, e). dad(b, c). mum(a, d). dad(d, f). dad(b, d). mum(g, h). dad(h, e).
        pos(gran(a, e)). pos(gran(b, e)). pos(gran(a, f)). pos(gran(b, f)). pos(gran(g, e)). neg(gran(c, e)).",
    );
    let test_text = "mum(p, q). dad(q, r). mum(q, s). pos(gran(p, r)). pos(gran(p, s)). neg(gran(p, q)). neg(gran(r, s)).";
    assert_eq!(count_errors(&result, test_text), 0, "{result}");
    assert_contains(&result.to_string(), &["too few negative examples"]);
}

#[test]
fn numbers_inferred_as_identifiers_are_reported_and_can_be_declared_quantities() {
    let text = format_each(0..30, |id| {
        let year = 1990 + id;
        format!("born(p{id}, {year}). motto({year}, m{id}).\n")
            + &format_example(id >= 10, format!("young(p{id})"))
    });
    assert_contains(
        &learn_from_text(&text).to_string(),
        &[
            "0 rules",
            "Numbers in born/2 were inferred to be identifiers",
        ],
    );
    assert_eq!(
        learn_rules(&format!(":- set(quantities, born). {text}")),
        ["young(X) :- born(X, Born), Born >= 2000."]
    );
}

#[test]
fn facts_of_the_target_predicate_can_be_the_examples() {
    let text = ":- set(target, mother). parent(a, b). parent(a, c). parent(d, b). parent(e, f). parent(g, f).
        female(a). female(e). female(c). mother(a, b). mother(a, c). mother(e, f).";
    assert_eq!(
        learn_rules(text),
        ["mother(X, Y) :- parent(X, Y), female(X)."]
    );
}

#[test]
fn rare_positives_get_a_rule_unless_fp_cost_is_raised() {
    // All frauds are flagged, and `flagged/1` has a precision of 0.4.
    let mut text = String::new();
    for id in 0..6000 {
        text += &format!("payment(x{id}).\n");
        if id < 50 {
            text += &format!("flagged(x{id}).\n");
        }
        text += &format_example(id < 20, format!("fraud(x{id})"));
    }
    assert_eq!(learn_rules(&text), ["fraud(Payment) :- flagged(Payment)."]);
    assert_eq!(
        learn_rules(&format!(":- set(fp_cost, 1). {text}")),
        NO_RULES
    );
}

#[test]
fn each_misclassified_example_is_reported_with_its_likely_cause() {
    let mut text = String::new();
    for id in 1..15 {
        text += &format!("pump(pump{id}).\n");
        if id <= 7 {
            text += &format!("cracked(pump{id}).\n");
        }
    }
    for id in (1..7).chain(9..15) {
        text += &format_example(id < 7, format!("leaks(pump{id})"));
    }
    let result = learn_from_text(&format!(
        "{text} pos(leaks(pump_7)). pos(leaks(pump8)). neg(leaks(pump1))."
    ));
    assert_eq!(
        format_clauses(&result.theory),
        ["leaks(Pump) :- cracked(Pump)."]
    );
    assert_contains(
        &result.to_string(),
        &[
            "pump_7 occurs in no background fact (pump7 does)",
            "leaks(pump8): it has the same facts as the negatives",
            "both positive and negative",
        ],
    );
}

#[test]
fn summary_names_the_limit_that_was_reached() {
    for (setting, flag) in [("max_body", "--max-body"), ("max_vars", "--max-vars")] {
        let trains = generate_trains(100, 0.0, 5);
        let result = learn_from_text(&format!(
            ":- set({setting}, 2). :- set(exceptions, off). {trains}"
        ));
        assert_contains(&result.to_string(), &[flag]);
    }
}

#[test]
fn extras_off_runs_the_original_foil() {
    // a/1 holds for 4 of the 6 positives and 1 of the 6 negatives; b/1 for 3 of those 4 and for 2
    // other negatives.
    let facts = "a(p1). a(p2). a(p3). a(p4). a(n1). b(p1). b(p2). b(p3). b(n2). b(n3).
        c(p4). c(p5). c(p6). c(n1). c(n2). c(n4). c(n5).";
    let examples = format_each(1..7, |id| {
        format_example(true, format!("t(p{id})")) + &format_example(false, format!("t(n{id})"))
    });
    let output = TestDirectory::with_files(&[("kb.pl", &format!("{facts}{examples}"))])
        .run_line("learn kb.pl --beam 1 --extras off --negation off");
    // First rule: 4 * (log2(4/5) - log2(6/12)) = 2.712, then 3 * (log2(3/3) - log2(4/5)) = 0.966.
    // For the 3 uncovered positives: 3 * (log2(3/7) - log2(3/9)) = 1.088, then
    // 1 * (log2(1/2) - log2(3/7)) = 0.222, and no consistent rule.
    assert_contains(
        &output.stdout,
        &["For t(A), a(A) gains 2.712, then b(A) gains 0.966."],
    );
    assert_eq!(output.parse_rules(), ["t(X) :- a(X), b(X)."]);
}

/// Learns from `input`, and returns the largest number of negatives that a rule of the target covers.
fn learn_max_negative_count(directory: &TestDirectory, input: &str, flags: &str) -> u64 {
    directory
        .run_shell(&format!("ilp learn {input} {flags} -o theory"))
        .expect_success();
    let metrics = directory
        .run_line(&format!("eval theory {input} --json"))
        .parse_json();
    let rules = metrics["rules"].as_array().unwrap();
    rules
        .iter()
        .filter(|rule| !rule["text"].as_str().unwrap().starts_with("ab"))
        .filter_map(|rule| rule["negatives"].as_u64())
        .max()
        .unwrap_or(0)
}

#[test]
fn every_search_obeys_max_negatives() {
    let mut chain = format_each(0..12, |node| format!("next(n{node}, n{}). ", node + 1));
    for (source, target) in (0..13).cartesian_product(0..13) {
        let is_mislabelled = source == 1 && target == 9;
        chain += &format_example(
            source < target && !is_mislabelled,
            format!("t(n{source}, n{target})"),
        );
    }
    let rows =
        (0..200).map(|index| format!("{},{}", index % 2 == 0, index % 2 == 0 && index % 20 != 0));
    let directory = TestDirectory::with_files(&[
        ("chain.pl", &chain),
        (
            "inseparable.pl",
            "p(a). p(b). p(c). q(d). pos(t(a)). pos(t(b)). neg(t(c)). neg(t(d)).",
        ),
        ("t.csv", &format_csv("x,y", rows)),
    ]);
    for (input, flags) in [
        ("chain.pl", ""),
        ("inseparable.pl", "--extras off"),
        ("t.csv", "--target y --extras off"),
    ] {
        assert!(
            learn_max_negative_count(&directory, input, flags) > 0,
            "{input}"
        );
        let limited_flags = format!("{flags} --max-negatives 0");
        assert_eq!(
            learn_max_negative_count(&directory, input, &limited_flags),
            0,
            "{input}"
        );
    }
}
