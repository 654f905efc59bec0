//! Failures of background work. Nobody waits for such work, so they are logged and it is retried.

use crate::{jobs, service};

/// Why a step of a tenant's background work failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Job(#[from] jobs::Error),
    #[error(transparent)]
    Service(#[from] service::Error),
}

/// Returns the value of a success. It logs a failure, under the name `work`, and returns `None`.
pub fn log_failure<T>(work: &str, result: Result<T, impl std::fmt::Display>) -> Option<T> {
    result
        .inspect_err(|error| tracing::warn!(%error, "{work} failed, and will be tried again"))
        .ok()
}
