//! A hash table from 64-bit fingerprints to the indexes of items that are stored elsewhere.
//!
//! An even fingerprint is an injective encoding of a short text, so equal fingerprints imply equal
//! items. An odd fingerprint is a hash, and a match must be confirmed against the item.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Maximum length of a text that is encoded in its fingerprint. The eighth byte holds the length.
const MAX_INLINE_BYTES: usize = 7;

/// A hash of which every bit depends on all bits of `key`: a folded multiplication by 2^64 / φ.
#[inline(always)]
pub fn mix_hash(key: u64) -> u64 {
    let product = u128::from(key) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// The odd fingerprint of any hashable item.
#[inline(always)]
pub fn compute_hash_fingerprint(item: impl Hash) -> u64 {
    FxBuildHasher.hash_one(item) | 1
}

/// The even fingerprint of a text of at most [`MAX_INLINE_BYTES`], or the odd one of a longer text.
#[inline(always)]
pub fn compute_fingerprint(text: &str) -> u64 {
    let bytes = text.as_bytes();
    let length = bytes.len();
    if length > MAX_INLINE_BYTES {
        return compute_hash_fingerprint(bytes);
    }
    // Overlapping fixed-size reads cover every byte without a loop.
    let packed = if let Some(&prefix) = bytes.first_chunk()
        && let Some(&suffix) = bytes.last_chunk()
    {
        u64::from(u32::from_le_bytes(prefix))
            | u64::from(u32::from_le_bytes(suffix)) << (8 * (length - 4))
    } else if length > 0 {
        let covering_bytes = [bytes[0], bytes[length / 2], bytes[length - 1], 0];
        u64::from(u32::from_le_bytes(covering_bytes))
    } else {
        0
    };
    packed << 8 | (length as u64) << 1
}

/// Stores the fingerprints themselves, so that rehashing does not read the items.
#[derive(Clone, Default)]
pub struct FingerprintTable {
    entries: HashTable<FingerprintEntry>,
}

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct FingerprintEntry {
    fingerprint: u64,
    index: u32,
}

impl FingerprintTable {
    /// The index stored for `fingerprint`. If that is odd, `is_match` must also accept the index.
    #[inline(always)]
    pub fn find_index(&self, fingerprint: u64, is_match: impl Fn(u32) -> bool) -> Option<u32> {
        let is_exact = fingerprint & 1 == 0;
        let entry = self.entries.find(mix_hash(fingerprint), |entry| {
            // The braces copy the field, since a reference to it would be unaligned.
            fingerprint == { entry.fingerprint } && (is_exact || is_match(entry.index))
        })?;
        Some(entry.index)
    }

    /// Adds an item that is not yet in the table.
    pub fn insert(&mut self, fingerprint: u64, index: u32) {
        let entry = FingerprintEntry { fingerprint, index };
        self.entries
            .insert_unique(mix_hash(fingerprint), entry, |entry| {
                mix_hash(entry.fingerprint)
            });
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_text_is_encoded_with_its_length() {
        assert_eq!(compute_fingerprint(""), 0);
        assert_eq!(compute_fingerprint("ab"), 0x62_62_61_04);
        assert_eq!(compute_fingerprint("abcde"), 0x65_64_63_62_61_0a);
        assert_eq!(compute_fingerprint("abcdefgh") & 1, 1);
    }

    #[test]
    fn only_odd_fingerprints_are_confirmed() {
        let mut table = FingerprintTable::default();
        table.insert(2, 10);
        table.insert(3, 11);
        table.insert(3, 12);
        assert_eq!(table.find_index(2, |_| false), Some(10));
        assert_eq!(table.find_index(3, |index| index == 12), Some(12));
        assert_eq!(table.find_index(3, |_| false), None);
    }
}
