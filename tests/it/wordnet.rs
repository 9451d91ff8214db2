//! Generalization over WordNet or a user's taxonomy, and back-off.

use itertools::Itertools;
use serde_json::json;

use crate::support::*;

/// `positives` and `negatives` are argument lists of `target`, separated by spaces.
fn format_examples(target: &str, positives: &str, negatives: &str) -> String {
    let mut text = String::new();
    for (is_positive, argument_lists) in [(true, positives), (false, negatives)] {
        for arguments in argument_lists.split(' ') {
            text += &format_example(is_positive, format!("{target}({arguments})"));
        }
    }
    text
}

#[test]
fn name_is_split_into_a_head_noun_and_modifiers() {
    for (name, head_noun, modifiers) in [
        ("dirty red dress", "dress", "dirty red"),
        ("Rotten_Apples", "apple", "rotten"),
        ("wetSocks2", "sock", "wet"),
        ("old polo shirts", "polo_shirt", "old polo"),
        ("bottle of cold water", "bottle", "cold water"),
        ("chest of drawers", "chest_of_drawers", "drawers"),
        ("field mice", "field_mouse", "field"),
        ("gas", "gas", ""),
        ("blue florp", "florp", "blue"),
        ("42", "", ""),
    ] {
        assert_eq!(
            run_query("", &format!("head_noun('{name}', Word)")).unwrap(),
            head_noun
        );
        assert_eq!(
            run_query("", &format!("modifier('{name}', Word)")).unwrap(),
            modifiers
        );
    }
}

#[test]
fn instances_plurals_and_secondary_senses_generalize_to_one_class() {
    // Venus and Mars are instances, the first sense of Mercury is the metal, and "quickly" is not a noun.
    let text = format_examples(
        "orbits",
        "venus mars mercury saturn outer_planets",
        "sirius comets nile iron quickly poets",
    );
    assert_eq!(
        learn_rules(&format!(":- set(generalize, gain). {text}")),
        ["orbits(X) :- is_a(X, 'planet.n.01')."]
    );
    let output = TestDirectory::with_files(&[("kb.pl", &format!("is_a(venus, rock). {text}"))])
        .run_line("learn kb.pl --generalize gain");
    assert_contains(&output.expect_failure(), &["the input defines is_a/2"]);
    assert_contains(
        &learn_from_text(&text).to_string(),
        &["0 rules", "--generalize gain"],
    );
}

#[test]
fn policy_generalizes_to_unseen_objects() {
    let directory = TestDirectory::new();
    directory
        .run_ilp(&["learn", &get_kb_path("policy.pl"), "-o", "policy"])
        .expect_success();
    for (object, expected_container, expected_basis) in [
        ("mango", "fridge", "rule"),
        ("rotten mango", "bin", "rule"),
        ("green cardigans", "wardrobe", "rule"),
        ("dirty cardigan", "laundry basket", "rule"),
        ("sandal", "shoe rack", "rule"),
        ("yogurt", "fridge", "back-off"),
    ] {
        let admissible = ["shoe rack", "laundry basket", "wardrobe", "fridge", "bin"]
            .map(|container| json!(["insert", object, container]));
        let ranking =
            directory.rank_actions(&["policy"], json!({"facts": [], "admissible": admissible}));
        assert_eq!(ranking[0]["action"][2], expected_container, "{object}");
        assert_eq!(ranking[0]["basis"], expected_basis, "{object}");
    }
}

#[test]
fn modifier_of_a_single_example_yields_no_rule() {
    let text = format_examples(
        "put",
        "red_apple,fridge pear,fridge",
        "hammer,fridge saw,fridge coat,fridge",
    );
    let rules = learn_rules(&format!(":- set(generalize, gain). {text}")).join("\n");
    assert!(
        rules.contains("is_a(X, edible_fruit)") && !rules.contains("modifier"),
        "{rules}"
    );
}

fn learn_policy_rules(flags: &str) -> String {
    TestDirectory::with_files(&[("policy.pl", &read_kb("policy.pl"))])
        .run_line(&format!("learn policy.pl {flags}"))
        .parse_rules()
        .join("\n")
}

#[test]
fn baselines_and_hypernym_depth_follow_the_paper() {
    let specific_rules = learn_policy_rules("--generalize none");
    assert_contains(
        &specific_rules,
        &["insert(X, fridge) :- head_noun(X, peach)."],
    );
    assert!(!specific_rules.contains("is_a"), "{specific_rules}");

    let shallow_rules = learn_policy_rules("--generalize exhaustive --depth 1");
    assert_contains(
        &shallow_rules,
        &["is_a(X, edible_fruit)", "head_noun(X, peach)"],
    );
    assert!(!shallow_rules.contains("produce"), "{shallow_rules}");

    let deep_rules = learn_policy_rules("--generalize exhaustive");
    assert_contains(&deep_rules, &["insert(X, fridge) :- is_a(X, produce)"]);
    assert!(!learn_policy_rules("--depth 0").contains("edible_fruit"));
}

