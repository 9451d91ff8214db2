//! Compiles a clause to one rule per disjunct, and resolves the scope of each variable.

use super::builtin::{describe_unsupported, is_unsupported};
use super::disjunction::expand_conjunction;
use super::expression::Expression;
use super::pattern::TermPattern;
use super::rule::{CompiledGoal, CompiledRule, GoalOperation, PredicateId};
use crate::diagnostics::Diagnostic;
use crate::logic::{Clause, Literal, Predicate, Term};
use crate::store::{Datum, MAX_ARITY, Name, ValueStore};

/// Returns one rule for each disjunct of the body. A call of a predicate for which
/// `resolve_predicate` returns `None` is false.
pub fn compile_clause(
    clause: &Clause,
    values: &ValueStore,
    resolve_predicate: &mut dyn FnMut(&Predicate) -> Option<PredicateId>,
) -> Result<Vec<CompiledRule>, Diagnostic> {
    let rules = expand_conjunction(&clause.body).and_then(|disjuncts| {
        let rules = disjuncts.iter().map(|goals| {
            let compiler = RuleCompiler {
                values,
                resolve_predicate: &mut *resolve_predicate,
                variable_names: Vec::new(),
                visible_slots: Vec::new(),
            };
            compiler.compile_rule(clause, goals)
        });
        rules.collect()
    });
    rules.map_err(|diagnostic| diagnostic.with_span(clause.span.clone()))
}

struct RuleCompiler<'a> {
    values: &'a ValueStore,
    resolve_predicate: &'a mut dyn FnMut(&Predicate) -> Option<PredicateId>,
    /// By slot.
    variable_names: Vec<Name>,
    /// The slots whose names are in scope.
    visible_slots: Vec<usize>,
}

impl RuleCompiler<'_> {
    fn compile_rule(mut self, clause: &Clause, goals: &[Term]) -> Result<CompiledRule, Diagnostic> {
        let head = self.compile_patterns(clause.head.args());
        let body = self.compile_conjunction(goals)?;
        Ok(CompiledRule {
            head,
            body,
            variable_names: self.variable_names,
            span: clause.span.clone(),
        })
    }

    /// Returns the slot of `name`, which is new for `_` and for a name that is not in scope.
    fn resolve_variable(&mut self, name: &Name) -> usize {
        if name != "_"
            && let Some(&slot) = self
                .visible_slots
                .iter()
                .find(|&&slot| self.variable_names[slot] == *name)
        {
            return slot;
        }
        let slot = self.variable_names.len();
        self.variable_names.push(name.clone());
        self.visible_slots.push(slot);
        slot
    }

    fn compile_pattern(&mut self, term: &Term) -> TermPattern {
        if let Some(value) = term.to_value(self.values) {
            return TermPattern::Const(value);
        }
        match term {
            Term::Var(name) => TermPattern::Var(self.resolve_variable(name)),
            Term::List(items, tail) => {
                let items = self.compile_patterns(items);
                let nil = TermPattern::Const(self.values.intern(Datum::Nil));
                let tail = tail.as_ref().map_or(nil, |tail| self.compile_pattern(tail));
                TermPattern::List(items, Box::new(tail))
            }
            _ => {
                let (name, args) = term.as_callable().expect("any other term is ground");
                TermPattern::Compound(self.values.intern_atom(name), self.compile_patterns(args))
            }
        }
    }

    fn compile_patterns(&mut self, terms: &[Term]) -> Vec<TermPattern> {
        terms
            .iter()
            .map(|term| self.compile_pattern(term))
            .collect()
    }

    fn compile_expression(&mut self, term: &Term) -> Result<Expression, Diagnostic> {
        Expression::from_term(term, &mut |leaf| self.compile_pattern(leaf)).map_err(|subterm| {
            Diagnostic::error(format!(
                "`{subterm}` is not a supported arithmetic expression"
            ))
            .with_hint("compare other terms with `=` or `\\=`")
        })
    }

    /// The scope of a variable is the outermost conjunction in which it occurs outside a negation
    /// or an aggregate.
    fn compile_conjunction(&mut self, goals: &[Term]) -> Result<Vec<CompiledGoal>, Diagnostic> {
        for goal in goals {
            let visible_term = match Literal::from_term(goal) {
                Literal::Not(_) => continue,
                Literal::Aggregate { result, .. } => result,
                _ => goal,
            };
            for name in visible_term.variables() {
                self.resolve_variable(name);
            }
        }
        goals.iter().map(|goal| self.compile_goal(goal)).collect()
    }

    fn compile_goal(&mut self, term: &Term) -> Result<CompiledGoal, Diagnostic> {
        let visible_count = self.visible_slots.len();
        let first_local_slot = self.variable_names.len();
        let operation = self.compile_operation(term)?;
        self.visible_slots.truncate(visible_count);

        let required_slots = list_required_slots(&operation, first_local_slot);
        let mut slots = list_bindable_slots(&operation);
        slots.extend(&required_slots);
        Ok(CompiledGoal {
            operation,
            slots,
            required_slots,
        })
    }

    fn compile_operation(&mut self, term: &Term) -> Result<GoalOperation, Diagnostic> {
        Ok(match Literal::from_term(term) {
            Literal::Not(negated) => {
                let goals = expand_conjunction([negated])?.concat();
                GoalOperation::Not(self.compile_conjunction(&goals)?)
            }
            Literal::Unify(left, right) => {
                GoalOperation::Unify(self.compile_pattern(left), self.compile_pattern(right))
            }
            Literal::Is(result, expression) => GoalOperation::Is(
                self.compile_pattern(result),
                self.compile_expression(expression)?,
            ),
            Literal::Compare(comparison, left, right) => GoalOperation::Compare(
                comparison,
                self.compile_expression(left)?,
                self.compile_expression(right)?,
            ),
            Literal::CompareTerms(comparison, left, right) => GoalOperation::CompareTerms(
                comparison,
                self.compile_pattern(left),
                self.compile_pattern(right),
            ),
            Literal::Aggregate {
                function,
                expression: operand,
                goal,
                result,
            } => {
                let disjuncts = expand_conjunction([goal])?;
                let [goals] = disjuncts.as_slice() else {
                    return Err(Diagnostic::error("an aggregate's goal cannot have `;`")
                        .with_hint("move the disjunction to an auxiliary predicate"));
                };
                let result = self.compile_pattern(result);
                let body = self.compile_conjunction(goals)?;
                let operand = operand.map(|operand| self.compile_expression(operand));
                GoalOperation::Aggregate {
                    function,
                    operand: operand.transpose()?,
                    body,
                    result,
                }
            }
            _ => self.compile_call(term)?,
        })
    }

    fn compile_call(&mut self, term: &Term) -> Result<GoalOperation, Diagnostic> {
        let Some(predicate) = term
            .predicate()
            .filter(|predicate| predicate.arity <= MAX_ARITY)
        else {
            let hint = format!("a goal is a name with at most {MAX_ARITY} arguments");
            return Err(Diagnostic::error(format!("`{term}` cannot be called")).with_hint(hint));
        };
        let args = self.compile_patterns(term.args());
        match (self.resolve_predicate)(&predicate) {
            Some(id) => Ok(GoalOperation::Call(id, args)),
            None if is_unsupported(&predicate) => Err(describe_unsupported(&predicate)),
            None => Ok(GoalOperation::Fail(args)),
        }
    }
}

