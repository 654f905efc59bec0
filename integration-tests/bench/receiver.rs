//! The far end. It counts each event once, and verifies a sample of the signatures.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::TokioIo;
use malote_harness::Identity;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::task::AbortOnDropHandle;

use crate::publisher::Mark;

/// Every webhook's secret.
pub const SECRET: &str = "whsec_dGhlLWJlbmNobWFya3Mtc2VjcmV0LWtleQ==";

/// A run fails when nothing has arrived for so long.
const STALL: Duration = Duration::from_secs(60);

/// A server on loopback. `/instant` answers at once, `/slow` after a second, `/very-slow` after
/// ten, `/hanging` only after any deadline, and `/dead` with 503.
pub struct Receiver {
    pub address: SocketAddr,
    /// With no slash at the end.
    pub url: String,
    tally: Arc<Mutex<Tally>>,
    _server: AbortOnDropHandle<()>,
}

/// What has arrived of the present wave of events.
#[derive(Default)]
pub struct Tally {
    wave: u32,
    /// How many more times each event is to arrive.
    awaited: Vec<u8>,
    /// From publishing to arrival.
    pub latencies: Vec<Duration>,
    pub last_at: Option<Instant>,
    pub in_flight: usize,
    faults: Vec<String>,
}

impl Receiver {
    /// Starts one, over HTTPS if it is given a certificate.
    pub fn start(identity: Option<&Identity>) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let listener = socket.listen(4096).unwrap();
        let address = listener.local_addr().unwrap();
        let tally = Arc::default();
        let server = tokio::spawn(accept(listener, identity.cloned(), Arc::clone(&tally)));
        let url = format!(
            "{}://{address}",
            if identity.is_some() { "https" } else { "http" }
        );
        Self {
            address,
            url,
            tally,
            _server: AbortOnDropHandle::new(server),
        }
    }

    /// Begins a wave of events, each to arrive at so many webhooks, and returns its number. Others
    /// are not counted.
    pub fn expect(&self, events: usize, webhooks: u8) -> u32 {
        let mut tally = self.tally();
        *tally = Tally {
            wave: tally.wave + 1,
            awaited: vec![webhooks; events],
            in_flight: tally.in_flight,
            ..Tally::default()
        };
        tally.wave
    }

    /// Waits until every event of the wave has arrived, and returns when the last one did.
    pub async fn all_arrived(&self) -> Instant {
        let started = Instant::now();
        let all = {
            let tally = self.tally();
            tally.latencies.len()
                + tally
                    .awaited
                    .iter()
                    .map(|times| usize::from(*times))
                    .sum::<usize>()
        };
        loop {
            {
                let tally = self.tally();
                assert!(tally.faults.is_empty(), "{:?}", tally.faults.first());
                let last_at = tally.last_at.unwrap_or(started);
                if tally.latencies.len() == all {
                    return last_at;
                }
                assert!(
                    last_at.elapsed() < STALL,
                    "only {} of {all} arrived",
                    tally.latencies.len()
                );
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// The latency in milliseconds that this share of the wave's arrivals stayed within.
    pub fn latency_ms(&self, share: f64) -> f64 {
        let latencies = &mut self.tally().latencies;
        latencies.sort_unstable();
        latencies[(latencies.len() as f64 * share).ceil() as usize - 1].as_secs_f64() * 1e3
    }

    /// The present count.
    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap()
    }
}

impl Tally {
    fn count(&mut self, headers: &HeaderMap, body: &[u8]) {
        let Some(mark) = Mark::find(body).filter(|mark| mark.wave == self.wave) else {
            return;
        };
        let Some(left) = self.awaited[mark.number].checked_sub(1) else {
            return self
                .faults
                .push(format!("event {} arrived twice", mark.number));
        };
        self.awaited[mark.number] = left;
        self.latencies.push(mark.age());
        self.last_at = Some(Instant::now());
        if mark.number % 101 == 0
            && standardwebhooks::Webhook::new(SECRET)
                .unwrap()
                .verify(body, &unbranded(headers))
                .is_err()
        {
            self.faults
                .push(format!("event {} has a wrong signature", mark.number));
        }
    }
}

/// Svix sends the standard headers under its own name.
fn unbranded(headers: &HeaderMap) -> HeaderMap {
    let rename = |name: &str| name.replace("svix-", "webhook-").parse().unwrap();
    headers
        .iter()
        .map(|(name, value)| (rename(name.as_str()), value.clone()))
        .collect()
}

async fn accept(listener: TcpListener, identity: Option<Identity>, tally: Arc<Mutex<Tally>>) {
    let tls = identity.map(|identity| identity.acceptor(None));
    loop {
        let (stream, _) = listener.accept().await.unwrap();
        stream.set_nodelay(true).unwrap();
        let tls = tls.clone();
        let tally = tally.clone();
        tokio::spawn(async move {
            match tls {
                Some(tls) => serve(tls.accept(stream).await.ok()?, tally).await,
                None => serve(stream, tally).await,
            }
        });
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    tally: Arc<Mutex<Tally>>,
) -> Option<()> {
    http1::Builder::new()
        .serve_connection(
            TokioIo::new(stream),
            service_fn(|request| answer(request, &tally)),
        )
        .await
        .ok()
}

async fn answer(
    request: Request<Incoming>,
    tally: &Mutex<Tally>,
) -> Result<Response<Empty<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let body = body
        .collect()
        .await
        .map(|body| body.to_bytes())
        .unwrap_or_default();
    let seconds = match head.uri.path() {
        "/dead" => return Ok(Response::builder().status(503).body(Empty::new()).unwrap()),
        "/slow" => 1,
        "/very-slow" => 10,
        "/hanging" => 3600,
        _ => 0,
    };
    if seconds > 0 {
        tally.lock().unwrap().in_flight += 1;
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        tally.lock().unwrap().in_flight -= 1;
    }
    tally.lock().unwrap().count(&head.headers, &body);
    Ok(Response::default())
}
