//! The settings as given by flags, `set/2` directives and Python keywords, and which commands read
//! them.

use std::fmt::Debug;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::error::ContextKind;
use clap::{Args, Command, FromArgMatches, ValueEnum};
use itertools::Itertools;

use crate::diagnostics::Diagnostic;

/// A learning algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// FOIL with exceptions, selected by minimum description length
    Foil,
    /// CrossMine: a decision list with exceptions, for tables
    Crossmine,
    /// RILA: level-wise rule search, which can run inside a database
    Rila,
    /// Boosting: an additive model of short weighted rules
    Boost,
}

/// How names are generalized over a taxonomy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Generalize {
    /// Classes selected by information gain
    Gain,
    /// A rule for every class up to --depth
    Exhaustive,
    /// Only the specific rules
    None,
}

impl Generalize {
    /// The default of `--depth`: unlimited, or for `Exhaustive` that of the EXPLORER paper's baseline.
    pub(crate) fn get_default_depth(self) -> Option<usize> {
        (self == Generalize::Exhaustive).then_some(3)
    }
}

/// When RILA selects its rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum RilaSelection {
    /// Select rules after each level
    Early,
    /// Build all levels, then select from all of them
    Late,
}

/// How RILA scores a hypothesis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum RilaScore {
    /// True positives minus --penalty times false positives
    Ila2,
    /// As ila2, but with rates in place of counts, so that class sizes have no effect
    Normalized,
}

