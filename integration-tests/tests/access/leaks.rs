//! Plants a marker in every secret place, calls every operation and page with every kind of
//! credential, and searches the answers, the notices, the logs and a dump. It takes the routes from
//! the server, so a new one is covered unasked.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::*;
use futures_util::future::join_all;
use malote_harness::*;
use malote_server::service::Site;
use malote_web::page_paths;
use serde_json::{Value, json};

use super::portal;
use crate::console::guards::portal_of;
use crate::console::open as console;
use crate::portal::Viewer;

/// Begins each marker that nobody reads back.
const NEVER: &str = "NEVER";
/// Begins each that only a webhook's owners read.
const OWNERS: &str = "OWNERS";
/// A policy's headers are the platform's configuration, and are not sealed.
const POLICY_HEADER: &str = "POLICY-header";
const DATA: &str = "EVENT-data";

const OWNERS_PLACES: [&str; 9] = [
    "path",
    "query",
    "former-path",
    "deleted-path",
    "template",
    "former-template",
    "token-path",
    "parameter",
    "signing-secret",
];

enum Credential {
    Token(Api),
    Link(Site, Viewer),
}

/// An installation whose receiver has refused some deliveries, and repeated all that they carried.
struct Planted {
    malote: Malote,
    receiver: Receiver,
    notices: Receiver,
    /// The ids that a path can have after each of these words.
    ids: BTreeMap<&'static str, Vec<String>>,
}