/// Creates `custom.db`. `gizmo` is the hypernym of `zap`, `whirr` and `clank`, and `pet` of `cat`
/// and `dog`. Their common hypernym `thing` forms a cycle with `loop`.
fn create_custom_taxonomy() -> TestDirectory {
    let directory = TestDirectory::new();
    let connection = rusqlite::Connection::open(directory.get_path("custom.db")).unwrap();
    let mut statements = read_project_file("src/lexicon/schema.sql");
    let words = [
        "thing", "gizmo", "pet", "zap", "whirr", "cat", "dog", "clank", "loop",
    ];
    for (id, word) in words.iter().enumerate() {
        statements += &format!(
            "INSERT INTO synset VALUES ({id}, '{word}'); INSERT INTO sense VALUES ('{word}', 1, {id});"
        );
    }
    statements += "INSERT INTO hypernym VALUES (1, 0), (2, 0), (3, 1), (4, 1), (7, 1), (5, 2), (6, 2), (0, 8), (8, 0)";
    connection.execute_batch(&statements).unwrap();
    directory
}

#[test]
fn custom_taxonomy_may_have_a_cycle_and_is_recorded_in_the_theory() {
    let directory = create_custom_taxonomy();
    directory.write("kb.pl", format_examples("hums", "zap whirrs", "cat dog"));
    directory
        .run_line("learn kb.pl --generalize gain --wordnet custom.db -o theory")
        .expect_success();
    assert_contains(
        &directory.read("theory"),
        &[
            ":- taxonomy(file('custom.db')).",
            "hums(X) :- is_a(X, gizmo).",
        ],
    );
    assert_contains(
        &directory
            .run_line("explain theory kb.pl --example hums(clank)")
            .expect_success(),
        &["hums(clank) is true"],
    );
    for invalid_path in ["kb.pl", "absent.db"] {
        let output = directory.run_line(&format!("eval theory kb.pl --wordnet {invalid_path}"));
        assert_contains(
            &output.expect_failure(),
            &["cannot read the taxonomy", invalid_path],
        );
    }
}

/// Returns each container for `object` with its confidence, in ranked order.
fn rank_containers(directory: &TestDirectory, object: &str) -> String {
    let admissible = ["tub", "mat", "shed"].map(|container| json!(["put", object, container]));
    let ranking = directory.rank_actions(&["theory"], json!({"admissible": admissible}));
    ranking
        .iter()
        .map(|entry| {
            let container = entry["action"][2].as_str().unwrap();
            format!("{container} {:.4}", entry["confidence"].as_f64().unwrap())
        })
        .join(", ")
}

#[test]
fn back_off_halves_confidence_per_edge_and_affects_only_ranking() {
    let directory = create_custom_taxonomy();
    directory.write(
        "theory",
        ":- taxonomy(file('custom.db')).
        0.8 :: put(X, shed) :- is_a(X, zap). 0.4 :: put(X, shed) :- is_a(X, cat).
        0.6 :: put(X, mat) :- is_a(X, pet), not modifier(X, wet). 0.1 :: put(X, tub) :- modifier(X, wet).",
    );
    // `whirr` is 2 edges from `zap`, 4 from `cat` and 3 from `pet`: 0.8 / 4 + 0.4 / 16, and 0.6 / 8.
    assert_eq!(
        rank_containers(&directory, "whirr"),
        "shed 0.2250, mat 0.0750, tub 0.0000"
    );
    assert_eq!(
        rank_containers(&directory, "wet whirr"),
        "tub 0.1000, shed 0.0990, mat 0.0000"
    );
    directory.write("kb.pl", "pos(put(whirr, shed)).");
    assert_contains(
        &directory.run_line("predict theory kb.pl").expect_success(),
        &["\"put(whirr, shed)\",false"],
    );
}

#[test]
fn query_can_call_wordnet_and_a_class_without_a_sense_number_is_the_first_sense() {
    let directory =
        TestDirectory::with_files(&[("kb.pl", "word(toaster). word(lettuce). word(rivulets).")]);
    for (class, expected) in [
        ("person", "X = toaster\n"),
        ("'stream.n.01'", "X = rivulets\n"),
        ("watercourse", "false\n"),
        ("'stream.n.02'", "false\n"),
    ] {
        let goal = format!("word(X), is_a(X, {class})");
        assert_eq!(
            directory
                .run_ilp(&["query", "kb.pl", "--goal", &goal])
                .expect_success(),
            expected,
            "{class}"
        );
    }
}
