//! Finds the rows of the target table for which a clause or a predicate holds.
//!
//! A body of prop-path literals is matched directly on the columns. Any other body is expanded to
//! ordinary literals and evaluated by the engine.

use std::sync::{Arc, Mutex, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::backend::{ClauseMatcher, PredicateEvaluator, QueryCompiler};
use crate::control::{Watch, lock_mutex};
use crate::diagnostics::{Diagnostic, Result};
use crate::engine::{Engine, Runner};
use crate::lexicon::Lexicon;
use crate::logic::{Clause, Predicate, Program, Taxonomy, Term};
use crate::model::taxonomy::{add_taxonomy_facts, resolve_taxonomy};
use crate::relational::{PathExpander, PathQuery, Tables};
use crate::store::{Bitset, Column, ColumnSet, Name, Value, collect_bitset};
use crate::task::Task;

/// The number of rows between two checks for cancellation.
const CANCELLATION_INTERVAL: usize = 256;

/// The maximum nesting of predicates that are matched on the columns. The engine evaluates deeper
/// ones.
const MAX_PREDICATE_DEPTH: usize = 50;

/// Expands the prop-path literals of `program` and of `queries` to ordinary literals. The result
/// includes the facts of the columns that either reads.
pub fn expand_program(
    program: &Program,
    queries: &mut [Clause],
    tables: &Tables,
) -> Result<Program> {
    let mut expander = PathExpander::new(tables);
    let mut expanded = program.clone();
    for clause in expanded.rules.iter_mut().chain(queries.iter_mut()) {
        *clause = expander.expand_clause(clause)?;
    }
    expanded.rules.extend(expander.helpers);
    let rules = expanded.rules.clone();
    let goals = rules.iter().chain(&*queries).flat_map(Clause::calls);
    tables.add_facts(goals, &mut expanded);
    Ok(expanded)
}

#[derive(Clone)]
enum PredicateState {
    /// The predicate is being evaluated, so another call of it is recursive.
    InProgress,
    Evaluated(Arc<Bitset>),
}

/// Evaluates a program on the rows of the target table.
pub struct RowEvaluator<'t> {
    pub task: &'t Task,
    pub tables: &'t Tables,
    /// The index of the target table.
    pub root: usize,
    /// The task's background, in which the theory's clauses replace those for the same predicates.
    pub program: Program,
    taxonomy: Taxonomy,
    pub(super) watch: Watch,
    predicate_states: Mutex<FxHashMap<Predicate, PredicateState>>,
    /// The engine for `program` alone.
    shared_engine: OnceLock<Engine>,
    lexicon: OnceLock<Lexicon>,
}

impl<'t> RowEvaluator<'t> {
    /// `clauses` and `taxonomy` are those of the theory, if there is one.
    pub fn new(
        task: &'t Task,
        tables: &'t Tables,
        clauses: &[Clause],
        taxonomy: Option<&Taxonomy>,
        watch: &Watch,
    ) -> RowEvaluator<'t> {
        let defined_predicates = clauses.iter().map(Clause::predicate).unique().collect_vec();
        let mut program = task.background.without_predicates(&defined_predicates);
        program.rules.extend_from_slice(clauses);
        RowEvaluator {
            task,
            tables,
            root: tables.get_target_column().table,
            program,
            taxonomy: resolve_taxonomy(taxonomy, &task.settings),
            watch: watch.clone(),
            predicate_states: Mutex::default(),
            shared_engine: OnceLock::new(),
            lexicon: OnceLock::new(),
        }
    }

    pub fn row_count(&self) -> usize {
        self.tables.database.tables[self.root].row_count
    }

    /// A compiler whose queries call the predicates of `program` through this evaluator.
    pub fn create_query_compiler(&self) -> QueryCompiler<'t, '_> {
        QueryCompiler {
            tables: self.tables,
            root: self.root,
            evaluator: Some(self),
        }
    }

    pub(super) fn compile_clause(&self, clause: &Clause) -> Result<ClauseMatcher<'t>> {
        self.create_query_compiler().compile_clause(clause)
    }

    /// Opens the lexicon on first use.
    pub fn get_lexicon(&self) -> Result<&Lexicon> {
        get_or_try_init(&self.lexicon, || Lexicon::open(&self.taxonomy))
    }

    fn get_shared_engine(&self) -> Result<&Engine> {
        get_or_try_init(&self.shared_engine, || self.build_engine(&mut []))
    }

    /// An engine for `program` that can also run `queries`, which are expanded in place.
    pub(super) fn build_engine(&self, queries: &mut [Clause]) -> Result<Engine> {
        let mut facts = expand_program(&self.program, queries, self.tables)?;
        // Rules that are added to an existing engine run top-down, for one row at a time.
        // Bottom-up, the helper predicate of an aggregate would materialize every pair of rows.
        let rules = Program {
            rules: std::mem::take(&mut facts.rules),
            ..Program::with_value_store(&facts.values)
        };
        let mut engine = Engine::new(&facts, &self.task.settings, &self.watch).with_program(&rules);
        let clauses = rules.rules.iter().chain(&*queries);
        let goals = clauses.flat_map(Clause::calls).collect_vec();
        add_taxonomy_facts(&mut engine, &goals, facts.constants(), &self.taxonomy)?;
        Ok(engine)
    }

    /// The constant that stands for `row` in the facts of `engine`.
    pub(super) fn get_row_value(&self, engine: &Engine, row: usize) -> Value {
        self.tables
            .get_row_identity(self.root, row)
            .to_value(engine.values())
            .expect("the identity of a row is ground")
    }

    /// Evaluates `predicate/1` on the columns if all its clauses are path queries, and otherwise or
    /// if `requires_engine` by the engine.
    fn evaluate_predicate(&self, predicate: &Predicate, requires_engine: bool) -> Result<Bitset> {
        let rules = self.program.rules.iter();
        let clauses = rules
            .filter(|clause| clause.predicate() == *predicate)
            .collect_vec();
        if requires_engine
            || clauses.is_empty()
            || self.program.facts.contains_key(predicate)
            || !clauses.iter().all(|clause| self.is_path_query(clause))
        {
            if !self.get_shared_engine()?.is_defined(predicate) {
                let error = Diagnostic::error(format!("{predicate} has no facts or rules"));
                let hint = "add the Prolog file that defines it to the inputs";
                return Err(error.with_hint(hint).into());
            }
            let goal = Term::call(predicate.name.clone(), [Term::var("Row")]);
            return self.evaluate_clause(&Clause::new(goal.clone(), vec![goal]));
        }
        let matchers: Vec<ClauseMatcher> = clauses
            .into_iter()
            .map(|clause| self.compile_clause(clause))
            .try_collect()?;
        let mut rows = Bitset::with_capacity(self.row_count());
        for row in 0..self.row_count() {
            if row.is_multiple_of(CANCELLATION_INTERVAL) {
                self.watch.check_cancelled()?;
            }
            rows.set(
                row,
                matchers.iter().any(|matcher| matcher.is_match(row as u32)),
            );
        }
        Ok(rows)
    }

    /// An invalid clause is not a path query; its expansion reports the error.
    fn is_path_query(&self, clause: &Clause) -> bool {
        matches!(
            PathQuery::from_clause(clause, self.root, self.tables),
            Ok(Some(_))
        )
    }
}