fn repeat(request: &Request) -> Reply {
    if request.target.contains("token-path") {
        return Reply::status(200).body(r#"{"access_token":"NEVER-token"}"#);
    }
    let headers = ["authorization", "x-api-key", "x-platform"]
        .map(|name| request.headers.get(name).map(|it| it.to_str().unwrap()));
    let login =
        headers[0].and_then(|value| BASE64_STANDARD.decode(value.strip_prefix("Basic ")?).ok());
    let said = format!(
        "refused {} {headers:?} {:?} {:?}",
        request.target,
        login.map(String::from_utf8),
        request.body
    );
    Reply::status(307)
        .header(
            "location",
            &format!("http://127.0.0.1:1{}/", request.target),
        )
        .body(said)
}

impl Planted {
    async fn start() -> Self {
        let malote = Malote::start_with(&["--log-level", "debug"], &["--log-level", "debug"]).await;
        let receiver = Receiver::answering(repeat).await;
        let notices = Receiver::start().await;
        malote.tenant("_operator").await.webhook(&notices).await;
        malote.tenant("rival").await;
        let policy = json!({"retry_delays_ms": [], "breaker": null, "headers": {"X-Platform": POLICY_HEADER}});
        let acme = malote.tenant_with_policy("acme", policy).await;
        let url = |target: &str| format!("http://{}/in/{OWNERS}-{target}", receiver.address);
        let oauth2 = json!({
            "token_url": url("token-path"), "client_id": "app", "client_secret": "NEVER-client", "parameters": {"key": "OWNERS-parameter"},
        });
        for webhook in [
            json!({
                "id": "plain", "url": url("former-path").replace("//", "//user:NEVER-password@"),
                "headers": {"X-Api-Key": "NEVER-header"}, "secret": "OWNERS-signing-secret",
            }),
            json!({"id": "query", "url": url("path?key=OWNERS-query"), "oauth2": oauth2}),
            json!({"id": "templated", "url": url("path"), "template": {"key": "OWNERS-former-template", "of": "{{data}}"}}),
            json!({"id": "deleted", "url": url("deleted-path")}),
            json!({"id": "pulled", "mode": "pull", "events": ["none"]}),
        ] {
            acme.webhook_with(webhook).await;
        }
        let event = acme.publish(json!({"data": DATA})).await;
        acme.get_when("/v1/deliveries?status=failed", |page| {
            page["data"][3].is_object()
        })
        .await;
        acme.patch("/v1/webhooks/plain", json!({"url": url("path")}))
            .await
            .expect(200);
        acme.patch(
            "/v1/webhooks/templated",
            json!({"template": {"key": "OWNERS-template"}}),
        )
        .await
        .expect(200);
        acme.delete("/v1/webhooks/deleted").await.expect(204);
        // Each webhook is paused by its next failure, and so has a notice and a pending delivery.
        malote
            .put(
                "/v1/policies/acme",
                json!({"pause_after_failed_deliveries": 1}),
            )
            .await
            .expect(200);
        acme.publish(json!({"data": DATA})).await;
        notices.received(3).await;
        acme.publish(json!({"data": DATA})).await;

        let listed = async |path| {
            Vec::from_iter(
                each("id", &acme.list(path).await)
                    .into_iter()
                    .map(String::from),
            )
        };
        let made = async |path, body| vec![id(&acme.post(path, body).await.body).to_owned()];
        let erasure = made("/v1/erasures", json!({"subject": "nobody"})).await;
        let ids = BTreeMap::from([
            ("tenants", vec!["acme".into()]),
            ("policies", vec!["acme".into()]),
            (
                "webhooks",
                ["plain", "query", "templated", "deleted", "pulled"]
                    .map(String::from)
                    .into(),
            ),
            ("deliveries", listed("/v1/deliveries").await),
            ("events", vec![event]),
            ("notifications", listed("/v1/notifications?limit=1").await),
            (
                "keys",
                made(
                    "/v1/keys",
                    json!({"tenant_id": "acme", "webhook_id": "pulled"}),
                )
                .await,
            ),
            (
                "replays",
                made(
                    "/v1/webhooks/pulled/replays",
                    json!({"since": "2020-01-01T00:00:00Z"}),
                )
                .await,
            ),
            ("event-types", vec!["deal.won".into()]),
            ("jobs", erasure.clone()),
            ("erasures", erasure),
        ]);
        Self {
            malote,
            receiver,
            notices,
            ids,
        }
    }

    /// A route's paths, with each id that fits. A kind of object that is new here gets every id.
    fn paths(&self, route: &str) -> Vec<String> {
        let Some((start, rest)) = route.split_once("/{") else {
            return vec![route.into()];
        };
        let kind = start.rsplit('/').next().unwrap();
        let rest = rest.split_once('}').unwrap().1;
        let ids = self
            .ids
            .get(kind)
            .cloned()
            .unwrap_or_else(|| self.ids.values().flatten().cloned().collect());
        ids.iter()
            .flat_map(|id| self.paths(&format!("{start}/{id}{rest}")))
            .collect()
    }

    /// Those who own the webhooks, and everyone else.
    async fn credentials(&self) -> [Vec<Credential>; 2] {
        let malote = &self.malote;
        let key = async |tenant: Option<&str>, scopes: &[&str]| {
            Credential::Token(
                malote
                    .key(json!({"tenant_id": tenant, "scopes": scopes}))
                    .await,
            )
        };
        let looking = json!({"read_only": true});
        let support = malote.key(json!({"scopes": ["read:tenants"]})).await;
        let staff = console(&support, looking.clone()).await;
        let owners = vec![
            key(Some("acme"), &["read:webhooks"]).await,
            key(None, &["read:webhooks", "read:tenants"]).await,
            Credential::Link(Site::Console, console(malote, json!({})).await),
            Credential::Link(Site::Portal, Viewer::of(malote).await),
            Credential::Token(malote.with_token(ADMIN_TOKEN)),
        ];
        let others = vec![
            Credential::Link(Site::Portal, portal(malote, looking).await),
            Credential::Link(Site::Portal, portal_of(&staff).await),
            Credential::Link(Site::Console, staff),
            Credential::Token(support),
            key(Some("rival"), &["read:webhooks", "write:webhooks"]).await,
            key(
                None,
                &[
                    "read:tenants",
                    "write:tenants",
                    "write:portal-links",
                    "create:tenants",
                    "publish:events",
                ],
            )
            .await,
        ];
        [owners, others]
    }

    /// All that a credential is told when it uses a verb on every route that ends something, or on
    /// every other.
    async fn answers(
        &self,
        credential: &Credential,
        (verb, ends): (&str, bool),
        operations: &Value,
    ) -> Vec<(String, String)> {
        let routes = match credential {
            Credential::Link(site, _) => page_paths(*site),
            Credential::Token(_) => {
                let routes = operations["paths"].as_object().unwrap().iter();
                routes
                    .filter(|(_, verbs)| verbs.get(verb.to_lowercase()).is_some())
                    .map(|(route, _)| &**route)
                    .collect()
            }
        };
        let mut paths = Vec::from_iter(routes.into_iter().flat_map(|route| self.paths(route)));
        paths.retain(|path| {
            ends == (verb == "DELETE" || path.ends_with("/delete") || path.ends_with("/revoke"))
        });
        // This one only waits for a consumer.
        paths.retain(|path| !path.ends_with("/pulled/test"));
        let mut answers = vec![];
        for path in paths {
            let answer = match (credential, verb) {
                (Credential::Link(_, viewer), "GET") => viewer.get(&path).await,
                (Credential::Link(_, viewer), "POST") => viewer.post(&path, &[]).await,
                (Credential::Link(..), _) => break,
                (Credential::Token(api), "GET" | "DELETE") => {
                    api.for_tenant("acme").call(verb, &path, Value::Null).await
                }
                (Credential::Token(api), _) => {
                    api.for_tenant("acme").call(verb, &path, json!({})).await
                }
            };
            assert!(answer.status < 500, "{verb} {path}: {}", answer.text);
            assert!(
                answer.status != 401 || ends,
                "{path} is not tested, as the credential has ended"
            );
            answers.push((
                format!("{verb} {path}"),
                format!("{:?} {}", answer.headers, answer.text),
            ));
        }
        answers
    }
}

#[track_caller]
fn assert_lacks(place: &str, text: &str, markers: &[&str]) {
    let password = BASE64_STANDARD.encode("user:NEVER-password");
    for marker in markers.iter().chain([&NEVER, &&password[..20]]) {
        let found = text
            .find(marker)
            .map(|at| &text[text.floor_char_boundary(at.saturating_sub(200))..]);
        assert!(
            found.is_none(),
            "{place} has {marker}: {:.300}",
            found.unwrap()
        );
    }
}

#[tokio::test]
async fn no_answer_notice_log_or_dump_has_a_secret_that_is_not_its_readers() {
    let planted = Planted::start().await;
    let Planted {
        malote,
        receiver,
        notices,
        ..
    } = &planted;
    let sent = format!(
        "{:?}",
        receiver
            .requests()
            .iter()
            .map(|it| (&it.headers, &it.body))
            .collect::<Vec<_>>()
    );
    assert!(
        ["NEVER-token", "NEVER-header", POLICY_HEADER]
            .iter()
            .all(|marker| sent.contains(marker)),
        "{sent}"
    );
    for marker in [NEVER, OWNERS] {
        assert!(
            !malote.database.dump_has(marker).await,
            "a dump has {marker}"
        );
    }

    let operations = Api::new(&malote.url).get("/openapi.json").await.expect(200);
    let [owners, others] = planted.credentials().await;
    let mut read_by_owners = BTreeSet::new();
    let mut read_by_others = String::new();
    for step in [
        ("GET", false),
        ("PUT", false),
        ("PATCH", false),
        ("POST", false),
        ("POST", true),
        ("DELETE", true),
    ] {
        let all = async |credentials: &[Credential]| {
            join_all(
                credentials
                    .iter()
                    .map(|it| planted.answers(it, step, &operations)),
            )
            .await
            .concat()
        };
        for (place, text) in all(&others).await {
            assert_lacks(&place, &text, &[OWNERS, POLICY_HEADER]);
            read_by_others += &text;
        }
        for (place, text) in all(&owners).await {
            assert_lacks(&place, &text, &[]);
            read_by_owners.extend(
                OWNERS_PLACES
                    .into_iter()
                    .filter(|it| text.contains(&format!("{OWNERS}-{it}"))),
            );
        }
    }
    assert_eq!(read_by_owners, OWNERS_PLACES.into());
    for shown in [
        &receiver.address.to_string(),
        "refused /***",
        DATA,
        "This is the event’s data",
        "doesn’t show the answer",
    ] {
        assert!(read_by_others.contains(shown), "{shown}");
    }

    let told = format!(
        "{:?}",
        Vec::from_iter(notices.requests().into_iter().map(|it| it.body))
    );
    assert!(told.contains(&receiver.address.to_string()), "{told}");
    assert_lacks("a notice", &told, &[OWNERS, POLICY_HEADER]);
    assert_lacks(
        "a log",
        &(malote.process.log() + &malote.dispatcher.log()),
        &[OWNERS, POLICY_HEADER, DATA],
    );
}

#[tokio::test]
async fn the_owner_reads_an_answer_as_it_came_but_for_the_credentials_even_where_it_is_cut() {
    let malote = Malote::start().await;
    let receiver = Receiver::answering(|request| {
        let key = request.header("x-api-key");
        let start = format!(
            "Cannot POST {}: {key} is not {} ",
            request.target,
            request.header("content-type")
        );
        Reply::status(401).body(format!("{start:.<1014}{key}"))
    })
    .await;
    let acme = malote.tenant("acme").await;
    let target = "/services/T0123456789?sig=abcdefghijkl";
    let url = format!("http://{}{target}", receiver.address);
    acme.webhook_with(json!({"url": url, "headers": {"X-Api-Key": "0123456789abcdefghij"}}))
        .await;
    let delivery = acme
        .delivery_where(&acme.publish(json!({})).await, |it| {
            it["attempts_count"] == 1
        })
        .await;
    let excerpt = delivery["attempts"][0]["response_excerpt"]
        .as_str()
        .unwrap();
    assert!(
        excerpt.starts_with(&format!(
            "Cannot POST {target}: *** is not application/json "
        )),
        "{excerpt}"
    );
    assert!(excerpt.ends_with("...***"), "{excerpt}");
}

#[tokio::test]
async fn an_answer_that_an_earlier_release_stored_unmasked_is_for_owners_only() {
    let malote = Malote::start().await;
    let receiver = Receiver::script([Reply::status(401).body("its-words")]).await;
    let acme = malote
        .tenant_with_policy("acme", json!({"retry_delays_ms": []}))
        .await;
    acme.webhook(&receiver).await;
    acme.delivery(&acme.publish(json!({})).await, "failed")
        .await;
    let support = malote.key(json!({"scopes": ["read:tenants"]})).await;
    let sees = async |api: &Api| {
        api.get("/v1/fleet/deliveries")
            .await
            .text
            .contains("its-words")
    };
    assert!(sees(&support).await);
    malote
        .database
        .execute(r#"update shard.log set history = replace(history, ',"is_masked":true', '')"#)
        .await;
    assert_eq!([sees(&support).await, sees(&malote).await], [false, true]);
}
