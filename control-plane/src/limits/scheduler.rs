//! Turns, what waits for them, and the streams that they lease to.

use std::time::Duration;

use crate::domain::{Amount, SECOND};

// Turns. Their work is measured in rows, and a large row counts as several.

/// The bytes that count as one more row.
pub const ROW_BYTES: usize = 4 << 10;
/// As how many rows one counts that has this many bytes.
pub const fn weight(bytes: usize) -> usize {
    1 + bytes / ROW_BYTES
}
/// As how many rows it counts to load and write a webhook's state.
pub const WEBHOOK_ROWS: usize = 4;
/// About how long a row takes, for putting a tenant's events back behind other tenants'.
pub const ROW_TIME: Duration = Duration::from_micros(50);
/// The light turns that a replica runs at once on one node.
pub const LIGHT_TURNS: usize = 2;
/// The rows of a light turn's inputs, and likewise those that it loads in a round, and the attempts that it starts.
pub const LIGHT_TURN_ROWS: usize = 256;
/// Those of one tenant. With more to do, it goes into a heavy turn.
pub const LIGHT_SHARE_ROWS: usize = 32;
/// The tenants that a light turn takes on for their due work alone.
pub const TENANTS_PER_LIGHT_TURN: usize = 16;
/// The heavy turns that a replica runs at once on one node.
pub const HEAVY_TURNS: usize = 2;
/// The rows of events after which a heavy turn takes no further batch.
pub const TURN_ROWS: usize = 1000;
/// The outcomes that a heavy turn takes, the rows that it loads in a round, and the attempts that it starts.
pub const WINDOW_ROWS: usize = 2000;
/// The tenants that a heavy turn takes on for their due work alone.
pub const TENANTS_PER_TURN: usize = 256;
/// How long a turn runs before another of its kind starts beside it. Until then, inputs gather into a larger batch.
pub const TURN_HEAD_START: Duration = Duration::from_millis(3);
/// How long a success that frees nothing waits for others to share a turn with.
pub const OUTCOME_LINGER: Duration = Duration::from_millis(50);
/// For how long a tenant's outcomes do not, after a turn has left deliveries of it waiting.
pub const HASTE: Duration = Duration::from_secs(2);
/// The multiples to which the ends of leases are rounded down in a schedule.
pub const CHORE_GRID_MS: u64 = 250;
/// The rounds of loading after which a turn starts nothing new. Ending a row can bring up another, without end.
pub const TURN_ROUNDS: u32 = 3;
/// The rows that a turn loads of a lane with timers, for each millisecond by which the first is overdue.
pub const TIMERS_PER_MS: usize = 16;
/// The webhooks of one tenant that a turn loads for one kind of due work.
pub const WEBHOOKS_PER_LOOKUP: usize = 256;
/// How often a replica looks for due work.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How often it does while the whole installation is idle. A turn sets its own timers this far ahead.
pub const IDLE_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The due tenants that one poll finds, of each kind.
pub const TENANTS_PER_POLL: usize = 1024;
/// For how long a replica remembers that a tenant is due, or locked, without seeing it again.
pub const UNCONFIRMED: Duration = Duration::from_secs(1);
/// The tenants of a changed policy that are looked at after one poll.
pub const WOKEN_AT_ONCE: i64 = 500;
/// How long a tenant's due work rests after a turn that could do none of it.
pub const FRUITLESS_PAUSE: Duration = Duration::from_millis(50);
/// How long inputs rest after a failure of the database.
pub const SETBACK_PAUSE: Duration = Duration::from_millis(250);
/// How long a tenant's outcomes and due work rest after a turn has failed by their fault.
pub const FAULT_PAUSE: Duration = Duration::from_secs(1);

// Locks.

/// The longest that a locked tenant is left alone. The first time it is a millisecond, and each miss doubles it.
pub const LONGEST_LOCK_BACKOFF: Duration = Duration::from_millis(32);
/// After every so many misses, a turn waits for the lock.
pub const MISSES_PER_WAIT: u32 = 3;
/// The waiting turns that a replica runs at once on one node.
pub const WAITING_TURNS: usize = 2;
/// How long such a turn waits for a lock. It holds the others meanwhile, so this is short.
pub const WAITING_TURN_TIMEOUT: Duration = Duration::from_millis(250);
/// How long an edit waits for its lock before it counts as one of [`EDITS_WAITING`].
pub const FIRST_LOCK_WAIT: Duration = Duration::from_millis(20);
/// The edits that may wait for longer on a connection.
pub const EDITS_WAITING: usize = 2;

