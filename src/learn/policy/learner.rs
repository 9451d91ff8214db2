//! From experience to a policy: a decision list where the graph or a teacher supports one, and
//! otherwise rules with confidences.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::list_rules::learn_decision_list;
use super::parameters::{LIST, SearchEffort};
use super::sampled_rules::learn_sampled_rules;
use super::states::{StateDescriber, StateRequest};
use super::table::{Choice, DecisionTable, TableRequest};
use crate::bias::RuleConstraints;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::experience::{Analysis, StateAbstraction};
use crate::learn::applicability::{LearnerKind, check_settings};
use crate::learn::invention::{ClauseWriter, ConstantCosts};
use crate::learn::result::enforce_constraints;
use crate::learn::search::SearchContext;
use crate::logic::{Clause, DecisionMode, Literal, Predicate, Term, Theory};
use crate::model::{Model, evaluate_policy, find_required_taxonomy};
use crate::settings::Settings;
use crate::task::Task;

/// Refuses the settings that learning from rewards cannot obey.
pub fn check_policy_settings(task: &Task) -> Result<Vec<Diagnostic>> {
    check_settings(task, LearnerKind::Experience)
}

/// What stays the same from one policy of an agent to the next.
pub struct PolicyLearner {
    pub(super) settings: Settings,
    pub(super) directive_names: Vec<&'static str>,
    pub(super) describer: StateDescriber,
}

pub(super) struct PolicyProblem<'a> {
    pub learner: &'a PolicyLearner,
    pub analysis: &'a Analysis<'a>,
    pub effort: SearchEffort,
    pub context: &'a SearchContext,
    /// Unlike that of `context`, it has no grace period.
    pub watch: &'a Watch,
}

impl PolicyProblem<'_> {
    /// Whether `target` selects the action, and it can be a head, which `not x` cannot.
    pub fn is_target_action(&self, action: &Term) -> bool {
        let Some(predicate) = action.predicate() else {
            return false;
        };
        let target = self.learner.settings.target.as_ref();
        matches!(Literal::from_term(action), Literal::Call(_))
            && !matches!(predicate.name.as_str(), ":-" | "::" | ",")
            && target
                .is_none_or(|target| *target == predicate.to_string() || predicate.name == *target)
    }

    /// `requests` has an element for each state of `choices`.
    pub fn build_table<'c>(
        &self,
        requests: &[StateRequest],
        choices: Vec<Choice<'c>>,
        includes_history: bool,
        restrict_constants: impl FnOnce(&mut ConstantCosts),
    ) -> Result<DecisionTable<'c>> {
        let describer = &self.learner.describer;
        let states = describer.describe_states(self.analysis.log, requests, includes_history)?;
        let mut constant_costs = describer.list_constants(self.analysis, &states);
        restrict_constants(&mut constant_costs);
        let request = TableRequest {
            states: &states,
            constant_costs: &constant_costs,
            is_target: &|action| self.is_target_action(action),
            effort: self.effort,
        };
        Ok(DecisionTable::new(choices, &request, self.watch))
    }

    /// Whether the outcomes or the actions suggest that what a name means can matter.
    fn may_depend_on_names(&self) -> bool {
        let Analysis { log, graph, .. } = self.analysis;
        let steps = log.iter_steps().map(|(_, step)| step);
        *graph.get_abstraction() != StateAbstraction::Anonymous
            || steps.unique_by(|step| step.action).any(|step| {
                let facts = log.iter_terms(&log.get_observation(step.observation).facts);
                let mut arguments = log.get_term(step.action).args().iter();
                step.is_demonstration
                    || arguments
                        .any(|argument| !facts.clone().flat_map(Term::args).contains(argument))
            })
    }
}

impl PolicyLearner {
    pub fn new(task: &Task, watch: &Watch) -> PolicyLearner {
        PolicyLearner {
            settings: task.settings.clone(),
            directive_names: task.directive_names.clone(),
            describer: StateDescriber::new(task, &watch.with_grace_period()),
        }
    }

    /// The policy for an agent with `task`. `reserved` are the clauses that it will be combined with.
    pub fn learn_policy(
        &self,
        task: &Task,
        analysis: &Analysis,
        reserved: &[Clause],
        effort: SearchEffort,
        watch: &Watch,
    ) -> Result<Theory> {
        let theory = self.search_policy(analysis, reserved, effort, watch)?;
        if !RuleConstraints::new(&self.settings).is_restrictive() {
            return Ok(theory);
        }
        let evaluate = |theory: &mut Theory| {
            evaluate_policy(&mut Model::new(theory.clone(), task, watch)?, analysis)
        };
        Ok(enforce_constraints(theory, &self.settings, evaluate)?.theory)
    }

