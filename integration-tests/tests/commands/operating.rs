//! `malote fleet` in an incident, `audit`, `usage` and `console`, and the metrics' help.

use malote_harness::*;
use serde_json::{Value, json};

use super::{URL, assert_has, command, exits, json, run};

#[tokio::test]
async fn a_recall_and_a_replay_show_their_count_and_ask_before_they_act() {
    let malote = Malote::start().await;
    let healthy = Receiver::start().await;
    let broken = Receiver::script([500]).await;
    let acme = malote.tenant("acme").await;
    let beta = malote
        .tenant_with_policy("beta", json!({"retry_delays_ms": []}))
        .await;
    let reached = acme.webhook(&healthy).await;
    let failing = beta.webhook(&broken).await;
    for event in beta.publish_all(vec![json!({}); 3]).await {
        beta.delivery(&event, "failed").await;
    }
    acme.delivery(
        &acme.publish(json!({"id": "arrived", "type": "bad"})).await,
        "succeeded",
    )
    .await;
    run(&malote, "fleet hold").await;
    acme.publish_all(vec![json!({"type": "bad"}); 2]).await;

    assert_has(
        &run(&malote, "fleet failing").await,
        &["beta", id(&failing), "HTTP 500"],
    );
    assert_has(
        &run(&malote, "fleet search arrived").await,
        &["event", "acme"],
    );
    exits(
        3,
        command(&malote, "fleet search nothing-like-it").run().await,
    );
    assert_eq!(
        run(&malote, "fleet deliveries --status failed --since 1h")
            .await
            .matches("\nbeta ")
            .count(),
        3
    );
    assert_eq!(
        json(&malote, "fleet deliveries --event-id arrived").await["data"][0]["tenant_id"],
        "acme"
    );

    let recall = "fleet recall --event-type bad --since 1h";
    exits(
        2,
        command(&malote, "fleet recall --since 1h --yes")
            .run()
            .await,
    );
    exits(
        2,
        command(&malote, &format!("{recall} --yes --tenant="))
            .run()
            .await,
    );
    let asked = exits(2, command(&malote, recall).run().await).stderr;
    assert_has(&asked, &["all tenants", "cancel 2 deliveries", "--yes"]);
    assert!(!asked.contains("Started"), "{asked}");
    assert_has(
        &run(&malote, &format!("{recall} --dry-run --tenant beta")).await,
        &["Would cancel 0 deliveries"],
    );
    assert_eq!(acme.list("/v1/deliveries?status=pending").await.len(), 2);
    assert_has(
        &run(&malote, &format!("{recall} --yes")).await,
        &["Cancelled 2 deliveries; 1 had already", id(&reached)],
    );
    let job = json(&malote, "fleet jobs").await["data"][0].take();
    assert_has(
        &run(&malote, &format!("fleet job {}", id(&job))).await,
        &["recall", "done", id(&reached)],
    );
    exits(
        1,
        command(&malote, &format!("fleet cancel {}", id(&job)))
            .run()
            .await,
    );
    let cancelled = &acme.list("/v1/deliveries?status=cancelled").await[0];
    assert_has(
        &run(&malote, &format!("delivery explain {}", id(cancelled))).await,
        &["recalled"],
    );

    assert_has(
        &exits(2, command(&malote, "fleet replay --since 1h").run().await).stderr,
        &["Would queue 3 deliveries", "what failed or was cancelled"],
    );
    let started = json(&malote, "fleet replay --since 1h --yes --no-wait").await;
    assert_eq!(
        json(&malote, &format!("fleet job {} --follow", id(&started))).await["count"],
        3
    );
    assert_eq!(beta.list("/v1/deliveries?status=pending").await.len(), 3);
}

#[tokio::test]
async fn the_audit_names_the_actor_of_a_command_and_of_a_link() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    let webhook = malote
        .tenant("acme")
        .await
        .webhook_with(json!({"url": URL}))
        .await;
    let as_jose = async |line: &str| {
        exits(
            0,
            command(&malote, line)
                .env("MALOTE_ACTOR", "José")
                .run()
                .await,
        )
        .stdout
    };
    as_jose(&format!("webhook pause {}", id(&webhook))).await;
    as_jose(&format!("webhook secret {} --actor ana", id(&webhook))).await;

    assert_has(
        &as_jose("audit -t acme").await,
        &[
            "secret.revealed",
            "ana",
            "José",
            r#"status: "active" → "paused""#,
        ],
    );
    for filter in ["--by ana", "--actor ana", "--action secret.*"] {
        let found = json(
            &malote,
            &format!("audit {filter} --object {} --since 1h", id(&webhook)),
        )
        .await;
        assert_eq!(
            found,
            malote.get("/v1/audit?actor=ana").await.body,
            "{filter}"
        );
    }

    let console = as_jose("console --read-only --ttl 5m").await;
    assert!(
        console.starts_with(&format!("{}/console?token=", malote.url))
            && console.lines().count() == 1,
        "{console}"
    );
    exits(2, command(&malote, "console --ttl 13h").run().await);
    let key = run(&malote, "key create --service --scope read:tenants").await;
    for (line, code) in [
        ("console --read-only", 0),
        ("console", 4),
        ("tenant list --by-name", 0),
        ("fleet hold", 4),
    ] {
        exits(
            code,
            command(&malote, line).env("MALOTE_TOKEN", &key).run().await,
        );
    }
}

