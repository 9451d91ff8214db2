//! Lists the literals that the bias and the constraints allow next in a rule.

use std::ops::{ControlFlow, Range};

use itertools::Itertools;
use smallvec::SmallVec;

use super::count::ByPolarity;
use super::literal::{Arg, BodyLiteral, PredicateCall, Var};
use super::parameters::PARAMETERS;
use super::rule::ClauseRule;
use super::scope::Scope;
use super::space::ClauseSpace;
use crate::bias::{Mode, Slot, TypeRole};
use crate::learn::search::LimitReached;
use crate::logic::Comparison;
use crate::store::Value;

/// A call with `_` at every argument that is neither a variable of the rule nor a declared
/// constant.
#[derive(Clone)]
pub struct CallPattern {
    pub call: PredicateCall,
    /// The `_` arguments that are to be replaced with constants.
    pub constant_columns: SmallVec<usize, 2>,
}

impl CallPattern {
    /// `constants` has one value for each of `constant_columns`.
    pub fn with_constants(&self, constants: &[Value]) -> PredicateCall {
        let mut call = self.call.clone();
        for (&column, &constant) in self.constant_columns.iter().zip(constants) {
            call.args[column] = Arg::Const(constant);
        }
        call
    }

    fn count_new_variables(&self) -> usize {
        self.call.count_anonymous_args() - self.constant_columns.len()
    }
}

/// A rule that is being extended.
#[derive(Clone)]
pub struct PartialClause<'a> {
    pub space: &'a ClauseSpace<'a>,
    pub rule: ClauseRule,
    pub scope: Scope,
    /// The new variables of each lookahead join that no later literal uses yet. Such a join has no
    /// gain of its own, so the next literal must use a variable from each range.
    pub unused_joins: SmallVec<Range<Var>, 2>,
    /// Whether a recursive call may bind new variables. The examples can answer only a call whose
    /// arguments are all bound.
    pub allows_recursive_outputs: bool,
}

