//! Prop-path literals. Random theories over random databases must predict the same by tuple-ID
//! propagation, by expansion to clauses, in SQLite, in SWI-Prolog and in clingo.

use fastrand::Rng;
use ilp::Theory;
use itertools::Itertools;
use proptest::prelude::*;

use crate::support::*;

/// The table names as Prolog atoms. The first is the target table.
const TABLES: [&str; 3] = ["person", "'order; \"x\"'", "'Group'"];

#[derive(Clone, Copy)]
struct JoinKey {
    table_index: usize,
    columns: &'static [&'static str],
}

#[derive(Clone, Copy)]
struct KeyPair {
    source: JoinKey,
    target: JoinKey,
}

impl KeyPair {
    const fn new(
        source_table: usize,
        source_columns: &'static [&'static str],
        target_table: usize,
        target_columns: &'static [&'static str],
    ) -> KeyPair {
        KeyPair {
            source: JoinKey {
                table_index: source_table,
                columns: source_columns,
            },
            target: JoinKey {
                table_index: target_table,
                columns: target_columns,
            },
        }
    }

    fn to_reversed(self) -> KeyPair {
        KeyPair {
            source: self.target,
            target: self.source,
        }
    }
}

const FOREIGN_KEYS: [KeyPair; 5] = [
    KeyPair::new(0, &["boss"], 0, &["id"]),
    KeyPair::new(1, &["buyer"], 0, &["id"]),
    KeyPair::new(1, &["seller"], 0, &["id"]),
    KeyPair::new(0, &["team"], 2, &["id"]),
    KeyPair::new(1, &["buyer", "seller"], 2, &["id", "twin"]),
];

/// The subset of the rule language that a random theory uses.
#[derive(Clone, Copy, PartialEq)]
enum LanguageSubset {
    Full,
    /// No dates, and only integer thresholds on aggregates.
    AspExport,
    /// No negation, aggregates or exceptions, which `--in-database` rejects.
    InDatabase,
}

struct CaseGenerator {
    rng: Rng,
    /// The table index of each row variable that is bound in the current rule.
    bound_tables: Vec<usize>,
    subset: LanguageSubset,
}

