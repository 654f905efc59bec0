//! Notices a client that holds a connection and gets nowhere with it.
//!
//! hyper has one timeout for idling and for a request's head together, which must be long for the sake of the first, and
//! none for a connection that never speaks or an answer that is never read.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use http::Version;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, sleep_until};

/// How long a client has for a request's line and headers, from connecting or from their first byte.
pub const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// How long it may leave an answer unread.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long an idle HTTP/1 connection is kept. Load balancers must close first, and Google's wait for 600 s.
const IDLE_TIMEOUT: Duration = Duration::from_secs(620);

/// One connection's deadlines.
#[derive(Clone)]
pub struct Watchdog(Arc<Mutex<Progress>>);

struct Progress {
    phase: Phase,
    /// Since when the client has taken nothing that was written to it.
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
    /// The connection's stream, reporting to this watchdog.
    pub fn watch<S>(&self, stream: S) -> Watched<S> {
        Watched {
            stream,
            watchdog: self.clone(),
        }
    }

    /// Notes that a head has arrived. An HTTP/2 connection is never idle after that, since pings watch over it.
    pub fn request_began(&self, version: Version) -> Option<Busy> {
        self.progress().phase = Phase::Request;
        (version < Version::HTTP_2).then(|| Busy(self.clone()))
    }

    /// Returns when a deadline has passed.
    pub async fn overdue(&self) {
        loop {
            // A deadline that is set meanwhile is at least this far off, so no change needs to wake this loop.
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
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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

/// A stream that tells a watchdog when it moves.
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
        let (watchdog, start) = (Watchdog::default(), Instant::now());
        drop(watchdog.request_began(Version::HTTP_11));
        assert!((watchdog.deadline().unwrap() - start).as_secs() > 600);
    }
}
