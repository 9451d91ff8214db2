//! Rules that rank actions, as in EXPLORER (K. Basu et al., "EXPLORER: Exploration-guided reasoning for textual
//! reinforcement learning", EACL 2024).
//!
//! An action template is an action with its fixed arguments, such as `put(X, fridge)`. Each template gets general
//! rules about the hypernyms of `X`, selected by FOIL gain, and specific rules about head nouns.
//!
//! Deviations: examples are weighted so that each head noun counts once, all senses and all depths are
//! candidates, the other words of a name can be tested, and rules have smoothed confidences.

mod inference;
mod learner;

pub use inference::ActionTemplates;
pub use learner::learn_rules;
