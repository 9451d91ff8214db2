//! The commands that select actions: `act`, which answers each JSON line with one JSON line, and
//! its Python counterparts.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::agent_files::AgentFiles;
use super::context::{CommandContext, CommandInput, CommandResult};
use super::files::read_theory;
use crate::agent::{Agent, StoredAgent};
use crate::diagnostics::{Diagnostic, Error, Result, StopReason, format_count};
use crate::input::{AgentState, StateRecord};
use crate::logic::{Clause, DecisionMode, Term, Theory};
use crate::model::{Model, Ranker};
use crate::output::ranking_to_json;
use crate::settings::CommandKind;
use crate::task::Task;

/// The policy and the background of `act`.
pub struct ActInput {
    policy: Theory,
    policy_path: PathBuf,
    task: Task,
    is_learning: bool,
}

impl ActInput {
    /// If `is_learning`, the file at `policy_path` need not exist.
    pub fn read(
        policy_path: &Path,
        input: CommandInput,
        is_learning: bool,
        context: CommandContext,
    ) -> CommandResult<ActInput> {
        let command = CommandKind::for_act(is_learning);
        let mut policy = None;
        if !is_learning || policy_path.exists() {
            policy = Some(read_theory(policy_path, context)?);
        }
        Ok(ActInput {
            task: context.read_task(command, input, policy.as_ref())?,
            policy: policy.unwrap_or_default(),
            policy_path: policy_path.into(),
            is_learning,
        })
    }

    /// The names in the policy and the background, within which a command's text is not split.
    fn collect_phrases(&self) -> Vec<Vec<&str>> {
        let policy_names = self
            .policy
            .clauses
            .iter()
            .flat_map(Clause::terms)
            .flat_map(Term::subterms)
            .filter_map(Term::as_callable)
            .map(|(name, _)| name);
        let background_names = self
            .task
            .constants()
            .filter_map(|value| self.task.background.values.as_name(value))
            .map(|name| name.as_str());
        AgentState::collect_phrases(policy_names.chain(background_names))
    }
}

enum ActMode {
    Ranking(Box<Ranker>),
    Learning(Box<LearningAgent>),
}

/// A run of `act` over a stream of lines.
pub struct ActSession<'a> {
    mode: ActMode,
    phrases: Vec<Vec<&'a str>>,
    context: CommandContext<'a>,
    line_count: usize,
    error_count: usize,
}

impl<'a> ActSession<'a> {
    pub fn new(input: &'a ActInput, context: CommandContext<'a>) -> Result<ActSession<'a>> {
        let mode = if input.is_learning {
            ActMode::Learning(Box::new(LearningAgent::new(input, context)?))
        } else {
            ActMode::Ranking(Box::new(create_ranker(
                &input.policy,
                &input.task,
                context,
            )?))
        };
        Ok(ActSession {
            mode,
            phrases: input.collect_phrases(),
            context,
            line_count: 0,
            error_count: 0,
        })
    }

    /// The response to `line`, or `None` if it is blank. An error is reported and also returned as
    /// a response, so that responses stay aligned with requests.
    pub fn answer_line(&mut self, line: &[u8]) -> Option<Json> {
        self.line_count += 1;
        if line.trim_ascii().is_empty() {
            return None;
        }
        Some(self.compute_response(line).unwrap_or_else(|error| {
            let mut diagnostic = error.into_first_diagnostic();
            diagnostic.text = format!("line {}: {}", self.line_count, diagnostic.text);
            self.context.report_all([&diagnostic]);
            self.error_count += 1;
            json!({ "error": diagnostic.text })
        }))
    }

    fn compute_response(&mut self, line: &[u8]) -> Result<Json> {
        let record = StateRecord::parse(line)?;
        let state = AgentState::from_record(&record, &self.phrases)?;
        match &mut self.mode {
            ActMode::Learning(agent) => agent.process_record(&record, state, self.context),
            ActMode::Ranking(ranker) => {
                let Some(admissible) = &record.admissible else {
                    let text = "invalid state: missing field `admissible`";
                    return Err(Diagnostic::error(text).into());
                };
                let ranking = ranker.rank(&state.facts, &state.actions)?;
                Ok(ranking_to_json(&ranker.model.theory, admissible, &ranking))
            }
        }
    }

    pub fn is_learning(&self) -> bool {
        matches!(self.mode, ActMode::Learning(_))
    }

    /// Ends the last episode, and saves the experience and the final policy. After an interrupt the
    /// episode counts as truncated, and the interrupt is deferred until they are saved.
    pub fn finish(&mut self) -> Result<()> {
        let ActMode::Learning(learning) = &mut self.mode else {
            return Ok(());
        };
        let watch = self.context.watch;
        let stop = watch.check_cancelled().err();
        learning.agent.close_episode(stop.is_some(), None);
        watch.resume();
        // A second interrupt ends the process, so the experience is saved first.
        learning.save_or_warn(self.context);
        let result = learning.agent.update_policy();
        let saved = learning.files.save_agent(&learning.agent, self.context);
        if stop == Some(StopReason::Interrupt) {
            watch.interrupt();
        }
        saved.and(result.map(drop))
    }

    /// Fails if any line was answered with an error.
    pub fn check_errors(&self) -> Result<()> {
        if self.error_count == 0 {
            return Ok(());
        }
        let lines = format_count(self.error_count, "line");
        Err(Diagnostic::error(format!("{lines} could not be answered")).into())
    }
}

