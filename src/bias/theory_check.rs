//! Checks a finished theory against the [`RuleConstraints`].
//!
//! The searches obey the constraints as they go, but on a sample of the examples, and one rule at a time. This
//! check reads the clauses as they print and the coverage as it is reported, so what it passes is what users see.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::RuleConstraints;
use crate::logic::CoverageCounts;
use crate::logic::{Clause, DecisionMode, Literal, Predicate, Term, Theory};
use crate::store::Name;

/// A rule that must leave the theory.
#[derive(Debug, PartialEq)]
pub struct ConstraintViolation {
    pub clause_index: usize,
    /// The name of the setting that it violates.
    pub setting: &'static str,
}

impl RuleConstraints {
    /// The rules that violate a constraint, themselves or through an exception. Beyond `max_clauses`, those that
    /// remove the fewest errors are the violations. `counts` has an entry for each clause.
    pub fn find_violations(
        &self,
        theory: &Theory,
        counts: &[CoverageCounts],
    ) -> Vec<ConstraintViolation> {
        let mut violations = Vec::new();
        for target in &theory.targets {
            let rules = theory
                .clauses
                .iter()
                .positions(|clause| clause.predicate() == *target)
                .collect_vec();
            let is_recursive = rules
                .iter()
                .any(|&index| calls_predicate(&theory.clauses[index], target));
            let mut valid_rules = Vec::new();
            for clause_index in rules {
                let counts = orient_counts(theory, clause_index, counts[clause_index]);
                match self.check_rule(theory, clause_index, counts, is_recursive) {
                    Some(setting) => violations.push(ConstraintViolation {
                        clause_index,
                        setting,
                    }),
                    None => valid_rules.push(clause_index),
                }
            }
            violations.extend(self.find_excess_rules(theory, valid_rules, counts));
        }
        violations
    }

    fn check_rule(
        &self,
        theory: &Theory,
        index: usize,
        counts: CoverageCounts,
        is_recursive: bool,
    ) -> Option<&'static str> {
        if is_intercept(theory, index) {
            return None;
        }
        // A base case takes part in the derivations of the recursive rules, and need cover no example itself.
        let lacks_positives = !is_recursive
            && self
                .min_positives
                .is_some_and(|limit| counts.positives < limit);
        let checks = [
            ("min_positives", lacks_positives),
            (
                "max_negatives",
                exceeds(self.max_negatives, counts.negatives),
            ),
            (
                "min_precision",
                !self.allows_errors(counts.positives, counts.negatives),
            ),
        ];
        find_failed_check(checks).or_else(|| self.find_shape_violation(theory, index))
    }

    /// The setting that the rule at `index`, or a clause that it calls, violates by its form.
    pub fn find_shape_violation(&self, theory: &Theory, index: usize) -> Option<&'static str> {
        theory
            .collect_dependencies(index)
            .into_iter()
            .find_map(|index| {
                let clause = &theory.clauses[index];
                let has_exception = clause
                    .body
                    .iter()
                    .any(|goal| !theory.find_exception_clauses(goal).is_empty());
                find_failed_check([
                    ("negation", !self.allows_negation && has_exception),
                    ("exceptions", !self.allows_exceptions && has_exception),
                ])
                .or_else(|| self.check_clause(theory, clause))
            })
    }

    fn check_clause(&self, theory: &Theory, clause: &Clause) -> Option<&'static str> {
        let shape = match theory.classification {
            Some(_) => RuleShape::from_table_clause(clause),
            None => RuleShape::from_clause(clause),
        };
        let has_negation = clause
            .body
            .iter()
            .any(|goal| matches!(Literal::from_term(goal), Literal::Not(_)));
        find_failed_check([
            ("max_body", exceeds(self.max_body, clause.body.len())),
            ("max_vars", exceeds(self.max_vars, shape.variable_count)),
            ("max_layers", exceeds(self.max_layers, shape.variable_depth)),
            ("negation", !self.allows_negation && has_negation),
            (
                "recursion",
                !self.allows_recursion() && calls_predicate(clause, &clause.predicate()),
            ),
            ("constants", !self.allows_constants() && shape.has_constant),
            (
                "thresholds",
                !self.allows_thresholds() && shape.has_threshold,
            ),
        ])
    }

    /// Keeps the most useful rules that fit in `max_clauses`, and returns the others.
    fn find_excess_rules(
        &self,
        theory: &Theory,
        mut rules: Vec<usize>,
        counts: &[CoverageCounts],
    ) -> Vec<ConstraintViolation> {
        let Some(max_clauses) = self.max_clauses else {
            return Vec::new();
        };
        rules.sort_by_key(|&index| {
            let counts = orient_counts(theory, index, counts[index]);
            (
                !is_intercept(theory, index),
                counts.negatives as i64 - counts.positives as i64,
            )
        });
        let mut kept_clauses = FxHashSet::default();
        let mut violations = Vec::new();
        for clause_index in rules {
            let mut new_clauses = theory.collect_dependencies(clause_index);
            new_clauses.retain(|index| !kept_clauses.contains(index));
            if kept_clauses.len() + new_clauses.len() <= max_clauses {
                kept_clauses.extend(new_clauses);
            } else {
                violations.push(ConstraintViolation {
                    clause_index,
                    setting: "max_clauses",
                });
            }
        }
        violations
    }
}

