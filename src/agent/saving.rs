//! Saves an agent as text, whole or one episode at a time, and loads it.

use serde_json::Value as Json;

use super::Agent;
use super::storage::{StoredAgent, format_episode, format_header, format_policies};
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::experience::{ExperienceLog, LoggedEpisode};
use crate::task::Task;

/// How much of an agent's memory a file has.
#[derive(Clone, Copy, PartialEq)]
pub struct SaveCursor {
    episode_count: usize,
    eviction_count: usize,
}

impl Agent {
    /// The agent's policy and experience, for [`Agent::load`]. An unfinished episode is saved as truncated.
    pub fn save(&self) -> String {
        self.format_file(Json::Null, true)
    }

    /// Restores what [`Agent::save`] returned. `task` supplies the background and the settings again.
    /// Of its episodes, only the new ones are added.
    pub fn load(text: &str, task: Task, watch: &Watch) -> Result<Agent> {
        Agent::from_stored(StoredAgent::parse("the text", text)?, task, watch)
    }

    pub(crate) fn format_file(&self, arguments: Json, includes_open_episode: bool) -> String {
        let log = &self.memory.log;
        let mut text = format_header(arguments);
        text.extend(
            self.memory
                .get_finished_episodes()
                .iter()
                .map(|episode| format_episode(log, episode)),
        );
        text += &self.format_policies();
        if includes_open_episode && self.memory.is_episode_open() {
            let steps = &log.episodes.last().expect("an episode is open").steps;
            let steps = steps
                .iter()
                .map(|step| log.expand_step(step))
                .chain(self.pending_step.clone());
            let mut log = ExperienceLog::from_episodes(&[steps.collect()]);
            let episode = log.episodes.pop().expect("an open episode has a step");
            text += &format_episode(
                &log,
                &LoggedEpisode {
                    is_truncated: true,
                    ..episode
                },
            );
        }
        text
    }

    pub(crate) fn format_policies(&self) -> String {
        format_policies(
            self.policy(),
            &self.trainer.initial_policy,
            self.is_up_to_date(),
        )
    }

    pub(crate) fn has_experience(&self) -> bool {
        self.memory.step_count > 0
    }

    pub(crate) fn get_save_cursor(&self) -> SaveCursor {
        SaveCursor {
            episode_count: self.memory.get_finished_episodes().len(),
            eviction_count: self.memory.eviction_count,
        }
    }

    /// The lines of the episodes after `cursor`. `None` if some were forgotten since, so that the
    /// file must be rewritten.
    pub(crate) fn format_new_episodes(&self, cursor: SaveCursor) -> Option<String> {
        (cursor.eviction_count == self.memory.eviction_count).then(|| {
            let episodes = self.memory.get_finished_episodes()[cursor.episode_count..].iter();
            episodes
                .map(|episode| format_episode(&self.memory.log, episode))
                .collect()
        })
    }
}
