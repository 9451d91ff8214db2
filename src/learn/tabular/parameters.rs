//! The tuning constants of the search for prop-path literals.

use crate::settings::{Generalize, Settings};
use crate::store::Column;

/// The kinds of literal that the search proposes. Each variant includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralKinds {
    /// "Some joined row exists and passes a test", which binds that row for later literals.
    Existential,
    /// Adds count, sum and average, as in CrossMine.
    Original,
    /// Adds negations, minimum, maximum, and counts of the rows in one category.
    Extended,
}

/// The criteria for joins and columns that RILA shares with the literal search.
#[derive(Clone, Copy, Debug)]
pub struct SchemaLimits {
    /// A join is followed if it yields at most this many rows per example on average, or satisfies
    /// `max_examples_per_row`.
    pub max_rows_per_example: f64,
    /// The alternative limit on a join's size, per row of the joined table.
    pub max_examples_per_row: f64,
    /// An integer column with at most this many distinct values may hold category codes, and is
    /// tested for equality.
    pub max_coded_value_count: usize,
}

impl Default for SchemaLimits {
    fn default() -> SchemaLimits {
        SchemaLimits {
            max_rows_per_example: 30.0,
            max_examples_per_row: 4.0,
            max_coded_value_count: 12,
        }
    }
}

impl SchemaLimits {
    /// The fan-out guard for a join of `join_size` pairs from `example_count` examples to a table
    /// of `row_count` rows.
    pub fn is_fan_out_allowed(&self, join_size: f64, example_count: usize, row_count: f64) -> bool {
        let limit = f64::max(
            self.max_rows_per_example * example_count as f64,
            self.max_examples_per_row * row_count,
        );
        // The pairs are stored with `u32` offsets.
        join_size <= limit.min(f64::from(u32::MAX))
    }

    pub fn is_coded(&self, column: &Column) -> bool {
        column.column_type.is_numeric()
            && column.distinct_count() <= self.max_coded_value_count
            && column.is_integral()
    }
}

#[derive(Clone, Debug)]
pub struct PathSearchParameters {
    pub literal_kinds: LiteralKinds,
    /// Maximum number of joins of a literal from the target row. `--lookahead N` sets it to N + 1.
    pub max_root_joins: usize,
    /// Maximum number of further joins from an active row, which is a row that the rule has bound.
    pub max_active_joins: usize,
    /// All paths of up to this many joins are enumerated, regardless of `max_path_count`.
    pub exhaustive_path_length: usize,
    /// Longer paths are enumerated, shortest first, until there are this many paths.
    pub max_path_count: usize,
    /// A path from an example's parent back to its siblings needs this many rows in the parent
    /// table. With fewer, it counts labels from which only the example's own is missing.
    pub min_parent_count: usize,
    pub schema_limits: SchemaLimits,

    /// With more labelled rows than this, the larger classes are sampled.
    pub max_example_count: usize,
    /// Seeds that sample.
    pub seed: u64,
    /// Maximum number of histogram bins of a numeric feature. The bins only locate a threshold,
    /// which is then computed exactly within two adjacent bins.
    pub max_bin_count: usize,
    /// The bin edges are computed from about this many examples.
    pub bin_sample_size: usize,
    /// Only this many of a column's most frequent categories, or taxonomy classes, are tested.
    /// It must fit in a `u16`.
    pub max_category_count: usize,
    /// Joined rows are counted per category of a column with at most this many categories.
    pub max_filter_count: usize,
    /// How text columns are generalized over the taxonomy.
    pub generalize: Generalize,
    /// Maximum number of hypernym links from a value to a tested class.
    pub max_hypernym_depth: Option<usize>,

    /// The cost of each join of a literal, in addition to that of choosing the path.
    pub join_bits: f64,
    /// The additional cost of a filter on a count.
    pub filter_bits: f64,
    /// The additional cost of starting from an active row.
    pub active_row_bits: f64,
    /// A negated split competes with its gain times this factor, so that the more readable
    /// positive literal wins a near tie.
    pub negation_discount: f64,
}

impl Default for PathSearchParameters {
    fn default() -> PathSearchParameters {
        PathSearchParameters {
            literal_kinds: LiteralKinds::Extended,
            max_root_joins: 3,
            max_active_joins: 2,
            exhaustive_path_length: 2,
            max_path_count: 60,
            min_parent_count: 50,
            schema_limits: SchemaLimits::default(),
            max_example_count: 60_000,
            seed: 0,
            max_bin_count: 64,
            bin_sample_size: 4096,
            max_category_count: 10_000,
            max_filter_count: 16,
            generalize: Generalize::None,
            max_hypernym_depth: None,
            join_bits: 0.5,
            filter_bits: 1.0,
            active_row_bits: 1.0,
            negation_discount: 0.95,
        }
    }
}

impl PathSearchParameters {
    /// The preset for `--extras off`: CrossMine's literals, with a lookahead of one join.
    pub fn original() -> PathSearchParameters {
        PathSearchParameters {
            literal_kinds: LiteralKinds::Original,
            max_root_joins: 2,
            ..PathSearchParameters::default()
        }
    }

    pub fn from_settings(settings: &Settings) -> PathSearchParameters {
        let preset = if settings.extras == Some(false) {
            PathSearchParameters::original()
        } else {
            PathSearchParameters::default()
        };
        let generalize = settings.generalize.unwrap_or(preset.generalize);

        PathSearchParameters {
            max_root_joins: settings
                .lookahead
                .map_or(preset.max_root_joins, |lookahead| lookahead + 1),
            seed: settings.seed.unwrap_or(preset.seed),
            generalize,
            max_hypernym_depth: settings.depth.or(generalize.get_default_depth()),
            ..preset
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_fan_out_limit_admits_a_join() {
        let limits = SchemaLimits::default();
        // 30 rows for each of 10 examples.
        assert!(limits.is_fan_out_allowed(300.0, 10, 20.0));
        assert!(!limits.is_fan_out_allowed(301.0, 10, 20.0));
        // 4 examples for each of 1,000 rows.
        assert!(limits.is_fan_out_allowed(4000.0, 10, 1000.0));
        assert!(!limits.is_fan_out_allowed(4001.0, 10, 1000.0));
    }
}
