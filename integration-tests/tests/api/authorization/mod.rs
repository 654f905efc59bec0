//! Who may call what: every route and every method, with every kind of credential.

mod cases;
mod fixture;

use std::collections::BTreeSet;

use malote_harness::*;
use malote_proto::v1;
use serde_json::json;

use self::cases::{ADMIN, CATALOG, OPTIONAL, PULL, READ, SCOPES, TENANT_SCOPES, WRITE, cases};
use self::fixture::{Fixture, Protocol};
use super::raw;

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
