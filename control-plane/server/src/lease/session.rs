//! One stream, from the dispatcher's hello to its end.

use std::sync::Arc;
use std::time::Duration;

use malote_proto::lease::{Hello, LeaseRequest, LeaseResponse, OAUTH2_PARAMETERS};
use malote_rules::domain::{Amount, DispatcherTag, Time};
use malote_rules::planner::timing::{HEARTBEAT, STREAM_SILENCE};
use malote_store::Database;
use malote_store::fleet::dispatchers::{self, Dispatcher};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};
use tonic::{Status, Streaming};

use super::LeaseServer;
use super::fair_queue::FairQueue;
use super::reports::Reports;
use super::wire::{self, Clock};
use crate::scheduler::{Leased, Stream};

/// The acknowledgements that may wait for leases or a heartbeat to travel with.
const ACKNOWLEDGEMENTS_HELD: usize = 32;
/// How long a stream lasts, give or take a quarter, so that dispatchers spread over new replicas.
const STREAM_LIFETIME: Duration = Duration::from_secs(240);

/// A dispatcher's stream.
pub struct Session {
    server: LeaseServer,
    stream: Stream,
    fair_queue: FairQueue<Leased>,
    responses: mpsc::Sender<Result<LeaseResponse, Status>>,
    /// Takes the numbers of reports as they are committed.
    recorded: mpsc::UnboundedSender<u64>,
    /// Such numbers that wait for the next message.
    acknowledged: Vec<u64>,
    open_reports: Reports,
    in_flight: watch::Sender<u32>,
    /// Its latest reading, which is also when it was last heard.
    clock: Clock,
    draining: bool,
    /// The one that the dispatcher was told it serves.
    installation: Arc<str>,
}

impl Session {
    /// Serves a stream until it ends.
    pub async fn run(
        server: LeaseServer,
        mut requests: Streaming<LeaseRequest>,
        responses: mpsc::Sender<Result<LeaseResponse, Status>>,
    ) {
        let Ok(Ok(Some(mut first))) = timeout(STREAM_SILENCE, requests.message()).await else {
            return;
        };
        let installation = server.database.installation();
        let hello = match welcome(first.hello.take(), &installation) {
            Ok(hello) => hello,
            Err(refusal) => return drop(responses.try_send(Err(refusal))),
        };
        responses
            .try_send(Ok(LeaseResponse {
                installation: installation.to_string(),
                ..LeaseResponse::default()
            }))
            .ok();
        tracing::info!(dispatcher = ?hello.id, concurrency = hello.concurrency, "a dispatcher connected");
        let (recorded, reports) = mpsc::unbounded_channel();
        let (in_flight, load) = watch::channel(first.in_flight);
        let presence =
            malote_tasks::spawn(show_presence(server.database.clone(), hello.clone(), load));
        let mut session = Self {
            stream: server
                .scheduler
                .open_stream(DispatcherTag::of(&hello.id), capacity(&hello)),
            fair_queue: FairQueue::default(),
            server,
            responses,
            recorded,
            acknowledged: vec![],
            open_reports: Reports::default(),
            in_flight,
            clock: Clock::new(first.clock_ms),
            draining: false,
            installation,
        };

        let result = session.converse(first, requests, reports).await;
        let Self {
            server,
            stream,
            fair_queue,
            responses,
            in_flight,
            draining,
            ..
        } = session;
        if let Err(status) = &result {
            tracing::warn!(dispatcher = ?hello.id, cause = status.message(), "a dispatcher's stream broke");
            responses.try_send(Err(status.clone())).ok();
        }
        drop((responses, in_flight));
        stream.close(fair_queue.collect()).await;
        presence.await.ok();
        // Otherwise it has only moved to another stream.
        if draining || result.is_err() {
            dispatchers::forget(&server.database, &hello.id).await.ok();
        }
    }

    async fn converse(
        &mut self,
        first: LeaseRequest,
        mut requests: Streaming<LeaseRequest>,
        mut reports: mpsc::UnboundedReceiver<u64>,
    ) -> Result<(), Status> {
        self.hear(first)?;
        let retire_at = Instant::now() + STREAM_LIFETIME.mul_f64(0.75 + fastrand::f64() / 2.0);
        let stopping = self.server.closing.clone();
        let mut heartbeat = interval(HEARTBEAT / 2);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let responses = self.responses.clone();
        let (mut withdrawn, mut has_all_leases, mut closed_at) = (false, false, None);
        loop {
            if has_all_leases && self.fair_queue.is_empty() && closed_at.is_none() {
                closed_at = Some(Instant::now());
                self.say(LeaseResponse {
                    closing: true,
                    ..LeaseResponse::default()
                })
                .await?;
            }
            tokio::select! {
                biased;
                leases = self.stream.next(), if !has_all_leases => match leases {
                    Some(leases) => leases.into_iter().for_each(|it| self.fair_queue.push(it.tenant.clone(), it.grant.bytes, it)),
                    None => has_all_leases = true,
                },
                Some(report) = reports.recv() => {
                    self.open_reports.close(report);
                    self.acknowledged.push(report);
                    // Otherwise they ride with the next leases or heartbeat.
                    if reports.is_empty() && (closed_at.is_some() || self.acknowledged.len() >= ACKNOWLEDGEMENTS_HELD) {
                        self.say(LeaseResponse::default()).await?;
                    }
                }
                _ = heartbeat.tick() => {
                    if self.clock.read_at.elapsed() > STREAM_SILENCE {
                        return Err(Status::deadline_exceeded("the dispatcher fell silent"));
                    }
                    if Instant::now() >= retire_at || self.server.scheduler.is_cut_off() {
                        self.stream.withdraw();
                    }
                    let late = self.open_reports.take_late();
                    self.say(LeaseResponse { late, ..LeaseResponse::default() }).await?;
                    if closed_at.is_some_and(|at| self.may_end(at.elapsed())) {
                        return Ok(());
                    }
                }
                () = stopping.cancelled(), if !withdrawn => {
                    withdrawn = true;
                    self.stream.withdraw();
                }
                // A message is made only once the stream has room for it, so that later leases can still go first.
                Ok(room) = responses.reserve(), if !self.fair_queue.is_empty() => {
                    let leases = wire::leases(&mut self.fair_queue, self.clock, self.server.scheduler.lease_margin_ms());
                    room.send(Ok(self.completed(leases)));
                }
                request = requests.message() => match request? {
                    Some(request) => self.hear(request)?,
                    None => return Ok(()),
                },
            }
        }
    }