/// The `game` and `episode` fields of a line. A change in either starts a new episode.
#[derive(Default, PartialEq)]
struct EpisodeId {
    game: Json,
    episode: Json,
}

/// An agent that saves itself after each episode, and after each further line until a save succeeds.
struct LearningAgent {
    agent: Agent,
    files: AgentFiles,
    has_failed_save: bool,
    /// Whether a line could have been a demonstration, which gets one warning.
    has_unmarked_action: bool,
    episode_id: EpisodeId,
}

impl LearningAgent {
    fn new(input: &ActInput, context: CommandContext) -> Result<LearningAgent> {
        let policy = &input.policy;
        let files = AgentFiles::open(&input.policy_path, policy, &input.task.files, context)?;
        // Either sign suggests that a background or a trace was given in the policy's position.
        let has_plain_fact = policy.clauses.iter().any(|clause| {
            policy.is_target_clause(clause) && clause.body.is_empty() && clause.confidence.is_none()
        });
        if has_plain_fact || files.is_handwritten && policy.decision_mode == DecisionMode::Any {
            let error = Diagnostic::error(format!(
                "{} has plain facts or no confidences, and will not be rewritten as a policy",
                input.policy_path.display()
            ));
            let hint = "give the policy's file first, and the background or a trace after it";
            return Err(error.with_hint(hint).into());
        }
        Ok(LearningAgent {
            agent: start_agent(files.read_agent(context)?, input.task.clone(), context)?,
            files,
            has_failed_save: false,
            has_unmarked_action: false,
            episode_id: EpisodeId::default(),
        })
    }

    fn process_record(
        &mut self,
        record: &StateRecord,
        state: AgentState,
        context: CommandContext,
    ) -> Result<Json> {
        // The reward belongs to the line's own action if it has one, and otherwise to the last
        // response.
        if state.chosen_action.is_none()
            && let Some(reward) = record.reward
        {
            add_reward(&mut self.agent, reward, context)?;
        }
        let episode_id = EpisodeId {
            game: record.game.clone(),
            episode: record.episode.clone(),
        };
        if episode_id != self.episode_id {
            self.episode_id = episode_id;
            self.end_episode(false, None, context)?;
        }
        if state.chosen_action.is_some()
            && record.reward.is_none()
            && record.demonstration.is_none()
            && !std::mem::replace(&mut self.has_unmarked_action, true)
        {
            let warning = Diagnostic::warning(
                "this line has an `action` and no `reward`, and is not taken for a demonstration",
            );
            context.report_all([&warning.with_hint(
                r#"add `"demonstration": true` or `false`, or pass the trace as an input"#,
            )]);
        }
        let is_done = record.done == Some(true);
        let mut ranking = Vec::new();
        let demonstration = state
            .chosen_action
            .clone()
            .filter(|_| record.demonstration == Some(true));
        if let Some(action) = demonstration {
            self.agent
                .demonstrate(&state.facts, &state.actions, action)?;
        } else if record.demonstration == Some(true) {
            return Err(Diagnostic::error("a demonstration needs an `action`").into());
        } else if state.chosen_action.is_some() || !is_done && record.admissible.is_some() {
            ranking = self.agent.act(&state.facts, &state.actions)?;
        }
        let admissible = record.admissible.as_deref().unwrap_or_default();
        let mut response = ranking_to_json(self.agent.policy(), admissible, &ranking);
        response["action"] = json!(ranking.first().map(|best| &admissible[best.action_index]));
        // Without an action of its own, a last line has the state after the last response.
        let final_facts =
            (state.chosen_action.is_none() && !state.facts.is_empty()).then_some(&state.facts[..]);
        if let Some(action) = state.chosen_action {
            self.agent
                .record_action(&state.facts, &state.actions, action);
            self.agent.reward(record.reward.unwrap_or(0.0));
        }
        if is_done {
            self.end_episode(record.truncated == Some(true), final_facts, context)?;
        } else if self.has_failed_save {
            self.save_or_warn(context);
        }
        Ok(response)
    }

