//! The breaker: a pause that ends by itself, after a cooldown and one probe.

use super::tenant::Context;
use super::webhook::Webhook;
use crate::domain::{Breaker, Notice, Time, Waiting, WebhookState};

/// Where a breaker stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Closed,
    /// Nothing is sent until this time.
    Cooling(Time),
    /// The next delivery that is due goes as the probe.
    Cooled,
    Probing,
}

impl Phase {
    /// A breaker's phase at a time.
    pub fn of(breaker: &Breaker, now: Time) -> Self {
        match breaker.retry_at {
            None => Self::Closed,
            Some(_) if breaker.probe.is_some() => Self::Probing,
            Some(until) if now < until => Self::Cooling(until),
            Some(_) => Self::Cooled,
        }
    }
}

/// Until when attempts that fall due are spent unsent, a hold of the fleet aside.
pub fn spends_until(state: &WebhookState, cx: &Context) -> Option<Time> {
    let spending = state.paused.is_none() && cx.policy().breaker.is_some_and(|breaker| breaker.mode == Waiting::Spend);
    match Phase::of(&state.breaker, cx.now) {
        Phase::Cooling(until) if spending => Some(until),
        _ => None,
    }
}

impl Webhook {
    /// Whether attempts that are due now are spent unsent.
    pub(super) fn spends_for_breaker(&self, cx: &Context) -> bool {
        !cx.held && spends_until(&self.state, cx).is_some()
    }

    /// Counts a success. While the breaker is open, only the probe's closes it.
    pub(super) fn breaker_success(&mut self, probe: bool, cx: &mut Context) {
        let breaker = &mut self.state.breaker;
        if (probe || breaker.retry_at.is_none()) && std::mem::take(breaker).notified {
            cx.notify(self.no, Notice::Recovered);
        }
    }

    /// Counts a failure. While the breaker is open, only the probe's moves the cooldown.
    pub(super) fn breaker_failure(&mut self, probe: bool, ended_at: Time, cx: &mut Context) {
        let Some(policy) = cx.policy().breaker else { return };
        let breaker = &mut self.state.breaker;
        if breaker.retry_at.is_none() {
            breaker.streak += 1;
        }
        if probe || (breaker.retry_at.is_none() && breaker.streak >= policy.failures) {
            breaker.retry_at = Some(ended_at.plus(policy.cooldown_ms));
            self.tell_of_outage(Notice::Failing, cx);
        }
    }

    /// Counts an answer with a status to give up on. Sending goes on, but the tenant hears of a run of them.
    pub(super) fn breaker_rejection(&mut self, status: u16, cx: &mut Context) {
        let Some(policy) = cx.policy().breaker else { return };
        let breaker = &mut self.state.breaker;
        breaker.rejections = breaker.rejections.saturating_add(1);
        if breaker.rejections >= policy.failures {
            self.tell_of_outage(Notice::Rejecting(status), cx);
        }
    }

    /// Tells the tenant, if the policy says so, and only once until the recovery.
    fn tell_of_outage(&mut self, notice: Notice, cx: &mut Context) {
        let wanted = cx.policy().breaker.is_some_and(|breaker| breaker.notify) && self.max_concurrency.is_some();
        if wanted && !std::mem::replace(&mut self.state.breaker.notified, true) {
            cx.notify(self.no, notice);
        }
    }

    /// Closes the breaker and disowns the requests in flight, after a new URL or a reactivation.
    pub(super) fn start_afresh(&mut self, cx: &Context) {
        let holds = cx.policy().breaker.is_some_and(|breaker| breaker.mode == Waiting::Hold);
        // Such a breaker has put retries off by its cooldown, which ends here.
        if holds && self.state.breaker.retry_at.is_some() {
            self.hurry_retries(cx);
        }
        let WebhookState { breaker, health, .. } = &mut self.state;
        *breaker = Breaker { notified: breaker.notified, ..Breaker::default() };
        health.failed_requests = 0;
        health.failing_since = None;
        health.epoch = health.epoch.wrapping_add(1);
    }
}
