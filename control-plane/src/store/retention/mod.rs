//! Deleting old rows where no partition can be dropped for them.

pub mod partitions;
pub mod purges;

use std::ops::Range;

use super::database::Query;
use super::sql::{Param, sql};
use super::{Connection, Database, Error, planning};
use crate::domain::{Day, Seq, ShardNo, TenantId, Time};
use crate::limits;

/// A seq that no delivery in the queue is below, unless the queue is empty.
pub async fn floor(connection: &Connection) -> Result<Option<Seq>, Error> {
    Ok(connection.query_one(sql!("retention", "floor"), &[]).await?.get(0))
}

/// The tenants that may have deliveries below this seq in the queue.
pub async fn tenants_below(connection: &Connection, seq: Seq) -> Result<Vec<TenantId>, Error> {
    Ok(connection.query(sql!("retention", "tenants_below"), &[&seq]).await?.iter().map(|row| row.get(0)).collect())
}

/// One pass through the log and then the events, which deletes a range of seqs in batches.
pub struct Trim {
    seqs: Range<Seq>,
    /// Up to where the range is certainly empty afterwards. The rest is still needed by the queue.
    clears: Seq,
    statements: &'static [&'static str],
    /// The tenant, webhook and seq that were deleted last.
    place: (i32, i32, Seq),
}

impl Trim {
    /// A pass that has yet to begin, given the queue's present floor.
    pub fn new(seqs: Range<Seq>, floor: Option<Seq>) -> Self {
        Self {
            clears: floor.map_or(seqs.end, |floor| floor.min(seqs.end)),
            seqs,
            statements: &[sql!("retention", "trim_log"), sql!("retention", "trim_events")],
            place: Default::default(),
        }
    }

    /// Deletes one batch, and returns the pass unless it is over.
    pub async fn step(mut self, database: &Database) -> Result<Option<Self>, Error> {
        let connection = database.begin().await?;
        while let [statement, later @ ..] = self.statements {
            let (Range { start, end }, (tenant, webhook, seq)) = (&self.seqs, &self.place);
            let params: &[&dyn Param] = &[start, end, tenant, webhook, seq, &limits::DELETE_BATCH];
            if let Some(last) = planning::afresh(&connection, connection.query_opt(statement, params)).await? {
                connection.commit().await?;
                return Ok(Some(Self { place: (last.get(0), last.get(1), last.get(2)), ..self }));
            }
            (self.statements, self.place) = (later, Default::default());
        }
        connection.commit_with(&[(sql!("retention", "trimmed"), &[&self.clears])]).await?;
        Ok(None)
    }
}

/// Deletes a batch of each kind of small record that has had its time, and says whether there may be more.
/// No delivery from before `log_begins` is left, so neither is anything that refers to the configuration of then.
/// What all shards share goes with the first.
pub async fn forget(connection: &Connection, now: Time, log_begins: Time, audit_begins: Time) -> Result<bool, Error> {
    let (records_begin, batch) = (now.minus(limits::RECORDS_KEPT_MS).min(log_begins), limits::DELETE_BATCH);
    let (first_seq, first_day) = (Seq::first_at(records_begin), Day::of(now.minus(limits::USAGE_KEPT_MS)));
    let own: &[Query<'_>] = &[
        (sql!("retention", "forget_urls"), &[&log_begins, &batch]),
        (sql!("retention", "forget_templates"), &[&log_begins, &batch]),
        (sql!("retention", "forget_webhooks"), &[&log_begins, &batch]),
        (sql!("retention", "forget_notifications"), &[&first_seq, &batch]),
        (sql!("retention", "forget_jobs"), &[&records_begin, &batch]),
        (sql!("retention", "forget_recalls"), &[&records_begin, &batch]),
        (sql!("retention", "forget_usage"), &[&first_day, &batch]),
    ];
    let shared: &[Query<'_>] = &[
        (sql!("retention", "forget_dispatchers"), &[&now.minus(limits::DISPATCHER_KEPT_MS), &batch]),
        (sql!("retention", "forget_fleet_jobs"), &[&records_begin, &batch]),
        (sql!("retention", "forget_routes"), &[&now.minus(limits::ROUTE_KEPT_MS), &batch]),
        (sql!("retention", "forget_audit"), &[&audit_begins, &batch]),
        (sql!("retention", "forget_activity"), &[&now.minus(limits::ACTIVITY_KEPT_MS), &batch]),
    ];
    let deleted =
        connection.pipeline(&[own, if connection.shard() == ShardNo::FIRST { shared } else { &[] }].concat()).await?;
    Ok(deleted.iter().any(|rows| rows.len() as i64 == batch))
}
