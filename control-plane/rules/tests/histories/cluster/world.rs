//! Replicas, dispatchers and a database in virtual time. The planner and the rules are the real ones.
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
    RollCall(usize),
    /// A turn has done its work, or has waited for its locks for long enough.
    EndTurn(usize, u64),
    /// The database ends a frozen replica's transactions.
    Abandon(usize),
    /// A lock that is no turn's is let go.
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
    /// The turn that has each tenant's lock, and those in line for it.
    pub locks: BTreeMap<TenantId, Vec<u64>>,
    pub records: Records,
    /// The share of turns that fail.
    pub failing_turns: f64,
    pub record: Record,
    seed: u64,
    zero: Instant,
    future: BTreeMap<(u64, u64), Happening>,
    numbered: u64,
}

impl World {
    /// So many replicas, with no dispatcher and no tenant.
    pub fn new(seed: u64, replicas: usize) -> Self {
        let (tenants, receivers, dispatchers, turns, locks, records, record, future) =
            Default::default();
        let mut world = Self {
            now: 0,
            random: Rng::with_seed(seed),
            tenants,
            receivers,
            replicas: (0..replicas).map(|_| Replica::default()).collect(),
            dispatchers,
            turns,
            locks,
            records,
            failing_turns: 0.0,
            record,
            seed,
            zero: Instant::now(),
            future,
            numbered: 0,
        };
        for replica in 0..replicas {
            world.after(0, Happening::Poll(replica));
            world.after(1 + replica as u64 * 300, Happening::RollCall(replica));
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

    /// Adds a healthy dispatcher to a replica.
    pub fn add_dispatcher(&mut self, replica: usize, slots: u64) {
        let tag = DispatcherTag(self.dispatchers.len() as u32);
        self.dispatchers.push(Dispatcher::new(
            tag,
            Amount {
                slots,
                bytes: 64 << 20,
            },
        ));
        self.connect(self.dispatchers.len() - 1, replica);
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

    /// Has somebody else lock a tenant, which is free, for a while.
    pub fn lock(&mut self, tenant: usize, ms: u64) {
        let holder = self.next_number();
        self.locks
            .insert(self.tenants[tenant].id.clone(), vec![holder]);
        self.after(ms, Happening::Unlock(holder));
    }

    /// Lets time pass.
    pub fn run(&mut self, ms: u64) {
        let until = self.now + ms;
        while let Some(next) = self
            .future
            .first_entry()
            .filter(|next| next.key().0 <= until)
        {
            let ((at, _), happening) = next.remove_entry();
            self.now = at;
            match happening
                .replica()
                .map(|replica| self.replicas[replica].frozen_until)
                .filter(|thaw| *thaw > at)
            {
                Some(thaw) => self.after(thaw - at, happening),
                None => self.happen(happening),
            }
        }
        self.now = until;
    }

    /// Runs until every delivery has ended and all is quiet, and checks that this happens.
    pub fn settle(&mut self) {
        let deadline = self.now + 10 * MINUTE;
        let is_quiet = |world: &Self| {
            world.tenants.iter().all(|tenant| {
                tenant
                    .webhooks
                    .values()
                    .all(|state| state.backlog.floor.is_none())
            }) && world
                .replicas
                .iter()
                .all(|replica| replica.planner.is_clear())
                && world.dispatchers.iter().all(Dispatcher::is_idle)
                && !world
                    .future
                    .values()
                    .any(|happening| matches!(happening, Happening::Submit(..)))
        };
        while !is_quiet(self) {
            assert!(self.now < deadline, "work is stranded");
            self.run(200);
        }
        self.dispatchers.iter().for_each(Dispatcher::check_credit);
        self.record.check_the_end();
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

    /// The database's.
    pub fn time(&self) -> Time {
        Simulation::START.plus(self.now)
    }

    fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Submit(replica, input, waiter) => self.submit(replica, input, waiter),
            Happening::Plan(replica) => self.plan_if_asked(replica),
            Happening::Poll(replica) => self.poll(replica),
            Happening::RollCall(replica) => self.heartbeat(replica),
            Happening::EndTurn(_, turn) => self.end_turn(turn),
            Happening::Abandon(replica) => self.abandon_turns(replica),
            Happening::Unlock(holder) => self.unlock(holder),
            Happening::Answer(dispatcher, request) => self.end_request(dispatcher, request),
            Happening::Reconnect(dispatcher) => self.reconnect(dispatcher),
        }
    }
}

impl Happening {
    /// The replica that has to be awake for it.
    fn replica(&self) -> Option<usize> {
        match *self {
            Self::Submit(at, ..)
            | Self::Plan(at)
            | Self::Poll(at)
            | Self::RollCall(at)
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
