//! The life of a key.

use malote_harness::{Api, ControlPlane, Database, eventually, id};
use serde_json::{Value, json};

use super::{each, replica};

async fn create(api: &Api, fields: Value) -> Value {
    api.post("/v1/keys", fields).await.expect(201)
}

fn with(api: &Api, key: &Value) -> Api {
    api.with_token(key["key"].as_str().unwrap())
}

#[tokio::test]
async fn a_key_works_on_every_replica_until_it_is_revoked_or_its_tenant_is_deleted() {
    let database = Database::create().await;
    let here = ControlPlane::start(&database, &[]).await;
    let there = ControlPlane::start(&database, &[]).await;
    let mut keys = Vec::new();
    for tenant in ["acme", "globex"] {
        here.tenant(tenant).await;
        let key = create(&here, json!({"tenant_id": tenant})).await;
        with(&here, &key).get("/v1/webhooks").await.expect(200);
        with(&there, &key).get("/v1/webhooks").await.expect(200);
        keys.push(key);
    }
    here.delete(&format!("/v1/keys/{}", id(&keys[0])))
        .await
        .expect(204);
    here.delete("/v1/tenants/globex").await.expect(204);
    here.tenant("globex").await;
    for key in &keys {
        with(&here, key)
            .get("/v1/webhooks")
            .await
            .refused(401, "UNAUTHENTICATED");
        eventually("the other replica refuses it", async || {
            with(&there, key).get("/v1/webhooks").await.status == 401
        })
        .await;
    }
    assert_eq!(here.list("/v1/keys").await.len(), 0);
}

#[tokio::test]
async fn a_service_key_manages_tenants_keys_but_no_service_key() {
    let malote = replica().await;
    let service_key = create(&malote, json!({"scopes": ["write:tenants"]})).await;
    let platform = with(&malote, &service_key);
    platform.tenant("acme").await;
    let tenant_key = create(
        &platform,
        json!({"tenant_id": "acme", "scopes": ["publish:events"]}),
    )
    .await;

    platform
        .post("/v1/keys", json!({"scopes": ["publish:events"]}))
        .await
        .refused(403, "FORBIDDEN");
    platform
        .post(
            "/v1/keys",
            json!({"tenant_id": "acme", "scopes": ["write:tenants"]}),
        )
        .await
        .expect(400);
    platform
        .post("/v1/keys", json!({"tenant_id": "globex"}))
        .await
        .refused(404, "NOT_FOUND");
    malote
        .post("/v1/keys", json!({"tenant_id": ""}))
        .await
        .expect(400);
    platform
        .delete(&format!("/v1/keys/{}", id(&service_key)))
        .await
        .refused(404, "NOT_FOUND");
    assert_eq!(
        each("id", &platform.list("/v1/keys").await),
        [id(&tenant_key)]
    );
    assert_eq!(
        each("id", &malote.list("/v1/keys?tenant_id=acme").await),
        [id(&tenant_key)]
    );
    assert_eq!(
        each("id", &malote.list("/v1/keys").await),
        [id(&tenant_key), id(&service_key)]
    );
    platform
        .delete(&format!("/v1/keys/{}", id(&tenant_key)))
        .await
        .expect(204);
}
