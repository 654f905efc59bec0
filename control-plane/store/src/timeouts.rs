//! How long anything waits for the database.

use std::time::Duration;

/// How long to wait for a connection, new or pooled.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a change waits for a tenant's lock. It outlasts an abandoned transaction.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(8);
/// How far the database's clock may be from a replica's. Beyond that one of them has jumped, and the replica waits.
pub const CLOCK_TOLERANCE: Duration = Duration::from_secs(90);
/// How long maintenance rests after a failure.
pub const MAINTENANCE_BACKOFF: Duration = Duration::from_secs(1);
