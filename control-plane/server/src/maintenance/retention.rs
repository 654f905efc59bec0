//! The end of a delivery's life: what is still pending is ended, and then its partition is dropped.
//!
//! Deleting rows is the fallback, for a partition that cannot be dropped in time: one made for a longer retention, one
//! that a request in flight still needs, or one that a backup has locked. It is also the only way for a policy with a
//! shorter retention, since its tenants share their partitions with all others.
//!
//! Dropping is the one step that needs no room on the disk, so it comes first and depends on no other.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use malote_rules::decisions::Command;
use malote_rules::domain::{Retention, Seq, ShardNo, TenantId, Time};
use malote_store::retention::partitions::{self, Listing, Partition};
use malote_store::retention::{self, Current, Trim};
use malote_store::timeouts::{LOCK_TIMEOUT, MAINTENANCE_BACKOFF};
use malote_store::{self as store, Database};
use tokio::time::{Instant, sleep_until};

use super::{Error, Maintenance, reported};
use crate::scheduler::{self, Scheduler};

/// How often a replica reads the retentions, to follow a change.
const RETENTION_POLL: Duration = Duration::from_secs(1);
/// The shortest and the longest time between two rounds of retention.
const RETENTION_ROUND_MS: (u64, u64) = (500, 60_000);
/// The tenants whose expired deliveries one replica ends at once.
const EXPIRING_TENANTS: usize = 3;

/// What a round is about: a shard, and a policy with a retention of its own or else the installation. With another
/// retention it is another scope, whose first round is due at once.
type Scope = (ShardNo, Option<String>, Retention);

/// Never returns. The scopes take their rounds one at a time, each when its next is due.
pub async fn run(maintenance: &Maintenance) {
    let mut scopes = BTreeMap::<Scope, (Instant, Rounds)>::new();
    loop {
        // Readiness already reports a database that can't be reached.
        if let Ok(current) = current_scopes(&maintenance.database).await {
            let resume = |scope| {
                scopes
                    .remove_entry(&scope)
                    .unwrap_or((scope, (Instant::now(), Rounds::default())))
            };
            scopes = current.into_iter().map(resume).collect();
        }
        let next_look = Instant::now() + RETENTION_POLL;
        while let Some(((shard, policy, _), (due_at, rounds))) =
            scopes.iter_mut().min_by_key(|(_, (due_at, _))| *due_at)
            && *due_at < next_look
        {
            sleep_until(*due_at).await;
            let database = maintenance.database.for_shard(*shard);
            let round = rounds.run_once(&maintenance.scheduler, &database, policy.as_deref());
            let rest = if database.check_shard(*shard).is_ok() {
                reported("retention", round.await)
            } else {
                None
            };
            *due_at = Instant::now() + rest.unwrap_or(MAINTENANCE_BACKOFF);
        }
        sleep_until(next_look).await;
    }
}

async fn current_scopes(database: &Database) -> Result<Vec<Scope>, Error> {
    let (retentions, layout) = (
        retention::all(&database.connect().await?).await?,
        database.layout(),
    );
    let of_shard = |shard| {
        retentions
            .iter()
            .map(move |(policy, retention)| (shard, policy.clone(), *retention))
    };
    Ok(layout.shards().flat_map(of_shard).collect())
}

/// What one replica remembers of a scope from round to round. Losing it costs only repeated work.
#[derive(Default)]
struct Rounds {
    floor: Option<Seq>,
    trim: Option<Trim>,
    trimmed_at: Time,
    forgot_at: Time,
    forgot_below: Seq,
}

impl Rounds {
    /// Does what is due, and returns how long it is until the next round. Each round reads the retention for itself.
    async fn run_once(
        &mut self,
        scheduler: &Scheduler,
        database: &Database,
        policy: Option<&str>,
    ) -> Result<Duration, Error> {
        if let Some(trim) = self.trim.take() {
            self.trim = reported("deleting expired rows", trim.step(database).await).flatten();
            if self.trim.is_some() {
                return Ok(Duration::ZERO);
            }
        }
        let rest_ms = match policy {
            Some(_) => self.of_policy(scheduler, database, policy).await?,
            None => self.of_installation(scheduler, database).await?,
        };
        let (shortest, longest) = RETENTION_ROUND_MS;
        Ok(Duration::from_millis(if self.trim.is_some() {
            0
        } else {
            rest_ms.clamp(shortest, longest)
        }))
    }

    async fn of_policy(
        &mut self,
        scheduler: &Scheduler,
        database: &Database,
        policy: Option<&str>,
    ) -> Result<u64, Error> {
        let connection = database.connect().await?;
        let Current {
            now,
            retention,
            erased_at,
        } = retention::current(&connection, policy).await?;
        let (cutoff, floor) = (
            retention.cutoff(now),
            retention::floor(&connection, policy).await?,
        );
        drop(connection);
        if floor.is_some_and(|floor| floor < cutoff) {
            expire(database, scheduler, cutoff, policy).await?;
        }
        let gap = retention.trim_gap_ms();
        if erased_at.is_some_and(|at| now.since(at) >= gap) && now.since(self.trimmed_at) > gap / 2
        {
            // A tenant may have brought rows of any age along from another policy.
            (self.trim, self.trimmed_at) =
                (Some(Trim::new(Seq::default()..cutoff, floor, policy)), now);
        }
        Ok(retention.partition_ms() / 10)
    }

