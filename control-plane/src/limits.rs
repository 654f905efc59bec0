//! Every bound on a request, a queue, a batch or a wait.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::domain::{Amount, DAY, HOUR, MINUTE, SECOND};

// What callers may send.

/// The size of an event's data.
pub const DATA_BYTES: usize = 1 << 20;
/// The levels of lists and objects in an event's data.
pub const DATA_DEPTH: usize = 128;
/// The length of an id, an event type or a policy's name.
pub const ID_BYTES: usize = 128;
/// The length of a name, an ordering key or a subject.
pub const TEXT_BYTES: usize = 256;
/// The rows of a page.
pub const PAGE_ROWS: u32 = 250;
/// The rows of a page, unless the caller says.
pub const DEFAULT_PAGE_ROWS: u32 = 50;
/// The redeliveries and tests of one tenant that a replica takes within [`SENDS_BY_HAND_WINDOW`].
pub const SENDS_BY_HAND: usize = 1_000;
/// The period over which redeliveries and tests are counted.
pub const SENDS_BY_HAND_WINDOW: Duration = Duration::from_secs(60);
/// The life of a portal link.
pub const PORTAL_LINK_MS: RangeInclusive<u64> = SECOND..=7 * DAY;
/// The life of a portal link, unless the caller says.
pub const DEFAULT_PORTAL_LINK_MS: u64 = HOUR;

// Policies. Any count times any period fits in 63 bits.

/// An attempt's deadline.
pub const TIMEOUT_MS: RangeInclusive<u64> = 50..=MINUTE;
/// The retries of a delivery.
pub const RETRIES: usize = 50;
/// The placeholders in all of its headers, which bounds what they add to a request.
pub const PLACEHOLDERS: usize = 64;
/// A delay, a window or a cooldown.
pub const PERIOD_MS: RangeInclusive<u64> = 10..=365 * DAY;
/// A number of deliveries or failures.
pub const POLICY_COUNT: RangeInclusive<u32> = 1..=100_000_000;

// Webhooks.

/// The webhooks of a tenant, unless its plan says.
pub const DEFAULT_ENDPOINTS: i32 = 100;
/// A webhook's event types.
pub const EVENT_TYPES: usize = 500;
/// The headers of a webhook, or of a policy.
pub const HEADERS: usize = 32;
/// The size of those headers, names and values together.
pub const HEADERS_BYTES: usize = 16 << 10;
/// The names in a webhook's metadata.
pub const METADATA_NAMES: usize = 32;
/// The size of each of its strings.
pub const METADATA_VALUE_BYTES: usize = 512;
/// A webhook's `max_concurrency`.
pub const MAX_CONCURRENCY: RangeInclusive<u32> = 1..=10_000;
/// A webhook's `max_concurrency`, unless its owner says.
pub const DEFAULT_MAX_CONCURRENCY: u32 = 32;
/// A filter's paths.
pub const FILTER_CONDITIONS: usize = 32;
/// The size of a filter's text.
pub const FILTER_BYTES: usize = 32 << 10;
/// The size of an imported secret's key.
pub const SECRET_BYTES: RangeInclusive<usize> = 8..=256;
/// The secrets that sign at once. Beyond them, a rotation ends the oldest one's grace.
pub const SECRETS: usize = 10;
/// For how long a replaced secret goes on signing.
pub const GRACE_MS: RangeInclusive<u64> = 0..=365 * DAY;
/// For how long a replaced secret goes on signing, unless its owner says.
pub const DEFAULT_GRACE_MS: u64 = DAY;
/// The size of each of an OAuth2 client's values, and of its further parameters together.
pub const OAUTH2_BYTES: usize = 4 << 10;
/// How many further parameters it may have.
pub const OAUTH2_PARAMETERS: usize = 16;
/// The size of a certificate chain or a private key.
pub const PEM_BYTES: usize = 64 << 10;

// Answering calls.