/// Declares [`Settings`] and its field-wise methods. The fields after `;` are repeatable flags.
macro_rules! settings {
    ($($(#[$attribute:meta])* $name:ident: $type:ty,)* ; $($(#[$list_attribute:meta])* $list:ident,)*) => {
        /// Every setting, for flags and `:- set(Name, Value).` alike. `None` selects the default.
        #[derive(Clone, Debug, Default, PartialEq, Args)]
        #[command(about = None, long_about = None)]
        pub struct Settings {
            $($(#[$attribute])* #[arg(long)] pub $name: Option<$type>,)*
            $($(#[$list_attribute])* #[arg(long)] pub $list: Vec<String>,)*
        }

        impl Settings {
            pub(crate) const NAMES: &[&str] = &[$(stringify!($name),)* $(stringify!($list),)*];

            /// The names of the settings that have a value.
            pub(crate) fn list_given_names(&self) -> Vec<&'static str> {
                let is_given = [$(self.$name.is_some(),)* $(!self.$list.is_empty(),)*];
                let names = Settings::NAMES.iter().zip(is_given);
                names.filter_map(|(&name, is_given)| is_given.then_some(name)).collect()
            }

            /// Fails if a number is outside the range that its flag accepts. A library caller
            /// assigns the fields without [`Settings::set`].
            pub(crate) fn check_ranges(&self) -> Result<(), Diagnostic> {
                $(if let Some(value) = &self.$name {
                    check_range(stringify!($name), value)?;
                })*
                Ok(())
            }

            /// These settings, with the value of `fallback` for each that is unset. Lists are
            /// concatenated.
            pub(crate) fn or(&self, fallback: &Settings) -> Settings {
                Settings {
                    $($name: self.$name.clone().or_else(|| fallback.$name.clone()),)*
                    $($list: [&fallback.$list[..], &self.$list].concat(),)*
                }
            }
        }
    };
}

const SEARCH: &str = "Search";
const LANGUAGE: &str = "Rule language";
const TABLES: &str = "Tables";
const RILA: &str = "RILA";
const EXECUTION: &str = "Execution";

settings! {
    /// The target: column, table.column or predicate/arity [default: all predicates that have
    /// examples]
    #[arg(value_name = "T")]
    target: String,
    /// The learner [default: crossmine for tables, otherwise foil]
    method: Method,
    /// Generalize names over WordNet [default: off]
    generalize: Generalize,
    /// The maximum hypernym depth above a name [default: all for gain, 3 for exhaustive]
    #[arg(value_name = "N")]
    depth: usize,

    /// The beam width [default: 1, widened while the theory improves; 10 per class for rila]
    #[arg(value_name = "N", value_parser = build_count_parser(), help_heading = SEARCH)]
    beam: usize,
    /// The maximum number of zero-gain literals in one refinement [default: 2]
    #[arg(value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(..=4), help_heading = SEARCH)]
    lookahead: usize,
    /// Extensions to the original algorithm; off runs it as published [default: on]
    #[arg(value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = SEARCH)]
    extras: bool,
    /// The cost of a false positive relative to a false negative [default: 1, less if positives are
    /// rare]
    #[arg(value_name = "X", value_parser = parse_positive_number, help_heading = SEARCH)]
    fp_cost: f64,
    /// The minimum number of positives that a rule covers
    #[arg(value_name = "N", help_heading = SEARCH)]
    min_positives: usize,
    /// The maximum number of negatives that a rule covers
    #[arg(value_name = "N", help_heading = SEARCH)]
    max_negatives: usize,
    /// The minimum precision of a rule
    #[arg(value_name = "X", value_parser = parse_fraction, help_heading = SEARCH)]
    min_precision: f64,
    /// The random seed for folds, row samples, closed-world negatives and exploration [default: 0]
    #[arg(value_name = "N", help_heading = SEARCH)]
    seed: u64,

    /// The maximum number of literals in a body [default: 10; 3 for rila]
    #[arg(value_name = "N", value_parser = build_count_parser(), help_heading = LANGUAGE)]
    max_body: usize,
    /// The maximum number of variables in a rule, including each `_`
    #[arg(value_name = "N", value_parser = build_count_parser(), help_heading = LANGUAGE)]
    max_vars: usize,
    /// The maximum number of clauses for one target, including exceptions
    #[arg(value_name = "N", value_parser = build_count_parser(), help_heading = LANGUAGE)]
    max_clauses: usize,
    /// The maximum variable depth (Aleph's `i`)
    #[arg(value_name = "N", value_parser = build_count_parser(), help_heading = LANGUAGE)]
    max_layers: usize,
    /// Negated literals and exceptions [default: on]
    #[arg(value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = LANGUAGE)]
    negation: bool,
    /// Exceptions, `not abN` [default: on, but off under a bias.pl]
    #[arg(value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = LANGUAGE)]
    exceptions: bool,
    /// Rules that call their own target [default: on, unless the mode declarations omit it]
    #[arg(value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = LANGUAGE)]
    recursion: bool,
    /// Constants in heads and bodies [default: on, but off under a bias.pl]
    #[arg(value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = LANGUAGE)]
    constants: bool,
    /// Numeric thresholds and comparisons [default: on, unless the mode declarations omit them]
    #[arg(value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = LANGUAGE)]
    thresholds: bool,
    /// Predicates whose numeric arguments are continuous attributes, even if they look like
    /// identifiers
    #[arg(value_name = "NAME,...", help_heading = LANGUAGE)]
    quantities: String,

    /// Hide rows dated after this column of the target table or of a parent, and the labels of other
    /// rows; `none` hides nothing [default: inferred]
    #[arg(value_name = "COLUMN", help_heading = TABLES)]
    as_of: String,
    /// Let rules read other rows' labels, which are known this long after the as-of column
    #[arg(value_name = "DAYS", value_parser = parse_label_delay, help_heading = TABLES)]
    label_delay: f64,
    /// Accept a column that is a recoding of the target [default: off]
    #[arg(value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = TABLES)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    allow_leaks: bool,
    /// The folds of `cv`: random, time, or a column whose groups stay together [default: time if
    /// there is an as-of column, otherwise random]
    #[arg(value_name = "random|time|COLUMN", help_heading = TABLES)]
    fold_by: String,
    /// Predict no class for a row that no rule covers [default: on for rila, otherwise off]
    #[arg(value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = TABLES)]
    abstain: bool,

    /// When rules are selected [default: early]
    #[arg(help_heading = RILA)]
    select: RilaSelection,
    /// How hypotheses are scored [default: ila2]
    #[arg(help_heading = RILA)]
    score: RilaScore,
    /// The penalty factor for a false positive (pf) [default: 2]
    #[arg(value_name = "X", value_parser = parse_positive_number, help_heading = RILA)]
    penalty: f64,
    /// The number of rules that `--select early` selects before rescoring (p) [default: 1]
    #[arg(value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=15), help_heading = RILA)]
    rules_per_round: usize,
    /// The maximum number of times that `--select late` requeues a rescored hypothesis (l)
    /// [default: 100]
    #[arg(value_name = "N", help_heading = RILA)]
    max_rescores: usize,
    /// The minimum F-measure of a retained hypothesis (f) [default: 0.01]
    #[arg(value_name = "X", value_parser = parse_fraction, help_heading = RILA)]
    min_f_measure: f64,

    /// A taxonomy to use in place of the built-in WordNet
    #[arg(value_name = "FILE", help_heading = EXECUTION)]
    wordnet: PathBuf,
    /// The timeout; `learn` then prints the best theory so far
    #[arg(value_name = "SECONDS", value_parser = parse_positive_number, help_heading = EXECUTION)]
    timeout: f64,
    /// The number of threads [default: one for each core]
    #[arg(value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=1024), help_heading = EXECUTION)]
    threads: usize,
    /// The maximum number of derived facts of one predicate [default: 50000000]
    #[arg(value_name = "N", value_parser = build_count_parser(), help_heading = EXECUTION)]
    max_facts: usize,
    /// Count by SQL, and leave the rows in their database [default: on for a URL with rila]
    #[arg(value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true, help_heading = EXECUTION)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "on")]
    in_database: bool,
    /// The maximum number of cells (rows times columns) to load from a server [default: 50000000]
    #[arg(value_name = "N", help_heading = EXECUTION)]
    max_cells: usize,
    ;
    /// Exclude a column, a table or a predicate from the rules
    #[arg(value_name = "COLUMN", help_heading = TABLES)]
    ignore,
    /// A table's primary key: t.id, t.a,t.b or t=none
    #[arg(value_name = "COLUMNS", help_heading = TABLES)]
    key,
    /// A foreign key: a.x=b.id, a.x,a.y=b.x,b.y or a.x=none
    #[arg(value_name = "FROM=TO", help_heading = TABLES)]
    link,
    /// A column's type: key, text, code, number, comma_number, date, date_ymd, date_dmy or date_mdy,
    /// or an option: na_value, na_missing or years_from_YEAR
    #[arg(value_name = "COLUMN=TYPE", help_heading = TABLES)]
    column,
}

impl Settings {
    /// Parses `value` as the flag for the setting `name` would, and stores it.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), Diagnostic> {
        if !Settings::NAMES.contains(&name) {
            return Err(Diagnostic::error(format!("there is no setting `{name}`"))
                .with_suggestion(name, Settings::NAMES));
        }
        let parsed = Settings::augment_args(Command::new("set").no_binary_name(true))
            .try_get_matches_from([format!("{}={value}", format_flag(name))])
            .and_then(|matches| Settings::from_arg_matches(&matches))
            .map_err(|error| {
                Diagnostic::error(format!("`{value}` is not a valid value for `{name}`"))
                    .with_hint(describe_valid_values(&error))
            })?;
        *self = parsed.or(self);
        Ok(())
    }

    pub(crate) fn has_time_folds(&self) -> bool {
        self.fold_by.as_deref() == Some("time")
    }
}

/// Only a number has a debug format that parses as one, and only numbers have ranges.
fn check_range(name: &str, value: &dyn Debug) -> Result<(), Diagnostic> {
    let text = format!("{value:?}");
    if text.parse::<f64>().is_ok() {
        Settings::default().set(name, &text)?;
    }
    Ok(())
}

pub(crate) fn format_flag(setting_name: &str) -> String {
    format!("--{}", setting_name.replace('_', "-"))
}

fn describe_valid_values(error: &clap::Error) -> String {
    if let Some(choices) = error.get(ContextKind::ValidValue) {
        format!("choose from {choices}")
    } else if let Some(reason) = std::error::Error::source(error) {
        reason.to_string()
    } else {
        "see `ilp learn --help`".into()
    }
}

/// Parses an integer of at least 1.
fn build_count_parser() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=u64::from(u32::MAX))
}

fn parse_positive_number(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number > 0.0 => Ok(number),
        _ => Err("expected a number above 0"),
    }
}

fn parse_label_delay(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(number) if (0.0..=1e12).contains(&number) => Ok(number),
        _ => {
            Err("expected a number of days, or of units of a numeric as-of column, from 0 to 1e12")
        }
    }
}

