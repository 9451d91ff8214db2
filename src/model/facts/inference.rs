//! Combines a theory with a background program, and predicts the truth of ground atoms.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::clause_index::ClauseIndex;
use super::validation::validate_examples;
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::engine::{Engine, Procedure, Runner, find_minimized_predicates};
use crate::lexicon::{Lexicon, LexiconQuery};
use crate::logic::{Clause, DecisionMode, Predicate, Program, Term, Theory};
use crate::model::taxonomy::{iter_names, resolve_taxonomy};
use crate::store::{ColumnSet, Value};
use crate::task::{EpisodeStep, Example, Task};

/// A theory's prediction for one ground atom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AtomPrediction {
    /// Whether the theory derives the atom.
    pub holds: bool,
    /// The confidence that the atom holds.
    pub confidence: f64,
    /// The index of the deciding clause or, in an additive model, of the clause that contributes
    /// most to the prediction.
    pub clause_index: Option<usize>,
}

/// A theory combined with the background of a task.
pub struct Model {
    pub(crate) theory: Theory,
    /// The warnings from combining them.
    pub warnings: Vec<Diagnostic>,
    pub(super) engine: Engine,
    /// Kept for explanations.
    pub(super) background_rules: Vec<Clause>,
    /// One for each clause of the theory, with all head arguments as inputs.
    pub(super) procedures: Vec<Procedure>,
    pub(super) clauses_by_head: ClauseIndex,
    /// `None` if the theory uses no taxonomy.
    taxonomy: Option<OpenTaxonomy>,
}

struct OpenTaxonomy {
    lexicon: Lexicon,
    /// The lexical goals of the theory and the background.
    query: LexiconQuery,
    /// The names, other than the task's, whose lexical facts the engine has.
    loaded_names: FxHashSet<Value>,
}

impl Model {
    /// Combines `theory` with the background of `task`. As in Prolog, the theory's definition of a
    /// predicate replaces the background's.
    pub fn new(theory: Theory, task: &Task, watch: &Watch) -> Result<Model> {
        if task.tables.is_some() || theory.classification.is_some() {
            let text = if theory.classification.is_some() {
                "the theory was learned from tables, and this operation needs a theory for facts"
            } else {
                "the theory was learned from facts, and the input has tables"
            };
            let hint = "a theory for tables has a directive such as `:- target(loan.status).`";
            return Err(Diagnostic::error(text).with_hint(hint).into());
        }
        let defined_predicates = theory
            .clauses
            .iter()
            .map(Clause::predicate)
            .chain(theory.targets.clone())
            .unique()
            .collect_vec();
        let replaced_predicates = task
            .background
            .select_nonempty_predicates(&defined_predicates);
        let mut background = task.background.without_predicates(&defined_predicates);
        if !task.episodes.is_empty() {
            for rule in &mut background.rules {
                *rule = rule.wrap_action_calls(|predicate| theory.targets.contains(predicate));
            }
        }
        let engine = Engine::new(&background, &task.settings, watch);
        let mut model = Model::from_engine(theory, task, &engine)?;
        model.background_rules = background.rules;
        for predicate in replaced_predicates {
            model.warnings.push(Diagnostic::warning(format!(
                "the theory defines {predicate}, so the input's clauses for it are not used"
            )));
        }
        Ok(model)
    }

