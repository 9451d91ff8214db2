//! Rewrites a theory and its background as the unweighted clauses and facts that Prolog and ASP
//! accept.

use itertools::Itertools;

use crate::diagnostics::Result;
use crate::engine::Engine;
use crate::logic::{Clause, DecisionMode, Predicate, Term, Theory};
use crate::store::{Name, Number};

/// The head `ilp_rule(Head, Confidence)` of a lowered rule with a confidence.
pub const CONFIDENCE_PREDICATE: &str = "ilp_rule";
/// The head `ilp_weight(Head, RuleNumber, Millionths)` of a lowered rule of an additive model.
pub const WEIGHT_PREDICATE: &str = "ilp_weight";

/// Moves each rule's confidence or weight into its head, and defines the targets from those heads.
/// `convert_confidence` returns the target language's representation of a confidence.
///
/// The result is the targets' definitions, if any, followed by one clause per clause of `theory`.
pub fn lower_weights(
    theory: &Theory,
    convert_confidence: impl Fn(f64) -> Result<Number>,
) -> Result<Vec<Clause>> {
    if theory.decision_mode == DecisionMode::Any {
        return Ok(theory.clauses.clone());
    }
    let is_additive = theory.decision_mode == DecisionMode::Sum;
    let define_target = if is_additive {
        define_by_weight_sum
    } else {
        define_by_any_rule
    };
    let mut clauses = theory.targets.iter().map(define_target).collect_vec();
    for (clause, clause_number) in theory.clauses.iter().zip(1..) {
        let head = clause.head.clone();
        let head = if !theory.is_target_clause(clause) {
            head
        } else if is_additive {
            Term::call(
                WEIGHT_PREDICATE,
                [
                    head,
                    Term::int(clause_number),
                    Term::int(clause.fixed_point_weight()),
                ],
            )
        } else {
            let confidence = convert_confidence(clause.confidence.unwrap_or(1.0))?;
            Term::call(CONFIDENCE_PREDICATE, [head, Term::Number(confidence)])
        };
        clauses.push(Clause::new(head, clause.body.clone()));
    }
    Ok(clauses)
}

/// `Head :- ilp_rule(Head, _).`
fn define_by_any_rule(target: &Predicate) -> Clause {
    let head = build_general_atom(target);
    Clause::new(
        head.clone(),
        vec![Term::call(CONFIDENCE_PREDICATE, [head, Term::var("_")])],
    )
}

/// `Head :- aggregate_all(sum(Weight), ilp_weight(Head, Rule, Weight), Sum), Sum > 0.`
fn define_by_weight_sum(target: &Predicate) -> Clause {
    let head = build_general_atom(target);
    let weight = Term::var("Weight");
    let sum = Term::var("Sum");
    let fired_rule = Term::call(
        WEIGHT_PREDICATE,
        [head.clone(), Term::var("Rule"), weight.clone()],
    );
    let aggregate = Term::call(
        "aggregate_all",
        [Term::call("sum", [weight]), fired_rule, sum.clone()],
    );
    Clause::new(head, vec![aggregate, Term::call(">", [sum, Term::int(0)])])
}

/// Whether `name` consists of symbols, as `:-` and `:` do, so that a head with it may be syntax.
pub fn is_symbolic_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_punctuation())
}

/// The exported name of a predicate whose own `name` is reserved.
pub fn add_reserved_prefix(name: &str) -> Name {
    format!("ilp_{name}").into()
}

/// The most general atom of `predicate`: `name(X1, X2, ...)`.
pub fn build_general_atom(predicate: &Predicate) -> Term {
    let variables = (1..=predicate.arity).map(|number| Term::var(format!("X{number}")));
    Term::call(predicate.name.clone(), variables)
}

/// The facts of `predicate` in the standard order of terms; none if it is evaluated top-down.
pub fn collect_facts(engine: &Engine, predicate: &Predicate) -> Result<Vec<Term>> {
    let Some(relation) = engine.compute_relation(predicate)? else {
        return Ok(Vec::new());
    };
    let values = engine.values();
    let rows = relation
        .rows()
        .sorted_by(|left, right| values.compare_rows(left, right));
    Ok(rows.map(|row| predicate.build_atom(row, values)).collect())
}

/// The operands of the conjunction `goal`.
pub fn split_conjunction(goal: &Term) -> Vec<Term> {
    goal.split_operands(",").into_iter().cloned().collect()
}

/// Generates the variables `{prefix}1`, `{prefix}2`, and so on.
pub struct VariableGenerator {
    prefix: &'static str,
    generated_count: usize,
}

impl VariableGenerator {
    pub fn new(prefix: &'static str) -> VariableGenerator {
        VariableGenerator {
            prefix,
            generated_count: 0,
        }
    }

    pub fn generate_variable(&mut self) -> Term {
        self.generated_count += 1;
        Term::var(format!("{}{}", self.prefix, self.generated_count))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lower_theory(text: &str) -> Vec<String> {
        let clauses = lower_weights(&text.parse().unwrap(), |confidence| {
            Ok(Number::Float(confidence))
        });
        clauses.unwrap().iter().map(ToString::to_string).collect()
    }

    #[test]
    fn confidence_becomes_an_argument() {
        assert_eq!(
            lower_theory(
                ":- target(p/1). :- decide(most_confident). 0.5 :: p(X) :- q(X). q(X) :- r(X)."
            ),
            [
                "p(X1) :- ilp_rule(p(X1), _).",
                "ilp_rule(p(X), 0.5) :- q(X).",
                "q(X) :- r(X)."
            ]
        );
    }

    #[test]
    fn weight_becomes_a_fixed_point_argument() {
        let clauses = lower_theory(":- target(p/1). :- decide(sum). -0.25 :: p(X) :- q(X).");
        assert_eq!(clauses[1], "ilp_weight(p(X), 1, -250000) :- q(X).");
    }
}
