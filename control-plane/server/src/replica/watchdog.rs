//! Detects a client that holds a connection without making progress.
//!
//! hyper's own timeouts are not enough. A single one covers both idling and reading a request's
//! head, and it must be long for the sake of idling. There is none for a client that never sends
//! anything, or that never reads its answer.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::Version;
use parking_lot::{Mutex, MutexGuard};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, sleep_until};

/// How long a client has for a request's line and headers, from connecting or from their first
/// byte.
pub const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a client may leave an answer unread.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long an idle HTTP/1 connection is kept. A load balancer must be the side that closes first,
/// and Google's keep idle connections for 600 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(620);

/// One connection's deadlines.
#[derive(Clone)]
pub struct Watchdog(Arc<Mutex<Progress>>);

struct Progress {
    phase: Phase,
    /// When writes to the client began to block, if they are blocked now.
    stalled_since: Option<Instant>,
}

/// What the connection is doing, and since when.
enum Phase {
    Head(Instant),
    Request,
    Idle(Instant),
}

impl Default for Watchdog {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Progress {
            phase: Phase::Head(Instant::now()),
            stalled_since: None,
        })))
    }
}

impl Watchdog {
    /// Wraps the connection's stream, so that its reads and writes are reported to this watchdog.
    pub fn watch<S>(&self, stream: S) -> Watched<S> {
        Watched {
            stream,
            watchdog: self.clone(),
        }
    }

    /// Notes that a request's head has arrived. After its first request an HTTP/2 connection never
    /// counts as idle, since pings detect a dead client.
    pub fn request_began(&self, version: Version) -> Option<Busy> {
        self.progress().phase = Phase::Request;
        (version < Version::HTTP_2).then(|| Busy(self.clone()))
    }

    /// Returns when a deadline has passed.
    pub async fn overdue(&self) {
        loop {
            // Any deadline that is set during the sleep falls after `next_look`, so nothing needs
            // to wake this loop.
            let next_look = Instant::now() + HEAD_TIMEOUT;
            let deadline = self.deadline().unwrap_or(next_look);
            if deadline <= Instant::now() {
                return;
            }
            sleep_until(deadline.min(next_look)).await;
        }
    }

    fn deadline(&self) -> Option<Instant> {
        let progress = self.progress();
        let reading = match progress.phase {
            Phase::Head(since) => Some(since + HEAD_TIMEOUT),
            Phase::Request => None,
            Phase::Idle(since) => Some(since + IDLE_TIMEOUT),
        };
        reading
            .into_iter()
            .chain(progress.stalled_since.map(|since| since + WRITE_TIMEOUT))
            .min()
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.lock()
    }

    fn wrote<T>(&self, outcome: Poll<T>) -> Poll<T> {
        let since = &mut self.progress().stalled_since;
        *since = outcome
            .is_pending()
            .then(|| since.unwrap_or_else(Instant::now));
        outcome
    }
}

/// An HTTP/1 request in progress. When it is dropped, the connection is idle.
pub struct Busy(Watchdog);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.progress().phase = Phase::Idle(Instant::now());
    }
}

/// A stream that reports its reads and writes to a watchdog.
pub struct Watched<S> {
    stream: S,
    watchdog: Watchdog,
}

impl<S: AsyncRead + Unpin> AsyncRead for Watched<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let outcome = Pin::new(&mut self.stream).poll_read(cx, buffer);
        if outcome.is_ready()
            && let phase @ Phase::Idle(_) = &mut self.watchdog.progress().phase
        {
            *phase = Phase::Head(Instant::now());
        }
        outcome
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, watchdog } = self.get_mut();
        watchdog.wrote(Pin::new(stream).poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_idle_connection_outlasts_the_ten_minutes_of_googles_load_balancers() {
        let watchdog = Watchdog::default();
        let start = Instant::now();
        drop(watchdog.request_began(Version::HTTP_11));
        assert!((watchdog.deadline().unwrap() - start).as_secs() > 600);
    }
}
