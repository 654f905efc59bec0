//! A request body with a deadline. It is read to its end even if the request is refused first.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body as HttpBody, Frame, SizeHint};
use tokio::time::{Instant, Sleep, sleep_until, timeout};

/// How long a client has to send a body. The bytes that arrive extend the deadline, but never to
/// more than this from now.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// The slowest upload that is accepted. Each time this many bytes arrive, the deadline moves by one
/// second.
const BODY_BYTES_PER_SECOND: u32 = 32 << 10;

/// A body that fails if it stalls or trickles.
pub struct TimedBody {
    /// The unread part. It is `None` once the body has ended or failed.
    rest: Option<Body>,
    deadline: Instant,
    /// Created only when a read has to wait, which most never do.
    timer: Option<Pin<Box<Sleep>>>,
}

impl TimedBody {
    /// Gives a body a deadline, counted from now.
    pub fn wrap(body: Body) -> Body {
        if body.is_end_stream() {
            return body;
        }
        Body::new(Self {
            rest: Some(body),
            deadline: Instant::now() + BODY_TIMEOUT,
            timer: None,
        })
    }
}

impl HttpBody for TimedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let Self {
            rest,
            deadline,
            timer,
        } = self.get_mut();
        let Some(body) = rest else {
            return Poll::Ready(None);
        };
        let frame = match Pin::new(&mut *body).poll_frame(cx) {
            Poll::Ready(frame) => frame,
            Poll::Pending => {
                let timer = timer.get_or_insert_with(|| Box::pin(sleep_until(*deadline)));
                timer.as_mut().reset(*deadline);
                ready!(timer.as_mut().poll(cx));
                Some(Err(axum::Error::new(io::Error::new(
                    io::ErrorKind::TimedOut,
                    "it arrived too slowly",
                ))))
            }
        };
        match &frame {
            Some(Ok(frame)) if !body.is_end_stream() => {
                let bytes = frame.data_ref().map_or(0, Bytes::len);
                let earned = Duration::from_secs(bytes as u64) / BODY_BYTES_PER_SECOND;
                // The cap keeps a client from saving up time with a fast start, and then stalling.
                *deadline = (*deadline + earned).min(Instant::now() + BODY_TIMEOUT);
            }
            _ => *rest = None,
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        self.rest
            .as_ref()
            .map_or(SizeHint::with_exact(0), Body::size_hint)
    }
}

impl Drop for TimedBody {
    /// Reads and discards the rest of the body. Most clients write all of a request before they
    /// read, and would otherwise see a reset connection instead of the answer that says why it was
    /// refused.
    fn drop(&mut self) {
        if let Some(mut body) = self.rest.take() {
            tokio::spawn(timeout(BODY_TIMEOUT, async move {
                while let Some(Ok(_)) = body.frame().await {}
            }));
        }
    }
}
