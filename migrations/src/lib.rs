//! Malote's PostgreSQL schema, and the code that applies it.
//!
//! Migrations only go forward, and a released one is never edited. The database states a *format version*, and a
//! replica serves exactly one. Whatever the release before would misread or drop, be it a column, a lane or a field of
//! stored JSON, needs a new version, which shuts that release out. Any other migration runs beside its replicas.

mod index;
mod limits;
mod parts;
mod runner;
mod shards;

pub use index::Index;
pub use limits::NEW_SHARD_NOTICE;
pub use parts::{SHARD_PARTS, SHARED_PARTS};
pub use runner::{apply, is_applied};
pub use shards::{HAS_CITUS, MAX_SHARDS, SHARD_PREFIX, SHARD_TABLES, add_shards, in_shard, schema};

/// The format version that this release reads and writes.
pub const FORMAT: i32 = 3;

/// Migration `n` is at index `n - 1`. Nobody serves between a change of format and the end of the list, so a release's
/// indexes go before its change of format where they can.
#[rustfmt::skip]
pub const MIGRATIONS: &[Migration] = &[
    Migration::Format(1, include_str!("../0001_baseline.sql")),
    Migration::Index(Index { name: "jobs_due", table: "jobs", definition: "(tenant, run_at) where run_at is not null" }),
    Migration::Index(Index { name: "notifications_unforwarded", table: "notifications", definition: "(tenant, seq) where not forwarded" }),
    // The condition and the expression keep each of these from statements that were not written for it.
    Migration::Index(Index { name: "events_by_type", table: "events", definition: "(tenant, type collate \"C\", seq) where type <> ''" }),
    Migration::Index(Index { name: "events_of_fleet", table: "events", definition: "((id || '')) where id is not null" }),
    Migration::Format(2, include_str!("../0002_format_2.sql")),
    Migration::Script(include_str!("../0003_schedules.sql")),
    Migration::Script(include_str!("../0004_records.sql")),
    Migration::Script(include_str!("../0005_shards.sql")),
    Migration::Rows(include_str!("../0006_rows_of_release_1.sql")),
    Migration::Format(3, include_str!("../0007_format_3.sql")),
    Migration::EachShard(include_str!("../0008_format_3_in_each_shard.sql")),
    Migration::Script(include_str!("../0009_jobs_of_the_fleet.sql")),
];

/// One change of the schema. Scripts that follow one another commit together.
#[derive(Clone, Copy)]
pub enum Migration {
    /// Statements that keep the format. They hold their locks until the commit, so they must not read through the
    /// events, the log or the queue.
    Script(&'static str),
    /// Such statements, and the format version that they lead to. They wait for every transaction of the older one.
    Format(i32, &'static str),
    /// Such statements for every shard, which name its tables as `shard.queue`. Other scripts reach only the first.
    /// Each statement ends a line, and is sent by itself, since Citus passes DDL on as the text that it came in.
    EachShard(&'static str),
    /// One `do` block that rewrites rows beside running replicas, and commits as it goes. It must be safe to repeat.
    Rows(&'static str),
    /// An index, which is built while its table is in use, in every shard that has the table.
    Index(Index),
}

impl Migration {
    /// Whether it runs in one transaction with its neighbours.
    fn is_script(&self) -> bool {
        !matches!(self, Self::Index(_) | Self::Rows(_))
    }
}

/// Why migrating failed. What was committed stays, and another run goes on from there.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the database has format version {stored}, and this release serves only version {known}; upgrade Malote"
    )]
    TooOld { stored: i32, known: i32 },
    #[error(
        "the database has {stored} shards, more than {wanted}; their number can only be raised"
    )]
    MoreShards { stored: i32, wanted: i32 },
    #[error(
        "Citus has no worker to take the shards; add one with `select citus_add_node(HOST, PORT)` first"
    )]
    NoWorker,
    #[error(transparent)]
    Database(#[from] tokio_postgres::Error),
}

/// The format version that these migrations lead to, if they change it.
fn format_after(migrations: &[Migration]) -> Option<i32> {
    migrations
        .iter()
        .rev()
        .find_map(|migration| match migration {
            Migration::Format(version, _) => Some(*version),
            _ => None,
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_migrations_lead_to_the_format_that_replicas_serve() {
        assert_eq!(format_after(MIGRATIONS), Some(FORMAT));
    }
}
