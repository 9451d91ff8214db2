//! A whole program, evaluated by running it on the background alone.

use rayon::prelude::*;

use crate::diagnostics::Result;
use crate::learn::clausal::{ClauseRule, ClauseSpace, build_program, build_query_clause};
use crate::learn::search::{HypothesisSpace, Rule};
use crate::store::Bitset;

/// The limits beyond which a program is taken not to terminate usefully, as one that permutes its arguments.
struct ExecutionParameters {
    max_steps: u64,
    /// The calls for one example, beyond `calls_per_fact` for each fact that it could visit.
    max_calls: usize,
    calls_per_fact: usize,
}

const PARAMETERS: ExecutionParameters = ExecutionParameters {
    max_steps: 3_000_000,
    max_calls: 2000,
    calls_per_fact: 2,
};

pub struct EvaluatedProgram {
    pub rules: Vec<ClauseRule>,
    pub false_negatives: usize,
    pub false_positives: usize,
    pub description_length: f64,
}

impl EvaluatedProgram {
    /// `None` if a rule violates the mode declarations, or the program cannot be run.
    pub fn from_rules(
        space: &ClauseSpace,
        rules: Vec<ClauseRule>,
    ) -> Result<Option<EvaluatedProgram>> {
        if !rules.iter().all(|rule| space.is_complete(rule)) {
            return Ok(None);
        }
        let Some(derived) = run_program(space, &rules, &space.example_sets.union())? else {
            return Ok(None);
        };
        let counts = space.example_sets.count_covered(&derived);
        let false_negatives = space.example_sets.positives.count_ones(..) - counts.positives;
        let rule_cost: f64 = rules
            .iter()
            .map(|rule| space.costs.compute_rule_cost(space, rule))
            .sum();
        Ok(Some(EvaluatedProgram {
            rules,
            false_negatives,
            false_positives: counts.negatives,
            description_length: rule_cost
                + space
                    .costs
                    .compute_error_cost(false_negatives, counts.negatives),
        }))
    }

    pub fn count_errors(&self) -> usize {
        self.false_negatives + self.false_positives
    }
}

/// The examples among `within` that the rules derive, or `None` if they cannot be run.
pub fn run_program(
    space: &ClauseSpace,
    rules: &[ClauseRule],
    within: &Bitset,
) -> Result<Option<Bitset>> {
    if space.context.is_cancelled() {
        return Ok(None);
    }
    space
        .context
        .add_evaluation_work(rules.iter().map(Rule::count_body_literals).sum(), within);
    let fact_count: usize = space
        .bias
        .modes
        .iter()
        .flat_map(|mode| &mode.relation)
        .map(|relation| relation.len())
        .sum();
    let engine = space
        .engine
        .with_program(&build_program(rules, &space.bias, &space.engine))
        .with_max_facts_per_call(PARAMETERS.max_calls + PARAMETERS.calls_per_fact * fact_count);
    let query = build_query_clause(&space.bias.target);
    space.context.skip_or_fail(space.compute_clause_coverage(
        &engine,
        &query,
        within,
        PARAMETERS.max_steps,
    ))
}

/// The results of `evaluate` for those programs that have one, computed in parallel.
pub fn evaluate_programs(
    programs: Vec<Vec<ClauseRule>>,
    evaluate: impl Fn(Vec<ClauseRule>) -> Result<Option<EvaluatedProgram>> + Sync,
) -> Result<Vec<EvaluatedProgram>> {
    programs
        .into_par_iter()
        .filter_map(|rules| evaluate(rules).transpose())
        .collect()
}

/// Of equal programs, the first.
pub fn select_shortest(
    programs: impl IntoIterator<Item = EvaluatedProgram>,
) -> Option<EvaluatedProgram> {
    programs
        .into_iter()
        .min_by(|a, b| a.description_length.total_cmp(&b.description_length))
}
