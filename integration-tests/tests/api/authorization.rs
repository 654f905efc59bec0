//! Who may call what: every route and every method, with every kind of credential.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use malote_harness::*;
use malote_proto::v1;
use prost::Message;
use serde_json::{Value, json};

use super::raw;

const READ: &str = "read:webhooks";
const WRITE: &str = "write:webhooks";
const PUBLISH: &str = "publish:events";
const PULL: &str = "pull:deliveries";
const TENANTS: &str = "write:tenants";
const OVERSEE: &str = "read:tenants";
const LINKS: &str = "write:portal-links";
const SIGN_UP: &str = "create:tenants";
const CONFIG: &str = "write:config";
/// No scope will do.
const ADMIN: &str = "";
/// `read:webhooks`, on a route that is about no tenant, and on one that need not be.
const CATALOG: &str = "catalog";
const OPTIONAL: &str = "optional";
const SCOPES: [&str; 9] = [
    READ, WRITE, PUBLISH, PULL, TENANTS, OVERSEE, LINKS, SIGN_UP, CONFIG,
];
const TENANT_SCOPES: [&str; 4] = [READ, WRITE, PUBLISH, PULL];

/// A good request about the tenant `acme`, over either protocol. `$name` stands for the id of an object of its.
struct Case {
    /// Any one of these scopes will do.
    needs: Vec<&'static str>,
    route: &'static str,
    body: Value,
    method: &'static str,
    request: Value,
    encode: fn(Value) -> Vec<u8>,
}

impl Case {
    fn scopes(&self) -> Vec<&'static str> {
        self.needs
            .iter()
            .map(|need| {
                if [CATALOG, OPTIONAL].contains(need) {
                    READ
                } else {
                    need
                }
            })
            .collect()
    }

    /// Whether it is always about one tenant.
    fn is_on_tenant(&self) -> bool {
        TENANT_SCOPES.contains(&self.needs[0])
    }
}

macro_rules! cases {
    ($($($needs:ident)|+ $route:literal $body:tt $request_type:ident $request:tt)*) => {
        vec![$(Case {
            needs: vec![$($needs),+],
            route: $route,
            body: json!($body),
            method: stringify!($request_type).trim_end_matches("Request"),
            request: json!($request),
            encode: |json| serde_json::from_value::<v1::$request_type>(json).unwrap().encode_to_vec(),
        }),*]
    };
}

