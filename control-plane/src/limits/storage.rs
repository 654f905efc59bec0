//! The database, and its maintenance.

use std::time::Duration;

use crate::domain::{DAY, HOUR};

// The database.

/// How long to wait for a connection, new or pooled.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The connections of a pool that calls and maintenance leave to urgent work, or half of a smaller pool.
pub const RESERVED_CONNECTIONS: usize = 16;
/// After how long an idle connection is closed.
pub const IDLE_CONNECTION: Duration = Duration::from_secs(10);
/// For how long a pool makes do with its open connections after the server has refused another.
pub const REFUSED_CONNECTION_PAUSE: Duration = Duration::from_millis(250);
/// How often the log says so.
pub const REFUSED_CONNECTION_REMINDER: Duration = Duration::from_secs(60);
/// How long a call waits for its tenant's share of the connections.
pub const SHARE_WAIT: Duration = Duration::from_secs(8);
/// The head start that each host of a database URL has on the next.
pub const NEXT_DATABASE_HOST: Duration = Duration::from_millis(300);
/// How long the server may work on a statement of a transaction.
pub const STATEMENT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait for a statement's answer before the connection counts as dead.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(11);
/// How long a replica that is frozen or cut off keeps its locks.
pub const ABANDONED_TRANSACTION: Duration = Duration::from_secs(5);
/// How long a change waits for a tenant's lock. It outlasts an abandoned transaction.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(8);
/// How far the database's clock may be from a replica's. Beyond that one of them has jumped, and the replica waits.
pub const CLOCK_TOLERANCE: Duration = Duration::from_secs(90);
/// The rounds in which a starting replica tries to make a pooler lose a prepared statement.
pub const PREPARED_TRIALS: usize = 3;
/// How long reading the fleet's gauges may take before they count as unknown.
pub const GAUGE_TIMEOUT: Duration = Duration::from_secs(5);
/// The bytes after which a statement that reads large rows returns no further one. A page of a list ends there too.
pub const RESULT_BYTES: usize = 8 << 20;
/// The size up to which each copy of an event has its own data. Sharing less would save nothing.
pub const UNSHARED_DATA_BYTES: usize = 128;
/// How long dropping a partition waits for its table, and so how long it can hold up turns.
pub const TABLE_LOCK_TIMEOUT: Duration = Duration::from_millis(250);

// Shards.

/// For how long a replica that has found one shard alone takes that for granted. It looks at every heartbeat.
pub const LAYOUT_TRUSTED: Duration = malote_migrations::NEW_SHARD_NOTICE.saturating_sub(Duration::from_millis(500));
/// The tenants whose shards a replica remembers.
pub const CACHED_ROUTES: u64 = 500_000;
/// For how long it remembers one. A tenant that is not found there is looked up again at once.
pub const ROUTE_CACHED: Duration = Duration::from_secs(3600);
/// For how long the directory keeps a deleted tenant's id, which is far longer.
pub const ROUTE_KEPT_MS: u64 = DAY;
/// How long a worker may take over a poll before it counts as down.
pub const NODE_SILENCE: Duration = Duration::from_secs(3);

// The installation.

/// The retention of a database that is given none.
pub const DEFAULT_RETENTION_MS: u64 = 15 * DAY;
/// The same for the audit.
pub const DEFAULT_AUDIT_RETENTION_MS: u64 = 400 * DAY;
/// Rows that have outlived a default retention by this much show that the installation ran with a longer one.
pub const DEFAULT_RETENTION_OVERSTAY_MS: u64 = 2 * DAY;
/// Up to how many rows are counted, to say what a shorter retention would erase.
pub const ERASED_ROWS_COUNTED: i64 = 100_000;
/// How often a replica notes in the database that it is running.
pub const REPLICA_HEARTBEAT: Duration = Duration::from_secs(2);
/// How long after its last sign it still counts as running.
pub const REPLICA_ABSENCE: Duration = Duration::from_secs(6);
/// For how long the revocation of links is kept, which is longer than any link lasts.
pub const LINK_REVOCATION_KEPT_MS: u64 = 30 * DAY;
/// For how long an idempotency key is remembered.
pub const IDEMPOTENCY_KEY_KEPT_MS: u64 = DAY;

// Maintenance.

/// How often a replica reads the retentions, to follow a change.
pub const RETENTION_POLL: Duration = Duration::from_secs(1);
/// How often a replica looks for jobs, and for notifications to forward.
pub const MAINTENANCE_POLL: Duration = Duration::from_millis(250);
/// How long maintenance rests after a failure.
pub const MAINTENANCE_BACKOFF: Duration = Duration::from_secs(1);
/// The shortest and the longest time between two rounds of retention.
pub const RETENTION_ROUND_MS: (u64, u64) = (500, 60_000);
/// The tenants whose expired deliveries one replica ends at once.
pub const EXPIRING_TENANTS: usize = 3;
/// The rows that one statement deletes.
pub const DELETE_BATCH: i64 = 2000;
/// The events that one step of a replay or an erasure looks at.
pub const JOB_STEP_EVENTS: usize = 250;
/// The data that one step of a replay copies.
pub const JOB_STEP_BYTES: usize = 8 << 20;
/// The deliveries that one step of an erasure or a recall looks for.
pub const JOB_STEP_DELIVERIES: usize = 1000;
/// The tenants that one step of a job of the fleet hands parts to. A recall's step keeps their turns waiting.
pub const JOB_STEP_TENANTS: i64 = 200;
/// The notifications that one step forwards.
pub const FORWARDED_AT_ONCE: i64 = 25;
/// The tenants whose jobs a replica works on at once.
pub const JOB_WORKERS: usize = 3;
/// The tenants whose notifications it forwards at once.
pub const FORWARDING_WORKERS: usize = 2;
/// How long a job's step waits for its tenant's lock. Other tenants' jobs may be waiting for its worker.
pub const JOB_LOCK_TIMEOUT: Duration = Duration::from_millis(250);
/// After how long a job is taken over from a replica that died during a step.
pub const JOB_CLAIM_MS: u64 = 3000;
/// How long a job rests while it waits for a request in flight, or for dropped deliveries to reach the log.
pub const JOB_REST_MS: u64 = 500;
/// For how long notifications and finished jobs are kept, unless the retention is longer. They hold no event's data.
pub const RECORDS_KEPT_MS: u64 = 30 * DAY;
/// For how long a day's usage is kept.
pub const USAGE_KEPT_MS: u64 = 400 * DAY;
/// For how long the fleet's activity is kept.
pub const ACTIVITY_KEPT_MS: u64 = DAY;
/// How often an idle replica still adds to it, so that each minute has its row.
pub const IDLE_ACTIVITY: Duration = Duration::from_secs(30);
/// For how long the row of a dispatcher that fell silent is kept.
pub const DISPATCHER_KEPT_MS: u64 = HOUR;
