//! Explains an atom: a proof if it holds, and otherwise the literal on which each clause fails.

use indexmap::IndexMap;
use itertools::Itertools;

use super::inference::{AtomPrediction, Model, add_state_facts, combine_clauses};
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::engine::{Engine, Runner};
use crate::logic::{Clause, DecisionMode, Literal, Predicate, Term, Theory};
use crate::store::{ColumnSet, Name, Value};

/// Subproofs below this depth are [`Justification::Omitted`].
const MAX_PROOF_DEPTH: usize = 200;

pub enum AtomExplanation {
    Holds(Proof),
    /// The atom, and a failure for each clause whose head matches it.
    Fails(Term, Vec<ClauseFailure>),
    /// In an additive model: the atom, its prediction, and a proof for each clause that derives it.
    Weighted(Term, AtomPrediction, Vec<Proof>),
}

/// A goal with its variables bound, and why it holds.
pub struct Proof {
    pub goal: Term,
    pub justification: Justification,
}

pub enum Justification {
    Fact,
    /// A comparison, an arithmetic goal or a built-in.
    Computed,
    /// Negation as failure, with the failures of the clauses for the negated goal.
    Negation(Vec<ClauseFailure>),
    /// A clause, and a proof of each of its body literals.
    Rule(Clause, Vec<Proof>),
    /// Proved earlier in the same explanation, or deeper than [`MAX_PROOF_DEPTH`].
    Omitted,
}

pub struct ClauseFailure {
    pub clause: Clause,
    /// The longest satisfiable prefix of the body, under one of its solutions.
    pub satisfied_literals: Vec<Term>,
    /// The next literal, which fails under every solution of the prefix.
    pub failed_literal: Term,
    /// If `failed_literal` is a negation, a proof of the negated goal.
    pub counterexample: Option<Proof>,
}

impl Model {
    /// Explains `atom` in the state `facts`.
    pub(crate) fn explain(&self, atom: &Term, facts: &[Term]) -> Result<AtomExplanation> {
        let predicate = self.validate_atom(atom)?;
        let engine = match self.generate_lexical_facts(facts.iter().chain([atom]))? {
            Some(lexical_facts) => self.engine.with_program(&lexical_facts),
            None => self.engine.clone(),
        };
        let engine = add_state_facts(&engine, facts, &self.theory.targets);
        let theory_clauses = self
            .theory
            .clauses
            .iter()
            .sorted_by(|left, right| right.weight().total_cmp(&left.weight()));
        let mut prover = Prover {
            engine: &engine,
            runner: Runner::new(&engine),
            clauses: theory_clauses.chain(&self.background_rules).collect(),
            derivations: IndexMap::new(),
            expanded_goals: Vec::new(),
        };
        if self.theory.decision_mode == DecisionMode::Sum
            && self.theory.targets.contains(&predicate)
        {
            prover.explain_additive(&self.theory, atom)
        } else if prover
            .solve_goals(&[], std::slice::from_ref(atom))?
            .is_empty()
        {
            let failures = prover.find_failures(atom, 0)?;
            Ok(AtomExplanation::Fails(atom.clone(), failures))
        } else {
            Ok(AtomExplanation::Holds(prover.prove_goal(atom, 0)?))
        }
    }

    /// Returns the predicate of `atom`, which must be ground and defined.
    fn validate_atom(&self, atom: &Term) -> Result<Predicate> {
        let is_ground = Term::to_tuple(atom.args(), self.engine.values()).is_some();
        let Some(predicate) = atom.predicate().filter(|_| is_ground) else {
            let error = Diagnostic::error(format!("{atom} is not a valid example"));
            return Err(error
                .with_hint("an example is an atom without variables")
                .into());
        };
        if !self.engine.is_defined(&predicate) {
            let error = Diagnostic::error(format!("the theory does not define {predicate}"));
            let hint = format!("its targets are {}", self.theory.targets.iter().join(", "));
            return Err(error.with_hint(hint).into());
        }
        Ok(predicate)
    }
}

/// A clause, and its body under a substitution.
#[derive(Clone)]
struct ClauseInstance<'c> {
    clause: &'c Clause,
    body: Vec<Term>,
}

struct Prover<'c> {
    engine: &'c Engine,
    /// Shared by all queries, so that the tables of a recursive predicate are computed once.
    runner: Runner<'c>,
    /// The theory's clauses by descending confidence, followed by the background's.
    clauses: Vec<&'c Clause>,
    /// The instance selected to prove each goal; `None` for a fact or a built-in.
    derivations: IndexMap<Term, Option<ClauseInstance<'c>>>,
    /// The goals whose proof is already part of the explanation.
    expanded_goals: Vec<Term>,
}

