//! Learns the general and the specific rules of each action template.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::inference::ActionTemplates;
use crate::diagnostics::Result;
use crate::learn::clausal::{
    Arg, BodyLiteral, CallFilter, ClauseRule, ClauseSpace, LexicalModes, Var,
};
use crate::learn::methods::foil::{self, FoilParameters};
use crate::learn::search::{
    BeamSearch, Candidate, CoveringMode, CoveringProblem, CoveringStep, ExampleSets,
    ExampleWeights, FoilGain, GrowthCriterion, HypothesisSpace, MdlParameters, Objective,
    Refinement, RefinementOptions, Rule, RuleWithConfidence, SearchContext, SearchResult, cover,
    round_to_hundredths,
};
use crate::lexicon::is_lexical;
use crate::settings::Generalize;
use crate::store::{Bitset, ColumnSet, Value, collect_bitset};

struct TemplateParameters {
    /// The unseen negatives that a rule is assumed to cover.
    prior_negatives: f64,
    /// The same for a rule about a class, which also covers nouns that were not seen.
    class_prior_negatives: f64,
    /// The factor by which a positive's support for a class decays with each hypernym link.
    support_decay: f64,
    /// How many refinements are tried in each round.
    refinement_count: usize,
    /// The least FOIL gain of a literal.
    min_gain: f64,
    /// The negatives that a further literal must exclude. With one it would list individuals.
    min_excluded_negatives: usize,
    /// The least confidence of a general rule.
    min_confidence: f64,
    /// A name that a general rule covers with this confidence needs no specific rule.
    sufficient_confidence: f64,
}

const PARAMETERS: TemplateParameters = TemplateParameters {
    prior_negatives: 0.7,
    class_prior_negatives: 1.0,
    support_decay: 0.8,
    refinement_count: 3,
    min_gain: 0.5,
    min_excluded_negatives: 2,
    min_confidence: 0.45,
    sufficient_confidence: 0.75,
};

#[derive(Clone)]
struct ScoredRule {
    rule: ClauseRule,
    covered: Bitset,
    confidence: f64,
}

/// First the rules that hold for all templates, then those of each template.
pub fn learn_rules(
    space: &ClauseSpace,
    templates: &ActionTemplates,
    modes: &LexicalModes,
) -> Result<Vec<RuleWithConfidence<BodyLiteral>>> {
    let head_nouns = find_head_nouns(space, templates.name_argument, modes);
    let all_templates = TemplateSpace {
        space,
        modes,
        head_nouns: &head_nouns,
        weights: &weigh_examples(space, templates, &head_nouns),
        name_argument: templates.name_argument,
        start: Rule::default(),
        examples: space.example_sets.clone(),
    };
    let shared_rules = all_templates.score_rules(learn_shared_rules(space)?)?;
    let mut rules = shared_rules.clone();

    let groups = (0..space.examples.len())
        .into_group_map_by(|&example| templates.get_fixed_values(&space.examples[example]));
    for (constants, members) in groups
        .into_iter()
        .sorted_by(|a, b| space.engine.values().compare_rows(&a.0, &b.0))
    {
        let equalities = templates
            .fixed_arguments
            .iter()
            .zip(constants)
            .map(|(&var, value)| BodyLiteral::Equal(var, Arg::Const(value)));
        let template = TemplateSpace {
            start: Rule::from_body(equalities.collect()),
            examples: space
                .example_sets
                .restrict_to(&collect_bitset(space.examples.len(), members)),
            ..all_templates
        };
        rules.extend(template.learn_rules(&shared_rules)?);
    }
    let rules = rules.into_iter().map(|scored| RuleWithConfidence {
        rule: scored.rule,
        confidence: Some(round_to_hundredths(scored.confidence).clamp(0.01, 0.99)),
    });
    Ok(rules.collect())
}

/// For each example, the head noun of its name, or the name if it has none.
fn find_head_nouns(space: &ClauseSpace, name_argument: Var, modes: &LexicalModes) -> Vec<Value> {
    let names = space
        .examples
        .iter()
        .map(|example| example.args[name_argument]);
    let Some(relation) = modes
        .head_noun_mode_index
        .and_then(|mode_index| space.bias.modes[mode_index].relation.as_ref())
    else {
        return names.collect();
    };
    let index = relation.get_index(ColumnSet::all(1));
    names
        .map(|name| {
            index
                .get_candidate_rows([name])
                .first()
                .map_or(name, |&row| relation.row(row as usize)[1])
        })
        .collect()
}

