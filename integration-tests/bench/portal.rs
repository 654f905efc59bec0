//! The portal's pages, over a short log and a very long one.

use std::time::Instant;

use malote_harness::{Answer, Api, id};
use reqwest::RequestBuilder;
use serde_json::json;

use crate::publisher::Work;
use crate::report::Report;
use crate::stage::Stage;

const VISITS: usize = 101;

/// Times each page with a hundred deliveries in one webhook's log, and again with `many`.
pub async fn measure(many: usize, report: &mut Report) {
    let stage = Stage::empty(1, None).await;
    let webhook = stage.add_tenants(0..1, "/instant").await.remove(0);
    let tenant = stage.api().for_tenant("t0");
    tenant
        .patch(
            &format!("/v1/webhooks/{}", id(&webhook)),
            json!({"max_concurrency": 1000}),
        )
        .await
        .expect(200);

    let mut times = vec![];
    for events in [100, many - 100] {
        stage.deliver(&Work::new(events, 1)).await;
        stage.settle().await;
        times.push(visit_pages(&tenant, id(&webhook)).await);
    }
    let ratios = times[0].iter().zip(&times[1]).map(|(few, many)| many / few);
    report.add(
        "portal",
        "ms, slowest page with a million",
        times[1].iter().copied().fold(0.0, f64::max),
    );
    report.add(
        "portal",
        "× the time with a hundred, worst page",
        ratios.fold(0.0, f64::max),
    );
}

/// The median milliseconds of each page.
async fn visit_pages(tenant: &Api, webhook: &str) -> Vec<f64> {
    let link = tenant
        .post("/v1/tenants/t0/portal-links", json!({}))
        .await
        .expect(201);
    let browser = Api::new(&tenant.url);
    let entry = browser
        .get(
            link["url"]
                .as_str()
                .unwrap()
                .trim_start_matches(&tenant.url),
        )
        .await;
    let header = |name: &str| entry.headers[name].to_str().unwrap();
    let cookie = header("set-cookie").split(';').next().unwrap();
    let base = header("location").trim_end_matches("/webhooks");

    let delivery = tenant.list("/v1/deliveries?limit=1").await.remove(0);
    let webhook = format!("webhooks/{webhook}");
    let delivery = format!("deliveries/{}", id(&delivery));
    let mut medians = vec![];
    for page in ["webhooks", &webhook, "deliveries", &delivery, "errors"] {
        medians.push(
            median_ms(|| {
                browser
                    .request("GET", &format!("{base}/{page}"))
                    .header("cookie", cookie)
            })
            .await,
        );
    }
    medians
}

/// The median milliseconds that a request takes.
pub async fn median_ms(request: impl Fn() -> RequestBuilder) -> f64 {
    let mut times = vec![];
    for _ in 0..VISITS {
        let started = Instant::now();
        Answer::to(request()).await.expect(200);
        times.push(started.elapsed());
    }
    times.sort_unstable();
    times[VISITS / 2].as_secs_f64() * 1e3
}