/// `OnceLock::get_or_try_init`, which is unstable.
fn get_or_try_init<T>(cell: &OnceLock<T>, initialize: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = initialize()?;
    Ok(cell.get_or_init(|| value))
}

impl PredicateEvaluator for RowEvaluator<'_> {
    fn evaluate_clause(&self, clause: &Clause) -> Result<Bitset> {
        let mut query = Clause {
            head: Term::call("fires", clause.head.args().first().cloned()),
            ..clause.clone()
        };
        let has_path_literal = clause
            .body
            .iter()
            .any(|goal| goal.as_path_literal().is_some());
        let engine = if has_path_literal || !self.program.rules.contains(clause) {
            self.build_engine(std::slice::from_mut(&mut query))?
        } else {
            self.get_shared_engine()?.clone()
        };
        let procedure = engine.plan_procedure(&query, ColumnSet::all(1))?;
        let runner = Runner::new(&engine);
        let mut rows = Bitset::with_capacity(self.row_count());
        for row in 0..self.row_count() {
            let row_value = self.get_row_value(&engine, row);
            rows.set(row, runner.has_answer(&procedure, &[row_value])?);
        }
        Ok(rows)
    }

    fn find_matching_rows(&self, predicate: &Predicate) -> Result<Arc<Bitset>> {
        let requires_engine = {
            let mut states = lock_mutex(&self.predicate_states);
            if let Some(PredicateState::Evaluated(rows)) = states.get(predicate) {
                return Ok(rows.clone());
            }
            let is_recursive = states
                .insert(predicate.clone(), PredicateState::InProgress)
                .is_some();
            let depth = states
                .values()
                .filter(|state| matches!(state, PredicateState::InProgress))
                .count();
            is_recursive || depth > MAX_PREDICATE_DEPTH
        };
        let rows = Arc::new(self.evaluate_predicate(predicate, requires_engine)?);
        lock_mutex(&self.predicate_states)
            .insert(predicate.clone(), PredicateState::Evaluated(rows.clone()));
        Ok(rows)
    }

    fn find_matching_codes(
        &self,
        column: &Column,
        predicate: &Name,
        word: &Name,
    ) -> Result<Bitset> {
        let lexicon = self.get_lexicon()?;
        let values = &self.program.values;
        let goal = Term::call(
            predicate.clone(),
            [Term::var("_"), Term::Atom(word.clone())],
        );
        let query = lexicon.build_query([&goal])?;
        let names = column
            .values
            .iter()
            .filter_map(|cell| Term::from_cell(cell).to_value(values))
            .collect_vec();
        let program = lexicon.generate_facts(names.iter().copied(), &query, values)?;
        let relation = &program.facts[&Predicate::new(predicate.clone(), 2)];
        let word = values.intern_atom(word.clone());
        // Code 0 is the missing value.
        let codes = names
            .iter()
            .positions(|&name| relation.contains(&[name, word]))
            .map(|index| index + 1);
        Ok(collect_bitset(names.len() + 1, codes))
    }
}
