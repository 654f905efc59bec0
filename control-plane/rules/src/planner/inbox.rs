//! Publishes and outcomes that wait for a turn, in bounded memory.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{AddAssign, SubAssign};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::rejection::Rejection;
use crate::decisions::weight::{WEBHOOK_ROWS, weight};
use crate::decisions::{Answer, Fate, Input, Outcome};
use crate::domain::TenantId;

/// About how long a row takes, for putting a tenant's events back behind other tenants'.
const ROW_TIME: Duration = Duration::from_micros(50);
/// The events that may wait for a turn. One tenant may have half.
const INBOX_EVENTS: usize = 40_000;
/// Their bytes, likewise.
const INBOX_BYTES: usize = 48 << 20;
/// The outcomes that may wait, in room of their own.
const INBOX_OUTCOMES: usize = 200_000;

/// An input, and who waits for it.
pub struct Submission<W> {
    pub input: Input,
    pub waiter: W,
    /// Its tenants in order, each with its part of the load.
    parts: Vec<(TenantId, Load)>,
    pub(super) load: Load,
    /// Whether it has nothing but outcomes of requests that succeeded.
    pub(super) only_successes: bool,
    pub(super) since: Instant,
    /// As of when its outcomes tell their age.
    aged_at: Instant,
    /// Its place in the inbox.
    place: QueuePosition,
    /// Set after a turn with it has failed.
    pub(super) not_before: Instant,
    /// Set once it has found one of its several tenants in a turn. From then on it reserves them all.
    pub(super) reserves: bool,
    /// Set once a turn has had to leave it out.
    pub(super) has_missed: bool,
}

/// When a submission is due its turn, and a number to tell equals apart.
pub(super) type QueuePosition = (Instant, u64);

/// A submission that has left the inbox, and what became of it.
pub type Finished<W, E> = (Submission<W>, Result<Answer, E>);

/// How much memory and work some submissions are.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Load {
    pub events: usize,
    pub bytes: usize,
    /// The rows that storing the events writes, by their weight.
    pub rows: usize,
    pub outcomes: usize,
    /// About how many webhooks' states a turn has to load and write for them, beyond each one's first.
    pub webhooks: usize,
}

impl Load {
    /// About how many rows of a turn it takes.
    pub fn weight(self) -> usize {
        self.rows + self.outcomes + self.webhooks * WEBHOOK_ROWS
    }

    fn fills(self, share_of_inbox: usize) -> bool {
        self.events * share_of_inbox >= INBOX_EVENTS || self.bytes * share_of_inbox >= INBOX_BYTES
    }
}

impl AddAssign for Load {
    fn add_assign(&mut self, other: Self) {
        self.events += other.events;
        self.bytes += other.bytes;
        self.rows += other.rows;
        self.outcomes += other.outcomes;
        self.webhooks += other.webhooks;
    }
}

impl SubAssign for Load {
    fn sub_assign(&mut self, other: Self) {
        self.events -= other.events;
        self.bytes -= other.bytes;
        self.rows -= other.rows;
        self.outcomes -= other.outcomes;
        self.webhooks -= other.webhooks;
    }
}

impl<W> Submission<W> {
    /// A batch of events, or outcomes, that has just arrived.
    pub fn new(input: Input, waiter: W, now: Instant) -> Self {
        let mut parts: BTreeMap<&TenantId, Load> = BTreeMap::new();
        for publication in input.publications() {
            let (data, deliveries) = (publication.event.data.len(), publication.subscribers.len());
            let bytes = data + size_of_val(&publication.subscribers[..]);
            let rows = weight(data) + deliveries.saturating_sub(1);
            let part = parts.entry(&publication.tenant).or_default();
            *part += Load {
                events: 1,
                bytes,
                rows,
                ..Load::default()
            };
            part.webhooks = part.webhooks.max(deliveries.saturating_sub(1));
        }
        if let Input::Outcomes(tenant, outcomes) = &input {
            let webhooks =
                BTreeSet::from_iter(outcomes.iter().map(|outcome| outcome.delivery.webhook)).len();
            parts.insert(
                tenant,
                Load {
                    outcomes: outcomes.len(),
                    webhooks: webhooks.saturating_sub(1),
                    ..Load::default()
                },
            );
        }
        let mut load = Load::default();
        parts.values().for_each(|part| load += *part);
        let parts = parts
            .into_iter()
            .map(|(tenant, part)| (tenant.clone(), part))
            .collect();
        let succeeded = |outcome: &Outcome| matches!(&outcome.fate, Fate::Attempted(it) if it.attempt.error_kind.is_none());
        Self {
            only_successes: matches!(&input, Input::Outcomes(_, outcomes) if outcomes.iter().all(succeeded)),
            input,
            waiter,
            parts,
            load,
            since: now,
            aged_at: now,
            place: (now, 0),
            not_before: now,
            reserves: false,
            has_missed: false,
        }
    }

