//! Decides when a turn starts, and with what.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use tokio::time::Instant;

use super::agenda::{Agenda, Slots};
use super::batch::{Batch, Kind};
use super::inbox::{Inbox, Job};
use super::{Scheduler, lock};
use crate::domain::TenantId;
use crate::limits;

/// The most turns that run at once, of all kinds.
pub const CONNECTIONS: usize = limits::TURNS + limits::QUEUEING_TURNS + 1;

/// What waits for a turn, and what is in one.
#[derive(Default)]
pub struct Desk {
    pub inbox: Inbox,
    pub agenda: Agenda,
    /// Set when the replica stops: only jobs get turns.
    pub draining: bool,
    /// Tenants in a turn of this replica, which its other turns need not try to lock.
    busy: HashSet<TenantId>,
    /// The tenants of queueing turns that timed out, and until when no turn queues for them again. One of them is held
    /// by a frozen replica, and each wait for it would hold up the others.
    shunned: HashMap<TenantId, Instant>,
    /// The kind and start of each running turn.
    running: Vec<(Kind, Instant)>,
    /// When the desk last found nothing to start beside the running turns.
    looked_at: Option<Instant>,
}

/// Starts turns for as long as the scheduler runs.
pub async fn run(scheduler: Scheduler) {
    loop {
        let slots = lock(&scheduler.0.streams).slots();
        let next = lock(&scheduler.0.desk).next(Instant::now(), slots);
        let woken = scheduler.0.wake.notified();
        match next {
            Ok(batch) => drop(tokio::spawn(batch.run(scheduler.clone()))),
            Err(Some(at)) => drop(tokio::time::timeout_at(at, woken).await),
            Err(None) => woken.await,
        }
    }
}

impl Desk {
    /// Whether no job waits and no turn runs.
    pub fn is_clear(&self) -> bool {
        self.inbox.is_empty() && self.running.is_empty()
    }

    /// Notes that a batch is done.
    pub fn release(&mut self, kind: Kind, started: Instant, tenants: &[TenantId]) {
        if let Some(position) = self.running.iter().position(|turn| *turn == (kind, started)) {
            self.running.swap_remove(position);
        }
        for tenant in tenants {
            self.busy.remove(tenant);
        }
        self.looked_at = None;
    }

    /// Notes that a turn waited in vain for these tenants.
    pub fn shun(&mut self, tenants: &[TenantId]) {
        let until = Instant::now() + limits::QUEUEING_PAUSE;
        self.shunned.extend(tenants.iter().map(|tenant| (tenant.clone(), until)));
    }

    /// The next batch, or else when to look again if nothing happens before.
    fn next(&mut self, now: Instant, slots: Slots) -> Result<Batch, Option<Instant>> {
        let regular = self.running.iter().filter(|(kind, _)| *kind == Kind::Regular).map(|(_, started)| *started);
        let look_at =
            regular.max().map(|youngest| youngest.max(self.looked_at.unwrap_or(youngest)) + limits::TURN_HEAD_START);
        if look_at.is_some_and(|at| now < at) {
            return Err(look_at);
        }
        if self.count(Kind::Queueing) < limits::QUEUEING_TURNS {
            self.shunned.retain(|_, until| *until > now);
            let free = |tenant: &_| !self.busy.contains(tenant) && !self.shunned.contains_key(tenant);
            if let Some(job) = self.inbox.take_for_queueing(free, now) {
                return Ok(self.start(Kind::Queueing, vec![job], vec![], now));
            }
            if !self.draining
                && let Some(tenant) = self.agenda.take_unlucky(free)
            {
                return Ok(self.start(Kind::Queueing, vec![], vec![tenant], now));
            }
        }
        // Chores have a turn of their own, so that a long sweep delays nobody's event.
        if self.count(Kind::Chores) == 0 && !self.draining {
            let due = self.agenda.take_chores(now, needs_a_turn(&self.busy, &self.inbox));
            if !due.is_empty() {
                return Ok(self.start(Kind::Chores, vec![], due, now));
            }
        }
        if self.count(Kind::Regular) < limits::TURNS {
            let jobs = self.inbox.take(&self.busy, now);
            let due = self.agenda.take_sends(now, slots, needs_a_turn(&self.busy, &self.inbox));
            if !jobs.is_empty() || !due.is_empty() {
                return Ok(self.start(Kind::Regular, jobs, due, now));
            }
        }
        self.looked_at = Some(now);
        Err([self.inbox.rested_at(now), self.agenda.next_at(now, slots)].into_iter().flatten().min())
    }

    fn count(&self, kind: Kind) -> usize {
        self.running.iter().filter(|(running, _)| *running == kind).count()
    }

    fn start(&mut self, kind: Kind, jobs: Vec<Job>, due: Vec<TenantId>, now: Instant) -> Batch {
        let tenants: BTreeSet<_> = jobs.iter().flat_map(Job::tenants).chain(&due).collect();
        let tenants: Vec<_> = tenants.into_iter().cloned().collect();
        self.busy.extend(tenants.iter().cloned());
        self.running.push((kind, now));
        Batch { kind, started: now, jobs, tenants }
    }
}

/// Whether a tenant's due work needs a turn of its own. With a job it is done in that job's turn, if that is to come.
fn needs_a_turn(busy: &HashSet<TenantId>, inbox: &Inbox) -> impl Fn(&TenantId) -> bool {
    let held_up = LazyCell::new(|| inbox.held_up());
    move |tenant| !busy.contains(tenant) && (!inbox.has(tenant) || held_up.contains(tenant))
}
