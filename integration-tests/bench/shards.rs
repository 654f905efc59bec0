//! The plain run on several shards: of one server, and of a Citus cluster.

use crate::publisher::Work;
use crate::report::Report;
use crate::stage::{Servers, Stage, TENANTS};

pub async fn one_server(events: usize, report: &mut Report) {
    let stage = Stage::start(
        Servers {
            shards: 8,
            ..Servers::usual(1)
        },
        None,
    )
    .await
    .with_tenants(TENANTS)
    .await;
    stage
        .measure(
            "eight shards",
            events,
            report,
            stage.deliver(&Work::new(events, TENANTS)),
        )
        .await;
    drop(stage);

    let stage = Stage::start(
        Servers {
            shards: 32,
            ..Servers::usual(1)
        },
        None,
    )
    .await
    .with_tenants(TENANTS)
    .await;
    stage.outlast_leases().await;
    report.add("32 shards", "% of a core, idle", stage.idle_percent().await);
}

/// A coordinator, and two workers with a shard each.
pub async fn citus(events: usize, report: &mut Report) {
    let name = "Citus";
    let servers = Servers {
        shards: 3,
        workers: 2,
        ..Servers::usual(1)
    };
    let stage = Stage::start(servers, None)
        .await
        .with_tenants(TENANTS)
        .await;
    let before = stage.cpu_of_nodes();
    stage
        .measure(
            name,
            events,
            report,
            stage.deliver(&Work::new(events, TENANTS)),
        )
        .await;
    let used = Vec::from_iter(
        stage
            .cpu_of_nodes()
            .iter()
            .zip(before)
            .map(|(after, before)| after - before),
    );
    for (node, seconds) in ["the coordinator", "one worker", "the other worker"]
        .iter()
        .zip(&used)
    {
        report.add(name, &format!("µs, {node}"), seconds * 1e6 / events as f64);
    }
    stage.outlast_leases().await;
    report.add(name, "% of a core, idle", stage.idle_percent().await);
}
