//! An agent that follows its policy, explores, and learns between episodes.

mod counts;
mod explorer;
mod memory;
mod saving;
mod scorer;
mod storage;
mod trainer;

pub use saving::SaveCursor;
pub use storage::StoredAgent;
#[cfg(feature = "python")]
pub use storage::has_agent_header;

use itertools::Itertools;

use crate::control::{Watch, run_in_thread_pool};
use crate::diagnostics::{Diagnostic, Result};
use crate::experience::History;
use crate::learn::{SearchEffort, check_policy_settings};
use crate::logic::{Clause, DecisionMode, Term, Theory};
use crate::model::{ActionExplanation, RankedAction, ScoreSource, explain_choice};
use crate::task::{EpisodeStep, Task};
use counts::{ActionCounts, StateHashes};
use explorer::{Explorer, RankedEdge};
use memory::{MAX_EPISODE_LENGTH, Memory};
use scorer::ActionScorer;
use trainer::Trainer;

/// The most facts, and the most admissible actions, of one state.
const MAX_STATE_SIZE: usize = 100_000;

/// Follows its policy, explores, and learns from rewards and demonstrations between episodes.
///
/// ```
/// use ilp::{Agent, Task, Theory, Watch};
///
/// let mut agent = Agent::new(Theory::default(), Task::default(), &Watch::default())?;
/// let actions = ["wait".parse()?, "ring(bell)".parse()?];
/// for _ in 0..2 {
///     let choice = agent.act(&[], &actions)?[0].action_index;
///     agent.reward(if choice == 1 { 1.0 } else { 0.0 });
/// }
/// agent.end_episode()?;
/// agent.is_learning = false;
/// assert_eq!(agent.act(&[], &actions)?[0].action_index, 1);
/// # Ok::<(), ilp::Error>(())
/// ```
pub struct Agent {
    /// An episode that begins while this is false is not recorded, and the agent does not explore in it.
    pub is_learning: bool,
    /// The warnings about the settings of its task.
    pub warnings: Vec<Diagnostic>,
    task: Task,
    watch: Watch,
    trainer: Trainer,
    memory: Memory,
    explorer: Explorer,
    counts: ActionCounts,
    scorer: ActionScorer,
    random: fastrand::Rng,
    history: History,
    /// The latest step, whose reward can still change.
    pending_step: Option<EpisodeStep>,
    /// The steps of this episode, including the pending one.
    step_count: usize,
}

impl Agent {
    /// `task` supplies the background and the settings. If it has episodes, the agent learns from
    /// them immediately.
    pub fn new(policy: Theory, task: Task, watch: &Watch) -> Result<Agent> {
        Agent::from_stored(StoredAgent::from_policy(policy), task, watch)
    }

    pub(crate) fn from_stored(mut stored: StoredAgent, task: Task, watch: &Watch) -> Result<Agent> {
        if stored.policy.decision_mode == DecisionMode::Sum {
            let text = "an agent's policy needs confidences, and this theory has additive weights";
            return Err(Diagnostic::error(text).into());
        }
        for policy in [&mut stored.policy, &mut stored.initial_policy] {
            if policy.clauses.is_empty() {
                policy.decision_mode = DecisionMode::MostConfident;
            }
            // A rule that a user adds to a saved policy has no `target` directive.
            let action_rules = policy
                .clauses
                .iter()
                .filter(|clause| clause.confidence.is_some());
            let targets = policy
                .targets
                .iter()
                .cloned()
                .chain(action_rules.map(Clause::predicate));
            policy.targets = targets.unique().collect();
        }
        let stored_count = stored.log.episodes.len();
        stored.log.add_missing_episodes(&task.episodes);
        let has_new_episodes = stored.log.episodes.len() > stored_count;
        let task = task.with_state_facts();
        let mut counts = ActionCounts::default();
        let seed = task
            .settings
            .seed
            .unwrap_or(0)
            .wrapping_add(stored.log.episodes.len() as u64);
        let memory = Memory::from_log(stored.log, &mut counts);
        let mut trainer = Trainer::new(stored.initial_policy, &task, watch);
        if stored.is_up_to_date && !has_new_episodes {
            trainer.mark_updated(&memory, SearchEffort::FULL);
        }
        let mut agent = Agent {
            is_learning: true,
            warnings: check_policy_settings(&task)?,
            trainer,
            memory,
            explorer: Explorer::default(),
            counts,
            history: create_history(&task, &stored.policy),
            scorer: ActionScorer::new(stored.policy, &task, watch)?,
            random: fastrand::Rng::with_seed(seed),
            watch: watch.clone(),
            task,
            pending_step: None,
            step_count: 0,
        };
        if has_new_episodes {
            agent.update_policy()?;
        }
        Ok(agent)
    }

