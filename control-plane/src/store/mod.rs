//! The only code that knows SQL. The statements are in `sql/`, one file for each module here.

pub mod connection;
mod database;
mod error;
pub mod partitions;
pub mod purges;
pub mod sql;

pub use database::{Connection, Database, DatabaseConfig};
pub use error::Error;