impl<'c> Prover<'c> {
    fn explain_additive(&mut self, theory: &Theory, atom: &Term) -> Result<AtomExplanation> {
        let mut firing_clauses = Vec::new();
        let mut proofs = Vec::new();
        for ClauseInstance { clause, body } in self.match_clauses(atom)? {
            let Some(body) = self.solve_goals(&body, &body)?.into_iter().next() else {
                continue;
            };
            firing_clauses.extend(theory.clauses.element_offset(clause));
            proofs.push(Proof {
                goal: atom.clone(),
                justification: self.prove_body(clause, &body, 0)?,
            });
        }
        let prediction = combine_clauses(theory, &firing_clauses);
        Ok(AtomExplanation::Weighted(atom.clone(), prediction, proofs))
    }

    /// Instantiates `templates` with each solution of `goals`, in the standard order of terms.
    fn solve_goals(&self, templates: &[Term], goals: &[Term]) -> Result<Vec<Vec<Term>>> {
        let variables = goals
            .iter()
            .flat_map(Literal::collect_bound_variables)
            .unique()
            .collect_vec();
        let head = Term::call("query", variables.iter().cloned().map(Term::Var));
        let procedure = self
            .engine
            .plan_procedure(&Clause::new(head, goals.to_vec()), ColumnSet::default())?;
        let answers = self.runner.compute_answers(&procedure, &[])?;
        let solutions = answers
            .rows()
            .sorted_by(|left, right| self.engine.values().compare_rows(left, right))
            .map(|row| self.instantiate_terms(templates, &variables, row));
        Ok(solutions.collect())
    }

    fn instantiate_terms(&self, terms: &[Term], variables: &[Name], row: &[Value]) -> Vec<Term> {
        let instances = terms.iter().map(|term| {
            term.substitute_variables(|name| {
                let index = variables.iter().position(|variable| variable == name)?;
                Some(Term::from_value(row[index], self.engine.values()))
            })
        });
        instances.collect()
    }

