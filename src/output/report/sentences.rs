//! Renders a clause as an English sentence.
//!
//! The sentence follows the clause's text literal by literal. So it works on terms: a `PathQuery`
//! regroups the literals, and cannot represent a body with variables.

use itertools::Itertools;
use maud::{Html, html};

use super::context::ReportContext;
use super::phrases::{
    render_call, render_code, render_identifier, render_neutral_call, render_term,
};
use super::text::join_fragments;
use crate::logic::{
    AggregateFunction, AggregateTerm, Classification, Clause, ColumnTerm, Comparison,
    ComparisonTerm, DecisionMode, Literal, PathTerm, TableAlias, Term,
};
use crate::task::EpisodeStep;

/// `depth` is 0 for a rule, 1 for its exception, and so on.
pub fn render_sentence(context: &ReportContext, clause: &Clause, depth: usize) -> Html {
    let theory = context.theory;
    let renderer = GoalRenderer {
        classification: theory.classification.as_ref(),
        head: &clause.head,
    };
    let mut conditions = Vec::new();
    let mut exception_links = Vec::new();
    for goal in &clause.body {
        let exceptions = theory.find_exception_clauses(goal);
        if exceptions.is_empty() {
            conditions.push(renderer.render_goal(goal, true));
        }
        exception_links.extend(
            exceptions
                .into_iter()
                .map(|index| context.render_rule_link(index)),
        );
    }
    let is_weighted = theory.decision_mode == DecisionMode::Sum && theory.is_target_clause(clause);
    // A condition on tables can itself contain "and", so the comma marks the top level.
    let last_separator = if conditions.len() > 2 || context.task.tables.is_some() {
        ", and "
    } else {
        " and "
    };
    html! {
        @if is_weighted { (render_weight(clause.weight())) }
        (render_conclusion(context, clause, depth, is_weighted))
        @if !conditions.is_empty() {
            " if " (join_fragments(conditions, last_separator))
        } @else if exception_links.is_empty() {
            (if is_weighted { ", as the intercept" } else { ", always" })
        }
        @if !exception_links.is_empty() {
            ", unless exception " (join_fragments(exception_links, " or ")) " applies"
        }
        "."
        @if let Some(confidence) = clause.confidence {
            @if !is_weighted { " " span.muted { "Confidence\u{a0}" (confidence) "." } }
        }
    }
}

fn render_weight(weight: f64) -> Html {
    html! {
        @if weight < 0.0 {
            "Subtract " b { (weight.abs()) } " from"
        } @else {
            "Add " b { (weight.abs()) } " to"
        }
        " the score that "
    }
}

fn render_conclusion(
    context: &ReportContext,
    clause: &Clause,
    depth: usize,
    is_weighted: bool,
) -> Html {
    if depth > 0 {
        let parent = if depth == 1 { "rule" } else { "exception" };
        return html! { "The " (parent) " above does not apply" };
    }
    match (&context.theory.classification, clause.head.args()) {
        (Some(classification), [_, class]) if context.theory.is_target_clause(clause) => html! {
            (if is_weighted { "a row's " } else { "A row's " })
            (render_identifier(&classification.target.column)) " is " b { (render_term(class)) }
        },
        (Some(_), [_]) => render_call(&clause.head, true, |_| html! { "the row" }),
        _ => render_neutral_call(&clause.head, true, render_term),
    }
}

/// Renders the goals of one clause.
struct GoalRenderer<'a> {
    /// `None` unless the theory is for tables.
    classification: Option<&'a Classification>,
    head: &'a Term,
}

/// A prop-path literal that has at least one join.
struct JoinedPath<'t> {
    start: TableAlias<'t>,
    intermediate: Vec<TableAlias<'t>>,
    end: TableAlias<'t>,
    /// The items that are neither joins nor aggregates.
    tests: Vec<&'t Term>,
}

impl<'t> JoinedPath<'t> {
    /// Returns `None` if `items` has no join.
    fn from_items(items: &'t [Term]) -> Option<JoinedPath<'t>> {
        let (sources, mut destinations): (Vec<_>, Vec<_>) = items
            .iter()
            .filter_map(Term::as_join)
            .filter_map(|join| get_join_alias(join.from).zip(get_join_alias(join.to)))
            .unzip();
        let end = destinations.pop()?;
        let tests = items
            .iter()
            .filter(|item| item.as_join().is_none() && item.as_aggregate_comparison().is_none());
        Some(JoinedPath {
            start: sources[0],
            intermediate: destinations,
            end,
            tests: tests.collect(),
        })
    }
}

/// The row of one side of a join, which is a column or a tuple of columns.
fn get_join_alias(columns: &Term) -> Option<TableAlias<'_>> {
    Some(columns.split_operands(",")[0].as_column()?.alias)
}

