//! The episodes of an agent, in which each distinct term and observation is stored once.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::logic::{Predicate, Term};
use crate::task::{Episode, EpisodeStep};

pub type TermId = u32;

/// What the agent is given in one step. Both lists are ascending.
#[derive(PartialEq, Eq, Hash)]
pub struct Observation {
    pub facts: Box<[TermId]>,
    /// Empty if the admissible actions are unknown.
    pub actions: Box<[TermId]>,
}

#[derive(Clone, Copy)]
pub struct LoggedStep {
    pub observation: usize,
    pub action: TermId,
    pub reward: f64,
    pub is_demonstration: bool,
}

#[derive(Default)]
pub struct LoggedEpisode {
    pub steps: Vec<LoggedStep>,
    /// Whether a step limit or an interruption ended it, and not the task.
    pub is_truncated: bool,
    /// The state after the last step, without its actions, if it was given.
    pub final_observation: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepIndex {
    pub episode: usize,
    pub step: usize,
}

#[derive(Default)]
pub struct ExperienceLog {
    terms: IndexSet<Term, FxBuildHasher>,
    observations: IndexSet<Observation, FxBuildHasher>,
    pub episodes: Vec<LoggedEpisode>,
    /// The number of term references in `observations`.
    reference_count: usize,
}

impl ExperienceLog {
    pub fn from_episodes(episodes: &[Episode]) -> ExperienceLog {
        let mut log = ExperienceLog::default();
        for episode in episodes {
            log.add_episode(episode);
        }
        log
    }

    pub fn add_episode(&mut self, episode: &[EpisodeStep]) {
        let Some(last_step) = episode.last() else {
            return;
        };
        let steps = episode.iter().map(|step| LoggedStep {
            observation: self.intern_observation(&step.facts, &step.admissible),
            action: self.intern_term(&step.action),
            reward: step.reward,
            is_demonstration: step.is_demonstration,
        });
        let steps = steps.collect();
        self.episodes.push(LoggedEpisode {
            steps,
            is_truncated: last_step.is_truncated,
            final_observation: None,
        });
    }

    pub fn intern_term(&mut self, term: &Term) -> TermId {
        let index = self.terms.get_index_of(term);
        index.unwrap_or_else(|| self.terms.insert_full(term.clone()).0) as TermId
    }

    pub fn intern_observation(&mut self, facts: &[Term], admissible: &[Term]) -> usize {
        let [facts, actions] = [facts, admissible].map(|terms| {
            let ids = terms.iter().map(|term| self.intern_term(term));
            ids.sorted_unstable().dedup().collect::<Box<[_]>>()
        });
        let length = facts.len() + actions.len();
        let (index, is_new) = self
            .observations
            .insert_full(Observation { facts, actions });
        if is_new {
            self.reference_count += length;
        }
        index
    }

    pub fn get_term(&self, id: TermId) -> &Term {
        &self.terms[id as usize]
    }

    pub fn iter_terms(&self, ids: &[TermId]) -> impl Iterator<Item = &Term> + Clone {
        ids.iter().map(|&id| self.get_term(id))
    }

    /// The predicates of all facts and actions, with duplicates.
    pub fn iter_predicates(&self) -> impl Iterator<Item = Predicate> {
        self.terms.iter().filter_map(Term::predicate)
    }

    /// Adds those of `episodes` that the log did not have before.
    pub fn add_missing_episodes(&mut self, episodes: &[Episode]) {
        let compute_key = |episode: &LoggedEpisode| {
            let steps = episode.steps.iter();
            steps
                .map(|step| (step.observation, step.action, step.reward.to_bits()))
                .collect_vec()
        };
        let old_keys: FxHashSet<_> = self.episodes.iter().map(compute_key).collect();
        for episode in episodes.iter().filter(|episode| !episode.is_empty()) {
            self.add_episode(episode);
            self.episodes
                .pop_if(|added| old_keys.contains(&compute_key(added)));
        }
    }

