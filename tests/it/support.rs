//! Helpers that run the library and the `ilp` binary, and assertions on their output.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ilp::{LearningResult, Model, Settings, Task, Term, Theory, Watch};
use itertools::Itertools;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value as Json;
use snapbox::{Data, assert_data_eq};
use tempfile::TempDir;

pub const ILP_BINARY: &str = env!("CARGO_BIN_EXE_ilp");

pub const TABLE_METHODS: [&str; 3] = ["crossmine", "foil", "boost"];

/// The expected clauses of an empty theory.
pub const NO_RULES: [&str; 0] = [];

pub fn get_project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Reads `path`, which is absolute or relative to the project root.
pub fn read_project_file(path: impl AsRef<Path>) -> String {
    let path = get_project_root().join(path);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Lists, in sorted order, a directory that is absolute or relative to the project root.
pub fn list_directory(path: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = get_project_root().join(path).read_dir().unwrap();
    entries
        .map(|entry| entry.unwrap().path())
        .sorted()
        .collect()
}

pub fn list_knowledge_bases() -> Vec<PathBuf> {
    let mut paths = list_directory("kb");
    paths.retain(|path| path.is_file());
    assert!(!paths.is_empty());
    paths
}

pub fn get_kb_path(name: &str) -> String {
    get_project_root()
        .join("kb")
        .join(name)
        .display()
        .to_string()
}

pub fn read_kb(name: &str) -> String {
    read_project_file(get_kb_path(name))
}

/// A fixed seed makes every run test the same cases.
pub fn create_proptest_config(case_count: u32) -> Config {
    Config {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 50,
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn parse_term(text: &str) -> Term {
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

pub fn parse_task(text: &str) -> Task {
    ilp::input::parse("test.pl", text, &Settings::default(), &Watch::default())
        .unwrap_or_else(|error| panic!("{error}"))
}

/// Returns the records after the header.
pub fn parse_csv(text: &str) -> Vec<csv::StringRecord> {
    let records = csv::Reader::from_reader(text.as_bytes()).into_records();
    records.map(Result::unwrap).collect()
}

pub fn parse_json_lines(text: &str) -> Vec<Json> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

pub fn learn_from_text(text: &str) -> LearningResult {
    ilp::learn(&parse_task(text), &Watch::default()).unwrap_or_else(|error| panic!("{error}"))
}

pub fn learn_rules(text: &str) -> Vec<String> {
    format_clauses(&learn_from_text(text).theory)
}

/// Returns the sorted solutions, separated by spaces. Commas separate the values of one solution.
pub fn run_query(program: &str, goal: &str) -> Result<String, String> {
    let solutions = ilp::query(&parse_task(program), &parse_term(goal), &Watch::default())
        .map_err(|error| error.to_string())?;
    Ok(solutions
        .iter_sorted()
        .map(|row| row.iter().join(","))
        .join(" "))
}

/// Counts the examples of `test_text` that the learned theory misclassifies.
pub fn count_errors(result: &LearningResult, test_text: &str) -> usize {
    let task = parse_task(test_text);
    assert!(!task.examples.is_empty());
    let model = Model::new(result.theory.clone(), &task, &Watch::default()).unwrap();
    model.evaluate(&task.examples).unwrap().misclassified.len()
}

pub fn format_clauses(theory: &Theory) -> Vec<String> {
    theory.clauses.iter().map(ToString::to_string).collect()
}

pub fn format_example(is_positive: bool, atom: String) -> String {
    format!("{}({atom}).\n", if is_positive { "pos" } else { "neg" })
}

pub fn format_csv(header: &str, rows: impl IntoIterator<Item = String>) -> String {
    format!("{header}\n{}\n", rows.into_iter().join("\n"))
}

pub fn quote_sql_string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Encodes `text` as UTF-16 with a byte order mark. `to_bytes` determines the byte order.
pub fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(to_bytes)
        .collect()
}

#[track_caller]
pub fn assert_contains(text: &str, substrings: &[&str]) {
    for substring in substrings {
        assert!(
            text.contains(substring),
            "expected `{substring}` in:\n{text}"
        );
    }
}

/// Compares `actual` with `tests/golden/<name>`. `SNAPSHOTS=overwrite cargo test` rewrites the file.
#[track_caller]
pub fn assert_matches_golden(actual: &str, name: impl AsRef<Path>) {
    let path = get_project_root().join("tests/golden").join(name);
    assert_data_eq!(actual, Data::read_from(&path, None).raw());
}

pub struct ProcessOutput {
    /// -1 if a signal terminated the process.
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl ProcessOutput {
    /// Asserts exit code 0 and returns `stdout`.
    #[track_caller]
    pub fn expect_success(self) -> String {
        assert_eq!(self.exit_code, 0, "{}", self.stderr);
        self.stdout
    }

    /// Asserts exit code 1 and returns `stderr`.
    #[track_caller]
    pub fn expect_failure(self) -> String {
        assert_eq!(self.exit_code, 1, "{}{}", self.stdout, self.stderr);
        self.stderr
    }

    #[track_caller]
    pub fn parse_json(self) -> Json {
        self.expect_success().parse().unwrap()
    }

    /// Parses `stdout` as a theory and returns its clauses, each on one line.
    #[track_caller]
    pub fn parse_rules(self) -> Vec<String> {
        format_clauses(&self.expect_success().parse().unwrap())
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PredictedRow {
    pub key: String,
    /// Empty if the theory abstains.
    pub class: String,
}

impl PredictedRow {
    pub fn new(key: impl ToString, class: impl ToString) -> PredictedRow {
        PredictedRow {
            key: key.to_string(),
            class: class.to_string(),
        }
    }
}

/// Parses the output of `ilp predict`.
pub fn parse_predictions(text: &str) -> Vec<PredictedRow> {
    parse_csv(text)
        .iter()
        .map(|record| PredictedRow::new(&record[0], &record[1]))
        .collect()
}

/// A temporary working directory for child processes.
pub struct TestDirectory(TempDir);

impl TestDirectory {
    pub fn new() -> TestDirectory {
        TestDirectory(TempDir::new().unwrap())
    }

    /// Each element of `files` is a relative path and the file's contents.
    pub fn with_files(files: &[(&str, &str)]) -> TestDirectory {
        let directory = TestDirectory::new();
        for (name, contents) in files {
            directory.write(name, contents);
        }
        directory
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.get_path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.get_path(name)).unwrap()
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.get_path(name)).unwrap()
    }

    pub fn count_entries(&self) -> usize {
        self.0.path().read_dir().unwrap().count()
    }

    /// Runs `statements` in the SQLite file `name`, which is created if it does not exist.
    pub fn execute_sql(&self, name: &str, statements: &str) {
        let connection = rusqlite::Connection::open(self.get_path(name)).unwrap();
        let batch = format!("PRAGMA foreign_keys = OFF; BEGIN; {statements}; COMMIT");
        connection.execute_batch(&batch).unwrap();
    }

    pub fn build_command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(self.0.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run_program(&self, program: &str, args: &[&str], stdin: &str) -> ProcessOutput {
        let mut child = self
            .build_command(program, args)
            .spawn()
            .unwrap_or_else(|error| panic!("{program}: {error}"));
        // The write fails if the program exits without reading its input, which is allowed.
        _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
        let output = child.wait_with_output().unwrap();
        ProcessOutput {
            exit_code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Runs a bash script with `ilp` on its `PATH`.
    pub fn run_shell(&self, script: &str) -> ProcessOutput {
        let binary_directory = Path::new(ILP_BINARY).parent().unwrap().display();
        let script = format!("PATH='{binary_directory}':$PATH; {script}");
        self.run_program("bash", &["-c", &script], "")
    }

    pub fn run_ilp(&self, args: &[&str]) -> ProcessOutput {
        self.run_program(ILP_BINARY, args, "")
    }

    /// Runs `ilp` with the arguments of `command_line`, which is split at spaces without quoting.
    pub fn run_line(&self, command_line: &str) -> ProcessOutput {
        self.run_ilp(&command_line.split(' ').collect_vec())
    }

    /// Sends SIGINT, as Ctrl-C does.
    pub fn interrupt_process(&self, child: &std::process::Child) {
        self.run_shell(&format!("kill -INT {}", child.id()))
            .expect_success();
    }

    /// Returns the output of `ilp predict`, in input order.
    pub fn predict_rows(&self, theory: &str, input: &str) -> Vec<PredictedRow> {
        parse_predictions(&self.run_ilp(&["predict", theory, input]).expect_success())
    }

    /// Runs the query of `ilp export <export_args> --to sql` in `database`, and sorts its rows.
    pub fn predict_rows_with_sql(&self, export_args: &[&str], database: &str) -> Vec<PredictedRow> {
        let args = [&["export"], export_args, &["--to", "sql"]].concat();
        let exported = self.run_ilp(&args).expect_success();
        let query = format!("SELECT CAST(key AS TEXT), COALESCE(prediction, '') FROM ({exported})");
        let connection = rusqlite::Connection::open(self.get_path(database)).unwrap();
        let mut statement = connection
            .prepare(&query)
            .unwrap_or_else(|error| panic!("{error}"));
        let rows = statement.query_map([], |row| {
            Ok(PredictedRow {
                key: row.get(0)?,
                class: row.get(1)?,
            })
        });
        rows.unwrap().map(Result::unwrap).sorted().collect()
    }

    /// Returns the `ranking` that `ilp act` prints for one state.
    pub fn rank_actions(&self, args: &[&str], state: Json) -> Vec<Json> {
        let args = [&["act"], args].concat();
        let response = self
            .run_program(ILP_BINARY, &args, &format!("{state}\n"))
            .parse_json();
        response["ranking"].as_array().unwrap().clone()
    }
}
