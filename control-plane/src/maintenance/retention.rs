//! The end of a delivery's life: what is still pending is ended, and then its partition is dropped.
//!
//! Deleting rows is the fallback, for a partition that cannot be dropped in time: one made for a longer retention, one
//! that a request in flight still needs, or one that a backup has locked.
//!
//! Dropping is the one step that needs no room on the disk, so it comes first and depends on no other.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, timeout_at};

use super::{Error, Maintenance, reported};
use crate::domain::{Retention, Seq, TenantId, Time};
use crate::limits;
use crate::rules::Command;
use crate::scheduler::{self, Scheduler};
use crate::store::Database;
use crate::store::retention::partitions::{self, Partition};
use crate::store::retention::{self, Trim};

/// Never returns. The shards take their rounds one at a time, each when its next is due.
pub async fn run(maintenance: &Maintenance) {
    let (mut layouts, mut shards) = (maintenance.database.layouts(), BTreeMap::new());
    loop {
        for shard in layouts.borrow_and_update().shards() {
            shards.entry(shard).or_insert_with(|| (Instant::now(), Rounds::default()));
        }
        let Some((shard, (due_at, rounds))) = shards.iter_mut().min_by_key(|(_, (due_at, _))| *due_at) else {
            layouts.changed().await.ok();
            continue;
        };
        // A new shard needs partitions before it gets tenants.
        if timeout_at(*due_at, layouts.changed()).await.is_ok() {
            continue;
        }
        let database = maintenance.database.for_shard(*shard);
        let is_up = database.check_shard(*shard).is_ok();
        let rest = if is_up { reported("retention", rounds.run_once(maintenance, &database).await) } else { None };
        *due_at = Instant::now() + rest.unwrap_or(limits::MAINTENANCE_BACKOFF);
    }
}

/// What one replica remembers of a shard from round to round. Losing it costs only repeated work.
#[derive(Default)]
struct Rounds {
    floor: Option<Seq>,
    trim: Option<Trim>,
    trimmed_at: Time,
    forgot_at: Time,
    forgot_below: Seq,
}

impl Rounds {
    /// Does what is due, and returns how long it is until the next round.
    async fn run_once(&mut self, maintenance: &Maintenance, database: &Database) -> Result<Duration, Error> {
        let Maintenance { retention, scheduler, .. } = maintenance;
        if let Some(trim) = self.trim.take() {
            self.trim = reported("deleting expired rows", trim.step(database).await).flatten();
            if self.trim.is_some() {
                return Ok(Duration::ZERO);
            }
        }

        let connection = database.connect().await?;
        let (now, all) = partitions::list(&connection).await?;
        let (cutoff, floor) = (retention.cutoff(now), retention::floor(&connection).await?);
        drop(connection);
        let unneeded_below = floor.map_or(cutoff, |floor| floor.min(cutoff));
        drop_partitions(database, retention, &all, now, floor).await?;
        let overdue = unneeded_below < cutoff;
        let cannot_expire = overdue && expire(database, scheduler, cutoff).await? == Expiry::LacksRoom;
        let mut ensured = partitions::ensure(database, retention.duration()).await;
        // Expiry leaves a request in flight alone, so it can succeed while that request's outcome finds no room.
        if cannot_expire || (overdue && ensured.as_ref().is_err_and(|error| error.is_disk_full())) {
            tracing::warn!("the disk is full, so expired data is dropped before its pending deliveries are ended");
            drop_partitions(database, retention, &all, now, None).await?;
            ensured = partitions::ensure(database, retention.duration()).await;
        }

        let (_, left) = partitions::list(&database.connect().await?).await?;
        let oldest = partitions::oldest(&left);
        let kept_from = oldest.map_or(cutoff, |oldest| oldest.kept_from);
        let overstay = now.since(retention.end_of(kept_from));

        // After a downtime, whole partitions wait for the queue to let go of them. That is quicker than deleting rows.
        let held = oldest.is_some_and(|oldest| oldest.seqs.end <= cutoff && unneeded_below < oldest.seqs.end);
        let letting_go = held && std::mem::replace(&mut self.floor, floor) != floor;
        let third = retention.grace_ms() / 3;
        if overstay > 2 * third && !letting_go && now.since(self.trimmed_at) > third / 2 {
            (self.trim, self.trimmed_at) = (Some(Trim::new(kept_from..cutoff, floor)), now);
        }

        let (shortest, longest) = limits::RETENTION_ROUND_MS;
        let audit_ms = maintenance.audit_retention.as_millis() as u64;
        if (kept_from != self.forgot_below || now.since(self.forgot_at) >= longest.min(audit_ms))
            && !retention::forget(&database.connect().await?, now, kept_from.time(), now.minus(audit_ms)).await?
        {
            (self.forgot_at, self.forgot_below) = (now, kept_from);
        }

        ensured?;
        let rest = if held { shortest } else { (retention.partition_ms() / 10).min(audit_ms).clamp(shortest, longest) };
        Ok(Duration::from_millis(if self.trim.is_some() { 0 } else { rest }))
    }
}

/// Drops the partitions that have expired, and the unused ones that are too wide, but for what the queue needs from
/// its `floor` on.
async fn drop_partitions(
    database: &Database,
    retention: &Retention,
    all: &[Partition],
    now: Time,
    floor: Option<Seq>,
) -> Result<(), Error> {
    let needed_from = floor.unwrap_or(Seq(i64::MAX)).min(retention.cutoff(now));
    for partition in all {
        let may_narrow = partition.is_too_wide(*retention)
            && partition.seqs.start < partitions::horizon(now, *retention)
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
                tracing::info!("the log is locked, perhaps by a backup; dropping a partition is put off");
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
async fn expire(database: &Database, scheduler: &Scheduler, cutoff: Seq) -> Result<Expiry, Error> {
    let tenants = retention::tenants_below(&database.connect().await?, cutoff).await?;
    let expire = |tenant: TenantId| async move {
        let turn = match scheduler.edit_on_node(&tenant, limits::LOCK_TIMEOUT).await {
            Ok(Some(edit)) => edit.commit(vec![Command::Expire]).await.map(drop),
            other => other.map(drop),
        };
        match turn.inspect_err(|error| tracing::warn!(%tenant, %error, "expired deliveries could not be ended yet")) {
            Err(scheduler::Error::Store(error)) if error.is_disk_full() => Expiry::LacksRoom,
            _ => Expiry::GoesOn,
        }
    };
    let each: Vec<_> = stream::iter(tenants).map(expire).buffer_unordered(limits::EXPIRING_TENANTS).collect().await;
    Ok(each.into_iter().max().unwrap_or(Expiry::GoesOn))
}
