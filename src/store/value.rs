//! Ground terms, interned as four-byte values.
//!
//! Terms are hash-consed: two values of one [`ValueStore`] are equal if and only if their terms
//! are. Values of different stores must not be mixed.

use std::cmp::Ordering;
use std::sync::atomic::{self, AtomicUsize};
use std::sync::{Mutex, MutexGuard};

use super::fingerprint::{
    FingerprintTable, compute_fingerprint, compute_hash_fingerprint, mix_hash,
};
use super::number::Number;
use crate::control::lock_mutex;

pub type Name = smol_str::SmolStr;

/// Maximum nesting depth of a term. A list adds one level, whatever its length.
pub const MAX_NESTING: usize = 500;

/// The typical size of a value in the lookup table, including unused capacity.
const LOOKUP_BYTES: usize = 28;

/// Set in a value that is a small integer and not an index.
const INLINE_TAG: u32 = 1 << 31;
/// Added to an inline integer to make it non-negative.
const INLINE_OFFSET: i64 = 1 << 30;

/// A ground term: an inline 31-bit integer, or an index into a [`ValueStore`].
///
/// Indexes depend on the order of the input, so `Value` does not implement `Ord`: use
/// [`ValueStore::compare_values`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value(u32);

impl Value {
    fn from_small_integer(number: Number) -> Option<Value> {
        match number {
            Number::Int(int) if (-INLINE_OFFSET..INLINE_OFFSET).contains(&int) => {
                Some(Value((int + INLINE_OFFSET) as u32 | INLINE_TAG))
            }
            _ => None,
        }
    }

    fn as_small_integer(self) -> Option<i64> {
        (self.0 & INLINE_TAG != 0).then(|| i64::from(self.0 & !INLINE_TAG) - INLINE_OFFSET)
    }

    #[inline]
    pub(super) fn to_bits(self) -> u32 {
        self.0
    }
}

/// Maximum number of values for which [`pack_values`] is injective.
pub(super) const MAX_PACKED_VALUES: usize = 2;

/// Concatenates up to [`MAX_PACKED_VALUES`] values, and hashes more.
#[inline(always)]
pub(super) fn pack_values(values: impl IntoIterator<Item = Value>) -> u64 {
    values.into_iter().fold(0, |key, value| {
        (key << 32 | u64::from(value.0)) ^ mix_hash(key >> 32)
    })
}

/// The outermost node of an interned term. `nesting` and `text_length` cache
/// [`ValueStore::get_nesting_depth`] and [`ValueStore::get_text_length`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Datum {
    Number(Number),
    Nil,
    Atom(Name),
    Text(Name),
    Cons {
        head: Value,
        tail: Value,
        nesting: u16,
        text_length: u32,
    },
    Compound {
        functor: Value,
        args: Box<[Value]>,
        nesting: u16,
        text_length: u32,
    },
}

/// An append-only store of interned terms. Reads take no lock, and may run concurrently with
/// interning.
#[derive(Default)]
pub struct ValueStore {
    data: boxcar::Vec<Datum>,
    lookup_table: Mutex<FingerprintTable>,
    /// The number of arguments of all compound terms.
    argument_count: AtomicUsize,
}

/// Holds the lock of a [`ValueStore`] for a batch of lookups, so that their cache misses overlap.
pub struct Interner<'v> {
    data: &'v boxcar::Vec<Datum>,
    argument_count: &'v AtomicUsize,
    lookup_table: MutexGuard<'v, FingerprintTable>,
}

impl Interner<'_> {
    #[inline(always)]
    fn find_or_insert(
        &mut self,
        fingerprint: u64,
        is_match: impl Fn(&Datum) -> bool,
        create_datum: impl FnOnce() -> Datum,
    ) -> Value {
        let existing_index = self
            .lookup_table
            .find_index(fingerprint, |index| is_match(&self.data[index as usize]));
        if let Some(index) = existing_index {
            return Value(index);
        }
        let datum = create_datum();
        if let Datum::Compound { args, .. } = &datum {
            self.argument_count
                .fetch_add(args.len(), atomic::Ordering::Relaxed);
        }
        let index = self.data.push(datum) as u32;
        self.lookup_table.insert(fingerprint, index);
        Value(index)
    }

    fn intern_datum(&mut self, datum: Datum) -> Value {
        let fingerprint = match &datum {
            Datum::Atom(name) => compute_fingerprint(name),
            other => compute_hash_fingerprint(other),
        };
        self.find_or_insert(fingerprint, |stored| *stored == datum, || datum.clone())
    }

    #[inline]
    pub fn intern_atom(&mut self, name: &str) -> Value {
        self.find_or_insert(
            compute_fingerprint(name),
            |stored| matches!(stored, Datum::Atom(stored_name) if stored_name == name),
            || Datum::Atom(name.into()),
        )
    }

    #[inline]
    pub fn intern_number(&mut self, number: Number) -> Value {
        Value::from_small_integer(number)
            .unwrap_or_else(|| self.intern_datum(Datum::Number(number)))
    }
}