impl GoalRenderer<'_> {
    /// Renders `goal`, or its negation unless `is_positive`.
    fn render_goal(&self, goal: &Term, is_positive: bool) -> Html {
        if let Some(PathTerm { items, is_negated }) = goal.as_path_literal() {
            return self.render_path_literal(items, is_positive != is_negated);
        }
        match Literal::from_term(goal) {
            Literal::Not(negated) => self.render_goal(negated, !is_positive),
            Literal::Call(_) if goal.predicate() == Some(EpisodeStep::HOLDS) => {
                self.render_goal(&goal.args()[0], is_positive)
            }
            Literal::Call(_) => {
                render_call(goal, is_positive, |argument| self.render_operand(argument))
            }
            // These have their own parentheses.
            Literal::And(_) | Literal::Or(_) if !is_positive => {
                html! { "it is false that " (self.render_goal(goal, true)) }
            }
            _ if !is_positive => apply_polarity(self.render_goal(goal, true), false),
            Literal::And(goals) if goals.len() > 1 => {
                html! { "(" (self.render_goals(goals, " and ")) ")" }
            }
            Literal::Or(goals) if goals.len() > 1 => {
                html! { "(" (self.render_goals(goals, " or ")) ")" }
            }
            Literal::Is(result, expression) => {
                html! { (self.render_operand(result)) " is " (self.render_operand(expression)) }
            }
            Literal::Aggregate {
                function,
                expression,
                goal,
                result,
            } => html! {
                (self.render_operand(result)) " is the " (describe_aggregate(function)) " "
                @match expression {
                    Some(expression) => { (self.render_operand(expression)) }
                    None => { "of cases" }
                }
                " where " (self.render_goal(goal, true))
            },
            _ => match goal.as_comparison() {
                Some(ComparisonTerm {
                    comparison,
                    left,
                    right,
                }) => html! {
                    (self.render_operand(left)) " " (self.render_comparison(comparison, right))
                },
                None => render_code(goal),
            },
        }
    }

    fn render_goals<'t>(
        &self,
        goals: impl IntoIterator<Item = &'t Term>,
        last_separator: &str,
    ) -> Html {
        join_fragments(
            goals.into_iter().map(|goal| self.render_goal(goal, true)),
            last_separator,
        )
    }

    /// Renders a comparison without its left operand: "is at most 3".
    fn render_comparison(&self, comparison: Comparison, bound: &Term) -> Html {
        // In a table rule, the only atoms that are compared by order are dates.
        let is_date = matches!(bound, Term::Atom(_)) && self.classification.is_some();
        let phrase = match (comparison, is_date) {
            (Comparison::Equal, _) => "is",
            (Comparison::NotEqual, _) => "is not",
            (Comparison::Less, false) => "is less than",
            (Comparison::LessOrEqual, false) => "is at most",
            (Comparison::GreaterOrEqual, false) => "is at least",
            (Comparison::Greater, false) => "is more than",
            (Comparison::Less, true) => "is before",
            (Comparison::LessOrEqual, true) => "is no later than",
            (Comparison::GreaterOrEqual, true) => "is no earlier than",
            (Comparison::Greater, true) => "is after",
        };
        html! { (phrase) " " (self.render_operand(bound)) }
    }

    fn render_operand(&self, term: &Term) -> Html {
        match term.as_column() {
            Some(ColumnTerm {
                alias,
                column: Some(column),
            }) if self.is_target_row(alias) => {
                html! { "its " (render_identifier(column)) }
            }
            Some(ColumnTerm {
                alias,
                column: Some(column),
            }) => {
                html! { "the " (render_identifier(column)) " of " (self.render_row_reference(alias)) }
            }
            _ if self.classification.is_some() && self.head.args().first() == Some(term) => {
                html! { "it" }
            }
            _ => render_term(term),
        }
    }

    fn is_target_row(&self, alias: TableAlias) -> bool {
        alias.number == 1
            && self
                .classification
                .is_some_and(|classification| classification.target.table == alias.table)
    }

    /// Refers to a row that the sentence has already introduced.
    fn render_row_reference(&self, alias: TableAlias) -> Html {
        if self.is_target_row(alias) {
            html! { "it" }
        } else {
            html! { "that " (render_table(alias)) " row" }
        }
    }

    fn render_path_literal(&self, items: &[Term], is_positive: bool) -> Html {
        let Some(path) = JoinedPath::from_items(items) else {
            return self.render_tests(items, is_positive);
        };
        if let Some(AggregateTerm {
            function,
            argument,
            comparison,
            bound,
        }) = items.iter().find_map(Term::as_aggregate_comparison)
        {
            let condition = html! {
                (self.render_path_aggregate(&path, function, argument)) " "
                (self.render_comparison(comparison, bound))
            };
            return apply_polarity(condition, is_positive);
        }
        html! {
            (self.render_row_reference(path.start)) (if is_positive { " has some " } else { " has no " })
            (render_table(path.end)) " row" (self.render_path_qualifiers(&path))
        }
    }

    /// Renders a prop-path literal without joins.
    fn render_tests(&self, tests: &[Term], is_positive: bool) -> Html {
        if !is_positive
            && let [test] = tests
            && let Some(ComparisonTerm {
                comparison: Comparison::Equal,
                left: column,
                right: value,
            }) = test.as_comparison()
        {
            return html! {
                (self.render_operand(column)) " is missing or is not " (self.render_operand(value))
            };
        }
        apply_polarity(self.render_goals(tests, " and "), is_positive)
    }

    /// "among its orders rows, the average amount". `operand` is a column, or the alias of counted rows.
    fn render_path_aggregate(
        &self,
        path: &JoinedPath,
        function: AggregateFunction,
        operand: &Term,
    ) -> Html {
        let (alias, column) = match (operand.as_column(), operand.as_callable()) {
            (Some(reference), _) => (reference.alias, reference.column),
            (None, Some((table, _))) => (TableAlias { table, number: 1 }, None),
            (None, None) => (path.end, None),
        };
        html! {
            @if !self.is_target_row(path.start) { "for " (self.render_row_reference(path.start)) ", " }
            "among its " (render_table(path.end)) " rows" (self.render_path_qualifiers(path))
            ", the " (describe_aggregate(function)) " "
            @match column {
                Some(column) => {
                    (render_identifier(column))
                    @if alias != path.end { " of their " (render_table(alias)) " rows" }
                }
                None => { "of " @if alias != path.end { "their " (render_table(alias)) " " } "rows" }
            }
        }
    }

    /// " (through order lines) whose price is at most 3"
    fn render_path_qualifiers(&self, path: &JoinedPath) -> Html {
        let tables = path.intermediate.iter().map(|&alias| render_table(alias));
        let tests = path
            .tests
            .iter()
            .map(|test| self.render_path_test(test, path.end))
            .collect_vec();
        html! {
            @if !path.intermediate.is_empty() { " (through " (join_fragments(tables, " and ")) ")" }
            @if !tests.is_empty() { " " (join_fragments(tests, " and ")) }
        }
    }

    fn render_path_test(&self, test: &Term, end: TableAlias) -> Html {
        if let Some(ComparisonTerm {
            comparison,
            left,
            right: bound,
        }) = test.as_comparison()
            && let Some(ColumnTerm {
                alias,
                column: Some(column),
            }) = left.as_column()
            && alias == end
        {
            html! { "whose " (render_identifier(column)) " " (self.render_comparison(comparison, bound)) }
        } else {
            html! { "where " (self.render_goal(test, true)) }
        }
    }
}

/// Negates `condition` unless `is_positive`. The parentheses show the scope of the negation.
fn apply_polarity(condition: Html, is_positive: bool) -> Html {
    if is_positive {
        condition
    } else {
        html! { "it is false that (" (condition) ")" }
    }
}

fn describe_aggregate(function: AggregateFunction) -> &'static str {
    match function {
        AggregateFunction::Count => "number",
        AggregateFunction::Sum | AggregateFunction::SumOrZero => "total",
        AggregateFunction::Average => "average",
        AggregateFunction::Min => "minimum",
        AggregateFunction::Max => "maximum",
    }
}

/// "orders", "other orders", "orders #3".
fn render_table(TableAlias { table, number }: TableAlias) -> Html {
    html! {
        @if number == 2 { "other " }
        (render_identifier(table))
        @if number > 2 { " #" (number) }
    }
}