    /// The clauses whose heads unify with `atom`, each under that unifier.
    fn match_clauses(&self, atom: &Term) -> Result<Vec<ClauseInstance<'c>>> {
        let mut instances = Vec::new();
        for &clause in &self.clauses {
            if Some(clause.predicate()) != atom.predicate() {
                continue;
            }
            let body = name_anonymous_variables(&clause.body, "_");
            let unification = Term::call("=", [clause.head.clone(), atom.clone()]);
            for body in self.solve_goals(&body, &[unification])? {
                instances.push(ClauseInstance { clause, body });
            }
        }
        Ok(instances)
    }

    /// The goals of `body` that are mutually recursive with `predicate`.
    fn iter_recursive_goals<'b>(
        &self,
        predicate: &Predicate,
        body: &'b [Term],
    ) -> impl Iterator<Item = &'b Term> {
        body.iter().filter(|goal| {
            goal.predicate()
                .is_some_and(|other| self.engine.is_mutually_recursive(predicate, &other))
        })
    }

    /// Selects a derivation for `root` and for its recursive subgoals. The search is breadth-first,
    /// and an instance is eligible only once its recursive goals have derivations, so no proof is
    /// circular.
    fn select_derivations(&mut self, root: &Term) -> Result<()> {
        let predicate = root.predicate().expect("a goal that holds is callable");
        let mut queue: IndexMap<Term, Vec<ClauseInstance>> =
            IndexMap::from([(root.clone(), Vec::new())]);
        // For each subgoal, the indexes in `queue` of the goals that depend on it.
        let mut dependents: IndexMap<Term, Vec<usize>> = IndexMap::new();
        let mut goal_index = 0;
        while !self.derivations.contains_key(root)
            && let Some((goal, _)) = queue.get_index(goal_index)
        {
            for ClauseInstance { clause, body } in self.match_clauses(goal)? {
                for body in self.solve_goals(&body, &body)? {
                    for subgoal in self.iter_recursive_goals(&predicate, &body) {
                        queue.entry(subgoal.clone()).or_default();
                        let goal_indexes = dependents.entry(subgoal.clone()).or_default();
                        goal_indexes.push(goal_index);
                    }
                    queue[goal_index].push(ClauseInstance { clause, body });
                }
            }
            let mut worklist = vec![goal_index];
            while let Some(index) = worklist.pop() {
                let (goal, instances) = queue.get_index(index).expect("the goal is queued");
                if self.try_derive_goal(&predicate, goal, instances) {
                    worklist.extend(dependents.get(goal).into_iter().flatten());
                }
            }
            goal_index += 1;
        }
        Ok(())
    }

    /// Records a derivation of `goal` if it is a fact or one of `instances` is eligible. Returns
    /// whether a new derivation was recorded.
    fn try_derive_goal(
        &mut self,
        predicate: &Predicate,
        goal: &Term,
        instances: &[ClauseInstance<'c>],
    ) -> bool {
        if self.derivations.contains_key(goal) {
            return false;
        }
        if self.engine.has_fact(goal) || instances.is_empty() {
            self.derivations.insert(goal.clone(), None);
            return true;
        }
        let eligible = instances.iter().find(|instance| {
            self.iter_recursive_goals(predicate, &instance.body)
                .all(|subgoal| self.derivations.contains_key(subgoal))
        });
        if let Some(instance) = eligible {
            self.derivations
                .insert(goal.clone(), Some(instance.clone()));
        }
        eligible.is_some()
    }

    /// Builds the proof of `goal`, which must hold.
    fn prove_goal(&mut self, goal: &Term, depth: usize) -> Result<Proof> {
        let justification = match Literal::from_term(goal) {
            _ if depth > MAX_PROOF_DEPTH || self.expanded_goals.contains(goal) => {
                Justification::Omitted
            }
            Literal::Call(_) => self.prove_call(goal, depth)?,
            Literal::Not(negated)
                if Term::to_tuple(negated.args(), self.engine.values()).is_some() =>
            {
                Justification::Negation(self.find_failures(negated, depth + 1)?)
            }
            Literal::Not(_) => Justification::Negation(Vec::new()),
            _ => Justification::Computed,
        };
        Ok(Proof {
            goal: goal.clone(),
            justification,
        })
    }

    fn prove_call(&mut self, goal: &Term, depth: usize) -> Result<Justification> {
        if !self.derivations.contains_key(goal) {
            self.select_derivations(goal)?;
        }
        match self.derivations.get(goal).cloned().flatten() {
            Some(instance) => {
                self.expanded_goals.push(goal.clone());
                self.prove_body(instance.clause, &instance.body, depth)
            }
            None if self.engine.has_fact(goal) => Ok(Justification::Fact),
            None => Ok(Justification::Computed),
        }
    }

    fn prove_body(
        &mut self,
        clause: &Clause,
        body: &[Term],
        depth: usize,
    ) -> Result<Justification> {
        let subproofs = body
            .iter()
            .map(|goal| self.prove_goal(goal, depth + 1))
            .try_collect()?;
        Ok(Justification::Rule(clause.clone(), subproofs))
    }

    /// Finds the first failing literal of each clause whose head matches `atom`.
    fn find_failures(&mut self, atom: &Term, depth: usize) -> Result<Vec<ClauseFailure>> {
        let mut failures = Vec::new();
        for ClauseInstance { clause, body } in self.match_clauses(atom)? {
            let body = Literal::order_for_execution(&body);
            let Some(failed_index) = self.find_failing_literal(&body)? else {
                continue;
            };
            let prefix = &body[..=failed_index];
            let witness = match self.solve_goals(prefix, &body[..failed_index]) {
                Ok(solutions) => solutions.into_iter().next(),
                // The prefix cannot be enumerated alone, so it is shown with its variables.
                Err(Error::Failed(_) | Error::ResourceLimit(_)) => None,
                Err(error) => return Err(error),
            };
            let mut satisfied_literals = witness.unwrap_or_else(|| prefix.to_vec());
            let failed_literal = satisfied_literals.pop().expect("the prefix is not empty");
            failures.push(ClauseFailure {
                clause: clause.clone(),
                counterexample: self.find_counterexample(&failed_literal, depth)?,
                satisfied_literals,
                failed_literal,
            });
        }
        Ok(failures)
    }

    /// The index of the last literal of the shortest unsatisfiable prefix of `body`.
    fn find_failing_literal(&self, body: &[Term]) -> Result<Option<usize>> {
        for index in 0..body.len() {
            let prefix = Clause::new(Term::atom("prefix"), body[..=index].to_vec());
            let procedure = match self.engine.plan_procedure(&prefix, ColumnSet::default()) {
                Ok(procedure) => procedure,
                // A literal whose inputs only later literals bind is not the one that fails.
                Err(Error::Failed(_)) => continue,
                Err(error) => return Err(error),
            };
            if !self.runner.has_answer(&procedure, &[])? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// If `failed_literal` is a negation, proves an instance of the negated goal.
    fn find_counterexample(
        &mut self,
        failed_literal: &Term,
        depth: usize,
    ) -> Result<Option<Proof>> {
        if let Literal::Not(negated) = Literal::from_term(failed_literal)
            && negated.predicate().is_some()
        {
            let goals = name_anonymous_variables(std::slice::from_ref(negated), "_Denied");
            if let Some(goal) = self.solve_goals(&goals, &goals)?.iter().flatten().next() {
                return self.prove_goal(goal, depth + 1).map(Some);
            }
        }
        Ok(None)
    }
}

/// Replaces each `_` in `literals` by `prefix` and a number, so that a proof can show its value.
fn name_anonymous_variables(literals: &[Term], prefix: &str) -> Vec<Term> {
    let mut variable_count = 0;
    let named = literals.iter().map(|literal| {
        Literal::name_anonymous_variables(literal, &mut || {
            variable_count += 1;
            Term::var(format!("{prefix}{variable_count}"))
        })
    });
    named.collect()
}