/// Removes the violating rules, and the auxiliary clauses that no other rule has.
pub fn remove_violations(theory: &mut Theory, violations: &[ConstraintViolation]) {
    let removed: FxHashSet<usize> = violations
        .iter()
        .map(|violation| violation.clause_index)
        .collect();
    theory.retain_rules(|index| !removed.contains(&index));
}

fn exceeds(limit: Option<usize>, value: usize) -> bool {
    limit.is_some_and(|limit| value > limit)
}

fn find_failed_check(
    checks: impl IntoIterator<Item = (&'static str, bool)>,
) -> Option<&'static str> {
    checks
        .into_iter()
        .find_map(|(setting, has_failed)| has_failed.then_some(setting))
}

fn is_intercept(theory: &Theory, index: usize) -> bool {
    let clause = &theory.clauses[index];
    let arguments = clause.head.args();
    // On tables the second argument is the class.
    let arguments = if theory.classification.is_some() {
        &arguments[..1]
    } else {
        arguments
    };
    theory.decision_mode == DecisionMode::Sum
        && clause.body.is_empty()
        && arguments
            .iter()
            .all(|argument| matches!(argument, Term::Var(_)))
}

/// A rule with a negative weight counts against its class, so its positives are the other examples.
fn orient_counts(theory: &Theory, index: usize, counts: CoverageCounts) -> CoverageCounts {
    if theory.clauses[index].weight() < 0.0 {
        CoverageCounts {
            positives: counts.negatives,
            negatives: counts.positives,
        }
    } else {
        counts
    }
}

fn calls_predicate(clause: &Clause, predicate: &Predicate) -> bool {
    clause
        .calls()
        .any(|call| call.predicate().as_ref() == Some(predicate))
}

#[derive(Debug, Default, PartialEq)]
struct RuleShape {
    variable_count: usize,
    variable_depth: usize,
    has_constant: bool,
    has_threshold: bool,
}

impl RuleShape {
    fn from_clause(clause: &Clause) -> RuleShape {
        let anonymous_count = clause
            .terms()
            .flat_map(Term::subterms)
            .filter(|term| **term == Term::var("_"))
            .count();
        let mut calls = clause
            .calls()
            .chain([&clause.head])
            .filter(|call| !is_threshold(call));
        RuleShape {
            variable_count: clause
                .variables()
                .filter(|name| *name != "_")
                .unique()
                .count()
                + anonymous_count,
            variable_depth: compute_variable_depth(clause),
            has_constant: calls.any(|call| {
                unwrap_state_fact(call)
                    .args()
                    .iter()
                    .any(|arg| !matches!(arg, Term::Var(_)))
            }),
            has_threshold: clause.body.iter().any(is_threshold),
        }
    }

