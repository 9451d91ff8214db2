//! Rules about the names of an action's arguments. They are generalized as for labelled examples, and
//! then specialized by the state and by exceptions where they have false positives.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assumed_negatives::assume_negatives;
use super::learner::PolicyProblem;
use super::parameters::{MAX_BODY, SAMPLES};
use super::sample_search::{Sample, SampleSearch};
use super::space::{ActionSpace, CostModel};
use crate::control::Watch;
use crate::diagnostics::Result;
use crate::experience::CreditLabel;
use crate::learn::from_facts::search_theory;
use crate::learn::invention::ClauseWriter;
use crate::learn::search::{
    CoveringMode, CoveringProblem, CoveringStep, DefaultRule, ExampleSets, ExceptionLearner,
    generate_exception_name, round_to_hundredths,
};
use crate::lexicon::is_lexical;
use crate::logic::{Clause, Program, Term, Theory};
use crate::model::Model;
use crate::settings::{Generalize, Settings};
use crate::store::{Bitset, Name};
use crate::task::{Example, Task};

/// One episode in this many is held out, to test whether names predict.
const HOLDOUT_STRIDE: usize = 3;
/// With fewer held-out rewards the test says nothing, and the rules are kept.
const MIN_HOLDOUT_POSITIVES: usize = 15;
/// The factor by which the rules must raise the held-out precision, or else lower the error rate.
const MIN_LIFT: f64 = 1.3;
const MIN_CLASS_SIZE: usize = 3;

pub struct NameRuleLearner<'a> {
    problem: &'a PolicyProblem<'a>,
    /// The samples of the action predicates that have unexplained rewards.
    samples: Vec<Sample<'a>>,
    searches: &'a [SampleSearch<'a>],
    /// The actions whose rewards a rule about the state explains.
    explained_actions: FxHashSet<&'a Term>,
    last_exception_number: usize,
    pub exceptions: Vec<Clause>,
    /// Whether a rule covers the rewards of `MIN_CLASS_SIZE` objects, and few failures.
    pub has_class_rules: bool,
    /// How many of the positives in the tables no rule without errors covers.
    pub unexplained_count: usize,
}

impl<'a> NameRuleLearner<'a> {
    /// `searches` have the rules about the state, and a subset of `samples`.
    pub fn new(
        problem: &'a PolicyProblem,
        samples: &[Sample<'a>],
        searches: &'a [SampleSearch],
    ) -> NameRuleLearner<'a> {
        let mut predicates = Vec::new();
        let mut explained_actions = FxHashSet::default();
        for search in searches
            .iter()
            .filter(|search| search.verb.predicate.arity > 0)
        {
            let unexplained = search.iter_samples(&search.examples.positives);
            let unexplained = unexplained.filter(|sample| sample.label == CreditLabel::Rewarded);
            let unexplained: FxHashSet<_> = unexplained.map(|sample| sample.action).collect();
            if !unexplained.is_empty() {
                predicates.push(Some(search.verb.predicate.clone()));
                let positives = search
                    .iter_samples(&search.verb.positives)
                    .map(|sample| sample.action);
                explained_actions.extend(positives.filter(|action| !unexplained.contains(action)));
            }
        }
        let samples = samples
            .iter()
            .filter(|sample| predicates.contains(&sample.action.predicate()));
        NameRuleLearner {
            problem,
            samples: samples.copied().collect(),
            searches,
            explained_actions,
            last_exception_number: 0,
            exceptions: Vec::new(),
            has_class_rules: false,
            unexplained_count: searches
                .iter()
                .map(|search| search.examples.positives.count_ones(..))
                .sum(),
        }
    }

    pub fn learn_rules(&mut self, writer: &mut ClauseWriter) -> Result<Vec<Clause>> {
        if !self.problem.context.constraints.allows_constants()
            || !self.predicts_held_out_episodes()?
        {
            return Ok(Vec::new());
        }
        let Some(model) = self.learn_model(&self.samples)? else {
            return Ok(Vec::new());
        };
        let mut rules = Vec::new();
        for search in self.searches {
            let mut coverages = FxHashMap::<usize, Bitset>::default();
            let actions = search
                .table
                .iter_choices(search.verb, &search.verb.rows)
                .map(|choice| choice.action);
            for (action, bits) in actions.zip(search.verb.rows.ones()).into_group_map() {
                for clause_index in model.find_firing_clauses(&[], action)? {
                    let coverage = coverages.entry(clause_index).or_default();
                    coverage.grow(search.verb.rows.len());
                    coverage.extend(bits.iter().copied());
                }
            }
            let mut unexplained = search.examples.positives.clone();
            for (index, clause) in model.theory.clauses.iter().enumerate() {
                if clause.predicate() == search.verb.predicate {
                    let covered = coverages
                        .remove(&index)
                        .unwrap_or_else(|| Bitset::with_capacity(search.verb.rows.len()));
                    if covered.is_disjoint(&search.verb.negatives) {
                        self.unexplained_count -= unexplained.intersection_count(&covered);
                        unexplained.difference_with(&covered);
                    }
                    let clause = self.import_clause(clause, &model.theory, writer);
                    rules.push(self.specialize_rule(search, &clause, &covered, writer)?);
                }
            }
        }
        Ok(rules)
    }

