//! The dispatchers: how much credit they have, how much of it a tenant may take, and which of them
//! are sick.

mod credit;
mod share;
mod suspicion;

pub use credit::{Credit, Need, Offer};
pub use share::Room;
pub use suspicion::{Evidence, Records, Roster};
