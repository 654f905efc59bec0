//! Every bound on a dispatcher's queues, buffers and waits.

use std::time::Duration;

const KIB: usize = 1024;

// The lease stream.

/// The most bytes of leases held at once.
pub const CAPACITY_BYTES: u64 = 64 << 20;
/// How often a heartbeat is sent and timers are looked at.
pub const TICK: Duration = Duration::from_millis(500);
/// A stream that is silent for this long is given up.
pub const SILENCE: Duration = Duration::from_secs(5);
/// The time that one replica has to accept a stream and answer its first message.
pub const OPEN_STREAM: Duration = Duration::from_secs(3);
/// The first wait after no replica could be reached. It doubles each time.
pub const MIN_BACKOFF: Duration = Duration::from_millis(50);
/// The longest wait after no replica could be reached.
pub const MAX_BACKOFF: Duration = Duration::from_secs(1);
/// How often a lasting problem is logged.
pub const REPEAT_WARNING: Duration = Duration::from_secs(10);
/// How many of a message's attempts start before the task yields to other work.
pub const STARTED_AT_ONCE: usize = 8;
/// The most outcomes in one message.
pub const REPORT_OUTCOMES: usize = 1000;
/// With this many outcomes unacknowledged, no more credit is offered.
pub const UNACKNOWLEDGED_OUTCOMES: usize = 16_384;
/// How long a lease that cannot be sent is kept before it is handed back, since it may come
/// straight back.
pub const HAND_BACK_DELAY: Duration = Duration::from_millis(250);
/// While no request gets through, the credit of at most this many handed-back leases is offered
/// again in each tick.
pub const PROBES_PER_TICK: usize = 16;
/// Once this many bytes of requests have been written, their credit is returned in a message of its
/// own. Fewer wait for an outcome or a heartbeat.
pub const WRITTEN_BYTES: u64 = 256 << 10;
/// How long a drain tries to report after its last request has ended.
pub const LAST_REPORT: Duration = Duration::from_secs(10);

// Connections to receivers.

/// Open files that are left for everything but connections to receivers.
pub const SPARE_FILES: u64 = 128;
/// The pool has room for as many idle connections as there are slots, or for this many if that is
/// more.
pub const MIN_IDLE_CONNECTIONS: u64 = 1024;
/// How long a connection is kept idle: under the five seconds after which Apache and Node close it,
/// so that a request is not sent just as they close it.
pub const IDLE: Duration = Duration::from_secs(4);
/// How long a new receiver is given to hang up after an answer, before the connection is trusted
/// with another request.
pub const HANG_UP: Duration = Duration::from_millis(25);
/// How long a name's IPv6 addresses are waited for once it has IPv4 ones.
pub const LATE_IPV6: Duration = Duration::from_millis(100);
/// How long a name's IPv4 addresses are waited for once it has IPv6 ones. This wait is the longer
/// because a name's IPv6 address is so often dead.
pub const LATE_IPV4: Duration = Duration::from_secs(2);
/// The longest that a name is remembered as missing.
pub const MISSING_NAME: Duration = Duration::from_secs(5);
/// The head start that each of a name's addresses has on the next.
pub const NEXT_ADDRESS: Duration = Duration::from_millis(200);
/// The most addresses tried for one name.
pub const ADDRESSES: usize = 8;
/// The lookups under way on one TCP connection to a name server. A few slow names must not use them
/// up.
pub const TCP_LOOKUPS: usize = 4096;
/// The most unsent bytes that the kernel may buffer for a socket. Whatever it holds is outside the
/// byte credit.
pub const UNSENT_BYTES: u32 = 16 << 10;
/// The time that the proxy has to accept a connection.
pub const REACH_PROXY: Duration = Duration::from_secs(3);
/// The memory for webhooks' own TLS settings, and again for their OAuth2 clients and tokens.
pub const CACHE_BYTES: u64 = 64 << 20;
/// Cached TLS settings and OAuth2 tokens that go unused for this long are dropped.
pub const CACHE_AGE: Duration = Duration::from_secs(600);
/// TLS sessions kept for resumption, for all webhooks without TLS settings of their own.
pub const TLS_SESSIONS: usize = 8192;
/// TLS sessions kept for a webhook that has TLS settings of its own: enough for its receiver and
/// its token endpoint.
pub const OWN_TLS_SESSIONS: usize = 32;

// Answers.

/// How much is read from a socket at once.
pub const READ_BYTES: usize = 16 * KIB;
/// Past this much of status lines and headers, the answer is taken as it stands.
pub const HEAD_BYTES: usize = 1024 * KIB;
/// How much of a header line is looked at.
pub const LINE_BYTES: usize = KIB;
/// How much of a failure's body is kept.
pub const EXCERPT_BYTES: usize = KIB;
/// The longest answer of a token endpoint.
pub const TOKEN_ANSWER_BYTES: usize = 64 * KIB;
/// The longest answer that is read to its end for the sake of reusing its connection.
pub const LEFTOVER_BYTES: usize = 128 * KIB;
/// How long reading the rest of an answer may take.
pub const LEFTOVER_TIME: Duration = Duration::from_secs(1);
/// How many connections may be reading the rest of an answer at once.
pub const LEFTOVER_CONNECTIONS: usize = 512;

// OAuth2.

/// The life of a token that does not state one.
pub const UNSTATED_TOKEN_LIFE: Duration = Duration::from_secs(120);
/// The longest life that is believed.
pub const TOKEN_LIFE: Duration = Duration::from_secs(24 * 3600);
/// A token is renewed this long before it expires, or a tenth of its life if that is less.
pub const TOKEN_RENEWAL: Duration = Duration::from_secs(60);

/// How long a dispatcher keeps the outcomes for an installation that it can't reach, once another
/// installation answers in its place.
pub const INSTALLATION_GONE: Duration = Duration::from_secs(120);
