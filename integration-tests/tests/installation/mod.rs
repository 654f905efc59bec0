//! An operator's slips: with restores, connections, encryption keys and a second installation.

mod connections;
mod copies;
mod keys;
mod restores;

use malote_harness::*;

async fn until_unready(replica: &mut ControlPlane, reason: &str) {
    let ops = replica.process.ops().await;
    eventually("it is not ready", async || {
        ops.get("/readyz").await.status == 503
    })
    .await;
    replica.process.says(reason).await;
}

/// A migrated database with this many shards, on one server whatever the test run has otherwise.
async fn database_with(shards: &str) -> Database {
    let database = Database::empty().await;
    assert_eq!(
        Program::new(&[
            "migrate",
            "--shards",
            shards,
            "--database-url",
            &database.url
        ])
        .run()
        .await
        .code,
        0
    );
    database
}