/// The criteria of the standard order that precede a term's value or arguments.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum OrderClass<'v> {
    Number,
    Nil,
    Atom,
    Text,
    Compound { arity: usize, name: &'v str },
}

impl ValueStore {
    pub fn lock_interner(&self) -> Interner<'_> {
        Interner {
            data: &self.data,
            argument_count: &self.argument_count,
            lookup_table: lock_mutex(&self.lookup_table),
        }
    }

    /// For a number use [`ValueStore::intern_number`], which stores small integers inline.
    pub fn intern(&self, datum: Datum) -> Value {
        self.lock_interner().intern_datum(datum)
    }

    pub fn intern_atom(&self, name: impl AsRef<str>) -> Value {
        self.lock_interner().intern_atom(name.as_ref())
    }

    #[inline]
    pub fn intern_number(&self, number: Number) -> Value {
        Value::from_small_integer(number).unwrap_or_else(|| self.intern(Datum::Number(number)))
    }

    pub fn intern_compound(&self, functor: Value, args: &[Value]) -> Value {
        let argument_depth = args.iter().map(|&arg| self.get_nesting_depth(arg)).max();
        self.intern(Datum::Compound {
            functor,
            args: args.into(),
            nesting: 1 + argument_depth.unwrap_or(0) as u16,
            text_length: self
                .sum_text_lengths(args)
                .saturating_add(self.get_text_length(functor)),
        })
    }

    /// Interns `[items | tail]`.
    pub fn intern_list(&self, items: &[Value], tail: Value) -> Value {
        items.iter().rfold(tail, |tail, &head| {
            let depth = (1 + self.get_nesting_depth(head)).max(self.get_nesting_depth(tail));
            self.intern(Datum::Cons {
                head,
                tail,
                nesting: depth as u16,
                text_length: self.sum_text_lengths(&[head, tail]),
            })
        })
    }

    /// `None` for an inline integer, which has no entry in the store.
    pub fn get(&self, value: Value) -> Option<&Datum> {
        match value.as_small_integer() {
            Some(_) => None,
            None => Some(&self.data[value.0 as usize]),
        }
    }

    pub fn as_number(&self, value: Value) -> Option<Number> {
        match self.get(value) {
            None => value.as_small_integer().map(Number::Int),
            Some(Datum::Number(number)) => Some(*number),
            Some(_) => None,
        }
    }

    /// The text of an atom or a string.
    pub fn as_name(&self, value: Value) -> Option<&Name> {
        match self.get(value)? {
            Datum::Atom(name) | Datum::Text(name) => Some(name),
            _ => None,
        }
    }

    pub fn get_nesting_depth(&self, value: Value) -> usize {
        match self.get(value) {
            Some(Datum::Cons { nesting, .. } | Datum::Compound { nesting, .. }) => {
                usize::from(*nesting)
            }
            _ => 0,
        }
    }

    /// The approximate length of the term's text, with a separator after each name and number. The
    /// store shares equal subterms, so this can be exponential in the memory that the term takes.
    pub fn get_text_length(&self, value: Value) -> u32 {
        match self.get(value) {
            Some(Datum::Cons { text_length, .. } | Datum::Compound { text_length, .. }) => {
                *text_length
            }
            Some(Datum::Atom(name) | Datum::Text(name)) => {
                u32::try_from(name.len() + 1).unwrap_or(u32::MAX)
            }
            None | Some(Datum::Number(_) | Datum::Nil) => 2,
        }
    }

    fn sum_text_lengths(&self, values: &[Value]) -> u32 {
        let lengths = values.iter().map(|&value| self.get_text_length(value));
        lengths.fold(0, u32::saturating_add)
    }

    /// The approximate memory of the store, without the text of long names.
    pub fn estimate_bytes(&self) -> usize {
        let argument_count = self.argument_count.load(atomic::Ordering::Relaxed);
        self.data.count() * (size_of::<Datum>() + LOOKUP_BYTES)
            + argument_count * size_of::<Value>()
    }

    /// Prolog's standard order: numbers, `[]`, atoms, strings, then compounds by arity, name and
    /// arguments. List tails are compared in a loop, since the length of a list has no limit.
    pub fn compare_values(&self, mut left: Value, mut right: Value) -> Ordering {
        while left != right {
            let left_datum = self.get(left);
            let right_datum = self.get(right);
            match (left_datum, right_datum) {
                (Some(Datum::Atom(left_name)), Some(Datum::Atom(right_name)))
                | (Some(Datum::Text(left_name)), Some(Datum::Text(right_name))) => {
                    return left_name.cmp(right_name);
                }
                (
                    Some(&Datum::Cons {
                        head: left_head,
                        tail: left_tail,
                        ..
                    }),
                    Some(&Datum::Cons {
                        head: right_head,
                        tail: right_tail,
                        ..
                    }),
                ) => {
                    if left_head != right_head {
                        return self.compare_values(left_head, right_head);
                    }
                    left = left_tail;
                    right = right_tail;
                }
                (
                    Some(Datum::Compound {
                        args: left_args, ..
                    }),
                    Some(Datum::Compound {
                        args: right_args, ..
                    }),
                ) => {
                    return self
                        .compare_order_classes(left_datum, right_datum)
                        .then_with(|| self.compare_rows(left_args, right_args));
                }
                _ => {
                    return self
                        .compare_order_classes(left_datum, right_datum)
                        .then_with(|| self.as_number(left).cmp(&self.as_number(right)));
                }
            }
        }
        Ordering::Equal
    }

    /// Compares two rows lexicographically, by [`ValueStore::compare_values`].
    pub fn compare_rows(&self, left: &[Value], right: &[Value]) -> Ordering {
        for (&left_value, &right_value) in left.iter().zip(right) {
            if left_value != right_value {
                return self.compare_values(left_value, right_value);
            }
        }
        left.len().cmp(&right.len())
    }

    #[inline]
    fn compare_order_classes(&self, left: Option<&Datum>, right: Option<&Datum>) -> Ordering {
        self.get_order_class(left).cmp(&self.get_order_class(right))
    }

    #[inline]
    fn get_order_class(&self, datum: Option<&Datum>) -> OrderClass<'_> {
        match datum {
            None | Some(Datum::Number(_)) => OrderClass::Number,
            Some(Datum::Nil) => OrderClass::Nil,
            Some(Datum::Atom(_)) => OrderClass::Atom,
            Some(Datum::Text(_)) => OrderClass::Text,
            Some(Datum::Cons { .. }) => OrderClass::Compound {
                arity: 2,
                name: "[|]",
            },
            Some(Datum::Compound { functor, args, .. }) => OrderClass::Compound {
                arity: args.len(),
                name: self.as_name(*functor).map_or("", Name::as_str),
            },
        }
    }
}

