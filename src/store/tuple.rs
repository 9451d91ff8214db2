//! Tuples of values, sets of their columns, and row-major storage for them.
//!
//! A tuple has at most [`MAX_ARITY`] columns, so that a [`ColumnSet`] fits in one word.

use smallvec::SmallVec;

use super::value::Value;

pub const MAX_ARITY: usize = 64;

pub type Tuple = SmallVec<Value, 4>;

/// A set of argument indexes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ColumnSet(u64);

impl ColumnSet {
    /// Every column of a tuple of `arity`.
    pub fn all(arity: usize) -> ColumnSet {
        (0..arity).collect()
    }

    pub fn contains(self, column: usize) -> bool {
        column < MAX_ARITY && self.0 >> column & 1 == 1
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The tuple that has `member_values` in the columns of this set and `other_values` in the
    /// rest.
    pub fn interleave_values(self, member_values: &[Value], other_values: &[Value]) -> Tuple {
        let mut member_values = member_values.iter();
        let mut other_values = other_values.iter();
        (0..)
            .map_while(|column| {
                if self.contains(column) {
                    member_values.next()
                } else {
                    other_values.next()
                }
            })
            .copied()
            .collect()
    }

    /// The columns in ascending order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut remaining_bits = self.0;
        std::iter::from_fn(move || {
            if remaining_bits == 0 {
                return None;
            }
            let column = remaining_bits.trailing_zeros() as usize;
            remaining_bits &= remaining_bits - 1;
            Some(column)
        })
    }

    /// The values of `row` in the columns of this set.
    #[inline(always)]
    pub(super) fn project_row(self, row: &[Value]) -> impl Iterator<Item = Value> {
        self.iter().map(|column| row[column])
    }
}

impl FromIterator<usize> for ColumnSet {
    fn from_iter<I: IntoIterator<Item = usize>>(columns: I) -> ColumnSet {
        let bits = columns
            .into_iter()
            .fold(0, |bits, column| bits | 1 << column);
        ColumnSet(bits)
    }
}

/// An append-only sequence of rows of one arity, in row-major order.
#[derive(Clone)]
pub(super) struct RowStorage {
    pub arity: usize,
    /// Stored separately because rows of arity 0 have no cells.
    pub row_count: usize,
    pub cells: Vec<Value>,
}

impl RowStorage {
    pub fn new(arity: usize) -> RowStorage {
        RowStorage {
            arity,
            row_count: 0,
            cells: Vec::new(),
        }
    }

    #[inline]
    pub fn get(&self, row_index: usize) -> &[Value] {
        &self.cells[row_index * self.arity..][..self.arity]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Value]> + Clone {
        (0..self.row_count).map(|row_index| self.get(row_index))
    }

    #[inline(always)]
    pub fn push(&mut self, row: &[Value]) {
        self.cells.extend(row.iter().copied());
        self.row_count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::value::create_integer_row;

    #[test]
    fn column_set_iterates_in_ascending_order() {
        let columns = ColumnSet::from_iter([63, 0, 2]);
        assert_eq!(columns.iter().collect::<Vec<_>>(), [0, 2, 63]);
        assert!(!columns.contains(MAX_ARITY));
    }

    #[test]
    fn interleaving_puts_member_values_in_member_columns() {
        let tuple = ColumnSet::from_iter([1, 3])
            .interleave_values(&create_integer_row([11, 13]), &create_integer_row([10, 12]));
        assert_eq!(tuple[..], create_integer_row([10, 11, 12, 13]));
    }
}
