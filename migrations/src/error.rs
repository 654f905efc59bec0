//! Why migrating can fail.

/// Why migrating failed. What was committed stays, and another run goes on from there.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the database has format version {stored}, and this release serves only version {known}; \
         upgrade Malote"
    )]
    TooOld { stored: i32, known: i32 },
    #[error(
        "the database has {stored} shards, more than {wanted}; their number can only be raised"
    )]
    MoreShards { stored: i32, wanted: i32 },
    #[error(
        "Citus has no worker to take the shards; add one with `select citus_add_node(HOST, PORT)` \
         first"
    )]
    NoWorker,
    #[error(transparent)]
    Database(#[from] tokio_postgres::Error),
}
