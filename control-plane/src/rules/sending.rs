//! Which of a webhook's deliveries is attempted next.

use super::breaker::Phase;
use super::credit::Credit;
use super::queue::Front;
use super::retry;
use super::tenant::{Context, Grant};
use super::webhook::Webhook;
use crate::domain::{Attempt, ErrorKind, Lane, Lease, Pending, Seq};
use crate::limits;

/// The lanes that send, in the order in which they are served.
const SENDING: [Lane; 6] = [Lane::Test, Lane::Redelivery, Lane::Retry, Lane::Fresh, Lane::BulkRetry, Lane::BulkFresh];

/// The lanes whose due attempts an open breaker spends.
pub const SPENDING: [Lane; 5] = [Lane::Retry, Lane::Fresh, Lane::OverdueFollower, Lane::BulkRetry, Lane::BulkFresh];

/// A webhook's next attempt.
#[derive(Clone, Copy, PartialEq)]
pub struct Next {
    pub lane: Lane,
    pub seq: Seq,
    pub step: Step,
}

/// What is to be done about it.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Send,
    SendAsProbe,
    SpendUnsent,
    /// It is not loaded, and nothing may pass it. It goes in another turn.
    Wait,
}

impl Webhook {
    /// How many deliveries of a lane could be sent now.
    pub(super) fn room_to_send(&self, lane: Lane, credit: &Credit, cx: &Context) -> usize {
        let open = match lane {
            _ if cx.held || self.queue.count(lane) == 0 || !SENDING.contains(&lane) => false,
            Lane::Test => true,
            _ if self.state.paused.is_some() => false,
            Lane::Redelivery => true,
            _ => matches!(Phase::of(&self.state.breaker, cx.now), Phase::Closed | Phase::Cooled),
        };
        if !open {
            return 0;
        }
        let in_flight = self.in_flight();
        let slots = credit.slots(false).max(usize::from(in_flight == 0 && credit.slots(true) > 0));
        let free = self.max_concurrency.unwrap_or(0).saturating_sub(in_flight) as usize;
        free.min(slots).min(if lane.is_paced() { cx.pace().room() } else { usize::MAX })
    }

    /// How many attempts of a lane the breaker could spend now.
    pub(super) fn room_to_spend(&self, lane: Lane, cx: &Context) -> usize {
        match lane {
            _ if !self.spends_for_breaker(cx) || !SPENDING.contains(&lane) => 0,
            Lane::Retry | Lane::BulkRetry => cx.settings.window,
            _ => cx.settings.window.min(cx.pace().room()),
        }
    }

    /// Its next attempt, if one can be made now.
    pub(super) fn next(&self, credit: &Credit, cx: &Context) -> Option<Next> {
        let first = |lane, step| match self.queue.front(lane, cx.now) {
            Front::Row(row) => Some(Next { lane, seq: row.seq(), step }),
            Front::Unloaded(seq) => Some(Next { lane, seq, step: Step::Wait }),
            Front::Nothing => None,
        };
        let cooled = Phase::of(&self.state.breaker, cx.now) == Phase::Cooled;
        let mut sending = SENDING.into_iter().filter(|lane| self.room_to_send(*lane, credit, cx) > 0);
        let mut spending = SPENDING.into_iter().filter(|lane| self.room_to_spend(*lane, cx) > 0);
        let send = sending.find_map(|lane| match lane {
            _ if cooled && Lane::REGULAR.contains(&lane) => self.probe(credit, cx),
            _ => first(lane, Step::Send),
        });
        send.or_else(|| spending.find_map(|lane| first(lane, Step::SpendUnsent)))
    }

    /// Makes the attempt that [`Webhook::next`] chose, and returns the bytes that it leased.
    pub(super) fn attempt(&mut self, next: Next, credit: &mut Credit, cx: &mut Context) -> u32 {
        let Some(row) = self.queue.get(next.seq) else { return 0 };
        if self.doom(row, cx).is_some() {
            self.end_doomed(cx);
            return 0;
        }
        match next.step {
            Step::Send | Step::SendAsProbe => return self.lease(next, credit, cx).unwrap_or(0),
            Step::SpendUnsent => self.spend_unsent(next.seq, ErrorKind::BreakerOpen, cx),
            Step::Wait => {}
        }
        0
    }

    /// Spends a delivery's attempt without sending it.
    pub(super) fn spend_unsent(&mut self, seq: Seq, why: ErrorKind, cx: &mut Context) {
        let Some(mut row) = self.queue.take(seq) else { return };
        if row.is_untried() {
            cx.use_pace();
        }
        self.record(&mut row, Attempt::unreported(cx.now, why), cx);
        let next = retry::spend(&mut row, cx.now, cx);
        if self.retry_or_fail(row, next, cx) {
            self.count_failed_delivery(cx);
        }
    }

    /// The oldest loaded delivery that was never sent, or else the one due longest.
    fn probe(&self, credit: &Credit, cx: &Context) -> Option<Next> {
        let lanes = Lane::REGULAR.into_iter().filter(|lane| self.room_to_send(*lane, credit, cx) > 0);
        for lane in lanes.clone() {
            if let Front::Unloaded(seq) = self.queue.front(lane, cx.now) {
                return Some(Next { lane, seq, step: Step::Wait });
            }
        }
        let sent_and_due = |row: &Pending| row.progress.successes_at_failure.map(|_| row.due_at);
        let row =
            lanes.flat_map(|lane| self.queue.due(lane, cx.now)).min_by_key(|row| (sent_and_due(row), row.seq()))?;
        Some(Next { lane: row.lane, seq: row.seq(), step: Step::SendAsProbe })
    }

    fn lease(&mut self, next: Next, credit: &mut Credit, cx: &mut Context) -> Option<u32> {
        let bytes = self.queue.get(next.seq)?.progress.bytes + limits::LEASE_OVERHEAD_BYTES;
        let stream = credit.take(self.in_flight() == 0, bytes)?;
        let mut row = self.queue.take(next.seq)?;
        if next.lane.is_paced() {
            cx.use_pace();
        }
        if next.step == Step::SendAsProbe {
            self.state.breaker.probe = Some(next.seq);
        }
        let health = &self.state.health;
        let lease =
            Lease { token: cx.random.u32(..), at: cx.now, timeout_ms: cx.policy().timeout_ms, epoch: health.epoch };
        row.delivery.history.go_to(health.url_version);
        row.progress.lease = Some(lease);
        cx.changes.grants.push(Grant {
            delivery: row.delivery.id,
            lease,
            body: row.delivery.history.body,
            stream,
            bytes,
        });
        let due_at = cx.now.plus(lease.timeout_ms + cx.settings.lease_margin_ms);
        self.queue.put(Pending { lane: Lane::Leased, due_at, ..row });
        Some(bytes)
    }
}
