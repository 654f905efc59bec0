//! The room that a replica's dispatchers have, and the choice among them.
//!
//! Turns that run at once draw on the same offers. Each lease is one atomic subtraction, so no turn waits for another.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32};

use super::share::Room;
use crate::domain::{Amount, DispatcherTag, Schedule, Time};

/// The roll calls, a second apart, from one probe of a suspect to the next, at a receiver that it is blamed for missing.
const PROBE_ROLL_CALLS: u32 = 1;
/// Those after which any receiver that is well will do.
const ANY_PROBE_ROLL_CALLS: u32 = 5;

/// What one dispatcher can still take.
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
    /// The roll calls since it was last given a probe.
    unprobed: AtomicU32,
}

impl Offer {
    /// No credit yet, from a dispatcher of this size.
    pub fn new(stream: u64, dispatcher: DispatcherTag, capacity: Amount) -> Self {
        let (slots, bytes, suspect, unprobed) = Default::default();
        Self {
            stream,
            dispatcher,
            capacity,
            slots,
            bytes,
            suspect,
            unprobed,
        }
    }

    /// Adds to its credit.
    pub fn add(&self, amount: Amount) {
        // A dispatcher is trusted, but its numbers must not wrap.
        self.slots
            .fetch_add(amount.slots.min(u32::MAX.into()) as i64, Relaxed);
        self.bytes
            .fetch_add(amount.bytes.min(1 << 48) as i64, Relaxed);
    }

    /// Voids its credit for good, also for the turns that already have it.
    pub fn withdraw(&self) {
        self.slots.store(i64::MIN / 2, Relaxed);
    }

    /// Takes a roll call's verdict. Each brings a suspect's next probe nearer.
    pub fn set_suspect(&self, suspect: bool) {
        self.suspect.store(suspect, Relaxed);
        self.unprobed.store(
            if suspect {
                self.unprobed.load(Relaxed).saturating_add(1)
            } else {
                0
            },
            Relaxed,
        );
    }

    /// Whether it gets only probes.
    pub fn is_suspect(&self) -> bool {
        self.suspect.load(Relaxed)
    }

    /// Its unused credit.
    pub fn free(&self) -> Amount {
        let [slots, bytes] =
            [&self.slots, &self.bytes].map(|free| free.load(Relaxed).max(0) as u64);
        Amount { slots, bytes }
    }

    fn usable_slots(&self) -> u64 {
        let free = self.free();
        if free.bytes > 0 { free.slots } else { 0 }
    }

    /// One probe at a time, so that a dispatcher whose connections hang holds up few deliveries.
    fn awaits_probe(&self, for_roll_calls: u32) -> bool {
        self.is_suspect()
            && self.unprobed.load(Relaxed) >= for_roll_calls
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

/// What one lease asks of a dispatcher.
pub struct Need {
    pub bytes: u32,
    /// What its tenant has in flight.
    pub held: Amount,
    /// Whether its webhook has nothing in flight, and whether it has lately answered quickly.
    pub is_idle: bool,
    pub is_quick: bool,
    /// Dispatchers that lately failed at it. They get it only if no other here can.
    pub avoid: [Option<DispatcherTag>; 2],
    /// Whether it rather waits for another replica's dispatcher than goes to one of those.
    pub waits_for_another: bool,
    /// Whether it may be a suspect's probe: its receiver is known to be well, and a delay costs it nothing.
    pub may_probe: bool,
    /// The dispatcher that was last blamed for failing at its receiver, for which it is the best probe.
    pub blamed: Option<DispatcherTag>,
}

/// One turn's view of the offers. What it takes goes back when it is dropped, unless it is [kept](Credit::keep).
#[derive(Default)]
pub struct Credit {
    offers: Arc<[Arc<Offer>]>,
    /// The sums over the dispatchers that are not suspect, as of the last look.
    capacity: Amount,
    free: Amount,
    probes: usize,
    taken: Vec<(usize, u32)>,
}

impl Credit {
    /// The credit of these offers.
    pub fn new(offers: Arc<[Arc<Offer>]>) -> Self {
        let (capacity, free, probes, taken) = Default::default();
        let mut credit = Self {
            offers,
            capacity,
            free,
            probes,
            taken,
        };
        credit.refresh();
        credit
    }

    /// How many more requests a tenant may start that has so much in flight.
    pub fn room(&self, held: Amount) -> Room {
        if self.capacity.slots == 0 {
            Room::of_all(self.probes)
        } else {
            Room::of(held, 0, self.free, self.capacity)
        }
    }

    /// From when a tenant with this schedule, and so much in flight, could use a slot.
    pub fn send_at(&self, schedule: &Schedule, held: Amount) -> Option<Time> {
        schedule.send_at?;
        match self.room(held) {
            Room { regular: 1.., .. } => schedule.send_at,
            Room { idle: 1.., .. } => schedule.idle_send_at,
            _ => None,
        }
    }

    /// Leaves what was taken with the leases that it was taken for.
    pub fn keep(mut self) {
        self.taken.clear();
    }

    /// Looks at what other turns have taken, and dispatchers have offered, since the last look.
    pub(in crate::decisions) fn refresh(&mut self) {
        (self.capacity, self.free, self.probes) = Default::default();
        for offer in self.offers.iter() {
            if offer.is_suspect() {
                self.probes += usize::from(offer.awaits_probe(PROBE_ROLL_CALLS));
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

    /// Takes a slot for a lease, and returns whose it is.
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
            // Otherwise another turn was quicker.
            if taken {
                break position;
            }
        };
        self.taken.push((position, need.bytes));
        Some(&self.offers[position])
    }

    /// The suspect for which this lease is the next probe. One that fails only at some receivers, as with a stale trust
    /// store, is tried on those if they have anything to send.
    fn probed(&self, need: &Need) -> Option<usize> {
        let suits = |offer: &Arc<Offer>| {
            let best = need.blamed == Some(offer.dispatcher);
            let wait = if best {
                PROBE_ROLL_CALLS
            } else {
                ANY_PROBE_ROLL_CALLS
            };
            offer.awaits_probe(wait)
        };
        (need.may_probe && self.probes > 0)
            .then(|| self.offers.iter().position(suits))
            .flatten()
    }

    /// A dispatcher at random, weighted by its free slots. Always taking the one with the most would give nearly
    /// everything to one that fails at once.
    fn choose(&self, need: &Need, random: &mut fastrand::Rng) -> Option<usize> {
        let room = Room::of(need.held, need.bytes, self.free, self.capacity);
        if room.for_webhook(need.is_idle, need.is_quick) == 0 {
            return None;
        }
        let mut draw = |avoided: bool| {
            let (mut chosen, mut all_slots) = (None, 0);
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
