//! Binary and multiclass confusion matrices. A metric is `None` where its denominator is zero.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::store::{Name, compute_compensated_sum};

/// `numerator / denominator`, or `None` if `denominator` is zero.
pub fn compute_ratio(numerator: usize, denominator: usize) -> Option<f64> {
    (denominator > 0).then(|| numerator as f64 / denominator as f64)
}

/// The confusion matrix of one target predicate, or of one class against all others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct BinaryConfusion {
    /// Positives that the theory derives.
    pub true_positives: usize,
    /// Negatives that the theory derives.
    pub false_positives: usize,
    /// Negatives that the theory does not derive.
    pub true_negatives: usize,
    /// Positives that the theory does not derive.
    pub false_negatives: usize,
}

/// Each metric is `None` where its denominator is zero.
impl BinaryConfusion {
    pub(crate) fn add(&mut self, is_positive: bool, is_derived: bool, count: usize) {
        match (is_positive, is_derived) {
            (true, true) => self.true_positives += count,
            (true, false) => self.false_negatives += count,
            (false, true) => self.false_positives += count,
            (false, false) => self.true_negatives += count,
        }
    }

    /// The number of positive examples.
    pub fn positive_count(&self) -> usize {
        self.true_positives + self.false_negatives
    }

    /// The number of negative examples.
    pub fn negative_count(&self) -> usize {
        self.true_negatives + self.false_positives
    }

    /// The fraction of examples that are classified correctly.
    pub fn accuracy(&self) -> Option<f64> {
        compute_ratio(
            self.true_positives + self.true_negatives,
            self.positive_count() + self.negative_count(),
        )
    }

    /// The mean recall of the classes that have examples.
    pub fn balanced_accuracy(&self) -> Option<f64> {
        let specificity = compute_ratio(self.true_negatives, self.negative_count());
        match (self.recall(), specificity) {
            (Some(recall), Some(specificity)) => Some((recall + specificity) / 2.0),
            (recall, specificity) => recall.or(specificity),
        }
    }

    /// The fraction of derived examples that are positive.
    pub fn precision(&self) -> Option<f64> {
        compute_ratio(
            self.true_positives,
            self.true_positives + self.false_positives,
        )
    }

    /// The fraction of positive examples that are derived.
    pub fn recall(&self) -> Option<f64> {
        compute_ratio(self.true_positives, self.positive_count())
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> Option<f64> {
        compute_ratio(
            2 * self.true_positives,
            self.positive_count() + self.true_positives + self.false_positives,
        )
    }
}

impl std::iter::Sum for BinaryConfusion {
    fn sum<I: Iterator<Item = BinaryConfusion>>(confusions: I) -> BinaryConfusion {
        let mut total = BinaryConfusion::default();
        for confusion in confusions {
            total.true_positives += confusion.true_positives;
            total.false_positives += confusion.false_positives;
            total.true_negatives += confusion.true_negatives;
            total.false_negatives += confusion.false_negatives;
        }
        total
    }
}

/// A pair of indexes into [`ConfusionMatrix::classes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct ClassPair {
    actual: usize,
    /// `None` where the theory abstains.
    predicted: Option<usize>,
}

/// Row counts by actual and predicted class.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConfusionMatrix {
    /// The theory's classes, followed by those that occur only in the labels.
    pub classes: Vec<Name>,
    /// Sparse, since a target column can have thousands of classes.
    counts: BTreeMap<ClassPair, usize>,
}

/// Each metric is `None` where its denominator is zero.
impl ConfusionMatrix {
    pub(crate) fn new(classes: Vec<Name>) -> ConfusionMatrix {
        ConfusionMatrix {
            classes,
            counts: BTreeMap::new(),
        }
    }

    pub(crate) fn add(&mut self, actual: usize, predicted: Option<usize>, row_count: usize) {
        *self
            .counts
            .entry(ClassPair { actual, predicted })
            .or_default() += row_count;
    }

    /// Adds the counts of `other`, matching classes by name.
    pub(crate) fn merge(&mut self, other: &ConfusionMatrix) {
        let class_indexes: Vec<usize> = other
            .classes
            .iter()
            .map(|name| self.intern_class(name))
            .collect();
        for (pair, &row_count) in &other.counts {
            let predicted = pair.predicted.map(|index| class_indexes[index]);
            self.add(class_indexes[pair.actual], predicted, row_count);
        }
    }

    fn intern_class(&mut self, name: &Name) -> usize {
        if let Some(index) = self.classes.iter().position(|class| class == name) {
            return index;
        }
        self.classes.push(name.clone());
        self.classes.len() - 1
    }

    /// The number of rows of class `actual` that were given class `predicted`. Both are indexes
    /// into `classes`; `None` counts the rows on which the theory abstains.
    pub fn get_count(&self, actual: usize, predicted: Option<usize>) -> usize {
        let pair = ClassPair { actual, predicted };
        self.counts.get(&pair).copied().unwrap_or(0)
    }

    fn sum_counts(&self, is_included: impl Fn(ClassPair) -> bool) -> usize {
        self.counts
            .iter()
            .filter(|&(&pair, _)| is_included(pair))
            .map(|(_, row_count)| row_count)
            .sum()
    }

