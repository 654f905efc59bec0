//! What replicas do in the background.

mod backfill;
mod erasures;
mod forwarding;
mod replays;
mod retention;
mod retention_by_policy;
mod stored_retention;

use malote_harness::*;
use serde_json::{Value, json};

/// A tenant whose deliveries get one attempt, and whose webhooks are never stopped by failures.
async fn one_attempt_tenant(api: &Api, id: &str) -> Api {
    api.tenant_with_policy(id, json!({"retry_delays_ms": [], "breaker": null}))
        .await
}

/// Waits until nothing is pending for a webhook.
async fn drained(tenant: &Api, webhook: &Value) {
    tenant
        .get_when(&format!("/v1/webhooks/{}", id(webhook)), |webhook| {
            webhook["stats"]["pending"] == 0
        })
        .await;
}

/// Orders a replay or an erasure, and gives it once it is done.
async fn job(tenant: &Api, path: &str, order: Value) -> Value {
    let job = tenant.post(path, order).await.expect(202);
    tenant
        .get_when(&format!("{path}/{}", id(&job)), |job| {
            job["status"] == "done"
        })
        .await
}

/// Redelivers a delivery, and gives the new one.
async fn redeliver(tenant: &Api, delivery: &Value) -> Value {
    tenant
        .post(
            &format!("/v1/webhooks/deliveries/{}/redeliver", id(delivery)),
            Value::Null,
        )
        .await
        .expect(202)
}
