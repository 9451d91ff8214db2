//! Solves a goal over the background of a task.

use std::sync::Arc;

use itertools::Itertools;

use super::rows::expand_program;
use super::taxonomy::{add_taxonomy_facts, resolve_taxonomy};
use crate::control::Watch;
use crate::diagnostics::{Diagnostic, Result};
use crate::engine::Engine;
use crate::logic::{Clause, Literal, Term};
use crate::relational::find_root_table;
use crate::store::{Name, Relation, ValueStore};
use crate::task::Task;

/// The distinct solutions of a goal.
pub struct QuerySolutions {
    /// The variables that the goal binds, except those whose names begin with `_`.
    pub variables: Vec<Name>,
    /// The warnings from solving the goal.
    pub warnings: Vec<Diagnostic>,
    solutions: Arc<Relation>,
    values: Arc<ValueStore>,
}

impl QuerySolutions {
    /// The number of solutions.
    pub fn solution_count(&self) -> usize {
        self.solutions.len()
    }

    /// The values of `variables` in each solution, in Prolog's standard order of terms.
    pub fn iter_sorted(&self) -> impl Iterator<Item = Vec<Term>> {
        self.solutions
            .rows()
            .sorted_unstable_by(|left, right| self.values.compare_rows(left, right))
            .map(|row| {
                row.iter()
                    .map(|&value| Term::from_value(value, &self.values))
                    .collect()
            })
    }
}

/// Solves `goal` over the background of `task`. WordNet supplies `is_a/2` and the other lexical
/// predicates unless the input defines them. The root row of prop-path literals is the variable
/// named after its table.
pub fn query(task: &Task, goal: &Term, watch: &Watch) -> Result<QuerySolutions> {
    let goals = goal.split_operands(",").into_iter().cloned().collect_vec();
    let mut root_variable = None;
    if let Some(tables) = &task.tables {
        task.table_source.backend.require_in_memory("a query")?;
        if let Some(root) = find_root_table(&goals, tables) {
            root_variable = Some(tables.get_row_variable(root?));
        }
    }
    let mut clause = Clause::new(Term::call("query", root_variable), goals);
    // Expansion introduces variables, which must not appear in the solutions.
    let source_variables = clause.variables().cloned().collect_vec();
    let program = match &task.tables {
        Some(tables) => {
            expand_program(&task.background, std::slice::from_mut(&mut clause), tables)?
        }
        None => task.background.clone(),
    };

    let all_rules = program.rules.iter().chain([&clause]);
    let mut engine = Engine::new(&program, &task.settings, watch);
    let mut warnings = add_taxonomy_facts(
        &mut engine,
        &all_rules.flat_map(Clause::calls).collect_vec(),
        program.constants().chain(task.constants()),
        &resolve_taxonomy(None, &task.settings),
    )?;
    let variables = clause
        .body
        .iter()
        .flat_map(Literal::collect_bound_variables)
        .filter(|name| !name.starts_with('_') && source_variables.contains(name))
        .unique()
        .collect_vec();
    let outputs = variables.iter().cloned().map(Term::Var).collect_vec();
    let solutions = engine.solve_query(&outputs, &clause.body)?;
    let called_predicates = clause.calls().filter_map(Term::predicate).collect_vec();
    warnings.extend(engine.warn_undefined_predicates(&called_predicates));
    Ok(QuerySolutions {
        variables,
        warnings,
        solutions,
        values: program.values.clone(),
    })
}
