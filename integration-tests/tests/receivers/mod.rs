//! One attempt, seen from both ends: what a receiver gets, and what is made of its answer.

mod addresses;
mod answers;
mod certificates;
mod connections;
mod handshakes;
mod oauth2;
mod proxy;
mod raw;
mod requests;
mod signatures;

use malote_harness::{Api, Malote};
use serde_json::{Value, json};

/// A tenant that makes one attempt at each delivery, with a deadline that outlasts a test's
/// patience.
async fn one_attempt(malote: &Malote) -> Api {
    one_attempt_within(60_000, malote).await
}

async fn one_attempt_within(timeout_ms: u32, malote: &Malote) -> Api {
    let policy = json!({"timeout_ms": timeout_ms, "retry_delays_ms": [], "breaker": null});
    malote.tenant_with_policy("acme", policy).await
}

/// A webhook with an event type of its own.
struct Webhook {
    tenant: Api,
    event_type: String,
}

impl Webhook {
    async fn create(tenant: &Api, mut fields: Value) -> Self {
        let event_type = format!("type-{}", fastrand::u64(..));
        fields["events"] = json!([event_type]);
        tenant.webhook_with(fields).await;
        Self {
            tenant: tenant.clone(),
            event_type,
        }
    }

    /// Publishes an event for each of `data` at once, and gives the last attempt of each.
    async fn attempts(&self, data: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let events = data
            .into_iter()
            .map(|data| json!({"type": self.event_type, "data": data}));
        let mut attempts = Vec::new();
        for event in self.tenant.publish_all(events).await {
            let delivery = self
                .tenant
                .delivery_where(&event, |delivery| delivery["status"] != "pending")
                .await;
            assert_eq!(delivery["attempts_count"], 1, "{delivery}");
            assert_eq!(
                delivery["status"] == "succeeded",
                delivery["attempts"][0]["error"].is_null(),
                "{delivery}"
            );
            attempts.push(delivery["attempts"][0].clone());
        }
        attempts
    }

    async fn attempt(&self) -> Value {
        self.attempts([json!({})]).await.remove(0)
    }
}

/// The only attempt of one event to a new webhook with these fields.
async fn attempt(tenant: &Api, fields: Value) -> Value {
    Webhook::create(tenant, fields).await.attempt().await
}

#[track_caller]
fn assert_succeeded(attempt: &Value) {
    assert!(
        attempt["error"].is_null() && attempt["status_code"] == 200,
        "{attempt}"
    );
}

#[track_caller]
fn assert_failed(attempt: &Value, kind: &str, words: &str) {
    assert_eq!(attempt["error_kind"], kind, "{attempt}");
    assert!(
        attempt["error"].as_str().unwrap().contains(words),
        "{attempt} does not say {words:?}"
    );
}
