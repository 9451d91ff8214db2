//! The recorded interaction of an agent with its environment.
//!
//! A predicate may name both an action and a fact of the state, such as `open(door)`. A rule body
//! refers to the fact as `holds(open(door))`.

use crate::logic::{Clause, Predicate, Term};

/// Steps in chronological order.
pub type Episode = Vec<EpisodeStep>;

/// One action of an agent, with the preceding state and the reward.
#[derive(Clone, Debug, PartialEq)]
pub struct EpisodeStep {
    /// The state before the action.
    pub facts: Vec<Term>,
    /// The admissible actions in that state. Empty if they are unknown.
    pub admissible: Vec<Term>,
    pub action: Term,
    pub reward: f64,
    /// Whether a teacher chose the action.
    pub is_demonstration: bool,
    /// Whether a step limit ended the episode after this step.
    pub is_truncated: bool,
}

impl EpisodeStep {
    pub fn new(facts: Vec<Term>, action: Term, reward: f64) -> EpisodeStep {
        EpisodeStep {
            facts,
            admissible: Vec::new(),
            action,
            reward,
            is_demonstration: false,
            is_truncated: false,
        }
    }

    /// A step that has no reward yet.
    pub fn from_choice(facts: &[Term], admissible: &[Term], action: Term) -> EpisodeStep {
        EpisodeStep {
            admissible: admissible.to_vec(),
            ..EpisodeStep::new(facts.to_vec(), action, 0.0)
        }
    }

    /// `step(Action, Reward, Facts)`.
    pub const PREDICATE: Predicate = Predicate::new_static("step", 3);
    /// `holds(Fact)`: `Fact` is in the current state, and its predicate also names an action.
    pub const HOLDS: Predicate = Predicate::new_static("holds", 1);
}

impl Clause {
    /// Wraps each call of an action predicate in the body in `holds/1`, so that it queries the
    /// state.
    pub(crate) fn wrap_action_calls(&self, is_action: impl Fn(&Predicate) -> bool) -> Clause {
        let action_calls: Vec<&Term> = self
            .calls()
            .filter(|call| call.predicate().is_some_and(|callee| is_action(&callee)))
            .collect();
        self.map_terms(|term| {
            term.replace_subterms(&mut |subterm| {
                // Compares addresses, since an equal term may also be the head or an argument.
                let is_action_call = action_calls.iter().any(|&call| std::ptr::eq(call, subterm));
                is_action_call.then(|| Term::call(EpisodeStep::HOLDS.name, [subterm.clone()]))
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::logic::Theory;

    #[test]
    fn only_calls_of_action_predicates_are_wrapped() {
        let theory: Theory = "open(X) :- not open(X), goal(open(X)).".parse().unwrap();
        let clause = theory.clauses[0].wrap_action_calls(|predicate| predicate.name == "open");
        let expected = "open(X) :- not holds(open(X)), goal(open(X)).";
        assert_eq!(clause.to_string(), expected);
    }
}
