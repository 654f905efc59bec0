//! The limit on the size of a URL.

/// The longest URL, as typed and as normalized.
pub const MAX_URL_BYTES: usize = 4096;
