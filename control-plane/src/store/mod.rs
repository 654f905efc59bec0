//! The only code that knows SQL. The statements are in `sql/`, one file for each module here.

pub mod connection;
mod database;
pub mod erasures;
mod error;
pub mod jobs;
pub mod partitions;
pub mod purges;
pub mod replays;
pub mod retention;
pub mod sql;

pub use database::{Connection, Database, DatabaseConfig};
pub use error::Error;
