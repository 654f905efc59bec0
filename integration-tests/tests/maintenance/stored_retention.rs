//! The database stores the retentions, and a replica's flags change them.

use malote_harness::*;
use malote_migrations::{MIGRATIONS, Migration};
use serde_json::json;

const DAY: i64 = 86_400;

async fn retentions_in_days(replica: &Api) -> [i64; 2] {
    let fleet = replica.get("/v1/fleet").await.expect(200);
    ["retention_ms", "audit_retention_ms"].map(|name| fleet[name].as_i64().unwrap() / 1000 / DAY)
}

#[tokio::test]
async fn a_replica_without_the_flags_follows_and_one_with_them_changes_it_for_all() {
    let database = Database::create().await;
    let first = ControlPlane::start(
        &database,
        &["--retention", "90d", "--audit-retention", "900d"],
    )
    .await;
    let acme = first.tenant("acme").await;
    acme.webhook_with(json!({"mode": "pull"})).await;
    acme.publish_all(vec![json!({}); 3]).await;
    database.set_clock(20 * DAY).await;

    let second = ControlPlane::start(&database, &[]).await;
    assert_eq!(retentions_in_days(&second).await, [90, 900]);
    assert_eq!(
        second
            .for_tenant("acme")
            .list("/v1/deliveries?status=pending")
            .await
            .len(),
        3
    );

    let third = ControlPlane::start(&database, &["--retention", "10d"]).await;
    third
        .process
        .says("erases 3 events and ends 3 pending deliveries")
        .await;
    assert_eq!(retentions_in_days(&first).await, [10, 900]);
    assert_eq!(acme.list("/v1/deliveries").await.len(), 0);
    let entries = first.list("/v1/audit?action=retention.updated").await;
    let changes = json!({"retention_ms": {"from": 90_000 * DAY, "to": 10_000 * DAY}});
    assert_eq!(
        (
            entries.len(),
            &entries[0]["changes"],
            &entries[0]["credential"]
        ),
        (2, &changes, &json!("malote"))
    );
}

#[tokio::test]
async fn an_upgrade_does_not_guess_a_retention_that_would_erase_what_is_stored() {
    let database = Database::empty().await;
    let format_3 = MIGRATIONS
        .iter()
        .position(|it| matches!(it, Migration::Rows(_)))
        .unwrap();
    malote_migrations::apply(
        &MIGRATIONS[..format_3],
        &mut database.connect().await,
        &database.connect().await,
    )
    .await
    .unwrap();
    let old = |days: i64| format!("(malote.clock_ms() - {})", days * DAY * 1000);
    database
        .execute(&format!(
            "create table malote.events_0 partition of malote.events for values from (0) to ({} << 20);
             insert into malote.events (seq, created_at, tenant, deliveries, type) values ({} << 20, 1, 1, 1, 'a');
             insert into malote.audit (at, action, credential, changes) values ({}, 'a', 'admin', '{{}}')",
            old(17),
            old(18),
            old(500)
        ))
        .await;

    let refuses = async |flags: &[&str], needed: &str| {
        let refused = Program::control_plane(&database).args(flags).run().await;
        assert!(
            refused.code != 0 && refused.stderr.contains(&format!("with the {needed} that")),
            "{refused:?}"
        );
    };
    refuses(&[], "--retention").await;
    refuses(&["--retention", "90d"], "--audit-retention").await;
    assert_eq!(
        database
            .count("select version::bigint from malote.format")
            .await,
        2
    );

    // `migrate` knows of no retention, so it leaves the question open.
    assert_eq!(
        Program::new(&["migrate", "--database-url", &database.url])
            .run()
            .await
            .code,
        0
    );
    refuses(&[], "--retention").await;
    ControlPlane::start(
        &database,
        &["--retention", "90d", "--audit-retention", "900d"],
    )
    .await;
    assert_eq!(
        retentions_in_days(&*ControlPlane::start(&database, &[]).await).await,
        [90, 900]
    );
}
