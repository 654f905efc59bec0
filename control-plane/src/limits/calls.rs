//! Answering calls.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::domain::{DAY, HOUR};

// Use cases.

/// For how long a replica trusts what it read of a key, and so how long a revoked one can still work.
pub const KEY_CACHE_AGE: Duration = Duration::from_secs(2);
/// The good keys that a replica remembers, at about half a kibibyte each.
pub const GOOD_KEYS: u64 = 200_000;
/// For how long after its last use it remembers that a key was good.
pub const KEY_REMEMBERED: Duration = Duration::from_secs(3600);
/// The wrong keys that it remembers.
pub const WRONG_KEYS: u64 = 10_000;
/// How often, at most, it stores when keys were last used.
pub const KEY_USES_INTERVAL: Duration = Duration::from_secs(30);
/// The connections that it has for looking keys up.
pub const KEY_CONNECTIONS: usize = 4;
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
/// The events that one step of a search among them reads.
pub const SEARCH_EVENTS: usize = 4_000;
/// The deleted webhooks that a search of the log takes on at a time.
pub const DELETED_WEBHOOKS_AT_ONCE: i64 = 500;
/// What a search of the fleet finds, of each kind.
pub const SEARCH_HITS: i64 = 50;
/// The webhooks that one answer about a job names.
pub const NAMED_WEBHOOKS: usize = 10_000;
/// For how long after it began a dry run can be confirmed.
pub const DRY_RUN_VALID_MS: u64 = HOUR;
/// The bytes of a subscription or a condition that an explanation repeats.
pub const EXPLAINED_BYTES: usize = 200;
/// The pause between looks at whether a cancelled job has ended.
pub const CANCEL_POLL: Duration = Duration::from_millis(20);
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
/// How many sealed values are read at once to be sealed anew. Credentials can have a few hundred kilobytes.
pub const RESEALED_AT_ONCE: i64 = 50;
/// How often a replica looks whether it has to seal what an earlier release stored: after a failure, or a restore.
pub const SEALING_POLL: Duration = Duration::from_secs(2);
/// For how long one entry of the audit stands for the same person's further looks at an event, as when a page reloads.
pub const REPEATED_LOOK_MS: u64 = 600_000;
/// How long a receiver's answer may grow when its URL is put back in.
pub const SHOWN_ANSWER_BYTES: usize = 1024;

// Requests and connections.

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
