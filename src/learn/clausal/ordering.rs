//! Orders the literals of a rule for reading: outwards from the head, with each filter directly
//! after the literal that binds its variables.

use std::cmp::Reverse;

use itertools::Itertools;

use super::literal::{Arg, BodyLiteral, PredicateCall, Var};
use super::parameters::PARAMETERS;
use super::rule::ClauseRule;
use crate::bias::Bias;

/// Among the literals that the bias allows next, an earlier variant goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum LiteralRank {
    Equality,
    Filter,
    Join,
    HighFanOutJoin,
    Unconnected,
    RecursiveCall,
    Negation,
}

impl ClauseRule {
    /// Returns an equivalent rule, with its exceptions ordered too.
    pub fn order_literals(&self, bias: &Bias) -> ClauseRule {
        let mut remaining = self.body.clone();
        let mut ordered = Vec::new();
        while !remaining.is_empty() {
            let Some(index) = choose_next_literal(&ordered, &remaining, bias) else {
                return self.clone();
            };
            ordered.push(remaining.remove(index));
        }
        let mut rule = ClauseRule::new(ordered, bias).expect("the bias allowed each literal");
        let exceptions = self.exceptions.iter();
        rule.exceptions = exceptions
            .map(|exception| exception.order_literals(bias))
            .collect();
        rule
    }
}

/// Returns an index into `remaining`, or `None` if the bias allows none of them after `ordered`.
fn choose_next_literal(
    ordered: &[BodyLiteral],
    remaining: &[BodyLiteral],
    bias: &Bias,
) -> Option<usize> {
    // Ties go to the literal with the variable that is last in this list: the most recently used
    // body variable, or else the first argument of the head.
    let arity = bias.head.len();
    let body_vars = ordered.iter().flat_map(BodyLiteral::variables);
    let bound_vars = (0..arity)
        .rev()
        .chain(body_vars.filter(|&var| var >= arity))
        .collect_vec();
    remaining
        .iter()
        .positions(|literal| {
            ClauseRule::new(ordered.iter().chain([literal]).cloned(), bias).is_some()
        })
        .min_by_key(|&index| {
            let literal = &remaining[index];
            let recency = literal
                .variables()
                .filter_map(|var| bound_vars.iter().rposition(|&bound_var| bound_var == var))
                .max();
            (rank_literal(literal, &bound_vars, bias), Reverse(recency))
        })
}

fn rank_literal(literal: &BodyLiteral, bound_vars: &[Var], bias: &Bias) -> LiteralRank {
    match literal {
        BodyLiteral::Equal(..) => LiteralRank::Equality,
        BodyLiteral::Compare(..) => LiteralRank::Filter,
        BodyLiteral::Negated(_) | BodyLiteral::NotEqual(..) => LiteralRank::Negation,
        BodyLiteral::Positive(call) => rank_call(call, bound_vars, bias),
    }
}

fn rank_call(call: &PredicateCall, bound_vars: &[Var], bias: &Bias) -> LiteralRank {
    if bias.is_recursive(call.mode_index) {
        return LiteralRank::RecursiveCall;
    }
    if !call.variables().any(|var| bound_vars.contains(&var)) {
        return LiteralRank::Unconnected;
    }
    if call.variables().all(|var| bound_vars.contains(&var)) {
        return LiteralRank::Filter;
    }
    let input_columns = call.args.iter().positions(|arg| match arg {
        Arg::Var(var) => bound_vars.contains(var),
        Arg::Const(_) => true,
        Arg::Anonymous => false,
    });
    let fan_out = bias.modes[call.mode_index].estimate_fan_out(input_columns.collect());
    if fan_out <= PARAMETERS.max_early_join_fan_out {
        LiteralRank::Join
    } else {
        LiteralRank::HighFanOutJoin
    }
}