/// Inline values for the tests of the store.
#[cfg(test)]
pub(super) fn create_integer_row<const N: usize>(integers: [i64; N]) -> [Value; N] {
    integers.map(|int| Value::from_small_integer(Number::Int(int)).unwrap())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_round_trip_on_both_sides_of_inline_range() {
        let store = ValueStore::default();
        let cases = [
            (-INLINE_OFFSET - 1, false),
            (-INLINE_OFFSET, true),
            (INLINE_OFFSET - 1, true),
            (INLINE_OFFSET, false),
        ];
        for (int, is_inline) in cases {
            let value = store.intern_number(Number::Int(int));
            assert_eq!(store.as_number(value), Some(Number::Int(int)));
            assert_eq!(store.get(value).is_none(), is_inline);
        }
    }

    #[test]
    fn equal_terms_have_equal_values() {
        let store = ValueStore::default();
        for name in ["short", "longer_than_a_fingerprint"] {
            let atom = store.intern_atom(name);
            assert_eq!(atom, store.intern(Datum::Atom(name.into())));
            assert_ne!(atom, store.intern(Datum::Text(name.into())));
        }
    }

    #[test]
    fn values_compare_in_standard_order() {
        let store = ValueStore::default();
        let atom_b = store.intern_atom("b");
        let atom_a = store.intern_atom("a");
        let nil = store.intern(Datum::Nil);
        let ascending = [
            store.intern_number(Number::Float(1.0)),
            store.intern_number(Number::Int(1)),
            nil,
            atom_a,
            atom_b,
            store.intern(Datum::Text("a".into())),
            store.intern_compound(atom_b, &[atom_a]),
            store.intern_compound(atom_b, &[atom_b]),
            store.intern_list(&[atom_a], nil),
            store.intern_list(&[atom_a, atom_b], nil),
            store.intern_compound(atom_a, &[atom_a, atom_a]),
        ];
        for (left_index, &left) in ascending.iter().enumerate() {
            for (right_index, &right) in ascending.iter().enumerate() {
                let expected = left_index.cmp(&right_index);
                assert_eq!(store.compare_values(left, right), expected);
            }
        }
    }

    #[test]
    fn list_adds_one_nesting_level() {
        let store = ValueStore::default();
        let atom = store.intern_atom("a");
        let compound = store.intern_compound(atom, &[atom]);
        let list = store.intern_list(&[atom, compound, atom], store.intern(Datum::Nil));
        assert_eq!(store.get_nesting_depth(list), 2);
    }
}