/// Ten dresses of ten colours are one observation, so a head noun has the weight 1 for each template and label.
fn weigh_examples(
    space: &ClauseSpace,
    templates: &ActionTemplates,
    head_nouns: &[Value],
) -> ExampleWeights {
    let keys = space
        .examples
        .iter()
        .zip(head_nouns)
        .map(|(example, noun)| (templates.get_fixed_values(example), noun, example.positive));
    let group_sizes = keys.clone().counts();
    ExampleWeights::new(space.settings.fp_cost)
        .with_individual_weights(keys.map(|key| 1.0 / group_sizes[&key] as f64).collect())
}

/// What FOIL learns from the background alone, with no argument fixed.
fn learn_shared_rules(space: &ClauseSpace) -> Result<Vec<ClauseRule>> {
    let mut bias = space.bias.clone();
    bias.modes
        .retain(|mode| !is_lexical(&mode.predicate) && mode.predicate != bias.target);
    if bias.modes.is_empty() {
        return Ok(Vec::new());
    }
    for slot in &mut bias.head {
        slot.allows_constant = !slot.allows_variable;
    }
    let space = space.with_background(&space.engine, bias);
    let parameters = FoilParameters::new(space.settings);
    foil::learn_rules(
        &space,
        space.create_problem(),
        space.costs.clone(),
        &parameters,
        &space.bias.target.to_string(),
    )
}

/// The clauses for one template, and its examples.
struct TemplateSpace<'a> {
    space: &'a ClauseSpace<'a>,
    modes: &'a LexicalModes,
    head_nouns: &'a [Value],
    weights: &'a ExampleWeights,
    name_argument: Var,
    /// The rule that only fixes the template's arguments.
    start: ClauseRule,
    examples: ExampleSets,
}