fn parse_fraction(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(number) if (0.0..=1.0).contains(&number) => Ok(number),
        _ => Err("expected a number from 0 to 1"),
    }
}

/// The name of `--show-sql` in the table of readers. It is a flag, but not a setting.
pub(crate) const SHOW_SQL: &str = "show_sql";

/// A command, as far as that determines which settings are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CommandKind {
    Learn,
    CrossValidate,
    Predict,
    Evaluate,
    Explain,
    Report,
    Export,
    Query,
    Schema,
    Act,
    ActLearn,
    /// Reads the settings of `ActLearn`, as keywords.
    #[cfg(feature = "python")]
    PythonAgent,
}

impl CommandKind {
    /// The commands of the command line.
    pub const ALL: [CommandKind; 11] = [
        CommandKind::Learn,
        CommandKind::CrossValidate,
        CommandKind::Predict,
        CommandKind::Evaluate,
        CommandKind::Explain,
        CommandKind::Report,
        CommandKind::Export,
        CommandKind::Query,
        CommandKind::Schema,
        CommandKind::Act,
        CommandKind::ActLearn,
    ];

    pub fn for_act(is_learning: bool) -> CommandKind {
        if is_learning {
            CommandKind::ActLearn
        } else {
            CommandKind::Act
        }
    }

