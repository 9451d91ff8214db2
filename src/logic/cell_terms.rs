//! Conversion between table cells and the constants of rules.
//!
//! A date is a number in a cell, and an atom in ISO 8601 format in a rule.

use super::term::Term;
use crate::store::{Cell, ColumnType, Name, Number, format_date, parse_date};

/// The text of `cell`, without quotes.
pub fn format_cell(cell: &Cell, column_type: ColumnType) -> String {
    match cell {
        Cell::Number(date) if column_type.is_date() => format_date(*date),
        Cell::Number(Number::Int(int)) => int.to_string(),
        Cell::Number(Number::Float(float)) => format!("{float:?}"),
        Cell::Text(text) => text.to_string(),
    }
}

impl Term {
    /// The stored value of `cell`, so a date remains a number.
    pub(crate) fn from_cell(cell: &Cell) -> Term {
        match cell {
            Cell::Number(number) => Term::Number(*number),
            Cell::Text(text) => Term::Atom(text.clone()),
        }
    }

    /// The constant that denotes `cell` in a rule.
    pub(crate) fn from_typed_cell(cell: &Cell, column_type: ColumnType) -> Term {
        if column_type.is_date() {
            Term::atom(format_cell(cell, column_type))
        } else {
            Term::from_cell(cell)
        }
    }

    /// The text of an atom, a string or a number.
    pub(crate) fn as_category(&self) -> Option<Name> {
        match self {
            Term::Atom(text) | Term::Text(text) => Some(text.clone()),
            Term::Number(number) => {
                Some(format_cell(&Cell::Number(*number), ColumnType::Number).into())
            }
            _ => None,
        }
    }

    /// The cell that this constant denotes. `None` if it is not a valid value of `column_type`.
    pub(crate) fn to_cell(&self, column_type: ColumnType) -> Option<Cell> {
        let text = self.as_category()?;
        if column_type.is_categorical() {
            Some(Cell::Text(text))
        } else if column_type.is_date() {
            parse_date(&text, ColumnType::Date).map(Cell::Number)
        } else if let Term::Number(number) = self {
            Some(Cell::Number(number.normalize()))
        } else if column_type == ColumnType::Key {
            Some(Cell::Text(text))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constant_is_converted_by_column_type() {
        let text_cell = Some(Cell::Text("7".into()));
        let number_cell = Some(Cell::Number(Number::Int(7)));
        let float = Term::Number(Number::Float(7.0));
        assert_eq!(Term::int(7).to_cell(ColumnType::Code), text_cell);
        assert_eq!(float.to_cell(ColumnType::Number), number_cell);
        assert_eq!(Term::atom("7").to_cell(ColumnType::Key), text_cell);
        assert_eq!(Term::atom("7").to_cell(ColumnType::Number), None);
    }

    #[test]
    fn date_constant_is_iso_8601_for_every_input_format() {
        let term = Term::atom("2024-03-01");
        let cell = term.to_cell(ColumnType::DateDmy).unwrap();
        assert_eq!(Term::from_typed_cell(&cell, ColumnType::DateDmy), term);
    }
}
