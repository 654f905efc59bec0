//! The dispatcher's side of the lease protocol: one task that connects, offers credit, reports and
//! drains.

mod credit;
mod explain;
mod replicas;
mod stream;
mod work;

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};
use malote_proto::lease::{Hello, LeaseRequest, LeaseResponse};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tokio_util::sync::CancellationToken;

use credit::Credit;
use replicas::MAX_BACKOFF;
pub use replicas::Replicas;
use stream::Stream;
pub use work::CAPACITY_BYTES;
use work::Work;

use crate::egress::Egress;

/// How often a heartbeat is sent and timers are looked at.
const TICK: Duration = Duration::from_millis(500);
/// The most outcomes in one message.
const REPORT_OUTCOMES: usize = 1000;
/// With this many outcomes unacknowledged, no more credit is offered.
const UNACKNOWLEDGED_OUTCOMES: usize = 16_384;
/// How long a drain tries to report after its last request has ended.
const LAST_REPORT: Duration = Duration::from_secs(10);
/// How long a dispatcher keeps the outcomes for an installation that it can't reach, once another
/// installation answers in its place.
const INSTALLATION_GONE: Duration = Duration::from_secs(120);

/// The state of the one task.
pub struct Control {
    replicas: Arc<Replicas>,
    /// What the dispatcher says of itself. Its `installation` is that of the latest stream.
    hello: Hello,
    /// When the dispatcher last had a stream.
    connected_at: Instant,
    /// Whether the stream that is being opened must lead to the installation in `hello`.
    is_bound: bool,
    work: Work,
    /// The last stream is the current one. Any before it are closing, and are kept for their
    /// acknowledgements.
    streams: Vec<Stream>,
    opening: Option<BoxFuture<'static, (Stream, LeaseResponse)>>,
    /// How many streams in a row have ended soon after they began.
    short_streams: u32,
    ready: Arc<AtomicBool>,
    draining: bool,
    /// Whether the control plane gives this dispatcher only probes.
    suspect: bool,
    /// When a drain stops trying to report.
    give_up_at: Option<Instant>,
}

