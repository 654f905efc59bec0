//! A webhook during a turn, and the ways in which its deliveries move. The other modules add the rules.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::queue::Queue;
use super::scan::Asked;
use super::tenant::Context;
use crate::domain::{
    Attempt, Backlog, CancelReason, DeliveryId, Ending, Lane, Origin, Pending, Time, WebhookNo, WebhookState,
};

/// A webhook during a turn.
pub struct Webhook {
    pub no: WebhookNo,
    /// `None` once it is deleted.
    pub max_concurrency: Option<u32>,
    /// Its backlog is in `queue` for the length of the turn.
    pub state: WebhookState,
    pub queue: Queue,
    /// Keys whose head must be known before the turn ends.
    pub unsettled: BTreeSet<Arc<str>>,
    pub asked: Asked,
    /// As it is stored.
    before: Option<WebhookState>,
}

impl Webhook {
    /// Takes up a webhook where the last turn left it, and follows any change of its configuration since.
    pub fn open(no: WebhookNo, before: Option<WebhookState>, cx: &mut Context) -> Self {
        let subscription = cx.config.webhooks.get(&no);
        let url_version = subscription.map(|subscription| subscription.url_version);
        let mut state = before.clone().unwrap_or_default();
        if state.backlog.pending() == 0 {
            // Release 1 did not store since when nothing is pending, so none of its time of failing counts.
            state.health.idle_since = state.health.idle_since.or(state.health.failing_since);
        }
        let mut webhook = Self {
            no,
            max_concurrency: subscription.map(|subscription| subscription.max_concurrency),
            queue: Queue::new(std::mem::take(&mut state.backlog)),
            state,
            unsettled: BTreeSet::new(),
            asked: Asked::default(),
            before,
        };
        if let Some(version) = url_version.filter(|version| *version != webhook.state.health.url_version) {
            webhook.state.health.url_version = version;
            webhook.start_afresh(cx);
        }
        if cx.policy().breaker.is_none() {
            webhook.state.breaker = Default::default();
        }
        webhook.follow_plan(cx);
        webhook
    }

    /// Does what is due and needs no dispatcher, as far as the loaded rows go.
    pub fn do_chores(&mut self, cx: &mut Context) {
        self.end_doomed(cx);
        self.expire_leases(cx);
        self.settle_keys(cx);
        self.judge_followers(cx);
    }

    /// Adds what the turn did to the tenant's changes, and returns the webhook's new state.
    pub fn close(mut self, cx: &mut Context) -> WebhookState {
        self.tell_expired(cx);
        let mut closed = self.queue.close();
        self.state.health.note_pending(closed.backlog.pending() > 0, cx.now);
        for lost in closed.finished.iter_mut().filter(|finished| finished.ending != Ending::Succeeded) {
            lost.delivery.history.ended_at = Some(cx.now);
        }
        cx.changes.removed.extend(closed.removed.into_iter().map(|seq| DeliveryId { seq, webhook: self.no }));
        cx.changes.queued.extend(closed.written);
        cx.changes.finished.extend(closed.finished);

        let state = WebhookState { backlog: closed.backlog, ..self.state };
        if self.max_concurrency.is_none() && state.backlog == Backlog::default() {
            cx.changes.forgotten.push(self.no);
        } else if state != self.before.unwrap_or_default() {
            cx.changes.webhooks.push((self.no, state.clone()));
        }
        state
    }

    /// Its requests in flight.
    pub fn in_flight(&self) -> u32 {
        self.queue.count(Lane::Leased) as u32
    }

    /// Lines a delivery up for its next attempt, unless it was cancelled meanwhile. It must not be a follower.
    pub fn line_up(&mut self, row: Pending, due_at: Time, cx: &mut Context) {
        match self.doom(&row, cx) {
            Some(reason) => self.cancel(row, reason),
            None => self.place(row, due_at),
        }
    }

    /// Puts a delivery that is free to go in the lane of its next attempt.
    pub fn place(&mut self, mut row: Pending, due_at: Time) {
        let history = &row.delivery.history;
        row.lane = match (history.origin, row.is_untried(), history.bulk) {
            (Origin::Test, ..) => Lane::Test,
            (Origin::Redelivery(_), true, _) => Lane::Redelivery,
            (_, true, false) => Lane::Fresh,
            (_, true, true) => Lane::BulkFresh,
            (_, false, false) => Lane::Retry,
            (_, false, true) => Lane::BulkRetry,
        };
        // A first attempt keeps its place in the order of publishing.
        row.due_at = if row.is_untried() { row.seq().time() } else { due_at };
        self.queue.put(row);
    }

    /// Adds an attempt to a delivery's history.
    pub fn record(&self, row: &mut Pending, attempt: Attempt, cx: &mut Context) {
        cx.changes.attempts.push(attempt.error_kind);
        let history = &mut row.delivery.history;
        history.record(attempt);
        if history.cancel_reason == Some(CancelReason::Erased) {
            history.erase_excerpts();
        }
    }

    /// Ends a delivery as cancelled.
    pub fn cancel(&mut self, mut row: Pending, reason: CancelReason) {
        self.state.expired.untold += u64::from(reason == CancelReason::Expired);
        row.delivery.history.cancel_reason = Some(reason);
        self.finish(row, Ending::Cancelled);
    }

    /// Ends a delivery, which frees its ordering key.
    pub fn finish(&mut self, mut row: Pending, ending: Ending) {
        self.unsettled.extend(row.key.take());
        self.queue.finish(row, ending);
    }
}
