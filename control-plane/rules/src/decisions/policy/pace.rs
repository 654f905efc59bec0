//! The pace: a fixed-window rate limit on a tenant's first attempts.

use super::breaker;
use crate::domain::{Pace, PaceWindow, Policy, Time, Waiting, WebhookState};

/// Whether a webhook has first attempts waiting for the pace. While any webhook has, each window
/// starts as the previous one ends.
pub fn is_awaited(state: &WebhookState, policy: &Policy) -> bool {
    let held = state.breaker.retry_at.is_some() && breaker::has_mode(policy, Waiting::Hold);
    policy.pace.is_some() && state.paused.is_none() && !held && state.backlog.first_attempts() > 0
}

/// The window that is running now, or `None` if the tenant is idle. When a window ends, the next
/// one follows only if there is a `backlog`. A change of pace discards the old window.
pub fn roll(
    window: Option<PaceWindow>,
    pace: Option<Pace>,
    backlog: bool,
    now: Time,
) -> Option<PaceWindow> {
    let window = window.filter(|window| Some(window.pace) == pace)?;
    match now.since(window.start) / window.pace.per_ms {
        0 => Some(window),
        passed => {
            let start = window.start.plus(passed * window.pace.per_ms);
            backlog.then_some(PaceWindow {
                start,
                used: 0,
                spaced: true,
                ..window
            })
        }
    }
}

/// How many first attempts a tenant's pace allows now, and when it allows more.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// `None` if there is no pace.
    window: Option<PaceWindow>,
    now: Time,
}

impl Allowance {
    /// The allowance in the running window, or in the one that an idle tenant would start.
    pub fn new(running: Option<PaceWindow>, pace: Option<Pace>, now: Time) -> Self {
        Self {
            window: running.or(pace.map(|pace| PaceWindow {
                pace,
                start: now,
                used: 0,
                spaced: false,
            })),
            now,
        }
    }

    /// How many first attempts may go now.
    pub fn room(self) -> usize {
        let Some(PaceWindow {
            pace,
            start,
            used,
            spaced,
        }) = self.window
        else {
            return usize::MAX;
        };
        let all = u128::from(pace.deliveries);
        let reached = u128::from(self.now.since(start)) * all / u128::from(pace.per_ms) + 1;
        (if spaced { reached.min(all) } else { all }).saturating_sub(used.into()) as usize
    }

    /// When a first attempt may go that has `ahead` others before it.
    pub fn turn_of(self, ahead: u64) -> Time {
        match self.window {
            Some(PaceWindow {
                pace, start, used, ..
            }) if ahead >= self.room() as u64 => {
                let slot = u128::from(used) + u128::from(ahead);
                let offset = (slot * u128::from(pace.per_ms)).div_ceil(pace.deliveries.into());
                start.plus(offset.try_into().unwrap_or(u64::MAX))
            }
            _ => self.now,
        }
    }

    /// The window after one more first attempt.
    pub fn after_one(self) -> Option<PaceWindow> {
        self.window.map(|window| PaceWindow {
            used: window.used + 1,
            ..window
        })
    }
}
