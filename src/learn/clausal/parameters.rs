//! The tuning constants of the clause search. Work is counted in row lookups.

pub struct ClauseSearchParameters {
    // Binding tables.
    /// A partition with more examples keeps a sample of about this many.
    pub max_sampled_examples: usize,
    /// A join that gives a partition more rows is subsampled to about this many.
    pub max_rows: usize,
    /// A join fails if its subsample still has this many times `max_rows`.
    pub max_row_excess_factor: usize,
    /// A join fails if its subsample would have fewer examples, which estimate nothing.
    pub min_sampled_examples: usize,

    // Top-down predicates.
    /// A predicate is excluded from the search if the calls for one binding table take more engine
    /// steps than this, plus `max_steps_per_call` for each distinct call.
    pub max_base_steps: u64,
    pub max_steps_per_call: u64,
    /// The work that is counted for each call and for each answer.
    pub work_per_call: usize,

    // Literal proposal.
    /// A call may share this many variables with the rule, or more if its mode requires them.
    pub max_shared_variables: usize,
    /// Maximum number of calls of one mode. A mode with many arguments shares fewer variables to
    /// stay within it.
    pub max_calls_per_mode: usize,
    /// Maximum fan-out of a join on attribute values alone, such as from a colour to its objects.
    pub max_value_join_fan_out: f64,
    /// The fraction of the examples for which a predicate must have one fact each, to be an attribute of theirs.
    pub min_attribute_coverage: f64,

    // Lookahead.
    /// The work budget of one refinement, for each lookahead depth.
    pub work_per_depth: f64,
    /// Once the search has used a fraction `f > 1` of its work budget, `work_per_depth` is divided
    /// by `f` to this power.
    pub budget_decay_exponent: i32,
    /// The joins at depth 1 may exceed the budget by this multiple of it. With many attributes the
    /// budget would run out early, yet the thresholds of each should be scored.
    pub first_join_budget_factor: usize,
    /// Most joins are pruned at once, so each may use this many times an even part of the budget.
    pub join_budget_overcommit: usize,
    /// Joins are explored in parallel batches of this size. All joins of a batch start from the
    /// same top refinements, so the result does not depend on the number of threads.
    pub join_batch_size: usize,
    /// The same for the calls that are scored without lookahead.
    pub call_batch_size: usize,
    /// Literals are scored in parallel only on a binding table with at least this many rows.
    pub min_parallel_rows: usize,
    /// A join with constant arguments is explored with this many of the most frequent constants.
    pub constants_per_join: usize,
    /// A chosen literal binds new variables at its `_` arguments if its fan-out is at most this.
    pub max_retained_fan_out: f64,
    /// The work that is counted per row for finding a variable's thresholds, which sorts the rows.
    pub threshold_work_per_row: usize,

    // Objectives other than FOIL gain.
    /// FOIL gain proposes this many refinements for each sign of the gradient. The objective
    /// then rescores them.
    pub surrogate_refinement_count: usize,

    // Description length, in bits before `MdlParameters::literal_discount`.
    /// A negation costs slightly more, so that of two equivalent literals the plain one wins.
    pub negation_bits: f64,
    /// For each variable of a call after the first.
    pub shared_variable_bits: f64,
    /// For equating a variable with a constant. That is written as the constant, and adds no
    /// literal.
    pub substitution_bits: f64,
    /// For the second operand of a comparison between variables.
    pub comparison_bits: f64,
    /// In a policy, a taxonomy class costs as much as a choice among this many constants, and a
    /// word of the name costs nothing. Its rules are weighted by confidence, so the cost only has
    /// to prefer the word.
    pub policy_class_choice_count: usize,

    // Exact coverage.
    /// Examples are evaluated in at most this many parallel chunks, since each chunk has its own
    /// answer tables.
    pub max_coverage_chunks: usize,
    pub min_coverage_chunk_size: usize,

    // Closed-world assumption.
    /// If there are more unlisted atoms than this, a sample of them represents the negatives.
    pub max_assumed_negatives: usize,
    /// The number of draws for that sample, and the maximum number of atoms that a correction adds.
    pub negative_sample_size: usize,

    // Output.
    /// A join with a higher fan-out is written after the others, since Prolog runs a body from left
    /// to right.
    pub max_early_join_fan_out: f64,
    /// Maximum number of misclassified examples that the summary explains.
    pub max_explained_examples: usize,
    /// A false positive is reported as a likely wrong label if there are at least this many true
    /// positives for each false positive.
    pub min_true_positives_per_outlier: usize,
    /// Examples with an unknown constant are outliers if their label has at least this many other
    /// examples for each of them.
    pub min_known_examples_per_unknown: usize,
}

pub const PARAMETERS: ClauseSearchParameters = ClauseSearchParameters {
    max_sampled_examples: 1500,
    max_rows: 16_000,
    max_row_excess_factor: 4,
    min_sampled_examples: 12,

    max_base_steps: 200_000,
    max_steps_per_call: 400,
    work_per_call: 100,

    max_shared_variables: 3,
    max_calls_per_mode: 2000,
    max_value_join_fan_out: 30.0,
    min_attribute_coverage: 0.5,

    work_per_depth: 8e6,
    budget_decay_exponent: 4,
    first_join_budget_factor: 8,
    join_budget_overcommit: 3,
    join_batch_size: 8,
    call_batch_size: 16,
    min_parallel_rows: 2000,
    constants_per_join: 6,
    max_retained_fan_out: 4.0,
    threshold_work_per_row: 8,

    surrogate_refinement_count: 4,

    negation_bits: 0.25,
    shared_variable_bits: 0.5,
    substitution_bits: 2.0,
    comparison_bits: 1.0,
    policy_class_choice_count: 3,

    max_coverage_chunks: 8,
    min_coverage_chunk_size: 4096,

    max_assumed_negatives: 20_000,
    negative_sample_size: 5000,

    max_early_join_fan_out: 8.0,
    max_explained_examples: 10,
    min_true_positives_per_outlier: 5,
    min_known_examples_per_unknown: 4,
};
