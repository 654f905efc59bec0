//! Malote's control plane: the API, the delivery rules and the queue.

mod destination;
pub mod domain;
pub mod keyring;
pub mod lease;
pub mod limits;
pub mod rules;
pub mod scheduler;
pub mod service;
mod signature;
pub mod store;
