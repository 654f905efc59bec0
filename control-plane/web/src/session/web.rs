//! The state that all requests to both sites share.

use std::sync::Arc;

use axum::body::Body;
use http::HeaderMap;
use malote_server::api::Api;
use malote_server::service::{Caller, Error, Service};
use url::Url;

use super::assets::Assets;
use super::form::Form;
use super::settings::Settings;

/// The size of the largest form that can be posted.
const PORTAL_FORM_BYTES: usize = 1 << 20;

/// The use cases, the settings and the static files.
pub struct Web {
    pub service: Service,
    /// The URL at which browsers reach this server. A proxy may have put it under a path.
    pub public_url: String,
    pub settings: Settings,
    /// The path of `/portal`, as browsers see it.
    pub portal_root: String,
    pub assets: Assets,
    /// Only [`Web::read_form`] uses the API, for its memory budget.
    api: Arc<Api>,
}

impl Web {
    /// Prepares the static files for a server at `public_url`.
    pub fn new(api: Arc<Api>, public_url: String, settings: Settings) -> Self {
        let prefix = Url::parse(&public_url)
            .map(|url| url.path().to_owned())
            .unwrap_or_default();
        let portal_root = format!("{}/portal", prefix.trim_end_matches('/'));
        Self {
            service: api.service.clone(),
            assets: Assets::new(&portal_root, &settings.brand),
            public_url,
            settings,
            portal_root,
            api,
        }
    }

    /// Reads a posted form. Its bytes count against the same memory budget as REST and gRPC
    /// requests, so that a tenant has one share of memory however it reaches the server.
    pub async fn read_form(
        &self,
        caller: &Caller,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<Form, Error> {
        let posted = self
            .api
            .receive(caller, headers, body, PORTAL_FORM_BYTES, |_| None)
            .await?;
        Ok(Form::parse(&posted.bytes))
    }
}
