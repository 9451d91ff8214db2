//! Every setting against every learner: it is obeyed, or refused by name. The checks read the printed theory.

use itertools::Itertools;
use rayon::prelude::*;

use crate::support::*;

struct Learner {
    name: &'static str,
    arguments: &'static str,
    /// The flags of `METHOD_PARAMETERS` that it reads, beyond `TABLE_PARAMETERS`.
    parameters: &'static str,
}

const fn create_learner(
    name: &'static str,
    arguments: &'static str,
    parameters: &'static str,
) -> Learner {
    Learner {
        name,
        arguments,
        parameters,
    }
}

const LEARNERS: [Learner; 12] = [
    create_learner(
        "foil",
        "orders.pl",
        "beam lookahead extras recursion quantities",
    ),
    create_learner(
        "original foil",
        "orders.pl --extras off",
        "beam extras quantities",
    ),
    create_learner("boost", "orders.pl --method boost", "lookahead quantities"),
    create_learner(
        "exhaustive",
        "food.pl --generalize exhaustive",
        "depth quantities",
    ),
    create_learner(
        "templates",
        "tidy.pl --generalize gain",
        "beam lookahead depth quantities",
    ),
    create_learner("experience", "steps.pl", "beam lookahead depth"),
    create_learner(
        "crossmine",
        "shop --target returned",
        "lookahead extras abstain",
    ),
    create_learner(
        "original crossmine",
        "shop --target returned --extras off",
        "lookahead extras abstain",
    ),
    create_learner(
        "foil on tables",
        "shop --target returned --method foil",
        "beam lookahead extras abstain",
    ),
    create_learner(
        "original foil on tables",
        "shop --target returned --method foil --extras off",
        "beam lookahead extras abstain",
    ),
    create_learner(
        "boost on tables",
        "shop --target returned --method boost",
        "lookahead",
    ),
    create_learner(
        "rila",
        "shop --target returned --method rila",
        "beam extras abstain select score penalty rules-per-round min-f-measure",
    ),
];

/// Each parameter that only some learners read, with a value that is not its default.
const METHOD_PARAMETERS: [&str; 21] = [
    "--beam 2",
    "--lookahead 1",
    "--extras off",
    "--recursion on",
    "--depth 2",
    "--quantities fragile",
    "--abstain on",
    "--select late",
    "--score normalized",
    "--penalty 3",
    "--rules-per-round 2",
    "--max-rescores 5",
    "--min-f-measure 0.1",
    "--as-of none",
    "--label-delay 7 --as-of weight",
    "--allow-leaks",
    "--key orders.order_id",
    "--link orders.customer_id=customers.customer_id",
    "--column orders.weight=number",
    "--max-cells 1000000",
    "--in-database=on",
];

const TABLE_PARAMETERS: &str = "as-of label-delay allow-leaks key link column max-cells";

struct Restriction {
    flag: &'static str,
    is_satisfied_by: fn(&PrintedTheory) -> bool,
}

