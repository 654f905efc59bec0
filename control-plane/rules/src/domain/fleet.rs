//! Dispatchers as the rules see them: their tags, and amounts of their capacity.

use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The capacity that a dispatcher is assumed to have while none is connected.
pub const DEFAULT_CAPACITY: Amount = Amount {
    slots: 4096,
    bytes: 64 << 20,
};

/// A short hash of a dispatcher's id, which is itself too long to store with every lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DispatcherTag(pub u32);

impl DispatcherTag {
    /// The tag of an id, the same on every replica.
    pub fn of(id: &str) -> Self {
        Self(
            Sha256::digest(id)[..4]
                .iter()
                .fold(0, |tag, byte| tag << 8 | u32::from(*byte)),
        )
    }
}

/// An amount of dispatcher capacity, in slots and bytes. Its arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    /// Each request takes one slot.
    pub slots: u64,
    pub bytes: u64,
}

impl Amount {
    /// What one lease uses.
    pub fn of_lease(bytes: u32) -> Self {
        Self {
            slots: 1,
            bytes: bytes.into(),
        }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            slots: self.slots.saturating_add(other.slots),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            slots: self.slots.saturating_sub(other.slots),
            bytes: self.bytes.saturating_sub(other.bytes),
        }
    }
}
