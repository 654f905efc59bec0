//! One request of a viewer who was let in: who it is, what was asked, and what every page shows.

use std::collections::{BTreeSet, HashMap};
use std::ops::Deref;
use std::sync::Arc;

use askama::Template;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::RequestPartsExt;
use axum::extract::{Path, Request};
use axum::response::{Html, IntoResponse, Redirect};
use http::{Method, StatusCode};
use malote_proto::Timestamp;
use malote_proto::v1::{self, PortalPage};

use super::access::{Denied, Opens};
use super::chart::Chart;
use super::form::Form;
use super::message::{self, Outcome};
use super::words::Language;
use super::{Answer, Portal, access};
use crate::domain::{DAY, Time};
use crate::limits;
use crate::service::{self, Caller, Code, Error, PortalLink, Room, Service};

/// What a handler and its template have to go on. It derefs to the link's language.
#[derive(Clone)]
pub struct Visit {
    pub portal: Arc<Portal>,
    pub link: PortalLink,
    pub caller: Caller,
    pub may_write: bool,
    pub opens: Opens,
    pub expires_at: Option<Timestamp>,
    pub csrf: String,
    /// The path that all of the session's pages are under.
    pub base: String,
    /// This page's path under the base.
    pub here: String,
    /// The ids in the path, or nothing: a webhook's, and that of whatever else the page is about.
    pub webhook_id: String,
    pub id: String,
    pub query: Form,
    /// What was posted.
    pub form: Form,
    pub outcome: Outcome,
    pub tenant: v1::Tenant,
    pub policy: v1::Policy,
    pub unread: v1::ListNotificationsResponse,
    room: Room,
    language: Language,
}

impl Deref for Visit {
    type Target = Language;

    fn deref(&self) -> &Language {
        &self.language
    }
}

impl Visit {
    /// Lets a request in, if it has the cookie of a link that is still good.
    pub async fn begin(portal: Arc<Portal>, request: Request) -> Result<Self, Denied> {
        let (mut head, body) = request.into_parts();
        let mut path = head.extract::<Path<HashMap<String, String>>>().await.map(|path| path.0).unwrap_or_default();
        let mut segment = |name| path.remove(name).unwrap_or_default();
        let session = segment("session");
        let token = access::token(&head.headers, &session).unwrap_or_default();
        let link = access::link(&portal, token).await?;
        let (service, caller) = (&portal.door.service, &link.caller);

        let mut form = Form::default();
        if head.method == Method::POST {
            let posted = portal.door.receive(caller, &head.headers, body, limits::PORTAL_FORM_BYTES, |_| None).await?;
            form = Form::parse(&posted.bytes);
        }
        let current = service.get_current_tenant(caller, Default::default()).await?;
        let unread =
            v1::ListNotificationsRequest { unread: true, limit: Some(limits::PORTAL_UNREAD), ..Default::default() };
        let visit = Self {
            unread: service.list_notifications(caller, unread).await?,
            room: service.room_in_plan(caller).await?,
            caller: caller.clone(),
            may_write: !link.read_only,
            opens: Opens::of(&link),
            expires_at: Some(service::timestamp(link.expires_at)),
            csrf: access::csrf(token),
            base: format!("{}/{session}", portal.root),
            here: String::new(),
            webhook_id: segment("webhook"),
            id: segment("id"),
            query: Form::default(),
            form,
            outcome: Outcome::default(),
            language: Language(link.look.locale),
            tenant: current.tenant.unwrap_or_default(),
            policy: current.policy.unwrap_or_default(),
            link,
            portal,
        };
        Ok(visit.at(head.uri.path(), head.uri.query().unwrap_or_default()).await?)
    }

    /// The same viewer on the page with this path and query.
    pub async fn at(self, path: &str, query: &str) -> Result<Self, Error> {
        let visit = Self { here: path.into(), query: Form::parse(query.as_bytes()), ..self };
        Ok(Self { outcome: Outcome::read(&visit).await?, ..visit })
    }

    /// Refuses a page that the link does not open.
    pub fn may_open(&self, page: PortalPage) -> Result<(), Error> {
        self.link.opens(page).then_some(()).ok_or_else(|| Error::new(Code::Forbidden, "the link has no such page"))
    }

