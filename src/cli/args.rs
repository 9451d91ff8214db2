//! The commands and their flags.

use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use itertools::Itertools;

use crate::commands::{CommandInput, InputSource};
use crate::diagnostics::redact_secrets;
use crate::output::Format;
use crate::settings::{CommandKind, SHOW_SQL, Settings};

/// The examples at the end of `ilp --help`. All examples run in the root of the repository.
const PROGRAM_EXAMPLES: &[&str] = &[
    "learn kb/birds.pl -o birds.theory",
    "explain birds.theory kb/birds.pl --example 'flies(pingu)'",
    "learn kb/shop --target orders.returned -o shop.theory",
    "report shop.theory kb/shop -o shop.html",
];

/// The examples at the end of `ilp COMMAND --help`. The first word of each is its command.
const COMMAND_EXAMPLES: &[&str] = &[
    "learn kb/birds.pl -o birds.theory",
    "learn kb/shop --target orders.returned -o shop.theory",
    "learn kb/shop --target returned --method boost --ignore days_to_ship",
    "learn kb/policy.pl -o policy.theory",
    "predict shop.theory kb/shop > predictions.csv",
    "eval birds.theory kb/birds.pl",
    "eval shop.theory kb/shop --json",
    "cv kb/shop --target orders.returned --folds 5",
    "explain birds.theory kb/birds.pl --example 'flies(pingu)'",
    "explain shop.theory kb/shop --example 1001",
    "report shop.theory kb/shop -o shop.html",
    "export shop.theory --to sql",
    "export birds.theory kb/birds.pl --to asp",
    "query kb/family.pl --goal 'parent(X, Y), not male(X)'",
    "query kb/shop --goal '[orders.days_to_ship > 7]' --count",
    "schema kb/trains.pl",
    "schema kb/shop --target orders.returned",
    r#"act policy.theory <<< '{"admissible": ["insert mango into bin", "insert mango into fridge"]}'"#,
    "completions bash > ilp.bash",
    "completions fish > ilp.fish",
];

#[derive(Parser)]
#[command(name = "ilp", version, about)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
pub struct InputArguments {
    /// CSV files or a directory of them; a SQLite file; a postgres:// or trino:// URL; a .jsonl
    /// trace; Prolog files, a Popper directory or an Aleph .b file
    #[arg(value_name = "INPUT", required = true)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub settings: Settings,
    /// Print each SQL statement on standard error
    #[arg(long, help_heading = "Execution")]
    pub show_sql: bool,
}

impl From<InputArguments> for CommandInput {
    fn from(arguments: InputArguments) -> CommandInput {
        CommandInput {
            source: InputSource::Paths(arguments.paths),
            settings: arguments.settings,
        }
    }
}

#[derive(Args)]
pub struct TheoryArguments {
    /// A theory, as `learn` prints it
    pub theory: PathBuf,
    #[command(flatten)]
    pub input: InputArguments,
}

