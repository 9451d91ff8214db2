//! CrossMine's tuning constants.

pub struct CrossMineParameters {
    /// The default of `max_body`.
    pub max_body: usize,
    pub max_exception_depth: usize,
    /// How many first literals are tried until one leads to an acceptable rule.
    pub start_count: usize,
    /// The power of the coverage in FOIL gain. Below 1 it favours precision, which a decision list needs in its
    /// early rules.
    pub coverage_exponent: f64,
    /// The fraction of its bits that a literal must gain, and that a rule must have as evidence.
    pub bit_price: f64,
    /// The positive weight that a literal must keep: a rule for one example memorizes it.
    pub min_positive_weight: f64,
    /// A literal that loses more positives than this for each negative must also have all its bits as evidence.
    /// Among many examples even a chance split has a large gain.
    pub max_positives_lost_per_negative: usize,
    /// The fraction of all examples by which each literal must reduce the errors, so that the list stays short
    /// on large tables.
    pub min_margin_fraction: f64,
    /// In pruning, the examples that a literal of a rule without errors must be worth.
    pub exact_rule_margin: f64,
    /// A literal that loses fewer positives than negatives needs no gain, if its evidence is this many times its
    /// bits. FOIL gain undervalues excluding the last few negatives.
    pub literal_evidence_ratio: f64,
    /// A rule without errors needs no margin, if its evidence is this many times its bits.
    pub rule_evidence_ratio: f64,
    /// The bits by which a rule must be better than the one that it replaces.
    pub min_revision_saving: f64,
}

impl CrossMineParameters {
    pub const DEFAULT: CrossMineParameters = CrossMineParameters {
        max_body: 8,
        max_exception_depth: 2,
        start_count: 4,
        coverage_exponent: 0.8,
        bit_price: 0.7,
        min_positive_weight: 1.5,
        max_positives_lost_per_negative: 4,
        min_margin_fraction: 0.0005,
        exact_rule_margin: 0.5,
        literal_evidence_ratio: 1.2,
        rule_evidence_ratio: 2.0,
        min_revision_saving: 1.0,
    };
}
