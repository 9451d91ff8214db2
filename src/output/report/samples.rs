//! Renders the table of the first examples that a rule misclassifies.

use itertools::Itertools;
use maud::{Html, html};

use super::context::{ExampleKind, ReportContext};
use super::text::render_name;
use crate::logic::{Clause, Term, format_cell};
use crate::model::ExampleKey;
use crate::relational::Tables;
use crate::store::{Column, ColumnId};

/// The maximum number of tested columns that are shown for a row, besides its key and label.
const MAX_TESTED_COLUMNS: usize = 6;

/// `clause_index` is `None` for examples that no rule covers. `is_positive` is the label of atoms.
pub fn render_samples(
    context: &ReportContext,
    clause_index: Option<usize>,
    samples: &[ExampleKey],
    is_positive: bool,
) -> Html {
    let Some(tables) = &context.task.tables else {
        return render_atoms(context.example_kind, samples, is_positive);
    };
    let clauses = match clause_index {
        Some(index) => std::slice::from_ref(&context.theory.clauses[index]),
        None => &context.theory.clauses,
    };
    render_rows(tables, &select_columns(tables, clauses), samples)
}

fn render_atoms(example_kind: ExampleKind, samples: &[ExampleKey], is_positive: bool) -> Html {
    let is_action = example_kind == ExampleKind::Step;
    let label = match (is_action, is_positive) {
        (true, true) => "was rewarded, or led to a reward",
        (true, false) => "led to no reward",
        (false, true) => "is labelled true",
        (false, false) => "is labelled false",
    };
    html! {
        table.misclassified {
            tr { th colspan="2" { (if is_action { "action" } else { "example" }) } }
            @for sample in samples {
                @if let ExampleKey::Atom(atom) = sample {
                    tr { td { code { (render_name(&atom.to_string())) } } td.muted { (label) } }
                }
            }
        }
    }
}

fn render_rows(tables: &Tables, columns: &[ColumnId], samples: &[ExampleKey]) -> Html {
    let target_table = tables.get_target_column().table;
    html! {
        table.misclassified {
            tr {
                th { "key" }
                @for &column in columns { th { (render_name(&tables.database[column].name)) } }
            }
            @for sample in samples {
                @if let ExampleKey::Row(row) = *sample {
                    tr {
                        td { (render_name(&tables.format_key(target_table, row))) }
                        @for &column in columns { td { (render_cell(&tables.database[column], row)) } }
                    }
                }
            }
        }
    }
}

fn render_cell(column: &Column, row: usize) -> Html {
    match column.get_cell(row) {
        Some(cell) => render_name(&format_cell(cell, column.column_type)),
        None => html! { i.muted { "missing" } },
    }
}

/// The target column, then the columns of the target row that `clauses` read outside of joins.
fn select_columns(tables: &Tables, clauses: &[Clause]) -> Vec<ColumnId> {
    let target = tables.get_target_column();
    let tested_columns = clauses
        .iter()
        .flat_map(|clause| &clause.body)
        .filter_map(Term::as_path_literal)
        .flat_map(|path| path.items)
        .filter(|item| item.as_join().is_none())
        .flat_map(Term::subterms)
        .filter(|term| {
            term.as_column()
                .is_some_and(|column| column.alias.number == 1)
        })
        .filter_map(|term| tables.find_column(&term.as_column_name()?).ok())
        .filter(|column| column.table == target.table);
    std::iter::once(target)
        .chain(tested_columns)
        .unique()
        .take(1 + MAX_TESTED_COLUMNS)
        .collect()
}
