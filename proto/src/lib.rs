//! Malote's gRPC API and lease protocol.
//!
//! The API's messages are also its JSON: with serde_json they read and write as they do over REST.

#[macro_use]
pub mod json;
pub mod time;
mod twins;

pub use prost_types::{FieldMask, Timestamp};

/// The API.
pub mod v1 {
    tonic::include_proto!("malote.v1");
    include!(concat!(env!("OUT_DIR"), "/json.rs"));
}

/// The protocol between control plane and dispatchers.
pub mod lease {
    tonic::include_proto!("malote.lease.v1");

    /// The feature that every dispatcher has to name in its hello: it sends [`OAuth2::parameters`].
    pub const OAUTH2_PARAMETERS: &str = "oauth2-parameters";
}

/// Both packages as an encoded `FileDescriptorSet`, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

include!(concat!(env!("OUT_DIR"), "/debug.rs"));
