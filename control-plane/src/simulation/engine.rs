//! The loop that stands in for the scheduler: it jumps to the next moment at which a turn is needed, and takes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Response, StoredTenant};
use crate::domain::{DAY, Policy, SECOND, Subscription, TenantConfig, TenantId, TenantNo, Time, WebhookNo};
use crate::limits;
use crate::rules::{Answer, Changes, Credit, Grant, Input, Moment, Offer, Settings, Window};

/// Tenants, one dispatcher and a clock. The same seed and inputs give the same history.
#[derive(Clone)]
pub struct Simulation {
    pub settings: Settings,
    /// Whether operators hold the fleet.
    pub held: bool,
    /// The dispatcher's slots.
    pub concurrency: u32,
    now: Time,
    /// Each at the position of its number.
    tenants: Vec<StoredTenant>,
    /// Tenants that get a turn at once, as after an edit.
    edited: Vec<TenantNo>,
    arrivals: BTreeMap<Time, Arrivals>,
    slots_taken: u32,
    random: fastrand::Rng,
}

/// What arrives at one moment.
#[derive(Clone, Default)]
struct Arrivals {
    inputs: Vec<Input>,
    slots: u32,
}

/// A turn that was taken: all that it was given, and all that it did.
pub struct Turn {
    pub moment: Moment,
    pub credit: Credit,
    pub inputs: Vec<Input>,
    pub answers: Vec<Answer>,
    /// One for each tenant that took part.
    pub changes: Vec<Changes>,
}

impl Simulation {
    /// When every simulation begins.
    pub const START: Time = Time(20_000 * DAY as i64);

    /// An installation with the default settings and no tenant.
    pub fn new(seed: u64) -> Self {
        Self {
            settings: Settings { retention_ms: 15 * DAY, lease_margin_ms: 10 * SECOND, window: limits::WINDOW_ROWS },
            held: false,
            concurrency: limits::DEFAULT_CONCURRENCY as u32,
            now: Self::START,
            tenants: vec![],
            edited: vec![],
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

    /// Adds a tenant whose webhooks, numbered from 0, want every event and have these limits on concurrency.
    pub fn add_tenant(&mut self, policy: Policy, max_concurrencies: &[u32]) -> TenantNo {
        let subscription = |&max_concurrency| Subscription {
            event_types: vec!["*".into()],
            filter: None,
            max_concurrency,
            url_version: 0,
        };
        let webhooks = (0..).map(WebhookNo).zip(max_concurrencies.iter().map(subscription)).collect();
        let no = TenantNo(self.tenants.len() as i32);
        let id = TenantId(format!("tenant-{}", no.0).into());
        self.tenants.push(StoredTenant::new(id, no, TenantConfig { policy, plan_has_webhooks: true, webhooks }));
        no
    }

    /// A tenant's configuration, to be changed. The next turn follows the change.
    pub fn edit(&mut self, tenant: TenantNo) -> &mut TenantConfig {
        self.edited.push(tenant);
        Arc::make_mut(&mut self.tenants[tenant.0 as usize].config)
    }

    /// Has an input arrive after a delay.
    pub fn submit(&mut self, after_ms: u64, input: Input) {
        self.arrivals.entry(self.now.plus(after_ms)).or_default().inputs.push(input);
    }

    /// Says what becomes of a lease that was just granted. Until then it keeps its slot.
    pub fn respond(&mut self, tenant: &TenantId, grant: &Grant, response: Response) {
        let (took_ms, outcome) = response.outcome(grant);
        let arrivals = self.arrivals.entry(self.now.plus(took_ms)).or_default();
        arrivals.slots += 1;
        arrivals.inputs.extend(outcome.map(|outcome| Input::Outcomes(tenant.clone(), vec![outcome])));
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
            let credit = self.credit();
            let named = |tenant: &StoredTenant| inputs.iter().flat_map(Input::tenants).any(|id| *id == tenant.id);
            let due = |tenant: &StoredTenant| self.due_at(tenant, &credit).is_some_and(|at| at <= self.now);
            let tenants: Vec<_> = self.tenants.iter().filter(|it| due(it) || named(it)).map(|it| it.no).collect();
            if !tenants.is_empty() {
                return Some(self.turn(&tenants, inputs, credit));
            }
        }
    }

    fn turn(&mut self, tenants: &[TenantNo], inputs: Vec<Input>, credit: Credit) -> Turn {
        let moment = Moment { now: self.now, held: self.held, seed: self.random.u64(..) };
        let loaded = tenants.iter().map(|no| self.tenants[no.0 as usize].load(&inputs)).collect();
        let mut window = Window::open(self.settings, moment, loaded);
        let answers: Vec<_> = inputs.iter().map(|input| window.apply(input)).collect();
        let mut left = credit.clone();
        while let scans @ [_, ..] = &window.decide(&mut left)[..] {
            scans.iter().for_each(|scan| window.supply(scan, self.tenant(scan.tenant).scan(scan)));
        }
        let changes = window.close();
        for tenant in &changes {
            self.tenants[tenant.no.0 as usize].commit(tenant);
            self.slots_taken += tenant.grants.len() as u32;
        }
        self.edited.clear();
        for (input, _) in inputs.iter().zip(&answers).filter(|(_, answer)| **answer == Answer::Deferred) {
            self.submit(0, input.clone());
        }
        Turn { moment, credit, inputs, answers, changes }
    }

    fn next_at(&self) -> Option<Time> {
        let credit = self.credit();
        let due = self.tenants.iter().filter_map(|tenant| self.due_at(tenant, &credit));
        due.chain(self.arrivals.keys().next().copied()).min()
    }

    /// When a tenant needs a turn without an input.
    fn due_at(&self, tenant: &StoredTenant, credit: &Credit) -> Option<Time> {
        let schedule = &tenant.state.schedule;
        let send_at = match (credit.slots(false), credit.slots(true)) {
            _ if self.edited.contains(&tenant.no) => Some(self.now),
            _ if self.held => None,
            (1.., _) => schedule.send_at,
            (0, 1..) => schedule.idle_send_at,
            (0, 0) => None,
        };
        Time::earliest(schedule.chore_at, send_at)
    }

    /// The dispatcher is short of slots at times, but never of bytes.
    fn credit(&self) -> Credit {
        let mut credit = Credit(vec![Offer::new(0, self.concurrency, 0)]);
        credit.add(0, self.concurrency.saturating_sub(self.slots_taken), i64::MAX);
        credit
    }
}