    /// The tenants whose locks it needs, in order.
    pub fn tenants(&self) -> impl ExactSizeIterator<Item = &TenantId> + Clone {
        self.parts.iter().map(|(tenant, _)| tenant)
    }

    /// Adds the time that outcomes have waited to their age.
    pub(super) fn age(&mut self, now: Instant) {
        let Input::Outcomes(_, outcomes) = &mut self.input else {
            return;
        };
        let waited_ms = (now - std::mem::replace(&mut self.aged_at, now)).as_millis() as u64;
        for outcome in outcomes {
            if let Fate::Attempted(report) = &mut outcome.fate {
                report.age_ms += waited_ms;
            }
        }
    }

    pub(super) fn is_publish(&self) -> bool {
        self.load.events > 0
    }
}

/// The submissions of a replica for one shard. Their load counts until they are finished, so also while they are in a turn.
pub struct Inbox<W, E> {
    waiting: BTreeMap<QueuePosition, Submission<W>>,
    admitted: u64,
    load: Load,
    by_tenant: HashMap<TenantId, Load>,
    finished: Vec<Finished<W, E>>,
}

impl<W, E> Default for Inbox<W, E> {
    fn default() -> Self {
        let (waiting, admitted, load, by_tenant, finished) = Default::default();
        Self {
            waiting,
            admitted,
            load,
            by_tenant,
            finished,
        }
    }
}

impl<W, E> Inbox<W, E> {
    /// Fails if a submission has to be refused.
    pub fn check_room(&self, submission: &Submission<W>) -> Result<(), Rejection> {
        if !submission.is_publish() {
            if self.load.outcomes >= INBOX_OUTCOMES {
                return Err(Rejection::Overloaded);
            }
        } else if submission
            .tenants()
            .any(|tenant| self.load_of(tenant).fills(2))
        {
            return Err(Rejection::TenantOverloaded);
        } else if self.load.fills(1) && !self.is_modest(submission) {
            return Err(Rejection::Overloaded);
        }
        Ok(())
    }

    /// Takes a submission in.
    pub fn admit(&mut self, mut submission: Submission<W>) {
        // Events stand back by the time that their tenant's earlier ones will take, so that no flood holds up another
        // tenant. Outcomes free slots, and never do.
        let ahead = submission
            .tenants()
            .map(|tenant| self.load_of(tenant).rows)
            .max()
            .unwrap_or(0);
        let delay = ROW_TIME
            * if submission.is_publish() {
                ahead as u32
            } else {
                0
            };
        self.admitted += 1;
        submission.place = (submission.since + delay, self.admitted);

        self.load += submission.load;
        for (tenant, part) in &submission.parts {
            *self.by_tenant.entry(tenant.clone()).or_default() += *part;
        }
        self.put_back(submission);
    }

    /// Whether no submission is waiting or in a turn.
    pub fn is_empty(&self) -> bool {
        self.by_tenant.is_empty()
    }

    /// What a tenant has waiting or in a turn.
    pub fn load_of(&self, tenant: &TenantId) -> Load {
        self.by_tenant.get(tenant).copied().unwrap_or_default()
    }

    /// The waiting submissions, first due first.
    pub fn waiting(&self) -> impl ExactSizeIterator<Item = (QueuePosition, &Submission<W>)> {
        self.waiting
            .iter()
            .map(|(place, submission)| (*place, submission))
    }

    /// Has a waiting submission reserve its tenants from now on.
    pub fn reserve_for(&mut self, place: QueuePosition) {
        self.waiting
            .entry(place)
            .and_modify(|submission| submission.reserves = true);
    }

    /// Takes a submission out, for a turn.
    pub fn take(&mut self, place: QueuePosition) -> Option<Submission<W>> {
        self.waiting.remove(&place)
    }

    /// Gives a submission that was taken its place again.
    pub fn put_back(&mut self, submission: Submission<W>) {
        self.waiting.insert(submission.place, submission);
    }

    /// Ends a submission that was taken.
    pub fn finish(&mut self, submission: Submission<W>, result: Result<Answer, E>) {
        self.load -= submission.load;
        for (tenant, part) in &submission.parts {
            let Some(load) = self.by_tenant.get_mut(tenant) else {
                continue;
            };
            *load -= *part;
            if *load == Load::default() {
                self.by_tenant.remove(tenant);
            }
        }
        self.finished.push((submission, result));
    }

    /// The submissions that have ended since the last call.
    pub fn take_finished(&mut self) -> Vec<Finished<W, E>> {
        std::mem::take(&mut self.finished)
    }

    /// Whether a publish may enter a full inbox: it is small, its tenant has no other there, and there are few such.
    fn is_modest(&self, submission: &Submission<W>) -> bool {
        let spare = |used: usize, limit: usize| used < limit + limit / 2;
        !submission.load.fills(1000)
            && submission
                .tenants()
                .all(|tenant| self.load_of(tenant).events == 0)
            && spare(self.load.events, INBOX_EVENTS)
            && spare(self.load.bytes, INBOX_BYTES)
    }
}
