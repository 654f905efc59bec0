//! What a turn's inputs name: webhooks, deliveries, and the events that have their ids.
//!
//! A statement that is sent behind a lock sees all that the lock waited for. So these can be read in the round trip
//! that takes the locks, on a guess of each tenant's number and of the time. What a wrong guess reads is never used.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use malote_rules::decisions::Input;
use malote_rules::domain::{DeliveryId, Seq, TenantId, TenantNo, WebhookNo};

use crate::database::set_wise::{SetWise, runs, set_wise};
use crate::sql::sql;
use crate::values::Row;
use crate::{Error, events};

/// What to read.
pub struct Names {
    pub(crate) webhooks: BTreeSet<(TenantNo, WebhookNo)>,
    deliveries: BTreeSet<(TenantNo, DeliveryId)>,
    /// Each with the size of the data that it comes with.
    event_ids: BTreeSet<(TenantNo, Arc<str>, usize)>,
    /// The events among which those ids count.
    seqs: RangeInclusive<Seq>,
    /// Where those begin for the tenants whose policy has a retention of its own.
    pub(crate) later_starts: BTreeMap<TenantNo, Seq>,
}

/// What was read along with the locks.
pub struct ReadAhead {
    pub(crate) names: Names,
    /// Those of each of [`Names::statements`]. Every row begins with its tenant.
    pub(crate) rows: [Vec<Row>; 4],
}

impl Names {
    /// Nothing.
    pub fn none() -> Self {
        Self::of(&[], |_| None, Seq(0)..=Seq(0))
    }

    /// What inputs name, of the tenants that have a `number`.
    pub fn of(
        inputs: &[&Input],
        number: impl Fn(&TenantId) -> Option<TenantNo>,
        seqs: RangeInclusive<Seq>,
    ) -> Self {
        let deliveries = inputs.iter().flat_map(|input| input.deliveries());
        let deliveries =
            BTreeSet::from_iter(deliveries.filter_map(|(tenant, id)| Some((number(tenant)?, id))));
        let mut webhooks =
            Vec::from_iter(deliveries.iter().map(|(tenant, id)| (*tenant, id.webhook)));
        let mut event_ids = vec![];
        for publication in inputs.iter().flat_map(|input| input.publications()) {
            let Some(tenant) = number(&publication.tenant) else {
                continue;
            };
            webhooks.extend(
                publication
                    .subscribers
                    .iter()
                    .map(|webhook| (tenant, *webhook)),
            );
            event_ids.extend(
                publication
                    .event
                    .id
                    .clone()
                    .map(|id| (tenant, id, publication.event.data.len())),
            );
        }
        Self {
            webhooks: BTreeSet::from_iter(webhooks),
            deliveries,
            event_ids: BTreeSet::from_iter(event_ids),
            seqs,
            later_starts: BTreeMap::new(),
        }
    }

    /// The lowest seq of a tenant's events whose ids count.
    fn start(&self, tenant: TenantNo) -> Seq {
        *self.later_starts.get(&tenant).unwrap_or(self.seqs.start())
    }

    /// The statements that read the webhooks, the deliveries, and the events by their two kinds of id.
    pub(crate) fn statements(&self) -> [SetWise<'_>; 4] {
        let chosen = self
            .event_ids
            .iter()
            .map(|(tenant, id, size)| (*tenant, &**id, *size as i32, self.start(*tenant)));
        let [by_id, by_seq] = events::prior(&Vec::from_iter(chosen), self.seqs.clone());
        let named = runs(
            self.deliveries
                .iter()
                .map(|(tenant, id)| ((*tenant, id.webhook), id.seq)),
        );
        [
            set_wise!(sql!("turn", "webhooks"), self.webhooks, |(
                tenant,
                webhook,
            )| [
                tenant, webhook
            ]),
            set_wise!(sql!("turn/queue", "named"), named, |(of, first, last)| [
                of.0, of.1, first, last
            ]),
            by_id,
            by_seq,
        ]
    }
}

impl Default for ReadAhead {
    fn default() -> Self {
        Self {
            names: Names::none(),
            rows: Default::default(),
        }
    }
}

impl ReadAhead {
    /// Returns the rows that are of use to a turn that wants these names, and takes out the names that they answer.
    pub(crate) fn answer(self, wanted: &mut Names) -> Result<[Vec<Row>; 4], Error> {
        let Self {
            names,
            rows: [webhooks, deliveries, mut by_id, mut by_seq],
        } = self;
        wanted
            .webhooks
            .retain(|name| !names.webhooks.contains(name));
        wanted
            .deliveries
            .retain(|name| !names.deliveries.contains(name));

        // An id yields one event, so one that is too old may hide a later one.
        let mut is_exact =
            names.seqs.start() <= wanted.seqs.start() && wanted.seqs.end() <= names.seqs.end();
        for row in by_id.iter().chain(&by_seq) {
            is_exact &= row.try_get::<_, Seq>(1)? >= wanted.start(row.try_get(0)?);
        }
        match is_exact {
            true => wanted
                .event_ids
                .retain(|name| !names.event_ids.contains(name)),
            false => (by_id, by_seq) = Default::default(),
        }
        Ok([webhooks, deliveries, by_id, by_seq])
    }
}
