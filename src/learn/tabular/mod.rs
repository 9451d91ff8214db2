//! Prop-path literals over tables as a hypothesis space.
//!
//! | modules | job |
//! |---|---|
//! | `parameters`, `sample` | the tuning constants, and the rows that the search uses |
//! | `attributes`, `join_paths` | the testable columns, and tuple-ID propagation along foreign keys |
//! | `features`, `histogram` | each example's feature values, in bins |
//! | `literal`, `split`, `threshold` | a feature's best literal |
//! | `refiner`, `space` | the best literals for a rule, and the interface to `learn::search` |
//! | `leakage`, `writer` | the columns that leak the target, and the theory of the rules |

mod attributes;
mod features;
mod histogram;
mod join_paths;
mod leakage;
mod literal;
mod parameters;
mod refiner;
mod sample;
mod space;
mod split;
mod threshold;
mod writer;

pub use join_paths::compute_max_depth;
pub use leakage::{
    BinOrder, LeakCandidate, estimate_errors, find_leakage, is_leak_detectable, report_leaks,
};
pub use literal::PathLiteral;
pub use parameters::{PathSearchParameters, SchemaLimits};
pub use refiner::PathRefiner;
pub use sample::Sample;
pub use space::PathSpace;
pub use writer::{ClassRule, LearnedRules, build_theory};
