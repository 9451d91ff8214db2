//! Modes: the forms in which a predicate may occur in a rule.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::logic::Predicate;
use crate::store::{ColumnSet, Relation, Value};

/// The terms that are allowed at one argument of a mode.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slot {
    /// An index into `Bias::types`. `None` is compatible with every type.
    pub type_index: Option<usize>,
    /// In a body, the variable must already be bound. In the head, it is bound on entry.
    pub is_input: bool,
    pub allows_variable: bool,
    pub allows_constant: bool,
    /// The constant that the declaration requires at this argument.
    pub fixed_constant: Option<Value>,
    /// The candidate constants. `None` allows every value.
    pub allowed_constants: Option<Arc<FxHashSet<Value>>>,
    /// A variable that is first bound here may be compared with a threshold or another variable.
    pub is_continuous: bool,
    pub has_non_numeric_values: bool,
    /// The number of distinct values that the data has at this argument.
    pub distinct_count: usize,
}

/// One form in which a predicate may occur in a body.
#[derive(Clone)]
pub struct Mode {
    pub predicate: Predicate,
    pub slots: Vec<Slot>,
    /// The maximum number of literals of this mode with the same inputs in one rule.
    pub recall: Option<usize>,
    /// `None` if the predicate is evaluated top-down for each call.
    pub relation: Option<Arc<Relation>>,
    /// The predicate compares its arguments by order, so none of them may be an identifier.
    pub has_order_comparison: bool,
}

impl Mode {
    /// The mean number of facts that match a successful call with the arguments in `bound`.
    pub fn estimate_fan_out(&self, bound: ColumnSet) -> f64 {
        self.relation
            .as_ref()
            .map_or(1.0, |relation| relation.compute_fan_out(bound))
    }

    /// Whether the relation has exactly one tuple, like `zero(0)`, and so needs no input to bind a
    /// variable.
    pub fn is_constant(&self) -> bool {
        self.relation
            .as_ref()
            .is_some_and(|relation| relation.len() == 1)
    }
}
