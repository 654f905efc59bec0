//! Which outcomes are in a hurry.
//!
//! At a low rate a turn costs far more than the rows in it. A success that no delivery waits for therefore lingers, and
//! goes with its tenant's next turn, with other outcomes, or after half its time with any light turn. What waits is known
//! from this replica's own turns, so a delivery that another replica has just put behind it waits out the linger.

use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::inbox::Submission;
use crate::domain::TenantId;
use crate::planner::timing::OUTCOME_LINGER;

/// For how long a tenant's outcomes do not, after a turn has left deliveries of it waiting.
const HASTE: Duration = Duration::from_secs(2);

/// The tenants that a turn has lately left with deliveries waiting, and when.
#[derive(Default)]
pub struct Haste(HashMap<TenantId, Instant>);

impl Haste {
    /// Notes that a tenant has deliveries waiting.
    pub fn note(&mut self, tenant: &TenantId, now: Instant) {
        self.0.insert(tenant.clone(), now);
    }

    /// Forgets the tenants for which no turn has said so for a while. Beside a request that slow, the linger is nothing.
    pub fn forget_old(&mut self, now: Instant) {
        self.0.retain(|_, noted| now < *noted + HASTE);
    }

    /// Until when a submission needs no turn of its own, if it needs none now.
    pub fn lingers_until<W>(&self, submission: &Submission<W>, now: Instant) -> Option<Instant> {
        let until = submission.since + OUTCOME_LINGER;
        let lingers = submission.only_successes && now < until;
        (lingers
            && !submission
                .tenants()
                .any(|tenant| self.0.contains_key(tenant)))
        .then_some(until)
    }
}
