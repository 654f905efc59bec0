//! An installation to try the cases on, and the calls that try them.

use std::cell::RefCell;
use std::collections::HashMap;

use malote_harness::*;
use malote_proto::v1;
use serde_json::{Value, json};

use super::cases::{Case, SINCE};
use crate::api::{path_of, raw};

#[derive(Clone, Copy, Debug)]
pub enum Protocol {
    Rest,
    Grpc,
}

/// An installation in which `acme` has one of everything.
pub struct Fixture {
    malote: Malote,
    anonymous: Api,
    keys: RefCell<HashMap<String, String>>,
    ids: Vec<(&'static str, String)>,
    _receiver: Receiver,
}

impl Fixture {
    pub async fn start() -> Self {
        let malote = Malote::start().await;
        let receiver = Receiver::answering(|request| {
            if request.target.ends_with("gone") {
                410
            } else {
                500
            }
        })
        .await;
        let acme = malote
            .tenant_with_policy(
                "acme",
                json!({"retry_delays_ms": [60_000, 60_000], "breaker": null}),
            )
            .await;
        malote.tenant("rival").await;
        let webhook = acme.webhook(&receiver).await;
        acme.webhook_with(json!({"url": format!("{}?gone", receiver.url())}))
            .await;
        let event = acme.publish(json!({})).await;
        let notifications = acme
            .get_when("/v1/notifications", |page| page["data"][0].is_object())
            .await;
        let path = path_of(&webhook);
        let stuck = acme
            .post(&format!("{path}/replays"), json!({"since": SINCE}))
            .await
            .expect(202);
        let cancelled = "update shard.jobs set run_at = null, done = true, cancelled = true";
        malote.database.execute(cancelled).await;
        let count = json!({"event_type": "none", "since": SINCE, "dry_run": true});
        let counted = format!(
            "/v1/fleet/jobs/{}",
            id(&malote.post("/v1/fleet/recalls", count).await.expect(202))
        );
        let objects = [
            (
                "$counted",
                malote
                    .get_when(&counted, |job| job["confirmable"] == true)
                    .await,
            ),
            ("$stuck", stuck),
            (
                "$delivery",
                acme.list(&format!("{path}/deliveries")).await.remove(0),
            ),
            (
                "$erasure",
                acme.post("/v1/erasures", json!({"subject": "x"}))
                    .await
                    .expect(202),
            ),
            (
                "$replay",
                acme.post(&format!("{path}/replays"), json!({"since": SINCE}))
                    .await
                    .expect(202),
            ),
            (
                "$key",
                malote
                    .post("/v1/keys", json!({"tenant_id": "acme"}))
                    .await
                    .expect(201),
            ),
            ("$notification", notifications["data"][0].clone()),
            (
                "$pulled",
                acme.webhook_with(json!({"mode": "pull", "events": ["none"]}))
                    .await,
            ),
            ("$webhook", webhook),
        ];
        let ids = objects
            .iter()
            .map(|(name, object)| (*name, id(object).to_owned()));
        let ids = ids
            .chain([("$url", receiver.url()), ("$event", event)])
            .collect();
        Self {
            ids,
            anonymous: Api::new(&malote.url),
            keys: RefCell::default(),
            malote,
            _receiver: receiver,
        }
    }

    /// A key with these scopes, made the first time that it is asked for.
    pub async fn key(&self, tenant: Option<&str>, scopes: &[&str]) -> String {
        let request = json!({"tenant_id": tenant, "scopes": scopes});
        let name = request.to_string();
        if !self.keys.borrow().contains_key(&name) {
            let created = self.malote.post("/v1/keys", request).await.expect(201);
            self.keys
                .borrow_mut()
                .insert(name.clone(), created["key"].as_str().unwrap().to_owned());
        }
        self.keys.borrow()[&name].clone()
    }

    fn fill(&self, text: &str) -> String {
        self.ids
            .iter()
            .fold(text.to_owned(), |text, (name, id)| text.replace(name, id))
    }

    /// Sends a case in the name of `tenant`, and gives its error's code, or `OK`.
    pub async fn outcome(
        &self,
        protocol: Protocol,
        case: &Case,
        token: Option<&str>,
        tenant: &str,
    ) -> String {
        let json = |value: &Value| self.fill(&value.to_string());
        match protocol {
            Protocol::Rest => {
                let (verb, path) = case.route.split_once(' ').unwrap();
                let api = self.anonymous.for_tenant(tenant);
                let api = token.map_or(api.clone(), |token| api.with_token(token));
                let answer = api
                    .call(verb, &self.fill(path), json(&case.body).parse().unwrap())
                    .await;
                if answer.status < 300 {
                    "OK"
                } else {
                    answer.body["error"]["code"].as_str().unwrap()
                }
                .to_owned()
            }
            Protocol::Grpc => {
                let request =
                    (case.encode)(json(&case.request).replace("acme", tenant).parse().unwrap());
                let service = v1::METHODS
                    .iter()
                    .find(|method| method.name == case.method)
                    .unwrap()
                    .service;
                let channel = grpc(&self.malote.grpc_url(), token);
                let method = format!("v1.{service}/{}", case.method);
                raw::call(channel, &method, raw::frame(&request))
                    .await
                    .map_or("OK".into(), |error| raw::reason(&error))
            }
        }
    }
}
