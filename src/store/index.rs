//! A secondary index: the rows of a relation, grouped by their values in the key columns.
//!
//! An index lists the rows of each key in ascending order. It is direct-addressed if the key space
//! is small, and hashed otherwise. Only a hashed index can grow, so the first insertion after a
//! direct-addressed index was built converts it.

use std::sync::OnceLock;

use hashbrown::HashTable;
use smallvec::SmallVec;

use super::fingerprint::mix_hash;
use super::jagged_array::JaggedArray;
use super::tuple::{ColumnSet, RowStorage};
use super::value::{Value, pack_values};

/// A grid has at most `GRID_CELLS_PER_ROW * row_count + BASE_GRID_CELLS` cells.
const GRID_CELLS_PER_ROW: u64 = 16;
const BASE_GRID_CELLS: u64 = 2048;
/// Keeps cell indexes within `u32`.
const MAX_GRID_CELLS: u64 = 1 << 31;
const FILTER_BITS_PER_ROW: usize = 32;

#[derive(Clone)]
pub struct RelationIndex {
    pub(super) columns: ColumnSet,
    layout: IndexLayout,
    /// The number of distinct keys.
    pub(super) key_count: usize,
    key_ids: OnceLock<Vec<u32>>,
    /// The indexes of a relation form a linked list, so that a shared relation can add one without
    /// a lock.
    pub(super) next: OnceLock<Box<RelationIndex>>,
}

#[derive(Clone)]
enum IndexLayout {
    /// Values are interned in input order, so those of one column usually span a narrow range and
    /// can address a cell directly. An additional, empty cell serves keys outside the grid.
    Grid {
        axes: SmallVec<GridAxis, 2>,
        cells: JaggedArray<u32>,
    },
    /// `filter` is a Bloom filter with one hash function, which rejects most absent keys without a
    /// table lookup. Its length is a power of two.
    Hashed {
        groups: HashTable<KeyGroup>,
        filter: Vec<u64>,
    },
}

/// The range of the bit patterns of one column's values.
#[derive(Clone, Copy)]
struct GridAxis {
    min: u32,
    length: u32,
}

#[derive(Clone)]
struct KeyGroup {
    packed_key: u64,
    row_indexes: SmallVec<u32, 4>,
}

struct FilterBit {
    word_index: usize,
    mask: u64,
}

impl GridAxis {
    fn from_column(rows: &RowStorage, column: usize) -> GridAxis {
        let mut min = u32::MAX;
        let mut max = 0_u32;
        for row in rows.iter() {
            min = min.min(row[column].to_bits());
            max = max.max(row[column].to_bits());
        }
        GridAxis {
            min,
            length: max.saturating_sub(min).saturating_add(1),
        }
    }
}

/// The row-major index of the cell of `key`, or `u32::MAX` if `key` is outside the grid.
#[inline(always)]
fn locate_grid_cell(axes: &[GridAxis], key: impl IntoIterator<Item = Value>) -> u32 {
    let mut cell_index = 0_u32;
    let mut is_inside = true;
    for (value, axis) in key.into_iter().zip(axes) {
        let offset = value.to_bits().wrapping_sub(axis.min);
        cell_index = cell_index.wrapping_mul(axis.length).wrapping_add(offset);
        is_inside &= offset < axis.length;
    }
    if is_inside { cell_index } else { u32::MAX }
}

#[inline(always)]
fn locate_filter_bit(filter: &[u64], hash: u64) -> FilterBit {
    FilterBit {
        word_index: (hash >> 32) as usize & (filter.len() - 1),
        mask: 1 << (hash >> 26 & 63),
    }
}

impl RelationIndex {
    pub(super) fn new(rows: &RowStorage, columns: ColumnSet) -> RelationIndex {
        let axes: SmallVec<GridAxis, 2> = columns
            .iter()
            .map(|column| GridAxis::from_column(rows, column))
            .collect();
        let cell_count = axes.iter().fold(1_u64, |count, axis| {
            count.saturating_mul(axis.length.into())
        });
        let max_cell_count = GRID_CELLS_PER_ROW * rows.row_count as u64 + BASE_GRID_CELLS;
        if cell_count > max_cell_count.min(MAX_GRID_CELLS) {
            return RelationIndex::build_hashed(rows, columns);
        }
        let cell_indexes = rows
            .iter()
            .map(|row| locate_grid_cell(&axes, columns.project_row(row)));
        let cells = JaggedArray::from_grouped_items(cell_indexes.zip(0..), cell_count as usize + 1);
        let key_count = cells.iter().filter(|cell| !cell.is_empty()).count();
        RelationIndex::from_layout(columns, IndexLayout::Grid { axes, cells }, key_count)
    }

    fn from_layout(columns: ColumnSet, layout: IndexLayout, key_count: usize) -> RelationIndex {
        RelationIndex {
            columns,
            layout,
            key_count,
            key_ids: OnceLock::new(),
            next: OnceLock::new(),
        }
    }

