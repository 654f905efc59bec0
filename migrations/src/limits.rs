//! Every bound on a wait.

use std::time::Duration;

/// How long a migration waits for a table, and so how long the replicas can be queued up behind it.
pub const LOCK_TIMEOUT: Duration = Duration::from_millis(200);
/// How long it waits when only short transactions are in its way. It outlasts nearly all of a busy replica's, and the
/// second after which PostgreSQL cancels an autovacuum for a waiter.
pub const LONG_LOCK_TIMEOUT: Duration = Duration::from_secs(3);
/// How long it then leaves them alone.
pub const LOCK_PAUSE: Duration = Duration::from_secs(1);
/// The tries after which it says again that it is waiting.
pub const TRIES_PER_WARNING: u32 = 30;
/// How long a process that freezes in a migration keeps the tables locked.
pub const ABANDONED_TRANSACTION: Duration = Duration::from_secs(5);
/// How often a process asks whether it may migrate now, and how often the one that does shows that it is alive.
pub const LEAD_POLL: Duration = Duration::from_millis(50);
/// How long a process that freezes keeps others from migrating.
pub const ABANDONED_LEAD: Duration = Duration::from_secs(30);
/// For how long a new shard stays empty. A replica trusts its list of the shards for less than this.
pub const NEW_SHARD_NOTICE: Duration = Duration::from_secs(3);
