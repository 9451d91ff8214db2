//! Reads an agent's episodes from a file of JSON lines, or from one JSON array.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::source::{has_extension, read_source};
use super::state::{AgentState, StateRecord};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result, Source, SourceSpan, format_truncated_list};
use crate::logic::Term;
use crate::task::{Episode, EpisodeStep};

/// The number of records that one thread parses at a time.
const BATCH_SIZE: usize = 4096;

#[derive(Clone, PartialEq, Eq, Hash)]
struct EpisodeKey {
    game: Json,
    episode: Json,
}

struct TraceRecord {
    episode_key: EpisodeKey,
    is_terminal: bool,
    step: EpisodeStep,
    has_reward: bool,
    /// Whether the line has the field `demonstration`.
    is_marked: bool,
    unknown_fields: Vec<String>,
}

pub fn is_trace_file(path: &Path) -> bool {
    has_extension(path, &["jsonl", "ndjson", "json"])
}

/// Records with the same `game` and `episode` form one episode, which ends at a record that is
/// `done`. Episodes may be interleaved.
pub fn read_trace(
    path: &Path,
    warnings: &mut Vec<Diagnostic>,
    watch: &Watch,
) -> Result<Vec<Episode>> {
    let source = read_source(path, watch)?;
    let mut episodes: Vec<Episode> = Vec::new();
    let mut open_episodes = FxHashMap::<EpisodeKey, usize>::default();
    let mut unknown_fields = IndexSet::new();
    let mut reward_counts = Vec::new();
    let mut has_marks = false;
    for ranges in find_record_ranges(&source)?.chunks(BATCH_SIZE * rayon::current_num_threads()) {
        let batches: Vec<_> = ranges
            .par_chunks(BATCH_SIZE)
            .map(|batch| parse_batch(&source, batch, watch))
            .collect();
        for batch in batches {
            for record in batch? {
                let entry = open_episodes.entry(record.episode_key.clone());
                let episode_index = *entry.or_insert_with(|| {
                    episodes.push(Vec::new());
                    reward_counts.push(0);
                    episodes.len() - 1
                });
                episodes[episode_index].push(record.step);
                reward_counts[episode_index] += usize::from(record.has_reward);
                has_marks |= record.is_marked;
                unknown_fields.extend(record.unknown_fields);
                if record.is_terminal {
                    open_episodes.remove(&record.episode_key);
                }
            }
        }
    }
    if !has_marks {
        mark_demonstrations(&mut episodes, &reward_counts);
    }
    if !unknown_fields.is_empty() {
        let names = format_truncated_list(unknown_fields.iter().map(|name| format!("`{name}`")));
        let text = format!("{} has fields that are not read: {names}", source.name);
        let hint = "rules test only `facts`, and `game`, `episode` and `done` delimit episodes";
        warnings.push(Diagnostic::warning(text).with_hint(hint));
    }
    Ok(episodes)
}

/// An episode in which no line has a `reward` is a demonstration, unless the trace logs rewards
/// only where they are not 0, as a line without one in another episode shows.
fn mark_demonstrations(episodes: &mut [Episode], reward_counts: &[usize]) {
    let mut pairs = episodes.iter().zip(reward_counts);
    if pairs.any(|(episode, count)| (1..episode.len()).contains(count)) {
        return;
    }
    for (episode, _) in episodes
        .iter_mut()
        .zip(reward_counts)
        .filter(|(_, count)| **count == 0)
    {
        for step in episode {
            step.is_demonstration = true;
        }
    }
}

/// The byte range of each record: an element of a JSON array, or a line that is not a comment.
fn find_record_ranges(source: &Source) -> Result<Vec<Range<usize>>> {
    let text = &source.text;
    let records = if text.trim_start().starts_with('[') {
        let elements: Vec<&RawValue> = serde_json::from_str(text).map_err(|error| {
            Diagnostic::error(format!(
                "{} is not a JSON list of steps: {error}",
                source.name
            ))
        })?;
        elements.into_iter().map(RawValue::get).collect_vec()
    } else {
        text.split('\n')
            .flat_map(|line| line.split('\r'))
            .map(|line| line.trim().trim_end_matches(','))
            .filter(|line| !line.is_empty() && !line.starts_with(['#', '/', '`']))
            .collect()
    };
    let ranges = records.into_iter().map(|record| {
        let start = record.as_ptr().addr() - text.as_ptr().addr();
        start..start + record.len()
    });
    Ok(ranges.collect())
}

fn parse_batch(
    source: &Arc<Source>,
    ranges: &[Range<usize>],
    watch: &Watch,
) -> Result<Vec<TraceRecord>> {
    watch.check_cancelled()?;
    let mut interned_atoms = FxHashSet::default();
    let mut records = Vec::with_capacity(ranges.len());
    for range in ranges {
        let record = parse_record(&source.text[range.clone()], &mut interned_atoms);
        records.push(record.map_err(|error| {
            error.with_default_span(Some(SourceSpan {
                source: source.clone(),
                range: range.clone(),
            }))
        })?);
    }
    Ok(records)
}

fn parse_record(text: &str, interned_atoms: &mut FxHashSet<Term>) -> Result<TraceRecord> {
    let record = StateRecord::parse(text.as_bytes())?;
    let state = AgentState::from_record(&record, &[])?;
    let action = state
        .chosen_action
        .filter(|action| *action != Term::atom(""));
    let Some(action) = action.filter(|_| record.reward.is_some() || record.admissible.is_some())
    else {
        let error = Diagnostic::error("each line of a trace needs an `action` and a `reward`");
        return Err(error
            .with_hint("a demonstration needs `admissible` instead of `reward`")
            .into());
    };
    if (record.reward.is_none() || record.demonstration == Some(true))
        && !state.actions.contains(&action)
    {
        return Err(
            Diagnostic::error(format!("the action {action} is not in `admissible`")).into(),
        );
    }
    let step = EpisodeStep {
        facts: state
            .facts
            .iter()
            .map(|atom| intern_atom(atom, interned_atoms))
            .collect(),
        admissible: state
            .actions
            .iter()
            .map(|atom| intern_atom(atom, interned_atoms))
            .collect(),
        action: intern_atom(&action, interned_atoms),
        reward: record.reward.unwrap_or(0.0),
        is_demonstration: record.demonstration == Some(true),
        is_truncated: record.truncated == Some(true),
    };
    Ok(TraceRecord {
        episode_key: EpisodeKey {
            game: record.game,
            episode: record.episode,
        },
        is_terminal: record.done == Some(true),
        step,
        has_reward: record.reward.is_some(),
        is_marked: record.demonstration.is_some(),
        unknown_fields: record.unknown_fields,
    })
}

/// Consecutive states repeat most of their atoms, so equal atoms share one allocation.
fn intern_atom(atom: &Term, interned_atoms: &mut FxHashSet<Term>) -> Term {
    if let Some(interned) = interned_atoms.get(atom) {
        return interned.clone();
    }
    interned_atoms.insert(atom.clone());
    atom.clone()
}