    fn build_hashed(rows: &RowStorage, columns: ColumnSet) -> RelationIndex {
        let filter_word_count = (rows.row_count * FILTER_BITS_PER_ROW / 64).next_power_of_two();
        let layout = IndexLayout::Hashed {
            groups: HashTable::new(),
            filter: vec![0; filter_word_count],
        };
        let mut index = RelationIndex::from_layout(columns, layout, 0);
        for row_index in 0..rows.row_count {
            index.insert_row(rows, row_index);
        }
        index
    }

    /// Adds the row at `row_index`. All earlier rows must already be in the index.
    pub(super) fn insert_row(&mut self, rows: &RowStorage, row_index: usize) {
        let IndexLayout::Hashed { groups, filter } = &mut self.layout else {
            let next = std::mem::take(&mut self.next);
            *self = RelationIndex::build_hashed(rows, self.columns);
            self.next = next;
            return;
        };
        let packed_key = pack_values(self.columns.project_row(rows.get(row_index)));
        let hash = mix_hash(packed_key);
        let entry = groups.entry(
            hash,
            |group| group.packed_key == packed_key,
            |group| mix_hash(group.packed_key),
        );
        let mut group = entry.or_insert_with(|| KeyGroup {
            packed_key,
            row_indexes: SmallVec::new(),
        });
        group.get_mut().row_indexes.push(row_index as u32);
        let bit = locate_filter_bit(filter, hash);
        filter[bit.word_index] |= bit.mask;
        self.key_count = groups.len();
        self.key_ids = OnceLock::new();
    }

    /// The indexes of the rows with `key`, in ascending order. A key of more than two columns may
    /// collide with another, so the caller must check each row unless [`Self::is_exact`].
    #[inline(always)]
    pub fn get_candidate_rows(&self, key: impl IntoIterator<Item = Value>) -> &[u32] {
        match &self.layout {
            IndexLayout::Grid { axes, cells } => {
                cells.get((locate_grid_cell(axes, key) as usize).min(cells.len() - 1))
            }
            IndexLayout::Hashed { groups, filter } => {
                let packed_key = pack_values(key);
                let hash = mix_hash(packed_key);
                let bit = locate_filter_bit(filter, hash);
                if filter[bit.word_index] & bit.mask == 0 {
                    return &[];
                }
                groups
                    .find(hash, |group| group.packed_key == packed_key)
                    .map_or(&[], |group| &group.row_indexes)
            }
        }
    }

    /// Whether keys of any width are free of collisions.
    pub fn is_exact(&self) -> bool {
        matches!(self.layout, IndexLayout::Grid { .. })
    }

    /// For each row, the id of its key. Ids count from 0 in order of first occurrence.
    pub(super) fn get_row_key_ids(&self, rows: &RowStorage) -> &[u32] {
        self.key_ids.get_or_init(|| self.assign_key_ids(rows))
    }

    fn assign_key_ids(&self, rows: &RowStorage) -> Vec<u32> {
        const UNASSIGNED: u32 = u32::MAX;
        let mut key_ids = vec![UNASSIGNED; rows.row_count];
        let mut next_id = 0;
        for (row_index, row) in rows.iter().enumerate() {
            if key_ids[row_index] == UNASSIGNED {
                for &member in self.get_candidate_rows(self.columns.project_row(row)) {
                    key_ids[member as usize] = next_id;
                }
                next_id += 1;
            }
        }
        key_ids
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::value::create_integer_row;

    fn create_rows(integer_rows: &[[i64; 2]]) -> RowStorage {
        let mut rows = RowStorage::new(2);
        for &row in integer_rows {
            rows.push(&create_integer_row(row));
        }
        rows
    }

    #[test]
    fn both_layouts_group_rows_by_key() {
        for (distant_key, is_grid) in [(7, true), (1_000_000, false)] {
            let rows = create_rows(&[[distant_key, 0], [5, 1], [distant_key, 2]]);
            let index = RelationIndex::new(&rows, ColumnSet::from_iter([0]));
            assert_eq!(index.is_exact(), is_grid);
            assert_eq!(index.key_count, 2);
            assert_eq!(index.get_row_key_ids(&rows), [0, 1, 0]);
            let key = create_integer_row([distant_key]);
            assert_eq!(index.get_candidate_rows(key), [0, 2]);
            for absent_key in [4, 6, distant_key + 1] {
                let key = create_integer_row([absent_key]);
                assert!(index.get_candidate_rows(key).is_empty());
            }
        }
    }

    #[test]
    fn key_outside_one_axis_does_not_wrap_into_next_grid_row() {
        let rows = create_rows(&[[0, 0], [0, 1], [1, 0]]);
        let index = RelationIndex::new(&rows, ColumnSet::all(2));
        assert_eq!(index.get_candidate_rows(create_integer_row([1, 0])), [2]);
        assert!(
            index
                .get_candidate_rows(create_integer_row([0, 2]))
                .is_empty()
        );
    }
}
