//! Rules with confidences, from single steps that credit assignment has labelled.
//!
//! Reliable rules about the state come first, and the rewards that they leave unexplained are
//! attributed to the names. Weak rules about the state are the last resort.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::learner::PolicyProblem;
use super::name_rules::NameRuleLearner;
use super::parameters::SAMPLES;
use super::sample_search::{RuleSelection, Sample, SampleSearch};
use super::states::{StateRequest, remove_rare_objects};
use super::table::{Choice, ChoiceLabel};
use crate::diagnostics::Result;
use crate::experience::{AIM, CreditLabel, History};
use crate::learn::invention::ClauseWriter;
use crate::logic::{Clause, Term};

/// However many action predicates there are, each keeps this many samples.
const MIN_SAMPLE_COUNT: usize = 400;

pub struct SampledRules {
    pub clauses: Vec<Clause>,
    /// Whether a rule generalizes over several names that were rewarded.
    pub has_class_rules: bool,
    /// The fraction of the positives that only weak or inexact rules cover.
    pub unexplained_fraction: f64,
}

pub fn learn_sampled_rules(
    problem: &PolicyProblem,
    writer: &mut ClauseWriter,
) -> Result<SampledRules> {
    let log = problem.analysis.log;
    let all_samples = list_samples(problem);
    let samples = limit_samples(&all_samples, problem.effort.max_state_count);
    let requests = samples.iter().map(|sample| StateRequest {
        step: sample.step,
        actions: vec![sample.action],
    });
    let choices = samples.iter().enumerate().map(|(state, sample)| Choice {
        state,
        action: sample.action,
        label: match sample.label {
            CreditLabel::Penalized => ChoiceLabel::Penalized,
            label if label.is_positive() => ChoiceLabel::Good,
            _ => ChoiceLabel::Bad,
        },
    });
    // A trace without admissible actions is probably not for an agent, which alone supplies a history.
    let is_from_agent = log
        .iter_steps()
        .any(|(_, step)| !log.get_observation(step.observation).actions.is_empty());
    let mut table = problem.build_table(
        &requests.collect_vec(),
        choices.collect(),
        is_from_agent,
        |costs| {
            remove_rare_objects(costs, all_samples.iter().map(|sample| sample.action));
        },
    )?;
    // A fact that does not involve the action's arguments mostly identifies the episode, if it is an
    // event or names an object.
    let actions = all_samples.iter().map(|sample| sample.action);
    let objects: FxHashSet<_> = actions.filter_map(|action| action.args().first()).collect();
    let identifies_episode = |fact: &Term| {
        History::is_event(fact) || fact.args().iter().any(|name| objects.contains(name))
    };
    for verb in table
        .verbs
        .iter_mut()
        .filter(|verb| verb.predicate.arity > 0)
    {
        verb.tests.retain(|test| {
            !test.positions.is_empty() || !test.feature.has_fact(&identifies_episode)
        });
    }
    let searches = table
        .verbs
        .iter()
        .map(|verb| SampleSearch::new(problem, &table, &samples, verb));
    let mut searches = searches.collect_vec();

    let mut clauses = Vec::new();
    for search in &mut searches {
        clauses.extend(search.cover_samples(RuleSelection::Reliable, writer)?);
    }
    let mut name_learner = NameRuleLearner::new(problem, &all_samples, &searches);
    let name_rules = name_learner.learn_rules(writer)?;
    let NameRuleLearner {
        exceptions,
        has_class_rules,
        unexplained_count,
        ..
    } = name_learner;
    // A weak rule hides the back-off from a background that plans by the policy's scores.
    let allows_both = is_from_agent && !problem.learner.describer.engine.is_defined(&AIM);
    for search in &mut searches {
        let has_name_rules = name_rules
            .iter()
            .any(|rule| rule.predicate() == search.verb.predicate);
        if allows_both || !has_name_rules {
            let rules = search
                .cover_samples(RuleSelection::Weak, writer)?
                .into_iter();
            clauses.extend(rules.map(|rule| Clause {
                confidence: if has_name_rules {
                    Some(SAMPLES.unnamed_confidence)
                } else {
                    rule.confidence
                },
                ..rule
            }));
        }
    }
    clauses.extend(name_rules);
    // Both passes may have found the same rule.
    let clauses = clauses
        .into_iter()
        .unique_by(|clause| (clause.head.clone(), clause.body.clone()));
    let positive_count = samples
        .iter()
        .filter(|sample| sample.label.is_positive())
        .count();
    Ok(SampledRules {
        clauses: clauses
            .sorted_by_key(Clause::predicate)
            .chain(exceptions)
            .collect(),
        has_class_rules,
        unexplained_fraction: unexplained_count as f64 / positive_count.max(1) as f64,
    })
}

/// The distinct labelled steps of the action predicates that have a positive one.
fn list_samples<'a>(problem: &PolicyProblem<'a>) -> Vec<Sample<'a>> {
    let analysis = problem.analysis;
    let log = analysis.log;
    let mut random = fastrand::Rng::with_seed(0);
    let mut keys = FxHashSet::default();
    let mut samples = Vec::new();
    for (index, step) in log.iter_steps() {
        let mut actions = vec![(step.action, analysis.labels[index.episode][index.step])];
        if step.is_demonstration {
            let unchosen = log
                .get_observation(step.observation)
                .actions
                .iter()
                .filter(|&&id| id != step.action);
            let unchosen = random.choose_multiple(unchosen, SAMPLES.max_unchosen_count);
            actions.extend(
                unchosen
                    .into_iter()
                    .map(|&id| (id, CreditLabel::Unrewarded)),
            );
        }
        for (id, label) in actions {
            let action = log.get_term(id);
            if label != CreditLabel::Unknown
                && problem.is_target_action(action)
                && keys.insert((step.observation, id, label))
            {
                samples.push(Sample {
                    step: index,
                    action,
                    label,
                });
            }
        }
    }
    let positives = samples.iter().filter(|sample| sample.label.is_positive());
    let predicates: FxHashSet<_> = positives.map(|sample| sample.action.predicate()).collect();
    samples.retain(|sample| predicates.contains(&sample.action.predicate()));
    samples
}

/// An evenly spaced subset of the samples of each action predicate.
fn limit_samples<'a>(samples: &[Sample<'a>], max_count: usize) -> Vec<Sample<'a>> {
    let groups = samples
        .iter()
        .copied()
        .into_group_map_by(|sample| sample.action.predicate());
    let max_group_size = (max_count / groups.len().max(1)).max(MIN_SAMPLE_COUNT);
    let groups = groups.into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
    let subsets = groups.flat_map(|(_, group)| {
        let size = group.len().min(max_group_size);
        let first_positive = group.iter().position(|sample| sample.label.is_positive());
        let indexes = (0..size)
            .map(|index| index * group.len() / size)
            .merge(first_positive)
            .dedup();
        indexes.map(|index| group[index]).collect_vec()
    });
    subsets.collect()
}
