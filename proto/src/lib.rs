//! Malote's gRPC API and lease protocol.

/// The protocol between control plane and dispatchers.
pub mod lease {
    tonic::include_proto!("malote.lease.v1");
}
