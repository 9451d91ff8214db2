//! What a rule may test in a state: its facts, the episode's history, what the background derives,
//! and the names that are constants.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::bias::IgnoredPredicates;
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::engine::Engine;
use crate::experience::{
    ADVICE, AIM, AVOID, Analysis, ExperienceLog, History, PROMISE, StateAbstraction, StepIndex,
};
use crate::learn::invention::ConstantCosts;
use crate::lexicon::is_lexical;
use crate::logic::{Clause, Literal, Predicate, Term};
use crate::model::add_state_facts;
use crate::task::{EpisodeStep, Task};

/// The history of a longer episode is not learned from, since it grows with each step.
const MAX_HISTORY_LENGTH: usize = 500;
/// Of a larger background relation, a state has only the rows about the arguments of its actions.
const MAX_RELATION_SIZE: usize = 300;
const RECURRING_NAME_COST: f64 = 0.5;
const RARE_NAME_COST: f64 = 1.0;
/// A rare name is a constant only if it occurs in this many episodes.
const MIN_EPISODE_COUNT: usize = 3;

/// A step whose state is needed, and the actions that will be tested in it.
pub struct StateRequest<'a> {
    pub step: StepIndex,
    pub actions: Vec<&'a Term>,
}

pub struct StateDescriber {
    pub engine: Engine,
    /// Records what the background reads.
    history: History,
    /// The background's predicates that a rule may test.
    testable_predicates: Vec<Predicate>,
    ignored: IgnoredPredicates,
}

impl StateDescriber {
    pub fn new(task: &Task, watch: &Watch) -> StateDescriber {
        let mut background = task
            .background
            .without_predicates(&[EpisodeStep::PREDICATE]);
        let rule_heads = background.rules.iter().map(Clause::predicate);
        let mut testable_predicates = rule_heads
            .chain(background.facts.keys().cloned())
            .sorted()
            .dedup()
            .collect_vec();

        // What the background calls and does not define is a fact of the state.
        let static_engine = Engine::new(&background, &task.settings, watch);
        let calls = task.background.rules.iter().flat_map(Clause::calls);
        for predicate in calls.filter_map(Term::predicate) {
            if !static_engine.is_defined(&predicate) {
                background.relation_mut(predicate);
            }
        }
        let engine = Engine::new(&background, &task.settings, watch);
        let agent_predicates = [AIM, PROMISE, ADVICE, AVOID];
        let dependents = engine.find_dependents(&agent_predicates);
        testable_predicates.retain(|predicate| {
            !agent_predicates.contains(predicate) && !dependents.contains(&predicate)
        });
        StateDescriber {
            history: History::from_clauses(&task.background.rules),
            testable_predicates,
            ignored: IgnoredPredicates::new(task, &engine),
            engine,
        }
    }

    /// The testable facts of each of `requests`.
    pub fn describe_states(
        &self,
        log: &ExperienceLog,
        requests: &[StateRequest],
        includes_history: bool,
    ) -> Result<Vec<Vec<Term>>> {
        let order = (0..requests.len())
            .sorted_by_key(|&index| requests[index].step)
            .collect_vec();
        let episodes =
            order.par_chunk_by(|&a, &b| requests[a].step.episode == requests[b].step.episode);
        let described = episodes.flat_map_iter(|indexes| {
            let steps = &log.episodes[requests[indexes[0]].step.episode].steps;
            let includes_history = includes_history && steps.len() <= MAX_HISTORY_LENGTH;
            let mut history = self.history.clone();
            if includes_history {
                history.record_events();
            }
            let mut replayed_count = 0;
            indexes.iter().map(move |&index| {
                let step_index = requests[index].step.step;
                if history.is_recording() {
                    for step in &steps[replayed_count..step_index] {
                        history.replay_step(&log.expand_step(step));
                    }
                    replayed_count = step_index;
                }
                let step = log.expand_step(&steps[step_index]);
                let all_facts = history.observe_state(&step.facts, &step.admissible);
                let mut facts = step.facts;
                let history_facts = all_facts[facts.len()..].iter();
                facts.extend(
                    history_facts
                        .filter(|fact| includes_history && History::is_event(fact))
                        .cloned(),
                );
                facts.extend(self.derive_facts(&all_facts, &requests[index].actions)?);
                facts.retain(|fact| self.is_testable(fact));
                for fact in facts.iter_mut().filter(|fact| self.is_shadowed(fact)) {
                    *fact = Term::call(EpisodeStep::HOLDS.name, [fact.clone()]);
                }
                Ok((index, facts))
            })
        });
        let mut described: Vec<_> = described.collect::<Result<_>>()?;
        described.sort_unstable_by_key(|(index, _)| *index);
        Ok(described.into_iter().map(|(_, facts)| facts).collect())
    }

