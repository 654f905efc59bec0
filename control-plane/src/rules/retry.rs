//! The retry schedule.

use super::input::Report;
use super::tenant::Context;
use super::webhook::Webhook;
use crate::domain::{Hurry, Lane, Pending, Place, Policy, Seq, Time};
use crate::limits;

/// Moves a delivery one step along its schedule, and returns when its next attempt is due, if it has one left.
pub fn spend(row: &mut Pending, ended_at: Time, cx: &mut Context) -> Option<Time> {
    let policy = &cx.config.policy;
    let delay = *policy.retry_delays_ms.get(row.progress.spent as usize).filter(|_| !row.is_test())?;
    row.progress.spent += 1;
    let factor = 1.0 + policy.jitter * (2.0 * cx.random.f64() - 1.0);
    Some(ended_at.plus(((delay as f64 * factor).round() as u64).max(1)))
}

/// Makes a retry wait for the answer's `Retry-After`, if the policy honours it and it is later.
pub fn postpone(due_at: Time, report: &Report, ended_at: Time, policy: &Policy) -> Time {
    let honoured = policy.honor_retry_after && matches!(report.attempt.status_code, Some(429 | 503));
    if honoured { due_at.max(ended_at.plus(report.retry_after_ms.min(limits::RETRY_AFTER_MS))) } else { due_at }
}

impl Webhook {
    /// Makes every waiting retry due now. However many there are, a turn moves only a window of them.
    pub(super) fn hurry_retries(&mut self, cx: &Context) {
        let hurry = Hurry { since: cx.now, from: Place(cx.now.plus(1), Seq(0)) };
        for lane in [Lane::Retry, Lane::BulkRetry] {
            if self.queue.count(lane) > 0 {
                self.queue.rest.hurries.insert(lane, hurry);
            }
        }
    }

    /// Brings a lane's loaded retries forward. Those from `next` on are for a later turn.
    pub(super) fn hurry_loaded(&mut self, lane: Lane, next: Option<Place>) {
        let Some(Hurry { since, .. }) = self.queue.rest.hurries.remove(&lane) else { return };
        let was_waiting = |row: &&Pending| {
            row.due_at > since && row.delivery.history.attempts.iter().all(|attempt| attempt.at < since)
        };
        let waiting: Vec<_> = self.queue.due(lane, Time(i64::MAX)).filter(was_waiting).map(Pending::seq).collect();
        for seq in waiting {
            if let Some(row) = self.queue.take(seq) {
                self.queue.put(Pending { due_at: since, ..row });
            }
        }
        self.queue.rest.hurries.extend(next.map(|from| (lane, Hurry { since, from })));
    }
}
