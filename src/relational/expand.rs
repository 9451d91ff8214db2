//! Expands prop-path literals to ordinary literals over the facts `'table.row'(Row)` and
//! `'table.column'(Row, Value)`. A missing value has no fact.
//!
//! The expansion defines the meaning of a prop-path literal: the backends must agree with it.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::join_tree::JoinTree;
use super::query::CellTest;
use super::resolve::{
    AggregateItem, ColumnReference, PathItem, ResolvedBody, ResolvedGoal, ResolvedPath,
    RowVariable, find_root_table,
};
use super::tables::Tables;
use super::visibility::{RowFilter, RowVisibility, TimestampSource};
use crate::diagnostics::Diagnostic;
use crate::logic::{AggregateFunction, Clause, Comparison, Predicate, Program, Term};
use crate::store::{ColumnId, MISSING, Number, Value, format_seconds_formula};

impl Tables {
    pub fn get_row_predicate(&self, table: usize) -> Predicate {
        Predicate::new(format!("{}.row", self.database.tables[table].name), 1)
    }

    pub fn get_column_predicate(&self, column: ColumnId) -> Predicate {
        Predicate::new(self.database.format_column_name(column), 2)
    }

    /// Adds to `program` the facts of the tables and columns that `goals` call.
    pub fn add_facts<'t>(&self, goals: impl IntoIterator<Item = &'t Term>, program: &mut Program) {
        let called: FxHashSet<Predicate> = goals.into_iter().filter_map(Term::predicate).collect();
        for table in 0..self.database.tables.len() {
            let columns = self
                .database
                .column_ids(table)
                .filter(|&column| called.contains(&self.get_column_predicate(column)))
                .collect_vec();
            if !columns.is_empty() || called.contains(&self.get_row_predicate(table)) {
                self.add_table_facts(table, &columns, program);
            }
        }
    }

    fn add_table_facts(&self, table: usize, columns: &[ColumnId], program: &mut Program) {
        let row_count = self.database.tables[table].row_count;
        let identities = (0..row_count)
            .map(|row| intern_constant(&self.get_row_identity(table, row), program))
            .collect_vec();
        let row_facts = program.relation_mut(self.get_row_predicate(table));
        for &identity in &identities {
            row_facts.insert(&[identity]);
        }
        for &column_id in columns {
            let column = &self.database[column_id];
            let values = column
                .values
                .iter()
                .map(|cell| intern_constant(&Term::from_cell(cell), program))
                .collect_vec();
            let column_facts = program.relation_mut(self.get_column_predicate(column_id));
            for (&identity, &code) in identities.iter().zip(&column.codes) {
                if code != MISSING {
                    column_facts.insert(&[identity, values[code as usize - 1]]);
                }
            }
        }
    }
}

fn intern_constant(term: &Term, program: &Program) -> Value {
    term.to_value(&program.values)
        .expect("a cell is a constant")
}

/// Rewrites clauses, and collects the helper clauses that their aggregates need.
pub struct PathExpander<'a> {
    tables: &'a Tables,
    pub helpers: Vec<Clause>,
}

impl<'a> PathExpander<'a> {
    pub fn new(tables: &'a Tables) -> PathExpander<'a> {
        PathExpander {
            tables,
            helpers: Vec::new(),
        }
    }

    /// The first argument of the head is the row that the first prop-path literal starts from.
    pub fn expand_clause(&mut self, clause: &Clause) -> Result<Clause, Diagnostic> {
        let Some(root) = find_root_table(&clause.body, self.tables) else {
            return Ok(clause.clone());
        };
        let body = root
            .and_then(|root| ResolvedBody::resolve(&clause.body, root, self.tables))
            .map_err(|error| error.with_span(clause.span.clone()))?;
        let mut expander = BodyExpander {
            tables: self.tables,
            helpers: &mut self.helpers,
            rows: &body.rows,
            row_terms: Vec::new(),
            variable_count: 0,
        };
        expander.row_terms = body
            .rows
            .rows()
            .map(|_| expander.create_variable("Row"))
            .collect();
        let mut head = clause.head.clone();
        if let Term::Compound(_, args) = &mut head {
            if args[0] == Term::var("_") {
                Arc::make_mut(args)[0] = expander.row_terms[0].clone();
            } else {
                expander.row_terms[0] = args[0].clone();
            }
        }
        let mut goals = vec![expander.build_root_goal()];
        for (index, goal) in body.goals.iter().enumerate() {
            match goal {
                ResolvedGoal::Ordinary(goal) => goals.push((*goal).clone()),
                ResolvedGoal::Path(path) => goals
                    .extend(expander.expand_path(path, &collect_outer_variables(clause, index))),
            }
        }
        Ok(Clause {
            head,
            body: goals,
            ..clause.clone()
        })
    }
}

/// The variables of `clause` outside the body literal at `literal_index`.
fn collect_outer_variables(clause: &Clause, literal_index: usize) -> Vec<Term> {
    let before = &clause.body[..literal_index];
    let after = &clause.body[literal_index + 1..];
    let terms = [&clause.head].into_iter().chain(before).chain(after);
    terms
        .flat_map(Term::variables)
        .cloned()
        .map(Term::Var)
        .collect()
}

/// The state of expanding one clause.
struct BodyExpander<'a> {
    tables: &'a Tables,
    helpers: &'a mut Vec<Clause>,
    rows: &'a JoinTree,
    /// The term, usually a variable, that stands for each row.
    row_terms: Vec<Term>,
    variable_count: usize,
}

