//! A set of tuples of one arity, with lazily built indexes.
//!
//! Rows are never removed and keep their insertion index, so the rows added since some point are a
//! range of indexes. Every index that has been built covers every row.

use std::sync::OnceLock;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use smallvec::SmallVec;

use super::fingerprint::mix_hash;
use super::index::RelationIndex;
use super::tuple::{ColumnSet, RowStorage};
use super::value::{MAX_PACKED_VALUES, Value, pack_values};

/// The row count at which the membership table is split into [`SHARD_COUNT`] shards.
const SHARDING_THRESHOLD: usize = 1 << 16;
const SHARD_COUNT: usize = 1 << 10;
/// The typical size of a row in the membership table, including unused capacity.
const MEMBERSHIP_BYTES: usize = 16;

#[derive(Clone)]
pub struct Relation {
    rows: RowStorage,
    members: MembershipTable,
    /// The head of the linked list of indexes.
    indexes: OnceLock<Box<RelationIndex>>,
}

impl Relation {
    pub fn new(arity: usize) -> Relation {
        Relation {
            rows: RowStorage::new(arity),
            members: MembershipTable::new(1),
            indexes: OnceLock::new(),
        }
    }

    pub fn arity(&self) -> usize {
        self.rows.arity
    }

    pub fn len(&self) -> usize {
        self.rows.row_count
    }

    /// The approximate heap memory of the rows, without indexes.
    pub fn estimate_bytes(&self) -> usize {
        self.len() * (self.arity() * size_of::<Value>() + MEMBERSHIP_BYTES)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn row(&self, row_index: usize) -> &[Value] {
        self.rows.get(row_index)
    }

    /// The rows in insertion order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Value]> + Clone {
        self.rows.iter()
    }

    #[inline]
    pub fn contains(&self, row: &[Value]) -> bool {
        self.members.contains(&self.rows, row)
    }

    /// Returns whether `row` is new.
    #[inline]
    pub fn insert(&mut self, row: &[Value]) -> bool {
        if !self.members.insert(&self.rows, row, self.rows.row_count) {
            return false;
        }
        self.rows.push(row);
        if self.len() == SHARDING_THRESHOLD {
            self.shard_members();
        }
        if self.indexes.get().is_some() {
            self.update_indexes();
        }
        true
    }

    #[cold]
    fn shard_members(&mut self) {
        self.members = MembershipTable::new(SHARD_COUNT);
        for (row_index, row) in self.rows.iter().enumerate() {
            self.members.insert(&self.rows, row, row_index);
        }
    }

    /// Adds the last row to every index.
    fn update_indexes(&mut self) {
        let mut link = &mut self.indexes;
        while let Some(index) = link.get_mut() {
            index.insert_row(&self.rows, self.rows.row_count - 1);
            link = &mut index.next;
        }
    }

    /// Inserts the `row_count` rows that `cells` holds in row-major order. In one tight loop their
    /// cache misses overlap.
    pub fn extend(&mut self, cells: &[Value], row_count: usize) {
        let arity = self.arity();
        if arity == 2 {
            // A constant row length specializes `insert` for the most frequent arity.
            for row in cells.as_chunks::<2>().0 {
                self.insert(row);
            }
        } else {
            for row_index in 0..row_count {
                self.insert(&cells[row_index * arity..][..arity]);
            }
        }
    }

    pub fn insert_all(&mut self, other: &Relation) {
        self.extend(&other.rows.cells, other.len());
    }

    /// The index on `columns`, which is built on first use.
    #[inline]
    pub fn get_index(&self, columns: ColumnSet) -> &RelationIndex {
        let mut link = &self.indexes;
        loop {
            let index = link.get_or_init(|| Box::new(RelationIndex::new(&self.rows, columns)));
            if index.columns == columns {
                return index;
            }
            link = &index.next;
        }
    }

    pub fn get_key_ids(&self, columns: ColumnSet) -> KeyIds<'_> {
        let index = self.get_index(columns);
        KeyIds {
            id_by_row: index.get_row_key_ids(&self.rows),
            key_count: index.key_count,
        }
    }

    /// The mean number of rows per distinct key in `columns`.
    pub fn compute_fan_out(&self, columns: ColumnSet) -> f64 {
        let key_count = if columns.is_empty() {
            1
        } else {
            self.get_index(columns).key_count.max(1)
        };
        self.len() as f64 / key_count as f64
    }
}

/// A dense numbering of the keys of a relation in some columns.
pub struct KeyIds<'r> {
    /// The id of each row's key, which is less than `key_count`.
    pub id_by_row: &'r [u32],
    pub key_count: usize,
}

