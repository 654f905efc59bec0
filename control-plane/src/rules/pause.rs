//! The pause, which lasts until someone reactivates, and the counts that lead to it.

use super::input::Reply;
use super::tenant::Context;
use super::webhook::Webhook;
use crate::domain::{CancelReason, DropMark, Lane, Notice, PauseReason, Time, WhilePaused};

/// What a webhook does with an event that it wants.
#[derive(Clone, Copy, PartialEq)]
pub enum Intake {
    Queue,
    /// It is not sent, but can be replayed.
    LogCancelled,
    Refuse,
}

impl Webhook {
    /// What it does with a new event at present.
    pub(super) fn intake(&self, cx: &Context) -> Intake {
        match (self.state.paused, self.dropping(cx)) {
            (_, None) => Intake::Queue,
            (Some(PauseReason::Failures | PauseReason::Gone), Some(CancelReason::Paused)) => Intake::LogCancelled,
            (_, Some(_)) => Intake::Refuse,
        }
    }

    /// Pauses it, unless it is paused or deleted already. Returns how many pending deliveries that cancels, those in
    /// flight included, though they may yet succeed.
    pub(super) fn pause(&mut self, reason: PauseReason, cx: &mut Context) -> u64 {
        if self.state.paused.is_some() || self.max_concurrency.is_none() {
            return 0;
        }
        self.state.paused = Some(reason);
        self.state.paused_at = Some(cx.now);
        let pending = Lane::ALL.into_iter().filter(|lane| *lane != Lane::Test).map(|lane| self.queue.count(lane));
        let dropped = if self.dropping(cx).is_some() { pending.sum() } else { 0 };
        match (reason, dropped) {
            (PauseReason::Manual, _) => {}
            (_, 0) => cx.notify(self.no, Notice::Paused(reason)),
            _ => cx.notify(self.no, Notice::PausedAndDropped(reason, dropped)),
        }
        self.drop_unfinished(cx);
        dropped
    }

    /// Ends its pause, if it has one.
    pub(super) fn reactivate(&mut self, cx: &mut Context) -> Reply {
        if !cx.config.plan_has_webhooks {
            return Reply::Paused;
        }
        if self.state.paused.take().is_some() {
            self.state.paused_at = None;
            self.state.health.consecutive_failures = 0;
            self.start_afresh(cx);
            self.hurry_retries(cx);
        }
        Reply::Done
    }

    /// Follows a lost plan, a deletion, or a policy that now drops what it used to hold.
    pub(super) fn follow_plan(&mut self, cx: &mut Context) {
        if !cx.config.plan_has_webhooks {
            self.pause(PauseReason::Plan, cx);
        }
        self.drop_unfinished(cx);
    }

    /// Counts a delivery that succeeded.
    pub(super) fn count_success(&mut self, at: Time) {
        let health = &mut self.state.health;
        health.successes += 1;
        health.consecutive_failures = 0;
        health.failed_requests = 0;
        health.failing_since = None;
        health.last_delivery_at = health.last_delivery_at.max(Some(at));
    }

    /// Counts a delivery that ended `failed`.
    pub(super) fn count_failed_delivery(&mut self, cx: &mut Context) {
        let health = &mut self.state.health;
        health.consecutive_failures = health.consecutive_failures.saturating_add(1);
        health.last_failure_at = Some(cx.now);
        if cx.policy().pause_after_failed_deliveries.is_some_and(|most| health.consecutive_failures >= most) {
            self.pause(PauseReason::Failures, cx);
        }
    }

    /// Counts an attempt that was sent and failed. One that was `rejected`, with a status to give up on, shows a
    /// receiver that is up, so it leads to no pause by time.
    pub(super) fn count_failed_attempt(&mut self, status: Option<u16>, rejected: bool, at: Time, cx: &mut Context) {
        let health = &mut self.state.health;
        health.failed_requests = health.failed_requests.saturating_add(1);
        let failing_for = (!rejected).then(|| at.since(*health.failing_since.get_or_insert(at)));
        if status == Some(410) && cx.policy().pause_on_gone {
            self.pause(PauseReason::Gone, cx);
        } else if cx.policy().pause_after_failing_ms.is_some_and(|longest| failing_for >= Some(longest)) {
            self.pause(PauseReason::Failures, cx);
        }
    }

    /// Why it keeps no deliveries at present, if so.
    fn dropping(&self, cx: &Context) -> Option<CancelReason> {
        if self.max_concurrency.is_none() {
            return Some(CancelReason::Deleted);
        }
        if self.state.paused? == PauseReason::Plan || !cx.config.plan_has_webhooks {
            return Some(CancelReason::Plan);
        }
        (cx.policy().while_paused == WhilePaused::Drop).then_some(CancelReason::Paused)
    }

    fn drop_unfinished(&mut self, cx: &Context) {
        let Some(reason) = self.dropping(cx) else { return };
        if Lane::ALL.into_iter().any(|lane| self.queue.count(lane) > 0) {
            self.queue.drop_through(DropMark { through: cx.changes.state.last_seq, reason });
        }
    }
}
