//! How long anything waits for the database.

use std::time::Duration;

/// How long to wait for a connection, new or pooled.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a change waits for a tenant's lock. That is long enough for the server to end the
/// transaction of a frozen replica that holds it.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(8);
/// How far the database's clock may be from a replica's. Beyond that, one of the clocks has jumped,
/// and the replica changes nothing until they agree again.
pub const CLOCK_TOLERANCE: Duration = Duration::from_secs(90);
/// How long maintenance waits after a failure before it tries again.
pub const MAINTENANCE_BACKOFF: Duration = Duration::from_secs(1);