#[tokio::test]
async fn usage_opens_in_a_spreadsheet_where_names_and_ids_stay_text() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    for (id, name) in [("007", "São, \"João\""), ("=a", "=1+1")] {
        let tenant = malote.tenant_with(id, json!({"name": name})).await;
        tenant.webhook(&receiver).await;
        tenant.publish(json!({})).await;
    }
    let is_complete = |usage: &Value| {
        usage["data"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["attempts"] == 1)
            .count()
            == 2
    };
    let usage = malote.get_when("/v1/usage", is_complete).await;
    let day = usage["data"][0]["day"].as_str().unwrap();
    let month = format!("usage --month {}", &day[..7]);

    let csv = run(&malote, &format!("{month} --csv")).await;
    assert!(
        csv.starts_with("\u{feff}tenant_id,tenant_name,day,events,deliveries,attempts,failed\n"),
        "{csv}"
    );
    assert_has(
        &csv,
        &[
            &format!("\n'007,\"São, \"\"João\"\"\",{day},1,1,1,0\n"),
            &format!("\n'=a,'=1+1,{day},1,1,1,0\n"),
        ],
    );
    assert_eq!(json(&malote, &month).await, usage);
    assert_has(
        &run(&malote, &format!("{month} --totals -t 007")).await,
        &[&format!("{day}/{day}")],
    );
    assert_eq!(
        run(&malote, "usage --month 2020-12 --csv")
            .await
            .lines()
            .count(),
        1
    );
    exits(2, command(&malote, "usage --month 2026-13").run().await);
}

#[tokio::test]
async fn every_metric_of_every_server_has_help() {
    let mut malote = Malote::start().await;
    let receiver = Receiver::script([500, 200]).await;
    let acme = malote.fast_tenant("acme").await;
    acme.webhook(&receiver).await;
    acme.delivery(&acme.publish(json!({})).await, "succeeded")
        .await;
    acme.get("/v1/webhooks/none").await.expect(404);
    let source = Database::create().await;
    source
        .connect()
        .await
        .batch_execute(&run(&malote, "outbox --print-schema").await)
        .await
        .unwrap();
    let mut relay = malote
        .command(&[
            "outbox",
            "--source-url",
            &source.url,
            "--ops-addr",
            "127.0.0.1:0",
        ])
        .start()
        .await;

    let buckets = [
        r#"first_attempt_seconds_bucket{le="0.1"}"#,
        r#"delivery_seconds_bucket{le="86400"}"#,
        "deliveries_pending",
    ];
    for (process, expected) in [
        (&mut malote.control_plane.process, &buckets[..]),
        (&mut malote.dispatcher, &["dispatcher_connections_total"]),
        (&mut relay, &["outbox_oldest_seconds"]),
    ] {
        let ops = process.ops().await;
        let text = eventually("all its metrics are there", async || {
            let text = ops.get("/metrics").await.text;
            if expected.iter().all(|name| text.contains(name)) {
                Ok(text)
            } else {
                Err(text)
            }
        })
        .await;
        for name in text
            .lines()
            .filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next())
        {
            assert!(
                text.contains(&format!("# HELP {name} ")),
                "{name} has no help"
            );
        }
    }
}

#[tokio::test]
async fn a_key_gets_an_end_and_links_are_revoked_in_the_name_of_who_types() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    malote.tenant("acme").await;
    let key = json(
        &malote,
        "key create --service --scope create:tenants,write:config --expires-at 90d",
    )
    .await;
    let shown = json(&malote, &format!("key get {}", id(&key))).await;
    assert!(
        shown["expires_at"].as_str() > shown["created_at"].as_str(),
        "{shown}"
    );
    assert_has(
        &run(&malote, &format!("key get {}", id(&key))).await,
        &["create:tenants, write:config", "never"],
    );
    assert_has(&run(&malote, "key list").await, &["LAST USED", "EXPIRES"]);
    exits(
        2,
        command(&malote, "key create --service --expires-at 2020-01-01")
            .run()
            .await,
    );

    for (line, said, whose) in [
        (
            "tenant revoke-links acme --actor ana",
            "Revoked the links of ana.",
            json!("ana"),
        ),
        (
            "console --revoke --actor ana",
            "Revoked the links of ana.",
            json!("ana"),
        ),
        (
            "tenant revoke-links acme",
            "Revoked all links.",
            Value::Null,
        ),
    ] {
        assert_has(
            &exits(
                0,
                command(&malote, line)
                    .env("MALOTE_ACTOR", "bob")
                    .run()
                    .await,
            )
            .stdout,
            &[said],
        );
        let entry = malote.list("/v1/audit").await.remove(0);
        assert_eq!(
            (&entry["actor"], &entry["changes"]["actor"]["to"]),
            (&json!("bob"), &whose),
            "{line}"
        );
    }
}
