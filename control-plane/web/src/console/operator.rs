//! One request of an operator who was let in. A link becomes a session as the portal's does, under a cookie of its own.

use std::sync::Arc;

use axum::extract::Request;
use malote_proto::Timestamp;
use malote_rules::domain::{Locale, Time};
use malote_server::service::{Error, Site};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::session::request::Session;
use crate::session::web::Web;
use crate::session::words::Language;

/// The console's only language.
pub const ENGLISH: Language = Language(Locale::En);
/// The page on which a session begins.
pub const HOME: &str = "/overview";

/// What a handler and its template have to go on.
pub struct Operator {
    pub session: Session,
    /// The texts that the console shares with the portal, always in English.
    pub words: Language,
    /// The ids in the path, or nothing: a tenant's, and that of whatever else the page is about.
    pub tenant_id: String,
    pub id: String,
}

impl Operator {
    /// Lets a request in, if it has the cookie of a link that is still good.
    pub async fn begin(web: Arc<Web>, request: Request) -> Result<Self, Error> {
        let session = Session::begin(web, Site::Console, request)
            .await
            .map_err(|denied| denied.error)?;
        Ok(Self {
            tenant_id: session.segment("tenant"),
            id: session.segment("id"),
            words: Language(session.link.look.locale),
            session,
        })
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
        self.session.query.get("cursor").into()
    }

    /// Whether the query narrows this page's list.
    pub fn is_filtered(&self) -> bool {
        !self.session.query.query(&["cursor"]).is_empty()
    }
}

/// A time of a message, or the epoch if it is unset.
pub fn time(at: Option<Timestamp>) -> Time {
    at.map_or_else(Time::default, |at| {
        Time(at.seconds * 1000 + i64::from(at.nanos) / 1_000_000)
    })
}

fn encoded(id: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');
    utf8_percent_encode(id, RESERVED)
}
