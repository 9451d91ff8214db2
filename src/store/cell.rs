//! The values of table cells, and the logical and physical types of columns.

use std::cmp::Ordering;

use super::normalize::{compare_categories, normalize_text};
use super::number::Number;
use super::value::Name;

/// The value of a cell that is not missing. Numbers sort before texts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cell {
    Number(Number),
    Text(Name),
}

impl Cell {
    pub fn as_number(&self) -> Option<Number> {
        match self {
            Cell::Number(number) => Some(*number),
            Cell::Text(_) => None,
        }
    }

    pub fn as_text(&self) -> Option<&Name> {
        match self {
            Cell::Number(_) => None,
            Cell::Text(text) => Some(text),
        }
    }
}

/// The logical type of a column, and its format in the input. A date of any format is stored as the
/// number `yyyymmdd.hhmmss`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ColumnType {
    /// An identifier, which rules join on and never test.
    Key,
    /// Categorical and case-insensitive.
    Text,
    /// Categorical and case-sensitive.
    Code,
    Number,
    /// Numeric, with a decimal comma.
    CommaNumber,
    /// An ISO 8601 date.
    Date,
    /// A date in another format, in the order year, month, day.
    DateYmd,
    /// A date in the order day, month, year.
    DateDmy,
    /// A date in the order month, day, year.
    DateMdy,
}

impl ColumnType {
    /// The name of each type in flags and theory files, in declaration order.
    pub const NAMES: [(ColumnType, &str); 9] = [
        (ColumnType::Key, "key"),
        (ColumnType::Text, "text"),
        (ColumnType::Code, "code"),
        (ColumnType::Number, "number"),
        (ColumnType::CommaNumber, "comma_number"),
        (ColumnType::Date, "date"),
        (ColumnType::DateYmd, "date_ymd"),
        (ColumnType::DateDmy, "date_dmy"),
        (ColumnType::DateMdy, "date_mdy"),
    ];

    pub fn name(self) -> &'static str {
        let (_, name) = ColumnType::NAMES[self as usize];
        name
    }

    pub fn from_name(name: &str) -> Option<ColumnType> {
        ColumnType::NAMES
            .into_iter()
            .find_map(|(column_type, type_name)| (type_name == name).then_some(column_type))
    }

    pub fn is_categorical(self) -> bool {
        matches!(self, ColumnType::Text | ColumnType::Code)
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, ColumnType::Number | ColumnType::CommaNumber)
    }

    pub fn is_date(self) -> bool {
        matches!(
            self,
            ColumnType::Date | ColumnType::DateYmd | ColumnType::DateDmy | ColumnType::DateMdy
        )
    }

    /// The order of the values of a column of this type.
    #[inline(always)]
    pub fn compare_cells(self, left: &Cell, right: &Cell) -> Ordering {
        match (left, right) {
            (Cell::Number(left), Cell::Number(right)) => left.compare_numeric(*right),
            (Cell::Text(left), Cell::Text(right)) if self.is_categorical() => {
                compare_categories(left, right, self == ColumnType::Text)
            }
            _ => left.cmp(right),
        }
    }
}

/// The form in which two values of a categorical `column_type` are equal.
pub fn normalize_category(text: &str, column_type: ColumnType) -> String {
    normalize_text(text, column_type == ColumnType::Text)
}

/// The physical type of a column in its source database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StorageType {
    /// Dynamically typed, as in SQLite.
    #[default]
    Any,
    Integer,
    Float,
    Text,
    /// A date without a time of day.
    Date,
    /// PostgreSQL's `timestamp without time zone`, which is read as text.
    Timestamp,
    /// PostgreSQL's `timestamp with time zone`, which is read as text in UTC.
    Instant,
    /// PostgreSQL's `money`, which is converted to a float.
    Money,
    /// PostgreSQL's `interval` or `time`, which is converted to seconds.
    Duration,
    /// Trino's `time`, which is converted to seconds.
    Time,
    /// An ignored column of an unsupported type, which is read as NULL.
    Skipped,
    /// A type that is read as text, such as a decimal.
    Other,
}

impl StorageType {
    pub fn is_numeric(self) -> bool {
        self == StorageType::Integer || self.is_float()
    }

    /// Whether a reference to a column of this type is a float.
    pub fn is_float(self) -> bool {
        self == StorageType::Float || self.is_converted()
    }

    pub fn is_converted(self) -> bool {
        matches!(
            self,
            StorageType::Money | StorageType::Duration | StorageType::Time
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn type_names_round_trip() {
        for (column_type, _) in ColumnType::NAMES {
            assert_eq!(ColumnType::from_name(column_type.name()), Some(column_type));
        }
    }

    #[test]
    fn only_text_columns_ignore_case() {
        let lowercase = Cell::Text("category_b".into());
        let uppercase = Cell::Text("category_B".into());
        let earlier = Cell::Text("category_a".into());
        assert!(
            ColumnType::Text
                .compare_cells(&uppercase, &lowercase)
                .is_eq()
        );
        assert!(ColumnType::Text.compare_cells(&uppercase, &earlier).is_gt());
        assert!(ColumnType::Code.compare_cells(&uppercase, &earlier).is_lt());
    }
}
