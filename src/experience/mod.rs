//! An agent's experience, and which of its actions were good.
//!
//! | module | job |
//! |---|---|
//! | `log` | the episodes, with their terms and observations interned |
//! | `symmetry`, `abstraction` | which observations are the same state |
//! | `graph`, `values` | the transitions between states, and value iteration on them |
//! | `credit` | labels for the steps in states that do not repeat |
//! | `analysis` | the choice between those two sources of labels |
//! | `history`, `hooks` | the facts that an agent adds to a state, and the predicates of advice |

mod abstraction;
mod analysis;
mod credit;
mod graph;
mod history;
mod hooks;
mod log;
mod symmetry;
mod values;

pub use abstraction::StateAbstraction;
pub use analysis::{Analysis, build_graph};
pub use credit::{CreditLabel, assign_credit};
pub use graph::{Edge, Successor, TransitionGraph};
pub use history::History;
pub use hooks::{ADVICE, AIM, AVOID, PROMISE};
pub use log::{ExperienceLog, LoggedEpisode, LoggedStep, StepIndex, TermId};
pub use symmetry::combine_hashes;
pub use values::{DISCOUNT, StateValue, ValueFunction};
