//! A tenant with very many webhooks, and an installation with very many tenants.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use malote_proto::v1::PublishRequest;
use malote_proto::v1::event_service_client::EventServiceClient;
use serde_json::{Value, json};
use tokio::time::sleep_until;

use super::{Flags, POLICY, Run, copies, no_fields, note_refusal, sleep};
use crate::publisher::{Mark, Work};
use crate::report::Report;

/// The calls over which a cost is averaged.
const CALLS: usize = 300;

/// What each step costs with one webhook and with many, and then the bystander beside the tenant
/// with many.
pub async fn many_webhooks(flags: &Flags, report: &mut Report) {
    let run = Run::start("a tenant with 10,000 webhooks", flags).await;
    // Only the first wants the events. It takes one at a time, so that no two deliveries share the
    // cost of a turn.
    let fields = |number| match number {
        0 => json!({"events": ["deal.won"], "max_concurrency": 1}),
        _ => json!({"events": [format!("other.{number}")]}),
    };
    run.tenant("small", 1, "/instant", fields).await;
    run.tenant("large", flags.webhooks, "/instant", fields)
        .await;
    for tenant in 0..CALLS {
        run.tenant(&format!("t{tenant}"), 1, "/instant", fields)
            .await;
    }
    let steady = async {
        let start = tokio::time::Instant::now();
        let call = async |call: usize| {
            sleep_until(start + Duration::from_millis(50) * call as u32).await;
            note_refusal(
                run.api("large", call)
                    .post("/v1/events", json!({"type": "deal.won", "data": {}}))
                    .await,
            );
        };
        join_all((0..160).map(call)).await;
    };
    run.compare(0, report, steady).await;

    for (tenant, size) in [("small", "with one"), ("large", "with many")] {
        publish_and_deliver(&run, tenant, 20).await;
        let (publish, delivery) = publish_and_deliver(&run, tenant, CALLS).await;
        let creation = cost(&run, CALLS, async {
            for call in 0..CALLS {
                let tenant = if tenant == "small" {
                    format!("t{call}")
                } else {
                    tenant.into()
                };
                run.api(&tenant, call)
                    .webhook_with(run.webhook("/instant", fields(call + 1)))
                    .await;
            }
        });
        for (step, cost) in [
            ("a publish", publish),
            ("a delivery", delivery),
            ("a creation", creation.await),
        ] {
            report.add(run.name, &format!("µs, {step} {size}"), cost);
        }
    }
}

/// The cost of each of the two. Holding the fleet keeps them apart.
async fn publish_and_deliver(run: &Run, tenant: &str, events: usize) -> (f64, f64) {
    let Run { stage, .. } = run;
    stage
        .api()
        .post("/v1/fleet/hold", Value::Null)
        .await
        .expect(200);
    let wave = stage.receiver.expect(events, 1);
    let publish = cost(run, events, async {
        for call in 0..events {
            let data: Value = serde_json::from_slice(&Mark::data(wave, call)).unwrap();
            run.api(tenant, call).publish(json!({"data": data})).await;
        }
    });
    let publish = publish.await;
    let delivery = cost(run, events, async {
        stage
            .api()
            .post("/v1/fleet/release", Value::Null)
            .await
            .expect(200);
        stage.receiver.all_arrived().await;
    });
    (publish, delivery.await)
}

/// The microseconds of CPU that PostgreSQL and Malote spend on each of the steps of `work`.
async fn cost(run: &Run, steps: usize, work: impl Future) -> f64 {
    let before = run.stage.reading().servers();
    work.await;
    (run.stage.reading().servers() - before) * 1e6 / steps as f64
}

pub async fn shared_policy(flags: &Flags, report: &mut Report) {
    let run = with_tenants("a policy of 100,000 tenants is saved", flags).await;
    let saves = async {
        for timeout_ms in [15_000, 14_000, 14_000, 15_000] {
            let policy = json!({"timeout_ms": timeout_ms});
            note_refusal(
                run.stage
                    .api()
                    .put(&format!("/v1/policies/{POLICY}"), policy)
                    .await,
            );
            sleep(2).await;
        }
    };
    run.compare(0, report, saves).await;
}

/// One event for each tenant, flat out; and then the bystander beside 2,000 events a second that go
/// round them again.
pub async fn busy_tenants(flags: &Flags, report: &mut Report) {
    const BATCH: usize = 20;
    let run = with_tenants("100,000 busy tenants", flags).await;
    let Run { name, stage, .. } = &run;
    stage
        .measure(
            name,
            flags.tenants,
            report,
            stage.deliver(&Work::new(flags.tenants, flags.tenants)),
        )
        .await;
    stage.settle().await;

    let work = Work::new(20_000, flags.tenants);
    let clients: Vec<_> = stage
        .replicas
        .iter()
        .map(|replica| EventServiceClient::new(replica.grpc()))
        .collect();
    let steady = async {
        let wave = stage.receiver.expect(work.events, 1);
        let start = Instant::now();
        let mut calls = Vec::new();
        for batch in 0..work.events / BATCH {
            sleep_until((start + Duration::from_millis(10) * batch as u32).into()).await;
            let events = (batch * BATCH..(batch + 1) * BATCH)
                .map(|number| work.event(wave, number))
                .collect();
            let mut client = clients[batch % clients.len()].clone();
            calls.push(tokio::spawn(async move {
                client
                    .publish(PublishRequest {
                        events,
                        ..Default::default()
                    })
                    .await
                    .map(drop)
            }));
        }
        let refusals = join_all(calls)
            .await
            .into_iter()
            .filter_map(|call| call.unwrap().err());
        refusals
            .take(1)
            .for_each(|status| eprintln!("    a troublemaker's call was refused: {status}"));
    };
    run.compare(0, report, steady).await;
    stage.report_memory(name, report);
}

async fn with_tenants(name: &'static str, flags: &Flags) -> Run {
    let run = Run::start(name, flags).await;
    run.tenant("t0", 1, "/instant", no_fields).await;
    copies::of_first_tenant(&run.stage.database, flags.tenants).await;
    run
}
