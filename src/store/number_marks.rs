//! The characters that may decorate a number in a text cell. The CSV reader and the SQL export
//! must remove the same ones.

/// Separators between groups of three digits, besides the comma or the point.
pub const DIGIT_GROUP_SEPARATORS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub const CURRENCY_SIGNS: [char; 5] = ['$', '€', '£', '¥', '₹'];

pub const UNICODE_MINUS: char = '−';

/// The distance of a censored value from its bound: `<5` is just below 5, and `>5` just above it.
pub const CENSORING_OFFSET: f64 = 1e-9;