/// Deletions come last, since each case is also run with a credential that may.
fn cases() -> Vec<Case> {
    let new = json!({"url": "$url", "events": ["none"]});
    let event = json!({"type": "a", "data": 1});
    let period = json!({"event_type": "none", "since": SINCE});
    let (webhook, delivery) = (
        json!({"tenant_id": "acme", "id": "$webhook"}),
        json!({"tenant_id": "acme", "id": "$delivery"}),
    );
    cases! {
        TENANTS | SIGN_UP "PUT /v1/tenants/own" {} PutTenantRequest {"id": "own"}
        TENANTS | OVERSEE "GET /v1/tenants" null ListTenantsRequest {}
        TENANTS | OVERSEE "GET /v1/tenants/acme" null GetTenantRequest {"id": "acme"}
        TENANTS | LINKS "POST /v1/tenants/acme/portal-links" {} CreatePortalLinkRequest {"tenant_id": "acme"}
        TENANTS | LINKS | OVERSEE "POST /v1/tenants/acme/portal-links/revoke" {} RevokePortalLinksRequest {"tenant_id": "acme"}
        TENANTS "GET /v1/keys/$key" null GetKeyRequest {"id": "$key"}
        TENANTS "POST /v1/keys" {"tenant_id": "acme"} CreateKeyRequest {"tenant_id": "acme"}
        TENANTS "GET /v1/keys" null ListKeysRequest {}
        CONFIG "PUT /v1/policies/own" {} PutPolicyRequest {"name": "own"}
        CONFIG "GET /v1/policies" null ListPoliciesRequest {}
        CONFIG "GET /v1/policies/own" null GetPolicyRequest {"name": "own"}
        CONFIG "DELETE /v1/policies/own" null DeletePolicyRequest {"name": "own"}
        OVERSEE "GET /v1/fleet" null GetFleetRequest {}
        OVERSEE "GET /v1/fleet/backlog" null ListBacklogRequest {}
        ADMIN "POST /v1/fleet/hold" null HoldFleetRequest {}
        ADMIN "POST /v1/fleet/release" null ReleaseFleetRequest {}
        OVERSEE "GET /v1/fleet/activity" null GetActivityRequest {}
        OVERSEE "GET /v1/fleet/search" null SearchFleetRequest {}
        OVERSEE "GET /v1/fleet/deliveries" null ListFleetDeliveriesRequest {}
        OVERSEE "GET /v1/fleet/failing" null ListFailingRequest {}
        OVERSEE "GET /v1/fleet/jobs" null ListJobsRequest {}
        OVERSEE "GET /v1/fleet/jobs/$erasure" null GetJobRequest {"id": "$erasure"}
        ADMIN "POST /v1/fleet/jobs/$counted/confirm" null ConfirmJobRequest {"id": "$counted"}
        ADMIN "POST /v1/fleet/jobs/$stuck/cancel" null CancelJobRequest {"id": "$stuck"}
        ADMIN "POST /v1/fleet/recalls" period CreateRecallRequest period
        ADMIN "POST /v1/fleet/replays" period CreateFleetReplayRequest period
        ADMIN "POST /v1/console-links" {} CreateConsoleLinkRequest {}
        OVERSEE "POST /v1/console-links/revoke" {} RevokeConsoleLinksRequest {}
        CONFIG "PUT /v1/event-types/own" {} PutEventTypeRequest {"name": "own"}
        CATALOG | CONFIG "GET /v1/event-types" null ListEventTypesRequest {}
        CATALOG | CONFIG "GET /v1/event-types/own" null GetEventTypeRequest {"name": "own"}
        CONFIG "DELETE /v1/event-types/own" null DeleteEventTypeRequest {"name": "own"}
        OPTIONAL "GET /v1/catalog/openapi.json" null GetCatalogRequest {"tenant_id": "acme"}
        OPTIONAL | OVERSEE "GET /v1/audit" null ListAuditEntriesRequest {"tenant_id": "acme"}
        OPTIONAL | OVERSEE "GET /v1/usage" null ListUsageRequest {"tenant_id": "acme"}
        READ "GET /v1/events" null ListEventsRequest {"tenant_id": "acme"}
        READ "GET /v1/events/$event" null GetEventRequest {"tenant_id": "acme", "id": "$event"}
        PUBLISH "POST /v1/events" event PublishRequest {"events": [{"tenant_id": "acme", "type": "a", "data": 1}]}
        PUBLISH "POST /v1/events/batch" {"events": [event]} PublishRequest {"events": [{"tenant_id": "acme", "type": "a", "data": 1}]}
        READ "GET /v1/tenant" null GetCurrentTenantRequest {"tenant_id": "acme"}
        WRITE "POST /v1/erasures" {"subject": "x"} CreateErasureRequest {"tenant_id": "acme", "subject": "x"}
        READ "GET /v1/erasures/$erasure" null GetErasureRequest {"tenant_id": "acme", "id": "$erasure"}
        WRITE "POST /v1/webhooks" new CreateWebhookRequest {"tenant_id": "acme", "webhook": new}
        READ "GET /v1/webhooks" null ListWebhooksRequest {"tenant_id": "acme"}
        READ "GET /v1/webhooks/$webhook" null GetWebhookRequest webhook
        WRITE "PATCH /v1/webhooks/$webhook" {} UpdateWebhookRequest webhook
        WRITE "GET /v1/webhooks/$webhook/secret" null GetWebhookSecretRequest webhook
        WRITE "POST /v1/webhooks/$webhook/secret/rotate" null RotateWebhookSecretRequest webhook
        WRITE "POST /v1/webhooks/$webhook/test" null TestWebhookRequest webhook
        PULL "POST /v1/webhooks/$pulled/pull" {} PullDeliveriesRequest {"tenant_id": "acme", "id": "$pulled"}
        PULL "POST /v1/webhooks/$pulled/ack" {"results": []} AcknowledgeDeliveriesRequest {"tenant_id": "acme", "id": "$pulled"}
        READ "POST /v1/templates/preview" {"template": {}} PreviewTemplateRequest {"tenant_id": "acme", "template": {}}
        READ "GET /v1/deliveries" null ListDeliveriesRequest {"tenant_id": "acme"}
        READ "GET /v1/webhooks/$webhook/deliveries" null ListDeliveriesRequest {"tenant_id": "acme", "webhook_id": "$webhook"}
        READ "GET /v1/webhooks/deliveries/$delivery" null GetDeliveryRequest delivery
        WRITE "POST /v1/webhooks/deliveries/$delivery/redeliver" null RedeliverDeliveryRequest delivery
        WRITE "POST /v1/webhooks/deliveries/$delivery/retry" null RetryDeliveryRequest delivery
        WRITE "POST /v1/webhooks/deliveries/$delivery/cancel" null CancelDeliveryRequest delivery
        WRITE "POST /v1/webhooks/$webhook/replays" {"since": SINCE} CreateReplayRequest {"tenant_id": "acme", "webhook_id": "$webhook", "since": SINCE}
        READ "GET /v1/webhooks/$webhook/replays/$replay" null GetReplayRequest {"tenant_id": "acme", "webhook_id": "$webhook", "id": "$replay"}
        WRITE "POST /v1/webhooks/$webhook/replays/$stuck/cancel" null CancelReplayRequest {"tenant_id": "acme", "webhook_id": "$webhook", "id": "$stuck"}
        READ "GET /v1/webhooks/$webhook/replays" null ListReplaysRequest {"tenant_id": "acme", "webhook_id": "$webhook"}
        READ "GET /v1/webhooks/$webhook/replays/preview?since=2020-01-01T00:00:00Z" null PreviewReplayRequest {"tenant_id": "acme", "webhook_id": "$webhook", "since": SINCE}
        WRITE "POST /v1/notifications/read" null ReadAllNotificationsRequest {"tenant_id": "acme"}
        READ "GET /v1/notifications" null ListNotificationsRequest {"tenant_id": "acme"}
        WRITE "POST /v1/notifications/$notification/read" null ReadNotificationRequest {"tenant_id": "acme", "id": "$notification"}
        WRITE "DELETE /v1/webhooks/$webhook" null DeleteWebhookRequest webhook
        TENANTS "DELETE /v1/keys/$key" null DeleteKeyRequest {"id": "$key"}
        TENANTS "DELETE /v1/tenants/acme" null DeleteTenantRequest {"id": "acme"}
    }
}

