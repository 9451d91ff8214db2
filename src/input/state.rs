//! Parses one JSON line with an agent's state: the facts that hold and the admissible actions.

use std::fmt::Display;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::source::decode_text;
use crate::diagnostics::{
    Diagnostic, MAX_RECORD_BYTES, Result, find_closest_match, format_length_error,
};
use crate::logic::Term;
use crate::relational::is_same_name;
use crate::store::{MAX_ARITY, Number};
use crate::syntax::read_term;

/// The words that separate the arguments of a command such as "put cushion on sofa".
const PREPOSITIONS: [&str; 11] = [
    "at", "from", "in", "inside", "into", "on", "onto", "to", "under", "using", "with",
];
const ARTICLES: [&str; 3] = ["a", "an", "the"];

const FIELD_NAMES: [&str; 10] = [
    "demonstration",
    "facts",
    "admissible",
    "action",
    "reward",
    "game",
    "episode",
    "done",
    "terminated",
    "truncated",
];
/// The fields that end an episode. Gymnasium has replaced `done` with the other two.
const TERMINAL_FIELD_NAMES: [&str; 3] = ["done", "terminated", "truncated"];
/// The optional fields for which a misspelled name is an error. Many words resemble `game`.
const SUGGESTED_FIELD_NAMES: [&str; 7] = [
    "demonstration",
    "facts",
    "admissible",
    "reward",
    "episode",
    "terminated",
    "truncated",
];
/// The names that other tools give to a field. They probably mean that field, but not certainly.
const FIELD_SYNONYMS: [(&str, &[&str]); 4] = [
    (
        "admissible",
        &[
            "admissible_commands",
            "admissible_actions",
            "available_actions",
            "legal_actions",
            "valid_actions",
        ],
    ),
    ("game", &["games", "game_id", "game_name"]),
    (
        "episode",
        &[
            "ep",
            "episode_id",
            "episode_idx",
            "episode_index",
            "episode_no",
            "episode_num",
            "episode_number",
        ],
    ),
    (
        "done",
        &[
            "dones",
            "is_done",
            "terminal",
            "terminals",
            "is_terminal",
            "is_last",
            "is_terminated",
            "termination",
            "terminations",
            "episode_done",
            "episode_end",
            "game_over",
        ],
    ),
];

/// The JSON form of a state. In a trace it also has the chosen action and its reward.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateRecord {
    #[serde(default)]
    pub facts: Vec<Vec<Json>>,
    pub admissible: Option<Vec<Json>>,
    pub action: Option<Json>,
    pub reward: Option<f64>,
    #[serde(default)]
    pub game: Json,
    #[serde(default)]
    pub episode: Json,
    /// After parsing, also true if `terminated` or `truncated` is.
    pub done: Option<bool>,
    pub terminated: Option<bool>,
    /// After parsing, `None` if `terminated` is true.
    pub truncated: Option<bool>,
    /// Whether a teacher chose `action`.
    pub demonstration: Option<bool>,
    #[serde(skip)]
    pub unknown_fields: Vec<String>,
}

impl StateRecord {
    pub fn parse(line: &[u8]) -> std::result::Result<StateRecord, Diagnostic> {
        if line.len() > MAX_RECORD_BYTES {
            return Err(Diagnostic::error(format_length_error("this line")));
        }
        let line = decode_text(line).map_err(|error| {
            report_invalid_state(format!("the line is not valid {}", error.encoding_name))
        })?;
        let mut record: StateRecord =
            serde_json::from_str(&line).or_else(|_| StateRecord::parse_leniently(&line))?;
        record.done = record.done.max(record.terminated).max(record.truncated);
        record
            .truncated
            .take_if(|_| record.terminated == Some(true));
        Ok(record)
    }

    /// Accepts field names in any case, quoted numbers, and unknown fields.
    fn parse_leniently(line: &str) -> std::result::Result<StateRecord, Diagnostic> {
        let fields: Map<String, Json> = serde_json::from_str(line).map_err(report_json_error)?;
        let (mut known, unknown): (Map<_, _>, Map<_, _>) = fields
            .into_iter()
            .map(|(name, value)| (name.trim().to_lowercase(), value))
            .partition(|(name, _)| FIELD_NAMES.contains(&name.as_str()));
        for (name, value) in &unknown {
            if let Some(suggestion) = find_intended_field(name, value, &known) {
                let error = Diagnostic::error(format!("a state has no field `{name}`"));
                return Err(error.with_hint(format!("did you mean `{suggestion}`?")));
            }
        }
        known.retain(|_, value| !value.is_null());
        if let Some(reward) = known.get_mut("reward") {
            *reward = match unquote_json(reward.take()) {
                Json::Bool(is_rewarded) => u8::from(is_rewarded).into(),
                other => other,
            };
        }
        for name in TERMINAL_FIELD_NAMES.into_iter().chain(["demonstration"]) {
            if let Some(flag) = known.get_mut(name) {
                *flag = match unquote_json(flag.take()) {
                    Json::Number(number) => (number.as_f64() != Some(0.0)).into(),
                    other => other,
                };
            }
        }
        Ok(StateRecord {
            unknown_fields: unknown.into_iter().map(|(name, _)| name).collect(),
            ..serde_json::from_value(known.into()).map_err(report_json_error)?
        })
    }
}

