//! Join plans: the goals of a rule in execution order, each with its access path.

use crate::engine::compile::{Builtin, Expression, PredicateId, TermPattern};
use crate::logic::{AggregateFunction, Comparison};
use crate::store::ColumnSet;

/// The rows that a scan reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowSource {
    /// The complete relation of a bottom-up predicate.
    Materialized(PredicateId),
    /// The facts of a predicate, without what its rules derive.
    Extensional(PredicateId),
    /// The rows so far of a member of the component being materialized, by member index.
    Partial(usize),
    /// The rows that the previous iteration added to that member.
    Delta(usize),
}

pub struct ScanStep {
    pub source: RowSource,
    /// The columns of the index to use. Empty for a full scan.
    pub key_columns: ColumnSet,
    pub key: Vec<TermPattern>,
    /// One pattern per column, including those of the key, since an index may return extra rows.
    pub args: Vec<TermPattern>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Builtin(Builtin),
    Tabled(PredicateId),
}

pub enum PlanStep {
    Scan(ScanStep),
    Call {
        callee: Callee,
        input_columns: ColumnSet,
        inputs: Vec<TermPattern>,
        outputs: Vec<TermPattern>,
    },
    /// A semijoin or, if negated, an antijoin. No later step reads the bindings of `steps`, so the
    /// first solution decides.
    Exists {
        steps: Vec<PlanStep>,
        is_negated: bool,
    },
    /// Matches `target` against `source`, whose variables are all bound.
    Unify {
        source: TermPattern,
        target: TermPattern,
    },
    Is(TermPattern, Expression),
    Compare(Comparison, Expression, Expression),
    CompareTerms(Comparison, TermPattern, TermPattern),
    Aggregate {
        function: AggregateFunction,
        operand: Option<Expression>,
        steps: Vec<PlanStep>,
        result: TermPattern,
    },
}

/// Matches `inputs`, runs `steps`, and builds `outputs` for each solution.
pub struct JoinPlan {
    pub inputs: Vec<TermPattern>,
    pub steps: Vec<PlanStep>,
    pub outputs: Vec<TermPattern>,
    pub slot_count: usize,
}

/// The plans of a set of rules for one choice of input columns.
pub struct Procedure {
    pub(super) plans: Vec<JoinPlan>,
    pub(super) output_count: usize,
}