    /// The number of labelled rows.
    pub fn row_count(&self) -> usize {
        self.counts.values().sum()
    }

    /// The number of rows that are classified correctly.
    pub fn correct_count(&self) -> usize {
        self.sum_counts(|pair| pair.predicted == Some(pair.actual))
    }

    /// The number of rows on which the theory does not abstain.
    pub fn classified_count(&self) -> usize {
        self.sum_counts(|pair| pair.predicted.is_some())
    }

    /// The majority class of the rows on which the theory abstains. Ties go to the first class.
    pub(crate) fn find_majority_abstained_class(&self) -> Option<Name> {
        let class_index = (0..self.classes.len())
            .rev()
            .max_by_key(|&index| self.get_count(index, None))?;
        Some(self.classes[class_index].clone())
    }

    /// The fraction of all rows that are classified correctly.
    pub fn accuracy(&self) -> Option<f64> {
        compute_ratio(self.correct_count(), self.row_count())
    }

    /// The fraction of rows on which the theory does not abstain.
    pub fn coverage(&self) -> Option<f64> {
        compute_ratio(self.classified_count(), self.row_count())
    }

    /// The accuracy on the rows on which the theory does not abstain.
    pub fn covered_accuracy(&self) -> Option<f64> {
        compute_ratio(self.correct_count(), self.classified_count())
    }

    /// The one-versus-rest confusion matrix of the class at `class_index`.
    pub fn to_binary_confusion(&self, class_index: usize) -> BinaryConfusion {
        let mut confusion = BinaryConfusion::default();
        for (pair, &row_count) in &self.counts {
            let is_predicted = pair.predicted == Some(class_index);
            confusion.add(pair.actual == class_index, is_predicted, row_count);
        }
        confusion
    }

    /// The mean of `metric` over the classes that have rows. An undefined value counts as 0, such
    /// as the precision of a class that is never predicted.
    pub fn compute_macro_average(
        &self,
        metric: impl Fn(&BinaryConfusion) -> Option<f64>,
    ) -> Option<f64> {
        let values = (0..self.classes.len())
            .map(|class_index| self.to_binary_confusion(class_index))
            .filter(|confusion| confusion.positive_count() > 0)
            .map(|confusion| metric(&confusion).unwrap_or(0.0));
        let total = compute_compensated_sum(values);
        (total.count > 0).then(|| total.sum / total.count as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Class a: 3 correct, 1 predicted as b. Class b: 2 correct, 2 abstained. Class c: no rows.
    fn build_matrix() -> ConfusionMatrix {
        let mut matrix = ConfusionMatrix::new(vec!["a".into(), "b".into(), "c".into()]);
        matrix.add(0, Some(0), 3);
        matrix.add(0, Some(1), 1);
        matrix.add(1, Some(1), 2);
        matrix.add(1, None, 2);
        matrix
    }

    #[test]
    fn binary_metrics_match_their_definitions() {
        let confusion = BinaryConfusion {
            true_positives: 6,
            false_positives: 4,
            true_negatives: 4,
            false_negatives: 2,
        };
        assert_eq!(confusion.accuracy(), Some(0.625));
        assert_eq!(confusion.precision(), Some(0.6));
        assert_eq!(confusion.recall(), Some(0.75));
        assert_eq!(confusion.balanced_accuracy(), Some(0.625));
        assert_eq!(confusion.f1(), Some(12.0 / 18.0));
    }

    #[test]
    fn metrics_with_a_zero_denominator_are_undefined() {
        let mut confusion = BinaryConfusion::default();
        assert_eq!(confusion.balanced_accuracy(), None);
        confusion.add(false, false, 3);
        assert_eq!(confusion.precision(), None);
        assert_eq!(confusion.recall(), None);
        assert_eq!(confusion.balanced_accuracy(), Some(1.0));
    }

    #[test]
    fn abstentions_reduce_accuracy_but_not_covered_accuracy() {
        let matrix = build_matrix();
        assert_eq!(matrix.accuracy(), Some(5.0 / 8.0));
        assert_eq!(matrix.coverage(), Some(6.0 / 8.0));
        assert_eq!(matrix.covered_accuracy(), Some(5.0 / 6.0));
        assert_eq!(matrix.find_majority_abstained_class(), Some("b".into()));
    }

    #[test]
    fn macro_average_skips_classes_without_rows() {
        let recall = build_matrix().compute_macro_average(BinaryConfusion::recall);
        assert_eq!(recall, Some((0.75 + 0.5) / 2.0));
    }

    #[test]
    fn merge_matches_classes_by_name() {
        let mut other = ConfusionMatrix::new(vec!["d".into(), "a".into()]);
        other.add(1, Some(1), 10);
        other.add(0, Some(1), 5);
        let mut matrix = build_matrix();
        matrix.merge(&other);
        assert_eq!(matrix.classes, ["a", "b", "c", "d"]);
        assert_eq!(matrix.get_count(0, Some(0)), 13);
        assert_eq!(matrix.get_count(3, Some(0)), 5);
    }
}
