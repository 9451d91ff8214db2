//! Name resolution for prop-path literals, `[joins, constraints]`: maps each table alias to a row
//! variable and each column name to a column, and checks the types of constants.
//!
//! The result is the input of both the parser and the expansion to clauses.

use std::ops::Range;

use itertools::Itertools;

use super::join_tree::JoinTree;
use super::query::{CellTest, JoinStep};
use super::tables::Tables;
use crate::diagnostics::Diagnostic;
use crate::logic::{
    AggregateFunction, AggregateTerm, ColumnName, Comparison, JoinTerm, PathTerm, TableAlias, Term,
};
use crate::store::{Cell, ColumnId, ColumnPair, JoinCondition};

/// Maximum number of rows in a rule, which bounds the nesting depth of its joins.
const MAX_ROWS: usize = 60;

/// A row of [`ResolvedBody::rows`]. Row 0 is the row that the rule is about.
pub type RowVariable = usize;

/// A body in which every alias is resolved to a row.
pub struct ResolvedBody<'t> {
    pub rows: JoinTree,
    pub goals: Vec<ResolvedGoal<'t>>,
}

pub enum ResolvedGoal<'t> {
    Path(ResolvedPath),
    Ordinary(&'t Term),
}

pub struct ResolvedPath {
    pub is_negated: bool,
    pub items: Vec<PathItem>,
    pub aggregate: Option<AggregateItem>,
}

pub enum PathItem {
    /// Binds the row `to`, which is a child of `from`.
    Join { from: RowVariable, to: RowVariable },
    Test {
        row: RowVariable,
        column: ColumnId,
        test: CellTest,
    },
    /// Any other goal, with the columns that occur in it.
    Goal {
        goal: Term,
        columns: Vec<ColumnReference>,
    },
}

/// An occurrence of `table.column` in a goal.
pub struct ColumnReference {
    pub term: Term,
    pub row: RowVariable,
    pub column: ColumnId,
}

/// Compares an aggregate over the distinct bindings of `row` with `bound`.
pub struct AggregateItem {
    pub function: AggregateFunction,
    pub row: RowVariable,
    pub column: Option<ColumnId>,
    pub comparison: Comparison,
    /// A number or a variable.
    pub bound: Term,
}

impl ResolvedPath {
    /// Whether the rows that the literal joins are local to it, and invisible to later literals.
    pub fn is_scoped(&self) -> bool {
        self.is_negated || self.aggregate.is_some()
    }

    /// The rows that the literal reads and that the head or an earlier literal binds.
    pub fn find_outer_rows(&self) -> Vec<RowVariable> {
        let mut read_rows = Vec::new();
        let mut local_rows = Vec::new();
        for item in &self.items {
            match item {
                PathItem::Join { from, to } => {
                    read_rows.push(*from);
                    local_rows.push(*to);
                }
                PathItem::Test { row, .. } => read_rows.push(*row),
                PathItem::Goal { columns, .. } => {
                    read_rows.extend(columns.iter().map(|column| column.row))
                }
            }
        }
        read_rows.extend(self.aggregate.as_ref().map(|aggregate| aggregate.row));
        read_rows
            .into_iter()
            .filter(|row| !local_rows.contains(row))
            .unique()
            .collect()
    }
}

/// The table that the first prop-path literal of `body` starts from. `None` if there is no such
/// literal.
pub fn find_root_table(body: &[Term], tables: &Tables) -> Option<Result<usize, Diagnostic>> {
    let literal = body.iter().find(|goal| goal.as_path_literal().is_some())?;
    Some(match literal.subterms().find_map(Term::as_column) {
        Some(column) => tables.find_table(column.alias.table),
        None => Err(Diagnostic::error(
            "a literal in square brackets must name a column, as in `[loan.amount > 1000]`",
        )),
    })
}

impl<'t> ResolvedBody<'t> {
    pub fn resolve(
        body: &'t [Term],
        root: usize,
        tables: &Tables,
    ) -> Result<ResolvedBody<'t>, Diagnostic> {
        let mut resolver = AliasResolver {
            tables,
            rows: JoinTree::new(root),
            scope: vec![AliasBinding {
                table: root,
                number: 1,
                row: 0,
            }],
        };
        let mut goals = Vec::new();
        for goal in body {
            goals.push(match goal.as_path_literal() {
                Some(path) => ResolvedGoal::Path(resolver.resolve_path(path)?),
                None => ResolvedGoal::Ordinary(goal),
            });
        }
        Ok(ResolvedBody {
            rows: resolver.rows,
            goals,
        })
    }

    /// `row` must not be the root.
    pub fn get_step(&self, row: RowVariable) -> &JoinStep {
        &self.rows.get_join(row).step
    }
}

/// The row that the alias `table#number` denotes.
struct AliasBinding {
    table: usize,
    number: usize,
    row: RowVariable,
}

struct AliasResolver<'a> {
    tables: &'a Tables,
    rows: JoinTree,
    /// The visible aliases. A later binding shadows an earlier one.
    scope: Vec<AliasBinding>,
}

