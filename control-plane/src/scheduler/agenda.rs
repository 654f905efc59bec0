//! Tenants whose work is due, or will be before the next poll.
//!
//! It is only a hint, from the poll and from this replica's own turns. The schedules in the database are the truth.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::domain::{Schedule, TenantId, Time};
use crate::limits;
use crate::store::due::Due;

/// How many slots a replica's dispatchers have free.
#[derive(Clone, Copy)]
pub struct Slots {
    /// For any webhook.
    pub open: usize,
    /// For webhooks with nothing in flight.
    pub for_idle: usize,
}

/// The tenants that need a turn soon.
pub struct Agenda {
    tenants: HashMap<TenantId, Schedule>,
    snoozed: HashMap<TenantId, Instant>,
    /// How often in a row a tenant's due work found it locked.
    misses: HashMap<TenantId, u32>,
    held: bool,
    /// A reading of the database's clock, and an instant that was no earlier.
    clock: (Time, Instant),
}

impl Default for Agenda {
    fn default() -> Self {
        let (tenants, snoozed, misses) = Default::default();
        Self { tenants, snoozed, misses, held: false, clock: (Time(0), Instant::now()) }
    }
}

impl Agenda {
    /// Sets the clock and the hold from a reading of the database.
    pub fn observe(&mut self, now: Time, read_by: Instant, held: bool) {
        if read_by >= self.clock.1 {
            (self.clock, self.held) = ((now, read_by), held);
        }
    }

    /// Adds what a poll found. It may be older than what a turn has noted, so it only ever makes things earlier.
    pub fn merge(&mut self, due: Due) {
        let now = Instant::now();
        self.observe(due.now, due.read_by, due.held);
        self.snoozed.retain(|_, until| *until > now);
        for (tenant, found) in due.tenants.into_iter().filter(|(tenant, _)| !self.snoozed.contains_key(tenant)) {
            let known = self.tenants.entry(tenant).or_default();
            *known = Schedule {
                chore_at: Time::earliest(known.chore_at, found.chore_at),
                send_at: Time::earliest(known.send_at, found.send_at),
                idle_send_at: Time::earliest(known.idle_send_at, found.idle_send_at),
                in_flight: found.in_flight,
            };
        }
        self.misses.retain(|tenant, _| self.tenants.contains_key(tenant));
    }

    /// Notes the schedule that a turn committed.
    pub fn note(&mut self, tenant: TenantId, schedule: Schedule) {
        self.misses.remove(&tenant);
        let horizon = self.time(Instant::now() + limits::IDLE_POLL_INTERVAL);
        match Time::earliest(schedule.chore_at, schedule.send_at) {
            Some(at) if at <= horizon => self.tenants.insert(tenant, schedule),
            _ => self.tenants.remove(&tenant),
        };
    }

    /// Notes that a tenant's due work found it locked. The next poll brings it up again.
    pub fn miss(&mut self, tenant: TenantId) {
        *self.misses.entry(tenant).or_default() += 1;
    }

    /// Takes a `free` tenant that keeps being locked. A replica with no slots may be publishing for it without a break.
    pub fn take_unlucky(&mut self, free: impl Fn(&TenantId) -> bool) -> Option<TenantId> {
        let ready = |tenant: &_, misses: &mut _| *misses >= limits::MISSES_BEFORE_QUEUEING && free(tenant);
        self.misses.extract_if(ready).next().map(|(tenant, _)| tenant)
    }

    /// Leaves a tenant alone for a while.
    pub fn snooze(&mut self, tenant: TenantId) {
        self.snoozed.insert(tenant, Instant::now() + limits::TENANT_SNOOZE);
    }

    /// Takes the `free` tenants with a chore due, longest due first.
    pub fn take_chores(&mut self, now: Instant, free: impl Fn(&TenantId) -> bool) -> Vec<TenantId> {
        let now = self.time(now);
        self.take(limits::TENANTS_PER_TURN, free, |schedule| Some((0, schedule.chore_at.filter(|at| *at <= now)?)))
    }

    /// Takes the `free` tenants that could use a slot now, fewest in flight first.
    pub fn take_sends(&mut self, now: Instant, slots: Slots, free: impl Fn(&TenantId) -> bool) -> Vec<TenantId> {
        let (now, held) = (self.time(now), self.held);
        self.take(limits::TENANTS_PER_TURN.min(slots.for_idle), free, |schedule| {
            Some((schedule.in_flight, send_at(schedule, slots, held).filter(|at| *at <= now)?))
        })
    }

    /// When something next falls due that is not due yet.
    pub fn next_at(&self, now: Instant, slots: Slots) -> Option<Instant> {
        let time = self.time(now);
        let times = self.tenants.values().flat_map(|schedule| [schedule.chore_at, send_at(schedule, slots, self.held)]);
        times.flatten().filter(|at| *at > time).min().map(|at| now + Duration::from_millis(at.since(time)))
    }

    fn take(
        &mut self,
        most: usize,
        free: impl Fn(&TenantId) -> bool,
        rank: impl Fn(&Schedule) -> Option<(u32, Time)>,
    ) -> Vec<TenantId> {
        let ranked = self.tenants.iter().filter_map(|(tenant, schedule)| Some((rank(schedule)?, tenant)));
        let mut due: Vec<_> = ranked.filter(|(_, tenant)| free(tenant)).collect();
        if due.len() > most {
            due.select_nth_unstable(most);
        }
        let taken: Vec<_> = due.into_iter().take(most).map(|(_, tenant)| tenant.clone()).collect();
        for tenant in &taken {
            self.tenants.remove(tenant);
        }
        taken
    }

    /// The database's time at an instant, erring early, so that what seems due is.
    fn time(&self, at: Instant) -> Time {
        self.clock.0.plus((at - self.clock.1).as_millis() as u64)
    }
}

/// From when a tenant could use one of these slots.
fn send_at(schedule: &Schedule, slots: Slots, held: bool) -> Option<Time> {
    match slots {
        _ if held => None,
        Slots { open: 1.., .. } => schedule.send_at,
        Slots { for_idle: 1.., .. } => schedule.idle_send_at,
        _ => None,
    }
}
