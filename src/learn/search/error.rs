//! The ways in which the evaluation of one candidate can end without a result.

use crate::diagnostics::{Diagnostic, Error, StopReason};

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    /// The search ends, and returns the best theory so far.
    #[error("{0}")]
    Cancelled(StopReason),
    /// The candidate is too expensive to evaluate. It is skipped, and counted in the summary.
    #[error("{}", .0.text)]
    ResourceLimit(Diagnostic),
    /// The candidate cannot be run, for example because it leaves an input unbound. It is skipped.
    #[error("the candidate cannot be evaluated")]
    InvalidCandidate,
    /// Learning fails.
    #[error(transparent)]
    Failed(Error),
}

pub type SearchResult<T> = Result<T, SearchError>;

impl From<Error> for SearchError {
    fn from(error: Error) -> SearchError {
        match error {
            Error::Cancelled(reason) => SearchError::Cancelled(reason),
            Error::ResourceLimit(diagnostic) => SearchError::ResourceLimit(diagnostic),
            Error::Failed(_) => SearchError::Failed(error),
        }
    }
}

impl From<StopReason> for SearchError {
    fn from(reason: StopReason) -> SearchError {
        SearchError::Cancelled(reason)
    }
}
