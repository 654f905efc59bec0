//! No tenant can hurt another. These tests assert counts and order; the benchmark measures the
//! delays.

mod bounds;
mod calls;
mod dispatchers;
mod jobs;
mod locks;
mod proxy;
mod size;
mod slots;

use futures_util::future::join_all;
use malote_harness::*;
use serde_json::json;
use tokio_postgres::Client;

/// Replicas on one database, and healthy dispatchers that are dealt out among them.
struct Fleet {
    dispatchers: Vec<Process>,
    replicas: Vec<ControlPlane>,
    database: Database,
}

impl Fleet {
    async fn start(replicas: usize, dispatchers: usize, dispatcher_flags: &[&str]) -> Self {
        let database = Database::create().await;
        let replicas = join_all((0..replicas).map(|_| ControlPlane::start(&database, &[]))).await;
        let starts = replicas
            .iter()
            .cycle()
            .take(dispatchers)
            .map(|replica| replica.start_dispatcher(dispatcher_flags));
        Self {
            dispatchers: join_all(starts).await,
            replicas,
            database,
        }
    }
}

/// A transaction that has run `statement`, and keeps its locks until it is dropped.
async fn holding(database: &Database, statement: &str) -> Client {
    database.session(&format!("begin; {statement}")).await
}

/// Holds a tenant's lock, as a frozen replica would.
async fn lock_tenant(database: &Database, id: &str) -> Client {
    holding(
        database,
        &format!("select from shard.tenants where id = '{id}' for no key update"),
    )
    .await
}

/// Waits until at least so many statements wait for a lock, and gives their number.
async fn blocked(database: &Database, least: i64) -> i64 {
    let waiting = "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
    let nodes = database.nodes().await;
    let count = async || {
        join_all(nodes.iter().map(|node| node.count(waiting)))
            .await
            .into_iter()
            .sum()
    };
    eventually("statements wait for the lock", async || {
        Some(count().await).filter(|n: &i64| *n >= least)
    })
    .await
}

/// A client with a new key of this tenant, which no replica has seen yet.
async fn with_key(admin: &Api, tenant: &str) -> Api {
    let key = json!({"tenant_id": tenant, "scopes": ["publish:events", "read:webhooks"]});
    admin.with_token(
        admin.post("/v1/keys", key).await.expect(201)["key"]
            .as_str()
            .unwrap(),
    )
}
