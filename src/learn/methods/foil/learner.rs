//! The passes that fill the pool, and the selection of a theory after each.

use itertools::Itertools;

use super::parameters::{BeamParameters, FoilParameters};
use super::rule_search::RuleSearch;
use crate::diagnostics::{Result, format_count};
use crate::learn::search::{
    CoveringMode, CoveringProblem, CoveringStep, DefaultRule, ExampleSets, ExceptionLearner,
    HypothesisSpace, LimitReached, MdlCosts, PoolRequest, Rule, RuleId, RulePool, cover,
};

/// Learns an unordered set of rules for the positives of `problem`. `target_name` is for the progress line.
pub fn learn_rules<S: HypothesisSpace>(
    space: &S,
    problem: CoveringProblem,
    costs: MdlCosts,
    parameters: &FoilParameters,
    target_name: &str,
) -> Result<Vec<Rule<S::Literal>>> {
    let context = space.get_context();
    let positive_count = problem.examples.positives.count_ones(..);
    let is_small = positive_count == 1
        || positive_count <= parameters.small_task_positive_count && space.is_relational_target();
    let min_positives = context.constraints.min_positives.unwrap_or(if is_small {
        1
    } else {
        parameters.min_positives
    });
    let examples = problem.examples.clone();
    let mut learner = FoilLearner {
        pool: RulePool::new(space, problem, costs, min_positives),
        parameters,
        target_name,
    };

    let first_theory =
        learner.cover_positives(examples, learner.apply_beam_setting(parameters.first_pass))?;
    let mut theory = learner.pool.select_theory([first_theory, Vec::new()]);
    theory = learner.simplify_theory(
        theory,
        learner
            .apply_beam_setting(parameters.simplification_pass)
            .width,
    )?;
    for beam in parameters.revision_passes {
        let old_length = learner.pool.compute_description_length(&theory);
        theory = learner.revise_theory(theory, learner.apply_beam_setting(beam))?;
        let has_converged = learner.pool.compute_description_length(&theory)
            > old_length - parameters.min_revision_saving;
        if has_converged && context.get_budget_fraction() > parameters.cheap_budget_fraction {
            break;
        }
    }

    let pool = &learner.pool;
    if !pool.is_significant(&theory) && !theory.iter().any(|&id| pool.is_significant(&[id])) {
        theory = learner.select_constant_theory()?;
    }
    Ok(theory
        .into_iter()
        .map(|id| learner.pool.get_rule(id).clone())
        .collect())
}

/// Learns the rules of one pool: those of the theory, or the exceptions to one rule.
struct FoilLearner<'a, S: HypothesisSpace> {
    pool: RulePool<'a, S>,
    parameters: &'a FoilParameters,
    target_name: &'a str,
}

impl<'a, S: HypothesisSpace> FoilLearner<'a, S> {
    fn apply_beam_setting(&self, beam: BeamParameters) -> BeamParameters {
        BeamParameters {
            width: self.parameters.beam_width.unwrap_or(beam.width),
            ..beam
        }
    }

    /// The theory for labels that depend on nothing: no rule, or the rule without a body if false positives
    /// are cheap enough to make that shorter.
    fn select_constant_theory(&mut self) -> Result<Vec<RuleId>> {
        if self.pool.costs.negative_weight >= 1.0 {
            return Ok(Vec::new());
        }
        let empty_rule = self.pool.add_rule(PoolRequest::new(Rule::default()))?;
        let pool = &self.pool;
        Ok(Vec::from_iter(empty_rule.filter(|&id| {
            pool.get_entry(id).is_admissible
                && pool.problem.clause_budget > 0
                && pool.compute_description_length(&[id]) < pool.compute_description_length(&[])
        })))
    }

    /// Covering ignores the clause budget, since selection does better with more rules to choose from.
    fn cover_positives(
        &mut self,
        examples: ExampleSets,
        beam: BeamParameters,
    ) -> Result<Vec<RuleId>> {
        let problem = CoveringProblem {
            examples,
            clause_budget: usize::MAX,
            ..self.pool.problem.clone()
        };
        let watch = &self.pool.space.get_context().watch;
        cover(problem, CoveringMode::RuleSet, watch, |remaining| {
            self.learn_step(&remaining.examples, beam)
        })
    }

