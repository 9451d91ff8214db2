//! Learns short, readable logic rules from facts and examples, and applies them.
//!
//! ```
//! use ilp::{Model, Settings, Watch};
//!
//! let facts = "
//!     bird(tweety). bird(polly). bird(robin). bird(pingu). bird(skipper).
//!     penguin(pingu). penguin(skipper). mammal(rex). mammal(felix).
//!     pos(flies(tweety)). pos(flies(polly)). pos(flies(robin)).
//!     neg(flies(pingu)). neg(flies(skipper)). neg(flies(rex)). neg(flies(felix)).";
//! let watch = Watch::default();
//! let task = ilp::input::parse("birds", facts, &Settings::default(), &watch)?;
//! let theory = ilp::learn(&task, &watch)?.theory;
//! assert_eq!(theory.clauses[0].to_string(), "flies(X) :- bird(X), not penguin(X).");
//!
//! let others = ilp::input::parse("others", "bird(woody). pos(flies(woody)).", &Settings::default(), &watch)?;
//! let evaluation = Model::new(theory, &others, &watch)?.evaluate(&others.examples)?;
//! assert_eq!(evaluation.total().accuracy(), Some(1.0));
//! # Ok::<(), ilp::Error>(())
//! ```
//!
//! [`input`] reads files, a database or text into a [`Task`], from which [`learn()`] learns a [`Theory`]. A
//! theory's text is the whole model. To apply it, read the new input with [`input::read_for`]. [`Model`] then
//! predicts for facts, [`Classifier`] for tables and [`Ranker`] for actions, and [`evaluate`] computes the
//! metrics of any of them. An [`Agent`] learns from rewards as it acts. Every job takes a [`Watch`], through
//! which another thread can cancel it.

#![warn(missing_docs)]

// The modules are layers. Each uses only those declared before it.

mod diagnostics;

mod control;

mod settings;

mod store;

mod logic;

mod syntax;

mod lexicon;

mod engine;

mod relational;

#[allow(missing_docs, reason = "only `internal` shows it")]
mod backend;

mod task;

pub mod input;

mod bias;

mod experience;

mod model;

mod learn;

mod agent;

mod output;

mod commands;

#[doc(hidden)]
pub mod cli;

#[cfg(feature = "python")]
mod python;

pub use agent::Agent;
pub use control::Watch;
pub use diagnostics::{Diagnostic, Error, Result, Severity, StopReason};
pub use learn::{CrossValidation, Fold, FoldStrategy, LearningResult, cross_validate, learn};
pub use logic::{Clause, CoverageCounts, Predicate, Term, Theory};
pub use model::{
    AtomPrediction, BinaryConfusion, Classifier, ConfusionMatrix, Evaluation, Model, Prediction,
    QuerySolutions, RankedAction, Ranker, ScoreSource, evaluate, query,
};
pub use output::{Format, explain, export, report};
pub use settings::{Generalize, Method, RilaScore, RilaSelection, Settings};
pub use store::Number;
pub use task::{Example, Task};

/// For the project's own tools, which write to servers. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::backend::sql::drivers::{Connection, Dialect};
    pub use crate::backend::sql::quote_identifier;
}
