//! A discrete-event loop in place of the scheduler: it jumps to the next moment at which a turn is
//! needed, and takes that turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::response::Response;
use super::store::{Setup, StoredTenant, play};
use crate::decisions::fleet::{Credit, Offer};
use crate::decisions::weight::WINDOW_ROWS;
use crate::decisions::{Answer, Changes, Command, Grant, Input, Moment, Outcome, Settings};
use crate::domain::{
    Amount, DAY, DEFAULT_CAPACITY, DispatcherTag, NewEvent, Policy, SECOND, TenantId, TenantNo,
    Time,
};

/// Tenants, one dispatcher and a clock. The same seed and inputs give the same history.
#[derive(Clone)]
pub struct Simulation {
    pub settings: Settings,
    /// Whether operators hold the fleet.
    pub held: bool,
    /// The dispatcher's slots.
    pub concurrency: u32,
    now: Time,
    /// A tenant's number is its index here.
    tenants: Vec<StoredTenant>,
    arrivals: BTreeMap<Time, Arrivals>,
    slots_taken: u32,
    random: fastrand::Rng,
}

/// What arrives at one moment.
#[derive(Clone, Default)]
struct Arrivals {
    inputs: Vec<Input>,
    /// How many of the dispatcher's slots become free.
    slots: u32,
}

/// A turn that was taken: all that it was given, and all that it did.
pub struct Turn {
    pub moment: Moment,
    pub dispatcher: Slots,
    pub inputs: Vec<Input>,
    pub answers: Vec<Answer>,
    /// The changes of each tenant that took part.
    pub changes: Vec<Changes>,
}

/// The slots of the simulation's one dispatcher.
#[derive(Clone, Copy)]
pub struct Slots {
    pub all: u64,
    pub free: u64,
}

impl Simulation {
    /// When every simulation begins.
    pub const START: Time = Time(20_000 * DAY as i64);

