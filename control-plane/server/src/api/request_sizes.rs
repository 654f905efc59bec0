//! How large a request may be, over REST and gRPC alike.

/// The most bytes in a request that publishes events.
pub const REQUEST_BYTES: usize = 16 << 20;
/// The most bytes in a request that does not publish.
pub const OTHER_REQUEST_BYTES: usize = 1 << 20;