/// The field that is absent from `known`, and of which `name` is a misspelling or a synonym.
fn find_intended_field(
    name: &str,
    value: &Json,
    known: &Map<String, Json>,
) -> Option<&'static str> {
    let has_terminal_field = TERMINAL_FIELD_NAMES
        .iter()
        .any(|field| known.contains_key(*field));
    // `zone` and `dose` resemble `done`, so the value must agree too.
    let absent_names = SUGGESTED_FIELD_NAMES
        .into_iter()
        .chain((value.is_boolean() && !has_terminal_field).then_some("done"))
        .filter(|field| !known.contains_key(*field));
    find_closest_match(name, absent_names).or_else(|| {
        let (field, _) = FIELD_SYNONYMS
            .into_iter()
            .find(|(_, synonyms)| synonyms.iter().any(|synonym| is_same_name(synonym, name)))?;
        let is_present = known.contains_key(field) || field == "done" && has_terminal_field;
        (!is_present).then_some(field)
    })
}

/// Turns `"1"` into `1` and `"True"` into `true`.
fn unquote_json(value: Json) -> Json {
    match value.as_str() {
        Some(text) => text.to_lowercase().parse().unwrap_or(value),
        None => value,
    }
}

fn report_json_error(error: serde_json::Error) -> Diagnostic {
    report_invalid_state(error.to_string().replace(" at line 1 column", " at column"))
}

fn report_invalid_state(reason: impl Display) -> Diagnostic {
    Diagnostic::error(format!("invalid state: {reason}")).with_hint(
        r#"a state is {"facts": [["at", "cup", "sink"]], "admissible": [["take", "cup"]]}"#,
    )
}

/// A state with its facts and actions as terms.
pub struct AgentState {
    pub facts: Vec<Term>,
    pub actions: Vec<Term>,
    /// Present only in a trace.
    pub chosen_action: Option<Term>,
}

impl AgentState {
    /// The words of each of `names` that command parsing would otherwise split or read as a number.
    pub fn collect_phrases<'n>(names: impl Iterator<Item = &'n str>) -> Vec<Vec<&'n str>> {
        names
            .filter(|name| {
                name.contains(' ') && name.split_whitespace().any(is_function_word)
                    || Number::parse_decimal(name).is_some()
            })
            .unique()
            .map(|name| name.split_whitespace().collect())
            .collect()
    }

    pub fn parse_facts(facts: &[Vec<Json>]) -> Result<Vec<Term>> {
        Ok(facts.iter().map(|fact| parse_atom(fact)).try_collect()?)
    }

    /// In a text command, `known_phrases` and the names in the record's facts are not split.
    pub fn from_record(record: &StateRecord, known_phrases: &[Vec<&str>]) -> Result<AgentState> {
        if record.admissible.is_none()
            && record.action.is_none()
            && record.reward.is_none()
            && record.done != Some(true)
        {
            return Err(report_invalid_state("missing field `admissible`").into());
        }
        let facts = AgentState::parse_facts(&record.facts)?;
        let arguments = record.facts.iter().flat_map(|fact| &fact[1..]);
        let mut phrases = AgentState::collect_phrases(arguments.filter_map(Json::as_str));
        phrases.extend_from_slice(known_phrases);
        let admissible = record.admissible.iter().flatten();
        let chosen_action = record.action.as_ref();
        Ok(AgentState {
            facts,
            actions: admissible
                .map(|action| parse_action(action, &phrases))
                .try_collect()?,
            chosen_action: chosen_action
                .map(|action| parse_action(action, &phrases))
                .transpose()?,
        })
    }
}

fn is_function_word(word: &str) -> bool {
    PREPOSITIONS.contains(&word) || ARTICLES.contains(&word)
}

fn parse_action(action: &Json, phrases: &[Vec<&str>]) -> std::result::Result<Term, Diagnostic> {
    match action {
        Json::Array(elements) => parse_atom(elements),
        Json::String(command) => match parse_prolog_action(command) {
            Some(atom) => Ok(atom),
            None => parse_command(command, phrases),
        },
        other => Err(Diagnostic::error(format!(
            "{other} is not an action: expected a list or a string"
        ))),
    }
}

