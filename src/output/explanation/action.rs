//! Formats why a policy prefers an action: its rank among the others, and its proof.

use std::fmt::{self, Display, Formatter};

use crate::agent::Agent;
use crate::diagnostics::{Result, format_count};
use crate::logic::Term;
use crate::model::ActionExplanation;

/// The rest of a longer ranking is only counted.
const MAX_LISTED_ACTIONS: usize = 10;

impl Agent {
    /// Why the policy prefers an action in the state `facts`. This changes nothing in the episode.
    pub fn explain(&self, facts: &[Term], admissible: &[Term]) -> Result<String> {
        Ok(self.explain_choice(facts, admissible)?.to_string())
    }
}

impl Display for ActionExplanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.ranking.len() > 1 {
            self.write_ranking(f)?;
        }
        match &self.derivation {
            Some(derivation) => write!(f, "{derivation}"),
            None => writeln!(f, "The policy has no rule for {}.", self.action),
        }
    }
}

impl ActionExplanation {
    fn write_ranking(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let chosen = self
            .ranking
            .iter()
            .find(|ranked| ranked.action == self.action);
        let confidence = chosen.expect("the ranking has the action").confidence;
        let count_actions = |is_counted: fn(&f64, &f64) -> bool| {
            self.ranking
                .iter()
                .filter(|other| is_counted(&other.confidence, &confidence))
                .count()
        };
        let total = format_count(self.ranking.len(), "admissible action");
        match (count_actions(f64::gt), count_actions(f64::eq) - 1) {
            (0, 0) => writeln!(f, "{} is preferred among {total}:\n", self.action)?,
            (0, tied_count) => writeln!(
                f,
                "{} ties with {tied_count} for the first rank among {total}:\n",
                self.action
            )?,
            (better_count, _) => writeln!(
                f,
                "{} ranks below {better_count} of {total}:\n",
                self.action
            )?,
        }
        for ranked in self.ranking.iter().take(MAX_LISTED_ACTIONS) {
            write!(f, "  {:.3}  {}  ", ranked.confidence, ranked.action)?;
            match &ranked.rule {
                Some(rule) if ranked.is_back_off => writeln!(f, "[back-off to {rule}]")?,
                Some(rule) => writeln!(f, "[by {rule}]")?,
                None => writeln!(f, "[no rule fires]")?,
            }
        }
        if self.ranking.len() > MAX_LISTED_ACTIONS {
            writeln!(f, "  and {} more", self.ranking.len() - MAX_LISTED_ACTIONS)?;
        }
        writeln!(f)
    }
}
