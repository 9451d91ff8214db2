//! Explains the class of a row: each rule that was tried, with the values that its literals tested.

use itertools::Itertools;

use super::classifier::{Classifier, Prediction};
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::engine::Runner;
use crate::logic::{Clause, DecisionMode, Literal, PathTerm, Term};
use crate::store::{Cell, ColumnSet, ColumnType, Name};
use crate::syntax::read_term;

/// The maximum nesting of the exceptions that are traced.
const MAX_TRACE_DEPTH: usize = 10;

pub struct RowExplanation {
    pub key: String,
    pub prediction: Prediction,
    /// The name of the predicted class.
    pub class: Option<Name>,
    /// The row's value in the target column.
    pub label: Option<Name>,
    pub decision_mode: DecisionMode,
    /// The rules in decision order, up to the one that decides.
    pub clause_traces: Vec<ClauseTrace>,
}

/// A clause, and its literals up to the first that fails.
pub struct ClauseTrace {
    pub clause: Clause,
    pub fires: bool,
    pub literal_traces: Vec<LiteralTrace>,
}

pub struct LiteralTrace {
    pub literal: Term,
    pub holds: bool,
    pub observed: Option<ObservedValues>,
    /// If the literal calls a predicate on the root row, the clauses of that predicate.
    pub exception_traces: Vec<ClauseTrace>,
}

/// The values that a literal tests, in the rows that its rule reaches.
pub struct ObservedValues {
    /// The column or aggregate.
    pub subject: Term,
    /// Sorted.
    pub values: Vec<Term>,
}

