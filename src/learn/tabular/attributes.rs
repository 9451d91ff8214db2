//! The columns that a rule may test, with the candidate tests of each. Key columns have none.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::parameters::PathSearchParameters;
use crate::bias::RuleConstraints;
use crate::diagnostics::Result;
use crate::lexicon::{IS_A, Lexicon, MODIFIER};
use crate::logic::Comparison;
use crate::model::RowEvaluator;
use crate::relational::{CellTest, RowVisibility};
use crate::settings::Generalize;
use crate::store::{Cell, Column, ColumnId, JaggedArray, Name};

/// The candidate tests of one table.
#[derive(Default)]
pub struct TableAttributes {
    pub categorical: Vec<Arc<CategoricalAttribute>>,
    /// The columns that are compared with thresholds.
    pub ordered: Vec<ColumnId>,
}

/// A column's equality tests, or its taxonomy tests.
pub struct CategoricalAttribute {
    pub column: ColumnId,
    pub tests: Vec<CellTest>,
    /// For each code of the column, the indexes of the tests that it passes.
    pub passed_tests: JaggedArray<u16>,
    /// Whether no code passes more than one test.
    pub is_exclusive: bool,
    pub has_missing_values: bool,
}

/// The attributes of each table. Some are testable only in the target row, or only in joined rows.
pub fn collect_attributes(
    rows: &RowEvaluator,
    constraints: &RuleConstraints,
    parameters: &PathSearchParameters,
) -> Result<Vec<TableAttributes>> {
    let tables = rows.tables;
    let visibility = RowVisibility::new(tables, rows.root);
    let allows_taxonomy =
        parameters.generalize != Generalize::None && constraints.allows_constants();
    let mut attributes_by_table = Vec::new();
    for table in 0..tables.database.tables.len() {
        let mut attributes = TableAttributes::default();
        for column_id in tables.database.column_ids(table).filter(|&column| {
            visibility.is_testable_in_joined_row(column)
                || table == rows.root && visibility.is_testable_in_root(column)
        }) {
            let column = &tables.database[column_id];
            let column_type = column.column_type;
            let is_ordered = (column_type.is_numeric() || column_type.is_date())
                && constraints.allows_thresholds();
            if is_ordered {
                attributes.ordered.push(column_id);
            }
            // With two values, a threshold already expresses both equalities.
            let is_coded = parameters.schema_limits.is_coded(column)
                && (column.values.len() > 2 || !is_ordered);
            if column_type.is_categorical() || is_coded {
                attributes.categorical.push(Arc::new(build_equality_tests(
                    column_id,
                    column,
                    constraints,
                    parameters,
                )));
            }
            if allows_taxonomy && tables.target != Some(column_id) && is_mostly_words(column) {
                attributes.categorical.push(Arc::new(build_taxonomy_tests(
                    column_id,
                    column,
                    rows.get_lexicon()?,
                    parameters,
                )?));
            }
        }
        attributes
            .categorical
            .retain(|attribute| !attribute.tests.is_empty());
        attributes_by_table.push(attributes);
    }
    Ok(attributes_by_table)
}

/// Whether more than half of the distinct values look like words rather than codes.
fn is_mostly_words(column: &Column) -> bool {
    let texts = column.values.iter().filter_map(Cell::as_text);
    let word_count = texts
        .filter(|text| {
            text.len() > 2 && !text.contains(|character: char| character.is_ascii_digit())
        })
        .count();
    2 * word_count > column.values.len()
}

/// One test for each frequent value, and `missing`, which has no constant.
fn build_equality_tests(
    column_id: ColumnId,
    column: &Column,
    constraints: &RuleConstraints,
    parameters: &PathSearchParameters,
) -> CategoricalAttribute {
    let row_counts = column.count_codes();
    let limit = parameters.max_category_count;
    // Values that tie at the limit are all excluded.
    let min_row_count = row_counts
        .iter()
        .k_largest(limit)
        .nth(limit - 1)
        .map_or(1, |count| count + 1);
    let mut tests = Vec::new();
    let mut passed_tests = JaggedArray::default();
    for (code, &row_count) in (0..).zip(&row_counts) {
        let value = column.decode_value(code);
        if row_count < min_row_count || value.is_some() && !constraints.allows_constants() {
            passed_tests.push([]);
            continue;
        }
        passed_tests.push([tests.len() as u16]);
        tests.push(match value {
            Some(cell) => CellTest::Compare(Comparison::Equal, cell.clone()),
            None => CellTest::Missing,
        });
    }
    CategoricalAttribute {
        column: column_id,
        tests,
        passed_tests,
        is_exclusive: true,
        has_missing_values: column.has_missing_values(),
    }
}