    /// Whether rules from most episodes select better actions than chance in the others.
    fn predicts_held_out_episodes(&self) -> Result<bool> {
        let (held_out, training): (Vec<Sample>, Vec<Sample>) = self
            .samples
            .iter()
            .partition(|sample| sample.step.episode % HOLDOUT_STRIDE == 0);
        let compute_precision = |samples: &[Sample]| {
            let positive_count = samples
                .iter()
                .filter(|sample| sample.label.is_positive())
                .count();
            (
                positive_count,
                positive_count as f64 / (samples.len() + 1) as f64,
            )
        };
        let (positive_count, base_rate) = compute_precision(&held_out);
        if positive_count < MIN_HOLDOUT_POSITIVES {
            return Ok(true);
        }
        let Some(mut model) = self.learn_model(&training)? else {
            return Ok(true);
        };
        model.load_lexical_facts(held_out.iter().map(|sample| sample.action))?;
        let mut covered = Vec::new();
        for (action, samples) in held_out
            .into_iter()
            .into_group_map_by(|sample| sample.action)
        {
            if !model.find_firing_clauses(&[], action)?.is_empty() {
                covered.extend(samples);
            }
        }
        let (_, precision) = compute_precision(&covered);
        Ok(precision >= (MIN_LIFT * base_rate).min(1.0 - (1.0 - base_rate) / MIN_LIFT))
    }

    /// `None` if `samples` have no unexplained reward.
    fn learn_model(&self, samples: &[Sample]) -> Result<Option<Model>> {
        let rewarded = samples
            .iter()
            .filter(|sample| sample.label == CreditLabel::Rewarded);
        let rewarded = rewarded.map(|sample| sample.action).unique();
        let rewarded = rewarded
            .filter(|action| !self.explained_actions.contains(action))
            .collect_vec();
        if rewarded.is_empty() {
            return Ok(None);
        }
        let learner = self.problem.learner;
        let task = Task {
            background: Program::with_value_store(learner.describer.engine.values()),
            examples: self.create_examples(&rewarded, samples),
            // The task has no background, so nothing in it can be named by `ignore` or `quantities`.
            settings: Settings {
                generalize: learner.settings.generalize.or(Some(Generalize::Gain)),
                method: None,
                recursion: Some(false),
                ignore: Vec::new(),
                quantities: None,
                ..learner.settings.clone()
            },
            directive_names: learner.directive_names.clone(),
            ..Task::default()
        };
        let theory = search_theory(&task, self.problem.watch)?.theory;
        Ok(Some(Model::new(theory, &task, &Watch::default())?))
    }

    /// The `rewarded` actions are the positives. The negatives are the actions that were never
    /// positive, whether they were taken or are assumed.
    fn create_examples(&self, rewarded: &[&Term], samples: &[Sample]) -> Vec<Example> {
        let taken = samples
            .iter()
            .map(|sample| sample.action)
            .unique()
            .collect_vec();
        let positives = samples.iter().filter(|sample| sample.label.is_positive());
        let ever_positive: FxHashSet<&Term> = positives.map(|sample| sample.action).collect();
        let assumed = assume_negatives(rewarded, &taken);
        let negatives = taken
            .iter()
            .copied()
            .chain(&assumed)
            .filter(|action| !ever_positive.contains(action));
        let labelled = rewarded
            .iter()
            .map(|&action| (action, true))
            .chain(negatives.map(|action| (action, false)));
        let examples = labelled.filter_map(|(action, positive)| {
            Some(Example {
                predicate: action.predicate()?,
                args: Term::to_tuple(
                    action.args(),
                    self.problem.learner.describer.engine.values(),
                )?,
                positive,
            })
        });
        examples.collect()
    }

