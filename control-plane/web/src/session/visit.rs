//! One request that a link has let in, to the portal or to the console: what was asked, and with what rights.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use askama::Template;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::RequestPartsExt;
use axum::extract::{Path, Request};
use axum::response::{Html, IntoResponse, Redirect};
use http::{Method, StatusCode};
use malote_proto::{Timestamp, v1};
use malote_server::service::{self, Caller, Code, Error, Link, Service, Site};

use super::access::{self, Denied};
use super::chart::Chart;
use super::form::Form;
use super::routing::Answer;
use super::web::Portal;
use super::words::Language;
use crate::portal::message;

/// The largest form.
const PORTAL_FORM_BYTES: usize = 1 << 20;

/// What any page has to go on. It derefs to the link's language.
#[derive(Clone)]
pub struct Visit {
    pub portal: Arc<Portal>,
    pub link: Link,
    pub caller: Caller,
    pub may_write: bool,
    pub expires_at: Option<Timestamp>,
    pub csrf: String,
    /// The path that all of the session's pages are under.
    pub base: String,
    /// This page's path under the base.
    pub here: String,
    pub query: Form,
    /// What was posted.
    pub form: Form,
    pub language: Language,
    path: HashMap<String, String>,
}

impl Deref for Visit {
    type Target = Language;

    fn deref(&self) -> &Language {
        &self.language
    }
}

impl Visit {
    /// Lets a request in if it has the cookie of a link that is still good, and reads its path, query and form.
    pub async fn begin(portal: Arc<Portal>, site: Site, request: Request) -> Result<Self, Denied> {
        let (mut head, body) = request.into_parts();
        let mut path = head
            .extract::<Path<HashMap<String, String>>>()
            .await
            .map(|path| path.0)
            .unwrap_or_default();
        let session = path.remove("session").unwrap_or_default();
        let token =
            access::token(&head.headers, access::cookies(site), &session).unwrap_or_default();
        let link = access::link(&portal, site, token).await?;
        let mut form = Form::default();
        if head.method == Method::POST {
            let posted =
                portal
                    .api
                    .receive(&link.caller, &head.headers, body, PORTAL_FORM_BYTES, |_| {
                        None
                    });
            form = Form::parse(&posted.await?.bytes);
        }
        Ok(Self {
            caller: link.caller.clone(),
            may_write: !link.read_only,
            expires_at: Some(service::timestamp(link.expires_at)),
            csrf: access::csrf(token),
            base: access::base(&portal, site, token),
            here: head.uri.path().into(),
            query: Form::parse(head.uri.query().unwrap_or_default().as_bytes()),
            form,
            language: Language(link.look.locale),
            path,
            portal,
            link,
        })
    }

    /// The id that the route has under this name, or nothing.
    pub fn segment(&self, name: &str) -> String {
        self.path.get(name).cloned().unwrap_or_default()
    }

    /// Refuses a read-only link. So would the service, but only once a form was filled in.
    pub fn may_change(&self) -> Result<(), Error> {
        self.may_write
            .then_some(())
            .ok_or_else(|| Error::new(Code::Forbidden, "the link is read-only"))
    }

    /// Refuses a form from a page that is not this session's, or from a read-only link.
    pub fn may_post(&self) -> Result<(), Error> {
        verify_slices_are_equal(self.form.get("csrf").as_bytes(), self.csrf.as_bytes())
            .map_err(|_| Error::new(Code::Forbidden, "the form is not this session's"))?;
        self.may_change()
    }

    /// The service, to be called as [`Visit::caller`].
    pub fn service(&self) -> &Service {
        &self.portal.api.service
    }

    /// A page. One that shows a form's problems is a 400.
    pub fn show(&self, page: impl Template, form: &Form) -> Answer {
        let html = page.render().map_err(Error::internal)?;
        Ok((
            if form.problems.is_empty() {
                StatusCode::OK
            } else {
                StatusCode::BAD_REQUEST
            },
            Html(html),
        )
            .into_response())
    }

    /// A webhook's last day.
    pub fn chart(&self, stats: &v1::WebhookStats) -> Chart {
        Chart::new(self.language, stats)
    }

    /// Sends the viewer on to one of the session's pages, so that reloading repeats nothing.
    pub fn go_to(&self, path: &str) -> Answer {
        Ok(Redirect::to(&format!("{}{path}", self.base)).into_response())
    }

    /// This page as a form names it, to come back to it.
    pub fn back(&self) -> String {
        with_query(&self.here, [&self.query.query(&message::FIELDS), ""])
    }

    /// This list with the same filters, from another cursor.
    pub fn page(&self, cursor: &str) -> String {
        let (filters, mut place) = (
            self.query
                .query(&[&message::FIELDS[..], &["cursor"]].concat()),
            Form::default(),
        );
        place.push("cursor", cursor);
        with_query(
            &format!("{}{}", self.base, self.here),
            [&filters, &place.query(&[])],
        )
    }

    /// Whether this is a later page of a list.
    pub fn is_paged(&self) -> bool {
        self.query.given("cursor").is_some()
    }

    /// Whether this page is at a path, or under it.
    pub fn is_in(&self, path: impl AsRef<str>) -> bool {
        self.here.starts_with(path.as_ref())
    }
}

/// A path with those of two queries that are not empty.
pub fn with_query(path: &str, parts: [&str; 2]) -> String {
    match parts {
        ["", ""] => path.into(),
        [only, ""] | ["", only] => format!("{path}?{only}"),
        [first, second] => format!("{path}?{first}&{second}"),
    }
}
