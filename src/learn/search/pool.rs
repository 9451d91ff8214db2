//! Every rule that the search has evaluated, and the selection of a theory among them by description length.

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::context::LimitReached;
use super::covering::CoveringProblem;
use super::examples::CoverageCounts;
use super::mdl::{MdlCosts, compute_evidence};
use super::rule::Rule;
use super::space::HypothesisSpace;
use crate::diagnostics::Result;
use crate::store::Bitset;

/// Differences in bits below this are rounding errors.
const EPSILON: f64 = 1e-9;

/// The index of a rule in its pool.
pub type RuleId = usize;

/// A rule to evaluate, and the rules of the pool that bound its coverage.
pub struct PoolRequest<L> {
    pub rule: Rule<L>,
    /// It covers all that this rule covers.
    pub generalizes: Option<RuleId>,
    /// It covers nothing that this rule does not.
    pub specializes: Option<RuleId>,
}

impl<L> PoolRequest<L> {
    pub fn new(rule: Rule<L>) -> PoolRequest<L> {
        PoolRequest {
            rule,
            generalizes: None,
            specializes: None,
        }
    }

    pub fn from_generalization(rule: Rule<L>, of: RuleId) -> PoolRequest<L> {
        PoolRequest {
            generalizes: Some(of),
            ..PoolRequest::new(rule)
        }
    }

    pub fn from_specialization(rule: Rule<L>, of: RuleId) -> PoolRequest<L> {
        PoolRequest {
            specializes: Some(of),
            ..PoolRequest::new(rule)
        }
    }
}

pub struct PoolEntry {
    pub covered: Bitset,
    pub cost: f64,
    /// Whether it satisfies the constraints on a finished rule.
    pub is_admissible: bool,
}

pub struct RulePool<'a, S: HypothesisSpace> {
    pub space: &'a S,
    /// All the examples on which the rules are evaluated.
    pub problem: CoveringProblem,
    pub costs: MdlCosts,
    /// The fewest positives that an admissible rule covers. A pure join is the only rule that may cover just
    /// one, unless there is only one or the user allows it.
    pub min_positives: usize,
    entries: IndexMap<Rule<S::Literal>, PoolEntry, FxBuildHasher>,
}

