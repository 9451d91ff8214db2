//! Builds the features of join paths. A feature is a family of candidate literals that differ only
//! in their test or threshold.
//!
//! A literal's cost in bits is the length of a code that names the length of its path, the path,
//! the feature and the bin in turn, each with a uniform distribution.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::attributes::{CategoricalAttribute, TableAttributes};
use super::histogram::{BinAssignment, ExampleBins, MISSING_BIN};
use super::join_paths::JoinPath;
use super::parameters::{LiteralKinds, PathSearchParameters};
use crate::backend::compute_aggregate;
use crate::logic::{AggregateFunction, Predicate};
use crate::relational::{CellTest, RowVisibility, Tables};
use crate::store::{Bitset, Column, ColumnId, JaggedArray};

pub struct Feature {
    pub path: Arc<JoinPath>,
    /// A test that all of `path.reached_rows` pass. Only a count has one.
    pub filter: Option<(ColumnId, CellTest)>,
    pub measure: Measure,
    pub bins: ExampleBins,
    /// The cost of choosing one of its literals.
    pub cost_bits: f64,
}

/// What a feature computes from the rows that an example reaches.
pub enum Measure {
    /// The tests that some row passes. Test `i` has bin `i + 1`.
    Tests(Arc<CategoricalAttribute>),
    Numeric(NumericMeasure),
    /// Bin 1 has the examples for which the predicate holds.
    Call(Predicate),
}

#[derive(Clone, Copy)]
pub struct NumericMeasure {
    /// On a to-one path, `Min` stands for the column's value.
    pub function: AggregateFunction,
    /// `None` for a count.
    pub column: Option<ColumnId>,
    /// Whether it is a count capped at 1, which only tells whether a row exists.
    pub is_existence: bool,
}

impl NumericMeasure {
    pub fn get_column<'t>(&self, tables: &'t Tables) -> Option<&'t Column> {
        self.column.map(|column| &tables.database[column])
    }

    /// `column` is the result of [`NumericMeasure::get_column`].
    #[inline]
    pub fn compute_value(&self, column: Option<&Column>, rows: &[u32]) -> f64 {
        if self.is_existence {
            f64::from(!rows.is_empty())
        } else {
            compute_aggregate(self.function, column, rows)
        }
    }
}

impl Feature {
    /// `matching_rows` are the rows of the target table for which `predicate` holds, and
    /// `root_path` is the empty path.
    pub fn from_call(
        predicate: Predicate,
        matching_rows: &Bitset,
        root_path: &Arc<JoinPath>,
        cost_bits: f64,
    ) -> Feature {
        let roots = root_path.reached_rows.items.iter();
        let bins = roots.map(|&root| u16::from(matching_rows.contains(root as usize)));
        Feature {
            path: root_path.clone(),
            filter: None,
            measure: Measure::Call(predicate),
            bins: ExampleBins {
                assignment: BinAssignment::Single(bins.collect()),
                bin_count: 2,
            },
            cost_bits,
        }
    }

    /// Whether a literal may select `bin`.
    pub fn is_bin_allowed(&self, bin: u16, tables: &Tables) -> bool {
        let Measure::Tests(attribute) = &self.measure else {
            return true;
        };
        RowVisibility::for_target(tables)
            .is_test_allowed(attribute.column, &attribute.tests[usize::from(bin) - 1])
    }

    /// `None` if the feature is the same for every example.
    fn from_bins(path: &Arc<JoinPath>, measure: Measure, bins: ExampleBins) -> Option<Feature> {
        if bins.is_constant() {
            return None;
        }
        let cost_bits = compute_choice_bits(bins.bin_count - 1);
        Some(Feature {
            path: path.clone(),
            filter: None,
            measure,
            bins,
            cost_bits,
        })
    }
}

/// The bits needed to choose one of `count` alternatives.
pub fn compute_choice_bits(count: usize) -> f64 {
    (count as f64).log2()
}

