//! Parsing and printing of terms, clauses and theory files.
//!
//! Text passes through `lexeme` (regular expressions), `lexer` (context-dependent tokens),
//! `grammar` (bracket structure) and `precedence` (operators), driven one clause at a time by
//! `reader`. Parsing a printed term gives the same term.

mod classification;
mod column_profile;
mod comments;
mod constants;
mod error;
mod flat_fact;
mod framing;
mod lexeme;
mod lexer;
mod operators;
mod precedence;
mod printer;
mod reader;
mod theory;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/term.rs"
);

pub use flat_fact::{FlatArgument, FlatFact};
pub use framing::{is_generated_theory, warn_if_truncated};
pub use operators::OperatorTable;
pub use printer::GoalDisplay;
pub use reader::{ClauseReader, read_term};
