//! The two files of `act --learn`: the policy, and beside it the experience.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value as Json;

use super::atomic_write::replace_file;
use super::context::CommandContext;
use super::files::WritableFile;
use crate::agent::{Agent, SaveCursor, StoredAgent};
use crate::diagnostics::{Diagnostic, Result};
use crate::input;
use crate::logic::Theory;

pub struct AgentFiles {
    policy_file: WritableFile,
    experience_file: WritableFile,
    /// Whether the policy file existed and lacked the header with which `ilp` begins a theory.
    pub is_handwritten: bool,
    /// The contents that need no backup: the agent's own, or those that already have one.
    replaceable_contents: Option<Vec<u8>>,
    /// The text whose comments are kept.
    earlier_text: String,
    saved_policy: Theory,
    /// How much the experience file has, if it can be appended to.
    cursor: Option<SaveCursor>,
}

impl AgentFiles {
    /// `policy` is the content of the file at `path`, which need not exist.
    pub fn open(
        path: &Path,
        policy: &Theory,
        input_paths: &[PathBuf],
        context: CommandContext,
    ) -> Result<AgentFiles> {
        let policy_file = WritableFile::new(path, input_paths)?;
        let contents = fs::read(path).ok();
        let is_handwritten = contents
            .as_ref()
            .is_some_and(|contents| !contents.starts_with(b":- theory("));
        let source = contents
            .as_ref()
            .map(|_| input::read_source(path, context.watch))
            .transpose()?;
        Ok(AgentFiles {
            experience_file: WritableFile::new(
                &policy_file.path.with_added_extension("experience"),
                input_paths,
            )?,
            policy_file,
            is_handwritten,
            replaceable_contents: contents.filter(|_| !is_handwritten),
            earlier_text: source
                .map(|source| source.text.to_string())
                .unwrap_or_default(),
            saved_policy: policy.clone(),
            cursor: None,
        })
    }

    /// The stored experience with the policy of the policy file. Its clauses that the agent did not
    /// learn are the initial policy.
    pub fn read_agent(&self, context: CommandContext) -> Result<StoredAgent> {
        let path = &self.experience_file.path;
        let mut stored = StoredAgent::default();
        if path.exists() {
            let source = input::read_source(path, context.watch)?;
            stored = StoredAgent::parse(&source.name, &source.text)?;
        }
        let policy = &self.saved_policy;
        if policy.clauses != stored.policy.clauses {
            let is_given = |clause| {
                !stored.policy.clauses.contains(clause)
                    || stored.initial_policy.clauses.contains(clause)
            };
            let given = policy.clauses.iter().positions(is_given);
            let indexes = given
                .flat_map(|index| policy.collect_dependencies(index))
                .sorted()
                .dedup();
            stored.initial_policy = Theory {
                clauses: indexes.map(|index| policy.clauses[index].clone()).collect(),
                ..policy.clone()
            };
            stored.is_up_to_date = false;
        }
        stored.policy = policy.clone();
        Ok(stored)
    }

    /// Appends the agent's new episodes, and replaces the policy if it has changed.
    pub fn save_agent(&mut self, agent: &Agent, context: CommandContext) -> Result<()> {
        let has_new_policy = agent.policy().clauses != self.saved_policy.clauses;
        // After a failed write the file may end in a partial line, so it is rewritten.
        match self
            .cursor
            .take()
            .and_then(|cursor| agent.format_new_episodes(cursor))
        {
            Some(mut lines) if self.experience_file.path.is_file() => {
                if has_new_policy {
                    lines += &agent.format_policies();
                }
                fs::File::options()
                    .append(true)
                    .open(&self.experience_file.path)
                    .and_then(|mut file| file.write_all(lines.as_bytes()))
                    .map_err(|error| self.experience_file.convert_error(error))?;
            }
            _ if !agent.has_experience() || self.policy_file.is_special_file() => {}
            _ => self
                .experience_file
                .write_atomically(agent.format_file(Json::Null, false).as_bytes())?,
        }
        self.cursor = Some(agent.get_save_cursor());
        if has_new_policy || agent.has_experience() && !self.policy_file.path.exists() {
            self.save_policy(agent.policy(), context)?;
            self.saved_policy = agent.policy().clone();
        }
        Ok(())
    }

    /// Replaces the file's contents. If they were handwritten or changed by another process, they
    /// are first copied to a backup, which a note names.
    fn save_policy(&mut self, policy: &Theory, context: CommandContext) -> Result<()> {
        let path = &self.policy_file.path;
        if let Ok(contents) = fs::read(path)
            && self.replaceable_contents.as_ref() != Some(&contents)
        {
            let backup_path = self.write_backup(&contents)?;
            self.replaceable_contents = Some(contents);
            context.report_all([&Diagnostic::note(format!(
                "{} was not written by this agent, and is kept as {}",
                path.display(),
                backup_path.display()
            ))]);
        }
        let contents = policy
            .format_file_with_comments(&self.earlier_text)
            .into_bytes();
        self.policy_file.write_atomically(&contents)?;
        self.replaceable_contents = Some(contents);
        Ok(())
    }

    /// Writes `contents` to the first of `PATH.1`, `PATH.2`, ... that does not exist.
    fn write_backup(&self, contents: &[u8]) -> Result<PathBuf> {
        let backup_path = (1..)
            .map(|number| {
                self.policy_file
                    .path
                    .with_added_extension(number.to_string())
            })
            .find(|path| !path.exists())
            .expect("the range is unbounded");
        replace_file(&backup_path, contents)
            .map_err(|error| self.policy_file.convert_error(error))?;
        Ok(backup_path)
    }
}