    /// The policy before it is checked against the constraints.
    pub(super) fn search_policy(
        &self,
        analysis: &Analysis,
        reserved: &[Clause],
        effort: SearchEffort,
        watch: &Watch,
    ) -> Result<Theory> {
        // Without the grace period a cancelled run would have no policy at all.
        let context = SearchContext::new(&self.settings, 0, &watch.with_grace_period());
        let problem = PolicyProblem {
            learner: self,
            analysis,
            effort,
            context: &context,
            watch,
        };
        let mut list_writer = self.create_writer(&problem, reserved);
        let list = learn_decision_list(&problem, &mut list_writer)?;
        if list.as_ref().is_none_or(|list| {
            list.error_rate > LIST.max_error_rate && problem.may_depend_on_names()
                || lists_objects(list.clauses.iter().chain(&list_writer.definitions))
        }) {
            let mut writer = self.create_writer(&problem, reserved);
            let rules = learn_sampled_rules(&problem, &mut writer)?;
            // The unchosen actions of a demonstration are no errors, so the list's rate says little there.
            let is_exact = analysis.is_graph_sufficient
                && rules.unexplained_fraction < LIST.max_error_rate / 2.0;
            if list.as_ref().is_none_or(|list| {
                rules.has_class_rules || is_exact && list.error_rate > LIST.max_error_rate
            }) {
                let theory = self.assemble_theory(rules.clauses, writer, reserved, analysis);
                return Ok(Theory {
                    avoids_repeats: !theory.clauses.is_empty(),
                    ..theory
                });
            }
        }
        let clauses = list.map(|list| list.clauses).unwrap_or_default();
        Ok(self.assemble_theory(clauses, list_writer, reserved, analysis))
    }

    fn create_writer(&self, problem: &PolicyProblem, reserved: &[Clause]) -> ClauseWriter {
        let predicates = (reserved.iter().map(Clause::predicate))
            .chain(self.describer.engine.list_user_predicates().cloned())
            .chain(problem.analysis.log.iter_predicates());
        let names = predicates.map(|predicate| predicate.name).collect();
        ClauseWriter::new(names, !problem.context.constraints.is_restrictive())
    }

    /// `rules` are those of actions, which have confidences, and then any exceptions.
    fn assemble_theory(
        &self,
        rules: Vec<Clause>,
        writer: ClauseWriter,
        reserved: &[Clause],
        analysis: &Analysis,
    ) -> Theory {
        let action_rules = rules.iter().filter(|rule| rule.confidence.is_some());
        let targets = action_rules
            .map(Clause::predicate)
            .sorted()
            .dedup()
            .collect_vec();
        let steps = analysis
            .log
            .iter_steps()
            .map(|(_, step)| step.action)
            .unique();
        let reserved_actions = reserved.iter().filter(|clause| clause.confidence.is_some());
        let actions: FxHashSet<Predicate> = (steps
            .filter_map(|action| analysis.log.get_term(action).predicate()))
        .chain(reserved_actions.map(Clause::predicate))
        .chain(targets.iter().cloned())
        .collect();
        let clauses = rules.into_iter().chain(writer.definitions);
        let clauses =
            clauses.map(|clause| clause.wrap_action_calls(|predicate| actions.contains(predicate)));
        let mut theory = Theory {
            targets,
            decision_mode: DecisionMode::MostConfident,
            clauses: clauses.collect(),
            ..Theory::default()
        };
        theory.retain_rules(|_| true);
        theory.taxonomy = find_required_taxonomy(
            theory.clauses.iter().flat_map(Clause::calls),
            &self.settings,
        );
        theory
    }
}

/// Whether the rules list several objects by name, of which a class may be the better description.
fn lists_objects<'c>(rules: impl Iterator<Item = &'c Clause>) -> bool {
    let objects = rules.flat_map(|rule| {
        let compared = rule
            .body
            .iter()
            .filter_map(|goal| match goal.as_callable() {
                Some(("=" | "\\=", [_, name])) => Some(name),
                _ => None,
            });
        rule.head.args().first().into_iter().chain(compared)
    });
    objects
        .filter(|object| matches!(object, Term::Atom(_)))
        .unique()
        .count()
        > 2
}
