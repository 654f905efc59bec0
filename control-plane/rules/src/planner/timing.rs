//! The waits and intervals by which turns are planned.

use std::time::Duration;

/// How long a turn runs before another of its kind starts beside it. Until then, inputs gather into a larger batch.
pub const TURN_HEAD_START: Duration = Duration::from_millis(3);
/// How long a success that frees nothing waits for others to share a turn with.
pub const OUTCOME_LINGER: Duration = Duration::from_millis(50);
/// How often a replica looks for due work.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How often it does while the whole installation is idle. A turn sets its own timers this far ahead.
pub const IDLE_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// For how long a replica remembers that a tenant is due, or locked, without seeing it again.
pub const UNCONFIRMED: Duration = Duration::from_secs(1);
/// How long a tenant's due work rests after a turn that could do none of it.
pub const FRUITLESS_PAUSE: Duration = Duration::from_millis(50);
/// How long inputs rest after a failure of the database.
pub const SETBACK_PAUSE: Duration = Duration::from_millis(250);
/// The longest that a locked tenant is left alone. The first time it is a millisecond, and each miss doubles it.
pub const LONGEST_LOCK_BACKOFF: Duration = Duration::from_millis(32);
/// How long such a turn waits for a lock. It holds the others meanwhile, so this is short.
pub const WAITING_TURN_TIMEOUT: Duration = Duration::from_millis(250);
/// How often a dispatcher is told, and the database, that its stream is alive.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long a stream may be silent.
pub const STREAM_SILENCE: Duration = Duration::from_secs(5);
/// The time between two polls of so many idle shards, given that for one. Each shard costs a poll a statement.
pub fn for_idle_shards(interval: Duration, shards: usize) -> Duration {
    interval * shards.div_ceil(10).clamp(1, 3) as u32
}