    fn end_episode(
        &mut self,
        is_truncated: bool,
        facts: Option<&[Term]>,
        context: CommandContext,
    ) -> Result<()> {
        self.agent.close_episode(is_truncated, facts);
        let result = self.agent.update_policy_if_due();
        self.save_or_warn(context);
        result.map(drop)
    }

    /// Warns only about the first of consecutive failures.
    fn save_or_warn(&mut self, context: CommandContext) {
        let result = self.files.save_agent(&self.agent, context);
        let had_failed_save = std::mem::replace(&mut self.has_failed_save, result.is_err());
        if let Err(error @ Error::Failed(_)) = result
            && !had_failed_save
        {
            let warning = Diagnostic::warning(error.into_first_diagnostic().text);
            context.report_all([&warning.with_hint("the save is retried after each line")]);
        }
    }
}

fn create_ranker(policy: &Theory, task: &Task, context: CommandContext) -> Result<Ranker> {
    let model = Model::new(policy.clone(), task, context.watch)?;
    context.report_all(&model.warnings);
    Ranker::new(model)
}

fn start_agent(stored: StoredAgent, task: Task, context: CommandContext) -> Result<Agent> {
    let agent = Agent::from_stored(stored, task, context.watch)?;
    context.report_all(&agent.warnings);
    Ok(agent)
}

/// Adds `reward` to the agent's last action, or warns if there is none. Rejects a reward that is not finite.
pub fn add_reward(
    agent: &mut Agent,
    reward: f64,
    context: CommandContext,
) -> std::result::Result<(), Diagnostic> {
    if !reward.is_finite() {
        return Err(Diagnostic::error(format!(
            "`reward` must be a finite number, not {reward}"
        )));
    }
    if !agent.reward(reward) && reward != 0.0 {
        let text = "this reward is discarded: no action has been taken in this episode";
        context.report_all([&Diagnostic::warning(text)]);
    }
    Ok(())
}

/// Ranks the actions of a single state.
#[cfg(feature = "python")]
pub fn rank_actions(
    policy: &Theory,
    input: CommandInput,
    state: &AgentState,
    context: CommandContext,
) -> CommandResult<Vec<crate::model::RankedAction>> {
    let task = context.read_task(CommandKind::Act, input, Some(policy))?;
    Ok(create_ranker(policy, &task, context)?.rank(&state.facts, &state.actions)?)
}

/// Creates an agent that keeps its policy in memory. All of `input` is background or traces.
#[cfg(feature = "python")]
pub fn create_agent(
    stored: StoredAgent,
    input: CommandInput,
    context: CommandContext,
) -> CommandResult<Agent> {
    let task = context.read_task(CommandKind::PythonAgent, input, None)?;
    let mut rules = task.background.rules.iter();
    if stored.policy.clauses.is_empty() && rules.any(|rule| rule.confidence.is_some()) {
        let text = "an input has confidences like a policy, but inputs are read as background";
        let hint = "pass a policy as `policy=ilp.Theory(text)`";
        return Err(Diagnostic::error(text).with_hint(hint).into());
    }
    Ok(start_agent(stored, task, context)?)
}
