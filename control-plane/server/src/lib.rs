//! A replica of Malote's control plane: its use cases, the scheduler that runs turns, background
//! work, and the gRPC, REST and lease servers.

pub mod api;
mod caching;
mod destination;
mod grpc;
mod jobs;
pub mod keyring;
mod lease;
mod maintenance;
mod replica;
mod rest;
mod scheduler;
pub mod service;
mod signature;

pub use replica::{Config, ControlPlane, StartError, TlsFiles, fork, migrate, reencrypt};
pub use service::{Forked, RetentionFlags};
