//! Every export either predicts as `ilp predict` does or is refused, on random CSV tables whose
//! cells are written in many ways.

use fastrand::Rng;
use itertools::Itertools;
use proptest::prelude::*;
use serde_json::Value as Json;

use crate::support::*;

/// A column's type and the spellings of its cells, which `|` separates.
struct ColumnFormat {
    column_type: &'static str,
    cells: &'static str,
}

impl ColumnFormat {
    const fn new(column_type: &'static str, cells: &'static str) -> ColumnFormat {
        ColumnFormat { column_type, cells }
    }
}

const NUMBER_FORMATS: [ColumnFormat; 6] = [
    ColumnFormat::new("number", "0|1|2.0|+2| 3\t|1e0||NA|\\N"),
    ColumnFormat::new("number", "0.1|0.2|.3|-1.5|2.25|?"),
    ColumnFormat::new("number", "$1|$1,002.5|($2.00)|−$1|$ 2|#DIV/0!"),
    ColumnFormat::new("number", "<2|>2|<=2|≥ 1|2|null"),
    ColumnFormat::new("number", "1 kg|2 kg|1'000 kg|n/a"),
    ColumnFormat::new("comma_number", "0,1|0,2|1.002|1.002,5|2|-"),
];

const DATE_FORMATS: [ColumnFormat; 5] = [
    ColumnFormat::new("date", "2024-03-01|2024-03-02|20240303|0000-00-00|"),
    ColumnFormat::new(
        "date",
        "2024-03-02T08:30:00.9|2024-03-02 08:30|2024-03-02T10:30:01+02:00|\
         2024-03-01 23:00:00-0930|2024-03-02 00:00:00Z|2024-03-02 01:00 +2|NaN",
    ),
    ColumnFormat::new(
        "date_ymd",
        "2024/3/1|24-03-02|240303|Mar 2, 2024 8:30 AM|2-MARCH-24|?",
    ),
    ColumnFormat::new(
        "date_dmy",
        "01.03.2024|2/3/24|03/02/2024 20:30|2 Sept 1999|",
    ),
    ColumnFormat::new(
        "date_mdy",
        "3/1/2024|03/02/24, 12:00 AM|3/2/2024 8:30:00 pm|2/3/2024|3/2/2024 9:30 AM GMT+1|",
    ),
];

const CATEGORIES: &str = "Große|GROSSE|grosse\u{a0}|Éa|E\u{301}A|éa|ea|Σας|ΣΑΣ|7|7.0|7.00|7.10|\
    it's|a\"b,c|a\\b|한|\u{1112}\u{1161}\u{11ab}|table|[]|N/A|\\N|";
const CATEGORY_CONSTANTS: &str =
    r#"'Große'|'éa'|ea|'σας'|7|'7.0'|'7.1'|'it\'s'|'a"b,c'|'a\\b'|'한'|(table)|'[]'"#;

/// The keys of the three customers, and the ways in which the orders refer to them.
const KEY_FORMATS: [[&str; 2]; 5] = [
    ["1|2|3", "1|1.0|2.00| 2|3\t|9||\\N"],
    ["1.0|2.0|3.0", "1|2|3.0|x"],
    ["1|2|3", "01|002|3|x"],
    ["01|1|b", "01|1.0|b|001|"],
    ["ab|Öz|c", "ab|AB|öZ|O\u{308}z|c |d"],
];

/// Most are reserved in Prolog or invalid in ASP.
const TARGET_NAMES: &str = "label|length|is|write|sum|not|distinct|term_expansion|Is it?|:-";

struct TableGenerator {
    rng: Rng,
    number_format: &'static ColumnFormat,
    date_format: &'static ColumnFormat,
}

impl TableGenerator {
    fn choose_one(&mut self, alternatives: &'static str) -> &'static str {
        let alternatives = alternatives.split('|').collect_vec();
        self.rng.choice(alternatives).unwrap()
    }

    fn generate_table(&mut self, key_name: &str, keys: &[&str]) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header = [key_name, "amount", "day", "kind", "grade"];
        writer.write_record(header).unwrap();
        for key in keys {
            let cells = [
                self.number_format.cells,
                self.date_format.cells,
                CATEGORIES,
                CATEGORIES,
            ]
            .map(|alternatives| self.choose_one(alternatives));
            writer
                .write_record([key].into_iter().chain(&cells))
                .unwrap();
        }
        String::from_utf8(writer.into_inner().unwrap()).unwrap()
    }