    async fn of_installation(
        &mut self,
        scheduler: &Scheduler,
        database: &Database,
    ) -> Result<u64, Error> {
        let connection = database.connect().await?;
        let Listing {
            now,
            retention,
            partitions: all,
        } = partitions::list(&connection).await?;
        let (cutoff, floor) = (
            retention.cutoff(now),
            retention::floor(&connection, None).await?,
        );
        let audit_ms = store::installation::get(&connection)
            .await?
            .audit_retention
            .ms;
        drop(connection);
        let unneeded_below = floor.map_or(cutoff, |floor| floor.min(cutoff));
        drop_partitions(database, retention, &all, now, floor).await?;
        let overdue = unneeded_below < cutoff;
        let cannot_expire =
            overdue && expire(database, scheduler, cutoff, None).await? == Expiry::LacksRoom;
        let mut ensured = partitions::ensure(database).await;
        // Expiry leaves a request in flight alone, so it can succeed while that request's outcome finds no room.
        if cannot_expire || (overdue && ensured.as_ref().is_err_and(|error| error.is_disk_full())) {
            tracing::warn!(
                "the disk is full, so expired data is dropped before its pending deliveries are ended"
            );
            drop_partitions(database, retention, &all, now, None).await?;
            ensured = partitions::ensure(database).await;
        }

        let left = partitions::list(&database.connect().await?)
            .await?
            .partitions;
        let oldest = partitions::oldest(&left);
        let kept_from = oldest.map_or(cutoff, |oldest| oldest.kept_from);
        let overstay = now.since(retention.end_of(kept_from));

        // After a downtime, whole partitions wait for the queue to let go of them. That is quicker than deleting rows.
        let held = oldest
            .is_some_and(|oldest| oldest.seqs.end <= cutoff && unneeded_below < oldest.seqs.end);
        let letting_go = held && std::mem::replace(&mut self.floor, floor) != floor;
        let third = retention.trim_gap_ms();
        if overstay > 2 * third && !letting_go && now.since(self.trimmed_at) > third / 2 {
            (self.trim, self.trimmed_at) = (Some(Trim::new(kept_from..cutoff, floor, None)), now);
        }

        let is_due = kept_from != self.forgot_below
            || now.since(self.forgot_at) >= RETENTION_ROUND_MS.1.min(audit_ms);
        let more_to_forget =
            is_due && retention::forget(&database.connect().await?, now, kept_from.time()).await?;
        if is_due && !more_to_forget {
            (self.forgot_at, self.forgot_below) = (now, kept_from);
        }

        ensured?;
        Ok(if held || more_to_forget {
            0
        } else {
            (retention.partition_ms() / 10).min(audit_ms)
        })
    }
}

/// Drops the partitions that have expired, and the unused ones that are too wide, but for what the queue needs from
/// its `floor` on.
async fn drop_partitions(
    database: &Database,
    retention: Retention,
    all: &[Partition],
    now: Time,
    floor: Option<Seq>,
) -> Result<(), Error> {
    let needed_from = floor.unwrap_or(Seq(i64::MAX)).min(retention.cutoff(now));
    for partition in all {
        let may_narrow = partition.is_too_wide(retention)
            && partition.seqs.start < partitions::horizon(now, retention)
            && floor.is_none_or(|floor| !partition.seqs.contains(&floor));
        let change = if partition.seqs.end <= needed_from {
            partitions::remove(database, partition).await
        } else if may_narrow {
            partitions::remove_if_unused(database, partition, needed_from).await
        } else {
            continue;
        };
        match change {
            Err(error) if error.is_lock_timeout() => {
                tracing::info!(
                    "the log is locked, perhaps by a backup; dropping a partition is put off"
                );
                break;
            }
            change => change?,
        }
    }
    Ok(())
}

/// Whether expired deliveries are being ended, which takes room in the log.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Expiry {
    GoesOn,
    LacksRoom,
}

/// Has every tenant with deliveries below the cutoff end them. One that fails holds up no other.
async fn expire(
    database: &Database,
    scheduler: &Scheduler,
    cutoff: Seq,
    policy: Option<&str>,
) -> Result<Expiry, Error> {
    let tenants = retention::tenants_below(&database.connect().await?, cutoff, policy).await?;
    let expire = |tenant: TenantId| async move {
        let turn = match scheduler.edit_on_node(&tenant, LOCK_TIMEOUT).await {
            Ok(Some(edit)) => edit.commit(vec![Command::Expire]).await.map(drop),
            other => other.map(drop),
        };
        match turn.inspect_err(
            |error| tracing::warn!(%tenant, %error, "expired deliveries could not be ended yet"),
        ) {
            Err(scheduler::Error::Store(error)) if error.is_disk_full() => Expiry::LacksRoom,
            _ => Expiry::GoesOn,
        }
    };
    let each: Vec<_> = stream::iter(tenants)
        .map(expire)
        .buffer_unordered(EXPIRING_TENANTS)
        .collect()
        .await;
    Ok(each.into_iter().max().unwrap_or(Expiry::GoesOn))
}
