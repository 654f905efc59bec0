//! The production rules in virtual time, with memory for a database.
//!
//! As in production, a tenant gets a turn only when an input arrives or its schedule asks for one. So work that the
//! rules strand stays stranded here, and a schedule that spins, spins.

mod engine;
mod response;
mod scenario;
mod store;
mod summary;

pub use engine::{Simulation, Slots, Turn};
pub use response::Response;
pub use scenario::{Scenario, TooLarge};
pub use store::{Setup, StoredTenant, Table, play};
pub use summary::Summary;
