//! Credit assignment without a model: labels each step by what followed it in its own episode.
//!
//! A step gets credit for a later reward if it achieved a precondition of the rewarded step. Where
//! the states show no such link, its sampled return decides.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::MIN_STEP_LIMIT;
use super::log::{ExperienceLog, LoggedStep, TermId};
use crate::logic::Term;

/// The discount of a sampled return. It is low, because each later step adds variance.
const RETURN_DISCOUNT: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CreditLabel {
    /// The step has a reward, or is a demonstration.
    Rewarded,
    /// The step led to a reward.
    Credited,
    Unrewarded,
    /// The step has a lower reward than 0 and than most steps.
    Penalized,
    /// The step repeats a rewarded action, or its episode ended too early, so it is neither a positive nor a negative example.
    Unknown,
}

impl CreditLabel {
    pub fn is_positive(self) -> bool {
        matches!(self, CreditLabel::Rewarded | CreditLabel::Credited)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Condition {
    Fact(TermId),
    Admissible(TermId),
}

/// Whether the first argument of `fact` is an argument of `action`.
fn is_about_action(fact: &Term, action: &Term) -> bool {
    fact.args()
        .first()
        .is_some_and(|subject| action.args().contains(subject))
}

/// Labels the steps of one episode by their rewards and preconditions. `step_reward` is the reward
/// of most steps.
pub fn assign_credit(
    log: &ExperienceLog,
    steps: &[LoggedStep],
    step_reward: f64,
) -> Vec<CreditLabel> {
    let mut labels = label_by_reward(log, steps, step_reward.min(0.0));
    let mut is_cause = labels.iter().map(|label| label.is_positive()).collect_vec();
    for (step_index, preconditions) in find_achievers(log, steps, &labels).iter().enumerate().rev()
    {
        if !is_cause[step_index] {
            continue;
        }
        for achievers in preconditions {
            for (rank, &achiever) in achievers.iter().enumerate() {
                if let Some(index) = achiever
                    && labels[index] == CreditLabel::Unrewarded
                {
                    labels[index] = CreditLabel::Credited;
                    // A later achiever only undoes an error, to which its credit would propagate.
                    is_cause[index] = rank == 0;
                }
            }
        }
    }
    labels
}

/// [`assign_credit`] for every episode, corrected by comparisons between episodes.
pub fn label_episodes(log: &ExperienceLog, step_reward: f64) -> Vec<Vec<CreditLabel>> {
    let episodes = log.episodes.iter().map(|episode| &episode.steps[..]);
    let returns = episodes
        .clone()
        .map(|steps| compute_returns(steps, step_reward))
        .collect_vec();
    let mean_return = compute_mean(returns.iter().flatten().copied());
    let single_steps = episodes.clone().filter(|steps| steps.len() == 1);
    let mean_single_reward = compute_mean(single_steps.map(|steps| steps[0].reward));

    let mut all_labels = Vec::new();
    for (steps, returns) in episodes.zip(returns) {
        let mut labels = assign_credit(log, steps, step_reward);
        for (index, step) in steps.iter().enumerate() {
            let is_above_mean = match steps.get(index + 1) {
                _ if step.is_demonstration => continue,
                // With one step, the magnitude of the reward is all that tells actions apart.
                None if index == 0 => {
                    step.reward > mean_single_reward
                        || step.reward == mean_single_reward && step.reward > 0.0
                }
                Some(next) if is_opaque(log, step, next) && step.reward == step_reward => {
                    returns[index] > mean_return
                }
                _ => continue,
            };
            labels[index] = match labels[index] {
                CreditLabel::Rewarded if is_above_mean => CreditLabel::Rewarded,
                _ if is_above_mean => CreditLabel::Credited,
                CreditLabel::Penalized => CreditLabel::Penalized,
                _ => CreditLabel::Unrewarded,
            };
        }
        all_labels.push(labels);
    }
    censor_unfinished_work(log, &mut all_labels);
    all_labels
}

/// In an episode that a step limit ended, a preparatory step on an object that was never rewarded
/// may have been right, and so becomes `Unknown`.
fn censor_unfinished_work(log: &ExperienceLog, labels: &mut [Vec<CreditLabel>]) {
    let rewarded_steps = log
        .iter_steps()
        .filter(|(index, _)| labels[index.episode][index.step] == CreditLabel::Rewarded);
    let rewarded_predicates: FxHashSet<_> = rewarded_steps
        .map(|(_, step)| log.get_term(step.action).predicate())
        .collect();
    let max_length = log
        .episodes
        .iter()
        .map(|episode| episode.steps.len())
        .fold(MIN_STEP_LIMIT, usize::max);
    for (episode, labels) in log.episodes.iter().zip(labels) {
        let is_unfinished =
            episode.is_truncated || episode.steps.len() == max_length && log.episodes.len() > 1;
        if !is_unfinished {
            continue;
        }
        let actions = episode.steps.iter().map(|step| log.get_term(step.action));
        let rewarded = actions
            .clone()
            .zip(&*labels)
            .filter(|(_, label)| **label == CreditLabel::Rewarded);
        let rewarded_objects: FxHashSet<_> =
            rewarded.map(|(action, _)| action.args().first()).collect();
        let objects = actions
            .clone()
            .filter(|action| rewarded_predicates.contains(&action.predicate()));
        let attempted_objects: FxHashSet<_> =
            objects.filter_map(|action| action.args().first()).collect();
        for (action, label) in actions.zip(labels) {
            let object = action.args().first();
            if *label == CreditLabel::Unrewarded
                && !rewarded_predicates.contains(&action.predicate())
                && object.is_some_and(|object| attempted_objects.contains(object))
                && !rewarded_objects.contains(&object)
            {
                *label = CreditLabel::Unknown;
            }
        }
    }
}

fn compute_mean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    // Rounding must not put the mean of equal values above them.
    let max = values.clone().fold(f64::NEG_INFINITY, f64::max);
    (values.clone().sum::<f64>() / values.count() as f64).min(max)
}

/// After the end of an episode, a positive `step_reward` is forgone and a step cost is saved.
fn compute_returns(steps: &[LoggedStep], step_reward: f64) -> Vec<f64> {
    let mut future = -step_reward / (1.0 - RETURN_DISCOUNT);
    let mut returns = vec![0.0; steps.len()];
    for (index, step) in steps.iter().enumerate().rev() {
        future = step.reward - step_reward + RETURN_DISCOUNT * future;
        returns[index] = future;
    }
    returns
}

/// Whether `step` changed the state in a way that no precondition can link to a later step.
fn is_opaque(log: &ExperienceLog, step: &LoggedStep, next: &LoggedStep) -> bool {
    let [before, after] = [step, next].map(|step| log.get_observation(step.observation));
    let action = log.get_term(step.action);
    let mut arguments = log.iter_terms(&before.facts).flat_map(Term::args);
    before.facts != after.facts
        && before.actions == after.actions
        && !arguments.any(|argument| action.args().contains(argument))
        && (action.args().is_empty() || !before.actions.is_empty())
}

fn label_by_reward(log: &ExperienceLog, steps: &[LoggedStep], baseline: f64) -> Vec<CreditLabel> {
    let mut rewarded_steps = FxHashMap::<TermId, &LoggedStep>::default();
    let mut labels = Vec::with_capacity(steps.len());
    for step in steps {
        labels.push(if step.reward > baseline || step.is_demonstration {
            rewarded_steps.insert(step.action, step);
            CreditLabel::Rewarded
        } else if step.reward < baseline {
            CreditLabel::Penalized
        } else if let Some(rewarded) = rewarded_steps.get(&step.action)
            && is_repetition(log, step, rewarded)
        {
            CreditLabel::Unknown
        } else {
            CreditLabel::Unrewarded
        });
    }
    labels
}

/// Whether the facts over the arguments of `rewarded` still hold at `step`. If one does not, such as
/// an open door, that explains the missing reward instead.
fn is_repetition(log: &ExperienceLog, step: &LoggedStep, rewarded: &LoggedStep) -> bool {
    let action_args = log.get_term(rewarded.action).args();
    let facts = &log.get_observation(step.observation).facts;
    log.get_observation(rewarded.observation)
        .facts
        .iter()
        .filter(|&&fact| {
            log.get_term(fact)
                .args()
                .iter()
                .all(|arg| action_args.contains(arg))
        })
        .all(|fact| facts.binary_search(fact).is_ok())
}

/// The steps that made a condition true, in order. `None` stands for the initial state.
type Achievers = Vec<Option<usize>>;

/// Only this many of a condition's achievers are kept, the first and the latest ones.
const MAX_ACHIEVER_COUNT: usize = 16;

/// For each step, the achievers of each precondition: of the facts about its action's arguments, and
/// of the action's being admissible.
fn find_achievers(
    log: &ExperienceLog,
    steps: &[LoggedStep],
    labels: &[CreditLabel],
) -> Vec<Vec<Achievers>> {
    let mut achievers_by_condition = FxHashMap::<Condition, Achievers>::default();
    let mut achievers_by_step = Vec::with_capacity(steps.len());
    for (step_index, step) in steps.iter().enumerate() {
        let previous_index = step_index.checked_sub(1);
        let observation = log.get_observation(step.observation);
        let previous = previous_index.map(|index| log.get_observation(steps[index].observation));
        let new_facts = (observation.facts.iter())
            .filter(|fact| {
                previous.is_none_or(|previous| previous.facts.binary_search(fact).is_err())
            })
            .map(|&fact| Condition::Fact(fact));
        let new_actions = (observation.actions.iter())
            .filter(|action| {
                previous.is_none_or(|previous| previous.actions.binary_search(action).is_err())
            })
            .map(|&action| Condition::Admissible(action));
        for condition in new_facts.chain(new_actions) {
            let achievers = achievers_by_condition.entry(condition).or_default();
            if achievers.len() == MAX_ACHIEVER_COUNT {
                achievers.remove(1);
            }
            achievers.push(previous_index);
        }

        let action = log.get_term(step.action);
        let facts = observation.facts.iter().copied();
        let conditions = facts
            .filter(|&fact| is_about_action(log.get_term(fact), action))
            .map(Condition::Fact)
            .chain([Condition::Admissible(step.action)]);
        let preconditions = conditions.filter_map(|condition| {
            let mut achievers = if labels[step_index].is_positive() {
                // After a reward, the next step that achieves the condition is the first again.
                achievers_by_condition.remove(&condition)?
            } else {
                achievers_by_condition.get(&condition)?.clone()
            };
            // An earlier step with the same action predicate is a failed attempt, not a cause.
            for achiever in &mut achievers {
                achiever.take_if(|&mut index| {
                    matches!(condition, Condition::Fact(_))
                        && log.get_term(steps[index].action).predicate() == action.predicate()
                });
            }
            Some(achievers)
        });
        achievers_by_step.push(preconditions.collect());
    }
    achievers_by_step
}

#[cfg(test)]
mod tests {
    use super::CreditLabel::{Credited, Rewarded, Unknown, Unrewarded};
    use super::*;
    use crate::task::EpisodeStep;

