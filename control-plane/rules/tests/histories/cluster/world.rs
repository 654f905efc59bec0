//! Replicas, dispatchers and a database in virtual time, around the real planner and rules.
//!
//! Times are milliseconds from the start.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use malote_rules::decisions::fleet::Records;
use malote_rules::decisions::{Input, Publication};
use malote_rules::domain::*;
use malote_rules::simulation::{Response, Simulation, StoredTenant};

use super::dispatcher::{Dispatcher, Sickness};
use super::record::Record;
use super::replica::{Replica, Turn, Waiter};

/// Something that happens at some time.
pub enum Happening {
    Submit(usize, Input, Waiter),
    Plan(usize),
    Poll(usize),
    Heartbeat(usize),
    /// A turn has done its work, or has waited for its locks for long enough.
    EndTurn(usize, u64),
    /// The database ends a frozen replica's transactions.
    Abandon(usize),
    /// Somebody other than a turn releases a tenant's lock.
    Unlock(u64),
    /// A dispatcher's request has ended.
    Answer(usize, u64),
    /// A dispatcher gives up on a silent replica.
    Reconnect(usize),
}

pub struct World {
    pub now: u64,
    pub random: Rng,
    pub tenants: Vec<StoredTenant>,
    /// What each tenant's receivers do.
    pub receivers: Vec<Response>,
    pub replicas: Vec<Replica>,
    pub dispatchers: Vec<Dispatcher>,
    pub turns: BTreeMap<u64, Turn>,
    /// For each tenant, the turn that holds its lock and then the turns that wait for it.
    pub locks: BTreeMap<TenantId, Vec<u64>>,
    pub records: Records,
    /// The share of turns that fail.
    pub failing_turns: f64,
    pub record: Record,
    seed: u64,
    zero: Instant,
    /// What has yet to happen, by its time and then by the order in which it was scheduled.
    pub future: BTreeMap<(u64, u64), Happening>,
    numbered: u64,
}

impl World {
    /// A cluster of so many replicas, with no dispatcher and no tenant.
    pub fn new(seed: u64, replicas: usize) -> Self {
        let mut world = Self {
            now: 0,
            random: Rng::with_seed(seed),
            tenants: vec![],
            receivers: vec![],
            replicas: (0..replicas).map(|_| Replica::default()).collect(),
            dispatchers: vec![],
            turns: BTreeMap::new(),
            locks: BTreeMap::new(),
            records: Records::default(),
            failing_turns: 0.0,
            record: Record::default(),
            seed,
            zero: Instant::now(),
            future: BTreeMap::new(),
            numbered: 0,
        };
        for replica in 0..replicas {
            world.after(0, Happening::Poll(replica));
            world.after(1 + replica as u64 * 300, Happening::Heartbeat(replica));
        }
        world
    }

    /// Adds a tenant with so many webhooks, whose receivers all do this.
    pub fn add_tenant(&mut self, policy: Policy, webhooks: usize, receiver: Response) -> usize {
        let no = TenantNo(self.tenants.len() as i32);
        self.tenants
            .push(StoredTenant::new(no, policy, &vec![32; webhooks]));
        self.receivers.push(receiver);
        no.0 as usize
    }

    /// Makes a dispatcher sick, or well.
    pub fn set_sickness(&mut self, dispatcher: usize, sickness: Option<Sickness>) {
        self.dispatchers[dispatcher].sickness = sickness;
    }

    /// Has a batch reach a replica after a delay.
    pub fn publish(
        &mut self,
        after_ms: u64,
        replica: usize,
        events: impl IntoIterator<Item = (usize, NewEvent)>,
    ) {
        let batch: Vec<Publication> = events
            .into_iter()
            .map(|(at, event)| self.tenants[at].publication(event))
            .collect();
        let waiter = Waiter::Publisher {
            since: self.now + after_ms,
        };
        self.after(
            after_ms,
            Happening::Submit(replica, Input::Publish(batch), waiter),
        );
    }

    /// Stops a replica for a while, with whatever locks it has.
    pub fn freeze(&mut self, replica: usize, ms: u64) {
        self.replicas[replica].frozen_until = self.now + ms;
        self.after(5 * SECOND, Happening::Abandon(replica));
        for dispatcher in 0..self.dispatchers.len() {
            self.after(5 * SECOND, Happening::Reconnect(dispatcher));
        }
    }

    /// Has somebody other than a turn hold a tenant's lock for a while. The lock must be free.
    pub fn lock(&mut self, tenant: usize, ms: u64) {
        let holder = self.next_number();
        self.locks
            .insert(self.tenants[tenant].id.clone(), vec![holder]);
        self.after(ms, Happening::Unlock(holder));
    }

    /// Has something happen after a delay.
    pub fn after(&mut self, ms: u64, happening: Happening) {
        let number = self.next_number();
        self.future.insert((self.now + ms, number), happening);
    }

    /// A number that nothing else has.
    pub fn next_number(&mut self) -> u64 {
        self.numbered += 1;
        self.numbered
    }

    /// The replicas' clock.
    pub fn instant(&self) -> Instant {
        self.zero + Duration::from_millis(self.now)
    }

    /// The database's clock.
    pub fn time(&self) -> Time {
        Simulation::START.plus(self.now)
    }
}

impl Happening {
    /// The replica that must not be frozen for this to happen.
    pub fn replica(&self) -> Option<usize> {
        match *self {
            Self::Submit(at, ..)
            | Self::Plan(at)
            | Self::Poll(at)
            | Self::Heartbeat(at)
            | Self::EndTurn(at, _) => Some(at),
            Self::Abandon(_) | Self::Unlock(_) | Self::Answer(..) | Self::Reconnect(_) => None,
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in the history with seed {}, at {} ms", self.seed, self.now);
        }
    }
}
