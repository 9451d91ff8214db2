//! Looks up the facts that match a call, for each row of a binding table.

use std::sync::Arc;

use smallvec::SmallVec;

use super::binding_table::LabelPartition;
use super::count::{ByPolarity, PartitionScan, count_both_polarities};
use super::literal::{Arg, PredicateCall, Var};
use super::parameters::PARAMETERS;
use super::space::{ClauseSpace, convert_engine_error};
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::engine::{Engine, Procedure, Runner};
use crate::learn::search::{LimitReached, SearchError, SearchResult};
use crate::store::{ColumnSet, Relation, RelationIndex, Tuple, Value};
use crate::task::Example;

/// The probe side of a join between a binding table and the relation of one call.
pub struct Probe<'p> {
    /// For a top-down predicate, only the answers for the keys in the binding table.
    pub relation: Arc<Relation>,
    key_columns: ColumnSet,
    /// The constant or bound variable at each of `key_columns`.
    key: SmallVec<Arg, 4>,
    /// The columns that bind new variables.
    pub output_columns: SmallVec<usize, 4>,
    /// The examples, if the call is recursive. An example must not be proved by itself.
    recursive_examples: Option<&'p [Example]>,
    /// The work of evaluating a top-down predicate.
    pub work_count: usize,
}

impl<'p> Probe<'p> {
    /// The variables below `bound_count` have values. A top-down predicate is evaluated here, once
    /// for each distinct key in `partitions`. If that fails, the mode is reported in the summary
    /// and the search continues without it.
    pub fn new(
        space: &ClauseSpace<'p>,
        call: &PredicateCall,
        bound_count: usize,
        partitions: &[&LabelPartition],
    ) -> SearchResult<Probe<'p>> {
        let mut key_columns = SmallVec::<usize, 4>::new();
        let mut output_columns = SmallVec::new();
        for (column, &arg) in call.args.iter().enumerate() {
            match arg {
                Arg::Var(var) if var >= bound_count => output_columns.push(column),
                Arg::Var(_) | Arg::Const(_) => key_columns.push(column),
                Arg::Anonymous => {}
            }
        }
        let mode = &space.bias.modes[call.mode_index];
        let mut probe = Probe {
            relation: mode
                .relation
                .clone()
                .unwrap_or_else(|| Arc::new(Relation::new(call.args.len()))),
            key: key_columns
                .iter()
                .map(|&column| call.args[column])
                .collect(),
            key_columns: key_columns.into_iter().collect(),
            output_columns,
            recursive_examples: space
                .bias
                .is_recursive(call.mode_index)
                .then_some(space.examples),
            work_count: 0,
        };
        if mode.relation.is_none() {
            let procedure = space.get_procedure(call.mode_index, probe.key_columns)?;
            probe
                .evaluate_top_down(&space.engine, &procedure, partitions)
                .map_err(|error| report_failed_mode(space, call.mode_index, error))?;
        }
        Ok(probe)
    }

    /// Sets `relation` to the answers of `procedure` for the keys in `partitions`.
    fn evaluate_top_down(
        &mut self,
        engine: &Engine,
        procedure: &Procedure,
        partitions: &[&LabelPartition],
    ) -> Result<()> {
        let runner = Runner::new(engine);
        let mut keys = Relation::new(self.key.len());
        let mut facts = Relation::new(self.relation.arity());
        for row in partitions.iter().flat_map(|partition| partition.all_rows()) {
            let key: Tuple = self.extract_key(row).collect();
            if !keys.insert(&key) {
                continue;
            }
            let answers = runner.compute_answers(procedure, &key)?;
            let max_steps =
                PARAMETERS.max_base_steps + PARAMETERS.max_steps_per_call * keys.len() as u64;
            if runner.step_count() > max_steps {
                let diagnostic =
                    Diagnostic::error("its calls exceed the limit on evaluation steps");
                return Err(Error::ResourceLimit(diagnostic));
            }
            for outputs in answers.rows() {
                facts.insert(&self.key_columns.interleave_values(&key, outputs));
            }
        }
        self.work_count = (keys.len() + facts.len()) * PARAMETERS.work_per_call;
        self.relation = Arc::new(facts);
        Ok(())
    }

    #[inline]
    fn extract_key(&self, row: &[Value]) -> impl Iterator<Item = Value> {
        self.key.iter().map(|arg| arg.get_value(row))
    }

    /// The matches of a row depend only on these variables.
    #[inline]
    pub fn key_variables(&self) -> impl Iterator<Item = Var> {
        self.key.iter().filter_map(|arg| arg.as_var())
    }

    pub fn get_matcher(&self) -> FactMatcher<'_> {
        let index = self.relation.get_index(self.key_columns);
        let key_vars: Option<_> = self.key.iter().map(|arg| arg.as_var()).collect();
        FactMatcher {
            probe: self,
            index,
            key_vars: key_vars.unwrap_or_default(),
            is_exact: self.key.len() <= 2 || index.is_exact(),
        }
    }
}

