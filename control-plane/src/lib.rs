//! Malote's control plane: the API, the delivery rules and the queue.

pub mod domain;
pub mod keyring;
pub mod limits;
pub mod store;
