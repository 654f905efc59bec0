//! The credit that a replica's dispatchers offer, and the choice of a dispatcher for each lease.
//!
//! Turns that run at once draw on the same offers. Each lease is one atomic subtraction, so no turn
//! waits for another.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32};

use super::share::Room;
use crate::domain::{Amount, DispatcherTag, Schedule, Time};

/// How many heartbeats, a second apart, pass between two probes of a suspect dispatcher, if the
/// probe goes to a receiver that the dispatcher is blamed for missing.
const PROBE_HEARTBEATS: u32 = 1;
/// After this many heartbeats without a probe, any healthy receiver may serve as the probe.
const ANY_PROBE_HEARTBEATS: u32 = 5;

/// The credit of one dispatcher: how many more slots and bytes it can take.
#[derive(Debug)]
pub struct Offer {
    /// Names the dispatcher's stream in a [`Grant`](crate::decisions::Grant).
    pub stream: u64,
    pub dispatcher: DispatcherTag,
    capacity: Amount,
    slots: AtomicI64,
    /// The last lease may overdraw this, so that small bodies cannot keep a large one waiting.
    bytes: AtomicI64,
    suspect: AtomicBool,
    /// How many heartbeats the dispatcher has been suspect since its last probe.
    unprobed: AtomicU32,
}

impl Offer {
    /// An offer with no credit yet, from a dispatcher with this capacity.
    pub fn new(stream: u64, dispatcher: DispatcherTag, capacity: Amount) -> Self {
        Self {
            stream,
            dispatcher,
            capacity,
            slots: AtomicI64::new(0),
            bytes: AtomicI64::new(0),
            suspect: AtomicBool::new(false),
            unprobed: AtomicU32::new(0),
        }
    }

    /// Adds to the dispatcher's credit.
    pub fn add(&self, amount: Amount) {
        // A dispatcher is trusted, but its numbers must not wrap.
        self.slots
            .fetch_add(amount.slots.min(u32::MAX.into()) as i64, Relaxed);
        self.bytes
            .fetch_add(amount.bytes.min(1 << 48) as i64, Relaxed);
    }

    /// Cancels the credit for good, even for turns that already hold this offer.
    pub fn withdraw(&self) {
        self.slots.store(i64::MIN / 2, Relaxed);
    }

    /// Records, at each heartbeat, whether the dispatcher is suspect. Each call brings a suspect's
    /// next probe nearer.
    pub fn set_suspect(&self, suspect: bool) {
        self.suspect.store(suspect, Relaxed);
        let unprobed = if suspect {
            self.unprobed.load(Relaxed).saturating_add(1)
        } else {
            0
        };
        self.unprobed.store(unprobed, Relaxed);
    }

    /// Whether the dispatcher is suspect, and so gets only probes.
    pub fn is_suspect(&self) -> bool {
        self.suspect.load(Relaxed)
    }

    /// The dispatcher's unused credit.
    pub fn free(&self) -> Amount {
        let [slots, bytes] =
            [&self.slots, &self.bytes].map(|free| free.load(Relaxed).max(0) as u64);
        Amount { slots, bytes }
    }

    fn usable_slots(&self) -> u64 {
        let free = self.free();
        if free.bytes > 0 { free.slots } else { 0 }
    }

    /// Whether the dispatcher is due a probe. It gets one only while it has nothing in flight, so
    /// that a dispatcher whose connections hang holds up few deliveries.
    fn awaits_probe(&self, heartbeats: u32) -> bool {
        self.is_suspect()
            && self.unprobed.load(Relaxed) >= heartbeats
            && self.usable_slots() >= self.capacity.slots
    }

    fn take(&self, bytes: u32) -> bool {
        let taken = self
            .slots
            .fetch_update(Relaxed, Relaxed, |slots| (slots > 0).then_some(slots - 1))
            .is_ok();
        if taken {
            self.bytes.fetch_sub(bytes.into(), Relaxed);
        }
        taken
    }
}

/// What one lease needs from a dispatcher.
pub struct Need {
    pub bytes: u32,
    /// What the lease's tenant has in flight.
    pub held: Amount,
    /// Whether the lease's webhook has nothing in flight.
    pub is_idle: bool,
    /// Whether the lease's webhook has lately answered quickly.
    pub is_quick: bool,
    /// Dispatchers that lately failed at this delivery or its receiver. They get the lease only if
    /// no other dispatcher of this replica can take it.
    pub avoid: [Option<DispatcherTag>; 2],
    /// Whether to leave the delivery to another replica's dispatcher, rather than use one in
    /// `avoid`.
    pub waits_for_another: bool,
    /// Whether the lease may serve as a suspect dispatcher's probe. It may if its receiver is known
    /// to be healthy, and a delay costs the delivery nothing.
    pub may_probe: bool,
    /// The dispatcher that was last blamed for missing this receiver. The lease is the best probe
    /// for that dispatcher.
    pub blamed: Option<DispatcherTag>,
}