    fn learn_step(
        &mut self,
        examples: &ExampleSets,
        beam: BeamParameters,
    ) -> Result<Option<CoveringStep<RuleId>>> {
        let rule = self.learn_rule(examples, beam)?;
        Ok(rule.map(|id| CoveringStep::new(id, 0, self.pool.get_entry(id).covered.clone())))
    }

    fn learn_rule(
        &mut self,
        examples: &ExampleSets,
        beam: BeamParameters,
    ) -> Result<Option<RuleId>> {
        match self.pool.add_rule(PoolRequest::new(Rule::default()))? {
            Some(empty_rule) => self.refine_rule(empty_rule, examples, beam),
            None => Ok(None),
        }
    }

    /// The best rule for `examples` that can be grown from `start`, if any saves more bits than it costs.
    fn refine_rule(
        &mut self,
        start: RuleId,
        examples: &ExampleSets,
        beam: BeamParameters,
    ) -> Result<Option<RuleId>> {
        self.report_progress(examples, beam);
        let parameters = self.parameters;
        let mut search = RuleSearch::new(&mut self.pool, examples, parameters, beam);
        let mut visited = search.grow_rules(start)?;
        if search
            .select_best(&visited)
            .is_none_or(|best| search.has_low_precision(best))
        {
            let precise_beam = BeamParameters {
                coverage_exponent: parameters.fallback_coverage_exponent,
                ..beam
            };
            visited.extend(
                RuleSearch::new(search.pool, examples, parameters, precise_beam)
                    .grow_rules(start)?,
            );
        }
        let best = search.select_best(&visited).unwrap_or(start);
        if beam.learns_exceptions
            && self
                .create_exception_learner()
                .is_enabled(&self.pool.problem)
        {
            for default in self.list_defaults(best)? {
                visited.extend(self.add_exceptions(default, beam)?);
            }
        }
        Ok(RuleSearch::new(&mut self.pool, examples, parameters, beam).select_best(&visited))
    }

    fn report_progress(&self, examples: &ExampleSets, beam: BeamParameters) {
        if self.pool.problem.exception_depth > 0 {
            return;
        }
        self.pool.space.get_context().watch.report_progress(|| {
            format!(
                "{}: {} to cover, beam {}, {} tried",
                self.target_name,
                format_count(examples.positives.count_ones(..), "positive"),
                beam.width,
                format_count(self.pool.len(), "rule")
            )
        });
    }

    /// The rule, and the rule without its negated literals, which an exception may replace by finer conditions.
    fn list_defaults(&mut self, id: RuleId) -> Result<Vec<RuleId>> {
        let mut defaults = vec![id];
        if let Some(rule) = self
            .pool
            .space
            .remove_negated_literals(self.pool.get_rule(id))
        {
            defaults.extend(
                self.pool
                    .add_rule(PoolRequest::from_generalization(rule, id))?,
            );
        }
        defaults.dedup();
        Ok(defaults)
    }

