//! The only code that knows SQL. The statements are in `sql/`, one file for each module here.

pub mod connection;
mod database;
pub mod deliveries;
pub mod dispatchers;
pub mod due;
pub mod erasures;
mod error;
pub mod events;
pub mod fleet;
pub mod forwarding;
mod guard;
pub mod hold;
pub mod jobs;
pub mod keys;
pub mod locks;
pub mod notifications;
pub mod partitions;
pub mod planning;
pub mod policies;
pub mod purges;
pub mod queue;
pub mod replays;
pub mod retention;
pub mod sealed;
pub mod search;
mod set_wise;
mod setup;
mod shares;
pub mod sql;
pub mod subscriptions;
pub mod tenants;
pub mod turn;
pub mod webhooks;

pub use database::{Connection, Database, DatabaseConfig};
pub use error::Error;
