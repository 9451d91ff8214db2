//! The variables of a partial rule, and the check that a literal respects its mode.

use super::literal::{Arg, BodyLiteral, PredicateCall, Var};
use crate::bias::{Bias, Slot};

/// One argument of one mode.
#[derive(Clone, Copy, Debug)]
pub struct ModeColumn {
    pub mode_index: usize,
    pub column: usize,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// The declaration of the argument at which the variable first occurs.
    pub slot: Slot,
    /// That argument, or `None` if it is in the head.
    pub origin: Option<ModeColumn>,
    /// The variable depth: 0 in the head, and otherwise 1 more than its literal's deepest input.
    pub depth: usize,
    /// False for an output of the head until the body binds it.
    pub is_bound: bool,
    /// Whether the body equates it with a constant.
    pub is_constant: bool,
}

#[derive(Clone, Debug)]
pub struct Scope {
    /// Indexed by [`Var`].
    pub variables: Vec<Variable>,
    /// The number of `_` in the body.
    pub anonymous_count: usize,
}

impl Scope {
    pub fn from_head(bias: &Bias) -> Scope {
        let variables = bias.head.iter().map(|slot| Variable {
            slot: slot.clone(),
            origin: None,
            depth: 0,
            is_bound: slot.is_input,
            is_constant: false,
        });
        Scope {
            variables: variables.collect(),
            anonymous_count: 0,
        }
    }

    pub fn variable_count(&self) -> usize {
        self.variables.len()
    }

    pub fn is_bound(&self, var: Var) -> bool {
        self.variables
            .get(var)
            .is_some_and(|variable| variable.is_bound)
    }

    /// Adds the new variables of `literal`, and returns whether the bias allows it as the next one.
    pub fn add_literal(&mut self, literal: &BodyLiteral, bias: &Bias) -> bool {
        match *literal {
            BodyLiteral::Positive(ref call) => {
                self.anonymous_count += call.count_anonymous_args();
                self.add_call(call, bias)
            }
            BodyLiteral::Negated(ref call) => {
                self.anonymous_count += call.count_anonymous_args();
                call.variables().all(|var| self.is_bound(var))
            }
            BodyLiteral::Equal(var, Arg::Const(_)) if var < self.variables.len() => {
                self.variables[var].is_bound = true;
                self.variables[var].is_constant = true;
                true
            }
            _ => literal.variables().all(|var| self.is_bound(var)),
        }
    }

    /// Whether every output of the head is bound, and every constant argument has its constant.
    pub fn is_head_complete(&self, bias: &Bias) -> bool {
        self.variables
            .iter()
            .zip(&bias.head)
            .all(|(variable, slot)| {
                variable.is_bound && (slot.allows_variable || variable.is_constant)
            })
    }

    fn add_call(&mut self, call: &PredicateCall, bias: &Bias) -> bool {
        let mode = &bias.modes[call.mode_index];
        let has_bound_inputs =
            call.args.iter().zip(&mode.slots).all(|(arg, slot)| {
                !slot.is_input || arg.as_var().is_none_or(|var| self.is_bound(var))
            });
        // `None` if the call shares no variable with the rule.
        let max_shared_depth = call
            .variables()
            .filter_map(|var| self.variables.get(var))
            .map(|variable| variable.depth)
            .max();
        for (column, (arg, slot)) in call.args.iter().zip(&mode.slots).enumerate() {
            match arg.as_var() {
                Some(var) if var < self.variables.len() => self.variables[var].is_bound = true,
                Some(_) => self.variables.push(Variable {
                    slot: slot.clone(),
                    origin: Some(ModeColumn {
                        mode_index: call.mode_index,
                        column,
                    }),
                    depth: max_shared_depth.unwrap_or(0) + 1,
                    is_bound: true,
                    is_constant: false,
                }),
                None => {}
            }
        }
        let is_connected =
            max_shared_depth.is_some() || mode.is_constant() || call.variables().next().is_none();
        has_bound_inputs && is_connected
    }
}
