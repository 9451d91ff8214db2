//! The settings that restrict rules. Mode inference and every learner read them only from here.

use crate::settings::Settings;

/// Limits on the form of a rule, on the size of a theory and on what a rule covers.
///
/// A limit that is `None` was not given: the method's own default, if it has one, applies.
#[derive(Clone, Debug)]
pub struct RuleConstraints {
    /// Literals in a body, including the `not abN` that names the rule's exceptions.
    pub max_body: Option<usize>,
    /// Variables in a rule, each `_` included. On tables, the target row and each joined row.
    pub max_vars: Option<usize>,
    /// Clauses for one target, including exceptions and intercepts.
    pub max_clauses: Option<usize>,
    /// Variable depth. On tables, the joins in a path from the target row.
    pub max_layers: Option<usize>,
    pub min_positives: Option<usize>,
    pub max_negatives: Option<usize>,
    pub min_precision: Option<f64>,
    pub allows_negation: bool,
    /// False without negation, since an exception is a negated literal.
    pub allows_exceptions: bool,
    /// For these three, `None` leaves the choice to the mode declarations.
    pub recursion: Option<bool>,
    pub constants: Option<bool>,
    pub thresholds: Option<bool>,
}

impl RuleConstraints {
    pub fn new(settings: &Settings) -> RuleConstraints {
        let allows_negation = settings.negation != Some(false);
        RuleConstraints {
            max_body: settings.max_body,
            max_vars: settings.max_vars,
            max_clauses: settings.max_clauses,
            max_layers: settings.max_layers,
            min_positives: settings.min_positives,
            max_negatives: settings.max_negatives,
            min_precision: settings.min_precision,
            allows_negation,
            allows_exceptions: allows_negation && settings.exceptions != Some(false),
            recursion: settings.recursion,
            constants: settings.constants,
            thresholds: settings.thresholds,
        }
    }

    pub fn allows_recursion(&self) -> bool {
        self.recursion != Some(false)
    }

    pub fn allows_constants(&self) -> bool {
        self.constants != Some(false)
    }

    pub fn allows_thresholds(&self) -> bool {
        self.thresholds != Some(false)
    }

    /// `max_clauses`, or `usize::MAX` without a limit.
    pub fn get_clause_budget(&self) -> usize {
        self.max_clauses.unwrap_or(usize::MAX)
    }

    /// Whether a rule with this coverage satisfies `max_negatives` and `min_precision`.
    pub fn allows_errors(&self, positive_count: usize, negative_count: usize) -> bool {
        let covered_count = (positive_count + negative_count) as f64;
        self.max_negatives
            .is_none_or(|limit| negative_count <= limit)
            && self
                .min_precision
                .is_none_or(|limit| positive_count as f64 >= limit * covered_count)
    }

    /// Whether a rule with this coverage satisfies `min_positives` too.
    pub fn allows_coverage(&self, positive_count: usize, negative_count: usize) -> bool {
        self.min_positives
            .is_none_or(|limit| positive_count >= limit)
            && self.allows_errors(positive_count, negative_count)
    }

    /// Whether any constraint was given that can exclude a rule.
    pub fn is_restrictive(&self) -> bool {
        let limits = [
            self.max_body,
            self.max_vars,
            self.max_clauses,
            self.max_layers,
        ];
        limits.iter().any(Option::is_some)
            || self.has_coverage_limits()
            || !(self.allows_exceptions
                && self.allows_recursion()
                && self.allows_constants()
                && self.allows_thresholds())
    }

    /// Whether any of `min_positives`, `max_negatives` and `min_precision` was given.
    pub fn has_coverage_limits(&self) -> bool {
        self.min_positives.is_some() || self.max_negatives.is_some() || self.min_precision.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coverage_limits_are_inclusive() {
        let constraints = RuleConstraints::new(&Settings {
            min_positives: Some(3),
            max_negatives: Some(2),
            min_precision: Some(0.75),
            ..Settings::default()
        });
        assert!(constraints.allows_coverage(3, 1));
        assert!(constraints.allows_coverage(6, 2));
        assert!(!constraints.allows_coverage(2, 0));
        assert!(!constraints.allows_coverage(100, 3));
        assert!(!constraints.allows_coverage(5, 2));
    }

    #[test]
    fn exceptions_need_negation() {
        let settings = Settings {
            negation: Some(false),
            exceptions: Some(true),
            ..Settings::default()
        };
        assert!(!RuleConstraints::new(&settings).allows_exceptions);
    }
}