    /// The table of the commands that read each setting. `learn` and `cv` read all that concern
    /// learning, and check them against the learner themselves.
    pub fn is_reader_of(self, setting_name: &str) -> bool {
        use CommandKind::*;
        let readers: &[CommandKind] = match setting_name {
            "timeout" | "threads" | "max_facts" => &CommandKind::ALL,
            "wordnet" => &[
                Predict, Evaluate, Explain, Report, Export, Query, Act, ActLearn,
            ],
            // It also selects the examples of Prolog input, or turns facts into examples.
            "target" => &[
                Predict, Evaluate, Explain, Report, Export, Query, Schema, ActLearn,
            ],
            "column" | "in_database" | "max_cells" | SHOW_SQL => {
                &[Predict, Evaluate, Explain, Report, Export, Query, Schema]
            }
            // A theory records its own keys, joins and cutoff. A report also draws the unused
            // schema.
            "key" | "link" => &[Report, Query, Schema],
            "ignore" => &[Report, Query, Schema, ActLearn],
            "as_of" | "label_delay" => &[Query, Schema],
            // It determines whether the rows stay on their server.
            "method" => &[Schema],
            "quantities" => &[Schema],
            "max_body" | "max_vars" | "max_clauses" | "max_layers" | "recursion" | "constants"
            | "thresholds" => &[Schema, ActLearn],
            "generalize" | "depth" | "beam" | "lookahead" | "fp_cost" | "min_positives"
            | "max_negatives" | "min_precision" | "seed" | "negation" | "exceptions" => &[ActLearn],
            // `extras`, `abstain`, `allow_leaks`, `fold_by`, and the parameters of RILA.
            _ => &[],
        };
        match self {
            Learn => setting_name != "fold_by",
            CrossValidate => true,
            #[cfg(feature = "python")]
            PythonAgent => readers.contains(&ActLearn),
            _ => readers.contains(&self),
        }
    }

    /// The command as a user writes it.
    fn display_name(self) -> &'static str {
        match self {
            CommandKind::Learn => "ilp learn",
            CommandKind::CrossValidate => "ilp cv",
            CommandKind::Predict => "ilp predict",
            CommandKind::Evaluate => "ilp eval",
            CommandKind::Explain => "ilp explain",
            CommandKind::Report => "ilp report",
            CommandKind::Export => "ilp export",
            CommandKind::Query => "ilp query",
            CommandKind::Schema => "ilp schema",
            CommandKind::Act => "ilp act",
            CommandKind::ActLearn => "ilp act --learn",
            #[cfg(feature = "python")]
            CommandKind::PythonAgent => "ilp.Agent",
        }
    }

    /// The word after `ilp` on the command line.
    pub fn subcommand_name(self) -> &'static str {
        self.display_name().split(' ').nth(1).unwrap_or_default()
    }

    /// Fails if the command does not read one of the settings `given_names`.
    pub fn check_settings(self, given_names: &[&str]) -> Result<(), Diagnostic> {
        let unread_names = given_names
            .iter()
            .filter(|name| !self.is_reader_of(name))
            .collect_vec();
        if unread_names.is_empty() {
            return Ok(());
        }
        let is_command_line = CommandKind::ALL.contains(&self);
        let arguments = unread_names
            .iter()
            .map(|name| {
                if is_command_line {
                    format!("`{}`", format_flag(name))
                } else {
                    format!("the keyword `{name}`")
                }
            })
            .collect_vec();
        let mut hint = format!("remove {}", arguments.join(" and "));
        if is_command_line {
            let readers = CommandKind::ALL
                .into_iter()
                .filter(|kind| unread_names.iter().all(|name| kind.is_reader_of(name)))
                .map(|kind| format!("`{}`", kind.display_name()))
                .join(", ");
            hint += &format!(", or use one of {readers}");
        }
        let command = self.display_name();
        let text = format!("`{command}` does not read {}", arguments.join(" or "));
        Err(Diagnostic::error(text).with_hint(hint))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unread_flag_is_reported_with_its_readers() {
        let error = CommandKind::Predict
            .check_settings(&["timeout", "as_of", "max_body"])
            .unwrap_err();
        assert_eq!(
            error.text,
            "`ilp predict` does not read `--as-of` or `--max-body`"
        );
        assert_eq!(
            error.hint.unwrap(),
            "remove `--as-of` and `--max-body`, or use one of `ilp learn`, `ilp cv`, `ilp schema`"
        );
    }

    /// Catches a new or misspelled setting that falls through to the last arm of the table.
    #[test]
    fn only_method_parameters_are_exclusive_to_learn_and_cv() {
        let exclusive_names = Settings::NAMES.iter().copied().filter(|name| {
            let readers = CommandKind::ALL
                .iter()
                .filter(|kind| kind.is_reader_of(name));
            readers.count() == 2
        });
        let expected = [
            "extras",
            "allow_leaks",
            "abstain",
            "select",
            "score",
            "penalty",
            "rules_per_round",
            "max_rescores",
            "min_f_measure",
        ];
        assert_eq!(exclusive_names.collect_vec(), expected);
    }
}
