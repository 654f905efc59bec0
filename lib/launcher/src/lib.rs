//! A private PostgreSQL, for `malote dev` and the tests.
//!
//! The server listens on loopback, asks for a password, keeps its data in one folder and never
//! outlives the process that started it. It runs from installed binaries or, if there are none,
//! from a downloaded release.

mod binaries;
mod cluster;
mod download;
mod error;
mod server;
mod tether;

pub use binaries::Binaries;
pub use error::Error;
pub use server::Postgres;
pub use tether::{Tethered, tethered};
