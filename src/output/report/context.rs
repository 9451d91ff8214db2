//! The inputs that all sections of the report share, and the links between sections.

use itertools::Itertools;
use maud::{Html, html};

use super::outline::Outline;
use super::text::format_grouped_count;
use crate::logic::Theory;
use crate::model::Evaluation;
use crate::output::metrics::count_examples;
use crate::task::Task;

/// The maximum number of links in one list of rules.
const MAX_RULE_LINKS: usize = 12;

/// What the evaluation counts as one example.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExampleKind {
    Row,
    Atom,
    /// An action in an agent's trace.
    Step,
}

pub struct ReportContext<'a> {
    pub theory: &'a Theory,
    pub task: &'a Task,
    pub evaluation: &'a Evaluation,
    pub outline: Outline,
    pub example_kind: ExampleKind,
    /// The number of labelled examples in `evaluation`.
    pub example_count: usize,
}

impl<'a> ReportContext<'a> {
    pub fn new(
        theory: &'a Theory,
        task: &'a Task,
        evaluation: &'a Evaluation,
    ) -> ReportContext<'a> {
        let example_kind = if task.tables.is_some() {
            ExampleKind::Row
        } else if task.examples.is_empty() {
            ExampleKind::Step
        } else {
            ExampleKind::Atom
        };
        let example_count = match &evaluation.matrix {
            Some(matrix) => matrix.row_count(),
            None => count_examples(&evaluation.total()),
        };
        ReportContext {
            theory,
            task,
            evaluation,
            outline: Outline::new(theory),
            example_kind,
            example_count,
        }
    }

    /// "1 row", "2,000 examples" or "3 steps".
    pub fn format_example_count(&self, count: usize) -> String {
        let noun = match self.example_kind {
            ExampleKind::Row => "row",
            ExampleKind::Atom => "example",
            ExampleKind::Step => "step",
        };
        format_grouped_count(count, noun)
    }

    pub fn render_rule_link(&self, clause_index: usize) -> Html {
        let number = self.outline.format_number(clause_index);
        html! { a.number href={ "#rule-" (number) } { (number) } }
    }

    /// Links to the distinct clauses of `clause_indexes`, in page order.
    pub fn render_rule_links(&self, clause_indexes: &[usize]) -> Html {
        let clause_indexes = clause_indexes
            .iter()
            .copied()
            .sorted_by_key(|&index| &self.outline.numbers[index])
            .dedup()
            .collect_vec();
        let omitted_count = clause_indexes.len().saturating_sub(MAX_RULE_LINKS);
        html! {
            @for &index in clause_indexes.iter().take(MAX_RULE_LINKS) {
                (self.render_rule_link(index)) " "
            }
            @if omitted_count > 0 { "and " (omitted_count) " more" }
        }
    }
}