/// Records that a background predicate failed. That excludes its mode, and does not end learning.
fn report_failed_mode(space: &ClauseSpace, mode_index: usize, error: Error) -> SearchError {
    if !matches!(error, Error::Cancelled(_)) {
        let reason = error.clone().into_first_diagnostic().text;
        let limit = LimitReached::PredicateFailed(mode_index, reason);
        space.context.lock_limits_reached().insert(limit);
    }
    convert_engine_error(error)
}

/// A probe with its index resolved, for the innermost loops of the search.
pub struct FactMatcher<'p> {
    probe: &'p Probe<'p>,
    index: &'p RelationIndex,
    /// The key if it has no constant, and otherwise empty.
    key_vars: SmallVec<Var, 4>,
    /// Whether the index has no hash collisions, so that every candidate matches.
    is_exact: bool,
}

impl<'p> FactMatcher<'p> {
    /// The indexes of the facts that match `row`, and of any whose key has the same hash.
    #[inline(always)]
    pub fn find_candidates(&self, row: &[Value]) -> &'p [u32] {
        match self.key_vars[..] {
            [var] => self.index.get_candidate_rows([row[var]]),
            [first, second] => self.index.get_candidate_rows([row[first], row[second]]),
            _ => self.index.get_candidate_rows(self.probe.extract_key(row)),
        }
    }

    /// The indexes of the facts that match `row`.
    #[inline]
    pub fn find_matches(&self, row: &[Value]) -> impl Iterator<Item = usize> {
        self.find_candidates(row)
            .iter()
            .map(|&fact_index| fact_index as usize)
            .filter(|&fact_index| self.is_match(row, fact_index))
    }

    /// `fact_index` must be one of the candidates of `row`.
    #[inline(always)]
    pub fn is_match(&self, row: &[Value], fact_index: usize) -> bool {
        self.is_exact || {
            let fact = self.probe.relation.row(fact_index);
            let fact_key = self.probe.key_columns.iter().map(|column| fact[column]);
            fact_key.eq(self.probe.extract_key(row))
        }
    }

    #[inline(always)]
    pub fn has_match(&self, row: &[Value], example_index: usize) -> bool {
        self.has_match_among(self.find_candidates(row), row, example_index)
    }

    #[inline(always)]
    fn has_match_among(&self, candidates: &[u32], row: &[Value], example_index: usize) -> bool {
        match self.probe.recursive_examples {
            None if self.is_exact => !candidates.is_empty(),
            _ => !candidates.is_empty() && self.verify_candidates(candidates, row, example_index),
        }
    }

    #[inline(never)]
    fn verify_candidates(&self, candidates: &[u32], row: &[Value], example_index: usize) -> bool {
        candidates.iter().any(|&fact_index| {
            let fact_index = fact_index as usize;
            self.is_match(row, fact_index)
                && self.probe.recursive_examples.is_none_or(|examples| {
                    *self.probe.relation.row(fact_index) != *examples[example_index].args
                })
        })
    }

    /// [`count_both_polarities`] for the call. This is the innermost loop of the search, so it is
    /// monomorphized for each common key width.
    pub fn count_matches(
        &self,
        partition: &LabelPartition,
        max_weights: ByPolarity<f64>,
    ) -> PartitionScan {
        match self.key_vars[..] {
            [first] => self.count_matches_by_key([first], partition, max_weights),
            [first, second] => self.count_matches_by_key([first, second], partition, max_weights),
            [first, second, third] => {
                self.count_matches_by_key([first, second, third], partition, max_weights)
            }
            _ => count_both_polarities(partition, max_weights, |row, example_index| {
                self.has_match(row, example_index)
            }),
        }
    }

    #[inline(never)]
    fn count_matches_by_key<const KEY_WIDTH: usize>(
        &self,
        key_vars: [Var; KEY_WIDTH],
        partition: &LabelPartition,
        max_weights: ByPolarity<f64>,
    ) -> PartitionScan {
        let index = self.index;
        count_both_polarities(
            partition,
            max_weights,
            #[inline(always)]
            move |row, example_index| {
                let candidates = index.get_candidate_rows(key_vars.iter().map(|&var| row[var]));
                self.has_match_among(candidates, row, example_index)
            },
        )
    }
}