    fn generate_test(&mut self, table: &str) -> String {
        let column = self.choose_one("amount|day|kind|grade");
        let (operators, constants) = match column {
            _ if self.rng.usize(..6) == 0 => return format!("missing({table}.{column})"),
            "amount" => ("<|=<|=|>=|>", "0.2|1|2|1002"),
            "day" => ("<|=<|=|>", "'2024-03-02'|'2024-03-02 08:30:00'"),
            _ => ("=|=|\\=", CATEGORY_CONSTANTS),
        };
        let operator = self.choose_one(operators);
        format!("{table}.{column} {operator} {}", self.choose_one(constants))
    }

    fn generate_literal(&mut self) -> String {
        let join = "sale.buyer -> buyer.id";
        let negation = self.choose_one("|||not ");
        let items = match self.rng.usize(..4) {
            0 => self.generate_test("sale"),
            1 => format!("{join}, {}", self.generate_test("buyer")),
            2 => format!(
                "{join}, buyer.id -> sale#2.buyer, {}",
                self.generate_test("sale#2")
            ),
            _ => format!(
                "{join}, buyer.id -> sale#2.buyer, {} {} {}",
                self.choose_one(
                    "count(sale#2)|sum(sale#2.amount)|avg(sale#2.amount)|max(sale#2.amount)"
                ),
                self.choose_one("=<|>"),
                self.choose_one("0.3|0.6|2|4")
            ),
        };
        format!("{negation}[{items}]")
    }

    fn generate_theory(&mut self) -> String {
        let target = format!("'{}'", self.choose_one(TARGET_NAMES));
        let mut text = format!(
            ":- target(sale.{target}). :- key([]). :- type(text, [sale.{target}, sale.kind, buyer.kind]).
            :- type(key, [sale.buyer, buyer.id]). :- type(code, [sale.grade, buyer.grade]).
            :- type({}, [sale.amount, buyer.amount]). :- type({}, [sale.day, buyer.day]).
            :- decide({}). :- default(other). {}\n",
            self.number_format.column_type,
            self.date_format.column_type,
            self.choose_one("first|most_confident|sum"),
            self.choose_one("||:- as_of([sale.day, buyer.day]).")
        );
        // Each rule has its own class, so that a wrong match changes the prediction.
        for index in 1..=3 {
            let literal = self.generate_literal();
            text += &format!("0.{index} :: {target}(Sale, c{index}) :- {literal}.\n");
        }
        text
    }
}

/// Creates `theory` and the directory `tables`.
fn create_random_case(seed: u64) -> TestDirectory {
    let mut rng = Rng::with_seed(seed);
    let [buyer_keys, references] = rng.choice(KEY_FORMATS).unwrap();
    let mut generator = TableGenerator {
        number_format: &NUMBER_FORMATS[rng.usize(..NUMBER_FORMATS.len())],
        date_format: &DATE_FORMATS[rng.usize(..DATE_FORMATS.len())],
        rng,
    };
    let sale_keys = (0..20)
        .map(|_| generator.choose_one(references))
        .collect_vec();
    let buyer_keys = buyer_keys.split('|').collect_vec();
    TestDirectory::with_files(&[
        (
            "tables/sale.csv",
            &generator.generate_table("buyer", &sale_keys),
        ),
        (
            "tables/buyer.csv",
            &generator.generate_table("id", &buyer_keys),
        ),
        ("theory", &generator.generate_theory()),
    ])
}

/// Copies the files in `tables` to `imported.db` as text, as the `sqlite3` shell does.
fn import_tables(directory: &TestDirectory) {
    let mut statements = Vec::new();
    for path in list_directory(directory.get_path("tables")) {
        let table = path.file_stem().unwrap().display();
        let mut reader = csv::Reader::from_path(&path).unwrap();
        let columns = reader.headers().unwrap().iter().join(" TEXT, ");
        statements.push(format!("CREATE TABLE {table} ({columns} TEXT)"));
        for record in reader.records() {
            let cells = record.unwrap().iter().map(quote_sql_string).join(", ");
            statements.push(format!("INSERT INTO {table} VALUES ({cells})"));
        }
    }
    directory.execute_sql("imported.db", &statements.join(";"));
}

fn predict_sorted(directory: &TestDirectory) -> Vec<PredictedRow> {
    let rows = directory.predict_rows("theory", "tables");
    rows.into_iter().sorted().collect()
}

/// Writes the export to the file `export`. `None` if it is refused for one of `reasons`.
fn export_tables(directory: &TestDirectory, format: &str, reasons: &[&str]) -> Option<String> {
    let output = directory.run_ilp(&["export", "theory", "tables", "--to", format]);
    if output.exit_code == 1 && reasons.iter().any(|reason| output.stderr.contains(reason)) {
        return None;
    }
    let text = output.expect_success();
    directory.write("export", &text);
    Some(text)
}

