//! What a catalog costs publishing, and what many stored events cost listing and explaining.

use malote_harness::id;
use serde_json::json;

use crate::portal::median_ms;
use crate::publisher::Work;
use crate::report::Report;
use crate::stage::{Stage, TENANTS};

const TYPES: usize = 1000;
/// The oldest events have a type, a subject and a key of their own, so a search for them has all
/// others in its way.
const RARE: usize = 50;
const CALLS: [(&str, &str); 5] = [
    ("listing", "/v1/events"),
    ("listing by a rare type", "/v1/events?type=deal.lost"),
    ("listing by subject", "/v1/events?subject=ana"),
    ("listing by ordering key", "/v1/events?ordering_key=chat"),
    ("explaining", "/v1/events/rare-0"),
];

/// The plain run, with a catalog that has its events' type among many.
pub async fn publishing(events: usize, report: &mut Report) {
    let stage = Stage::usual().await;
    let event_type =
        json!({"schema": {"required": ["mark", "text"]}, "example": {"mark": "", "text": ""}});
    for name in (1..TYPES)
        .map(|number| format!("thing{number}.created"))
        .chain(["deal.won".into()])
    {
        stage
            .api()
            .put(&format!("/v1/event-types/{name}"), event_type.clone())
            .await
            .expect(200);
    }
    stage
        .measure(
            "a catalog of 1,000 types",
            events,
            report,
            stage.deliver(&Work::new(events, TENANTS)),
        )
        .await;
}

/// Times each call with a hundred events of one tenant, and again with `many`.
pub async fn stored_events(many: usize, report: &mut Report) {
    let stage = Stage::empty(1, None).await;
    let tenant = stage
        .api()
        .tenant_with_policy("t0", json!({"keep_unmatched": true}))
        .await;
    let webhook = format!(
        "/v1/webhooks/{}",
        id(&stage.add_tenants(0..1, "/instant").await[0])
    );
    tenant
        .patch(
            &webhook,
            json!({"max_concurrency": 1000, "events": ["deal.won"]}),
        )
        .await
        .expect(200);
    let rare = |n| json!({"id": format!("rare-{n}"), "type": "deal.lost", "subject": "ana", "ordering_key": "chat"});
    tenant.publish_all((0..RARE).map(rare)).await;

    let mut times = vec![];
    for events in [100 - RARE, many - 100] {
        stage.deliver(&Work::new(events, 1)).await;
        stage.settle().await;
        for (_, path) in CALLS {
            times.push(median_ms(|| tenant.request("GET", path)).await);
        }
    }
    let (with_few, with_many) = times.split_at(CALLS.len());
    for ((call, _), ms) in CALLS.into_iter().zip(with_many) {
        report.add("stored events", &format!("ms, {call} with a million"), *ms);
    }
    let ratios = with_few.iter().zip(with_many).map(|(few, many)| many / few);
    report.add(
        "stored events",
        "× the time with a hundred, worst call",
        ratios.fold(0.0, f64::max),
    );
}