/// For how long a replica trusts what it read of a key, and so how long a revoked one can still work.
pub const KEY_CACHE_AGE: Duration = Duration::from_secs(2);
/// The good keys that a replica remembers, at about half a kibibyte each.
pub const GOOD_KEYS: u64 = 200_000;
/// For how long after its last use it remembers that a key was good.
pub const KEY_REMEMBERED: Duration = Duration::from_secs(3600);
/// The wrong keys that it remembers.
pub const WRONG_KEYS: u64 = 10_000;
/// The connections that it has for looking keys up.
pub const KEY_CONNECTIONS: usize = 4;
/// The memory for counting tenants' redeliveries and tests.
pub const RATE_LIMIT_BYTES: u64 = 32 << 20;
/// How long a test waits for a dispatcher to take it.
pub const TEST_PICKUP: Duration = Duration::from_secs(10);
/// The pause between looks at whether a test has ended. It grows as the test takes longer.
pub const TEST_POLL: RangeInclusive<Duration> = Duration::from_millis(10)..=Duration::from_millis(250);
/// The rows that a search of the log passes over, at most, for each that it returns.
pub const SEARCH_STRIDE: i64 = 100;
/// The deliveries that one step of a search by event id or ordering key tries: its events times the webhooks.
pub const SEARCH_CANDIDATES: usize = 10_000;
/// How long a search of the log goes on before it hands out a short page.
pub const SEARCH_TIME: Duration = Duration::from_secs(2);
/// The deliveries with a failed attempt that one summary of errors goes through.
pub const SUMMARIZED_FAILURES: usize = 10_000;
/// The newest deliveries of an event that a replay looks at, to tell whether the event is in its period.
pub const REPLAY_DELIVERIES_PER_EVENT: i64 = 16;
/// The notifications that one statement marks as read.
pub const NOTIFICATIONS_READ_AT_ONCE: i64 = 2000;
/// The deliveries behind a waiting one that are counted, to tell its turn in the pace.
pub const PACE_BACK_ROWS: i64 = 5_000;
/// If there are more, the deliveries before it that are counted instead.
pub const PACE_FRONT_ROWS: i64 = 100_000;
/// The webhooks that re-encryption reads at a time.
pub const REENCRYPT_ROWS: i64 = 200;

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
/// The requests in a row that must have failed for a webhook to count as failing.
pub const FAILING_REQUESTS: u32 = 3;
/// The longest that expired deliveries are added up before the tenant is told again.
pub const EXPIRY_NOTICE_GAP_MS: u64 = HOUR;

// The database.

/// How long to wait for a connection, new or pooled.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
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
/// The events that one step of a replay or an erasure looks at.
pub const JOB_STEP_EVENTS: usize = 250;
/// The data that one step of a replay copies.
pub const JOB_STEP_BYTES: usize = 8 << 20;
/// The deliveries that one step of an erasure looks for.
pub const JOB_STEP_DELIVERIES: usize = 1000;
/// The notifications that one step forwards.
pub const FORWARDED_AT_ONCE: i64 = 25;
/// The tenants whose replays and erasures a replica works on at once.
pub const JOB_WORKERS: usize = 3;
/// The deleted tenants that it purges at once.
pub const PURGE_WORKERS: usize = 1;
/// The tenants whose notifications it forwards at once.
pub const FORWARDING_WORKERS: usize = 2;
/// How long a job's step waits for its tenant's lock. Other tenants' jobs may be waiting for its worker.
pub const JOB_LOCK_TIMEOUT: Duration = Duration::from_millis(250);
/// After how long a job is taken over from a replica that died during a step.
pub const JOB_CLAIM_MS: u64 = 3000;
/// How long a replay waits before it looks at a paused webhook again.
pub const PAUSED_REPLAY_MS: u64 = 2000;
/// For how long notifications and finished jobs are kept, unless the retention is longer. They hold no event's data.
pub const RECORDS_KEPT_MS: u64 = 30 * DAY;
/// For how long the row of a dispatcher that fell silent is kept.
pub const DISPATCHER_KEPT_MS: u64 = HOUR;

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
/// The light turns that a replica runs at once.
pub const LIGHT_TURNS: usize = 2;
/// The rows of a light turn's inputs, and likewise those that it loads in a round, and the attempts that it starts.
pub const LIGHT_TURN_ROWS: usize = 256;
/// Those of one tenant. With more to do, it goes into a heavy turn.
pub const LIGHT_SHARE_ROWS: usize = 32;
/// The tenants that a light turn takes on for their due work alone.
pub const TENANTS_PER_LIGHT_TURN: usize = 16;
/// The heavy turns that a replica runs at once.
pub const HEAVY_TURNS: usize = 2;
/// The rows of events after which a heavy turn takes no further batch.
pub const TURN_ROWS: usize = 1000;
/// The outcomes that a heavy turn takes, the rows that it loads in a round, and the attempts that it starts.
pub const WINDOW_ROWS: usize = 2000;
/// The tenants that a heavy turn takes on for their due work alone.
pub const TENANTS_PER_TURN: usize = 256;
/// How long a turn runs before another of its kind starts beside it. Until then, inputs gather into a larger batch.
pub const TURN_HEAD_START: Duration = Duration::from_millis(3);
/// While turns run, the least time between two looks at the inbox that find nothing to start.
pub const PLANNING_PAUSE: Duration = Duration::from_millis(1);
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
/// The waiting turns that a replica runs at once.
pub const WAITING_TURNS: usize = 2;
/// How long such a turn waits for a lock. It holds the others meanwhile, so this is short.
pub const WAITING_TURN_TIMEOUT: Duration = Duration::from_millis(250);
/// How long an edit waits for its lock before it counts as one of [`EDITS_WAITING`].
pub const FIRST_LOCK_WAIT: Duration = Duration::from_millis(20);
/// The edits that may wait for longer on a connection.
pub const EDITS_WAITING: usize = 2;

// The inbox.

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

// Choosing a dispatcher.

