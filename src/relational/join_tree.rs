//! A tree of joins that many queries share, so that a backend can count them in one pass.

use std::ops::Range;

use super::query::{CellTest, Condition, JoinStep, PathQuery};
use crate::store::JoinCondition;

/// The schema unrolled from the target table. Row 0 is the root, and a table that is reached by
/// two paths has two rows.
///
/// A query *over the tree* has only comparisons, `missing` tests and `Exists` conditions, and the
/// `instance` of each of its steps is a row of the tree.
#[derive(Clone, Debug)]
pub struct JoinTree {
    pub root: usize,
    /// The join that reaches each row after the root. A parent precedes its children.
    joins: Vec<TreeJoin>,
}

#[derive(Clone, Debug)]
pub struct TreeJoin {
    pub parent: usize,
    pub step: JoinStep,
}

impl JoinTree {
    pub fn new(root: usize) -> JoinTree {
        JoinTree {
            root,
            joins: Vec::new(),
        }
    }

    /// The tree whose row `i` is reached by the first `i` joins of `path`.
    pub fn from_path(root: usize, path: &[JoinCondition]) -> JoinTree {
        let mut tree = JoinTree::new(root);
        for (parent, join) in path.iter().enumerate() {
            tree.add_row(parent, join.clone());
        }
        tree
    }

    /// Returns the new row.
    pub fn add_row(&mut self, parent: usize, join: JoinCondition) -> usize {
        let row = self.rows().end;
        self.joins.push(TreeJoin {
            parent,
            step: JoinStep::new(join, row),
        });
        row
    }

    pub fn rows(&self) -> Range<usize> {
        0..self.joins.len() + 1
    }

    /// `row` must not be the root.
    pub fn get_join(&self, row: usize) -> &TreeJoin {
        &self.joins[row - 1]
    }

    pub fn get_table(&self, row: usize) -> usize {
        if row == 0 {
            self.root
        } else {
            self.get_join(row).step.join.to
        }
    }

    pub fn iter_children(&self, row: usize) -> impl Iterator<Item = usize> {
        self.rows()
            .skip(1)
            .filter(move |&child| self.get_join(child).parent == row)
    }

    /// The rows from a child of the root to `row`, inclusive. Empty for the root.
    pub fn get_path(&self, mut row: usize) -> Vec<usize> {
        let mut path = Vec::new();
        while row != 0 {
            path.push(row);
            row = self.get_join(row).parent;
        }
        path.reverse();
        path
    }

    /// The steps from the root to `row`.
    pub fn get_steps(&self, row: usize) -> Vec<JoinStep> {
        self.get_path(row)
            .into_iter()
            .map(|row| self.get_join(row).step.clone())
            .collect()
    }

    /// The joins from the root to `row`.
    pub fn get_join_path(&self, row: usize) -> Vec<JoinCondition> {
        self.get_steps(row)
            .iter()
            .map(|step| JoinCondition::clone(&step.join))
            .collect()
    }

    /// Converts `query` to a query over the tree, and adds the rows that the tree lacks. `None` if
    /// it has a call, a negation, an aggregate or a taxonomy test.
    pub fn insert_query(&mut self, query: &PathQuery) -> Option<PathQuery> {
        self.insert_subquery(query, 0)
    }

    fn insert_subquery(&mut self, query: &PathQuery, row: usize) -> Option<PathQuery> {
        let mut conditions = Vec::new();
        // Two `Exists` conditions with the same join are independent, so each needs its own row.
        let mut used_children = Vec::new();
        for condition in &query.conditions {
            match condition {
                Condition::Test(_, CellTest::Compare(..) | CellTest::Missing) => {
                    conditions.push(condition.clone())
                }
                Condition::Exists(step, joined) => {
                    let existing_child = self.iter_children(row).find(|child| {
                        self.get_join(*child).step.join == step.join
                            && !used_children.contains(child)
                    });
                    let child = existing_child
                        .unwrap_or_else(|| self.add_row(row, JoinCondition::clone(&step.join)));
                    used_children.push(child);
                    let joined = self.insert_subquery(joined, child)?;
                    conditions.push(Condition::Exists(self.get_join(child).step.clone(), joined));
                }
                _ => return None,
            }
        }
        Some(PathQuery { conditions })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::relational::fixtures::*;

    fn create_exists(instance: usize) -> Condition {
        Condition::Exists(
            JoinStep::new(create_join(ACCOUNT, CARD), instance),
            PathQuery::default(),
        )
    }

    #[test]
    fn queries_share_rows_but_sibling_conditions_do_not() {
        let mut tree = JoinTree::new(ACCOUNT);
        assert_eq!(
            tree.insert_query(&create_exists(7).into()),
            Some(create_exists(1).into())
        );
        let siblings = PathQuery {
            conditions: vec![create_exists(4), create_exists(5)],
        };
        assert_eq!(
            tree.insert_query(&siblings).unwrap().conditions,
            [create_exists(1), create_exists(2)]
        );
        assert_eq!(tree.rows(), 0..3);
        assert_eq!(tree.insert_query(&Condition::Not(siblings).into()), None);
    }

    #[test]
    fn paths_lead_from_the_root() {
        let joins = [create_join(LOAN, ACCOUNT), create_join(ACCOUNT, CARD)];
        let mut tree = JoinTree::from_path(LOAN, &joins);
        let sibling = tree.add_row(1, create_join(ACCOUNT, LOAN));
        assert_eq!(tree.get_join_path(2), joins);
        assert_eq!(tree.get_path(sibling), [1, 3]);
    }
}
