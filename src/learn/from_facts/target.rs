//! Learns the rules of one target: assumes negatives if it has none, selects the method and runs it.

use itertools::Itertools;

use crate::bias::Bias;
use crate::diagnostics::{Result, format_count};
use crate::engine::Engine;
use crate::learn::applicability::{LearnerKind, check_settings};
use crate::learn::clausal::{
    BodyLiteral, ClauseSpace, ClosedWorld, Generalizer, build_plain_clause, build_program,
    find_positives_with_unknown_constants, round_thresholds,
};
use crate::learn::methods::boost::{self, ClassLabels};
use crate::learn::methods::foil::{self, FoilParameters};
use crate::learn::search::{
    BoostParameters, Candidate, CoverageCounts, CoveringProblem, ExampleWeights, FoilGain,
    HypothesisSpace, LimitReached, Objective, Rule, RuleWithConfidence, round_to_hundredths,
};
use crate::learn::synthesis;
use crate::learn::templates::{self, ActionTemplates};
use crate::logic::Predicate;
use crate::settings::{Generalize, Method};
use crate::syntax::GoalDisplay;
use crate::task::{Example, Task};

/// How often a theory that was learned from sampled negatives is learned again with its own false positives.
const MAX_CLOSED_WORLD_ROUNDS: usize = 3;

pub struct TargetResult {
    pub rules: Vec<RuleWithConfidence<BodyLiteral>>,
    /// The given examples, and any assumed negatives.
    pub examples: Vec<Example>,
    pub bias: Bias,
    pub learner: LearnerKind,
    pub limits_reached: Vec<LimitReached>,
    pub notes: Vec<String>,
}

pub struct TargetLearner<'a> {
    pub task: &'a Task,
    pub engine: &'a Engine,
    pub generalizer: Option<&'a Generalizer>,
}