    /// Like [`Model::new`], given an engine for the task's background without the theory's
    /// predicates.
    pub(crate) fn from_engine(theory: Theory, task: &Task, background: &Engine) -> Result<Model> {
        let values = background.values();
        let all_rules = theory.clauses.iter().chain(&task.background.rules);
        let goals = all_rules.clone().flat_map(Clause::calls).collect_vec();
        let mut program = Program::with_value_store(values);
        let mut taxonomy = None;
        let mut warnings = Vec::new();
        if let Some(recorded) = &theory.taxonomy {
            let lexicon = Lexicon::open(&resolve_taxonomy(Some(recorded), &task.settings))?;
            let query = lexicon.build_query(goals.iter().copied())?;
            let theory_names = theory
                .clauses
                .iter()
                .flat_map(Clause::terms)
                .flat_map(|term| iter_names(term, values))
                .collect_vec();
            program =
                lexicon.generate_facts(task.constants().chain(theory_names), &query, values)?;
            warnings.extend(query.warnings());
            taxonomy = Some(OpenTaxonomy {
                lexicon,
                query,
                loaded_names: FxHashSet::default(),
            });
        }
        program.rules = theory.clauses.clone();
        let auxiliary_clauses = theory
            .clauses
            .iter()
            .filter(|clause| !theory.is_target_clause(clause));
        program.minimized_predicates =
            find_minimized_predicates(auxiliary_clauses.map(Clause::predicate), all_rules);
        for target in &theory.targets {
            program.relation_mut(target.clone());
        }
        if !task.episodes.is_empty() {
            // Declare the predicates that states supply. Adding a state's facts then invalidates no
            // join plan; planning takes far longer than adding the facts.
            let theory_predicates: FxHashSet<Predicate> =
                theory.clauses.iter().map(Clause::predicate).collect();
            for predicate in goals.iter().filter_map(|goal| goal.predicate()) {
                if !background.is_defined(&predicate) && !theory_predicates.contains(&predicate) {
                    program.relation_mut(predicate);
                }
            }
        }
        let engine = background.with_program(&program);
        engine.check_evaluable(&theory.targets)?;

        let clauses_by_head = ClauseIndex::from_head_constants(&theory.clauses, values);
        let procedures = theory
            .clauses
            .iter()
            .map(|clause| engine.plan_procedure(clause, ColumnSet::all(clause.head.args().len())))
            .try_collect()?;
        Ok(Model {
            theory,
            warnings,
            engine,
            background_rules: Vec::new(),
            procedures,
            clauses_by_head,
            taxonomy,
        })
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(super) fn lexicon(&self) -> Option<&Lexicon> {
        self.taxonomy.as_ref().map(|taxonomy| &taxonomy.lexicon)
    }

    /// Fails if none of `examples` is of a target of the theory. Returns warnings about the other
    /// examples, and about the predicates that the background lacks.
    pub fn validate_examples(&self, examples: &[Example]) -> Result<Vec<Diagnostic>> {
        validate_examples(&self.theory, &self.engine, examples)
    }

    /// The prediction for each of the task's examples of the theory's targets, in input order.
    /// Fails if there are none; [`Model::validate_examples`] also returns the warnings.
    pub fn predict(&self, task: &Task) -> Result<Vec<(Term, AtomPrediction)>> {
        self.validate_examples(&task.examples)?;
        let runner = Runner::new(&self.engine);
        let index = ClauseIndex::from_lexical_tests(&self.theory.clauses, &self.engine)?;
        let mut predictions = Vec::new();
        for example in &task.examples {
            if self.theory.targets.contains(&example.predicate) {
                let candidates = index.find_candidates(&example.predicate, &example.args);
                let prediction = self.predict_atom(&runner, candidates, &example.args)?;
                predictions.push((task.build_atom(example), prediction));
            }
        }
        Ok(predictions)
    }

    /// Tries the `candidates` in order of descending confidence and then ascending index. Unless
    /// the model is additive, the first clause that fires decides.
    pub(super) fn predict_atom(
        &self,
        runner: &Runner,
        candidates: impl Iterator<Item = usize>,
        args: &[Value],
    ) -> Result<AtomPrediction> {
        let clauses = &self.theory.clauses;
        let candidates = candidates.sorted_unstable_by(|&left, &right| {
            let by_weight = clauses[right].weight().total_cmp(&clauses[left].weight());
            by_weight.then(left.cmp(&right))
        });
        let mut firing_clauses = Vec::new();
        for clause_index in candidates {
            if runner.has_answer(&self.procedures[clause_index], args)? {
                firing_clauses.push(clause_index);
                if self.theory.decision_mode != DecisionMode::Sum {
                    break;
                }
            }
        }
        Ok(combine_clauses(&self.theory, &firing_clauses))
    }

    /// The prediction for `action` in the state of `runner`. `None` if it is not a ground atom of a target.
    pub(super) fn predict_action(
        &self,
        runner: &Runner,
        action: &Term,
    ) -> Result<Option<AtomPrediction>> {
        let predicate = action
            .predicate()
            .filter(|predicate| self.theory.targets.contains(predicate));
        let atom = predicate.zip(Term::to_tuple(action.args(), self.engine.values()));
        let prediction = atom.map(|(predicate, args)| {
            self.predict_atom(
                runner,
                self.clauses_by_head.find_candidates(&predicate, &args),
                &args,
            )
        });
        prediction.transpose()
    }

    /// The indexes of the clauses that derive `atom` in the state `facts`. The lexical facts of the
    /// names in `atom` must have been loaded.
    pub(crate) fn find_firing_clauses(&self, facts: &[Term], atom: &Term) -> Result<Vec<usize>> {
        let engine = self.build_state_engine(facts);
        let Some(predicate) = atom.predicate() else {
            return Ok(Vec::new());
        };
        let Some(args) = Term::to_tuple(atom.args(), engine.values()) else {
            return Ok(Vec::new());
        };
        let runner = Runner::new(&engine);
        let mut firing_clauses = Vec::new();
        for clause_index in self.clauses_by_head.find_candidates(&predicate, &args) {
            if runner.has_answer(&self.procedures[clause_index], &args)? {
                firing_clauses.push(clause_index);
            }
        }
        Ok(firing_clauses)
    }

    /// The model's engine in the state `facts`.
    pub(crate) fn build_state_engine(&self, facts: &[Term]) -> Engine {
        add_state_facts(&self.engine, facts, &self.theory.targets)
    }

    /// The lexical facts of the names in `atoms` that are not loaded, or `None` if all are.
    pub(super) fn generate_lexical_facts<'t>(
        &self,
        atoms: impl Iterator<Item = &'t Term>,
    ) -> Result<Option<Program>> {
        let Some(taxonomy) = &self.taxonomy else {
            return Ok(None);
        };
        let values = self.engine.values();
        let names = atoms
            .flat_map(|atom| iter_names(atom, values))
            .filter(|name| !taxonomy.loaded_names.contains(name))
            .collect_vec();
        if names.is_empty() {
            return Ok(None);
        }
        let facts = taxonomy
            .lexicon
            .generate_facts(names, &taxonomy.query, values)?;
        Ok(Some(facts))
    }

