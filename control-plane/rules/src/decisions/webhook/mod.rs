//! A webhook during a turn. This module applies the policy's decisions to the webhook's queue.
//!
//! `state` defines [`Webhook`], and each of the other modules implements one step of a turn for it.

mod chores;
mod commands;
mod followers;
mod intake;
mod lifecycle;
mod outcome;
mod schedule;
mod sending;
mod state;

pub use self::sending::{Next, Step};
pub use self::state::Webhook;
