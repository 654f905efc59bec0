//! The only code that knows SQL. The statements are in `sql/`, one file for each module here.

pub mod configs;
pub mod connection;
mod database;
pub mod due;
pub mod erasures;
mod error;
pub mod events;
pub mod fleet;
pub mod jobs;
pub mod partitions;
pub mod purges;
pub mod queue;
pub mod replays;
pub mod retention;
mod set_wise;
pub mod sql;
pub mod turn;

pub use database::{Connection, Database, DatabaseConfig};
pub use error::Error;
