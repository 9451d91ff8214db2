//! Enumerates join paths, and computes the rows that each example reaches by tuple-ID propagation.

use super::parameters::PathSearchParameters;
use crate::backend::VisibleJoin;
use crate::bias::RuleConstraints;
use crate::relational::{JoinStep, Tables};
use crate::store::{JaggedArray, JoinCondition};

/// The `instance` of a to-many step that no rule contains yet. Paths are shared by all rules, so
/// the step gets its number when a literal is built from the path.
const UNASSIGNED_INSTANCE: usize = usize::MAX;

/// The maximum number of joins in a path under `max_layers` and `max_vars`. A path of `n` joins has
/// `n + 1` rows.
pub fn compute_max_depth(constraints: &RuleConstraints) -> usize {
    let max_rows = constraints.max_vars.unwrap_or(usize::MAX);
    constraints
        .max_layers
        .unwrap_or(usize::MAX)
        .min(max_rows.saturating_sub(1))
}

pub struct JoinPath {
    /// From the target row.
    pub steps: Vec<JoinStep>,
    /// The table at the end of the path.
    pub table: usize,
    /// For each example, the distinct rows of `table` that it reaches.
    pub reached_rows: JaggedArray<u32>,
}

impl JoinPath {
    /// The empty path, by which each example reaches its own row in `roots`.
    pub fn from_roots(table: usize, roots: &[u32]) -> JoinPath {
        let mut reached_rows = JaggedArray::default();
        for &root in roots {
            reached_rows.push([root]);
        }
        JoinPath {
            steps: Vec::new(),
            table,
            reached_rows,
        }
    }

    /// Whether no example can reach more than one row.
    pub fn is_to_one(&self) -> bool {
        self.steps.iter().all(JoinStep::is_to_one)
    }

    /// The steps, with `instance` for those that reach a new row by a to-many join.
    pub fn instantiate_steps(&self, instance: usize) -> Vec<JoinStep> {
        let mut steps = self.steps.clone();
        for step in &mut steps {
            if step.instance == UNASSIGNED_INSTANCE {
                step.instance = instance;
            }
        }
        steps
    }
}

pub struct JoinPathEnumerator<'a> {
    pub tables: &'a Tables,
    pub root_table: usize,
    /// The row of each example in `root_table`.
    pub roots: &'a [u32],
    /// The fraction of the labelled rows that are in the sample.
    pub sampling_fraction: f64,
    pub parameters: &'a PathSearchParameters,
}

impl JoinPathEnumerator<'_> {
    /// `start` and its extensions by up to `max_joins` joins, in breadth-first order.
    pub fn enumerate_paths(&self, start: JoinPath, max_joins: usize) -> Vec<JoinPath> {
        let start_length = start.steps.len();
        let mut paths = vec![start];
        let mut index = 0;
        while index < paths.len() {
            let join_count = paths[index].steps.len() - start_length;
            if join_count == max_joins {
                break;
            }
            for join in self.tables.iter_joins_from(paths[index].table) {
                if join_count < self.parameters.exhaustive_path_length
                    || paths.len() < self.parameters.max_path_count
                {
                    paths.extend(self.extend_path(&paths[index], join));
                }
            }
            index += 1;
        }
        paths
    }

    /// `None` if the join is not allowed, or no example reaches a row by it.
    fn extend_path(&self, path: &JoinPath, join: JoinCondition) -> Option<JoinPath> {
        if self.is_disallowed_reversal(path, &join) {
            return None;
        }
        let visible_join = VisibleJoin::new(self.tables, self.root_table, &join);
        let join_size: usize = path
            .reached_rows
            .items
            .iter()
            .map(|&row| visible_join.index.get_matching_rows(row).len())
            .sum();
        let sampled_row_count =
            self.sampling_fraction * self.tables.database.tables[join.to].row_count as f64;
        if !self.parameters.schema_limits.is_fan_out_allowed(
            join_size as f64,
            self.roots.len(),
            sampled_row_count,
        ) {
            return None;
        }
        let mut reached_rows = JaggedArray::default();
        let mut joined_rows = Vec::new();
        for (rows, &root) in path.reached_rows.iter().zip(self.roots) {
            visible_join.propagate_rows(rows, root, &mut joined_rows);
            reached_rows.push(joined_rows.iter().copied());
        }
        if reached_rows.items.is_empty() {
            return None;
        }
        let table = join.to;
        let instance = if visible_join.index.is_to_one {
            JoinStep::TO_ONE_INSTANCE
        } else {
            UNASSIGNED_INSTANCE
        };
        let mut steps = path.steps.clone();
        steps.push(JoinStep::new(join, instance));
        Some(JoinPath {
            steps,
            table,
            reached_rows,
        })
    }

    /// Reversing the last join reaches a row's siblings, which mostly just identify their parent.
    /// It is allowed only from the target row's direct parent, and with enough parent rows.
    fn is_disallowed_reversal(&self, path: &JoinPath, join: &JoinCondition) -> bool {
        let is_reversal = path
            .steps
            .last()
            .is_some_and(|last| last.join.reversed() == *join);
        let is_direct_parent = path.steps.len() == 1 && path.is_to_one();
        let parent_count = self.tables.database.tables[join.from].row_count;
        is_reversal && !(is_direct_parent && parent_count >= self.parameters.min_parent_count)
    }
}