    /// The current policy. [`Agent::update_policy`] brings it up to date.
    pub fn policy(&self) -> &Theory {
        &self.scorer.model().theory
    }

    /// Ranks the `admissible` actions in the state `facts`, and selects the first. That is the best
    /// one, unless the agent explores.
    pub fn act(&mut self, facts: &[Term], admissible: &[Term]) -> Result<Vec<RankedAction>> {
        check_state_size(facts, admissible)?;
        self.commit_pending_step();
        if admissible.is_empty() {
            return Ok(Vec::new());
        }
        let hashes = StateHashes::new(facts);
        let statistics = admissible.iter().map(|action| {
            self.counts
                .compute_statistics(action, hashes.compute_keys(action))
        });
        let statistics = statistics.collect_vec();
        let all_facts = self.history.observe_state(facts, admissible);
        let mut ranking = self
            .scorer
            .score_actions(&all_facts, admissible, &statistics)?;
        // The sort is stable, so the shuffle breaks the remaining ties.
        self.random.shuffle(&mut ranking);
        ranking.sort_by(|left, right| {
            let by_priority =
                || statistics[left.action_index].compare_priority(&statistics[right.action_index]);
            right
                .confidence
                .total_cmp(&left.confidence)
                .then_with(by_priority)
        });

        if let Some(state) = self.begin_step(facts, admissible) {
            let edges = ranking.iter().map(|ranked| {
                let edge = self.memory.find_edge(&admissible[ranked.action_index]);
                self.memory.graph.states[state].edges[edge].is_masked =
                    ranked.source == ScoreSource::Advice;
                let action = &statistics[ranked.action_index];
                RankedEdge {
                    edge,
                    is_recommended: ranked.confidence > 0.0 && action.state_count == 0,
                    is_new: action.is_new,
                }
            });
            let edges = edges.collect_vec();
            if ranking[0].source != ScoreSource::Advice {
                let index = self.explorer.choose_action(
                    &self.memory.log,
                    &self.memory.graph,
                    state,
                    &edges,
                );
                ranking[..=index].rotate_right(1);
            }
        }
        let action = admissible[ranking[0].action_index].clone();
        self.pending_step = Some(EpisodeStep::from_choice(facts, admissible, action));
        Ok(ranking)
    }

    /// Records that a teacher executed `action`, which is a good choice among `admissible`. Other
    /// actions may be as good. A reward may follow, but need not.
    pub fn demonstrate(&mut self, facts: &[Term], admissible: &[Term], action: Term) -> Result<()> {
        check_state_size(facts, admissible)?;
        if !admissible.contains(&action) {
            return Err(Diagnostic::error(format!(
                "the demonstrated action {action} is not admissible"
            ))
            .into());
        }
        if !self.is_learning {
            return Err(Diagnostic::error(
                "an agent that is not learning cannot use a demonstration",
            )
            .into());
        }
        self.commit_pending_step();
        self.begin_step(facts, admissible);
        self.pending_step = Some(EpisodeStep {
            is_demonstration: true,
            ..EpisodeStep::from_choice(facts, admissible, action)
        });
        Ok(())
    }

    /// Records that `action` was executed instead of the one that [`Agent::act`] ranked first.
    pub fn record_action(&mut self, facts: &[Term], admissible: &[Term], action: Term) {
        match &mut self.pending_step {
            Some(step) if step.facts == facts && step.admissible == admissible => {
                step.action = action
            }
            _ => {
                self.commit_pending_step();
                self.begin_step(facts, admissible);
                self.pending_step = Some(EpisodeStep::from_choice(facts, admissible, action));
            }
        }
    }

    /// Adds `reward` to the reward of the episode's last action, which is initially 0. Returns
    /// false, and discards `reward`, if it is not finite or the episode has no action yet.
    pub fn reward(&mut self, reward: f64) -> bool {
        let step = self
            .pending_step
            .as_mut()
            .filter(|step| (step.reward + reward).is_finite());
        step.map(|step| step.reward += reward).is_some()
    }

    pub(crate) fn explain_choice(
        &self,
        facts: &[Term],
        admissible: &[Term],
    ) -> Result<ActionExplanation> {
        if admissible.is_empty() {
            return Err(Diagnostic::error("`admissible` must not be empty").into());
        }
        let mut history = self.history.clone();
        if let Some(step) = &self.pending_step {
            history.replay_step(step);
        }
        let facts = history.observe_state(facts, admissible);
        explain_choice(
            self.policy(),
            &self.task,
            &facts,
            admissible,
            None,
            &self.watch,
        )
    }

