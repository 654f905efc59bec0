//! One request that a link has let in, to the portal or to the console: what was asked, and with what rights.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::RequestPartsExt;
use axum::extract::{Path, Request};
use axum::response::{Html, IntoResponse, Redirect};
use http::{Method, StatusCode};
use malote_proto::Timestamp;
use malote_server::service::{self, Caller, Code, Error, Link, Service, Site};

use super::access::{self, Denied};
use super::form::Form;
use super::routing::Answer;
use super::token;
use super::web::Web;

/// The query fields with which an action reports its outcome to the next page. Links and forms
/// leave them out, so that the message is not carried on to other pages.
pub const OUTCOME_FIELDS: [&str; 6] = ["done", "about", "dropped", "test", "reveal", "widened"];

/// What any page has to go on. It derefs to the link's language.
#[derive(Clone)]
pub struct Session {
    pub web: Arc<Web>,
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
    path: HashMap<String, String>,
}

impl Session {
    /// Lets a request in if it has the cookie of a link that is still good, and reads its path, query and form.
    pub async fn begin(web: Arc<Web>, site: Site, request: Request) -> Result<Self, Denied> {
        let (mut head, body) = request.into_parts();
        let mut path = head
            .extract::<Path<HashMap<String, String>>>()
            .await
            .map(|path| path.0)
            .unwrap_or_default();
        let session = path.remove("session").unwrap_or_default();
        let token = token::from_cookies(&head.headers, site, &session).unwrap_or_default();
        let link = access::link(&web, site, token).await?;
        let mut form = Form::default();
        if head.method == Method::POST {
            form = web.read_form(&link.caller, &head.headers, body).await?;
        }
        Ok(Self {
            caller: link.caller.clone(),
            may_write: !link.read_only,
            expires_at: Some(service::timestamp(link.expires_at)),
            csrf: token::csrf(token),
            base: access::base(&web, site, token),
            here: head.uri.path().into(),
            query: Form::parse(head.uri.query().unwrap_or_default().as_bytes()),
            form,
            path,
            web,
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

    /// The service, to be called as [`Session::caller`].
    pub fn service(&self) -> &Service {
        &self.web.service
    }

    /// A page. One that shows a form's problems is a 400.
    pub fn show(&self, page: impl Template, form: &Form) -> Answer {
        let html = page.render().map_err(Error::internal)?;
        let status = if form.problems.is_empty() {
            StatusCode::OK
        } else {
            StatusCode::BAD_REQUEST
        };
        Ok((status, Html(html)).into_response())
    }

    /// Sends the viewer on to one of the session's pages, so that reloading repeats nothing.
    pub fn go_to(&self, path: &str) -> Answer {
        Ok(Redirect::to(&format!("{}{path}", self.base)).into_response())
    }

    /// This page as a form names it, to come back to it.
    pub fn back(&self) -> String {
        with_query(&self.here, [&self.query.query(&OUTCOME_FIELDS), ""])
    }

    /// This list with the same filters, from another cursor.
    pub fn page(&self, cursor: &str) -> String {
        let filters = self
            .query
            .query(&[&OUTCOME_FIELDS[..], &["cursor"]].concat());
        let cursor = Form::from([("cursor", cursor)]).query(&[]);
        with_query(&format!("{}{}", self.base, self.here), [&filters, &cursor])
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