#[derive(Subcommand)]
pub enum Command {
    /// Learn a theory from examples
    Learn {
        #[command(flatten)]
        input: InputArguments,
        /// Write the theory to this file, and only the summary to the terminal
        #[arg(short, long, value_name = "THEORY")]
        output: Option<PathBuf>,
        /// Let -o replace a file that is not a theory
        #[arg(long, requires = "output")]
        force: bool,
    },
    /// Predict each example or row, as CSV
    Predict(TheoryArguments),
    /// Evaluate a theory on labelled examples
    Eval {
        #[command(flatten)]
        arguments: TheoryArguments,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Cross-validate the learner
    Cv {
        #[command(flatten)]
        input: InputArguments,
        /// The number of folds [default: 10, or one for each example if there are fewer]
        #[arg(long, value_name = "K", value_parser = RangedU64ValueParser::<usize>::new().range(2..))]
        folds: Option<usize>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show why an atom holds or a row has its class, and where each rule fails
    Explain {
        #[command(flatten)]
        arguments: TheoryArguments,
        /// The atom, such as 'flies(tweety)', or a row's key
        #[arg(long, value_name = "E", allow_hyphen_values = true)]
        example: String,
    },
    /// Write an HTML report of the rules, their metrics and their errors
    Report {
        #[command(flatten)]
        arguments: TheoryArguments,
        /// The self-contained HTML file to write [default: standard output]
        #[arg(short, long, value_name = "FILE.html")]
        output: Option<PathBuf>,
        /// Let -o replace a file that is not a report
        #[arg(long, requires = "output")]
        force: bool,
    },
    /// Translate a theory for another tool
    Export {
        #[command(flatten)]
        arguments: TheoryArguments,
        /// The output format
        #[arg(long)]
        to: Format,
    },
    /// Solve a goal over the background
    Query {
        #[command(flatten)]
        input: InputArguments,
        /// The goal, such as 'ancestor(X, ann), not male(X)'
        #[arg(long, value_name = "G", allow_hyphen_values = true)]
        goal: String,
        /// Print only the number of solutions
        #[arg(long)]
        count: bool,
    },
    /// Show the types, keys and bias that were inferred
    Schema(InputArguments),
    /// Rank actions: read one JSON state per line, and write one JSON ranking per line
    Act {
        #[command(flatten)]
        arguments: TheoryArguments,
        /// Select actions, explore, learn from rewards and update THEORY, which need not exist yet
        #[arg(long)]
        learn: bool,
    },
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn get_input(&self) -> Option<&InputArguments> {
        match self {
            Command::Learn { input, .. }
            | Command::Cv { input, .. }
            | Command::Query { input, .. }
            | Command::Schema(input) => Some(input),
            Command::Predict(arguments)
            | Command::Eval { arguments, .. }
            | Command::Explain { arguments, .. }
            | Command::Export { arguments, .. }
            | Command::Report { arguments, .. }
            | Command::Act { arguments, .. } => Some(&arguments.input),
            Command::Completions { .. } => None,
        }
    }
}

impl Arguments {
    /// The derived parser, with examples, and with the flags that a command does not read hidden.
    /// They are still parsed, so that the error for one can name the commands that do read it.
    pub fn build_parser() -> clap::Command {
        let mut parser = Arguments::command()
            .after_help(format_examples(PROGRAM_EXAMPLES.iter()))
            .mut_subcommands(|subcommand| {
                let name = subcommand.get_name();
                let examples = COMMAND_EXAMPLES
                    .iter()
                    .filter(|example| example.split(' ').next() == Some(name));
                let help = format_examples(examples);
                hide_unread_flags(subcommand.after_help(help))
            });
        for name in ["export", "act", "explain"] {
            parser = parser.mut_subcommand(name, |subcommand| {
                subcommand
                    .mut_arg("paths", |arg| arg.required(false).index(2))
                    .mut_arg("theory", |arg| arg.index(1))
            });
        }
        parser
    }

    /// Exits with status 2 on a usage error.
    pub fn from_command_line() -> Arguments {
        Arguments::build_parser()
            .try_get_matches()
            .and_then(|matches| Arguments::from_arg_matches(&matches))
            .unwrap_or_else(|error| redact_usage_error(error).exit())
    }
}

fn format_examples<'e>(examples: impl Iterator<Item = &'e &'e str>) -> String {
    format!("Examples:\n  ilp {}", examples.format("\n  ilp "))
}

/// Hides the flags that no form of `subcommand` reads.
fn hide_unread_flags(mut subcommand: clap::Command) -> clap::Command {
    let kinds = CommandKind::ALL
        .into_iter()
        .filter(|kind| kind.subcommand_name() == subcommand.get_name())
        .collect_vec();
    // `completions` has no settings.
    if kinds.is_empty() {
        return subcommand;
    }
    for name in Settings::NAMES.iter().chain([&SHOW_SQL]) {
        if !kinds.iter().any(|kind| kind.is_reader_of(name)) {
            subcommand = subcommand.mut_arg(name, |arg| arg.hide(true));
        }
    }
    subcommand
}

/// Redacts each command-line argument that `message` quotes. A connection string may have been
/// passed where any other value belongs.
pub fn redact_arguments(message: &str) -> String {
    let mut text = message.to_string();
    for argument in std::env::args_os() {
        let argument = argument.to_string_lossy();
        let value = match argument.split_once('=') {
            Some((flag, value)) if flag.starts_with("--") => value,
            _ => &argument,
        };
        let redacted = redact_secrets(value);
        if redacted != value {
            text = text.replace(value, &redacted);
        }
    }
    text
}

/// clap quotes an unexpected argument.
fn redact_usage_error(error: clap::Error) -> clap::Error {
    let original_text = error.to_string();
    let text = redact_arguments(&original_text);
    if text == original_text {
        return error;
    }
    clap::Error::raw(error.kind(), text.trim_start_matches("error: "))
}
