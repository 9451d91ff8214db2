//! Detects target leakage: columns that alone almost determine the label.

use itertools::Itertools;

use super::features::{Feature, Measure};
use super::histogram::BinAssignment;
use super::refiner::PathRefiner;
use crate::diagnostics::Diagnostic;
use crate::relational::Tables;

/// A column is reported if it makes at most this fraction of the majority class's errors.
const MAX_ERROR_FRACTION: f64 = 0.025;
/// If the majority class makes fewer errors than this, a perfect column may be chance.
const MIN_BASELINE_ERRORS: usize = 10;
const MAX_WARNINGS: usize = 5;
/// A feature whose bins times classes reach this number is skipped, to bound memory.
const MAX_CONTINGENCY_CELLS: usize = 1 << 22;
/// A quantile bin with less than one in this many rows is assumed to be separable by a threshold.
const NARROW_BIN_RATIO: usize = 20;

/// A column or table, with the training errors of predicting the label from it alone.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct LeakCandidate {
    pub error_count: usize,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BinOrder {
    Unordered,
    /// Ascending intervals. If there are `max_bin_count` of them, a bin may merge several values.
    Ordered {
        max_bin_count: usize,
    },
}

/// The warnings for the features from the target row.
pub fn find_leakage(refiner: &PathRefiner) -> Vec<Diagnostic> {
    let classes = &refiner.sample.classes;
    let class_sizes = classes
        .iter()
        .map(|class| class.examples.count_ones(..))
        .collect_vec();
    let candidates = refiner
        .features
        .iter()
        .filter_map(|feature| evaluate_feature(feature, refiner));
    report_leaks(candidates.collect(), &class_sizes)
}

fn evaluate_feature(feature: &Feature, refiner: &PathRefiner) -> Option<LeakCandidate> {
    let BinAssignment::Single(bins) = &feature.bins.assignment else {
        return None;
    };
    let name = format_source_name(feature, refiner.rows.tables)?;
    let class_count = refiner.sample.classes.len();
    let cell_count = feature.bins.bin_count.saturating_mul(class_count);
    if cell_count >= MAX_CONTINGENCY_CELLS {
        return None;
    }
    let mut counts = vec![0; cell_count];
    for (&bin, &class_index) in bins.iter().zip(&refiner.sample.class_indexes) {
        counts[usize::from(bin) * class_count + class_index] += 1;
    }
    let order = match feature.measure {
        Measure::Numeric(_) => BinOrder::Ordered {
            max_bin_count: refiner.parameters.max_bin_count,
        },
        _ => BinOrder::Unordered,
    };
    Some(LeakCandidate {
        error_count: estimate_errors(&counts, class_count, order),
        name,
    })
}

/// The argument of `--ignore` that removes `feature`. `None` for a background predicate, and for
/// the labels of other rows.
fn format_source_name(feature: &Feature, tables: &Tables) -> Option<String> {
    let column = match &feature.measure {
        Measure::Call(_) => return None,
        Measure::Tests(attribute) => Some(attribute.column),
        Measure::Numeric(measure) => measure
            .column
            .or(feature.filter.as_ref().map(|(column, _)| *column)),
    };
    match column {
        Some(_) if column == tables.target => None,
        Some(column) => Some(tables.database.format_column_name(column)),
        None => Some(tables.database.tables[feature.path.table].name.to_string()),
    }
}

fn count_baseline_errors(class_sizes: &[usize]) -> usize {
    class_sizes.iter().sum::<usize>() - class_sizes.iter().max().unwrap_or(&0)
}

/// Whether there are enough rows that a column which determines their labels is not chance.
pub fn is_leak_detectable(class_sizes: &[usize]) -> bool {
    count_baseline_errors(class_sizes) >= MIN_BASELINE_ERRORS
}

/// Warns about the candidates that make almost none of the majority class's errors, best first.
pub fn report_leaks(candidates: Vec<LeakCandidate>, class_sizes: &[usize]) -> Vec<Diagnostic> {
    if !is_leak_detectable(class_sizes) {
        return Vec::new();
    }
    let baseline_errors = count_baseline_errors(class_sizes);
    candidates
        .into_iter()
        .filter(|candidate| {
            candidate.error_count as f64 <= MAX_ERROR_FRACTION * baseline_errors as f64
        })
        .sorted()
        .map(|candidate| candidate.name)
        .unique()
        .take(MAX_WARNINGS)
        .map(|name| {
            Diagnostic::warning(format!(
                "POSSIBLE LEAK: {name} alone all but determines the target"
            ))
            .with_hint(format!(
                "if it is not known at prediction time, exclude it with `--ignore '{name}'`"
            ))
        })
        .collect()
}

/// The errors of predicting the majority class of each bin. `counts` is indexed by bin, then by
/// class, with the most frequent class last and the bin for missing values first.
///
/// A bin with one example would never err, so it predicts the class of the previous bin if the
/// bins are ordered, and the most frequent class otherwise. Conversely, up to `class_count - 1`
/// narrow quantile bins are assumed to contain a class boundary, which a threshold would find.
pub fn estimate_errors(counts: &[usize], class_count: usize, order: BinOrder) -> usize {
    let total_row_count: usize = counts.iter().sum();
    let has_merged_values = matches!(order, BinOrder::Ordered { max_bin_count } if counts.len() > max_bin_count * class_count);
    let mut error_count = 0;
    let mut boundary_errors = Vec::new();
    let mut previous_majority = None;
    for bin in counts.chunks(class_count) {
        let row_count: usize = bin.iter().sum();
        if row_count == 0 {
            continue;
        }
        let majority = bin.iter().position_max().unwrap_or(0);
        let predicted = match order {
            _ if row_count > 1 => majority,
            BinOrder::Ordered { .. } => previous_majority.unwrap_or(majority),
            BinOrder::Unordered => class_count - 1,
        };
        let bin_errors = row_count - bin[predicted];
        error_count += bin_errors;
        if has_merged_values && NARROW_BIN_RATIO * row_count < total_row_count {
            let second_class_size = bin.iter().copied().k_largest(2).nth(1).unwrap_or(0);
            boundary_errors.push(if row_count == 1 {
                bin_errors
            } else {
                second_class_size
            });
        }
        previous_majority = Some(majority);
    }
    error_count
        - boundary_errors
            .into_iter()
            .k_largest(class_count - 1)
            .sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_singleton_bin_does_not_predict_its_own_label() {
        let counts = [[0, 0], [5, 1], [1, 0], [0, 7]].concat();
        assert_eq!(estimate_errors(&counts, 2, BinOrder::Unordered), 2);
        assert_eq!(
            estimate_errors(&counts, 2, BinOrder::Ordered { max_bin_count: 64 }),
            1
        );
    }

    #[test]
    fn a_narrow_quantile_bin_may_contain_the_boundary() {
        let counts = [[0, 0], [100, 0], [3, 2], [0, 100]].concat();
        assert_eq!(
            estimate_errors(&counts, 2, BinOrder::Ordered { max_bin_count: 3 }),
            0
        );
        assert_eq!(
            estimate_errors(&counts, 2, BinOrder::Ordered { max_bin_count: 64 }),
            2
        );
    }

    #[test]
    fn a_leak_removes_almost_all_errors() {
        let candidates = [("t.weak", 3), ("t.leak", 2)].map(|(name, error_count)| LeakCandidate {
            error_count,
            name: name.into(),
        });
        // The limit is 2.5% of 100 errors.
        let warnings = report_leaks(candidates.into(), &[100, 900]);
        assert_eq!(warnings.len(), 1);
        assert!(warnings[0].text.contains("t.leak"));
    }
}
