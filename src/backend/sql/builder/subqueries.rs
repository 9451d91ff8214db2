//! Writes the body of a rule as Boolean expressions with correlated subqueries.
//!
//! The row that a `JoinStep` reaches has the alias `r{instance}`.

use super::conditions::{JoinSource, SqlBuilder};
use crate::backend::sql::cells::format_number;
use crate::backend::sql::drivers::Dialect;
use crate::backend::sql::syntax::{
    format_conjunction, format_exact_sum, format_negation, get_comparison_operator,
};
use crate::diagnostics::{Diagnostic, Error, Result};
use crate::logic::{AggregateFunction, Clause, Predicate};
use crate::relational::{AggregateCondition, Condition, JoinStep, PathQuery};
use crate::store::Cell;

/// Maximum depth to which calls are inlined. A recursive predicate exceeds it.
const MAX_CALL_DEPTH: usize = 30;

#[derive(Clone, Copy)]
pub struct SubqueryBuilder<'a> {
    builder: &'a SqlBuilder<'a>,
    /// The definitions of the predicates that a rule may call.
    callable_clauses: &'a [Clause],
    call_depth: usize,
}

impl<'a> SubqueryBuilder<'a> {
    pub fn new(builder: &'a SqlBuilder<'a>, callable_clauses: &'a [Clause]) -> Self {
        SubqueryBuilder {
            builder,
            callable_clauses,
            call_depth: 0,
        }
    }

    /// The conjuncts of the body of `clause`, as conditions on the root row.
    pub fn format_body(&self, clause: &Clause) -> Result<Vec<String>> {
        let builder = self.builder;
        let Some(query) = PathQuery::from_clause(clause, builder.root, builder.tables)? else {
            return Err(create_clause_error(
                clause,
                "the SQL export supports prop-path literals without variables, \
                 and calls of such rules on the head's row",
            ));
        };
        if self.call_depth >= MAX_CALL_DEPTH {
            let hint = format!(
                "the SQL export supports no recursion, and fewer than {MAX_CALL_DEPTH} nested calls"
            );
            return Err(create_clause_error(clause, &hint));
        }
        self.format_conjuncts(0, &query)
    }

    fn format_conjuncts(&self, row: usize, query: &PathQuery) -> Result<Vec<String>> {
        query
            .conditions
            .iter()
            .map(|condition| self.format_condition(row, condition))
            .collect()
    }

    fn format_condition(&self, row: usize, condition: &Condition) -> Result<String> {
        match condition {
            Condition::Exists(..) | Condition::Aggregate(_)
                if self.builder.get_dialect() == Dialect::Trino =>
            {
                let error = Diagnostic::error(
                    "cannot export to Trino's SQL: \
                     it does not support the correlated subqueries that joins require",
                );
                Err(error
                    .with_hint("`ilp predict` computes the same predictions")
                    .into())
            }
            Condition::Test(column, test) => {
                self.builder
                    .format_cell_test(&format_alias(row), *column, test)
            }
            Condition::Call(predicate) => self.format_call(predicate),
            Condition::Exists(step, query) => self.format_exists(row, step, query),
            Condition::Not(query) => {
                let conjuncts = self.format_conjuncts(row, query)?;
                Ok(format_negation(&format_conjunction(&conjuncts)))
            }
            Condition::Aggregate(aggregate) => self.format_aggregate(row, aggregate),
        }
    }

    /// Inlines the disjunction of the clauses of `predicate`.
    fn format_call(&self, predicate: &Predicate) -> Result<String> {
        let callee_builder = SubqueryBuilder {
            call_depth: self.call_depth + 1,
            ..*self
        };
        let mut disjuncts = Vec::new();
        for clause in self.callable_clauses {
            if clause.predicate() == *predicate {
                disjuncts.push(format_conjunction(&callee_builder.format_body(clause)?));
            }
        }
        if disjuncts.is_empty() {
            let text = format!("cannot export to SQL: {predicate} has facts, or no rules");
            return Err(Diagnostic::error(text).into());
        }
        Ok(format!("({})", disjuncts.join(" OR ")))
    }

    /// The conditions under which `step` leads from `source` to a row that satisfies `query`.
    fn format_step(
        &self,
        source: JoinSource,
        step: &JoinStep,
        query: &PathQuery,
    ) -> Result<Vec<String>> {
        let alias = format_alias(step.instance);
        let mut conditions = vec![
            self.builder
                .format_join_condition(&step.join, source, &alias)?,
        ];
        conditions.extend(self.format_conjuncts(step.instance, query)?);
        Ok(conditions)
    }

    fn format_joined_table(&self, step: &JoinStep) -> String {
        self.builder
            .format_table(step.join.to, &format_alias(step.instance))
    }

    fn format_exists(&self, row: usize, step: &JoinStep, query: &PathQuery) -> Result<String> {
        let conditions = self.format_step(JoinSource::Row(&format_alias(row)), step, query)?;
        Ok(format!(
            "EXISTS (SELECT 1 FROM {} WHERE {})",
            self.format_joined_table(step),
            format_conjunction(&conditions)
        ))
    }

    /// Each step after the first joins the distinct keys of the previous step, so that a row that
    /// is reached along several paths is aggregated once.
    fn format_aggregate(&self, start_row: usize, aggregate: &AggregateCondition) -> Result<String> {
        let mut row = start_row;
        let mut from_clause = String::new();
        let mut conditions = self.format_conjuncts(row, &aggregate.path.start)?;
        for (index, next) in aggregate.path.steps.iter().enumerate() {
            let alias = format_alias(row);
            let table = self.format_joined_table(&next.step);
            if index == 0 {
                from_clause = format!(" FROM {table}");
                conditions.extend(self.format_step(
                    JoinSource::Row(&alias),
                    &next.step,
                    &next.filter,
                )?);
            } else {
                let keys = self.builder.format_key_projection(&next.step.join, &alias);
                let keys_alias = format!("k{row}");
                from_clause = format!(
                    " FROM (SELECT DISTINCT {keys}{from_clause} WHERE {}) AS {keys_alias}, {table}",
                    format_conjunction(&conditions)
                );
                let source = JoinSource::KeyProjection(&keys_alias);
                conditions = self.format_step(source, &next.step, &next.filter)?;
            }
            row = next.step.instance;
        }

        let mut argument = String::from("*");
        let mut bound = format_number(aggregate.bound);
        if let Some(column) = aggregate.column {
            argument = self.builder.format_value(&format_alias(row), column)?;
            bound = self.builder.converter.format_constant(
                &Cell::Number(aggregate.bound),
                self.builder.get_column(column),
            );
            // SQL evaluates an aggregate of only outer references in the outer query.
            if aggregate.path.steps.is_empty() {
                from_clause = format!(" FROM (SELECT {argument} AS own) AS alone");
                argument = "own".into();
            }
        }
        let result = match aggregate.function {
            AggregateFunction::Sum => format_exact_sum(&argument),
            AggregateFunction::Average => {
                format!("{} / COUNT({argument})", format_exact_sum(&argument))
            }
            function => format!("{}({argument})", function.name().to_uppercase()),
        };
        Ok(format!(
            "(SELECT {result}{from_clause} WHERE {}) {} {bound}",
            format_conjunction(&conditions),
            get_comparison_operator(aggregate.comparison)
        ))
    }
}

fn format_alias(row: usize) -> String {
    format!("r{row}")
}

fn create_clause_error(clause: &Clause, hint: &str) -> Error {
    Diagnostic::error(format!("cannot export to SQL: {clause}"))
        .with_span(clause.span.clone())
        .with_hint(hint)
        .into()
}
