//! Recursive programs over lists and other compound terms. The examples rarely contain each other's subproblems,
//! so a recursive call has no gain: small programs are enumerated, shortest first, and each is run.

use itertools::Itertools;

use super::evaluated_program::{EvaluatedProgram, evaluate_programs, run_program, select_shortest};
use crate::diagnostics::Result;
use crate::learn::clausal::{BodyLiteral, ClauseRule, ClauseSpace, PartialClause};
use crate::learn::search::HypothesisSpace;
use crate::store::{Bitset, collect_bitset};

struct EnumerationParameters {
    /// The literals in a base case, in a recursive rule, and in the guards that it may get.
    max_literals: usize,
    max_base_cases: usize,
    max_recursive_rules: usize,
    /// For each program that gets guards.
    max_guards: usize,
    /// The partial rules of one length.
    max_partial_rules: usize,
    /// A program is first run on this many positives, and must derive most of them.
    screening_example_count: usize,
    /// How many programs get guards.
    guarded_program_count: usize,
}

const PARAMETERS: EnumerationParameters = EnumerationParameters {
    max_literals: 3,
    max_base_cases: 150,
    max_recursive_rules: 40,
    max_guards: 2000,
    max_partial_rules: 20_000,
    screening_example_count: 6,
    guarded_program_count: 4,
};

/// The shortest program of one base case and one recursive rule, if the examples have compound terms.
pub fn enumerate_programs(space: &ClauseSpace) -> Result<Option<EvaluatedProgram>> {
    let mut arguments = space.examples.iter().flat_map(|example| &example.args);
    if !arguments.any(|&argument| space.engine.values().get_nesting_depth(argument) > 0) {
        return Ok(None);
    }
    let mut recursive_rules = list_extensions(space, &ClauseRule::default(), true);
    recursive_rules.retain(|rule| has_new_recursive_input(rule, space));
    recursive_rules.truncate(PARAMETERS.max_recursive_rules);
    let base_cases = list_base_cases(space)?;

    let positives = &space.example_sets.positives;
    let stride = positives
        .count_ones(..)
        .div_ceil(PARAMETERS.screening_example_count)
        .max(1);
    let screening_examples = collect_bitset(space.examples.len(), positives.ones().step_by(stride));
    let pairs = base_cases
        .iter()
        .cartesian_product(&recursive_rules)
        .map(|(base, rule)| vec![base.clone(), rule.clone()]);
    let mut programs = evaluate_programs(pairs.collect(), |rules| {
        screen_program(space, rules, &screening_examples)
    })?;
    if programs.iter().all(|program| program.count_errors() > 0) {
        let guarded = list_guarded_programs(space, &programs);
        programs.extend(evaluate_programs(guarded, |rules| {
            screen_program(space, rules, &screening_examples)
        })?);
    }
    Ok(select_shortest(programs))
}

/// The shortest rules without recursion that cover no negative.
fn list_base_cases(space: &ClauseSpace) -> Result<Vec<ClauseRule>> {
    let mut base_cases = Vec::new();
    for rule in list_extensions(space, &ClauseRule::default(), false) {
        if base_cases.len() == PARAMETERS.max_base_cases {
            break;
        }
        let covered = space
            .context
            .skip_or_fail(space.compute_coverage(&rule, &space.example_sets.negatives))?;
        if covered.is_some_and(|covered| covered.is_clear()) {
            base_cases.push(rule);
        }
    }
    Ok(base_cases)
}

fn screen_program(
    space: &ClauseSpace,
    rules: Vec<ClauseRule>,
    examples: &Bitset,
) -> Result<Option<EvaluatedProgram>> {
    match run_program(space, &rules, examples)? {
        Some(derived) if 2 * derived.count_ones(..) > examples.count_ones(..) => {
            EvaluatedProgram::from_rules(space, rules)
        }
        _ => Ok(None),
    }
}

/// A program that derives the positives but also negatives may only lack a guard in its recursive rule.
fn list_guarded_programs(
    space: &ClauseSpace,
    programs: &[EvaluatedProgram],
) -> Vec<Vec<ClauseRule>> {
    programs
        .iter()
        .filter(|program| program.false_positives > 0)
        .sorted_by_key(|program| program.false_negatives)
        .take(PARAMETERS.guarded_program_count)
        .flat_map(|program| {
            let guarded_rules = list_extensions(space, &program.rules[1], false)
                .into_iter()
                .take(PARAMETERS.max_guards);
            guarded_rules.map(|rule| vec![program.rules[0].clone(), rule])
        })
        .collect()
}

/// Whether the recursive call has an input that the body binds, and so is not the head again.
fn has_new_recursive_input(rule: &ClauseRule, space: &ClauseSpace) -> bool {
    rule.body.iter().any(|literal| match literal {
        BodyLiteral::Positive(call) if space.bias.is_recursive(call.mode_index) => {
            call.args.iter().zip(&space.bias.head).any(|(arg, slot)| {
                slot.is_input && arg.as_var().is_some_and(|var| var >= call.args.len())
            })
        }
        _ => false,
    })
}

/// The rule with up to `max_literals` more calls, shortest first, and without singleton variables.
fn list_extensions(
    space: &ClauseSpace,
    rule: &ClauseRule,
    allows_recursion: bool,
) -> Vec<ClauseRule> {
    let remaining_length = space
        .context
        .get_max_body()
        .saturating_sub(rule.count_body_literals());
    let mut level = vec![rule.clone()];
    let mut extensions = Vec::new();
    for _ in 0..PARAMETERS.max_literals.min(remaining_length) {
        level = level
            .iter()
            .take_while(|_| !space.context.is_cancelled())
            .flat_map(|rule| add_each_call(space, rule, allows_recursion))
            .take(PARAMETERS.max_partial_rules)
            .unique()
            .collect();
        extensions.extend(
            level
                .iter()
                .filter(|rule| !has_singleton(space, rule) && space.is_complete(rule))
                .cloned(),
        );
    }
    extensions
}

fn add_each_call(
    space: &ClauseSpace,
    rule: &ClauseRule,
    allows_recursion: bool,
) -> Vec<ClauseRule> {
    let bias = &space.bias;
    let clause = PartialClause {
        allows_recursive_outputs: true,
        ..PartialClause::new(space, rule)
    };
    (0..bias.modes.len())
        .filter(|&mode_index| {
            !bias.is_recursive(mode_index) || allows_recursion && !rule.is_recursive(bias)
        })
        .flat_map(|mode_index| clause.list_calls(mode_index))
        .filter(|pattern| pattern.constant_columns.is_empty())
        .map(|pattern| {
            BodyLiteral::Positive(
                pattern
                    .call
                    .with_fresh_variables(clause.scope.variables.len()),
            )
        })
        .filter(|literal| !rule.body.contains(literal))
        .map(|literal| rule.with_literals(&[literal]).order_literals(bias))
        .collect()
}

fn has_singleton(space: &ClauseSpace, rule: &ClauseRule) -> bool {
    let use_counts = rule.body.iter().flat_map(BodyLiteral::variables).counts();
    use_counts
        .iter()
        .any(|(&var, &count)| count == 1 && var >= space.bias.head.len())
}
