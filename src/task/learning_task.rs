//! A task and its examples.
//!
//! The arguments of every example are values of the background's store, so an example is meaningful
//! only together with its task.

use std::path::PathBuf;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::declarations::Declarations;
use super::episode::Episode;
use super::row_weights::RowWeights;
use crate::backend::TableSource;
use crate::diagnostics::Diagnostic;
use crate::logic::{Predicate, Program, Term};
use crate::relational::Tables;
use crate::settings::Settings;
use crate::store::{Tuple, Value};

/// A ground atom with its label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Example {
    /// The predicate of the atom. [`Task::build_atom`] returns the entire atom.
    pub predicate: Predicate,
    pub(crate) args: Tuple,
    /// Whether a correct theory derives the atom.
    pub positive: bool,
}

/// The input of every learner: background knowledge, examples and the declared language bias.
#[derive(Clone, Default)]
pub struct Task {
    pub(crate) background: Program,
    /// In input order, including duplicates.
    pub examples: Vec<Example>,
    /// Set for tabular input. The rows of the target table are then the examples.
    pub(crate) tables: Option<Tables>,
    /// Where the rows of `tables` are stored.
    pub(crate) table_source: TableSource,
    /// `None` gives each row of the target table the weight 1.
    pub(crate) row_weights: Option<RowWeights>,
    /// The episodes of an agent, from whose steps the policy learner derives examples.
    pub(crate) episodes: Vec<Episode>,
    pub(crate) declarations: Declarations,
    /// The caller's settings merged with those of the input. The caller's take precedence.
    pub settings: Settings,
    /// The settings that the input's directives or declarations give and the caller does not.
    pub(crate) directive_names: Vec<&'static str>,
    /// The files that were read, with symbolic links resolved.
    pub(crate) files: Vec<PathBuf>,
    /// The warnings and notes from reading the input.
    pub warnings: Vec<Diagnostic>,
}

impl Task {
    /// The task without its episodes, but with an empty one. A model declares the predicates that
    /// states supply only if its task has an episode.
    pub(crate) fn with_state_facts(mut self) -> Task {
        self.episodes = vec![Vec::new()];
        self
    }

    /// The predicates that have examples, sorted by name and arity.
    pub fn targets(&self) -> Vec<Predicate> {
        // Examples of one predicate are usually adjacent, so `dedup` leaves few to hash.
        let predicates = self.examples.iter().map(|example| &example.predicate);
        let mut targets = FxHashSet::default();
        targets.extend(predicates.dedup());
        targets.into_iter().sorted().cloned().collect()
    }

    /// The distinct examples of `target`: positives, then negatives, each in the standard order of
    /// terms. The result does not depend on the input order.
    pub(crate) fn collect_examples(&self, target: &Predicate) -> Vec<Example> {
        let values = &self.background.values;
        let mut examples = self
            .examples
            .iter()
            .filter(|example| example.predicate == *target)
            .collect_vec();
        examples.sort_unstable_by(|left, right| {
            right
                .positive
                .cmp(&left.positive)
                .then_with(|| values.compare_rows(&left.args, &right.args))
        });
        examples.into_iter().dedup().cloned().collect()
    }

    /// If `target` has no positive examples, moves its facts from the background to the positives.
    pub(crate) fn convert_facts_to_examples(&mut self, target: &Predicate) {
        if self
            .examples
            .iter()
            .any(|example| example.positive && example.predicate == *target)
        {
            return;
        }
        let Some(facts) = self.background.facts.shift_remove(target) else {
            return;
        };
        self.examples.extend(facts.rows().map(|args| Example {
            predicate: target.clone(),
            args: args.into(),
            positive: true,
        }));
    }

    /// The atom of `example`, which must belong to this task.
    pub fn build_atom(&self, example: &Example) -> Term {
        example
            .predicate
            .build_atom(&example.args, &self.background.values)
    }

    /// Every argument of a fact or an example, with duplicates.
    pub(crate) fn constants(&self) -> impl Iterator<Item = Value> {
        self.background.constants().chain(
            self.examples
                .iter()
                .flat_map(|example| example.args.iter().copied()),
        )
    }
}