    /// Refuses a read-only link. So would the service, but only once a form was filled in.
    pub fn may_change(&self) -> Result<(), Error> {
        self.may_write.then_some(()).ok_or_else(|| Error::new(Code::Forbidden, "the link is read-only"))
    }

    /// Refuses a form from a page that is not this session's, or from a read-only link.
    pub fn may_post(&self) -> Result<(), Error> {
        verify_slices_are_equal(self.form.get("csrf").as_bytes(), self.csrf.as_bytes())
            .map_err(|_| Error::new(Code::Forbidden, "the form is not this session's"))?;
        self.may_change()
    }

    /// The service, to be called as [`Visit::caller`].
    pub fn service(&self) -> &Service {
        &self.portal.door.service
    }

    /// A page. One that shows a form's problems is a 400.
    pub fn show(&self, page: impl Template, form: &Form) -> Answer {
        let html = page.render().map_err(Error::internal)?;
        Ok((if form.problems.is_empty() { StatusCode::OK } else { StatusCode::BAD_REQUEST }, Html(html))
            .into_response())
    }

    /// Sends the viewer on to one of the session's pages, so that reloading repeats nothing.
    pub fn go_to(&self, path: &str) -> Answer {
        Ok(Redirect::to(&format!("{}{path}", self.base)).into_response())
    }

    /// Sends the viewer back to where the form came from, with what the action has to add to the query.
    pub fn go_back(&self, outcome: &str) -> Answer {
        self.go_to(&self.way_back(outcome))
    }

    /// The page that the form came from, at the same place in its list.
    pub fn way_back(&self, outcome: &str) -> String {
        let (path, query) = self.form.get("back").split_once('?').unwrap_or((self.form.get("back"), ""));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/_-:.".contains(&byte);
        let is_inside =
            path.starts_with('/') && path.bytes().all(is_plain) && !path.split('/').any(|part| part == "..");
        let path = if is_inside { path } else { self.opens.home() };
        with_query(path, [&Form::parse(query.as_bytes()).query(&message::FIELDS), outcome])
    }

    /// This page as a form names it, for [`Visit::go_back`].
    pub fn back(&self) -> String {
        with_query(&self.here, [&self.query.query(&message::FIELDS), ""])
    }

    /// This list with the same filters, from another cursor.
    pub fn page(&self, cursor: &str) -> String {
        let (filters, mut place) = (self.query.query(&[&message::FIELDS[..], &["cursor"]].concat()), Form::default());
        place.push("cursor", cursor);
        with_query(&format!("{}{}", self.base, self.here), [&filters, &place.query(&[])])
    }

    /// Whether this is a later page of a list.
    pub fn is_paged(&self) -> bool {
        self.query.given("cursor").is_some()
    }

    /// Whether this page is at a path, or under it.
    pub fn is_in(&self, path: impl AsRef<str>) -> bool {
        self.here.starts_with(path.as_ref())
    }

    /// The path of the webhook that this page is about.
    pub fn webhook_path(&self) -> String {
        format!("/webhooks/{}", self.webhook_id)
    }

    /// The path of the action that switches a webhook the other way.
    pub fn switch_path(&self, webhook: &v1::Webhook) -> String {
        format!("/webhooks/{}/{}", webhook.id, if webhook.paused_reason.is_some() { "reactivate" } else { "pause" })
    }

    /// Whether this page has the form of a webhook's settings. Its other buttons then post that form, to keep its edits.
    pub fn is_editing(&self) -> bool {
        self.may_write && self.here == format!("{}/settings", self.webhook_path())
    }

    /// The page that offers to replay what a webhook has missed since a day before a pause.
    pub fn replay_path(&self, webhook_id: &str, paused_at: &Option<Timestamp>) -> Option<String> {
        let since = paused_at.map_or(self.link.now, |at| Time(at.seconds * 1000)).minus(DAY);
        (self.may_write && self.opens.replays)
            .then(|| format!("/webhooks/{webhook_id}/replays?since={since}&preview=1"))
    }

    /// What to call the tenant.
    pub fn tenant_name(&self) -> &str {
        self.tenant.name.as_deref().unwrap_or(&self.tenant.id)
    }

