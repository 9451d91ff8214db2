//! Scores actions by the policy and by the background's advice.
//!
//! The background can list subgoals as `aim(Action)`. It receives the policy's score for each as
//! `promise(Action, Confidence)`, and can derive `advice(Action, Score)` and `avoid(Action)`.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::counts::{ActionStatistics, StateHashes};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::engine::Engine;
use crate::experience::{ADVICE, AIM, AVOID, PROMISE};
use crate::lexicon::is_lexical;
use crate::logic::{Clause, Predicate, Term, Theory};
use crate::model::{Model, RankedAction, Ranker, ScoreSource, add_state_facts, saturate_back_off};
use crate::store::Number;
use crate::task::Task;

/// The score of an action for which the background derives `avoid/1` and no `advice/2`.
const AVOIDED_SCORE: f64 = -1.0;
/// The score of a guess that was penalized under the same facts about its arguments.
const PENALIZED_SCORE: f64 = -2.0;
/// A less confident guess is not repeated even in another state, if its arguments are as they were.
const RELIABLE_CONFIDENCE: f64 = 0.7;
/// A guess that may be a move ranks above the actions without a rule, up to this many times in a state.
const REPEATED_MOVE_SCORE: f64 = 1e-6;
const MAX_MOVE_COUNT: usize = 4;
/// The cache is cleared at this many scores.
const MAX_CACHE_SIZE: usize = 200_000;

#[derive(Clone, Copy)]
struct PolicyScore {
    confidence: f64,
    source: ScoreSource,
}

pub struct ActionScorer {
    ranker: Ranker,
    /// Those of `aim/1`, `advice/2` and `avoid/1` that the background defines.
    advice_predicates: Vec<Predicate>,
    /// The action predicates with a rule that reads the state.
    stateful_predicates: FxHashSet<Predicate>,
    /// By action and a hash of the state, which is 0 for the other predicates.
    score_cache: FxHashMap<(Term, u64), PolicyScore>,
}

impl ActionScorer {
    pub fn new(policy: Theory, task: &Task, watch: &Watch) -> Result<ActionScorer> {
        let model = Model::new(policy, task, watch)?;
        let policy_predicates: FxHashSet<Predicate> =
            model.theory.clauses.iter().map(Clause::predicate).collect();
        let mut stateful_predicates = FxHashSet::default();
        for target in &model.theory.targets {
            let mut dependencies = model.engine().find_dependencies([target]).into_iter();
            if dependencies.any(|other| !policy_predicates.contains(other) && !is_lexical(other)) {
                stateful_predicates.insert(target.clone());
            }
        }
        Ok(ActionScorer {
            // A policy may have an action of the same name.
            advice_predicates: [AIM, ADVICE, AVOID]
                .into_iter()
                .filter(|predicate| {
                    task.background.has_definition(predicate)
                        && !model.theory.targets.contains(predicate)
                })
                .collect(),
            ranker: Ranker::new(model)?,
            stateful_predicates,
            score_cache: FxHashMap::default(),
        })
    }

    pub fn model(&self) -> &Model {
        &self.ranker.model
    }

    /// Scores `actions` in the state `facts`, and returns them in the same order, which is also that
    /// of `statistics`.
    pub fn score_actions(
        &mut self,
        facts: &[Term],
        actions: &[Term],
        statistics: &[ActionStatistics],
    ) -> Result<Vec<RankedAction>> {
        let engine =
            (!self.advice_predicates.is_empty()).then(|| self.model().build_state_engine(facts));
        let aims = engine
            .iter()
            .map(|engine| self.collect_answers(engine, &AIM))
            .next()
            .transpose()?;
        let aims = aims.unwrap_or_default().concat();
        let mut policy_scores =
            self.compute_policy_scores(facts, engine.as_ref(), &[actions, &aims].concat())?;
        let (mut advice, mut avoided_actions) = (Vec::new(), Vec::new());
        if let Some(engine) = engine {
            let promises = aims
                .into_iter()
                .zip(policy_scores.split_off(actions.len()))
                .map(|(aim, score)| {
                    Term::call(
                        PROMISE.name,
                        [aim, Term::Number(Number::Float(score.confidence))],
                    )
                });
            let engine = add_state_facts(&engine, &promises.collect_vec(), &[]);
            advice = self.collect_answers(&engine, &ADVICE)?;
            avoided_actions = self.collect_answers(&engine, &AVOID)?.concat();
        }

        let scores = actions.iter().enumerate().map(|(action_index, action)| {
            let policy_score =
                self.discount_guess(policy_scores[action_index], &statistics[action_index]);
            let is_avoided = avoided_actions.contains(action);
            let is_overridden = is_avoided || policy_score.source == ScoreSource::Default;
            let (confidence, source) = match find_max_advice(&advice, action) {
                _ if policy_score.confidence == PENALIZED_SCORE => {
                    (PENALIZED_SCORE, ScoreSource::Default)
                }
                Some(score) if is_overridden || score > policy_score.confidence => {
                    (score, ScoreSource::Advice)
                }
                None if is_avoided => (AVOIDED_SCORE, ScoreSource::Advice),
                _ => (policy_score.confidence, policy_score.source),
            };
            RankedAction {
                action_index,
                confidence,
                source,
            }
        });
        Ok(scores.collect())
    }