// The inbox of each shard.

/// The events that may wait for a turn. One tenant may have half.
pub const INBOX_EVENTS: usize = 40_000;
/// Their bytes, likewise.
pub const INBOX_BYTES: usize = 48 << 20;
/// The outcomes that may wait, in room of their own.
pub const INBOX_OUTCOMES: usize = 200_000;
/// How long a batch waits for its tenants. It outlasts an abandoned transaction.
pub const INBOX_WAIT: Duration = Duration::from_secs(10);
/// For how long outcomes are tried again. By then their stream has ended, and their dispatcher has repeated them.
pub const OUTCOME_WAIT: Duration = Duration::from_secs(330);

// Matching, and caches.

/// The cost of matching a batch, in filters on small events, above which it gets a thread of its own.
pub const INLINE_MATCH_COST: usize = 5_000;
/// The webhooks that one request's events may match together, paused ones included.
pub const MATCHES_PER_REQUEST: usize = 1_000_000;
/// How often a batch is matched before it is done under its tenants' locks, where their webhooks cannot change.
pub const MATCHES_WITHOUT_LOCK: usize = 2;
/// The connections on which subscriptions are read.
pub const MATCHER_CONNECTIONS: usize = 2;
/// The subscriptions that one statement reads.
pub const SUBSCRIPTIONS_AT_ONCE: i64 = 250;
/// The webhooks whose credentials one statement reads.
pub const CREDENTIALS_AT_ONCE: usize = 250;
/// The changes of a tenant's webhooks by which a cached copy may be behind and still be brought up to date cheaply.
pub const CHANGES_KEPT: i32 = 64;
/// The memory for tenants' subscriptions. One tenant may have a quarter.
pub const CACHED_SUBSCRIPTIONS_BYTES: usize = 256 << 20;
/// The memory for webhooks' decrypted credentials.
pub const CACHED_DESTINATIONS_BYTES: usize = 256 << 20;
/// The policies that a replica keeps parsed. Each is a few kibibytes at most.
pub const CACHED_POLICIES: u64 = 10_000;
/// The tenants whose numbers a replica remembers, to read ahead for them.
pub const CACHED_NUMBERS: u64 = 100_000;
/// What a cache needs for an entry, besides its value.
pub const CACHE_ENTRY_BYTES: usize = 400;
/// For how long an entry that is not used stays.
pub const CACHE_IDLE: Duration = Duration::from_secs(3600);

// Lease streams.

/// What a lease takes of a dispatcher's byte credit besides its event's data.
pub const LEASE_OVERHEAD_BYTES: u32 = 1024;
/// The bytes after which a message takes no further lease.
pub const LEASE_MESSAGE_BYTES: usize = 256 << 10;
/// The acknowledgements that may wait for leases or a heartbeat to travel with.
pub const ACKNOWLEDGEMENTS_HELD: usize = 32;
/// After how long a report is acknowledged in part.
pub const LATE_REPORT: Duration = Duration::from_millis(500);
/// How often a dispatcher is told, and the database, that its stream is alive.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long a stream may be silent.
pub const STREAM_SILENCE: Duration = Duration::from_secs(5);
/// How long a stream lasts, give or take a quarter, so that dispatchers spread over new replicas.
pub const STREAM_LIFETIME: Duration = Duration::from_secs(240);
/// How long after its last sign a dispatcher still counts as connected.
pub const DISPATCHER_ABSENCE: Duration = Duration::from_secs(6);
/// What a dispatcher is taken to have while none is connected.
pub const DEFAULT_CAPACITY: Amount = Amount { slots: 4096, bytes: 64 << 20 };
/// A replica that has not heard from its database for this long, or has just started, was away.
pub const OUTAGE: Duration = Duration::from_secs(2);
/// For how long after that no older lease runs out. Within it a dispatcher has found a replica and reported.
pub const RECOVERY_MS: u64 = 5 * SECOND;
/// By how much a lease is put off from running out while outcomes of its tenant wait for a turn.
pub const LEASE_EXTENSION_MS: u64 = 2 * SECOND;

/// While turns run, the least time between two looks that find nothing to start, at an inbox of so many submissions.
pub fn planning_pause(submissions: usize) -> Duration {
    Duration::from_millis((submissions as u64 / 200).clamp(1, 5))
}

/// The time between two polls of so many idle shards, given that for one. Each shard costs a poll a statement.
pub fn for_idle_shards(interval: Duration, shards: usize) -> Duration {
    interval * shards.div_ceil(10).clamp(1, 3) as u32
}
