//! Compiles a [`PathQuery`] to tests on the codes of the columns.

use std::cmp::Ordering;
use std::sync::Arc;

use itertools::Itertools;

use super::aggregate::compute_aggregate;
use super::join::VisibleJoin;
use crate::backend::rule_matcher::PredicateEvaluator;
use crate::diagnostics::Result;
use crate::logic::{AggregateFunction, Clause, Comparison};
use crate::relational::{CellTest, Condition, FilteredPath, PathQuery, Tables};
use crate::store::{Bitset, Column, JaggedArray, MISSING};

/// Compiles queries about the rows of the table `root`.
pub struct QueryCompiler<'a, 'e> {
    pub tables: &'a Tables,
    pub root: usize,
    /// Required unless the queries have only joins, comparisons and aggregates.
    pub evaluator: Option<&'e dyn PredicateEvaluator>,
}

impl<'a> QueryCompiler<'a, '_> {
    /// A clause that is not a [`PathQuery`] is evaluated at once, for all rows.
    pub fn compile_clause(&self, clause: &Clause) -> Result<ClauseMatcher<'a>> {
        Ok(
            match PathQuery::from_clause(clause, self.root, self.tables)? {
                Some(query) => ClauseMatcher::Query(self.compile_matcher(&query)?),
                None => ClauseMatcher::Rows(self.get_evaluator().evaluate_clause(clause)?),
            },
        )
    }

    pub fn compile_matcher(&self, query: &PathQuery) -> Result<RowMatcher<'a>> {
        // Tests and calls take constant time, so they run before the joins.
        let cheapest_first = query.conditions.iter().sorted_by_key(|condition| {
            !matches!(condition, Condition::Test(..) | Condition::Call(_))
        });
        let conditions = cheapest_first
            .map(|condition| self.compile_condition(condition))
            .try_collect()?;
        Ok(RowMatcher { conditions })
    }

    pub fn compile_propagator(&self, path: &FilteredPath) -> Result<PathPropagator<'a>> {
        let start = self.compile_matcher(&path.start)?;
        let mut steps = Vec::new();
        for filtered in &path.steps {
            steps.push(CompiledJoin {
                join: VisibleJoin::new(self.tables, self.root, &filtered.step.join),
                filter: self.compile_matcher(&filtered.filter)?,
            });
        }
        Ok(PathPropagator { start, steps })
    }

    fn get_evaluator(&self) -> &dyn PredicateEvaluator {
        self.evaluator
            .expect("calls, taxonomy tests and variables require an evaluator")
    }

    fn compile_condition(&self, condition: &Condition) -> Result<CompiledCondition<'a>> {
        let database = &self.tables.database;
        Ok(match condition {
            Condition::Test(column, test) => CompiledCondition::Test {
                codes: &database[*column].codes,
                passing_codes: self.find_passing_codes(&database[*column], test)?,
            },
            Condition::Call(predicate) => {
                CompiledCondition::Call(self.get_evaluator().find_matching_rows(predicate)?)
            }
            Condition::Exists(step, query) => CompiledCondition::Exists(CompiledJoin {
                join: VisibleJoin::new(self.tables, self.root, &step.join),
                filter: self.compile_matcher(query)?,
            }),
            Condition::Not(query) => CompiledCondition::Not(self.compile_matcher(query)?),
            Condition::Aggregate(aggregate) => CompiledCondition::Aggregate {
                propagator: self.compile_propagator(&aggregate.path)?,
                function: aggregate.function,
                column: aggregate.column.map(|column| &database[column]),
                comparison: aggregate.comparison,
                bound: aggregate.bound.to_f64(),
            },
        })
    }

    fn find_passing_codes(&self, column: &Column, test: &CellTest) -> Result<Bitset> {
        let code_count = column.values.len() + 1;
        let mut passing_codes = Bitset::with_capacity(code_count);
        match test {
            CellTest::Missing => passing_codes.insert(MISSING as usize),
            CellTest::Taxonomy(predicate, word) => {
                return self
                    .get_evaluator()
                    .find_matching_codes(column, predicate, word);
            }
            CellTest::Compare(comparison, cell) => {
                let equal_codes = column.find_code_range(cell);
                passing_codes.set_range(
                    1..equal_codes.start,
                    comparison.is_satisfied_by(Ordering::Less),
                );
                passing_codes.set_range(
                    equal_codes.end..code_count,
                    comparison.is_satisfied_by(Ordering::Greater),
                );
                passing_codes.set_range(equal_codes, comparison.is_satisfied_by(Ordering::Equal));
            }
        }
        Ok(passing_codes)
    }
}

