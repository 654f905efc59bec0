//! Malote's control plane: the API, the delivery rules and the queue.

mod api;
mod caching;
mod destination;
pub mod domain;
mod grpc;
pub mod keyring;
pub mod lease;
pub mod maintenance;
mod portal;
mod rest;
pub mod rules;
pub mod scheduler;
mod server;
pub mod service;
mod signature;
pub mod simulation;
pub mod store;

pub use malote_migrations::MAX_SHARDS;
pub use portal::{BrandConfig, page_paths};
pub use server::{Config, ControlPlane, StartError, TlsFiles, fork, migrate, reencrypt};
pub use service::{Forked, RetentionFlags};
pub use store::{DatabaseConfig, Migrated};
