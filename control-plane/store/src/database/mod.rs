//! The way to the database: a pool of connections for each server, and the choice of a shard.
//!
//! A caller asks a [`Database`] for a [`Connection`] to a tenant's shard, and runs statements on
//! it. On Citus that connection goes to the coordinator, which reaches every table, unless the
//! caller asks for one [on the shard's node](Database::on_node).

mod connect;
mod connection;
mod copy;
mod guard;
mod handle;
mod layout;
mod pool;
mod pooler;
mod route_cache;
mod routing;
mod session;
pub(super) mod set_wise;
mod setup;
mod shares;

pub use self::connection::Connection;
pub use self::handle::{Database, DatabaseConfig};
pub use self::layout::{Layout, Node};
pub use self::setup::{Migrated, Outlived};
pub use crate::sql::Query;
