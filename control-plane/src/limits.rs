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

// Turns.

/// The turns that a replica runs at once, for inputs and sends.
pub const TURNS: usize = 4;
/// How long running turns go on before another starts beside them. Until then, inputs gather into a larger batch.
pub const TURN_HEAD_START: Duration = Duration::from_millis(3);
/// The events after which a turn takes no further batch, and likewise the outcomes.
pub const TURN_ROWS: usize = 1000;
/// The bytes after which a turn takes no further batch, and likewise grants no further lease.
pub const TURN_BYTES: usize = 8 << 20;
/// The rows that a turn loads in a round, and the attempts that it starts.
pub const WINDOW_ROWS: usize = 2000;
/// The tenants that a turn takes on for their due work alone.
pub const TENANTS_PER_TURN: usize = 256;
/// How often a replica looks for due work.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The due tenants that one poll finds, of each kind.
pub const TENANTS_PER_POLL: usize = 1024;
/// How long a tenant whose turn failed by its own fault gets none for its due work.
pub const TENANT_SNOOZE: Duration = Duration::from_secs(5);
/// The webhooks and tenants whose configuration a replica keeps in memory.
pub const CACHED_CONFIGS: usize = 50_000;

// The inbox.

/// The events that may wait for a turn. One tenant may have half.
pub const INBOX_EVENTS: usize = 40_000;
/// Their bytes, likewise.
pub const INBOX_BYTES: usize = 48 << 20;
/// The outcomes that may wait, in room of their own.
pub const INBOX_OUTCOMES: usize = 200_000;
/// How long a batch waits for its tenants. It outlasts an abandoned transaction.
pub const INBOX_WAIT: Duration = Duration::from_secs(10);
/// How often an input misses a lock before it queues for it, in a turn apart.
pub const MISSES_BEFORE_QUEUEING: u32 = 3;
/// The turns apart that a replica runs at once.
pub const QUEUEING_TURNS: usize = 2;
/// How long such a turn waits for a lock. It holds the others meanwhile, so this is short.
pub const QUEUEING_TIMEOUT: Duration = Duration::from_millis(250);
/// How long inputs rest after that timeout, or a failure of the database.
pub const SETBACK_PAUSE: Duration = Duration::from_millis(250);

// Lease streams.

/// What a lease takes of a dispatcher's byte credit besides its event's data.
pub const LEASE_OVERHEAD_BYTES: u32 = 1024;
/// The bytes after which a message takes no further lease.
pub const LEASE_MESSAGE_BYTES: usize = 256 << 10;
/// The acknowledgements that may wait for leases or a heartbeat to travel with.
pub const ACKNOWLEDGEMENTS_HELD: usize = 32;
/// How often a dispatcher is told, and the database, that its stream is alive.
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long a stream may be silent.
pub const STREAM_SILENCE: Duration = Duration::from_secs(5);
/// How long a stream lasts, give or take a quarter, so that dispatchers spread over new replicas.
pub const STREAM_LIFETIME: Duration = Duration::from_secs(240);
/// How long after its last sign a dispatcher still counts as connected.
pub const DISPATCHER_ABSENCE: Duration = Duration::from_secs(6);
/// The slots that a dispatcher is taken to have while none is connected.
pub const DEFAULT_CONCURRENCY: u64 = 4096;
