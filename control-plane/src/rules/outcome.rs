//! What the end of a lease means for its delivery and its webhook.

use super::input::{Outcome, Report};
use super::retry;
use super::tenant::Context;
use super::webhook::Webhook;
use crate::domain::{Attempt, Ending, ErrorKind, Lane, Lease, Pending, Seq, Time, Waiting};
use crate::limits;

impl Webhook {
    /// Takes a dispatcher's outcome. It counts once, with the current token, however late it is.
    pub(super) fn conclude(&mut self, outcome: &Outcome, cx: &mut Context) {
        let seq = outcome.delivery.seq;
        let current = self.queue.get(seq).and_then(|row| row.progress.lease);
        if current.is_none_or(|lease| lease.token != outcome.token) {
            return;
        }
        let Some((mut row, lease, probe)) = self.end_lease(seq) else { return };
        let Some(report) = &outcome.report else { return self.line_up(row, cx.now, cx) };

        let Report { attempt, age_ms, .. } = report;
        let attempt = Attempt {
            at: cx.now.minus(age_ms.saturating_add(attempt.duration_ms.into())).max(lease.at),
            timeout_ms: if attempt.error_kind == Some(ErrorKind::Timeout) { lease.timeout_ms } else { 0 },
            ..attempt.clone()
        };
        let (ended_at, failed) = (attempt.ended_at().min(cx.now), attempt.error_kind.is_some());
        self.record(&mut row, attempt, cx);
        if !row.is_test() {
            self.state.stats.count(cx.now, failed);
        }
        let sent = Sent { ended_at, probe, telling: !row.is_test() && lease.epoch == self.state.health.epoch };
        if failed { self.fail_attempt(row, report, sent, cx) } else { self.succeed(row, sent, cx) }
    }

    /// Takes back the loaded leases that have run out.
    pub(super) fn expire_leases(&mut self, cx: &mut Context) {
        let expired: Vec<_> = self.queue.due(Lane::Leased, cx.now).map(Pending::seq).collect();
        for seq in expired {
            let Some((mut row, lease, _)) = self.end_lease(seq) else { continue };
            self.record(&mut row, Attempt::unreported(lease.at, ErrorKind::LeaseLost), cx);
            row.progress.losses += 1;
            // A delivery that keeps losing its dispatcher may be what kills it.
            let spends = row.is_test() || (row.progress.losses > limits::FREE_LEASE_LOSSES && !cx.held);
            let next = if spends { retry::spend(&mut row, cx.now, cx) } else { Some(cx.now) };
            let telling = !row.is_test() && lease.epoch == self.state.health.epoch;
            if self.retry_or_fail(row, next, cx) && telling {
                self.count_failed_delivery(cx);
            }
        }
    }

    /// Lines a delivery up for `next`, and returns whether it has failed instead, with no attempt left.
    pub(super) fn retry_or_fail(&mut self, row: Pending, next: Option<Time>, cx: &Context) -> bool {
        let doom = self.doom(&row, cx);
        match (next, doom) {
            (_, Some(reason)) => self.cancel(row, reason),
            (Some(due_at), None) if row.lane.follows() => {
                self.queue.put(Pending { lane: Lane::TimedFollower, due_at, ..row })
            }
            (Some(due_at), None) => self.place(row, due_at),
            (None, None) => self.finish(row, Ending::Failed),
        }
        next.is_none() && doom.is_none()
    }

    /// Takes a leased row out of the queue, and tells whether it was the probe.
    fn end_lease(&mut self, seq: Seq) -> Option<(Pending, Lease, bool)> {
        let lease = self.queue.get(seq)?.progress.lease?;
        let mut row = self.queue.take(seq)?;
        row.progress.lease = None;
        Some((row, lease, self.state.breaker.probe.take_if(|probe| *probe == seq).is_some()))
    }

    fn succeed(&mut self, mut row: Pending, sent: Sent, cx: &mut Context) {
        if sent.telling {
            self.count_success(sent.ended_at);
            self.breaker_success(sent.probe, cx);
        }
        row.delivery.history.cancel_reason = None;
        self.finish(row, Ending::Succeeded);
    }

    fn fail_attempt(&mut self, mut row: Pending, report: &Report, sent: Sent, cx: &mut Context) {
        let status = report.attempt.status_code;
        let successes = self.state.health.successes;
        let previous = row.progress.successes_at_failure.replace(successes);
        let rejection = status.filter(|status| cx.policy().give_up_on.contains(status));
        let holding = cx.policy().breaker.filter(|breaker| breaker.mode == Waiting::Hold);

        // When the next attempt is, and whether the failure counts toward the breaker.
        let (next, counts) = match holding.zip(previous) {
            _ if rejection.is_some() => (None, false),
            // No success since its last failure: the receiver is down, which costs the delivery nothing.
            Some((breaker, then)) if then == successes => (Some(sent.ended_at.plus(breaker.cooldown_ms)), true),
            // Others got through, so the event is at fault. A probe that fails still costs a cooldown.
            Some(_) => (retry::spend(&mut row, sent.ended_at, cx), sent.probe),
            None => (retry::spend(&mut row, sent.ended_at, cx), true),
        };
        let next = next.map(|due_at| retry::postpone(due_at, report, sent.ended_at, cx.policy()));

        if next.is_some() {
            self.stall(&row);
        }
        if sent.telling && counts {
            self.breaker_failure(sent.probe, sent.ended_at, cx);
        }
        if let Some(status) = rejection.filter(|_| sent.telling) {
            self.breaker_rejection(status, cx);
        }
        let failed = self.retry_or_fail(row, next, cx);
        if sent.telling {
            // The attempt comes first, since a 410 says more than a count that it also completes.
            self.count_failed_attempt(status, rejection.is_some(), sent.ended_at, cx);
            if failed {
                self.count_failed_delivery(cx);
            }
        }
    }
}

/// The circumstances of a request that was sent.
#[derive(Clone, Copy)]
struct Sent {
    ended_at: Time,
    probe: bool,
    /// Whether it tells anything about the webhook: it is no test, and not from before a new URL or a reactivation.
    telling: bool,
}
