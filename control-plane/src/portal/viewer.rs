//! One request of a viewer who was let in: who it is, what was asked, and what every page shows.

use std::collections::{BTreeSet, HashMap};
use std::ops::Deref;
use std::sync::Arc;

use askama::Template;
use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::RequestPartsExt;
use axum::extract::{Path, Request};
use axum::response::{Html, IntoResponse};
use http::{Method, StatusCode};
use malote_proto::Timestamp;
use malote_proto::v1::{self, PortalPage};

use super::access::{Denied, Opens};
use super::chart::Chart;
use super::form::Form;
use super::message::Outcome;
use super::words::Language;
use super::{Answer, Portal, access};
use crate::limits;
use crate::service::{self, Caller, Code, Error, PortalLink, Room, Service};

/// What a handler and its template have to go on. It derefs to the link's language.
#[derive(Clone)]
pub struct Viewer {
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

impl Deref for Viewer {
    type Target = Language;

    fn deref(&self) -> &Language {
        &self.language
    }
}

impl Viewer {
    /// Lets a request in, if it has the cookie of a link that is still good.
    pub async fn begin(portal: Arc<Portal>, request: Request) -> Result<Self, Denied> {
        let (mut head, body) = request.into_parts();
        let mut path = head.extract::<Path<HashMap<String, String>>>().await.map(|path| path.0).unwrap_or_default();
        let mut segment = |name| path.remove(name).unwrap_or_default();
        let session = segment("session");
        let token = access::token(&head.headers, &session).unwrap_or_default();
        let link = access::link(&portal, token).await?;
        let (service, caller) = (&portal.api.service, &link.caller);

        let mut form = Form::default();
        if head.method == Method::POST {
            let posted = portal.api.receive(caller, &head.headers, body, limits::PORTAL_FORM_BYTES, |_| None).await?;
            form = Form::parse(&posted.bytes);
        }
        let current = service.get_current_tenant(caller, Default::default()).await?;
        let unread =
            v1::ListNotificationsRequest { unread: true, limit: Some(limits::PORTAL_UNREAD), ..Default::default() };
        let viewer = Self {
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
        Ok(viewer.at(head.uri.path(), head.uri.query().unwrap_or_default()).await?)
    }

    /// The same viewer on the page with this path and query.
    pub async fn at(self, path: &str, query: &str) -> Result<Self, Error> {
        let viewer = Self { here: path.into(), query: Form::parse(query.as_bytes()), ..self };
        Ok(Self { outcome: Outcome::read(&viewer).await?, ..viewer })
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

    /// The service, to be called as [`Viewer::caller`].
    pub fn service(&self) -> &Service {
        &self.portal.api.service
    }

    /// A page. One that shows a form's problems is a 400.
    pub fn show(&self, page: impl Template, form: &Form) -> Answer {
        let html = page.render().map_err(Error::internal)?;
        Ok((if form.problems.is_empty() { StatusCode::OK } else { StatusCode::BAD_REQUEST }, Html(html))
            .into_response())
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
