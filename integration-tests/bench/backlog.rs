//! Runs with a very long queue.

use std::time::Instant;

use malote_harness::id;
use serde_json::{Value, json};

use crate::publisher::{Rate, Work};
use crate::report::Report;
use crate::stage::{Stage, TENANTS};

/// The plain run beside a dead webhook's backlog; then what it takes to pause, reactivate and
/// delete that webhook.
pub async fn behind_dead_webhook(pending: usize, events: usize, report: &mut Report) {
    let name = "a million behind a dead webhook";
    let stage = Stage::usual().await;
    let dead = Work {
        tenants: TENANTS..TENANTS + 1,
        ..Work::new(pending, 1)
    };
    let path = format!(
        "/v1/webhooks/{}",
        id(&stage.add_tenants(dead.tenants.clone(), "/dead").await[0])
    );
    let owner = stage.api().for_tenant(&dead.tenant(0));
    dead.publish(&stage.replicas, 0).await;
    assert_eq!(
        owner.get(&path).await.expect(200)["stats"]["pending"],
        pending
    );

    stage
        .measure(
            name,
            events,
            report,
            stage.deliver(&Work::new(events, TENANTS)),
        )
        .await;
    stage.report_memory(name, report);

    for (step, method, body, status) in [
        ("pause", "PATCH", json!({"status": "paused"}), 200),
        ("reactivate", "PATCH", json!({"status": "active"}), 200),
        ("delete", "DELETE", Value::Null, 204),
    ] {
        let started = Instant::now();
        owner.call(method, &path, body).await.expect(status);
        report.add(
            name,
            &format!("ms to {step} it"),
            started.elapsed().as_secs_f64() * 1e3,
        );
    }
    stage
        .deliver_singly(&Work::new(500, TENANTS), Rate::PerSecond(100))
        .await;
    report.add(
        name,
        "ms, others' p99 during its sweep",
        stage.receiver.latency_ms(0.99),
    );
}

/// Fills the queue while the fleet is held, and measures from the release.
pub async fn drain(name: &str, under_snapshot: bool, events: usize, report: &mut Report) {
    let stage = Stage::usual().await;
    stage
        .api()
        .post("/v1/fleet/hold", Value::Null)
        .await
        .expect(200);
    Work::new(events, TENANTS)
        .publish(&stage.replicas, stage.receiver.expect(events, 1))
        .await;

    let reader = stage.database.connect().await;
    if under_snapshot {
        reader
            .batch_execute(
                "begin isolation level repeatable read; select from malote.queue limit 1",
            )
            .await
            .unwrap();
    }
    let run = async {
        stage
            .api()
            .post("/v1/fleet/release", Value::Null)
            .await
            .expect(200);
        stage.receiver.all_arrived().await
    };
    stage.measure(name, events, report, run).await;
    stage.report_memory(name, report);
}
