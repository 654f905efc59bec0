//! When a credential ends, and who gets to see a secret. Who may call what is in
//! `api/authorization`.

mod keys;
mod leaks;
mod links;
mod operator;
mod sealing;

use malote_harness::*;
use serde_json::{Value, json};

use crate::portal::Viewer;

/// Opens a link to the portal of `acme` that this client's credential has made.
async fn portal(maker: &Api, terms: Value) -> Viewer {
    let link = maker
        .post("/v1/tenants/acme/portal-links", terms)
        .await
        .expect(201);
    Viewer::enter(&maker.url, link["url"].as_str().unwrap()).await
}

/// Makes a service key, and gives its path and a client that has it.
async fn service_key(admin: &Api, scope: &str) -> (String, Api) {
    let key = admin
        .post("/v1/keys", json!({"scopes": [scope]}))
        .await
        .expect(201);
    (
        format!("/v1/keys/{}", id(&key)),
        admin.with_token(key["key"].as_str().unwrap()),
    )
}

/// Whether a link still lets its viewer in. A session's own path leads to its first page.
async fn is_good(viewer: &Viewer) -> bool {
    let status = viewer.get("/").await.status;
    assert!([303, 401].contains(&status), "{status}");
    status == 303
}

/// The same viewer at another replica.
fn at(replica: &ControlPlane, viewer: &Viewer) -> Viewer {
    Viewer {
        server: Api::new(&replica.url),
        ..viewer.clone()
    }
}
