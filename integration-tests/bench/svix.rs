//! The same single-event work, through a Svix server that is already running on this machine.

use std::net::SocketAddr;
use std::time::Instant;

use malote_harness::Api;
use serde_json::json;

use crate::publisher::{self, Mark, Rate};
use crate::receiver::{Receiver, SECRET};
use crate::report::Report;
use crate::stage::TENANTS;

/// Creates an application for each tenant, and measures the rate and the calm latency.
pub async fn measure(url: &str, token: &str, events: usize, report: &mut Report) {
    let url = url.trim_end_matches('/');
    let server = url
        .strip_prefix("http://")
        .and_then(|address| address.parse::<SocketAddr>().ok());
    let server = server
        .filter(|server| server.ip().is_loopback())
        .expect("--svix-url is like http://127.0.0.1:8071");
    let api = Api::new(url).with_token(token);
    let receiver = Receiver::start(None);

    let mut paths = vec![];
    for _ in 0..TENANTS {
        let application = api
            .post("/api/v1/app", json!({"name": "benchmark"}))
            .await
            .expect(201);
        let path = format!("/api/v1/app/{}", malote_harness::id(&application));
        let endpoint = json!({"url": format!("{}/instant", receiver.url), "secret": SECRET});
        api.post(&format!("{path}/endpoint"), endpoint)
            .await
            .expect(201);
        paths.push(format!("{path}/msg?with_content=false"));
    }
    let deliver = async |events: usize, rate| {
        let wave = receiver.expect(events, 1);
        let started = Instant::now();
        publisher::post(server, events, rate, |number| {
            let body = [
                br#"{"eventType":"deal.won","payload":"#,
                &Mark::data(wave, number)[..],
                b"}",
            ];
            publisher::json(&paths[number % TENANTS], token, body)
        })
        .await;
        events as f64 / (receiver.all_arrived().await - started).as_secs_f64()
    };

    deliver(2000, Rate::Connections(256)).await;
    deliver(1000, Rate::PerSecond(100)).await;
    report.add("Svix", "ms, p99 at 100 a second", receiver.latency_ms(0.99));
    report.add(
        "Svix",
        "deliveries/s",
        deliver(events, Rate::Connections(256)).await,
    );
}
