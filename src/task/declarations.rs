//! The language bias that an input declares, in one form for Aleph's and Popper's syntax.
//!
//! Declarations only restrict the bias that is inferred from the data, and all are optional.

use crate::logic::{Predicate, Term};
use crate::store::Name;

/// The system whose conventions the declarations follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BiasDialect {
    #[default]
    None,
    Popper,
    Aleph,
}

/// The mode of one argument.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    /// Undeclared.
    #[default]
    Any,
    /// An input variable, which must already be bound: `+` or `in`.
    In,
    /// An output variable, which may be new or bound: `-` or `out`.
    Out,
    /// A constant to be learned: `#`.
    Constant,
    /// The given constant.
    Fixed(Term),
}

/// The declared type and mode of one argument.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SlotDeclaration {
    pub type_name: Option<Name>,
    pub direction: Direction,
}

/// One permitted form of the literals of a predicate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModeDeclaration {
    pub predicate: Predicate,
    pub slots: Vec<SlotDeclaration>,
    /// Maximum number of literals of this mode with the same inputs in one rule.
    pub recall: Option<usize>,
}

/// Aleph's `determination/2`: the rules of `target` may call `body_predicate`.
#[derive(Clone, Debug)]
pub struct Determination {
    pub target: Predicate,
    pub body_predicate: Predicate,
}

#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub dialect: BiasDialect,
    pub head_modes: Vec<ModeDeclaration>,
    /// If this is not empty, a body uses only these predicates.
    pub body_modes: Vec<ModeDeclaration>,
    /// If a target has determinations, its rules use only their body predicates.
    pub determinations: Vec<Determination>,
    /// The types of which a rule has at most one variable.
    pub single_variable_types: Vec<Name>,
}
