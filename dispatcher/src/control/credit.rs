//! How much more work a dispatcher can ask for.

use std::mem;
use std::ops::{AddAssign, SubAssign};

/// An amount of work. It goes below zero if a control plane overdraws.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Credit {
    pub slots: i64,
    pub bytes: i64,
}

impl Credit {
    /// What one lease uses.
    pub fn of_lease(bytes: u32) -> Self {
        Self { slots: 1, bytes: bytes.into() }
    }
}

impl AddAssign for Credit {
    fn add_assign(&mut self, other: Self) {
        self.slots += other.slots;
        self.bytes += other.bytes;
    }
}

impl SubAssign for Credit {
    fn sub_assign(&mut self, other: Self) {
        self.slots -= other.slots;
        self.bytes -= other.bytes;
    }
}

/// The account of a dispatcher's capacity.
#[derive(Debug)]
pub struct Account {
    /// What no lease uses.
    free: Credit,
    /// The part of that which the current stream has not been offered.
    unoffered: Credit,
    /// What is held back: since the last tick, and from the tick before.
    resting: [Credit; 2],
}

impl Account {
    /// An account with all its capacity free.
    pub fn new(capacity: Credit) -> Self {
        Self { free: capacity, unoffered: capacity, resting: Default::default() }
    }

    /// A new stream has been offered nothing, and what the last one did not use is void.
    pub fn start_stream(&mut self) {
        self.unoffered = self.free;
    }

    /// A lease has come.
    pub fn take(&mut self, lease: Credit) {
        self.free -= lease;
    }

    /// A lease has ended.
    pub fn give_back(&mut self, lease: Credit) {
        self.free += lease;
        self.unoffered += lease;
    }

    /// A lease was handed back. Its credit rests for a whole tick, and the work goes to other dispatchers.
    pub fn give_back_later(&mut self, lease: Credit) {
        self.resting[0] += lease;
    }

    /// Frees the credit that has rested.
    pub fn tick(&mut self) {
        let [recent, rested] = mem::take(&mut self.resting);
        self.resting[1] = recent;
        self.give_back(rested);
    }

    /// What to offer in the next message.
    pub fn offer(&mut self) -> Credit {
        let offer = Credit { slots: self.unoffered.slots.max(0), bytes: self.unoffered.bytes.max(0) };
        self.unoffered -= offer;
        offer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPACITY: Credit = Credit { slots: 4, bytes: 100 };

    #[test]
    fn a_new_stream_is_offered_what_is_free_and_then_what_ends() {
        let mut account = Account::new(CAPACITY);
        assert_eq!(account.offer(), CAPACITY);
        account.take(Credit::of_lease(30));
        assert_eq!(account.offer(), Credit::default());
        account.start_stream();
        assert_eq!(account.offer(), Credit { slots: 3, bytes: 70 });
        account.give_back(Credit::of_lease(30));
        assert_eq!(account.offer(), Credit::of_lease(30));
    }

    #[test]
    fn the_credit_of_a_lease_handed_back_rests_for_a_whole_tick() {
        let mut account = Account::new(CAPACITY);
        account.offer();
        account.take(Credit::of_lease(30));
        account.give_back_later(Credit::of_lease(30));
        account.tick();
        assert_eq!(account.offer(), Credit::default());
        account.tick();
        assert_eq!(account.offer(), Credit::of_lease(30));
    }
}
