//! One of everything that a release stores, at rest, all under the tenant `acme`.

use malote_harness::*;
use serde_json::{Value, json};

/// More than one step of a replay takes.
const FAILED: usize = 260;
/// Keeps a replay from going on after its first step, however quick the replicas are.
const HOLD_REPLAYS: &str = "
    create function public.hold() returns trigger language plpgsql as $$ begin new.run_at := 1e15; return new; end $$;
    create trigger hold before update on malote.jobs for each row when (new.count > 0 and new.run_at is not null)
    execute function public.hold()";

/// What was stored. Each webhook has an id that says what it is for, and takes the events of that
/// type.
pub struct Stock {
    receiver: Receiver,
    secrets: [Value; 2],
    key: Value,
    portal_token: String,
    erasure: String,
    replay: String,
    /// A delivery of each kind.
    pending: Value,
    failed: Value,
    erased: Value,
    notification: Value,
}

impl Stock {
    /// Stores it all through a released replica, and the load's tenant too.
    pub async fn store(replica: &Api, database: &Database) -> Self {
        let load = json!({"timeout_ms": 2000, "retry_delays_ms": vec![50; 20], "breaker": null});
        replica.tenant_with_policy("busy", load).await;
        let policy = json!({"retry_delays_ms": [3_600_000], "give_up_on": [422], "breaker": null});
        let acme = replica.tenant_with_policy("acme", policy).await;
        replica
            .tenant_with(
                "acme",
                json!({"name": "Acme", "locale": "pt-BR", "max_endpoints": 20}),
            )
            .await;
        replica
            .put("/v1/policies/unused", json!({"base": "paced"}))
            .await
            .expect(200);
        let receiver = Receiver::answering(|request| match request.header("malote-event-type") {
            "pending" => Reply::status(500).body("not now"),
            "failed" | "erased" => Reply::status(422).body("never"),
            "gone" => Reply::status(410),
            _ => Reply::status(200),
        })
        .await;
        for name in [
            "pending", "failed", "erased", "gone", "paused", "rotated", "deleted",
        ] {
            let url = format!("{}/{name}?token=1", receiver.url());
            acme.webhook_with(
                json!({"id": name, "name": name, "url": url, "events": [name], "headers": {"X-Key": name}}),
            )
            .await;
        }
        let events = |name: &'static str, count| {
            (0..count)
                .map(move |n| json!({"id": format!("{name}-{n}"), "type": name, "ordering_key": name, "subject": name}))
        };

        acme.patch("/v1/webhooks/paused", json!({"status": "paused"}))
            .await
            .expect(200);
        for (name, count) in [
            ("pending", 3),
            ("erased", 1),
            ("gone", 1),
            ("paused", 3),
            ("rotated", 1),
            ("deleted", 1),
        ] {
            acme.publish_all(events(name, count)).await;
        }
        let pending = acme
            .delivery_where("pending-0", |delivery| delivery["attempts_count"] == 1)
            .await;
        let notification = acme
            .get_when("/v1/notifications", |page| page["data"][0].is_object())
            .await["data"][0]
            .take();
        acme.delivery("deleted-0", "succeeded").await;
        acme.delete("/v1/webhooks/deleted").await.expect(204);

        acme.delivery("rotated-0", "succeeded").await;
        let secret = acme.get("/v1/webhooks/rotated/secret").await.expect(200);
        let secrets = [
            secret,
            acme.post("/v1/webhooks/rotated/secret/rotate", json!({}))
                .await
                .expect(200),
        ];
        let moved = json!({"url": format!("{}/moved", receiver.url()), "filter": {"kept": true}});
        acme.patch("/v1/webhooks/rotated", moved).await.expect(200);

        let erased = acme.delivery("erased-0", "failed").await;
        let erasure = acme
            .post("/v1/erasures", json!({"subject": "erased"}))
            .await
            .expect(202);
        let erasure = format!("/v1/erasures/{}", id(&erasure));
        acme.get_when(&erasure, |erasure| erasure["status"] == "done")
            .await;

