//! CrossMine, as a decision list with exceptions.
//!
//! X. Yin, J. Han, J. Yang and P. S. Yu, "CrossMine: efficient classification across multiple database
//! relations", ICDE 2004. CrossMine is sequential covering by FOIL gain,
//! `p1 * (log2(p1 / (p1 + n1)) - log2(p0 / (p0 + n0)))`, over prop-path literals, whose `p` and `n` it counts
//! by tuple-ID propagation in place of joins. [`original`] is that algorithm.
//!
//! Deviations:
//! - The rules are ordered. Each is for the class whose next rule has the most evidence.
//! - A literal must gain a fraction of its bits, and not a fixed 2.5. A rule must pass a significance test.
//! - Rules are pruned, and may get exceptions.
//! - Each rule is learned once more, given the rules after it.
//! - The negatives are not sampled for each rule.

mod decision_list;
pub mod original;
mod parameters;
mod rule_search;

pub use decision_list::learn_decision_list;
pub use parameters::CrossMineParameters;
