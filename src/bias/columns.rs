//! Statistics of the values at one argument of a relation, and of the overlap between two arguments.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::logic::Predicate;
use crate::store::{Number, Relation, Tuple, Value, ValueStore};

/// The values at one argument of a relation.
pub struct ArgumentColumn {
    pub predicate: Predicate,
    pub argument_index: usize,
    pub relation: Arc<Relation>,
    pub distinct_values: FxHashSet<Value>,
    pub integers: IntegerSet,
    /// The number of distinct values that are numbers.
    pub number_count: usize,
}

impl ArgumentColumn {
    /// One column for each argument of `predicate`.
    pub fn from_relation(
        predicate: &Predicate,
        relation: &Arc<Relation>,
        values: &ValueStore,
    ) -> Vec<ArgumentColumn> {
        let mut columns = Vec::new();
        for argument_index in 0..predicate.arity {
            let distinct_values: FxHashSet<Value> =
                relation.rows().map(|row| row[argument_index]).collect();
            let mut number_count = 0;
            let mut integers = Vec::new();
            for number in distinct_values
                .iter()
                .filter_map(|&value| values.as_number(value))
            {
                number_count += 1;
                if let Number::Int(integer) = number {
                    integers.push(integer);
                }
            }
            columns.push(ArgumentColumn {
                predicate: predicate.clone(),
                argument_index,
                relation: relation.clone(),
                distinct_values,
                integers: IntegerSet::new(integers),
                number_count,
            });
        }
        columns
    }

    pub fn distinct_count(&self) -> usize {
        self.distinct_values.len()
    }

    /// Whether the column is not empty and all its values are integers.
    pub fn is_integer(&self) -> bool {
        !self.distinct_values.is_empty() && self.integers.len() == self.distinct_count()
    }

    /// Whether at least half of the distinct values are numbers.
    pub fn is_numeric(&self) -> bool {
        self.number_count * 2 >= self.distinct_count().max(1)
    }

    pub fn rows_per_value(&self) -> f64 {
        self.relation.len() as f64 / self.distinct_count().max(1) as f64
    }

    pub fn find_frequent_values(&self, min_row_count: usize) -> FxHashSet<Value> {
        let row_counts = self
            .relation
            .rows()
            .map(|row| row[self.argument_index])
            .counts();
        row_counts
            .into_iter()
            .filter(|&(_, row_count)| row_count >= min_row_count)
            .map(|(value, _)| value)
            .collect()
    }

    /// Whether this argument is functionally dependent on the other arguments of the relation.
    pub fn is_functionally_dependent(&self) -> bool {
        let mut seen_keys = FxHashSet::default();
        self.relation.rows().all(|row| {
            let key = [&row[..self.argument_index], &row[self.argument_index + 1..]].concat();
            seen_keys.insert(Tuple::from_vec(key))
        })
    }

    pub fn count_shared_values(&self, other: &ArgumentColumn) -> usize {
        self.distinct_values
            .intersection(&other.distinct_values)
            .count()
    }

    /// The Jaccard index of the two sets of distinct values.
    pub fn compute_similarity(&self, other: &ArgumentColumn) -> f64 {
        let shared_count = self.count_shared_values(other);
        let union_count = self.distinct_count() + other.distinct_count() - shared_count;
        shared_count as f64 / union_count.max(1) as f64
    }
}

#[derive(Clone)]
pub struct IntegerSet {
    sorted: Vec<i64>,
}

impl IntegerSet {
    fn new(mut integers: Vec<i64>) -> IntegerSet {
        integers.sort_unstable();
        integers.dedup();
        IntegerSet { sorted: integers }
    }

    fn len(&self) -> usize {
        self.sorted.len()
    }

    pub fn union(&self, other: &IntegerSet) -> IntegerSet {
        IntegerSet::new([&self.sorted[..], &other.sorted].concat())
    }

    /// The fraction of this set that `other` contains.
    pub fn compute_containment(&self, other: &IntegerSet) -> f64 {
        let shared = self
            .sorted
            .iter()
            .filter(|integer| other.sorted.binary_search(integer).is_ok());
        shared.count() as f64 / self.len().max(1) as f64
    }

    /// The fraction of `other` that lies between the minimum and the maximum of this set.
    pub fn compute_range_coverage(&self, other: &IntegerSet) -> f64 {
        let Some((min, max)) = self.sorted.first().zip(self.sorted.last()) else {
            return 0.0;
        };
        let start = other.sorted.partition_point(|integer| integer < min);
        let end = other.sorted.partition_point(|integer| integer <= max);
        (end - start) as f64 / other.len().max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn computes_containment_and_range_coverage() {
        let sample = IntegerSet::new(vec![7, 2, 4, 2, 5]);
        let keys = IntegerSet::new(vec![1, 2, 3, 4, 6, 8, 9, 10]);
        assert_eq!(sample.compute_containment(&keys), 2.0 / 4.0);
        assert_eq!(keys.compute_containment(&sample), 2.0 / 8.0);
        // 2, 3, 4 and 6 lie in 2..=7.
        assert_eq!(sample.compute_range_coverage(&keys), 4.0 / 8.0);
    }

    #[test]
    fn computes_column_statistics() {
        let values = ValueStore::default();
        let mut relation = Relation::new(2);
        for row in [[1, 2], [2, 2], [3, 2], [4, 5]] {
            relation.insert(&row.map(|integer| values.intern_number(Number::Int(integer))));
        }
        let columns =
            ArgumentColumn::from_relation(&Predicate::new("p", 2), &Arc::new(relation), &values);
        // {1, 2, 3, 4} and {2, 5} share one of five values.
        assert_eq!(columns[0].compute_similarity(&columns[1]), 0.2);
        assert_eq!(columns[1].rows_per_value(), 2.0);
        assert_eq!(columns[1].find_frequent_values(3).len(), 1);
        assert!(columns[1].is_functionally_dependent());
        assert!(!columns[0].is_functionally_dependent());
    }
}
