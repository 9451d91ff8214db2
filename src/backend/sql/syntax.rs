//! SQL fragments that are the same in every dialect.

use std::fmt::Display;

use itertools::Itertools;

use crate::logic::Comparison;
use crate::store::{Column, Name, StorageType};

pub fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn format_table_name(schema: Option<&Name>, name: &str) -> String {
    match schema {
        Some(schema) => format!("{}.{}", quote_identifier(schema), quote_identifier(name)),
        None => quote_identifier(name),
    }
}

pub fn format_column_reference(alias: &str, column: &Column) -> String {
    format_stored_cell(alias, &column.name, column.storage)
}

/// A reference to the column `name`. Money and times become floats. A date keeps its SQL type, and
/// is clamped to the years 1 to 9999, so that `infinity` has digits and compares as it should.
pub fn format_stored_cell(alias: &str, name: &str, storage: StorageType) -> String {
    let cell = format!("{alias}.{}", quote_identifier(name));
    let number = match storage {
        StorageType::Money => format!("CAST({cell} AS NUMERIC)"),
        StorageType::Duration => format!("EXTRACT(EPOCH FROM {cell})"),
        StorageType::Time => format!(
            "EXTRACT(HOUR FROM {cell}) * 3600 + EXTRACT(MINUTE FROM {cell}) * 60 + EXTRACT(SECOND FROM {cell})"
        ),
        StorageType::Date => return format_clamp(&cell, "DATE '0001-01-01'", "DATE '9999-12-31'"),
        // PostgreSQL ignores the offset for a timestamp without a time zone.
        StorageType::Timestamp | StorageType::Instant => {
            return format_clamp(&cell, "'0001-01-01 00:00+00'", "'9999-12-31 23:59:59+00'");
        }
        StorageType::Skipped => return "CAST(NULL AS VARCHAR)".into(),
        _ => return cell,
    };
    format!("CAST({number} AS DOUBLE PRECISION)")
}

/// `LEAST` and `GREATEST` would replace NULL.
fn format_clamp(value: &str, min: &str, max: &str) -> String {
    format!("CASE WHEN {value} < {min} THEN {min} WHEN {value} > {max} THEN {max} ELSE {value} END")
}

/// A constant table for a `WITH` clause. `columns` and each of `rows` are comma-separated lists.
pub fn format_values_table(
    name: &str,
    columns: &str,
    rows: impl IntoIterator<Item = impl Display>,
) -> String {
    format!(
        "{}({columns}) AS (VALUES ({}))",
        quote_identifier(name),
        rows.into_iter().format("), (")
    )
}

/// `CASE subject WHEN key THEN result .. END`, with one `(key, result)` pair per arm. Without arms
/// it is a NULL of type `null_type`.
pub fn format_case(
    subject: &str,
    arms: impl IntoIterator<Item = (impl Display, impl Display)>,
    null_type: &str,
) -> String {
    let arms = arms
        .into_iter()
        .map(|(key, result)| format!(" WHEN {key} THEN {result}"))
        .join("");
    if arms.is_empty() {
        format!("CAST(NULL AS {null_type})")
    } else {
        format!("CASE {subject}{arms} END")
    }
}

pub fn get_comparison_operator(comparison: Comparison) -> &'static str {
    match comparison {
        Comparison::Less => "<",
        Comparison::LessOrEqual => "<=",
        Comparison::Equal => "=",
        Comparison::NotEqual => "<>",
        Comparison::GreaterOrEqual => ">=",
        Comparison::Greater => ">",
    }
}

/// The sum of `value` over the rows of a group, rounded once as `compute_compensated_sum` is.
/// Each value is split into a multiple of 2^-16 and a remainder, and both sums are exact in
/// any order unless they are huge.
pub fn format_exact_sum(value: &str) -> String {
    let multiple = format!("ROUND({value} * 65536.0) / 65536.0");
    format!("(SUM({multiple}) + SUM({value} - {multiple}))")
}

/// Two-valued negation: NULL, the result of comparing a missing value, counts as false.
pub fn format_negation(condition: &str) -> String {
    format!("NOT COALESCE({condition}, FALSE)")
}

pub fn format_conjunction(conditions: &[String]) -> String {
    if conditions.is_empty() {
        "1 = 1".into()
    } else {
        conditions.join(" AND ")
    }
}

/// The conjunction of `left[i] = right[i]`.
pub fn format_equalities(left: &[String], right: &[String]) -> String {
    std::iter::zip(left, right)
        .map(|(left, right)| format!("{left} = {right}"))
        .join(" AND ")
}

/// `prefix0`, `prefix1` and so on.
pub fn generate_names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{prefix}{index}")).collect()
}

/// Select-list items that give `expressions` the names of [`generate_names`].
pub fn name_expressions(prefix: &str, expressions: &[String]) -> Vec<String> {
    expressions
        .iter()
        .enumerate()
        .map(|(index, expression)| format!("{expression} AS {prefix}{index}"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_in_an_identifier_are_doubled() {
        assert_eq!(quote_identifier(r#"a"b"#), r#""a""b""#);
    }

    #[test]
    fn a_values_table_has_one_tuple_per_row() {
        assert_eq!(
            format_values_table("t", "a, b", ["1, 2", "3, 4"]),
            r#""t"(a, b) AS (VALUES (1, 2), (3, 4))"#
        );
    }

    #[test]
    fn a_case_without_arms_is_a_typed_null() {
        assert_eq!(
            format_case("x", [(1, "a")], "INTEGER"),
            "CASE x WHEN 1 THEN a END"
        );
        assert_eq!(
            format_case("x", [(1, "a"); 0], "INTEGER"),
            "CAST(NULL AS INTEGER)"
        );
    }
}
