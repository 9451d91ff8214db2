//! The metadata of a theory that classifies the rows of a table.
//!
//! It records what was inferred from the training data, so that new data is read in the same way.

use super::column_profile::ColumnProfile;
use crate::store::{ColumnCoding, ColumnType, Name};

/// A qualified column name. Unlike a `ColumnId`, it is independent of any database.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ColumnName {
    pub table: Name,
    pub column: Name,
}

/// The prediction for a row that no rule covers.
#[derive(Clone, Debug, PartialEq)]
pub struct DefaultClass {
    pub class: Name,
    pub confidence: f64,
}

/// A foreign key along which a row inherits the timestamps of its parent. Both lists have the same
/// length, which is not 0, and each is within one table.
#[derive(Clone, Debug, PartialEq)]
pub struct TimestampLink {
    pub child_columns: Vec<ColumnName>,
    pub parent_columns: Vec<ColumnName>,
}

/// What is needed, besides the rules, to apply a theory to tables.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Classification {
    pub target: ColumnName,
    /// The class labels. Of classes with equal sums of weights, the first is predicted.
    pub classes: Vec<Name>,
    /// `None` abstains on the rows that no rule covers.
    pub default: Option<DefaultClass>,
    /// The primary key of the target table. `None` if it is to be inferred.
    pub key: Option<Vec<Name>>,
    /// The columns of the `as_of` cutoff.
    pub timestamp_columns: Vec<ColumnName>,
    pub timestamp_links: Vec<TimestampLink>,
    /// The tables whose rows are hidden if their timestamp or the cutoff is missing.
    pub event_tables: Vec<Name>,
    /// The time from a row's cutoff until its label is known: days, or units of a numeric cutoff.
    pub label_delay: Option<f64>,
    pub column_types: Vec<(ColumnName, ColumnType)>,
    /// Only the profiles that are not empty.
    pub column_profiles: Vec<(ColumnName, ColumnProfile)>,
}

impl Classification {
    pub fn find_profile(&self, column: &ColumnName) -> Option<&ColumnProfile> {
        let mut profiles = self.column_profiles.iter();
        profiles.find_map(|(name, profile)| (name == column).then_some(profile))
    }

    pub fn get_coding(&self, column: &ColumnName) -> ColumnCoding {
        let profile = self.find_profile(column);
        profile
            .map(|profile| profile.coding.clone())
            .unwrap_or_default()
    }
}

impl Classification {
    /// The columns that the as-of filter reads.
    pub fn iter_cutoff_columns(&self) -> impl Iterator<Item = &ColumnName> {
        let links = self.timestamp_links.iter();
        let keys = links.flat_map(|link| link.child_columns.iter().chain(&link.parent_columns));
        self.timestamp_columns.iter().chain(keys)
    }
}
