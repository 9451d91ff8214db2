//! Evaluates a theory on labelled atoms.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::clause_index::ClauseIndex;
use super::inference::{Model, combine_clauses};
use crate::diagnostics::Result;
use crate::engine::Runner;
use crate::logic::CoverageCounts;
use crate::logic::{Clause, Predicate, Term};
use crate::model::metrics::{Evaluation, ExampleKey};
use crate::store::{ColumnSet, Tuple};
use crate::task::Example;

const EXAMPLES_PER_CANCELLATION_CHECK: usize = 1 << 10;

/// A call of a clause during the derivation of an example.
#[derive(Clone)]
struct ClauseCall {
    example_index: usize,
    args: Tuple,
}

/// A negated body literal whose predicate the theory defines.
struct ExceptionLiteral<'c> {
    literal_index: usize,
    /// The goal under the negation.
    goal: &'c Term,
}

impl Model {
    /// Evaluates the theory on `examples`, skipping those whose predicate is not one of its
    /// targets. Fails if that leaves none.
    pub fn evaluate(&self, examples: &[Example]) -> Result<Evaluation> {
        let warnings = [&self.warnings[..], &self.validate_examples(examples)?].concat();
        Ok(Evaluation {
            warnings,
            ..self.compute_evaluation(examples)?
        })
    }

    /// [`Model::evaluate`] without its validation.
    pub(crate) fn compute_evaluation(&self, examples: &[Example]) -> Result<Evaluation> {
        let clauses = &self.theory.clauses;
        let runner = Runner::new(&self.engine);
        let index = ClauseIndex::from_lexical_tests(clauses, &self.engine)?;
        let exceptions = clauses
            .iter()
            .map(|clause| self.find_exception_literals(clause))
            .collect_vec();
        let mut calls = vec![Vec::new(); clauses.len()];
        let mut evaluation = Evaluation::new(&self.theory);
        for (example_index, example) in examples.iter().enumerate() {
            // The engine checks only while it runs a clause, and a target may have none.
            if example_index.is_multiple_of(EXAMPLES_PER_CANCELLATION_CHECK) {
                self.engine.watch().check_cancelled()?;
            }
            let Some(target_index) = self.find_target_index(&example.predicate) else {
                continue;
            };
            let mut firing_clauses = Vec::new();
            for clause_index in index.find_candidates(&example.predicate, &example.args) {
                if runner.has_answer(&self.procedures[clause_index], &example.args)? {
                    firing_clauses.push(clause_index);
                }
                if !exceptions[clause_index].is_empty() {
                    calls[clause_index].push(ClauseCall {
                        example_index,
                        args: example.args.clone(),
                    });
                }
            }
            let is_derived = combine_clauses(&self.theory, &firing_clauses).holds;
            evaluation.record_prediction(target_index, example.positive, is_derived);
            evaluation.record_firing_clauses(&firing_clauses, example.positive, || {
                self.build_example_key(example)
            });
            if is_derived != example.positive {
                evaluation.misclassified.push(example.clone());
            }
        }

        for (clause_index, covered) in
            self.compute_exception_coverage(&runner, &exceptions, calls)?
        {
            evaluation.clauses[clause_index] = Some(CoverageCounts::default());
            for example_index in covered {
                let example = &examples[example_index];
                evaluation.record_coverage(Some(clause_index), example.positive, || {
                    self.build_example_key(example)
                });
            }
        }
        Ok(evaluation)
    }

    pub(super) fn find_target_index(&self, predicate: &Predicate) -> Option<usize> {
        let targets = &self.theory.targets;
        targets.iter().position(|target| target == predicate)
    }

    fn build_example_key(&self, example: &Example) -> ExampleKey {
        let values = self.engine.values();
        ExampleKey::Atom(example.predicate.build_atom(&example.args, values))
    }

    /// The exception literals of `clause` whose variables all occur in its head.
    fn find_exception_literals<'c>(&self, clause: &'c Clause) -> Vec<ExceptionLiteral<'c>> {
        let mut exceptions = Vec::new();
        for (literal_index, literal) in clause.body.iter().enumerate() {
            if self.theory.find_exception_clauses(literal).is_empty() {
                continue;
            }
            let goal = &literal.args()[0];
            let is_bound_by_head = goal
                .variables()
                .all(|name| clause.head.variables().contains(name));
            if is_bound_by_head && !goal.subterms().contains(&Term::var("_")) {
                exceptions.push(ExceptionLiteral {
                    literal_index,
                    goal,
                });
            }
        }
        exceptions
    }

    /// Maps the index of each exception clause to the indexes of the examples that it removes from
    /// its parent rule. `exceptions` and `calls` have an entry for each clause.
    fn compute_exception_coverage(
        &self,
        runner: &Runner,
        exceptions: &[Vec<ExceptionLiteral>],
        mut calls: Vec<Vec<ClauseCall>>,
    ) -> Result<BTreeMap<usize, BTreeSet<usize>>> {
        let mut coverage = BTreeMap::<usize, BTreeSet<usize>>::new();
        // A learned exception follows its parent rule, so one pass propagates the calls.
        for (parent_index, parent) in self.theory.clauses.iter().enumerate() {
            for exception in &exceptions[parent_index] {
                let exception_calls =
                    self.find_exception_calls(runner, parent, exception, &calls[parent_index])?;
                for clause_index in self.theory.find_defining_clauses(exception.goal) {
                    let covered = coverage.entry(clause_index).or_default();
                    for call in &exception_calls {
                        if runner.has_answer(&self.procedures[clause_index], &call.args)? {
                            covered.insert(call.example_index);
                        }
                    }
                    calls[clause_index].extend_from_slice(&exception_calls);
                }
            }
        }
        Ok(coverage)
    }

    /// The calls of `exception` that result from `parent_calls` where the rest of `parent` holds.
    fn find_exception_calls(
        &self,
        runner: &Runner,
        parent: &Clause,
        exception: &ExceptionLiteral,
        parent_calls: &[ClauseCall],
    ) -> Result<Vec<ClauseCall>> {
        let inputs = parent.head.args();
        let head = Term::call("reach", inputs.iter().chain(exception.goal.args()).cloned());
        let mut body = parent.body.clone();
        body.remove(exception.literal_index);
        let procedure = self
            .engine
            .plan_procedure(&Clause::new(head, body), ColumnSet::all(inputs.len()))?;
        let mut calls = Vec::new();
        for call in parent_calls {
            for row in runner.compute_answers(&procedure, &call.args)?.rows() {
                calls.push(ClauseCall {
                    example_index: call.example_index,
                    args: row.into(),
                });
            }
        }
        Ok(calls)
    }
}
