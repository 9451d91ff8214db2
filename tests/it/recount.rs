//! Each count that `learn` prints for a random task, recomputed from the printed theory by other commands.

use fastrand::Rng;
use ilp::{Term, Theory};
use itertools::Itertools;
use proptest::prelude::*;

use crate::support::*;

fn parse_numbers(text: &str) -> Vec<usize> {
    text.split([' ', ','])
        .filter_map(|word| word.parse().ok())
        .collect()
}

/// Returns the numbers in the comment above each clause, then those in each unindented summary line.
fn parse_printed_counts(text: &str) -> Vec<Vec<usize>> {
    text.lines()
        .filter(|line| line.starts_with("% ") && !line.starts_with("%  "))
        .map(parse_numbers)
        .filter(|numbers| !numbers.is_empty())
        .collect()
}

struct Instance {
    properties: [bool; 5],
    size: u32,
    label: bool,
}

/// The label follows two rules, one of which has an exception, with up to 10% noise.
fn generate_instances(seed: u64) -> Vec<Instance> {
    let mut rng = Rng::with_seed(seed);
    let noise_rate = rng.f64() / 10.0;
    let mut instances = Vec::new();
    for _ in 0..rng.usize(80..300) {
        let properties: [bool; 5] = std::array::from_fn(|_| rng.bool());
        let size = rng.u32(..50);
        let is_exception = properties[1] && properties[2];
        let true_label = properties[0] && !is_exception || properties[3] && size > 35;
        let label = true_label != (rng.f64() < noise_rate);
        instances.push(Instance {
            properties,
            size,
            label,
        });
    }
    instances
}

/// Lists the goals that an example must satisfy to count as covered by a clause: its body and, for
/// an exception, the other goals of the clauses that negate it, transitively.
fn list_coverage_goals(theory: &Theory, clause_index: usize) -> Vec<String> {
    let mut clause = &theory.clauses[clause_index];
    let mut goals = clause.body.clone();
    loop {
        let negated_head = Term::call("not", [clause.head.clone()]);
        let Some(parent) = theory
            .clauses
            .iter()
            .find(|other| other.body.contains(&negated_head))
        else {
            return goals.iter().map(ToString::to_string).collect();
        };
        goals.extend(
            parent
                .body
                .iter()
                .filter(|goal| **goal != negated_head)
                .cloned(),
        );
        clause = parent;
    }
}

/// Counts the solutions of `goals` among the examples that `label_predicate` lists.
fn count_covered(program: &str, label_predicate: &str, goals: &[String]) -> usize {
    let query = [format!("{label_predicate}(X)")]
        .iter()
        .chain(goals)
        .join(", ");
    run_query(program, &query)
        .unwrap()
        .split_whitespace()
        .count()
}

fn check_counts_for_facts(seed: u64) {
    let mut task_text = String::new();
    let mut label_facts = String::new();
    for (index, instance) in generate_instances(seed).into_iter().enumerate() {
        for property in instance.properties.iter().positions(|&is_set| is_set) {
            task_text += &format!("p{property}(t{index}). ");
        }
        task_text += &format_example(instance.label, format!("t(t{index})"));
        let label_predicate = if instance.label {
            "positive"
        } else {
            "negative"
        };
        label_facts += &format!("{label_predicate}(t{index}). ");
    }
    let result = learn_from_text(&task_text);
    let text = result.to_string();
    let theory = result.theory;
    assert_eq!(text.parse::<Theory>().unwrap(), theory);

    let program = task_text + &label_facts + &theory.clauses.iter().join("\n");
    let mut expected = Vec::new();
    for clause_index in 0..theory.clauses.len() {
        let goals = list_coverage_goals(&theory, clause_index);
        expected.push(vec![
            count_covered(&program, "positive", &goals),
            count_covered(&program, "negative", &goals),
        ]);
    }
    let target_goal = ["t(X)".to_string()];
    let rule_count = theory
        .clauses
        .iter()
        .filter(|clause| matches!(clause.head.as_callable(), Some(("t", _))))
        .count();
    expected.push(vec![
        rule_count,
        count_covered(&program, "positive", &target_goal),
        count_covered(&program, "positive", &[]),
        count_covered(&program, "negative", &target_goal),
        count_covered(&program, "negative", &[]),
    ]);
    let literal_count = theory
        .clauses
        .iter()
        .map(|clause| 1 + clause.body.len())
        .sum();
    expected.push(vec![literal_count, theory.clauses.len()]);
    assert_eq!(parse_printed_counts(&text), expected, "{text}");
}

fn check_counts_for_table(seed: u64, method: &str) {
    let instances = generate_instances(seed);
    let labels = instances
        .iter()
        .map(|instance| instance.label.to_string())
        .collect_vec();
    let rows = instances.iter().map(
        |Instance {
             properties,
             size,
             label,
         }| { format!("{},{size},{label}", properties.iter().format(",")) },
    );
    let directory =
        TestDirectory::with_files(&[("t.csv", &format_csv("a,b,c,d,e,size,label", rows))]);
    let text = directory
        .run_line(&format!("learn t.csv --target label --method {method}"))
        .expect_success();
    let theory: Theory = text.parse().unwrap();
    let printed_counts = parse_printed_counts(&text);
    directory.write("theory", &text);
    let exceptions = theory
        .clauses
        .iter()
        .filter(|clause| clause.head.args().len() == 1)
        .join("\n");
    directory.write("exceptions.pl", exceptions);
    let predictions = parse_csv(&directory.run_line("predict theory t.csv").expect_success());

    for (clause_index, clause) in theory.clauses.iter().enumerate() {
        let [_, class] = clause.head.args() else {
            continue;
        };
        // A rule of an additive model covers every matching row; any other, the rows that it decides.
        let covered_rows = if method == "boost" {
            let mut goals = list_coverage_goals(&theory, clause_index);
            goals.insert(0, "[t.size >= 0]".into());
            let output = directory.run_ilp(&[
                "query",
                "t.csv",
                "exceptions.pl",
                "--goal",
                &goals.join(", "),
            ]);
            output
                .expect_success()
                .lines()
                .flat_map(parse_numbers)
                .map(|row_number| row_number - 1)
                .collect_vec()
        } else {
            predictions
                .iter()
                .positions(|record| record[3] == clause.to_string())
                .collect()
        };
        let class = class.to_string();
        let correct_count = covered_rows
            .iter()
            .filter(|&&row| labels[row] == class)
            .count();
        assert_eq!(
            printed_counts[clause_index],
            [covered_rows.len(), correct_count],
            "{clause}\n{text}"
        );
    }
    let correct_count = predictions
        .iter()
        .zip_eq(&labels)
        .filter(|(record, label)| record[1] == **label)
        .count();
    assert_eq!(
        printed_counts[theory.clauses.len()][1..],
        [correct_count, instances.len()],
        "{text}"
    );
}

proptest! {
    #![proptest_config(create_proptest_config(20))]

    #[test]
    fn printed_counts_are_correct_for_facts(seed: u64) {
        check_counts_for_facts(seed);
    }

    #[test]
    fn printed_counts_are_correct_for_a_table(
        seed: u64,
        method in prop::sample::select(vec!["crossmine", "foil", "boost", "rila"]),
    ) {
        check_counts_for_table(seed, method);
    }
}