fn parse_constant(value: &Json) -> Option<Term> {
    match value {
        Json::String(name) => Some(Term::atom(name)),
        Json::Number(number) => match number.as_i64() {
            Some(integer) => Some(Term::int(integer)),
            None => Some(Term::Number(Number::Float(number.as_f64()?))),
        },
        Json::Bool(truth) => Some(Term::atom(truth.to_string())),
        _ => None,
    }
}

/// Converts `["at", "cup", "sink"]` to `at(cup, sink)`.
fn parse_atom(elements: &[Json]) -> std::result::Result<Term, Diagnostic> {
    if let [Json::String(name), arguments @ ..] = elements
        && arguments.len() <= MAX_ARITY
        && let Some(args) = arguments
            .iter()
            .map(parse_constant)
            .collect::<Option<Vec<_>>>()
    {
        return Ok(Term::call(name, args));
    }
    Err(Diagnostic::error(format!(
        "{} is not a name followed by up to {MAX_ARITY} names or numbers",
        Json::from(elements)
    )))
}

/// Parses an action in the form `put(cup, sink)`. Any other text is a natural-language command.
fn parse_prolog_action(command: &str) -> Option<Term> {
    if !command.trim_end().ends_with(')') {
        return None;
    }
    let atom = read_term("the action", command).ok()?;
    let (name, args) = atom.as_callable()?;
    let is_flat_call = (1..=MAX_ARITY).contains(&args.len())
        && args.iter().all(|arg| arg.as_category().is_some())
        && command.starts_with(&format!("{name}("));
    is_flat_call.then_some(atom)
}

/// Converts "put the red cup on sofa" to `put('red cup', sofa)`.
fn parse_command(command: &str, phrases: &[Vec<&str>]) -> std::result::Result<Term, Diagnostic> {
    let words = command
        .trim_end()
        .trim_end_matches('.')
        .split_whitespace()
        .collect_vec();
    let (verb, mut remaining) = words.split_first().unwrap_or((&"", &[]));
    let mut arguments: Vec<Vec<&str>> = vec![Vec::new()];
    while let Some(word) = remaining.first().map(|word| word.to_lowercase()) {
        let phrase_length = phrases
            .iter()
            .filter(|phrase| remaining.starts_with(phrase))
            .map(Vec::len)
            .max();
        let (consumed, rest) = remaining.split_at(phrase_length.unwrap_or(1));
        let may_be_function_word = phrase_length.is_none() && !rest.is_empty();
        let argument = arguments.last_mut().expect("`arguments` starts non-empty");
        let is_leading_article = argument.is_empty() && ARTICLES.contains(&word.as_str());
        if may_be_function_word && PREPOSITIONS.contains(&word.as_str()) {
            arguments.push(Vec::new());
        } else if !(may_be_function_word && is_leading_article) {
            argument.extend(consumed);
        }
        remaining = rest;
    }
    arguments.retain(|words| !words.is_empty());
    if arguments.len() > MAX_ARITY {
        let text = format!("an action may have at most {MAX_ARITY} arguments");
        return Err(Diagnostic::error(text));
    }
    let args = arguments
        .iter()
        .map(|words| parse_command_argument(&words.join(" "), phrases));
    Ok(Term::call(verb.to_lowercase(), args))
}

/// A number, unless `text` is not one or is a known name.
fn parse_command_argument(text: &str, phrases: &[Vec<&str>]) -> Term {
    if let Ok(json @ Json::Number(_)) = text.parse()
        && !phrases.iter().any(|phrase| *phrase == [text])
        && let Some(number) = parse_constant(&json)
    {
        return number;
    }
    Term::atom(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_commands() {
        let phrases = AgentState::collect_phrases(["jack in the box", "7"].into_iter());
        let cases = [
            ("Put the red cup on sofa.", "put('red cup', sofa)"),
            (
                "take jack in the box from shelf",
                "take('jack in the box', shelf)",
            ),
            ("go in", "go(in)"),
            ("move 3 to 7", "move(3, '7')"),
            ("put(cup, sink)", "put(cup, sink)"),
        ];
        for (command, expected) in cases {
            let action = parse_action(&command.into(), &phrases).unwrap();
            assert_eq!(action.to_string(), expected);
        }
    }

    #[test]
    fn normalizes_field_names_and_quoted_values() {
        let record = StateRecord::parse(br#"{"Reward": "True", "done": 1, "score": 3}"#).unwrap();
        assert_eq!(record.reward, Some(1.0));
        assert_eq!(record.done, Some(true));
    }
}
