//! A key's end and its last use, and the two scopes for sign-up and for CI.

use malote_harness::*;
use serde_json::{Value, json};

use super::{is_good, portal, service_key};

#[tokio::test]
async fn a_key_expires_with_its_links_and_can_still_be_read() {
    let database = Database::create().await;
    let malote = ControlPlane::start(&database, &[]).await;
    malote.tenant("acme").await;
    let past = malote
        .post("/v1/keys", json!({"expires_at": "2020-01-01T00:00:00Z"}))
        .await;
    assert_eq!(past.refused(400, "INVALID_ARGUMENT")["field"], "expires_at");
    assert!(malote.list("/v1/keys").await.is_empty());

    let soon = (jiff::Timestamp::now() + jiff::SignedDuration::from_mins(10)).to_string();
    let key = malote
        .post(
            "/v1/keys",
            json!({"scopes": ["write:tenants"], "expires_at": soon}),
        )
        .await
        .expect(201);
    let backend = malote.with_token(key["key"].as_str().unwrap());
    let link = backend
        .post("/v1/tenants/acme/portal-links", json!({}))
        .await
        .expect(201);
    assert_eq!(link["expires_at"], key["expires_at"]);
    let viewer = portal(&backend, json!({})).await;

    database
        .execute("update malote.keys set expires_at = expires_at - 600000")
        .await;
    eventually("it has expired", async || {
        backend.get("/v1/tenants").await.status == 401
    })
    .await;
    assert!(!is_good(&viewer).await);
    let shown = malote
        .get(&format!("/v1/keys/{}", id(&key)))
        .await
        .expect(200);
    assert!(
        shown["expires_at"].is_string() && shown.get("key").is_none(),
        "{shown}"
    );
}

#[tokio::test]
async fn a_keys_last_use_is_stored_without_a_write_for_each_call_and_survives_a_restart() {
    let database = Database::create().await;
    let mut malote = ControlPlane::start(&database, &[]).await;
    let count = "create table public.writes (); create function count_write() returns trigger language plpgsql
        as $$ begin insert into public.writes default values; return null; end $$;
        create trigger count_write after update on malote.keys execute function count_write()";
    database.execute(count).await;
    let [(first, busy), (second, late), (unused, _)] =
        futures_util::future::join_all([0; 3].map(|_| service_key(&malote, "read:tenants")))
            .await
            .try_into()
            .unwrap();
    for _ in 0..50 {
        busy.get("/v1/tenants").await.expect(200);
    }
    malote
        .get_when(&first, |key| key["last_used_at"].is_string())
        .await;
    late.get("/v1/tenants").await.expect(200);

    malote.process.stop().await;
    malote.restart().await;
    assert!(malote.get(&second).await.body["last_used_at"].is_string());
    assert_eq!(
        malote.get(&unused).await.expect(200)["last_used_at"],
        Value::Null
    );
    assert!(database.count("select count(*) from public.writes").await <= 5);
}

#[tokio::test]
async fn sign_up_creates_a_tenant_or_repeats_that_and_neither_changes_nor_reads_another() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    malote
        .tenant_with("rival", json!({"name": "Secret Corp"}))
        .await;
    let (_, sign_up) = service_key(&malote, "create:tenants").await;
    let fields = json!({"name": "Acme", "policy": "paced"});
    let created = sign_up
        .put("/v1/tenants/acme", fields.clone())
        .await
        .expect(200);
    assert_eq!(
        sign_up.put("/v1/tenants/acme", fields).await.expect(200),
        created
    );

    for (tenant, fields) in [
        ("acme", json!({"name": "Other"})),
        ("rival", json!({})),
        ("_operator", json!({})),
    ] {
        let refusal = sign_up
            .put(&format!("/v1/tenants/{tenant}"), fields)
            .await
            .refused(403, "FORBIDDEN");
        assert!(!refusal.to_string().contains("Secret"));
    }
    assert_eq!(malote.get("/v1/tenants/acme").await.expect(200), created);
    for scope in ["create:tenants", "write:config"] {
        malote
            .post("/v1/keys", json!({"tenant_id": "acme", "scopes": [scope]}))
            .await
            .refused(400, "INVALID_ARGUMENT");
    }
}
