//! Consumers of `pull` webhooks.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::domain::SECOND;

/// The deliveries of one pull, or of one acknowledgement.
pub const PULLED_AT_ONCE: u32 = 1_000;
/// Those of a pull, unless its consumer says.
pub const DEFAULT_PULLED_AT_ONCE: u32 = 10;
/// The bytes after which a pull takes no further delivery. With the last one it stays within gRPC's usual 4 MiB.
pub const PULLED_BYTES: u64 = 1 << 20;
/// How long a pull may wait.
pub const PULL_WAIT_MS: RangeInclusive<u64> = 0..=30 * SECOND;
/// How far back a poll looks for webhooks that have got something to pull. A turn has committed by then.
pub const PULL_LOOKBACK_MS: u64 = 12 * SECOND;
/// For how long a replica goes on watching a webhook whose consumers have left, so that the next need not ask.
pub const WATCH_LINGERS: Duration = Duration::from_secs(5);
/// For how long it remembers which webhook an id names.
pub const PULL_WEBHOOK_REMEMBERED: Duration = Duration::from_secs(300);
/// The ids that it remembers so, at up to half a kibibyte each.
pub const PULL_WEBHOOKS: u64 = 100_000;