/// One side of `a.x -> b.x`.
struct JoinSide<'t> {
    alias: TableAlias<'t>,
    columns: Vec<ColumnName>,
}

impl JoinSide<'_> {
    /// `None` unless `term` lists columns of a single alias.
    fn from_term(term: &Term) -> Option<JoinSide<'_>> {
        let terms = term.split_operands(",");
        let aliases = terms
            .iter()
            .map(|term| term.as_column().map(|column| column.alias));
        let alias = aliases
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .all_equal_value()
            .ok()?;
        let columns = terms
            .into_iter()
            .map(Term::as_column_name)
            .collect::<Option<_>>()?;
        Some(JoinSide { alias, columns })
    }
}

impl AliasResolver<'_> {
    fn find_row(&self, table: usize, number: usize) -> Option<RowVariable> {
        let binding = self
            .scope
            .iter()
            .rfind(|binding| binding.table == table && binding.number == number)?;
        Some(binding.row)
    }

    fn resolve_alias(
        &self,
        TableAlias { table, number }: TableAlias,
    ) -> Result<RowVariable, Diagnostic> {
        self.find_row(self.tables.find_table(table)?, number).ok_or_else(|| {
            let alias = if number == 1 { table.to_string() } else { format!("{table}#{number}") };
            let root = &self.tables.database.tables[self.rows.root].name;
            Diagnostic::error(format!("no join leads from `{root}` to `{alias}` in this scope")).with_hint(
                "add a join, `a.key -> b.key`, before it; the joins of an aggregate or a negation are local to that literal",
            )
        })
    }

    fn resolve_path(&mut self, path: PathTerm) -> Result<ResolvedPath, Diagnostic> {
        let PathTerm {
            items: terms,
            is_negated,
        } = path;
        let Ok(aggregate) = terms
            .iter()
            .filter_map(Term::as_aggregate_comparison)
            .at_most_one()
        else {
            return Err(Diagnostic::error(
                "a prop-path literal has at most one aggregate",
            ));
        };
        let is_scoped = is_negated || aggregate.is_some();
        let outer_scope_length = self.scope.len();
        // A scoped literal may reuse the aliases of earlier literals for rows of its own.
        let shadowable_rows = if is_scoped {
            1..self.rows.rows().end
        } else {
            0..0
        };
        let mut items = Vec::new();
        for term in terms
            .iter()
            .filter(|term| term.as_aggregate_comparison().is_none())
        {
            match term.as_join() {
                Some(join) => items.extend(self.resolve_join(join, &shadowable_rows)?),
                None => items.push(self.resolve_constraint(term)?),
            }
        }
        let aggregate = aggregate
            .map(|aggregate| self.resolve_aggregate(aggregate))
            .transpose()?;
        if is_scoped {
            self.scope.truncate(outer_scope_length);
        }
        Ok(ResolvedPath {
            is_negated,
            items,
            aggregate,
        })
    }

    /// `None` if the join only repeats an earlier one.
    fn resolve_join(
        &mut self,
        term: JoinTerm,
        shadowable_rows: &Range<RowVariable>,
    ) -> Result<Option<PathItem>, Diagnostic> {
        let sides = JoinSide::from_term(term.from).zip(JoinSide::from_term(term.to));
        let Some((from, to)) = sides.filter(|(from, to)| from.columns.len() == to.columns.len())
        else {
            return Err(Diagnostic::error(
                "a join is written `a.x -> b.x`, or `(a.x, a.y) -> (b.x, b.y)`",
            ));
        };
        let mut column_pairs = Vec::new();
        for (from_column, to_column) in from.columns.iter().zip(&to.columns) {
            column_pairs.push(ColumnPair {
                from: self.tables.find_column(from_column)?.column,
                to: self.tables.find_column(to_column)?.column,
            });
        }
        let parent = self.resolve_alias(from.alias)?;
        let table_name = to.alias.table;
        let number = to.alias.number;
        let table = self.tables.find_table(table_name)?;
        let join = JoinCondition {
            from: self.rows.get_table(parent),
            to: table,
            column_pairs,
        };

        if let Some(row) = self.find_row(table, number)
            && !shadowable_rows.contains(&row)
        {
            if row != 0
                && self.rows.get_join(row).parent == parent
                && *self.rows.get_join(row).step.join == join
            {
                return Ok(None);
            }
            return Err(
                Diagnostic::error(format!("`{table_name}` is reached twice")).with_hint(format!(
                    "give the second row an alias, such as `{table_name}#{}`",
                    number + 1
                )),
            );
        }
        if self.rows.rows().len() == MAX_ROWS {
            return Err(Diagnostic::error(format!(
                "a rule may have at most {MAX_ROWS} joins"
            )));
        }
        let row = self.rows.add_row(parent, join);
        self.scope.push(AliasBinding { table, number, row });
        Ok(Some(PathItem::Join {
            from: parent,
            to: row,
        }))
    }

    /// `None` if `term` is not of the form `table.column`.
    fn resolve_column(&self, term: &Term) -> Result<Option<ColumnReference>, Diagnostic> {
        let Some((column_term, name)) = term.as_column().zip(term.as_column_name()) else {
            return Ok(None);
        };
        let column = self.tables.find_column(&name)?;
        Ok(Some(ColumnReference {
            term: term.clone(),
            row: self.resolve_alias(column_term.alias)?,
            column,
        }))
    }

    fn resolve_constraint(&self, goal: &Term) -> Result<PathItem, Diagnostic> {
        if let Some(first_argument) = goal.args().first()
            && let Some(ColumnReference { row, column, .. }) =
                self.resolve_column(first_argument)?
            && let Some(test) = self.resolve_cell_test(goal, column)?
        {
            return Ok(PathItem::Test { row, column, test });
        }
        let mut columns = Vec::new();
        for term in goal.subterms().unique() {
            columns.extend(self.resolve_column(term)?);
        }
        Ok(PathItem::Goal {
            goal: goal.clone(),
            columns,
        })
    }

    /// `column` is the first argument of `goal`. `None` if the goal is not a [`CellTest`].
    fn resolve_cell_test(
        &self,
        goal: &Term,
        column: ColumnId,
    ) -> Result<Option<CellTest>, Diagnostic> {
        if let Some(term) = goal.as_comparison()
            && term.right.as_category().is_some()
        {
            let constant = self.resolve_constant(column, term.comparison, term.right)?;
            return Ok(Some(CellTest::Compare(term.comparison, constant)));
        }
        Ok(match goal.as_callable() {
            Some(("missing", [_])) => Some(CellTest::Missing),
            Some((name @ ("is_a" | "head_noun" | "modifier"), [_, Term::Atom(word)])) => {
                Some(CellTest::Taxonomy(name.into(), word.clone()))
            }
            _ => None,
        })
    }

    fn resolve_aggregate(&self, term: AggregateTerm) -> Result<AggregateItem, Diagnostic> {
        let AggregateTerm {
            function,
            argument,
            comparison,
            bound,
        } = term;
        let alias = match (argument.as_column(), argument.as_callable()) {
            (Some(column), _) => column.alias,
            (None, Some((table, _))) => TableAlias { table, number: 1 },
            (None, None) => {
                return Err(create_aggregate_error(
                    "an aggregate is over a table or a column",
                ));
            }
        };
        let row = self.resolve_alias(alias)?;
        let column = argument
            .as_column_name()
            .map(|name| self.tables.find_column(&name))
            .transpose()?;
        if function == AggregateFunction::Count {
            if column.is_some() {
                return Err(create_aggregate_error(
                    "`count` takes a table, not a column",
                ));
            }
        } else if !column.is_some_and(|column| self.is_aggregable(function, column)) {
            return Err(create_aggregate_error(&format!(
                "`{}` takes a column of numbers",
                function.name()
            )));
        }
        let bound = match (column, bound) {
            (_, Term::Var(_)) | (None, Term::Number(_)) => bound.clone(),
            (Some(column), _) => {
                Term::from_cell(&self.resolve_constant(column, comparison, bound)?)
            }
            (None, _) => {
                return Err(create_aggregate_error(
                    "a count must be compared with a number",
                ));
            }
        };
        Ok(AggregateItem {
            function,
            row,
            column,
            comparison,
            bound,
        })
    }

    fn is_aggregable(&self, function: AggregateFunction, column: ColumnId) -> bool {
        let column_type = self.tables.database[column].column_type;
        column_type.is_numeric()
            || column_type.is_date()
                && matches!(function, AggregateFunction::Min | AggregateFunction::Max)
    }

    /// Converts `constant` to the type of the column. If the column has an equal value, such as
    /// the same text in another case, that value is returned.
    fn resolve_constant(
        &self,
        column_id: ColumnId,
        comparison: Comparison,
        constant: &Term,
    ) -> Result<Cell, Diagnostic> {
        let column = &self.tables.database[column_id];
        let column_type = column.column_type;
        let name = self.tables.database.format_column_name(column_id);
        if comparison.is_ordering() && !column_type.is_numeric() && !column_type.is_date() {
            return Err(Diagnostic::error(format!(
                "`{name}` has the type {}, which has no order",
                column_type.name()
            ))
            .with_hint("compare it with `=` or `\\=`, or change its type with --column"));
        }
        let Some(cell) = constant.to_cell(column_type) else {
            let expected = if column_type.is_date() {
                "a date, such as '2024-01-31'"
            } else {
                "a number"
            };
            return Err(Diagnostic::error(format!(
                "`{name}` must be compared with {expected}"
            )));
        };
        let stored = column
            .find_code_range(&cell)
            .next()
            .and_then(|code| column.decode_value(code as u32));
        Ok(stored.cloned().unwrap_or(cell))
    }
}

fn create_aggregate_error(text: &str) -> Diagnostic {
    Diagnostic::error(text).with_hint("write `count(trans) > 3` or `avg(trans.amount) > 100`")
}
