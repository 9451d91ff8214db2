//! The learning task, to which every kind of input is converted: background knowledge, examples and
//! the declared language bias.
//!
//! The examples are ground atoms, the rows of a target table, or the episodes of an agent.

mod declarations;
mod episode;
mod learning_task;
mod row_weights;

pub use declarations::{BiasDialect, Determination, Direction, ModeDeclaration, SlotDeclaration};
pub use episode::{Episode, EpisodeStep};
pub use learning_task::{Example, Task};
pub use row_weights::RowWeights;
