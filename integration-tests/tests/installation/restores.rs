//! Restoring a dump under running replicas.

use malote_harness::*;
use malote_migrations::{SHARD_PARTS, SHARD_TABLES, SHARED_PARTS};
use serde_json::json;

use super::{database_with, until_unready};

#[tokio::test]
async fn nothing_is_served_until_a_restore_is_whole_and_nothing_from_before_it_is_trusted() {
    let database = database_with("3").await;
    let receiver = Receiver::start().await;
    let mut replica = ControlPlane::start(&database, &[]).await;
    let _dispatcher = replica.start_dispatcher(&[]).await;
    for name in ["moved", "kept"] {
        replica.tenant(name).await.webhook(&receiver).await;
    }
    let dump = database.dump().await;

    // After the dump, one id comes to lie in another shard, and a key and a tenant are made that
    // the restore forgets.
    replica.delete("/v1/tenants/moved").await.expect(204);
    database
        .execute("delete from malote.directory where no is null")
        .await;
    let late = replica.tenant("late").await;
    let moved = replica.tenant("moved").await;
    let key = replica.key(json!({"tenant_id": "kept"})).await;
    moved.publish(json!({})).await;
    key.get("/v1/webhooks").await.expect(200);

    let sql = database.connect().await;
    eventually("the schemas are dropped", async || {
        sql.batch_execute("drop schema malote, malote_2, malote_3 cascade")
            .await
    })
    .await;
    let event = json!({"type": "deal.won", "data": 1});
    for section in ["--section=pre-data", "--section=data"] {
        database.restore(&dump, &[section]).await;
        for tenant in ["moved", "kept", "late"] {
            let publish = replica
                .for_tenant(tenant)
                .post("/v1/events?allow_missing=true", event.clone())
                .await;
            publish.refused(503, "UNAVAILABLE");
        }
        replica.get("/v1/tenants").await.refused(503, "UNAVAILABLE");
    }
    until_unready(&mut replica, "the database is not whole").await;
    moved
        .post("/v1/events", event.clone())
        .await
        .refused(503, "UNAVAILABLE");
    let refused = Program::control_plane(&database).run().await;
    assert!(
        refused.code != 0 && refused.stderr.contains("let its restore finish"),
        "{refused:?}"
    );

    database.restore(&dump, &["--section=post-data"]).await;
    replica.process.ready().await;
    key.get("/v1/webhooks")
        .await
        .refused(401, "UNAUTHENTICATED");
    late.post("/v1/events", event)
        .await
        .refused(404, "NOT_FOUND");
    receiver
        .received_all(&[
            moved.publish(json!({})).await,
            replica.for_tenant("kept").publish(json!({})).await,
        ])
        .await;
}

#[tokio::test]
async fn a_whole_database_is_one_with_every_index_and_foreign_key_that_the_migrations_make() {
    let parts = "
        select relname = any ($1), name::text from pg_class t, lateral (
            select relname as name from pg_index join pg_class on oid = indexrelid where indrelid = t.oid
            union all
            select conname from pg_constraint where conrelid = t.oid and contype = 'f'
        ) parts
        where relnamespace = 'malote'::regnamespace order by name";
    let rows = database_with("1")
        .await
        .connect()
        .await
        .query(parts, &[&&SHARD_TABLES[..]])
        .await
        .unwrap();
    for (of_shards, listed) in [(true, SHARD_PARTS), (false, SHARED_PARTS)] {
        let made = rows
            .iter()
            .filter(|row| row.get::<_, bool>(0) == of_shards)
            .map(|row| row.get::<_, &str>(1));
        assert_eq!(Vec::from_iter(made), listed);
    }
}

#[tokio::test]
async fn a_tenant_that_is_not_where_a_replica_remembers_is_looked_up_again() {
    let database = database_with("3").await;
    let receiver = Receiver::start().await;
    let admin = ControlPlane::start(&database, &[]).await;
    let other = ControlPlane::start(&database, &[]).await;
    let _dispatcher = admin.start_dispatcher(&[]).await;
    admin.tenant("steady").await;
    let acme = other.tenant("acme").await;
    let event = json!({"type": "deal.won", "data": 1});

    for way in 0..5 {
        // As a day later, when the directory has forgotten the id, and another tenant has taken its
        // place.
        acme.publish(json!({})).await;
        let shard = "select shard::bigint from malote.directory where id = 'acme'";
        let before = database.count(shard).await;
        admin.delete("/v1/tenants/acme").await.expect(204);
        database
            .execute("delete from malote.directory where no is null")
            .await;
        database
            .execute(&format!("update malote.shards set open = no <> {before}"))
            .await;
        let anew = admin.tenant("acme").await;
        anew.webhook(&receiver).await;
        anew.webhook_with(json!({"id": "pulled", "mode": "pull", "events": ["other"]}))
            .await;
        assert_ne!(database.count(shard).await, before);

        match way {
            0 => {
                receiver
                    .received_all(&[acme.publish(json!({})).await])
                    .await
            }
            1 => assert_eq!(
                acme.post("/v1/events?allow_missing=true", event.clone())
                    .await
                    .body["deliveries"],
                1
            ),
            2 => {
                receiver
                    .received_all(
                        &acme
                            .publish_all([json!({"tenant_id": "steady"}), json!({})])
                            .await[1..],
                    )
                    .await
            }
            3 => drop(
                acme.post("/v1/webhooks/pulled/pull", json!({}))
                    .await
                    .expect(200),
            ),
            _ => drop(
                other
                    .tenant_with("acme", json!({"name": "Acme"}))
                    .await
                    .webhook(&receiver)
                    .await,
            ),
        }
    }
}

#[tokio::test]
async fn a_panic_in_a_background_task_ends_the_process() {
    let database = database_with("1").await;
    let mut replica = ControlPlane::start(&database, &[]).await;
    // Reading the partitions takes this column for granted.
    database.execute("alter table malote.partitions alter kept_from drop not null; update malote.partitions set kept_from = null").await;
    assert_eq!(replica.process.exited().await, 1);
    assert!(replica.process.log().contains("a background task panicked"));
}