    pub fn get_observation(&self, index: usize) -> &Observation {
        &self.observations[index]
    }

    pub fn iter_steps(&self) -> impl Iterator<Item = (StepIndex, &LoggedStep)> + Clone {
        (0..).zip(&self.episodes).flat_map(|(episode, logged)| {
            let steps = (0..).zip(&logged.steps);
            steps.map(move |(step, logged)| (StepIndex { episode, step }, logged))
        })
    }

    pub fn count_steps(&self) -> usize {
        self.episodes
            .iter()
            .map(|episode| episode.steps.len())
            .sum()
    }

    /// An estimate of the bytes that the terms and observations take.
    pub fn estimate_bytes(&self) -> usize {
        4 * self.reference_count + 64 * self.observations.len() + 160 * self.terms.len()
    }

    /// The step with its terms.
    pub fn expand_step(&self, step: &LoggedStep) -> EpisodeStep {
        let observation = self.get_observation(step.observation);
        EpisodeStep {
            facts: self.iter_terms(&observation.facts).cloned().collect(),
            admissible: self.iter_terms(&observation.actions).cloned().collect(),
            action: self.get_term(step.action).clone(),
            reward: step.reward,
            is_demonstration: step.is_demonstration,
            is_truncated: false,
        }
    }

    /// A log of the episodes from `first_episode` on, without the terms that only the others use.
    pub fn copy_suffix(&self, first_episode: usize) -> ExperienceLog {
        let mut log = ExperienceLog::default();
        for episode in &self.episodes[first_episode..] {
            let steps = episode.steps.iter().map(|step| self.expand_step(step));
            let mut steps = steps.collect_vec();
            if let Some(last_step) = steps.last_mut() {
                last_step.is_truncated = episode.is_truncated;
            }
            log.add_episode(&steps);
        }
        log
    }

    /// How widely each name occurs. An instance is the set of episodes with one first observation.
    pub fn count_names(&self) -> NameCounts<'_> {
        let episodes = self
            .episodes
            .iter()
            .filter(|episode| !episode.steps.is_empty());
        let instances = episodes.into_group_map_by(|episode| episode.steps[0].observation);
        let mut counts = FxHashMap::<&Term, NameCount>::default();
        for instance in instances.values() {
            let mut episode_counts = FxHashMap::<&Term, usize>::default();
            for episode in instance {
                for name in self.list_names(episode) {
                    *episode_counts.entry(name).or_default() += 1;
                }
            }
            for (name, episode_count) in episode_counts {
                let count = counts.entry(name).or_default();
                count.episode_count += episode_count;
                count.instance_count += 1;
            }
        }
        NameCounts {
            counts,
            instance_count: instances.len(),
        }
    }

    fn list_names(&self, episode: &LoggedEpisode) -> IndexSet<&Term, FxBuildHasher> {
        let mut ids = IndexSet::<TermId, FxBuildHasher>::default();
        for step in episode.steps.iter().unique_by(|step| step.observation) {
            let observation = self.get_observation(step.observation);
            ids.extend(observation.facts.iter().chain(&observation.actions));
        }
        ids.extend(episode.steps.iter().map(|step| step.action));
        let terms = ids.into_iter().map(|id| self.get_term(id));
        terms.flat_map(|term| term.subterms().skip(1)).collect()
    }
}

#[derive(Clone, Copy, Default)]
pub struct NameCount {
    pub episode_count: usize,
    instance_count: usize,
}

pub struct NameCounts<'l> {
    pub counts: FxHashMap<&'l Term, NameCount>,
    instance_count: usize,
}

impl NameCounts<'_> {
    /// A name in this fraction of the instances belongs to the domain, like `floor` or `north`.
    const MIN_RECURRING_FRACTION: f64 = 0.3;

    pub fn is_recurring(&self, count: NameCount) -> bool {
        let min_count = Self::MIN_RECURRING_FRACTION * self.instance_count as f64;
        count.instance_count as f64 >= min_count
            && count.instance_count >= self.instance_count.min(2)
    }
}