const RESTRICTIONS: [Restriction; 13] = [
    Restriction {
        flag: "--max-body 1",
        is_satisfied_by: |theory| {
            theory
                .clauses
                .iter()
                .all(|clause| clause.literals.len() <= 1)
        },
    },
    Restriction {
        flag: "--max-clauses 1",
        is_satisfied_by: |theory| theory.count_max_clauses() <= 1,
    },
    Restriction {
        flag: "--max-clauses 2",
        is_satisfied_by: |theory| theory.count_max_clauses() <= 2,
    },
    Restriction {
        flag: "--max-vars 2",
        is_satisfied_by: |theory| {
            theory
                .clauses
                .iter()
                .all(|clause| clause.count_variables() <= 2)
        },
    },
    Restriction {
        flag: "--max-layers 1",
        is_satisfied_by: |theory| !theory.contains_any(&["climate"]),
    },
    Restriction {
        flag: "--negation off",
        is_satisfied_by: |theory| !theory.contains_any(&["not "]),
    },
    Restriction {
        flag: "--exceptions off",
        is_satisfied_by: |theory| !theory.contains_any(&["ab1"]),
    },
    Restriction {
        flag: "--thresholds off",
        is_satisfied_by: |theory| !theory.contains_any(&[" < ", " > ", " =< ", " >= "]),
    },
    Restriction {
        flag: "--constants off",
        is_satisfied_by: |theory| !theory.contains_any(&CONSTANTS),
    },
    Restriction {
        flag: "--min-positives 45",
        is_satisfied_by: |theory| theory.list_rules().all(|rule| rule.positives >= 45),
    },
    Restriction {
        flag: "--max-negatives 0",
        is_satisfied_by: |theory| theory.list_rules().all(|rule| rule.negatives == 0),
    },
    Restriction {
        flag: "--min-precision 0.95",
        is_satisfied_by: |theory| {
            theory
                .list_rules()
                .all(|rule| rule.positives >= 19 * rule.negatives)
        },
    },
    Restriction {
        flag: "--ignore fragile",
        is_satisfied_by: |theory| !theory.contains_any(&["fragile"]),
    },
];

const CHANNELS: [&str; 3] = ["web", "phone", "store"];
const CLIMATES: [&str; 2] = ["humid", "arid"];
const CONSTANTS: [&str; 8] = [
    "web", "phone", "store", "humid", "arid", "fridge", "toolbox", "is_a",
];
const FRUITS: [&str; 8] = [
    "apple", "banana", "pear", "plum", "peach", "cherry", "mango", "grape",
];
const TOOLS: [&str; 8] = [
    "hammer",
    "wrench",
    "chisel",
    "pliers",
    "shovel",
    "screwdriver",
    "rake",
    "hoe",
];

/// The same noisy orders as facts and as tables. The label depends on a threshold, a constant, a negation, an
/// exception and a value that is two joins away.
fn write_orders(directory: &TestDirectory) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut facts = String::new();
    let mut rows = Vec::new();
    for order in 0..600 {
        let customer = random.usize(..120);
        let weight = random.usize(1..40);
        let channel = CHANNELS[random.usize(..3)];
        let is_fragile = random.bool();
        let is_insured = random.bool();
        let is_humid = customer.is_multiple_of(2);
        let is_damaged = weight >= 22 && !(is_insured && channel == "store")
            || is_fragile && is_humid && !is_insured;
        let is_returned = is_damaged != (random.f64() < 0.08);
        facts += &format!(
            "buyer(o{order}, c{customer}). weight(o{order}, {weight}). channel(o{order}, {channel}).\n"
        );
        for (predicate, holds) in [("fragile", is_fragile), ("insured", is_insured)] {
            if holds {
                facts += &format!("{predicate}(o{order}).\n");
            }
        }
        facts += &format_example(is_returned, format!("returned(o{order})"));
        rows.push(format!(
            "{order},{customer},{weight},{channel},{is_fragile},{is_insured},{is_returned}"
        ));
    }
    for customer in 0..120 {
        facts += &format!("lives_in(c{customer}, r{}).\n", customer % 12);
    }
    for region in 0..12 {
        facts += &format!("climate(r{region}, {}).\n", CLIMATES[region % 2]);
    }
    directory.write("orders.pl", facts);
    directory.write(
        "shop/orders.csv",
        format_csv(
            "order_id,customer_id,weight,channel,fragile,insured,returned",
            rows,
        ),
    );
    let customers = (0..120).map(|customer| format!("{customer},{}", customer % 12));
    directory.write(
        "shop/customers.csv",
        format_csv("customer_id,region_id", customers),
    );
    let regions = (0..12).map(|region| format!("{region},{}", CLIMATES[region % 2]));
    directory.write("shop/regions.csv", format_csv("region_id,climate", regions));
}

