//! Converts learned table rules to a theory, which records the schema that applying it needs.

use itertools::Itertools;

use super::literal::PathLiteral;
use crate::diagnostics::Diagnostic;
use crate::learn::search::{Rule, generate_exception_name};
use crate::logic::{
    Classification, Clause, ColumnName, ColumnProfile, DecisionMode, Predicate, Term, Theory,
};
use crate::model::{RowEvaluator, find_required_taxonomy};
use crate::relational::{Tables, collect_references, print_body};
use crate::store::{ColumnId, JoinCondition, Name};

pub struct ClassRule {
    pub class: Name,
    pub rule: Rule<PathLiteral>,
    /// The rule's confidence or additive weight, if the learner has set one.
    pub confidence: Option<f64>,
}

/// What a method has learned, before it is written as a theory and evaluated.
pub struct LearnedRules {
    pub rules: Vec<ClassRule>,
    pub decision_mode: DecisionMode,
    /// `None` leaves it to be the majority class of the rows that no rule covers.
    pub default_class: Option<Name>,
    pub leak_warnings: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

pub fn build_theory(
    rows: &RowEvaluator,
    rules: &[ClassRule],
    decision_mode: DecisionMode,
    classes: Vec<Name>,
) -> Theory {
    let tables = rows.tables;
    let target_name = &tables.database[tables.get_target_column()].name;
    let mut writer = ClauseWriter {
        rows,
        row_variable: tables.get_row_variable(rows.root),
        exceptions: Vec::new(),
        last_exception_number: 0,
    };
    let mut clauses = Vec::new();
    for ClassRule {
        class,
        rule,
        confidence,
    } in rules
    {
        let head = Term::call(
            target_name.clone(),
            [writer.row_variable.clone(), Term::Atom(class.clone())],
        );
        clauses.push(Clause {
            confidence: *confidence,
            ..writer.build_clause(head, rule)
        });
    }
    writer.exceptions.sort_by_key(|exception| exception.number);
    clauses.extend(
        writer
            .exceptions
            .into_iter()
            .map(|exception| exception.clause),
    );

    // The rules may call background predicates, whose columns must be recorded too.
    let terms = clauses
        .iter()
        .chain(&rows.program.rules)
        .flat_map(|clause| &clause.body)
        .flat_map(Term::subterms)
        .collect_vec();
    // A background rule about another table does not resolve, and has no cutoff.
    let joins = clauses
        .iter()
        .chain(&rows.program.rules)
        .filter_map(|clause| collect_references(&clause.body, rows.root, tables).ok())
        .flat_map(|references| references.joins)
        .collect_vec();
    Theory {
        targets: vec![Predicate::new(target_name.clone(), 2)],
        decision_mode,
        avoids_repeats: false,
        taxonomy: find_required_taxonomy(terms.iter().copied(), &rows.task.settings),
        classification: Some(build_classification(tables, &terms, &joins, classes)),
        clauses,
    }
}

/// `terms` are all subterms of the bodies that the theory may evaluate, and `joins` their joins.
fn build_classification(
    tables: &Tables,
    terms: &[&Term],
    joins: &[JoinCondition],
    classes: Vec<Name>,
) -> Classification {
    let database = &tables.database;
    let target = tables.get_target_column();
    // A background rule that no learned rule calls may name an unknown column.
    let mut columns = terms
        .iter()
        .filter_map(|term| tables.find_column(&term.as_column_name()?).ok())
        .collect_vec();
    let mut classification = Classification::default();
    tables.record_cutoff(joins, &mut classification);
    let cutoff_names = classification.iter_cutoff_columns();
    columns.extend(cutoff_names.filter_map(|name| tables.find_column(name).ok()));
    let key = database.tables[target.table]
        .primary_key
        .iter()
        .map(|&column| ColumnId {
            table: target.table,
            column,
        })
        .collect_vec();
    columns.extend(key.iter().chain([&target]));
    columns.sort_by_key(|&column| (database[column].column_type, column));
    columns.dedup();
    Classification {
        target: tables.get_column_name(target),
        classes,
        default: None,
        key: Some(
            key.iter()
                .map(|&column| database[column].name.clone())
                .collect(),
        ),
        column_profiles: list_profiles(tables, &columns),
        column_types: columns
            .into_iter()
            .map(|column| (tables.get_column_name(column), database[column].column_type))
            .collect(),
        ..classification
    }
}

fn list_profiles(tables: &Tables, columns: &[ColumnId]) -> Vec<(ColumnName, ColumnProfile)> {
    let mut profiles = Vec::new();
    for &column in columns {
        // The target's values are recorded as the classes.
        let profile = if tables.target == Some(column) {
            ColumnProfile::from_coding(&tables.database[column])
        } else {
            ColumnProfile::from_column(&tables.database[column])
        };
        if profile != ColumnProfile::default() {
            profiles.push((tables.get_column_name(column), profile));
        }
    }
    profiles
}

/// A clause of the predicate `ab<number>`.
struct ExceptionClause {
    number: usize,
    clause: Clause,
}

struct ClauseWriter<'a> {
    rows: &'a RowEvaluator<'a>,
    row_variable: Term,
    exceptions: Vec<ExceptionClause>,
    last_exception_number: usize,
}

impl ClauseWriter<'_> {
    /// Also appends the clauses of the rule's exceptions to `self.exceptions`.
    fn build_clause(&mut self, head: Term, rule: &Rule<PathLiteral>) -> Clause {
        let mut body = print_body(
            rule.body.iter().map(PathLiteral::query),
            self.rows.root,
            self.rows.tables,
        );
        if !rule.exceptions.is_empty() {
            let name = generate_exception_name(&mut self.last_exception_number, |name| {
                self.rows.program.has_definition(&Predicate::new(name, 1))
            });
            let number = self.last_exception_number;
            let goal = Term::call(name, [self.row_variable.clone()]);
            for exception in &rule.exceptions {
                let clause = self.build_clause(goal.clone(), exception);
                self.exceptions.push(ExceptionClause { number, clause });
            }
            body.push(Term::call("not", [goal]));
        }
        Clause::new(head, body)
    }
}
