//! What Malote decides, with no I/O and no clock of its own. Production, the tests and
//! `malote simulate` all run this same code.
//!
//! [`domain`] has the nouns. [`decisions`] works out what a turn does, [`turn`] is the loop that
//! feeds it rows, and [`planner`] decides when a turn starts and with what. [`simulation`] runs
//! turns on tables in memory, in virtual time.

pub mod decisions;
pub mod domain;
pub mod planner;
pub mod simulation;
pub mod turn;
