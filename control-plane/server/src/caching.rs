//! What a replica's caches have in common.

use std::time::Duration;

/// The memory that a cache needs for each entry, besides the entry's value.
pub const CACHE_ENTRY_BYTES: usize = 400;
/// How long a cache keeps an entry that is not used.
pub const CACHE_IDLE: Duration = Duration::from_secs(3600);
