//! Renders the input's tables or predicates, and which rules use them.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use maud::{Html, html};

use super::context::{ExampleKind, ReportContext};
use super::diagram::SchemaDiagram;
use super::text::{format_grouped_count, group_digits, render_name};
use crate::logic::{Clause, Predicate, Term, Theory};
use crate::relational::{Tables, collect_references};
use crate::store::{ColumnId, JoinCondition};

/// The maximum number of listed predicates that no rule uses.
const MAX_UNUSED_PREDICATES: usize = 40;

/// `full_schema` has all columns and foreign keys, whereas the task has only those that the theory
/// reads. Returns `None` if there is nothing to show.
pub fn render_schema(context: &ReportContext, full_schema: Option<&Tables>) -> Option<Html> {
    match full_schema.or(context.task.tables.as_ref()) {
        Some(tables) => Some(render_tables(context, tables, tables.target?)),
        None => render_predicates(context),
    }
}

fn render_predicates(context: &ReportContext) -> Option<Html> {
    let callers = collect_callers(context);
    if callers.is_empty() {
        return None;
    }
    let (used, unused): (Vec<_>, Vec<_>) = callers
        .iter()
        .partition(|(_, clause_indexes)| !clause_indexes.is_empty());
    Some(html! {
        p.muted {
            "The rules use " (used.len()) " of the input's "
            (format_grouped_count(callers.len(), "predicate")) "."
        }
        div.scroll { table {
            tr { th { "predicate" } th { "defined by" } th { "used in" } }
            @for (predicate, clause_indexes) in used.iter().chain(unused.iter().take(MAX_UNUSED_PREDICATES)) {
                tr.muted[clause_indexes.is_empty()] {
                    td { code { (render_name(&predicate.to_string())) } }
                    td { (describe_definition(context, predicate)) }
                    td { (context.render_rule_links(clause_indexes)) }
                }
            }
        } }
    })
}

/// Maps each predicate of the input to the indexes of the clauses that call it.
fn collect_callers(context: &ReportContext) -> BTreeMap<Predicate, Vec<usize>> {
    let background = &context.task.background;
    let state_facts = context
        .task
        .episodes
        .iter()
        .flatten()
        .flat_map(|step| &step.facts);
    let mut callers: BTreeMap<Predicate, Vec<usize>> = background
        .facts
        .keys()
        .cloned()
        .chain(background.rules.iter().map(Clause::predicate))
        .chain(state_facts.filter_map(Term::predicate))
        .unique()
        .map(|predicate| (predicate, Vec::new()))
        .collect();
    for (clause_index, clause) in context.theory.clauses.iter().enumerate() {
        for predicate in clause.calls().filter_map(Term::predicate) {
            if let Some(clause_indexes) = callers.get_mut(&predicate) {
                clause_indexes.push(clause_index);
            }
        }
    }
    callers
}

fn describe_definition(context: &ReportContext, predicate: &Predicate) -> String {
    let background = &context.task.background;
    if let Some(facts) = background.facts.get(predicate)
        && !facts.is_empty()
    {
        return format_grouped_count(facts.len(), "fact");
    }
    let has_rules = background
        .rules
        .iter()
        .any(|rule| rule.predicate() == *predicate);
    if context.example_kind == ExampleKind::Step && !has_rules {
        "the states".into()
    } else {
        "rules".into()
    }
}

fn render_tables(context: &ReportContext, tables: &Tables, target: ColumnId) -> Html {
    let database = &tables.database;
    let join_paths = collect_join_paths(context.theory, tables, target.table);
    let used_columns = collect_used_columns(context.theory, tables);
    let diagram = SchemaDiagram::new(tables, target, used_columns, join_paths.keys().flatten());
    html! {
        p.muted {
            "Coloured columns and joins are those that the rules use."
            @if diagram.table_count() < database.tables.len() {
                " " (diagram.table_count()) " of the " (group_digits(database.tables.len()))
                " tables are shown."
            }
        }
        div.scroll { (diagram.render_svg()) }
        @if !join_paths.is_empty() {
            div.scroll { table.paths {
                tr { th { "join path" } th { "used in" } }
                @for (path, clause_indexes) in &join_paths {
                    tr {
                        td {
                            (render_name(&database.tables[target.table].name))
                            @for join in path { " → " (render_name(&database.tables[join.to].name)) }
                        }
                        td { (context.render_rule_links(clause_indexes)) }
                    }
                }
            } }
        }
    }
}

/// Maps each maximal join path from `target_table` to the indexes of the clauses that follow it.
fn collect_join_paths(
    theory: &Theory,
    tables: &Tables,
    target_table: usize,
) -> IndexMap<Vec<JoinCondition>, Vec<usize>> {
    let mut join_paths = IndexMap::<_, Vec<usize>>::new();
    for (clause_index, clause) in theory.clauses.iter().enumerate() {
        // A helper for the rows of another table does not resolve from `target_table`.
        let Ok(references) = collect_references(&clause.body, target_table, tables) else {
            continue;
        };
        for path in references.leaf_paths {
            join_paths.entry(path).or_default().push(clause_index);
        }
    }
    join_paths
}

/// The columns of `tables` that a clause names, and the timestamp columns of the as-of cutoff.
fn collect_used_columns(theory: &Theory, tables: &Tables) -> Vec<ColumnId> {
    let terms = theory
        .clauses
        .iter()
        .flat_map(Clause::terms)
        .flat_map(Term::subterms);
    let mut names = terms.filter_map(Term::as_column_name).collect_vec();
    if let Some(classification) = &theory.classification {
        names.extend(classification.iter_cutoff_columns().cloned());
    }
    names
        .iter()
        .filter_map(|name| tables.find_column(name).ok())
        .unique()
        .collect()
}
