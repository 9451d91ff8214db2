//! How a column's input encodes its values, beyond its type. A theory records this.

use super::value::Name;

/// The start of the window in which `Timestamp::parse` puts a two-digit year.
pub const DEFAULT_FIRST_YEAR: i16 = 1969;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ColumnCoding {
    /// Whether `NA` is a category, and not a missing-value marker.
    pub has_na_value: bool,
    /// Whether joins compare this column's values as `ColumnType::Text` does.
    pub ignores_key_case: bool,
    /// The first of the 100 years that a two-digit year can denote, if it was specified.
    pub first_year: Option<i16>,
    /// The currency sign, percent sign or unit of the numbers.
    pub unit: Option<Name>,
}

/// How a database compares the values of a unique key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyCollation {
    CaseSensitive,
    CaseInsensitive,
}