/// One turn's view of the offers. Dropping it returns the credit that the turn took, unless the
/// turn calls [`Credit::keep`].
#[derive(Default)]
pub struct Credit {
    offers: Arc<[Arc<Offer>]>,
    /// The total capacity of the trusted dispatchers, as of the last refresh.
    capacity: Amount,
    /// The total unused credit of the trusted dispatchers, as of the last refresh.
    free: Amount,
    /// How many suspect dispatchers are due a probe.
    probes: usize,
    /// For each lease that the turn took: the position of its offer, and its bytes.
    taken: Vec<(usize, u32)>,
}

impl Credit {
    /// The credit of these offers.
    pub fn new(offers: Arc<[Arc<Offer>]>) -> Self {
        let mut credit = Self {
            offers,
            capacity: Amount::default(),
            free: Amount::default(),
            probes: 0,
            taken: vec![],
        };
        credit.refresh();
        credit
    }

    /// How many more requests a tenant may start, given that it has `held` in flight.
    pub fn room(&self, held: Amount) -> Room {
        if self.capacity.slots == 0 {
            Room::of_all(self.probes)
        } else {
            Room::of(held, 0, self.free, self.capacity)
        }
    }

    /// From when a tenant with this schedule, and with `held` in flight, could use a slot.
    pub fn send_at(&self, schedule: &Schedule, held: Amount) -> Option<Time> {
        schedule.send_at?;
        match self.room(held) {
            Room { regular: 1.., .. } => schedule.send_at,
            Room { idle: 1.., .. } => schedule.idle_send_at,
            _ => None,
        }
    }

    /// Keeps the credit that the turn took, because its leases are going out.
    pub fn keep(mut self) {
        self.taken.clear();
    }

    /// Recomputes the totals, since other turns take credit and dispatchers add it at any time.
    pub(in crate::decisions) fn refresh(&mut self) {
        self.capacity = Amount::default();
        self.free = Amount::default();
        self.probes = 0;
        for offer in self.offers.iter() {
            if offer.is_suspect() {
                self.probes += usize::from(offer.awaits_probe(PROBE_HEARTBEATS));
            } else {
                self.capacity = self.capacity + offer.capacity;
                self.free = self.free
                    + Amount {
                        slots: offer.usable_slots(),
                        ..offer.free()
                    };
            }
        }
    }

    /// Takes a slot for a lease, and returns the offer that it came from.
    pub(in crate::decisions) fn take(
        &mut self,
        need: &Need,
        random: &mut fastrand::Rng,
    ) -> Option<&Offer> {
        let position = loop {
            let position = self.probed(need).or_else(|| self.choose(need, random))?;
            let taken = self.offers[position].take(need.bytes);
            self.offers[position].unprobed.store(0, Relaxed);
            self.refresh();
            // If it was not taken, another turn got the last slot first, so choose again.
            if taken {
                break position;
            }
        };
        self.taken.push((position, need.bytes));
        Some(&self.offers[position])
    }

    /// The position of the suspect dispatcher that should get this lease as its next probe. A
    /// dispatcher may fail only at some receivers, as with a stale trust store, so it is probed at
    /// those receivers if they have anything to send.
    fn probed(&self, need: &Need) -> Option<usize> {
        let suits = |offer: &Arc<Offer>| {
            let best = need.blamed == Some(offer.dispatcher);
            let wait = if best {
                PROBE_HEARTBEATS
            } else {
                ANY_PROBE_HEARTBEATS
            };
            offer.awaits_probe(wait)
        };
        (need.may_probe && self.probes > 0)
            .then(|| self.offers.iter().position(suits))
            .flatten()
    }

    /// Picks a dispatcher at random, weighted by its free slots. Always picking the one with the
    /// most free slots would send nearly everything to a dispatcher that fails instantly.
    fn choose(&self, need: &Need, random: &mut fastrand::Rng) -> Option<usize> {
        let room = Room::of(need.held, need.bytes, self.free, self.capacity);
        if room.for_webhook(need.is_idle, need.is_quick) == 0 {
            return None;
        }
        let mut draw = |avoided: bool| {
            let mut chosen = None;
            let mut all_slots = 0;
            for (position, offer) in self.offers.iter().enumerate() {
                let slots = offer.usable_slots();
                let suits =
                    !offer.is_suspect() && need.avoid.contains(&Some(offer.dispatcher)) == avoided;
                if slots > 0 && suits {
                    all_slots += slots;
                    if chosen.is_none() || random.u64(..all_slots) < slots {
                        chosen = Some(position);
                    }
                }
            }
            chosen
        };
        draw(false).or_else(|| (!need.waits_for_another).then(|| draw(true)).flatten())
    }
}

impl Drop for Credit {
    fn drop(&mut self) {
        for (position, bytes) in &self.taken {
            self.offers[*position].add(Amount::of_lease(*bytes));
        }
    }
}
