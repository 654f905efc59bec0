//! Publishing flat out, to receivers that answer at once. A rate runs from the first publish to the
//! last arrival.

use malote_harness::Authority;
use serde_json::json;

use crate::publisher::{Rate, Work};
use crate::report::Report;
use crate::stage::{Stage, TENANTS};

pub async fn plain(events: usize, report: &mut Report) {
    let stage = Stage::usual().await;
    stage
        .measure(
            "plain",
            events,
            report,
            stage.deliver(&Work::new(events, TENANTS)),
        )
        .await;
    report.add("plain", "ms, p99", stage.receiver.latency_ms(0.99));
    stage.report_memory("plain", report);
}

pub async fn rest(events: usize, report: &mut Report) {
    let stage = Stage::usual().await;
    let work = Work::new(events, TENANTS);
    stage
        .measure(
            "one event a request",
            events,
            report,
            stage.deliver_singly(&work, Rate::Connections(256)),
        )
        .await;
}

pub async fn keys(name: &str, keys: usize, callers_ids: bool, events: usize, report: &mut Report) {
    let stage = Stage::usual().await;
    let work = Work {
        keys,
        callers_ids,
        ..Work::new(events, TENANTS)
    };
    stage
        .measure(name, events, report, stage.deliver(&work))
        .await;
}

pub async fn https(events: usize, report: &mut Report) {
    let stage = Stage::empty(1, Some(Authority::generate()))
        .await
        .with_tenants(TENANTS)
        .await;
    stage
        .measure(
            "HTTPS",
            events,
            report,
            stage.deliver(&Work::new(events, TENANTS)),
        )
        .await;
}

pub async fn two_replicas(events: usize, report: &mut Report) {
    let stage = Stage::empty(2, None).await.with_tenants(TENANTS).await;
    stage
        .measure(
            "two replicas",
            events,
            report,
            stage.deliver(&Work::new(events, TENANTS)),
        )
        .await;
}

pub async fn many_tenants(events: usize, report: &mut Report) {
    let name = "10,000 tenants";
    let tenants = 10_000;
    let stage = Stage::empty(1, None).await.with_tenants(tenants).await;
    stage
        .measure(
            name,
            events,
            report,
            stage.deliver(&Work::new(events, tenants)),
        )
        .await;
    stage.report_memory(name, report);

    // Autovacuum would follow the burst at some time within a minute. That work is the deliveries',
    // and no idle cost.
    let before = stage.reading();
    stage.outlast_leases().await;
    stage.database.execute("vacuum (analyze)").await;
    let upkeep = stage.reading().servers() - before.servers();
    report.add(
        name,
        "µs afterwards, with the vacuum",
        upkeep * 1e6 / events as f64,
    );
    report.add(name, "% of a core, idle", stage.idle_percent().await);
}

pub async fn million(events: usize, report: &mut Report) {
    let name = "a million events";
    let stage = Stage::usual().await;
    let stored = stage.stored_bytes().await;
    stage
        .measure(
            name,
            events,
            report,
            stage.deliver(&Work::new(events, TENANTS)),
        )
        .await;
    stage.report_memory(name, report);
    stage
        .report_storage(name, stored, events, events, report)
        .await;
}

pub async fn fan_out(events: usize, report: &mut Report) {
    let name = "ten webhooks an event";
    let stage = Stage::usual().await;
    for _ in 1..10 {
        stage.add_tenants(0..TENANTS, "/instant").await;
    }
    let stored = stage.stored_bytes().await;
    let run = async {
        Work::new(events, TENANTS)
            .publish(&stage.replicas, stage.receiver.expect(events, 10))
            .await;
        stage.receiver.all_arrived().await
    };
    stage.measure(name, events * 10, report, run).await;
    stage
        .report_storage(name, stored, events, events * 10, report)
        .await;
}

/// Documents to ten webhooks each, over HTTPS. If `shaped`, each webhook has a filter that they
/// pass, and a template.
pub async fn documents(name: &str, shaped: bool, events: usize, report: &mut Report) {
    let stage = Stage::empty(1, Some(Authority::generate())).await;
    for number in 0..10 {
        let filter = json!({"deal.stage": ["won", format!("stage-{number}")], "deal.amount": {"gte": number}});
        let text =
            format!("{number}: {{{{data.deal.name}}}} was won by {{{{data.deal.owner.name}}}}");
        let template = json!({"text": text, "amount": "{{data.deal.amount}}", "id": "{{id}}", "raw": "{{data}}"});
        let fields = if shaped {
            json!({"filter": filter, "template": template})
        } else {
            json!({})
        };
        stage.add_webhooks(0..TENANTS, "/instant", fields).await;
    }
    let run = async |events| {
        let work = Work {
            documents: true,
            ..Work::new(events, TENANTS)
        };
        work.publish(&stage.replicas, stage.receiver.expect(events, 10))
            .await;
        stage.receiver.all_arrived().await
    };
    run(1000).await;
    stage.measure(name, events * 10, report, run(events)).await;
    stage.report_memory(name, report);
}