impl Control {
    /// A dispatcher with this many slots, not yet connected.
    pub fn new(replicas: Replicas, egress: Egress, slots: u32, ready: Arc<AtomicBool>) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "dispatcher".to_owned());
        let hello = Hello {
            id: format!("{host}-{:08x}", fastrand::u32(..)),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            concurrency: slots,
            capacity_bytes: CAPACITY_BYTES,
            features: vec![malote_proto::lease::OAUTH2_PARAMETERS.to_owned()],
            installation: String::new(),
        };
        Self {
            replicas: Arc::new(replicas),
            hello,
            connected_at: Instant::now(),
            is_bound: false,
            work: Work::new(egress, slots),
            streams: Vec::new(),
            opening: None,
            short_streams: 0,
            ready,
            draining: false,
            suspect: false,
            give_up_at: None,
        }
    }

    /// Runs until `drain` is cancelled and the drain is over.
    pub async fn run(mut self, drain: CancellationToken) {
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut drain = std::pin::pin!(drain.cancelled());
        while !self.has_drained() {
            self.keep_connected();
            tokio::select! {
                (index, heard) = next_response(&mut self.streams) => match heard {
                    Ok(response) => self.hear(index, &response),
                    Err(cause) => self.lose(index, &cause),
                },
                ended = self.work.next_ended() => self.work.collect(ended).await,
                Some((stream, first)) = OptionFuture::from(self.opening.as_mut()) => self.adopt(stream, &first),
                _ = ticks.tick() => self.tick(),
                () = &mut drain, if !self.draining => {
                    self.draining = true;
                    self.send_heartbeats();
                }
            }
            self.report();
        }
    }

    /// Starts opening a stream if one is needed. A closing one takes outcomes meanwhile.
    fn keep_connected(&mut self) {
        let connected = !self.streams.is_empty();
        self.ready
            .store(connected && !self.draining, Ordering::Relaxed);
        let needed = match self.draining {
            true => !connected && !self.work.unreported.is_empty(),
            false => self.streams.last().is_none_or(|current| current.closing),
        };
        if connected {
            self.connected_at = Instant::now();
        }
        // Only its own installation can record an outcome. Another would acknowledge it, and the
        // request would be repeated.
        let is_bound = connected || self.work.is_busy();
        if self.is_bound != is_bound {
            self.is_bound = is_bound;
            self.opening = None;
        }
        if needed && self.opening.is_none() {
            let replicas = self.replicas.clone();
            let clock_zero = self.work.clock_zero;
            let installation = if is_bound {
                self.hello.installation.clone()
            } else {
                String::new()
            };
            let hello = LeaseRequest {
                hello: Some(Hello {
                    installation,
                    ..self.hello.clone()
                }),
                ..self.message()
            };
            let pause = replicas::backoff(self.short_streams);
            self.opening = Some(Box::pin(async move {
                sleep(pause).await;
                replicas
                    .open(|| LeaseRequest {
                        clock_ms: clock_ms(clock_zero),
                        ..hello.clone()
                    })
                    .await
            }));
        }
    }

    fn adopt(&mut self, stream: Stream, first: &LeaseResponse) {
        if self.streams.is_empty() {
            tracing::info!(
                replica = %stream.replica,
                id = self.hello.id,
                "connected to the control plane"
            );
        }
        self.opening = None;
        self.hello.installation.clone_from(&first.installation);
        self.short_streams = self.short_streams.saturating_add(1);
        self.streams.push(stream);
        self.work.account.start_stream();
        self.hear(self.streams.len() - 1, first);
        self.send_heartbeats();
    }

    fn hear(&mut self, index: usize, response: &LeaseResponse) {
        self.streams[index].hear(response);
        if index + 1 == self.streams.len() {
            self.note_suspicion(response.suspect);
        }
        self.work.start(response, self.draining);
        if self.streams.len() > 1 && self.streams[0].unacknowledged() == 0 {
            self.streams.remove(0);
        }
    }

    fn note_suspicion(&mut self, suspect: bool) {
        match (std::mem::replace(&mut self.suspect, suspect), suspect) {
            (false, true) => tracing::warn!(
                id = self.hello.id,
                last_failure = self.work.last_failure,
                "this dispatcher is suspect: it fails to reach receivers that its peers reach, and \
                 gets only probes; check its DNS, route, proxy, CA certificates and open files"
            ),
            (true, false) => tracing::info!(
                id = self.hello.id,
                "this dispatcher has recovered, and gets work again"
            ),
            _ => return,
        }
        self.work.metrics.suspect.set(u32::from(suspect));
    }

    fn lose(&mut self, index: usize, cause: &str) {
        let stream = self.streams.remove(index);
        if !stream.closing {
            tracing::warn!(replica = %stream.replica, cause, "lost the lease stream");
        }
        self.work.unreported.extend(stream.into_unacknowledged());
    }

    /// Gives up on an installation that has been gone for long, once another one has answered in
    /// its place.
    fn leave_if_replaced(&mut self) {
        let is_gone = self.streams.is_empty() && self.connected_at.elapsed() >= INSTALLATION_GONE;
        if is_gone && self.work.in_flight == 0 && self.work.is_busy() && self.replicas.has_refused()
        {
            let installation = &self.hello.installation;
            let outcomes = std::mem::take(&mut self.work.unreported).len();
            tracing::warn!(
                installation,
                outcomes,
                "leaving an installation that is gone; it would repeat those requests"
            );
        }
    }

    fn tick(&mut self) {
        self.leave_if_replaced();
        while let Some(silent) = self.streams.iter().position(Stream::is_silent) {
            self.lose(silent, "it went silent");
        }
        if self
            .streams
            .last()
            .is_some_and(|current| current.opened_at.elapsed() >= MAX_BACKOFF)
        {
            self.short_streams = 0;
        }
        self.work.tick();
        self.send_heartbeats();
        self.work.metrics.in_flight.set(self.work.in_flight);
        self.work
            .metrics
            .unacknowledged
            .set(self.unacknowledged() as f64);
        self.work
            .metrics
            .connected
            .set(u32::from(!self.streams.is_empty()));
    }

    fn send_heartbeats(&mut self) {
        let heartbeat = self.message();
        for stream in &mut self.streams {
            stream.send(heartbeat.clone(), Vec::new());
        }
    }

    /// Sends the current stream any outcomes and credit that are waiting.
    fn report(&mut self) {
        // Without acknowledgements, more leases would only pile up more outcomes.
        let wants_leases = !self.draining && self.unacknowledged() < UNACKNOWLEDGED_OUTCOMES;
        let message = self.message();
        let Some(current) = self.streams.last_mut() else {
            return;
        };
        let mut offer = if wants_leases && !current.closing {
            self.work.account.offer()
        } else {
            Credit::default()
        };
        let unreported = &mut self.work.unreported;
        while offer != Credit::default() || !unreported.is_empty() {
            let Credit { slots, bytes } = std::mem::take(&mut offer);
            let outcomes = unreported
                .drain(..unreported.len().min(REPORT_OUTCOMES))
                .collect();
            current.send(
                LeaseRequest {
                    credit_slots: slots as u32,
                    credit_bytes: bytes as u64,
                    ..message.clone()
                },
                outcomes,
            );
        }
    }

    /// What every message says.
    fn message(&self) -> LeaseRequest {
        LeaseRequest {
            clock_ms: clock_ms(self.work.clock_zero),
            in_flight: self.work.in_flight,
            draining: self.draining,
            ..LeaseRequest::default()
        }
    }

    fn unacknowledged(&self) -> usize {
        self.work.unreported.len()
            + self
                .streams
                .iter()
                .map(Stream::unacknowledged)
                .sum::<usize>()
    }

    /// Whether no lease is in hand or on its way, and every outcome is committed or can no longer
    /// be.
    fn has_drained(&mut self) -> bool {
        if !self.draining || self.work.in_flight > 0 {
            return false;
        }
        let outcomes = self.unacknowledged();
        let out_of_time = Instant::now()
            >= *self
                .give_up_at
                .get_or_insert_with(|| Instant::now() + LAST_REPORT);
        if out_of_time && outcomes > 0 {
            tracing::warn!(
                outcomes,
                "no control plane took the last outcomes; those requests will be made again"
            );
        }
        out_of_time || (outcomes == 0 && self.streams.iter().all(|stream| stream.closing))
    }
}

fn clock_ms(zero: Instant) -> u64 {
    zero.elapsed().as_millis() as u64
}

/// The next message or end of any stream, with that stream's index.
async fn next_response(streams: &mut [Stream]) -> (usize, Result<LeaseResponse, String>) {
    poll_fn(|context| {
        let mut polls = streams
            .iter_mut()
            .enumerate()
            .map(|(index, stream)| stream.poll_response(context).map(|heard| (index, heard)));
        polls.find(Poll::is_ready).unwrap_or(Poll::Pending)
    })
    .await
}
