//! The credit of this replica's dispatchers, and the way from a turn to their streams.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::time::Instant;

use super::agenda::Slots;
use super::{Scheduler, lock};
use crate::destination::Destination;
use crate::domain::{Event, TenantId};
use crate::rules::{Credit, Grant, Offer, Outcome};

/// A committed lease, with all that it takes to make its request.
pub struct Parcel {
    pub tenant: TenantId,
    pub grant: Grant,
    pub event: Event,
    pub destination: Arc<Destination>,
    /// The lease began no earlier than this.
    pub granted_after: Instant,
}

/// Credit bounds what is in such a channel.
type Outlet = mpsc::UnboundedSender<Vec<Parcel>>;

/// The streams that have credit on offer.
#[derive(Default)]
pub struct Streams {
    credit: Credit,
    outlets: HashMap<u64, Outlet>,
    opened: u64,
}

impl Streams {
    /// The free slots.
    pub fn slots(&self) -> Slots {
        Slots { open: self.credit.slots(false), for_idle: self.credit.slots(true) }
    }

    /// Whether no dispatcher takes leases here.
    pub fn is_empty(&self) -> bool {
        self.outlets.is_empty()
    }
}

/// A dispatcher's stream, as the scheduler knows it.
pub struct Stream {
    id: u64,
    parcels: mpsc::UnboundedReceiver<Vec<Parcel>>,
    scheduler: Scheduler,
}

impl Scheduler {
    /// Takes on a dispatcher of this size, with no credit yet.
    pub fn open_stream(&self, concurrency: u32, capacity_bytes: u64) -> Stream {
        let (outlet, parcels) = mpsc::unbounded_channel();
        let mut streams = lock(&self.0.streams);
        streams.opened += 1;
        let id = streams.opened;
        streams.outlets.insert(id, outlet);
        streams.credit.0.push(Offer::new(id, concurrency, capacity_bytes.try_into().unwrap_or(i64::MAX)));
        Stream { id, parcels, scheduler: self.clone() }
    }

    /// How much longer than its timeout a lease lasts.
    pub fn lease_margin_ms(&self) -> u64 {
        self.0.settings.lease_margin_ms
    }

    /// Ends leases that no dispatcher got. If even that fails, they run out.
    pub(super) fn hand_back(&self, outcomes: Vec<(TenantId, Outcome)>) {
        self.report(outcomes, || ()).ok();
    }
}

impl Stream {
    /// Adds to its credit.
    pub fn offer(&self, slots: u32, bytes: u64) {
        if slots > 0 || bytes > 0 {
            lock(&self.scheduler.0.streams).credit.add(self.id, slots, bytes.try_into().unwrap_or(i64::MAX));
            self.scheduler.0.wake.notify_one();
        }
    }

    /// Voids its credit, for good. Turns that are under way may still send leases.
    pub fn withdraw(&self) {
        let mut streams = lock(&self.scheduler.0.streams);
        streams.credit.0.retain(|offer| offer.stream != self.id);
        streams.outlets.remove(&self.id);
    }

    /// The next leases, or `None` once its credit is withdrawn and no more can come.
    pub async fn next(&mut self) -> Option<Vec<Parcel>> {
        self.parcels.recv().await
    }

    /// Hands back the leases that were not taken from it.
    pub async fn close(mut self) {
        self.withdraw();
        while let Some(parcels) = self.next().await {
            let outcomes = parcels.into_iter().map(|parcel| (parcel.tenant, Outcome::handed_back(&parcel.grant)));
            self.scheduler.hand_back(outcomes.collect());
        }
    }
}

/// The credit that a turn has spent. It is refunded unless the turn sends its leases.
pub struct Outlets<'a> {
    scheduler: &'a Scheduler,
    spent: Vec<Spent>,
}

struct Spent {
    stream: u64,
    slots: u32,
    bytes: i64,
    outlet: Outlet,
}

impl<'a> Outlets<'a> {
    pub fn new(scheduler: &'a Scheduler) -> Self {
        Self { scheduler, spent: vec![] }
    }

    /// Lends out the replica's credit, and notes what was taken of it.
    pub fn spend_credit<T>(&mut self, spend: impl FnOnce(&mut Credit) -> T) -> T {
        let mut streams = lock(&self.scheduler.0.streams);
        let before = streams.credit.0.clone();
        let result = spend(&mut streams.credit);
        for (before, after) in before.iter().zip(&streams.credit.0).filter(|(before, after)| after.slots < before.slots)
        {
            self.spent.extend(streams.outlets.get(&after.stream).map(|outlet| Spent {
                stream: after.stream,
                slots: before.slots - after.slots,
                bytes: before.bytes - after.bytes,
                outlet: outlet.clone(),
            }));
        }
        result
    }

    /// Sends committed leases to their streams.
    pub fn send(mut self, mut parcels: Vec<Parcel>) {
        for spent in &mut self.spent {
            let own: Vec<_> = parcels.extract_if(.., |parcel| parcel.grant.stream == spent.stream).collect();
            spent.slots -= own.len() as u32;
            spent.bytes -= own.iter().map(|parcel| i64::from(parcel.grant.bytes)).sum::<i64>();
            // The stream's end takes what is left in its channel, so this fails only if its task is gone.
            spent.outlet.send(own).ok();
        }
    }
}

impl Drop for Outlets<'_> {
    fn drop(&mut self) {
        for spent in self.spent.iter().filter(|spent| spent.slots > 0) {
            lock(&self.scheduler.0.streams).credit.add(spent.stream, spent.slots, spent.bytes);
        }
    }
}
