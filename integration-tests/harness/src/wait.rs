//! Waiting on a condition instead of sleeping.

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// How long anything may take. It is generous because it only costs time in a test that fails.
pub const PATIENCE: Duration = Duration::from_secs(45);

/// What a check returns: a `bool`, an `Option`, or a `Result` whose error says what it saw instead.
pub trait Check {
    type Found;

    fn found(self) -> Result<Self::Found, String>;
}

impl Check for bool {
    type Found = ();

    fn found(self) -> Result<(), String> {
        self.then_some(()).found()
    }
}

impl<T> Check for Option<T> {
    type Found = T;

    fn found(self) -> Result<T, String> {
        self.ok_or_else(String::new)
    }
}

impl<T, E: Debug> Check for Result<T, E> {
    type Found = T;

    fn found(self) -> Result<T, String> {
        self.map_err(|seen| format!("; last seen: {seen:?}"))
    }
}

/// Repeats `check` until it gives `true`, `Some` or `Ok`, and returns what it found.
pub async fn eventually<C: Check>(what: &str, mut check: impl AsyncFnMut() -> C) -> C::Found {
    let began = Instant::now();
    loop {
        match check().await.found() {
            Ok(found) => return found,
            Err(seen) => assert!(
                began.elapsed() < PATIENCE,
                "gave up waiting until {what}{seen}"
            ),
        }
        tokio::time::sleep(
            (began.elapsed() / 8).clamp(Duration::from_millis(5), Duration::from_millis(100)),
        )
        .await;
    }
}