    /// Whether a stream that has been closing for so long is done. A dispatcher that drains keeps it for its outcomes.
    fn may_end(&self, closing_for: Duration) -> bool {
        let needed = self.draining
            && !self.server.closing.is_cancelled()
            && !self.server.scheduler.is_cut_off();
        !needed && (self.open_reports.is_empty() || closing_for > STREAM_SILENCE)
    }

    fn hear(&mut self, request: LeaseRequest) -> Result<(), Status> {
        if self.server.database.installation() != self.installation {
            return Err(Status::unavailable(
                "the database was replaced by another installation's",
            ));
        }
        self.clock = Clock::new(request.clock_ms);
        self.in_flight.send_replace(request.in_flight);
        if request.draining && !std::mem::replace(&mut self.draining, true) {
            self.stream.withdraw();
        }
        // Outcomes go in first, so that the turn which their slots wake finds them too.
        if !request.outcomes.is_empty() {
            let (recorded, report) = (self.recorded.clone(), request.report);
            let lease_ids = request
                .outcomes
                .iter()
                .map(|outcome| outcome.lease_id.clone())
                .collect();
            let outcomes = request
                .outcomes
                .into_iter()
                .filter_map(wire::outcome)
                .collect();
            let receipt = self
                .server
                .scheduler
                .report(outcomes, move || recorded.send(report).unwrap_or(()));
            self.open_reports.open(
                report,
                receipt.map_err(|error| Status::unavailable(error.to_string()))?,
                lease_ids,
            );
        }
        self.stream.offer(Amount {
            slots: request.credit_slots.into(),
            bytes: request.credit_bytes,
        });
        Ok(())
    }

    /// Adds what every message says.
    fn completed(&mut self, response: LeaseResponse) -> LeaseResponse {
        let acknowledged = std::mem::take(&mut self.acknowledged);
        LeaseResponse {
            acknowledged,
            suspect: self.stream.is_suspect(),
            ..response
        }
    }

    async fn say(&mut self, response: LeaseResponse) -> Result<(), Status> {
        let response = self.completed(response);
        let sent = self
            .responses
            .send_timeout(Ok(response), STREAM_SILENCE)
            .await;
        sent.map_err(|_| Status::unavailable("the dispatcher takes no messages"))
    }
}

/// Refuses a dispatcher that would send requests wrongly, or whose outcomes are not this installation's to acknowledge.
fn welcome(hello: Option<Hello>, installation: &str) -> Result<Hello, Status> {
    let hello = hello.ok_or_else(|| Status::invalid_argument("a stream must begin with hello"))?;
    if !hello
        .features
        .iter()
        .any(|feature| feature == OAUTH2_PARAMETERS)
    {
        let version = env!("CARGO_PKG_VERSION");
        return Err(Status::failed_precondition(format!(
            "this dispatcher is too old for a control plane of {version}; upgrade it"
        )));
    }
    if !hello.installation.is_empty() && hello.installation != installation {
        return Err(Status::failed_precondition(format!(
            "this replica is of the installation {installation}, and the dispatcher is working for {}; give \
             --control-plane the replicas of only one",
            hello.installation
        )));
    }
    Ok(hello)
}

fn capacity(hello: &Hello) -> Amount {
    Amount {
        slots: hello.concurrency.into(),
        bytes: hello.capacity_bytes,
    }
}

/// Lists a dispatcher in the fleet until `in_flight` loses its sender.
async fn show_presence(database: Database, hello: Hello, mut in_flight: watch::Receiver<u32>) {
    let (capacity, Hello { id, version, .. }) = (capacity(&hello), hello);
    let mut dispatcher = Dispatcher {
        id,
        version,
        capacity,
        in_flight: 0,
        last_seen_at: Time(0),
        suspect: false,
    };
    loop {
        dispatcher.in_flight = *in_flight.borrow();
        dispatchers::see(&database, &dispatcher).await.ok();
        if timeout(HEARTBEAT, in_flight.wait_for(|_| false))
            .await
            .is_ok()
        {
            return;
        }
    }
}
