//! Runs in which time, not CPU, sets the figure.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::publisher::{Rate, Work};
use crate::report::Report;
use crate::stage::{Stage, TENANTS};

/// Publish-to-arrival at 100 events a second, and then the step from one delivery of a key to the next.
pub async fn calm(report: &mut Report) {
    let stage = Stage::usual().await;
    stage.deliver_singly(&Work::new(1000, TENANTS), Rate::PerSecond(100)).await;
    report.add("100 a second", "ms, p50", stage.receiver.latency_ms(0.5));
    report.add("100 a second", "ms, p99", stage.receiver.latency_ms(0.99));

    let (work, started) = (Work { keys: 1, ..Work::new(3000, 1) }, Instant::now());
    let took = stage.deliver(&work).await - started;
    report.add("one key", "ms a delivery", took.as_secs_f64() * 1e3 / work.events as f64);
}

/// How much a fleet carries to 500 receivers that take a second each.
pub async fn slow_receivers(report: &mut Report) {
    let name = "slow receivers";
    let mut stage = Stage::empty(1, None).await;
    stage.add_tenants(0..500, "/slow").await;
    let work = Work::new(120_000, 500);
    work.publish(&stage.replicas, stage.receiver.expect(work.events, 1)).await;

    report.add(name, "in flight, one dispatcher", steady(&stage).await.1);
    stage.report_memory(name, report);
    stage.dispatchers.remove(0).stop().await;
    for dispatchers in [1, 2, 4] {
        while stage.dispatchers.len() < dispatchers {
            stage.dispatchers.push(stage.api().start_dispatcher(&["--concurrency", "1000"]).await);
        }
        report.add(name, &format!("deliveries/s, {dispatchers} × 1,000 slots"), steady(&stage).await.0);
    }
    stage.dispatchers.push(stage.api().start_dispatcher(&[]).await);
    stage.receiver.all_arrived().await;
}

/// The arrivals a second, and the median of the requests in flight, once things have settled.
async fn steady(stage: &Stage) -> (f64, f64) {
    sleep(Duration::from_millis(1500)).await;
    let (started, before) = (Instant::now(), stage.receiver.tally().latencies.len());
    let mut in_flight = vec![];
    while started.elapsed() < Duration::from_secs(5) {
        sleep(Duration::from_millis(10)).await;
        in_flight.push(stage.receiver.tally().in_flight);
    }
    in_flight.sort_unstable();
    let arrived = stage.receiver.tally().latencies.len() - before;
    (arrived as f64 / started.elapsed().as_secs_f64(), in_flight[in_flight.len() / 2] as f64)
}
