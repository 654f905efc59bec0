//! Background tasks whose panic ends the process.
//!
//! Tokio catches a task's panic and carries on without the task. A server would then look healthy
//! while a part of it, such as the search for due work, has stopped for good. Any Malote process
//! may die at any moment with nothing lost, so it is safer to exit and be restarted.
//!
//! Work on one caller's input does not belong here. Its panic fails that input alone, or else one
//! tenant could stop the whole fleet.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use tokio::task::JoinHandle;

/// Runs `task`, and ends the process if it panics.
pub async fn vital<T>(task: impl Future<Output = T>) -> T {
    AssertUnwindSafe(task)
        .catch_unwind()
        .await
        .unwrap_or_else(|_| {
            tracing::error!("a background task panicked, so the process ends");
            std::process::exit(1)
        })
}

/// Starts a [`vital`] task on the current runtime.
pub fn spawn<T: Send + 'static>(task: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
    tokio::spawn(vital(task))
}
