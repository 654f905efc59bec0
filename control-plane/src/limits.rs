//! Every bound on a request, a queue, a batch or a wait.

use std::time::Duration;

use crate::domain::{DAY, HOUR};

// The rules.

/// The attempts that a delivery's history keeps.
pub const ATTEMPTS_KEPT: usize = 50;
/// The deliveries that one request may create.
pub const DELIVERIES_PER_REQUEST: usize = 20_000;
/// For how long an event's id marks a duplicate, unless the retention is shorter.
pub const DUPLICATE_WINDOW_MS: u64 = DAY;
/// The longest wait that a `Retry-After` can impose.
pub const RETRY_AFTER_MS: u64 = HOUR;
/// The leases that a delivery can lose before each further loss spends an attempt.
pub const FREE_LEASE_LOSSES: u32 = 3;
/// The longest that expired deliveries are added up before the tenant is told again.
pub const EXPIRY_NOTICE_GAP_MS: u64 = HOUR;

// The database.

/// How long to wait for a connection, new or pooled.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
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
/// How long dropping a partition waits for its table, and so how long it can hold up turns.
pub const TABLE_LOCK_TIMEOUT: Duration = Duration::from_millis(250);

// Maintenance.

/// How often a replica looks for replays, erasures, purges and notifications to forward.
pub const MAINTENANCE_POLL: Duration = Duration::from_millis(250);
/// How long maintenance rests after a failure.
pub const MAINTENANCE_BACKOFF: Duration = Duration::from_secs(1);
/// The shortest and the longest time between two rounds of retention.
pub const RETENTION_ROUND_MS: (u64, u64) = (500, 60_000);
/// The tenants whose expired deliveries one replica ends at once.
pub const EXPIRING_TENANTS: usize = 3;
/// The rows that one statement deletes.
pub const DELETE_BATCH: i64 = 2000;
/// The events that one step of a replay or an erasure looks at, and the notifications forwarded at once.
pub const JOB_STEP_EVENTS: usize = 250;
/// The data that one step of a replay copies.
pub const JOB_STEP_BYTES: usize = 8 << 20;
/// The deliveries that one step of an erasure looks for.
pub const JOB_STEP_DELIVERIES: usize = 1000;
/// After how long a job is taken over from a replica that died during a step.
pub const JOB_CLAIM_MS: u64 = 3000;
/// How long a replay waits before it looks at a paused webhook again.
pub const PAUSED_REPLAY_MS: u64 = 2000;
/// For how long notifications and finished jobs are kept, unless the retention is longer. They hold no event's data.
pub const RECORDS_KEPT_MS: u64 = 30 * DAY;
/// For how long the row of a dispatcher that fell silent is kept.
pub const DISPATCHER_KEPT_MS: u64 = HOUR;