    /// Adds the lexical facts of the names in `atoms` to the engine, so that each name is looked up
    /// once. Returns whether any name was new.
    pub(crate) fn load_lexical_facts<'t>(
        &mut self,
        atoms: impl Iterator<Item = &'t Term> + Clone,
    ) -> Result<bool> {
        if let Some(facts) = self.generate_lexical_facts(atoms.clone())?
            && let Some(taxonomy) = &mut self.taxonomy
        {
            let names = atoms.flat_map(|atom| iter_names(atom, self.engine.values()));
            taxonomy.loaded_names.extend(names);
            self.engine = self.engine.with_program(&facts);
            return Ok(true);
        }
        Ok(false)
    }
}

/// The prediction for an atom that `firing_clauses` derive. In an additive model the confidence is
/// the logistic function of the sum of their weights; otherwise the first clause decides.
pub fn combine_clauses(theory: &Theory, firing_clauses: &[usize]) -> AtomPrediction {
    let clauses = &theory.clauses;
    if theory.decision_mode != DecisionMode::Sum {
        let clause_index = firing_clauses.first().copied();
        return AtomPrediction {
            holds: clause_index.is_some(),
            confidence: clause_index.map_or(0.0, |index| clauses[index].weight()),
            clause_index,
        };
    }
    let score: i64 = firing_clauses
        .iter()
        .map(|&index| clauses[index].fixed_point_weight())
        .sum();
    let holds = score > 0;
    let sign = if holds { 1 } else { -1 };
    // Intercepts have no body and explain nothing. `rev` makes the first of equal clauses win.
    let clause_index = firing_clauses
        .iter()
        .copied()
        .rev()
        .filter(|&index| {
            !clauses[index].body.is_empty() && sign * clauses[index].fixed_point_weight() > 0
        })
        .max_by_key(|&index| sign * clauses[index].fixed_point_weight());
    AtomPrediction {
        holds,
        confidence: 1.0 / (1.0 + (-score as f64 / 1e6).exp()),
        clause_index,
    }
}

/// `engine` with those of `facts` that a rule reads. A fact of one of the `targets` would be
/// indistinguishable from a conclusion, so it is available only through `holds/1`.
pub fn add_state_facts(engine: &Engine, facts: &[Term], targets: &[Predicate]) -> Engine {
    let values = engine.values();
    let reads_holds = engine.has_predicate(&EpisodeStep::HOLDS);
    let mut state = Program::with_value_store(values);
    for fact in facts {
        if let Some(predicate) = fact.predicate()
            && engine.has_predicate(&predicate)
            && !targets.contains(&predicate)
            && let Some(tuple) = Term::to_tuple(fact.args(), values)
        {
            state.relation_mut(predicate).insert(&tuple);
        }
        if reads_holds && let Some(tuple) = Term::to_tuple(std::slice::from_ref(fact), values) {
            state.relation_mut(EpisodeStep::HOLDS).insert(&tuple);
        }
    }
    engine.with_program(&state)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_additive_theory() -> Theory {
        let text = ":- theory(2). :- target(p/1). :- decide(sum).
            -1.0 :: p(_). 0.5 :: p(X) :- a(X). 1.5 :: p(X) :- b(X).";
        text.parse().unwrap()
    }

    #[test]
    fn additive_confidence_is_the_logistic_of_the_score() {
        let prediction = combine_clauses(&parse_additive_theory(), &[0, 1, 2]);
        assert!(prediction.holds);
        assert!((prediction.confidence - 0.731_058_6).abs() < 1e-6);
        assert_eq!(prediction.clause_index, Some(2));
    }

    #[test]
    fn an_intercept_is_never_the_deciding_clause() {
        let prediction = combine_clauses(&parse_additive_theory(), &[0, 1]);
        assert!(!prediction.holds);
        assert_eq!(prediction.clause_index, None);
    }
}
