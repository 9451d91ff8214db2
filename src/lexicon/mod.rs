//! A noun taxonomy, either WordNet or a user's SQLite file with the schema in `schema.sql`.
//!
//! A name is parsed as a noun phrase, its head noun gives its senses, and hypernym links lead from
//! those to its classes. The engine and the exports see the result only as ordinary facts.

mod database;
mod facts;
mod noun_phrase;

pub use database::{Ancestors, Lexicon, Synset, compute_path_distance};
pub use facts::{HEAD_NOUN, IS_A, LexiconQuery, MODIFIER, is_lexical};
