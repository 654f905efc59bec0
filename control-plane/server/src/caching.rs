//! What a replica's caches have in common.

use std::time::Duration;

/// What a cache needs for an entry, besides its value.
pub const CACHE_ENTRY_BYTES: usize = 400;
/// For how long an entry that is not used stays.
pub const CACHE_IDLE: Duration = Duration::from_secs(3600);
