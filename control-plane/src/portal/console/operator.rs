//! One request of an operator who was let in. A link becomes a session as the portal's does, under a cookie of its own.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use axum::RequestPartsExt;
use axum::extract::{Path, RawQuery, Request, State};
use axum::response::{IntoResponse, Redirect, Response};
use http::header::SET_COOKIE;
use malote_proto::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::pages::refusal;
use crate::domain::{Locale, Time};
use crate::portal::form::Form;
use crate::portal::visit::{Pass, Visit};
use crate::portal::words::Language;
use crate::portal::{Portal, access};
use crate::service::{Code, ConsoleLink, Error};

/// The console's only language.
pub const ENGLISH: Language = Language(Locale::En);
/// The page on which a session begins.
pub const HOME: &str = "/overview";
const COOKIE: &str = "malote_console";

/// What a handler and its template have to go on.
pub struct Operator {
    visit: Visit,
    pub link: ConsoleLink,
    /// The ids in the path, or nothing: a tenant's, and that of whatever else the page is about.
    pub tenant_id: String,
    pub id: String,
}

impl Deref for Operator {
    type Target = Visit;

    fn deref(&self) -> &Visit {
        &self.visit
    }
}

impl Operator {
    /// Lets a request in, if it has the cookie of a link that is still good.
    pub async fn begin(portal: Arc<Portal>, request: Request) -> Result<Self, Error> {
        let (mut head, body) = request.into_parts();
        let mut path = head.extract::<Path<HashMap<String, String>>>().await.map(|path| path.0).unwrap_or_default();
        let mut segment = |name| path.remove(name).unwrap_or_default();
        let token = access::token(&head.headers, &[COOKIE], &segment("session")).unwrap_or_default();
        let (link, root) = (link(&portal, token).await?, root(&portal));
        let ConsoleLink { caller, read_only, expires_at, .. } = link.clone();
        let pass = Pass { root: &root, token, caller, read_only, expires_at, language: ENGLISH };
        let visit = Visit::begin(portal, pass, &head, body).await?;
        Ok(Self { visit, link, tenant_id: segment("tenant"), id: segment("id") })
    }

    /// The path of a tenant's page.
    pub fn tenant_path(&self, tenant: &str) -> String {
        format!("/tenants/{}", encoded(tenant))
    }

    /// The path of one of a tenant's `webhooks`, `events` or `deliveries`.
    pub fn path(&self, tenant: &str, kind: &str, id: &str) -> String {
        format!("{}/{kind}/{}", self.tenant_path(tenant), encoded(id))
    }

    /// The path of a job's page.
    pub fn job_path(&self, id: &str) -> String {
        format!("/jobs/{}", encoded(id))
    }

    /// The place in its list that this page begins at.
    pub fn cursor(&self) -> String {
        self.query.get("cursor").into()
    }

    /// Whether the query narrows this page's list.
    pub fn is_filtered(&self) -> bool {
        !self.query.query(&["cursor"]).is_empty()
    }
}

/// Opens a link.
pub async fn enter(State(portal): State<Arc<Portal>>, RawQuery(query): RawQuery) -> Response {
    let query = Form::parse(query.unwrap_or_default().as_bytes());
    let token = query.get("token");
    if let Err(error) = link(&portal, token).await {
        return refusal::outside(&portal, &error);
    }
    let base = format!("{}/{}", root(&portal), access::session(token));
    let cookie = access::cookie(&portal, COOKIE, token, &base);
    ([(SET_COOKIE, cookie)], Redirect::to(&format!("{base}{HOME}"))).into_response()
}

/// A time of a message, or the epoch if it is unset.
pub fn time(at: Option<Timestamp>) -> Time {
    at.map_or_else(Time::default, |at| Time(at.seconds * 1000 + i64::from(at.nanos) / 1_000_000))
}

async fn link(portal: &Portal, token: &str) -> Result<ConsoleLink, Error> {
    let link = portal.api.service.console_access(token).await?;
    link.ok_or_else(|| Error::new(Code::Unauthenticated, "the link has expired, or is not valid"))
}

/// The path of `/console`, as browsers see it.
fn root(portal: &Portal) -> String {
    format!("{}/console", portal.root.strip_suffix("/portal").unwrap_or_default())
}

fn encoded(id: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
    utf8_percent_encode(id, RESERVED)
}