/// The slots that `operation` binds if they are still unbound.
fn list_bindable_slots(operation: &GoalOperation) -> Vec<usize> {
    let mut slots = Vec::new();
    match operation {
        GoalOperation::Call(_, args) | GoalOperation::Fail(args) => {
            TermPattern::visit_all_slots(args, &mut |slot| slots.push(slot));
        }
        GoalOperation::Unify(left, right) => {
            left.visit_slots(&mut |slot| slots.push(slot));
            right.visit_slots(&mut |slot| slots.push(slot));
        }
        GoalOperation::Is(result, _) | GoalOperation::Aggregate { result, .. } => {
            result.visit_slots(&mut |slot| slots.push(slot));
        }
        GoalOperation::Not(_) | GoalOperation::Compare(..) | GoalOperation::CompareTerms(..) => {}
    }
    slots
}

/// The slots that must be bound before `operation` runs. Slots from `first_local_slot` on are local
/// to a negation or an aggregate.
fn list_required_slots(operation: &GoalOperation, first_local_slot: usize) -> Vec<usize> {
    let mut slots = Vec::new();
    match operation {
        GoalOperation::CompareTerms(_, left, right) => {
            left.visit_slots(&mut |slot| slots.push(slot));
            right.visit_slots(&mut |slot| slots.push(slot));
        }
        GoalOperation::Compare(_, left, right) => {
            left.visit_slots(&mut |slot| slots.push(slot));
            right.visit_slots(&mut |slot| slots.push(slot));
        }
        GoalOperation::Is(_, expression) => expression.visit_slots(&mut |slot| slots.push(slot)),
        GoalOperation::Not(body) | GoalOperation::Aggregate { body, .. } => {
            slots.extend(body.iter().flat_map(|goal| &goal.slots));
            if let GoalOperation::Aggregate {
                operand: Some(operand),
                ..
            } = operation
            {
                operand.visit_slots(&mut |slot| slots.push(slot));
            }
            slots.retain(|&slot| slot < first_local_slot);
        }
        GoalOperation::Call(..) | GoalOperation::Fail(_) | GoalOperation::Unify(..) => {}
    }
    slots
}
