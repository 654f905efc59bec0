//! Every decision about a delivery, with no I/O and no clock of its own.
//!
//! A turn opens a [`Window`] on a few locked tenants, applies its inputs, lets it decide, and writes the changes:
//!
//! ```text
//! Window::open → apply(input)… → decide(credit) ⇄ supply(rows) → close() → Changes
//! ```
//!
//! The window never holds a backlog. When a decision needs rows that it lacks, it asks for them by [`Scan`]; what is
//! beyond one turn's bounds stays due, for the next. PostgreSQL and the simulator answer the same scans.

mod breaker;
mod commands;
mod credit;
mod fairness;
mod input;
mod ordering;
mod outcome;
mod pace;
mod pause;
mod publishing;
mod queue;
mod retry;
mod scan;
pub mod schedule;
mod sending;
mod sweep;
mod tenant;
#[cfg(test)]
mod tests;
pub mod waiting;
mod webhook;
mod window;

pub use credit::{Credit, Offer};
pub use input::{Answer, Command, Input, Outcome, Refusal, Reply, Report, Resend};
pub use scan::{Range, Scan};
pub use tenant::{Changes, Grant, Loaded};
pub use window::{Moment, Settings, Window};
