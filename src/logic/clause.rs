//! Facts and rules. The head of a clause is always an atom or a compound.

use super::literal::Literal;
use super::predicate::Predicate;
use super::term::Term;
use crate::diagnostics::{Diagnostic, SourceSpan};
use crate::store::{MAX_ARITY, Name};

/// The number of fixed-point units in a weight of 1.
const FIXED_POINT_SCALE: f64 = 1e6;

/// Weights are clamped to this magnitude, so that their fixed-point sum does not overflow.
const MAX_WEIGHT: f64 = 1e6;

/// `Confidence :: Head :- Body`.
#[derive(Clone, Debug)]
pub struct Clause {
    /// The confidence of the clause, or its weight in a scorecard.
    pub confidence: Option<f64>,
    /// An atom or a compound.
    pub head: Term,
    /// The conjunction of literals. Empty for a fact.
    pub body: Vec<Term>,
    /// The source of a parsed clause. Equality ignores it.
    pub(crate) span: Option<SourceSpan>,
}

impl PartialEq for Clause {
    fn eq(&self, other: &Clause) -> bool {
        self.confidence == other.confidence && self.head == other.head && self.body == other.body
    }
}

impl Clause {
    pub(crate) fn new(head: Term, body: Vec<Term>) -> Clause {
        Clause {
            confidence: None,
            head,
            body,
            span: None,
        }
    }

    pub(crate) fn from_term(term: &Term, span: SourceSpan) -> Result<Clause, Diagnostic> {
        let mut head = term;
        let mut body = Vec::new();
        let mut confidence = None;
        if let Some((":-", [left, right])) = head.as_callable() {
            head = left;
            body.extend(right.split_operands(",").into_iter().cloned());
        }
        if let Some(("::", [Term::Number(number), right])) = head.as_callable() {
            head = right;
            confidence = Some(number.to_f64());
        }
        if let Err(error) = validate_head(head) {
            return Err(error.with_span(span));
        }
        Ok(Clause {
            confidence,
            head: head.clone(),
            body,
            span: Some(span),
        })
    }

    /// `confidence`, which defaults to 1.
    pub(crate) fn weight(&self) -> f64 {
        self.confidence.unwrap_or(1.0)
    }

    /// The weight in millionths. Integer addition gives the same sum in every evaluator and export.
    pub(crate) fn fixed_point_weight(&self) -> i64 {
        (self.weight().clamp(-MAX_WEIGHT, MAX_WEIGHT) * FIXED_POINT_SCALE).round() as i64
    }

    pub(crate) fn predicate(&self) -> Predicate {
        self.head
            .predicate()
            .expect("a head is an atom or a compound")
    }

    /// The head, then the literals of the body.
    pub(crate) fn terms(&self) -> impl Iterator<Item = &Term> {
        std::iter::once(&self.head).chain(&self.body)
    }

    /// Every occurrence of a variable other than `_`.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &Name> {
        self.terms().flat_map(Term::variables)
    }

    /// Every goal of the body that calls a predicate, including those in negations and aggregates.
    pub(crate) fn calls(&self) -> impl Iterator<Item = &Term> {
        self.body.iter().flat_map(Literal::collect_calls)
    }

    /// Applies `transform` to the head, then to each literal of the body.
    pub(crate) fn map_terms(&self, mut transform: impl FnMut(&Term) -> Term) -> Clause {
        Clause {
            confidence: self.confidence,
            head: transform(&self.head),
            body: self.body.iter().map(transform).collect(),
            span: self.span.clone(),
        }
    }
}

fn validate_head(head: &Term) -> Result<(), Diagnostic> {
    let error = match head.as_callable() {
        None if matches!(head, Term::Var(_)) => Diagnostic::error("a clause cannot be a variable")
            .with_hint("begin the name with a lowercase letter, or quote it"),
        None => Diagnostic::error("this is not a fact or a rule")
            .with_hint("a fact has the form `parent(ann, bob).`"),
        Some((",", [_, _])) => Diagnostic::error("a comma joins these facts")
            .with_hint("end each fact with a full stop"),
        Some(("::", [_, _])) => Diagnostic::error("a confidence must be a number")
            .with_hint("write `0.9 :: head :- body.`"),
        Some((name, args)) if args.len() > MAX_ARITY => Diagnostic::error(format!(
            "a predicate may have at most {MAX_ARITY} arguments, but `{name}` has {}",
            args.len()
        ))
        .with_hint("split it into several predicates"),
        Some(_) if matches!(Literal::from_term(head), Literal::Not(_) | Literal::Or(_)) => {
            Diagnostic::error("a fact or a head cannot be negated or be a disjunction").with_hint(
                "an atom that is not derivable is false; write a negative example as `neg(...)`",
            )
        }
        Some(_) => return Ok(()),
    };
    Err(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fixed_point_weight_is_rounded_and_clamped() {
        let cases = [
            (None, 1_000_000),
            (Some(-0.123_456_7), -123_457),
            (Some(1e30), 1_000_000_000_000),
        ];
        for (confidence, expected) in cases {
            let mut clause = Clause::new(Term::atom("p"), Vec::new());
            clause.confidence = confidence;
            assert_eq!(clause.fixed_point_weight(), expected);
        }
    }
}
