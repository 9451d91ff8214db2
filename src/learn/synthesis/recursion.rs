//! Recursive rules that FOIL gain suggests. A recursive rule looks perfect when the examples answer its call, so
//! each is evaluated by running the whole program on the background alone.

use itertools::Itertools;

use super::enumerate::enumerate_programs;
use super::evaluated_program::{EvaluatedProgram, evaluate_programs, select_shortest};
use crate::bias::Bias;
use crate::diagnostics::Result;
use crate::learn::clausal::{BodyLiteral, CallFilter, ClauseRule, ClauseSpace, build_program};
use crate::learn::search::{
    ExampleSets, ExampleWeights, FoilGain, HypothesisSpace, MdlParameters, RefinementOptions,
};

struct RecursionParameters {
    /// How many recursive rules, and how many base cases for each, are tried in a round.
    candidate_count: usize,
    /// How many of the base cases are single refinements.
    single_step_base_count: usize,
    /// How many of a round's programs are pruned.
    pruned_program_count: usize,
    max_recursive_rules: usize,
    /// The literals that may follow the recursive call.
    max_guards: usize,
    /// The positives that a recursive rule must cover.
    min_positives: f64,
    /// The positives that it must cover for each negative, while the examples answer its call.
    min_positives_per_negative: f64,
    /// The fraction of the search's work budget that running programs may add.
    budget_fraction: f64,
    /// An exact theory with at most this many literals is no longer than any recursive one.
    min_recursive_length: usize,
    /// An exact theory with more literals than this may have a recursive equivalent, whatever its predicates.
    long_theory_length: usize,
}

const PARAMETERS: RecursionParameters = RecursionParameters {
    candidate_count: 6,
    single_step_base_count: 3,
    pruned_program_count: 2,
    max_recursive_rules: 3,
    max_guards: 2,
    min_positives: 2.0,
    min_positives_per_negative: 3.0,
    budget_fraction: 0.3,
    min_recursive_length: 3,
    long_theory_length: 12,
};

/// The theory, with recursive rules in place of others if that shortens its description.
pub fn add_recursion(space: &ClauseSpace, rules: Vec<ClauseRule>) -> Result<Vec<ClauseRule>> {
    if space.bias.recursive_modes.is_empty() {
        return Ok(rules);
    }
    let Some(mut best) = EvaluatedProgram::from_rules(space, rules.clone())? else {
        return Ok(rules);
    };
    let budget_limit = space.context.get_budget_fraction() + PARAMETERS.budget_fraction;
    for _ in 0..PARAMETERS.max_recursive_rules {
        let is_final = best.count_errors() == 0 && !could_be_shorter(&space.bias, &best.rules);
        if is_final || space.context.get_budget_fraction() > budget_limit {
            break;
        }
        space
            .context
            .watch
            .report_progress(|| format!("{}: trying recursion", space.bias.target));
        match add_recursive_rule(space, &best, budget_limit)? {
            Some(program) if program.description_length < best.description_length - 1e-9 => {
                best = program
            }
            _ => break,
        }
    }
    if (best.count_errors() > 0 || best.rules.len() > 2)
        && let Some(program) = enumerate_programs(space)?
        && program.description_length < best.description_length
        && is_admissible(space, &program)?
    {
        best = program;
    }
    Ok(best.rules)
}

/// The shortest program that has one new recursive rule, beside `best` or beside one base case.
fn add_recursive_rule(
    space: &ClauseSpace,
    best: &EvaluatedProgram,
    budget_limit: f64,
) -> Result<Option<EvaluatedProgram>> {
    let mut base_cases = list_base_cases(space, &space.example_sets, &best.rules)?;
    let extensional_space = assume_positives(space, &best.rules);
    let mut programs = Vec::new();
    for rule in list_recursive_rules(space, &extensional_space)? {
        // The end of a long chain is too rare to be in a sample, but it is what the recursive rule leaves.
        if base_cases.is_empty()
            && let Some(covered) = space.context.skip_or_fail(
                extensional_space.compute_coverage(&rule, &space.example_sets.positives),
            )?
        {
            base_cases =
                list_base_cases(space, &space.example_sets.exclude_covered(&covered), &[])?;
        }
        let mut variants = base_cases
            .iter()
            .take(PARAMETERS.candidate_count)
            .map(|base| vec![base.clone(), rule.clone()])
            .collect_vec();
        variants.push([&best.rules[..], &[rule]].concat());
        programs.extend(evaluate_programs(variants, |rules| {
            EvaluatedProgram::from_rules(space, rules)
        })?);
    }
    programs.retain(|program| {
        program.count_errors() <= best.count_errors()
            || program.description_length < best.description_length
    });
    programs.sort_by(|a, b| a.description_length.total_cmp(&b.description_length));

    let mut admissible = Vec::new();
    for program in programs.into_iter().take(PARAMETERS.pruned_program_count) {
        let pruned = prune_program(space, program, budget_limit)?;
        if is_admissible(space, &pruned)? {
            admissible.push(pruned);
        }
    }
    Ok(select_shortest(admissible))
}