impl<'a, S: HypothesisSpace> RulePool<'a, S> {
    pub fn new(
        space: &'a S,
        problem: CoveringProblem,
        costs: MdlCosts,
        min_positives: usize,
    ) -> Self {
        RulePool {
            space,
            problem,
            costs,
            min_positives,
            entries: IndexMap::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get_rule(&self, id: RuleId) -> &Rule<S::Literal> {
        self.entries
            .get_index(id)
            .expect("the id is from this pool")
            .0
    }

    pub fn get_entry(&self, id: RuleId) -> &PoolEntry {
        &self.entries[id]
    }

    /// The id of a rule that has been added.
    pub fn get_id(&self, rule: &Rule<S::Literal>) -> RuleId {
        self.entries
            .get_index_of(rule)
            .expect("the rule is in the pool")
    }

    /// `None` if the rule cannot be evaluated.
    pub fn add_rule(&mut self, request: PoolRequest<S::Literal>) -> Result<Option<RuleId>> {
        Ok(self.add_rules(vec![request])?[0])
    }

    /// Evaluates the rules that are new, in parallel.
    pub fn add_rules(
        &mut self,
        requests: Vec<PoolRequest<S::Literal>>,
    ) -> Result<Vec<Option<RuleId>>> {
        let new_requests = requests
            .iter()
            .filter(|request| !self.entries.contains_key(&request.rule))
            .unique_by(|request| &request.rule)
            .collect_vec();
        let entries: Vec<_> = new_requests
            .par_iter()
            .map(|request| self.evaluate_rule(request))
            .collect();
        for (request, entry) in new_requests.into_iter().zip(entries) {
            if let Some(entry) = entry? {
                self.entries.insert(request.rule.clone(), entry);
            }
        }
        Ok(requests
            .iter()
            .map(|request| self.entries.get_index_of(&request.rule))
            .collect())
    }

    fn evaluate_rule(&self, request: &PoolRequest<S::Literal>) -> Result<Option<PoolEntry>> {
        let rule = &request.rule;
        let mut undecided = match request.specializes {
            Some(id) => self.entries[id].covered.clone(),
            None => self.problem.examples.union(),
        };
        if let Some(id) = request.generalizes {
            undecided.difference_with(&self.entries[id].covered);
        }
        let coverage = self.space.compute_coverage(rule, &undecided);
        let Some(mut covered) = self.space.get_context().skip_or_fail(coverage)? else {
            return Ok(None);
        };
        if let Some(id) = request.generalizes {
            covered.union_with(&self.entries[id].covered);
        }
        Ok(Some(PoolEntry {
            cost: self.costs.compute_rule_cost(self.space, rule),
            is_admissible: self.is_admissible(rule, self.problem.examples.count_covered(&covered)),
            covered,
        }))
    }

    fn is_admissible(&self, rule: &Rule<S::Literal>, counts: CoverageCounts) -> bool {
        let constraints = &self.space.get_context().constraints;
        let is_valid = if self.problem.exception_depth > 0 {
            // An exception without conditions would cancel its whole rule.
            !rule.body.is_empty()
        } else {
            constraints.allows_errors(counts.positives, counts.negatives)
                && self.space.is_complete(rule)
        };
        is_valid
            && counts.positives >= self.min_positives
            && (counts.positives > 1
                || self.space.is_pure_join(rule)
                || self.problem.examples.positives.count_ones(..) == 1
                || constraints.min_positives.is_some())
    }

    /// The examples that any rule of the theory covers.
    pub fn compute_coverage(&self, theory: &[RuleId]) -> Bitset {
        let mut covered = Bitset::with_capacity(self.problem.examples.positives.len());
        for &id in theory {
            covered.union_with(&self.entries[id].covered);
        }
        covered
    }

    /// The positives that are not in `covered`, and the negatives that are.
    fn count_errors(&self, covered: &Bitset) -> CoverageCounts {
        let examples = &self.problem.examples;
        let counts = examples.count_covered(covered);
        CoverageCounts::new(
            examples.positives.count_ones(..) - counts.positives,
            counts.negatives,
        )
    }

    pub fn is_exact(&self, theory: &[RuleId]) -> bool {
        self.count_errors(&self.compute_coverage(theory)) == CoverageCounts::default()
    }

    fn sum_costs(&self, theory: &[RuleId]) -> f64 {
        theory.iter().map(|&id| self.entries[id].cost).sum()
    }

    /// The bits of the rules, and of their errors.
    pub fn compute_description_length(&self, theory: &[RuleId]) -> f64 {
        let errors = self.count_errors(&self.compute_coverage(theory));
        self.sum_costs(theory)
            + self
                .costs
                .compute_error_cost(errors.positives, errors.negatives)
    }

    fn count_clauses(&self, theory: &[RuleId]) -> usize {
        theory
            .iter()
            .map(|&id| self.get_rule(id).count_clauses())
            .sum()
    }

    /// Whether the theory is exact, or saves more bits on the labels than it costs. The description length
    /// cannot tell: where nearly half the examples are errors, it favours rules that fit by chance.
    pub fn is_significant(&self, theory: &[RuleId]) -> bool {
        let total = self.problem.examples.count_all();
        let covered = self
            .problem
            .examples
            .count_covered(&self.compute_coverage(theory));
        // With the rules there are two rates of positives to encode, and not one.
        let second_rate_bits = ((total.positives + total.negatives) as f64).log2() / 2.0;
        covered == CoverageCounts::new(total.positives, 0)
            || compute_evidence(total, covered) >= second_rate_bits + self.sum_costs(theory)
    }

    /// The shortest theory within the clause budget that local search reaches from any of `starts`.
    pub fn select_theory(&self, starts: impl IntoIterator<Item = Vec<RuleId>>) -> Vec<RuleId> {
        let options = self.list_cheapest_rules();
        starts
            .into_iter()
            .map(|start| self.search_locally(start, &options))
            .min_by(|a, b| {
                self.compute_description_length(a)
                    .total_cmp(&self.compute_description_length(b))
            })
            .unwrap_or_default()
    }

    /// The cheapest admissible rule for each distinct coverage.
    fn list_cheapest_rules(&self) -> Vec<RuleId> {
        let mut cheapest = IndexMap::<&Bitset, RuleId, FxBuildHasher>::default();
        for (id, entry) in self
            .entries
            .values()
            .enumerate()
            .filter(|(_, entry)| entry.is_admissible)
        {
            let best = cheapest.entry(&entry.covered).or_insert(id);
            if entry.cost < self.entries[*best].cost - EPSILON {
                *best = id;
            }
        }
        cheapest.into_values().collect()
    }

    /// Tries to replace each rule by others, and starts again after each improvement.
    fn search_locally(&self, start: Vec<RuleId>, options: &[RuleId]) -> Vec<RuleId> {
        let mut theory = self.add_greedily(self.remove_greedily(start), options, None);
        let mut index = 0;
        while index < theory.len() && !self.space.get_context().is_cancelled() {
            let mut others = theory.clone();
            let removed = others.remove(index);
            let alternative = self.add_greedily(others, options, Some(removed));
            if self.compute_description_length(&alternative)
                < self.compute_description_length(&theory) - EPSILON
            {
                theory = alternative;
                index = 0;
            } else {
                index += 1;
            }
        }
        theory
    }

    /// Removes the least useful rule while that shortens the description, or the clause budget is exceeded.
    fn remove_greedily(&self, mut theory: Vec<RuleId>) -> Vec<RuleId> {
        theory.retain(|&id| self.entries[id].is_admissible);
        loop {
            let shortest = (0..theory.len())
                .rev()
                .map(|index| [&theory[..index], &theory[index + 1..]].concat())
                .map(|others| (self.compute_description_length(&others), others))
                .min_by(|a, b| a.0.total_cmp(&b.0));
            let is_over_budget = self.count_clauses(&theory) > self.problem.clause_budget;
            match shortest {
                Some((length, others))
                    if is_over_budget || length <= self.compute_description_length(&theory) =>
                {
                    theory = others;
                }
                _ => return theory,
            }
        }
    }

    /// Adds the most useful of `options` while that shortens the description.
    fn add_greedily(
        &self,
        mut theory: Vec<RuleId>,
        options: &[RuleId],
        excluded: Option<RuleId>,
    ) -> Vec<RuleId> {
        while let Some(id) = self.find_best_addition(&theory, options, excluded) {
            theory.push(id);
            theory = self.remove_greedily(theory);
        }
        theory
    }

    fn find_best_addition(
        &self,
        theory: &[RuleId],
        options: &[RuleId],
        excluded: Option<RuleId>,
    ) -> Option<RuleId> {
        let covered = self.compute_coverage(theory);
        let uncovered = self.problem.examples.exclude_covered(&covered);
        let errors = self.count_errors(&covered);
        let error_cost = self
            .costs
            .compute_error_cost(errors.positives, errors.negatives);
        let clause_count = self.count_clauses(theory);

        let mut best = None;
        let mut best_change = -EPSILON;
        for &id in options.iter().filter(|&&id| Some(id) != excluded) {
            let entry = &self.entries[id];
            let added = uncovered.count_covered(&entry.covered);
            let new_error_cost = self.costs.compute_error_cost(
                errors.positives - added.positives,
                errors.negatives + added.negatives,
            );
            let change = entry.cost + new_error_cost - error_cost;
            if change >= -EPSILON {
                continue;
            }
            if clause_count + self.get_rule(id).count_clauses() > self.problem.clause_budget {
                self.record_clause_limit();
            } else if change < best_change {
                best = Some(id);
                best_change = change;
            }
        }
        best
    }

    fn record_clause_limit(&self) {
        let context = self.space.get_context();
        if let Some(limit) = context.constraints.max_clauses {
            context
                .lock_limits_reached()
                .insert(LimitReached::MaxClauses(limit));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::test_space::SetSpace;
    use super::super::weights::ExampleWeights;
    use super::*;

    /// Of 16 examples the first 6 are positive. Rules 0 and 1 cover them, and rule 2 adds only negatives.
    fn select_theory(clause_budget: usize) -> Vec<RuleId> {
        let space = SetSpace::new(16, &[&[0, 1, 2, 3], &[4, 5], &[0, 1, 6, 7, 8]]);
        let examples = space.label_examples(&[0, 1, 2, 3, 4, 5]);
        let costs = MdlCosts::new(3, examples.count_all(), 1.0);
        let problem = CoveringProblem::new(examples, ExampleWeights::new(None), clause_budget);
        let mut pool = RulePool::new(&space, problem, costs, 2);
        pool.add_rules(
            (0..3)
                .map(|index| PoolRequest::new(Rule::from_body(vec![index])))
                .collect(),
        )
        .unwrap();
        pool.select_theory([vec![2]])
    }

    #[test]
    fn selection_replaces_a_poor_start_by_the_exact_theory() {
        assert_eq!(select_theory(usize::MAX), [0, 1]);
    }

    #[test]
    fn selection_keeps_the_most_useful_rule_within_the_clause_budget() {
        assert_eq!(select_theory(1), [0]);
    }
}
