//! Parses the prop-path literals of a clause into a [`PathQuery`].

use super::query::{AggregateCondition, CellTest, Condition, PathQuery};
use super::resolve::{PathItem, ResolvedBody, ResolvedGoal, ResolvedPath, RowVariable};
use super::tables::Tables;
use crate::diagnostics::Diagnostic;
use crate::logic::{Clause, Literal, Term};
use crate::store::{ColumnId, JoinCondition};

impl PathQuery {
    /// The body of `clause` as a query about a row of the table `root`, which is the first
    /// argument of the head. `None` if the body has variables or a condition across two branches:
    /// such a clause is evaluated by [`PathExpander`](super::PathExpander).
    pub fn from_clause(
        clause: &Clause,
        root: usize,
        tables: &Tables,
    ) -> Result<Option<PathQuery>, Diagnostic> {
        let Some(root_variable @ Term::Var(_)) = clause.head.args().first() else {
            return Ok(None);
        };
        let body = ResolvedBody::resolve(&clause.body, root, tables)
            .map_err(|error| error.with_span(clause.span.clone()))?;
        Ok(parse_body(&body, root_variable))
    }
}

fn parse_body(body: &ResolvedBody, root_variable: &Term) -> Option<PathQuery> {
    let mut query = PathQuery::default();
    for goal in &body.goals {
        match goal {
            ResolvedGoal::Ordinary(goal) => query.conditions.push(parse_call(goal, root_variable)?),
            ResolvedGoal::Path(path) if path.is_scoped() => {
                let [outer_row] = path.find_outer_rows()[..] else {
                    return None;
                };
                let condition = parse_scoped_path(body, path, outer_row)?;
                find_subquery(&mut query, 0, outer_row)?
                    .conditions
                    .push(condition);
            }
            ResolvedGoal::Path(path) => add_items(&mut query, 0, body, &path.items)?,
        }
    }
    Some(query)
}

/// Adds `items` to `query`, which is about `query_row`.
fn add_items(
    query: &mut PathQuery,
    query_row: RowVariable,
    body: &ResolvedBody,
    items: &[PathItem],
) -> Option<()> {
    for item in items {
        let (row, condition) = match item {
            PathItem::Join { from, to } => (
                *from,
                Condition::Exists(body.get_step(*to).clone(), PathQuery::default()),
            ),
            PathItem::Test { row, column, test } => (*row, Condition::Test(*column, test.clone())),
            PathItem::Goal { .. } => return None,
        };
        find_subquery(query, query_row, row)?
            .conditions
            .push(condition);
    }
    Some(())
}

/// The part of `query`, which is about `query_row`, that is about `row`.
fn find_subquery(
    query: &mut PathQuery,
    query_row: RowVariable,
    row: RowVariable,
) -> Option<&mut PathQuery> {
    if query_row == row {
        return Some(query);
    }
    query
        .conditions
        .iter_mut()
        .find_map(|condition| match condition {
            Condition::Exists(step, joined) => find_subquery(joined, step.instance, row),
            _ => None,
        })
}

/// A negation or an aggregate as a condition on `outer_row`, the only outer row that it reads.
fn parse_scoped_path(
    body: &ResolvedBody,
    path: &ResolvedPath,
    outer_row: RowVariable,
) -> Option<Condition> {
    let mut query = PathQuery::default();
    add_items(&mut query, outer_row, body, &path.items)?;
    let Some(aggregate) = &path.aggregate else {
        return Some(Condition::Not(query));
    };
    let Term::Number(bound) = aggregate.bound else {
        return None;
    };
    let outer_depth = body.rows.get_path(outer_row).len();
    let condition = Condition::Aggregate(AggregateCondition {
        path: query.split_path(&body.rows.get_steps(aggregate.row)[outer_depth..]),
        function: aggregate.function,
        column: aggregate.column,
        comparison: aggregate.comparison,
        bound,
    });
    Some(if path.is_negated {
        Condition::Not(condition.into())
    } else {
        condition
    })
}

/// A possibly negated call whose only argument is `root_variable`.
fn parse_call(goal: &Term, root_variable: &Term) -> Option<Condition> {
    let is_named_variable = root_variable.variables().next().is_some();
    match Literal::from_term(goal) {
        Literal::Not(inner) => Some(Condition::Not(parse_call(inner, root_variable)?.into())),
        Literal::Call(_)
            if is_named_variable && goal.args() == std::slice::from_ref(root_variable) =>
        {
            goal.predicate().map(Condition::Call)
        }
        _ => None,
    }
}

/// The joins and cell tests of a body, including a body that is not a [`PathQuery`].
#[derive(Debug, Default)]
pub struct BodyReferences {
    /// In order of appearance.
    pub joins: Vec<JoinCondition>,
    /// The joins from the root to each joined row from which no further join starts.
    pub leaf_paths: Vec<Vec<JoinCondition>>,
    pub tests: Vec<(ColumnId, CellTest)>,
}

pub fn collect_references(
    body: &[Term],
    root: usize,
    tables: &Tables,
) -> Result<BodyReferences, Diagnostic> {
    let body = ResolvedBody::resolve(body, root, tables)?;
    let mut references = BodyReferences::default();
    for row in body.rows.rows().skip(1) {
        references
            .joins
            .push(JoinCondition::clone(&body.get_step(row).join));
        if body.rows.iter_children(row).next().is_none() {
            references.leaf_paths.push(body.rows.get_join_path(row));
        }
    }
    for goal in body.goals {
        let ResolvedGoal::Path(path) = goal else {
            continue;
        };
        for item in path.items {
            if let PathItem::Test { column, test, .. } = item {
                references.tests.push((column, test));
            }
        }
    }
    Ok(references)
}