    fn create_exception_learner(&self) -> ExceptionLearner<'a> {
        let context = self.pool.space.get_context();
        ExceptionLearner {
            context,
            mode: CoveringMode::RuleSet,
            max_depth: self.parameters.max_exception_depth,
            max_body: context.get_max_body(),
        }
    }

    /// Adds `default` to the pool with each prefix of its exceptions: how many are worth their bits depends on
    /// the rest of the theory.
    fn add_exceptions(&mut self, default: RuleId, beam: BeamParameters) -> Result<Vec<RuleId>> {
        let mut rule = self.pool.get_rule(default).clone();
        let mut ids = Vec::new();
        for exception in self.learn_exceptions(default, BeamParameters { width: 1, ..beam })? {
            rule.exceptions.push(exception);
            ids.extend(
                self.pool
                    .add_rule(PoolRequest::from_specialization(rule.clone(), default))?,
            );
        }
        Ok(ids)
    }

    fn learn_exceptions(
        &self,
        default: RuleId,
        beam: BeamParameters,
    ) -> Result<Vec<Rule<S::Literal>>> {
        let pool = &self.pool;
        let covered = &pool.get_entry(default).covered;
        let counts = pool.problem.examples.count_covered(covered);
        if counts.negatives < self.parameters.min_positives || counts.negatives >= counts.positives
        {
            return Ok(Vec::new());
        }
        // The first call sees the whole swapped problem, on which the exceptions get a pool of their own.
        let mut inner = None;
        let default = DefaultRule::new(pool.get_rule(default), covered);
        let first_theory = self.create_exception_learner().learn_exceptions(
            &pool.problem,
            &default,
            |swapped| {
                let inner = inner.get_or_insert_with(|| FoilLearner {
                    pool: RulePool::new(
                        pool.space,
                        swapped.clone(),
                        pool.costs.swap_labels(),
                        self.parameters.min_positives,
                    ),
                    ..*self
                });
                inner.learn_step(&swapped.examples, beam)
            },
        )?;
        let Some(mut inner) = inner else {
            return Ok(Vec::new());
        };
        let theory = inner.simplify_theory(inner.pool.select_theory([first_theory]), beam.width)?;
        Ok(theory
            .into_iter()
            .map(|id| inner.pool.get_rule(id).clone())
            .collect())
    }

    /// Searches again if the theory is exact and has several rules. They may have one equivalent, such as a
    /// threshold in place of one rule for each constant.
    fn simplify_theory(&mut self, theory: Vec<RuleId>, width: usize) -> Result<Vec<RuleId>> {
        if theory.len() < 2 || !self.pool.is_exact(&theory) {
            return Ok(theory);
        }
        let mut beam = BeamParameters {
            width,
            ..self.parameters.simplification_pass
        };
        if self.pool.space.has_thresholds_behind_joins() {
            beam.lookahead = usize::MAX;
        }
        let alternative = self.cover_positives(self.pool.problem.examples.clone(), beam)?;
        Ok(self.pool.select_theory([theory, alternative]))
    }

    /// Searches for rules for the positives that the theory misses, and then for a replacement of each rule.
    fn revise_theory(
        &mut self,
        mut theory: Vec<RuleId>,
        beam: BeamParameters,
    ) -> Result<Vec<RuleId>> {
        while !self.should_stop(&theory) {
            let Some(rule) = self.learn_rule(&self.get_uncovered(&theory), beam)? else {
                break;
            };
            let old_length = self.pool.compute_description_length(&theory);
            theory = self
                .pool
                .select_theory([[&theory[..], &[rule]].concat(), theory]);
            if self.pool.compute_description_length(&theory) >= old_length {
                break;
            }
        }
        for id in theory.clone() {
            if theory.contains(&id) && !self.should_stop(&theory) {
                theory = self.replace_rule(theory, id, beam)?;
            }
        }
        Ok(theory)
    }

    fn replace_rule(
        &mut self,
        theory: Vec<RuleId>,
        id: RuleId,
        beam: BeamParameters,
    ) -> Result<Vec<RuleId>> {
        let others = theory
            .iter()
            .copied()
            .filter(|&other| other != id)
            .collect_vec();
        let uncovered = self.get_uncovered(&others);
        let mut search = RuleSearch::new(&mut self.pool, &uncovered, self.parameters, beam);
        let has_low_precision = search.has_low_precision(id);
        let pruned = search.prune_rule(id)?;
        let regrown = Vec::from_iter(self.refine_rule(pruned, &uncovered, beam)?);
        // A rule of low precision may stand for several precise ones.
        let relearned = if has_low_precision {
            self.cover_positives(uncovered, beam)?
        } else {
            Vec::from_iter(self.learn_rule(&uncovered, beam)?)
        };
        Ok(self.pool.select_theory([
            theory,
            [&others[..], &regrown].concat(),
            [others, relearned].concat(),
        ]))
    }

    fn get_uncovered(&self, theory: &[RuleId]) -> ExampleSets {
        self.pool
            .problem
            .examples
            .exclude_covered(&self.pool.compute_coverage(theory))
    }

    fn should_stop(&self, theory: &[RuleId]) -> bool {
        let context = self.pool.space.get_context();
        if context.get_budget_fraction() > 1.0 {
            context
                .lock_limits_reached()
                .insert(LimitReached::WorkBudget);
            return true;
        }
        context.is_cancelled() || self.is_final(theory)
    }

    /// Whether the theory is exact, and each rule saves too many bits to fit by chance.
    fn is_final(&self, theory: &[RuleId]) -> bool {
        let pool = &self.pool;
        let length = pool.compute_description_length(theory);
        pool.is_exact(theory)
            && (0..theory.len()).all(|index| {
                let others = [&theory[..index], &theory[index + 1..]].concat();
                let saving = pool.compute_description_length(&others) - length;
                saving
                    > self.parameters.final_compression_ratio * pool.get_entry(theory[index]).cost
            })
    }
}