    /// Returns the index of the state in the graph, if the episode is recorded.
    fn begin_step(&mut self, facts: &[Term], admissible: &[Term]) -> Option<usize> {
        if self.step_count >= MAX_EPISODE_LENGTH || self.memory.is_episode_full() {
            self.close_episode(true, Some(facts));
        }
        self.step_count += 1;
        if self.step_count == 1 && self.is_learning {
            let has_decision_list =
                !self.policy().clauses.is_empty() && !self.policy().avoids_repeats;
            self.explorer.start_episode(
                self.memory.log.episodes.len(),
                has_decision_list,
                &mut self.random,
            );
        } else if !self.memory.is_episode_open() {
            return None;
        }
        Some(self.memory.enter_state(facts, admissible))
    }

    /// Appends the pending step to the episode, now that its reward is final.
    fn commit_pending_step(&mut self) {
        let Some(step) = self.pending_step.take() else {
            return;
        };
        let keys = StateHashes::new(&step.facts).compute_keys(&step.action);
        self.counts.record_execution(keys);
        self.history.replay_step(&step);
        if self.memory.is_episode_open() {
            self.memory.add_step(&step);
            if self.memory.step_count > 0 && self.memory.is_penalty(step.reward) {
                self.counts.record_penalty(&step.action, keys);
            }
        }
    }

    /// Ends an episode in which the task ended, and relearns the policy if enough is new. Returns
    /// whether the policy changed.
    pub fn end_episode(&mut self) -> Result<bool> {
        self.close_episode(false, None);
        self.update_policy_if_due()
    }

    /// Like [`Agent::end_episode`], for an episode that a step limit ended. `facts` is the state
    /// after its last action, if that is known.
    pub fn truncate_episode(&mut self, facts: Option<&[Term]>) -> Result<bool> {
        self.close_episode(true, facts);
        self.update_policy_if_due()
    }

    pub(crate) fn close_episode(&mut self, is_truncated: bool, facts: Option<&[Term]>) {
        self.commit_pending_step();
        let eviction_count = self.memory.eviction_count;
        self.memory
            .end_episode(is_truncated, facts, &mut self.counts);
        if self.memory.eviction_count != eviction_count {
            self.explorer.clear_values();
        }
        self.history = create_history(&self.task, self.policy());
        self.counts.clear_execution_counts();
        self.step_count = 0;
    }

    pub(crate) fn is_update_due(&self) -> bool {
        self.is_learning && self.trainer.is_update_due(&self.memory)
    }

    pub(crate) fn update_policy_if_due(&mut self) -> Result<bool> {
        if !self.is_update_due() {
            return Ok(false);
        }
        self.relearn_policy(SearchEffort::QUICK)
    }

    pub(crate) fn is_up_to_date(&self) -> bool {
        self.trainer.is_up_to_date(&self.memory)
    }

    /// Learns the best policy that it can from all finished episodes, unless the current one is
    /// that. Returns whether the policy changed.
    pub fn update_policy(&mut self) -> Result<bool> {
        if self.is_up_to_date() {
            return Ok(false);
        }
        self.relearn_policy(SearchEffort::FULL)
    }

    fn relearn_policy(&mut self, effort: SearchEffort) -> Result<bool> {
        self.explorer.clear_values();
        let policy = run_in_thread_pool(self.task.settings.threads, || {
            self.memory.analyze_episodes(|analysis| {
                self.trainer
                    .learn_policy(&self.task, analysis, effort, &self.watch)
            })
        })?;
        // A cancelled search may have dropped rules that the current policy has.
        self.watch.check_cancelled()?;
        self.trainer.mark_updated(&self.memory, effort);
        if policy == *self.policy() {
            return Ok(false);
        }
        if self.step_count == 0 {
            self.history = create_history(&self.task, &policy);
        }
        self.scorer = ActionScorer::new(policy, &self.task, &self.watch)?;
        Ok(true)
    }
}

fn create_history(task: &Task, policy: &Theory) -> History {
    History::from_clauses(task.background.rules.iter().chain(&policy.clauses))
}

fn check_state_size(facts: &[Term], admissible: &[Term]) -> Result<()> {
    for (terms, noun) in [(facts, "facts"), (admissible, "admissible actions")] {
        if terms.len() > MAX_STATE_SIZE {
            let text = format!(
                "this state has {} {noun}, and the limit is {MAX_STATE_SIZE}",
                terms.len()
            );
            return Err(Diagnostic::error(text).into());
        }
        if let Some(term) = terms.iter().find(|term| term.predicate().is_none()) {
            return Err(
                Diagnostic::error(format!("{noun} must be atoms, and {term} is not one")).into(),
            );
        }
    }
    Ok(())
}