const SINCE: &str = "2020-01-01T00:00:00Z";

#[derive(Clone, Copy, Debug)]
enum Protocol {
    Rest,
    Grpc,
}

/// An installation in which `acme` has one of everything.
struct Fixture {
    malote: Malote,
    anonymous: Api,
    keys: RefCell<HashMap<String, String>>,
    ids: Vec<(&'static str, String)>,
    _receiver: Receiver,
}

impl Fixture {
    async fn start() -> Self {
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
        let path = super::path_of(&webhook);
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
    async fn key(&self, tenant: Option<&str>, scopes: &[&str]) -> String {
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
    async fn outcome(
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
                let (channel, method) = (
                    grpc(&self.malote.grpc_url(), token),
                    format!("v1.{service}/{}", case.method),
                );
                raw::call(channel, &method, raw::frame(&request))
                    .await
                    .map_or("OK".into(), |error| raw::reason(&error))
            }
        }
    }
}

async fn only_the_right_credential_passes(protocol: Protocol) {
    let fixture = Fixture::start().await;
    let rival = fixture.key(Some("rival"), &TENANT_SCOPES).await;
    for case in cases() {
        let expect = async |who: &str, token: Option<&str>, tenant: &str, expected: &str| {
            assert_eq!(
                fixture.outcome(protocol, &case, token, tenant).await,
                expected,
                "{who}: {protocol:?} {}",
                case.route
            );
        };
        expect("no credential", None, "acme", "UNAUTHENTICATED").await;
        expect(
            "an unknown key",
            Some("sk_live_unknown"),
            "acme",
            "UNAUTHENTICATED",
        )
        .await;
        expect(
            "the dispatcher token",
            Some(DISPATCHER_TOKEN),
            "acme",
            "UNAUTHENTICATED",
        )
        .await;

        let scopes = case.scopes();
        let others: Vec<_> = SCOPES
            .into_iter()
            .filter(|scope| !scopes.contains(scope))
            .collect();
        expect(
            "a service key without the scope",
            Some(&fixture.key(None, &others).await),
            "acme",
            "FORBIDDEN",
        )
        .await;
        let own_scopes: Vec<_> = others
            .into_iter()
            .filter(|scope| TENANT_SCOPES.contains(scope))
            .collect();
        expect(
            "a key without the scope",
            Some(&fixture.key(Some("acme"), &own_scopes).await),
            "acme",
            "FORBIDDEN",
        )
        .await;

        let to_rival = match case.needs[0] {
            CATALOG => "OK",
            READ | WRITE | PULL | OPTIONAL => "NOT_FOUND",
            // In publishing, an unknown tenant is no error, so another tenant can't pass for one.
            _ => "FORBIDDEN",
        };
        expect("another tenant's key", Some(&rival), "acme", to_rival).await;
        if case.is_on_tenant() && case.route.contains('$') {
            expect(
                "another tenant's key, in its own name",
                Some(&rival),
                "rival",
                "NOT_FOUND",
            )
            .await;
            expect(
                "the admin, in another tenant's name",
                Some(ADMIN_TOKEN),
                "rival",
                "NOT_FOUND",
            )
            .await;
        }

        for scope in scopes {
            let enough = match scope {
                ADMIN => ADMIN_TOKEN.to_owned(),
                scope => {
                    fixture
                        .key(TENANT_SCOPES.contains(&scope).then_some("acme"), &[scope])
                        .await
                }
            };
            expect("just enough", Some(&enough), "acme", "OK").await;
        }
    }
}

#[tokio::test]
async fn every_route_takes_only_the_right_credential() {
    only_the_right_credential_passes(Protocol::Rest).await;
}

#[tokio::test]
async fn every_method_takes_only_the_right_credential() {
    only_the_right_credential_passes(Protocol::Grpc).await;
}

#[tokio::test]
async fn the_table_has_every_route_and_method() {
    let methods: BTreeSet<_> = v1::METHODS.iter().map(|method| method.name).collect();
    assert_eq!(
        cases()
            .iter()
            .map(|case| case.method)
            .collect::<BTreeSet<_>>(),
        methods
    );

    let pattern = |route: &str| {
        let is_id = |step: &str| step.starts_with(['$', '{']) || ["acme", "own"].contains(&step);
        let route = route.split_once('?').map_or(route, |(path, _)| path);
        route
            .split('/')
            .map(|step| if is_id(step) { "*" } else { step })
            .collect::<Vec<_>>()
            .join("/")
    };
    let (replica, _) = super::replica().await;
    let document = Api::new(&replica.url)
        .get("/openapi.json")
        .await
        .expect(200);
    let mut routes = BTreeSet::new();
    for (path, verbs) in document["paths"].as_object().unwrap() {
        routes.extend(
            verbs
                .as_object()
                .unwrap()
                .keys()
                .map(|verb| pattern(&format!("{} {path}", verb.to_uppercase()))),
        );
    }
    assert_eq!(
        cases()
            .iter()
            .map(|case| pattern(case.route))
            .collect::<BTreeSet<_>>(),
        routes
    );
}

#[tokio::test]
async fn on_tenant_routes_the_admin_must_name_the_tenant() {
    let (replica, _) = super::replica().await;
    for case in cases().iter().filter(|case| case.is_on_tenant()) {
        let (verb, path) = case.route.split_once(' ').unwrap();
        let error = replica
            .call(verb, path, case.body.clone())
            .await
            .refused(400, "INVALID_ARGUMENT");
        assert_eq!(error["field"], "Malote-Tenant", "{}", case.route);
    }
}

#[tokio::test]
async fn only_the_dispatcher_token_may_lease() {
    let (replica, _) = super::replica().await;
    let key = replica
        .post("/v1/keys", json!({"scopes": SCOPES}))
        .await
        .expect(201);
    for token in [
        None,
        Some(ADMIN_TOKEN),
        key["key"].as_str(),
        Some(DISPATCHER_TOKEN),
    ] {
        let refusal = raw::call(
            grpc(&replica.grpc_url(), token),
            "lease.v1.LeaseService/Lease",
            vec![],
        )
        .await;
        let expected = (token != Some(DISPATCHER_TOKEN)).then_some("UNAUTHENTICATED");
        assert_eq!(refusal.as_ref().map(raw::reason).as_deref(), expected);
    }
}