/// Whether the program is recursive, since FOIL has already selected among the others, and within the constraints.
fn is_admissible(space: &ClauseSpace, program: &EvaluatedProgram) -> Result<bool> {
    let constraints = &space.context.constraints;
    let clause_count: usize = program.rules.iter().map(ClauseRule::count_clauses).sum();
    if clause_count > constraints.get_clause_budget()
        || !program
            .rules
            .iter()
            .any(|rule| rule.is_recursive(&space.bias))
    {
        return Ok(false);
    }
    // If one positive would outweigh all the false positives, no rule can have too many.
    if constraints.allows_errors(1, program.false_positives) {
        return Ok(true);
    }
    // A recursive rule's own errors show only when the whole program runs.
    let engine =
        space
            .engine
            .with_program(&build_program(&program.rules, &space.bias, &space.engine));
    let full_space = space.with_background(&engine, space.bias.clone());
    let examples = &full_space.example_sets;
    for rule in &program.rules {
        let covered = space
            .context
            .skip_or_fail(full_space.compute_coverage(rule, &examples.union()))?;
        let counts = covered.map(|covered| examples.count_covered(&covered));
        if !counts
            .is_some_and(|counts| constraints.allows_errors(counts.positives, counts.negatives))
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether recursion could shorten an exact theory: it is long, or relates two values of a type of the head.
fn could_be_shorter(bias: &Bias, rules: &[ClauseRule]) -> bool {
    let literals = rules.iter().flat_map(collect_literals).collect_vec();
    literals.len() > PARAMETERS.long_theory_length
        || literals.len() > PARAMETERS.min_recursive_length
            && literals
                .iter()
                .any(|literal| relates_head_type(bias, literal))
}

fn collect_literals(rule: &ClauseRule) -> Vec<&BodyLiteral> {
    rule.body
        .iter()
        .chain(rule.exceptions.iter().flat_map(collect_literals))
        .collect()
}

fn relates_head_type(bias: &Bias, literal: &BodyLiteral) -> bool {
    let (BodyLiteral::Positive(call) | BodyLiteral::Negated(call)) = literal else {
        return false;
    };
    let slots = &bias.modes[call.mode_index].slots;
    bias.head.iter().any(|head| {
        slots
            .iter()
            .filter(|slot| slot.type_index.is_none() || slot.type_index == head.type_index)
            .count()
            > 1
    })
}

fn create_options(count: usize, lookahead: usize) -> RefinementOptions {
    RefinementOptions {
        count,
        bit_price: MdlParameters::DEFAULT.constant_discount,
        lookahead,
        fallback_lookahead: lookahead,
    }
}

/// Possible base cases, shortest first: single refinements that cover no negative, and the suffixes of `rules`.
fn list_base_cases(
    space: &ClauseSpace,
    examples: &ExampleSets,
    rules: &[ClauseRule],
) -> Result<Vec<ClauseRule>> {
    let weights = ExampleWeights::new(None);
    let gain = FoilGain::new(examples, &weights);
    let options = create_options(PARAMETERS.candidate_count, space.context.lookahead.min(1));
    let refinements = space.find_refinements(
        &ClauseRule::default(),
        &examples.union(),
        &gain,
        options,
        CallFilter::NON_RECURSIVE,
    )?;
    let base_cases = refinements
        .into_iter()
        .filter(|refinement| refinement.counts.negatives.weight == 0.0)
        .take(PARAMETERS.single_step_base_count)
        .map(|refinement| ClauseRule::from_body(refinement.literals))
        .chain(
            rules
                .iter()
                .flat_map(|rule| list_suffixes(rule, &space.bias)),
        );
    Ok(base_cases
        .unique()
        .sorted_by_key(|rule| (rule.count_clauses(), rule.body.len()))
        .collect())
}

/// Removes the rules and literals that recursion has made redundant, the most expensive rule first.
fn prune_program(
    space: &ClauseSpace,
    mut program: EvaluatedProgram,
    budget_limit: f64,
) -> Result<EvaluatedProgram> {
    let mut rules = program.rules.clone();
    rules.sort_by(|a, b| {
        space
            .costs
            .compute_rule_cost(space, b)
            .total_cmp(&space.costs.compute_rule_cost(space, a))
    });
    for rule in rules {
        if space.context.get_budget_fraction() > budget_limit {
            break;
        }
        let Some(index) = program.rules.iter().position(|other| *other == rule) else {
            continue;
        };
        let simpler_rules = if rule.is_recursive(&space.bias) {
            rule.list_generalizations(&space.bias)
        } else {
            list_suffixes(&rule, &space.bias)
        };
        let replacements = simpler_rules
            .into_iter()
            .filter(|other| *other != rule)
            .map(Some);
        let variants = [None].into_iter().chain(replacements).map(|replacement| {
            [
                &program.rules[..index],
                replacement.as_slice(),
                &program.rules[index + 1..],
            ]
            .concat()
        });
        let variants = evaluate_programs(variants.collect(), |rules| {
            EvaluatedProgram::from_rules(space, rules)
        })?;
        if let Some(shorter) = select_shortest(variants)
            .filter(|variant| variant.description_length < program.description_length)
        {
            program = shorter;
        }
    }
    Ok(program)
}

/// The rule, and what remains of it without its first steps, shortest first: `edge(A, B)` is a suffix of
/// `edge(A, C), edge(C, B)`. A base case is often such a suffix, and may cover no example itself.
fn list_suffixes(rule: &ClauseRule, bias: &Bias) -> Vec<ClauseRule> {
    if rule.is_recursive(bias) {
        return Vec::new();
    }
    let mut suffixes =
        std::iter::successors(Some(rule.clone()), |rule| remove_first_step(rule, bias))
            .collect_vec();
    suffixes.reverse();
    suffixes
}

/// If the first literal only leads from a head variable to a new one of its type, the rest with that in the head.
fn remove_first_step(rule: &ClauseRule, bias: &Bias) -> Option<ClauseRule> {
    let (BodyLiteral::Positive(first), rest) = rule.body.split_first()? else {
        return None;
    };
    let from = first
        .variables()
        .filter(|&var| var < bias.head.len())
        .exactly_one()
        .ok()?;
    let to = first
        .variables()
        .filter(|&var| var >= bias.head.len())
        .exactly_one()
        .ok()?;
    let has_same_type =
        rule.compute_scope(bias).variables[to].slot.type_index == bias.head[from].type_index;
    if !has_same_type
        || rest.is_empty()
        || rest.iter().flat_map(BodyLiteral::variables).contains(&from)
    {
        return None;
    }
    ClauseRule::new(
        rest.iter()
            .map(|literal| literal.rename_variables(&mut |var| if var == to { from } else { var })),
        bias,
    )
}

/// The space in which a recursive call is answered by `rules` or by another positive.
fn assume_positives<'a>(space: &ClauseSpace<'a>, rules: &[ClauseRule]) -> ClauseSpace<'a> {
    let mut program = build_program(rules, &space.bias, &space.engine);
    let relation = program.relation_mut(space.bias.target.clone());
    for example in space.example_sets.positives.ones() {
        relation.insert(&space.examples[example].args);
    }
    space.with_background(&space.engine.with_program(&program), space.bias.clone())
}

