//! How large a request may be, over REST and gRPC alike.

/// The bytes of a request that publishes.
pub const REQUEST_BYTES: usize = 16 << 20;
/// The bytes of any other request.
pub const OTHER_REQUEST_BYTES: usize = 1 << 20;