impl TemplateSpace<'_> {
    /// The template's rules, the most confident first.
    fn learn_rules(&self, shared_rules: &[ScoredRule]) -> Result<Vec<ScoredRule>> {
        let generalize = self.space.settings.generalize;
        let mut rules = match generalize {
            Some(Generalize::Gain) => self.learn_general_rules(shared_rules)?,
            Some(Generalize::Exhaustive) => {
                self.score_rules(self.list_word_rules(self.modes.is_a_mode_index, &self.examples))?
            }
            _ => Vec::new(),
        };
        let min_confidence = if generalize == Some(Generalize::Gain) {
            PARAMETERS.sufficient_confidence
        } else {
            1.0
        };
        let uncovered = self.find_uncovered(&[shared_rules, &rules].concat(), min_confidence);
        for rule in self.list_word_rules(self.modes.head_noun_mode_index, &uncovered) {
            rules.extend(self.grow_rule(rule, &uncovered, 0.0)?);
        }
        rules.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        if generalize == Some(Generalize::Gain) {
            // A class of one noun adds nothing to the more confident rule for that noun.
            rules = rules
                .into_iter()
                .unique_by(|rule| &self.examples.positives & &rule.covered)
                .collect();
        }
        Ok(rules)
    }

    fn list_word_rules(
        &self,
        mode_index: Option<usize>,
        examples: &ExampleSets,
    ) -> Vec<ClauseRule> {
        LexicalModes::list_word_rules(
            self.space,
            mode_index,
            self.name_argument,
            &self.start,
            &examples.positives,
        )
    }

    fn learn_general_rules(&self, shared_rules: &[ScoredRule]) -> Result<Vec<ScoredRule>> {
        // `max_clauses` limits all templates together, so the finished theory is cut to it.
        let problem = CoveringProblem::new(
            self.find_uncovered(shared_rules, 0.0),
            self.weights.clone(),
            usize::MAX,
        );
        let rules = cover(
            problem,
            CoveringMode::RuleSet,
            &self.space.context.watch,
            |remaining| {
                let grown = self.grow_rule(self.start.clone(), &remaining.examples, 1.0)?;
                Ok(grown
                    .filter(|scored| scored.rule != self.start)
                    .map(|scored| CoveringStep {
                        covered: scored.covered.clone(),
                        clause_count: scored.rule.count_clauses(),
                        rule: (scored.confidence >= PARAMETERS.min_confidence).then_some(scored),
                    }))
            },
        )?;
        // An early rule, such as one for red objects, may cover no positive that a more confident one does not.
        let useful_rules = rules.iter().filter(|rule| {
            !self
                .find_uncovered(&rules, rule.confidence + 1e-9)
                .positives
                .is_disjoint(&rule.covered)
        });
        Ok(useful_rules.cloned().collect())
    }

    /// The examples, without the positives that a rule covers with at least `min_confidence`.
    fn find_uncovered(&self, rules: &[ScoredRule], min_confidence: f64) -> ExampleSets {
        let mut uncovered = self.examples.clone();
        for rule in rules
            .iter()
            .filter(|rule| rule.confidence >= min_confidence)
        {
            uncovered.positives.difference_with(&rule.covered);
        }
        uncovered
    }

    fn score_rules(&self, rules: Vec<ClauseRule>) -> Result<Vec<ScoredRule>> {
        let mut scored = Vec::new();
        for rule in rules {
            if let Some(covered) = self.evaluate_rule(&rule)? {
                scored.push(ScoredRule {
                    confidence: self.compute_confidence(&rule, &covered),
                    rule,
                    covered,
                });
            }
        }
        Ok(scored)
    }

    fn evaluate_rule(&self, rule: &ClauseRule) -> Result<Option<Bitset>> {
        self.space
            .context
            .skip_or_fail(self.compute_coverage(rule, &self.examples.union()))
    }

    /// `p / (p + n + prior)`. Each covered head noun counts once, divided between `p` and `n`, and a positive
    /// counts less the further it lies below the rule's class.
    fn compute_confidence(&self, rule: &ClauseRule, covered: &Bitset) -> f64 {
        let mut noun_counts = FxHashMap::<Value, f64>::default();
        for example in covered.ones() {
            *noun_counts.entry(self.head_nouns[example]).or_default() += 1.0;
        }
        let class_members = self
            .find_word(rule, self.modes.is_a_mode_index)
            .and_then(|class| self.modes.hyponyms.get(&class));
        let mut positives = 0.0;
        let mut negatives = 0.0;
        for example in covered.ones() {
            let weight = 1.0 / noun_counts[&self.head_nouns[example]];
            if self.examples.positives[example] {
                let name = self.space.examples[example].args[self.name_argument];
                let link_count = class_members
                    .and_then(|members| members.get(&name))
                    .copied()
                    .unwrap_or(0);
                positives += weight * PARAMETERS.support_decay.powi(link_count as i32);
            } else {
                negatives += weight * self.weights.negative_weight;
            }
        }
        let prior = if class_members.is_some() {
            PARAMETERS.class_prior_negatives
        } else {
            PARAMETERS.prior_negatives
        };
        positives / (positives + negatives + prior)
    }

    /// The word for which the rule tests the name with this mode.
    fn find_word(&self, rule: &ClauseRule, mode_index: Option<usize>) -> Option<Value> {
        rule.body.iter().find_map(|literal| match literal {
            BodyLiteral::Positive(call) if Some(call.mode_index) == mode_index => {
                match call.args[..] {
                    [Arg::Var(var), Arg::Const(word)] if var == self.name_argument => Some(word),
                    _ => None,
                }
            }
            _ => None,
        })
    }

    /// Adds the literals with the highest gain on `examples` while the confidence rises.
    fn grow_rule(
        &self,
        rule: ClauseRule,
        examples: &ExampleSets,
        min_positive_weight: f64,
    ) -> Result<Option<ScoredRule>> {
        let Some(covered) = self.evaluate_rule(&rule)? else {
            return Ok(None);
        };
        let search = BeamSearch {
            space: self,
            objective: FoilGain {
                min_positive_weight,
                ..FoilGain::new(examples, self.weights)
            },
            width: 1,
            // The template's equalities print as constants in the head.
            max_body: self.start.body.len() + self.space.context.get_max_body(),
            options: RefinementOptions::without_lookahead(
                PARAMETERS.refinement_count,
                MdlParameters::DEFAULT.constant_discount,
            ),
        };
        let Candidate { rule, covered, .. } = search.grow_rule(
            Candidate::new(rule, covered),
            &mut ConfidenceCriterion(self),
        )?;
        let confidence = self.compute_confidence(&rule, &covered);
        Ok(Some(ScoredRule {
            rule: self.convert_negations(rule),
            covered,
            confidence,
        }))
    }

    /// Writes each negated literal about the name as an exception, unless clauses are limited.
    fn convert_negations(&self, rule: ClauseRule) -> ClauseRule {
        let constraints = &self.space.context.constraints;
        if !constraints.allows_exceptions || constraints.max_clauses.is_some() {
            return rule;
        }
        let mut converted = Rule::default();
        for literal in rule.body {
            match literal {
                BodyLiteral::Negated(call)
                    if call.variables().all(|var| var == self.name_argument) =>
                {
                    converted
                        .exceptions
                        .push(Rule::from_body(vec![BodyLiteral::Positive(call)]));
                }
                other => converted.body.push(other),
            }
        }
        converted
    }

    /// A rule has at most one class, and begins with a positive literal.
    fn allows_call(&self, rule: &ClauseRule) -> impl Fn(usize, bool) -> bool + Sync {
        let modes = self.modes;
        let is_start = *rule == self.start;
        let has_class = [modes.is_a_mode_index, modes.head_noun_mode_index]
            .into_iter()
            .any(|mode_index| self.find_word(rule, mode_index).is_some());
        move |mode_index, is_negated| {
            let is_allowed = if is_negated {
                !is_start
            } else {
                Some(mode_index) != modes.is_a_mode_index || !has_class
            };
            is_allowed && Some(mode_index) != modes.head_noun_mode_index
        }
    }
}