impl<'a> PartialClause<'a> {
    pub fn new(space: &'a ClauseSpace<'a>, rule: &ClauseRule) -> PartialClause<'a> {
        PartialClause {
            space,
            rule: rule.clone(),
            scope: rule.compute_scope(&space.bias),
            unused_joins: SmallVec::new(),
            allows_recursive_outputs: false,
        }
    }

    /// Appends a lookahead join.
    pub fn with_join(&self, join: &PredicateCall) -> PartialClause<'a> {
        let literal = BodyLiteral::Positive(join.clone());
        let mut extended = self.clone();
        extended.scope.add_literal(&literal, &self.space.bias);
        extended.rule.body.push(literal);
        extended
            .unused_joins
            .retain(|new_vars| !join.variables().any(|var| Range::contains(new_vars, &var)));
        extended
            .unused_joins
            .push(self.scope.variable_count()..extended.scope.variable_count());
        extended
    }

    pub fn has_lookahead_join(&self) -> bool {
        !self.unused_joins.is_empty()
    }

    /// Whether some call of the mode could use a variable from each of `unused_joins`.
    pub fn can_use_all_joins(&self, mode_index: usize) -> bool {
        let mode = &self.space.bias.modes[mode_index];
        self.unused_joins.iter().all(|new_vars| {
            new_vars.clone().any(|var| {
                let mut slots = mode.slots.iter();
                slots.any(|slot| self.is_compatible(var, slot, mode))
            })
        })
    }

    /// The calls of a mode that are to be scored, each followed by its variants with a constant at
    /// one argument that allows either a variable or a constant.
    pub fn list_calls(&self, mode_index: usize) -> Vec<CallPattern> {
        if !self.can_use_all_joins(mode_index) {
            return Vec::new();
        }
        let slots = &self.space.bias.modes[mode_index].slots;
        let is_ground_mode = slots.iter().all(|slot| !slot.allows_variable);
        let base_patterns = self.list_patterns(mode_index, |shared_vars| {
            self.uses_all_joins(shared_vars) && (!shared_vars.is_empty() || is_ground_mode)
        });
        let mut patterns = Vec::new();
        for pattern in base_patterns {
            patterns.push(pattern.clone());
            for (column, slot) in slots.iter().enumerate() {
                if slot.allows_variable
                    && slot.allows_constant
                    && pattern.call.args[column] == Arg::Anonymous
                    && self.is_selective(&pattern.call)
                {
                    let mut variant = pattern.clone();
                    variant.constant_columns.push(column);
                    patterns.push(variant);
                }
            }
        }
        patterns
    }

    /// The joins for lookahead, by increasing fan-out. A second join either uses a variable of the
    /// first, or has the same mode, so that the next literal can compare the outputs of the two.
    pub fn list_joins(&self, mode_indexes: &[usize]) -> Vec<CallPattern> {
        let repeatable_mode_index = match (self.rule.body.last(), &self.unused_joins[..]) {
            (Some(BodyLiteral::Positive(call)), [new_vars])
                if call.variables().any(|var| var < new_vars.start) =>
            {
                Some(call.mode_index)
            }
            _ => None,
        };
        let mut joins = Vec::new();
        for &mode_index in mode_indexes {
            let is_repeated = repeatable_mode_index == Some(mode_index);
            if !is_repeated && !self.can_use_all_joins(mode_index) {
                continue;
            }
            let patterns = self.list_patterns(mode_index, |shared_vars| {
                if shared_vars.is_empty() {
                    !self.has_lookahead_join() && self.space.bias.modes[mode_index].is_constant()
                } else {
                    is_repeated || self.uses_all_joins(shared_vars)
                }
            });
            joins.extend(patterns.into_iter().filter(|pattern| {
                pattern.count_new_variables() > 0
                    && self.is_within_recall(&pattern.call)
                    && self.is_selective(&pattern.call)
            }));
        }
        // Positive floats have the same order as their bit patterns.
        joins.sort_by_cached_key(|pattern| self.estimate_fan_out(&pattern.call).to_bits());
        joins
    }

    /// The variables that may be equated with a constant.
    pub fn list_categorical_variables(&self) -> Vec<Var> {
        let constant_test_types = &self.space.bias.constant_test_types;
        self.iter_non_constant_variables()
            .filter(|&var| {
                let variable = &self.scope.variables[var];
                let is_declared =
                    variable.is_bound && constant_test_types.contains(&variable.slot.type_index);
                // A constant at an output of a lookahead join was already scored with that call.
                (is_declared && self.uses_all_joins(&[var]))
                    || (variable.slot.allows_constant && !self.has_lookahead_join())
            })
            .collect()
    }

    /// The variables that may be compared with a threshold.
    pub fn list_continuous_variables(&self) -> Vec<Var> {
        self.iter_non_constant_variables()
            .filter(|&var| {
                let variable = &self.scope.variables[var];
                variable.slot.is_continuous && variable.is_bound && self.uses_all_joins(&[var])
            })
            .collect()
    }

    /// The comparisons between two variables. Each has a plain literal, and its negation if the
    /// bias allows that.
    pub fn list_comparisons(&self) -> Vec<ByPolarity<Option<BodyLiteral>>> {
        let bias = &self.space.bias;
        let bound_vars = self
            .iter_non_constant_variables()
            .filter(|&var| self.scope.is_bound(var))
            .collect_vec();
        let mut comparisons = Vec::new();
        for (index, &first) in bound_vars.iter().enumerate() {
            for &second in &bound_vars[index + 1..] {
                if !self.uses_all_joins(&[first, second]) {
                    continue;
                }
                let first_slot = &self.scope.variables[first].slot;
                let second_slot = &self.scope.variables[second].slot;
                if first_slot.type_index == second_slot.type_index {
                    let allows_equality = second < bias.head.len() && bias.allows_comparisons;
                    comparisons.push(ByPolarity {
                        plain: Some(BodyLiteral::NotEqual(first, second)),
                        negated: allows_equality
                            .then_some(BodyLiteral::Equal(second, Arg::Var(first))),
                    });
                }
                if bias.allows_comparisons && first_slot.is_continuous && second_slot.is_continuous
                {
                    for (left, right) in [(first, second), (second, first)] {
                        for comparison in [Comparison::Less, Comparison::LessOrEqual] {
                            comparisons.push(ByPolarity {
                                plain: Some(BodyLiteral::Compare(
                                    left,
                                    comparison,
                                    Arg::Var(right),
                                )),
                                negated: None,
                            });
                        }
                    }
                }
            }
        }
        comparisons
    }

    /// The mean number of facts that match a successful call with `_` at the same arguments.
    pub fn estimate_fan_out(&self, call: &PredicateCall) -> f64 {
        let input_columns = call.args.iter().positions(|&arg| arg != Arg::Anonymous);
        self.space.bias.modes[call.mode_index].estimate_fan_out(input_columns.collect())
    }

    /// Whether the mode's recall allows another call with the inputs of `call`.
    pub fn is_within_recall(&self, call: &PredicateCall) -> bool {
        let mode = &self.space.bias.modes[call.mode_index];
        let Some(recall) = mode.recall else {
            return true;
        };
        let calls_with_same_inputs = self.rule.body.iter().filter(|literal| match literal {
            BodyLiteral::Positive(other) if other.mode_index == call.mode_index => {
                let mut input_columns = mode.slots.iter().positions(|slot| slot.is_input);
                input_columns.all(|column| other.args[column] == call.args[column])
            }
            _ => false,
        });
        calls_with_same_inputs.count() < recall
    }

    fn uses_all_joins(&self, vars: &[Var]) -> bool {
        self.unused_joins
            .iter()
            .all(|new_vars| vars.iter().any(|var| new_vars.contains(var)))
    }

    fn iter_non_constant_variables(&self) -> impl Iterator<Item = Var> {
        self.scope
            .variables
            .iter()
            .positions(|variable| !variable.is_constant)
    }

    fn iter_compatible_variables(&self, slot: &Slot, mode: &Mode) -> impl Iterator<Item = Var> {
        (0..self.scope.variable_count()).filter(move |&var| self.is_compatible(var, slot, mode))
    }

    /// Whether `var` may be the argument at `slot` of `mode`.
    #[inline]
    fn is_compatible(&self, var: Var, slot: &Slot, mode: &Mode) -> bool {
        if !slot.allows_variable {
            return false;
        }
        let bias = &self.space.bias;
        let variable = &self.scope.variables[var];
        let is_type_compatible = match (variable.slot.type_index, slot.type_index) {
            (Some(actual), Some(expected)) => actual == expected,
            (actual, expected) => {
                !bias.is_single_variable_type(actual.or(expected)) || mode.relation.is_none()
            }
        };
        let orders_identifier = mode.has_order_comparison
            && bias.get_role(variable.slot.type_index) != TypeRole::Value
            && !variable.slot.is_continuous;
        let max_depth = self.space.context.constraints.max_layers;
        is_type_compatible
            && !orders_identifier
            && (variable.is_bound || !slot.is_input)
            && max_depth.is_none_or(|max_depth| variable.depth < max_depth)
    }

    /// Whether the call has few enough matches to enumerate: it joins on an identifier, or has a
    /// low fan-out.
    fn is_selective(&self, call: &PredicateCall) -> bool {
        let has_identifier = call.variables().any(|var| {
            self.space
                .bias
                .get_role(self.scope.variables[var].slot.type_index)
                != TypeRole::Value
        });
        has_identifier || self.estimate_fan_out(call) <= PARAMETERS.max_value_join_fan_out
    }

    /// Whether the call looks up a category of one attribute in another attribute of any example, as in
    /// `size(X, Code), colour(_, Code)`. Codes recur by chance in unrelated attributes, so that would only name a
    /// set of codes by the frequencies of the training examples.
    fn matches_unrelated_category(&self, call: &PredicateCall, shared_vars: &[Var]) -> bool {
        let bias = &self.space.bias;
        let mode = &bias.modes[call.mode_index];
        let ([Arg::Anonymous, ..], [subject, ..]) = (&call.args[..], &mode.slots[..]) else {
            return false;
        };
        let shares_only_categories = !shared_vars.is_empty()
            && shared_vars
                .iter()
                .map(|&var| &self.scope.variables[var])
                .all(|variable| {
                    bias.get_role(variable.slot.type_index) == TypeRole::Value
                        && !variable.slot.is_continuous
                        && variable.origin.is_some_and(|origin| {
                            bias.modes[origin.mode_index].predicate != mode.predicate
                        })
                });
        shares_only_categories
            && bias.get_role(subject.type_index) == TypeRole::Example
            && mode
                .relation
                .as_ref()
                .is_some_and(|relation| relation.len() == subject.distinct_count)
            && bias.head.iter().any(|slot| {
                slot.type_index == subject.type_index
                    && subject.distinct_count as f64
                        >= PARAMETERS.min_attribute_coverage * slot.distinct_count as f64
            })
    }

    /// The calls of a mode for whose variables `is_accepted` is true.
    fn list_patterns(
        &self,
        mode_index: usize,
        is_accepted: impl Fn(&[Var]) -> bool,
    ) -> Vec<CallPattern> {
        let constant_columns: SmallVec<usize, 2> = self.space.bias.modes[mode_index]
            .slots
            .iter()
            .positions(|slot| !slot.allows_variable && slot.fixed_constant.is_none())
            .collect();
        let mut call = PredicateCall {
            mode_index,
            args: SmallVec::new(),
        };
        let max_shared = self.compute_max_shared_variables(mode_index);
        let mut patterns = Vec::new();
        let mut call_count = 0;
        _ = self.enumerate_arguments(
            &mut call,
            &mut Vec::new(),
            max_shared,
            &mut |call, shared_vars| {
                if is_accepted(shared_vars)
                    && !self.matches_unrelated_category(call, shared_vars)
                    && self
                        .check_variable_limit(call.count_anonymous_args() - constant_columns.len())
                {
                    patterns.push(CallPattern {
                        call: call.clone(),
                        constant_columns: constant_columns.clone(),
                    });
                }
                call_count += 1;
                if call_count < PARAMETERS.max_calls_per_mode {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            },
        );
        patterns
    }

    fn compute_max_shared_variables(&self, mode_index: usize) -> usize {
        let mode = &self.space.bias.modes[mode_index];
        let is_recursive = self.space.bias.is_recursive(mode_index);
        let required_count = mode
            .slots
            .iter()
            .filter(|slot| slot.allows_variable && (slot.is_input || is_recursive))
            .count();
        let allowed_count = if mode.slots.len() <= 2 {
            PARAMETERS.max_shared_variables
        } else {
            let slots = mode.slots.iter();
            limit_shared_variables(
                slots.map(|slot| self.iter_compatible_variables(slot, mode).count()),
            )
        };
        allowed_count.max(required_count)
    }

    /// Calls `visit` with each completion of `call`. `shared_vars` are its variables so far.
    fn enumerate_arguments(
        &self,
        call: &mut PredicateCall,
        shared_vars: &mut Vec<Var>,
        max_shared: usize,
        visit: &mut impl FnMut(&PredicateCall, &[Var]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let bias = &self.space.bias;
        let mode = &bias.modes[call.mode_index];
        let Some(slot) = mode.slots.get(call.args.len()) else {
            return visit(call, shared_vars);
        };
        let is_recursive_input =
            bias.is_recursive(call.mode_index) && !self.allows_recursive_outputs;
        let mut compatible_vars = self.iter_compatible_variables(slot, mode).peekable();
        let must_be_shared = (slot.allows_variable && (slot.is_input || is_recursive_input))
            || (compatible_vars.peek().is_some() && bias.is_single_variable_type(slot.type_index));
        if must_be_shared || shared_vars.len() < max_shared {
            for var in compatible_vars {
                shared_vars.push(var);
                call.args.push(Arg::Var(var));
                self.enumerate_arguments(call, shared_vars, max_shared, visit)?;
                call.args.pop();
                shared_vars.pop();
            }
        }
        if !must_be_shared {
            call.args
                .push(slot.fixed_constant.map_or(Arg::Anonymous, Arg::Const));
            self.enumerate_arguments(call, shared_vars, max_shared, visit)?;
            call.args.pop();
        }
        ControlFlow::Continue(())
    }

    /// Whether `max_vars` allows `new_count` more variables. If it does not, and this is not a
    /// lookahead, the limit is recorded for the summary.
    fn check_variable_limit(&self, new_count: usize) -> bool {
        let context = &self.space.context;
        let Some(max_vars) = context.constraints.max_vars else {
            return true;
        };
        let total_count = self.scope.variable_count() + self.scope.anonymous_count + new_count;
        let is_allowed = new_count == 0 || total_count <= max_vars;
        if !is_allowed && !self.has_lookahead_join() {
            context
                .lock_limits_reached()
                .insert(LimitReached::MaxVars(max_vars));
        }
        is_allowed
    }
}

/// The largest number of shared variables, and at least 1, at which a mode has fewer than
/// `max_calls_per_mode` calls. `choice_counts` has the number of compatible variables per argument.
fn limit_shared_variables(choice_counts: impl Iterator<Item = usize>) -> usize {
    const MAX_SHARED: usize = PARAMETERS.max_shared_variables;
    // Indexed by the number of shared variables.
    let mut call_counts = [0; MAX_SHARED + 1];
    call_counts[0] = 1;
    for choice_count in choice_counts {
        for shared_count in (1..=MAX_SHARED).rev() {
            call_counts[shared_count] += call_counts[shared_count - 1] * choice_count;
        }
    }
    (2..=MAX_SHARED)
        .rfind(|&limit| call_counts[..=limit].iter().sum::<usize>() < PARAMETERS.max_calls_per_mode)
        .unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modes_with_many_choices_share_fewer_variables() {
        // 3 arguments with c choices each give 1 + 3c + 3c^2 + c^3 calls, by number shared.
        assert_eq!(limit_shared_variables([11; 3].into_iter()), 3); // 1728 in all
        assert_eq!(limit_shared_variables([12; 3].into_iter()), 2); // 2197 in all
        assert_eq!(limit_shared_variables([26; 3].into_iter()), 1); // 2107 with up to 2
    }
}
