//! The end of a delivery's life: what is still pending is ended, and then its partition is dropped.
//!
//! Deleting rows is the fallback, for a partition that cannot be dropped in time: one made for a longer retention, one
//! that a request in flight still needs, or one that a backup has locked.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio_postgres::error::SqlState;

use super::{Error, Maintenance};
use crate::domain::{Seq, TenantId, Time};
use crate::limits;
use crate::rules::Command;
use crate::store::partitions::{self, Partition};
use crate::store::retention::{self, Trim};

/// What one replica remembers from round to round. Losing it costs only repeated work.
#[derive(Default)]
pub struct Rounds {
    floor: Option<Seq>,
    trim: Option<Trim>,
    trimmed_at: Time,
    forgot_at: Time,
    forgot_below: Seq,
}

impl Rounds {
    /// Does what is due, and returns how long it is until the next round.
    pub async fn run_once(&mut self, maintenance: &Maintenance) -> Result<Duration, Error> {
        let Maintenance { database, retention, .. } = maintenance;
        if let Some(trim) = self.trim.take() {
            self.trim = trim.step(database).await?;
            if self.trim.is_some() {
                return Ok(Duration::ZERO);
            }
        }
        partitions::ensure(database, retention.duration()).await?;

        let connection = database.connect().await?;
        let (now, all) = partitions::list(&connection).await?;
        let (cutoff, floor) = (retention.cutoff(now), retention::floor(&connection).await?);
        drop(connection);
        let unneeded_below = floor.map_or(cutoff, |floor| floor.min(cutoff));
        let oldest = drop_partitions(maintenance, all, unneeded_below, now).await?;

        let kept_from = oldest.as_ref().map_or(cutoff, |oldest| oldest.kept_from);
        let overstay = now.since(retention.end_of(kept_from));
        metrics::gauge!("malote_erasure_late_seconds").set(overstay.saturating_sub(retention.grace_ms()) as f64 / 1e3);

        // After a downtime, whole partitions wait for the queue to let go of them. That is quicker than deleting rows.
        let held = oldest.is_some_and(|oldest| oldest.seqs.end <= cutoff && unneeded_below < oldest.seqs.end);
        let letting_go = held && std::mem::replace(&mut self.floor, floor) != floor;
        let third = retention.grace_ms() / 3;
        if overstay > 2 * third && !letting_go && now.since(self.trimmed_at) > third / 2 {
            (self.trim, self.trimmed_at) = (Some(Trim::new(kept_from..cutoff, floor)), now);
        }

        if unneeded_below < cutoff {
            expire(maintenance, cutoff).await?;
        }
        let (shortest, longest) = limits::RETENTION_ROUND_MS;
        if (kept_from != self.forgot_below || now.since(self.forgot_at) >= longest)
            && !retention::forget(&database.connect().await?, now, kept_from.time()).await?
        {
            (self.forgot_at, self.forgot_below) = (now, kept_from);
        }

        let rest = if held { shortest } else { (retention.partition_ms() / 10).clamp(shortest, longest) };
        Ok(Duration::from_millis(if self.trim.is_some() { 0 } else { rest }))
    }
}

/// Drops the partitions below a seq, narrows the unused ones that are too wide, and returns the oldest that is left.
async fn drop_partitions(
    Maintenance { database, retention, .. }: &Maintenance,
    all: Vec<Partition>,
    below: Seq,
    now: Time,
) -> Result<Option<Partition>, Error> {
    for partition in all {
        let change = if partition.seqs.end <= below {
            partitions::remove(database, &partition).await
        } else if partition.is_too_wide(*retention) && partition.seqs.start < partitions::horizon(now, *retention) {
            partitions::replace_if_unused(database, &partition, *retention).await
        } else {
            continue;
        };
        match change {
            Err(error) if error.is(&SqlState::LOCK_NOT_AVAILABLE) => {
                tracing::info!("the log is locked, perhaps by a backup; dropping a partition is put off");
                break;
            }
            change => change?,
        }
    }
    let (_, left) = partitions::list(&database.connect().await?).await?;
    Ok(left.into_iter().find(|partition| partition.kept_from < partition.seqs.end))
}

/// Has every tenant with deliveries below the cutoff end them. One that fails holds up no other.
async fn expire(Maintenance { database, scheduler, .. }: &Maintenance, cutoff: Seq) -> Result<(), Error> {
    let tenants = retention::tenants_below(&database.connect().await?, cutoff).await?;
    let expire = |tenant: TenantId| async move {
        let turn = match scheduler.edit(&tenant).await {
            Ok(Some(edit)) => edit.commit(vec![Command::Expire]).await.map(drop),
            other => other.map(drop),
        };
        if let Err(error) = turn {
            tracing::warn!(%tenant, %error, "expired deliveries could not be ended yet");
        }
    };
    stream::iter(tenants).for_each_concurrent(limits::EXPIRING_TENANTS, expire).await;
    Ok(())
}