    /// The variables of a table rule are its rows, and a row's depth is the number of joins that lead to it.
    fn from_table_clause(clause: &Clause) -> RuleShape {
        let mut shape = RuleShape {
            variable_count: 1,
            ..RuleShape::default()
        };
        let mut depths = FxHashMap::default();
        for item in clause
            .body
            .iter()
            .filter_map(Term::as_path_literal)
            .flat_map(|path| path.items)
        {
            if let Some(join) = item.as_join() {
                let [from, to] = [join.from, join.to].map(|side| {
                    side.subterms()
                        .find_map(Term::as_column)
                        .map(|column| column.alias)
                });
                let depth = depths.get(&from).unwrap_or(&0) + 1;
                depths.insert(to, depth);
                shape.variable_count += 1;
                shape.variable_depth = shape.variable_depth.max(depth);
            } else if is_threshold(item) {
                shape.has_threshold = true;
            } else {
                shape.has_constant |= item.args().len() > 1;
            }
        }
        shape
    }
}

fn is_threshold(goal: &Term) -> bool {
    goal.as_comparison()
        .is_some_and(|term| term.comparison.is_ordering())
}

/// The fact inside `holds/1`, through which a policy tests a fact that has the name of an action.
fn unwrap_state_fact(call: &Term) -> &Term {
    match call.as_callable() {
        Some(("holds", [fact @ Term::Compound(..)])) => fact,
        _ => call,
    }
}

/// The most calls on the shortest way from the head to any variable. A call that shares no variable with those
/// before it starts at depth 1.
fn compute_variable_depth(clause: &Clause) -> usize {
    let mut reached: FxHashSet<&Name> = clause.head.variables().collect();
    let mut calls = clause.calls().collect_vec();
    let mut depth = 0;
    let mut max_depth = 0;
    while !calls.is_empty() {
        let mut layer = calls
            .extract_if(.., |call| {
                call.variables()
                    .any(|name| name != "_" && reached.contains(name))
            })
            .collect_vec();
        if layer.is_empty() {
            depth = 0;
            layer.push(calls.remove(0));
        }
        depth += 1;
        for name in layer.into_iter().flat_map(Term::variables) {
            if reached.insert(name) {
                max_depth = max_depth.max(depth);
            }
        }
    }
    max_depth
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    const THEORY: &str = ":- target(p/1).
        p(X) :- q(X, Y), r(Y, Z), Z >= 3.
        p(X) :- s(X, red), not ab1(X).
        p(X) :- t(X, _, _, _).
        ab1(X) :- u(X).";

    fn find_violations(setting: &str, value: &str) -> Vec<usize> {
        let mut settings = Settings::default();
        settings.set(setting, value).unwrap();
        let counts =
            [(9, 1), (6, 0), (2, 2), (0, 3)].map(|(positives, negatives)| CoverageCounts {
                positives,
                negatives,
            });
        let violations =
            RuleConstraints::new(&settings).find_violations(&THEORY.parse().unwrap(), &counts);
        assert!(
            violations
                .iter()
                .all(|violation| violation.setting == setting)
        );
        violations
            .iter()
            .map(|violation| violation.clause_index)
            .collect()
    }

    #[test]
    fn each_setting_finds_the_rules_that_violate_it() {
        assert_eq!(find_violations("max_body", "2"), [0]);
        assert_eq!(find_violations("max_vars", "3"), [2]);
        assert_eq!(find_violations("max_layers", "1"), [0]);
        assert_eq!(find_violations("max_layers", "2"), [0; 0]);
        assert_eq!(find_violations("negation", "off"), [1]);
        assert_eq!(find_violations("exceptions", "off"), [1]);
        assert_eq!(find_violations("constants", "off"), [1]);
        assert_eq!(find_violations("thresholds", "off"), [0]);
        assert_eq!(find_violations("min_positives", "7"), [1, 2]);
        assert_eq!(find_violations("max_negatives", "1"), [2]);
        assert_eq!(find_violations("min_precision", "0.95"), [0, 2]);
    }

    #[test]
    fn the_most_useful_rules_fill_the_clause_budget_with_their_exceptions() {
        assert_eq!(find_violations("max_clauses", "3"), [2]);
        assert_eq!(find_violations("max_clauses", "2"), [1]);
    }

    #[test]
    fn removing_a_rule_removes_its_exceptions() {
        let mut theory: Theory = THEORY.parse().unwrap();
        remove_violations(
            &mut theory,
            &[ConstraintViolation {
                clause_index: 1,
                setting: "negation",
            }],
        );
        assert_eq!(
            theory
                .clauses
                .iter()
                .map(|clause| clause.body.len())
                .collect_vec(),
            [3, 1]
        );
    }
}