fn predict_with_prolog(directory: &TestDirectory) -> Option<Vec<PredictedRow>> {
    let export = export_tables(directory, "prolog", &["`ilp predict` joins"])?;
    // The first line names the predicate.
    let (name, _) = export["% ".len()..].split_once("/2 gives").unwrap();
    let goal = format!("forall(distinct(K-C, call({name}, K, C)), format('~w,~w~n', [K, C]))");
    let args = ["-q", "-g", "consult(export)", "-g", &goal, "-t", "halt"];
    let output = directory.run_program("swipl", &args, "");
    assert_eq!(output.stderr, "", "{export}");
    let rows = parse_predictions(&format!("key,class\n{}", output.stdout));
    Some(rows.into_iter().sorted().collect())
}

fn predict_with_clingo(directory: &TestDirectory) -> Option<Vec<PredictedRow>> {
    let reasons = ["`ilp predict` joins", "32-bit", "differently", "scaled"];
    export_tables(directory, "asp", &reasons)?;
    let output = directory.run_program("clingo", &["export", "--outf=2"], "");
    let response: Json = output.stdout.parse().unwrap();
    let atoms = response["Call"][0]["Witnesses"][0]["Value"].as_array();
    let rows = atoms.expect(&output.stderr).iter().map(|atom| {
        let (_, arguments) = atom.as_str().unwrap().split_once('(').unwrap();
        let (key, class) = arguments.trim_end_matches(')').split_once(',').unwrap();
        PredictedRow::new(key, class)
    });
    Some(rows.sorted().collect())
}

fn assert_sql_matches_predict(directory: &TestDirectory, export_args: &[&str]) {
    assert_eq!(
        directory.predict_rows_with_sql(export_args, "imported.db"),
        predict_sorted(directory),
        "{}{}{}",
        directory.read("theory"),
        directory.read("tables/sale.csv"),
        directory.read("tables/buyer.csv")
    );
}

proptest! {
    #![proptest_config(create_proptest_config(150))]

    #[test]
    fn sql_export_matches_predict(seed: u64) {
        let directory = create_random_case(seed);
        import_tables(&directory);
        assert_sql_matches_predict(&directory, &["theory", "tables"]);
        // Only the input shows that keys differ in case.
        if !directory.read("tables/buyer.csv").contains("Öz") {
            assert_sql_matches_predict(&directory, &["theory"]);
        }
    }
}

proptest! {
    #![proptest_config(create_proptest_config(100))]

    #[test]
    #[ignore = "needs swipl and clingo"]
    fn every_export_matches_predict_or_is_refused(seed: u64) {
        let directory = create_random_case(seed);
        import_tables(&directory);
        assert_sql_matches_predict(&directory, &["theory", "tables"]);
        let expected = predict_sorted(&directory);
        let theory = directory.read("theory");
        if let Some(actual) = predict_with_prolog(&directory) {
            assert_eq!(actual, expected, "Prolog: {theory}");
        }
        if let Some(actual) = predict_with_clingo(&directory) {
            assert_eq!(actual, expected, "ASP: {theory}");
        }
    }
}

#[test]
fn sql_export_returns_the_keys_that_predict_prints() {
    let theory = ":- target(sale.y). :- key([sale.shop, sale.day, sale.kind]). :- default(no).
        :- type(key, [sale.shop]). :- type(date_dmy, [sale.day]). :- type(text, [sale.kind, sale.y]).";
    let directory = TestDirectory::with_files(&[
        ("theory", theory),
        (
            "tables/sale.csv",
            "shop,day,kind\n4.0,1.3.2024,Web\n04,2.3.2024 8:05,Mail\n",
        ),
    ]);
    import_tables(&directory);
    assert_eq!(
        directory.predict_rows_with_sql(&["theory"], "imported.db"),
        predict_sorted(&directory)
    );
}

#[test]
fn sql_export_is_refused_if_it_would_misread_a_cell() {
    // The two combining marks are not in canonical order, which SQL does not restore.
    let directory = TestDirectory::with_files(&[
        ("theory", ":- target(t.y). y(T, yes) :- [t.name = 'ậ']."),
        ("t.csv", "name,y\na\u{302}\u{323},yes\nb,no\n"),
    ]);
    let error = directory
        .run_line("export theory t.csv --to sql")
        .expect_failure();
    assert_contains(&error, &["cannot export to SQL", "t.name"]);
}
