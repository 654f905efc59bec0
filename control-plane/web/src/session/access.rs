//! How a link becomes a session, and what keeps other sites out of it.
//!
//! The link's token moves into a cookie, and the page to a path that a hash of the token names. The cookie is good for
//! that path alone, so two links in two tabs never stand in for each other, and the address bar holds no credential.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::{RawQuery, State};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, COOKIE, REFERRER_POLICY, SET_COOKIE,
    X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderMap, HeaderValue};
use malote_proto::v1::PortalPage;
use malote_server::service::{Code, Error, Link, LinkAccess, Look, Site};

use super::form::Form;
use super::web::Portal;
use crate::portal::pages::refusal;

/// The cookies that hold a link's token: the usual one and, for the portal, that for another site's frame.
pub fn cookies(site: Site) -> &'static [&'static str] {
    match site {
        Site::Portal => &["malote_portal", "malote_framed"],
        Site::Console => &["malote_console"],
    }
}

/// Which pages a link opens.
#[derive(Clone, Copy)]
pub struct Opens {
    pub webhooks: bool,
    pub settings: bool,
    pub deliveries: bool,
    pub errors: bool,
    pub replays: bool,
    pub notifications: bool,
    pub policy: bool,
    pub erasures: bool,
    pub event_types: bool,
}

impl Opens {
    /// Those of this link.
    pub fn of(link: &Link) -> Self {
        Self {
            webhooks: link.opens(PortalPage::Webhooks),
            settings: link.opens(PortalPage::Settings),
            deliveries: link.opens(PortalPage::Deliveries),
            errors: link.opens(PortalPage::Errors),
            replays: link.opens(PortalPage::Replays),
            notifications: link.opens(PortalPage::Notifications),
            policy: link.opens(PortalPage::Policy),
            erasures: link.opens(PortalPage::Erasures) && !link.read_only,
            event_types: link.opens(PortalPage::EventTypes),
        }
    }

    /// The path of the page on which the link begins.
    pub fn home(self) -> &'static str {
        let pages = [
            (self.webhooks, "/webhooks"),
            (self.deliveries, "/deliveries"),
            (self.errors, "/errors"),
            (self.notifications, "/notifications"),
            (self.policy, "/policy"),
            (self.erasures, "/erasures"),
        ];
        first_open(pages).unwrap_or("/event-types")
    }

    /// The path of a webhook's first page, if the link opens any.
    pub fn webhook(self, id: &str) -> Option<String> {
        let pages = [
            (self.deliveries, ""),
            (self.errors, "/errors"),
            (self.replays, "/replays"),
            (self.settings, "/settings"),
        ];
        first_open(pages).map(|page| format!("/webhooks/{id}{page}"))
    }
}

fn first_open<const N: usize>(pages: [(bool, &'static str); N]) -> Option<&'static str> {
    pages
        .into_iter()
        .find_map(|(is_open, path)| is_open.then_some(path))
}

/// Why a viewer was not let in, and how the link's pages looked, if that is known.
pub struct Denied {
    pub error: Error,
    pub look: Option<Look>,
}

impl From<Error> for Denied {
    fn from(error: Error) -> Self {
        Self { error, look: None }
    }
}

/// Finds out what a token allows on a site.
pub async fn link(portal: &Portal, site: Site, token: &str) -> Result<Link, Denied> {
    let error = Error::new(
        Code::Unauthenticated,
        "the link has expired, or is not valid",
    );
    match portal.api.service.open_link(site, token).await? {
        LinkAccess::Granted(link) => Ok(*link),
        LinkAccess::Ended(look) => Err(Denied {
            error,
            look: Some(look),
        }),
        LinkAccess::Invalid => Err(error.into()),
    }
}

/// Opens a link to the portal.
pub async fn enter(State(portal): State<Arc<Portal>>, RawQuery(query): RawQuery) -> Response {
    let entered = begin_session(&portal, Site::Portal, query, |link| Opens::of(link).home()).await;
    entered.unwrap_or_else(|denied| refusal::outside(&portal, &denied))
}

/// Moves the token in a link's query into its cookies, and leads to the page that `home` chooses.
pub async fn begin_session(
    portal: &Portal,
    site: Site,
    query: Option<String>,
    home: fn(&Link) -> &'static str,
) -> Result<Response, Denied> {
    let query = Form::parse(query.unwrap_or_default().as_bytes());
    let token = query.get("token");
    let (home, base) = (
        home(&link(portal, site, token).await?),
        base(portal, site, token),
    );
    let secure = if portal.public_url.starts_with("https:") {
        "; Secure"
    } else {
        ""
    };
    // Only the second kind is kept in another site's frame. It can't replace the first, which plain HTTP needs.
    let framed =
        (!portal.settings.frame_origins.is_empty()).then(|| "None; Secure; Partitioned".into());
    let cookies = cookies(site)
        .iter()
        .zip([format!("Lax{secure}")].into_iter().chain(framed));
    let cookies = cookies.map(|(name, rule)| {
        (
            SET_COOKIE,
            format!("{name}={token}; Path={base}; HttpOnly; SameSite={rule}"),
        )
    });
    Ok((
        AppendHeaders(cookies),
        Redirect::to(&format!("{base}{home}")),
    )
        .into_response())
}

/// The path that all the pages of a token's session are under, as browsers see it.
pub fn base(portal: &Portal, site: Site, token: &str) -> String {
    format!(
        "{}/{}/{}",
        portal.root.strip_suffix("/portal").unwrap_or_default(),
        site.name(),
        session(token)
    )
}

/// The token of the session that a request's path names, from the cookies with these names.
pub fn token<'a>(headers: &'a HeaderMap, names: &[&str], named: &str) -> Option<&'a str> {
    let cookies = headers
        .get_all(COOKIE)
        .iter()
        .flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    cookies
        .filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='))
        .find(|(name, token)| names.contains(name) && session(token) == named)
        .map(|(_, token)| token)
}

/// What a session's forms carry. Only someone who has the link's token can know it.
pub fn csrf(token: &str) -> String {
    fingerprint(format!("csrf\n{token}").as_bytes(), 16)
}

/// What a path calls the session of a token.
fn session(token: &str) -> String {
    fingerprint(format!("session\n{token}").as_bytes(), 6)
}

/// The first bytes of a hash, in hex.
pub fn fingerprint(data: &[u8], bytes: usize) -> String {
    digest(&SHA256, data).as_ref()[..bytes]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Adds the headers that every answer of the portal has.
pub async fn protect(State(portal): State<Arc<Portal>>, response: Response) -> Response {
    guarded(response, &portal.settings.frame_origins)
}

/// An answer that runs only our own script, is not kept, and can be framed only by these origins.
pub fn guarded(mut response: Response, frame_origins: &[String]) -> Response {
    let origins = frame_origins.join(" ");
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors {}",
        if origins.is_empty() {
            "'none'"
        } else {
            &origins
        }
    );
    let headers = response.headers_mut();
    headers
        .entry(CONTENT_SECURITY_POLICY)
        .or_insert(policy.try_into().expect("origins are checked at start"));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers
        .entry(CACHE_CONTROL)
        .or_insert(HeaderValue::from_static("no-store"));
    response
}
