//! From a batch of events to deliveries, all or nothing.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::input::{Answer, Publication, Refusal};
use super::tenant::Tenant;
use crate::domain::{NewEvent, Published, Undelivered, WebhookNo, random_id};
use crate::limits;

/// An event of a batch, and the position of its tenant if that exists.
type Entry<'a> = (Option<usize>, &'a Publication);

/// What publishing an event will do.
enum Plan {
    Deliver(usize, Vec<WebhookNo>),
    Repeat(usize, Arc<str>),
    Skip(Undelivered),
}

/// Publishes a batch. Nothing changes until all of it is known to pass.
pub fn publish(tenants: &mut [Tenant], batch: &[Entry<'_>]) -> Answer {
    let is_outdated = |(at, it): &&Entry<'_>| at.is_some_and(|at| it.matched != Some(tenants[at].webhooks_version()));
    let outdated: BTreeSet<_> = batch.iter().filter(is_outdated).map(|(_, it)| &it.tenant).collect();
    if !outdated.is_empty() {
        return Answer::Outdated(outdated.into_iter().cloned().collect());
    }
    let plans = match plan(tenants, batch) {
        Ok(plans) => plans,
        Err(refusal) => return Answer::Refused(refusal),
    };
    let results = plans.into_iter().zip(batch).map(|(plan, (_, Publication { event, .. }))| match plan {
        Plan::Deliver(tenant, webhooks) => tenants[tenant].deliver(event, &webhooks),
        Plan::Repeat(tenant, id) => {
            let deliveries = tenants[tenant].prior_event(&id).map_or(0, |first| first.deliveries);
            Published { id, duplicate: true, deliveries, reason: None }
        }
        Plan::Skip(reason) => {
            let id = event.id.clone().unwrap_or_else(|| format!("evt_{}", random_id()).into());
            Published { id, duplicate: false, deliveries: 0, reason: Some(reason) }
        }
    });
    Answer::Published(results.collect())
}

fn plan(tenants: &[Tenant], batch: &[Entry<'_>]) -> Result<Vec<Plan>, Refusal> {
    let mut earlier_in_batch: HashMap<(usize, &str), &NewEvent> = HashMap::new();
    let mut plans = Vec::with_capacity(batch.len());
    let mut deliveries = 0;
    for (index, &(position, Publication { event, subscribers, .. })) in batch.iter().enumerate() {
        let Some(position) = position else {
            plans.push(Plan::Skip(Undelivered::UnknownTenant));
            continue;
        };
        let tenant = &tenants[position];
        if let Some(id) = &event.id {
            let is_same = |first: &&NewEvent| first.event_type == event.event_type && first.data == event.data;
            let stored = tenant.prior_event(id).map(|first| first.is_repeated_by(event));
            match stored.or_else(|| earlier_in_batch.get(&(position, id)).map(is_same)) {
                Some(true) => {
                    plans.push(Plan::Repeat(position, id.clone()));
                    continue;
                }
                Some(false) => return Err(Refusal::Conflict { index }),
                None => {}
            }
        }
        let takers: Vec<_> = subscribers.iter().copied().filter(|no| tenant.takes_events(*no)).collect();
        deliveries += takers.len();
        if deliveries > limits::DELIVERIES_PER_REQUEST {
            return Err(Refusal::TooManyDeliveries);
        }
        plans.push(match (subscribers.len(), takers.len()) {
            (0, _) => Plan::Skip(Undelivered::NoWebhook),
            (_, 0) => Plan::Skip(Undelivered::Paused),
            _ => {
                earlier_in_batch.extend(event.id.as_deref().map(|id| ((position, id), event)));
                Plan::Deliver(position, takers)
            }
        });
    }
    Ok(plans)
}
