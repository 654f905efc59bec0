//! Accepts connections, and serves HTTP/1 and HTTP/2 on them until told to stop.

use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use futures_util::TryFutureExt;
use http::Request;
use http_body_util::BodyExt;
use hyper::body::{Body as HttpBody, Incoming};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::Service;

use super::StartError;
use super::watchdog::{HEAD_TIMEOUT, Watchdog};

/// The most bytes in a request's line and headers.
const HEAD_BYTES: usize = 64 << 10;
/// How often a silent HTTP/2 client is pinged, and how long it has to answer.
const PING_INTERVAL: Duration = Duration::from_secs(20);
/// The flow-control window of an HTTP/2 stream. It is large enough for a batch to arrive without
/// waiting for a window update.
const STREAM_WINDOW_BYTES: u32 = 2 << 20;
/// The flow-control window of an HTTP/2 connection.
const CONNECTION_WINDOW_BYTES: u32 = 4 << 20;
/// The most bytes in an HTTP/2 frame.
const FRAME_BYTES: u32 = 256 << 10;
/// The most requests in progress on one HTTP/2 connection.
const STREAMS_PER_CONNECTION: u32 = 1_024;
/// How many connections may wait to be accepted.
const ACCEPT_BACKLOG: u32 = 4_096;
/// How long to wait when accepting fails, as it does while the process is out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// How long a closing connection with no request in progress gets to flush its data and send
/// HTTP/2's `GOAWAY`.
const CLOSE_GRACE: Duration = Duration::from_secs(1);
/// How long requests in progress may take to finish when the server stops.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);

/// A bound address.
pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
    tls: Option<TlsAcceptor>,
}

impl Listener {
    /// Binds the address that `flag` gave.
    pub fn bind(
        flag: &'static str,
        address: SocketAddr,
        tls: Option<TlsAcceptor>,
    ) -> Result<Self, StartError> {
        let bind = || {
            let socket = if address.is_ipv4() {
                TcpSocket::new_v4()
            } else {
                TcpSocket::new_v6()
            }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            Ok(Self {
                address: socket.local_addr()?,
                socket: socket.listen(ACCEPT_BACKLOG)?,
                tls,
            })
        };
        bind().map_err(|cause| StartError::Listen {
            flag,
            address,
            cause,
        })
    }

    /// Serves `router`, with each request's body passed through `wrap`. After `stop` it takes no
    /// more requests, and returns when those in progress are answered or out of time.
    pub async fn serve(self, router: Router, wrap: fn(Body) -> Body, stop: CancellationToken) {
        let connections = TaskTracker::new();
        while let Some(accepted) = stop.run_until_cancelled(self.socket.accept()).await {
            match accepted {
                Ok((stream, _)) => {
                    // Each connection gets a child token, so that connections don't contend for the
                    // parent's lock each time they are polled.
                    let connection = Connection {
                        router: router.clone(),
                        wrap,
                        stop: stop.child_token(),
                    };
                    connections.spawn(connection.open(stream, self.tls.clone()));
                }
                Err(cause) => {
                    tracing::warn!(%cause, "cannot accept a connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
        drop(self.socket);
        connections.close();
        connections.wait().await;
    }
}

struct Connection {
    router: Router,
    wrap: fn(Body) -> Body,
    stop: CancellationToken,
}

impl Connection {
    async fn open(self, stream: TcpStream, tls: Option<TlsAcceptor>) {
        // This fails only if the client has already gone, which the first read will show.
        let _ = stream.set_nodelay(true);
        let Some(tls) = tls else {
            return self.serve(stream).await;
        };
        match self
            .stop
            .run_until_cancelled(timeout(HEAD_TIMEOUT, tls.accept(stream)))
            .await
        {
            Some(Ok(Ok(stream))) => Box::pin(self.serve(stream)).await,
            Some(Ok(Err(cause))) => tracing::debug!(%cause, "a TLS handshake failed"),
            Some(Err(_)) | None => {}
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) {
        let watchdog = Watchdog::default();
        let requests = TaskTracker::new();
        let service = service_fn(|request: Request<Incoming>| {
            let busy = watchdog.request_began(request.version());
            let in_progress = requests.token();
            let answer = self
                .router
                .clone()
                .call(request.map(|body| (self.wrap)(Body::new(body))));
            answer.map_ok(move |answer| answer.map(|body| with_guard((busy, in_progress), body)))
        });
        let protocols = protocols();
        let mut connection =
            pin!(protocols.serve_connection(TokioIo::new(watchdog.watch(stream)), service));
        tokio::select! {
            biased;
            _ = connection.as_mut() => return,
            () = watchdog.overdue() => {}
            () = self.stop.cancelled() => {}
        }
        connection.as_mut().graceful_shutdown();
        tokio::select! {
            _ = connection => {}
            _ = timeout(DRAIN_TIMEOUT, no_request_in_progress(&requests)) => {}
        }
    }
}

/// Wraps a response's body so that `guard` lives until the body has been sent. So a lease stream
/// counts as a request in progress until it ends.
fn with_guard(
    guard: impl Send,
    body: Body,
) -> impl HttpBody<Data = Bytes, Error = axum::Error> + Send {
    body.map_err(move |error| {
        let _kept = &guard;
        error
    })
}

/// Returns when no request is in progress. hyper alone would also wait for an idle client to
/// acknowledge the `GOAWAY`.
async fn no_request_in_progress(requests: &TaskTracker) {
    requests.close();
    loop {
        requests.wait().await;
        sleep(CLOSE_GRACE).await;
        if requests.is_empty() {
            return;
        }
    }
}

fn protocols() -> Builder<TokioExecutor> {
    let mut protocols = Builder::new(TokioExecutor::new());
    protocols
        .http1()
        .header_read_timeout(None)
        .max_buf_size(HEAD_BYTES);
    protocols
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_INTERVAL)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .max_frame_size(FRAME_BYTES)
        .max_concurrent_streams(STREAMS_PER_CONNECTION)
        .max_header_list_size(HEAD_BYTES as u32);
    protocols
}
