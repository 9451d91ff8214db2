//! Ranks actions by the confidence of their rules, with a back-off over the taxonomy.
//!
//! If no rule fires for an action, its score is the sum of `confidence * 0.5^distance` over the
//! rules that fail only on their class test, where `distance` is the path length in the taxonomy
//! between the tested name and the rule's class.

use std::collections::hash_map::Entry;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::inference::Model;
use crate::diagnostics::{Error, Result};
use crate::engine::{Engine, Procedure, Runner};
use crate::lexicon::{Ancestors, HEAD_NOUN, IS_A, compute_path_distance};
use crate::logic::{Clause, DecisionMode, Term};
use crate::store::{ColumnSet, Value};

/// The factor by which each link in the taxonomy reduces a back-off score.
const DECAY_PER_LINK: f64 = 0.5;

/// The highest back-off score, as a fraction of the lowest confidence of a rule that fires.
const MAX_BACK_OFF_FRACTION: f64 = 0.99;

/// The upper bound of a saturated back-off score.
const MAX_SATURATED_SCORE: f64 = 0.4;

/// The back-off score that saturates to half of [`MAX_SATURATED_SCORE`].
const HALF_SATURATION_SCORE: f64 = 0.3;

/// The origin of an action's confidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScoreSource {
    /// The clause at this index fires.
    Rule(usize),
    /// No rule fires, and the clause at this index contributes most to the back-off score.
    BackOff(usize),
    /// The agent's background derives `advice/2` or `avoid/1` for the action.
    Advice,
    /// No rule, back-off or advice applies.
    Default,
}

/// An action in a ranking.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankedAction {
    /// The index of the action in the list that was ranked.
    pub action_index: usize,
    /// The score by which actions are ordered.
    pub confidence: f64,
    /// The origin of `confidence`.
    pub source: ScoreSource,
}

impl RankedAction {
    fn new_unscored(action_index: usize) -> RankedAction {
        RankedAction {
            action_index,
            confidence: 0.0,
            source: ScoreSource::Default,
        }
    }
}

/// A clause without its class test.
struct RelaxedClause {
    /// Given the head's arguments, returns the tested names for which the rest of the body holds.
    procedure: Procedure,
    class_ancestors: Ancestors,
}

/// Ranks actions by their rules, and by distance in the taxonomy where no rule fires.
pub struct Ranker {
    pub(crate) model: Model,
    /// One for each clause of the theory; `None` if the clause has no back-off.
    relaxed_clauses: Vec<Option<RelaxedClause>>,
    ancestor_cache: FxHashMap<Value, Ancestors>,
}

impl Ranker {
    /// `model` combines the policy with the background that holds in every state.
    pub fn new(model: Model) -> Result<Ranker> {
        let relaxed_clauses = model
            .theory
            .clauses
            .iter()
            .map(|clause| relax_clause(&model, clause))
            .try_collect()?;
        Ok(Ranker {
            model,
            relaxed_clauses,
            ancestor_cache: FxHashMap::default(),
        })
    }

    /// Sorts `actions` by descending confidence; ties keep their order. `facts` hold for this call
    /// only.
    pub fn rank(&mut self, facts: &[Term], actions: &[Term]) -> Result<Vec<RankedAction>> {
        self.model.load_lexical_facts(facts.iter().chain(actions))?;
        let engine = self.model.build_state_engine(facts);
        let mut ranking = self.score_actions(&engine, actions)?;
        if self.model.theory.decision_mode != DecisionMode::Sum {
            scale_back_off_scores(&mut ranking);
        }
        ranking.sort_by(|left, right| right.confidence.total_cmp(&left.confidence));
        Ok(ranking)
    }

    /// Scores each of `actions` independently. `engine` is the model's engine in some state, with
    /// the lexical facts of the actions' names loaded.
    pub(crate) fn score_actions(
        &mut self,
        engine: &Engine,
        actions: &[Term],
    ) -> Result<Vec<RankedAction>> {
        let runner = Runner::new(engine);
        let mut scores = Vec::with_capacity(actions.len());
        for (action_index, action) in actions.iter().enumerate() {
            let mut score = RankedAction::new_unscored(action_index);
            if let Some(prediction) = self.model.predict_action(&runner, action)? {
                score.confidence = prediction.confidence;
                let theory = &self.model.theory;
                if let Some(clause_index) = prediction.clause_index {
                    score.source = ScoreSource::Rule(clause_index);
                    // A guess that ignores names leaves room for what the rules about names suggest.
                    if theory.avoids_repeats && self.relaxed_clauses[clause_index].is_none() {
                        let back_off = self.compute_back_off(&runner, action_index, action)?;
                        score.confidence +=
                            (1.0 - score.confidence) * saturate_back_off(back_off.confidence);
                    }
                } else if theory.decision_mode != DecisionMode::Sum {
                    score = self.compute_back_off(&runner, action_index, action)?;
                }
            }
            scores.push(score);
        }
        Ok(scores)
    }

