//! Safety analysis: whether some order of a rule's goals binds every variable before it is needed.
//!
//! Binding a variable never makes a goal unready, so any ready goal may run next and no search over
//! orders is needed. The planner uses the same readiness test, so it can plan every safe rule.

use super::pattern::TermPattern;
use super::rule::{CompiledGoal, CompiledRule, GoalOperation, PredicateId};
use crate::store::{Bitset, ColumnSet};

/// Tells whether a predicate can answer a call that binds the given columns.
type CallabilityTest<'a> = &'a mut dyn FnMut(PredicateId, ColumnSet) -> bool;

/// Whether `rule` can run, and binds its whole head, when the caller binds `input_columns`.
pub fn is_rule_safe(
    rule: &CompiledRule,
    input_columns: ColumnSet,
    is_callable: CallabilityTest,
) -> bool {
    let mut bound_slots = Bitset::with_capacity(rule.variable_names.len());
    for (column, arg) in rule.head.iter().enumerate() {
        if input_columns.contains(column) {
            arg.visit_slots(&mut |slot| bound_slots.insert(slot));
        }
    }
    propagate_bindings(&rule.body, bound_slots, is_callable)
        .is_some_and(|bound_slots| rule.head.iter().all(|arg| arg.is_bound(&bound_slots)))
}

/// Whether `goal` has its inputs in `bound_slots`. The body of a negation or an aggregate is not
/// examined.
pub fn is_goal_ready(
    goal: &CompiledGoal,
    bound_slots: &Bitset,
    is_callable: CallabilityTest,
) -> bool {
    if !goal.required_slots.iter().all(|&slot| bound_slots[slot]) {
        return false;
    }
    match &goal.operation {
        GoalOperation::Call(id, args) => {
            is_callable(*id, TermPattern::find_bound_columns(args, bound_slots))
        }
        GoalOperation::Unify(left, right) => {
            left.is_bound(bound_slots) || right.is_bound(bound_slots)
        }
        _ => true,
    }
}

/// Returns the slots that are bound after `goals`, or `None` if one of them can never run.
fn propagate_bindings(
    goals: &[CompiledGoal],
    mut bound_slots: Bitset,
    is_callable: CallabilityTest,
) -> Option<Bitset> {
    let mut pending: Vec<&CompiledGoal> = goals.iter().collect();
    while !pending.is_empty() {
        let index = pending
            .iter()
            .position(|goal| is_goal_ready(goal, &bound_slots, is_callable))?;
        let goal = pending.remove(index);
        if !is_subquery_safe(goal, &bound_slots, is_callable) {
            return None;
        }
        bound_slots.extend(goal.slots.iter().copied());
    }
    Some(bound_slots)
}

fn is_subquery_safe(
    goal: &CompiledGoal,
    bound_slots: &Bitset,
    is_callable: CallabilityTest,
) -> bool {
    let (body, operand) = match &goal.operation {
        GoalOperation::Not(body) => (body, None),
        GoalOperation::Aggregate { body, operand, .. } => (body, operand.as_ref()),
        _ => return true,
    };
    propagate_bindings(body, bound_slots.clone(), is_callable).is_some_and(|bound_slots| {
        operand.is_none_or(|operand| operand.find_unbound_slot(&bound_slots).is_none())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::compile::{compile_clause, parse_trusted_clauses};
    use crate::store::ValueStore;

    fn is_safe(text: &str, input_columns: &[usize]) -> bool {
        let clause = &parse_trusted_clauses("test", text)[0];
        let rules = compile_clause(clause, &ValueStore::default(), &mut |_| Some(0)).unwrap();
        let input_columns = input_columns.iter().copied().collect();
        is_rule_safe(&rules[0], input_columns, &mut |_, _| true)
    }

    #[test]
    fn goal_order_does_not_matter() {
        assert!(is_safe("p(Y) :- not r(Y), Y is X + 1, q(X).", &[]));
    }

    #[test]
    fn arithmetic_needs_its_operands() {
        let rule = "p(N, M) :- M is N - 1.";
        assert!(is_safe(rule, &[0]));
        assert!(!is_safe(rule, &[1]));
    }

    #[test]
    fn negation_binds_nothing_and_must_be_safe_itself() {
        assert!(!is_safe("p(X) :- not q(X).", &[]));
        assert!(is_safe("p(X) :- not q(X, _).", &[0]));
        assert!(!is_safe("p(X) :- not(X < Y).", &[0]));
    }
}
