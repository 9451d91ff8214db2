//! The file format of an agent: JSON lines, so that each episode can be appended.
//!
//! The first line is a header. Each other line is an episode, or a pair of policies that replaces any
//! earlier one.

use indexmap::IndexSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::diagnostics::{Diagnostic, Result};
use crate::experience::{ExperienceLog, LoggedEpisode, LoggedStep, TermId};
use crate::logic::{Term, Theory};
use crate::syntax::read_term;

const FORMAT_VERSION: usize = 1;
const HEADER_PREFIX: &str = r#"{"agent":"#;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Agent {
        format: usize,
        /// What the caller needs to create the agent's task again.
        arguments: Json,
    },
    Policy {
        current: String,
        initial: String,
        /// Whether `current` was learned with full effort from all episodes before this line.
        is_up_to_date: bool,
    },
    Episode(StoredEpisode),
}

/// Facts and actions are indexes in `terms`.
#[derive(Serialize, Deserialize)]
struct StoredEpisode {
    terms: Vec<String>,
    steps: Vec<StoredStep>,
    is_truncated: bool,
    final_facts: Option<Vec<usize>>,
}

#[derive(Serialize, Deserialize)]
struct StoredStep {
    facts: Vec<usize>,
    admissible: Vec<usize>,
    action: usize,
    reward: f64,
    is_demonstration: bool,
}

/// The contents of a file.
#[derive(Default)]
pub struct StoredAgent {
    pub arguments: Json,
    pub policy: Theory,
    pub initial_policy: Theory,
    pub is_up_to_date: bool,
    pub log: ExperienceLog,
}

pub fn has_agent_header(text: &str) -> bool {
    text.starts_with(HEADER_PREFIX)
}

fn format_record(record: &Record) -> String {
    serde_json::to_string(record).expect("a record has only strings as keys") + "\n"
}

pub fn format_header(arguments: Json) -> String {
    let format = FORMAT_VERSION;
    format_record(&Record::Agent { format, arguments })
}

pub fn format_policies(current: &Theory, initial: &Theory, is_up_to_date: bool) -> String {
    format_record(&Record::Policy {
        current: current.to_string(),
        initial: initial.to_string(),
        is_up_to_date,
    })
}

pub fn format_episode(log: &ExperienceLog, episode: &LoggedEpisode) -> String {
    let mut ids = IndexSet::new();
    let mut index_terms =
        |terms: &[TermId]| terms.iter().map(|&id| ids.insert_full(id).0).collect_vec();
    let steps = episode.steps.iter().map(|step| {
        let observation = log.get_observation(step.observation);
        StoredStep {
            facts: index_terms(&observation.facts),
            admissible: index_terms(&observation.actions),
            action: index_terms(&[step.action])[0],
            reward: step.reward,
            is_demonstration: step.is_demonstration,
        }
    });
    format_record(&Record::Episode(StoredEpisode {
        steps: steps.collect(),
        is_truncated: episode.is_truncated,
        final_facts: episode
            .final_observation
            .map(|index| index_terms(&log.get_observation(index).facts)),
        terms: ids
            .into_iter()
            .map(|id| log.get_term(id).to_string())
            .collect(),
    }))
}

impl StoredAgent {
    /// An agent without experience.
    pub fn from_policy(policy: Theory) -> StoredAgent {
        StoredAgent {
            initial_policy: policy.clone(),
            policy,
            ..StoredAgent::default()
        }
    }

    /// Skips a last line without a terminator, which a killed process may have left.
    pub fn parse(name: &str, text: &str) -> Result<StoredAgent> {
        if !has_agent_header(text) || !text.contains('\n') {
            let error = Diagnostic::error(format!("{name} is not a saved agent"));
            return Err(error
                .with_hint("a policy alone is given to a new agent instead")
                .into());
        }
        let mut agent = StoredAgent::default();
        let lines = text
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        for (line_number, line) in (1..).zip(lines) {
            agent
                .add_line(line)
                .map_err(|reason| Diagnostic::error(format!("{name}:{line_number}: {reason}")))?;
        }
        Ok(agent)
    }

    fn add_line(&mut self, line: &str) -> std::result::Result<(), String> {
        let parse_policy = |text: String| {
            text.parse::<Theory>()
                .map_err(|error| error.into_first_diagnostic().text)
        };
        match serde_json::from_str(line).map_err(|error| format!("invalid record: {error}"))? {
            Record::Agent { format, arguments } if format == FORMAT_VERSION => {
                self.arguments = arguments
            }
            Record::Agent { format, .. } => {
                return Err(format!(
                    "this agent has format {format}, and this ilp reads format {FORMAT_VERSION}"
                ));
            }
            Record::Policy {
                current,
                initial,
                is_up_to_date,
            } => {
                self.policy = parse_policy(current)?;
                self.initial_policy = parse_policy(initial)?;
                self.is_up_to_date = is_up_to_date;
            }
            Record::Episode(episode) => {
                self.add_episode(&episode)
                    .ok_or("the episode is empty, or has an invalid term or index")?;
                self.is_up_to_date = false;
            }
        }
        Ok(())
    }

    fn add_episode(&mut self, episode: &StoredEpisode) -> Option<()> {
        let terms = episode.terms.iter().map(|text| {
            read_term("a term", text)
                .ok()
                .filter(|term| term.predicate().is_some())
        });
        let terms: Vec<Term> = terms.collect::<Option<_>>()?;
        let get_terms = |indexes: &[usize]| {
            indexes
                .iter()
                .map(|&index| terms.get(index).cloned())
                .collect::<Option<Vec<_>>>()
        };
        let mut logged = LoggedEpisode {
            is_truncated: episode.is_truncated,
            ..LoggedEpisode::default()
        };
        for step in &episode.steps {
            logged.steps.push(LoggedStep {
                observation: self
                    .log
                    .intern_observation(&get_terms(&step.facts)?, &get_terms(&step.admissible)?),
                action: self.log.intern_term(terms.get(step.action)?),
                reward: step.reward,
                is_demonstration: step.is_demonstration,
            });
        }
        if let Some(facts) = &episode.final_facts {
            logged.final_observation = Some(self.log.intern_observation(&get_terms(facts)?, &[]));
        }
        (!logged.steps.is_empty()).then(|| self.log.episodes.push(logged))
    }
}