pub fn add_cost(features: &mut [Feature], bits: f64) {
    for feature in features {
        feature.cost_bits += bits;
    }
}

pub struct FeatureBuilder<'a> {
    pub tables: &'a Tables,
    /// By table.
    pub attributes: &'a [TableAttributes],
    pub parameters: &'a PathSearchParameters,
    pub literal_kinds: LiteralKinds,
    pub allows_thresholds: bool,
}

impl FeatureBuilder<'_> {
    /// `paths` are ordered by length.
    pub fn build_features(&self, paths: Vec<JoinPath>) -> Vec<Feature> {
        let path_counts_by_length = paths.iter().map(|path| path.steps.len()).counts();
        let min_length = paths.first().map_or(0, |path| path.steps.len());
        paths
            .into_par_iter()
            .flat_map_iter(|path| {
                let length = path.steps.len();
                let path_bits = compute_choice_bits(path_counts_by_length[&length])
                    + (length - min_length) as f64 * self.parameters.join_bits
                    + compute_choice_bits(path_counts_by_length.len());
                let path = Arc::new(path);
                let mut features = self.build_unfiltered_features(&path);
                features.extend(self.build_filtered_counts(&path));
                add_cost(&mut features, path_bits);
                features
            })
            .collect()
    }

    fn is_readable(&self, path: &JoinPath, column: ColumnId) -> bool {
        let visibility = RowVisibility::for_target(self.tables);
        if path.steps.is_empty() {
            visibility.is_testable_in_root(column)
        } else {
            visibility.is_testable_in_joined_row(column)
        }
    }

    fn build_unfiltered_features(&self, path: &Arc<JoinPath>) -> Vec<Feature> {
        let categorical = self.attributes[path.table]
            .categorical
            .par_iter()
            .filter(|attribute| self.is_readable(path, attribute.column));
        let mut features: Vec<Feature> = categorical
            .filter_map(|attribute| {
                Feature::from_bins(
                    path,
                    Measure::Tests(attribute.clone()),
                    self.bin_by_tests(path, attribute),
                )
            })
            .collect();
        let numeric_measures = self.list_numeric_measures(path).into_par_iter();
        features.par_extend(
            numeric_measures.filter_map(|measure| self.build_numeric_feature(path, measure)),
        );
        let feature_bits = compute_choice_bits(features.len());
        add_cost(&mut features, feature_bits);
        features
    }

    /// The counts of the reached rows in each category of the columns with few categories.
    fn build_filtered_counts(&self, path: &JoinPath) -> Vec<Feature> {
        let mut features = Vec::new();
        if path.is_to_one() || self.literal_kinds != LiteralKinds::Extended {
            return features;
        }
        let visibility = RowVisibility::for_target(self.tables);
        let reaches_siblings = path.steps.last().is_some_and(|step| !step.is_to_one());
        for attribute in &self.attributes[path.table].categorical {
            if attribute.tests.len() > self.parameters.max_filter_count
                || reaches_siblings && !visibility.is_sibling_count_allowed(attribute.column)
                || !self.is_readable(path, attribute.column)
            {
                continue;
            }
            for (test, reached_rows) in attribute
                .tests
                .iter()
                .zip(self.filter_rows(path, attribute))
            {
                let filtered_path = Arc::new(JoinPath {
                    steps: path.steps.clone(),
                    table: path.table,
                    reached_rows,
                });
                if let Some(feature) =
                    self.build_numeric_feature(&filtered_path, self.get_count_measure(path))
                {
                    features.push(Feature {
                        filter: Some((attribute.column, test.clone())),
                        ..feature
                    });
                }
            }
        }
        let feature_bits = compute_choice_bits(features.len()) + self.parameters.filter_bits;
        add_cost(&mut features, feature_bits);
        features.retain(|feature| {
            let filter = feature.filter.as_ref();
            filter.is_none_or(|(column, test)| visibility.is_test_allowed(*column, test))
        });
        features
    }

    fn get_count_measure(&self, path: &JoinPath) -> NumericMeasure {
        NumericMeasure {
            function: AggregateFunction::Count,
            column: None,
            is_existence: path.is_to_one()
                || self.literal_kinds == LiteralKinds::Existential
                || !self.allows_thresholds,
        }
    }

    fn list_numeric_measures(&self, path: &JoinPath) -> Vec<NumericMeasure> {
        use AggregateFunction::{Average, Max, Min, Sum};
        let mut measures = Vec::new();
        if !path.steps.is_empty() {
            measures.push(self.get_count_measure(path));
        }
        for &column in &self.attributes[path.table].ordered {
            let functions: &[AggregateFunction] = if !self.is_readable(path, column) {
                &[]
            } else if path.is_to_one() {
                &[Min]
            } else if self.literal_kinds == LiteralKinds::Existential
                || !self.tables.database[column].column_type.is_numeric()
            {
                &[Min, Max]
            } else {
                &[Min, Max, Average, Sum]
            };
            measures.extend(functions.iter().map(|&function| NumericMeasure {
                function,
                column: Some(column),
                is_existence: false,
            }));
        }
        measures
    }

    fn build_numeric_feature(
        &self,
        path: &Arc<JoinPath>,
        measure: NumericMeasure,
    ) -> Option<Feature> {
        let column = measure.get_column(self.tables);
        let values = path
            .reached_rows
            .iter()
            .map(|rows| measure.compute_value(column, rows))
            .collect_vec();
        let bins = ExampleBins::from_values(measure.function, &values, self.parameters);
        Feature::from_bins(path, Measure::Numeric(measure), bins)
    }

    /// For each test of `attribute`, the subset of `path.reached_rows` that passes it.
    fn filter_rows(
        &self,
        path: &JoinPath,
        attribute: &CategoricalAttribute,
    ) -> Vec<JaggedArray<u32>> {
        let codes = &self.tables.database[attribute.column].codes;
        let mut rows_by_test = vec![JaggedArray::default(); attribute.tests.len()];
        for rows in path.reached_rows.iter() {
            for &row in rows {
                for &test_index in attribute.passed_tests.get(codes[row as usize] as usize) {
                    rows_by_test[usize::from(test_index)].items.push(row);
                }
            }
            // Pushing an empty list ends the example's list after the items appended above.
            for filtered_rows in &mut rows_by_test {
                filtered_rows.push([]);
            }
        }
        rows_by_test
    }

    fn bin_by_tests(&self, path: &JoinPath, attribute: &CategoricalAttribute) -> ExampleBins {
        let codes = &self.tables.database[attribute.column].codes;
        let bin_count = attribute.tests.len() + 1;
        if path.is_to_one() && attribute.is_exclusive {
            let bins = path.reached_rows.iter().map(|rows| {
                let passed_test = rows.first().and_then(|&row| {
                    attribute
                        .passed_tests
                        .get(codes[row as usize] as usize)
                        .first()
                });
                passed_test.map_or(MISSING_BIN, |test_index| test_index + 1)
            });
            return ExampleBins {
                assignment: BinAssignment::Single(bins.collect()),
                bin_count,
            };
        }
        let mut bins = JaggedArray::default();
        let mut last_example_by_bin = vec![usize::MAX; bin_count];
        for (example, rows) in path.reached_rows.iter().enumerate() {
            let distinct_bins = rows
                .iter()
                .flat_map(|&row| attribute.passed_tests.get(codes[row as usize] as usize))
                .map(|test_index| test_index + 1)
                .filter(|&bin| {
                    std::mem::replace(&mut last_example_by_bin[usize::from(bin)], example)
                        != example
                });
            bins.push(distinct_bins);
        }
        ExampleBins {
            assignment: BinAssignment::Multiple(bins),
            bin_count,
        }
    }
}