/// An answer within this is quick.
pub const QUICK_ANSWER_MS: u64 = SECOND;
/// For how long after a quick answer a webhook may take more of the fleet than others.
pub const QUICK_FOR_MS: u64 = 2 * SECOND;
/// How long a delivery that one dispatcher could not get through waits for a dispatcher of another replica.
pub const OTHER_DISPATCHER_WAIT_MS: u64 = SECOND;
/// The misses in a row, all by one dispatcher, after which the receiver is taken to be down even if no other has tried.
pub const DOUBTED_MISSES: u32 = 100;
/// The fewest misses that make a dispatcher suspect.
pub const SUSPECT_MISSES: f64 = 5.0;
/// By how many standard deviations its share of misses has to exceed its peers'.
pub const SUSPECT_DEVIATIONS: f64 = 4.0;
/// For how long it has to go on doing so. It is more than the time between two roll calls.
pub const SUSPECT_AFTER_MS: u64 = 1500;
/// The latest attempts that a dispatcher is judged by.
pub const SUSPECT_MEMORY: f64 = 200.0;
/// The roll calls, a second apart, from one probe of a suspect to the next, at a receiver that it is blamed for missing.
pub const PROBE_ROLL_CALLS: u32 = 1;
/// Those after which any receiver that is well will do.
pub const ANY_PROBE_ROLL_CALLS: u32 = 5;
/// The probes in a row that clear a suspect.
pub const RECOVERY_PROBES: f64 = 3.0;

// The API.

/// The bytes of a request that publishes.
pub const REQUEST_BYTES: usize = 16 << 20;
/// The bytes of any other request.
pub const OTHER_REQUEST_BYTES: usize = 1 << 20;
/// The events of one request.
pub const EVENTS_PER_REQUEST: usize = 1_000;
/// The bytes up to which a request is small. Small ones have memory of their own, which no flood of batches takes.
pub const SMALL_REQUEST_BYTES: usize = 256 << 10;
/// The bytes of all small requests in progress.
pub const SMALL_REQUESTS_MEMORY: usize = 24 << 20;
/// The bytes of all larger requests in progress.
pub const LARGE_REQUESTS_MEMORY: usize = 72 << 20;
/// The bytes of a request's line and headers.
pub const HEAD_BYTES: usize = 64 << 10;
/// How long a client has for a request's line and headers, from connecting or from their first byte.
pub const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// How long it has for the body, beside the time that the bytes which arrive earn it.
pub const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// The bytes of a body that earn one second: the slowest upload that is waited for.
pub const BODY_BYTES_PER_SECOND: u32 = 32 << 10;
/// How long it may leave an answer unread.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long an idle HTTP/1 connection is kept. Load balancers must close first, and Google's wait for 600 s.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(620);
/// How often a silent HTTP/2 client is pinged, and how long it has to answer.
pub const PING_INTERVAL: Duration = Duration::from_secs(20);
/// The unread bytes of one HTTP/2 stream: enough for a batch to arrive without waiting for the window.
pub const STREAM_WINDOW_BYTES: u32 = 2 << 20;
/// The unread bytes of one HTTP/2 connection.
pub const CONNECTION_WINDOW_BYTES: u32 = 4 << 20;
/// The bytes of one HTTP/2 frame.
pub const FRAME_BYTES: u32 = 256 << 10;
/// The requests in progress on one HTTP/2 connection.
pub const STREAMS_PER_CONNECTION: u32 = 1_024;
/// The connections that may wait to be accepted.
pub const ACCEPT_BACKLOG: u32 = 4_096;
/// How long to wait when accepting fails, as it does while the process is out of file descriptors.
pub const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// How long a closing connection with no request in progress gets to flush and say goodbye.
pub const FAREWELL: Duration = Duration::from_secs(1);
/// The `Retry-After` of a refusal for overload.
pub const OVERLOAD_PAUSE: Duration = Duration::from_secs(1);
/// How long requests in progress may take to finish when the server stops.
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
/// How often readiness is checked, and so how stale it can be.
pub const READINESS_INTERVAL: Duration = Duration::from_secs(1);
/// How often a replica that stays unready says why, since the cause may have changed.
pub const UNREADY_REMINDER: Duration = Duration::from_secs(10);
/// The characters that a token has at least.
pub const TOKEN_CHARS: usize = 16;
/// The shortest retention.
pub const MIN_RETENTION: Duration = Duration::from_secs(5);
/// The longest retention.
pub const MAX_RETENTION: Duration = Duration::from_millis(3_650 * DAY);
/// The longest margin of a lease.
pub const MAX_LEASE_MARGIN: Duration = Duration::from_millis(HOUR);

// The portal.

/// The largest form.
pub const PORTAL_FORM_BYTES: usize = 1 << 20;
/// The deliveries or notifications on one page.
pub const PORTAL_PAGE: u32 = 25;
/// The deliveries that the page of errors shows under each cause.
pub const PORTAL_FAILURES_PER_CAUSE: usize = 5;
/// The size of a platform's logo.
pub const PORTAL_LOGO_BYTES: usize = 1 << 20;
/// The unread notifications that every page counts.
pub const PORTAL_UNREAD: u32 = 9;

// The simulator.

/// The events of one scenario.
pub const SIMULATED_EVENTS: u64 = 500_000;
/// Its turns and attempts, together.
pub const SIMULATED_STEPS: u64 = 5_000_000;