impl TargetLearner<'_> {
    pub fn learn_target(&self, target: &Predicate) -> Result<TargetResult> {
        let examples = self.task.collect_examples(target);
        let bias = Bias::infer(self.task, self.engine, &examples)?;
        let counts = count_labels(&examples);
        // A tuple can differ from one or two negatives in too many ways for them to rule anything out.
        let has_too_few_negatives =
            counts.negatives < 3 && target.arity > 1 && counts.positives > counts.negatives;
        if counts.negatives == 0 || has_too_few_negatives {
            self.search_in_closed_world(&bias, &examples)
        } else {
            self.search_rules(&bias, examples)
        }
    }

    /// The background, with the taxonomy's facts if names are generalized.
    fn get_search_engine(&self) -> &Engine {
        self.generalizer.map_or(self.engine, Generalizer::engine)
    }

    fn search_in_closed_world(&self, bias: &Bias, given: &[Example]) -> Result<TargetResult> {
        let settings = &self.task.settings;
        let mut world = ClosedWorld::new(given, bias, self.engine, settings.seed.unwrap_or(0));
        let mut result = self.search_rules(bias, world.list_examples(bias))?;
        if world.is_sampled && settings.method != Some(Method::Boost) {
            for _ in 0..MAX_CLOSED_WORLD_ROUNDS {
                if !self.add_false_positives(&result, &mut world) {
                    break;
                }
                result = self.search_rules(bias, world.list_examples(bias))?;
            }
        }
        // The closed world has each atom once, but one that is given with both labels is an error on one of them.
        let contradictions = given.iter().filter(|example| {
            !example.positive
                && given.contains(&Example {
                    positive: true,
                    ..(*example).clone()
                })
        });
        result.examples.extend(contradictions.cloned());
        let assumed_count = result.examples.len().saturating_sub(given.len());
        result.notes.insert(
            0,
            describe_closed_world(
                count_labels(given).negatives,
                assumed_count,
                world.is_sampled,
            ),
        );
        Ok(result)
    }

    /// Adds as negatives what the rules derive beyond the positives. Returns whether there was any such atom.
    fn add_false_positives(&self, result: &TargetResult, world: &mut ClosedWorld) -> bool {
        let engine = self.get_search_engine();
        let program = build_program(
            result.rules.iter().map(|learned| &learned.rule),
            &result.bias,
            engine,
        );
        let clauses = program
            .rules
            .iter()
            .filter(|clause| clause.predicate() == result.bias.target)
            .cloned()
            .collect_vec();
        engine.watch().check_cancelled().is_ok()
            && world.add_derived_negatives(&clauses, &engine.with_program(&program))
    }

    fn select_learner(&self, has_templates: bool) -> LearnerKind {
        let settings = &self.task.settings;
        if settings.method == Some(Method::Boost) {
            LearnerKind::BoostOnFacts
        } else if has_templates {
            LearnerKind::ActionTemplates
        } else if settings.generalize == Some(Generalize::Exhaustive) {
            LearnerKind::Exhaustive
        } else if settings.extras == Some(false) {
            LearnerKind::OriginalFoilOnFacts
        } else {
            LearnerKind::FoilOnFacts
        }
    }

    fn search_rules(&self, bias: &Bias, examples: Vec<Example>) -> Result<TargetResult> {
        let settings = &self.task.settings;
        let templates = self
            .generalizer
            .and_then(|_| ActionTemplates::infer(bias, &examples, self.engine.values()));
        let learner = self.select_learner(templates.is_some());
        let mut bias = bias.clone();
        bias.warnings.extend(check_settings(self.task, learner)?);
        let name_argument = templates.as_ref().map(|templates| templates.name_argument);
        let lexical_modes = self
            .generalizer
            .map(|generalizer| generalizer.add_modes(&mut bias, &examples, name_argument))
            .transpose()?;
        bias.modes.extend(bias.recursive_modes.clone());

        let parameters = FoilParameters::new(settings);
        let fp_cost = settings
            .fp_cost
            .unwrap_or_else(|| parameters.compute_default_fp_cost(count_labels(&examples)));
        let mut space =
            ClauseSpace::new(self.get_search_engine(), bias, settings, &examples, fp_cost);
        for example in find_positives_with_unknown_constants(self.task, &space.bias, &examples) {
            space.example_sets.positives.remove(example);
        }

        let mut notes = Vec::new();
        let mut rules = match (learner, &templates, &lexical_modes) {
            (LearnerKind::BoostOnFacts, ..) => learn_weighted_rules(&space, &parameters)?,
            (LearnerKind::ActionTemplates, Some(templates), Some(modes)) => {
                notes.push("Where no rule fires, `ilp act` ranks by distance in the taxonomy to the rules' classes.".into());
                templates::learn_rules(&space, templates, modes)?
            }
            (LearnerKind::Exhaustive, _, Some(modes)) => RuleWithConfidence::from_rules(
                filter_by_cost(&space, modes.list_class_rules(&space))?,
            ),
            (LearnerKind::OriginalFoilOnFacts, ..) => {
                let problem = CoveringProblem {
                    weights: ExampleWeights::new(settings.fp_cost),
                    ..space.create_problem()
                };
                let candidates = foil::original::learn_rules(&space, problem, settings.beam)?;
                notes.extend(
                    candidates
                        .iter()
                        .map(|candidate| describe_gains(&space, candidate)),
                );
                RuleWithConfidence::from_rules(
                    candidates.into_iter().map(|candidate| candidate.rule),
                )
            }
            _ => {
                let rules = run_foil(&space, space.create_problem(), &parameters)?;
                RuleWithConfidence::from_rules(synthesis::add_recursion(&space, rules)?)
            }
        };
        for learned in &mut rules {
            // The original algorithm's literals stay in the order of their gains.
            if learner != LearnerKind::OriginalFoilOnFacts {
                learned.rule = learned.rule.order_literals(&space.bias);
            }
            learned.rule =
                round_thresholds(&space, learned.rule.clone(), &space.example_sets.union())?;
        }

        let over_limit_count = space.context.get_over_limit_count();
        if over_limit_count > 0 {
            notes.push(format!(
                "Skipped {} that exceeded a resource limit.",
                format_count(over_limit_count, "candidate")
            ));
        }
        let limits_reached = space
            .context
            .lock_limits_reached()
            .iter()
            .cloned()
            .collect();
        let bias = space.bias;
        Ok(TargetResult {
            rules,
            examples,
            bias,
            learner,
            limits_reached,
            notes,
        })
    }
}

