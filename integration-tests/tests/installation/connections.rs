//! A database that allows fewer connections than the replicas would like.

use futures_util::future::join_all;
use malote_harness::*;
use serde_json::json;

use super::until_unready;

/// A migrated database as a role that is no superuser, and so keeps to a limit on its connections.
/// Also the role's name.
async fn limited() -> (Database, Database, String) {
    let database = Database::empty().await;
    let (role, as_role) = database.role("owner").await;
    database
        .execute(&format!(
            "grant create on database {} to {role}",
            database.name()
        ))
        .await;
    assert_eq!(
        Program::new(&["migrate", "--database-url", &as_role.url])
            .run()
            .await
            .code,
        0
    );
    database.until_sessions_end().await;
    (database, as_role, role)
}

/// Many calls of every kind at once, all of which must succeed.
async fn burst(replica: &Api, name: &str, receiver: &Receiver) {
    let calls = (0..12).map(async |n| {
        let id = format!("{name}-{n}");
        let tenant = replica.tenant(&id).await;
        let key = replica.key(json!({"tenant_id": id})).await;
        key.webhook(receiver).await;
        let events = tenant
            .publish_all(vec![json!({"ordering_key": "k"}); 3])
            .await;
        key.list("/v1/deliveries").await;
        events
    });
    receiver.received_all(&join_all(calls).await.concat()).await;
}

#[tokio::test]
async fn a_replica_works_on_a_single_connection() {
    let (database, as_role, role) = limited().await;
    let receiver = Receiver::start().await;
    let replica = ControlPlane::start(&as_role, &[]).await;
    let _dispatcher = replica.start_dispatcher(&[]).await;
    database
        .execute(&format!("alter role {role} connection limit 1"))
        .await;
    database.alter_and_end_sessions("reset all").await;
    replica.get_when("/v1/tenants", |_| true).await;

    burst(&replica, "a", &receiver).await;
    replica.process.says("cannot open another connection").await;
}

#[tokio::test]
async fn what_a_burst_has_opened_is_given_back() {
    let (database, as_role, _) = limited().await;
    let receiver = Receiver::start().await;
    let replica = ControlPlane::start(&as_role, &["--database-pool-size", "12"]).await;
    let _dispatcher = replica.start_dispatcher(&[]).await;
    let open = "select count(*) from pg_stat_activity where datname = current_database() and application_name = 'malote'";

    // Calls that wait for a lock each hold a connection.
    let lock = database
        .session("begin; lock table malote.event_types")
        .await;
    let unlock = async {
        eventually("many are open", async || database.count(open).await >= 8).await;
        lock.batch_execute("commit").await.unwrap();
    };
    let put = async |n| {
        replica
            .put(&format!("/v1/event-types/t{n}"), json!({}))
            .await
            .expect(200)
    };
    tokio::join!(join_all((0..20).map(put)), unlock);
    burst(&replica, "a", &receiver).await;
    assert!(database.count(open).await <= 12);
    eventually("the idle ones are closed", async || {
        database.count(open).await <= 6
    })
    .await;
}

#[tokio::test]
async fn a_replica_that_gets_no_connection_says_so_and_is_not_ready() {
    let (database, as_role, role) = limited().await;
    let mut replica = ControlPlane::start(&as_role, &[]).await;
    let acme = replica.tenant("acme").await;
    database
        .execute(&format!("alter role {role} connection limit 0"))
        .await;
    database.alter_and_end_sessions("reset all").await;

    until_unready(&mut replica, "too many connections").await;
    acme.post("/v1/events", json!({"type": "deal.won", "data": 1}))
        .await
        .refused(503, "UNAVAILABLE");
    database
        .execute(&format!("alter role {role} connection limit 2"))
        .await;
    replica.process.ready().await;
    acme.publish(json!({})).await;
}
