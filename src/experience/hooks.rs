//! The predicates through which a background advises an agent. None of them describes the state, so
//! a learned rule never tests one.

use crate::logic::Predicate;

/// `aim(Action)`: the background requests the policy's score for a subgoal, admissible or not.
pub const AIM: Predicate = Predicate::new_static("aim", 1);

/// `promise(Action, Confidence)`: the agent supplies the policy's score for each `aim/1`.
pub const PROMISE: Predicate = Predicate::new_static("promise", 2);

/// `advice(Action, Score)`: the background supplies a heuristic score.
pub const ADVICE: Predicate = Predicate::new_static("advice", 2);

/// `avoid(Action)`: the background masks an action.
pub const AVOID: Predicate = Predicate::new_static("avoid", 1);
