//! From events to deliveries.

use std::collections::HashMap;
use std::sync::Arc;

use super::input::Refusal;
use super::pause::Intake;
use super::tenant::{Context, Tenant};
use super::webhook::Webhook;
use crate::domain::{
    CancelReason, Delivery, DeliveryId, Event, History, Lane, LazyJson, NewEvent, Origin, Pending, Progress, Published,
    Undelivered, WebhookNo, random_id,
};
use crate::limits;

/// What publishing an event will do.
enum Plan {
    Deliver(usize, Vec<WebhookNo>),
    Repeat(usize, Arc<str>),
    Skip(Undelivered),
}

/// Publishes a batch, whose events name their tenants by position. Nothing changes until all of it is known to pass.
pub fn publish(tenants: &mut [Tenant], batch: &[(Option<usize>, &NewEvent)]) -> Result<Vec<Published>, Refusal> {
    let plans = plan(tenants, batch)?;
    let results = plans.into_iter().zip(batch).map(|(plan, (_, event))| match plan {
        Plan::Deliver(tenant, webhooks) => tenants[tenant].deliver(event, &webhooks),
        Plan::Repeat(tenant, id) => {
            let deliveries = tenants[tenant].namesakes.get(&id).map_or(0, |first| first.deliveries);
            Published { id, duplicate: true, deliveries, reason: None }
        }
        Plan::Skip(reason) => {
            let id = event.id.clone().unwrap_or_else(|| format!("evt_{}", random_id()).into());
            Published { id, duplicate: false, deliveries: 0, reason: Some(reason) }
        }
    });
    Ok(results.collect())
}

fn plan(tenants: &[Tenant], batch: &[(Option<usize>, &NewEvent)]) -> Result<Vec<Plan>, Refusal> {
    let mut earlier_in_batch: HashMap<(usize, &str), &NewEvent> = HashMap::new();
    let mut plans = Vec::with_capacity(batch.len());
    let mut deliveries = 0;
    for (index, &(position, event)) in batch.iter().enumerate() {
        let Some(position) = position else {
            plans.push(Plan::Skip(Undelivered::UnknownTenant));
            continue;
        };
        let tenant = &tenants[position];
        if let Some(id) = &event.id {
            let stored = tenant.namesakes.get(id).map(|first| (&first.event_type, first.data.as_ref()));
            let unstored = earlier_in_batch.get(&(position, id)).map(|first| (&first.event_type, Some(&first.data)));
            if let Some((event_type, data)) = stored.or(unstored) {
                // Erased data cannot be compared, and must not come back.
                if *event_type != event.event_type || data.is_some_and(|data| *data != event.data) {
                    return Err(Refusal::Conflict { index });
                }
                plans.push(Plan::Repeat(position, id.clone()));
                continue;
            }
        }
        plans.push(match tenant.subscribers(event) {
            Ok(webhooks) => {
                deliveries += webhooks.len();
                earlier_in_batch.extend(event.id.as_deref().map(|id| ((position, id), event)));
                Plan::Deliver(position, webhooks)
            }
            Err(reason) => Plan::Skip(reason),
        });
        if deliveries > limits::DELIVERIES_PER_REQUEST {
            return Err(Refusal::TooManyDeliveries);
        }
    }
    Ok(plans)
}

impl Tenant {
    /// The webhooks that get a delivery of an event, or why there is none.
    fn subscribers(&self, event: &NewEvent) -> Result<Vec<WebhookNo>, Undelivered> {
        let mut reason = Undelivered::NoWebhook;
        let mut subscribers = vec![];
        let data = LazyJson::new(&event.data);
        for (no, _) in self.cx.config.webhooks.iter().filter(|(_, webhook)| webhook.wants(&event.event_type, &data)) {
            match self.webhooks[no].intake(&self.cx) {
                Intake::Refuse => reason = Undelivered::Paused,
                Intake::Queue | Intake::LogCancelled => subscribers.push(*no),
            }
        }
        if subscribers.is_empty() { Err(reason) } else { Ok(subscribers) }
    }

    fn deliver(&mut self, new: &NewEvent, subscribers: &[WebhookNo]) -> Published {
        let event = self.cx.stamp(new, subscribers.len() as u32);
        let history = History { body: self.cx.policy().body, bulk: new.bulk, ..History::default() };
        for no in subscribers {
            if let Some(webhook) = self.webhooks.get_mut(no) {
                webhook.accept(&event, history.clone(), &mut self.cx);
            }
        }
        if new.id.is_some() {
            self.namesakes.insert(event.id.clone(), event.clone());
        }
        let published =
            Published { id: event.id.clone(), duplicate: false, deliveries: event.deliveries, reason: None };
        self.cx.changes.events.push(event);
        published
    }
}

impl Context {
    /// Gives a new event its seq, and its id and time if it has none.
    pub(super) fn stamp(&mut self, new: &NewEvent, deliveries: u32) -> Event {
        let seq = self.next_seq();
        Event {
            seq,
            id: new.id.clone().unwrap_or_else(|| seq.event_id(self.changes.no).into()),
            event_type: new.event_type.clone(),
            data: Some(new.data.clone()),
            ordering_key: new.ordering_key.clone(),
            subject: new.subject.clone(),
            created_at: new.created_at.unwrap_or(seq.time()),
            origin: None,
            deliveries,
            traceparent: new.traceparent.clone(),
        }
    }
}

impl Webhook {
    /// Creates the delivery of an event.
    pub(super) fn accept(&mut self, event: &Event, history: History, cx: &mut Context) -> DeliveryId {
        let id = DeliveryId { seq: event.seq, webhook: self.no };
        let keeps_order = matches!(history.origin, Origin::Publish | Origin::Replay(_));
        let order = cx.policy().ordering.filter(|_| keeps_order).zip(event.ordering_key.clone());
        let history = History { url_version: self.state.health.url_version, ..history };
        let mut row = Pending {
            delivery: Delivery { id, event_type: event.event_type.clone(), history },
            lane: Lane::Fresh,
            due_at: cx.now,
            key: None,
            progress: Progress {
                bytes: event.data.as_ref().map_or(0, |data| data.len() as u32),
                ..Progress::default()
            },
        };
        if !row.is_test() && self.intake(cx) == Intake::LogCancelled {
            self.cancel(row, CancelReason::Paused);
        } else if let Some((ordering, key)) = order {
            row.progress.ordering = ordering;
            self.follow(row, key);
        } else {
            self.line_up(row, cx.now, cx);
        }
        id
    }
}
