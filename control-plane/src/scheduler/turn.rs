//! One transaction: lock, load, decide, write. Only after its commit are callers answered and leases sent.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::configs::Config;
use super::streams::{Outlets, Parcel};
use super::{Scheduler, lock};
use crate::domain::{ErrorKind, Event, Seq, TenantId, TenantNo};
use crate::rules::{Answer, Changes, Input, Moment, Outcome, Window};
use crate::store::turn::Locks;
use crate::store::{self, Connection, Database, Error};

/// A transaction that holds tenants' locks.
pub struct Turn {
    pub connection: Connection,
    pub locks: Locks,
    /// Whether the transaction has changed its tenants' configuration, which then bypasses the cache.
    pub reconfigured: bool,
    /// The database's clock was read between these two.
    started: Instant,
    pub locked_by: Instant,
    scheduler: Scheduler,
}

impl Turn {
    /// Locks tenants, as [`store::turn::lock`] does.
    pub async fn begin(
        scheduler: &Scheduler,
        database: &Database,
        tenants: &Vec<TenantId>,
        patience: Option<Duration>,
    ) -> Result<Self, Error> {
        let connection = database.connect().await?;
        let started = Instant::now();
        let locks = store::turn::lock(&connection, tenants, patience).await?;
        Ok(Self {
            connection,
            locks,
            reconfigured: false,
            started,
            locked_by: Instant::now(),
            scheduler: scheduler.clone(),
        })
    }

    /// Carries out the inputs and all that is due, commits, and returns each input's answer.
    pub async fn play(self, inputs: &[&Input]) -> Result<Vec<Answer>, Error> {
        let Self { connection, locks: Locks { now, held, tenants, .. }, reconfigured, started, locked_by, scheduler } =
            self;
        let shared = &*scheduler.0;

        let configs = shared.configs.get(&connection, &tenants, reconfigured).await?;
        let tenants = tenants.into_iter().filter_map(|tenant| Some((configs.get(&tenant.no)?.rules.clone(), tenant)));
        let tenants = tenants.map(|(config, tenant)| (tenant, config)).collect();
        let loaded = store::turn::load(&connection, tenants, inputs, shared.settings.duplicates_from(now)).await?;

        let mut window = Window::open(shared.settings, Moment { now, held, seed: fastrand::u64(..) }, loaded);
        let answers: Vec<_> = inputs.iter().map(|input| window.apply(input)).collect();
        let mut outlets = Outlets::new(&scheduler);
        loop {
            let scans = outlets.spend_credit(|credit| window.decide(credit));
            if scans.is_empty() {
                break;
            }
            for (scan, rows) in scans.iter().zip(store::queue::scan(&connection, &scans).await?) {
                window.supply(scan, rows);
            }
        }
        let changes = window.close();

        let stored = store::turn::commit(connection, &changes, &unread_events(&changes)).await;
        let stored = stored.inspect_err(|error| hand_back_if_committed(error, &changes, &scheduler))?;
        outlets.send(parcels(&changes, stored, &configs, started));
        count(&changes, &answers, started);

        let agenda = &mut lock(&shared.desk).agenda;
        agenda.observe(now, locked_by, held);
        changes.into_iter().for_each(|tenant| agenda.note(tenant.id, tenant.state.schedule));
        Ok(answers)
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

fn parcels(
    changes: &[Changes],
    stored: Vec<(TenantNo, Event)>,
    configs: &HashMap<TenantNo, Arc<Config>>,
    started: Instant,
) -> Vec<Parcel> {
    let stored: HashMap<_, _> = stored.into_iter().map(|(tenant, event)| ((tenant, event.seq), event)).collect();
    let mut parcels = vec![];
    for tenant in changes {
        for &grant in &tenant.grants {
            let seq = grant.delivery.seq;
            let event = new_event(tenant, seq).or_else(|| stored.get(&(tenant.no, seq)));
            let destination =
                configs.get(&tenant.no).and_then(|config| config.destinations.get(&grant.delivery.webhook));
            let Some((event, destination)) = event.cloned().zip(destination.cloned()) else {
                tracing::error!(tenant = %tenant.id, delivery = %grant.delivery, "a leased delivery has no event");
                continue;
            };
            parcels.push(Parcel { tenant: tenant.id.clone(), grant, event, destination, granted_after: started });
        }
    }
    parcels
}

/// A commit with no answer may have gone through. Its leases were not sent, so they need not run out first.
fn hand_back_if_committed(error: &Error, changes: &[Changes], scheduler: &Scheduler) {
    if matches!(error, Error::Unreachable(_)) {
        let grants =
            changes.iter().flat_map(|tenant| tenant.grants.iter().map(move |grant| (tenant.id.clone(), grant)));
        scheduler.hand_back(grants.map(|(tenant, grant)| (tenant, Outcome::handed_back(grant))).collect());
    }
}

fn count(changes: &[Changes], answers: &[Answer], started: Instant) {
    let events = answers.iter().map(|answer| match answer {
        Answer::Published(results) => results.iter().filter(|result| !result.duplicate).count() as u64,
        _ => 0,
    });
    metrics::counter!("malote_events_total").increment(events.sum());
    let attempts = changes.iter().flat_map(|tenant| &tenant.attempts);
    tally("malote_attempts_total", "result", attempts.map(|kind| kind.map_or("success", ErrorKind::as_str)));
    let finished = changes.iter().flat_map(|tenant| &tenant.finished);
    tally("malote_deliveries_total", "status", finished.map(|delivery| delivery.ending.as_str()));
    metrics::histogram!("malote_turn_seconds").record(started.elapsed());
}

fn tally(counter: &'static str, label: &'static str, values: impl Iterator<Item = &'static str>) {
    for same in Vec::from_iter(values).chunk_by(|a, b| a == b) {
        metrics::counter!(counter, label => same[0]).increment(same.len() as u64);
    }
}
