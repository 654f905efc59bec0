//! The promises, checked against what the receiver saw and what the log says.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use malote_harness::{Api, Request};
use malote_proto::v1::Event;
use serde_json::Value;

use super::load::{TENANTS, Traffic, is_refused};
use super::rig::{Rig, TIMEOUT};

/// Each event's requests, in the order of arrival.
type Arrivals = HashMap<String, Vec<Request>>;

/// `incidents` are the periods in which a request may have lost its outcome.
pub async fn judge(rig: &Rig, traffic: Traffic, mut incidents: Vec<Range<Instant>>) {
    incidents.extend(traffic.stalls);
    let admin = &rig.replicas[0].control_plane;
    let log = nothing_is_stuck(admin).await;
    let mut arrivals = Arrivals::new();
    for request in traffic.receiver.requests() {
        arrivals
            .entry(request.id().to_owned())
            .or_default()
            .push(request);
    }
    nothing_is_lost(&traffic.events, &arrivals, &log);
    no_key_is_reordered(&traffic.events, &arrivals);
    let repeats: usize = log
        .iter()
        .map(|delivery| repeats_have_a_cause(delivery, &arrivals, &incidents))
        .sum();
    println!("{} events, {repeats} repeated", traffic.events.len());
}

/// Waits until queue and counters are empty, and gives the whole log.
async fn nothing_is_stuck(admin: &Api) -> Vec<Value> {
    let mut log = Vec::new();
    for tenant in TENANTS.map(|tenant| admin.for_tenant(tenant)) {
        tenant
            .get_when("/v1/deliveries?status=pending&limit=1", |page| {
                page["data"][0].is_null()
            })
            .await;
        tenant
            .get_when("/v1/webhooks", |page| {
                page["data"][0]["stats"]["pending"] == 0
            })
            .await;
        let mut cursor = Some(String::new());
        while let Some(after) = cursor {
            let mut page = tenant
                .get(&format!("/v1/deliveries?limit=250{after}"))
                .await
                .expect(200);
            log.append(page["data"].as_array_mut().unwrap());
            cursor = page["next_cursor"]
                .as_str()
                .map(|cursor| format!("&cursor={cursor}"));
        }
    }
    admin
        .get_when("/v1/fleet", |fleet| {
            fleet["due"] == 0 && fleet["in_flight"] == 0
        })
        .await;
    log
}

fn nothing_is_lost(events: &[Event], arrivals: &Arrivals, log: &[Value]) {
    for event in events {
        let accepted = arrivals
            .get(&event.id)
            .is_some_and(|requests| !requests.iter().all(is_refused));
        assert!(
            accepted,
            "{} was acknowledged and never delivered",
            event.id
        );
    }
    assert_eq!(
        log.len(),
        events.len(),
        "each event has one delivery, however often it was published"
    );
    for delivery in log {
        assert_eq!(delivery["status"], "succeeded", "{delivery}");
    }
}

fn no_key_is_reordered(events: &[Event], arrivals: &Arrivals) {
    let mut latest = HashMap::new();
    for event in events.iter().filter(|event| !event.ordering_key.is_empty()) {
        if let Some(before) = latest.insert((&event.tenant_id, &event.ordering_key), &event.id) {
            let accepted = arrivals[before]
                .iter()
                .find(|request| !is_refused(request))
                .unwrap();
            assert!(
                accepted.index < arrivals[&event.id][0].index,
                "{} overtook {before}",
                event.id
            );
        }
    }
}

/// Gives how often an event was sent again after it had been accepted.
fn repeats_have_a_cause(
    delivery: &Value,
    arrivals: &Arrivals,
    incidents: &[Range<Instant>],
) -> usize {
    let requests = &arrivals[delivery["event_id"].as_str().unwrap()];
    let attempts = delivery["attempts"].as_array().unwrap();
    assert!(
        requests.len() <= attempts.len(),
        "{} requests arrived, and the log has fewer: {delivery}",
        requests.len()
    );

    let repeated: Vec<_> = requests[..requests.len() - 1]
        .iter()
        .filter(|request| !is_refused(request))
        .collect();
    // On a busy machine an answer can miss its deadline with no fault; the retry is then the
    // policy's doing.
    let timeouts = attempts
        .iter()
        .filter(|attempt| attempt["error_kind"] == "timeout")
        .count();
    let calm = repeated
        .iter()
        .filter(|request| !incidents.iter().any(|incident| caught(request, incident)));
    assert!(
        calm.count() <= timeouts,
        "a request was repeated that no fault had caught in flight: {delivery}"
    );
    repeated.len()
}

fn caught(request: &Request, incident: &Range<Instant>) -> bool {
    incident.start <= request.at + TIMEOUT && request.at <= incident.end + TIMEOUT
}
