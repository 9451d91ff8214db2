//! `report`: one HTML page, with no script and nothing to fetch. maud escapes every text that goes into it.

mod figures;
mod outline;
mod rules;
mod schema;
mod sentence;
mod taxonomy;

use std::path::PathBuf;

use itertools::Itertools;
use maud::{DOCTYPE, Html, html};

use crate::control::Watch;
use crate::diagnostics::{Result, escape_control_characters, format_count};
use crate::input;
use crate::logic::Theory;
use crate::model::Evaluation;
use crate::relational::Tables;
use crate::task::Task;
use outline::Outline;

/// A longer name or value is cut, so that a column of essays cannot swell the page.
const MAX_TEXT: usize = 80;
const MAX_SOURCES: usize = 6;

/// The HTML page that shows a theory, and how it does on the task. If `inputs` has the paths that the task was read
/// from, the page also draws the columns and links that the theory does not read.
pub fn report(
    theory: &Theory,
    task: &Task,
    evaluation: &Evaluation,
    inputs: &[PathBuf],
    watch: &Watch,
) -> Result<String> {
    task.table_source.backend.require_in_memory("a report")?;
    let survey = input::read_full_schema(theory, inputs, &task.settings, watch);
    let files = inputs
        .iter()
        .filter(|path| path.exists())
        .filter_map(|path| path.file_name());
    let sources = files
        .take(MAX_SOURCES)
        .map(|name| name.to_string_lossy().into())
        .collect();
    Report {
        theory,
        task,
        evaluation,
        survey,
        sources,
        outline: Outline::of(theory),
    }
    .page()
}

struct Report<'r> {
    theory: &'r Theory,
    task: &'r Task,
    evaluation: &'r Evaluation,
    /// The tables with all their columns and links.
    survey: Option<Tables>,
    /// The names of the input's files, without their folders.
    sources: Vec<String>,
    outline: Outline,
}

impl Report<'_> {
    fn page(&self) -> Result<String> {
        let subject = match &self.theory.classification {
            Some(record) => record.target.to_string(),
            None => self.theory.targets.iter().join(", "),
        };
        let sections = [
            ("rules", "Rules", Some(self.rules())),
            ("confusion", "Confusion matrix", Some(self.confusion())),
            ("schema", "Schema", self.schema()),
            ("classes", "Classes of names", self.taxonomy()?),
        ];
        let sections = sections
            .iter()
            .filter_map(|(id, title, body)| Some((id, title, body.as_ref()?)));
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { "Rules for " (cut(&subject, MAX_TEXT)) }
                    style { (Html::from_already_escaped_const(include_str!("style.css"))) }
                }
                body {
                    header {
                        h1 { "Rules for " (name(&subject)) }
                        p.quiet {
                            (format_count(self.theory.compute_decision_order().len(), "rule")) ", measured on "
                            (self.things(self.measured()))
                            @if !self.sources.is_empty() {
                                " from " (listed(self.sources.iter().map(|source| name(source)), " and "))
                            }
                            ". Always giving the commonest answer would have an accuracy of " (percent(self.baseline())) "."
                        }
                        (self.measures())
                        nav { @for (id, title, _) in sections.clone() { a href={ "#" (id) } { (title) } } }
                    }
                    main { @for (id, title, body) in sections { section #(id) { h2 { (title) } (body) } } }
                    footer.quiet {
                        "Made by ilp " (env!("CARGO_PKG_VERSION")) ". Every figure comes from running the rules on the input. "
                        "If they were learned from that input, expect lower figures on new data."
                    }
                }
            }
        };
        Ok(page.into_string())
    }

    /// How many labelled rows, examples or steps there are.
    fn measured(&self) -> usize {
        let total = self.evaluation.total();
        self.evaluation
            .matrix
            .as_ref()
            .map_or(total.positive_count() + total.negative_count(), |matrix| {
                matrix.row_count()
            })
    }

    fn is_of_play(&self) -> bool {
        self.task.tables.is_none() && self.task.examples.is_empty()
    }

    /// "1 row", "2,000 examples" or "3 steps".
    fn things(&self, count: usize) -> String {
        let noun = match self.task.tables {
            Some(_) => "row",
            None if self.is_of_play() => "step",
            None => "example",
        };
        many(count, noun)
    }

    fn number(&self, clause: usize) -> String {
        self.outline.numbers[clause].iter().join(".")
    }

    fn link_to(&self, clause: usize) -> Html {
        html! { a.number href={ "#rule-" (self.number(clause)) } { (self.number(clause)) } }
    }

    fn links_to(&self, clauses: &[usize]) -> Html {
        const SHOWN: usize = 12;
        let clauses = clauses
            .iter()
            .sorted_by_key(|&&at| &self.outline.numbers[at])
            .dedup()
            .collect_vec();
        html! {
            @for &&clause in clauses.iter().take(SHOWN) { (self.link_to(clause)) " " }
            @if clauses.len() > SHOWN { "and " (clauses.len() - SHOWN) " more" }
        }
    }
}

fn cut(text: &str, length: usize) -> String {
    let end = text.char_indices().nth(length).map(|(at, _)| at);
    escape_control_characters(&end.map_or(text.into(), |end| format!("{}…", &text[..end])))
}

/// A user's text, kept from reordering what stands around it if it runs from right to left.
fn name(text: &str) -> Html {
    html! { bdi { (cut(text, MAX_TEXT)) } }
}

/// With commas between the thousands.
fn grouped(count: usize) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", grouped(count / 1000), count % 1000)
    }
}

fn many(count: usize, noun: &str) -> String {
    format_count(count, noun).replacen(&count.to_string(), &grouped(count), 1)
}

/// Never 0% or 100% for what is not quite that.
fn percent(share: Option<f64>) -> String {
    let shown = |share: f64| match 100.0 * share {
        whole @ (0.0 | 100.0) => format!("{whole}%"),
        ..0.1 => "<0.1%".into(),
        other => format!("{:.1}%", other.min(99.9)),
    };
    share.map_or("–".into(), shown)
}

/// "a", "a and b", "a, b and c".
fn listed(items: impl IntoIterator<Item = Html>, last: &str) -> Html {
    let items = items.into_iter().collect_vec();
    html! {
        @for (at, item) in items.iter().enumerate() {
            @if at > 0 { (if at + 1 == items.len() { last } else { ", " }) }
            (item)
        }
    }
}