impl BodyExpander<'_> {
    fn create_variable(&mut self, prefix: &str) -> Term {
        self.variable_count += 1;
        Term::var(format!("Ilp{prefix}{}", self.variable_count))
    }

    fn build_root_goal(&self) -> Term {
        Term::call(
            self.tables.get_row_predicate(self.rows.root).name,
            [self.row_terms[0].clone()],
        )
    }

    fn build_cell_goal(&self, row: RowVariable, column: ColumnId, value: &Term) -> Term {
        self.build_column_goal(&self.row_terms[row], column, value)
    }

    fn build_column_goal(&self, row_term: &Term, column: ColumnId, value: &Term) -> Term {
        Term::call(
            self.tables.get_column_predicate(column).name,
            [row_term.clone(), value.clone()],
        )
    }

    fn expand_path(&mut self, path: &ResolvedPath, outer_variables: &[Term]) -> Vec<Term> {
        let mut goals = Vec::new();
        for item in &path.items {
            goals.extend(match item {
                PathItem::Join { to, .. } => self.expand_join(*to),
                PathItem::Test { row, column, test } => self.expand_test(*row, *column, test),
                PathItem::Goal { goal, columns } => self.expand_goal(goal, columns),
            });
        }
        if let Some(aggregate) = &path.aggregate {
            let helper_goal = self.add_helper(path, aggregate.row, goals, outer_variables);
            goals = self.expand_aggregate(aggregate, helper_goal);
        }
        if path.is_negated {
            vec![negate_goals(goals)]
        } else {
            goals
        }
    }

    fn expand_test(&mut self, row: RowVariable, column: ColumnId, test: &CellTest) -> Vec<Term> {
        let (name, operand) = match test {
            CellTest::Missing => {
                return vec![negate_goals(vec![self.build_cell_goal(
                    row,
                    column,
                    &Term::var("_"),
                )])];
            }
            CellTest::Compare(Comparison::Equal, cell) => {
                return vec![self.build_cell_goal(row, column, &Term::from_cell(cell))];
            }
            CellTest::Compare(comparison, cell) => {
                (comparison.symbol().into(), Term::from_cell(cell))
            }
            CellTest::Taxonomy(predicate, word) => (predicate.clone(), Term::Atom(word.clone())),
        };
        let value = self.create_variable("Value");
        vec![
            self.build_cell_goal(row, column, &value),
            Term::call(name, [value, operand]),
        ]
    }

    /// Reads each of `columns` into a variable, which replaces it in `goal`.
    fn expand_goal(&mut self, goal: &Term, columns: &[ColumnReference]) -> Vec<Term> {
        let values = columns
            .iter()
            .map(|_| self.create_variable("Value"))
            .collect_vec();
        let mut goals = Vec::new();
        for (reference, value) in columns.iter().zip(&values) {
            goals.push(self.build_cell_goal(reference.row, reference.column, value));
        }
        goals.push(goal.replace_subterms(&mut |term| {
            let index = columns
                .iter()
                .position(|reference| reference.term == *term)?;
            Some(values[index].clone())
        }));
        goals
    }

    /// The goals that bind `row` to a visible row that matches its parent.
    fn expand_join(&mut self, row: RowVariable) -> Vec<Term> {
        let tree_join = self.rows.get_join(row);
        let mut goals = Vec::new();
        for (from_column, to_column) in tree_join.step.join.column_id_pairs() {
            let key = self.create_variable("Key");
            goals.push(self.build_cell_goal(tree_join.parent, from_column, &key));
            goals.push(self.build_cell_goal(row, to_column, &key));
        }
        let visibility = RowVisibility::new(self.tables, self.rows.root);
        for filter in visibility.get_join_filters(&tree_join.step.join) {
            goals.extend(self.expand_filter(row, &filter));
        }
        goals
    }

    fn expand_filter(&mut self, row: RowVariable, filter: &RowFilter) -> Vec<Term> {
        match filter {
            RowFilter::ExcludeRoot => vec![Term::call(
                "\\=",
                [self.row_terms[row].clone(), self.row_terms[0].clone()],
            )],
            RowFilter::NotAfterCutoff {
                timestamp,
                cutoff,
                is_required,
            } => {
                let mut required_goals = Vec::new();
                if *is_required {
                    self.read_timestamp(row, timestamp, &mut required_goals);
                    self.read_timestamp(0, cutoff, &mut required_goals);
                }
                let mut goals = Vec::new();
                let timestamp_value = self.read_timestamp(row, timestamp, &mut goals);
                let cutoff_value = self.read_timestamp(0, cutoff, &mut goals);
                goals.push(Term::call(">", [timestamp_value, cutoff_value]));
                required_goals.push(negate_goals(goals));
                required_goals
            }
            RowFilter::LabelKnown { timestamp, delay } => {
                let mut goals = Vec::new();
                self.read_timestamp(row, timestamp, &mut goals);
                self.read_timestamp(0, timestamp, &mut goals);
                let mut too_recent = Vec::new();
                let row_time = self.read_linear_time(row, timestamp, &mut too_recent);
                let root_time = self.read_linear_time(0, timestamp, &mut too_recent);
                let delay = Term::Number(Number::from_f64(*delay));
                let label_time = Term::call("+", [row_time, delay]);
                too_recent.push(Term::call(">=", [label_time, root_time]));
                goals.push(negate_goals(too_recent));
                goals
            }
        }
    }

    /// Returns a variable, and appends the `goals` that bind it to a value of `source` for `row`.
    fn read_timestamp(
        &mut self,
        row: RowVariable,
        source: &TimestampSource,
        goals: &mut Vec<Term>,
    ) -> Term {
        let mut row_term = self.row_terms[row].clone();
        for join in &source.joins {
            let parent_term = self.create_variable("Row");
            for (child_column, parent_column) in join.column_id_pairs() {
                let key = self.create_variable("Key");
                goals.push(self.build_column_goal(&row_term, child_column, &key));
                goals.push(self.build_column_goal(&parent_term, parent_column, &key));
            }
            row_term = parent_term;
        }
        let value = self.create_variable("Date");
        goals.push(self.build_column_goal(&row_term, source.column, &value));
        value
    }

    /// Like [`BodyExpander::read_timestamp`], but returns an expression in seconds for a date.
    fn read_linear_time(
        &mut self,
        row: RowVariable,
        source: &TimestampSource,
        goals: &mut Vec<Term>,
    ) -> Term {
        let value = self.read_timestamp(row, source, goals);
        if !self.tables.database[source.column].column_type.is_date() {
            return value;
        }
        let digits = format!("round({value} * 1000000)");
        format_seconds_formula(&digits, "//", "mod")
            .parse()
            .expect("the formula is a term")
    }

    /// Adds a helper clause that derives each binding of `aggregated_row` once, however many join
    /// paths lead to it, and returns its head. `path_goals` are the expanded items of `path`.
    fn add_helper(
        &mut self,
        path: &ResolvedPath,
        aggregated_row: RowVariable,
        path_goals: Vec<Term>,
        outer_variables: &[Term],
    ) -> Term {
        // The helper repeats the joins from the root to the outer rows, so that it binds them.
        let joined_rows = path
            .find_outer_rows()
            .into_iter()
            .flat_map(|row| self.rows.get_path(row))
            .sorted()
            .dedup()
            .collect_vec();
        let row_arguments = [&0]
            .into_iter()
            .chain(&joined_rows)
            .chain([&aggregated_row])
            .map(|&row| &self.row_terms[row]);
        let shared_variables = path_goals
            .iter()
            .flat_map(Term::subterms)
            .filter(|term| outer_variables.contains(term));
        let head = Term::call(
            format!("ilp_reach{}", self.helpers.len() + 1),
            row_arguments.chain(shared_variables).unique().cloned(),
        );
        let mut body = vec![self.build_root_goal()];
        for &row in &joined_rows {
            body.extend(self.expand_join(row));
        }
        body.extend(path_goals);
        self.helpers.push(Clause::new(head.clone(), body));
        head
    }

    fn expand_aggregate(&mut self, aggregate: &AggregateItem, helper_goal: Term) -> Vec<Term> {
        let value = self.create_variable("Value");
        let result = self.create_variable("Total");
        let name = match aggregate.function {
            AggregateFunction::Count => "count",
            AggregateFunction::Sum | AggregateFunction::SumOrZero => "sum",
            AggregateFunction::Average => "average",
            AggregateFunction::Min => "least",
            AggregateFunction::Max => "greatest",
        };
        let expression = match aggregate.column {
            Some(column) => {
                let cell_goal = self.build_cell_goal(aggregate.row, column, &value);
                Term::call(name, [value, Term::conjunction([helper_goal, cell_goal])])
            }
            None => Term::call(name, [helper_goal]),
        };
        let is_assignment =
            aggregate.comparison == Comparison::Equal && matches!(aggregate.bound, Term::Var(_));
        let operator = if is_assignment {
            "="
        } else {
            aggregate.comparison.operator()
        };
        vec![
            Term::call("is", [result.clone(), expression]),
            Term::call(operator, [result, aggregate.bound.clone()]),
        ]
    }
}

fn negate_goals(goals: Vec<Term>) -> Term {
    Term::call("not", [Term::conjunction(goals)])
}
