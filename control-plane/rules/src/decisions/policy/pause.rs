//! The pause, which lasts until someone reactivates, and the counts that lead to it.

use crate::domain::{
    CancelReason, Health, Notice, PauseReason, Policy, TenantConfig, Time, WhilePaused,
};

/// What a webhook does with an event that it wants.
#[derive(Clone, Copy, PartialEq)]
pub enum Intake {
    Queue,
    /// It is not sent, but can be replayed.
    LogCancelled,
    Refuse,
}

impl Intake {
    /// The intake of a webhook that is not deleted, and is paused for this reason, if it is.
    pub(super) fn of(paused: Option<PauseReason>, config: &TenantConfig) -> Self {
        match (paused, config.policy.while_paused) {
            (None, _) => Self::Queue,
            (Some(reason), _) if is_for_plan(reason, config) => Self::Refuse,
            (Some(_), WhilePaused::Hold) => Self::Queue,
            (Some(PauseReason::Failures | PauseReason::Gone), WhilePaused::Drop) => {
                Self::LogCancelled
            }
            (Some(_), WhilePaused::Drop) => Self::Refuse,
        }
    }
}

/// Why a paused webhook keeps no deliveries, if so.
pub(super) fn dropping(paused: PauseReason, config: &TenantConfig) -> Option<CancelReason> {
    let reason = if is_for_plan(paused, config) {
        CancelReason::Plan
    } else {
        CancelReason::Paused
    };
    (config.policy.while_paused == WhilePaused::Drop).then_some(reason)
}

/// Whether the plan began a pause, or is what keeps it from ending.
fn is_for_plan(paused: PauseReason, config: &TenantConfig) -> bool {
    paused == PauseReason::Plan || !config.plan_has_webhooks
}

/// What the tenant is told of a pause that cancelled so many deliveries.
pub(super) fn notice(reason: PauseReason, dropped: u64) -> Option<Notice> {
    match (reason, dropped) {
        (PauseReason::Manual, _) => None,
        (_, 0) => Some(Notice::Paused(reason)),
        _ => Some(Notice::PausedAndDropped(reason, dropped)),
    }
}

/// Counts a delivery that succeeded.
pub(super) fn count_success(health: &mut Health, at: Time) {
    health.successes += 1;
    health.consecutive_failures = 0;
    (health.failed_requests, health.failures) = (0, None);
    health.failing_since = None;
    health.last_delivery_at = health.last_delivery_at.max(Some(at));
}

/// Counts a delivery that ended `failed`, and says whether that calls for a pause.
pub(super) fn count_failed_delivery(
    health: &mut Health,
    policy: &Policy,
    now: Time,
) -> Option<PauseReason> {
    health.consecutive_failures = health.consecutive_failures.saturating_add(1);
    health.last_failure_at = Some(now);
    let too_many = policy
        .pause_after_failed_deliveries
        .is_some_and(|most| health.consecutive_failures >= most);
    too_many.then_some(PauseReason::Failures)
}

/// Counts an attempt that was sent and failed, and says whether that calls for a pause. A status to give up on shows a
/// receiver that is up, so it leads to no pause by time.
pub(super) fn count_failed_attempt(
    health: &mut Health,
    policy: &Policy,
    status: Option<u16>,
    at: Time,
) -> Option<PauseReason> {
    health.failed_requests = health.failed_requests.saturating_add(1);
    let failing_for =
        (!policy.gives_up_on(status)).then(|| at.since(*health.failing_since.get_or_insert(at)));
    if status == Some(410) && policy.pause_on_gone {
        return Some(PauseReason::Gone);
    }
    policy
        .pause_after_failing_ms
        .is_some_and(|longest| failing_for >= Some(longest))
        .then_some(PauseReason::Failures)
}
