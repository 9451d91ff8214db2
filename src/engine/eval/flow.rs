//! Early exit from the nested loops that enumerate solutions.

use crate::diagnostics::{Error, Result};
use crate::store::Value;

pub enum EarlyExit {
    /// The consumer needs no further solutions.
    Satisfied,
    /// Boxed, because every iteration of the innermost loop returns a [`Flow`].
    Error(Box<Error>),
}

impl From<Error> for EarlyExit {
    fn from(error: Error) -> EarlyExit {
        EarlyExit::Error(Box::new(error))
    }
}

/// `Ok(())` continues the enumeration.
pub type Flow = std::result::Result<(), EarlyExit>;

/// Receives each solution.
pub type SolutionConsumer<'a> = &'a mut dyn FnMut(&[Value]) -> Flow;

/// Returns whether the enumeration ended with [`EarlyExit::Satisfied`], or its error.
pub fn finish_enumeration(flow: Flow) -> Result<bool> {
    match flow {
        Ok(()) => Ok(false),
        Err(EarlyExit::Satisfied) => Ok(true),
        Err(EarlyExit::Error(error)) => Err(*error),
    }
}
