//! The memory that requests in progress may take, so that a flood is refused instead of stored.
//!
//! Small and large requests have a pool each, and no sender gets more than two thirds of one. So neither a flood of
//! batches nor one tenant's flood of anything keeps another tenant's event out.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Mutex, PoisonError};

use crate::limits;
use crate::service::{Code, Error};

/// What a request takes beside its body: its task, its headers and its connection's buffers.
const OVERHEAD: usize = 2 << 10;

/// The two pools.
pub struct Budget {
    small: Pool,
    large: Pool,
    senders: RandomState,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            small: Pool { size: limits::SMALL_REQUESTS_MEMORY, taken: Mutex::default() },
            large: Pool { size: limits::LARGE_REQUESTS_MEMORY, taken: Mutex::default() },
            senders: RandomState::new(),
        }
    }
}

impl Budget {
    /// An empty reservation for a request of this sender.
    pub fn open(&self, sender: impl Hash) -> Reservation<'_> {
        Reservation { budget: self, sender: self.senders.hash_one(sender), held: None }
    }
}

/// One request's part of the budget, given back when dropped.
pub struct Reservation<'a> {
    budget: &'a Budget,
    sender: u64,
    held: Option<(&'a Pool, usize)>,
}

impl Reservation<'_> {
    /// Makes it fit a body of `bytes`, or refuses at once.
    pub fn resize(&mut self, bytes: usize) -> Result<(), Error> {
        self.release();
        let pool = if bytes <= limits::SMALL_REQUEST_BYTES { &self.budget.small } else { &self.budget.large };
        pool.take(self.sender, bytes + OVERHEAD)?;
        self.held = Some((pool, bytes + OVERHEAD));
        Ok(())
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
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        if taken.by_sender.get(&sender).unwrap_or(&0) + bytes > self.size / 3 * 2 {
            return Err(Error::new(Code::RateLimited, "you have too much in progress; send fewer requests at once"));
        }
        if taken.total + bytes > self.size {
            return Err(Error::new(Code::Unavailable, "the server has too much in progress; try again shortly"));
        }
        taken.total += bytes;
        *taken.by_sender.entry(sender).or_default() += bytes;
        Ok(())
    }

    fn give_back(&self, sender: u64, bytes: usize) {
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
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

    fn reserve<'a>(budget: &'a Budget, sender: &str, bytes: usize) -> Result<Reservation<'a>, Code> {
        let mut reservation = budget.open(sender);
        reservation.resize(bytes).map(|()| reservation).map_err(|error| error.code)
    }

    fn flood<'a>(budget: &'a Budget, sender: &str, bytes: usize) -> Vec<Reservation<'a>> {
        std::iter::from_fn(|| reserve(budget, sender, bytes).ok()).collect()
    }

    #[test]
    fn one_sender_leaves_room_for_another() {
        for bytes in [100, 1 << 20, limits::REQUEST_BYTES] {
            let budget = Budget::default();
            let held = flood(&budget, "loud", bytes);
            assert_eq!(reserve(&budget, "loud", bytes).err(), Some(Code::RateLimited));
            assert!(reserve(&budget, "quiet", bytes).is_ok());
            drop(held);
            assert!(reserve(&budget, "loud", bytes).is_ok());
        }
    }

    #[test]
    fn large_requests_leave_room_for_small_ones() {
        let budget = Budget::default();
        let _held = [flood(&budget, "a", 1 << 20), flood(&budget, "b", 1 << 20)];
        assert_eq!(reserve(&budget, "c", 1 << 20).err(), Some(Code::Unavailable));
        assert!(reserve(&budget, "a", 1 << 10).is_ok());
    }
}
