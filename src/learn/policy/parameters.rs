//! The tuning constants of the policy learner.

/// How much search a policy gets.
#[derive(Clone, Copy, PartialEq)]
pub struct SearchEffort {
    /// How many decision lists are built by covering, and then revised.
    pub seed_count: usize,
    /// How often each rule of a list is relearned.
    pub round_count: usize,
    /// The most states, or samples, that are learned from.
    pub max_state_count: usize,
    /// See `InventionRequest`.
    pub work_per_production: usize,
}

impl SearchEffort {
    /// For a policy that only guides exploration.
    pub const QUICK: SearchEffort = SearchEffort {
        seed_count: 1,
        round_count: 1,
        max_state_count: 1200,
        work_per_production: 10_000_000,
    };
    pub const FULL: SearchEffort = SearchEffort {
        seed_count: 3,
        round_count: 4,
        max_state_count: 3000,
        work_per_production: 60_000_000,
    };
}

/// The default of `max_body`.
pub const MAX_BODY: usize = 4;

/// Losses are in nats, and costs in literals.
pub struct ListParameters {
    pub beam_width: usize,
    pub refinement_count: usize,
    /// How many first literals are proposed, beyond those that the beam continues from.
    pub first_literal_count: usize,
    /// The power of the coverage in FOIL gain, for each seed.
    pub coverage_exponents: [f64; 3],
    /// For each seed, the weights of an error in covering. The next is used when no rule is good enough.
    pub error_weights: [&'static [f64]; 3],
    /// Before the last weight, a rule must gain this fraction of the undecided states.
    pub min_covered_fraction: f64,
    /// In covering, the fraction of all states that each literal must gain.
    pub literal_state_fraction: f64,
    /// How many proposed rules are tried at each position of the list.
    pub trial_count: usize,
    /// A small table gets more trials, so that together they score this many choices.
    pub trial_choice_count: usize,
    pub literal_loss: f64,
    /// Beyond those of its literals. A list overfits by many rules and literals, and rarely by a
    /// complex predicate.
    pub rule_cost: f64,
    pub literal_cost: f64,
    pub negation_cost: f64,
    /// What a literal saves if another has defined its recursive predicate.
    pub reuse_discount: f64,
    /// The loss of a list that has its worst return in every state, if there are many.
    pub max_total_loss: f64,
    /// With few states, it is this for each.
    pub max_state_loss: f64,
    /// The further loss of a state from which the list has no better return than an endless episode.
    pub failure_loss: f64,
    /// The weight of the square root of the fraction of such states. A rare failure on small
    /// problems becomes a frequent one on large problems.
    pub rare_failure_loss: f64,
    /// The loss of a suboptimal choice itself, which guides the search where every state fails.
    pub error_loss: f64,
    /// The assumed regret of an untried action, and of reaching a state outside the table.
    pub untried_regret: f64,
    pub outside_regret: f64,
    /// The probability that a teacher acts at random.
    pub teacher_noise: f64,
    /// The same while a list is built up rule by rule, and so lacks the teacher's other choices.
    pub initial_teacher_noises: [f64; 2],
    /// The weights of the demonstrations' likelihood and of regret while a list is searched.
    pub demonstration_weight: f64,
    pub regret_weight: f64,
    /// The same when its rules are narrowed. That only chooses among actions that the list already
    /// allows, so it needs less evidence.
    pub narrowing_demonstration_weight: f64,
    pub narrowing_regret_weight: f64,
    /// The errors that each further action counts as, if a rule selects several in a demonstration.
    pub dilution_weight: f64,
    /// Above this fraction of wrong states, rules about names may do better than the list.
    pub max_error_rate: f64,
}

pub const LIST: ListParameters = ListParameters {
    beam_width: 4,
    refinement_count: 5,
    first_literal_count: 20,
    coverage_exponents: [0.7, 1.0, 0.4],
    error_weights: [
        &[20.0, 4.0, 1.0, 0.1],
        &[5.0, 1.0, 0.1],
        &[60.0, 10.0, 2.0, 0.1],
    ],
    min_covered_fraction: 0.08,
    literal_state_fraction: 0.002,
    trial_count: 8,
    trial_choice_count: 60_000,
    literal_loss: 0.5,
    rule_cost: 2.0,
    literal_cost: 1.0,
    negation_cost: 0.3,
    reuse_discount: 1.5,
    max_total_loss: 600.0,
    max_state_loss: 20.0,
    failure_loss: 1.0,
    rare_failure_loss: 0.3,
    error_loss: 0.05,
    untried_regret: 0.15,
    outside_regret: 0.03,
    teacher_noise: 0.02,
    initial_teacher_noises: [0.3, 0.6],
    demonstration_weight: 1.0,
    regret_weight: 0.3,
    narrowing_demonstration_weight: 3.0,
    narrowing_regret_weight: 4.5,
    dilution_weight: 0.25,
    max_error_rate: 0.1,
};

pub struct SampleParameters {
    /// The value of a step that only led to a reward, so that the rewarded action ranks first.
    pub credited_value: f64,
    /// The weight of a penalized sample. An agent does not repeat it, so it stands for many.
    pub penalty_weight: f64,
    /// A rule is grown from each of this many first literals.
    pub start_count: usize,
    /// How many literals are tried in each round, until one is accepted.
    pub refinement_count: usize,
    /// The bits that every literal must gain.
    pub literal_bits: f64,
    /// The further bits of a negated literal.
    pub negation_bits: f64,
    /// A literal that costs more, or tests no argument, must also gain `selection_price` of the bits
    /// that select it.
    pub max_simple_cost: f64,
    pub selection_price: f64,
    /// The examples that each bit of a finished rule must be worth.
    pub examples_per_bit: f64,
    /// A rule about the state explains a reward if it has this confidence, and `max_error_rate`.
    pub reliable_confidence: f64,
    pub max_error_rate: f64,
    /// A rule without errors explains a reward if it covers over this fraction of the positives.
    pub min_exact_coverage: f64,
    /// A literal must be nearly necessary: the samples that it excludes have at most this fraction of the
    /// precision of the others. What only correlates with success describes the agent that explored.
    pub max_excluded_precision_ratio: f64,
    /// A weak rule that covers less of the positives is dropped.
    pub min_weak_coverage: f64,
    /// The confidence of a weak rule beside rules about names. Its observed precision is theirs, since
    /// they chose its actions.
    pub unnamed_confidence: f64,
    /// A rule with less confidence is dropped.
    pub min_confidence: f64,
    /// The further bits that a literal about the state must gain to specialize a rule about names.
    pub specialization_bits: f64,
    /// The negatives that are assumed for the rules about names.
    pub max_assumed_negatives: usize,
    /// How many of the actions that a teacher did not take in a state are negatives.
    pub max_unchosen_count: usize,
}

pub const SAMPLES: SampleParameters = SampleParameters {
    credited_value: 0.9,
    penalty_weight: 10.0,
    start_count: 5,
    refinement_count: 12,
    literal_bits: 1.5,
    negation_bits: 0.5,
    max_simple_cost: 1.2,
    selection_price: 1.0,
    examples_per_bit: 0.5,
    reliable_confidence: 0.7,
    max_error_rate: 0.1,
    min_exact_coverage: 0.25,
    max_excluded_precision_ratio: 0.1,
    min_weak_coverage: 0.15,
    unnamed_confidence: 0.1,
    min_confidence: 0.1,
    specialization_bits: 4.0,
    max_assumed_negatives: 200_000,
    max_unchosen_count: 4,
};
