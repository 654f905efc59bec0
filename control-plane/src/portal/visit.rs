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
use malote_proto::{Timestamp, time, v1};

use super::access::Denied;
use super::chart::Chart;
use super::form::Form;
use super::pages::history;
use super::words::Language;
use super::{Answer, Portal, access, assets};
use crate::limits;
use crate::service::{Caller, Code, Error, Service};

/// What a handler and its template have to go on. It derefs to the tenant's language.
pub struct Visit {
    pub portal: Arc<Portal>,
    pub caller: Caller,
    pub may_write: bool,
    pub expires_at: Option<Timestamp>,
    pub csrf: String,
    /// The path that all of the session's pages are under.
    pub base: String,
    /// This page's path under the base.
    pub here: String,
    /// The ids in the path, or nothing: a webhook's, and that of whatever else the page is about.
    pub webhook_id: String,
    pub id: String,
    /// The posted form, or else the query.
    pub form: Form,
    pub tenant: v1::Tenant,
    pub policy: v1::Policy,
    pub unread: v1::ListNotificationsResponse,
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
        let service = &portal.door.service;
        let link = access::link(&portal, token).await?;

        let form = if head.method == Method::POST {
            Form::parse(
                &portal
                    .door
                    .receive(&link.caller, &head.headers, body, limits::PORTAL_FORM_BYTES, |_| None)
                    .await?
                    .bytes,
            )
        } else {
            Form::parse(head.uri.query().unwrap_or_default().as_bytes())
        };
        let current = service.get_current_tenant(&link.caller, Default::default()).await?;
        let unread =
            v1::ListNotificationsRequest { unread: true, limit: Some(limits::PORTAL_UNREAD), ..Default::default() };
        Ok(Self {
            unread: service.list_notifications(&link.caller, unread).await?,
            caller: link.caller,
            may_write: !link.read_only,
            expires_at: jiff::Timestamp::from_millisecond(link.expires_at.0).ok().map(time::timestamp),
            csrf: access::csrf(token),
            base: format!("{}/{session}", portal.root),
            here: head.uri.path().into(),
            webhook_id: segment("webhook"),
            id: segment("id"),
            form,
            language: Language(link.locale),
            tenant: current.tenant.unwrap_or_default(),
            policy: current.policy.unwrap_or_default(),
            portal,
        })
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

    /// A page. One that shows a form's problem is a 400.
    pub fn show(&self, page: impl Template, form: &Form) -> Answer {
        let html = page.render().map_err(Error::internal)?;
        Ok((if form.problem.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK }, Html(html)).into_response())
    }

    /// Sends the viewer on to one of the session's pages, so that reloading repeats nothing.
    pub fn go_to(&self, path: &str) -> Answer {
        Ok(Redirect::to(&format!("{}{path}", self.base)).into_response())
    }

    /// Sends the viewer back to the page that the form names, with a confirmation.
    pub fn go_back(&self, done: &str) -> Answer {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/_-:.".contains(&byte);
        let back = Some(self.form.get("back")).filter(|back| back.starts_with('/') && back.bytes().all(is_plain));
        self.go_to(&format!("{}?done={done}", back.filter(|back| !back.contains("/../")).unwrap_or("/webhooks")))
    }

    /// This list with the same filters, from another cursor.
    pub fn page(&self, cursor: &str) -> String {
        format!("{}{}?{}", self.base, self.here, self.form.query(history::FILTERS, cursor))
    }

    /// Whether this page is at a path, or under it.
    pub fn is_in(&self, path: impl AsRef<str>) -> bool {
        self.here.starts_with(path.as_ref())
    }

    /// The path of the webhook that this page is about.
    pub fn webhook_path(&self) -> String {
        format!("/webhooks/{}", self.webhook_id)
    }

    /// The folder of the style sheet and the script.
    pub fn assets(&self) -> String {
        assets::folder(&self.portal)
    }

    /// What to call the tenant.
    pub fn tenant_name(&self) -> &str {
        self.tenant.name.as_deref().unwrap_or(&self.tenant.id)
    }

    /// Whether the tenant's plan allows any webhook.
    pub fn plan_has_webhooks(&self) -> bool {
        self.tenant.webhooks_enabled() && self.tenant.max_endpoints() > 0
    }

    /// Whether to offer a new webhook.
    pub fn may_create(&self) -> bool {
        self.may_write && self.plan_has_webhooks()
    }

    /// What to call a webhook: its name, or else its host.
    pub fn name(&self, webhook: &v1::Webhook) -> String {
        let host = || Some(url::Url::parse(&webhook.url).ok()?.host_str()?.to_owned());
        webhook.name.clone().or_else(host).unwrap_or_else(|| webhook.id.clone())
    }

    /// A URL as this viewer may see it. A query often holds a secret, so a read-only link sees none.
    pub fn url(&self, url: &str) -> String {
        match url.split_once('?') {
            Some((public, _)) if !self.may_write => format!("{public}?…"),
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

    /// One of the tenant's webhooks.
    pub async fn webhook_by_id(&self, id: &str) -> Result<v1::Webhook, Error> {
        let request = v1::GetWebhookRequest { id: id.into(), ..Default::default() };
        Ok(self.service().get_webhook(&self.caller, request).await?.webhook.unwrap_or_default())
    }

    /// The webhooks with these ids, those that were deleted aside.
    pub async fn webhooks(&self, ids: Vec<&str>) -> Result<HashMap<String, v1::Webhook>, Error> {
        let mut webhooks = HashMap::new();
        for id in BTreeSet::from_iter(ids) {
            match self.webhook_by_id(id).await {
                Err(error) if error.code == Code::NotFound => {}
                webhook => drop(webhooks.insert(id.to_owned(), webhook?)),
            }
        }
        Ok(webhooks)
    }
}
