//! The delivery log: the queue and the finished deliveries as one list.

pub mod by_hand;
pub mod by_hand_limit;
pub mod failures;
pub mod pull;
pub mod view;

use std::time::Instant;

use malote_proto::v1;

use self::view::View;
use super::fields::input;
use super::fields::output::Mirrored;
use super::fields::page::Page;
use super::webhook::template::Body;
use super::{Caller, Error, Scope, Service, lookup};
use crate::domain::{DeliveryId, Ending, Origin, TenantId, TenantNo, type_matches};
use crate::limits;
use crate::store::deliveries::search::Search;
use crate::store::deliveries::{self, Loaded, Stored};
use crate::store::{self, Connection, tenants, webhooks};

impl Service {
    /// Lists deliveries. A filter that passes over a great many rows can end a page early, with a cursor to go on from.
    pub async fn list_deliveries(
        &self,
        caller: &Caller,
        request: v1::ListDeliveriesRequest,
    ) -> Result<v1::ListDeliveriesResponse, Error> {
        let tenant = match input::given(&request.webhook_id) {
            Some(id) => self.tenant_of_webhook(caller, Scope::ReadWebhooks, &request.tenant_id, id).await?,
            None => caller.tenant(Scope::ReadWebhooks, &request.tenant_id)?,
        };
        self.deliveries_of(caller, &tenant, request).await
    }

    /// The same, once the caller is known to be allowed.
    pub(super) async fn deliveries_of(
        &self,
        caller: &Caller,
        tenant: &TenantId,
        request: v1::ListDeliveriesRequest,
    ) -> Result<v1::ListDeliveriesResponse, Error> {
        let page = Page::new(request.limit, &request.cursor)?;
        let mut search = search(&request)?;

        let connection = self.database.for_tenant(tenant).snapshot().await?;
        let tenant = lookup::tenant(&connection, tenant).await?;
        search.seqs.start = search.seqs.start.max(tenant.cutoff());
        let view = self.view(caller, &connection, &tenant, &request.webhook_id).await?;
        let (found, next_cursor) = find(&connection, tenant.no, &view, &search, &page).await?;
        Ok(v1::ListDeliveriesResponse { data: view.messages(&found).await?, next_cursor })
    }

    /// Shows a delivery with the body that it sends.
    pub async fn get_delivery(
        &self,
        caller: &Caller,
        request: v1::GetDeliveryRequest,
    ) -> Result<v1::GetDeliveryResponse, Error> {
        let (tenant, id) =
            self.tenant_of_delivery(caller, Scope::ReadWebhooks, &request.tenant_id, &request.id).await?;
        Ok(v1::GetDeliveryResponse { delivery: Some(self.show_delivery(caller, &tenant, id, true).await?) })
    }

    /// A delivery as it is now.
    pub(super) async fn show_delivery(
        &self,
        caller: &Caller,
        tenant: &TenantId,
        id: DeliveryId,
        with_payload: bool,
    ) -> Result<v1::Delivery, Error> {
        let connection = self.database.for_tenant(tenant).snapshot().await?;
        let tenant = lookup::tenant(&connection, tenant).await?;
        let stored = self.delivery(&connection, &tenant, id).await?;
        let events = if with_payload { store::events::get(&connection, tenant.no, &[id.seq]).await? } else { vec![] };
        let recalls = store::jobs::recalls::of_tenant(&connection, tenant.no).await?;
        let event = events.first().filter(|event| !recalls.cover_event(event));
        let webhook = webhooks::by_no(&connection, tenant.no, id.webhook).await?.ok_or_else(|| unknown(id))?;
        let sight = self.sight(caller, tenant.no);
        let Body { bytes, is_hidden } = match event {
            Some(event) => self.body_sent(sight, &connection, &tenant, (&webhook, &stored), event).await?,
            None => Body::default(),
        };
        let mut messages = View::new(self, caller, &connection, &tenant, [webhook.into()]).messages(&[stored]).await?;
        drop(connection);
        if let Some(event) = event {
            self.record_look(caller, &tenant, event).await?;
        }
        Ok(v1::Delivery {
            payload: bytes.map(|body| String::from_utf8_lossy(&body).into_owned()),
            body_hidden: is_hidden.then_some(true),
            ..messages.pop().ok_or_else(|| unknown(id))?
        })
    }