/// `predicate(Value, word)`.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
struct TaxonomyTest {
    predicate: Name,
    word: Name,
}

/// The values that pass a [`TaxonomyTest`].
#[derive(Default)]
struct TaxonomyExtension {
    codes: Vec<usize>,
    /// For each of `codes`, the number of hypernym links to the word. 0 for a modifier.
    distances: Vec<usize>,
}

/// One test for each hypernym and modifier that at least two values share. Of the tests with the
/// same extension, only the one with the smallest total distance is kept.
fn build_taxonomy_tests(
    column_id: ColumnId,
    column: &Column,
    lexicon: &Lexicon,
    parameters: &PathSearchParameters,
) -> Result<CategoricalAttribute> {
    let extensions = compute_extensions(column, lexicon, parameters.generalize)?;
    let max_depth = parameters.max_hypernym_depth.unwrap_or(usize::MAX);
    let candidates = extensions
        .iter()
        .filter(|(_, extension)| {
            extension.codes.len() > 1
                && extension
                    .distances
                    .iter()
                    .any(|&distance| distance <= max_depth)
        })
        .sorted_by_key(|&(test, extension)| {
            (
                Reverse(extension.codes.len()),
                extension.distances.iter().sum::<usize>(),
                test,
            )
        })
        .unique_by(|(_, extension)| &extension.codes)
        .take(parameters.max_category_count);
    let mut tests = Vec::new();
    let mut tests_by_code = vec![Vec::new(); column.values.len() + 1];
    for (test, extension) in candidates {
        for &code in &extension.codes {
            tests_by_code[code].push(tests.len() as u16);
        }
        tests.push(CellTest::Taxonomy(
            test.predicate.clone(),
            test.word.clone(),
        ));
    }
    let mut passed_tests = JaggedArray::default();
    for test_indexes in tests_by_code {
        passed_tests.push(test_indexes);
    }
    Ok(CategoricalAttribute {
        column: column_id,
        tests,
        passed_tests,
        is_exclusive: false,
        has_missing_values: column.has_missing_values(),
    })
}

fn compute_extensions(
    column: &Column,
    lexicon: &Lexicon,
    generalize: Generalize,
) -> Result<FxHashMap<TaxonomyTest, TaxonomyExtension>> {
    let mut extensions = FxHashMap::<TaxonomyTest, TaxonomyExtension>::default();
    for (code, cell) in (1..).zip(&column.values) {
        let Some(text) = cell.as_text() else { continue };
        let phrase = lexicon.parse_noun_phrase(text)?;
        let mut passed_tests = Vec::new();
        if generalize == Generalize::Gain {
            for modifier in phrase.modifiers.iter().unique() {
                passed_tests.push((
                    TaxonomyTest {
                        predicate: MODIFIER.name,
                        word: modifier.as_str().into(),
                    },
                    0,
                ));
            }
        }
        for (class, distance) in lexicon.find_ancestors(&phrase.senses)? {
            passed_tests.push((
                TaxonomyTest {
                    predicate: IS_A.name,
                    word: lexicon.get_class_name(class)?,
                },
                distance,
            ));
        }
        for (test, distance) in passed_tests {
            let extension = extensions.entry(test).or_default();
            extension.codes.push(code);
            extension.distances.push(distance);
        }
    }
    Ok(extensions)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;
    use crate::store::{ColumnType, MISSING};

    fn list_tests(constants: Option<bool>, max_category_count: usize) -> Vec<CellTest> {
        let mut column = Column::new("colour".into(), ColumnType::Text);
        column.values = vec![Cell::Text("blue".into()), Cell::Text("red".into())];
        column.codes = vec![1, 2, 2, 2, MISSING, MISSING];
        let constraints = RuleConstraints::new(&Settings {
            constants,
            ..Settings::default()
        });
        let parameters = PathSearchParameters {
            max_category_count,
            ..PathSearchParameters::default()
        };
        build_equality_tests(
            ColumnId {
                table: 0,
                column: 0,
            },
            &column,
            &constraints,
            &parameters,
        )
        .tests
    }

    #[test]
    fn rare_values_are_not_tested() {
        assert_eq!(list_tests(None, 4).len(), 3);
        let is_red = CellTest::Compare(Comparison::Equal, Cell::Text("red".into()));
        assert_eq!(list_tests(None, 3), [CellTest::Missing, is_red]);
    }

    #[test]
    fn without_constants_only_the_missing_test_remains() {
        assert_eq!(list_tests(Some(false), 4), [CellTest::Missing]);
    }
}