    /// The arguments of each answer of `predicate`; none if the background does not define it.
    fn collect_answers(&self, engine: &Engine, predicate: &Predicate) -> Result<Vec<Vec<Term>>> {
        if !self.advice_predicates.contains(predicate) {
            return Ok(Vec::new());
        }
        let Some(relation) = engine.compute_relation(predicate)? else {
            let text = format!("each rule for {predicate} must bind all its variables");
            return Err(Diagnostic::error(text).into());
        };
        let answers = relation.rows().map(|row| {
            row.iter()
                .map(|&value| Term::from_value(value, engine.values()))
                .collect()
        });
        Ok(answers.collect())
    }

    /// Withdraws the score of a guess that has been tried. Any other rule is followed as it stands,
    /// since a correct policy may have to repeat an action.
    fn discount_guess(&self, score: PolicyScore, action: &ActionStatistics) -> PolicyScore {
        let theory = &self.model().theory;
        let is_about_name = match score.source {
            ScoreSource::Rule(index) => theory.clauses[index]
                .calls()
                .filter_map(Term::predicate)
                .any(|callee| is_lexical(&callee)),
            _ => true,
        };
        if !is_about_name && !theory.avoids_repeats {
            return score;
        }
        let is_weak = is_about_name || score.confidence < RELIABLE_CONFIDENCE;
        let is_exhausted = action.state_count + action.failure_count > 0
            || is_weak && action.local_count > 0
            || action.is_predicate_penalized && matches!(score.source, ScoreSource::BackOff(_));
        if !is_exhausted && !action.is_penalized {
            return score;
        }
        if !is_about_name
            && !action.is_penalized
            && action.may_be_move
            && (1..MAX_MOVE_COUNT).contains(&action.state_count)
        {
            return PolicyScore {
                confidence: REPEATED_MOVE_SCORE,
                ..score
            };
        }
        PolicyScore {
            confidence: if action.is_penalized {
                PENALIZED_SCORE
            } else {
                0.0
            },
            source: ScoreSource::Default,
        }
    }

    /// `engine` is the model's engine in the state `facts`, if that has been built.
    fn compute_policy_scores(
        &mut self,
        facts: &[Term],
        engine: Option<&Engine>,
        actions: &[Term],
    ) -> Result<Vec<PolicyScore>> {
        if self.score_cache.len() >= MAX_CACHE_SIZE {
            self.score_cache.clear();
        }
        let state_hash = StateHashes::new(facts).state;
        let keys = actions.iter().map(|action| {
            let is_stateful = action
                .predicate()
                .is_some_and(|predicate| self.stateful_predicates.contains(&predicate));
            (action.clone(), if is_stateful { state_hash } else { 0 })
        });
        let keys = keys.collect_vec();
        let missing_keys = keys
            .iter()
            .filter(|key| !self.score_cache.contains_key(key))
            .unique()
            .collect_vec();
        if !missing_keys.is_empty() {
            let actions = missing_keys
                .iter()
                .map(|(action, _)| action.clone())
                .collect_vec();
            let has_new_names = self.ranker.model.load_lexical_facts(actions.iter())?;
            let engine = match engine {
                Some(engine) if !has_new_names => engine,
                _ => &self.model().build_state_engine(facts),
            };
            for (key, ranked) in missing_keys
                .into_iter()
                .zip(self.ranker.score_actions(engine, &actions)?)
            {
                let score = PolicyScore {
                    confidence: match ranked.source {
                        ScoreSource::BackOff(_) => saturate_back_off(ranked.confidence),
                        _ => ranked.confidence,
                    },
                    source: ranked.source,
                };
                self.score_cache.insert(key.clone(), score);
            }
        }
        Ok(keys.iter().map(|key| self.score_cache[key]).collect())
    }
}

/// The highest numeric score for `action` among the answers of `advice/2`.
fn find_max_advice(advice: &[Vec<Term>], action: &Term) -> Option<f64> {
    let scores = advice.iter().filter_map(|answer| match &answer[..] {
        [advised, Term::Number(score)] if advised == action => Some(score.to_f64()),
        _ => None,
    });
    scores.reduce(f64::max)
}
