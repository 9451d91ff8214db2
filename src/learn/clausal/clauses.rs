//! Converts rules to clauses: literally for the engine, and simplified for a theory.

use itertools::Itertools;

use super::literal::{Arg, BodyLiteral, Var};
use super::naming::{assign_variable_names, make_placeholder_variable};
use super::rule::ClauseRule;
use super::scope::Scope;
use crate::bias::Bias;
use crate::engine::Engine;
use crate::learn::search::generate_exception_name;
use crate::logic::{Clause, Predicate, Program, Term};
use crate::store::{Name, ValueStore};

/// `p(A, B) :- p(A, B)`, whose procedure calls `predicate` with any choice of inputs.
pub fn build_query_clause(predicate: &Predicate) -> Clause {
    let goal = build_most_general_atom(predicate);
    Clause::new(goal.clone(), vec![goal])
}

/// A program of `rules` that defines the target, even if there is no rule.
pub fn build_program<'r>(
    rules: impl IntoIterator<Item = &'r ClauseRule>,
    bias: &Bias,
    engine: &Engine,
) -> Program {
    let mut program = Program::with_value_store(engine.values());
    program.relation_mut(bias.target.clone());
    let mut writer = RuleWriter::new(engine);
    for rule in rules {
        program.rules.extend(writer.write_clauses(rule, bias));
    }
    program
}

/// The clause with one goal per literal of `rule`, without its exceptions.
pub fn build_plain_clause(rule: &ClauseRule, bias: &Bias, values: &ValueStore) -> Clause {
    let body = rule
        .body
        .iter()
        .map(|literal| build_goal(literal, make_placeholder_variable, bias, values));
    Clause::new(build_most_general_atom(&bias.target), body.collect())
}

fn build_most_general_atom(predicate: &Predicate) -> Term {
    let args = (0..predicate.arity).map(make_placeholder_variable);
    Term::call(predicate.name.clone(), args)
}

fn build_goal(
    literal: &BodyLiteral,
    get_term: impl Fn(Var) -> Term,
    bias: &Bias,
    values: &ValueStore,
) -> Term {
    let args = literal
        .args()
        .into_iter()
        .map(|arg| build_argument(arg, &get_term, values));
    match literal {
        BodyLiteral::Positive(call) => {
            Term::call(bias.modes[call.mode_index].predicate.name.clone(), args)
        }
        BodyLiteral::Negated(call) => {
            let name = bias.modes[call.mode_index].predicate.name.clone();
            Term::call("not", [Term::call(name, args)])
        }
        BodyLiteral::Compare(_, comparison, _) => Term::call(comparison.operator(), args),
        BodyLiteral::Equal(..) => Term::call("=", args),
        BodyLiteral::NotEqual(..) => Term::call("\\=", args),
    }
}

fn build_argument(arg: Arg, get_term: impl Fn(Var) -> Term, values: &ValueStore) -> Term {
    match arg {
        Arg::Var(var) => get_term(var),
        Arg::Anonymous => Term::var("_"),
        Arg::Const(value) => Term::from_value(value, values),
    }
}

/// The term for each variable, after the equalities of `rule` are applied as substitutions.
fn resolve_equalities(rule: &ClauseRule, scope: &Scope, values: &ValueStore) -> Vec<Term> {
    let mut terms = (0..scope.variable_count())
        .map(make_placeholder_variable)
        .collect_vec();
    for literal in &rule.body {
        if let BodyLiteral::Equal(var, other) = *literal {
            let replaced = terms[var].clone();
            let replacement = build_argument(other, |var| terms[var].clone(), values);
            for term in terms.iter_mut().filter(|term| **term == replaced) {
                *term = replacement.clone();
            }
        }
    }
    terms
}

/// An `abN` predicate whose clauses have been written.
struct ExceptionPredicate {
    name: Name,
    target: Predicate,
    rules: Vec<ClauseRule>,
}