impl CaseGenerator {
    /// `alternatives` are separated by `|`.
    fn choose_one(&mut self, alternatives: &'static str) -> &'static str {
        self.rng
            .choice(alternatives.split('|').collect_vec())
            .unwrap()
    }

    /// The rows have missing values, orphans, duplicates, self-references, and numbers and dates
    /// stored as text.
    fn generate_database(&mut self, has_primary_key: bool) -> String {
        let attributes = "n, x, \"it's\", day, tag";
        let key_constraint = if has_primary_key { "PRIMARY KEY" } else { "" };
        let mut sql = format!(
            "CREATE TABLE person (id INTEGER {key_constraint}, boss, team, {attributes});
            CREATE TABLE \"order; \"\"x\"\"\" (buyer, seller, {attributes});
            CREATE TABLE \"Group\" (id, twin, {attributes})"
        );
        for (table, row_count) in [("person", 7), ("order; \"\"x\"\"", 14), ("Group", 5)] {
            for row_number in 1..=row_count {
                let cells = [
                    "1|2|3|4|5|9|NULL",
                    "1|2|3|NULL",
                    "0|1|2|3|'2'|NULL|''|'?'",
                    "0.1|0.2|0.3|-1.5|'2.25'|NULL",
                    "'a''b'|'A''B'|' c '|'é'|'NA'|NULL",
                    "'2024-01-01'|'2024-01-02'|'2024-01-02 08:30'|'2024-01-02T08:30:01'|20240301|NULL",
                    "'yes'|'no'|NULL",
                ]
                .map(|alternatives| self.choose_one(alternatives));
                let id = if table == "person" {
                    format!("{row_number}, ")
                } else {
                    String::new()
                };
                sql += &format!(
                    "; INSERT INTO \"{table}\" VALUES ({id}{})",
                    cells.join(", ")
                );
            }
        }
        sql
    }

    fn format_alias(&self, variable: usize) -> String {
        let table_index = self.bound_tables[variable];
        let occurrence = self.bound_tables[..=variable]
            .iter()
            .filter(|&&other| other == table_index)
            .count();
        format!("{}#{occurrence}", TABLES[table_index])
    }

    fn format_join_key(&self, variable: usize, key: JoinKey) -> String {
        let alias = self.format_alias(variable);
        format!(
            "({})",
            key.columns
                .iter()
                .map(|column| format!("{alias}.{column}"))
                .join(", ")
        )
    }

    fn generate_condition(&mut self, variable: usize) -> String {
        let alias = self.format_alias(variable);
        let operator = self.choose_one("<|=<|=|\\=|>=|>");
        match self.rng.usize(..6) {
            0 => format!("{alias}.n {operator} {}", self.choose_one("1|2|1.5")),
            1 => format!("{alias}.x {operator} {}", self.choose_one("0.2|0|2.25")),
            2 => format!(
                "{alias}.'it\\'s' {} {}",
                self.choose_one("=|\\="),
                self.choose_one("'a\\'b'|'C'|'é'|unseen")
            ),
            3 if self.subset != LanguageSubset::AspExport => {
                format!(
                    "{alias}.day {operator} {}",
                    self.choose_one("'2024-01-02'|'2024-01-02 08:30:00'")
                )
            }
            4 if variable > 0 => format!("{alias}.tag = yes"),
            _ => format!("missing({alias}.{})", self.choose_one("n|x|'it\\'s'")),
        }
    }

    /// Binds a new variable by a join from `variable`.
    fn generate_join(&mut self, variable: usize) -> String {
        let joins = FOREIGN_KEYS
            .into_iter()
            .flat_map(|join| [join, join.to_reversed()])
            .filter(|join| join.source.table_index == self.bound_tables[variable])
            .collect_vec();
        let join = self.rng.choice(joins).unwrap();
        self.bound_tables.push(join.target.table_index);
        let source = self.format_join_key(variable, join.source);
        let target = self.format_join_key(self.bound_tables.len() - 1, join.target);
        format!("{source} -> {target}")
    }

    fn generate_aggregate(&mut self, variable: usize) -> String {
        let template =
            self.choose_one("count(@)|sum(@.n)|sum(@.x)|avg(@.n)|avg(@.x)|min(@.x)|max(@.n)");
        let aggregate = template.replace('@', &self.format_alias(variable));
        let operator = self.choose_one("<|=<|=|>=|>");
        let threshold = self.choose_one(if self.subset == LanguageSubset::AspExport {
            "0|1|2"
        } else {
            "0|1|2|0.27"
        });
        format!("{aggregate} {operator} {threshold}")
    }

    fn generate_literal(&mut self, is_first: bool) -> String {
        let outer_variable_count = self.bound_tables.len();
        let mut variable = if is_first {
            0
        } else {
            self.rng.usize(..outer_variable_count)
        };
        let mut items = Vec::new();
        for _ in 0..self.rng.usize(..=3) {
            items.push(self.generate_join(variable));
            variable = self.bound_tables.len() - 1;
            if self.rng.usize(..3) == 0 {
                items.push(self.generate_condition(variable));
            }
        }
        if items.is_empty() || self.rng.usize(..3) == 0 {
            items.push(self.generate_condition(variable));
        }
        if self.subset == LanguageSubset::InDatabase {
            return format!("[{}]", items.join(", "));
        }
        let is_negated = self.rng.usize(..4) == 0;
        let is_aggregate = self.rng.usize(..3) == 0;
        if is_aggregate {
            if variable >= outer_variable_count {
                variable = self.rng.usize(outer_variable_count..=variable);
            }
            items.push(self.generate_aggregate(variable));
        }
        // The variables of a negation or an aggregate are local to it.
        if is_negated || is_aggregate {
            self.bound_tables.truncate(outer_variable_count);
        }
        format!(
            "{}[{}]",
            if is_negated { "not " } else { "" },
            items.join(", ")
        )
    }

    fn generate_body(&mut self) -> String {
        self.bound_tables = vec![0];
        (0..self.rng.usize(1..=3))
            .map(|index| self.generate_literal(index == 0))
            .join(", ")
    }

    /// Each table has a timestamp, or inherits it. The parent key `Group.id` is not unique.
    fn generate_as_of_filter(&mut self) -> String {
        let [person, order, group] = TABLES;
        let mut columns = vec![format!("{group}.day")];
        let mut text = String::new();
        if self.rng.bool() {
            columns.push(format!("{person}.day"));
        } else {
            text += &format!(":- dated_by([{person}.team], [{group}.id]).\n");
        }
        if self.rng.bool() {
            columns.push(format!("{order}.day"));
        } else {
            text += &format!(
                ":- dated_by([{order}.buyer], [{person}.id]).
                :- dated_by([{order}.buyer, {order}.seller], [{group}.id, {group}.twin]).\n"
            );
        }
        text += self.choose_one("|:- label_delay(0).\n|:- label_delay(1).\n");
        text + &format!(":- as_of([{}]).\n", columns.join(", "))
    }

    fn generate_theory(&mut self, has_primary_key: bool) -> String {
        let primary_key = if has_primary_key { "person.id" } else { "" };
        let key_columns = FOREIGN_KEYS
            .iter()
            .flat_map(|join| [join.source, join.target])
            .flat_map(|key| {
                key.columns
                    .iter()
                    .map(move |column| format!("{}.{column}", TABLES[key.table_index]))
            })
            .unique()
            .join(", ");
        let number_columns = qualify_in_all_tables(&["n", "x"]);
        let text_columns = qualify_in_all_tables(&["'it\\'s'", "tag"]);
        let date_columns = qualify_in_all_tables(&["day"]);
        let decision = ["first", "most_confident", "sum"][self.rng.usize(..3)];
        let mut text = format!(
            ":- target(person.tag). :- key([{primary_key}]). :- type(key, [{key_columns}]).
            :- type(number, [{number_columns}]). :- type(text, [{text_columns}]). :- type(date, [{date_columns}]).
            :- decide({decision}).\n"
        );
        if self.rng.bool() {
            text += ":- default(no).\n";
        }
        if self.rng.bool() && self.subset != LanguageSubset::AspExport {
            text += &self.generate_as_of_filter();
        }
        let has_exception = self.subset != LanguageSubset::InDatabase;
        for _ in 0..4 {
            let weight = self.choose_one("0.1|0.2|0.3|-0.3");
            let class = self.choose_one("yes|no|'o\\'k'");
            let exception = if has_exception {
                self.choose_one("||, not ab1(P)")
            } else {
                ""
            };
            text += &format!(
                "{weight} :: tag(P, {class}) :- {}{exception}.\n",
                self.generate_body()
            );
        }
        if has_exception {
            text += &format!("ab1(P) :- {}.\n", self.generate_body());
        }
        text
    }
}

fn qualify_in_all_tables(columns: &[&str]) -> String {
    TABLES
        .iter()
        .cartesian_product(columns)
        .map(|(table, column)| format!("{table}.{column}"))
        .join(", ")
}

/// Creates the files `data.db` and `theory`.
fn create_random_case(seed: u64, subset: LanguageSubset) -> TestDirectory {
    let mut generator = CaseGenerator {
        rng: Rng::with_seed(seed),
        bound_tables: Vec::new(),
        subset,
    };
    let has_primary_key = generator.rng.bool();
    let directory = TestDirectory::new();
    directory.execute_sql("data.db", &generator.generate_database(has_primary_key));
    directory.write("theory", generator.generate_theory(has_primary_key));
    directory
}

/// Asserts that the theory round-trips through its text, and that every evaluation strategy predicts
/// as tuple-ID propagation in memory does.
fn check_strategies_agree(seed: u64, subset: LanguageSubset) {
    let directory = create_random_case(seed, subset);
    let text = directory.read("theory");
    let mut theory: Theory = text.parse().unwrap();
    assert_eq!(theory.to_string().parse::<Theory>().unwrap(), theory);
    let in_memory = directory
        .run_line("predict theory data.db")
        .expect_success();

    // A rule with an ordinary literal is expanded and run by the general evaluator.
    for clause in &mut theory.clauses {
        clause.body.push(parse_term("1 < 2"));
    }
    directory.write("expanded", theory.to_string());
    let expanded = directory
        .run_line("predict expanded data.db")
        .expect_success();
    assert_eq!(expanded.replace(", 1 < 2", ""), in_memory, "{text}");

    let exported = directory.predict_rows_with_sql(&["theory"], "data.db");
    assert_eq!(exported, parse_predictions(&in_memory), "{text}");

    if subset == LanguageSubset::InDatabase {
        let in_database = directory
            .run_line("predict theory data.db --in-database")
            .expect_success();
        assert_eq!(in_database, in_memory, "{text}");
    }
}

proptest! {
    #![proptest_config(create_proptest_config(150))]

    #[test]
    fn memory_expansion_sql_export_and_sql_backend_predict_the_same(seed: u64) {
        check_strategies_agree(seed, LanguageSubset::Full);
        check_strategies_agree(seed, LanguageSubset::InDatabase);
    }
}

/// Returns `<key> <class>` for each row on which the theory does not abstain.
fn list_classified_rows(directory: &TestDirectory) -> Vec<String> {
    let rows = directory.predict_rows("theory", "data.db");
    rows.iter()
        .filter(|row| !row.class.is_empty())
        .map(|row| format!("{} {}", row.key, row.class))
        .collect()
}

proptest! {
    #![proptest_config(create_proptest_config(40))]

    #[test]
    #[ignore = "needs swipl"]
    fn prolog_export_matches_predict(seed: u64) {
        let directory = create_random_case(seed, LanguageSubset::Full);
        let export = directory.run_line("export theory data.db --to prolog").expect_success();
        directory.write("export.pl", export);
        let goal = "forall(distinct(K-C, tag(K, C)), format('~w ~w~n', [K, C]))";
        let args = ["-q", "-g", goal, "-t", "halt", "export.pl"];
        let output = directory.run_program("swipl", &args, "");
        assert_eq!(output.stderr, "");
        let actual = output.stdout.lines().sorted().collect_vec();
        assert_eq!(actual, list_classified_rows(&directory), "{}", directory.read("theory"));
    }

    #[test]
    #[ignore = "needs clingo"]
    fn asp_export_matches_predict(seed: u64) {
        let directory = create_random_case(seed, LanguageSubset::AspExport);
        let export = directory.run_line("export theory data.db --to asp").expect_success();
        directory.write("export.lp", export);
        let output = directory.run_program("clingo", &["-V0", "export.lp"], "");
        let model = output.stdout.lines().next().unwrap_or_default();
        let actual = model
            .split_whitespace()
            .map(|atom| atom.trim_start_matches("tag(").replace([')', '"'], "").replace(',', " "))
            .sorted()
            .collect_vec();
        let expected = list_classified_rows(&directory);
        assert_eq!(actual, expected, "{}{}", output.stderr, directory.read("theory"));
    }
}

fn query_team_tables(goal: &str) -> ProcessOutput {
    let directory = TestDirectory::with_files(&[
        ("db/team.csv", "team_id,name\n1,red\n2,blue\n3,idle\n"),
        ("db/goal.csv", "team_id,minute\n1,10\n1,10\n1,80\n2,\n"),
        (
            "rules.pl",
            "busy(Team) :- [team.team_id -> goal.team_id, count(goal) >= 2].",
        ),
    ]);
    directory.run_ilp(&["query", "db", "rules.pl", "--goal", goal])
}

#[test]
fn queries_and_background_rules_accept_path_literals_with_variables() {
    for (goal, expected) in [
        (
            "[team.team_id -> goal.team_id, count(goal) = N]",
            "Team = 1, N = 3\nTeam = 2, N = 1\nTeam = 3, N = 0\n",
        ),
        (
            "[team.team_id -> goal.team_id, sum(goal.minute) = Sum], [team.name = Name]",
            "Team = 1, Sum = 100, Name = red\n",
        ),
        (
            "not [team.team_id -> goal.team_id, goal.minute < 50]",
            "Team = 2\nTeam = 3\n",
        ),
        ("busy(T), 'team.name'(T, Name)", "T = 1, Name = red\n"),
    ] {
        assert_eq!(query_team_tables(goal).expect_success(), expected, "{goal}");
    }
}

#[test]
fn invalid_path_literals_are_reported() {
    for (goal, expected) in [
        ("[team.nme = red]", &["no column `nme`", "`name`"][..]),
        ("[team.name > red]", &["no order"]),
        ("[team.name = red, goal.minute > 3]", &["no join leads"]),
        (
            "[team.team_id -> goal.team_id, goal.team_id -> team.team_id]",
            &["team#2"],
        ),
    ] {
        assert_contains(&query_team_tables(goal).expect_failure(), expected);
    }
}