    fn compute_back_off(
        &mut self,
        runner: &Runner,
        action_index: usize,
        action: &Term,
    ) -> Result<RankedAction> {
        let mut score = RankedAction::new_unscored(action_index);
        let Some(lexicon) = self.model.lexicon() else {
            return Ok(score);
        };
        let predicate = &action.predicate().expect("the action is of a target");
        let args = &Term::to_tuple(action.args(), self.model.engine.values())
            .expect("the action is ground");
        let mut max_contribution = 0.0;
        for clause_index in self.model.clauses_by_head.find_candidates(predicate, args) {
            let Some(relaxed) = &self.relaxed_clauses[clause_index] else {
                continue;
            };
            let mut distances = Vec::new();
            for row in runner.compute_answers(&relaxed.procedure, args)?.rows() {
                let Some(name) = self.model.engine.values().as_name(row[0]) else {
                    continue;
                };
                let ancestors = match self.ancestor_cache.entry(row[0]) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => {
                        let senses = lexicon.parse_noun_phrase(name)?.senses;
                        entry.insert(lexicon.find_ancestors(&senses)?)
                    }
                };
                distances.extend(compute_path_distance(ancestors, &relaxed.class_ancestors));
            }
            let Some(distance) = distances.into_iter().min() else {
                continue;
            };
            let confidence = self.model.theory.clauses[clause_index].weight();
            let contribution = confidence * DECAY_PER_LINK.powi(distance as i32);
            score.confidence += contribution;
            if contribution > max_contribution {
                max_contribution = contribution;
                score.source = ScoreSource::BackOff(clause_index);
            }
        }
        Ok(score)
    }
}

/// A rule that fires must outrank every back-off score. If one would not, all back-off scores are
/// scaled by the same factor, which preserves their order.
fn scale_back_off_scores(ranking: &mut [RankedAction]) {
    let (rule_scores, back_off_scores): (Vec<_>, Vec<_>) = ranking
        .iter_mut()
        .partition(|score| matches!(score.source, ScoreSource::Rule(_)));
    let min_rule_score = rule_scores
        .iter()
        .map(|score| score.confidence)
        .filter(|&confidence| confidence > 0.0)
        .fold(f64::INFINITY, f64::min);
    let max_back_off_score = back_off_scores
        .iter()
        .map(|score| score.confidence)
        .fold(0.0, f64::max);
    if max_back_off_score >= min_rule_score {
        for score in back_off_scores {
            score.confidence *= MAX_BACK_OFF_FRACTION * min_rule_score / max_back_off_score;
        }
    }
}

/// Maps an unbounded back-off score below [`MAX_SATURATED_SCORE`], preserving order.
pub fn saturate_back_off(score: f64) -> f64 {
    MAX_SATURATED_SCORE * score / (score + HALF_SATURATION_SCORE)
}

fn is_class_test(literal: &Term) -> bool {
    literal
        .predicate()
        .is_some_and(|predicate| predicate == IS_A || predicate == HEAD_NOUN)
        && matches!(literal.args()[1], Term::Atom(_))
}

/// Removes the first class test from `clause`. Returns `None` if the clause has no back-off.
fn relax_clause(model: &Model, clause: &Clause) -> Result<Option<RelaxedClause>> {
    let Some(lexicon) = model.lexicon() else {
        return Ok(None);
    };
    let Some(test_index) = clause.body.iter().position(is_class_test) else {
        return Ok(None);
    };
    let mut body = clause.body.clone();
    let test = body.remove(test_index);
    let [name, Term::Atom(class)] = test.args() else {
        return Ok(None);
    };
    let senses = if test.predicate() == Some(IS_A) {
        Vec::from_iter(lexicon.find_synset(class)?)
    } else {
        lexicon.parse_noun_phrase(class)?.senses
    };
    let inputs = clause.head.args();
    let head = Term::call("relaxed", inputs.iter().chain([name]).cloned());
    let relaxed = Clause::new(head, body);
    match model
        .engine
        .plan_procedure(&relaxed, ColumnSet::all(inputs.len()))
    {
        Ok(procedure) => Ok(Some(RelaxedClause {
            procedure,
            class_ancestors: lexicon.find_ancestors(&senses)?,
        })),
        // Only the class test binds the name, so there is no name to measure a distance from.
        Err(Error::Failed(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The back-off scores after scaling, beside a rule that fires with `rule_confidence`.
    fn scale_scores(rule_confidence: f64, back_off_scores: &[f64]) -> Vec<f64> {
        let mut ranking = vec![RankedAction {
            action_index: 0,
            confidence: rule_confidence,
            source: ScoreSource::Rule(0),
        }];
        ranking.extend(back_off_scores.iter().map(|&confidence| RankedAction {
            action_index: 0,
            confidence,
            source: ScoreSource::BackOff(0),
        }));
        scale_back_off_scores(&mut ranking);
        assert_eq!(ranking[0].confidence, rule_confidence);
        ranking[1..].iter().map(|score| score.confidence).collect()
    }

    #[test]
    fn back_off_scores_saturate() {
        assert_eq!(saturate_back_off(0.0), 0.0);
        assert!((saturate_back_off(0.3) - 0.2).abs() < 1e-12);
        assert!((saturate_back_off(0.9) - 0.3).abs() < 1e-12);
    }

    #[test]
    fn back_off_scores_are_scaled_only_if_one_reaches_a_rule() {
        assert_eq!(scale_scores(0.5, &[0.4, 0.1]), [0.4, 0.1]);
        assert_eq!(scale_scores(0.5, &[1.0, 0.5]), [0.495, 0.2475]);
    }
}
