//! Runs FOIL, CrossMine or boost on a sample of the rows, in memory.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::background::evaluate_background_calls;
use crate::bias::RuleConstraints;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result, format_count};
use crate::learn::applicability::LearnerKind;
use crate::learn::methods::boost::{self, ClassLabels};
use crate::learn::methods::crossmine::{self, CrossMineParameters};
use crate::learn::methods::foil::{self, FoilParameters};
use crate::learn::search::{
    BoostParameters, CoveringProblem, ExampleSets, ExampleWeights, MdlCosts, Rule,
    round_to_hundredths,
};
use crate::learn::tabular::{
    ClassRule, LearnedRules, PathLiteral, PathRefiner, PathSearchParameters, PathSpace, Sample,
    find_leakage,
};
use crate::logic::DecisionMode;
use crate::model::RowEvaluator;
use crate::settings::Settings;
use crate::store::Column;
use crate::task::RowWeights;

pub fn learn_from_sample(
    rows: &RowEvaluator,
    labels: &Column,
    learner: LearnerKind,
    watch: &Watch,
    warnings: &mut Vec<Diagnostic>,
) -> Result<LearnedRules> {
    let settings = &rows.task.settings;
    let parameters = PathSearchParameters::from_settings(settings);
    let constraints = RuleConstraints::new(settings);
    let sample = Sample::from_labels(labels, rows.task.row_weights.as_ref(), &parameters);
    let calls = evaluate_background_calls(rows, watch, warnings)?;
    let refiner = PathRefiner::new(rows, &sample, &calls, &constraints, &parameters, watch)?;
    let runner = MethodRunner {
        refiner: &refiner,
        sample: &sample,
        settings,
        constraints: &constraints,
    };

    let mut learned = match learner {
        _ if sample.classes.len() == 1 => runner.collect_rules(Vec::new(), DecisionMode::First),
        LearnerKind::FoilOnTables | LearnerKind::OriginalFoilOnTables => {
            runner.run_foil(learner)?
        }
        LearnerKind::BoostOnTables => runner.run_boost()?,
        LearnerKind::OriginalCrossMine => runner.run_original_crossmine()?,
        LearnerKind::CrossMine => runner.run_crossmine()?,
        _ => unreachable!("the learner does not search a sample of rows"),
    };
    learned.leak_warnings = find_leakage(&refiner);
    if sample.compute_sampling_fraction() < 1.0 {
        let rows = format_count(sample.rows.len(), "row");
        learned.notes.push(format!(
            "The search used a sample of {rows}. The metrics count all rows."
        ));
    }
    Ok(learned)
}

struct MethodRunner<'a> {
    refiner: &'a PathRefiner<'a>,
    sample: &'a Sample,
    settings: &'a Settings,
    constraints: &'a RuleConstraints,
}