        acme.publish_all(
            (0..FAILED).map(|n| json!({"id": format!("failed-{n}"), "type": "failed"})),
        )
        .await;
        let failed = acme.delivery("failed-0", "failed").await;
        let replay = half_a_replay(&acme, database, &receiver).await;

        let key = replica
            .post("/v1/keys", json!({"tenant_id": "acme", "name": "CRM"}))
            .await
            .expect(201);
        let link = replica
            .post("/v1/tenants/acme/portal-links", json!({}))
            .await
            .expect(201);
        let portal_token = link["url"]
            .as_str()
            .unwrap()
            .split_once("token=")
            .unwrap()
            .1
            .to_owned();
        Self {
            receiver,
            secrets,
            key,
            portal_token,
            erasure,
            replay,
            pending,
            failed,
            erased,
            notification,
        }
    }

    /// Every path that shows any of it, with its answer.
    pub async fn answers(&self, replica: &Api) -> Vec<(String, Value)> {
        let acme = replica.for_tenant("acme");
        let lists = [
            "tenants",
            "tenant",
            "policies",
            "keys",
            "webhooks",
            "webhooks/rotated/secret",
            "notifications",
        ];
        let mut paths = Vec::from_iter(lists.map(|path| format!("/v1/{path}")));
        paths.extend([self.erasure.clone(), self.replay.clone()]);
        paths.extend([&self.pending, &self.failed, &self.erased].map(delivery_path));
        paths.extend(
            ["pending", "failed", "succeeded"]
                .map(|status| format!("/v1/deliveries?status={status}")),
        );
        let mut page = Some("/v1/deliveries?limit=250".to_owned());
        while let Some(path) = page {
            let cursor = acme.get(&path).await.expect(200)["next_cursor"].take();
            page = cursor
                .as_str()
                .map(|cursor| format!("/v1/deliveries?limit=250&cursor={cursor}"));
            paths.push(path);
        }
        let mut answers = Vec::new();
        for path in paths {
            let answer = acme.get(&path).await.expect(200);
            answers.push((path, answer));
        }
        answers
    }

    /// A call for each route that changes something.
    pub fn changes(&self) -> Vec<(&'static str, String, Value)> {
        let pending = delivery_path(&self.pending);
        let none = Value::Null;
        let changes = [
            ("POST", "/v1/events", json!({"type": "paused", "data": 1})),
            (
                "POST",
                "/v1/webhooks",
                json!({"url": self.receiver.url(), "events": ["*"]}),
            ),
            ("PATCH", "/v1/webhooks/paused", json!({"status": "active"})),
            ("DELETE", "/v1/webhooks/paused", none.clone()),
            ("POST", "/v1/webhooks/rotated/secret/rotate", none.clone()),
            ("POST", "/v1/webhooks/rotated/test", none.clone()),
            (
                "POST",
                "/v1/webhooks/failed/replays",
                json!({"since": "2020-01-01T00:00:00Z"}),
            ),
            ("POST", &format!("{pending}/redeliver"), none.clone()),
            ("POST", &format!("{pending}/retry"), none.clone()),
            ("POST", &format!("{pending}/cancel"), none.clone()),
            ("POST", "/v1/erasures", json!({"subject": "pending"})),
            (
                "POST",
                &format!("/v1/notifications/{}/read", id(&self.notification)),
                none.clone(),
            ),
            ("PUT", "/v1/tenants/new", json!({})),
            ("PUT", "/v1/tenants/acme", json!({"name": "Other"})),
            ("DELETE", "/v1/tenants/acme", none.clone()),
            ("POST", "/v1/keys", json!({"tenant_id": "acme"})),
            (
                "DELETE",
                &format!("/v1/keys/{}", id(&self.key)),
                none.clone(),
            ),
            ("PUT", "/v1/policies/unused", json!({"timeout_ms": 1234})),
            ("PUT", "/v1/policies/new", json!({})),
            ("DELETE", "/v1/policies/unused", none.clone()),
            ("POST", "/v1/fleet/hold", none),
        ];
        changes
            .into_iter()
            .map(|(method, path, body)| (method, path.to_owned(), body))
            .collect()
    }

    /// Asserts that each thing goes on under today's replica from where it was.
    pub async fn goes_on(&self, replica: &Api, database: &Database) {
        let acme = replica.for_tenant("acme");
        let earlier = self.receiver.count();
        self.receiver.answer(|_| 200);
        let with_key = replica.with_token(self.key["key"].as_str().unwrap());
        with_key
            .post(
                &format!("{}/retry", delivery_path(&self.pending)),
                Value::Null,
            )
            .await
            .expect(200);
        for paused in ["paused", "gone"] {
            with_key
                .patch(
                    &format!("/v1/webhooks/{paused}"),
                    json!({"status": "active"}),
                )
                .await
                .expect(200);
        }
        for name in ["pending", "paused"] {
            acme.delivery(&format!("{name}-2"), "succeeded").await;
            let arrived = self
                .receiver
                .ids()
                .into_iter()
                .skip(earlier)
                .filter(|id| id.starts_with(name));
            assert_eq!(
                Vec::from_iter(arrived),
                [0, 1, 2].map(|n| format!("{name}-{n}"))
            );
        }

        let again = json!({"id": "paused-0", "type": "paused", "data": {}});
        assert_eq!(acme.post("/v1/events", again).await.body["duplicate"], true);
        acme.post(
            &format!("{}/redeliver", delivery_path(&self.erased)),
            Value::Null,
        )
        .await
        .refused(409, "CONFLICT");

        let signed = acme
            .publish(json!({"type": "rotated", "data": {"kept": true}}))
            .await;
        acme.delivery(&signed, "succeeded").await;
        let request = self
            .receiver
            .requests()
            .into_iter()
            .find(|request| request.id() == signed)
            .unwrap();
        assert_eq!(
            (&*request.target, request.header("x-key")),
            ("/moved", "rotated")
        );
        for secret in &self.secrets {
            let verifier =
                standardwebhooks::Webhook::new(secret["secret"].as_str().unwrap()).unwrap();
            verifier.verify(&request.body, &request.headers).unwrap();
        }

        let release = "update malote.jobs set run_at = 0 where run_at is not null";
        database
            .connect()
            .await
            .batch_execute(release)
            .await
            .unwrap();
        acme.get_when(&self.replay, |replay| replay["status"] == "done")
            .await;
        acme.get_when("/v1/webhooks/failed", |webhook| {
            webhook["stats"]["pending"] == 0
        })
        .await;
        let replayed = self
            .receiver
            .ids()
            .into_iter()
            .filter(|id| id.starts_with("failed"))
            .count();
        assert_eq!(
            replayed,
            2 * FAILED,
            "each failed once, and was replayed once"
        );

        let entry = Api::new(&replica.url)
            .get(&format!("/portal?token={}", self.portal_token))
            .await;
        assert!(
            entry.status >= 400 && !entry.headers.contains_key("set-cookie"),
            "a link names no installation yet"
        );
    }
}

/// Orders a replay of the webhook `failed`, and gives its path once its first step has been taken
/// and delivered.
async fn half_a_replay(acme: &Api, database: &Database, receiver: &Receiver) -> String {
    let drained = async || {
        acme.get_when("/v1/webhooks/failed", |webhook| {
            webhook["stats"]["pending"] == 0
        })
        .await
    };
    drained().await;
    receiver.answer(|_| 200);
    let sql = database.connect().await;
    sql.batch_execute(HOLD_REPLAYS).await.unwrap();
    let replay = acme
        .post(
            "/v1/webhooks/failed/replays",
            json!({"since": "2020-01-01T00:00:00Z"}),
        )
        .await
        .expect(202);
    let begun = "select count(*) from malote.jobs where count > 0 and run_at is not null";
    eventually("the replay is under way", async || {
        database.count(begun).await == 1
    })
    .await;
    drained().await;
    sql.batch_execute("drop function public.hold cascade")
        .await
        .unwrap();
    format!("/v1/webhooks/failed/replays/{}", id(&replay))
}

fn delivery_path(delivery: &Value) -> String {
    format!("/v1/webhooks/deliveries/{}", id(delivery))
}
