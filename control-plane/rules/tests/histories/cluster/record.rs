//! What callers and receivers have seen of a cluster, and what holds in every history of one.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use malote_rules::decisions::{Answer, Changes, Grant, Input};
use malote_rules::domain::*;
use malote_rules::planner::Rejection;
use malote_rules::simulation::Response;

#[derive(Default)]
pub struct Record {
    /// Each tenant's deliveries that have ended.
    pub finished: BTreeMap<TenantNo, Vec<Finished>>,
    pub notices: Vec<Notice>,
    /// Every dispatcher that has ever been suspect.
    pub suspects: BTreeSet<DispatcherTag>,
    /// The tenants of the batches that were refused.
    pub refused: BTreeSet<TenantId>,
    /// Each tenant's acknowledged events: the id, when the publisher sent the event, and how long
    /// it waited for the answer.
    acknowledged: BTreeMap<TenantId, Vec<(Arc<str>, u64, u64)>>,
    /// The tenant and seq of each stored event, by its id.
    stored: BTreeMap<Arc<str>, (TenantNo, Seq)>,
    /// When each event's first request began.
    first_request_at: BTreeMap<(TenantNo, Seq), u64>,
    /// The deliveries with an ordering key that have yet to end, sorted by webhook and key.
    by_key: BTreeSet<(TenantNo, WebhookNo, Arc<str>, Seq)>,
    /// All deliveries that have yet to end, each with its ordering key.
    unfinished: BTreeMap<(TenantNo, DeliveryId), Option<Arc<str>>>,
    /// Each request, by when it was leased.
    requests: HashSet<(TenantNo, DeliveryId, Time)>,
    arrived: HashSet<(TenantNo, DeliveryId)>,
}

impl Record {
    /// Follows what a turn has committed. Every delivery ends once, and no key is overtaken.
    pub fn follow(&mut self, changes: &Changes) {
        let tenant = changes.no;
        self.stored.extend(
            changes
                .events
                .iter()
                .map(|event| (event.id.clone(), (tenant, event.seq))),
        );
        for Pending {
            delivery: Delivery { id, .. },
            key,
            ..
        } in &changes.queued
        {
            self.unfinished.insert((tenant, *id), key.clone());
            self.by_key
                .extend(key.clone().map(|key| (tenant, id.webhook, key, id.seq)));
        }
        for Finished {
            delivery: Delivery { id, .. },
            ..
        } in &changes.finished
        {
            if let Some(key) = self.unfinished.remove(&(tenant, *id)).flatten() {
                self.by_key.remove(&(tenant, id.webhook, key, id.seq));
            }
        }
        for DeliveryId { seq, webhook } in changes.grants.iter().map(|grant| grant.delivery) {
            if let Some(key) = self.unfinished[&(tenant, DeliveryId { seq, webhook })].clone() {
                let earlier = (tenant, webhook, key.clone(), Seq(0))..(tenant, webhook, key, seq);
                assert_eq!(
                    self.by_key.range(earlier).next(),
                    None,
                    "a key was overtaken"
                );
            }
        }
        self.finished
            .entry(tenant)
            .or_default()
            .extend_from_slice(&changes.finished);
        self.notices.extend(
            changes
                .notifications
                .iter()
                .map(|notification| notification.notice),
        );
    }

    /// Notes a request. No dispatcher dies in these histories, so nothing may arrive twice,
    /// whatever happens to the replicas.
    pub fn request(&mut self, tenant: TenantNo, grant: &Grant, response: Response, now: u64) {
        self.first_request_at
            .entry((tenant, grant.delivery.seq))
            .or_insert(now);
        self.requests
            .insert((tenant, grant.delivery, grant.lease.at));
        if let Response::Status {
            code: 200,
            after_ms,
            ..
        } = response
            && after_ms < grant.lease.timeout_ms
        {
            assert!(
                self.arrived.insert((tenant, grant.delivery)),
                "{} arrived twice",
                grant.delivery
            );
        }
    }

    /// Notes what a publisher was told.
    pub fn answer(
        &mut self,
        input: &Input,
        result: Result<Answer, Rejection>,
        since: u64,
        now: u64,
    ) {
        let Ok(Answer::Published(results)) = result else {
            return self.refused.extend(input.tenants().cloned());
        };
        for (tenant, result) in input
            .tenants()
            .zip(results)
            .filter(|(_, result)| result.deliveries > 0)
        {
            self.acknowledged.entry(tenant.clone()).or_default().push((
                result.id,
                since,
                now - since,
            ));
        }
    }

    /// The longest that a tenant's publisher has waited for an answer.
    pub fn longest_answer_ms(&self, tenant: &TenantId) -> u64 {
        self.acknowledged[tenant]
            .iter()
            .map(|(.., waited)| *waited)
            .max()
            .unwrap()
    }

    /// The longest that one of a tenant's events has waited for its first request.
    pub fn longest_wait_ms(&self, tenant: &TenantId) -> u64 {
        let waited = |(id, since, _): &(Arc<str>, u64, u64)| {
            self.first_request_at
                .get(&self.stored[id])
                .map_or(u64::MAX, |at| at - since)
        };
        self.acknowledged[tenant].iter().map(waited).max().unwrap()
    }

    /// Every acknowledged event was stored, every delivery has ended, and no lease that reached a
    /// dispatcher was counted as lost.
    pub fn check_the_end(&self) {
        assert_eq!(self.unfinished, BTreeMap::new());
        assert!(
            self.acknowledged
                .values()
                .flatten()
                .all(|(id, ..)| self.stored.contains_key(id))
        );
        for (tenant, Finished { delivery, .. }) in self
            .finished
            .iter()
            .flat_map(|(no, all)| all.iter().map(|it| (*no, it)))
        {
            let mut lost = delivery
                .history
                .attempts
                .iter()
                .filter(|it| it.error_kind == Some(ErrorKind::LeaseLost));
            let was_kept =
                lost.any(|attempt| self.requests.contains(&(tenant, delivery.id, attempt.at)));
            assert!(
                !was_kept,
                "a lease was lost, though its dispatcher kept the outcome: {delivery:?}"
            );
        }
    }
}
