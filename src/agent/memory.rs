//! A learning agent's episodes and their transition graph, within a bound on their size.

use super::counts::{ActionCounts, StateHashes};
use crate::experience::{
    Analysis, ExperienceLog, LoggedEpisode, LoggedStep, StepIndex, TransitionGraph, assign_credit,
    build_graph,
};
use crate::logic::Term;
use crate::task::EpisodeStep;

/// At either limit, the older half of the episodes is forgotten.
const MAX_STEP_COUNT: usize = 1_000_000;
const MAX_LOG_BYTES: usize = 500 << 20;
/// A longer episode is recorded as several truncated ones.
pub const MAX_EPISODE_LENGTH: usize = 100_000;

#[derive(Default)]
pub struct Memory {
    /// While an episode is open, it is the last one, without its pending step.
    pub log: ExperienceLog,
    pub graph: TransitionGraph,
    /// The observation of the pending step, if an episode is open.
    observation: Option<usize>,
    /// The steps of all finished episodes, including forgotten ones.
    pub step_count: usize,
    /// How often episodes were forgotten.
    pub eviction_count: usize,
    /// The reward of most steps, as of the last analysis.
    step_reward: f64,
}

impl Memory {
    pub fn from_log(log: ExperienceLog, counts: &mut ActionCounts) -> Memory {
        let mut memory = Memory {
            graph: build_graph(&log, None),
            step_count: log.count_steps(),
            log,
            ..Memory::default()
        };
        memory.step_reward = memory.graph.find_step_reward();
        for episode in &memory.log.episodes {
            memory.record_outcomes(episode, counts);
        }
        memory
    }

    pub fn is_episode_open(&self) -> bool {
        self.observation.is_some()
    }

    pub fn get_finished_episodes(&self) -> &[LoggedEpisode] {
        &self.log.episodes[..self.log.episodes.len() - usize::from(self.is_episode_open())]
    }

    /// Whether `reward` is below 0 and below the cost of a step.
    pub fn is_penalty(&self, reward: f64) -> bool {
        reward < self.step_reward.min(0.0)
    }

    /// Whether the open episode must end, to keep the memory bounded.
    pub fn is_episode_full(&self) -> bool {
        let length = self
            .log
            .episodes
            .last()
            .map_or(0, |episode| episode.steps.len());
        self.is_episode_open()
            && (length + 1 >= MAX_EPISODE_LENGTH || self.log.estimate_bytes() > MAX_LOG_BYTES)
    }

    /// Begins a step, and an episode if none is open. Returns the index of its state in `graph`.
    pub fn enter_state(&mut self, facts: &[Term], admissible: &[Term]) -> usize {
        if !self.is_episode_open() {
            self.log.episodes.push(LoggedEpisode::default());
        }
        let observation = *self
            .observation
            .insert(self.log.intern_observation(facts, admissible));
        let episode = self.log.episodes.len() - 1;
        let step = self.log.episodes[episode].steps.len();
        self.graph
            .enter_state(&self.log, StepIndex { episode, step }, observation)
    }

    /// The index of the edge of `action` in the current state.
    pub fn find_edge(&mut self, action: &Term) -> usize {
        let action = self.log.intern_term(action);
        self.graph.find_edge(&self.log, action)
    }

    /// Completes the step that [`Memory::enter_state`] began.
    pub fn add_step(&mut self, step: &EpisodeStep) {
        let logged = LoggedStep {
            observation: self.observation.expect("a step has begun"),
            action: self.log.intern_term(&step.action),
            reward: step.reward,
            is_demonstration: step.is_demonstration,
        };
        self.log
            .episodes
            .last_mut()
            .expect("an episode is open")
            .steps
            .push(logged);
    }

    /// Ends the open episode, if there is one.
    pub fn end_episode(
        &mut self,
        is_truncated: bool,
        final_facts: Option<&[Term]>,
        counts: &mut ActionCounts,
    ) {
        if self.observation.take().is_none() {
            return;
        }
        let final_observation = final_facts.map(|facts| self.log.intern_observation(facts, &[]));
        let episode = self.log.episodes.last_mut().expect("an episode was open");
        episode.is_truncated = is_truncated;
        episode.final_observation = final_observation;
        let episode = self.log.episodes.last().expect("an episode was open");
        self.graph.end_episode(&self.log, episode);
        if self.step_count == 0 {
            self.step_reward = self.graph.find_step_reward();
        }
        self.step_count += episode.steps.len();
        self.record_outcomes(episode, counts);
        while self.graph.step_count > MAX_STEP_COUNT || self.log.estimate_bytes() > MAX_LOG_BYTES {
            self.log = self.log.copy_suffix(self.log.episodes.len().div_ceil(2));
            self.graph = build_graph(&self.log, None);
            self.eviction_count += 1;
        }
    }

    fn record_outcomes(&self, episode: &LoggedEpisode, counts: &mut ActionCounts) {
        let log = &self.log;
        for (step, label) in
            episode
                .steps
                .iter()
                .zip(assign_credit(log, &episode.steps, self.step_reward))
        {
            let hashes =
                StateHashes::new(log.iter_terms(&log.get_observation(step.observation).facts));
            let action = log.get_term(step.action);
            counts.record_outcome(action, hashes.compute_keys(action), label);
        }
    }

    /// Calls `visit` with the analysis of the finished episodes. Between episodes, this also selects
    /// the abstraction of `graph` again.
    pub fn analyze_episodes<T>(&mut self, visit: impl FnOnce(&Analysis) -> T) -> T {
        let open_episode = self.observation.and_then(|_| self.log.episodes.pop());
        let reused_graph = open_episode
            .is_none()
            .then(|| std::mem::take(&mut self.graph));
        let graph = build_graph(&self.log, reused_graph);
        let analysis = Analysis::new(&self.log, &graph);
        self.step_reward = analysis.values.step_reward;
        let result = visit(&analysis);
        match open_episode {
            Some(episode) => self.log.episodes.push(episode),
            None => self.graph = graph,
        }
        result
    }
}
