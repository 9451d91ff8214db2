//! [`PathQuery`], the only stored form of a table rule's body.
//!
//! A query is a tree of rows. Its branches are independent, so a backend evaluates it by
//! semi-joins and never materializes a join.

use std::sync::Arc;

use crate::logic::{AggregateFunction, Comparison, Predicate};
use crate::store::{Cell, ColumnId, JoinCondition, Name, Number};

/// A test of one cell. A missing value fails every test except `Missing`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CellTest {
    Compare(Comparison, Cell),
    Missing,
    /// The predicate (`is_a`, `head_noun` or `modifier`) and its word.
    Taxonomy(Name, Name),
}

/// One join of a path. A row of a rule is identified by the steps that lead to it from the root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JoinStep {
    pub join: Arc<JoinCondition>,
    /// Distinguishes the rows that one rule reaches by the same join. The parser and a
    /// [`JoinTree`](super::JoinTree) number the joined rows from 1.
    pub instance: usize,
}

impl JoinStep {
    /// The `instance` of a join that is known to reach at most one row.
    pub const TO_ONE_INSTANCE: usize = 0;

    pub fn new(join: JoinCondition, instance: usize) -> JoinStep {
        JoinStep {
            join: Arc::new(join),
            instance,
        }
    }

    pub fn is_to_one(&self) -> bool {
        self.instance == JoinStep::TO_ONE_INSTANCE
    }
}

/// A conjunction of conditions on one row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PathQuery {
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Test(ColumnId, CellTest),
    /// A unary predicate of the root row, such as an exception.
    Call(Predicate),
    /// Some visible row along the join satisfies the query.
    Exists(JoinStep, PathQuery),
    /// The same row does not satisfy the query.
    Not(PathQuery),
    Aggregate(AggregateCondition),
}

/// Compares an aggregate over the distinct rows at the end of `path` with `bound`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AggregateCondition {
    pub path: FilteredPath,
    pub function: AggregateFunction,
    /// `None` for `count`.
    pub column: Option<ColumnId>,
    pub comparison: Comparison,
    pub bound: Number,
}

/// A join path with a filter on each of its rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FilteredPath {
    /// The filter on the row that the path starts from.
    pub start: PathQuery,
    pub steps: Vec<FilteredStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FilteredStep {
    pub step: JoinStep,
    pub filter: PathQuery,
}

impl From<Condition> for PathQuery {
    fn from(condition: Condition) -> PathQuery {
        PathQuery {
            conditions: vec![condition],
        }
    }
}

impl PathQuery {
    /// The query "some row at the end of `path` satisfies all `conditions`".
    pub fn from_path(path: &[JoinStep], conditions: Vec<Condition>) -> PathQuery {
        let mut query = PathQuery { conditions };
        for step in path.iter().rev() {
            query = Condition::Exists(step.clone(), query).into();
        }
        query
    }

    /// The conjunction of `queries`, in which equal paths denote the same row.
    pub fn from_conjunction<'q>(queries: impl IntoIterator<Item = &'q PathQuery>) -> PathQuery {
        let mut conjunction = PathQuery::default();
        for query in queries {
            conjunction.merge_query(query);
        }
        conjunction
    }

    fn merge_query(&mut self, other: &PathQuery) {
        for condition in &other.conditions {
            if let Condition::Exists(step, query) = condition
                && let Some(index) = self.find_join(step)
                && let Condition::Exists(_, existing) = &mut self.conditions[index]
            {
                existing.merge_query(query);
            } else {
                self.conditions.push(condition.clone());
            }
        }
    }

    /// The index of the `Exists` condition that joins by `step`.
    fn find_join(&self, step: &JoinStep) -> Option<usize> {
        self.conditions
            .iter()
            .position(|condition| matches!(condition, Condition::Exists(other, _) if other == step))
    }

    /// The tests of this query's own row.
    pub fn iter_tests(&self) -> impl Iterator<Item = (ColumnId, &CellTest)> {
        self.conditions
            .iter()
            .filter_map(|condition| match condition {
                Condition::Test(column, test) => Some((*column, test)),
                _ => None,
            })
    }

    /// The `Exists` conditions of this query's own row.
    pub fn iter_joins(&self) -> impl Iterator<Item = (&JoinStep, &PathQuery)> {
        self.conditions
            .iter()
            .filter_map(|condition| match condition {
                Condition::Exists(step, query) => Some((step, query)),
                _ => None,
            })
    }

    /// Distributes the conditions over the rows of `path`, so that propagating along the result
    /// gives the rows that can stand at the end of `path` while the whole query holds. A step that
    /// the query does not contain gets an empty filter.
    pub fn split_path(mut self, path: &[JoinStep]) -> FilteredPath {
        let Some((step, rest)) = path.split_first() else {
            return FilteredPath {
                start: self,
                steps: Vec::new(),
            };
        };
        let joined = match self
            .find_join(step)
            .map(|index| self.conditions.remove(index))
        {
            Some(Condition::Exists(_, query)) => query,
            _ => PathQuery::default(),
        };
        let FilteredPath {
            start: filter,
            mut steps,
        } = joined.split_path(rest);
        steps.insert(
            0,
            FilteredStep {
                step: step.clone(),
                filter,
            },
        );
        FilteredPath { start: self, steps }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::ColumnPair;

    fn create_step(instance: usize) -> JoinStep {
        JoinStep::new(
            JoinCondition {
                from: 0,
                to: 1,
                column_pairs: vec![ColumnPair { from: 0, to: 0 }],
            },
            instance,
        )
    }

    fn create_test(table: usize, column: usize) -> Condition {
        Condition::Test(ColumnId { table, column }, CellTest::Missing)
    }

    #[test]
    fn conjunction_merges_only_equal_steps() {
        let first = PathQuery::from_path(&[create_step(1)], vec![create_test(1, 1)]);
        let other_row = PathQuery::from_path(&[create_step(2)], vec![create_test(1, 2)]);
        let same_row = PathQuery::from_path(&[create_step(1)], vec![create_test(1, 3)]);
        let merged = PathQuery::from_path(
            &[create_step(1)],
            vec![create_test(1, 1), create_test(1, 3)],
        );
        assert_eq!(
            PathQuery::from_conjunction([&first, &other_row, &same_row]).conditions,
            [merged.conditions, other_row.conditions].concat()
        );
    }

    #[test]
    fn split_path_keeps_other_branches_as_filters() {
        let branch = PathQuery::from_path(&[create_step(1)], vec![create_test(1, 1)]);
        let on_path = PathQuery::from_path(&[create_step(2)], vec![create_test(1, 2)]);
        let path = PathQuery::from_conjunction([&branch, &on_path])
            .split_path(&[create_step(2), create_step(3)]);
        assert_eq!(path.start, branch);
        assert_eq!(
            path.steps,
            [
                FilteredStep {
                    step: create_step(2),
                    filter: create_test(1, 2).into()
                },
                FilteredStep {
                    step: create_step(3),
                    filter: PathQuery::default()
                },
            ]
        );
    }
}
