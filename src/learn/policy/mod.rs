//! Learns a policy from an agent's experience. The state stays implicit: a rule's body is about the
//! facts that hold when its action is admissible.
//!
//! | module | job |
//! |---|---|
//! | `states` | the facts and constants that rules may test |
//! | `table`, `space` | the admissible actions of many states as bitsets, and the rules over them |
//! | `list_loss`, `list_proposals`, `list_search`, `list_rules` | a decision list, from the transition graph and demonstrations |
//! | `sample_search`, `assumed_negatives`, `name_rules`, `sampled_rules` | rules with confidences, from steps in states that do not repeat |
//! | `learner`, `from_trace` | the choice between the two, and the theory |

mod assumed_negatives;
mod from_trace;
mod learner;
mod list_loss;
mod list_proposals;
mod list_rules;
mod list_search;
mod name_rules;
mod parameters;
mod sample_search;
mod sampled_rules;
mod space;
mod states;
mod table;

pub use from_trace::learn_from_episodes;
pub use learner::{PolicyLearner, check_policy_settings};
pub use parameters::SearchEffort;
