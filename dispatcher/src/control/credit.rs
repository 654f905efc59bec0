//! How much more work a dispatcher can ask for.

use std::collections::VecDeque;
use std::mem;
use std::ops::{AddAssign, SubAssign};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::Notify;

/// While no request gets through, the credit of at most this many handed-back leases is offered
/// again in each tick.
const PROBES_PER_TICK: usize = 16;
/// Once this many bytes of requests have been written, their credit is returned in a message of its
/// own. Fewer wait for an outcome or a heartbeat.
const WRITTEN_BYTES: u64 = 256 << 10;

/// An amount of work. It goes below zero if a control plane overdraws.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Credit {
    pub slots: i64,
    pub bytes: i64,
}

impl Credit {
    /// What one lease uses.
    pub fn of_lease(bytes: u32) -> Self {
        Self {
            slots: 1,
            bytes: bytes.into(),
        }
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

/// The bytes of requests that have been written, on their way from the attempts to the account.
#[derive(Default)]
pub struct Written {
    bytes: AtomicU64,
    plenty: Notify,
}

impl Written {
    /// A request of this much credit has been written.
    pub fn add(&self, bytes: u64) {
        if self.bytes.fetch_add(bytes, Relaxed) + bytes >= WRITTEN_BYTES {
            self.plenty.notify_one();
        }
    }

    /// Waits until enough bytes have been written to be worth a message.
    pub async fn plenty(&self) {
        self.plenty.notified().await;
    }

    /// Takes the credit of all the bytes written so far.
    pub fn take(&self) -> Credit {
        Credit {
            slots: 0,
            bytes: self.bytes.swap(0, Relaxed) as i64,
        }
    }
}

/// The account of a dispatcher's capacity.
#[derive(Debug)]
pub struct Account {
    /// The capacity that no lease uses.
    free: Credit,
    /// The part of `free` that the current stream has not been offered.
    unoffered: Credit,
    /// The credit of each lease that was handed back since the last tick.
    resting: Vec<Credit>,
    /// The credit of leases that were handed back before the last tick, oldest first.
    rested: VecDeque<Credit>,
    /// Whether a lease has ended since the last tick without being handed back.
    got_through: bool,
}

impl Account {
    /// An account with all its capacity free.
    pub fn new(capacity: Credit) -> Self {
        Self {
            free: capacity,
            unoffered: capacity,
            resting: Vec::new(),
            rested: VecDeque::new(),
            got_through: false,
        }
    }

    /// A new stream has been offered nothing, and what the last one did not use is void.
    pub fn start_stream(&mut self) {
        self.unoffered = self.free;
    }

    /// A lease has come.
    pub fn take(&mut self, lease: Credit) {
        self.free -= lease;
    }

    /// A lease has ended with an attempt.
    pub fn settle(&mut self, lease: Credit) {
        self.got_through = true;
        self.give_back(lease);
    }

    /// Something that a lease used is free again.
    pub fn give_back(&mut self, lease: Credit) {
        self.free += lease;
        self.unoffered += lease;
    }

    /// A lease was handed back. Its credit rests for a whole tick, and the work goes to other
    /// dispatchers.
    pub fn give_back_later(&mut self, lease: Credit) {
        self.resting.push(lease);
    }

    /// Frees the credit that has rested. While no request gets through it frees only a little, so
    /// that a dispatcher with no files or no proxy does not pass a whole backlog back and forth.
    pub fn tick(&mut self) {
        let freed = if mem::take(&mut self.got_through) {
            self.rested.len()
        } else {
            PROBES_PER_TICK
        };
        for _ in 0..freed {
            let Some(lease) = self.rested.pop_front() else {
                break;
            };
            self.give_back(lease);
        }
        self.rested.extend(self.resting.drain(..));
    }

    /// What to offer in the next message.
    pub fn offer(&mut self) -> Credit {
        let offer = Credit {
            slots: self.unoffered.slots.max(0),
            bytes: self.unoffered.bytes.max(0),
        };
        self.unoffered -= offer;
        offer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPACITY: Credit = Credit {
        slots: 4,
        bytes: 100,
    };

    #[test]
    fn a_new_stream_is_offered_what_is_free_and_then_what_ends() {
        let mut account = Account::new(CAPACITY);
        assert_eq!(account.offer(), CAPACITY);
        account.take(Credit::of_lease(30));
        assert_eq!(account.offer(), Credit::default());
        account.start_stream();
        assert_eq!(
            account.offer(),
            Credit {
                slots: 3,
                bytes: 70
            }
        );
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

    #[test]
    fn while_every_lease_is_handed_back_only_probes_are_asked_for() {
        let mut account = Account::new(Credit {
            slots: 1000,
            bytes: 1000,
        });
        for _ in 0..account.offer().slots {
            account.take(Credit::of_lease(1));
            account.give_back_later(Credit::of_lease(1));
        }
        account.tick();
        account.tick();
        assert_eq!(account.offer().slots, PROBES_PER_TICK as i64);

        account.take(Credit::of_lease(1));
        account.settle(Credit::of_lease(1));
        account.tick();
        assert_eq!(account.offer().slots, 1000 - PROBES_PER_TICK as i64 + 1);
    }
}
