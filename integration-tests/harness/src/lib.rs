//! Real processes, databases and receivers for Malote's tests and benchmark.
//!
//! ```ignore
//! let malote = Malote::start().await;
//! let receiver = Receiver::script([500, 200]).await;
//! let acme = malote.tenant_with_policy("acme", json!({"retry_delays_ms": [10]})).await;
//! acme.webhook(&receiver).await;
//! let event = acme.publish(json!({"type": "deal.won", "data": 1})).await;
//! assert_eq!(acme.delivery(&event, "succeeded").await["attempts_count"], 2);
//! ```
//!
//! Whatever goes wrong in here is a panic, and so fails the test. Everything listens on a free
//! loopback port, and no process or file outlives the test run, even if that is killed.

mod api;
mod certificates;
mod cluster;
mod database;
mod grpc;
mod process;
mod receiver;
mod reply;
mod scratch;
mod servers;
mod set_up;
mod wait;

pub use api::{Answer, Api};
pub use certificates::{Authority, Identity};
pub use cluster::{Cluster, on_citus, shards};
pub use database::{Database, connect};
pub use grpc::{Grpc, grpc};
pub use process::{Output, Process, Program};
pub use receiver::{Receiver, Request};
pub use reply::{Gate, Reply};
pub use rustix::process::Signal;
pub use scratch::{scratch_file, scratch_folder};
pub use servers::{ADMIN_TOKEN, ControlPlane, DISPATCHER_TOKEN, ENCRYPTION_KEY, Malote};
pub use set_up::{each, id};
pub use wait::{PATIENCE, eventually};
