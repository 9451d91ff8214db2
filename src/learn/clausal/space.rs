//! The data that all parts of one clause search share, and the exact coverage of a clause.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::clauses::build_query_clause;

use super::parameters::PARAMETERS;
use crate::bias::Bias;
use crate::control::lock_mutex;
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::engine::{Engine, Procedure, Runner};
use crate::learn::search::{
    CoveringProblem, ExampleSets, ExampleWeights, LimitReached, MdlCosts, SearchContext,
    SearchError, SearchResult,
};
use crate::logic::Clause;
use crate::settings::Settings;
use crate::store::{Bitset, ColumnSet, collect_bitset, create_full_bitset};
use crate::task::Example;

#[derive(PartialEq, Eq, Hash)]
struct AdornedMode {
    mode_index: usize,
    input_columns: ColumnSet,
}

/// The clauses that `bias` allows for one target, with the examples on which they are evaluated.
pub struct ClauseSpace<'a> {
    pub engine: Engine,
    pub bias: Bias,
    pub settings: &'a Settings,
    pub context: SearchContext,
    pub examples: &'a [Example],
    /// Indexes into `examples`, by label.
    pub example_sets: ExampleSets,
    pub costs: MdlCosts,
    procedure_cache: Mutex<FxHashMap<AdornedMode, Result<Arc<Procedure>>>>,
}

impl<'a> ClauseSpace<'a> {
    /// `fp_cost` is the weight of a false positive, where a false negative has the weight 1.
    pub fn new(
        engine: &Engine,
        bias: Bias,
        settings: &'a Settings,
        examples: &'a [Example],
        fp_cost: f64,
    ) -> ClauseSpace<'a> {
        let positives = collect_bitset(
            examples.len(),
            examples.iter().positions(|example| example.positive),
        );
        let example_sets = ExampleSets::from_class(&positives, &create_full_bitset(examples.len()));
        ClauseSpace {
            engine: engine.clone(),
            settings,
            context: SearchContext::new(settings, examples.len(), engine.watch()),
            costs: MdlCosts::new(bias.modes.len(), example_sets.count_all(), fp_cost),
            bias,
            examples,
            example_sets,
            procedure_cache: Mutex::default(),
        }
    }

    /// A space for the same examples, with its own work budget.
    pub fn with_background(&self, engine: &Engine, bias: Bias) -> ClauseSpace<'a> {
        ClauseSpace::new(
            engine,
            bias,
            self.settings,
            self.examples,
            self.costs.negative_weight,
        )
    }

    /// The problem of covering all the positives.
    pub fn create_problem(&self) -> CoveringProblem {
        let weights = ExampleWeights::new(Some(self.costs.negative_weight));
        CoveringProblem::new(
            self.example_sets.clone(),
            weights,
            self.context.constraints.get_clause_budget(),
        )
    }

    /// Whether a call of the mode has failed, which excludes it from the rest of the search.
    pub fn has_mode_failed(&self, mode_index: usize) -> bool {
        self.context.lock_limits_reached().iter().any(|limit| {
            matches!(limit, LimitReached::PredicateFailed(failed_index, _) if *failed_index == mode_index)
        })
    }

    /// The examples among `within` that `clause` derives in `engine`. `max_steps` limits the engine
    /// steps for each `min_coverage_chunk_size` examples.
    pub fn compute_clause_coverage(
        &self,
        engine: &Engine,
        clause: &Clause,
        within: &Bitset,
        max_steps: u64,
    ) -> SearchResult<Bitset> {
        self.context.check_cancelled()?;
        let procedure = engine
            .plan_procedure(clause, ColumnSet::all(self.bias.head.len()))
            .map_err(convert_engine_error)?;
        self.context.add_evaluation_work(clause.body.len(), within);

        let example_indexes = within.ones().collect_vec();
        let chunk_size = example_indexes
            .len()
            .div_ceil(PARAMETERS.max_coverage_chunks)
            .max(PARAMETERS.min_coverage_chunk_size);
        let step_multiplier = chunk_size.div_ceil(PARAMETERS.min_coverage_chunk_size) as u64;
        let max_chunk_steps = max_steps.saturating_mul(step_multiplier);
        // Only the chunks after a failed one are skipped, so the first error does not depend on the
        // order in which threads run.
        let first_failed_index = AtomicUsize::new(usize::MAX);
        let results: Vec<SearchResult<Vec<usize>>> = example_indexes
            .par_chunks(chunk_size)
            .enumerate()
            .filter(|&(chunk_index, _)| chunk_index < first_failed_index.load(Ordering::Relaxed))
            .map(|(chunk_index, chunk)| {
                self.filter_covered(engine, &procedure, chunk, max_chunk_steps)
                    .inspect_err(|_| {
                        _ = first_failed_index.fetch_min(chunk_index, Ordering::Relaxed)
                    })
            })
            .collect();
        let mut covered = Bitset::with_capacity(self.examples.len());
        for result in results {
            covered.extend(result?);
        }
        Ok(covered)
    }

    /// The procedure that calls the predicate of a mode with `input_columns` bound.
    pub(super) fn get_procedure(
        &self,
        mode_index: usize,
        input_columns: ColumnSet,
    ) -> SearchResult<Arc<Procedure>> {
        let key = AdornedMode {
            mode_index,
            input_columns,
        };
        let mut cache = lock_mutex(&self.procedure_cache);
        if let Some(result) = cache.get(&key) {
            return result.clone().map_err(convert_engine_error);
        }
        let clause = build_query_clause(&self.bias.modes[mode_index].predicate);
        let result = self
            .engine
            .plan_procedure(&clause, input_columns)
            .map(Arc::new);
        // Cancellation is not a property of the mode, and the job may be resumed.
        if !matches!(result, Err(Error::Cancelled(_))) {
            cache.insert(key, result.clone());
        }
        result.map_err(convert_engine_error)
    }

    fn filter_covered(
        &self,
        engine: &Engine,
        procedure: &Procedure,
        example_indexes: &[usize],
        max_steps: u64,
    ) -> SearchResult<Vec<usize>> {
        let runner = Runner::new(engine);
        let mut covered = Vec::new();
        for &index in example_indexes {
            let answer = runner.has_answer(procedure, &self.examples[index].args);
            if answer.map_err(convert_engine_error)? {
                covered.push(index);
            }
            if runner.step_count() > max_steps {
                let text = format!("a clause takes more than {max_steps} evaluation steps");
                return Err(SearchError::ResourceLimit(Diagnostic::error(text)));
            }
        }
        self.context.check_cancelled()?;
        Ok(covered)
    }
}

/// The engine fails only because of the program that it runs: an unbound input, a negative cycle or
/// an integer overflow. That invalidates one candidate, and not the search.
pub(super) fn convert_engine_error(error: Error) -> SearchError {
    match error {
        Error::Failed(_) => SearchError::InvalidCandidate,
        Error::Cancelled(_) | Error::ResourceLimit(_) => error.into(),
    }
}
