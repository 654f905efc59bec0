//! The retry schedule.

use super::input::Report;
use super::tenant::Context;
use crate::domain::{Pending, Policy, Time};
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
