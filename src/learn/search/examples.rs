//! The positive and negative examples of one search, as sets of example indexes.

pub use crate::logic::CoverageCounts;
use crate::store::Bitset;

/// The examples that a rule should cover and those that it should not. An example may be in neither.
#[derive(Clone, Debug)]
pub struct ExampleSets {
    pub positives: Bitset,
    pub negatives: Bitset,
}

impl ExampleSets {
    /// One class against the rest of `within`.
    pub fn from_class(class_examples: &Bitset, within: &Bitset) -> ExampleSets {
        let mut negatives = within.clone();
        negatives.difference_with(class_examples);
        ExampleSets {
            positives: within & class_examples,
            negatives,
        }
    }

    pub fn restrict_to(&self, covered: &Bitset) -> ExampleSets {
        ExampleSets {
            positives: &self.positives & covered,
            negatives: &self.negatives & covered,
        }
    }

    pub fn exclude_covered(&self, covered: &Bitset) -> ExampleSets {
        let mut remaining = self.clone();
        remaining.positives.difference_with(covered);
        remaining.negatives.difference_with(covered);
        remaining
    }

    pub fn swap_labels(self) -> ExampleSets {
        ExampleSets {
            positives: self.negatives,
            negatives: self.positives,
        }
    }

    pub fn union(&self) -> Bitset {
        &self.positives | &self.negatives
    }

    pub fn count_all(&self) -> CoverageCounts {
        CoverageCounts::new(self.positives.count_ones(..), self.negatives.count_ones(..))
    }

    pub fn count_covered(&self, covered: &Bitset) -> CoverageCounts {
        CoverageCounts::new(
            self.positives.intersection_count(covered),
            self.negatives.intersection_count(covered),
        )
    }
}
