//! Tenants whose slow receivers hold a dispatcher's slots and bytes.

use serde_json::json;

use super::{Flags, Run, SLOTS, no_fields, note_refusal, publish, sleep};
use crate::report::Report;

pub async fn large_event(flags: &Flags, report: &mut Report) {
    let run = Run::start("1 MiB to 100 slow webhooks", flags).await;
    // Each replica's dispatcher has bytes of its own.
    run.tenant(
        "loud",
        100 * run.stage.replicas.len(),
        "/very-slow",
        no_fields,
    )
    .await;
    let event = json!({"type": "deal.won", "data": "x".repeat((1 << 20) - 2)});
    run.compare(12, report, async {
        note_refusal(run.api("loud", 0).post("/v1/events", event).await)
    })
    .await;
}

pub async fn two_backlogs(flags: &Flags, report: &mut Report) {
    let run = Run::start("two tenants with 100 slow webhooks and backlogs", flags).await;
    beside_backlogs(&run, 2, 100, "/very-slow", 100, report).await;
}

pub async fn hanging(flags: &Flags, report: &mut Report) {
    let run = Run::start("2,500 webhooks of 50 tenants hang", flags).await;
    beside_backlogs(&run, 50, 50, "/hanging", 4, report).await;
}

/// The tenants come one after another, since the first ones then take most. The watch outlasts
/// their first requests.
async fn beside_backlogs(
    run: &Run,
    tenants: usize,
    webhooks: usize,
    path: &str,
    events: usize,
    report: &mut Report,
) {
    for tenant in 0..tenants {
        run.tenant(&format!("t{tenant}"), webhooks, path, no_fields)
            .await;
    }
    let backlogs = async {
        for tenant in 0..tenants {
            publish(&run.api(&format!("t{tenant}"), tenant), events).await;
        }
    };
    run.compare(17, report, backlogs).await;
}

pub async fn lone_tenant(flags: &Flags, report: &mut Report) {
    let run = Run::start("a lone tenant", flags).await;
    run.tenant("loud", 100, "/hanging", |_| json!({"max_concurrency": 100}))
        .await;
    let mut in_flight = 0;
    let backlog = async {
        publish(&run.api("loud", 0), 60).await;
        sleep(6).await;
        in_flight = run.stage.receiver.tally().in_flight;
    };
    run.compare(0, report, backlog).await;
    report.add(
        run.name,
        "% of the slots",
        100.0 * in_flight as f64 / SLOTS as f64,
    );
}