impl HypothesisSpace for TemplateSpace<'_> {
    type Literal = BodyLiteral;

    fn get_context(&self) -> &SearchContext {
        &self.space.context
    }

    fn refine_rules(
        &self,
        parents: &[Candidate<BodyLiteral>],
        objective: &impl Objective,
        options: RefinementOptions,
    ) -> SearchResult<Vec<Vec<Refinement<BodyLiteral>>>> {
        let gain = objective
            .as_foil_gain()
            .expect("templates are searched by FOIL gain");
        let mut refinements = Vec::new();
        for parent in parents {
            let filter = CallFilter {
                is_recursive: false,
                allows_call: &self.allows_call(&parent.rule),
            };
            let scored = self.space.find_refinements(
                &parent.rule,
                &parent.covered,
                gain,
                options,
                filter,
            )?;
            let useful = scored
                .into_iter()
                .filter(|refinement| refinement.gain >= PARAMETERS.min_gain);
            refinements.push(
                useful
                    .map(|refinement| self.space.convert_refinement(&parent.rule, refinement))
                    .collect(),
            );
        }
        Ok(refinements)
    }

    fn compute_body_coverage(&self, rule: &ClauseRule, within: &Bitset) -> SearchResult<Bitset> {
        self.space.compute_body_coverage(rule, within)
    }

    fn compute_body_bits(&self, rule: &ClauseRule) -> f64 {
        self.space.compute_body_bits(rule)
    }

    fn remove_negated_literals(&self, rule: &ClauseRule) -> Option<ClauseRule> {
        self.space.remove_negated_literals(rule)
    }
}

/// Accepts a literal that raises the confidence.
struct ConfidenceCriterion<'a>(&'a TemplateSpace<'a>);

impl GrowthCriterion<TemplateSpace<'_>> for ConfidenceCriterion<'_> {
    fn is_open(&mut self, _candidate: &Candidate<BodyLiteral>) -> bool {
        true
    }

    fn accept_child(
        &mut self,
        parent: &Candidate<BodyLiteral>,
        child: &Candidate<BodyLiteral>,
    ) -> bool {
        let template = self.0;
        let lost = template.examples.count_covered(&parent.covered)
            - template.examples.count_covered(&child.covered);
        (parent.rule == template.start || lost.negatives >= PARAMETERS.min_excluded_negatives)
            && template.compute_confidence(&child.rule, &child.covered)
                > template.compute_confidence(&parent.rule, &parent.covered)
    }
}
