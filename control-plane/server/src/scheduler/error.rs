//! Why an input was not carried out.

use std::sync::Arc;

use malote_rules::decisions::Refusal;
use malote_rules::planner::Rejection;
use malote_store as store;

/// Why an input was not carried out.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the replica has too much waiting")]
    Overloaded,
    #[error("the tenant has too much waiting")]
    TenantOverloaded,
    #[error("the tenant's lock could not be had in time")]
    Busy,
    #[error("a batch was stored in some shards, and failed in another")]
    PartlyStored,
    /// If the database became unreachable at the commit, the input may have been carried out after
    /// all.
    #[error(transparent)]
    Store(Arc<store::Error>),
    #[error(transparent)]
    Refused(Refusal),
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        if error.is_lock_timeout() {
            Self::Busy
        } else {
            Self::Store(Arc::new(error))
        }
    }
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Overloaded => Self::Overloaded,
            Rejection::TenantOverloaded => Self::TenantOverloaded,
            Rejection::Busy => Self::Busy,
        }
    }
}

/// The error that stands for a panic in a turn, or while preparing one. The transaction is rolled
/// back, and only the input that caused the panic fails.
pub fn panicked<T>(_: T) -> store::Error {
    store::Error::Unreadable("working on it panicked".into())
}
