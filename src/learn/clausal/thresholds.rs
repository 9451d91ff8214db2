//! Rounds each threshold of a rule to the shortest number that covers the same examples.

use super::count::compare_strictest_first;
use super::literal::{Arg, BodyLiteral, Var};
use super::rule::ClauseRule;
use super::space::ClauseSpace;
use crate::diagnostics::Result;
use crate::learn::search::{HypothesisSpace, find_shortest_number};
use crate::logic::Comparison;
use crate::store::{Bitset, Number, Value};

/// `within` are the examples on which `rule` is evaluated. A rule that is recursive, or that cannot
/// be evaluated, is returned unchanged.
pub fn round_thresholds(
    space: &ClauseSpace,
    mut rule: ClauseRule,
    within: &Bitset,
) -> Result<ClauseRule> {
    let has_threshold = rule
        .body
        .iter()
        .any(|literal| matches!(literal, BodyLiteral::Compare(_, _, Arg::Const(_))));
    if (!has_threshold && rule.exceptions.is_empty()) || rule.is_recursive(&space.bias) {
        return Ok(rule);
    }
    let Some(covered) = space
        .context
        .skip_or_fail(space.compute_body_coverage(&rule, within))?
    else {
        return Ok(rule);
    };
    rule.exceptions = std::mem::take(&mut rule.exceptions)
        .into_iter()
        .map(|exception| round_thresholds(space, exception, &covered))
        .collect::<Result<_>>()?;
    for literal_index in 0..rule.body.len() {
        if let BodyLiteral::Compare(var, comparison, Arg::Const(value)) = rule.body[literal_index]
            && let Some(threshold) = space.engine.values().as_number(value)
        {
            let rounder = ThresholdRounder {
                space,
                rule: &rule,
                literal_index,
                var,
                comparison,
                within,
                covered: &covered,
            };
            if let Some(literal) = rounder.round_threshold(threshold)? {
                rule.body[literal_index] = literal;
            }
        }
    }
    Ok(rule)
}

/// Varies the threshold of one literal, which compares `var` by `comparison`.
struct ThresholdRounder<'a> {
    space: &'a ClauseSpace<'a>,
    rule: &'a ClauseRule,
    literal_index: usize,
    var: Var,
    comparison: Comparison,
    within: &'a Bitset,
    /// The examples among `within` that the body covers with the original threshold.
    covered: &'a Bitset,
}

impl ThresholdRounder<'_> {
    fn round_threshold(&self, threshold: Number) -> Result<Option<BodyLiteral>> {
        // Coverage grows along `candidates`, so those with the original coverage are one range.
        let candidates = self.list_candidates(threshold);
        let index = candidates
            .iter()
            .position(|&candidate| candidate == threshold);
        let index = index.expect("the threshold is a candidate");
        let range_start = self.count_prefix(&candidates[..index], false)?;
        let range_end = index + self.count_prefix(&candidates[index..], true)?;
        if let Some(&excluded) = candidates.get(range_end)
            && let Some(rounded) = find_shortest_number(candidates[range_start], excluded)
            && self.has_same_coverage(rounded)?
        {
            return Ok(Some(self.build_literal(rounded)));
        }
        Ok(None)
    }

    /// `threshold` and the distinct numbers at the argument that binds `var`, strictest first.
    fn list_candidates(&self, threshold: Number) -> Vec<Number> {
        let bias = &self.space.bias;
        let column: Vec<Value> = match self.rule.compute_scope(bias).variables[self.var].origin {
            None => self
                .space
                .examples
                .iter()
                .map(|example| example.args[self.var])
                .collect(),
            Some(origin) => (bias.modes[origin.mode_index].relation.iter())
                .flat_map(|relation| relation.rows())
                .map(|row| row[origin.column])
                .collect(),
        };
        let mut candidates: Vec<Number> = column
            .into_iter()
            .filter_map(|value| self.space.engine.values().as_number(value))
            .chain([threshold])
            .collect();
        candidates
            .sort_unstable_by(|left, right| compare_strictest_first(self.comparison, left, right));
        candidates.dedup();
        candidates
    }

    /// The length of the prefix of `thresholds` for which `has_same_coverage` equals `expected`, by
    /// binary search.
    fn count_prefix(&self, thresholds: &[Number], expected: bool) -> Result<usize> {
        let mut low = 0;
        let mut high = thresholds.len();
        while low < high {
            let middle = low.midpoint(high);
            if self.has_same_coverage(thresholds[middle])? == expected {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }

    fn has_same_coverage(&self, threshold: Number) -> Result<bool> {
        let mut rule = ClauseRule::from_body(self.rule.body.clone());
        rule.body[self.literal_index] = self.build_literal(threshold);
        let outcome = self.space.compute_body_coverage(&rule, self.within);
        Ok(self.space.context.skip_or_fail(outcome)?.as_ref() == Some(self.covered))
    }

    fn build_literal(&self, threshold: Number) -> BodyLiteral {
        let value = self.space.engine.values().intern_number(threshold);
        BodyLiteral::Compare(self.var, self.comparison, Arg::Const(value))
    }
}
