//! The numbers and choices that the rules follow. No code branches on a policy's name.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{DAY, HOUR, MINUTE, SECOND};

/// The allowed lengths of a policy's delays, windows and cooldowns.
pub const PERIOD_MS: RangeInclusive<u64> = 10..=365 * DAY;
/// The allowed values of a policy's numbers of deliveries and failures.
pub const POLICY_COUNT: RangeInclusive<u32> = 1..=100_000_000;

/// How a tenant's deliveries are timed, ordered and given up on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub timeout_ms: u64,
    pub retry_delays_ms: Vec<u64>,
    /// Each retry delay is randomly lengthened or shortened by up to this fraction.
    pub jitter: f64,
    pub honor_retry_after: bool,
    pub give_up_on: Vec<u16>,
    /// What waiting behind an ordering key costs a delivery. With `None`, deliveries keep no order.
    pub ordering: Option<Waiting>,
    pub pace: Option<Pace>,
    pub breaker: Option<BreakerPolicy>,
    pub pause_after_failed_deliveries: Option<u32>,
    pub pause_after_failing_ms: Option<u64>,
    pub pause_on_gone: bool,
    pub while_paused: WhilePaused,
    pub body: BodyFormat,
    pub legacy_signature: Option<LegacySignature>,
    /// Extra request headers, by name. The values may contain [`Policy::PLACEHOLDERS`].
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Whether events that no webhook takes are stored too.
    #[serde(default)]
    pub keep_unmatched: bool,
    /// The retention for the policy's tenants. The installation's retention is both the default and
    /// the upper bound.
    #[serde(default)]
    pub retention_ms: Option<u64>,
}

/// What it costs a delivery when it is due but may not be sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Waiting {
    /// The delivery waits, and keeps all its attempts.
    #[default]
    Hold,
    /// The attempt that was due is spent without being sent.
    Spend,
}

/// The most first attempts that a tenant makes in a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pace {
    pub deliveries: u32,
    pub per_ms: u64,
}

/// When to stop sending to a failing webhook, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BreakerPolicy {
    pub failures: u32,
    pub cooldown_ms: u64,
    pub mode: Waiting,
    pub notify: bool,
}

/// What becomes of a paused webhook's deliveries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhilePaused {
    Hold,
    Drop,
}

/// The envelope around an event's data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BodyFormat {
    #[default]
    Event,
    Trace,
    Data,
}

/// An HMAC-SHA256 header that receivers checked before the platform moved to Malote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LegacySignature {
    pub header: String,
    /// The text before the digest. `{timestamp}` in it stands for the attempt's Unix time.
    pub prefix: String,
    pub encoding: SignatureEncoding,
    pub content: SignedContent,
}

/// How a legacy signature's digest is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignatureEncoding {
    Hex,
    Base64,
}

/// What a legacy signature covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignedContent {
    Body,
    TimestampBody,
}

impl Policy {
    /// The names of the policies that the code defines.
    pub const BUILT_IN: [&str; 3] = ["paced", "ordered", "durable"];

    /// The placeholders that each attempt fills in, in the values of `headers`.
    pub const PLACEHOLDERS: [&str; 5] =
        ["{id}", "{type}", "{tenant}", "{timestamp}", "{signature}"];

    /// The built-in policy of this name.
    pub fn built_in(name: &str) -> Option<Self> {
        match name {
            "paced" => Some(Self::paced()),
            "ordered" => Some(Self::ordered()),
            "durable" => Some(Self::durable()),
            _ => None,
        }
    }

    /// Whether an answer with this status fails its delivery at once.
    pub fn gives_up_on(&self, status: Option<u16>) -> bool {
        status.is_some_and(|status| self.give_up_on.contains(&status))
    }

    /// The built-in policy `paced`: a hundred first attempts a minute, in no order, and a pause
    /// after ten failed deliveries.
    pub fn paced() -> Self {
        Self {
            timeout_ms: 10 * SECOND,
            retry_delays_ms: vec![MINUTE, 2 * MINUTE, 4 * MINUTE, 8 * MINUTE],
            jitter: 0.1,
            honor_retry_after: false,
            give_up_on: vec![],
            ordering: None,
            pace: Some(Pace {
                deliveries: 100,
                per_ms: MINUTE,
            }),
            breaker: None,
            pause_after_failed_deliveries: Some(10),
            pause_after_failing_ms: None,
            pause_on_gone: false,
            while_paused: WhilePaused::Drop,
            body: BodyFormat::Event,
            legacy_signature: None,
            headers: BTreeMap::new(),
            keep_unmatched: false,
            retention_ms: None,
        }
    }

    /// The built-in policy `ordered`: it keeps order, and gives up on what cannot be delivered
    /// within minutes.
    pub fn ordered() -> Self {
        Self {
            timeout_ms: 8 * SECOND,
            retry_delays_ms: vec![3 * MINUTE, 3 * MINUTE],
            ordering: Some(Waiting::Spend),
            pace: None,
            breaker: Some(BreakerPolicy {
                failures: 10,
                cooldown_ms: 5 * MINUTE,
                mode: Waiting::Spend,
                notify: false,
            }),
            pause_after_failed_deliveries: None,
            body: BodyFormat::Trace,
            ..Self::paced()
        }
    }

    /// The built-in policy `durable`: it delivers everything, in order, even after an outage of
    /// days.
    pub fn durable() -> Self {
        let seconds = [5, 30].map(|n| n * SECOND);
        let minutes = [2, 10, 30].map(|n| n * MINUTE);
        let hours = [1, 3, 8, 16, 24, 24].map(|n| n * HOUR);
        Self {
            timeout_ms: 15 * SECOND,
            retry_delays_ms: [&seconds[..], &minutes, &hours].concat(),
            jitter: 0.1,
            honor_retry_after: true,
            give_up_on: vec![422],
            ordering: Some(Waiting::Hold),
            pace: None,
            breaker: Some(BreakerPolicy {
                failures: 10,
                cooldown_ms: MINUTE,
                mode: Waiting::Hold,
                notify: true,
            }),
            pause_after_failed_deliveries: None,
            pause_after_failing_ms: Some(5 * DAY),
            pause_on_gone: true,
            while_paused: WhilePaused::Hold,
            body: BodyFormat::Event,
            legacy_signature: None,
            headers: BTreeMap::new(),
            keep_unmatched: false,
            retention_ms: None,
        }
    }
}