fn count_labels(examples: &[Example]) -> CoverageCounts {
    let positive_count = examples.iter().filter(|example| example.positive).count();
    CoverageCounts::new(positive_count, examples.len() - positive_count)
}

fn run_foil(
    space: &ClauseSpace,
    problem: CoveringProblem,
    parameters: &FoilParameters,
) -> Result<Vec<Rule<BodyLiteral>>> {
    foil::learn_rules(
        space,
        problem,
        space.costs.clone(),
        parameters,
        &space.bias.target.to_string(),
    )
}

/// Under a given `fp_cost`, the rules whose positives outweigh their negatives. Otherwise all.
fn filter_by_cost(
    space: &ClauseSpace,
    rules: Vec<Rule<BodyLiteral>>,
) -> Result<Vec<Rule<BodyLiteral>>> {
    if space.settings.fp_cost.is_none() {
        return Ok(rules);
    }
    let problem = space.create_problem();
    let mut kept = Vec::new();
    for rule in rules {
        let coverage = space.compute_coverage(&rule, &problem.examples.union());
        let Some(covered) = space.context.skip_or_fail(coverage)? else {
            continue;
        };
        let weights = FoilGain::new(&problem.examples, &problem.weights).sum_statistics(&covered);
        if weights.positive_weight() > weights.negative_weight() {
            kept.push(rule);
        }
    }
    Ok(kept)
}

/// The intercept, and then each rule with its weight.
fn learn_weighted_rules(
    space: &ClauseSpace,
    parameters: &FoilParameters,
) -> Result<Vec<RuleWithConfidence<BodyLiteral>>> {
    let class_indexes = space
        .examples
        .iter()
        .map(|example| usize::from(!example.positive))
        .collect_vec();
    let class_weights = [
        1.0,
        ExampleWeights::new(space.settings.fp_cost).negative_weight,
    ];
    let labels = ClassLabels {
        class_indexes: &class_indexes,
        class_weights: &class_weights,
    };
    let mut weighted = boost::learn_rules(space, &labels, &BoostParameters::FOR_FACTS)?;

    // Among few examples only a complete rule is significant, and FOIL searches further for one.
    if weighted.len() == 1 {
        let mut problem = space.create_problem();
        problem.clause_budget -= 1;
        let mut rules = Vec::new();
        let mut coverages = Vec::new();
        for rule in run_foil(space, problem, parameters)? {
            if let Some(covered) = space
                .context
                .skip_or_fail(space.compute_coverage(&rule, &space.example_sets.union()))?
            {
                rules.push(rule);
                coverages.push(covered);
            }
        }
        weighted = boost::fit_weights(rules, &coverages, &labels);
    }
    let rules = weighted.into_iter().map(|rule| RuleWithConfidence {
        rule: rule.rule,
        confidence: Some(round_to_hundredths(rule.weight)),
    });
    Ok(rules.collect())
}

fn describe_gains(space: &ClauseSpace, candidate: &Candidate<BodyLiteral>) -> String {
    let clause = build_plain_clause(&candidate.rule, &space.bias, space.engine.values());
    let gains = clause
        .body
        .iter()
        .zip(&candidate.gains)
        .map(|(literal, gain)| format!("{} gains {gain:.3}", GoalDisplay(literal)));
    format!("For {}, {}.", clause.head, gains.format(", then "))
}

fn describe_closed_world(
    given_negative_count: usize,
    assumed_count: usize,
    is_sampled: bool,
) -> String {
    let reason = if given_negative_count == 0 {
        "no negative examples"
    } else {
        "too few negative examples to learn from"
    };
    let atoms = format_count(assumed_count, "other atom");
    let consequence = if assumed_count == 0 {
        "but the constants of these types make no other atom, so nothing could be ruled out".into()
    } else if is_sampled {
        format!("so a sample of {atoms} over constants of the same types counts as negative")
    } else {
        format!("so the {atoms} over constants of the same types count as negative")
    };
    format!("There are {reason}. A closed world is assumed, {consequence}.")
}
