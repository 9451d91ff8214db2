//! Applies a theory's rules to the rows in memory.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::matcher::{ClauseMatcher, QueryCompiler};
use crate::backend::rule_matcher::{RuleCoverage, RuleMatcher, RuleSet};
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::relational::Tables;
use crate::store::{Column, MISSING};

/// Minimum number of rows per parallel task.
const MIN_CHUNK_SIZE: usize = 2048;
/// Number of rows between two checks for cancellation.
const CANCELLATION_INTERVAL: usize = 256;

/// The rows of each group. A key is the indexes of the matching rules, followed by the label code.
type RowGroups = FxHashMap<Vec<usize>, Vec<u32>>;

pub struct MemoryRuleMatcher<'t> {
    tables: &'t Tables,
    root: usize,
    matchers: Vec<ClauseMatcher<'t>>,
    max_match_count: usize,
    watch: Watch,
}

impl<'t> MemoryRuleMatcher<'t> {
    pub fn new(tables: &'t Tables, rules: RuleSet) -> Result<MemoryRuleMatcher<'t>> {
        let root = tables.get_target_column().table;
        let compiler = QueryCompiler {
            tables,
            root,
            evaluator: Some(rules.evaluator),
        };
        Ok(MemoryRuleMatcher {
            tables,
            root,
            matchers: rules
                .clauses
                .iter()
                .map(|clause| compiler.compile_clause(clause))
                .try_collect()?,
            max_match_count: if rules.is_first_match_only {
                1
            } else {
                usize::MAX
            },
            watch: rules.watch.clone(),
        })
    }

    fn row_count(&self) -> usize {
        self.tables.database.tables[self.root].row_count
    }

    /// Overwrites `rule_indexes` with the rules that match `row`.
    #[inline]
    fn match_row(&self, row: usize, rule_indexes: &mut Vec<usize>) {
        let matches = self
            .matchers
            .iter()
            .positions(|matcher| matcher.is_match(row as u32));
        rule_indexes.clear();
        rule_indexes.extend(matches.take(self.max_match_count));
    }

    #[inline]
    fn poll_cancellation(&self, row: usize) -> Result<()> {
        if row.is_multiple_of(CANCELLATION_INTERVAL) {
            self.watch.check_cancelled()?;
        }
        Ok(())
    }

    fn group_rows(&self, rows: Range<usize>, labels: &Column) -> Result<RowGroups> {
        let mut groups = RowGroups::default();
        let mut key = Vec::new();
        for row in rows {
            self.poll_cancellation(row)?;
            if labels.codes[row] == MISSING {
                continue;
            }
            self.match_row(row, &mut key);
            key.push(labels.codes[row] as usize);
            // `entry` would allocate a key for every row.
            match groups.get_mut(&key) {
                Some(group) => group.push(row as u32),
                None => _ = groups.insert(key.clone(), vec![row as u32]),
            }
        }
        Ok(groups)
    }
}

impl RuleMatcher for MemoryRuleMatcher<'_> {
    fn match_rows(&self, visit: &mut dyn FnMut(&str, &[usize])) -> Result<()> {
        let mut key = String::new();
        let mut rule_indexes = Vec::new();
        for row in 0..self.row_count() {
            self.poll_cancellation(row)?;
            self.tables.write_key(self.root, row, &mut key);
            self.match_row(row, &mut rule_indexes);
            visit(&key, &rule_indexes);
        }
        Ok(())
    }

    fn count_coverage(&self, labels: &Column) -> Result<Vec<RuleCoverage>> {
        let row_count = self.row_count();
        let chunk_size = row_count
            .div_ceil(rayon::current_num_threads())
            .max(MIN_CHUNK_SIZE);
        let chunks: Vec<RowGroups> = (0..row_count)
            .into_par_iter()
            .step_by(chunk_size)
            .map(|start| self.group_rows(start..row_count.min(start + chunk_size), labels))
            .collect::<Result<_>>()?;
        let mut groups = RowGroups::default();
        for (key, rows) in chunks.into_iter().flatten() {
            groups.entry(key).or_default().extend(rows);
        }
        let mut coverage = Vec::new();
        for (mut rule_indexes, rows) in groups {
            let label_code = rule_indexes.pop().expect("a key ends with the label code") as u32;
            coverage.push(RuleCoverage {
                label_code,
                rule_indexes,
                row_count: rows.len(),
                rows,
            });
        }
        Ok(coverage)
    }
}