    /// Each step is a fact, an action and a reward.
    fn label_steps(episodes: &[&[(&str, &str, f64)]]) -> Vec<CreditLabel> {
        let mut log = ExperienceLog::default();
        for episode in episodes {
            let steps = episode.iter().map(|(fact, action, reward)| {
                EpisodeStep::new(
                    vec![fact.parse().unwrap()],
                    action.parse().unwrap(),
                    *reward,
                )
            });
            log.add_episode(&steps.collect_vec());
        }
        label_episodes(&log, 0.0).concat()
    }

    #[test]
    fn credit_goes_to_the_achievers_of_a_precondition_and_not_to_an_error() {
        let labels = label_steps(&[&[
            ("on_floor(pear)", "take(pear)", 0.0),
            ("held(pear)", "drop(pear)", 0.0),
            ("on_floor(pear)", "take(pear)", 0.0),
            ("held(pear)", "eat(pear)", 1.0),
        ]]);
        assert_eq!(labels, [Credited, Unrewarded, Credited, Rewarded]);
    }

    #[test]
    fn a_repetition_is_negative_only_if_a_precondition_changed() {
        let labels = label_steps(&[&[
            ("open(box)", "search(box)", 1.0),
            ("open(box)", "search(box)", 0.0),
            ("closed(box)", "search(box)", 0.0),
        ]]);
        assert_eq!(labels, [Rewarded, Unknown, Unrewarded]);
    }

    #[test]
    fn sampled_returns_label_actions_without_arguments() {
        let labels = label_steps(&[
            &[("level(0.1)", "fill", 0.0), ("level(0.9)", "ship", 1.0)],
            &[("level(0.2)", "drain", 0.0), ("level(0.0)", "ship", 0.0)],
        ]);
        assert_eq!(labels, [Credited, Rewarded, Unrewarded, Unrewarded]);
    }

    #[test]
    fn magnitudes_count_in_episodes_of_one_step() {
        let labels = label_steps(&[
            &[("a", "walk", 1.0)],
            &[("b", "ride", 2.0)],
            &[("c", "fly", 10.0)],
        ]);
        assert_eq!(labels, [Unrewarded, Unrewarded, Rewarded]);
    }
}