impl MethodRunner<'_> {
    /// Classes count from the rarest.
    fn get_majority_class(&self) -> usize {
        self.sample.classes.len() - 1
    }

    fn create_rule(
        &self,
        class: usize,
        rule: Rule<PathLiteral>,
        confidence: Option<f64>,
    ) -> ClassRule {
        ClassRule {
            class: self.sample.classes[class].name.clone(),
            rule,
            confidence,
        }
    }

    /// The rules, with the majority class as their default.
    fn collect_rules(&self, rules: Vec<ClassRule>, decision_mode: DecisionMode) -> LearnedRules {
        LearnedRules {
            rules,
            decision_mode,
            default_class: Some(self.sample.classes[self.get_majority_class()].name.clone()),
            leak_warnings: Vec::new(),
            notes: Vec::new(),
        }
    }

    fn run_crossmine(&self) -> Result<LearnedRules> {
        let sampling_weights: Arc<[f64]> = (0..self.sample.rows.len())
            .map(|example| self.sample.get_weight(example))
            .collect();
        let class_weights = (0..self.sample.classes.len())
            .map(|class| {
                ExampleWeights::for_class(self.settings.fp_cost, class == self.get_majority_class())
                    .with_individual_weights(sampling_weights.clone())
            })
            .collect_vec();
        let space = PathSpace::new(self.refiner);
        let list = crossmine::learn_decision_list(
            &space,
            self.sample,
            &class_weights,
            &CrossMineParameters::DEFAULT,
        )?;
        let rules = list
            .rules
            .into_iter()
            .map(|rule| self.create_rule(rule.class, rule.candidate.rule, None));
        Ok(LearnedRules {
            default_class: Some(self.sample.classes[list.default_class].name.clone()),
            ..self.collect_rules(rules.collect(), DecisionMode::First)
        })
    }

    fn run_original_crossmine(&self) -> Result<LearnedRules> {
        let space = PathSpace::new(self.refiner);
        let seed = self.settings.seed.unwrap_or(0);
        let rules =
            crossmine::original::learn_rules(&space, self.sample, self.settings.fp_cost, seed)?;
        // The accuracies order the rules, so they keep three decimals.
        let rules = rules.into_iter().map(|rule| {
            self.create_rule(
                rule.class,
                rule.rule,
                Some((rule.weight * 1e3).floor() / 1e3),
            )
        });
        Ok(self.collect_rules(rules.collect(), DecisionMode::MostConfident))
    }

    fn run_boost(&self) -> Result<LearnedRules> {
        let mut class_weights = self
            .sample
            .classes
            .iter()
            .map(|class| class.weight)
            .collect_vec();
        class_weights[self.get_majority_class()] *=
            ExampleWeights::new(self.settings.fp_cost).negative_weight;
        let labels = ClassLabels {
            class_indexes: &self.sample.class_indexes,
            class_weights: &class_weights,
        };
        let rules = boost::learn_rules(
            &PathSpace::new(self.refiner),
            &labels,
            &BoostParameters::FOR_TABLES,
        )?;
        let rules = rules.into_iter().map(|rule| {
            self.create_rule(
                rule.class,
                rule.rule,
                Some(round_to_hundredths(rule.weight)),
            )
        });
        Ok(self.collect_rules(rules.collect(), DecisionMode::Sum))
    }

    /// Each class but the majority, against all the others.
    fn run_foil(&self, learner: LearnerKind) -> Result<LearnedRules> {
        let rules_by_class: Vec<_> = (0..self.get_majority_class())
            .into_par_iter()
            .map(|class| self.learn_class_rules(class, learner))
            .collect::<Result<_>>()?;
        // `max_clauses` limits the whole theory, so the classes get their rules round-robin.
        let mut kept_by_class = rules_by_class.iter().map(|_| Vec::new()).collect_vec();
        let mut clause_budget = self.constraints.get_clause_budget();
        for turn in 0..rules_by_class.iter().map(Vec::len).max().unwrap_or(0) {
            for (class, rules) in rules_by_class.iter().enumerate() {
                if let Some(rule) = rules
                    .get(turn)
                    .filter(|rule| rule.count_clauses() <= clause_budget)
                {
                    clause_budget -= rule.count_clauses();
                    kept_by_class[class].push(self.create_rule(class, rule.clone(), None));
                }
            }
        }
        Ok(self.collect_rules(
            kept_by_class.into_iter().flatten().collect(),
            DecisionMode::MostConfident,
        ))
    }

    fn learn_class_rules(
        &self,
        class: usize,
        learner: LearnerKind,
    ) -> Result<Vec<Rule<PathLiteral>>> {
        let members = &self.sample.classes[class];
        let examples = ExampleSets::from_class(&members.examples, &self.sample.all_examples());
        let counts = examples.count_all();
        // FOIL counts examples, so the mean weight of a sampled negative becomes part of its cost.
        let mean_negative_weight = examples
            .negatives
            .ones()
            .map(|example| self.sample.get_weight(example))
            .sum::<f64>()
            / counts.negatives as f64;
        let mut weights = ExampleWeights::new(self.settings.fp_cost);
        weights.negative_weight *= mean_negative_weight / members.weight;
        let mut costs = MdlCosts::new(self.refiner.features.len(), counts, weights.negative_weight);
        if self
            .refiner
            .rows
            .task
            .row_weights
            .as_ref()
            .is_some_and(RowWeights::has_importances)
        {
            costs = costs.normalize_error_weights();
        }
        let problem = CoveringProblem::new(examples, weights, self.constraints.get_clause_budget());

        let space = PathSpace::new(self.refiner);
        if learner == LearnerKind::OriginalFoilOnTables {
            let candidates = foil::original::learn_rules(&space, problem, self.settings.beam)?;
            return Ok(candidates
                .into_iter()
                .map(|candidate| candidate.rule)
                .collect());
        }
        foil::learn_rules(
            &space,
            problem,
            costs,
            &FoilParameters::new(self.settings),
            &members.name,
        )
    }
}
