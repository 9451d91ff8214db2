//! The text of the HTML report. `tests/python/test_report.py` checks its rendering in a browser.

use itertools::Itertools;

use crate::support::*;

/// Removes the tags of the page's body, and separates table cells with a space.
fn extract_text(html: &str) -> String {
    let (_, body) = html.split_once("<body>").unwrap();
    body.replace("</td>", " ")
        .replace("</th>", " ")
        .split('<')
        .map(|fragment| fragment.split_once('>').map_or(fragment, |(_, text)| text))
        .join("")
}

fn render_report(theory: &str, input: &str) -> String {
    let file_name = if input.contains("pos(") {
        "kb.pl"
    } else {
        "t.csv"
    };
    TestDirectory::with_files(&[("theory", theory), (file_name, input)])
        .run_ilp(&["report", "theory", file_name])
        .expect_success()
}

#[test]
fn exceptions_are_nested_in_their_rule_and_each_lists_its_errors() {
    let theory = "flies(X) :- bird(X), not ab1(X). ab1(X) :- penguin(X), not ab2(X). ab2(X) :- has_rocket(X).";
    let facts = "bird(a). bird(b). bird(c). bird(d). bird(e). bird(f). penguin(c). penguin(d). penguin(e). penguin(f). has_rocket(e).
        pos(flies(a)). neg(flies(b)). pos(flies(c)). neg(flies(d)). pos(flies(e)). neg(flies(f)). pos(flies(bat)).";
    let html = render_report(theory, facts);
    assert_contains(&html, &["</article></article></article>"]);
    assert_contains(
        &extract_text(&html),
        &[
            "1 flies holds for X if X is bird, unless exception 1.1 applies.",
            "42.9% covers 3 examplesprecision66.7% 2 correct, 1 incorrectThe 1 example that it misclassifiesexample flies(b) is labelled false",
            "1.1 The rule above does not apply if X is penguin, unless exception 1.1.1 applies.",
            "excludes 3 examplesprecision66.7% 2 correct, 1 incorrectThe 1 example that it misclassifiesexample flies(c) is labelled true",
            "1.1.1 The exception above does not apply if X has rocket.",
            "excludes 1 exampleprecision100% 1 correct, 0 incorrect",
            "flies(bat) is labelled true",
            "true 2 2 4 66.7% 50.0% false 1 2 3 50.0% 66.7%",
            "penguin/1 4 facts 1.1",
        ],
    );
}

#[test]
fn each_kind_of_path_literal_is_rendered_as_english() {
    let head = ":- target(orders.returned). :- default(no).\nreturned(O, yes) :- ";
    for (body, expected) in [
        (
            "[orders.placed < '2024-03-01'], not [orders.channel = web]",
            "its placed is before 2024-03-01, and its channel is missing or is not web.",
        ),
        (
            "not [orders.days_to_ship >= 3]",
            "it is false that (its days to ship is at least 3).",
        ),
        ("[missing(orders.channel)]", "its channel is missing."),
        (
            "not [orders.order_id -> order_lines.order_id, order_lines.quantity > 2]",
            "it has no order lines row whose quantity is more than 2.",
        ),
        (
            "[orders.customer_id -> orders#2.customer_id], [orders#2.returned = yes]",
            "it has some other orders row, and the returned of that other orders row is yes.",
        ),
        (
            "[orders.order_id -> order_lines.order_id, order_lines.product_id -> products.product_id, avg(products.price) =< 9.5]",
            "among its products rows (through order lines), the average price is at most 9.5.",
        ),
    ] {
        let html = TestDirectory::with_files(&[("theory", &format!("{head}{body}."))])
            .run_ilp(&["report", "theory", &get_kb_path("shop")])
            .expect_success();
        let sentence = format!("A row's returned is yes if {expected}");
        assert_contains(&extract_text(&html), &[&sentence, "complaints70 rows"]);
    }
}

#[test]
fn each_kind_of_prolog_literal_is_rendered_as_english() {
    let theory = "ok(X) :- part_of(X, Y), weight(Y, Weight), Weight =< 2, not likes(Y, _), (red(X) ; X \\= Y), N is count(likes(X, _)), N > 1.";
    let expected = "X is part of Y, Y has weight Weight, Weight is at most 2, likes does not link Y to anything, (X is red or X is not Y), \
        N is the number of cases where likes links X to something, and N is more than 1.";
    assert_contains(
        &extract_text(&render_report(theory, "pos(ok(a)).")),
        &[expected],
    );
}

#[test]
fn rule_with_a_negative_weight_is_correct_on_rows_of_other_classes() {
    let theory = ":- target(t.label). :- classes([no, yes]). :- decide(sum).
        1 :: label(R, yes). -2 :: label(R, yes) :- [t.size > 4].";
    assert_contains(
        &extract_text(&render_report(
            theory,
            "size,label\n1,yes\n5,no\n6,no\n9,yes\n",
        )),
        &[
            "Subtract 2 from the score that a row's label is yes if its size is more than 4.",
            "2 correct, 1 incorrect",
            "4 rows from t.csv",
            "accuracy of 50.0%",
            "key label size 4 yes 9",
        ],
    );
}

#[test]
fn report_shows_the_taxonomy_path_of_each_class_and_the_steps_of_a_trace() {
    let directory = TestDirectory::new();
    for (name, expected) in [
        (
            "policy.pl",
            &["produce › edible fruit 2 apple, pear", "clothing › garment"][..],
        ),
        (
            "games/chores.pl",
            &["72 steps", "the states", "edible fruit 1"],
        ),
    ] {
        let input = get_kb_path(name);
        directory
            .run_ilp(&["learn", &input, "-o", "theory"])
            .expect_success();
        let html = directory
            .run_ilp(&["report", "theory", &input])
            .expect_success();
        assert_contains(&extract_text(&html), expected);
    }
}

#[test]
fn page_size_is_bounded_for_many_rows_many_classes_and_long_cells() {
    let theory =
        ":- target(t.label). :- default(c0). label(R, c1) :- [t.size > 4], [t.note \\= x].";
    let rows = (0..200_000).map(|index| {
        let note = if index < 20 {
            "long ".repeat(2000)
        } else {
            "y".into()
        };
        format!("{},{note},c{}", index % 10, index % 100)
    });
    let html = render_report(theory, &format_csv("size,note,label", rows));
    assert!(html.len() < 50_000, "{}", html.len());
    assert_contains(
        &extract_text(&html),
        &[
            "200,000 rows",
            "The first 10 of the 100,000 rows that it misclassifies",
            "most often misclassified as",
        ],
    );
}
