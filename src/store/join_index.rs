//! A precomputed equi-join from the rows of one table to the rows of another.
//!
//! As in SQL, a row with a missing value in any join column matches no row.

use rustc_hash::FxHashMap;

use super::column::{Column, MISSING};
use super::jagged_array::JaggedArray;

pub struct JoinIndex {
    /// The code of each source row's join key.
    source_keys: Vec<u32>,
    /// The target rows for each key code. The list for [`MISSING`] is empty.
    target_rows_by_key: JaggedArray<u32>,
    /// Whether the join key is unique in the target table, so no source row matches several rows.
    pub is_to_one: bool,
}

/// The join key of every row of both tables, in one code space.
#[derive(Default)]
struct JoinKeyCodes {
    source: Vec<u32>,
    target: Vec<u32>,
}

impl JoinKeyCodes {
    fn from_columns(source: &Column, target: &Column) -> JoinKeyCodes {
        let translated = source.translate_codes(target);
        let source_codes = source.codes.iter().map(|&code| translated[code as usize]);
        JoinKeyCodes {
            source: source_codes.collect(),
            target: target.codes.clone(),
        }
    }

    /// The codes of the composite key: one for each pair of codes that occurs in the target table.
    fn combine_with(self, other: JoinKeyCodes) -> JoinKeyCodes {
        let mut code_by_pair = FxHashMap::default();
        let target = std::iter::zip(self.target, other.target)
            .map(|(first, second)| {
                if first == MISSING || second == MISSING {
                    return MISSING;
                }
                let next_code = code_by_pair.len() as u32 + 1;
                *code_by_pair.entry((first, second)).or_insert(next_code)
            })
            .collect();
        let source = std::iter::zip(self.source, other.source)
            .map(|pair| code_by_pair.get(&pair).copied().unwrap_or(MISSING))
            .collect();
        JoinKeyCodes { source, target }
    }
}

impl JoinIndex {
    /// Joins on the equality of each `(source column, target column)` pair.
    pub(super) fn new<'c>(
        column_pairs: impl Iterator<Item = (&'c Column, &'c Column)>,
    ) -> JoinIndex {
        let keys = column_pairs
            .map(|(source, target)| JoinKeyCodes::from_columns(source, target))
            .reduce(JoinKeyCodes::combine_with)
            .unwrap_or_default();
        let max_key = keys.target.iter().copied().max().unwrap_or(MISSING);
        let keyed_rows =
            std::iter::zip(keys.target.iter().copied(), 0..).filter(|&(key, _)| key != MISSING);
        let target_rows_by_key = JaggedArray::from_grouped_items(keyed_rows, max_key as usize + 1);
        let is_to_one = target_rows_by_key.iter().all(|rows| rows.len() <= 1);
        JoinIndex {
            source_keys: keys.source,
            target_rows_by_key,
            is_to_one,
        }
    }

    /// For each target row, the sum of the weights of the source rows that match it.
    pub fn propagate_weights(&self, source_weights: &[f64], target_row_count: usize) -> Vec<f64> {
        let mut key_weights = vec![0.0; self.target_rows_by_key.len()];
        for (&key, weight) in self.source_keys.iter().zip(source_weights) {
            key_weights[key as usize] += weight;
        }
        let mut target_weights = vec![0.0; target_row_count];
        for (rows, weight) in self.target_rows_by_key.iter().zip(key_weights) {
            for &row in rows {
                target_weights[row as usize] = weight;
            }
        }
        target_weights
    }

    /// The target rows that match `source_row`, in ascending order.
    #[inline]
    pub fn get_matching_rows(&self, source_row: u32) -> &[u32] {
        let key = self.source_keys[source_row as usize];
        self.target_rows_by_key.get(key as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::cell::{Cell, ColumnType};

    fn create_column(codes: &[u32]) -> Column {
        let mut column = Column::new("id".into(), ColumnType::Key);
        column.values = vec![Cell::Text("a".into()), Cell::Text("b".into())];
        column.codes = codes.to_vec();
        column
    }

    #[test]
    fn weights_are_summed_by_key_and_missing_keys_do_not_match() {
        let source = create_column(&[1, 2, 1, MISSING]);
        let target = create_column(&[1, MISSING, 2, 1]);
        let index = JoinIndex::new([(&source, &target)].into_iter());
        assert!(!index.is_to_one);
        assert_eq!(index.get_matching_rows(0), [0, 3]);
        assert!(index.get_matching_rows(3).is_empty());
        let weights = index.propagate_weights(&[1.0, 2.0, 4.0, 8.0], 4);
        assert_eq!(weights, [5.0, 0.0, 2.0, 5.0]);
    }

    #[test]
    fn composite_key_must_match_in_every_column() {
        let source = [create_column(&[1, 2, 2]), create_column(&[2, 2, MISSING])];
        let target = [
            create_column(&[1, 1, 2, 2]),
            create_column(&[1, 2, 1, MISSING]),
        ];
        let index = JoinIndex::new(source.iter().zip(&target));
        assert!(index.is_to_one);
        assert_eq!(index.get_matching_rows(0), [1]);
        assert!(index.get_matching_rows(1).is_empty());
        assert!(index.get_matching_rows(2).is_empty());
    }
}