    /// Reads a delivery, in a snapshot or under its tenant's lock.
    pub(super) async fn delivery(
        &self,
        connection: &Connection,
        tenant: &tenants::Record,
        id: DeliveryId,
    ) -> Result<Stored, Error> {
        let stored = deliveries::load(connection, tenant.no, &[id]).await?.pop();
        stored.filter(|_| id.seq >= tenant.cutoff()).ok_or_else(|| unknown(id))
    }

    /// A view of one webhook's deliveries or, with no id, of all the tenant's.
    pub(super) async fn view<'a>(
        &'a self,
        caller: &Caller,
        connection: &'a Connection,
        tenant: &'a tenants::Record,
        webhook_id: &str,
    ) -> Result<View<'a>, Error> {
        let webhooks = match input::given(webhook_id) {
            Some(id) => vec![lookup::webhook(connection, tenant.no, id).await?.into()],
            None => webhooks::since(connection, tenant.no, tenant.cutoff().time()).await?,
        };
        Ok(View::new(self, caller, connection, tenant, webhooks))
    }
}

/// The error for a delivery that is not there, or no longer.
pub fn unknown(id: DeliveryId) -> Error {
    Error::not_found("delivery", &id.to_string())
}

/// The search that a request asks for.
pub fn search(request: &v1::ListDeliveriesRequest) -> Result<Search, Error> {
    let id = |field, text| input::given(text).map(|text| input::id(field, text).map(String::from)).transpose();
    let status: v1::DeliveryStatus = input::choice("status", request.status)?;
    if input::given(&request.search)
        .and(input::given(&request.event_id).or(input::given(&request.ordering_key)))
        .is_some()
    {
        return Err(Error::field("search", "takes the place of event_id and ordering_key; leave those out"));
    }
    Ok(Search {
        seqs: input::period(request.since, request.until)?,
        status: (status != v1::DeliveryStatus::Unspecified).then(|| Ending::of(status)),
        event_type: input::optional_pattern("event_type", &request.event_type)?,
        event_id: id("event_id", &request.event_id)?,
        ordering_key: input::text("ordering_key", &request.ordering_key)?.map(String::from),
        text: input::text("search", &request.search)?.map(String::from),
        errors_only: request.errors_only,
        not_arrived: request.not_arrived,
    })
}

/// Searches until it has a page, the log ends, or its time or bytes are up. Returns the deliveries and the next cursor.
pub async fn find(
    connection: &Connection,
    tenant: TenantNo,
    view: &View<'_>,
    search: &Search,
    page: &Page<DeliveryId>,
) -> Result<(Vec<Stored>, Option<String>), Error> {
    let matches = |stored: &Stored| {
        let delivery = stored.delivery();
        search.status.is_none_or(|status| status == view.ending(stored))
            && search.event_type.as_deref().is_none_or(|wanted| type_matches(wanted, &delivery.event_type))
            && (!search.errors_only || delivery.history.attempts.iter().any(|attempt| attempt.error_kind.is_some()))
            && (!search.not_arrived
                || (view.ending(stored) != Some(Ending::Succeeded) && delivery.history.origin != Origin::Test))
    };
    let (backlogs, began) = (view.backlogs(), Instant::now());
    let mut before = page.cursor.unwrap_or(DeliveryId::END);
    let (mut found, mut held, mut count) = (Vec::new(), 0, page.size + 1);
    loop {
        let stretch = search.next(connection, tenant, &backlogs, before, count).await?;
        let Loaded { found: mut matching, bytes, stopped_at } =
            deliveries::load_some(connection, tenant, &stretch.candidates).await?;
        matching.retain(matches);
        if search.not_arrived {
            let ids: Vec<_> = matching.iter().map(|stored| stored.delivery().id).collect();
            let sent_again = deliveries::latest_copies(connection, tenant, &ids).await?;
            matching.retain(|stored| !sent_again.contains_key(&stored.delivery().id));
        }
        held += if matching.is_empty() { 0 } else { bytes };
        found.extend(matching);
        let next_cursor = page.cut(&mut found, |last| last.delivery().id);
        match stopped_at.or(stretch.end).filter(|_| next_cursor.is_none()) {
            None => return Ok((found, next_cursor)),
            Some(end) if held >= limits::RESULT_BYTES || began.elapsed() >= limits::SEARCH_TIME => {
                return Ok((found, Some(end.to_string())));
            }
            Some(end) => (before, count) = (end, (count * 2).min(limits::PAGE_ROWS as usize)),
        }
    }
}