/// Fruit goes in the fridge and tools in the toolbox, with a few mislabelled objects. `take` is rewarded for most
/// objects that are loose and not fragile.
fn write_household(directory: &TestDirectory) {
    let mut food = String::from("fragile(peach). fragile(plum).\n");
    let mut tidy = food.clone();
    let mut steps = String::new();
    for (index, object) in FRUITS.into_iter().chain(TOOLS).enumerate() {
        let is_cooled = FRUITS.contains(&object) != (index % 8 == 3);
        food += &format_example(is_cooled, format!("cooled({object})"));
        for (location, is_correct) in [("fridge", is_cooled), ("toolbox", !is_cooled)] {
            tidy += &format_example(is_correct, format!("put({object}, {location})"));
            steps += &format!(
                "step(put({object}, {location}), {}, []).\n",
                u8::from(is_correct)
            );
        }
    }
    let mut random = fastrand::Rng::with_seed(2);
    for object in 0..300 {
        let state = ["loose", "fragile"]
            .into_iter()
            .filter(|_| random.bool())
            .collect_vec();
        let reward = u8::from(state == ["loose"] && random.f64() < 0.93);
        let facts = state
            .iter()
            .map(|predicate| format!("{predicate}(box{object})"))
            .join(", ");
        steps += &format!("step(take(box{object}), {reward}, [{facts}]).\n");
    }
    directory.write("food.pl", food);
    directory.write("tidy.pl", tidy);
    directory.write("steps.pl", steps);
}

fn create_inputs() -> TestDirectory {
    let directory = TestDirectory::new();
    write_orders(&directory);
    write_household(&directory);
    directory
}

fn run_learner(directory: &TestDirectory, learner: &Learner, flag: &str) -> ProcessOutput {
    directory.run_line(format!("learn {} {flag}", learner.arguments).trim_end())
}

fn get_flag_name(flag: &str) -> &str {
    flag.trim_start_matches('-')
        .split([' ', '='])
        .next()
        .unwrap()
}

struct PrintedClause {
    head: String,
    literals: Vec<String>,
    /// The examples that the clause's weight or class is right about, from its comment.
    positives: usize,
    negatives: usize,
}

impl PrintedClause {
    fn get_predicate_name(&self) -> &str {
        self.head.split('(').next().unwrap()
    }

    fn is_exception(&self) -> bool {
        self.head.starts_with("ab")
    }

    /// On tables each join adds a row.
    fn count_variables(&self) -> usize {
        let text = format!("{} {}", self.head, self.literals.join(" "));
        let words = text
            .split(|character: char| !character.is_alphanumeric() && character != '_')
            .collect_vec();
        let named_count = words
            .iter()
            .filter(|word| word.starts_with(char::is_uppercase))
            .unique()
            .count();
        let joined_rows = text
            .split(" -> ")
            .skip(1)
            .map(|join| join.split('.').next().unwrap());
        named_count
            + words.iter().filter(|word| **word == "_").count()
            + joined_rows.unique().count()
    }
}

struct PrintedTheory {
    clauses: Vec<PrintedClause>,
    has_weights: bool,
}

impl PrintedTheory {
    fn parse(text: &str) -> PrintedTheory {
        let theory: ilp::Theory = text.parse().unwrap();
        // The header is the first paragraph, and each clause is one after it.
        let paragraphs = text.split("\n\n").skip(1).take(theory.clauses.len());
        let mut clauses = Vec::new();
        for (clause, paragraph) in theory.clauses.iter().zip_eq(paragraphs) {
            let mut comment = paragraph.lines().next().unwrap();
            if !comment.starts_with("% ") {
                // In a policy, only the rules of actions have a coverage.
                assert!(clause.confidence.is_none(), "{text}");
                comment = "0 0";
            }
            let words = comment.split(|character: char| !character.is_ascii_digit());
            let mut counts: Vec<usize> = words.filter_map(|word| word.parse().ok()).collect();
            if comment.contains(" rows") || comment.contains(" row,") {
                counts = vec![counts[1], counts[0] - counts[1]];
            }
            if clause.confidence.is_some_and(|weight| weight < 0.0) {
                counts.reverse();
            }
            let literals = clause.body.iter().map(ToString::to_string).collect();
            clauses.push(PrintedClause {
                head: clause.head.to_string(),
                literals,
                positives: counts[0],
                negatives: counts[1],
            });
        }
        PrintedTheory {
            clauses,
            has_weights: text.contains("decide(sum)"),
        }
    }