    fn specialize_rule(
        &mut self,
        search: &SampleSearch,
        clause: &Clause,
        covered: &Bitset,
        writer: &mut ClauseWriter,
    ) -> Result<Clause> {
        let verb = search.verb;
        let examples = ExampleSets::from_class(&verb.positives, covered);
        let space = ActionSpace {
            cost_model: CostModel::Significance {
                extra_bits: SAMPLES.specialization_bits,
            },
            ..search.space
        };
        let max_body = self
            .problem
            .context
            .constraints
            .max_body
            .unwrap_or(usize::MAX);
        let max_literal_count = max_body.saturating_sub(clause.body.len()).min(MAX_BODY);
        let mut literals = search.learn_body(&space, &examples, max_literal_count)?;
        literals.retain(|&literal| search.is_state_literal(literal));
        let mut rule = clause.clone();
        rule.body
            .extend(space.write_goals(&literals, clause.head.args(), writer));
        let mut covered = space.filter_rows(&literals, covered);

        let failed_actions = self.list_failed_actions(search, &covered, &rule, max_body)?;
        covered.difference_with(
            &search
                .table
                .select_rows(verb, |choice| failed_actions.contains(&choice.action)),
        );
        self.add_exceptions(&mut rule, &failed_actions, writer);

        // The confidence from the names does not count an action that was rewarded once and failed later.
        let observed = round_to_hundredths(search.compute_confidence(&covered)).clamp(0.01, 0.99);
        let confidence = match clause.confidence {
            Some(confidence) if covered.is_disjoint(&verb.negatives) => confidence,
            Some(confidence) => confidence.min(observed),
            None => observed,
        };
        let rewarded_actions = search
            .iter_samples(&examples.positives)
            .map(|sample| sample.action);
        self.has_class_rules |= rewarded_actions.unique().count() >= MIN_CLASS_SIZE
            && clause
                .calls()
                .filter_map(Term::predicate)
                .any(|predicate| is_lexical(&predicate))
            && observed >= SAMPLES.reliable_confidence;
        Ok(Clause {
            confidence: Some(confidence),
            ..writer.finish_clause(rule.head, rule.body)
        })
    }

    /// Each exception is one ground action that was never positive, and not one that failed only sometimes.
    fn list_failed_actions<'s>(
        &self,
        search: &'s SampleSearch,
        covered: &Bitset,
        clause: &Clause,
        max_body: usize,
    ) -> Result<Vec<&'s Term>> {
        let context = self.problem.context;
        let covered_actions: FxHashSet<_> = search
            .iter_samples(covered)
            .map(|sample| sample.action)
            .collect();
        let positives = self
            .samples
            .iter()
            .filter(|sample| sample.label.is_positive());
        let ever_positive = positives
            .map(|sample| sample.action)
            .filter(|action| covered_actions.contains(action));
        let ever_positive: FxHashSet<&Term> = ever_positive.collect();
        let positive_rows = search
            .table
            .select_rows(search.verb, |choice| ever_positive.contains(choice.action));
        let examples = ExampleSets::from_class(&positive_rows, covered);
        let problem = CoveringProblem::new(
            examples,
            search.weights.clone(),
            context.constraints.get_clause_budget(),
        );
        let learner = ExceptionLearner {
            context,
            mode: CoveringMode::RuleSet,
            max_depth: 1,
            max_body,
        };
        let default = DefaultRule {
            covered,
            body_length: clause.body.len(),
            clause_count: 1,
        };
        learner.learn_exceptions(&problem, &default, |remaining| {
            Ok(search
                .iter_samples(&remaining.examples.positives)
                .next()
                .map(|first| {
                    let rows = search
                        .table
                        .select_rows(search.verb, |choice| choice.action == first.action);
                    CoveringStep::new(first.action, 1, rows)
                }))
        })
    }

    fn add_exceptions(&mut self, clause: &mut Clause, actions: &[&Term], writer: &ClauseWriter) {
        if actions.is_empty() {
            return;
        }
        let name = self.generate_name(writer);
        let positions = clause
            .head
            .args()
            .iter()
            .positions(|arg| matches!(arg, Term::Var(_)))
            .collect_vec();
        let project_arguments = |atom: &Term| {
            Term::call(
                name.clone(),
                positions.iter().map(|&index| atom.args()[index].clone()),
            )
        };
        self.exceptions.extend(
            actions
                .iter()
                .map(|action| Clause::new(project_arguments(action), Vec::new())),
        );
        clause
            .body
            .push(Term::call("not", [project_arguments(&clause.head)]));
    }

    fn generate_name(&mut self, writer: &ClauseWriter) -> Name {
        generate_exception_name(&mut self.last_exception_number, |name| {
            writer.is_reserved(name)
        })
    }

    /// The clause with the variables of `writer`. Its exceptions in `theory` are copied under new names.
    fn import_clause(
        &mut self,
        clause: &Clause,
        theory: &Theory,
        writer: &mut ClauseWriter,
    ) -> Clause {
        let mut imported = clause.clone();
        for literal in &mut imported.body {
            let Some(("not", [goal])) = literal.as_callable() else {
                continue;
            };
            let exceptions = theory.find_defining_clauses(goal).collect_vec();
            if exceptions.is_empty() {
                continue;
            }
            let name = self.generate_name(writer);
            for index in exceptions {
                let exception = self.import_clause(&theory.clauses[index], theory, writer);
                let head = Term::call(name.clone(), exception.head.args().to_vec());
                self.exceptions
                    .push(writer.finish_clause(head, exception.body));
            }
            *literal = Term::call("not", [Term::call(name, goal.args().to_vec())]);
        }
        let mut variables = FxHashMap::default();
        imported.map_terms(|term| {
            term.substitute_variables(|name| {
                let variable = writer.create_object();
                Some(if name == "_" {
                    variable
                } else {
                    variables.entry(name.clone()).or_insert(variable).clone()
                })
            })
        })
    }
}
