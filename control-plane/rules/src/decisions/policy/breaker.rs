//! The circuit breaker: it stops sending to a failing webhook, and closes again after a cooldown
//! and one successful probe.

use crate::domain::{Breaker, BreakerPolicy, Notice, Policy, Time, Waiting};

/// The state of a circuit breaker. `Cooling` is the usual "open", and `Cooled` and `Probing` are
/// "half-open".
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Closed,
    /// Nothing is sent until this time.
    Cooling(Time),
    /// The cooldown is over. The next delivery that is due is sent as the probe.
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

/// Whether a policy has a breaker in this mode.
pub fn has_mode(policy: &Policy, mode: Waiting) -> bool {
    policy.breaker.is_some_and(|breaker| breaker.mode == mode)
}

/// Counts a success. While the breaker is open, only the probe's success closes it.
pub(super) fn count_success(breaker: &mut Breaker, probe: bool) -> Option<Notice> {
    let closes = probe || breaker.retry_at.is_none();
    (closes && std::mem::take(breaker).notified).then_some(Notice::Recovered)
}

/// Counts a failure toward the streak, unless the breaker is open already.
pub(super) fn count_failure(breaker: &mut Breaker) {
    if breaker.retry_at.is_none() {
        breaker.streak = breaker.streak.saturating_add(1);
    }
}

/// Opens the breaker if the streak of failures is long enough. A failed probe reopens it for
/// another cooldown.
pub(super) fn open_if_due(
    breaker: &mut Breaker,
    policy: BreakerPolicy,
    probe: bool,
    at: Time,
) -> Option<Notice> {
    if !probe && (breaker.retry_at.is_some() || breaker.streak < policy.failures) {
        return None;
    }
    breaker.retry_at = Some(at.plus(policy.cooldown_ms));
    once_per_outage(breaker, policy, Notice::Failing)
}

/// Counts an answer with a status that the policy gives up on. Such answers never open the breaker,
/// but the tenant is notified of a run of them.
pub(super) fn count_rejection(
    breaker: &mut Breaker,
    policy: BreakerPolicy,
    status: u16,
) -> Option<Notice> {
    breaker.rejections = breaker.rejections.saturating_add(1);
    (breaker.rejections >= policy.failures)
        .then(|| once_per_outage(breaker, policy, Notice::Rejecting(status)))?
}

/// Closes the breaker. A tenant that was told of the outage is still told of its end.
pub(super) fn reset(breaker: &mut Breaker) {
    *breaker = Breaker {
        notified: breaker.notified,
        ..Breaker::default()
    };
}

fn once_per_outage(breaker: &mut Breaker, policy: BreakerPolicy, notice: Notice) -> Option<Notice> {
    (policy.notify && !std::mem::replace(&mut breaker.notified, true)).then_some(notice)
}
