//! In-memory data structures. This layer does not depend on the syntax of terms.
//!
//! - Logic programs use interned ground terms ([`Value`], [`ValueStore`]) and indexed sets of
//!   tuples of them ([`Relation`]).
//! - Tables use dictionary-encoded columns: a [`DictionaryColumn`] as read, and a [`Column`] once
//!   its type is known. A [`Database`] holds the tables and caches each [`JoinIndex`].

mod bitset;
mod cell;
mod coding;
mod column;
mod database;
mod dictionary_column;
mod fingerprint;
mod index;
mod jagged_array;
mod join_index;
mod normalize;
mod number;
mod number_marks;
mod relation;
mod timestamp;
mod tuple;
mod value;

pub use timestamp::{
    SECONDS_PER_DAY, Timestamp, TimestampError, format_date, format_date_digits,
    format_seconds_formula, parse_date,
};

pub use bitset::{Bitset, collect_bitset, create_full_bitset, filter_bitset};
pub use cell::{Cell, ColumnType, StorageType, normalize_category};
pub use coding::{ColumnCoding, DEFAULT_FIRST_YEAR, KeyCollation};
pub use column::{Column, ColumnStatistics, MISSING};
pub use database::{ColumnId, ColumnPair, Database, JoinCondition, Table};
pub use dictionary_column::DictionaryColumn;
pub use fingerprint::{compute_hash_fingerprint, mix_hash};
pub use index::RelationIndex;
pub use jagged_array::JaggedArray;
pub use join_index::JoinIndex;
pub use normalize::strip_zero_fraction;
pub use number::{Number, compute_compensated_sum};
pub use number_marks::{CENSORING_OFFSET, CURRENCY_SIGNS, DIGIT_GROUP_SEPARATORS, UNICODE_MINUS};
pub use relation::{KeyIds, Relation};
pub use tuple::{ColumnSet, MAX_ARITY, Tuple};
pub use value::{Datum, MAX_NESTING, Name, Value, ValueStore};