    fn derive_facts(&self, facts: &[Term], actions: &[&Term]) -> Result<Vec<Term>> {
        let mut derived_facts = Vec::new();
        if self.testable_predicates.is_empty() {
            return Ok(derived_facts);
        }
        let engine = add_state_facts(&self.engine, facts, &[]);
        let arguments = actions.iter().flat_map(|action| action.args());
        let arguments: FxHashSet<_> = arguments
            .filter_map(|argument| argument.to_value(engine.values()))
            .collect();
        for predicate in &self.testable_predicates {
            let Some(relation) = engine.compute_relation(predicate)? else {
                continue;
            };
            let is_small = relation.len() <= MAX_RELATION_SIZE;
            let rows = relation
                .rows()
                .filter(|row| is_small || row.iter().any(|value| arguments.contains(value)));
            derived_facts.extend(rows.map(|row| predicate.build_atom(row, engine.values())));
        }
        Ok(derived_facts)
    }

    /// Whether a call of the fact's predicate would reach a built-in or the taxonomy instead.
    fn is_shadowed(&self, fact: &Term) -> bool {
        fact.predicate().is_some_and(|predicate| {
            !self.testable_predicates.contains(&predicate)
                && (is_lexical(&predicate) || self.engine.is_reserved(&predicate))
        })
    }

    fn is_testable(&self, fact: &Term) -> bool {
        matches!(Literal::from_term(fact), Literal::Call(_))
            && fact
                .predicate()
                .is_some_and(|predicate| !self.ignored.contains(&predicate))
    }

    /// The names that rules may mention: those of the background and those that recur across
    /// instances. Rare ones count too, unless the outcomes show that names do not matter.
    pub fn list_constants(&self, analysis: &Analysis, states: &[Vec<Term>]) -> ConstantCosts {
        let log = analysis.log;
        let names = log.count_names();
        let allows_rare_names = match analysis.graph.get_abstraction() {
            StateAbstraction::Anonymous => !analysis.is_graph_sufficient,
            StateAbstraction::NamedConstants(_) => false,
            _ => true,
        };
        let mut costs = ConstantCosts::default();
        for (&name, &count) in &names.counts {
            if names.is_recurring(count) {
                costs.insert(name.clone(), RECURRING_NAME_COST);
            } else if allows_rare_names && count.episode_count >= MIN_EPISODE_COUNT {
                costs.insert(name.clone(), RARE_NAME_COST);
            }
        }
        if !self.testable_predicates.is_empty() {
            let arguments = states.iter().flatten().flat_map(Term::args);
            let background_names = arguments.filter(|name| !names.counts.contains_key(name));
            costs.extend(background_names.map(|name| (name.clone(), RECURRING_NAME_COST)));
        }
        costs
    }
}

/// Removes the rare names that are the object of one of `actions`, so that rules about their
/// classes are learned instead.
pub fn remove_rare_objects<'a>(costs: &mut ConstantCosts, actions: impl Iterator<Item = &'a Term>) {
    for object in actions.filter_map(|action| action.args().first()) {
        if costs.get(object) == Some(&RARE_NAME_COST) {
            costs.remove(object);
        }
    }
}
