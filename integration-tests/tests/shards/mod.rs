//! What is particular to several shards. `just check-shards` runs all the other tests on four as
//! well.

mod adding;
mod batches;
mod lists;

use malote_harness::*;
use serde_json::Value;

/// Runs `malote migrate --shards`.
async fn raise(database: &Database, shards: &str) -> Output {
    Program::new(&[
        "migrate",
        "--shards",
        shards,
        "--database-url",
        &database.url,
    ])
    .run()
    .await
}

/// An installation of three shards, whatever the test run has otherwise.
async fn three_shards() -> Malote {
    let database = Database::empty().await;
    assert_eq!(raise(&database, "3").await.code, 0);
    let control_plane = ControlPlane::start(&database, &[]).await;
    Malote {
        dispatcher: control_plane.start_dispatcher(&[]).await,
        control_plane,
        database,
    }
}

/// How many tenants each shard has.
async fn sizes(admin: &Api) -> Vec<u64> {
    let fleet = admin.get("/v1/fleet").await.expect(200);
    let size = |(no, shard): (u64, &Value)| {
        assert_eq!(
            (&shard["no"], &shard["node"], &shard["down"]),
            (&no.into(), &Value::Null, &false.into())
        );
        shard["tenants"].as_u64().unwrap()
    };
    (1..)
        .zip(fleet["shards"].as_array().unwrap())
        .map(size)
        .collect()
}
