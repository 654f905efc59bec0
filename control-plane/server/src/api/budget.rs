//! The memory that requests in progress may take, so that a flood is refused instead of stored.
//!
//! Small and large requests have separate pools, so that a flood of batches cannot keep a single
//! event out. Within a pool, the more a sender holds, the more it must leave free. One sender can
//! take about two thirds, and each further one gets less. So there is still room for a newcomer's
//! event after many senders have flooded the pool.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};

use parking_lot::Mutex;

use crate::service::{Code, Error};

/// A request of up to this many bytes uses the pool for small requests.
const SMALL_REQUEST_BYTES: usize = 256 << 10;
/// The size of the pool for small requests.
const SMALL_REQUESTS_MEMORY: usize = 24 << 20;
/// The size of the pool for large requests.
const LARGE_REQUESTS_MEMORY: usize = 72 << 20;

/// What a request takes beside its body: its task, its headers and its connection's buffers.
const OVERHEAD: usize = 2 << 10;

/// The memory for requests in progress, in two pools.
pub struct Budget {
    small: Pool,
    large: Pool,
    /// Hashes each sender to the number under which its bytes are counted.
    senders: RandomState,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            small: Pool {
                size: SMALL_REQUESTS_MEMORY,
                taken: Mutex::default(),
            },
            large: Pool {
                size: LARGE_REQUESTS_MEMORY,
                taken: Mutex::default(),
            },
            senders: RandomState::new(),
        }
    }
}

impl Budget {
    /// An empty reservation for a request of this sender.
    pub fn open(&self, sender: impl Hash) -> Reservation<'_> {
        Reservation {
            budget: self,
            sender: self.senders.hash_one(sender),
            held: None,
        }
    }
}

/// One request's part of the budget, given back when dropped.
pub struct Reservation<'a> {
    budget: &'a Budget,
    sender: u64,
    held: Option<(&'a Pool, usize)>,
}

impl Reservation<'_> {
    /// Resizes the reservation for a body of `bytes`. If there is no room it fails, and does not
    /// wait.
    pub fn resize(&mut self, bytes: usize) -> Result<(), Error> {
        self.release();
        let pool = if bytes <= SMALL_REQUEST_BYTES {
            &self.budget.small
        } else {
            &self.budget.large
        };
        pool.take(self.sender, bytes + OVERHEAD)?;
        self.held = Some((pool, bytes + OVERHEAD));
        Ok(())
    }

    /// Moves the reservation to another sender's share. If there is no room it fails, and does not
    /// wait.
    pub fn transfer(&mut self, sender: impl Hash) -> Result<(), Error> {
        let sender = self.budget.senders.hash_one(sender);
        let held = self.held;
        if sender == self.sender {
            return Ok(());
        }
        self.release();
        self.sender = sender;
        held.map_or(Ok(()), |(_, bytes)| self.resize(bytes - OVERHEAD))
    }

    fn release(&mut self) {
        if let Some((pool, bytes)) = self.held.take() {
            pool.give_back(self.sender, bytes);
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.release();
    }
}

struct Pool {
    size: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    total: usize,
    by_sender: HashMap<u64, usize>,
}

impl Pool {
    fn take(&self, sender: u64, bytes: usize) -> Result<(), Error> {
        let mut taken = self.taken.lock();
        let Some(left) = (self.size - taken.total).checked_sub(bytes) else {
            return Err(Error::new(
                Code::Unavailable,
                "the server has too much in progress; try again shortly",
            ));
        };
        if left < self.headroom(*taken.by_sender.get(&sender).unwrap_or(&0)) {
            return Err(Error::new(
                Code::RateLimited,
                "you have too much in progress; send fewer requests at once",
            ));
        }
        taken.total += bytes;
        *taken.by_sender.entry(sender).or_default() += bytes;
        Ok(())
    }

    /// How many bytes a sender that already holds `held` must leave free when it takes more. The
    /// curve is logarithmic, and so rises steeply at first, because memory that a request has taken
    /// can't be reclaimed.
    fn headroom(&self, held: usize) -> usize {
        let scale = |bytes: usize| (bytes as f64 / OVERHEAD as f64).ln_1p();
        (self.size as f64 / 3.0 * scale(held) / scale(self.size)) as usize
    }

    fn give_back(&self, sender: u64, bytes: usize) {
        let mut taken = self.taken.lock();
        taken.total -= bytes;
        let held = taken.by_sender.entry(sender).or_default();
        *held -= bytes;
        if *held == 0 {
            taken.by_sender.remove(&sender);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::request_sizes::REQUEST_BYTES;

    fn reserve<'a>(
        budget: &'a Budget,
        sender: &str,
        bytes: usize,
    ) -> Result<Reservation<'a>, Code> {
        let mut reservation = budget.open(sender);
        reservation
            .resize(bytes)
            .map(|()| reservation)
            .map_err(|error| error.code)
    }

    fn flood<'a>(budget: &'a Budget, sender: &str, bytes: usize) -> Vec<Reservation<'a>> {
        std::iter::from_fn(|| reserve(budget, sender, bytes).ok()).collect()
    }

    #[test]
    fn one_sender_leaves_room_for_another() {
        for bytes in [100, 1 << 20, REQUEST_BYTES] {
            let budget = Budget::default();
            let held = flood(&budget, "loud", bytes);
            assert_eq!(
                reserve(&budget, "loud", bytes).err(),
                Some(Code::RateLimited)
            );
            assert!(reserve(&budget, "quiet", bytes).is_ok());
            drop(held);
            assert!(reserve(&budget, "loud", bytes).is_ok());
        }
    }

    #[test]
    fn senders_that_flood_one_after_another_leave_room_for_a_newcomer() {
        for (bytes, senders) in [(1 << 10, 200), (SMALL_REQUEST_BYTES, 15), (1 << 20, 15)] {
            let budget = Budget::default();
            let _held: Vec<_> = (0..senders)
                .map(|sender| flood(&budget, &sender.to_string(), bytes))
                .collect();
            assert!(reserve(&budget, "quiet", bytes).is_ok(), "{bytes}");
        }
    }

    #[test]
    fn a_reservation_that_was_transferred_counts_against_its_new_sender() {
        let budget = Budget::default();
        let for_tenant = |tenant: &str| {
            let mut reservation = reserve(&budget, "platform", 1 << 10).ok()?;
            reservation.transfer(tenant).ok().map(|()| reservation)
        };
        let _held: Vec<_> = std::iter::from_fn(|| for_tenant("loud")).collect();
        assert!(for_tenant("quiet").is_some());
    }

    #[test]
    fn large_requests_leave_room_for_small_ones() {
        let budget = Budget::default();
        let _held: Vec<_> = (0..50)
            .map(|sender| flood(&budget, &sender.to_string(), 1 << 20))
            .collect();
        assert_eq!(
            reserve(&budget, "c", 1 << 20).err(),
            Some(Code::Unavailable)
        );
        assert!(reserve(&budget, "0", 1 << 10).is_ok());
    }
}
