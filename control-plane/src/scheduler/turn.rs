//! One transaction: lock, load, decide, write. Only after its commit are callers answered and leases sent.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::planner::{Progress, Reading};
use super::streams::Leased;
use super::{Scheduler, figures, lock};
use crate::destination::Destination;
use crate::domain::{Event, Seq, TenantConfig, TenantId, TenantNo, Time, WebhookNo};
use crate::rules::{Answer, Changes, Fate, Input, Moment, Outcome, Selection, Settings, Window};
use crate::store::locks::{self, Locked, Locks};
use crate::store::{self, Connection, Error};

/// A transaction that holds tenants' locks.
pub struct Turn {
    connection: Connection,
    locks: Locks,
    /// The database's clock was read between these two.
    started: Instant,
    locked_by: Instant,
    scheduler: Scheduler,
}

impl Turn {
    /// Locks tenants, as [`locks::begin`] does.
    pub async fn begin(
        scheduler: &Scheduler,
        connection: Connection,
        tenants: &[TenantId],
        patience: Option<Duration>,
    ) -> Result<Self, Error> {
        let started = Instant::now();
        let locks = locks::begin(&connection, tenants, patience).await?;
        Ok(Self { connection, locks, started, locked_by: Instant::now(), scheduler: scheduler.clone() })
    }

    /// Reads its tenants anew, after the transaction has changed them.
    pub async fn reread(&mut self) -> Result<(), Error> {
        self.locks.tenants = locks::reread(&self.connection, self.locked()).await?;
        Ok(())
    }

    /// The tenants that it has locked.
    pub fn locked(&self) -> &[Locked] {
        &self.locks.tenants
    }

    /// Their ids.
    pub fn tenants(&self) -> impl Iterator<Item = &TenantId> {
        self.locked().iter().map(|tenant| &tenant.id)
    }

    /// The tenants that exist, but that somebody else has locked.
    pub fn missed(&self) -> impl Iterator<Item = &TenantId> {
        self.locks.missed.iter()
    }

    /// The database's time when the locks were had.
    pub fn now(&self) -> Time {
        self.locks.now
    }

    /// For statements besides its own.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Goes on as a plain transaction.
    pub fn into_connection(self) -> Connection {
        self.connection
    }

    /// Leaves out the tenants that would have more than so many webhooks loaded for a new policy, and returns them.
    pub fn leave_out_reviews(&mut self, most: usize) -> BTreeSet<TenantId> {
        let large = |tenant: &mut Locked| tenant.webhook_count > most && tenant.needs_review();
        self.locks.tenants.extract_if(.., large).map(|tenant| tenant.id).collect()
    }

    /// Carries out the inputs and what is due, commits, and sends the leases. Returns each input's answer.
    pub async fn play(
        self,
        inputs: &[&Input],
        settings: Settings,
        outcomes_waiting: Vec<TenantId>,
    ) -> Result<(Vec<Answer>, Vec<Progress>), Error> {
        let Self { connection, locks: Locks { now, held, recalls, tenants, .. }, started, locked_by, scheduler } = self;
        let shared = &*scheduler.0;
        let recovery = lock(&shared.planner).observe(Reading { now, by: locked_by, held });
        let outlets = lock(&shared.streams).outlets();
        let (mut credit, roster) = (outlets.credit(), outlets.roster());
        let moment = Moment { now, held, seed: fastrand::u64(..), roster, recovery, outcomes_waiting };

        let recalls = shared.caches.recalls(&connection, recalls).await?;
        let configs = tenants.iter().map(|tenant| shared.caches.config(tenant, recalls.of(tenant.no)));
        let configs = configs.collect::<Result<Vec<_>, _>>()?;
        let described = tenants.iter().zip(&configs).map(|(tenant, config)| (&tenant.id, &tenant.state, config));
        let selections = Selection::of_all(described, inputs, settings, &moment, &credit);
        let by_tenant: HashMap<TenantNo, TenantConfig> = tenants.iter().map(|it| it.no).zip(configs.clone()).collect();
        let tenants = tenants.into_iter().zip(configs).zip(selections).map(|((a, b), c)| (a, b, c)).collect();
        let loaded = store::turn::load(&connection, tenants, inputs, settings.duplicates_from(now)).await?;

        let mut window = Window::open(settings, &moment, loaded);
        let answers: Vec<_> = inputs.iter().map(|input| window.apply(input)).collect();
        while let scans @ [_, ..] = &window.decide(&mut credit)[..] {
            for (scan, rows) in scans.iter().zip(store::queue::scan(&connection, scans).await?) {
                window.supply(scan, rows);
            }
        }
        let changes = window.close();

        let destinations = shared.caches.destinations(&connection, &changes, &by_tenant).await?;
        let stored = store::turn::commit(connection, &changes, &unread_events(&changes)).await;
        let stored = stored.inspect_err(|error| withdraw_if_committed(error, &changes, &scheduler))?;
        credit.keep();
        outlets.send(leases(&changes, stored, &destinations, started));
        lock(&shared.streams).add_evidence(changes.iter().flat_map(|tenant| &tenant.evidence));
        let traffic = figures::count(inputs, &answers, &changes, started);
        lock(&shared.traffic).add(traffic);
        Ok((answers, changes.iter().map(Progress::from).collect()))
    }
}

/// The events of the leased deliveries that this turn did not create. The others are still in memory.
fn unread_events(changes: &[Changes]) -> Vec<(TenantNo, Seq)> {
    let leased = changes.iter().flat_map(|tenant| tenant.grants.iter().map(move |grant| (tenant, grant.delivery.seq)));
    let mut unread: Vec<_> =
        leased.filter(|(tenant, seq)| new_event(tenant, *seq).is_none()).map(|(t, seq)| (t.no, seq)).collect();
    unread.sort_unstable();
    unread.dedup();
    unread
}

fn new_event(tenant: &Changes, seq: Seq) -> Option<&Event> {
    tenant.events.binary_search_by_key(&seq, |event| event.seq).ok().map(|position| &tenant.events[position])
}

fn leases(
    changes: &[Changes],
    stored: Vec<(TenantNo, Event)>,
    destinations: &HashMap<WebhookNo, Arc<Destination>>,
    started: Instant,
) -> Vec<Leased> {
    let stored: HashMap<_, _> = stored.into_iter().map(|(tenant, event)| ((tenant, event.seq), event)).collect();
    let mut leases = vec![];
    for tenant in changes {
        for &grant in &tenant.grants {
            let seq = grant.delivery.seq;
            let event = new_event(tenant, seq).or_else(|| stored.get(&(tenant.no, seq))).cloned();
            let destination = destinations.get(&grant.delivery.webhook).cloned();
            let Some((event, destination)) = event.zip(destination) else {
                tracing::error!(tenant = %tenant.id, delivery = %grant.delivery, "a leased delivery has no event");
                continue;
            };
            leases.push(Leased { tenant: tenant.id.clone(), grant, event, destination, granted_after: started });
        }
    }
    leases
}

/// A commit with no answer may have gone through. Its leases were not sent, so they need not run out first.
fn withdraw_if_committed(error: &Error, changes: &[Changes], scheduler: &Scheduler) {
    if matches!(error, Error::Unreachable(_)) {
        let withdrawn = |tenant: &Changes| {
            Vec::from_iter(tenant.grants.iter().map(|grant| (tenant.id.clone(), Outcome::of(grant, Fate::Withdrawn))))
        };
        scheduler.withdraw(changes.iter().flat_map(withdrawn).collect());
    }
}
