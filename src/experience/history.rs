//! The history of an agent's episode, as facts that rules can read.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::logic::{Clause, Term};
use crate::task::EpisodeStep;

/// The names and arities of `admissible(Action)`, `saw(Fact)`, `offered(Action)`,
/// `offered(Action, Fact)`, `tried(Action)`, `rewarded(Action)` and `led(Action, Before, After)`.
const HISTORY_PREDICATES: [(&str, usize); 7] = [
    ("admissible", 1),
    ("saw", 1),
    ("offered", 1),
    ("offered", 2),
    ("tried", 1),
    ("rewarded", 1),
    ("led", 3),
];

/// Those of them that a learned rule may test.
const EVENT_PREDICATES: [(&str, usize); 4] =
    [("saw", 1), ("tried", 1), ("rewarded", 1), ("led", 3)];

#[derive(Clone)]
struct ExecutedAction {
    action: Term,
    facts_before: Vec<Term>,
}

#[derive(Clone, Default)]
pub struct History {
    /// The goals with which rules read the history. Only facts that match one are recorded.
    goals: Vec<Term>,
    recorded_facts: IndexSet<Term, FxBuildHasher>,
    last_action: Option<ExecutedAction>,
}

impl History {
    /// An empty history that records the facts that `clauses` can read.
    pub fn from_clauses<'c>(clauses: impl IntoIterator<Item = &'c Clause>) -> History {
        let goals = clauses.into_iter().flat_map(Clause::calls);
        History {
            goals: goals
                .filter(|goal| is_history_goal(goal))
                .cloned()
                .collect(),
            ..History::default()
        }
    }

    /// Also records every fact that [`History::is_event`].
    pub fn record_events(&mut self) {
        let goals =
            EVENT_PREDICATES.map(|(name, arity)| Term::call(name, vec![Term::var("_"); arity]));
        self.goals.extend(goals);
    }

    pub fn is_event(fact: &Term) -> bool {
        fact.as_callable()
            .is_some_and(|(name, args)| EVENT_PREDICATES.contains(&(name, args.len())))
    }

    pub fn is_recording(&self) -> bool {
        !self.goals.is_empty()
    }

    /// Records the state of `step`, which may have been observed already, and its action.
    pub fn replay_step(&mut self, step: &EpisodeStep) {
        self.record_state(&step.facts, &step.admissible);
        self.record_action(&step.facts, &step.action, step.reward);
    }

    fn record_state(&mut self, facts: &[Term], admissible: &[Term]) {
        if let Some(last_action) = self.last_action.take() {
            self.record_transitions(&last_action, facts);
        }
        self.record_facts("saw", &[facts]);
        self.record_facts("offered", &[admissible]);
        self.record_facts("offered", &[admissible, facts]);
    }

    /// Records a state. Returns its `facts` followed by all history facts.
    pub fn observe_state(&mut self, facts: &[Term], admissible: &[Term]) -> Vec<Term> {
        self.record_state(facts, admissible);
        let mut all_facts = facts.to_vec();
        all_facts.extend(self.recorded_facts.iter().cloned());
        all_facts.extend(self.generate_facts("admissible", &[admissible]));
        all_facts
    }

    /// Records that `action` was executed in the state `facts`.
    fn record_action(&mut self, facts: &[Term], action: &Term, reward: f64) {
        let actions = std::slice::from_ref(action);
        self.record_facts("tried", &[actions]);
        if reward > 0.0 {
            self.record_facts("rewarded", &[actions]);
        }
        if self.is_recording() {
            self.last_action = Some(ExecutedAction {
                action: action.clone(),
                facts_before: facts.to_vec(),
            });
        }
    }

    /// Records `led/3` for each deleted and added fact that have the same first argument.
    fn record_transitions(&mut self, executed: &ExecutedAction, facts_after: &[Term]) {
        let [before, after] = [&executed.facts_before[..], facts_after].map(FxHashSet::from_iter);
        let added_facts = facts_after.iter().filter(|fact| !before.contains(fact));
        let added_by_subject = added_facts.into_group_map_by(|fact| fact.args().first());
        for deleted in executed
            .facts_before
            .iter()
            .filter(|fact| !after.contains(fact))
        {
            for &added in added_by_subject
                .get(&deleted.args().first())
                .into_iter()
                .flatten()
            {
                let args = [&executed.action, deleted, added];
                self.record_facts("led", &args.map(std::slice::from_ref));
            }
        }
    }

    fn record_facts(&mut self, name: &str, domains: &[&[Term]]) {
        let facts = self.generate_facts(name, domains);
        self.recorded_facts.extend(facts);
    }

    /// The facts `name(A1, ..., An)` with each `Ai` in `domains[i]` that match one of the goals.
    fn generate_facts(&self, name: &str, domains: &[&[Term]]) -> Vec<Term> {
        let mut facts = Vec::new();
        for (goal_name, patterns) in self.goals.iter().filter_map(Term::as_callable) {
            if goal_name != name || patterns.len() != domains.len() {
                continue;
            }
            let matching_args = patterns.iter().zip(domains).map(|(pattern, domain)| {
                let terms = domain.iter().filter(|term| is_match(pattern, term));
                terms.cloned().collect_vec()
            });
            for args in matching_args.multi_cartesian_product() {
                facts.push(Term::call(name, args));
            }
        }
        facts
    }
}

fn is_history_goal(goal: &Term) -> bool {
    goal.as_callable()
        .is_some_and(|(name, args)| HISTORY_PREDICATES.contains(&(name, args.len())))
}

/// Whether `term` matches `pattern`, with each occurrence of a variable treated as a wildcard.
fn is_match(pattern: &Term, term: &Term) -> bool {
    if let Some((pattern_name, pattern_args)) = pattern.as_callable()
        && let Some((name, args)) = term.as_callable()
    {
        let mut pairs = pattern_args.iter().zip(args);
        return pattern_name == name
            && pattern_args.len() == args.len()
            && pairs.all(|(pattern, arg)| is_match(pattern, arg));
    }
    matches!(pattern, Term::Var(_)) || pattern == term
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_term(text: &str) -> Term {
        text.parse().unwrap()
    }

    #[test]
    fn only_facts_that_a_goal_matches_are_recorded() {
        let body = ["tried(go(_))", "led(_, _, _)", "saw(key(_))"].map(parse_term);
        let mut history = History::from_clauses([&Clause::new(parse_term("p"), body.to_vec())]);
        let before = [parse_term("in(player, hall)")];
        assert_eq!(history.observe_state(&before, &[]), before);

        history.record_action(&before, &parse_term("go(north)"), 1.0);
        let expected = [
            "in(player, attic)",
            "tried(go(north))",
            "led(go(north), in(player, hall), in(player, attic))",
        ];
        let facts = history.observe_state(&[parse_term("in(player, attic)")], &[]);
        assert_eq!(facts, expected.map(parse_term));
    }
}
