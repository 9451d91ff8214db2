//! The interface through which a theory's rules are applied to the rows of the target table.

use std::sync::Arc;

use crate::control::Watch;
use crate::diagnostics::Result;
use crate::logic::{Clause, Predicate};
use crate::store::{Bitset, Column, Name};

/// Evaluates the parts of a rule that need the logic engine or the taxonomy.
pub trait PredicateEvaluator {
    /// The rows of the target table for which the unary `predicate` holds.
    fn find_matching_rows(&self, predicate: &Predicate) -> Result<Arc<Bitset>>;

    /// The codes of the values of `column` for which `predicate(Value, word)` holds.
    fn find_matching_codes(&self, column: &Column, predicate: &Name, word: &Name)
    -> Result<Bitset>;

    /// The rows of the target table for which the body of `clause` holds, by expansion.
    fn evaluate_clause(&self, clause: &Clause) -> Result<Bitset>;
}

/// The argument of [`TableBackend::compile_rules`](super::TableBackend::compile_rules).
#[derive(Clone, Copy)]
pub struct RuleSet<'a> {
    /// In decision order. They are clauses because a body with variables is not a `PathQuery`.
    pub clauses: &'a [&'a Clause],
    /// Whether the caller reads only the first matching rule, so that the others may be omitted.
    pub is_first_match_only: bool,
    pub evaluator: &'a dyn PredicateEvaluator,
    pub watch: &'a Watch,
}

/// A compiled [`RuleSet`]. Rule indexes are ascending indexes into [`RuleSet::clauses`].
pub trait RuleMatcher: Send + Sync {
    /// Calls `visit` with the key and the matching rules of each row, in the order of the table.
    fn match_rows(&self, visit: &mut dyn FnMut(&str, &[usize])) -> Result<()>;

    /// Groups the labelled rows by label and matching rules, in unspecified order. In memory,
    /// `labels` may differ from the target column, as in cross-validation.
    fn count_coverage(&self, labels: &Column) -> Result<Vec<RuleCoverage>>;
}

/// The rows that have the same label and match the same rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleCoverage {
    pub label_code: u32,
    pub rule_indexes: Vec<usize>,
    pub row_count: usize,
    /// Ascending. Empty if the rows are not in memory.
    pub rows: Vec<u32>,
}