    /// Whether the tenant's plan allows any webhook.
    pub fn plan_has_webhooks(&self) -> bool {
        self.tenant.webhooks_enabled() && self.tenant.max_endpoints() > 0
    }

    /// Whether the plan has no room for a new webhook.
    pub fn plan_is_full(&self) -> bool {
        !self.room.for_new
    }

    /// Whether the plan lets a paused webhook be reactivated.
    pub fn plan_allows_reactivation(&self) -> bool {
        self.room.for_reactivation
    }

    /// Whether to offer a new webhook.
    pub fn may_create(&self) -> bool {
        self.may_write && self.opens.settings && self.room.for_new
    }

    /// Whether to offer pausing and testing.
    pub fn may_switch(&self) -> bool {
        self.may_write && self.opens.webhooks
    }

    /// Whether to offer reactivating.
    pub fn may_reactivate(&self) -> bool {
        self.may_switch() && self.room.for_reactivation
    }

    /// What to call a webhook: its name, or else its host and path, with the end of its id to tell it from its twins.
    pub fn name(&self, webhook: &v1::Webhook) -> String {
        let place =
            |url: url::Url| url[url::Position::BeforeHost..url::Position::AfterPath].trim_end_matches('/').to_owned();
        webhook.name.clone().unwrap_or_else(|| {
            let place = url::Url::parse(&webhook.url).map(place).unwrap_or_default();
            format!("{place} ({})", &webhook.id[webhook.id.len().saturating_sub(4)..])
        })
    }

    /// A URL as this viewer may see it. A query or a fragment often holds a secret, so a read-only link sees neither.
    pub fn url(&self, url: &str) -> String {
        match url.find(['?', '#']) {
            Some(secret) if !self.may_write => format!("{}…", &url[..=secret]),
            _ => url.into(),
        }
    }

    /// Until when a webhook's breaker is open, if it is.
    pub fn suspended_until(&self, webhook: &v1::Webhook) -> Option<Option<Timestamp>> {
        webhook.breaker.filter(|breaker| breaker.state() == v1::BreakerState::Open).map(|breaker| breaker.retry_at)
    }

    /// A webhook's last day.
    pub fn chart(&self, stats: &v1::WebhookStats) -> Chart {
        Chart::new(self.language, stats)
    }

    /// The webhook that the path names.
    pub async fn webhook(&self) -> Result<v1::Webhook, Error> {
        self.webhook_by_id(&self.webhook_id).await
    }

    /// One of the tenant's webhooks. The one that a message is about is read only once, so that the two agree.
    pub async fn webhook_by_id(&self, id: &str) -> Result<v1::Webhook, Error> {
        if let Some(webhook) = self.outcome.webhook.as_ref().filter(|webhook| webhook.id == id) {
            return Ok(webhook.clone());
        }
        let request = v1::GetWebhookRequest { id: id.into(), ..Default::default() };
        Ok(self.service().get_webhook(&self.caller, request).await?.webhook.unwrap_or_default())
    }

    /// The webhooks with these ids, those that were deleted aside.
    pub async fn webhooks(&self, ids: Vec<&str>) -> Result<HashMap<String, v1::Webhook>, Error> {
        let mut webhooks = HashMap::new();
        for id in BTreeSet::from_iter(ids) {
            webhooks.extend(unless_gone(self.webhook_by_id(id).await)?.map(|webhook| (id.to_owned(), webhook)));
        }
        Ok(webhooks)
    }

    /// A delivery with its body.
    pub async fn delivery(&self, id: &str) -> Result<v1::Delivery, Error> {
        let request = v1::GetDeliveryRequest { id: id.into(), ..Default::default() };
        Ok(self.service().get_delivery(&self.caller, request).await?.delivery.unwrap_or_default())
    }
}

/// What was looked up, or `None` if it is not there.
pub fn unless_gone<T>(found: Result<T, Error>) -> Result<Option<T>, Error> {
    match found {
        Err(error) if error.code == Code::NotFound => Ok(None),
        found => found.map(Some),
    }
}

fn with_query(path: &str, parts: [&str; 2]) -> String {
    match parts {
        ["", ""] => path.into(),
        [only, ""] | ["", only] => format!("{path}?{only}"),
        [first, second] => format!("{path}?{first}&{second}"),
    }
}
