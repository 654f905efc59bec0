//! The state of a replica and of its turns.

use std::sync::Arc;

use malote_rules::decisions::Changes;
use malote_rules::decisions::fleet::{Credit, Evidence, Offer, Roster};
use malote_rules::planner::{Batch, Ending, Planner, Rejection};

#[derive(Default)]
pub struct Replica {
    pub planner: Planner<Waiter>,
    pub offers: Arc<[Arc<Offer>]>,
    pub frozen_until: u64,
    pub roster: Roster,
    pub evidence: Vec<Evidence>,
    /// When the planner wants to be called again.
    pub plan_at: Option<u64>,
    /// How many turns have ended with nothing done since the last heartbeat.
    pub idle_turns: usize,
}

pub enum Waiter {
    Publisher {
        since: u64,
    },
    /// A dispatcher, and its request.
    Reporter(usize, u64),
    Nobody,
}

pub struct Turn {
    pub replica: usize,
    pub batch: Batch<Waiter>,
    /// `None` while the turn waits for its locks.
    pub done: Option<Done>,
}

pub struct Done {
    pub ending: Ending<Rejection>,
    /// What was committed, whether or not the replica learns of it.
    pub changes: Vec<Changes>,
    pub credit: Credit,
}