    fn contains_any(&self, words: &[&str]) -> bool {
        let mut texts = self
            .clauses
            .iter()
            .flat_map(|clause| clause.literals.iter().chain([&clause.head]));
        texts.any(|text| words.iter().any(|word| text.contains(word)))
    }

    /// The clauses that are neither exceptions nor intercepts.
    fn list_rules(&self) -> impl Iterator<Item = &PrintedClause> {
        self.clauses.iter().filter(|clause| {
            !clause.is_exception() && !(self.has_weights && clause.literals.is_empty())
        })
    }

    /// The most clauses of one target. Every input here has at most one target with exceptions.
    fn count_max_clauses(&self) -> usize {
        let (exceptions, rules): (Vec<_>, Vec<_>) = self
            .clauses
            .iter()
            .partition(|clause| clause.is_exception());
        let by_target = rules
            .into_iter()
            .into_group_map_by(|clause| clause.get_predicate_name());
        let counts = by_target.values().map(|rules| {
            let has_exceptions = rules
                .iter()
                .flat_map(|rule| &rule.literals)
                .any(|literal| literal.contains("not ab"));
            rules.len() + if has_exceptions { exceptions.len() } else { 0 }
        });
        counts.max().unwrap_or(0)
    }
}

#[test]
fn every_learner_obeys_every_restriction() {
    let directory = create_inputs();
    let defaults = LEARNERS.each_ref().map(|learner| {
        PrintedTheory::parse(&run_learner(&directory, learner, "").expect_success())
    });
    for restriction in &RESTRICTIONS {
        let violation_count = defaults
            .iter()
            .filter(|theory| !(restriction.is_satisfied_by)(theory))
            .count();
        assert!(
            violation_count >= 2,
            "{} restricts only {violation_count} default theories",
            restriction.flag
        );
    }

    let cases = LEARNERS
        .iter()
        .cartesian_product(&RESTRICTIONS)
        .collect_vec();
    cases.into_par_iter().for_each(|(learner, restriction)| {
        let case = format!("{} with {}", learner.name, restriction.flag);
        let output = run_learner(&directory, learner, restriction.flag);
        if restriction.flag == "--constants off" && learner.arguments.contains("--generalize") {
            return assert_contains(&output.expect_failure(), &["--constants", "--generalize"]);
        }
        let text = output.expect_success();
        assert!(
            (restriction.is_satisfied_by)(&PrintedTheory::parse(&text)),
            "{case}:\n{text}"
        );
        // The search itself must keep to the language. The final check may only remove rules for their coverage or number.
        let is_checked_last = [
            "max-clauses",
            "min-positives",
            "max-negatives",
            "min-precision",
        ]
        .contains(&get_flag_name(restriction.flag));
        assert!(
            is_checked_last || !text.contains("Removed "),
            "{case}:\n{text}"
        );
    });
}

#[test]
fn every_learner_predicts_fewer_positives_when_false_positives_cost_more() {
    let directory = create_inputs();
    for learner in &LEARNERS {
        // Without a limit, the original FOIL grows each rule until it has no false positive to weigh.
        let limit = if learner.name == "original foil on tables" {
            "--max-body 2 "
        } else {
            ""
        };
        let [lenient, strict] = ["0.05", "20"].map(|cost| {
            run_learner(
                &directory,
                learner,
                &format!("{limit}--fp-cost {cost} -o {cost}.theory"),
            )
            .expect_success();
            count_positive_predictions(&directory, learner, &format!("{cost}.theory"))
        });
        assert!(
            lenient > strict,
            "{}: {lenient} at a low cost, and {strict} at a high one",
            learner.name
        );
    }
}

