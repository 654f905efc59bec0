//! The room that dispatchers have.

/// What one dispatcher can still take. A part is reserved for webhooks with nothing in flight, so that slow receivers
/// cannot fill the fleet.
#[derive(Clone, Copy, Debug, Default)]
pub struct Offer {
    /// Names the dispatcher's stream in a [`Grant`](super::Grant).
    pub stream: u64,
    pub slots: u32,
    /// The last lease may overdraw this, so that small bodies cannot keep a large one waiting.
    pub bytes: i64,
    reserved_slots: u32,
    reserved_bytes: i64,
}

impl Offer {
    /// No credit yet, from a dispatcher of this size.
    pub fn new(stream: u64, concurrency: u32, capacity_bytes: i64) -> Self {
        Self {
            stream,
            slots: 0,
            bytes: 0,
            reserved_slots: (concurrency / 8).min(64),
            reserved_bytes: capacity_bytes / 8,
        }
    }

    fn slots_for(&self, idle: bool) -> u32 {
        let (slots, bytes) = if idle { (0, 0) } else { (self.reserved_slots, self.reserved_bytes) };
        if self.bytes > bytes { self.slots.saturating_sub(slots) } else { 0 }
    }
}

/// The offers of a replica's dispatchers.
#[derive(Clone, Debug, Default)]
pub struct Credit(pub Vec<Offer>);

impl Credit {
    /// The slots open to a webhook that has nothing in flight, if `idle`, or else to any.
    pub fn slots(&self, idle: bool) -> usize {
        self.0.iter().map(|offer| offer.slots_for(idle) as usize).sum()
    }

    /// Adds to a stream's offer, if it still stands.
    pub fn add(&mut self, stream: u64, slots: u32, bytes: i64) {
        if let Some(offer) = self.0.iter_mut().find(|offer| offer.stream == stream) {
            offer.slots = offer.slots.saturating_add(slots);
            offer.bytes = offer.bytes.saturating_add(bytes);
        }
    }

    /// Takes a slot from the dispatcher with the most room, and returns its stream.
    pub(super) fn take(&mut self, idle: bool, bytes: u32) -> Option<u64> {
        let open = self.0.iter_mut().filter(|offer| offer.slots_for(idle) > 0);
        let offer = open.max_by_key(|offer| offer.slots_for(idle))?;
        offer.slots -= 1;
        offer.bytes -= i64::from(bytes);
        Some(offer.stream)
    }
}
