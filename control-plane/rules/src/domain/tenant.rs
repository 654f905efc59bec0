//! One customer of the platform, as the rules see it.

use std::ops::{Add, Sub};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Amount, DailyUsage, Pace, Policy, Recalls, Schedule, Seq, Time};

/// The webhooks of a tenant, unless its plan says.
pub const DEFAULT_ENDPOINTS: i32 = 100;

/// Names one state of some configuration. It is random rather than counted, so that none is handed out twice after a
/// rollback or a restore.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Version(pub i64);

/// A tenant's configuration, without that of its webhooks.
#[derive(Clone, Debug)]
pub struct TenantConfig {
    pub policy: Arc<Policy>,
    pub policy_version: Version,
    /// Whether its plan has webhooks, and an endpoint limit above 0.
    pub plan_has_webhooks: bool,
    /// Changes with any of its webhooks.
    pub webhooks_version: Version,
    pub recalls: Recalls,
}

impl TenantConfig {
    /// The version of what applies to all its webhooks.
    pub fn terms(&self) -> Version {
        Version::of_terms(self.policy_version, self.plan_has_webhooks)
    }
}

impl Version {
    /// A new one.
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
    /// `None` while it is idle or has no pace.
    pub pace: Option<PaceWindow>,
    /// No later than that of any of its webhooks.
    pub schedule: Schedule,
    pub totals: Totals,
    /// Of the last day on which it used anything.
    pub usage: DailyUsage,
    /// The [terms](TenantConfig::terms) that all its webhooks have followed. `None` before its first turn.
    pub reviewed: Option<Version>,
}

impl TenantState {
    /// Whether a turn has to load all its webhooks, for them to follow a new policy or plan.
    pub fn needs_review(&self, terms: Version) -> bool {
        self.reviewed != Some(terms)
    }
}

/// Sums over a tenant's webhooks, so that a turn need not load them all.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub in_flight: Amount,
    /// Those with first attempts that keep the pace's windows following one another.
    pub awaiting_pace: u32,
    /// Those with a first attempt that lacks only the pace and a dispatcher.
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
    /// The pace under which it began.
    pub pace: Pace,
    pub start: Time,
    /// First attempts made in it.
    pub used: u32,
    /// Whether it inherited a backlog, which leaves evenly spaced instead of at once.
    pub spaced: bool,
}
