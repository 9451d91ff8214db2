//! RILA's parameters. The letters are their names in the slides.

use crate::learn::tabular::SchemaLimits;
use crate::settings::{RilaScore, RilaSelection, Settings};

#[derive(Clone, Debug)]
pub struct RilaParameters {
    pub selection: RilaSelection,
    pub score: RilaScore,
    /// `pf`: the cost of a covered negative, where an uncovered positive gains 1.
    pub penalty_factor: f64,
    /// `m`: the maximum number of conditions, unless `max_body` is given.
    pub default_max_body: usize,
    /// `p`: the rules that select early takes before it scores the candidates again.
    pub rules_per_round: usize,
    /// `l`: how often select late may requeue a hypothesis whose score has fallen.
    pub max_rescores: usize,
    /// `f`: the minimum F-measure of a hypothesis that is kept.
    pub min_f_measure: f64,
    /// `n`: the hypotheses per class that are refined at each level.
    pub beam_width: usize,
    /// The minimum number of uncovered positives of a hypothesis, unless `min_positives` is given.
    pub default_min_positives: usize,
    /// The `fp_cost` setting, for [`ExampleWeights`](crate::learn::search::ExampleWeights).
    pub fp_cost: Option<f64>,

    /// Whether a rule's true positive rate must exceed `penalty_factor` times its false positive
    /// rate. Without this, any broad hypothesis of the majority class has a positive score.
    pub requires_likelihood_ratio: bool,
    /// An inexact theory is discarded unless some hypothesis compresses the labels by this many
    /// bits more than its own description length. `None` disables the test.
    pub min_compression_bits: Option<f64>,

    /// Maximum number of joins in a path of the unrolled schema.
    pub max_joins: usize,
    /// Maximum number of such paths. A SQL statement joins up to twice as many tables, and SQLite
    /// allows 64.
    pub max_path_count: usize,
    pub schema_limits: SchemaLimits,
    /// A numeric column is first split into this many quantile bins, which are then merged.
    pub quantile_count: usize,
    /// The depth of the recursive binary splits, which give at most `2^depth` intervals.
    pub max_split_depth: usize,

    /// The initial number of hypotheses per overlap request during rule selection.
    pub batch_size: usize,
    /// A request with more groups than this is repeated with a quarter of the hypotheses, which
    /// bounds its memory.
    pub max_group_count: usize,
}

impl Default for RilaParameters {
    fn default() -> RilaParameters {
        RilaParameters {
            selection: RilaSelection::Early,
            score: RilaScore::Ila2,
            penalty_factor: 2.0,
            default_max_body: 3,
            rules_per_round: 1,
            max_rescores: 100,
            min_f_measure: 0.01,
            beam_width: 10,
            default_min_positives: 2,
            fp_cost: None,
            requires_likelihood_ratio: true,
            min_compression_bits: Some(3.0),
            max_joins: 3,
            max_path_count: 30,
            schema_limits: SchemaLimits::default(),
            quantile_count: 64,
            max_split_depth: 4,
            batch_size: 480,
            max_group_count: 1 << 16,
        }
    }
}

impl RilaParameters {
    /// The preset for `--extras off`, without the two tests that the slides do not have.
    pub fn original() -> RilaParameters {
        RilaParameters {
            requires_likelihood_ratio: false,
            min_compression_bits: None,
            ..RilaParameters::default()
        }
    }

    pub fn from_settings(settings: &Settings) -> RilaParameters {
        let preset = if settings.extras == Some(false) {
            RilaParameters::original()
        } else {
            RilaParameters::default()
        };
        RilaParameters {
            selection: settings.select.unwrap_or(preset.selection),
            score: settings.score.unwrap_or(preset.score),
            penalty_factor: settings.penalty.unwrap_or(preset.penalty_factor),
            rules_per_round: settings.rules_per_round.unwrap_or(preset.rules_per_round),
            max_rescores: settings.max_rescores.unwrap_or(preset.max_rescores),
            min_f_measure: settings.min_f_measure.unwrap_or(preset.min_f_measure),
            beam_width: settings.beam.unwrap_or(preset.beam_width),
            fp_cost: settings.fp_cost,
            ..preset
        }
    }
}
