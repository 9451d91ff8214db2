//! Constructors and accessors for the terms inside a prop-path literal.

use super::classification::ColumnName;
use super::literal::{AggregateFunction, Comparison, Literal};
use super::term::Term;
use crate::store::Name;

/// The functor of `table.column` and `table#2.column`, and of the bare alias `table#2`.
const COLUMN_FUNCTOR: &str = "$column";

/// `table#number`: one of the rows of a table in a rule. `table` alone has the number 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableAlias<'t> {
    pub table: &'t str,
    pub number: usize,
}

/// `table#number.column`, or the alias alone.
#[derive(Clone, Copy, Debug)]
pub struct ColumnTerm<'t> {
    pub alias: TableAlias<'t>,
    pub column: Option<&'t Name>,
}

/// `from -> to`. Each side is a column or a parenthesized list of columns.
#[derive(Clone, Copy, Debug)]
pub struct JoinTerm<'t> {
    pub from: &'t Term,
    pub to: &'t Term,
}

/// `[items]` or `not [items]`.
#[derive(Clone, Copy, Debug)]
pub struct PathTerm<'t> {
    pub items: &'t [Term],
    pub is_negated: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ComparisonTerm<'t> {
    pub comparison: Comparison,
    pub left: &'t Term,
    pub right: &'t Term,
}

/// `function(argument) comparison bound`, such as `count(trans) > 3`.
#[derive(Clone, Copy, Debug)]
pub struct AggregateTerm<'t> {
    pub function: AggregateFunction,
    pub argument: &'t Term,
    pub comparison: Comparison,
    pub bound: &'t Term,
}

impl Term {
    pub(crate) fn from_column(table: &str, number: usize, column: Option<&str>) -> Term {
        if number == 1 && column.is_none() {
            return Term::atom(table);
        }
        let alias = [Term::atom(table), Term::int(number as i64)];
        Term::call(
            COLUMN_FUNCTOR,
            alias.into_iter().chain(column.map(Term::atom)),
        )
    }

    /// `None` for a table name without a number or a column, which is a plain atom.
    pub(crate) fn as_column(&self) -> Option<ColumnTerm<'_>> {
        let (table, number, column) = match self.as_callable()? {
            (COLUMN_FUNCTOR, [Term::Atom(table), number]) => (table, number, None),
            (COLUMN_FUNCTOR, [Term::Atom(table), number, Term::Atom(column)]) => {
                (table, number, Some(column))
            }
            _ => return None,
        };
        Some(ColumnTerm {
            alias: TableAlias {
                table,
                number: number.as_usize()?,
            },
            column,
        })
    }

    pub(crate) fn as_column_name(&self) -> Option<ColumnName> {
        let ColumnTerm { alias, column } = self.as_column()?;
        Some(ColumnName {
            table: alias.table.into(),
            column: column?.clone(),
        })
    }

    pub(crate) fn as_join(&self) -> Option<JoinTerm<'_>> {
        match self.as_callable()? {
            ("->", [from, to]) => Some(JoinTerm { from, to }),
            _ => None,
        }
    }

    pub(crate) fn as_path_literal(&self) -> Option<PathTerm<'_>> {
        let (list, is_negated) = match Literal::from_term(self) {
            Literal::Not(negated) => (negated, true),
            _ => (self, false),
        };
        match list {
            Term::List(items, None) if !items.is_empty() => Some(PathTerm { items, is_negated }),
            _ => None,
        }
    }

    /// Unification and term equality count as `=`, and their negations as `\=`.
    pub(crate) fn as_comparison(&self) -> Option<ComparisonTerm<'_>> {
        let (comparison, left, right) = match Literal::from_term(self) {
            Literal::Compare(comparison, left, right) => (comparison, left, right),
            Literal::CompareTerms(comparison, left, right) if !comparison.is_ordering() => {
                (comparison, left, right)
            }
            Literal::Unify(left, right) => (Comparison::Equal, left, right),
            Literal::NotUnify(left, right) => (Comparison::NotEqual, left, right),
            _ => return None,
        };
        Some(ComparisonTerm {
            comparison,
            left,
            right,
        })
    }

    pub(crate) fn as_aggregate_comparison(&self) -> Option<AggregateTerm<'_>> {
        use AggregateFunction::{Average, Count, Max, Min, Sum};
        let ComparisonTerm {
            comparison,
            left,
            right,
        } = self.as_comparison()?;
        let (name, [argument]) = left.as_callable()? else {
            return None;
        };
        let function = [Count, Sum, Average, Min, Max]
            .into_iter()
            .find(|function| function.name() == name)?;
        Some(AggregateTerm {
            function,
            argument,
            comparison,
            bound: right,
        })
    }
}

impl AggregateFunction {
    /// The name in a prop-path literal and in SQL.
    pub fn name(self) -> &'static str {
        match self {
            AggregateFunction::Count => "count",
            AggregateFunction::Sum | AggregateFunction::SumOrZero => "sum",
            AggregateFunction::Average => "avg",
            AggregateFunction::Min => "min",
            AggregateFunction::Max => "max",
        }
    }
}

impl Comparison {
    /// The operator in a prop-path literal, where `=` compares both numbers and text.
    pub fn symbol(self) -> &'static str {
        match self {
            Comparison::Less => "<",
            Comparison::LessOrEqual => "=<",
            Comparison::Equal => "=",
            Comparison::NotEqual => "\\=",
            Comparison::GreaterOrEqual => ">=",
            Comparison::Greater => ">",
        }
    }
}
