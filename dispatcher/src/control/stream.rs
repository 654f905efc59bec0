//! One lease stream, and the outcomes that were reported on it and are not acknowledged yet.

use std::collections::{BTreeMap, HashSet};
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::StreamExt;
use malote_proto::lease::{LateReport, LeaseRequest, LeaseResponse, Outcome};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::Instant;
use tonic::Streaming;

use super::explain::explain;

/// A stream that is silent for this long is given up.
const SILENCE: Duration = Duration::from_secs(5);

/// An outcome, and when it came about.
pub type Dated = (Outcome, Instant);

/// A stream to one replica.
pub struct Stream {
    pub replica: SocketAddr,
    pub opened_at: Instant,
    /// Whether the replica has said that no more leases come.
    pub closing: bool,
    requests: UnboundedSender<LeaseRequest>,
    responses: Streaming<LeaseResponse>,
    heard_at: Instant,
    last_report: u64,
    unacknowledged: BTreeMap<u64, Vec<Dated>>,
    unacknowledged_outcomes: usize,
}

impl Stream {
    /// A stream whose replica has just answered.
    pub fn new(
        replica: SocketAddr,
        requests: UnboundedSender<LeaseRequest>,
        responses: Streaming<LeaseResponse>,
    ) -> Self {
        let now = Instant::now();
        Self {
            replica,
            opened_at: now,
            closing: false,
            requests,
            responses,
            heard_at: now,
            last_report: 0,
            unacknowledged: BTreeMap::new(),
            unacknowledged_outcomes: 0,
        }
    }

    /// Sends `message` with `outcomes`, and keeps those until they are acknowledged.
    pub fn send(&mut self, mut message: LeaseRequest, outcomes: Vec<Dated>) {
        if !outcomes.is_empty() {
            let now = Instant::now();
            let aged = |(outcome, ended_at): &Dated| Outcome {
                age_ms: (now - *ended_at).as_millis().try_into().unwrap_or(u32::MAX),
                ..outcome.clone()
            };
            self.last_report += 1;
            message.report = self.last_report;
            message.outcomes = outcomes.iter().map(aged).collect();
            self.unacknowledged_outcomes += outcomes.len();
            self.unacknowledged.insert(self.last_report, outcomes);
        }
        // A broken stream shows on the receiving side.
        let _ = self.requests.send(message);
    }

    /// The next message, or why there will be none.
    pub fn poll_response(&mut self, context: &mut Context) -> Poll<Result<LeaseResponse, String>> {
        Poll::Ready(match ready!(self.responses.poll_next_unpin(context)) {
            Some(Ok(response)) => Ok(response),
            Some(Err(status)) => Err(explain(&status)),
            None => Err("the control plane ended it".to_owned()),
        })
    }

    /// Handles everything in a message except its leases.
    pub fn hear(&mut self, response: &LeaseResponse) {
        self.heard_at = Instant::now();
        self.closing |= response.closing;
        for report in &response.acknowledged {
            self.unacknowledged_outcomes -= self
                .unacknowledged
                .remove(report)
                .map_or(0, |outcomes| outcomes.len());
        }
        for LateReport {
            report,
            uncommitted,
        } in &response.late
        {
            let Some(outcomes) = self.unacknowledged.get_mut(report) else {
                continue;
            };
            let uncommitted = HashSet::<_>::from_iter(uncommitted);
            let committed =
                outcomes.extract_if(.., |(outcome, _)| !uncommitted.contains(&outcome.lease_id));
            self.unacknowledged_outcomes -= committed.count();
        }
    }

    /// Whether the replica, or the way to it, must be taken for dead.
    pub fn is_silent(&self) -> bool {
        self.heard_at.elapsed() >= SILENCE
    }

    /// How many outcomes await their acknowledgement.
    pub fn unacknowledged(&self) -> usize {
        self.unacknowledged_outcomes
    }

    /// Ends the stream. These outcomes have to be reported on another.
    pub fn into_unacknowledged(self) -> impl Iterator<Item = Dated> {
        self.unacknowledged.into_values().flatten()
    }
}
