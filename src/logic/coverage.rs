//! The counts by which a rule is evaluated.

use serde::Serialize;

/// The examples that a rule covers, by label. For an exception, those that it removes from its parent rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct CoverageCounts {
    /// Positive examples or, in a table, rows that the rule classifies correctly.
    pub positives: usize,
    /// Negative examples or, in a table, rows that the rule misclassifies.
    pub negatives: usize,
}

impl CoverageCounts {
    pub(crate) fn new(positives: usize, negatives: usize) -> CoverageCounts {
        CoverageCounts {
            positives,
            negatives,
        }
    }

    pub(crate) fn add_examples(&mut self, is_positive: bool, count: usize) {
        if is_positive {
            self.positives += count;
        } else {
            self.negatives += count;
        }
    }
}

impl std::ops::Sub for CoverageCounts {
    type Output = CoverageCounts;

    fn sub(self, subset: CoverageCounts) -> CoverageCounts {
        CoverageCounts::new(
            self.positives - subset.positives,
            self.negatives - subset.negatives,
        )
    }
}
