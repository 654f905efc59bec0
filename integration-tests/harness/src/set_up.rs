//! The steps that most tests begin and end with, over REST.

use serde_json::{Value, json};

use crate::{Answer, Api, Receiver, eventually};

/// An object's `id`.
#[track_caller]
pub fn id(object: &Value) -> &str {
    object["id"]
        .as_str()
        .unwrap_or_else(|| panic!("no id in {object}"))
}

/// One text field of each object; empty where it is not text.
pub fn each<'a>(field: &str, objects: &'a [Value]) -> Vec<&'a str> {
    objects
        .iter()
        .map(|object| object[field].as_str().unwrap_or_default())
        .collect()
}

impl Api {
    /// Creates a tenant under the default policy, and gives a client that acts on it.
    pub async fn tenant(&self, id: &str) -> Api {
        self.tenant_with(id, json!({})).await
    }

    /// Creates or changes a tenant with these fields.
    pub async fn tenant_with(&self, id: &str, fields: Value) -> Api {
        self.put(&format!("/v1/tenants/{id}"), fields)
            .await
            .expect(200);
        self.for_tenant(id)
    }

    /// Creates a tenant under a policy of its own, of the same name: the default or `base`, with
    /// these fields changed.
    pub async fn tenant_with_policy(&self, id: &str, policy: Value) -> Api {
        self.put(&format!("/v1/policies/{id}"), policy)
            .await
            .expect(200);
        self.tenant_with(id, json!({"policy": id})).await
    }

    /// Creates a tenant whose failed attempts are retried within moments: five times, in order,
    /// with no breaker.
    pub async fn fast_tenant(&self, id: &str) -> Api {
        self.tenant_with_policy(
            id,
            json!({"retry_delays_ms": [20, 20, 20, 20, 20], "breaker": null}),
        )
        .await
    }

    /// Creates a webhook that sends every event to `receiver`.
    pub async fn webhook(&self, receiver: &Receiver) -> Value {
        self.webhook_with(json!({"url": receiver.url()})).await
    }

    /// Creates a webhook with these fields; `events` is `["*"]` unless given.
    pub async fn webhook_with(&self, mut fields: Value) -> Value {
        if fields["events"].is_null() {
            fields["events"] = json!(["*"]);
        }
        self.post("/v1/webhooks", fields).await.expect(201)
    }

    /// Publishes an event and gives its id; `type` is `deal.won` and `data` is `{}` unless given.
    pub async fn publish(&self, event: Value) -> String {
        id(&self.post("/v1/events", completed(event)).await.expect(202)).to_owned()
    }

    /// Publishes a batch of such events, and gives their ids.
    pub async fn publish_all(&self, events: impl IntoIterator<Item = Value>) -> Vec<String> {
        let events: Vec<_> = events.into_iter().map(completed).collect();
        let results = self
            .post("/v1/events/batch", json!({"events": events}))
            .await
            .expect(202);
        data(results)
            .iter()
            .map(|result| id(result).to_owned())
            .collect()
    }

    /// Creates a key with these fields, and gives a client that has it and names no tenant.
    pub async fn key(&self, fields: Value) -> Api {
        Api::new(&self.url).with_token(
            self.post("/v1/keys", fields).await.expect(201)["key"]
                .as_str()
                .unwrap(),
        )
    }

    /// The `data` of all of a list's pages. The path must have a query.
    pub async fn list_all(&self, path: &str) -> Vec<Value> {
        let mut all = vec![];
        let mut cursor = String::new();
        loop {
            let request = self.request(
                "GET",
                &format!("{path}&cursor={}", cursor.replace(' ', "%20")),
            );
            let page = Answer::to(request).await.expect(200);
            let next = page["next_cursor"].as_str().map(String::from);
            all.extend(data(page));
            let Some(next) = next else { return all };
            cursor = next;
        }
    }

    /// The `data` of a list's first page.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        data(self.get(path).await.expect(200))
    }

    /// Waits until an event's newest delivery has `status`, and gives it.
    pub async fn delivery(&self, event_id: &str, status: &str) -> Value {
        self.delivery_where(event_id, |delivery| delivery["status"] == status)
            .await
    }

    /// Waits until an event's newest delivery meets a condition, and gives it.
    pub async fn delivery_where(
        &self,
        event_id: &str,
        condition: impl Fn(&Value) -> bool,
    ) -> Value {
        let path = format!("/v1/deliveries?event_id={event_id}");
        self.get_when(&path, |page| page["data"].get(0).is_some_and(&condition))
            .await["data"][0]
            .take()
    }

    /// Waits until the JSON at `path` meets a condition, and gives it.
    pub async fn get_when(&self, path: &str, condition: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{path} is as expected"), async || {
            let answer = self.get(path).await;
            if answer.status == 200 && condition(&answer.body) {
                Ok(answer.body)
            } else {
                Err(answer.text)
            }
        })
        .await
    }
}

fn completed(mut event: Value) -> Value {
    let fields = event.as_object_mut().expect("an event is an object");
    fields.entry("type").or_insert("deal.won".into());
    fields.entry("data").or_insert(json!({}));
    event
}

fn data(mut page: Value) -> Vec<Value> {
    serde_json::from_value(page["data"].take()).unwrap()
}