fn count_positive_predictions(
    directory: &TestDirectory,
    learner: &Learner,
    theory_name: &str,
) -> u64 {
    let input = learner.arguments.split(' ').next().unwrap();
    let metrics = directory
        .run_line(&format!("eval {theory_name} {input} --json"))
        .parse_json();
    let confusion = &metrics["confusion"];
    let counts = if input == "shop" {
        [&confusion["true"]["true"], &confusion["false"]["true"]]
    } else {
        [&confusion["true_positives"], &confusion["false_positives"]]
    };
    counts.iter().filter_map(|count| count.as_u64()).sum()
}

#[test]
fn a_parameter_of_another_method_is_refused_by_name() {
    let directory = create_inputs();
    let cases = LEARNERS
        .iter()
        .cartesian_product(METHOD_PARAMETERS)
        .collect_vec();
    cases.into_par_iter().for_each(|(learner, flag)| {
        let name = get_flag_name(flag);
        // In-database counting needs a database, and has its own tests.
        if learner.arguments.contains(flag) || name == "in-database" && learner.name == "rila" {
            return;
        }
        let is_read = learner.parameters.split(' ').contains(name)
            || learner.arguments.starts_with("shop") && TABLE_PARAMETERS.split(' ').contains(name);
        let output = run_learner(&directory, learner, flag);
        let is_refused = output.exit_code != 0;
        assert_eq!(
            is_refused, !is_read,
            "{} with {flag}: {}",
            learner.name, output.stderr
        );
        assert!(
            is_read || output.stderr.contains(&format!("--{name}")),
            "{} with {flag}: {}",
            learner.name,
            output.stderr
        );
    });
}

#[test]
fn a_method_or_a_generalization_that_does_not_fit_is_refused() {
    let directory = create_inputs();
    let cases = [
        ("steps.pl --method boost", "--method"),
        ("steps.pl --method rila", "--method"),
        ("orders.pl --method crossmine", "--method"),
        (
            "shop --target returned --method rila --generalize gain",
            "--generalize",
        ),
    ];
    for (arguments, flag) in cases {
        assert_contains(
            &directory
                .run_line(&format!("learn {arguments}"))
                .expect_failure(),
            &[flag],
        );
    }
}

#[test]
fn a_directive_for_another_method_gets_a_warning() {
    let directory = create_inputs();
    directory.write("settings.pl", ":- set(beam, 4).");
    let output = directory.run_line("learn orders.pl settings.pl --method boost");
    assert_contains(&output.stderr, &["warning", "`beam`", "boost"]);
    output.expect_success();
}

#[test]
fn recursion_can_be_turned_off() {
    let directory = TestDirectory::with_files(&[("graph.pl", &read_kb("graph.pl"))]);
    for (flags, is_recursive) in [
        ("learn graph.pl", true),
        ("learn graph.pl --recursion off", false),
    ] {
        let rules = directory.run_line(flags).parse_rules();
        assert_eq!(
            rules
                .iter()
                .any(|rule| rule.matches("reaches(").count() > 1),
            is_recursive,
            "{rules:?}"
        );
    }
}

#[test]
fn the_matrix_has_every_flag_of_learn() {
    // These select the task or control the run, for every learner.
    let general = "target method generalize fp-cost seed fold-by wordnet timeout threads max-facts show-sql output force help";
    let flags = METHOD_PARAMETERS
        .into_iter()
        .chain(RESTRICTIONS.iter().map(|restriction| restriction.flag));
    let known = flags
        .map(get_flag_name)
        .chain(general.split(' '))
        .collect_vec();
    let help = TestDirectory::new().run_line("learn -h").expect_success();
    let lines = help
        .lines()
        .map(str::trim_start)
        .filter(|line| line.starts_with('-'));
    let names = lines
        .map(|line| {
            line.split_once("--")
                .unwrap()
                .1
                .split([' ', '['])
                .next()
                .unwrap()
        })
        .collect_vec();
    assert!(names.len() > 30);
    assert_eq!(
        names
            .into_iter()
            .filter(|name| !known.contains(name))
            .collect_vec(),
        [""; 0]
    );
}
