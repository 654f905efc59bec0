//! One transaction: lock, load, decide, write. Only after its commit are callers answered and leases sent.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use malote_rules::decisions::{Answer, Changes, Fate, Input, Moment, Outcome, Reply, Settings};
use malote_rules::domain::{Seq, ShardNo, TenantConfig, TenantId, TenantNo, Time};
use malote_rules::planner::{Progress, Reading};
use malote_rules::turn::{self, Decided};
use malote_store::idempotency::Call;
use malote_store::timeouts::CLOCK_TOLERANCE;
use malote_store::turn::LockedTables;
use malote_store::turn::locks::{self, Locked, Locks};
use malote_store::turn::named::Names;
use malote_store::{self as store, Connection, Error};

use super::leases::{self, Leased, Leases};
use super::{Scheduler, figures, lock};

/// A transaction that holds tenants' locks.
pub struct Turn {
    connection: Connection,
    locks: Locks,
    /// The database's clock was read between these two.
    started: Instant,
    locked_by: Instant,
    scheduler: Scheduler,
    /// The call, if it has an idempotency key, that the delivery which this turn creates is stored under.
    pub(super) call: Option<Call>,
}

/// What a committed turn leaves to its caller.
pub struct Played {
    /// One for each input.
    pub answers: Vec<Answer>,
    pub progress: Vec<Progress>,
    /// The leases for the consumer whose pull was among the inputs.
    pub pulled: Vec<Leased>,
}

impl Turn {
    /// Locks tenants, as [`locks::begin`] does, and reads ahead for these inputs.
    pub async fn begin(
        scheduler: &Scheduler,
        connection: Connection,
        tenants: &[TenantId],
        patience: Option<Duration>,
        ahead: &[&Input],
    ) -> Result<Self, Error> {
        let (Scheduler(shared), started) = (scheduler, Instant::now());
        // The guard admits no database whose clock is further from this replica's.
        let (about_now, slack) = (
            Time(jiff::Timestamp::now().as_millisecond()),
            CLOCK_TOLERANCE.as_millis() as u64,
        );
        let seqs = shared.settings.duplicates_from(about_now.minus(slack))
            ..=Seq::first_at(about_now.plus(slack));
        let names = Names::of(ahead, |tenant| shared.caches.number(tenant), seqs);
        let locks = locks::begin(&connection, tenants, patience, names).await?;
        if !ahead.is_empty() {
            locks
                .tenants
                .iter()
                .for_each(|tenant| shared.caches.note_number(tenant));
        }
        Ok(Self {
            connection,
            locks,
            started,
            locked_by: Instant::now(),
            scheduler: scheduler.clone(),
            call: None,
        })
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
        self.locks
            .tenants
            .extract_if(.., large)
            .map(|tenant| tenant.id)
            .collect()
    }

    /// Carries out the inputs and what is due, commits, and sends the leases.
    pub async fn play(
        self,
        inputs: &[&Input],
        settings: Settings,
        outcomes_waiting: Vec<TenantId>,
    ) -> Result<Played, Error> {
        let Self {
            connection,
            locks,
            started,
            locked_by,
            scheduler,
            call,
        } = self;
        let Locks {
            now,
            held,
            recalls,
            retention,
            tenants,
            ahead,
            ..
        } = locks;
        let settings = Settings {
            retention_ms: retention.ms,
            ..settings
        };
        let (shared, shard) = (&*scheduler.0, scheduler.shard(connection.shard()));
        let recovery = lock(&shard.planner).observe(Reading {
            now,
            by: locked_by,
            held,
        });
        let outlets = lock(&shared.streams).outlets();
        let (mut credit, roster) = (outlets.credit(), outlets.roster());
        let moment = Moment {
            now,
            held,
            seed: fastrand::u64(..),
            roster,
            recovery,
            outcomes_waiting,
        };

        let recalls = shard.recalls.get(&connection, recalls).await?;
        let mut configured = Vec::with_capacity(tenants.len());
        for tenant in tenants {
            let config = shared.caches.config(&tenant, recalls.of(tenant.no))?;
            configured.push((tenant, config));
        }
        let by_tenant: HashMap<TenantNo, TenantConfig> = configured
            .iter()
            .map(|(tenant, config)| (tenant.no, config.clone()))
            .collect();
        let mut tables = LockedTables::new(&connection, configured, ahead);
        let Decided { answers, changes } =
            turn::decide(&mut tables, inputs, settings, &moment, &mut credit).await?;
        let addresses = tables.into_addresses();
        if let (Some(call), [Answer::Reply(Reply::Created(id)), ..]) = (call, &answers[..]) {
            call.note(&connection, &id.to_string()).await?;
        }

        let destinations = shared
            .caches
            .destinations(&connection, &changes, &by_tenant)
            .await?;
        let stored = store::turn::commit(
            connection,
            &changes,
            &addresses,
            &leases::unread_events(&changes),
        )
        .await;
        let stored = stored
            .inspect_err(|error| withdraw_if_committed(error, shard.no, &changes, &scheduler))?;
        credit.keep();
        let Leases { ready, too_big } =
            Leases::new(shard.no, &changes, stored, &destinations, started);
        if !too_big.is_empty() {
            too_big.iter().for_each(|(_, grant)| outlets.refund(grant));
            let outcome = |(tenant, grant)| ((shard.no, tenant), leases::too_big(&grant));
            scheduler.withdraw(too_big.into_iter().map(outcome).collect());
        }
        let pulled = outlets.send(ready);
        let states = changes.iter().flat_map(|tenant| &tenant.webhooks);
        shared.consumers.wake(
            states
                .filter(|(_, it)| it.schedule.pull_at.is_some_and(|at| at <= now))
                .map(|(no, _)| *no),
        );
        lock(&shared.streams).add_evidence(changes.iter().flat_map(|tenant| &tenant.evidence));
        let traffic = figures::count(inputs, &answers, &changes, started);
        lock(&shared.traffic).add(traffic);
        Ok(Played {
            answers,
            progress: changes.iter().map(Progress::from).collect(),
            pulled,
        })
    }
}

/// A commit with no answer may have gone through. Its leases were not sent, so they need not run out first.
fn withdraw_if_committed(
    error: &Error,
    shard: ShardNo,
    changes: &[Changes],
    scheduler: &Scheduler,
) {
    if matches!(error, Error::Unreachable(_)) {
        let withdrawn = |tenant: &Changes| {
            let outcomes = tenant
                .grants
                .iter()
                .map(|grant| Outcome::of(grant, Fate::Withdrawn));
            Vec::from_iter(outcomes.map(|outcome| ((shard, tenant.id.clone()), outcome)))
        };
        scheduler.withdraw(changes.iter().flat_map(withdrawn).collect());
    }
}
