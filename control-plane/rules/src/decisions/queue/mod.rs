//! A webhook's queue during a turn, and the moves of deliveries between its lanes. Decisions that
//! depend on the policy are made elsewhere.
//!
//! The first unfinished delivery of an ordering key is the key's *head*, and the others are its
//! *followers*. A key is *stalled* when its head was sent and failed.

mod long_work;
mod rows;
mod scan;
mod state;

pub use self::rows::Front;
pub use self::scan::{Range, RowScan, Scanner};
pub use self::state::Queue;
