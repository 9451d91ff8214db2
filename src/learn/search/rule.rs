//! A rule as the search holds it, over any type of literal.

use crate::store::{Bitset, Name};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule<L> {
    pub body: Vec<L>,
    /// The rule does not hold for an example that any of these covers.
    pub exceptions: Vec<Rule<L>>,
}

impl<L> Default for Rule<L> {
    fn default() -> Rule<L> {
        Rule::from_body(Vec::new())
    }
}

impl<L> Rule<L> {
    pub fn from_body(body: Vec<L>) -> Rule<L> {
        Rule {
            body,
            exceptions: Vec::new(),
        }
    }

    /// The literals of its body, including the `not abN` that names its exceptions.
    pub fn count_body_literals(&self) -> usize {
        self.body.len() + usize::from(!self.exceptions.is_empty())
    }

    /// The clauses that it prints as: its own, and those of its exceptions.
    pub fn count_clauses(&self) -> usize {
        1 + self
            .exceptions
            .iter()
            .map(Rule::count_clauses)
            .sum::<usize>()
    }
}

impl<L: Clone> Rule<L> {
    pub fn with_literals(&self, literals: &[L]) -> Rule<L> {
        Rule {
            body: [&self.body, literals].concat(),
            exceptions: self.exceptions.clone(),
        }
    }

    pub fn without_literal(&self, index: usize) -> Rule<L> {
        let mut rule = self.clone();
        rule.body.remove(index);
        rule
    }
}

/// A rule with its coverage, and the refinements by which it was grown.
#[derive(Clone, Debug)]
pub struct Candidate<L> {
    pub rule: Rule<L>,
    pub covered: Bitset,
    /// The gain of each refinement, in order.
    pub gains: Vec<f64>,
    /// The sum of the refinements' costs.
    pub cost_bits: f64,
}

impl<L> Candidate<L> {
    /// A rule from which a search starts.
    pub fn new(rule: Rule<L>, covered: Bitset) -> Candidate<L> {
        Candidate {
            rule,
            covered,
            gains: Vec::new(),
            cost_bits: 0.0,
        }
    }

    pub fn get_last_gain(&self) -> f64 {
        self.gains.last().copied().unwrap_or(0.0)
    }
}

/// A rule for one class, with its weight or its confidence.
pub struct WeightedRule<L> {
    pub class: usize,
    pub rule: Rule<L>,
    pub weight: f64,
}

/// A finished rule, with the number that is printed before it if rules compete.
pub struct RuleWithConfidence<L> {
    pub rule: Rule<L>,
    pub confidence: Option<f64>,
}

impl<L> RuleWithConfidence<L> {
    /// Rules that do not compete.
    pub fn from_rules(rules: impl IntoIterator<Item = Rule<L>>) -> Vec<RuleWithConfidence<L>> {
        rules
            .into_iter()
            .map(|rule| RuleWithConfidence {
                rule,
                confidence: None,
            })
            .collect()
    }
}

/// The first of `ab1`, `ab2` and so on that comes after `last_number` and is not taken. Updates `last_number`.
pub fn generate_exception_name(last_number: &mut usize, is_taken: impl Fn(&str) -> bool) -> Name {
    loop {
        *last_number += 1;
        let name = format!("ab{last_number}");
        if !is_taken(&name) {
            return name.into();
        }
    }
}
