//! Replicas whose encryption keys differ.

use malote_harness::*;
use serde_json::json;

use super::until_unready;

const NEW_KEY: &str = "BwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwc=";

#[tokio::test]
async fn a_rotation_that_skips_its_first_step_is_refused_and_the_whole_one_is_not() {
    let database = Database::create().await;
    let [new_first, new_last] = [
        format!("{NEW_KEY},{ENCRYPTION_KEY}"),
        format!("{ENCRYPTION_KEY},{NEW_KEY}"),
    ];
    let mut old = ControlPlane::start(&database, &[]).await;
    let replica = Program::control_plane(&database).env("MALOTE_ENCRYPTION_KEY", &new_first);
    let reencrypt = Program::new(&[
        "reencrypt",
        "--database-url",
        &database.url,
        "--encryption-key",
        &new_first,
    ]);
    for refused in <[_; 2]>::from(tokio::join!(replica.run(), reencrypt.run())) {
        assert!(
            refused.code != 0
                && refused
                    .stderr
                    .contains("first give every replica the new key"),
            "{refused:?}"
        );
    }

    let prepared = ControlPlane::start(&database, &["--encryption-key", &new_last]).await;
    old.process.stop().await;
    let new = ControlPlane::of(replica.spawn()).await;
    let webhook = new
        .tenant("acme")
        .await
        .webhook_with(json!({"mode": "pull"}))
        .await;
    prepared
        .for_tenant("acme")
        .get(&format!("/v1/webhooks/{}", id(&webhook)))
        .await
        .expect(200);
}

#[tokio::test]
async fn a_replica_that_slept_through_a_rotation_is_not_ready_until_it_can_read_all_again() {
    let database = Database::create().await;
    let mut old = ControlPlane::start(&database, &[]).await;
    old.process.freeze().await;
    let mut new = ControlPlane::start(&database, &["--encryption-key", NEW_KEY]).await;
    let path = format!(
        "/v1/webhooks/{}",
        id(&new
            .tenant("acme")
            .await
            .webhook_with(json!({"mode": "pull"}))
            .await)
    );
    new.process.stop().await;

    old.process.thaw();
    let acme = old.for_tenant("acme");
    old.get_when("/v1/tenants", |_| true).await;
    acme.get(&path).await.refused(503, "UNAVAILABLE");
    until_unready(&mut old, "a key that is not in --encryption-key").await;

    let back = format!("{ENCRYPTION_KEY},{NEW_KEY}");
    assert_eq!(
        Program::new(&[
            "reencrypt",
            "--database-url",
            &database.url,
            "--encryption-key",
            &back
        ])
        .run()
        .await
        .code,
        0
    );
    old.process.ready().await;
    acme.get(&path).await.expect(200);
}
