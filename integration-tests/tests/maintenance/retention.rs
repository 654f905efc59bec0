//! The end of the retention. Most of these tests move the database's clock instead of waiting for
//! it.

use malote_harness::*;
use serde_json::{Value, json};

const DAY: i64 = 86_400;
const LATE: &str = "malote_erasure_late_seconds";

/// A tenant with one event, `old`, which one webhook has received and a paused one holds.
async fn tenant_with_an_old_event(malote: &Malote, receiver: &Receiver) -> (Api, Value) {
    let acme = malote.tenant("acme").await;
    let webhook = acme.webhook(receiver).await;
    acme.webhook_with(json!({"url": receiver.url(), "status": "paused"}))
        .await;
    acme.publish(json!({"id": "old", "data": "personal"})).await;
    super::drained(&acme, &webhook).await;
    (acme, webhook)
}

/// Stops the replica, sets the clock, and starts one with this retention.
async fn restart(malote: &mut Malote, clock: i64, retention: &str) {
    malote.control_plane.process.kill().await;
    malote.database.set_clock(clock).await;
    let http = malote.http_addr.to_string();
    let grpc = malote.grpc_addr.to_string();
    let flags = [
        "--retention",
        retention,
        "--http-addr",
        &http,
        "--grpc-addr",
        &grpc,
    ];
    malote.control_plane = ControlPlane::start(&malote.database, &flags).await;
}

async fn until_none(database: &Database, rows: &str) {
    let query = format!("select count(*) from {rows}");
    eventually(&format!("there are no {rows}"), async || {
        database.count(&query).await == 0
    })
    .await;
}

async fn until_told_of_one_expiry(acme: &Api) {
    let told = acme
        .get_when("/v1/notifications", |page| page["data"][0].is_object())
        .await;
    assert_eq!(told["data"][0]["kind"], "deliveries.expired");
}

#[tokio::test]
async fn a_running_replica_ends_what_is_pending_and_then_drops_the_partition() {
    let mut malote = Malote::start_with(&["--retention", "5s"], &[]).await;
    let (acme, _) = tenant_with_an_old_event(&malote, &Receiver::start().await).await;
    let first = malote
        .database
        .count("select min(seq) from shard.events")
        .await;

    malote.database.set_clock(15).await;
    assert_eq!(acme.list("/v1/deliveries").await, [] as [Value; 0]);
    until_told_of_one_expiry(&acme).await;
    until_none(
        &malote.database,
        &format!("shard.partitions where first_seq <= {first}"),
    )
    .await;
    // It drops another partition every ten seconds, and pg_dump fails if one goes between its
    // listing and its locks.
    malote.control_plane.process.kill().await;
    malote.database.until_sessions_end().await;
    assert!(!malote.database.dump_has("personal").await);
}

#[tokio::test]
async fn after_a_long_downtime_the_old_is_gone_and_the_new_is_delivered() {
    let mut malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let (acme, webhook) = tenant_with_an_old_event(&malote, &receiver).await;
    let path = format!(
        "/v1/webhooks/{}",
        id(&acme.webhook_with(json!({"url": receiver.url()})).await)
    );
    acme.delete(&path).await.expect(204);
    let moved = json!({"url": format!("{}/moved", receiver.url())});
    acme.patch(&format!("/v1/webhooks/{}", id(&webhook)), moved)
        .await
        .expect(200);

    restart(&mut malote, 100 * DAY, "15d").await;
    until_told_of_one_expiry(&acme).await;
    until_none(&malote.database, "shard.events").await;
    until_none(&malote.database, "shard.former_urls").await;
    until_none(
        &malote.database,
        "shard.webhooks where deleted_at is not null",
    )
    .await;
    assert_eq!(
        malote
            .database
            .count("select count(*) from shard.partitions")
            .await,
        2 * i64::from(shards())
    );
    receiver
        .received_all(&[acme.publish(json!({})).await])
        .await;
    assert_eq!(receiver.ids().iter().filter(|id| *id == "old").count(), 1);
}

#[tokio::test]
async fn a_shorter_retention_reaches_into_the_partitions_of_the_longer_one() {
    let mut malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let (acme, _) = tenant_with_an_old_event(&malote, &receiver).await;
    for _ in 0..3 {
        acme.publish_all(vec![json!({"type": "filler"}); 400]).await;
    }
    malote.database.set_clock(100).await;
    let recent = acme.publish(json!({"data": "recent"})).await;

    restart(&mut malote, 100, "90s").await;
    until_none(
        &malote.database,
        "shard.events where type = 'filler' or id = 'old'",
    )
    .await;
    until_none(&malote.database, "shard.log where event_type = 'filler'").await;
    assert_eq!(
        acme.list(&format!("/v1/deliveries?event_id={recent}"))
            .await
            .len(),
        2
    );

    malote.database.set_clock(300).await;
    until_none(&malote.database, "shard.events").await;
    let too_wide = "shard.partitions where (end_seq - first_seq) >> 20 > 10000 and first_seq >> 20 < malote.clock_ms()";
    until_none(&malote.database, too_wide).await;
}

#[tokio::test]
async fn a_longer_retention_keeps_what_the_shorter_one_would_have_dropped() {
    let mut malote = Malote::start_with(&["--retention", "10m"], &[]).await;
    let receiver = Receiver::start().await;
    let (acme, _) = tenant_with_an_old_event(&malote, &receiver).await;

    restart(&mut malote, DAY, "15d").await;
    receiver
        .received_all(&[acme.publish(json!({})).await])
        .await;
    assert_eq!(acme.list("/v1/deliveries?event_id=old").await.len(), 2);
}

#[tokio::test]
async fn a_backup_does_not_make_erasure_late_and_the_metric_shows_what_does() {
    let mut malote = Malote::start_with(&["--retention", "60s"], &[]).await;
    let (acme, _) = tenant_with_an_old_event(&malote, &Receiver::start().await).await;
    let ops = malote.control_plane.process.ops().await;
    let _backup = malote
        .database
        .session("begin; lock table shard.events, shard.log in access share mode")
        .await;
    let intruder = malote
        .database
        .session("begin; select seq from shard.events for update")
        .await;

    malote.database.set_clock(1000).await;
    eventually("erasure shows as late", async || {
        ops.metric(LATE).await > Some(800.0)
    })
    .await;
    until_told_of_one_expiry(&acme).await;
    intruder.batch_execute("rollback").await.unwrap();
    malote.database.set_clock(1010).await;
    until_none(&malote.database, "shard.events").await;
    eventually("erasure is on time again", async || {
        ops.metric(LATE).await == Some(0.0)
    })
    .await;
}