/// A hash set of the rows of a [`RowStorage`].
///
/// The entry for a row of at most [`MAX_PACKED_VALUES`] is the packed row, so a lookup reads no
/// cells. The entry for a wider row has a hash in its upper half and the row index in its lower
/// half. The first column selects the shard: rules derive runs of rows that share it, and the shard
/// then stays in the cache.
#[derive(Clone)]
struct MembershipTable {
    shards: SmallVec<HashTable<u64>, 1>,
}

/// What identifies the entry of one row in a [`MembershipTable`].
struct MembershipKey {
    shard_index: usize,
    /// The entry without its row index.
    bits: u64,
    /// The bits of an entry that are not a row index.
    mask: u64,
}

impl MembershipKey {
    #[inline(always)]
    fn is_match(&self, entry: u64, rows: &RowStorage, row: &[Value]) -> bool {
        let row_index = (entry & !self.mask) as usize;
        entry & self.mask == self.bits
            && (row.len() <= MAX_PACKED_VALUES
                || rows.cells[row_index * row.len()..][..row.len()] == *row)
    }
}

impl MembershipTable {
    fn new(shard_count: usize) -> MembershipTable {
        MembershipTable {
            shards: std::iter::repeat_n(HashTable::new(), shard_count).collect(),
        }
    }

    #[inline(always)]
    fn compute_key(&self, row: &[Value]) -> MembershipKey {
        let mut mask = u64::MAX;
        let bits = match *row {
            [] => 0,
            [first] => pack_values([first]),
            [first, second] => pack_values([first, second]),
            _ => {
                mask <<= 32;
                mix_hash(pack_values(row.iter().copied()))
            }
        };
        MembershipKey {
            shard_index: row.first().map_or(0, |&first| self.select_shard(first)),
            bits: bits & mask,
            mask,
        }
    }

    /// Maps a uniform `u` in [0, 1) to `u * (u + 2) / 3`, in fixed point. The first shard thus gets
    /// twice the rows of the last, so the shards do not all double at once, and each can reuse the
    /// memory that another has freed.
    #[inline(always)]
    fn select_shard(&self, first_value: Value) -> usize {
        let uniform = mix_hash(first_value.to_bits().into()) >> 32 & 0xffff;
        let skewed = uniform * (uniform + 0x2_0000) / 3;
        ((skewed * self.shards.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn contains(&self, rows: &RowStorage, row: &[Value]) -> bool {
        let key = self.compute_key(row);
        self.shards[key.shard_index]
            .find(mix_hash(key.bits), |&entry| key.is_match(entry, rows, row))
            .is_some()
    }

    /// Records `row` at `row_index` and returns true, unless `row` is already a member.
    #[inline(always)]
    fn insert(&mut self, rows: &RowStorage, row: &[Value], row_index: usize) -> bool {
        let key = self.compute_key(row);
        let entry = self.shards[key.shard_index].entry(
            mix_hash(key.bits),
            |&entry| key.is_match(entry, rows, row),
            |entry| mix_hash(entry & key.mask),
        );
        let Entry::Vacant(vacant_entry) = entry else {
            return false;
        };
        vacant_entry.insert(key.bits | row_index as u64 & !key.mask);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::value::create_integer_row;

    #[test]
    fn duplicates_are_rejected_at_every_arity() {
        let values = create_integer_row([1, 2, 3]);
        for arity in 0..=3 {
            let mut relation = Relation::new(arity);
            assert!(!relation.contains(&values[..arity]));
            assert!(relation.insert(&values[..arity]));
            assert!(!relation.insert(&values[..arity]));
            assert_eq!(relation.len(), 1);
        }
    }

    #[test]
    fn sharding_preserves_membership() {
        let row_count = SHARDING_THRESHOLD as i64 + 10;
        let mut relation = Relation::new(3);
        for int in 0..row_count {
            assert!(relation.insert(&create_integer_row([int, 0, int])));
        }
        assert_eq!(relation.members.shards.len(), SHARD_COUNT);
        for int in 0..row_count {
            assert!(relation.contains(&create_integer_row([int, 0, int])));
            assert!(!relation.contains(&create_integer_row([int, 1, int])));
        }
    }

    #[test]
    fn insertion_updates_every_existing_index() {
        let first_column = ColumnSet::from_iter([0]);
        let second_column = ColumnSet::from_iter([1]);
        let mut relation = Relation::new(2);
        relation.extend(&create_integer_row([1, 5, 2, 5]), 2);
        assert_eq!(relation.compute_fan_out(first_column), 1.0);
        assert_eq!(relation.compute_fan_out(second_column), 2.0);
        relation.insert(&create_integer_row([1, 6]));
        assert_eq!(relation.compute_fan_out(first_column), 1.5);
        let index = relation.get_index(second_column);
        assert_eq!(index.get_candidate_rows(create_integer_row([6])), [2]);
    }
}
