//! Construction and generalization of rules whose literals follow the modes of a bias.

use super::literal::{Arg, BodyLiteral, Var};
use super::scope::Scope;
use crate::bias::Bias;
use crate::learn::search::Rule;

pub type ClauseRule = Rule<BodyLiteral>;

impl ClauseRule {
    /// Renumbers the variables of `body` by first occurrence. Returns `None` if `bias` does not
    /// allow the literals in this order.
    pub fn new(body: impl IntoIterator<Item = BodyLiteral>, bias: &Bias) -> Option<ClauseRule> {
        let mut old_vars: Vec<Var> = (0..bias.head.len()).collect();
        let mut scope = Scope::from_head(bias);
        let mut literals = Vec::new();
        for literal in body {
            let literal = literal.rename_variables(&mut |var| find_or_append(&mut old_vars, var));
            if !scope.add_literal(&literal, bias) {
                return None;
            }
            literals.push(literal);
        }
        Some(Rule::from_body(literals))
    }

    pub fn compute_scope(&self, bias: &Bias) -> Scope {
        let mut scope = Scope::from_head(bias);
        for literal in &self.body {
            scope.add_literal(literal, bias);
        }
        scope
    }

    /// Returns the valid rules that lack one literal, alone or together with the literals that
    /// depend on its variables. The last literal is removed first.
    pub fn list_generalizations(&self, bias: &Bias) -> Vec<ClauseRule> {
        let mut generalizations = Vec::new();
        for index in (0..self.body.len()).rev() {
            let mut rest = self.body.clone();
            let removed = rest.remove(index);
            generalizations.extend(ClauseRule::new(rest.iter().cloned(), bias));

            if let BodyLiteral::Equal(var, constant @ Arg::Const(_)) = removed {
                let lifted = rest
                    .iter()
                    .map(|literal| lift_constant(literal, constant, var, bias));
                generalizations.extend(ClauseRule::new(lifted, bias));
            }

            let earlier_vars = self.body[..index].iter().flat_map(BodyLiteral::variables);
            let first_new_var = earlier_vars
                .map(|var| var + 1)
                .fold(bias.head.len(), usize::max);
            let new_vars = removed.variables().filter(|&var| var >= first_new_var);
            remove_dependent_literals(&mut rest, new_vars.collect());
            if rest.len() + 1 < self.body.len() {
                generalizations.extend(ClauseRule::new(rest, bias));
            }
        }
        for rule in &mut generalizations {
            rule.exceptions.clone_from(&self.exceptions);
        }
        generalizations
    }

    /// Whether the rule has only positive calls without constants, and uses every head variable.
    pub fn is_pure_join(&self, bias: &Bias) -> bool {
        let has_only_joins = self.body.iter().all(|literal| match literal {
            BodyLiteral::Positive(call) => {
                !call.args.iter().any(|arg| matches!(arg, Arg::Const(_)))
            }
            _ => false,
        });
        self.exceptions.is_empty()
            && has_only_joins
            && (0..bias.head.len()).all(|var| self.has_variable(var))
    }

    pub fn is_recursive(&self, bias: &Bias) -> bool {
        self.body.iter().any(|literal| match literal {
            BodyLiteral::Positive(call) => bias.is_recursive(call.mode_index),
            _ => false,
        })
    }

    /// Whether the head variable `var` occurs in the body or in an exception.
    pub(super) fn has_variable(&self, var: Var) -> bool {
        let mut body_vars = self.body.iter().flat_map(BodyLiteral::variables);
        body_vars.any(|body_var| body_var == var)
            || self
                .exceptions
                .iter()
                .any(|exception| exception.has_variable(var))
    }
}

fn find_or_append(vars: &mut Vec<Var>, var: Var) -> usize {
    vars.iter()
        .position(|&other| other == var)
        .unwrap_or_else(|| {
            vars.push(var);
            vars.len() - 1
        })
}

/// If `var` is in the head, substitutes it for `constant` at each argument of the same type.
fn lift_constant(literal: &BodyLiteral, constant: Arg, var: Var, bias: &Bias) -> BodyLiteral {
    let mut lifted = literal.clone();
    if let BodyLiteral::Positive(call) | BodyLiteral::Negated(call) = &mut lifted
        && let Some(head_slot) = bias.head.get(var)
    {
        for (arg, slot) in call.args.iter_mut().zip(&bias.modes[call.mode_index].slots) {
            if *arg == constant && slot.allows_variable && slot.type_index == head_slot.type_index {
                *arg = Arg::Var(var);
            }
        }
    }
    lifted
}

/// Removes each literal that has one of `removed_vars`. The variables of such a literal that were
/// introduced after the first of `removed_vars` count as removed too.
fn remove_dependent_literals(body: &mut Vec<BodyLiteral>, mut removed_vars: Vec<Var>) {
    let Some(first_removed_var) = removed_vars.iter().copied().min() else {
        return;
    };
    body.retain(|literal| {
        let is_dependent = literal.variables().any(|var| removed_vars.contains(&var));
        if is_dependent {
            removed_vars.extend(literal.variables().filter(|&var| var > first_removed_var));
        }
        !is_dependent
    });
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::{GraphFixture, edge};
    use super::*;

    #[test]
    fn variables_are_renumbered_by_first_occurrence() {
        let bias = GraphFixture::new().bias;
        let rule = ClauseRule::new([edge(0, 7), edge(7, 4)], &bias).unwrap();
        assert_eq!(rule.body, [edge(0, 1), edge(1, 2)]);
        let variables = rule.compute_scope(&bias).variables;
        let depths: Vec<usize> = variables.iter().map(|variable| variable.depth).collect();
        assert_eq!(depths, [0, 1, 2]);
    }

    #[test]
    fn a_literal_cannot_precede_its_input() {
        let bias = GraphFixture::new().bias;
        assert_eq!(ClauseRule::new([edge(1, 2), edge(0, 1)], &bias), None);
    }

    #[test]
    fn removing_a_join_removes_the_literals_that_depend_on_it() {
        let bias = GraphFixture::new().bias;
        let rule = ClauseRule::new([edge(0, 1), edge(1, 2)], &bias).unwrap();
        let expected = [Rule::from_body(vec![edge(0, 1)]), Rule::default()];
        assert_eq!(rule.list_generalizations(&bias), expected);
    }

    #[test]
    fn a_filter_is_ordered_before_the_next_join() {
        let bias = GraphFixture::new().bias;
        let rule = ClauseRule::new([edge(0, 1), edge(1, 2), edge(1, 0)], &bias).unwrap();
        let expected = [edge(0, 1), edge(1, 0), edge(1, 2)];
        assert_eq!(rule.order_literals(&bias).body, expected);
    }
}
