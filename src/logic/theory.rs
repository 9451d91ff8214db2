//! The result of every learner: clauses, and the directives that define how they are applied.
//!
//! A theory refers to predicates, tables and columns by name, so it applies to any input.

use std::path::PathBuf;

use itertools::Itertools;

use super::classification::Classification;
use super::clause::Clause;
use super::literal::Literal;
use super::predicate::Predicate;
use super::term::Term;

/// How the rules that cover an example are combined: the `decide/1` directive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DecisionMode {
    /// Disjunction: an atom is true if any rule derives it.
    #[default]
    Any,
    /// An atom is true if any rule derives it, and its score is the maximum confidence of those
    /// rules.
    MostConfident,
    /// Decision list: a row has the class of the first rule that covers it.
    First,
    /// Additive model: each rule has a weight. An atom is true if the weights of the rules that
    /// derive it sum to more than 0, and a row has the class with the greatest sum.
    Sum,
}

impl DecisionMode {
    const ALL: [DecisionMode; 4] = [
        DecisionMode::Any,
        DecisionMode::MostConfident,
        DecisionMode::First,
        DecisionMode::Sum,
    ];

    /// The name in theory files and JSON.
    pub fn name(self) -> &'static str {
        match self {
            DecisionMode::Any => "any",
            DecisionMode::MostConfident => "most_confident",
            DecisionMode::First => "first",
            DecisionMode::Sum => "sum",
        }
    }

    pub fn from_name(name: &str) -> Option<DecisionMode> {
        DecisionMode::ALL
            .into_iter()
            .find(|mode| mode.name() == name)
    }
}

/// The source of the facts of `is_a/2`, `head_noun/2` and `modifier/2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Taxonomy {
    WordNet,
    File(PathBuf),
}

/// The result of every learner. Its printed text is the complete model: `parse` reads that into a
/// theory with the same predictions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Theory {
    /// The predicates that the theory predicts.
    pub targets: Vec<Predicate>,
    pub(crate) decision_mode: DecisionMode,
    pub(crate) taxonomy: Option<Taxonomy>,
    /// Set if the theory classifies the rows of a table. Its only target is then
    /// `column(Row, Class)`.
    pub(crate) classification: Option<Classification>,
    /// The directive `repeats(avoid)`: an agent takes the rules for guesses, and ignores one whose
    /// action it has already tried.
    pub(crate) avoids_repeats: bool,
    /// The clauses of the targets, of exceptions and of auxiliary predicates, in printed order.
    pub clauses: Vec<Clause>,
}

impl Theory {
    pub(crate) const LATEST_FORMAT_VERSION: usize = 3;

    /// The oldest file format that can represent this theory, so that older releases can read it.
    pub(crate) fn format_version(&self) -> usize {
        let has_new_directive = self.classification.as_ref().is_some_and(|classification| {
            !classification.column_profiles.is_empty()
                || !classification.timestamp_links.is_empty()
                || !classification.event_tables.is_empty()
                || classification.label_delay.is_some()
        });
        if has_new_directive || self.avoids_repeats {
            3
        } else if self.classification.is_some() || self.decision_mode == DecisionMode::Sum {
            2
        } else {
            1
        }
    }

    /// The indexes of the target clauses, by priority. Except under [`DecisionMode::Sum`], the
    /// first of them that covers an example determines the prediction.
    pub(crate) fn compute_decision_order(&self) -> Vec<usize> {
        let clauses = &self.clauses;
        let mut order: Vec<usize> = clauses
            .iter()
            .positions(|clause| self.is_target_clause(clause))
            .collect();
        if self.decision_mode == DecisionMode::MostConfident {
            order.sort_by(|&left, &right| {
                clauses[right].weight().total_cmp(&clauses[left].weight())
            });
        }
        order
    }

    /// Whether `clause` defines a target, and not an exception or another auxiliary predicate.
    pub(crate) fn is_target_clause(&self, clause: &Clause) -> bool {
        self.targets.contains(&clause.predicate())
    }

    /// The indexes of the clauses that define the predicate of `goal`.
    pub(crate) fn find_defining_clauses(&self, goal: &Term) -> impl Iterator<Item = usize> {
        let predicate = goal.predicate();
        self.clauses
            .iter()
            .positions(move |clause| clause.head.predicate() == predicate)
    }

    /// The indexes of the auxiliary clauses that `goal` negates, such as those of `ab1/1` for
    /// `not ab1(X)`.
    pub(crate) fn find_exception_clauses(&self, goal: &Term) -> Vec<usize> {
        let Literal::Not(negated_goal) = Literal::from_term(goal) else {
            return Vec::new();
        };
        self.find_defining_clauses(negated_goal)
            .filter(|&index| !self.is_target_clause(&self.clauses[index]))
            .collect()
    }

    /// `index`, and the indexes of the auxiliary clauses that its clause calls at any depth.
    pub(crate) fn collect_dependencies(&self, index: usize) -> Vec<usize> {
        let mut indexes = vec![index];
        let mut visited_count = 0;
        while let Some(&caller) = indexes.get(visited_count) {
            visited_count += 1;
            for goal in self.clauses[caller].calls() {
                if goal
                    .predicate()
                    .is_some_and(|callee| !self.targets.contains(&callee))
                {
                    let callees = self
                        .find_defining_clauses(goal)
                        .filter(|callee| !indexes.contains(callee));
                    indexes.extend(callees.collect_vec());
                }
            }
        }
        indexes
    }

    /// Keeps the target clauses whose index satisfies `is_kept`, and the auxiliary clauses that they need.
    pub(crate) fn retain_rules(&mut self, is_kept: impl Fn(usize) -> bool) {
        let rules = (0..self.clauses.len())
            .filter(|&index| self.is_target_clause(&self.clauses[index]) && is_kept(index));
        let kept = rules
            .flat_map(|index| self.collect_dependencies(index))
            .sorted()
            .dedup();
        self.clauses = kept.map(|index| self.clauses[index].clone()).collect();
    }

    /// The class labels. Empty unless the theory classifies the rows of a table.
    pub fn classes(&self) -> Vec<&str> {
        self.classification
            .iter()
            .flat_map(|classification| &classification.classes)
            .map(|class| class.as_str())
            .collect()
    }

    /// The number of literals, including heads.
    pub fn literal_count(&self) -> usize {
        self.clauses
            .iter()
            .map(|clause| 1 + clause.body.len())
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const THEORY_TEXT: &str = "
        0.5 :: p(X) :- a(X), not ab1(X).
        ab1(X) :- b(X).
        0.9 :: p(X) :- c(X).
        0.5 :: p(X) :- d(X).";

    #[test]
    fn decision_order_is_stable_by_descending_confidence() {
        let mut theory: Theory = THEORY_TEXT.parse().unwrap();
        assert_eq!(theory.compute_decision_order(), [2, 0, 3]);
        theory.decision_mode = DecisionMode::First;
        assert_eq!(theory.compute_decision_order(), [0, 2, 3]);
    }

    #[test]
    fn exceptions_are_negated_auxiliary_clauses() {
        let theory: Theory = THEORY_TEXT.parse().unwrap();
        let cases: [(&str, &[usize]); 3] =
            [("not ab1(X)", &[1]), ("ab1(X)", &[]), ("not p(X)", &[])];
        for (goal, expected) in cases {
            assert_eq!(
                theory.find_exception_clauses(&goal.parse().unwrap()),
                expected
            );
        }
    }
}
