//! The description length of literals, in the unit of `HypothesisSpace::compute_body_bits`.

use super::literal::{Arg, BodyLiteral, PredicateCall};
use super::parameters::PARAMETERS;
use super::scope::Scope;
use crate::bias::{Bias, Slot};
use crate::learn::search::{MdlCosts, MdlParameters};

/// The bits that select a constant count in full, and all others at this fraction.
const STRUCTURE_WEIGHT: f64 =
    MdlParameters::DEFAULT.literal_discount / MdlParameters::DEFAULT.constant_discount;

/// A lower bound on the bits of a literal that calls a predicate.
pub fn compute_min_call_bits(costs: &MdlCosts) -> f64 {
    STRUCTURE_WEIGHT * costs.predicate_bits
}

/// `scope` must include each variable that `literal` compares or equates with a constant.
pub fn compute_literal_bits(
    literal: &BodyLiteral,
    scope: &Scope,
    bias: &Bias,
    costs: &MdlCosts,
) -> f64 {
    let bits = match literal {
        BodyLiteral::Positive(call) => compute_call_bits(call, 0.0, bias, costs),
        BodyLiteral::Negated(call) => {
            compute_call_bits(call, PARAMETERS.negation_bits, bias, costs)
        }
        BodyLiteral::Compare(var, _, Arg::Const(_)) => {
            costs.predicate_bits + compute_constant_bits(&scope.variables[*var].slot, costs)
        }
        BodyLiteral::Equal(var, Arg::Const(_)) => {
            PARAMETERS.substitution_bits + compute_constant_bits(&scope.variables[*var].slot, costs)
        }
        BodyLiteral::Compare(..) | BodyLiteral::Equal(..) | BodyLiteral::NotEqual(..) => {
            costs.predicate_bits + PARAMETERS.comparison_bits
        }
    };
    STRUCTURE_WEIGHT * bits
}

fn compute_call_bits(call: &PredicateCall, sign_bits: f64, bias: &Bias, costs: &MdlCosts) -> f64 {
    let extra_variable_count = call.variables().count().saturating_sub(1);
    let constant_bits: f64 = call
        .args
        .iter()
        .zip(&bias.modes[call.mode_index].slots)
        .filter(|(arg, slot)| matches!(arg, Arg::Const(_)) && slot.fixed_constant.is_none())
        .map(|(_, slot)| compute_constant_bits(slot, costs))
        .sum();
    costs.predicate_bits
        + sign_bits
        + extra_variable_count as f64 * PARAMETERS.shared_variable_bits
        + constant_bits
}

/// The examples cannot distinguish more constants than there are examples. The result is divided by
/// `STRUCTURE_WEIGHT`, which the caller applies to the whole literal.
fn compute_constant_bits(slot: &Slot, costs: &MdlCosts) -> f64 {
    let choice_count = (slot.distinct_count.max(1) as f64).min(costs.total_weight.max(2.0));
    choice_count.log2() / STRUCTURE_WEIGHT
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::{GraphFixture, edge};
    use super::*;
    use crate::learn::search::CoverageCounts;
    use crate::logic::Comparison;

    #[test]
    fn literal_bits_match_hand_computed_values() {
        let mut fixture = GraphFixture::new();
        fixture.bias.head[0].distinct_count = 8;
        let scope = Scope::from_head(&fixture.bias);
        // 3 predicates and a sign take log2(3 + 1) + 1 = 3 bits.
        let costs = MdlCosts::new(3, CoverageCounts::new(50, 50), 1.0);
        let constant = Arg::Const(fixture.intern_node(1));
        for (literal, expected) in [
            (edge(0, 1), 0.5 * (3.0 + 0.5)),
            (
                BodyLiteral::Compare(0, Comparison::LessOrEqual, constant),
                0.5 * 3.0 + 3.0,
            ),
            (BodyLiteral::Equal(0, constant), 0.5 * 2.0 + 3.0),
        ] {
            assert_eq!(
                compute_literal_bits(&literal, &scope, &fixture.bias, &costs),
                expected
            );
        }
    }
}
