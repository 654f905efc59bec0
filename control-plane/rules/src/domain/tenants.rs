//! One customer of the platform, as the rules see it.

use std::ops::{Add, Sub};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Amount, DailyUsage, Pace, Policy, Recalls, Schedule, Seq, Time};

/// The most webhooks that a tenant may have, unless its plan sets another limit.
pub const DEFAULT_ENDPOINTS: i32 = 100;

/// Identifies one state of some configuration. It is random rather than counted, so that no version
/// is handed out twice after a rollback or a restore.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Version(pub i64);

/// A tenant's configuration, without that of its webhooks.
#[derive(Clone, Debug)]
pub struct TenantConfig {
    pub policy: Arc<Policy>,
    pub policy_version: Version,
    /// Whether the tenant's plan includes webhooks, with an endpoint limit above 0.
    pub plan_has_webhooks: bool,
    /// A version that changes whenever any of the tenant's webhooks does.
    pub webhooks_version: Version,
    pub recalls: Recalls,
}

impl TenantConfig {
    /// The version of the tenant's terms: the policy and the plan, which apply to all its webhooks.
    pub fn terms(&self) -> Version {
        Version::of_terms(self.policy_version, self.plan_has_webhooks)
    }
}

impl Version {
    /// A new random version.
    pub fn random() -> Self {
        Self(fastrand::i64(0..))
    }

    /// The version of a policy and a plan together.
    pub fn of_terms(policy: Self, plan_has_webhooks: bool) -> Self {
        if plan_has_webhooks {
            policy
        } else {
            Self(!policy.0)
        }
    }
}

/// What turns keep about a tenant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TenantState {
    /// The highest seq handed out.
    pub last_seq: Seq,
    /// The running pace window. `None` while the tenant is idle or has no pace.
    pub pace: Option<PaceWindow>,
    /// The tenant's schedule, which is no later than the schedule of any of its webhooks.
    pub schedule: Schedule,
    pub totals: Totals,
    /// The usage of the last day on which the tenant used anything.
    pub usage: DailyUsage,
    /// The [terms](TenantConfig::terms) that were last applied to all of the tenant's webhooks.
    /// `None` before its first turn.
    pub reviewed: Option<Version>,
}

impl TenantState {
    /// Whether a turn has to load all of the tenant's webhooks, to apply a new policy or plan to
    /// them.
    pub fn needs_review(&self, terms: Version) -> bool {
        self.reviewed != Some(terms)
    }
}

/// Sums over a tenant's webhooks, so that a turn need not load them all.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub in_flight: Amount,
    /// How many webhooks have first attempts waiting for the pace. While any has, each pace window
    /// starts as the previous one ends.
    pub awaiting_pace: u32,
    /// How many webhooks have a first attempt that waits only for the pace and a dispatcher.
    pub paced: u32,
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            in_flight: self.in_flight + other.in_flight,
            awaiting_pace: self.awaiting_pace + other.awaiting_pace,
            paced: self.paced + other.paced,
        }
    }
}

impl Sub for Totals {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            in_flight: self.in_flight - other.in_flight,
            awaiting_pace: self.awaiting_pace.saturating_sub(other.awaiting_pace),
            paced: self.paced.saturating_sub(other.paced),
        }
    }
}

/// The running window of a tenant's pace.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaceWindow {
    /// The pace under which the window began.
    pub pace: Pace,
    pub start: Time,
    /// How many first attempts were made in the window.
    pub used: u32,
    /// Whether the window inherited a backlog. Its first attempts are then evenly spaced instead of
    /// sent in a burst.
    pub spaced: bool,
}
