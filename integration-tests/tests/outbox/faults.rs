//! Crashes, outages and mistakes in the set-up cost no row.

use malote_harness::*;
use serde_json::json;

use super::App;

#[tokio::test]
async fn a_crash_between_publishing_and_deleting_doubles_nothing() {
    let app = App::start().await;
    app.insert(0..20).await;
    let obstacle = app.database.connect().await;
    obstacle
        .batch_execute("begin; select from malote_outbox for update")
        .await
        .unwrap();
    let mut first = app.relay().spawn();
    app.receiver.received(20).await;
    first.kill().await;
    let deleting =
        "pg_stat_activity where datname = current_database() and application_name = 'malote'";
    let ended = format!("(select pg_terminate_backend(pid) from {deleting}) as relays");
    eventually("its delete is called off", async || {
        app.count(&ended).await == 0
    })
    .await;
    obstacle.batch_execute("rollback").await.unwrap();
    assert_eq!(app.count("malote_outbox").await, 20);

    app.insert(20..30).await;
    let _second = app.relay().start().await;
    app.received_in_order(30).await;
}

#[tokio::test]
async fn several_relays_that_come_and_go_keep_each_key_in_order() {
    let app = App::start().await;
    let mut relays = [
        app.relay().start().await,
        app.relay().start().await,
        app.relay().start().await,
    ];
    for round in 0..6 {
        for chunk in round * 10..round * 10 + 10 {
            app.insert(chunk * 5..chunk * 5 + 5).await;
        }
        app.receiver.received(round as usize * 50 + 1).await;
        relays[round as usize % 3] = app.relay().spawn();
    }
    app.received_in_order(300).await;
}

#[tokio::test]
async fn an_outage_of_either_side_is_waited_out() {
    let mut app = App::start().await;
    let mut relay = app.relay().start().await;
    let ops = relay.ops().await;
    let not_ready = async || {
        eventually("it is not ready", async || {
            ops.get("/readyz").await.status == 503
        })
        .await
    };

    app.malote.control_plane.process.kill().await;
    app.insert(0..10).await;
    not_ready().await;
    assert_eq!(app.count("malote_outbox where error is null").await, 10);
    app.malote.control_plane.restart().await;
    app.received_in_order(10).await;

    let other = app.malote.database.connect().await;
    let name = app.database.name();
    other
        .batch_execute(&format!("alter database {name} allow_connections false"))
        .await
        .unwrap();
    let others = "pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()";
    app.count(&format!(
        "(select pg_terminate_backend(pid) from {others}) as ended"
    ))
    .await;
    not_ready().await;
    app.insert(10..20).await;
    other
        .batch_execute(&format!("alter database {name} allow_connections true"))
        .await
        .unwrap();
    app.received_in_order(20).await;
    relay.ready().await;
}

#[tokio::test]
async fn a_mistake_in_the_set_up_is_named_and_costs_no_row() {
    let app = App::start().await;
    app.insert(0..1).await;
    let key = app
        .malote
        .post("/v1/keys", json!({"scopes": ["read:webhooks"]}))
        .await
        .expect(201);
    for token in ["not-a-token-of-this-server", key["key"].as_str().unwrap()] {
        let refused = app.relay().env("MALOTE_TOKEN", token).run().await;
        assert_eq!(refused.code, 4, "{refused:?}");
    }
    assert_eq!(app.count("malote_outbox where error is null").await, 1);

    app.sql
        .batch_execute("drop table malote_outbox")
        .await
        .unwrap();
    let missing = app.relay().run().await;
    assert!(
        missing.code == 1 && missing.stderr.contains("--print-schema"),
        "{missing:?}"
    );
}

#[tokio::test]
async fn row_level_security_that_hides_the_rows_is_named() {
    let app = App::start().await;
    app.insert(0..1).await;
    let (role, source) = app.database.role("relay").await;
    let relay = app.malote.command(&[
        "outbox",
        "--source-url",
        &source.url,
        "--ops-addr",
        "127.0.0.1:0",
    ]);
    let sql = async |statements: &str| app.sql.batch_execute(statements).await.unwrap();
    sql(&format!(
        "grant all on malote_outbox to {role}; alter table malote_outbox enable row level security"
    ))
    .await;

    for command in ["select", "update", "delete"] {
        let refused = relay.run().await;
        let words =
            format!("row-level security on malote_outbox lets the role {role} {command} no row");
        assert!(
            refused.code == 1 && refused.stderr.contains(&words),
            "{refused:?}"
        );
        sql(&format!(
            "create policy may_{command} on malote_outbox for {command} using (tenant_id = 'acme')"
        ))
        .await;
    }
    let mut running = relay.start().await;
    running.says("only the rows that its policies pass").await;
    app.received_in_order(1).await;

    sql("drop policy may_select on malote_outbox").await;
    let ops = running.ops().await;
    eventually("it is not ready", async || {
        ops.get("/readyz").await.status == 503
    })
    .await;
    assert_eq!(ops.metric("malote_outbox_oldest_seconds").await, None);
    sql(&format!(
        "create policy malote_relay on malote_outbox to {role} using (true)"
    ))
    .await;
    running.ready().await;
}
