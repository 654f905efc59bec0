//! The deliveries of one webhook or of all, with filters.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use malote_proto::v1::{self, DeliveryStatus};

use super::delivery;
use crate::limits;
use crate::portal::form::Form;
use crate::portal::{Answer, Visit};
use crate::service::{Code, Error};

/// The query's fields that narrow the list.
pub const FILTERS: &[&str] = &["search", "status", "event_type", "since", "until"];

const STATUSES: [DeliveryStatus; 4] =
    [DeliveryStatus::Succeeded, DeliveryStatus::Pending, DeliveryStatus::Failed, DeliveryStatus::Cancelled];

#[derive(Template)]
#[template(path = "history.html")]
struct Page<'a> {
    v: &'a Visit,
    form: &'a Form,
    webhook: Option<v1::Webhook>,
    webhooks: HashMap<String, v1::Webhook>,
    page: v1::ListDeliveriesResponse,
    /// The delivery and the attempt of a test that was just sent.
    test: Option<(String, v1::Attempt)>,
}

/// Lists deliveries.
pub async fn show(v: Arc<Visit>) -> Answer {
    let (page, form) = match search(&v).await {
        Ok(page) => (page, v.form.clone()),
        Err(error) => (Default::default(), v.form.refused(error, &["since", "until"], **v)?),
    };
    let test = match v.form.given("test") {
        Some(id) => delivery::get(&v, &id).await.ok().and_then(|mut test| Some((test.id, test.attempts.pop()?))),
        None => None,
    };
    let (webhook, webhooks) = webhooks_of(&v, &page).await?;
    v.show(Page { v: &v, form: &form, webhook, webhooks, page, test }, &form)
}

/// The request for the page that the path and the cursor name.
pub fn request(v: &Visit) -> v1::ListDeliveriesRequest {
    let (webhook_id, cursor) = (v.webhook_id.clone(), v.form.get("cursor").into());
    v1::ListDeliveriesRequest { webhook_id, cursor, limit: Some(limits::PORTAL_PAGE), ..Default::default() }
}

/// The webhook that the path names, or else those that a page's deliveries go to.
pub async fn webhooks_of(
    v: &Visit,
    page: &v1::ListDeliveriesResponse,
) -> Result<(Option<v1::Webhook>, HashMap<String, v1::Webhook>), Error> {
    if v.webhook_id.is_empty() {
        Ok((None, v.webhooks(page.data.iter().map(|delivery| delivery.webhook_id.as_str()).collect()).await?))
    } else {
        Ok((Some(v.webhook().await?), HashMap::new()))
    }
}

async fn search(v: &Visit) -> Result<v1::ListDeliveriesResponse, Error> {
    let mut request = v1::ListDeliveriesRequest {
        status: DeliveryStatus::from_word(v.form.get("status")).unwrap_or_default().into(),
        event_type: v.form.get("event_type").into(),
        since: v.form.time("since")?,
        until: v.form.time("until")?,
        ..request(v)
    };
    if let Some(text) = v.form.given("search") {
        *if is_event_id(v, &text).await? { &mut request.event_id } else { &mut request.ordering_key } = text.clone();
    }
    v.service().list_deliveries(&v.caller, request).await
}

/// One box takes an event's id or an ordering key: it is an id if some event has it.
async fn is_event_id(v: &Visit, text: &str) -> Result<bool, Error> {
    let request = v1::ListDeliveriesRequest { event_id: text.into(), limit: Some(1), ..Default::default() };
    match v.service().list_deliveries(&v.caller, request).await {
        Err(error) if error.code == Code::InvalidArgument => Ok(false),
        page => Ok(!page?.data.is_empty()),
    }
}