/// Tests whether the body of a clause holds for a row of the root table.
pub enum ClauseMatcher<'a> {
    Query(RowMatcher<'a>),
    Rows(Bitset),
}

impl ClauseMatcher<'_> {
    #[inline]
    pub fn is_match(&self, row: u32) -> bool {
        match self {
            ClauseMatcher::Query(matcher) => matcher.is_match(row, row),
            ClauseMatcher::Rows(rows) => rows.contains(row as usize),
        }
    }
}

/// A compiled [`PathQuery`].
pub struct RowMatcher<'a> {
    conditions: Vec<CompiledCondition<'a>>,
}

impl RowMatcher<'_> {
    /// Whether `row` satisfies the query in a rule about the row `root`.
    #[inline]
    pub fn is_match(&self, row: u32, root: u32) -> bool {
        self.conditions.iter().all(|condition| match condition {
            // The recursive call below cannot be inlined, so the most frequent case bypasses it.
            CompiledCondition::Test {
                codes,
                passing_codes,
            } => passing_codes.contains(codes[row as usize] as usize),
            _ => condition.is_match(row, root),
        })
    }
}

struct CompiledJoin<'a> {
    join: VisibleJoin<'a>,
    filter: RowMatcher<'a>,
}

enum CompiledCondition<'a> {
    Test {
        codes: &'a [u32],
        passing_codes: Bitset,
    },
    /// The rows for which the predicate holds.
    Call(Arc<Bitset>),
    Exists(CompiledJoin<'a>),
    Not(RowMatcher<'a>),
    Aggregate {
        propagator: PathPropagator<'a>,
        function: AggregateFunction,
        column: Option<&'a Column>,
        comparison: Comparison,
        bound: f64,
    },
}

impl CompiledCondition<'_> {
    fn is_match(&self, row: u32, root: u32) -> bool {
        match self {
            CompiledCondition::Test {
                codes,
                passing_codes,
            } => passing_codes.contains(codes[row as usize] as usize),
            CompiledCondition::Call(rows) => rows.contains(row as usize),
            CompiledCondition::Exists(CompiledJoin { join, filter }) => join
                .iter_rows(row, root)
                .any(|joined_row| filter.is_match(joined_row, root)),
            CompiledCondition::Not(matcher) => !matcher.is_match(row, root),
            CompiledCondition::Aggregate {
                propagator,
                function,
                column,
                comparison,
                bound,
            } => {
                let value = compute_aggregate(*function, *column, &propagator.find_rows(row, root));
                value
                    .partial_cmp(bound)
                    .is_some_and(|ordering| comparison.is_satisfied_by(ordering))
            }
        }
    }
}

/// A compiled [`FilteredPath`]: propagates a row along the path, through the rows that pass the
/// filters.
pub struct PathPropagator<'a> {
    start: RowMatcher<'a>,
    steps: Vec<CompiledJoin<'a>>,
}

impl PathPropagator<'_> {
    /// The distinct rows at the end of the path from `start_row`, in a rule about the row `root`.
    fn find_rows(&self, start_row: u32, root: u32) -> Vec<u32> {
        let mut rows = Vec::new();
        self.propagate_row(start_row, root, &mut rows, &mut Vec::new());
        rows
    }

    /// For each of `roots`, the distinct rows at the end of the path from it.
    pub fn propagate_roots(&self, roots: &[u32]) -> JaggedArray<u32> {
        let mut reached_rows = JaggedArray::default();
        let mut rows = Vec::new();
        let mut buffer = Vec::new();
        for &root in roots {
            self.propagate_row(root, root, &mut rows, &mut buffer);
            reached_rows.push(rows.iter().copied());
        }
        reached_rows
    }

    /// Overwrites `rows` with the result. `buffer` is scratch space.
    #[inline]
    fn propagate_row(&self, start_row: u32, root: u32, rows: &mut Vec<u32>, buffer: &mut Vec<u32>) {
        rows.clear();
        if self.start.is_match(start_row, root) {
            rows.push(start_row);
        }
        for CompiledJoin { join, filter } in &self.steps {
            join.propagate_rows(rows, root, buffer);
            buffer.retain(|&row| filter.is_match(row, root));
            std::mem::swap(rows, buffer);
        }
    }
}