    /// An installation with the default settings and no tenant.
    pub fn new(seed: u64) -> Self {
        let window = WINDOW_ROWS;
        Self {
            settings: Settings {
                retention_ms: 15 * DAY,
                lease_margin_ms: 10 * SECOND,
                window,
                share: window,
            },
            held: false,
            concurrency: DEFAULT_CAPACITY.slots as u32,
            now: Self::START,
            tenants: vec![],
            arrivals: BTreeMap::new(),
            slots_taken: 0,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    /// The virtual time.
    pub fn now(&self) -> Time {
        self.now
    }

    /// Every tenant, in the order of their numbers.
    pub fn tenants(&self) -> &[StoredTenant] {
        &self.tenants
    }

    /// What is stored about a tenant.
    pub fn tenant(&self, no: TenantNo) -> &StoredTenant {
        &self.tenants[no.0 as usize]
    }

    /// Adds a tenant whose webhooks have these limits on concurrency. They are numbered from 0, and
    /// subscribe to every event.
    pub fn add_tenant(&mut self, policy: Policy, max_concurrencies: &[u32]) -> TenantNo {
        let no = TenantNo(self.tenants.len() as i32);
        self.tenants
            .push(StoredTenant::new(no, policy, max_concurrencies));
        no
    }

    /// Changes a tenant. The next turn follows the change.
    pub fn edit(&mut self, tenant: TenantNo, change: impl FnOnce(&mut Setup)) {
        for webhook in self.tenants[tenant.0 as usize].edit(change) {
            self.submit(
                0,
                Input::Command(
                    self.tenant(tenant).id.clone(),
                    Command::Reconfigure(webhook).into(),
                ),
            );
        }
    }

    /// Gives every webhook a turn, whatever its schedule says.
    pub fn review_all(&mut self) {
        self.tenants.iter_mut().for_each(StoredTenant::review);
    }

    /// Has a batch of a tenant's events arrive after a delay.
    pub fn publish(
        &mut self,
        after_ms: u64,
        tenant: TenantNo,
        events: impl IntoIterator<Item = NewEvent>,
    ) {
        let batch = events
            .into_iter()
            .map(|event| self.tenant(tenant).publication(event));
        self.submit(after_ms, Input::Publish(batch.collect()));
    }

    /// Has an input arrive after a delay.
    pub fn submit(&mut self, after_ms: u64, input: Input) {
        self.arrivals
            .entry(self.now.plus(after_ms))
            .or_default()
            .inputs
            .push(input);
    }

    /// Says what becomes of a lease that was just granted to the dispatcher.
    pub fn respond(&mut self, tenant: &TenantId, grant: &Grant, response: Response) {
        let (took_ms, outcome) = response.outcome(grant);
        self.end_lease(took_ms, tenant, outcome);
    }

    /// Frees a slot of the dispatcher after a delay, and then has the lease's outcome arrive, if it
    /// has one. A consumer's lease takes no slot, and must not be ended this way.
    pub fn end_lease(&mut self, after_ms: u64, tenant: &TenantId, outcome: Option<Outcome>) {
        let arrivals = self.arrivals.entry(self.now.plus(after_ms)).or_default();
        arrivals.slots += 1;
        arrivals
            .inputs
            .extend(outcome.map(|outcome| Input::Outcomes(tenant.clone(), vec![outcome])));
    }

    /// Takes the next turn that is needed by `until`. If there is none, the clock moves there.
    pub fn step(&mut self, until: Time) -> Option<Turn> {
        loop {
            let Some(at) = self.next_at().filter(|at| *at <= until) else {
                self.now = self.now.max(until);
                return None;
            };
            self.now = self.now.max(at);
            let Arrivals { inputs, slots } = self.arrivals.remove(&self.now).unwrap_or_default();
            self.slots_taken -= slots;
            let credit = self.dispatcher().credit();
            let named = |tenant: &StoredTenant| {
                inputs
                    .iter()
                    .flat_map(Input::tenants)
                    .any(|id| *id == tenant.id)
            };
            let due = |tenant: &StoredTenant| {
                self.due_at(tenant, &credit)
                    .is_some_and(|at| at <= self.now)
            };
            let tenants: Vec<_> = self
                .tenants
                .iter()
                .filter(|it| due(it) || named(it))
                .map(|it| it.no)
                .collect();
            if !tenants.is_empty() {
                return Some(self.turn(&tenants, inputs, credit));
            }
        }
    }

    fn turn(&mut self, numbers: &[TenantNo], inputs: Vec<Input>, mut credit: Credit) -> Turn {
        let moment = Moment {
            now: self.now,
            held: self.held,
            seed: self.random.u64(..),
            ..Moment::default()
        };
        let dispatcher = self.dispatcher();
        let mut tenants: Vec<_> = self
            .tenants
            .iter_mut()
            .filter(|tenant| numbers.contains(&tenant.no))
            .collect();
        let (answers, changes) = play(
            &mut tenants,
            &Vec::from_iter(&inputs),
            self.settings,
            &moment,
            &mut credit,
        );
        let grants = changes.iter().flat_map(|tenant| &tenant.grants);
        let pushed = grants.filter(|grant| grant.stream != Grant::TO_CONSUMER);
        self.slots_taken += pushed.count() as u32;
        Turn {
            moment,
            dispatcher,
            inputs,
            answers,
            changes,
        }
    }

    fn next_at(&self) -> Option<Time> {
        let credit = self.dispatcher().credit();
        let due = self
            .tenants
            .iter()
            .filter_map(|tenant| self.due_at(tenant, &credit));
        due.chain(self.arrivals.keys().next().copied()).min()
    }

    /// When a tenant needs a turn without an input.
    fn due_at(&self, StoredTenant { state, .. }: &StoredTenant, credit: &Credit) -> Option<Time> {
        let send_at = credit
            .send_at(&state.schedule, state.totals.in_flight)
            .filter(|_| !self.held);
        Time::earliest(state.schedule.chore_at, send_at)
    }

    fn dispatcher(&self) -> Slots {
        Slots {
            all: self.concurrency.into(),
            free: self.concurrency.saturating_sub(self.slots_taken).into(),
        }
    }
}

impl Slots {
    /// The dispatcher's credit. It is short of slots at times, but never of bytes.
    pub fn credit(self) -> Credit {
        let offer = Offer::new(
            0,
            DispatcherTag(0),
            Amount {
                slots: self.all,
                bytes: 1 << 40,
            },
        );
        offer.add(Amount {
            slots: self.free,
            bytes: 1 << 40,
        });
        Credit::new([Arc::new(offer)].into())
    }
}