/// The recursive rules that gain in `extensional_space`, each without and with guards.
fn list_recursive_rules(
    space: &ClauseSpace,
    extensional_space: &ClauseSpace,
) -> Result<Vec<ClauseRule>> {
    let examples = space.example_sets.union();
    let weights = ExampleWeights::new(Some(space.costs.negative_weight));
    let gain = FoilGain {
        min_positive_weight: PARAMETERS.min_positives,
        ..FoilGain::new(&space.example_sets, &weights)
    };
    let options = create_options(PARAMETERS.candidate_count, space.context.lookahead);
    let filter = CallFilter {
        is_recursive: true,
        ..CallFilter::NON_RECURSIVE
    };
    let mut candidates = Vec::new();
    for refinement in extensional_space.find_refinements(
        &ClauseRule::default(),
        &examples,
        &gain,
        options,
        filter,
    )? {
        let max_length =
            (refinement.literals.len() + PARAMETERS.max_guards).min(space.context.get_max_body());
        let mut rule = ClauseRule::from_body(refinement.literals);
        let mut counts = refinement.counts;
        candidates.push((rule.clone(), counts));
        // The rule may need a guard, such as that the intermediate node is open.
        while counts.negatives.weight > 0.0 && rule.body.len() < max_length {
            let mut guards = extensional_space.find_refinements(
                &rule,
                &examples,
                &gain,
                create_options(1, 0),
                CallFilter::NON_RECURSIVE,
            )?;
            let Some(guard) = guards.pop() else { break };
            rule = rule.with_literals(&guard.literals);
            counts = guard.counts;
        }
        candidates.push((rule, counts));
    }
    // At its fixpoint a rule covers at least the negatives that it covers here.
    let min_ratio = PARAMETERS.min_positives_per_negative * weights.negative_weight;
    candidates.retain(|(_, counts)| min_ratio * counts.negatives.weight <= counts.positives.weight);
    Ok(candidates
        .into_iter()
        .map(|(rule, _)| rule)
        .unique()
        .collect())
}
