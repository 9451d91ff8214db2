//! Learns a theory from a task. Each module imports only those above it:
//!
//! | module | job |
//! |---|---|
//! | `search` | covering, beam search, exceptions, MDL selection and boosting, for any rule language |
//! | `clausal`, `tabular` | the two rule languages: clauses over facts, and prop-path literals over tables |
//! | `invention` | derived predicates from a domain-independent grammar |
//! | `methods` | FOIL, CrossMine, boost and RILA |
//! | `synthesis` | recursive programs |
//! | `templates` | rules that rank actions by the classes of their arguments |
//! | `applicability`, `result` | the settings that a learner refuses, and the check of its finished theory |
//! | `from_facts`, `from_tables`, `policy` | for each kind of input: select the method, run it and evaluate the theory |
//! | `folds`, `cross_validation` | learning and evaluating by folds |

mod applicability;
mod clausal;
mod cross_validation;
mod folds;
mod from_facts;
mod from_tables;
mod invention;
mod methods;
mod policy;
mod result;
mod search;
mod synthesis;
mod tabular;
mod templates;

pub use cross_validation::{CrossValidation, Fold, cross_validate};
pub use folds::FoldStrategy;
pub use from_facts::infer_biases;
pub use policy::{PolicyLearner, SearchEffort, check_policy_settings};
pub use result::LearningResult;

use crate::control::{Watch, run_in_thread_pool};
use crate::diagnostics::Result;
use crate::task::Task;

/// Learns a theory for every target that has examples.
pub fn learn(task: &Task, watch: &Watch) -> Result<LearningResult> {
    task.settings.check_ranges()?;
    watch.set_timeout(task.settings.timeout);
    run_in_thread_pool(task.settings.threads, || match &task.tables {
        Some(tables) => from_tables::learn_from_tables(task, tables, watch),
        None if task.examples.is_empty() && !task.episodes.is_empty() => {
            policy::learn_from_episodes(task, watch)
        }
        None => from_facts::learn_from_facts(task, watch),
    })
}