impl Classifier<'_> {
    /// `example` is the key of a row as `predict` prints it, or an atom whose first argument is
    /// that key.
    pub(crate) fn explain_row(&self, example: &str) -> Result<RowExplanation> {
        let backend = &self.rows.task.table_source.backend;
        backend.require_in_memory("an explanation")?;
        let row = self.resolve_example(example)?;
        let mut clause_traces = Vec::new();
        let mut rule_indexes = Vec::new();
        for (rule_index, rule) in self.rules.iter().enumerate() {
            let trace = self.trace_clause(&self.theory.clauses[rule.clause_index], row, 0)?;
            if trace.fires {
                rule_indexes.push(rule_index);
            }
            clause_traces.push(trace);
            if !rule_indexes.is_empty() && !self.is_additive() {
                break;
            }
        }
        let prediction = self.combine_rules(&rule_indexes);
        let classes = &self.classification.classes;
        Ok(RowExplanation {
            key: self.format_key(row),
            prediction,
            class: prediction.class_index.map(|index| classes[index].clone()),
            label: self.labels().get_cell(row).and_then(Cell::as_text).cloned(),
            decision_mode: self.theory.decision_mode,
            clause_traces,
        })
    }

    fn format_key(&self, row: usize) -> String {
        self.rows.tables.format_key(self.rows.root, row)
    }

    fn find_row(&self, key: &str) -> Option<usize> {
        (0..self.rows.row_count()).find(|&row| self.format_key(row) == key)
    }

    fn resolve_example(&self, example: &str) -> Result<usize> {
        if let Some(row) = self.find_row(example.trim()) {
            return Ok(row);
        }
        // A key need not be valid Prolog, so a syntax error means only that this is not an atom.
        if let Ok(atom) = read_term("--example", example)
            && let Some(key) = atom.args().first().unwrap_or(&atom).as_category()
            && let Some(row) = self.find_row(&key)
        {
            return Ok(row);
        }
        let table = &self.classification.target.table;
        let error = Diagnostic::error(format!("`{table}` has no row with the key `{example}`"));
        Err(error
            .with_hint("give a key as `ilp predict` prints it")
            .into())
    }

    fn trace_clause(&self, clause: &Clause, row: usize, depth: usize) -> Result<ClauseTrace> {
        let fires = self.rows.compile_clause(clause)?.is_match(row as u32);
        let mut literal_traces = Vec::new();
        for (literal_index, literal) in clause.body.iter().enumerate() {
            let prefix = Clause {
                body: clause.body[..=literal_index].to_vec(),
                ..clause.clone()
            };
            let holds = fires || self.is_prefix_satisfiable(&prefix, row)?;
            // If the rule fires, the values are those of the joined rows that satisfy its whole
            // body.
            let context = if fires { clause } else { &prefix };
            let observed = match self.observe_values(context, literal_index, holds, row) {
                Ok(observed) => observed,
                // The values are optional, and their query can be unsafe or too large.
                Err(Error::Failed(_) | Error::ResourceLimit(_)) => None,
                Err(error) => return Err(error),
            };
            literal_traces.push(LiteralTrace {
                literal: literal.clone(),
                holds,
                observed,
                exception_traces: self.trace_called_clauses(clause, literal, row, depth)?,
            });
            if !holds {
                break;
            }
        }
        Ok(ClauseTrace {
            clause: clause.clone(),
            fires,
            literal_traces,
        })
    }

    fn is_prefix_satisfiable(&self, prefix: &Clause, row: usize) -> Result<bool> {
        match self.rows.compile_clause(prefix) {
            Ok(matcher) => Ok(matcher.is_match(row as u32)),
            // A literal whose inputs only later literals bind is not the one that fails.
            Err(Error::Failed(_)) => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// Traces the clauses of the predicate that `literal` of `caller` calls on the root row.
    fn trace_called_clauses(
        &self,
        caller: &Clause,
        literal: &Term,
        row: usize,
        depth: usize,
    ) -> Result<Vec<ClauseTrace>> {
        let (Literal::Not(goal) | Literal::Call(goal)) = Literal::from_term(literal) else {
            return Ok(Vec::new());
        };
        if goal.args() != &caller.head.args()[..1] || depth >= MAX_TRACE_DEPTH {
            return Ok(Vec::new());
        }
        let rules = self.rows.program.rules.iter();
        rules
            .filter(|clause| Some(clause.predicate()) == goal.predicate())
            .map(|clause| self.trace_clause(clause, row, depth + 1))
            .collect()
    }

    /// Queries the column or aggregate that the literal at `literal_index` tests last, by binding
    /// it to a variable. Returns `None` if the literal does not end in such a test.
    fn observe_values(
        &self,
        clause: &Clause,
        literal_index: usize,
        holds: bool,
        row: usize,
    ) -> Result<Option<ObservedValues>> {
        let Some(PathTerm {
            items: [path @ .., test],
            is_negated,
        }) = clause.body[literal_index].as_path_literal()
        else {
            return Ok(None);
        };
        let Some(subject) = test.args().first() else {
            return Ok(None);
        };
        let is_aggregate = test.as_aggregate_comparison().is_some();
        let is_column_test = subject.as_column_name().is_some() && test.as_join().is_none();
        if !is_aggregate && !is_column_test {
            return Ok(None);
        }

        let variable = Term::var("IlpSeen");
        let mut items = path.to_vec();
        // If some joined rows pass the test, only their values are shown.
        if !is_aggregate && holds != is_negated {
            items.push(test.clone());
        }
        items.push(Term::call("=", [subject.clone(), variable.clone()]));
        let mut body = clause.body.clone();
        if is_negated {
            body.truncate(literal_index + 1);
        }
        body[literal_index] = Term::List(items, None);
        let head = Term::call("seen", [clause.head.args()[0].clone(), variable]);
        let mut query = Clause::new(head, body);

        let engine = self.rows.build_engine(std::slice::from_mut(&mut query))?;
        let procedure = engine.plan_procedure(&query, ColumnSet::all(1))?;
        let row_value = self.rows.get_row_value(&engine, row);
        let answers = Runner::new(&engine).compute_answers(&procedure, &[row_value])?;
        let column_type = self.get_subject_type(subject);
        let values = answers
            .rows()
            .map(|answer| Term::from_value(answer[0], engine.values()))
            .sorted()
            .map(|value| match value {
                // The engine represents a date as a number.
                Term::Number(number) => Term::from_typed_cell(&Cell::Number(number), column_type),
                other => other,
            });
        Ok(Some(ObservedValues {
            subject: subject.clone(),
            values: values.collect(),
        }))
    }

    /// The type of the column in `subject`; a count has none and is a number.
    fn get_subject_type(&self, subject: &Term) -> ColumnType {
        let tables = self.rows.tables;
        if let Some(name) = subject.subterms().find_map(Term::as_column_name)
            && let Ok(column) = tables.find_column(&name)
        {
            return tables.database[column].column_type;
        }
        ColumnType::Number
    }
}
