//! The `FROM` clause of a statement over a `JoinTree`, which grows as expressions need its rows.

use super::conditions::{JoinKeys, JoinSource, ROOT_ALIAS, SqlBuilder};
use crate::diagnostics::Result;
use crate::relational::JoinTree;
use crate::store::{Database, MISSING};

/// A set of aliases for the rows of the tree. The scopes share only the root row, so the same row
/// of the tree can be bound independently in each.
#[derive(Clone, Copy)]
pub enum AliasScope {
    /// For the queries that the statement counts or matches.
    Queries,
    /// For the accepted rules, which determine whether a root row is covered.
    CoverageCounts,
}

impl AliasScope {
    pub fn format_alias(self, row: usize) -> String {
        match self {
            _ if row == 0 => ROOT_ALIAS.into(),
            AliasScope::Queries => format!("r{row}"),
            AliasScope::CoverageCounts => format!("c{row}"),
        }
    }
}

#[derive(Clone, Copy)]
pub enum JoinType {
    Inner,
    Left,
}

/// Whether the join that reaches `row` yields at most one row, because one of its target columns
/// has no duplicate values.
pub fn is_to_one(database: &Database, tree: &JoinTree, row: usize) -> bool {
    let join = &tree.get_join(row).step.join;
    join.column_id_pairs().any(|(_, target)| {
        let column = &database[target];
        column.distinct_count() + column.count_codes()[MISSING as usize] == column.row_count()
    })
}

/// A `FROM` clause under construction. `masks` adds the evaluation of queries.
pub struct TreeScan<'a> {
    pub builder: &'a SqlBuilder<'a>,
    pub(super) tree: &'a JoinTree,
    from_clause: String,
    joined_aliases: Vec<String>,
}

impl<'a> TreeScan<'a> {
    /// A scan of the root table.
    pub fn new(builder: &'a SqlBuilder<'a>, tree: &'a JoinTree) -> TreeScan<'a> {
        TreeScan::from_row(builder, tree, AliasScope::Queries, 0)
    }

    /// A scan of the table of `row`, to which only descendants of `row` may be joined.
    pub(super) fn from_row(
        builder: &'a SqlBuilder<'a>,
        tree: &'a JoinTree,
        scope: AliasScope,
        row: usize,
    ) -> TreeScan<'a> {
        let alias = scope.format_alias(row);
        TreeScan {
            builder,
            tree,
            from_clause: builder.format_table(tree.get_table(row), &alias),
            joined_aliases: vec![alias],
        }
    }

    /// The text after `FROM`. Call this after building all expressions of the statement.
    pub fn get_from_clause(&self) -> &str {
        &self.from_clause
    }

    pub(super) fn is_joined(&self, scope: AliasScope, row: usize) -> bool {
        self.joined_aliases.contains(&scope.format_alias(row))
    }

    /// Joins `row` and its ancestors, except those that are joined already.
    pub fn join_row(&mut self, join_type: JoinType, scope: AliasScope, row: usize) -> Result<()> {
        if self.is_joined(scope, row) {
            return Ok(());
        }
        let tree_join = self.tree.get_join(row);
        self.join_row(join_type, scope, tree_join.parent)?;
        let join = &tree_join.step.join;
        let alias = scope.format_alias(row);
        let parent_alias = scope.format_alias(tree_join.parent);
        let condition =
            self.builder
                .format_join_condition(join, JoinSource::Row(&parent_alias), &alias)?;
        self.append_join(
            join_type,
            &self.builder.format_table(join.to, &alias),
            &condition,
        );
        self.joined_aliases.push(alias);
        Ok(())
    }

    pub(super) fn append_join(&mut self, join_type: JoinType, relation: &str, condition: &str) {
        let keyword = match join_type {
            JoinType::Inner => "JOIN",
            JoinType::Left => "LEFT JOIN",
        };
        self.from_clause += &format!("\n{keyword} {relation} ON {condition}");
    }

    /// The keys of the join from the parent of `row` to `row`.
    pub(super) fn format_join_keys(&self, scope: AliasScope, row: usize) -> JoinKeys {
        let tree_join = self.tree.get_join(row);
        self.builder.format_join_keys(
            &tree_join.step.join,
            JoinSource::Row(&scope.format_alias(tree_join.parent)),
            &scope.format_alias(row),
        )
    }

    /// The condition that the left join of `row` found a match.
    pub fn format_presence_test(&self, scope: AliasScope, row: usize) -> String {
        format!(
            "{} IS NOT NULL",
            self.format_join_keys(scope, row).target[0]
        )
    }
}
