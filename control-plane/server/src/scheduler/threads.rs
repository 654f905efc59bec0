//! The threads on which turns run.

use std::sync::LazyLock;

use tokio::runtime::{self, Runtime};

/// The single thread on which light turns and their connections run, apart from the API's threads.
/// Control passes between a turn and its connection a dozen times, and on separate threads each of
/// those would have to wake a thread.
pub static TURNS: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("turns")
        .enable_all()
        .build();
    runtime.expect("a process that is starting can start a thread")
});

/// Runs work that may compute for a long time on a thread of its own, so that it holds up none of
/// the runtime's other tasks. The work runs to its end even if the caller stops waiting.
pub fn on_own_thread<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> tokio::task::JoinHandle<T> {
    let runtime = runtime::Handle::current();
    tokio::task::spawn_blocking(move || runtime.block_on(work))
}