/// Writes the clauses of one theory. It numbers the exception predicates across all targets, and
/// skips the names that the background uses.
pub struct RuleWriter<'e> {
    engine: &'e Engine,
    last_exception_number: usize,
    /// Rules with equal exceptions share one predicate.
    exception_predicates: Vec<ExceptionPredicate>,
}

impl<'e> RuleWriter<'e> {
    pub fn new(engine: &'e Engine) -> RuleWriter<'e> {
        RuleWriter {
            engine,
            last_exception_number: 0,
            exception_predicates: Vec::new(),
        }
    }

    /// Returns the clause of `rule`, followed by those of its exceptions that are not written yet.
    pub fn write_clauses(&mut self, rule: &ClauseRule, bias: &Bias) -> Vec<Clause> {
        let head_vars = (0..bias.head.len()).collect_vec();
        let mut exception_clauses = Vec::new();
        let name = bias.target.name.clone();
        let clause = self.write_rule(rule, bias, name, &head_vars, &mut exception_clauses);
        exception_clauses.insert(0, clause);
        exception_clauses
    }

    /// Returns the clause of `rule`, and appends those of its exceptions to `exception_clauses`.
    fn write_rule(
        &mut self,
        rule: &ClauseRule,
        bias: &Bias,
        head_name: Name,
        head_vars: &[Var],
        exception_clauses: &mut Vec<Clause>,
    ) -> Clause {
        let values = self.engine.values();
        let scope = rule.compute_scope(bias);
        let terms = resolve_equalities(rule, &scope, values);
        let mut body = Vec::new();
        for literal in &rule.body {
            match literal {
                BodyLiteral::Equal(..) => continue,
                // Comparing a non-number fails in this engine, but raises an error in Prolog.
                BodyLiteral::Compare(..) => {
                    for var in literal.variables() {
                        if scope.variables[var].slot.has_non_numeric_values {
                            body.push(Term::call("number", [terms[var].clone()]));
                        }
                    }
                }
                _ => {}
            }
            body.push(build_goal(literal, |var| terms[var].clone(), bias, values));
        }
        if !rule.exceptions.is_empty() {
            let vars = (0..bias.head.len())
                .filter(|&var| {
                    rule.exceptions
                        .iter()
                        .any(|exception| exception.has_variable(var))
                })
                .collect_vec();
            let name = self.write_exceptions(&rule.exceptions, bias, &vars, exception_clauses);
            let call = Term::call(name, vars.iter().map(|&var| terms[var].clone()));
            body.push(Term::call("not", [call]));
        }
        let head = Term::call(head_name, head_vars.iter().map(|&var| terms[var].clone()));
        let clause = Clause::new(head, body.into_iter().unique().collect());
        assign_variable_names(&clause, &scope, bias)
    }

    /// Returns the name of the predicate that `rules` define. If it is new, appends its clauses to
    /// `clauses`.
    fn write_exceptions(
        &mut self,
        rules: &[ClauseRule],
        bias: &Bias,
        head_vars: &[Var],
        clauses: &mut Vec<Clause>,
    ) -> Name {
        let mut written = self.exception_predicates.iter();
        if let Some(predicate) =
            written.find(|predicate| predicate.target == bias.target && predicate.rules == rules)
        {
            return predicate.name.clone();
        }
        let name = generate_exception_name(&mut self.last_exception_number, |name| {
            self.engine
                .has_predicate(&Predicate::new(name, head_vars.len()))
                || name == bias.target.name
        });
        self.exception_predicates.push(ExceptionPredicate {
            name: name.clone(),
            target: bias.target.clone(),
            rules: rules.to_vec(),
        });
        // Prolog requires the clauses of a predicate to be contiguous, so nested exceptions follow.
        let mut nested_clauses = Vec::new();
        for rule in rules {
            clauses.push(self.write_rule(rule, bias, name.clone(), head_vars, &mut nested_clauses));
        }
        clauses.append(&mut nested_clauses);
        name
    }
}
